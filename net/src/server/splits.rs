//! The splits of one round. A client gets the pieces and what they leave behind in one batch, so nothing flickers.

use esker_physics::prelude::*;
use esker_physics::volumes::{VolumeSplitEvent, VoxelVolume};

use super::Shared;
use super::chunks::Chunks;
use super::records::Records;
use super::replicas::Replicas;
use super::volumes::Beginning;
use crate::quic::Link;
use crate::visibility::Visibility;
use crate::wire::cut::{Cut, Footprint};
use crate::wire::frames::{News, Source, VolumeNews};

/// The most pieces that one frame names.
const MOST_PIECES: usize = 1 << 14;

pub(super) struct Splits {
    events: MessageCursor<VolumeSplitEvent>,
    list: Vec<(Option<Entity>, Vec<LoosePiece>)>,
}

struct LoosePiece {
    entity: Entity,
    offset: VoxelPos,
    /// The last cut that was made for a client. Most have the same voxels to cut it from.
    made: Option<Made>,
}

struct Made {
    from: Vec<(ChunkCoord, Option<ChunkVoxelData>)>,
    cut: Cut,
    gives: VoxelVolume,
}

impl LoosePiece {
    fn cut(&mut self, records: &Records, source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>) -> Option<&Made> {
        let is_same = |(coord, then): &(ChunkCoord, Option<ChunkVoxelData>)| match (then, source(*coord)) {
            (Some(then), Some(now)) => then.shares_storage(&now),
            (then, now) => then.is_none() && now.is_none(),
        };
        if !self.made.as_ref().is_some_and(|made| made.from.iter().all(is_same)) {
            let volume = records.volume(self.entity)?;
            let footprint = Footprint::of(volume, self.offset)?;
            let cut = footprint.cut(&source)?;
            let gives = cut.clone().apply(volume.voxel_size(), &source).ok()?;
            self.made = Some(Made { from: footprint.chunks().map(|at| (at, source(at))).collect(), cut, gives });
        }
        self.made.as_ref()
    }
}

impl Splits {
    pub fn new(world: &mut World) -> Self {
        Self { events: world.message_cursor(), list: Vec::new() }
    }

    /// Call it after each tick, while a hidden source is still there to hide its pieces.
    pub fn collect(&mut self, world: &mut World) {
        for event in Vec::from_iter(self.events.read(world).cloned()) {
            if let Some(rule) = event.source.and_then(|source| world.get::<Visibility>(source)).cloned() {
                for piece in &event.pieces {
                    _ = world.get_entity_mut(piece.entity).map(|mut piece| _ = piece.insert_if_new(rule.clone()));
                }
            }
            let pieces = event.pieces.iter().map(|it| LoosePiece { entity: it.entity, offset: it.offset, made: None });
            self.list.push((event.source, pieces.collect()));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn clear(&mut self) {
        self.list.clear();
    }

    /// Writes pieces until the link has been given `room` bytes. The others come as any entity does.
    pub fn write(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        (chunks, replicas): (&mut Chunks, &mut Replicas),
        room: u64,
    ) {
        let (until, mut left_behind) = (link.written() + room, Vec::new());
        for (source, pieces) in &mut self.list {
            let (source, mut sent) = (*source, Vec::new());
            for piece in pieces {
                if link.written() >= until {
                    break;
                }
                let Some(slot) = replicas.write_entry(link, world, shared, chunks, piece.entity) else { continue };
                sent.push((slot, piece.offset));
                let (volumes, entity) = (replicas.volumes(), piece.entity);
                let from = source.map_or(Some(None), |source| volumes.slot(source).map(Some));
                let grid = |coord| source.map_or_else(|| chunks.sent(coord), |it| volumes.sent(it, coord)).cloned();
                let beginning = from.and_then(|from| {
                    let made = piece.cut(&shared.records, grid)?;
                    left_behind.extend(made.from.iter().map(|(coord, _)| (source, *coord)));
                    Some(Beginning(
                        VolumeNews::Cut(made.gives.voxel_size(), from, made.cut.clone()),
                        made.gives.clone(),
                    ))
                });
                replicas.write_volume(link, world, shared, entity, beginning);
            }
            let source = source.map_or(Source::Terrain, |it| replicas.slot(it).map_or(Source::Unseen, Source::Slot));
            sent.chunks(MOST_PIECES).for_each(|pieces| link.write(&News::Split(source, pieces.into())));
        }
        left_behind.sort_unstable();
        left_behind.dedup();
        // The sources get as much room again. What is left of them is in the queues of edits.
        let until = link.written() + room;
        for (source, coord) in left_behind {
            match source {
                _ if link.written() >= until => break,
                Some(source) => replicas.volumes().write_now(link, &mut shared.records, source, coord),
                None => chunks.write_now(link, &mut shared.cells, coord),
            }
        }
    }
}

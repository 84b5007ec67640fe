//! The volumes that one client has, and the version of each part that it has been sent.
//!
//! As with chunks, only places are queued, so a slow client is sent the net change.

use std::collections::VecDeque;

use ahash::AHashMap;
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

use super::records::Records;
use crate::quic::Link;
use crate::wire;
use crate::wire::frames::{MOST_PENDING, News, VolumeNews};
use crate::wire::packed::Packed;

/// So many bytes of a volume go with its entity. The rest is pending, and follows as there is room.
const AT_ONCE: u64 = 2 << 10;
/// A change to more parts than this queues behind the edits of other volumes.
const LARGE_CHANGE: usize = 64;

#[derive(Default)]
struct SentPart {
    sent: Option<ChunkVoxelData>,
    queued: bool,
}

struct SentVolume {
    slot: u32,
    parts: AHashMap<ChunkCoord, SentPart>,
    /// Those that are sent in order of distance. The nearest is last, if they are sorted.
    missing: Vec<ChunkCoord>,
    sorted: bool,
}

#[derive(Default)]
pub(super) struct Volumes {
    copies: AHashMap<Entity, SentVolume>,
    /// Parts that changed, each with the tick of the round that found it.
    edited: VecDeque<(u64, Entity, ChunkCoord)>,
    /// Those with missing parts, which take turns.
    loading: VecDeque<Entity>,
}

/// How a client starts its copy of a volume, and the voxels that this gives it.
pub(super) struct Beginning(pub VolumeNews, pub VoxelVolume);

impl Volumes {
    /// The slot of a volume that the client has.
    pub fn slot(&self, entity: Entity) -> Option<u32> {
        self.copies.get(&entity).map(|copy| copy.slot)
    }

    /// One part, as the client has it.
    pub fn sent(&self, entity: Entity, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.copies.get(&entity)?.parts.get(&coord)?.sent.as_ref()
    }

    pub fn forget(&mut self, entity: Entity) {
        if self.copies.remove(&entity).is_some_and(|copy| !copy.missing.is_empty()) {
            self.loading.retain(|other| *other != entity);
        }
    }

    /// The round of the oldest edit that has not been written.
    pub fn oldest_edit(&self) -> Option<u64> {
        self.edited.front().map(|(tick, ..)| *tick)
    }

    /// The player has moved, so other parts may be the nearest.
    pub fn note_shift(&mut self) {
        for entity in &self.loading {
            self.copies.get_mut(entity).into_iter().for_each(|copy| copy.sorted = false);
        }
    }

    pub fn note(&mut self, tick: u64, entity: Entity, changed: &[ChunkCoord]) {
        let Some(copy) = self.copies.get_mut(&entity) else { return };
        let was_loading = !copy.missing.is_empty();
        for &coord in changed {
            if std::mem::replace(&mut copy.parts.entry(coord).or_default().queued, true) {
                continue;
            }
            if changed.len() > LARGE_CHANGE {
                copy.missing.push(coord);
                copy.sorted = false;
            } else {
                self.edited.push_back((tick, entity, coord));
            }
        }
        self.loading.extend((!was_loading && !copy.missing.is_empty()).then_some(entity));
    }

    /// Starts the client's copy afresh, from nothing unless there is a `beginning`. `eye` is where the player is.
    pub fn begin(
        &mut self,
        link: &mut Link,
        records: &mut Records,
        (entity, slot): (Entity, u32),
        eye: WorldPos,
        beginning: Option<Beginning>,
    ) {
        self.forget(entity);
        let Some(volume) = records.volume(entity) else { return link.write(&News::Volume(slot, VolumeNews::Removed)) };
        let size = volume.voxel_size();
        let Beginning(news, start) =
            beginning.unwrap_or_else(|| Beginning(VolumeNews::Begun(size), VoxelVolume::new(size)));
        link.write(&News::Volume(slot, news));
        let missing = Vec::from_iter(volume.parts().map(|(coord, _)| coord));
        let parts = missing.iter().map(|at| (*at, SentPart { sent: start.part(*at).cloned(), queued: true })).collect();
        let (mut copy, until) = (SentVolume { slot, parts, missing, sorted: false }, link.written() + AT_ONCE);
        while link.written() < until && copy.write_nearest(link, records, entity, eye) {}

        let unsent = copy.missing.iter().filter(|coord| copy.parts[coord].sent.is_none());
        let mut pending = Vec::from_iter(unsent.map(|coord| [coord.x, coord.y, coord.z].map(|axis| axis as i16)));
        pending.sort_unstable();
        for list in pending.chunks(MOST_PENDING) {
            link.write(&News::Volume(slot, VolumeNews::Pending(Packed::new(wire::encode(&list)))));
        }
        self.loading.extend((!copy.missing.is_empty()).then_some(entity));
        self.copies.insert(entity, copy);
    }

    /// Tells whether there was one to look at.
    pub fn write_edit(&mut self, link: &mut Link, records: &mut Records) -> bool {
        let Some((_, entity, coord)) = self.edited.pop_front() else { return false };
        // The entity may have left and come back, with a copy that needs no such edit.
        if let Some(copy) = self.copies.get_mut(&entity).filter(|copy| copy.parts.contains_key(&coord)) {
            copy.write(link, records, entity, coord, false);
        }
        true
    }

    /// The same for the nearest missing part of the volume whose turn it is.
    pub fn write_missing(&mut self, link: &mut Link, records: &mut Records, eye: WorldPos) -> bool {
        let Some(entity) = self.loading.pop_front() else { return false };
        let copy = self.copies.get_mut(&entity).expect("only a volume that the client has is loading");
        copy.write_nearest(link, records, entity, eye);
        self.loading.extend((!copy.missing.is_empty()).then_some(entity));
        true
    }

    /// Brings a part that the client has up to date, out of turn.
    pub fn write_now(&mut self, link: &mut Link, records: &mut Records, entity: Entity, coord: ChunkCoord) {
        if let Some(copy) = self.copies.get_mut(&entity)
            && copy.parts.get(&coord).is_some_and(|part| part.queued && part.sent.is_some())
        {
            copy.write(link, records, entity, coord, true);
        }
    }
}

impl SentVolume {
    fn write_nearest(&mut self, link: &mut Link, records: &mut Records, entity: Entity, eye: WorldPos) -> bool {
        if !std::mem::replace(&mut self.sorted, true)
            && let Some((frame, volume)) = records.get(entity).and_then(|it| it.placement()).zip(records.volume(entity))
        {
            let eye = frame.local(eye) / f64::from(volume.voxel_size());
            let distance = |coord: &ChunkCoord| eye.distance(coord.corner().to_meters() + 16.0) as u64;
            self.missing.sort_by_cached_key(|coord| std::cmp::Reverse((distance(coord), *coord)));
        }
        self.missing.pop().map(|coord| self.write(link, records, entity, coord, false)).is_some()
    }

    /// `queued` is whether the part is still in a queue.
    fn write(&mut self, link: &mut Link, records: &mut Records, entity: Entity, coord: ChunkCoord, queued: bool) {
        let sent = self.parts.remove(&coord).and_then(|part| part.sent);
        let (now, update) = records.update_part(entity, coord, sent.as_ref());
        update.into_iter().for_each(|voxels| link.write(&News::Volume(self.slot, VolumeNews::Part(coord, voxels))));
        if queued || !now.is_empty() {
            self.parts.insert(coord, SentPart { sent: (!now.is_empty()).then_some(now), queued });
        }
    }
}

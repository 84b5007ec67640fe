//! A world that holds only some regions of the terrain, as a node of a cluster does.
//!
//! Every chunk elsewhere is pending and is never streamed, so nothing moves there, and edits wait as they do for any
//! pending chunk. The owner takes out the records that changed, and puts in those of a region that it gains.

use std::collections::BTreeSet;

use esker_ecs::prelude::*;
use imbl::OrdSet;

use super::live::{edited_chunks, live_record, load_record};
use super::saved::{Content, coord_at, place_of};
use super::{ChunkIndex, ChunkRecords, ChunkSource, SavedChunk, SourceError, Streaming, edits, lifecycle};
use crate::grid::{ChunkCoord, ChunkVoxelData};
use crate::paging::Record;

/// The x and z of a column of 8 by 8 chunks, which has every height.
pub type Column = [i64; 2];

/// The column that a chunk is in.
#[inline]
pub fn column_of(coord: ChunkCoord) -> Column {
    [coord.x >> 3, coord.z >> 3]
}

#[derive(Clone, Default)]
pub(crate) struct Territory {
    held: OrdSet<Column>,
    /// The places whose records may differ from those that were last taken.
    changed: OrdSet<ChunkCoord>,
    /// The columns that streaming has yet to look at.
    gained: Vec<Column>,
}

impl Streaming {
    /// Whether the world is confined, and does not hold this place.
    #[inline]
    pub(crate) fn is_foreign(&self, coord: ChunkCoord) -> bool {
        self.kept().territory.as_ref().is_some_and(|territory| !territory.held.contains(&column_of(coord)))
    }

    pub(crate) fn has_gained(&self) -> bool {
        self.kept().territory.as_ref().is_some_and(|territory| !territory.gained.is_empty())
    }

    pub(crate) fn take_gained(&mut self) -> BTreeSet<Column> {
        self.kept_mut().territory.iter_mut().flat_map(|territory| territory.gained.drain(..)).collect()
    }

    pub(super) fn note_record(&mut self, coord: ChunkCoord) {
        if let Some(territory) = &mut self.kept_mut().territory {
            territory.changed.insert(coord);
        }
    }
}

/// Only a world with a source has pending chunks.
struct Air;

impl ChunkSource for Air {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::default())
    }

    fn is_air(&self, _: ChunkCoord) -> bool {
        true
    }

    fn identity(&self) -> String {
        "air".into()
    }
}

fn change<R>(world: &mut World, change: impl FnOnce(&mut Territory) -> R) -> R {
    change(world.resource_mut::<Streaming>().kept_mut().territory.get_or_insert_default())
}

/// How the place differs from the map or the source, whether or not a chunk is loaded there.
fn record(world: &World, coord: ChunkCoord) -> Result<SavedChunk, String> {
    let streaming = world.resource::<Streaming>();
    match world.resource::<ChunkIndex>().get(coord) {
        None if streaming.is_foreign(coord) => None,
        _ => live_record(world, coord),
    }
    .map_or_else(|| streaming.kept().records.read(place_of(coord), None), Ok)
}

/// Every record of a world that is not confined, in order. It reads those that are paged.
pub fn all_records(world: &World) -> Result<Vec<(ChunkCoord, SavedChunk)>, String> {
    let mut places = edited_chunks(world);
    places.extend(world.resource::<Streaming>().kept().records.places()?.into_iter().map(coord_at));
    let records = places.into_iter().map(|coord| Ok((coord, record(world, coord)?)));
    records.filter(|found| !found.as_ref().is_ok_and(|(_, record)| record.is_empty())).collect()
}

/// Makes the world hold no column, and forgets all of its edits. Sync it before it gains any.
pub fn confine(world: &mut World) {
    if !world.resource::<Streaming>().is_active() {
        world.resource_mut::<Streaming>().set_source(Air);
    }
    change(world, |territory| *territory = Territory::default());
    let mut places = BTreeSet::from_iter(world.resource::<ChunkIndex>().iter().map(|(coord, _)| coord));
    places.extend(world.resource::<ChunkRecords>().map_coords());
    places.extend(world.resource::<Streaming>().kept().records.changed().map(coord_at));
    places.into_iter().for_each(|coord| vacate(world, coord));
}

/// Lets columns go, with all that is known of them.
pub fn lose(world: &mut World, columns: &BTreeSet<Column>) {
    change(world, |territory| columns.iter().for_each(|column| _ = territory.held.remove(column)));
    let records = world.resource::<ChunkRecords>();
    let kept = world.resource::<Streaming>().kept().records.changed().map(coord_at);
    let places = records.iter().map(|(coord, _)| coord).chain(records.map_coords()).chain(kept);
    for coord in BTreeSet::from_iter(places.filter(|coord| columns.contains(&column_of(*coord)))) {
        vacate(world, coord);
    }
}

fn vacate(world: &mut World, coord: ChunkCoord) {
    lifecycle::unload(world, coord);
    lifecycle::replace_unloaded(world, coord, None);
    world.resource_mut::<Streaming>().set_covered(coord, false);
    change(world, |territory| territory.changed.remove(&coord));
}

/// Takes a column in. `stored` are its records, and `sent` what other worlds have done to it since, in order. What this
/// world did to it while it was foreign comes last.
pub fn gain(
    world: &mut World,
    column: Column,
    stored: Vec<(ChunkCoord, SavedChunk)>,
    sent: Vec<(ChunkCoord, SavedChunk)>,
) {
    let is_inside = |coord: &ChunkCoord| column_of(*coord) == column;
    let own: Vec<_> = change(world, |territory| territory.changed.iter().copied().filter(is_inside).collect());
    let own = Vec::from_iter(own.into_iter().map(|coord| (coord, take_foreign(world, coord))));
    change(world, |territory| {
        territory.held.insert(column);
        territory.gained.push(column);
    });
    for coord in BTreeSet::from_iter(world.resource::<ChunkRecords>().map_coords().filter(is_inside)) {
        let original = world.resource::<ChunkRecords>().map_chunk(coord).cloned().unwrap_or_default();
        lifecycle::create(world, coord, original, lifecycle::map_root(world));
    }
    stored.into_iter().for_each(|(coord, record)| load_record(world, coord, record));
    sent.into_iter().chain(own).for_each(|(coord, record)| deliver(world, coord, record));
}

/// Does to a chunk what was done to it in a world where it was foreign.
pub fn deliver(world: &mut World, coord: ChunkCoord, record: SavedChunk) {
    if let Content::Voxels { data, .. } = record.content {
        lifecycle::insert(world, coord, data, lifecycle::parent_for(world, coord));
    }
    if record.waiting.is_empty() {
        return;
    }
    let entity = match lifecycle::loaded(world, coord) {
        Some(entity) => entity,
        None if world.resource::<Streaming>().is_pending(coord) => {
            return record.waiting.into_iter().for_each(|edit| lifecycle::defer(world, coord, edit));
        }
        None => lifecycle::create(world, coord, ChunkVoxelData::default(), lifecycle::parent_for(world, coord)),
    };
    edits::apply_waiting(world, coord, entity, &record.waiting);
}

fn take_foreign(world: &mut World, coord: ChunkCoord) -> SavedChunk {
    // A chunk that was inserted replaces what its owner has, even if it is just what the source gives.
    let inserted = super::chunk_at(world, coord).cloned().map(|data| Content::Voxels { data, in_map: false });
    let taken = inserted.map_or_else(|| kept(world, coord), SavedChunk::of);
    vacate(world, coord);
    taken
}

fn kept(world: &World, coord: ChunkCoord) -> SavedChunk {
    record(world, coord).expect("a confined world has no save, so its records are in memory")
}

/// The columns that are not held, and that something has been done to since the last [`take_changed`].
pub fn trespassed(world: &World) -> impl Iterator<Item = Column> {
    let territory = world.resource::<Streaming>().kept().territory.iter();
    territory.flat_map(|it| it.changed.iter().map(|coord| column_of(*coord)).filter(|at| !it.held.contains(at)))
}

/// The records that may have changed since the last call, in order. That of a foreign place is for its owner to
/// [`deliver`], and is forgotten here. The world must have been synced.
pub fn take_changed(world: &mut World) -> Vec<(ChunkCoord, SavedChunk)> {
    let changed = change(world, |territory| std::mem::take(&mut territory.changed));
    let take = |coord| match world.resource::<Streaming>().is_foreign(coord) {
        true => (coord, take_foreign(world, coord)),
        false => (coord, kept(world, coord)),
    };
    changed.into_iter().map(take).collect()
}

/// Puts a record into a world that is not confined, and has no edits there.
pub fn restore(world: &mut World, coord: ChunkCoord, record: SavedChunk) {
    load_record(world, coord, record);
}

//! One chunk's record in a save: taking it from a world, and putting it into one.

use std::collections::BTreeSet;

use esker_ecs::prelude::*;

use super::saved::Content;
use super::{ChunkRecords, Owner, SavedChunk, Streaming, chunk_at, edits, lifecycle};
use crate::grid::{ChunkCoord, ChunkVoxelData};
use crate::paging::Record;

/// The record of a place where a chunk is loaded, or the active map has one. It may be empty.
pub(crate) fn live_record(world: &World, coord: ChunkCoord) -> Option<SavedChunk> {
    let records = world.resource::<ChunkRecords>();
    Some(SavedChunk::of(match records.get(coord) {
        Some(record) if record.is_edited() => {
            Content::Voxels { data: record.seen().clone(), in_map: record.owner() == Owner::Map }
        }
        Some(_) => Content::Unchanged,
        None => records.map_chunk(coord).map(|_| Content::Unloaded)?,
    }))
}

/// The loaded chunks that are edited, and those of the active map that were unloaded.
pub fn edited_chunks(world: &World) -> BTreeSet<ChunkCoord> {
    let records = world.resource::<ChunkRecords>();
    let coords = records.iter().map(|(coord, _)| coord).chain(records.map_coords());
    coords.filter(|coord| live_record(world, *coord).is_some_and(|record| !record.is_empty())).collect()
}

/// Where the active map has chunks, in no order.
pub fn map_coords(world: &World) -> impl Iterator<Item = ChunkCoord> {
    world.resource::<ChunkRecords>().map_coords()
}

pub(crate) fn load_record(world: &mut World, coord: ChunkCoord, saved: SavedChunk) {
    let streams = |world: &World| {
        world.resource::<Streaming>().is_active()
            && coord.is_valid()
            && chunk_at(world, coord).is_none()
            && world.resource::<ChunkRecords>().map_chunk(coord).is_none()
    };
    lifecycle::replace_unloaded(world, coord, None);
    match saved.content {
        Content::Unchanged => {}
        Content::Unloaded => drop(lifecycle::unload(world, coord)),
        Content::Voxels { data, in_map: false } if streams(world) => {
            lifecycle::replace_unloaded(world, coord, Some(data));
        }
        Content::Voxels { data, in_map } => {
            lifecycle::insert(world, coord, data, lifecycle::map_root(world).filter(|_| in_map));
        }
    }
    if saved.waiting.is_empty() || !coord.is_valid() {
        return;
    }
    if streams(world) {
        saved.waiting.into_iter().for_each(|edit| lifecycle::defer(world, coord, edit));
    } else {
        let entity = lifecycle::loaded(world, coord)
            .unwrap_or_else(|| lifecycle::create(world, coord, ChunkVoxelData::default(), None));
        edits::apply_waiting(world, coord, entity, &saved.waiting);
    }
}

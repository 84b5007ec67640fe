//! One chunk's record in a save: taking it from a world, and putting it into one.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;

use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData};
use crate::world::{ChunkRecords, Owner, Streaming, chunk_at, edits, lifecycle};

/// How one chunk differs from the active map, else the streaming source, else air. It shares the
/// chunk's storage, so it is cheap to make and can be encoded on another thread.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedChunk {
    pub(super) content: Content,
    /// The edits that apply when the chunk is next loaded.
    pub(super) waiting: Vec<BlockEdit>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Unchanged,
    /// The active map has a chunk here, and it was unloaded.
    Unloaded,
    Voxels {
        data: ChunkVoxelData,
        in_map: bool,
    },
}

pub(super) fn record_at(world: &World, coord: ChunkCoord) -> Option<SavedChunk> {
    let (records, streaming) = (world.resource::<ChunkRecords>(), world.resource::<Streaming>());
    let content = match (records.get(coord), streaming.stored().get(&coord)) {
        (Some(record), _) if record.is_edited() => {
            Content::Voxels { data: record.seen().clone(), in_map: record.owner() == Owner::Map }
        }
        (None, Some(data)) => Content::Voxels { data: data.clone(), in_map: false },
        (None, None) if records.map_chunk(coord).is_some() => Content::Unloaded,
        _ => Content::Unchanged,
    };
    let waiting = streaming.waiting().get(&coord).cloned().unwrap_or_default();
    (content != Content::Unchanged || !waiting.is_empty()).then_some(SavedChunk { content, waiting })
}

pub(super) fn all_records(world: &World) -> BTreeMap<ChunkCoord, SavedChunk> {
    let records = world.resource::<ChunkRecords>();
    let coords = records.iter().map(|(coord, _)| coord).chain(records.map_coords());
    let coords = coords.chain(world.resource::<Streaming>().unloaded_edits());
    coords.filter_map(|coord| Some((coord, record_at(world, coord)?))).collect()
}

pub(super) fn load_record(world: &mut World, coord: ChunkCoord, saved: SavedChunk) {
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

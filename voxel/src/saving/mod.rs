//! How the terrain differs from its source, as one record a chunk, for saves.

mod encoding;

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::prelude::*;

pub use encoding::{load_queued_edits, queued_edits_to_bytes};

use crate::chunk::{self, Ledger, Owner};
use crate::map::active_root;
use crate::{ChunkCoord, ChunkVoxelData, Streaming, VoxelEdit, edit};

/// How one chunk differs from the active map, else the streaming source, else air. It shares the
/// chunk's storage, so it is cheap to make and can be encoded on another thread.
#[derive(Clone, Debug, PartialEq)]
pub struct SavedChunk {
    content: Content,
    /// The edits that apply when the chunk is next loaded.
    waiting: Vec<VoxelEdit>,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    Unchanged,
    /// The active map has a chunk here, and it was unloaded.
    Unloaded,
    Voxels {
        data: ChunkVoxelData,
        in_map: bool,
    },
}

fn record_at(world: &World, coord: ChunkCoord) -> Option<SavedChunk> {
    let (ledger, streaming) = (world.resource::<Ledger>(), world.resource::<Streaming>());
    let content = match (ledger.records.get(&coord), streaming.stored().get(&coord)) {
        (Some(record), _) if record.differs(&record.seen) => {
            Content::Voxels { data: record.seen.clone(), in_map: record.owner == Owner::Map }
        }
        (None, Some(data)) => Content::Voxels { data: data.clone(), in_map: false },
        (None, None) if ledger.map_chunks.contains_key(&coord) => Content::Unloaded,
        _ => Content::Unchanged,
    };
    let waiting = streaming.waiting().get(&coord).cloned().unwrap_or_default();
    (content != Content::Unchanged || !waiting.is_empty()).then_some(SavedChunk { content, waiting })
}

fn all_records(world: &World) -> BTreeMap<ChunkCoord, SavedChunk> {
    let ledger = world.resource::<Ledger>();
    let coords = ledger.records.keys().chain(ledger.map_chunks.keys()).copied();
    let coords = coords.chain(world.resource::<Streaming>().unloaded_edits());
    coords.filter_map(|coord| Some((coord, record_at(world, coord)?))).collect()
}

pub(crate) fn drain(world: &mut World) -> Vec<(ChunkCoord, Option<SavedChunk>)> {
    match world.resource_mut::<Ledger>().unsaved.replace(BTreeSet::new()) {
        Some(unsaved) => unsaved.into_iter().map(|coord| (coord, record_at(world, coord))).collect(),
        None => all_records(world).into_iter().map(|(coord, saved)| (coord, Some(saved))).collect(),
    }
}

/// Returns the coordinates that it wrote.
pub(crate) fn load(world: &mut World, records: impl IntoIterator<Item = (ChunkCoord, SavedChunk)>) -> Vec<ChunkCoord> {
    if world.resource::<Ledger>().unsaved.is_none() {
        world.resource_mut::<Ledger>().unsaved = Some(all_records(world).into_keys().collect());
    }
    let mut coords = Vec::new();
    for (coord, saved) in records {
        load_one(world, coord, saved);
        coords.push(coord);
    }
    coords
}

fn load_one(world: &mut World, coord: ChunkCoord, saved: SavedChunk) {
    let streams = |world: &World| {
        world.resource::<Streaming>().is_active()
            && coord.is_valid()
            && crate::chunk_at(world, coord).is_none()
            && !world.resource::<Ledger>().map_chunks.contains_key(&coord)
    };
    let mut streaming = world.resource_mut::<Streaming>();
    streaming.take_unloaded(coord);
    streaming.reconsider(coord);
    match saved.content {
        Content::Unchanged => {}
        Content::Unloaded => drop(chunk::unload(world, coord)),
        Content::Voxels { data, in_map: false } if streams(world) => {
            world.resource_mut::<Streaming>().store(coord, data);
        }
        Content::Voxels { data, in_map } => {
            edit::insert(world, coord, data, active_root(world).filter(|_| in_map));
        }
    }
    if saved.waiting.is_empty() || !coord.is_valid() {
        return;
    }
    if streams(world) {
        let mut streaming = world.resource_mut::<Streaming>();
        saved.waiting.into_iter().for_each(|edit| streaming.defer(coord, edit));
    } else {
        let entity =
            chunk::loaded(world, coord).unwrap_or_else(|| chunk::create(world, coord, ChunkVoxelData::default(), None));
        edit::apply_waiting(world, coord, entity, &saved.waiting);
    }
}

/// The save has these chunks' records already.
pub(crate) fn mark_saved(world: &mut World, coords: &[ChunkCoord]) {
    if let Some(unsaved) = &mut world.resource_mut::<Ledger>().unsaved {
        for coord in coords {
            unsaved.remove(coord);
        }
    }
}

/// Runs `restore`, and leaves the next save to write what it changed.
pub(crate) fn across_restore(world: &mut World, restore: impl FnOnce(&mut World)) {
    let Some(mut unsaved) = world.resource_mut::<Ledger>().unsaved.take() else {
        return restore(world);
    };
    let before = all_records(world);
    restore(world);
    let after = all_records(world);
    let coords = before.keys().chain(after.keys());
    unsaved.extend(coords.filter(|coord| before.get(coord) != after.get(coord)));
    world.resource_mut::<Ledger>().unsaved = Some(unsaved);
}

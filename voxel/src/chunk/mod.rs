//! Chunks as entities: the one way in and the one way out of the loaded world.

mod index;
mod ledger;
mod reconcile;

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_ecs::prelude::*;

pub use index::{ChunkIndex, Terrain, chunk_at, voxel_at};
pub(crate) use ledger::{Ledger, Owner, Record};
pub(crate) use reconcile::{Reconciler, Suspects};

use crate::{ChunkCoord, ChunkLoadedEvent, ChunkMesh, ChunkUnloadedEvent, ChunkVoxelData, Streaming, VoxelErrorEvent};

/// Loads a chunk in place of any that is there, and tells whether there was one. With a `parent`,
/// the chunk is part of the map whose root that is.
pub(crate) fn spawn_chunk(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, parent: Option<Entity>) -> bool {
    if !coord.is_valid() {
        VoxelErrorEvent::ChunkOutOfRange { coord }.report(world);
        return false;
    }
    if parent.is_some() && parent != world.resource::<Ledger>().map_root {
        forget_map(world);
        world.resource_mut::<Ledger>().map_root = parent;
    }
    let replaced = unload(world, coord);
    create(world, coord, data, parent);
    replaced
}

/// Makes `chunks`, which are loaded, what the map under `root` has without edits.
pub(crate) fn rebase_map(world: &mut World, root: Entity, chunks: &BTreeMap<ChunkCoord, ChunkVoxelData>) {
    forget_map(world);
    let mut ledger = world.resource_mut::<Ledger>();
    ledger.map_root = Some(root);
    ledger.map_chunks = Arc::new(chunks.iter().map(|(&coord, data)| (coord, data.clone())).collect());
    for (&coord, data) in chunks {
        ledger.mark_unsaved(coord);
        if let Some(record) = ledger.records.get_mut(&coord) {
            record.base = Some(data.clone());
        }
    }
}

/// Loads a chunk where there is none, in place of whatever streaming holds for it.
pub(crate) fn create(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, parent: Option<Entity>) -> Entity {
    let mut chunk = world.spawn((coord, data.clone()));
    if let Some(parent) = parent {
        chunk.insert(ChildOf(parent));
    }
    let entity = chunk.id();
    adopt(world, coord, entity, data);
    entity
}

/// Loads what the streaming source gave (`None` if it failed), or the edited copy if there is one.
pub(crate) fn arrive(world: &mut World, coord: ChunkCoord, base: Option<ChunkVoxelData>) {
    let (stored, waiting) = world.resource_mut::<Streaming>().take_unloaded(coord);
    if !waiting.is_empty() || stored.is_some() && stored == base {
        world.resource_mut::<Ledger>().mark_unsaved(coord);
    }
    let seen = stored.or_else(|| base.clone()).unwrap_or_default();
    let entity = world.spawn((coord, seen.clone())).id();
    enter(world, coord, entity, Record { seen, base, owner: Owner::Nobody });
    crate::edit::apply_waiting(world, coord, entity, &waiting);
}

/// Despawns the chunk at `coord`, and tells whether there was one.
pub(crate) fn unload(world: &mut World, coord: ChunkCoord) -> bool {
    let Some(entity) = loaded(world, coord) else {
        return false;
    };
    leave(world, coord, world.get(entity).cloned());
    world.despawn(entity);
    true
}

/// The chunk at `coord`. One that was despawned since the last reconciliation leaves here.
pub(crate) fn loaded(world: &mut World, coord: ChunkCoord) -> Option<Entity> {
    let entity = world.resource::<ChunkIndex>().get(coord)?;
    if world.get::<ChunkVoxelData>(entity).is_some() && world.get(entity) == Some(&coord) {
        return Some(entity);
    }
    leave(world, coord, None);
    None
}

/// What is at `coord` without edits, if that is known without asking the source for it.
pub(crate) fn known_base(world: &World, coord: ChunkCoord) -> Option<ChunkVoxelData> {
    let from_map = world.resource::<Ledger>().map_chunks.get(&coord).cloned();
    from_map.or_else(|| (!world.resource::<Streaming>().fills(coord)).then(ChunkVoxelData::default))
}

/// Takes in a chunk that did not come from the streaming source.
fn adopt(world: &mut World, coord: ChunkCoord, entity: Entity, seen: ChunkVoxelData) {
    let owner = match world.get::<ChildOf>(entity).map(|child_of| Some(child_of.parent())) {
        None => Owner::Nobody,
        Some(parent) if parent == world.resource::<Ledger>().map_root => Owner::Map,
        Some(parent) if parent == crate::map::active_root(world) => Owner::Map,
        Some(_) => Owner::OtherParent,
    };
    let record = Record { seen, base: known_base(world, coord), owner };
    // The same happens to a loaded chunk's edits, so the outcome does not depend on load timing.
    world.resource_mut::<Streaming>().take_unloaded(coord);
    world.resource_mut::<Ledger>().mark_unsaved(coord);
    enter(world, coord, entity, record);
}

fn enter(world: &mut World, coord: ChunkCoord, entity: Entity, record: Record) {
    world.resource_mut::<ChunkIndex>().insert(coord, entity);
    world.resource_mut::<Streaming>().set_covered(coord, true);
    let mut ledger = world.resource_mut::<Ledger>();
    ledger.mark_mesh(coord, ChunkVoxelData::default());
    ledger.records.insert(coord, record);
    world.write_message(ChunkLoadedEvent { coord, entity });
}

/// `last` is what the chunk held when it went, if that may be newer than its record.
fn leave(world: &mut World, coord: ChunkCoord, last: Option<ChunkVoxelData>) {
    let Some(entity) = world.resource_mut::<ChunkIndex>().remove(coord) else {
        return;
    };
    let streams = world.resource::<Streaming>().is_active();
    let mut ledger = world.resource_mut::<Ledger>();
    let record = ledger.records.remove(&coord).expect("every indexed chunk has a record");
    ledger.mark_mesh(coord, record.seen.clone());

    let last = last.unwrap_or_else(|| record.seen.clone());
    let in_map = ledger.map_chunks.contains_key(&coord);
    let edited = record.differs(&last);
    let keep = edited && streams && !in_map && record.owner == Owner::Nobody;
    if in_map || edited && !keep || !last.shares_storage(&record.seen) {
        ledger.mark_unsaved(coord);
    }

    let mut streaming = world.resource_mut::<Streaming>();
    // The source never fills a place that the active map has a chunk for.
    streaming.set_covered(coord, in_map);
    if keep {
        streaming.store(coord, last);
    }
    if world.get::<ChunkMesh>(entity).is_some() {
        world.entity_mut(entity).remove::<ChunkMesh>();
    }
    world.write_message(ChunkUnloadedEvent { coord, entity });
}

/// Hands the places that the last map had chunks for back to the streaming source, or to air.
fn forget_map(world: &mut World) {
    let mut ledger = world.resource_mut::<Ledger>();
    ledger.map_root = None;
    let mut coords = Vec::from_iter(std::mem::take(&mut ledger.map_chunks).keys().copied());
    coords.sort_unstable();
    for coord in coords {
        let base = known_base(world, coord);
        let mut ledger = world.resource_mut::<Ledger>();
        ledger.mark_unsaved(coord);
        match ledger.records.get_mut(&coord) {
            Some(record) => record.base = base,
            None => world.resource_mut::<Streaming>().set_covered(coord, false),
        }
    }
}

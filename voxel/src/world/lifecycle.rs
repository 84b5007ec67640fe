//! Every way that a chunk enters the loaded world, changes in it, or leaves it.

use std::collections::BTreeMap;

use ahash::AHashMap;
use esker_ecs::prelude::*;

use super::changes::{ChangeList, ChunkChange, Entry, LoadedChunk};
use super::events::{ChunkLoadedEvent, ChunkUnloadedEvent, VoxelChangedEvent, VoxelErrorEvent};
use super::index::ChunkIndex;
use super::records::{ChunkRecords, Owner, Record};
use super::residency::Streaming;
use super::saved::{SavedChunk, place_of};
use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData, Delta};
use crate::paging::Overlay;

/// The root that new chunks belong to, while a map is active.
pub(crate) fn map_root(world: &World) -> Option<Entity> {
    world.resource::<ChunkRecords>().map_root().filter(|&root| world.contains(root))
}

/// The parent of a chunk that an edit makes in the air. While there is a source, only one beside the map's own belongs
/// to the map, and the others are streamed.
pub(super) fn parent_for(world: &World, coord: ChunkCoord) -> Option<Entity> {
    let root = map_root(world)?;
    let mut around = (0..27).filter_map(|n| coord.checked_offset(glam::IVec3::new(n % 3, n / 3 % 3, n / 9) - 1));
    let is_beside = around.any(|other| world.resource::<ChunkRecords>().map_chunk(other).is_some());
    (is_beside || !world.resource::<Streaming>().is_active()).then_some(root)
}

/// Makes the places beside the map air again, where the save marks built sky but has no record: they were dug out again.
/// A chunk that is built there then belongs to the map, which a streamed one would not.
pub(crate) fn forget_empty_sky(world: &mut World) {
    let kept = world.resource::<Streaming>().kept();
    let is_vacant = |coord: &ChunkCoord| {
        parent_for(world, *coord).is_some()
            && world.resource::<ChunkIndex>().get(*coord).is_none()
            && kept.records.read(place_of(*coord), None).is_ok_and(|record| record == SavedChunk::default())
    };
    for coord in Vec::from_iter(kept.sky.iter().filter(is_vacant)) {
        world.resource_mut::<Streaming>().kept_mut().sky.set(coord, false);
    }
}

/// Loads a chunk of the map under `root` in place of any that is there, and tells whether there was one.
pub(crate) fn spawn_map_chunk(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, root: Entity) -> bool {
    if !coord.is_valid() {
        VoxelErrorEvent::ChunkOutOfRange { coord }.report(world);
        return false;
    }
    if Some(root) != world.resource::<ChunkRecords>().map_root() {
        rebase_map(world, root, &BTreeMap::new());
    }
    let replaced = unload(world, coord);
    create(world, coord, data, Some(root));
    replaced
}

/// Makes `chunks`, which are loaded, what the map under `root` has without edits.
pub(crate) fn rebase_map(world: &mut World, root: Entity, chunks: &BTreeMap<ChunkCoord, ChunkVoxelData>) {
    forget_map(world);
    let shared = chunks.iter().map(|(&coord, data)| (coord, data.clone())).collect();
    world.resource_mut::<ChunkRecords>().set_map(Some(root), shared);
    for (&coord, data) in chunks {
        rebase(world, coord, Some(data.clone()));
    }
}

/// Hands the places that the last map had chunks for back to the streaming source, or to air.
pub(super) fn forget_map(world: &mut World) {
    let mut records = world.resource_mut::<ChunkRecords>();
    let mut coords = Vec::from_iter(records.map_coords());
    records.set_map(None, AHashMap::new());
    coords.sort_unstable();
    for coord in coords {
        rebase(world, coord, known_base(world, coord));
        if world.resource::<ChunkIndex>().get(coord).is_none() {
            world.resource_mut::<Streaming>().set_covered(coord, false);
            list(world, Entry::Vacancy(coord));
        }
    }
}

/// Gives the chunk at `coord` these voxels, creating it under `parent` if there is none.
pub(crate) fn insert(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, parent: Option<Entity>) {
    if !coord.is_valid() {
        VoxelErrorEvent::ChunkOutOfRange { coord }.report(world);
    } else if let Some(entity) = loaded(world, coord) {
        world.get_mut::<ChunkVoxelData>(entity).expect("a loaded chunk has voxels").set_if_neq(data);
    } else {
        create(world, coord, data, parent);
    }
}

/// Loads a chunk where there is none, in place of whatever is stored for it.
pub(crate) fn create(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, parent: Option<Entity>) -> Entity {
    let mut chunk = world.spawn((coord, data.clone()));
    if let Some(parent) = parent {
        chunk.insert(ChildOf(parent));
    }
    let entity = chunk.id();
    adopt(world, coord, entity, data);
    entity
}

/// Loads what the streaming source gave (`None` if it failed), or the edited copy if `kept` has one.
pub(super) fn arrive(world: &mut World, coord: ChunkCoord, base: Option<ChunkVoxelData>, kept: &SavedChunk) -> Entity {
    let (stored, mut streaming) = (kept.voxels().cloned(), world.resource_mut::<Streaming>());
    let is_saved = streaming.kept().records.is_saved(place_of(coord));
    if !is_saved || !kept.waiting.is_empty() || stored.is_some() && stored == base {
        streaming.note_change(coord);
    }
    let seen = stored.or_else(|| base.clone()).unwrap_or_default();
    let entity = world.spawn((coord, seen.clone())).id();
    enter(world, coord, entity, Record::new(seen, base, Owner::Nobody));
    entity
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

/// Keeps `edit` until the chunk at `coord`, which is not loaded, arrives.
pub(crate) fn defer(world: &mut World, coord: ChunkCoord, edit: BlockEdit) {
    world.resource_mut::<Streaming>().defer(coord, edit);
}

/// Forgets the edits to a chunk that is not loaded, and keeps `stored` as its edited copy.
pub(crate) fn replace_unloaded(world: &mut World, coord: ChunkCoord, stored: Option<ChunkVoxelData>) {
    let mut streaming = world.resource_mut::<Streaming>();
    match stored {
        Some(data) => streaming.store(coord, data),
        None => streaming.forget(coord),
    }
    list(world, Entry::Vacancy(coord));
}

/// Unloads what the old source gave, if there was one, and measures every other chunk against the new one.
pub(crate) fn change_source(world: &mut World, had_source: bool) {
    world.resource_mut::<Streaming>().forget_failures();
    if let Err(detail) = world.resource_mut::<Streaming>().survey_sky() {
        VoxelErrorEvent::RecordsUnlisted { detail }.report(world);
    }
    for (coord, _) in world.resource::<ChunkIndex>().iter() {
        let records = world.resource::<ChunkRecords>();
        let Some(record) = records.get(coord).filter(|_| records.map_chunk(coord).is_none()) else {
            continue;
        };
        if had_source && record.owner() == Owner::Nobody && !record.is_edited() {
            unload(world, coord);
        } else {
            rebase(world, coord, known_base(world, coord));
        }
    }
}

/// Does what [`Streaming::discard_edits`] asked for, if it was called.
pub(crate) fn discard_edits_if_asked(world: &mut World) {
    if !world.resource::<Streaming>().wants_discard() {
        return;
    }
    world.resource_mut::<Streaming>().finish_discard();
    for (coord, _) in world.resource::<ChunkIndex>().iter() {
        let record = world.resource::<ChunkRecords>().get(coord);
        if record.is_some_and(|record| record.owner() == Owner::Nobody && record.is_edited()) {
            unload(world, coord);
        }
    }
    let mut streaming = world.resource_mut::<Streaming>();
    streaming.kept_mut().records = Overlay::default();
    streaming.retry_all();
    for coord in streaming.kept().sky.clone().iter() {
        if world.resource::<ChunkIndex>().get(coord).is_none() {
            replace_unloaded(world, coord, None);
        }
    }
}

/// Takes in a chunk that did not come from the streaming source.
pub(super) fn adopt(world: &mut World, coord: ChunkCoord, entity: Entity, seen: ChunkVoxelData) {
    let owner = match world.get::<ChildOf>(entity).map(|child_of| Some(child_of.parent())) {
        None => Owner::Nobody,
        Some(parent) if parent == world.resource::<ChunkRecords>().map_root() => Owner::Map,
        Some(_) => Owner::OtherParent,
    };
    let record = Record::new(seen, known_base(world, coord), owner);
    // The same happens to a loaded chunk's edits, so the outcome does not depend on load timing.
    world.resource_mut::<Streaming>().note_change(coord);
    enter(world, coord, entity, record);
}

/// Takes in the voxels that a loaded chunk holds now, and tells the game what changed.
pub(super) fn rewrite(world: &mut World, coord: ChunkCoord, entity: Entity, after: ChunkVoxelData) {
    if let Some(change) = take_in(world, coord, entity, after)
        && let Some((before, after)) = change.before.as_ref().zip(change.after.as_ref())
        && let Some(delta) = Delta::between(&before.voxels, &after.voxels, change.cells())
    {
        world.write_message(VoxelChangedEvent { coord, entity, cause: None, delta });
    }
}

/// Lists how the voxels that a loaded chunk holds now differ from those that it was last seen with.
pub(super) fn take_in(
    world: &mut World,
    coord: ChunkCoord,
    entity: Entity,
    after: ChunkVoxelData,
) -> Option<ChunkChange> {
    let before = world.resource_mut::<ChunkRecords>().see(coord, after.clone());
    if before.shares_storage(&after) {
        return None;
    }
    let [old, new] = [before, after].map(|voxels| Some(LoadedChunk { entity, voxels }));
    let change = ChunkChange::between(coord, old, new);
    if change.is_edit() {
        world.resource_mut::<Streaming>().note_change(coord);
    }
    list(world, Entry::Chunk(change.clone()));
    Some(change)
}

fn enter(world: &mut World, coord: ChunkCoord, entity: Entity, record: Record) {
    let after = LoadedChunk { entity, voxels: record.seen().clone() };
    world.resource_mut::<ChunkIndex>().insert(coord, entity);
    world.resource_mut::<ChunkRecords>().insert(coord, record);
    world.resource_mut::<Streaming>().set_covered(coord, true);
    list(world, Entry::Chunk(ChunkChange::between(coord, None, Some(after))));
    world.write_message(ChunkLoadedEvent { coord, entity });
}

/// `last` is what the chunk held when it went, if that may be newer than its record.
pub(super) fn leave(world: &mut World, coord: ChunkCoord, last: Option<ChunkVoxelData>) {
    let Some(entity) = world.resource_mut::<ChunkIndex>().remove(coord) else {
        return;
    };
    let record = world.resource_mut::<ChunkRecords>().remove(coord);
    let last = last.unwrap_or_else(|| record.seen().clone());
    let in_map = world.resource::<ChunkRecords>().map_chunk(coord).is_some();
    let edited = record.differs(&last);
    let keep = edited && world.resource::<Streaming>().is_active() && !in_map && record.owner() == Owner::Nobody;

    let mut streaming = world.resource_mut::<Streaming>();
    // The source never fills a place that the active map has a chunk for.
    streaming.set_covered(coord, in_map);
    let is_saved = streaming.kept().records.is_saved(place_of(coord)) && last.shares_storage(record.seen());
    if keep && is_saved {
        streaming.note_built(coord);
    } else if keep {
        streaming.store(coord, last);
    } else if in_map || edited || !is_saved {
        streaming.forget(coord);
    } else {
        streaming.kept_mut().sky.set(coord, false);
    }
    let before = LoadedChunk { entity, voxels: record.seen().clone() };
    list(world, Entry::Chunk(ChunkChange::between(coord, Some(before), None)));
    world.write_message(ChunkUnloadedEvent { coord, entity });
}

/// What is at `coord` without edits, if that is known without asking the source for it.
fn known_base(world: &World, coord: ChunkCoord) -> Option<ChunkVoxelData> {
    let from_map = world.resource::<ChunkRecords>().map_chunk(coord).cloned();
    from_map.or_else(|| (!world.resource::<Streaming>().fills(coord)).then(ChunkVoxelData::default))
}

fn rebase(world: &mut World, coord: ChunkCoord, base: Option<ChunkVoxelData>) {
    world.resource_mut::<ChunkRecords>().rebase(coord, base);
    match world.resource::<ChunkIndex>().get(coord) {
        Some(_) => world.resource_mut::<Streaming>().note_change(coord),
        None => world.resource_mut::<Streaming>().forget(coord),
    }
}

fn list(world: &mut World, entry: Entry) {
    world.resource_mut::<ChangeList>().push(entry);
}

//! The queue of changes to the terrain, and how a tick applies it.

use esker_ecs::prelude::*;

use super::events::VoxelErrorEvent;
use super::lifecycle::{self, map_root};
use super::residency::Streaming;
use super::settings::VoxelSettings;
use crate::grid::{ChunkCoord, ChunkVoxelData, Patch, Voxel, VoxelEdit};

/// The changes that the next tick makes to the terrain, in the order that they are queued.
///
/// One that is refused gives a [`VoxelErrorEvent`], and the others still apply.
#[derive(Resource, Clone, Debug, Default)]
pub struct VoxelEdits {
    requests: Vec<Request>,
}

#[derive(Clone, Debug)]
pub(crate) enum Request {
    Edit(VoxelEdit),
    Insert(ChunkCoord, ChunkVoxelData),
    Unload(ChunkCoord),
}

impl VoxelEdits {
    /// Queues an edit. Where it meets a [pending](Streaming::is_pending) chunk, that part waits
    /// for the chunk.
    pub fn push(&mut self, edit: VoxelEdit) {
        self.requests.push(Request::Edit(edit));
    }

    /// Queues loading a chunk. If one is loaded there, it keeps its entity and takes these voxels.
    /// They also supersede any edits that wait for the chunk.
    pub fn insert_chunk(&mut self, coord: ChunkCoord, data: ChunkVoxelData) {
        self.requests.push(Request::Insert(coord, data));
    }

    /// Queues unloading a chunk, if one is loaded there.
    ///
    /// With a streaming source, the chunk keeps its edits and is loaded again whenever it is in an
    /// anchor's range. With none, or if it belongs to the active map, it leaves air.
    pub fn unload_chunk(&mut self, coord: ChunkCoord) {
        self.requests.push(Request::Unload(coord));
    }

    /// How many changes are queued.
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    /// Whether nothing is queued.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub(crate) fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// Queues `requests` ahead of what is queued.
    pub(crate) fn prepend(&mut self, requests: Vec<Request>) {
        self.requests.splice(..0, requests);
    }
}

/// Empties the queue into the terrain.
pub(crate) fn apply_queued(world: &mut World) {
    if world.resource::<VoxelEdits>().is_empty() {
        return;
    }
    let mut requests = std::mem::take(&mut world.resource_mut::<VoxelEdits>().requests);
    for request in requests.drain(..) {
        match request {
            Request::Edit(edit) => apply(world, edit),
            Request::Insert(coord, data) => lifecycle::insert(world, coord, data, map_root(world)),
            Request::Unload(coord) => drop(lifecycle::unload(world, coord)),
        }
    }
    world.resource_mut::<VoxelEdits>().requests = requests;
}

/// Applies the edits that waited for a chunk, to that chunk alone.
pub(crate) fn apply_waiting(world: &mut World, coord: ChunkCoord, entity: Entity, edits: &[VoxelEdit]) {
    for edit in edits {
        if let Some(patch) = edit.region(u64::MAX).ok().and_then(|region| region.patch(coord)) {
            write(world, entity, &patch, edit.voxel);
        }
    }
}

/// Loads what the streaming source gave (`None` if it failed) or the edited copy, and applies the edits that waited.
pub(crate) fn load_with_edits(world: &mut World, coord: ChunkCoord, base: Option<ChunkVoxelData>) {
    let (entity, waiting) = lifecycle::arrive(world, coord, base);
    apply_waiting(world, coord, entity, &waiting);
}

fn apply(world: &mut World, edit: VoxelEdit) {
    let limit = world.resource::<VoxelSettings>().max_edit_chunks;
    let region = match edit.region(limit) {
        Ok(region) => region,
        Err(fault) => return VoxelErrorEvent::refusing(edit, fault, limit).report(world),
    };
    for (coord, patch) in region.patches() {
        if let Some(entity) = lifecycle::loaded(world, coord) {
            write(world, entity, &patch, edit.voxel);
        } else if world.resource::<Streaming>().is_pending(coord) {
            lifecycle::defer(world, coord, edit);
        } else if edit.voxel.is_solid() {
            let entity = lifecycle::create(world, coord, ChunkVoxelData::default(), map_root(world));
            write(world, entity, &patch, edit.voxel);
        }
    }
}

fn write(world: &mut World, entity: Entity, patch: &Patch, voxel: Voxel) {
    let mut data = world.get_mut::<ChunkVoxelData>(entity).expect("a loaded chunk has voxels");
    if patch.changes(&data, voxel) {
        patch.write(&mut data, voxel);
    }
}

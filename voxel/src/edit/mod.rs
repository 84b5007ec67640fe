//! The queue of changes to the terrain, and how a tick applies it.

mod region;

use esker_ecs::prelude::*;

use region::Patch;
pub(crate) use region::Shape;
pub use region::VoxelEdit;

use crate::chunk::{self, Ledger};
use crate::map::active_root;
use crate::{ChunkCoord, ChunkVoxelData, Streaming, Voxel, VoxelErrorEvent, VoxelSettings};

/// The changes that the next tick makes to the terrain, in the order that they are queued.
///
/// One that is refused gives a [`VoxelErrorEvent`], and the others still apply.
#[derive(Resource, Clone, Debug, Default)]
pub struct VoxelEdits {
    pub(crate) requests: Vec<Request>,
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
            Request::Insert(coord, data) => insert(world, coord, data, active_root(world)),
            Request::Unload(coord) => drop(chunk::unload(world, coord)),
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

/// Gives the chunk at `coord` these voxels, creating it under `parent` if there is none.
pub(crate) fn insert(world: &mut World, coord: ChunkCoord, data: ChunkVoxelData, parent: Option<Entity>) {
    if !coord.is_valid() {
        VoxelErrorEvent::ChunkOutOfRange { coord }.report(world);
    } else if let Some(entity) = chunk::loaded(world, coord) {
        world.get_mut::<ChunkVoxelData>(entity).expect("a loaded chunk has voxels").set_if_neq(data);
    } else {
        chunk::create(world, coord, data, parent);
    }
}

fn apply(world: &mut World, edit: VoxelEdit) {
    let region = match edit.region(world.resource::<VoxelSettings>().max_edit_chunks) {
        Ok(region) => region,
        Err(error) => return error.report(world),
    };
    for (coord, patch) in region.patches() {
        if let Some(entity) = chunk::loaded(world, coord) {
            write(world, entity, &patch, edit.voxel);
        } else if world.resource::<Streaming>().is_pending(coord) {
            world.resource_mut::<Streaming>().defer(coord, edit);
            world.resource_mut::<Ledger>().mark_unsaved(coord);
        } else if edit.voxel.is_solid() {
            let entity = chunk::create(world, coord, ChunkVoxelData::default(), active_root(world));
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

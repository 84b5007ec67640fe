//! The queue of changes to the terrain, and how a tick applies it.

use esker_ecs::prelude::*;

use super::causes::Causes;
use super::events::VoxelErrorEvent;
use super::lifecycle::{self, map_root};
use super::residency::Streaming;
use super::saved::SavedChunk;
use super::settings::VoxelSettings;
use super::volumes::Unedited;
use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData, Patch, VoxelEdit};

/// The changes that the next tick makes to the terrain and to volumes, in the order that they are queued.
///
/// One that is refused gives a [`VoxelErrorEvent`], and the others still apply.
#[derive(Resource, Clone, Debug, Default)]
pub struct VoxelEdits {
    requests: Vec<Request>,
    /// Each with the entity whose volume it is for.
    to_volumes: Vec<(Entity, BlockEdit)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Request {
    Edit(BlockEdit),
    Insert(ChunkCoord, ChunkVoxelData),
    Unload(ChunkCoord),
}

impl VoxelEdits {
    /// Queues an edit. Where it meets a [pending](Streaming::is_pending) chunk, that part waits
    /// for the chunk.
    pub fn push(&mut self, edit: VoxelEdit) {
        self.push_block_edit(edit.into());
    }

    /// Queues a stamp, or an edit that has a cause or picks what it overwrites, as [`push`](Self::push) does.
    pub fn push_block_edit(&mut self, edit: BlockEdit) {
        self.requests.push(Request::Edit(edit));
    }

    /// Queues an edit of an entity's [`VoxelVolume`](crate::volumes::VoxelVolume), in that volume's own cells. It may
    /// cut the volume's body into pieces.
    pub fn push_to(&mut self, entity: Entity, edit: impl Into<BlockEdit>) {
        self.to_volumes.push((entity, edit.into()));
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
        self.requests.len() + self.to_volumes.len()
    }

    /// Whether nothing is queued.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The queued edits of volumes.
    #[doc(hidden)]
    pub fn to_volumes(&self) -> &[(Entity, BlockEdit)] {
        &self.to_volumes
    }

    /// Takes the edits of volumes out of the queue.
    #[doc(hidden)]
    pub fn take_to_volumes(&mut self) -> Vec<(Entity, BlockEdit)> {
        std::mem::take(&mut self.to_volumes)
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
    if world.resource::<VoxelEdits>().requests.is_empty() {
        return;
    }
    let mut requests = std::mem::take(&mut world.resource_mut::<VoxelEdits>().requests);
    let mut causes = Causes::default();
    for request in requests.drain(..) {
        if !matches!(request, Request::Edit(_)) {
            causes.finish(world);
        }
        match request {
            Request::Edit(edit) => apply(world, &edit, &mut causes),
            Request::Insert(coord, data) => lifecycle::insert(world, coord, data, map_root(world)),
            Request::Unload(coord) => drop(lifecycle::unload(world, coord)),
        }
    }
    causes.finish(world);
    world.resource_mut::<VoxelEdits>().requests = requests;
}

/// Applies the edits that waited for a chunk, to that chunk alone.
pub(crate) fn apply_waiting(world: &mut World, coord: ChunkCoord, entity: Entity, edits: &[BlockEdit]) {
    let mut causes = Causes::default();
    for edit in edits {
        if let Some(patch) = edit.region(u64::MAX).ok().and_then(|region| region.patch(coord)) {
            write(world, (coord, entity), &patch, edit, &mut causes);
        }
    }
    causes.finish(world);
}

/// Loads what the streaming source gave (`None` if it failed) or the edited copy, and applies the edits that waited.
pub(crate) fn load_with_edits(world: &mut World, coord: ChunkCoord, base: Option<ChunkVoxelData>, kept: &SavedChunk) {
    let entity = lifecycle::arrive(world, coord, base, kept);
    apply_waiting(world, coord, entity, &kept.waiting);
}

/// Applies an edit without waiting for the tick.
pub(super) fn apply_now(world: &mut World, edit: &BlockEdit) {
    let mut causes = Causes::default();
    apply(world, edit, &mut causes);
    causes.finish(world);
}

fn apply(world: &mut World, edit: &BlockEdit, causes: &mut Causes) {
    let limit = world.resource::<VoxelSettings>().max_edit_chunks;
    let region = match edit.region(limit) {
        Ok(region) => region,
        Err((shape, fault)) => return VoxelErrorEvent::refusing(shape, fault, limit).report(world),
    };
    for (coord, patch) in region.patches() {
        if let Some(entity) = lifecycle::loaded(world, coord) {
            write(world, (coord, entity), &patch, edit, causes);
        } else if world.resource::<Streaming>().is_pending(coord) {
            lifecycle::defer(world, coord, edit.cropped(coord, &patch));
        } else if edit.plan(&ChunkVoxelData::default(), coord, &patch).is_some() {
            let entity =
                lifecycle::create(world, coord, ChunkVoxelData::default(), lifecycle::parent_for(world, coord));
            write(world, (coord, entity), &patch, edit, causes);
        }
    }
}

fn write(
    world: &mut World,
    (coord, entity): (ChunkCoord, Entity),
    patch: &Patch,
    edit: &BlockEdit,
    causes: &mut Causes,
) {
    if let Some(writes) = edit.plan(world.get(entity).expect("a loaded chunk has voxels"), coord, patch) {
        causes.begin(world, coord, entity, edit.cause);
        Unedited::note(world, coord, entity);
        writes.apply(&mut world.get_mut::<ChunkVoxelData>(entity).expect("a loaded chunk has voxels"));
    }
}

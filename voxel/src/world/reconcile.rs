//! Brings the index in step with whatever was done to chunk entities.

use esker_ecs::prelude::*;

use super::changes::ChangeList;
use super::definitions;
use super::events::VoxelErrorEvent;
use super::index::ChunkIndex;
use super::lifecycle::{adopt, forget_map, leave, rewrite, unload};
use super::records::ChunkRecords;
use super::residency::{Residency, Streaming};
use crate::grid::{Blocks, ChunkCoord, ChunkVoxelData};

type Written = Or<(Changed<ChunkCoord>, Changed<ChunkVoxelData>)>;
type Readers = (
    Query<'static, 'static, Entity, Written>,
    RemovedComponents<'static, 'static, ChunkCoord>,
    Removed<'static, 'static, ChunkVoxelData>,
);

/// Entities to look at, each with any voxels that it lost, oldest first.
type DirtyChunks = Vec<(Entity, Option<ChunkVoxelData>)>;

pub(crate) struct Reconciler {
    readers: SystemState<Readers>,
    dirty: DirtyChunks,
    /// The definitions that the list of changes has told of.
    blocks: Blocks,
}

/// All that this module owns, at one moment. It shares every chunk's storage.
#[derive(Clone)]
pub(crate) struct WorldState {
    index: ChunkIndex,
    records: ChunkRecords,
    residency: Residency,
    changes: ChangeList,
    blocks: Blocks,
    dirty: DirtyChunks,
}

impl Reconciler {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<ChunkIndex>();
        world.init_resource::<ChunkRecords>();
        world.init_resource::<ChangeList>();
        world.insert_resource(Streaming::new());
        world.init_resource::<Blocks>();
        Self { readers: SystemState::new(world), dirty: Vec::new(), blocks: world.resource::<Blocks>().clone() }
    }

    pub(crate) fn snapshot(&mut self, world: &mut World) -> WorldState {
        self.collect(world);
        WorldState {
            index: world.resource::<ChunkIndex>().clone(),
            records: world.resource::<ChunkRecords>().clone(),
            residency: world.resource::<Streaming>().snapshot(),
            changes: world.resource::<ChangeList>().clone(),
            blocks: self.blocks.clone(),
            dirty: self.dirty.clone(),
        }
    }

    pub(crate) fn restore(&mut self, world: &mut World, state: &WorldState) {
        // The index is restored whole, so what the ECS's restore stamped and journalled is no news.
        self.collect(world);
        self.dirty.clone_from(&state.dirty);
        self.blocks.clone_from(&state.blocks);
        world.resource_mut::<ChunkIndex>().clone_from(&state.index);
        world.resource_mut::<ChunkRecords>().clone_from(&state.records);
        world.resource_mut::<Streaming>().restore(&state.residency);
        world.resource_mut::<ChangeList>().clone_from(&state.changes);
    }

    /// Reads the stamps and journals, and changes nothing in the world.
    fn collect(&mut self, world: &mut World) {
        let (written, mut lost_coord, mut lost_voxels) = self.readers.get_mut(world);
        self.dirty.extend(written.iter().chain(lost_coord.read()).map(|entity| (entity, None)));
        for (entity, data) in lost_voxels.iter() {
            self.dirty.push((entity, Some(data.clone())));
        }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        // Despawning a displaced chunk takes its descendants along, and they may be chunks.
        while self.pass(world) {}
    }

    /// Call it after [`run`](Self::run), and before colliders or meshes read the list of changes.
    pub(crate) fn follow_blocks(&mut self, world: &mut World) {
        definitions::follow(world, &mut self.blocks);
    }

    /// Tells whether it despawned anything.
    fn pass(&mut self, world: &mut World) -> bool {
        if world.resource::<ChunkRecords>().map_root().is_some_and(|root| !world.contains(root)) {
            forget_map(world);
        }
        self.collect(world);
        self.dirty.sort_by_key(|&(entity, _)| (entity.index(), entity));
        self.dirty.dedup_by(|newer, kept| {
            let same = newer.0 == kept.0;
            if same && newer.1.is_some() {
                kept.1 = newer.1.take();
            }
            same
        });

        // Departures come first: an arrival may take the coordinate that one of them frees.
        for (entity, lost) in &mut self.dirty {
            let Some(indexed) = world.resource::<ChunkIndex>().coord_of(*entity) else {
                continue;
            };
            match chunk_of(world, *entity) {
                Some((coord, data)) if coord == indexed => rewrite(world, coord, *entity, data),
                _ => leave(world, indexed, lost.take()),
            }
        }

        let mut despawned = false;
        for (entity, _) in self.dirty.drain(..) {
            if world.resource::<ChunkIndex>().coord_of(entity).is_some() {
                continue;
            }
            let Some((coord, data)) = chunk_of(world, entity) else {
                continue;
            };
            if !coord.is_valid() {
                VoxelErrorEvent::ChunkOutOfRange { coord }.report(world);
                continue;
            }
            if unload(world, coord) {
                tracing::warn!("a second chunk was spawned at {coord}, and replaces the first");
                despawned = true;
            }
            adopt(world, coord, entity, data);
        }
        despawned
    }
}

fn chunk_of(world: &World, entity: Entity) -> Option<(ChunkCoord, ChunkVoxelData)> {
    Some((*world.get(entity)?, world.get::<ChunkVoxelData>(entity)?.clone()))
}

//! Brings the index in step with whatever was done to chunk entities.

use esker_ecs::prelude::*;

use super::{ChunkIndex, Ledger, adopt, forget_map, leave, unload};
use crate::storage::Delta;
use crate::{ChunkCoord, ChunkVoxelData, VoxelChangedEvent, VoxelErrorEvent};

type Written = Or<(Changed<ChunkCoord>, Changed<ChunkVoxelData>)>;
type Readers = (
    Query<'static, 'static, Entity, Written>,
    RemovedComponents<'static, 'static, ChunkCoord>,
    Removed<'static, 'static, ChunkVoxelData>,
);

/// Entities to look at, each with any voxels that it lost, oldest first.
pub(crate) type Suspects = Vec<(Entity, Option<ChunkVoxelData>)>;

pub(crate) struct Reconciler {
    readers: SystemState<Readers>,
    pub suspects: Suspects,
}

impl Reconciler {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<ChunkIndex>();
        world.init_resource::<Ledger>();
        Self { readers: SystemState::new(world), suspects: Vec::new() }
    }

    /// Reads the stamps and journals, and changes nothing in the world.
    pub(crate) fn collect(&mut self, world: &mut World) {
        let (written, mut lost_coord, mut lost_voxels) = self.readers.get_mut(world);
        self.suspects.extend(written.iter().chain(lost_coord.read()).map(|entity| (entity, None)));
        for (entity, data) in lost_voxels.iter() {
            self.suspects.push((entity, Some(data.clone())));
        }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        // Despawning a displaced chunk takes its descendants along, and they may be chunks.
        while self.pass(world) {}
    }

    /// Tells whether it despawned anything.
    fn pass(&mut self, world: &mut World) -> bool {
        if world.resource::<Ledger>().map_root.is_some_and(|root| !world.contains(root)) {
            forget_map(world);
        }
        self.collect(world);
        self.suspects.sort_by_key(|&(entity, _)| (entity.index(), entity));
        self.suspects.dedup_by(|newer, kept| {
            let same = newer.0 == kept.0;
            if same && newer.1.is_some() {
                kept.1 = newer.1.take();
            }
            same
        });

        // Departures come first: an arrival may take the coordinate that one of them frees.
        for (entity, lost) in &mut self.suspects {
            let Some(indexed) = world.resource::<ChunkIndex>().coord_of(*entity) else {
                continue;
            };
            match chunk_of(world, *entity) {
                Some((coord, data)) if coord == indexed => note_change(world, coord, *entity, data),
                _ => leave(world, indexed, lost.take()),
            }
        }

        let mut despawned = false;
        for (entity, _) in self.suspects.drain(..) {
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

fn note_change(world: &mut World, coord: ChunkCoord, entity: Entity, after: ChunkVoxelData) {
    let mut ledger = world.resource_mut::<Ledger>();
    let record = ledger.records.get_mut(&coord).expect("every indexed chunk has a record");
    let before = std::mem::replace(&mut record.seen, after.clone());
    if let Some(delta) = Delta::between(&before, &after) {
        ledger.mark_mesh(coord, before);
        ledger.mark_unsaved(coord);
        world.write_message(VoxelChangedEvent { coord, entity, delta });
    }
}

//! Snapshots: the ECS, the voxels and the physics world at one moment, in memory.

use std::fmt;

use esker_ecs::internal::{CommandHold, WorldSnapshot};
use esker_ecs::prelude::*;
use esker_voxel::internal::VoxelSnapshot;

use crate::api::events::CollisionEvent;
use crate::backend::{Backend, Touch};
use crate::query::physics_world::PhysicsWorld;
use crate::simulation::Simulation;
use crate::sync::Memory;

/// A simulation at one moment. It shares whatever has not changed with that simulation, and with other snapshots.
pub struct Snapshot {
    tick: u64,
    ecs: WorldSnapshot,
    voxels: VoxelSnapshot,
    backend: Backend,
    memory: Memory,
    #[cfg(feature = "save")]
    pager: super::save::PagerState,
}

impl Snapshot {
    /// The tick count when it was taken.
    pub fn tick(&self) -> u64 {
        self.tick
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("tick", &self.tick).finish_non_exhaustive()
    }
}

/// Why a snapshot was not restored. The simulation is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// The snapshot was taken of another simulation.
    #[error("the snapshot was taken of another simulation, and can only be restored to that one")]
    OtherSimulation,
}

impl Simulation {
    /// Makes later snapshots cover a component.
    pub fn snapshot_component<T: Component + Clone>(&mut self) -> &mut Self {
        self.persistence.registry.rolled_back().register_component::<T>();
        self
    }

    /// Makes later snapshots cover a resource, or its absence.
    pub fn snapshot_resource<R: Resource + Clone>(&mut self) -> &mut Self {
        self.persistence.registry.rolled_back().register_resource::<R>();
        self
    }

    /// Copies the entities, all of Esker's own types, the registered ones, and the physics world. Taking one has no
    /// effect on the run.
    ///
    /// ```
    /// use esker_physics::prelude::*;
    ///
    /// let mut sim = Simulation::new();
    /// sim.world_mut().spawn((WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.5 })));
    /// let start = sim.snapshot();
    /// sim.tick();
    /// let first_time = sim.state_hash();
    ///
    /// sim.restore(&start)?;
    /// sim.tick();
    /// assert_eq!(sim.state_hash(), first_time);
    /// # Ok::<(), RestoreError>(())
    /// ```
    #[must_use]
    pub fn snapshot(&mut self) -> Snapshot {
        self.world.flush();
        self.lockstep.collect(&mut self.world);
        Snapshot {
            tick: self.tick_count(),
            voxels: self.voxels.get_mut().snapshot(&mut self.world),
            ecs: self.persistence.registry.rolled_back().snapshot(&mut self.world),
            backend: self.physics().0.clone(),
            memory: self.lockstep.memory().clone(),
            #[cfg(feature = "save")]
            pager: self.persistence.saves.snapshot(),
        }
    }

    /// Returns to a snapshot, after which the same inputs give the same bits as they did then. Snapshots can be
    /// restored in any order and any number of times.
    ///
    /// Components that are not registered stay as they are on the entities that survive. Systems see the restore as
    /// ordinary writes and removals. Messages are not wound back, but each pair that the restore parts or joins gets
    /// a [`CollisionEvent`] marked [`restored`](CollisionEvent::restored).
    ///
    /// # Errors
    /// If the snapshot is of another simulation.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), RestoreError> {
        if !snapshot.ecs.is_of(&self.world) {
            return Err(RestoreError::OtherSimulation);
        }
        let world = &mut self.world;
        world.flush();
        let hold = CommandHold::new(world);
        snapshot.ecs.restore(world);
        self.voxels.get_mut().restore(world, &snapshot.voxels);
        let reinstated = snapshot.backend.reinstated(&world.resource::<PhysicsWorld>().0);
        let abandoned = std::mem::replace(&mut world.resource_mut::<PhysicsWorld>().0, reinstated);
        self.lockstep.restore(world, &snapshot.memory);
        #[cfg(feature = "save")]
        self.persistence.saves.restore(&snapshot.pager);
        world.write_message_batch(touches_only_in(&abandoned, &snapshot.backend, false));
        world.write_message_batch(touches_only_in(&snapshot.backend, &abandoned, true));
        hold.release(world);
        Ok(())
    }
}

/// An event for each touch that `backend` has and `other` lacks.
fn touches_only_in<'a>(
    backend: &'a Backend,
    other: &'a Backend,
    started: bool,
) -> impl Iterator<Item = CollisionEvent> + 'a {
    Touch::ALL.into_iter().flat_map(move |touch| {
        let (pairs, sensor) = (backend.touches_not_in(other, touch), touch == Touch::Sensor);
        pairs.into_iter().map(move |entities| CollisionEvent { entities, started, sensor, restored: true })
    })
}

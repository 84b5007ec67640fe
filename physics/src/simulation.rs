//! The simulation, and its tick.

use std::time::Duration;

use esker_ecs::ScheduleSet;
use esker_ecs::internal::{CommandHold, start_frame};
use esker_ecs::prelude::*;
use esker_voxel::blocks::BlockEdit;
use esker_voxel::internal::VoxelPipeline;
use esker_voxel::{Voxel, VoxelEdit, VoxelEdits, VoxelPos, voxel_at};
use sync_wrapper::SyncWrapper;

use crate::api::explosions::Explosions;
use crate::api::materials::VoxelSurfaces;
use crate::api::settings::{PhysicsIsland, PhysicsOrigin, PhysicsSettings, TickCount};
use crate::api::stats::{Stats, stage};
use crate::api::touch::Contact;
use crate::audit::{self, AuditReport};
use crate::backend::Backend;
use crate::destruction;
use crate::query::physics_world::PhysicsWorld;
use crate::state::{self, Persistence};
use crate::sync::Lockstep;

/// Debug builds audit once in this many ticks.
const AUDIT_EVERY: u64 = 256;

/// Where in the tick a system runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// First. What it writes and edits takes effect in this tick.
    BeforePhysics,
    /// After the step. It sees this tick's poses and collisions, and what it writes takes effect in the next.
    AfterPhysics,
}

/// A world of entities, voxels and rigid bodies, kept in lockstep.
///
/// A tick uses as many threads as the rayon pool that it is called in, and gives the same results with any number.
///
/// ```
/// use esker_physics::prelude::*;
///
/// let mut sim = Simulation::new();
/// let ball = sim.world_mut().spawn((WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::sphere(0.5)))).id();
/// (0..60).for_each(|_| sim.tick()); // one second
/// assert!(sim.world().get::<WorldPos>(ball).unwrap().to_meters().y < -4.8);
/// ```
pub struct Simulation {
    pub(crate) world: World,
    pub(crate) voxels: SyncWrapper<VoxelPipeline>,
    pub(crate) lockstep: Lockstep,
    pub(crate) persistence: Persistence,
    before_physics: SyncWrapper<Schedule>,
    after_physics: SyncWrapper<Schedule>,
    /// Time that [`Self::advance`] has been given and has not yet simulated.
    backlog: Duration,
    last_tick: Stats,
}

const _: fn(&Simulation) -> &(dyn Send + Sync) = |sim| sim;

impl Default for Simulation {
    fn default() -> Self {
        Self::new()
    }
}

impl Simulation {
    /// An empty world with the default settings.
    pub fn new() -> Self {
        let mut world = World::new();
        world.init_resource::<Explosions>();
        world.init_resource::<PhysicsSettings>();
        world.init_resource::<PhysicsIsland>();
        world.init_resource::<PhysicsOrigin>();
        world.init_resource::<TickCount>();
        world.init_resource::<VoxelSurfaces>();
        world.insert_resource(PhysicsWorld(Backend::default()));
        Self {
            voxels: SyncWrapper::new(VoxelPipeline::new(&mut world)),
            lockstep: Lockstep::new(&mut world),
            persistence: Persistence::new(&mut world),
            world,
            before_physics: SyncWrapper::default(),
            after_physics: SyncWrapper::default(),
            backlog: Duration::ZERO,
            last_tick: Stats::default(),
        }
    }

    /// Runs one tick.
    pub fn tick(&mut self) {
        let hold = CommandHold::new(&mut self.world);
        state::before_tick(self);
        let mut stats = Stats::default();
        stage!(stats.times, total, {
            stage!(stats.times, systems, {
                self.prepare_systems();
                start_frame(&mut self.world);
                self.before_physics.get_mut().run(&mut self.world);
            });
            stage!(stats.times, terrain, self.update_terrain(true));
            self.lockstep.run(&mut self.world, true, &mut stats);
            if !self.after_physics.get_mut().is_empty() {
                stage!(stats.times, systems, self.after_physics.get_mut().run(&mut self.world));
                stage!(stats.times, reconcile, self.lockstep.collect(&mut self.world));
            }
            stage!(stats.times, derived, self.voxels.get_mut().update_derived(&mut self.world));
            stage!(stats.times, reconcile, self.world.flush());
        });
        self.last_tick = stats;
        self.world.resource_mut::<TickCount>().0 += 1;
        if cfg!(debug_assertions) && self.tick_count().is_multiple_of(AUDIT_EVERY) {
            self.audit().faults().iter().for_each(|fault| tracing::warn!("audit: {fault}"));
        }
        state::after_tick(self);
        hold.release(&mut self.world);
    }

    /// Takes in queued edits, spawns and writes as a tick does, but runs no system and lets no time pass.
    ///
    /// Use it after setting a scene up, to query or audit it before anything moves.
    pub fn sync(&mut self) {
        self.prepare_systems();
        let hold = CommandHold::new(&mut self.world);
        let mut stats = Stats::default();
        stage!(stats.times, total, {
            stage!(stats.times, terrain, self.update_terrain(false));
            self.lockstep.run(&mut self.world, false, &mut stats);
            stage!(stats.times, derived, self.voxels.get_mut().update_derived(&mut self.world));
            stage!(stats.times, reconcile, self.world.flush());
        });
        self.last_tick = stats;
        hold.release(&mut self.world);
    }

    fn update_terrain(&mut self, time_passes: bool) {
        self.lockstep.review_resume(&mut self.world);
        destruction::update_voxels(&mut self.world, self.voxels.get_mut(), &mut self.lockstep);
        state::page(self, time_passes);
    }

    /// New systems' readers count from here, so that those after physics miss nothing of their first tick.
    fn prepare_systems(&mut self) {
        for schedule in [self.before_physics.get_mut(), self.after_physics.get_mut()] {
            if let Err(error) = schedule.initialize(&mut self.world) {
                panic!("{error}");
            }
        }
    }

    /// Runs as many ticks as `elapsed` makes due, and returns the fraction of a tick that is left over, for
    /// [`PreviousPose::interpolate`](crate::PreviousPose::interpolate). Time beyond [`PhysicsSettings::max_catch_up`] ticks is dropped.
    pub fn advance(&mut self, elapsed: Duration) -> f32 {
        let settings = *self.world.resource::<PhysicsSettings>();
        let (backlog, step) = (self.backlog.saturating_add(elapsed).as_nanos(), settings.timestep().as_nanos());
        self.backlog = Duration::from_nanos((backlog % step) as u64);
        (0..(backlog / step).min(settings.max_catch_up().into())).for_each(|_| self.tick());
        self.backlog.div_duration_f32(settings.timestep()).min(1.0 - f32::EPSILON)
    }

    /// Adds systems that run in every tick, before or after physics.
    pub fn add_systems<M>(&mut self, stage: Stage, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> &mut Self {
        self.schedule(stage).add_systems(systems);
        self
    }

    /// Orders the system sets of one stage, or gives them conditions.
    pub fn configure_sets<M>(&mut self, stage: Stage, sets: impl IntoScheduleConfigs<ScheduleSet, M>) -> &mut Self {
        self.schedule(stage).configure_sets(sets);
        self
    }

    fn schedule(&mut self, stage: Stage) -> &mut Schedule {
        match stage {
            Stage::BeforePhysics => self.before_physics.get_mut(),
            Stage::AfterPhysics => self.after_physics.get_mut(),
        }
    }

    /// The entities, components and resources.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The entities, components and resources. Physics takes in what is changed here in the next tick.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// What physics believes, for queries.
    pub fn physics(&self) -> &PhysicsWorld {
        self.world.resource()
    }

    /// Queues an edit for the next tick. Systems do the same through [`VoxelEdits`].
    pub fn edit(&mut self, edit: VoxelEdit) {
        self.world.resource_mut::<VoxelEdits>().push(edit);
    }

    /// Queues a stamp, or an edit that has a cause or picks what it overwrites, as [`Self::edit`] does.
    pub fn block_edit(&mut self, edit: BlockEdit) {
        self.world.resource_mut::<VoxelEdits>().push_block_edit(edit);
    }

    /// The voxel at a position, which is air where nothing is loaded. Systems use [`Terrain`](esker_voxel::Terrain).
    pub fn voxel(&self, position: VoxelPos) -> Voxel {
        voxel_at(&self.world, position)
    }

    /// The contacts of an entity's body. Systems use [`Contacts`](crate::Contacts).
    pub fn contacts(&self, entity: Entity) -> Vec<Contact> {
        self.physics().contacts(entity, self.world.get(entity))
    }

    /// The number of ticks that have run.
    pub fn tick_count(&self) -> u64 {
        self.world.resource::<TickCount>().0
    }

    /// Compares the three stores both ways, at a cost that follows their size.
    ///
    /// It is clean after every tick. What is written through [`Self::world_mut`] shows as faults until the next one.
    pub fn audit(&self) -> AuditReport {
        audit::audit(&self.world, self.lockstep.memory())
    }

    /// What the last tick cost, and what the world holds.
    pub fn stats(&self) -> Stats {
        let backend = &self.physics().0;
        Stats {
            bodies_awake: backend.awake_count(),
            bodies_parked: backend.parked_count(),
            bodies_frozen: backend.frozen_count(),
            islands: backend.zone_count(),
            journal_entries: self.world.journal_len(),
            ..self.last_tick
        }
    }
}

//! Makes the physics world agree with the ECS, steps it, and writes the results back.
//!
//! Stamps and journals only say which entities to look at. For each, what it should have is compared with what it
//! has, so the order of the user's actions cannot matter.

mod actors;
mod blueprint;
mod bodies;
mod changes;
mod characters;
mod chunks;
mod guard;
mod islands;
mod joint_blueprint;
mod joints;
mod release;
mod writeback;

use esker_ecs::prelude::*;
use esker_voxel::{MapStatus, Streaming};
use glam::Vec3;

pub(crate) use blueprint::{can_be_a_body, interaction_groups, query_shape, slack};
pub(crate) use changes::Pending;
#[cfg(feature = "save")]
pub(crate) use changes::Wrote;
pub(crate) use joint_blueprint::joint_data;
pub(crate) use joints::Named;

use crate::stats::stage;
use crate::store::{Store, Threads};
use crate::{PhysicsSettings, PhysicsWorld, PreviousPose, Stats, TickCount, VoxelSurfaces};

/// What the lockstep layer remembers from tick to tick, beside the [`Store`].
#[derive(Clone, Default)]
pub(crate) struct Memory {
    pub pending: Pending,
    joints: joints::Wishes,
    gravity: Option<Vec3>,
    surfaces: bool,
    source_version: u64,
    map_loading: bool,
    sleepers_await_map: bool,
}

pub(crate) struct Lockstep {
    pub memory: Memory,
    changes: changes::Readers,
    actors: actors::Actors,
    anchors: islands::Anchors,
    results: writeback::Results,
    threads: Threads,
}

/// What every stage works on.
struct Tick<'a> {
    world: &'a mut World,
    store: &'a mut Store,
    memory: &'a mut Memory,
    settings: PhysicsSettings,
    number: u64,
    /// Whether something that holds a body may have gone: ground arrived, or a joint's partner.
    holds_changed: bool,
}

impl Lockstep {
    pub fn new(world: &mut World) -> Self {
        Self {
            memory: Memory::default(),
            changes: changes::Readers::new(world),
            actors: actors::Actors::new(world),
            anchors: islands::Anchors::new(world),
            results: writeback::Results::new(world),
            threads: Threads::default(),
        }
    }

    /// Notes what was written and removed since this was last called, for the next run to deal with.
    pub fn collect(&mut self, world: &mut World) {
        self.actors.give_bodies(world);
        self.changes.collect(world, &mut self.memory.pending);
    }

    /// Forgets what was written and removed since the last call to [`Self::collect`].
    pub fn ignore_changes(&mut self, world: &mut World) {
        self.actors.skip(world);
        self.changes.collect(world, &mut Pending::default());
    }

    /// Unless `time_passes`, it brings the stores in step and finds contacts, and nothing moves.
    pub fn run(&mut self, world: &mut World, time_passes: bool, stats: &mut Stats) {
        stage!(stats.times, reconcile, self.collect(world));
        world.resource_scope(|world, mut physics: Mut<PhysicsWorld>| {
            let (settings, number) = (*world.resource::<PhysicsSettings>(), world.resource::<TickCount>().0);
            let tick = &mut Tick {
                world,
                store: &mut physics.0,
                memory: &mut self.memory,
                settings,
                number,
                holds_changed: false,
            };
            let mut terrain;

            stage!(stats.times, reconcile, {
                tick.read_settings();
                stats.examined += self.anchors.follow(tick);
                tick.memory.pending.tidy();
            });
            stage!(stats.times, colliders, terrain = chunks::prepare(tick));
            stage!(stats.times, reconcile, {
                chunks::strip(tick, &terrain);
                bodies::strip(tick);
                joints::strip(tick);
                release::drain(tick, &mut self.changes);
            });
            stage!(stats.times, colliders, {
                chunks::disturb_bodies(tick, &terrain);
                stats.examined += terrain.len();
                stats.chunks_rebuilt = chunks::commit(tick, &mut terrain);
            });
            stage!(stats.times, bodies, {
                stats.examined += tick.memory.pending.bodies.len() + tick.memory.pending.joints.len();
                bodies::apply(tick);
                joints::apply(tick);
                guard::settle_sleepers(tick);
                guard::pin_and_release(tick);
                if time_passes {
                    characters::walk(tick);
                }
                tick.store.park_due(number);
                tick.store.meet_parked();
            });
            stage!(stats.times, step, {
                let keep_poses = tick.world.iter_component::<PreviousPose>().next().is_some();
                let surfaces = tick.world.resource::<VoxelSurfaces>();
                tick.store.step(&mut self.threads, time_passes, keep_poses, settings.gravity(), surfaces);
            });
            stage!(stats.times, writeback, {
                stats.examined += self.results.write_back(tick);
                writeback::announce_collisions(tick);
                self.changes.skip_own_writes(tick.world);
            });
        });
    }
}

impl Tick<'_> {
    fn read_settings(&mut self) {
        self.store.params.dt = self.settings.timestep().as_secs_f32();
        if self.memory.gravity.replace(self.settings.gravity()).is_some_and(|old| old != self.settings.gravity()) {
            self.store.wake_all();
        }
        let surfaces = !self.world.resource::<VoxelSurfaces>().is_empty();
        if std::mem::replace(&mut self.memory.surfaces, surfaces) != surfaces {
            self.store.use_surfaces(surfaces);
        }
        let loading = matches!(self.world.resource::<MapStatus>(), MapStatus::Loading { .. });
        self.holds_changed |= std::mem::replace(&mut self.memory.map_loading, loading) != loading;
        let version = self.world.resource::<Streaming>().source_version();
        if std::mem::replace(&mut self.memory.source_version, version) != version {
            // Which missing neighbours count as solid has changed, and so has what a sleeper may be waiting for.
            self.memory.pending.coords.extend(self.store.ground.chunks().keys());
            self.store.settle_awaiting();
            self.holds_changed = true;
        }
    }

    /// Removes a component that the entity may lack, if the entity still exists.
    fn remove<C: Component>(&mut self, entity: Entity) -> bool {
        let present = self.world.get::<C>(entity).is_some();
        if present {
            self.world.entity_mut(entity).remove::<C>();
        }
        present
    }

    /// Gives the entity this value, and stamps a change only if it had another.
    fn put<C: Component + PartialEq>(&mut self, entity: Entity, value: C) {
        match self.world.get_mut::<C>(entity) {
            Some(mut current) => _ = current.set_if_neq(value),
            None => _ = self.world.entity_mut(entity).insert(value),
        }
    }
}

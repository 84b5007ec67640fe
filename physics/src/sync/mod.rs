//! Makes the physics world agree with the ECS, steps it, and writes the results back.
//!
//! Stamps and journals only say which entities to look at. For each, what it should have is compared with what it
//! has, so the order of the user's actions cannot matter.

mod actors;
mod bodies;
mod changes;
mod characters;
mod chunks;
pub(crate) mod describe;
mod fluids;
mod frozen;
mod gravity;
mod ground_check;
mod impacts;
mod joints;
mod markers;
mod release;
mod residency;
mod substitutes;
mod vehicles;
mod volumes;
mod writeback;
mod zones;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::blocks::Blocks;
use esker_voxel::{MapStatus, Streaming, VoxelEdits, WorldPos};
use sync_wrapper::SyncWrapper;

use changes::Mark;
pub(crate) use changes::{DirtyFlags, Pending};
pub(crate) use joints::JointEndpoint;
pub(crate) use substitutes::Substitutes;
pub(crate) use volumes::BuiltVolume;

use crate::api::explosions::Explosions;
use crate::api::materials::VoxelSurfaces;
use crate::api::motion::PreviousPose;
use crate::api::settings::{PhysicsSettings, TickCount};
use crate::api::stats::{Stats, stage};
use crate::backend::{Backend, Recipe, Threads};
use crate::grouped::Grouped;
use crate::query::physics_world::PhysicsWorld;

/// What the lockstep layer remembers from tick to tick, beside the [`Backend`].
#[derive(Clone, Default)]
pub(crate) struct Memory {
    pending: Pending,
    /// Where what came from a save ends in `pending`, until the next run.
    resumed: Option<Mark>,
    joints: joints::JointRequests,
    /// Each body that is live though out of range, with the body in range that keeps it.
    outliers: Grouped<Entity, Entity>,
    /// Bodies that may hold a refused value, and go on with their last good one.
    refused: BTreeSet<Entity>,
    /// Where the island is while there is no anchor.
    center: Option<WorldPos>,
    /// Whether any character has had a mass.
    characters_with_mass: bool,
    surfaces: bool,
    source_version: u64,
    map_loading: bool,
}

impl Memory {
    /// What awaits the next run.
    pub fn pending(&self) -> &Pending {
        &self.pending
    }

    /// The joints that may name an entity, some more than once. [`Lockstep::collect`] comes first.
    pub fn joints_near(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.joints.naming(entity).chain(self.pending.joints.iter().map(|(joint, _)| *joint))
    }

    /// Whether the joint waits because one of its bodies has too many.
    pub fn is_crowded_out(&self, joint: Entity) -> bool {
        self.joints.is_crowded_out(joint)
    }

    /// The joints that named the entity in the last run.
    pub fn joints_naming(&self, body: Entity) -> impl Iterator<Item = Entity> {
        self.joints.naming(body)
    }

    /// The bodies that are live for the sake of another.
    #[cfg(feature = "save")]
    pub fn outliers(&self) -> impl Iterator<Item = Entity> {
        self.outliers.iter().map(|(outlier, _)| outlier)
    }

    /// Whether the body is live for the sake of another.
    pub fn is_outlier(&self, entity: Entity) -> bool {
        self.outliers.get(entity).is_some()
    }
}

pub(crate) struct Lockstep {
    memory: Memory,
    changes: SyncWrapper<changes::Readers>,
    actors: SyncWrapper<actors::Actors>,
    volumes: SyncWrapper<volumes::Volumes>,
    results: SyncWrapper<writeback::Results>,
    threads: Threads,
}

/// What every stage works on.
struct Tick<'a> {
    world: &'a mut World,
    backend: &'a mut Backend,
    memory: &'a mut Memory,
    settings: PhysicsSettings,
    number: u64,
    examined: usize,
    news: ground_check::News,
    /// The last good recipe of each body that was frozen until this tick.
    thawed: BTreeMap<Entity, Arc<Recipe>>,
    /// Entities that were frozen in this tick without ever having had a body.
    newly_frozen: BTreeSet<Entity>,
    /// Bodies to look at again in the next tick.
    revisit: Vec<Entity>,
}

impl Lockstep {
    pub fn new(world: &mut World) -> Self {
        esker_voxel::internal::follow_changes(world);
        Self {
            memory: Memory::default(),
            changes: SyncWrapper::new(changes::Readers::new(world)),
            actors: SyncWrapper::new(actors::Actors::new(world)),
            volumes: SyncWrapper::new(volumes::Volumes::new(world)),
            results: SyncWrapper::new(writeback::Results::new(world)),
            threads: Threads::default(),
        }
    }

    /// Notes what was written and removed since this was last called, for the next run to deal with.
    pub fn collect(&mut self, world: &mut World) {
        self.actors.get_mut().give_bodies(world);
        self.volumes.get_mut().build(world, &mut self.memory.pending);
        self.changes.get_mut().collect(world, &mut self.memory.pending);
    }

    /// What a save should hold in place of some components. [`Self::collect`] comes first.
    pub fn substitutes(&self, world: &World) -> Substitutes {
        Substitutes::new(world, &world.resource::<PhysicsWorld>().0, &self.memory)
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Notes that what awaits the next run came from a save. With `unsettled`, its sleepers must show their support.
    #[cfg(feature = "save")]
    pub fn note_resume(&mut self, world: &mut World, unsettled: bool) {
        self.collect(world);
        let mark = self.memory.pending.mark(world);
        self.memory.resumed = Some(mark);
        if unsettled {
            self.doubt_sleepers(mark);
        }
    }

    /// Before the voxel edits. Resumed sleepers have no bodies yet, so what the game has changed since cannot wake them.
    pub fn review_resume(&mut self, world: &mut World) {
        if let Some(mark) = self.memory.resumed.take() {
            self.collect(world);
            let blasts = !world.resource::<Explosions>().queued().is_empty();
            if blasts
                || !world.resource::<VoxelEdits>().is_empty()
                || self.memory.pending.is_disturbed_since(world, mark)
            {
                self.doubt_sleepers(mark);
            }
        }
    }

    /// Makes the sleepers listed before `mark` show that they have support, as if nobody had just put them to sleep.
    fn doubt_sleepers(&mut self, mark: Mark) {
        self.memory.pending.bodies[..mark.bodies].iter_mut().for_each(|(_, dirty)| dirty.remove(DirtyFlags::SLEEP));
    }

    /// Returns to an earlier memory, and forgets what was written and removed since [`Self::collect`] was last called.
    pub fn restore(&mut self, world: &mut World, memory: &Memory) {
        self.actors.get_mut().skip(world);
        self.volumes.get_mut().skip(world);
        self.changes.get_mut().collect(world, &mut Pending::default());
        self.memory.clone_from(memory);
    }

    /// Unless `time_passes`, it brings the stores in step and finds contacts, and nothing moves.
    pub fn run(&mut self, world: &mut World, time_passes: bool, stats: &mut Stats) {
        stage!(stats.times, reconcile, self.collect(world));
        world.resource_scope(|world, mut physics: Mut<PhysicsWorld>| {
            let (settings, number) = (*world.resource::<PhysicsSettings>(), world.resource::<TickCount>().0);
            let tick = &mut Tick {
                world,
                backend: &mut physics.0,
                memory: &mut self.memory,
                settings,
                number,
                examined: 0,
                news: ground_check::News::default(),
                thawed: BTreeMap::new(),
                newly_frozen: BTreeSet::new(),
                revisit: Vec::new(),
            };
            let (mut terrain, impacts);

            stage!(stats.times, reconcile, {
                tick.read_settings();
                gravity::follow_sources(tick);
                zones::follow_anchors(tick);
                tick.memory.pending.tidy();
            });
            stage!(stats.times, colliders, terrain = chunks::prepare(tick));
            stage!(stats.times, reconcile, {
                chunks::strip(tick, &terrain);
                joints::take_writes(tick);
                fluids::forget_former_bodies(tick);
                residency::sort_out(tick);
                joints::strip(tick);
                release::drain(tick, self.changes.get_mut());
            });
            stage!(stats.times, colliders, {
                chunks::disturb_bodies(tick, &terrain);
                stats.examined += terrain.len();
                stats.chunks_rebuilt = chunks::commit(tick, &mut terrain);
            });
            stage!(stats.times, bodies, {
                bodies::apply(tick);
                joints::apply(tick);
                ground_check::review(tick);
                ground_check::immobilize(tick);
                tick.backend.begin_loads();
                if time_passes && tick.backend.is_busy() {
                    characters::walk(tick);
                    tick.backend.wake_through_wheels();
                }
                tick.backend.park_due(number);
                if tick.backend.wake_parked() {
                    ground_check::immobilize(tick);
                }
                if time_passes && tick.backend.is_busy() {
                    vehicles::drive(tick);
                    tick.backend.keep_driven_awake();
                    tick.backend.keep_drifting_volumes_awake();
                    tick.backend.rest_kinematic_bodies();
                }
                tick.backend.attract_bodies();
                fluids::float(tick);
                tick.backend.end_loads();
            });
            stage!(stats.times, step, {
                let keep_poses = time_passes && tick.world.iter_component::<PreviousPose>().next().is_some();
                let surfaces = tick.world.resource::<VoxelSurfaces>();
                let watched = if time_passes { tick.backend.watch_joints() } else { Vec::new() };
                impacts = if time_passes { impacts::watch(tick) } else { Vec::new() };
                tick.backend.step(&mut self.threads, time_passes, keep_poses, surfaces);
                // Checking the bodies' paths may have put some back.
                tick.backend.list_after_step();
                let news = tick.backend.review_joints(watched);
                if joints::take_news(tick, news) {
                    release::drain(tick, self.changes.get_mut());
                }
            });
            stage!(stats.times, writeback, {
                stats.examined += self.results.get_mut().write_back(tick);
                markers::update(tick);
                tick.backend.take_collisions(|events| tick.world.write_message_batch(events));
                impacts::review(tick, impacts);
                stats.examined += tick.examined + tick.backend.take_examined();
                // A run that looked at nothing wrote nothing.
                if stats.examined > 0 || tick.backend.any_stepped() {
                    self.changes.get_mut().skip_own_writes(tick.world);
                }
            });
        });
    }
}

impl Tick<'_> {
    fn read_settings(&mut self) {
        self.backend.set_timestep(self.settings.timestep().as_secs_f32());
        self.backend.set_gravity(self.settings.gravity());
        self.backend.ground_mut().define(self.world.resource::<Blocks>());
        let surfaces = !self.world.resource::<VoxelSurfaces>().is_empty() || self.backend.ground().table().has_surfaces;
        if std::mem::replace(&mut self.memory.surfaces, surfaces) != surfaces {
            self.backend.use_surfaces(surfaces);
        }
        let loading = matches!(self.world.resource::<MapStatus>(), MapStatus::Loading { .. });
        self.news.map_loaded = std::mem::replace(&mut self.memory.map_loading, loading) && !loading;
        let version = self.world.resource::<Streaming>().source_version();
        if std::mem::replace(&mut self.memory.source_version, version) != version {
            // Which missing neighbours count as solid has changed, and so has what a sleeper may be waiting for.
            self.memory.pending.coords.extend(self.backend.ground().chunks().keys());
            self.news.source_changed = true;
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

//! Writes the step's results to the bodies that moved, and tells of collisions.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use rapier3d::prelude::{RigidBody, RigidBodyHandle as RapierHandle};

use super::changes::Wrote;
use super::{Tick, blueprint, guard};
use crate::error::report;
use crate::store::{Id, id_in, owner_in, place, recycle};
use crate::{InvalidValue, PreviousPose, Problem, RigidBodyHandle, Rotation, Sleeping, Velocity};

/// How long a body sleeps in Rapier before it is parked, in seconds. One that wakes sooner keeps its warm contacts.
const PARK_AFTER: f32 = 2.0;

type Column<T> = Query<'static, 'static, &'static mut T>;

type Columns = (Column<WorldPos>, Column<Rotation>, Column<Velocity>, Column<PreviousPose>);

pub(super) struct Results {
    columns: SystemState<Columns>,
    /// Bodies that woke or fell asleep.
    turned: Vec<Id>,
    /// Bodies whose motion stopped making sense, and the field at fault.
    broken: Vec<(Entity, &'static str)>,
}

fn velocity_of(body: &RigidBody) -> Velocity {
    blueprint::clamp_to_limits(Velocity { linear: body.linvel(), angular: body.angvel() })
}

impl Results {
    pub fn new(world: &mut World) -> Self {
        Self { columns: SystemState::new(world), turned: Vec::new(), broken: Vec::new() }
    }

    /// Returns how many bodies it wrote to.
    pub fn write_back(&mut self, tick: &mut Tick) -> usize {
        if !tick.store.islands.values().any(|island| island.stepped) {
            return 0;
        }
        let written = self.write_moved(tick);
        for island in tick.store.islands.values_mut() {
            recycle(&mut island.awake_before);
            recycle(&mut island.poses_before);
        }
        for id in self.turned.drain(..) {
            let (entity, asleep) = (tick.store.objects[id].owner, tick.store.is_asleep(id));
            tick.store.objects[id].marked_asleep = asleep;
            if asleep {
                tick.put(entity, Sleeping);
                write_motion(tick, id);
                if tick.settings.parking() {
                    tick.store.park_at(id, tick.number + (PARK_AFTER / tick.store.params.dt) as u64);
                }
            } else {
                tick.remove::<Sleeping>(entity);
            }
        }
        recycle(&mut self.turned);
        // Each is made again, at rest where it last was.
        for (entity, field) in self.broken.drain(..) {
            report(tick.world, entity, InvalidValue { field, problem: Problem::NotFinite });
            tick.put(entity, Velocity::ZERO);
            tick.remove::<RigidBodyHandle>(entity);
            tick.memory.pending.bodies.push((entity, Wrote::empty()));
        }
        written
    }

    fn write_moved(&mut self, Tick { world, store, memory, .. }: &mut Tick) -> usize {
        let (mut positions, mut rotations, mut velocities, mut previous) = self.columns.get_mut(world);
        let (mut written, mut sunk) = (0, Vec::new());
        let range = (store.coverage.leave_range() as f32 - 0.01).powi(2);
        for island in store.islands.values().filter(|island| island.stepped) {
            let body_of = |handle: RapierHandle| &island.bodies[handle];
            for (&handle, pose) in island.awake_before.iter().zip(&island.poses_before) {
                if let Ok(mut previous) = previous.get_mut(owner_in(body_of(handle).user_data)) {
                    previous.set_if_neq(PreviousPose {
                        position: place(island.origin, pose.translation),
                        rotation: pose.rotation,
                    });
                }
            }
            if !island.awake().eq(island.awake_before.iter().copied()) {
                let dozed = island.awake_before.iter().map(|handle| body_of(*handle)).filter(|body| body.is_sleeping());
                self.turned.extend(dozed.map(|body| id_in(body.user_data)));
            }
            for body in island.awake().map(body_of) {
                let (id, entity) = (id_in(body.user_data), owner_in(body.user_data));
                let at = place(island.origin, body.translation());
                if !at.is_valid() {
                    self.broken.push((entity, "WorldPos"));
                } else if let Some(mut position) = positions.get_mut(entity).ok().filter(|position| **position != at) {
                    let changed_voxel = at.voxel().filter(|voxel| position.voxel() != Some(*voxel));
                    sunk.extend(
                        changed_voxel.filter(|voxel| guard::is_deep_rock(store, *voxel)).map(|_| store.objects.key(id)),
                    );
                    *position = at;
                }
                rotations
                    .get_mut(entity)
                    .into_iter()
                    .for_each(|mut rotation| _ = rotation.set_if_neq(Rotation(*body.rotation())));
                velocities
                    .get_mut(entity)
                    .into_iter()
                    .for_each(|mut velocity| _ = velocity.set_if_neq(velocity_of(body)));
                if store.objects[id].marked_asleep {
                    self.turned.push(id);
                }
                if island.centers.iter().all(|center| center.distance_squared(body.translation()) > range) {
                    memory.pending.bodies.push((entity, Wrote::empty()));
                }
                written += 1;
            }
            self.broken
                .extend(island.quarantined().iter().map(|handle| (owner_in(body_of(*handle).user_data), "Velocity")));
        }
        store.maybe_buried.append(&mut sunk);
        written
    }
}

/// Makes the entity's position, rotation and velocity say what its body does.
pub(super) fn write_motion(tick: &mut Tick, id: Id) {
    let entity = tick.store.objects[id].owner;
    let Some((origin, body)) = tick.store.body(id) else { return };
    let velocity = tick.store.pins.get(&id).map_or(velocity_of(body), |pin| blueprint::clamp_to_limits(pin.velocity));
    // A position-based body is on its way to its target, which is what the user wrote.
    let pose = *if body.is_kinematic() { body.next_position() } else { body.position() };
    // A static body never moves, and its own position is finer than an `f32` far from the origin.
    if !body.is_fixed() || tick.world.get::<WorldPos>(entity).is_some_and(|at| !at.is_valid()) {
        tick.put(entity, place(origin, pose.translation));
    }
    tick.put(entity, Rotation(pose.rotation));
    tick.put(entity, velocity);
}

pub(super) fn forget_previous_pose(tick: &mut Tick, entity: Entity) {
    if tick.world.get::<PreviousPose>(entity).is_some()
        && let (Some(&position), Some(&Rotation(rotation))) = (tick.world.get(entity), tick.world.get(entity))
    {
        tick.put(entity, PreviousPose { position, rotation });
    }
}

pub(super) fn announce_collisions(tick: &mut Tick) {
    tick.store.update_ledger();
    tick.world.write_message_batch(tick.store.ledger.events.drain(..));
    recycle(&mut tick.store.ledger.events);
}

//! Writes the step's results to the bodies that moved.

use esker_ecs::internal::close_writes;
use esker_ecs::prelude::*;
use esker_voxel::WorldPos;

use super::Tick;
use super::changes::DirtyFlags;
use crate::api::error::{InvalidValue, Problem, report};
use crate::api::handles::RigidBodyHandle;
use crate::api::motion::{PreviousPose, Rotation, Velocity};
use crate::arena::Id;
use crate::backend::{BodyState, distance};

/// How long a body sleeps in Rapier before it is parked, in seconds. One that wakes sooner keeps its warm contacts.
const PARK_AFTER: f32 = 2.0;

type Column<T> = Query<'static, 'static, &'static mut T>;

type Columns = (Column<WorldPos>, Column<Rotation>, Column<Velocity>, Column<PreviousPose>);

pub(super) struct Results(SystemState<Columns>);

impl Results {
    pub fn new(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }

    /// Returns how many bodies it wrote to.
    pub fn write_back(&mut self, tick: &mut Tick) -> usize {
        if !tick.backend.any_stepped() {
            return 0;
        }
        let (mut positions, mut rotations, mut velocities, mut previous) = self.0.get_mut(tick.world);
        for (entity, pose) in tick.backend.previous_poses() {
            previous.get_mut(entity).into_iter().for_each(|mut previous| _ = previous.set_if_neq(pose));
        }
        let park_at =
            tick.settings.parking().then(|| tick.number.saturating_add((PARK_AFTER / tick.backend.timestep()) as u64));
        let outcome = tick.backend.finish_step(park_at, |entity, motion| {
            rotations.get_mut(entity).into_iter().for_each(|mut old| _ = old.set_if_neq(Rotation(motion.rotation)));
            velocities.get_mut(entity).into_iter().for_each(|mut old| _ = old.set_if_neq(motion.velocity));
            let moved = |position: &Mut<WorldPos>| **position != motion.position && motion.position.is_valid();
            let mut position = positions.get_mut(entity).ok().filter(moved)?;
            Some(std::mem::replace(&mut *position, motion.position))
        });
        close_writes(&self.0, tick.world);
        tick.memory.pending.bodies.extend(outcome.at_edge.into_iter().map(|entity| (entity, DirtyFlags::empty())));
        tick.memory.pending.met_frozen = outcome.met_frozen;
        // Each is made again, at rest where it last was.
        for (entity, field) in outcome.broken {
            report(tick.world, entity, InvalidValue { field, problem: Problem::NotFinite });
            tick.put(entity, Velocity::ZERO);
            tick.remove::<RigidBodyHandle>(entity);
            tick.memory.pending.bodies.push((entity, DirtyFlags::empty()));
        }
        outcome.moved
    }
}

/// Makes the entity's position, rotation and velocity say what its body does.
pub(super) fn write_motion(tick: &mut Tick, id: Id) {
    let entity = tick.backend.owner(id);
    let Some(motion) = tick.backend.motion(id) else { return };
    // A fixed body never moves, and its own position is finer than an `f32` far from the origin.
    let fixed = tick.backend.state(id).is_some_and(|state| state == BodyState::Static || state.is_immobilized());
    // But a character can be pushed out of something in the tick in which it is held.
    let is_off =
        |at: &WorldPos| !at.is_valid() || tick.backend.is_character(id) && distance(*at, motion.position) > 0.002;
    if !fixed || tick.world.get(entity).is_some_and(is_off) {
        tick.put(entity, motion.position);
    }
    tick.put(entity, Rotation(motion.rotation));
    tick.put(entity, motion.velocity);
}

pub(super) fn forget_previous_pose(tick: &mut Tick, entity: Entity) {
    if tick.world.get::<PreviousPose>(entity).is_some()
        && let (Some(&position), Some(&Rotation(rotation))) = (tick.world.get(entity), tick.world.get(entity))
    {
        tick.put(entity, PreviousPose { position, rotation });
    }
}

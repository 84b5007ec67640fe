//! Reads an entity's components and checks them, giving the descriptions that the backend takes.

use std::f32::consts::FRAC_PI_2;

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Quat;

use crate::api::body::{ExtraColliders, PhysicsBody};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::error::{Checked, MAX_SPEED, Problem, in_range, invalid, no_longer_than, unit_rotation};
use crate::api::motion::{Rotation, Velocity};
use crate::api::options::{GravityScale, NeverSleep, Projectile, Sensor};
use crate::backend::{BodyComponents, BodyDesc, BodyParams, MAX_MASS, Motion, Recipe, within_limits};

/// `None` if the entity has no `PhysicsBody`.
pub(crate) fn components(world: &World, entity: Entity) -> Option<BodyComponents<'_>> {
    Some(BodyComponents {
        body: world.get::<PhysicsBody>(entity)?,
        extras: world.get::<ExtraColliders>(entity).map_or(&[], |extras| &extras.0),
        groups: world.get(entity).copied().unwrap_or_default(),
        sensor: world.get::<Sensor>(entity).is_some(),
        character: world.get::<CharacterController>(entity).is_some(),
    })
}

fn required_components(world: &World, entity: Entity) -> BodyComponents<'_> {
    components(world, entity).expect("only an entity with a PhysicsBody is described")
}

pub(crate) fn desc(world: &World, entity: Entity) -> Checked<BodyDesc> {
    BodyDesc::new(required_components(world, entity))
}

pub(crate) fn params(world: &World, entity: Entity) -> Checked<BodyParams> {
    let params = BodyParams {
        damping: world.get(entity).copied().unwrap_or_default(),
        gravity_scale: world.get::<GravityScale>(entity).map_or(1.0, |scale| scale.0),
        locks: world.get(entity).copied().unwrap_or_default(),
        never_sleep: world.get::<NeverSleep>(entity).is_some(),
        projectile: world.get::<Projectile>(entity).is_some(),
        force: world.get(entity).copied().unwrap_or_default(),
    };
    params.checked(required_components(world, entity))
}

pub(super) fn recipe(world: &World, entity: Entity) -> Checked<Recipe> {
    Ok(Recipe { desc: desc(world, entity)?, params: params(world, entity)? })
}

pub(crate) fn activation_margin(world: &World, entity: Entity) -> f32 {
    components(world, entity).map_or(0.0, |components| components.activation_margin())
}

pub(crate) fn motion(world: &World, entity: Entity) -> Checked<Motion> {
    Ok(Motion {
        position: position(world, entity)?,
        rotation: rotation(world, entity)?,
        velocity: velocity(world, entity)?,
    })
}

pub(super) fn position(world: &World, entity: Entity) -> Checked<WorldPos> {
    world
        .get::<WorldPos>(entity)
        .copied()
        .filter(|at| at.is_valid())
        .map_or(invalid("WorldPos", Problem::NotFinite), Ok)
}

pub(super) fn rotation(world: &World, entity: Entity) -> Checked<Quat> {
    world.get::<Rotation>(entity).map_or(Ok(Quat::IDENTITY), |rotation| unit_rotation("Rotation", rotation.0))
}

pub(super) fn velocity(world: &World, entity: Entity) -> Checked<Velocity> {
    within_limits(world.get(entity).copied().unwrap_or_default(), "Velocity.linear", "Velocity.angular")
}

pub(super) fn steering(world: &World, entity: Entity) -> Checked<(CharacterController, CharacterState)> {
    let controller: CharacterController = world.get(entity).copied().unwrap_or_default();
    let state: CharacterState = world.get(entity).copied().unwrap_or_default();
    no_longer_than("CharacterController.walk", controller.walk, MAX_SPEED)?;
    in_range("CharacterController.jump", controller.jump, 0.0, MAX_SPEED)?;
    in_range("CharacterController.step_height", controller.step_height, 0.0, 16.0)?;
    in_range("CharacterController.max_slope", controller.max_slope, 0.0, FRAC_PI_2 - 0.1)?;
    in_range("CharacterController.push_force", controller.push_force, 0.0, MAX_MASS)?;
    in_range("CharacterState.vertical_speed", state.vertical_speed, -MAX_SPEED, MAX_SPEED)?;
    Ok((controller, state))
}

/// A character whose controller is refused stands still, and falls.
pub(super) fn steering_or_idle(world: &World, entity: Entity) -> (CharacterController, CharacterState) {
    steering(world, entity).unwrap_or_else(|_| {
        let state = world.get::<CharacterState>(entity).filter(|state| state.vertical_speed.abs() <= MAX_SPEED);
        (CharacterController::default(), state.copied().unwrap_or_default())
    })
}

/// Whether nothing on the entity would be refused.
pub(crate) fn can_be_a_body(world: &World, entity: Entity) -> bool {
    desc(world, entity).is_ok() && params(world, entity).is_ok() && motion(world, entity).is_ok()
}

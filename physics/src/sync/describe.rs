//! Reads an entity's components and checks them, giving the descriptions that the backend takes.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};

use super::BuiltVolume;
use crate::api::body::{ExtraColliders, PhysicsBody, PhysicsBodyType, PhysicsShape};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::error::{Checked, Problem, invalid, unit_rotation};
use crate::api::gravity::AlignWithGravity;
use crate::api::motion::{Rotation, Velocity};
use crate::api::options::{GravityScale, NeverSleep, Projectile, Sensor};
use crate::api::vehicle::VehicleControls;
use crate::backend::{BodyComponents, BodyDesc, BodyParams, Motion, Recipe, within_limits};

/// `None` if the entity has no `PhysicsBody`.
pub(crate) fn components(world: &World, entity: Entity) -> Option<BodyComponents<'_>> {
    let body = world.get::<PhysicsBody>(entity)?;
    let volume = (body.shape == PhysicsShape::Voxels).then(|| world.get::<BuiltVolume>(entity)).flatten();
    Some(BodyComponents {
        body,
        volume: volume.map(|built| &built.0),
        extras: world.get::<ExtraColliders>(entity).map_or(&[], |extras| &extras.0),
        groups: world.get(entity).copied().unwrap_or_default(),
        sensor: world.get::<Sensor>(entity).is_some(),
        character: world.get::<CharacterController>(entity).is_some(),
        vehicle: world.get(entity),
    })
}

/// A body whose voxels were taken away does not go on with the last that it had.
pub(crate) fn asks_for_body(world: &World, entity: Entity) -> bool {
    let has_voxels = || world.get::<BuiltVolume>(entity).is_some();
    world.get::<PhysicsBody>(entity).is_some_and(|body| body.shape != PhysicsShape::Voxels || has_voxels())
}

fn required_components(world: &World, entity: Entity) -> BodyComponents<'_> {
    components(world, entity).expect("only an entity with a PhysicsBody is described")
}

pub(crate) fn desc(world: &World, entity: Entity) -> Checked<BodyDesc> {
    BodyDesc::new(required_components(world, entity))
}

pub(crate) fn params(world: &World, entity: Entity) -> Checked<BodyParams> {
    let components = required_components(world, entity);
    let params = BodyParams {
        damping: world.get(entity).copied().unwrap_or_default(),
        gravity_scale: world.get::<GravityScale>(entity).map_or(1.0, |scale| scale.0),
        locks: world.get(entity).copied().unwrap_or_default(),
        never_sleep: world.get::<NeverSleep>(entity).is_some(),
        projectile: world.get::<Projectile>(entity).is_some(),
        aligned: world.get::<AlignWithGravity>(entity).is_some(),
        force: world.get(entity).copied().unwrap_or_default(),
        trembles: components.volume.is_some(),
    };
    params.checked(components)
}

pub(super) fn recipe(world: &World, entity: Entity) -> Checked<Recipe> {
    Ok(Recipe { desc: desc(world, entity)?, params: params(world, entity)? })
}

/// From a dynamic body's position to its centre of mass, along the world's axes.
pub(crate) fn center_of_mass(world: &World, entity: Entity) -> Option<Vec3> {
    let dynamic = components(world, entity).filter(|it| it.body.body_type == PhysicsBodyType::Dynamic)?;
    Some(rotation(world, entity).ok()? * BodyDesc::new(dynamic).ok()?.center_of_mass())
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
    Ok((controller.checked()?, state.checked()?))
}

/// A character whose controller is refused stands still, and falls.
pub(super) fn steering_or_idle(world: &World, entity: Entity) -> (CharacterController, CharacterState) {
    steering(world, entity).unwrap_or_else(|_| {
        let state = world.get::<CharacterState>(entity).and_then(|state| state.checked().ok());
        (CharacterController::default(), state.unwrap_or_default())
    })
}

pub(super) fn controls(world: &World, entity: Entity) -> Checked<VehicleControls> {
    world.get::<VehicleControls>(entity).copied().unwrap_or_default().checked()
}

/// Whether nothing on the entity would be refused.
pub(crate) fn can_be_a_body(world: &World, entity: Entity) -> bool {
    desc(world, entity).is_ok() && params(world, entity).is_ok() && motion(world, entity).is_ok()
}

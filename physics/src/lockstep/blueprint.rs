//! Checks an entity's components and turns them into Rapier's terms. Nothing reaches Rapier unchecked: there, one NaN
//! disables or flings the body beside it.

use std::f32::consts::FRAC_PI_2;

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use parry3d::math::Pose;
use rapier3d::prelude as rapier;
use rapier3d::prelude::{ActiveCollisionTypes, RigidBody, RigidBodyType, SharedShape};

use crate::error::{Checked, in_range, invalid, no_longer_than, unit_rotation};
use crate::store::{Make, collider_builder};
use crate::*;

pub(super) const MIN_SIZE: f32 = 1e-3;
pub(super) const MAX_SIZE: f32 = 1e4;
/// Chunk colliders must extend this far beyond the bodies, so it cannot be as large as a static body's.
const MAX_MOVING_REACH: f32 = 256.0;
const MIN_MASS: f32 = 1e-6;
pub(super) const MAX_MASS: f32 = 1e12;
const MAX_SPIN: f32 = 1000.0;

/// The names of a shape's fields, for errors.
struct ShapeFields {
    half_height: &'static str,
    radius: &'static str,
    half_extents: &'static str,
    points: &'static str,
}

macro_rules! shape_fields {
    ($prefix:literal) => {
        ShapeFields {
            half_height: concat!($prefix, ".half_height"),
            radius: concat!($prefix, ".radius"),
            half_extents: concat!($prefix, ".half_extents"),
            points: concat!($prefix, ".points"),
        }
    };
}

fn shape(shape: &PhysicsShape, fields: &ShapeFields) -> Checked<SharedShape> {
    let size = |field: &'static str, value: f32| in_range(field, value, MIN_SIZE, MAX_SIZE);
    Ok(match shape {
        PhysicsShape::Capsule { half_height, radius } => {
            SharedShape::capsule_y(size(fields.half_height, *half_height)?, size(fields.radius, *radius)?)
        }
        PhysicsShape::Cuboid { half_extents } => {
            let [x, y, z] = half_extents.to_array().map(|half| size(fields.half_extents, half));
            SharedShape::cuboid(x?, y?, z?)
        }
        PhysicsShape::Sphere { radius } => SharedShape::ball(size(fields.radius, *radius)?),
        PhysicsShape::ConvexHull { points } => {
            points.iter().try_for_each(|point| no_longer_than(fields.points, *point, MAX_SIZE).map(drop))?;
            match has_volume(points).then(|| SharedShape::convex_hull(points)).flatten() {
                Some(hull) => hull,
                None => return invalid(fields.points, Problem::NoVolume),
            }
        }
    })
}

/// Whether the points spread along three directions, each square to those before it.
fn has_volume(points: &[Vec3]) -> bool {
    let mut spread: Vec<Vec3> = points.iter().map(|point| *point - points[0]).collect();
    (0..3).all(|_| {
        let longest =
            spread.iter().copied().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default();
        spread.iter_mut().for_each(|point| *point = point.reject_from_normalized(longest.normalize_or_zero()));
        longest.length() >= MIN_SIZE
    })
}

/// The shape of a query.
pub(crate) fn query_shape(query: &PhysicsShape) -> Checked<SharedShape> {
    shape(query, &shape_fields!("shape"))
}

pub(crate) fn interaction_groups(groups: CollisionGroups) -> rapier::InteractionGroups {
    let [memberships, filter] = [groups.memberships, groups.filter].map(rapier::Group::from_bits_retain);
    rapier::InteractionGroups::new(memberships, filter, rapier::InteractionTestMode::And)
}

fn extras(world: &World, entity: Entity) -> &[ExtraCollider] {
    world.get::<ExtraColliders>(entity).map_or(&[], |extras| &extras.0)
}

fn reach(world: &World, entity: Entity, body: &PhysicsBody) -> f32 {
    extras(world, entity)
        .iter()
        .map(|extra| extra.offset.length() + extra.shape.reach())
        .fold(body.shape.reach(), f32::max)
}

/// How far the body extends, if it can move and its size is allowed.
pub(super) fn moving_reach(world: &World, entity: Entity) -> f32 {
    let moving = world.get::<PhysicsBody>(entity).filter(|body| body.body_type != PhysicsBodyType::Static);
    moving.map(|body| reach(world, entity, body)).filter(|reach| *reach <= MAX_MOVING_REACH).unwrap_or(0.0)
}

/// Clamps a number that has not been checked. NaN becomes `min`.
fn confine(value: f32, min: f32, max: f32) -> f32 {
    value.max(min).min(max)
}

/// How much nearer to an island a body counts than its centre is. What others can stand on counts from its edge.
pub(crate) fn slack(world: &World, entity: Entity, body: &PhysicsBody) -> f32 {
    let is_ground = body.body_type != PhysicsBodyType::Dynamic && world.get::<CharacterController>(entity).is_none();
    if is_ground { confine(reach(world, entity, body), 0.0, 2.0 * MAX_SIZE) } else { 0.0 }
}

pub(super) fn make(world: &World, entity: Entity, body: &PhysicsBody) -> Checked<Make> {
    let body_type = match body.body_type {
        PhysicsBodyType::Dynamic => RigidBodyType::Dynamic,
        PhysicsBodyType::Static => RigidBodyType::Fixed,
        PhysicsBodyType::KinematicPositionBased => RigidBodyType::KinematicPositionBased,
        PhysicsBodyType::KinematicVelocityBased => RigidBodyType::KinematicVelocityBased,
    };
    let mass = match body.body_type {
        PhysicsBodyType::Dynamic => in_range("PhysicsBody.mass", body.mass, MIN_MASS, MAX_MASS)?,
        _ => in_range("PhysicsBody.mass", body.mass, f32::MIN, f32::MAX).map(|_| 1.0)?,
    };
    let surface =
        Surface::new(body.friction, body.restitution).checked("PhysicsBody.friction", "PhysicsBody.restitution")?;
    let character = world.get::<CharacterController>(entity).is_some();
    if character && body.body_type != PhysicsBodyType::KinematicPositionBased {
        return invalid(
            "PhysicsBody.body_type",
            Problem::Mismatch("must be KinematicPositionBased on an entity with a CharacterController"),
        );
    }
    let groups = interaction_groups(world.get(entity).copied().unwrap_or_default());
    let collider = |shape: SharedShape, mass: f32, sensor: bool| {
        // Rapier pairs two bodies only if one is dynamic, unless asked. Sensors and characters must notice the rest too.
        let types = if sensor || character {
            ActiveCollisionTypes::all() - ActiveCollisionTypes::FIXED_FIXED
        } else {
            ActiveCollisionTypes::default()
        };
        collider_builder(shape, surface)
            .mass(mass)
            .sensor(sensor)
            .collision_groups(groups)
            .active_collision_types(types)
    };
    let main = shape(&body.shape, &shape_fields!("PhysicsBody.shape"))?;
    let mut colliders = vec![collider(main, mass, world.get::<Sensor>(entity).is_some()).build()];
    for extra in extras(world, entity) {
        let offset = no_longer_than("ExtraColliders.offset", extra.offset, MAX_SIZE)?;
        let pose = Pose::from_parts(offset, unit_rotation("ExtraColliders.rotation", extra.rotation)?);
        let mass = in_range("ExtraColliders.mass", extra.mass, 0.0, MAX_MASS)?;
        colliders.push(
            collider(shape(&extra.shape, &shape_fields!("ExtraColliders.shape"))?, mass, extra.sensor)
                .position(pose)
                .build(),
        );
    }
    let reach = reach(world, entity, body);
    if body.body_type != PhysicsBodyType::Static {
        in_range("PhysicsBody.shape", reach, 0.0, MAX_MOVING_REACH)?;
    }
    Ok(Make { body_type, colliders, reach, character })
}

/// The checked options that Rapier can change in place.
pub(super) struct Tuning {
    damping: Damping,
    gravity_scale: f32,
    locks: LockedAxes,
    never_sleep: bool,
    projectile: bool,
    force: ExternalForce,
}

pub(super) fn tuning(world: &World, entity: Entity) -> Checked<Tuning> {
    let damping: Damping = world.get(entity).copied().unwrap_or_default();
    in_range("Damping.linear", damping.linear, 0.0, 1e6)?;
    in_range("Damping.angular", damping.angular, 0.0, 1e6)?;
    let force: ExternalForce = world.get(entity).copied().unwrap_or_default();
    if force != ExternalForce::default() {
        let own = world.get::<PhysicsBody>(entity).map_or(0.0, |body| body.mass);
        let mass = confine(extras(world, entity).iter().fold(own, |sum, extra| sum + extra.mass), MIN_MASS, MAX_MASS);
        // Enough to reach the top speed within a sixtieth of a second.
        let most = mass * MAX_SPEED * 60.0;
        no_longer_than("ExternalForce.force", force.force, most)?;
        no_longer_than("ExternalForce.torque", force.torque, most * moving_reach(world, entity).max(1.0))?;
    }
    Ok(Tuning {
        damping,
        gravity_scale: in_range(
            "GravityScale",
            world.get::<GravityScale>(entity).map_or(1.0, |scale| scale.0),
            -1000.0,
            1000.0,
        )?,
        locks: world.get(entity).copied().unwrap_or_default(),
        never_sleep: world.get::<NeverSleep>(entity).is_some(),
        projectile: world.get::<Projectile>(entity).is_some(),
        force,
    })
}

impl Tuning {
    pub fn apply(&self, body: &mut RigidBody) {
        body.set_linear_damping(self.damping.linear);
        body.set_angular_damping(self.damping.angular);
        body.set_gravity_scale(self.gravity_scale, false);
        let flags = self.locks.translation.into_iter().chain(self.locks.rotation).zip(0..);
        body.set_locked_axes(
            rapier::LockedAxes::from_bits_retain(flags.map(|(locked, bit)| u8::from(locked) << bit).sum()),
            false,
        );
        set_velocity(body, Velocity { linear: body.linvel(), angular: body.angvel() });
        body.enable_ccd(self.projectile);
        let thresholds = if self.never_sleep {
            rapier::RigidBodyActivation::cannot_sleep()
        } else {
            rapier::RigidBodyActivation::active()
        };
        let activation = body.activation_mut();
        activation.normalized_linear_threshold = thresholds.normalized_linear_threshold;
        activation.angular_threshold = thresholds.angular_threshold;
        activation.time_until_sleep = if self.never_sleep { f32::MAX } else { thresholds.time_until_sleep };
        body.reset_forces(false);
        body.reset_torques(false);
        body.add_force(self.force.force, false);
        body.add_torque(self.force.torque, false);
    }
}

/// A lock only stops forces in Rapier, so motion along a locked axis is taken out here.
pub(super) fn set_velocity(body: &mut RigidBody, velocity: Velocity) {
    let locks = if body.is_dynamic() { body.locked_axes().bits() } else { 0 };
    let free = |first_bit: u8, vector: Vec3| {
        Vec3::select([0, 1, 2].map(|axis| locks >> (first_bit + axis) & 1 == 1).into(), Vec3::ZERO, vector)
    };
    body.set_linvel(free(0, velocity.linear), false);
    body.set_angvel(free(3, velocity.angular), false);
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

pub(super) fn within_limits(velocity: Velocity, linear: &'static str, angular: &'static str) -> Checked<Velocity> {
    no_longer_than(linear, velocity.linear, MAX_SPEED)?;
    no_longer_than(angular, velocity.angular, MAX_SPIN)?;
    Ok(velocity)
}

/// A velocity that the step produced, held just inside the limits so that it is accepted when it is read back.
pub(super) fn clamp_to_limits(velocity: Velocity) -> Velocity {
    let clamp =
        |vector: Vec3, max: f32| if vector.length() > max { vector.clamp_length_max(max * 0.9999) } else { vector };
    Velocity { linear: clamp(velocity.linear, MAX_SPEED), angular: clamp(velocity.angular, MAX_SPIN) }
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
pub(crate) fn can_be_a_body(world: &World, entity: Entity, body: &PhysicsBody) -> bool {
    make(world, entity, body).is_ok()
        && tuning(world, entity).is_ok()
        && position(world, entity).is_ok()
        && rotation(world, entity).is_ok()
        && velocity(world, entity).is_ok()
}

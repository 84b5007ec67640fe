//! What a body is made of, checked and turned into Rapier's terms. Nothing reaches Rapier unchecked: there, one NaN
//! disables or flings the body beside it.

use std::sync::Arc;

use glam::{Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::mass_properties::MassProperties;
use parry3d::math::Pose;
use rapier3d::prelude::{
    ActiveCollisionTypes, ActiveHooks, Collider, Group, InteractionGroups, InteractionTestMode, RigidBodyType,
    SharedShape,
};
use smallvec::{SmallVec, smallvec};

use super::shapes::{MAX_SIZE, extra_shape, main_shape};
use super::surfaces::collider_builder;
use super::{BodyParams, VolumeBody};
use crate::api::body::{ExtraCollider, PhysicsBody, PhysicsBodyType, PhysicsShape};
use crate::api::error::{Checked, MAX_MASS, MIN_MASS, Problem, in_range, invalid, no_longer_than, unit_rotation};
use crate::api::materials::Surface;
use crate::api::options::CollisionGroups;
use crate::api::vehicle::{Vehicle, Wheel};
use crate::geometry::VolumeCollider;

/// Chunk colliders must extend this far beyond the bodies, so it cannot be as large as a static body's.
pub(crate) const MAX_MOVING_REACH: f32 = 256.0;
/// Half the width of the box round a wheel's ray.
const WHEEL_WIDTH: f32 = 0.01;
/// A static volume can be built on for this many cells beyond its bounds before its colliders are made anew.
const ROOM_TO_GROW: f32 = 8.0;

/// The components that say what a body is made of, as the user wrote them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct BodyComponents<'a> {
    pub body: &'a PhysicsBody,
    pub extras: &'a [ExtraCollider],
    pub groups: CollisionGroups,
    pub sensor: bool,
    pub character: bool,
    pub vehicle: Option<&'a Vehicle>,
    /// Only a body whose shape is `Voxels` has one.
    pub volume: Option<&'a Arc<VolumeBody>>,
}

/// Clamps a number that has not been checked. NaN becomes `min`.
fn confine(value: f32, min: f32, max: f32) -> f32 {
    value.max(min).min(max)
}

impl BodyComponents<'_> {
    fn wheels(&self) -> &[Wheel] {
        self.vehicle.map_or(&[], |vehicle| &vehicle.wheels)
    }

    /// How far the colliders extend from the body's centre.
    fn reach(&self) -> f32 {
        let extras = self.extras.iter().map(|extra| extra.offset.length() + extra.shape.reach());
        let wheels = self.wheels().iter().map(|wheel| wheel.mount.length() + wheel.length() + 2.0 * WHEEL_WIDTH);
        extras.chain(wheels).fold(self.volume.map_or(self.body.shape.reach(), |it| it.voxels().reach()), f32::max)
    }

    /// The furthest that a volume may extend from the body's centre.
    pub fn most_reach(&self) -> f32 {
        if self.body.body_type == PhysicsBodyType::Static { MAX_SIZE } else { MAX_MOVING_REACH }
    }

    /// Those of its blocks, if it is a dynamic volume.
    fn voxel_mass(&self) -> Option<&MassProperties> {
        self.volume.filter(|_| self.body.body_type == PhysicsBodyType::Dynamic).map(|volume| volume.mass())
    }

    fn main_mass(&self) -> f32 {
        self.voxel_mass().map_or(self.body.mass, MassProperties::mass)
    }

    /// How far the body extends, if it can move and its size is allowed.
    pub fn moving_reach(&self) -> f32 {
        let moves = self.body.body_type != PhysicsBodyType::Static;
        Some(self.reach()).filter(|reach| moves && *reach <= MAX_MOVING_REACH).unwrap_or(0.0)
    }

    /// How much nearer to an anchor the body counts than its centre is. What others can stand on counts from its edge.
    pub fn activation_margin(&self) -> f32 {
        let is_ground = self.body.body_type != PhysicsBodyType::Dynamic && !self.character;
        if is_ground { confine(self.reach(), 0.0, 2.0 * MAX_SIZE) } else { 0.0 }
    }

    pub fn total_mass(&self) -> f32 {
        confine(self.extras.iter().fold(self.main_mass(), |sum, extra| sum + extra.mass), MIN_MASS, MAX_MASS)
    }
}

/// All that makes a body, beside its motion.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub desc: BodyDesc,
    pub params: BodyParams,
}

/// [`BodyComponents`] that passed every check, with their shapes built.
#[derive(Clone)]
pub(crate) struct BodyDesc {
    body: PhysicsBody,
    extras: Box<[ExtraCollider]>,
    groups: CollisionGroups,
    sensor: bool,
    character: bool,
    vehicle: Option<Box<Vehicle>>,
    volume: Option<Arc<VolumeBody>>,
    /// Each collider's shape, the main one first.
    shapes: SmallVec<[SharedShape; 1]>,
}

impl BodyDesc {
    pub fn new(components: BodyComponents) -> Checked<Self> {
        let BodyComponents { body, extras, groups, sensor, character, vehicle, volume } = components;
        match body.body_type {
            PhysicsBodyType::Dynamic if volume.is_none() => {
                in_range("PhysicsBody.mass", body.mass, MIN_MASS, MAX_MASS)?
            }
            _ => in_range("PhysicsBody.mass", body.mass, f32::MIN, f32::MAX)?,
        };
        Surface::new(body.friction, body.restitution).checked("PhysicsBody.friction", "PhysicsBody.restitution")?;
        if character && body.body_type != PhysicsBodyType::KinematicPositionBased {
            return invalid(
                "PhysicsBody.body_type",
                Problem::Mismatch("must be KinematicPositionBased on an entity with a CharacterController"),
            );
        }
        if vehicle.is_some() && body.body_type != PhysicsBodyType::Dynamic {
            return invalid("PhysicsBody.body_type", Problem::Mismatch("must be Dynamic on an entity with a Vehicle"));
        }
        vehicle.map_or(Ok(()), Vehicle::check)?;
        if body.shape == PhysicsShape::Voxels && volume.is_none() {
            return invalid("PhysicsBody.shape", Problem::Mismatch("is Voxels, but the entity has no VoxelVolume"));
        }
        let mut shapes = smallvec![match volume.filter(|_| !character) {
            Some(volume) => {
                volume.check()?;
                in_range("VoxelVolume.reach", volume.voxels().reach(), 0.0, components.most_reach())?;
                SharedShape::new(VolumeCollider::new(volume.plain_layer().clone(), volume.bounds()))
            }
            None => main_shape(&body.shape)?,
        }];
        for extra in extras {
            extra_pose(extra)?;
            in_range("ExtraColliders.mass", extra.mass, 0.0, MAX_MASS)?;
            shapes.push(extra_shape(&extra.shape)?);
        }
        if body.body_type != PhysicsBodyType::Static {
            in_range("PhysicsBody.shape", components.reach(), 0.0, MAX_MOVING_REACH)?;
        }
        Ok(Self {
            body: body.clone(),
            extras: extras.into(),
            groups,
            sensor,
            character,
            vehicle: vehicle.cloned().map(Box::new),
            volume: volume.cloned(),
            shapes,
        })
    }

    /// The components that it was made from.
    pub fn components(&self) -> BodyComponents<'_> {
        let Self { ref body, ref extras, groups, sensor, character, .. } = *self;
        BodyComponents {
            body,
            extras,
            groups,
            sensor,
            character,
            vehicle: self.vehicle.as_deref(),
            volume: self.volume.as_ref(),
        }
    }

    pub fn is_static(&self) -> bool {
        self.body.body_type == PhysicsBodyType::Static
    }

    pub(super) fn reach(&self) -> f32 {
        self.components().reach()
    }

    /// In the body's frame.
    pub fn center_of_mass(&self) -> Vec3 {
        let components = self.components();
        let centroid = |index: usize| self.shapes[index].mass_properties(1.0).local_com;
        let extras = self
            .extras
            .iter()
            .zip(1..)
            .map(|(extra, index)| (extra.offset + extra.rotation.normalize() * centroid(index)) * extra.mass);
        let of_voxels = |_| components.voxel_mass().map_or(Vec3::ZERO, |mass| mass.local_com);
        let main = components.volume.map_or_else(|| centroid(0), of_voxels);
        (main * components.main_mass() + extras.sum::<Vec3>()) / components.total_mass()
    }

    /// Round its solid colliders and its wheels, from its centre.
    pub fn solid_bounds(&self, rotation: Quat) -> Option<Aabb> {
        let extras = self.extras.iter().map(|extra| extra_pose(extra).ok().filter(|_| !extra.sensor));
        let poses = std::iter::once((!self.sensor).then_some(Pose::IDENTITY)).chain(extras);
        let turn = Pose::from_parts(Vec3::ZERO, rotation);
        let each = poses.zip(&self.shapes).filter_map(|(pose, shape)| Some(shape.compute_aabb(&(turn * pose?))));
        let wheels = self.wheel_boxes().map(|(pose, shape)| shape.compute_aabb(&(turn * pose)));
        each.chain(wheels).reduce(|all, one| all.merged(&one))
    }

    fn wheel_boxes(&self) -> impl Iterator<Item = (Pose, SharedShape)> {
        self.vehicle.iter().flat_map(|vehicle| &vehicle.wheels).map(|wheel| {
            let half = wheel.length() / 2.0;
            (Pose::from_translation(wheel.mount - Vec3::Y * half), SharedShape::cuboid(WHEEL_WIDTH, half, WHEEL_WIDTH))
        })
    }

    pub(super) fn body_type(&self) -> RigidBodyType {
        match self.body.body_type {
            PhysicsBodyType::Dynamic => RigidBodyType::Dynamic,
            PhysicsBodyType::Static => RigidBodyType::Fixed,
            PhysicsBodyType::KinematicPositionBased => RigidBodyType::KinematicPositionBased,
            PhysicsBodyType::KinematicVelocityBased => RigidBodyType::KinematicVelocityBased,
        }
    }

    /// Its colliders, each with this `user_data`: the main one, the extras, the wheels, and a volume's other layers.
    pub(super) fn colliders(&self, tag: u128) -> Vec<Collider> {
        let collider = |shape: &SharedShape, mass: f32, sensor: bool| {
            // Rapier pairs two bodies only if one is dynamic, unless asked. Sensors and characters must notice the rest.
            let types = if sensor || self.character {
                ActiveCollisionTypes::all() - ActiveCollisionTypes::FIXED_FIXED
            } else {
                ActiveCollisionTypes::default()
            };
            collider_builder(shape.clone(), Surface::new(self.body.friction, self.body.restitution))
                .mass(mass)
                .sensor(sensor)
                .collision_groups(interaction_groups(self.groups))
                .active_collision_types(types)
                .active_hooks(if self.character { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() })
                .user_data(tag)
        };
        let mass = if self.body.body_type == PhysicsBodyType::Dynamic { self.body.mass } else { 1.0 };
        let extras = self.extras.iter().zip(&self.shapes[1..]).map(|(extra, shape)| {
            let pose = extra_pose(extra).expect("the description was checked");
            collider(shape, extra.mass, extra.sensor).position(pose).build()
        });
        // These meet nothing. They make a search by place find the vehicle where only its wheels are.
        let wheels = self.wheel_boxes().map(|(pose, shape)| {
            collider(&shape, 0.0, true).collision_groups(InteractionGroups::none()).position(pose).build()
        });
        let Some(volume) = &self.volume else {
            return std::iter::once(collider(&self.shapes[0], mass, self.sensor).build())
                .chain(extras)
                .chain(wheels)
                .collect();
        };
        // A static body's contents are swapped, so each set of colliders has shapes of its own.
        let bounds =
            volume.bounds().loosened(if self.is_static() { ROOM_TO_GROW * volume.voxels().voxel_size() } else { 0.0 });
        let hooks = if volume.needs_hook() { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() };
        // One that is not dynamic turns about the entity's position, whatever is built on it.
        let mut mass =
            self.components().voxel_mass().copied().unwrap_or(MassProperties::new(Vec3::ZERO, 1.0, Vec3::ONE));
        let mut layers = volume.solid_layers().map(|(layer, shape)| {
            let (own, shape) = (layer.groups(), SharedShape::new(VolumeCollider::new(shape.clone(), bounds)));
            let groups =
                CollisionGroups::new(own.memberships & self.groups.memberships, own.filter & self.groups.filter);
            let builder = collider(&shape, 0.0, self.sensor).collision_groups(interaction_groups(groups));
            builder.mass_properties(std::mem::take(&mut mass)).active_hooks(hooks).build()
        });
        layers.next().into_iter().chain(extras).chain(wheels).chain(layers).collect()
    }
}

fn extra_pose(extra: &ExtraCollider) -> Checked<Pose> {
    let offset = no_longer_than("ExtraColliders.offset", extra.offset, MAX_SIZE)?;
    Ok(Pose::from_parts(offset, unit_rotation("ExtraColliders.rotation", extra.rotation)?))
}

pub(super) fn interaction_groups(groups: CollisionGroups) -> InteractionGroups {
    let [memberships, filter] = [groups.memberships, groups.filter].map(Group::from_bits_retain);
    InteractionGroups::new(memberships, filter, InteractionTestMode::And)
}

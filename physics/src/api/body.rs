//! What a body is made of: its type, its shapes and their surfaces.

use esker_ecs::prelude::*;
use esker_voxel::internal::setters;
use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

/// What moves a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PhysicsBodyType {
    /// Gravity, forces, contacts and joints move it.
    #[default]
    Dynamic,
    /// Nothing moves it, except a teleport.
    Static,
    /// It goes where its `WorldPos` and [`Rotation`](crate::Rotation) are set, pushing what is in the way.
    KinematicPositionBased,
    /// It follows its [`Velocity`](crate::Velocity), pushing what is in the way.
    KinematicVelocityBased,
}

/// A convex shape in metres, centred on the body, or the body's own voxels.
///
/// Sizes run from 1 mm to 10 km. A body that can move reaches at most 256 m from its centre.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum PhysicsShape {
    /// An upright cylinder with round ends, `2 * (half_height + radius)` tall.
    Capsule {
        /// Half the length of the straight part.
        half_height: f32,
        /// The radius of the cylinder and of its ends.
        radius: f32,
    },
    /// A box.
    Cuboid {
        /// Half its size along each axis.
        half_extents: Vec3,
    },
    /// A ball.
    Sphere {
        /// Its radius.
        radius: f32,
    },
    /// The smallest convex shape that holds the points.
    ConvexHull {
        /// At least four points that do not lie in one plane.
        points: Vec<Vec3>,
    },
    /// An upright cylinder with flat ends.
    Cylinder {
        /// Half its height.
        half_height: f32,
        /// Its radius.
        radius: f32,
    },
    /// A cone with its tip up. Its centre is half-way from the base to the tip.
    Cone {
        /// Half its height.
        half_height: f32,
        /// The radius of its base.
        radius: f32,
    },
    /// The entity's [`VoxelVolume`](crate::volumes::VoxelVolume), whose blocks also give the body its mass. Only a
    /// [`PhysicsBody`] may have this shape, and not that of a character.
    Voxels,
}

impl PhysicsShape {
    /// A [`Self::Cuboid`] with these half extents.
    pub const fn cuboid(half_x: f32, half_y: f32, half_z: f32) -> Self {
        Self::Cuboid { half_extents: Vec3::new(half_x, half_y, half_z) }
    }

    /// A [`Self::Sphere`].
    pub const fn sphere(radius: f32) -> Self {
        Self::Sphere { radius }
    }

    /// A [`Self::Capsule`].
    pub const fn capsule(half_height: f32, radius: f32) -> Self {
        Self::Capsule { half_height, radius }
    }

    /// A [`Self::Cylinder`].
    pub const fn cylinder(half_height: f32, radius: f32) -> Self {
        Self::Cylinder { half_height, radius }
    }

    /// A [`Self::Cone`].
    pub const fn cone(half_height: f32, radius: f32) -> Self {
        Self::Cone { half_height, radius }
    }

    /// A [`Self::ConvexHull`].
    pub fn convex_hull(points: impl IntoIterator<Item = Vec3>) -> Self {
        Self::ConvexHull { points: points.into_iter().collect() }
    }

    /// How far the shape extends from its centre, if it is convex.
    #[doc(hidden)]
    pub fn reach(&self) -> f32 {
        match self {
            Self::Capsule { half_height, radius } => half_height + radius,
            Self::Cuboid { half_extents } => half_extents.length(),
            Self::Sphere { radius } => *radius,
            Self::Cylinder { half_height, radius } | Self::Cone { half_height, radius } => {
                Vec3::new(*radius, *half_height, 0.0).length()
            }
            Self::ConvexHull { points } => points.iter().map(|point| point.length()).fold(0.0, f32::max),
            Self::Voxels => 0.0,
        }
    }
}

/// Makes an entity that has a `WorldPos` a rigid body, from the next tick on.
///
/// Changing it updates the body and keeps its motion. Two surfaces in contact use the geometric mean of their
/// frictions and the larger of their restitutions.
///
/// ```
/// use esker_physics::prelude::*;
///
/// let ball = PhysicsBody { mass: 0.6, restitution: 0.8, ..PhysicsBody::dynamic(PhysicsShape::sphere(0.12)) };
/// Simulation::new().world_mut().spawn((WorldPos::from_meters(0.0, 2.0, 0.0), ball));
/// ```
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PhysicsBody {
    /// What moves it.
    pub body_type: PhysicsBodyType,
    /// The shape of its collider. [`ExtraColliders`] adds more.
    pub shape: PhysicsShape,
    /// In kilograms, from 10⁻⁶ to 10¹². Only a dynamic body uses it, and not one that is made of voxels.
    pub mass: f32,
    /// From 0 (ice) to 100.
    pub friction: f32,
    /// From 0 (no bounce) to 1.
    pub restitution: f32,
}

impl PhysicsBody {
    /// A body of 1 kg, with friction 0.5 and no bounce.
    pub fn new(body_type: PhysicsBodyType, shape: PhysicsShape) -> Self {
        Self { body_type, shape, mass: 1.0, friction: 0.5, restitution: 0.0 }
    }

    /// A [`PhysicsBodyType::Dynamic`] body, otherwise as [`Self::new`].
    pub fn dynamic(shape: PhysicsShape) -> Self {
        Self::new(PhysicsBodyType::Dynamic, shape)
    }

    /// A [`PhysicsBodyType::Static`] body, otherwise as [`Self::new`].
    pub fn fixed(shape: PhysicsShape) -> Self {
        Self::new(PhysicsBodyType::Static, shape)
    }

    /// A [`PhysicsBodyType::KinematicPositionBased`] body, otherwise as [`Self::new`].
    pub fn kinematic(shape: PhysicsShape) -> Self {
        Self::new(PhysicsBodyType::KinematicPositionBased, shape)
    }
}

/// One further collider of a body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExtraCollider {
    /// Its shape.
    pub shape: PhysicsShape,
    /// Its centre, in the body's frame.
    pub offset: Vec3,
    /// Its rotation, in the body's frame.
    pub rotation: Quat,
    /// Kilograms added to the body's mass, at this collider.
    pub mass: f32,
    /// Whether it only detects, as a [`Sensor`](crate::Sensor) does.
    pub sensor: bool,
}

impl ExtraCollider {
    /// A solid collider with no mass of its own, and the body's friction and restitution.
    pub fn new(shape: PhysicsShape, offset: Vec3) -> Self {
        Self { shape, offset, rotation: Quat::IDENTITY, mass: 0.0, sensor: false }
    }

    /// A collider that only detects.
    pub fn sensor(shape: PhysicsShape, offset: Vec3) -> Self {
        Self { sensor: true, ..Self::new(shape, offset) }
    }

    setters!(shape: PhysicsShape, offset: Vec3, rotation: Quat, mass: f32, sensor: bool);
}

/// Colliders attached to the body beside the one in its [`PhysicsBody`].
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExtraColliders(pub Vec<ExtraCollider>);

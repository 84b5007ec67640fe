//! Joints, which tie two entities' bodies together.

use esker_ecs::prelude::*;
use esker_voxel::internal::setters;
use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

/// What a [`Joint`] leaves free. Axes are in the first body's frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum JointKind {
    /// A weld: nothing.
    Fixed,
    /// A hinge: turning about one axis.
    Revolute {
        /// The hinge's direction.
        axis: Vec3,
    },
    /// A slider: moving along one axis.
    Prismatic {
        /// The slider's direction.
        axis: Vec3,
    },
    /// A ball and socket: turning about every axis.
    Spherical,
    /// Everything, while the anchors are no further apart than `length`.
    Rope {
        /// In metres.
        length: f32,
    },
    /// Everything, with the anchors drawn towards `rest_length` apart.
    Spring {
        /// In metres.
        rest_length: f32,
        /// In N/m.
        stiffness: f32,
        /// In N s/m.
        damping: f32,
    },
}

/// Drives what a joint leaves free. Positions are metres along a slider, and radians otherwise.
///
/// Stiffness and damping are accelerations per unit of error, so they suit bodies of any mass. From a damping of 40,
/// which both constructors give, a motor is a servo: it bears any load up to [`Self::max_force`]. With less it is a
/// spring, which sags under a load. With neither stiffness nor damping it does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Motor {
    /// The position to reach.
    pub target_position: f32,
    /// The speed to reach.
    pub target_velocity: f32,
    /// How hard it pulls towards the position.
    pub stiffness: f32,
    /// How hard it pulls towards the speed.
    pub damping: f32,
    /// The most force, or torque, that it exerts.
    pub max_force: f32,
}

impl Motor {
    /// Keeps the joint moving at `speed`.
    pub fn velocity(speed: f32) -> Self {
        Self { target_position: 0.0, target_velocity: speed, stiffness: 0.0, damping: 100.0, max_force: f32::MAX }
    }

    /// Brings the joint to `target` in about half a second, and keeps it there.
    pub fn position(target: f32) -> Self {
        Self { target_position: target, stiffness: 400.0, damping: 40.0, ..Self::velocity(0.0) }
    }

    setters!(target_position: f32, target_velocity: f32, stiffness: f32, damping: f32);

    /// Sets [`Self::max_force`]. A motor that is too weak to brake in time overshoots, unless the body has
    /// [`Damping`](crate::Damping).
    #[must_use]
    pub fn with_max_force(self, max_force: f32) -> Self {
        Self { max_force, ..self }
    }
}

/// Ties two bodies together. Put it on an entity of its own, or on one of the two.
///
/// It waits until both entities have bodies, and follows a body that is made again. When either entity is despawned,
/// this component is removed. Naming a chunk, or an entity that is gone already, is an error.
///
/// ```
/// use esker_physics::prelude::*;
///
/// let mut sim = Simulation::default();
/// let ball = || PhysicsShape::Sphere { radius: 0.2 };
/// let world = sim.world_mut();
/// let hook = world.spawn((WorldPos::from_meters(0.0, 5.0, 0.0), PhysicsBody::fixed(ball()))).id();
/// let lamp = world.spawn((WorldPos::from_meters(0.0, 4.0, 0.0), PhysicsBody::dynamic(ball()))).id();
/// world.spawn(Joint::new(hook, lamp, JointKind::Rope { length: 2.0 }));
/// for _ in 0..120 {
///     sim.tick();
/// }
/// assert!((sim.world().get::<WorldPos>(lamp).unwrap().to_meters().y - 3.0).abs() < 0.02);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Joint {
    /// The two entities.
    pub bodies: [Entity; 2],
    /// What it leaves free.
    pub kind: JointKind,
    /// Where it is attached, in each body's frame.
    pub anchors: [Vec3; 2],
    /// The second body's orientation in the first one's frame, with the joint at zero.
    pub rest_rotation: Quat,
    /// The lowest and highest position of a hinge or a slider, or of each axis of a ball and socket. A hinge with
    /// limits, or with a motor that has stiffness, counts its turns: its positions run up to a whole turn each way.
    pub limits: Option<[f32; 2]>,
    /// Drives a hinge, a slider, or each axis of a ball and socket.
    pub motor: Option<Motor>,
    /// Whether the two bodies collide with each other. By default they do only on a rope or a spring.
    pub collide: bool,
    /// The force, in newtons, above which it breaks: it is removed, with a [`JointBrokeEvent`].
    #[serde(default)]
    pub break_force: Option<f32>,
}

impl Joint {
    /// A joint between the centres of two bodies.
    pub fn new(first: Entity, second: Entity, kind: JointKind) -> Self {
        Self {
            bodies: [first, second],
            kind,
            anchors: [Vec3::ZERO; 2],
            rest_rotation: Quat::IDENTITY,
            limits: None,
            motor: None,
            collide: matches!(kind, JointKind::Rope { .. } | JointKind::Spring { .. }),
            break_force: None,
        }
    }

    setters!(kind: JointKind, rest_rotation: Quat, collide: bool, break_force: Some(f32));

    /// Sets [`Self::bodies`].
    #[must_use]
    pub fn with_bodies(self, first: Entity, second: Entity) -> Self {
        Self { bodies: [first, second], ..self }
    }

    /// Sets [`Self::anchors`].
    #[must_use]
    pub fn with_anchors(self, first: Vec3, second: Vec3) -> Self {
        Self { anchors: [first, second], ..self }
    }

    /// Sets [`Self::limits`].
    #[must_use]
    pub fn with_limits(self, min: f32, max: f32) -> Self {
        Self { limits: Some([min, max]), ..self }
    }

    /// Sets [`Self::motor`].
    #[must_use]
    pub fn with_motor(self, motor: Motor) -> Self {
        Self { motor: Some(motor), ..self }
    }
}

/// A joint bore more than its [`break_force`](Joint::break_force), and its component was removed.
#[derive(Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointBrokeEvent {
    /// The entity that had the joint.
    pub entity: Entity,
    /// The two that it tied.
    pub bodies: [Entity; 2],
    /// The force that broke it, in newtons.
    pub force: f32,
}

/// The angle of a hinge that counts its turns, to the nearest radian. Poses alone cannot tell a save that.
#[derive(Component, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct HingeCenter(pub i32);

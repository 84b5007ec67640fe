//! How a body is moving, and the pushes that change it.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

/// A body's orientation. Every body gets one; writing it turns the body.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rotation(pub Quat);

/// A body's velocity. Every body gets one; writing it sets the motion of a dynamic or velocity-based body.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Velocity {
    /// In m/s, up to [`MAX_SPEED`](crate::MAX_SPEED).
    pub linear: Vec3,
    /// In rad/s about the world's axes, up to 1,000.
    pub angular: Vec3,
}

impl Velocity {
    /// At rest.
    pub const ZERO: Self = Self::linear(Vec3::ZERO);

    /// Moving without spinning.
    pub const fn linear(linear: Vec3) -> Self {
        Self { linear, angular: Vec3::ZERO }
    }

    /// That of the point of the same body at `lever` from its centre of mass, held within the limit on speed.
    pub(crate) fn at(self, lever: Vec3) -> Self {
        self.plus(self.angular.cross(lever))
    }

    /// With more speed, held within the limit.
    pub(crate) fn plus(self, linear: Vec3) -> Self {
        Self { linear: (self.linear + linear).clamp_length_max(0.9999 * super::error::MAX_SPEED), ..self }
    }
}

/// A push on a dynamic body that lasts until it is changed or removed.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExternalForce {
    /// In newtons, at the centre of mass.
    pub force: Vec3,
    /// In newton metres, about the world's axes.
    pub torque: Vec3,
}

impl ExternalForce {
    /// A force at the centre of mass.
    pub const fn linear(force: Vec3) -> Self {
        Self { force, torque: Vec3::ZERO }
    }
}

/// A blow to a dynamic body. The next tick applies it and sets it to zero.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExternalImpulse {
    /// In newton seconds, at the centre of mass.
    pub impulse: Vec3,
    /// In newton metre seconds, about the world's axes.
    pub torque_impulse: Vec3,
}

impl ExternalImpulse {
    /// A blow at the centre of mass.
    pub const fn linear(impulse: Vec3) -> Self {
        Self { impulse, torque_impulse: Vec3::ZERO }
    }

    /// A blow at `offset` from the centre of mass, along the world's axes.
    pub fn at_offset(impulse: Vec3, offset: Vec3) -> Self {
        Self { impulse, torque_impulse: offset.cross(impulse) }
    }
}

/// Where a body was before the last tick, for drawing between ticks. Insert the default to have it kept.
///
/// A teleport moves it too, so that the body is not drawn sliding to its new place.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PreviousPose {
    /// The position before the last tick.
    pub position: WorldPos,
    /// The orientation before the last tick.
    pub rotation: Quat,
}

impl PreviousPose {
    /// The pose at `fraction` of the way to the present one, as given by
    /// [`Simulation::advance`](crate::Simulation::advance).
    pub fn interpolate(&self, position: WorldPos, rotation: Rotation, fraction: f32) -> (WorldPos, Quat) {
        let between = position
            .offset_from(self.position)
            .map_or(position, |moved| self.position.offset_by(moved * f64::from(fraction)));
        (between, self.rotation.slerp(rotation.0, fraction))
    }
}

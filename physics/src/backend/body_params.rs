//! The options of a body that Rapier can change in place, and the limits on its motion.

use glam::Vec3;
use rapier3d::prelude::{self as rapier, RigidBody};

use super::body_desc::BodyComponents;
use super::volumes::TREMBLING;
use crate::api::error::{Checked, MAX_SPEED, in_range, no_longer_than};
use crate::api::motion::{ExternalForce, Velocity};
use crate::api::options::{Damping, LockedAxes};

const MAX_SPIN: f32 = 1000.0;

/// Only a value that [`Self::checked`] has passed may reach the backend.
#[derive(Clone, Copy)]
pub(crate) struct BodyParams {
    pub damping: Damping,
    pub gravity_scale: f32,
    pub locks: LockedAxes,
    pub never_sleep: bool,
    pub projectile: bool,
    /// Whether a character stands against its gravity.
    pub aligned: bool,
    pub force: ExternalForce,
    /// Whether it may sleep though it is not still, as a volume may.
    pub trembles: bool,
}

impl BodyParams {
    pub fn checked(self, body: BodyComponents) -> Checked<Self> {
        in_range("Damping.linear", self.damping.linear, 0.0, 1e6)?;
        in_range("Damping.angular", self.damping.angular, 0.0, 1e6)?;
        if self.force != ExternalForce::default() {
            // Enough to reach the top speed within a sixtieth of a second.
            let most = body.total_mass() * MAX_SPEED * 60.0;
            no_longer_than("ExternalForce.force", self.force.force, most)?;
            no_longer_than("ExternalForce.torque", self.force.torque, most * body.moving_reach().max(1.0))?;
        }
        in_range("GravityScale", self.gravity_scale, -1000.0, 1000.0)?;
        Ok(self)
    }

    pub(super) fn apply(&self, body: &mut RigidBody) {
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
        // Rapier's gyroscopic forces ignore locks.
        body.enable_gyroscopic_forces(self.locks.rotation == [false; 3]);
        // Until its next step decides: see `spin`.
        body.set_allow_fast_rotation(true);
        let thresholds = if self.never_sleep {
            rapier::RigidBodyActivation::cannot_sleep()
        } else {
            rapier::RigidBodyActivation::active()
        };
        let activation = body.activation_mut();
        activation.normalized_linear_threshold =
            thresholds.normalized_linear_threshold * if self.trembles { TREMBLING } else { 1.0 };
        activation.angular_threshold = thresholds.angular_threshold;
        activation.time_until_sleep = if self.never_sleep { f32::MAX } else { thresholds.time_until_sleep };
        self.apply_force(body);
    }

    /// Leaves the body with no force but the user's.
    pub(super) fn apply_force(&self, body: &mut RigidBody) {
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

pub(crate) fn within_limits(velocity: Velocity, linear: &'static str, angular: &'static str) -> Checked<Velocity> {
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

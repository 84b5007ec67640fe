//! Decides which bodies may turn by more than an eighth of a turn in a step.
//!
//! A hard blow on a corner can spin a thin or small body by more than half a turn in a step. Neither contacts nor sweeps
//! can follow that, and it works its way through a thin wall. Rapier's limit prevents it, but would brake a wheel.

use std::f32::consts::FRAC_PI_4;

use glam::Vec3;
use rapier3d::prelude::RigidBodyHandle;

use super::paths::Starts;
use super::{Backend, Zone, id_in};
use crate::geometry::VolumeCollider;

impl Backend {
    /// Before the step.
    pub(super) fn limit_spins(&mut self, starts: &Starts) {
        let zone = self.zone(starts.zone);
        let awake = starts.poses.iter().map(|(handle, _)| *handle);
        let wrong = awake.filter(|body| self.may_whirl(zone, *body) != zone.bodies[*body].is_fast_rotation_allowed());
        for handle in Vec::from_iter(wrong) {
            let body = &mut self.disturb_zone(starts.zone).bodies[handle];
            body.set_allow_fast_rotation(!body.is_fast_rotation_allowed());
        }
    }

    /// What can roll or has an axle may. A box or a volume may only while it touches nothing, and if it was made to.
    fn may_whirl(&self, zone: &Zone, handle: RigidBodyHandle) -> bool {
        let body = &zone.bodies[handle];
        if !body.is_dynamic() {
            return true;
        }
        let shape = zone.colliders[body.colliders()[0]].shape();
        let has_corners = shape.as_cuboid().is_some() || self.in_use.volumes && VolumeCollider::of(shape).is_some();
        let is_driven =
            || body.angvel().length() * self.params.dt > 1.01 * FRAC_PI_4 || body.user_torque() != Vec3::ZERO;
        !has_corners
            || zone.joints.attached_joints(handle).next().is_some()
            || is_driven() && self.is_free(id_in(body.user_data))
    }
}

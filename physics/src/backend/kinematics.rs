//! What stands on a part needs of it: where its surface is, how that moves, and how it gives way to a push.

use esker_voxel::CHUNK_SIZE;
use glam::Vec3;
use parry3d::math::Pose;
use rapier3d::prelude::{RigidBody, RigidBodyType};

use super::{Backend, Part};

impl<'a> Part<'a> {
    pub(super) fn dynamic_body(&self) -> Option<&'a RigidBody> {
        self.body.filter(|body| body.is_dynamic())
    }

    /// As [`Self::cast_ray`], for a ray that looks for ground. One along the border of two chunks hits, as if each went on.
    pub(super) fn probe(&self, from: Vec3, direction: Vec3, limit: f32) -> Option<(f32, Vec3)> {
        if !self.is_terrain() {
            return self.cast_ray(from, direction, limit);
        }
        let local = from - self.pose.translation;
        let inward = (Vec3::splat(CHUNK_SIZE as f32 / 2.0) - local).signum().reject_from_normalized(direction);
        Self { pose: Pose::IDENTITY, ..*self }.cast_ray(local + inward * 1e-4, direction, limit)
    }

    /// From its body's centre of mass to a point in the search's frame.
    pub(super) fn lever(&self, point: Vec3) -> Vec3 {
        let Some(body) = self.body else { return Vec3::ZERO };
        let local = self.pose.inverse_transform_point(point);
        let in_body = self.collider.position_wrt_parent().map_or(local, |pose| pose * local);
        body.rotation() * (in_body - body.local_center_of_mass())
    }
}

/// The speed along a unit direction that a point of a dynamic body gains from a unit impulse there.
pub(super) fn mobility(body: &RigidBody, lever: Vec3, direction: Vec3) -> f32 {
    let (properties, arm) = (body.mass_properties(), lever.cross(direction));
    direction.dot(direction * properties.effective_inv_mass) + arm.dot(properties.effective_world_inv_inertia * arm)
}

impl Backend {
    /// The mean velocity, over the coming step, of the point of a part that is at `point` now.
    pub(super) fn velocity_at(&self, part: &Part, point: Vec3) -> Vec3 {
        let Some(body) = part.body.filter(|body| !body.is_fixed() && !body.is_sleeping()) else { return Vec3::ZERO };
        let (lever, dt) = (part.lever(point), self.params.dt);
        if self.is_character(part.id) {
            return body.linvel();
        }
        if body.body_type() == RigidBodyType::KinematicPositionBased {
            let (now, next) = (body.position(), body.next_position());
            let local = now.rotation.inverse() * lever + body.local_center_of_mass();
            return (next.translation - now.translation + (next.rotation * local - now.rotation * local)) / dt;
        }
        // The chord of the arc, to the third order: along the tangent a rider would spiral outwards.
        let tangent = body.angvel().cross(lever);
        let bend = body.angvel().cross(tangent) * dt;
        body.linvel() + tangent + bend / 2.0 + body.angvel().cross(bend) * dt / 6.0
    }
}

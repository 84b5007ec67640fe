//! Passes the user's writes on to a body, whatever state it is in.

use std::sync::Arc;

use esker_voxel::WorldPos;
use glam::Quat;
use parry3d::math::Pose;
use rapier3d::prelude::RigidBodyType;

use super::body_params::set_velocity;
use super::{Backend, BodyDesc, BodyParams, Place, offset, within_limits};
use crate::api::error::{Checked, MAX_SPEED};
use crate::api::motion::{ExternalImpulse, Velocity};
use crate::arena::Id;

/// The checked values that the user wrote to a body in one tick.
pub(crate) struct BodyWrite {
    pub desc: Option<BodyDesc>,
    pub params: Option<BodyParams>,
    pub position: Option<WorldPos>,
    pub rotation: Option<Quat>,
    pub velocity: Option<Velocity>,
    /// Whether something else was written that must wake it.
    pub wake: bool,
    pub force_sleep: bool,
    /// Whether the entity has the `Sleeping` marker.
    pub marked_asleep: bool,
}

impl Backend {
    /// Returns whether the body was teleported.
    pub fn write(&mut self, id: Id, write: BodyWrite) -> bool {
        let BodyWrite { mut desc, params, position, rotation, velocity, .. } = write;
        if let Some(desc) = desc.take_if(|desc| self.takes_voxels_in_place(id, desc)) {
            self.take_voxels(id, desc);
        }
        let relocated = position.is_some() || rotation.is_some();
        let reshaped = desc.is_some() || relocated;
        if reshaped || write.wake || velocity.is_some() {
            self.disturb(id);
        }
        let (remade, retuned) = (desc.is_some(), params.is_some());
        if remade || retuned {
            let recipe = Arc::make_mut(self.objects[id].recipe.as_mut().expect("only a body is written to"));
            desc.into_iter().for_each(|desc| recipe.desc = desc);
            params.into_iter().for_each(|params| recipe.params = params);
            self.in_use.gentle_drives |= recipe.params.may_drive_gently();
        }
        let target = position.unwrap_or_else(|| self.position(id));
        self.move_body(id, self.coverage.zone_for(target));
        if remade || relocated && self.is_immobile(id) {
            let rotation = rotation.or_else(|| self.motion(id).map(|motion| motion.rotation)).unwrap_or_default();
            self.rebuild(id, (target, rotation));
        }
        let teleported = relocated && (self.is_immobile(id) || self.relocate(id, position, rotation));
        if remade || retuned || velocity.is_some() {
            let params = (remade || retuned).then(|| self.recipe(id).params);
            if let Some(body) = self.body_mut(id) {
                params.inspect(|params| params.apply(body));
                velocity.inspect(|velocity| set_velocity(body, *velocity));
            }
        }
        if write.force_sleep && !self.is_asleep(id) {
            self.force_sleep(id);
        }
        self.objects[id].marked_asleep = write.marked_asleep;
        if self.is_immobile(id) {
            self.state_changes.push(self.objects.key(id));
            if reshaped {
                self.announce(id, true);
            }
        }
        teleported
    }

    /// Teleports the body, or sets the target of a position-based one. Returns whether it teleported.
    fn relocate(&mut self, id: Id, at: Option<WorldPos>, rotation: Option<Quat>) -> bool {
        let Place::Live { zone, body: handle, .. } = *self.objects[id].place() else { return false };
        let (character, reach) = (self.is_character(id), MAX_SPEED * self.params.dt);
        let zone = self.disturb_zone(zone);
        let body = &mut zone.bodies[handle];
        let translation = at.map_or(body.translation(), |at| offset(at, zone.origin));
        let pose = Pose::from_parts(translation, rotation.unwrap_or(*body.rotation()));
        // A target that is out of reach at the top speed would fling whatever the body touches.
        let glides = body.body_type() == RigidBodyType::KinematicPositionBased
            && !character
            && pose.translation.distance(body.translation()) <= reach;
        if glides {
            body.set_next_kinematic_position(pose);
        } else {
            zone.teleport(handle, pose);
            self.contact_graph.doubt_all(id);
            self.maybe_buried.push(self.objects.key(id));
        }
        !glides && (at.is_some() || !character)
    }

    /// Refuses a blow that would take the body past the limits on speed.
    pub fn apply_impulse(&mut self, id: Id, blow: ExternalImpulse) -> Checked {
        let Some(body) = self.body_mut(id) else { return Ok(()) };
        let properties = body.mass_properties();
        let velocity = Velocity {
            linear: body.linvel() + blow.impulse * properties.effective_inv_mass,
            angular: body.angvel() + properties.effective_world_inv_inertia * blow.torque_impulse,
        };
        within_limits(velocity, "ExternalImpulse.impulse", "ExternalImpulse.torque_impulse")?;
        body.apply_impulse(blow.impulse, true);
        body.apply_torque_impulse(blow.torque_impulse, true);
        Ok(())
    }

    /// Readies a body for a write: it, and whatever rests on it or hangs from it, is awake and free to move.
    pub(super) fn disturb(&mut self, id: Id) {
        self.release(id);
        self.wake(id);
        self.objects[id].idle = 0.0;
        let body = self.body_mut(id).map(|body| {
            body.wake_up(true);
            body.is_dynamic()
        });
        // Rapier wakes the rest of a dynamic body's pile.
        if body != Some(true) {
            self.partners(id).collect::<Vec<_>>().into_iter().for_each(|partner| self.wake(partner));
        }
    }

    /// Tells a body that the voxels beside it changed.
    pub fn ground_changed(&mut self, id: Id) {
        self.disturb(id);
        self.forget_contacts(id);
        self.maybe_buried.push(self.objects.key(id));
    }

    /// Makes Rapier work out a body's contacts from scratch, instead of reusing those of the last step.
    pub(super) fn forget_contacts(&mut self, id: Id) {
        if let Place::Live { zone, body, .. } = *self.objects[id].place() {
            let zone = self.disturb_zone(zone);
            for handle in zone.bodies[body].colliders() {
                let collider = &mut zone.colliders[*handle];
                collider.set_shape(collider.shared_shape().clone());
            }
        }
    }
}

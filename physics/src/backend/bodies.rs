//! Reads a body, wherever it is.

use std::sync::Arc;

use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use rapier3d::prelude::RigidBody;

use super::body_params::clamp_to_limits;
use super::{Backend, BodyState, Place, Recipe, ZoneId, id_in, place};
use crate::api::motion::Velocity;
use crate::arena::Id;

/// A body's pose and velocity, in the world's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Motion {
    pub position: WorldPos,
    pub rotation: Quat,
    pub velocity: Velocity,
}

pub(super) fn velocity_of(body: &RigidBody) -> Velocity {
    Velocity { linear: body.linvel(), angular: body.angvel() }
}

impl Backend {
    /// The body and the origin that its pose counts from, or `None` for a chunk.
    pub(super) fn body(&self, id: Id) -> Option<(WorldPos, &RigidBody)> {
        match self.objects[id].place() {
            Place::Live { zone, body, .. } => Some(self.zone(*zone)).map(|zone| (zone.origin, &zone.bodies[*body])),
            Place::Parked { parked, .. } => Some((parked.detached.origin, &parked.detached.body)),
            Place::Chunk { .. } | Place::Nowhere => None,
        }
    }

    /// The body, if it is in a zone.
    pub(super) fn body_mut(&mut self, id: Id) -> Option<&mut RigidBody> {
        let Place::Live { zone, body, .. } = *self.objects[id].place() else { return None };
        Some(&mut self.disturb_zone(zone).bodies[body])
    }

    /// A body's centre, or a chunk's lowest corner.
    pub fn position(&self, id: Id) -> WorldPos {
        let view = self.view(id);
        place(view.origin, view.body.map_or_else(|| view.colliders[0].translation(), RigidBody::translation))
    }

    /// What a body's components should say. A position-based body counts as being at its target, as the user wrote it.
    pub fn motion(&self, id: Id) -> Option<Motion> {
        let (origin, body) = self.body(id)?;
        let pose = if body.is_kinematic() { body.next_position() } else { body.position() };
        let velocity = self.immobilized(id).map_or(velocity_of(body), |immobilized| immobilized.velocity);
        let (position, rotation) = (place(origin, pose.translation), pose.rotation);
        Some(Motion { position, rotation, velocity: clamp_to_limits(velocity) })
    }

    pub fn zone_of(&self, id: Id) -> Option<ZoneId> {
        match *self.objects[id].place() {
            Place::Live { zone, .. } | Place::Chunk { zone, .. } => Some(zone),
            Place::Parked { .. } | Place::Nowhere => None,
        }
    }

    /// How far a body's colliders extend from its centre.
    pub fn reach(&self, id: Id) -> f32 {
        self.objects[id].reach
    }

    pub fn is_character(&self, id: Id) -> bool {
        self.objects[id].character
    }

    pub fn is_asleep(&self, id: Id) -> bool {
        self.state(id).is_some_and(BodyState::is_asleep)
    }

    /// Whether it is a parked sleeper.
    pub(super) fn is_parked(&self, id: Id) -> bool {
        matches!(self.objects[id].place(), Place::Parked { parked, .. } if !parked.is_immobile())
    }

    /// Whether it is static, held or buried.
    pub(super) fn is_immobile(&self, id: Id) -> bool {
        matches!(self.objects[id].place(), Place::Parked { parked, .. } if parked.is_immobile())
    }

    /// A body's last values that passed their checks.
    pub fn recipe(&self, id: Id) -> &Arc<Recipe> {
        self.objects[id].recipe.as_ref().expect("only a body is asked for its recipe")
    }

    pub(super) fn activation_margin(&self, id: Id) -> f32 {
        self.recipe(id).desc.components().activation_margin()
    }

    /// The acceleration that a body would have if nothing touched it.
    pub(super) fn pull(&self, id: Id) -> Vec3 {
        let Recipe { desc, params } = self.recipe(id).as_ref();
        let weight = self.gravity_on(id);
        match self.body(id) {
            _ if self.is_character(id) => weight * if params.aligned { Vec3::ONE } else { Vec3::Y },
            Some((_, body)) if body.is_dynamic() => {
                let pull = weight + params.force.force / desc.components().total_mass();
                Vec3::select(params.locks.translation.into(), Vec3::ZERO, pull)
            }
            _ => Vec3::ZERO,
        }
    }

    /// Whether it is awake, and of a kind that terrain holds up.
    pub fn can_fall(&self, id: Id) -> bool {
        self.state(id) == Some(BodyState::Awake)
            && (self.is_character(id) || self.body(id).is_some_and(|(_, body)| body.is_dynamic()))
    }

    /// The bodies that the next step will simulate, as far as is known before it.
    pub fn awake_bodies(&self) -> impl Iterator<Item = Id> {
        self.zones.busy().flat_map(|(_, zone)| zone.awake().map(|body| id_in(zone.bodies[body].user_data)))
    }
}

//! Reads a body, wherever it is.

use esker_voxel::WorldPos;
use glam::Quat;
use rapier3d::prelude::RigidBody;

use super::body_params::clamp_to_limits;
use super::{Backend, BodyState, Place, ZoneId, id_in, place};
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

    pub(super) fn is_parked(&self, id: Id) -> bool {
        matches!(self.objects[id].place(), Place::Parked { .. })
    }

    /// Whether it is awake, and of a kind that terrain holds up.
    pub fn can_fall(&self, id: Id) -> bool {
        self.state(id) == Some(BodyState::Awake)
            && (self.is_character(id) || self.body(id).is_some_and(|(_, body)| body.is_dynamic()))
    }

    /// The bodies that the next step will simulate, as far as is known before it.
    pub fn awake_bodies(&self) -> impl Iterator<Item = Id> {
        self.zones.values().flat_map(|zone| zone.awake().map(|body| id_in(zone.bodies[body].user_data)))
    }

    pub fn held_bodies(&self) -> impl Iterator<Item = Id> {
        self.held.iter().copied()
    }
}

//! The points at which a body touches others.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;

use crate::{PhysicsWorld, RigidBodyHandle};

/// One point at which a body touches something, or is within 2 cm of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The body or chunk that it touches.
    pub other: Entity,
    /// Where.
    pub point: WorldPos,
    /// The direction in which `other` pushes the body.
    pub normal: Vec3,
    /// How far the two overlap, in metres. It is negative for a gap.
    pub depth: f32,
    /// The push along the normal in the last step that the body was awake for, in newton seconds.
    pub impulse: f32,
}

/// Gives a system any body's contacts. Outside a system, use [`Simulation::contacts`](crate::Simulation::contacts).
#[derive(SystemParam)]
pub struct Contacts<'w, 's> {
    physics: Res<'w, PhysicsWorld>,
    handles: Query<'w, 's, &'static RigidBodyHandle>,
}

impl Contacts<'_, '_> {
    /// The contacts of the entity's body, or none if it has no body.
    pub fn of(&self, entity: Entity) -> Vec<Contact> {
        self.physics.contacts(entity, self.handles.get(entity).ok())
    }
}

impl PhysicsWorld {
    pub(crate) fn contacts(&self, entity: Entity, handle: Option<&RigidBodyHandle>) -> Vec<Contact> {
        handle
            .filter(|handle| self.0.owned(entity, handle.0).is_some())
            .map_or(Vec::new(), |handle| self.0.contacts(handle.0.id))
    }
}

//! The points at which a body touches others.

use esker_ecs::prelude::*;

use super::physics_world::PhysicsWorld;
use crate::api::handles::RigidBodyHandle;
use crate::api::touch::Contact;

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
        handle.filter(|handle| self.0.owns(entity, handle.0)).map_or(Vec::new(), |handle| self.0.contacts(handle.0.id))
    }
}

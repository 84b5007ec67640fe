//! The components that own what is in the physics world. Removing one frees what it owns.
//!
//! They are opaque: [`PhysicsWorld`](crate::PhysicsWorld) answers for them. A handle stays the same while its body is
//! parked, changes island or meets an origin shift.

use esker_ecs::prelude::*;

use crate::arena::Key;

/// The entity's rigid body.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RigidBodyHandle(pub(crate) Key);

/// A body's main collider, or the collider in a [`ChunkCollider`].
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColliderHandle(pub(crate) Key);

/// The chunk's collider. Each rebuild gives it a new handle, and the old one is then invalid.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChunkCollider(pub(crate) Key);

impl ChunkCollider {
    /// The handle to ask [`PhysicsWorld`](crate::PhysicsWorld) about.
    pub fn handle(&self) -> ColliderHandle {
        ColliderHandle(self.0)
    }
}

/// The entity's [`Joint`](crate::Joint) has both its bodies.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JointHandle(pub(crate) Key);

//! The messages that physics writes for the user's systems.

use esker_ecs::prelude::*;

/// Two entities began or ceased to touch. Terrain is named by its chunk's entity.
///
/// Every start gets exactly one end, also when one side is despawned, frozen or unloaded: an entity named in an end
/// may no longer exist. A chunk's rebuild causes neither.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CollisionEvent {
    /// The two entities, in the same order in a start and in its end.
    pub entities: [Entity; 2],
    /// Whether they began to touch, rather than ceased to.
    pub started: bool,
    /// Whether this is about overlapping a sensor, rather than a solid contact.
    pub sensor: bool,
    /// Whether restoring a snapshot caused it, rather than a tick. Systems whose results are in the snapshot skip these.
    pub restored: bool,
}

impl CollisionEvent {
    /// What `entity` touched, if it is one of the two.
    pub fn other(&self, entity: Entity) -> Option<Entity> {
        let [first, second] = self.entities;
        (first == entity).then_some(second).or((second == entity).then_some(first))
    }
}

/// A body became [`Buried`](crate::Buried), or was dug out.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BurialEvent {
    /// The body.
    pub entity: Entity,
    /// Whether it is buried now.
    pub buried: bool,
}

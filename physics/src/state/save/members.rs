//! Which entities a save holds.

use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::ChunkCoord;

use crate::state::registry::Types;

/// Keeps an entity out of saves. Resuming a save leaves such an entity in place.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NeverSave;

/// An entity's components that this program has not registered: each one's name, and its bytes.
///
/// They are in the ECS so that they share the entity's fate, also through a snapshot.
#[derive(Component, Clone)]
pub(crate) struct UnknownComponents(pub(super) Arc<[(Arc<str>, Vec<u8>)]>);

impl UnknownComponents {
    pub fn first_name(&self) -> Option<&str> {
        self.0.first().map(|(name, _)| &**name)
    }
}

/// Whether a save holds this entity. Chunks come and go, and are saved by their coordinates instead.
pub(in crate::state) fn is_saved(types: &Types, world: &World, entity: Entity) -> bool {
    let defined = || types.components.iter().any(|kind| kind.defines() && kind.is_on(world, entity));
    world.get::<NeverSave>(entity).is_none()
        && world.get::<ChunkCoord>(entity).is_none()
        && (world.get::<UnknownComponents>(entity).is_some() || defined())
}

//! The components and messages of paged entities.

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::internal::paging::Place;
use serde::{Deserialize, Serialize};

/// Keeps an entity in memory, with all that is jointed to it and the rest of its hierarchy.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeverPage;

/// Marks the stand-in for a paged entity that a registered value refers to. It has the same [`Entity`] and
/// [`StableId`], and gets its components back when it is paged in. Despawning it despawns the paged entity.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paged {
    pub(super) region: Place,
}

/// Written by a system to have what [`Simulation::find_entity`](crate::Simulation::find_entity) does done before the
/// next step. A [`PageEvent`] answers it: `In`, `NotFound` or `Failed`.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
pub struct PageRequest(pub StableId);

/// An entity left memory or came back. Observers and journals see that as a removal or a spawn.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PageEvent {
    /// It was despawned, or left as a stand-in.
    Out {
        /// Its id.
        id: StableId,
        /// What it was.
        entity: Entity,
    },
    /// It is in memory.
    In {
        /// Its id.
        id: StableId,
        /// What it is now.
        entity: Entity,
    },
    /// No entity has the id of a [`PageRequest`].
    NotFound {
        /// That id.
        id: StableId,
    },
    /// Some entities stay paged. They are tried again when they are asked for, or come into range again.
    Failed(PageError),
}

/// Why paged entities could not be read. Their record stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("paged entities cannot be read: {detail}")]
#[non_exhaustive]
pub struct PageError {
    /// The record, and what is wrong with it or with the save.
    pub detail: String,
}

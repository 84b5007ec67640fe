//! Where a save is, how often it is written, and which of the user's types it holds.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::storage::Storage;
use crate::state::registry::{ComponentType, ResourceType, Role, Types, Uses};

/// The default of [`SaveConfig::small_up_to`].
pub(super) const SMALL_BYTES: u64 = 32 << 20;

/// What [`Simulation::open_save`](crate::Simulation::open_save) needs to know.
///
/// ```
/// use esker_physics::prelude::*;
///
/// #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
/// struct Health(u32);
///
/// # let folder = tempfile::tempdir()?;
/// let config = SaveConfig::new(&folder).every(300).component::<Health>("health");
/// assert_eq!(Simulation::new().open_save(config)?, SaveStart::New);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct SaveConfig {
    pub(super) dir: PathBuf,
    pub(super) every: u64,
    pub(super) registered: Types,
    pub(super) storage: Option<Arc<dyn Storage>>,
    pub(super) small: u64,
    pub(super) pages_entities: bool,
}

impl SaveConfig {
    /// A save in the folder `dir`, which is made if need be. It is written every 600 ticks.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        Self {
            dir: dir.as_ref().to_owned(),
            every: 600,
            registered: Types::default(),
            storage: None,
            small: SMALL_BYTES,
            pages_entities: false,
        }
    }

    /// A save in a storage of your own. Errors have `name` in place of a folder.
    pub fn with_storage(name: &str, storage: Arc<dyn Storage>) -> Self {
        Self { storage: Some(storage), ..Self::new(name) }
    }

    /// Sets the most bytes that a small save takes up: 32 MiB by default.
    ///
    /// A small save is checked whole on opening, and what it has paged is read back into memory on closing. A large one
    /// is checked record by record as it is read, and what it has paged stays in its file.
    pub fn small_up_to(self, bytes: u64) -> Self {
        Self { small: bytes, ..self }
    }

    /// Lets frozen entities that are far from every anchor leave memory too. See [`paging`](crate::paging).
    pub fn page_entities(self) -> Self {
        Self { pages_entities: true, ..self }
    }

    /// Saves every `ticks` ticks, or as soon after as the last save is written. Zero saves only on request and on exit.
    pub fn every(self, ticks: u64) -> Self {
        Self { every: ticks, ..self }
    }

    /// Saves each entity that has a `T`, and stores its `T` under `name`, which must stay the same from run to run.
    ///
    /// Every [`Entity`] inside the value names the same entity after a resume.
    pub fn component<T: Component + Clone + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.registered.components.push(ComponentType::new::<T>(name, Uses::SAVED, Role::Defines));
        self
    }

    /// Saves the resource `T` under `name`, which must stay the same from run to run.
    pub fn resource<T: Resource + Clone + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.registered.resources.push(ResourceType::new::<T>(name, Uses::SAVED));
        self
    }
}

impl fmt::Debug for SaveConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaveConfig").field("dir", &self.dir).field("every", &self.every).finish_non_exhaustive()
    }
}

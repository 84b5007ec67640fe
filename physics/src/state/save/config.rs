//! Where a save is, how often it is written, and which of the user's types it holds.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use esker_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::SaveError;
use super::format::OWN_PREFIX;
use super::kinds::{ComponentKind, ResourceKind, TypeRegistry};
use crate::state::catalog::Role;

/// Keeps an entity out of saves. Resuming a save leaves such an entity in place.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NeverSave;

/// What [`Simulation::open_save`](crate::Simulation::open_save) needs to know.
#[derive(Clone)]
#[must_use]
pub struct SaveConfig {
    pub(super) dir: PathBuf,
    pub(super) every: u64,
    registered: TypeRegistry,
}

impl SaveConfig {
    /// A save in the folder `dir`, which is made if need be. It is written every 600 ticks.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        Self { dir: dir.as_ref().to_owned(), every: 600, registered: TypeRegistry::default() }
    }

    /// Saves every `ticks` ticks, or as soon after as the last save is written. Zero saves only on request and on exit.
    pub fn every(self, ticks: u64) -> Self {
        Self { every: ticks, ..self }
    }

    /// Saves each entity that has a `T`, and stores its `T` under `name`, which must stay the same from run to run.
    ///
    /// Every [`Entity`] inside the value names the same entity after a resume.
    pub fn component<T: Component + Clone + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.registered.components.push(ComponentKind::new::<T>(name, Role::Defines));
        self
    }

    /// Saves the resource `T` under `name`, which must stay the same from run to run.
    pub fn resource<T: Resource + Clone + Serialize + DeserializeOwned>(mut self, name: &str) -> Self {
        self.registered.resources.push(ResourceKind::new::<T>(name));
        self
    }

    /// Esker's own types, then the user's.
    pub(super) fn kinds(&self) -> Result<TypeRegistry, SaveError> {
        check_names(self.registered.components.iter().map(ComponentKind::name))?;
        check_names(self.registered.resources.iter().map(|kind| &*kind.name))?;
        let mut kinds = TypeRegistry::own();
        kinds.components.extend_from_slice(&self.registered.components);
        kinds.resources.extend_from_slice(&self.registered.resources);
        Ok(kinds)
    }
}

fn check_names<'a>(names: impl Iterator<Item = &'a str>) -> Result<(), SaveError> {
    let mut seen = BTreeSet::new();
    for name in names {
        let reason = if name.is_empty() {
            "it is empty"
        } else if name.starts_with(OWN_PREFIX) {
            "names that start with \"esker.\" are Esker's own"
        } else if !seen.insert(name) {
            "it is registered twice"
        } else {
            continue;
        };
        return Err(SaveError::InvalidName { name: name.to_owned(), reason });
    }
    Ok(())
}

impl fmt::Debug for SaveConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SaveConfig").field("dir", &self.dir).field("every", &self.every).finish_non_exhaustive()
    }
}

//! The one list of types that saves, snapshots, the hash and replication cover.

mod component;
mod resource;
mod uses;

use std::any::TypeId;
use std::collections::BTreeSet;
use std::fmt;
use std::hash::Hasher;

use esker_ecs::internal::SnapshotRegistry;
use esker_ecs::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

#[cfg(feature = "save")]
pub(super) use component::Rows;
pub use component::{ComponentType, ComponentWatch};
pub(super) use component::{Put, Role};
#[cfg(feature = "save")]
pub(super) use resource::{Insertion, Value};
pub use resource::{ResourceType, ResourceWatch};
pub use uses::Uses;

use super::hash::Hashed;
use crate::simulation::Simulation;

/// Starts the name of each of Esker's own types.
const OWN_PREFIX: &str = "esker.";

/// Why a type was not registered. The registry is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a type cannot be registered under the name {name:?}: {reason}")]
#[non_exhaustive]
pub struct RegistryError {
    /// The name.
    pub name: String,
    /// What stands in the way.
    pub reason: &'static str,
}

/// A value that could not be turned into bytes, or bytes that are no value of their type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name:?} {detail}")]
#[non_exhaustive]
pub struct ValueError {
    /// The name that the type is registered under.
    pub name: String,
    /// Whether it was being read or written, and what serde said.
    pub detail: String,
}

impl ValueError {
    pub(super) fn unwritable(name: &str, cause: impl fmt::Display) -> Self {
        Self { name: name.to_owned(), detail: format!("cannot be written: {cause}") }
    }

    pub(super) fn unfit(name: &str, cause: impl fmt::Display) -> Self {
        Self { name: name.to_owned(), detail: format!("does not fit its type: {cause}") }
    }
}

/// What a component's entry and a resource's have in common.
#[derive(Clone)]
pub(super) struct Label {
    name: std::sync::Arc<str>,
    type_id: TypeId,
    uses: Uses,
}

impl Label {
    fn new<T: 'static>(name: &str, uses: Uses) -> Self {
        Self { name: name.into(), type_id: TypeId::of::<T>(), uses }
    }
}

/// Types by name, in the order in which they were registered.
#[derive(Clone, Default)]
pub(super) struct Types {
    pub components: Vec<ComponentType>,
    pub resources: Vec<ResourceType>,
}

/// The types of one simulation that have a name, and what each is used for.
#[derive(Default)]
pub struct Registry {
    named: Types,
    /// Those that the open save's `SaveConfig` adds, for as long as it is open.
    configured: Option<Types>,
    rolled_back: SnapshotRegistry,
    hashed: Hashed,
}

impl Registry {
    /// The components that have any of these uses, in the order of their names.
    pub fn components(&self, uses: Uses) -> Vec<ComponentType> {
        let mut found = Vec::from_iter(self.all_components().filter(|kind| kind.uses().intersects(uses)).cloned());
        found.sort_by(|a, b| a.name().cmp(b.name()));
        found.dedup_by(|a, b| a.name() == b.name());
        found
    }

    /// The resources that have any of these uses, in the order of their names.
    pub fn resources(&self, uses: Uses) -> Vec<ResourceType> {
        let mut found = Vec::from_iter(self.all_resources().filter(|kind| kind.uses().intersects(uses)).cloned());
        found.sort_by(|a, b| a.name().cmp(b.name()));
        found.dedup_by(|a, b| a.name() == b.name());
        found
    }

    /// The entry of a component, which may be one of Esker's own.
    pub fn component_of<T: Component>(&self) -> Option<ComponentType> {
        self.all_components().find(|kind| kind.type_id() == TypeId::of::<T>()).cloned()
    }

    /// The entry of a resource, which may be one of Esker's own.
    pub fn resource_of<R: Resource>(&self) -> Option<ResourceType> {
        self.all_resources().find(|kind| kind.type_id() == TypeId::of::<R>()).cloned()
    }

    /// A hash of the names that have any of these uses. It is the same in every process, and in any order of registering.
    pub fn fingerprint(&self, uses: Uses) -> u64 {
        let (mut hasher, components, resources) = (XxHash3_64::new(), self.components(uses), self.resources(uses));
        // No name is empty, and no text holds the byte that ends each.
        for name in
            components.iter().map(ComponentType::name).chain([""]).chain(resources.iter().map(ResourceType::name))
        {
            hasher.write(name.as_bytes());
            hasher.write(&[0xff]);
        }
        hasher.finish()
    }

    fn all_components(&self) -> impl Iterator<Item = &ComponentType> {
        self.named.components.iter().chain(self.configured.iter().flat_map(|types| &types.components))
    }

    fn all_resources(&self) -> impl Iterator<Item = &ResourceType> {
        self.named.resources.iter().chain(self.configured.iter().flat_map(|types| &types.resources))
    }

    /// The types that saves and groups hold: Esker's own, then the user's.
    pub(super) fn saved(&self) -> Types {
        let mut seen = BTreeSet::new();
        let mut is_new = |of_resource, label: &Label| {
            label.uses.contains(Uses::SAVED) && seen.insert((of_resource, label.name.clone()))
        };
        Types {
            components: self.all_components().filter(|kind| is_new(false, kind.label())).cloned().collect(),
            resources: self.all_resources().filter(|kind| is_new(true, kind.label())).cloned().collect(),
        }
    }

    /// Adds the types of a `SaveConfig` until [`Self::close_save`]. No other type can be marked as saved until then.
    #[cfg(feature = "save")]
    pub(super) fn open_save(&mut self, types: Types) -> Result<(), RegistryError> {
        check_configured(&types.components, &self.named.components, ComponentType::label)?;
        check_configured(&types.resources, &self.named.resources, ResourceType::label)?;
        self.configured = Some(types);
        Ok(())
    }

    #[cfg(feature = "save")]
    pub(super) fn close_save(&mut self) {
        self.configured = None;
    }

    /// Enters a component under a name that has been checked.
    pub(super) fn add_component<T: Component + Clone + Serialize>(&mut self, kind: ComponentType) {
        if kind.uses().contains(Uses::ROLLED_BACK) {
            self.rolled_back.register_component::<T>();
        }
        if kind.uses().contains(Uses::HASHED) {
            self.hashed.add_component::<T>();
        }
        self.name_component(kind);
    }

    /// The same for a component whose snapshots and hash are arranged apart.
    pub(super) fn name_component(&mut self, kind: ComponentType) {
        match self.named.components.iter_mut().find(|known| known.name() == kind.name()) {
            Some(known) => known.add_uses(kind.uses()),
            None => self.named.components.push(kind),
        }
    }

    /// Enters a resource under a name that has been checked.
    pub(super) fn add_resource<R: Resource + Clone + Serialize>(&mut self, kind: ResourceType) {
        if kind.uses().contains(Uses::ROLLED_BACK) {
            self.rolled_back.register_resource::<R>();
        }
        if kind.uses().contains(Uses::HASHED) {
            self.hashed.add_resource::<R>();
        }
        match self.named.resources.iter_mut().find(|known| known.name() == kind.name()) {
            Some(known) => known.add_uses(kind.uses()),
            None => self.named.resources.push(kind),
        }
    }

    /// What snapshots cover, which needs no name.
    pub(super) fn rolled_back(&mut self) -> &mut SnapshotRegistry {
        &mut self.rolled_back
    }

    /// What the hash covers, which needs no name.
    pub(super) fn hashed(&self) -> &Hashed {
        &self.hashed
    }

    pub(super) fn hashed_mut(&mut self) -> &mut Hashed {
        &mut self.hashed
    }

    fn check<'a>(&self, new: &Label, known: impl Iterator<Item = &'a Label>) -> Result<(), RegistryError> {
        let known = Vec::from_iter(known.filter(|known| known.name == new.name || known.type_id == new.type_id));
        let same = known.iter().find(|known| known.name == new.name && known.type_id == new.type_id);
        let is_saved = |label: &Label| label.uses.contains(Uses::SAVED);
        if same.is_none() {
            check_name(&new.name)?;
        }
        let reason = if same.is_none() && known.iter().any(|known| known.name == new.name) {
            "another type has that name"
        } else if same.is_none() && !known.is_empty() {
            "the type is registered under another name"
        } else if self.configured.is_some() && is_saved(new) && !known.iter().any(|known| is_saved(known)) {
            "a saved type must be registered before the save is opened"
        } else {
            return Ok(());
        };
        Err(RegistryError { name: new.name.to_string(), reason })
    }
}

fn check_name(name: &str) -> Result<(), RegistryError> {
    let reason = if name.is_empty() {
        "it is empty"
    } else if name.starts_with(OWN_PREFIX) {
        "names that start with \"esker.\" are Esker's own"
    } else {
        return Ok(());
    };
    Err(RegistryError { name: name.to_owned(), reason })
}

/// A `SaveConfig` may repeat a type that is `known`, and may give it a second name.
#[cfg(feature = "save")]
fn check_configured<T>(new: &[T], known: &[T], label: fn(&T) -> &Label) -> Result<(), RegistryError> {
    let namesake = |list: &[T], own: &Label| list.iter().map(label).find(|other| other.name == own.name).cloned();
    for (index, own) in new.iter().map(label).enumerate() {
        check_name(&own.name)?;
        if namesake(&new[..index], own).is_some()
            || namesake(known, own).is_some_and(|other| other.type_id != own.type_id)
        {
            return Err(RegistryError { name: own.name.to_string(), reason: "it is registered twice" });
        }
    }
    Ok(())
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (components, resources) = (self.components(Uses::ALL), self.resources(Uses::ALL));
        f.debug_struct("Registry").field("components", &components).field("resources", &resources).finish()
    }
}

impl Simulation {
    /// Registers a component for these uses, under a name that must stay the same from run to run.
    ///
    /// Registering the same type under the same name again adds uses.
    ///
    /// ```
    /// use esker_physics::prelude::*;
    /// use esker_physics::registry::Uses;
    ///
    /// #[derive(Component, Clone, serde::Serialize, serde::Deserialize)]
    /// struct Health(u32);
    ///
    /// let mut sim = Simulation::new();
    /// sim.register_component::<Health>("health", Uses::SAVED | Uses::ROLLED_BACK)?;
    /// # Ok::<(), esker_physics::registry::RegistryError>(())
    /// ```
    ///
    /// # Errors
    /// If the name is empty, starts with `esker.` or is another type's, if the type has another name, or if it is to be
    /// saved and a save is open already.
    pub fn register_component<T: Component + Clone + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        uses: Uses,
    ) -> Result<(), RegistryError> {
        let (registry, kind) = (&mut self.persistence.registry, ComponentType::new::<T>(name, uses, Role::Defines));
        registry.check(kind.label(), registry.all_components().map(ComponentType::label))?;
        registry.add_component::<T>(kind);
        Ok(())
    }

    /// Registers a resource, as [`Self::register_component`] does a component.
    ///
    /// # Errors
    /// The same. Components and resources have separate names.
    pub fn register_resource<R: Resource + Clone + Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        uses: Uses,
    ) -> Result<(), RegistryError> {
        let (registry, kind) = (&mut self.persistence.registry, ResourceType::new::<R>(name, uses));
        registry.check(kind.label(), registry.all_resources().map(ResourceType::label))?;
        registry.add_resource::<R>(kind);
        Ok(())
    }

    /// The registered types, Esker's own among them.
    pub fn registry(&self) -> &Registry {
        &self.persistence.registry
    }
}

//! A registered component, erased to the few functions that saves, groups and replication need.

use std::any::TypeId;
use std::fmt;

use esker_ecs::internal::list_matches;
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sync_wrapper::SyncWrapper;

use super::{Label, Uses, ValueError};
use crate::state::encoding::{self, Encoded, Translation};
use crate::sync::Substitutes;

/// What a component means to a save.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::state) enum Role {
    /// An entity that has it is saved.
    Defines,
    /// It is saved on an entity that is saved anyway.
    Accompanies,
}

/// Copies of some entities' components, which encode themselves when called. `None` stands for a removal.
#[cfg(feature = "save")]
pub(in crate::state) type Rows = Box<dyn FnOnce(&mut dyn FnMut(Entity, Option<Encoded>)) + Send>;

/// A decoded component, which puts itself on an entity when called, unless an observer has despawned that.
pub(in crate::state) type Put = Box<dyn FnOnce(&mut World, Entity)>;

/// What a component is stored as.
trait Form<T> {
    type Stored: Serialize + DeserializeOwned + Send + 'static;

    fn of(component: &T) -> Self::Stored;

    fn component(world: &World, stored: Self::Stored) -> Option<T>;
}

struct Itself;

impl<T: Component + Clone + Serialize + DeserializeOwned> Form<T> for Itself {
    type Stored = T;

    fn of(component: &T) -> T {
        component.clone()
    }

    fn component(_: &World, stored: T) -> Option<T> {
        Some(stored)
    }
}

struct Parent;

impl Form<ChildOf> for Parent {
    type Stored = Entity;

    fn of(child_of: &ChildOf) -> Entity {
        child_of.parent()
    }

    fn component(world: &World, parent: Entity) -> Option<ChildOf> {
        world.contains(parent).then_some(ChildOf(parent))
    }
}

/// A registered component, for code that does not know its type.
#[derive(Clone)]
pub struct ComponentType {
    label: Label,
    role: Role,
    is_on: fn(&World, Entity) -> bool,
    watch: fn(&mut World) -> ComponentWatch,
    #[cfg(feature = "save")]
    copy: fn(&World, &Substitutes, &[Entity]) -> Rows,
    /// The flag asks for the bytes to be read back.
    encode: fn(&World, &Substitutes, Entity, bool) -> Option<Encoded>,
    decode: fn(&[u8]) -> Result<Put, String>,
    remove: fn(&mut World, Entity),
}

impl ComponentType {
    pub(in crate::state) fn new<T: Component + Clone + Serialize + DeserializeOwned>(
        name: &str,
        uses: Uses,
        role: Role,
    ) -> Self {
        Self::with_form::<T, Itself>(name, uses, role)
    }

    pub(in crate::state) fn child_of(name: &str, uses: Uses) -> Self {
        Self::with_form::<ChildOf, Parent>(name, uses, Role::Accompanies)
    }

    fn with_form<T: Component, F: Form<T> + 'static>(name: &str, uses: Uses, role: Role) -> Self {
        Self {
            label: Label::new::<T>(name, uses),
            role,
            is_on: |world, entity| world.get::<T>(entity).is_some(),
            watch: ComponentWatch::of::<T>,
            #[cfg(feature = "save")]
            copy: |world, substitutes, entities| {
                let copies =
                    Vec::from_iter(entities.iter().map(|&entity| (entity, substitutes.get(world, entity).map(F::of))));
                Box::new(move |put| {
                    for (entity, copy) in copies {
                        put(entity, copy.as_ref().map(encoding::encode_checked));
                    }
                })
            },
            encode: |world, substitutes, entity, checked| {
                let stored = F::of(substitutes.get(world, entity)?);
                Some(if checked { encoding::encode_checked(&stored) } else { encoding::encode(&stored) })
            },
            decode: |bytes| {
                let stored = encoding::decode(bytes)?;
                Ok(Box::new(|world, entity| {
                    if let (Some(component), Ok(mut entity)) =
                        (F::component(world, stored), world.get_entity_mut(entity))
                    {
                        entity.insert(component);
                    }
                }))
            },
            remove: |world, entity| _ = world.entity_mut(entity).remove::<T>(),
        }
    }

    /// The name that it is registered under.
    pub fn name(&self) -> &str {
        &self.label.name
    }

    /// The type of the component.
    pub fn type_id(&self) -> TypeId {
        self.label.type_id
    }

    /// What it is registered for.
    pub fn uses(&self) -> Uses {
        self.label.uses
    }

    /// Whether the entity has one.
    pub fn is_on(&self, world: &World, entity: Entity) -> bool {
        (self.is_on)(world, entity)
    }

    /// Follows the writes to it in `world`, and its removals.
    pub fn watch(&self, world: &mut World) -> ComponentWatch {
        (self.watch)(world)
    }

    /// The entity's component as MessagePack, if it has one. Each [`Entity`] inside goes by its [`StableId`], and is
    /// given one if need be.
    ///
    /// # Errors
    /// If the value refuses to be serialized.
    pub fn encode(&self, world: &mut World, entity: Entity) -> Result<Option<Vec<u8>>, ValueError> {
        let write = |world: &World| self.write(world, &Substitutes::default(), entity, false);
        Translation::new().write_with_ids(world, write).transpose()
    }

    /// Gives the entity, if it exists, the component that [`Self::encode`] wrote. `resolve` is asked once for each id
    /// inside. A reference to an entity that did not exist comes back as an id that no entity has.
    ///
    /// # Errors
    /// If the bytes are no value of the type. Nothing is then changed, and `resolve` is not called.
    pub fn insert(
        &self,
        world: &mut World,
        entity: Entity,
        bytes: &[u8],
        mut resolve: impl FnMut(&mut World, StableId) -> Entity,
    ) -> Result<(), ValueError> {
        let put = Translation::new().read_with_ids(|| self.read(bytes), |id| Some(resolve(world, id)))?;
        put(world, entity);
        Ok(())
    }

    /// Removes the entity's component, if it has one.
    pub fn remove(&self, world: &mut World, entity: Entity) {
        if self.is_on(world, entity) {
            (self.remove)(world, entity);
        }
    }

    pub(super) fn label(&self) -> &Label {
        &self.label
    }

    pub(super) fn add_uses(&mut self, uses: Uses) {
        self.label.uses = self.label.uses | uses;
    }

    /// Whether it is one of Esker's own, whose values can always be read back.
    pub(in crate::state) fn is_own(&self) -> bool {
        self.name().starts_with(super::OWN_PREFIX)
    }

    #[cfg_attr(not(feature = "save"), expect(dead_code))]
    pub(in crate::state) fn defines(&self) -> bool {
        self.role == Role::Defines
    }

    #[cfg(feature = "save")]
    pub(in crate::state) fn copy(&self, world: &World, substitutes: &Substitutes, entities: &[Entity]) -> Rows {
        (self.copy)(world, substitutes, entities)
    }

    /// Entities go by whatever names are in force.
    pub(in crate::state) fn write(
        &self,
        world: &World,
        substitutes: &Substitutes,
        entity: Entity,
        checked: bool,
    ) -> Option<Result<Vec<u8>, ValueError>> {
        let encoded = (self.encode)(world, substitutes, entity, checked)?;
        Some(encoded.map_err(|cause| ValueError::unwritable(self.name(), cause)))
    }

    pub(in crate::state) fn read(&self, bytes: &[u8]) -> Result<Put, ValueError> {
        (self.decode)(bytes).map_err(|cause| ValueError::unfit(self.name(), cause))
    }
}

impl fmt::Debug for ComponentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

/// Cursors on one component's stamps and journal. The journal keeps each removal until it is read.
pub struct ComponentWatch(SyncWrapper<Box<dyn AnyCursors>>);

impl ComponentWatch {
    #[cold]
    pub(in crate::state) fn of<T: Component>(world: &mut World) -> Self {
        let cursors = Cursors::<T> { stamps: SystemState::new(world), journal: SystemState::new(world) };
        Self(SyncWrapper::new(Box::new(cursors)))
    }

    /// Adds the entities whose component was written since the last call. The first call adds all that have one.
    pub fn written(&mut self, world: &World, list: &mut Vec<Entity>) {
        self.0.get_mut().written(world, list);
    }

    /// Adds the entities that lost theirs since the last call, oldest first. They may have one again.
    pub fn removed(&mut self, world: &World, list: &mut Vec<Entity>) {
        self.0.get_mut().removed(world, list);
    }
}

impl fmt::Debug for ComponentWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ComponentWatch").finish_non_exhaustive()
    }
}

trait AnyCursors: Send {
    fn written(&mut self, world: &World, list: &mut Vec<Entity>);

    fn removed(&mut self, world: &World, list: &mut Vec<Entity>);
}

struct Cursors<T: Component> {
    stamps: SystemState<Query<'static, 'static, Entity, Changed<T>>>,
    journal: SystemState<RemovedComponents<'static, 'static, T>>,
}

impl<T: Component> AnyCursors for Cursors<T> {
    fn written(&mut self, world: &World, list: &mut Vec<Entity>) {
        list_matches(self.stamps.get(world), list);
    }

    fn removed(&mut self, world: &World, list: &mut Vec<Entity>) {
        list.extend(self.journal.get(world).read());
    }
}

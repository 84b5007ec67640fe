//! The saved types, each erased to the few functions that saving and resuming need.

use std::any::TypeId;
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::blocks::Blocks;
use esker_voxel::{ChunkCoord, NpcIdCounter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::NeverSave;
use super::format::{self, COMPONENT_PREFIX, Encoded};
use crate::state::catalog::{self, Role, Visitor};
use crate::sync::Substitutes;

/// Copies of some entities' components, which encode themselves when called. `None` stands for a removal.
pub(super) type Rows = Box<dyn FnOnce(&mut dyn FnMut(Entity, Option<Encoded>)) + Send>;

/// A copy of a resource, which encodes itself when called.
pub(super) type Value = Box<dyn FnOnce() -> Encoded + Send>;

/// Decoded values, which put themselves into the world when called.
pub(super) type Insertion = Box<dyn FnOnce(&mut World)>;

/// An entity's components that this program has not registered: each one's table, and its bytes.
///
/// They are in the ECS so that they share the entity's fate, also through a snapshot.
#[derive(Component, Clone)]
pub(crate) struct UnknownComponents(pub(super) Arc<[(Arc<str>, Vec<u8>)]>);

#[derive(Clone, Default)]
pub(super) struct TypeRegistry {
    pub components: Vec<ComponentKind>,
    pub resources: Vec<ResourceKind>,
}

impl TypeRegistry {
    pub fn own() -> Self {
        let mut kinds = Self::default();
        catalog::visit(&mut kinds);
        kinds.components.push(ComponentKind::with_form::<ChildOf, Parent>("esker.ChildOf", Role::Accompanies));
        kinds.resources.push(ResourceKind::new::<NpcIdCounter>("esker.NpcIdCounter"));
        // Merged, so that a material which a later version of the game adds keeps its block.
        let merge = |bytes: &[u8]| -> Decoded {
            let saved: Blocks = format::decode(bytes)?;
            Ok(Box::new(move |world| world.resource_mut::<Blocks>().merge(&saved)))
        };
        kinds.resources.push(ResourceKind { decode: merge, ..ResourceKind::new::<Blocks>("esker.Blocks") });
        kinds
    }

    /// Whether a save holds this entity. Chunks come and go, and are saved by their coordinates instead.
    pub fn saves(&self, world: &World, entity: Entity) -> bool {
        let defined = || self.components.iter().any(|kind| kind.role == Role::Defines && (kind.is_on)(world, entity));
        !is_on::<NeverSave>(world, entity)
            && !is_on::<ChunkCoord>(world, entity)
            && (is_on::<UnknownComponents>(world, entity) || defined())
    }
}

impl Visitor for TypeRegistry {
    fn component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self, name: &'static str, role: Role) {
        self.components.push(ComponentKind::new::<T>(name, role));
    }
}

/// What a component is stored as.
trait Form<T> {
    type Stored: Serialize + DeserializeOwned + Send + 'static;

    fn of(component: &T) -> Self::Stored;

    fn insert(world: &mut World, entity: Entity, stored: Self::Stored);
}

struct Itself;

impl<T: Component + Clone + Serialize + DeserializeOwned> Form<T> for Itself {
    type Stored = T;

    fn of(component: &T) -> T {
        component.clone()
    }

    fn insert(world: &mut World, entity: Entity, stored: T) {
        world.entity_mut(entity).insert(stored);
    }
}

struct Parent;

impl Form<ChildOf> for Parent {
    type Stored = Entity;

    fn of(child_of: &ChildOf) -> Entity {
        child_of.parent()
    }

    fn insert(world: &mut World, entity: Entity, parent: Entity) {
        if world.contains(parent) {
            world.entity_mut(entity).insert(ChildOf(parent));
        }
    }
}

type Decoded = Result<Insertion, String>;

/// An entity, and the bytes of one of its components.
pub(super) type Row = (Entity, Vec<u8>);

#[derive(Clone)]
pub(super) struct ComponentKind {
    pub table: Arc<str>,
    pub type_id: TypeId,
    pub role: Role,
    is_on: fn(&World, Entity) -> bool,
    pub watch: fn(&mut World) -> Box<dyn Watch>,
    pub copy: fn(&World, &Substitutes, &[Entity]) -> Rows,
    pub decode: fn(&[Row]) -> Decoded,
    pub remove: fn(&mut World, Entity),
}

impl ComponentKind {
    pub fn new<T: Component + Clone + Serialize + DeserializeOwned>(name: &str, role: Role) -> Self {
        Self::with_form::<T, Itself>(name, role)
    }

    fn with_form<T: Component, F: Form<T> + 'static>(name: &str, role: Role) -> Self {
        Self {
            table: format!("{COMPONENT_PREFIX}{name}").into(),
            type_id: TypeId::of::<T>(),
            role,
            is_on: is_on::<T>,
            watch: watch::<T>,
            copy: |world, substitutes, entities| {
                let copies =
                    Vec::from_iter(entities.iter().map(|&entity| (entity, substitutes.get(world, entity).map(F::of))));
                Box::new(move |put| {
                    copies.into_iter().for_each(|(entity, copy)| put(entity, copy.as_ref().map(format::encode)))
                })
            },
            decode: |rows| {
                let values = rows.iter().map(|(entity, bytes)| Ok((*entity, format::decode(bytes)?)));
                let values: Vec<(Entity, F::Stored)> = values.collect::<Result<_, String>>()?;
                Ok(Box::new(|world| values.into_iter().for_each(|(entity, value)| F::insert(world, entity, value))))
            },
            remove: |world, entity| _ = world.entity_mut(entity).remove::<T>(),
        }
    }

    pub fn name(&self) -> &str {
        &self.table[COMPONENT_PREFIX.len()..]
    }

    pub fn is_on(&self, world: &World, entity: Entity) -> bool {
        (self.is_on)(world, entity)
    }
}

fn is_on<T: Component>(world: &World, entity: Entity) -> bool {
    world.get::<T>(entity).is_some()
}

/// Cursors on one component type's stamps and journal.
pub(super) trait Watch: Send {
    /// Lists the entities whose component was written since the last call. The first call lists all that have one.
    fn written(&mut self, world: &World, list: &mut Vec<Entity>);

    fn removed(&mut self, world: &World, visit: &mut dyn FnMut(Entity));
}

struct Cursors<T: Component> {
    stamps: SystemState<Query<'static, 'static, Entity, Changed<T>>>,
    journal: SystemState<RemovedComponents<'static, 'static, T>>,
}

pub(super) fn watch<T: Component>(world: &mut World) -> Box<dyn Watch> {
    Box::new(Cursors::<T> { stamps: SystemState::new(world), journal: SystemState::new(world) })
}

impl<T: Component> Watch for Cursors<T> {
    fn written(&mut self, world: &World, list: &mut Vec<Entity>) {
        self.stamps.get(world).iter().for_each(|entity| list.push(entity));
    }

    fn removed(&mut self, world: &World, visit: &mut dyn FnMut(Entity)) {
        self.journal.get(world).read().for_each(visit);
    }
}

/// Gives a copy of a resource if it changed since the last call, and `Some(None)` if it was removed.
pub(super) type ResourceWatch = Box<dyn FnMut(&World) -> Option<Option<Value>> + Send>;

#[derive(Clone)]
pub(super) struct ResourceKind {
    pub name: Arc<str>,
    pub watch: fn(&mut World) -> ResourceWatch,
    pub decode: fn(&[u8]) -> Decoded,
}

impl ResourceKind {
    pub fn new<T: Resource + Clone + Serialize + DeserializeOwned>(name: &str) -> Self {
        Self {
            name: name.into(),
            watch: watch_resource::<T>,
            decode: |bytes| {
                let value: T = format::decode(bytes)?;
                Ok(Box::new(|world| world.insert_resource(value)))
            },
        }
    }
}

fn watch_resource<T: Resource + Clone + Serialize + DeserializeOwned>(world: &mut World) -> ResourceWatch {
    let mut state = SystemState::<Option<Res<'static, T>>>::new(world);
    let mut absent = false;
    Box::new(move |world| {
        let resource = state.get(world);
        let was_absent = std::mem::replace(&mut absent, resource.is_none());
        match resource {
            Some(resource) => (was_absent || resource.is_changed()).then(|| {
                let copy = T::clone(&resource);
                Some(Box::new(move || format::encode(&copy)) as Value)
            }),
            None => (!was_absent).then_some(None),
        }
    })
}

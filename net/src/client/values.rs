//! Puts components and resources into the world, and mends those that name an entity when that arrives.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use super::memory::{Memory, OVERHEAD};
use crate::error::{Heard, malformed};
use crate::limits::MAX_VALUE;
use crate::schema::Schema;
use crate::wire;
use crate::wire::packed::Packed;

/// Where a value goes: its entity, unless it is a resource, and its kind.
pub(super) type Key = (Option<Entity>, u16);

struct Stored {
    cost: usize,
    /// Its bytes and the entities that they name, if they name any.
    mentions: Option<Box<(Bytes, Vec<StableId>)>>,
}

#[derive(Default)]
pub(super) struct Values {
    stored: BTreeMap<Key, Stored>,
    mentions: BTreeSet<(StableId, Key)>,
    /// Those that name an entity which has arrived since they were put in.
    outdated: BTreeSet<Key>,
}

impl Values {
    pub fn has(&self, key: Key) -> bool {
        self.stored.contains_key(&key)
    }

    pub fn put(
        &mut self,
        world: &mut World,
        schema: &Schema,
        memory: &mut Memory,
        key: Key,
        value: Option<Packed>,
    ) -> Heard {
        let kinds = if key.0.is_some() { schema.components.len() } else { schema.resources.len() };
        if usize::from(key.1) >= kinds {
            return Err(malformed("a value has no type"));
        }
        self.forget(memory, key);
        match value {
            Some(value) => self.insert(world, schema, memory, key, value.unpack(MAX_VALUE)?),
            None => {
                remove(world, schema, key);
                Ok(())
            }
        }
    }

    fn insert(&mut self, world: &mut World, schema: &Schema, memory: &mut Memory, key: Key, bytes: Bytes) -> Heard {
        let mut ids = Vec::new();
        let resolve = |world: &mut World, id: StableId| {
            ids.push(id);
            world.entity_with_id(id).unwrap_or_else(|| nobody(world))
        };
        match key {
            (Some(entity), Schema::BODY) => insert_body(world, entity, wire::decode("a body", &bytes)?),
            (Some(entity), kind) => {
                schema.components[usize::from(kind)].of.insert(world, entity, &bytes, resolve).map_err(malformed)?
            }
            (None, kind) => schema.resources[usize::from(kind)].of.insert(world, &bytes, resolve).map_err(malformed)?,
        }
        let cost = bytes.len() + OVERHEAD * (1 + ids.len());
        self.mentions.extend(ids.iter().map(|id| (*id, key)));
        // A copy, as the frame's bytes keep all that was read with them.
        let mentions = (!ids.is_empty()).then(|| Box::new((Bytes::copy_from_slice(&bytes), ids)));
        self.stored.insert(key, Stored { cost, mentions });
        memory.replace(0, cost)
    }

    fn forget(&mut self, memory: &mut Memory, key: Key) -> Option<Bytes> {
        let stored = self.stored.remove(&key)?;
        memory.free(stored.cost);
        let (bytes, ids) = *stored.mentions?;
        ids.into_iter().for_each(|id| _ = self.mentions.remove(&(id, key)));
        self.outdated.remove(&key);
        Some(bytes)
    }

    pub fn forget_entity(&mut self, memory: &mut Memory, entity: Entity) {
        let keys = Vec::from_iter(self.stored.range((Some(entity), 0)..=(Some(entity), u16::MAX)).map(|(key, _)| *key));
        keys.into_iter().for_each(|key| _ = self.forget(memory, key));
    }

    pub fn note_arrival(&mut self, id: StableId) {
        let mentions = self.mentions.range((id, (None, 0))..).take_while(|(other, _)| *other == id);
        self.outdated.extend(mentions.map(|(_, key)| *key));
    }

    pub fn mend(&mut self, world: &mut World, schema: &Schema, memory: &mut Memory) -> Heard {
        while let Some(key) = self.outdated.pop_first() {
            if let Some(bytes) = self.forget(memory, key) {
                self.insert(world, schema, memory, key, bytes)?;
            }
        }
        Ok(())
    }

    pub fn remove_resources(self, world: &mut World, schema: &Schema) {
        self.stored.into_keys().take_while(|key| key.0.is_none()).for_each(|key| remove(world, schema, key));
    }
}

/// An entity that does not exist, and is no other one. So the keys of a map stay apart.
fn nobody(world: &mut World) -> Entity {
    let entity = world.spawn_empty().id();
    world.despawn(entity);
    entity
}

fn remove(world: &mut World, schema: &Schema, (entity, kind): Key) {
    match (entity, usize::from(kind)) {
        (Some(entity), kind) => schema.components[kind].of.remove(world, entity),
        (None, kind) if !schema.resources[kind].required => schema.resources[kind].of.remove(world),
        (None, _) => {}
    }
}

/// The server moves it, so here it goes where it is put.
fn insert_body(world: &mut World, entity: Entity, mut body: PhysicsBody) {
    if body.body_type != PhysicsBodyType::Static {
        body.body_type = PhysicsBodyType::KinematicPositionBased;
    }
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.insert(body);
    }
}

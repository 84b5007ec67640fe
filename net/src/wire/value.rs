//! The game's inputs and messages as bytes, with the entities in them named by their stable ids.

use std::cell::RefCell;
use std::sync::Arc;

use bytes::Bytes;
use esker_physics::ecs::internal::{EntityNames, with_entity_names};
use esker_physics::prelude::*;
use esker_physics::registry::StableId;
use esker_physics::voxel::internal::reading_message_pack;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::limits::MAX_DEPTH;

/// The most bytes of one entity's name.
const ID_BYTES: usize = 21;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Value {
    /// The entities that it names. `None` is one that the sender cannot name.
    ids: Vec<Option<(u64, u64)>>,
    /// MessagePack, in which an entity is its place in `ids`.
    bytes: Bytes,
}

/// A value whose entities have yet to be named.
pub(crate) struct Unnamed {
    entities: Vec<Entity>,
    bytes: Bytes,
}

pub(crate) fn split(id: StableId) -> (u64, u64) {
    ((id.to_bits() >> 64) as u64, id.to_bits() as u64)
}

pub(crate) fn join((high, low): (u64, u64)) -> StableId {
    StableId::from_bits(u128::from(high) << 64 | u128::from(low))
}

struct Listed(RefCell<Vec<Entity>>);

impl EntityNames for Listed {
    fn name(&self, entity: Entity) -> (u64, u64) {
        self.0.borrow_mut().push(entity);
        (0, self.0.borrow().len() as u64 - 1)
    }

    fn entity(&self, (_, place): (u64, u64)) -> Entity {
        usize::try_from(place).ok().and_then(|place| self.0.borrow().get(place).copied()).unwrap_or(Entity::PLACEHOLDER)
    }
}

#[allow(clippy::arc_with_non_send_sync, reason = "names are taken in an `Arc`, and stay on this thread")]
fn with_list<R>(entities: Vec<Entity>, work: impl FnOnce() -> R) -> (R, Vec<Entity>) {
    let list = Arc::new(Listed(RefCell::new(entities)));
    (with_entity_names(list.clone(), work), list.0.take())
}

impl Unnamed {
    pub fn new(value: &impl Serialize) -> Result<Self, String> {
        let (bytes, entities) = with_list(Vec::new(), || rmp_serde::to_vec(value));
        Ok(Self { entities, bytes: bytes.map_err(|error| error.to_string())?.into() })
    }

    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// As [`Value::len`].
    pub fn len(&self) -> usize {
        self.bytes.len() + ID_BYTES * self.entities.len()
    }

    pub fn named(&self, mut id: impl FnMut(Entity) -> Option<StableId>) -> Value {
        Value { ids: self.entities.iter().map(|entity| id(*entity).map(split)).collect(), bytes: self.bytes.clone() }
    }
}

impl Value {
    /// The most bytes that it takes on the wire, beside two lengths.
    pub fn len(&self) -> usize {
        self.bytes.len() + ID_BYTES * self.ids.len()
    }

    /// The entities that it names. One that is not found is [`Entity::PLACEHOLDER`].
    pub fn entities(&self, find: impl Fn(StableId) -> Option<Entity>) -> Vec<Entity> {
        self.ids.iter().map(|id| id.map(join).and_then(&find).unwrap_or(Entity::PLACEHOLDER)).collect()
    }

    pub fn read<T: DeserializeOwned>(&self, entities: Vec<Entity>) -> Result<T, String> {
        let mut reader = rmp_serde::Deserializer::from_read_ref(&self.bytes);
        reader.set_max_depth(MAX_DEPTH);
        let (value, _) = with_list(entities, || reading_message_pack(|| T::deserialize(&mut reader)));
        value.map_err(|error| error.to_string())
    }
}

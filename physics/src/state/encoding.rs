//! Values as bytes, with each entity inside them replaced by a name that means something elsewhere.

use std::cell::RefCell;
use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::internal::{EntityNames, with_entity_names};
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::internal::reading_message_pack;
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

/// What is written in place of an entity: its name in a save, or elsewhere its stable id.
pub(super) type Name = (u64, u64);

/// The first half of the name of an entity that does not exist. No stable id has it.
const NOBODY: u64 = u64::MAX;

/// A value's bytes, or why it has none.
pub(super) type Encoded = Result<Vec<u8>, String>;

/// MessagePack, with fields and variants by name, so that a type can gain either.
pub(super) fn encode<T: Serialize>(value: &T) -> Encoded {
    let mut bytes = Vec::with_capacity(128);
    rmp_serde::encode::write_named(&mut bytes, value).map_err(|error| error.to_string())?;
    Ok(bytes)
}

/// Serde can write values that it cannot read. One of those would make a whole save unreadable, so it is refused.
pub(super) fn encode_checked<T: Serialize + DeserializeOwned>(value: &T) -> Encoded {
    let bytes = encode(value)?;
    decode::<T>(&bytes).map_err(|error| format!("it would not be read back: {error}"))?;
    Ok(bytes)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    reading_message_pack(|| rmp_serde::from_slice(bytes)).map_err(|error| error.to_string())
}

pub(super) fn name_of(id: StableId) -> Name {
    ((id.to_bits() >> 64) as u64, id.to_bits() as u64)
}

/// Gives `None` for the name of an entity that did not exist.
pub(super) fn id_in(name: Name) -> Option<StableId> {
    (name.0 != NOBODY).then(|| StableId::from_bits(u128::from(name.0) << 64 | u128::from(name.1)))
}

/// An id for a name that stands for no entity. Different names get different ones, so that the keys of a map stay apart.
pub(super) fn stray(name: Name) -> Entity {
    if name.1 == Entity::PLACEHOLDER.to_bits() {
        return Entity::PLACEHOLDER;
    }
    // A world would need 4,026 million entities at once to reach one of these indices.
    let hash = XxHash3_64::oneshot([name.0, name.1].map(u64::to_le_bytes).as_flattened());
    Entity::from_bits((hash | 1 << 63 | 0xf000_0000) & !1)
}

/// Translates the entities and names that it has been told of, and notes the others.
#[derive(Default)]
pub(super) struct Translation {
    names: RefCell<AHashMap<Entity, Name>>,
    entities: RefCell<AHashMap<Name, Entity>>,
    unnamed: RefCell<Vec<Entity>>,
    unresolved: RefCell<Vec<Name>>,
}

impl Translation {
    #[expect(clippy::arc_with_non_send_sync, reason = "`with_entity_names` takes an `Arc`")]
    pub fn new() -> Arc<Self> {
        Arc::new(Self::default())
    }

    pub fn add(&self, entity: Entity, name: Name) {
        self.names.borrow_mut().insert(entity, name);
        self.entities.borrow_mut().insert(name, entity);
    }

    /// The entities that have been given names, in order.
    #[cfg(feature = "save")]
    pub fn named(&self) -> Vec<Entity> {
        in_order(self.names.borrow().keys().copied().collect())
    }

    /// Runs `write`, and lists the entities that it met and that have no name.
    pub fn writing<R>(self: &Arc<Self>, write: impl FnOnce() -> R) -> (R, Vec<Entity>) {
        let result = with_entity_names(self.clone(), write);
        self.unresolved.take();
        (result, in_order(self.unnamed.take()))
    }

    /// Runs `read`, and lists the names that it met and that have no entity.
    pub fn reading<R>(self: &Arc<Self>, read: impl FnOnce() -> R) -> (R, Vec<Name>) {
        (with_entity_names(self.clone(), read), in_order(self.unresolved.take()))
    }

    /// Runs `write` with each entity going by its stable id. It runs again if it met one that had to be looked up.
    pub fn write_with_ids<R>(self: &Arc<Self>, world: &mut World, write: impl Fn(&World) -> R) -> R {
        let (result, mut unnamed) = self.writing(|| write(world));
        unnamed.retain(|&entity| world.stable_id(entity).inspect(|id| self.add(entity, name_of(*id))).is_some());
        if unnamed.is_empty() { result } else { self.writing(|| write(world)).0 }
    }

    /// The inverse of [`Self::write_with_ids`]. `resolve` hears of no id unless the bytes can be read.
    pub fn read_with_ids<R, E>(
        self: &Arc<Self>,
        read: impl Fn() -> Result<R, E>,
        mut resolve: impl FnMut(StableId) -> Option<Entity>,
    ) -> Result<R, E> {
        let (result, mut unresolved) = self.reading(&read);
        let value = result?;
        unresolved.retain(|&name| id_in(name).and_then(&mut resolve).inspect(|found| self.add(*found, name)).is_some());
        if unresolved.is_empty() { Ok(value) } else { self.reading(read).0 }
    }
}

fn in_order<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort_unstable();
    list.dedup();
    list
}

impl EntityNames for Translation {
    fn name(&self, entity: Entity) -> Name {
        self.names.borrow().get(&entity).copied().unwrap_or_else(|| {
            self.unnamed.borrow_mut().push(entity);
            (NOBODY, entity.to_bits())
        })
    }

    fn entity(&self, name: Name) -> Entity {
        self.entities.borrow().get(&name).copied().unwrap_or_else(|| {
            self.unresolved.borrow_mut().push(name);
            stray(name)
        })
    }
}

//! Entity ids through serde: as their bits, or by the names that a save gives them.

use std::cell::RefCell;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Entity;

/// Names for entities that hold from one run of a program to the next.
pub trait EntityNames {
    /// What is written in place of `entity`.
    fn name(&self, entity: Entity) -> (u64, u64);

    /// What is read in place of `name`.
    fn entity(&self, name: (u64, u64)) -> Entity;
}

thread_local! {
    static NAMES: RefCell<Option<Arc<dyn EntityNames>>> = const { RefCell::new(None) };
}

/// Runs `work`, during which every entity that this thread serializes or deserializes goes by its
/// name, however deep in a value it lies.
pub fn with_entity_names<R>(names: Arc<dyn EntityNames>, work: impl FnOnce() -> R) -> R {
    struct Outer(Option<Arc<dyn EntityNames>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            NAMES.set(self.0.take());
        }
    }

    let _outer = Outer(NAMES.replace(Some(names)));
    work()
}

impl Serialize for Entity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match NAMES.with_borrow(|names| names.as_ref().map(|names| names.name(*self))) {
            Some(name) => name.serialize(serializer),
            None => self.to_bits().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Entity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match NAMES.with_borrow(Clone::clone) {
            Some(names) => Ok(names.entity(Deserialize::deserialize(deserializer)?)),
            None => Self::try_from_bits(u64::deserialize(deserializer)?)
                .ok_or_else(|| D::Error::custom("no entity has these bits")),
        }
    }
}

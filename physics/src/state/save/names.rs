//! Translates between entities and the names that they have in a save.
//!
//! A name never changes, so a stored reference stays right without being read, even inside a value of a type that
//! this program does not know.

use std::cell::RefCell;
use std::collections::BTreeMap;

use ahash::AHashMap;
use esker_ecs::internal::EntityNames;
use esker_ecs::prelude::*;

use crate::state::encoding::Name;

/// The names of one run's entities.
#[derive(Default)]
pub(super) struct Names {
    pub run: u64,
    /// The entities that came from the save, and so are named after an earlier run.
    pub inherited: AHashMap<Entity, Name>,
}

/// The index comes first, so that entities come back in the order that they had.
fn id_of(entity: Entity) -> u64 {
    entity.to_bits().rotate_left(32)
}

impl EntityNames for Names {
    fn name(&self, entity: Entity) -> Name {
        self.inherited.get(&entity).copied().unwrap_or((self.run, id_of(entity)))
    }

    fn entity(&self, _: Name) -> Entity {
        Entity::PLACEHOLDER
    }
}

/// The entities that a save's names stand for, while it is read.
pub(super) struct Resolver {
    pub entities: BTreeMap<Name, Entity>,
    /// Each name that is not in the save gets an id that no entity has, and that no other name has.
    strays: RefCell<BTreeMap<Name, Entity>>,
}

impl Resolver {
    pub fn new(entities: BTreeMap<Name, Entity>) -> Self {
        Self { entities, strays: RefCell::default() }
    }

    /// The names for the run that resumes the save.
    pub fn names(&self, run: u64) -> Names {
        let strays = self.strays.borrow();
        Names { run, inherited: self.entities.iter().chain(&*strays).map(|(name, entity)| (*entity, *name)).collect() }
    }
}

impl EntityNames for Resolver {
    fn name(&self, entity: Entity) -> Name {
        (0, id_of(entity))
    }

    fn entity(&self, name: Name) -> Entity {
        if name.1 == id_of(Entity::PLACEHOLDER) {
            return Entity::PLACEHOLDER;
        }
        self.entities.get(&name).copied().unwrap_or_else(|| {
            let mut strays = self.strays.borrow_mut();
            let unused = Entity::from_bits(Entity::PLACEHOLDER.to_bits() - 1 - strays.len() as u64);
            *strays.entry(name).or_insert(unused)
        })
    }
}

//! Slots with generations, which give handles that outlast Rapier's own.

use std::ops::{Index, IndexMut};

use crate::shared_list::SharedList;

/// A slot. It is only kept for as long as its value is known to be there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(pub u32);

impl Id {
    pub const MIN: Self = Self(0);
    pub const MAX: Self = Self(u32::MAX);
}

/// A slot and the generation of its value. It never names a later value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub id: Id,
    generation: u32,
}

/// Its copies share the slots that neither has written.
#[derive(Clone)]
pub(crate) struct Arena<T> {
    slots: SharedList<(u32, Option<T>)>,
    free: SharedList<u32>,
}

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self { slots: SharedList::default(), free: SharedList::default() }
    }
}

impl<T: Clone> Arena<T> {
    pub fn insert(&mut self, value: T) -> Key {
        let id = Id(self.free.pop().unwrap_or_else(|| {
            self.slots.push((0, None));
            self.slots.len() as u32 - 1
        }));
        self.slots[id.0 as usize].1 = Some(value);
        self.key(id)
    }

    pub fn remove(&mut self, id: Id) -> T {
        self.renew(id);
        self.free.push(id.0);
        self.slots[id.0 as usize].1.take().expect("a slot is emptied once")
    }

    /// Gives the value a new key, and invalidates the old one.
    pub fn renew(&mut self, id: Id) -> Key {
        let generation = &mut self.slots[id.0 as usize].0;
        *generation = generation.wrapping_add(1);
        self.key(id)
    }

    pub fn key(&self, id: Id) -> Key {
        Key { id, generation: self.slots[id.0 as usize].0 }
    }

    pub fn get(&self, key: Key) -> Option<&T> {
        self.slots.get(key.id.0 as usize).filter(|slot| slot.0 == key.generation)?.1.as_ref()
    }

    pub fn contains(&self, id: Id) -> bool {
        self.slots.get(id.0 as usize).is_some_and(|slot| slot.1.is_some())
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &T)> {
        let slots = self.slots.iter().zip(0..);
        slots.filter_map(|((generation, value), id)| {
            Some((Key { id: Id(id), generation: *generation }, value.as_ref()?))
        })
    }

    /// At least each value that `other`, a copy, does not have in the same slot.
    pub fn unshared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Id, &'a T)> {
        self.slots
            .unshared_with(&other.slots)
            .filter_map(|index| Some((Id(index as u32), self.slots[index].1.as_ref()?)))
    }
}

impl<T> Index<Id> for Arena<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        self.slots[id.0 as usize].1.as_ref().expect("an id is dropped with its value")
    }
}

impl<T: Clone> IndexMut<Id> for Arena<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        self.slots[id.0 as usize].1.as_mut().expect("an id is dropped with its value")
    }
}

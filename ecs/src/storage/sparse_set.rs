//! The sparse set: which entities a column holds, and in which slots.

use super::{Order, slack};
use crate::Entity;

const PAGE: usize = 512;

/// Holding the generation here spares a lookup the cache miss of the dense list.
#[derive(Clone, Copy)]
struct Entry {
    /// Zero if the index is not listed.
    generation: u32,
    slot: u32,
}

const VACANT: Entry = Entry { generation: 0, slot: 0 };

/// A paged index from entity to slot, and the dense list from slot to entity.
///
/// No entity is listed twice. Queries rely on that to hand out mutable references.
#[derive(Default)]
pub struct SparseSet {
    pages: Vec<Option<Box<[Entry; PAGE]>>>,
    entities: Vec<Entity>,
    /// Grows whenever a slot loses its entity. While it stands still, the list only gets longer.
    moves: u64,
    pub(crate) order: Order,
}

impl SparseSet {
    #[inline]
    pub(crate) fn entities(&self) -> &[Entity] {
        &self.entities
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entities.len()
    }

    #[inline]
    pub(crate) fn moves(&self) -> u64 {
        self.moves
    }

    #[inline]
    pub(crate) fn slot(&self, entity: Entity) -> Option<usize> {
        let index = entity.index() as usize;
        let entry = self.pages.get(index / PAGE)?.as_ref()?[index % PAGE];
        (entry.generation == entity.generation()).then_some(entry.slot as usize)
    }

    /// The first listed entity index that is at least `from`, and its slot.
    #[inline]
    pub(crate) fn next_listed(&self, mut from: usize) -> Option<(usize, usize)> {
        loop {
            match self.pages.get(from / PAGE)? {
                None => from = (from / PAGE + 1) * PAGE,
                Some(page) if page[from % PAGE].generation == 0 => from += 1,
                Some(page) => return Some((from, page[from % PAGE].slot as usize)),
            }
        }
    }

    /// Finds the slot of the live `entity`, or lists it last and returns `Err` of that slot.
    #[inline]
    pub(crate) fn find_or_push(&mut self, entity: Entity) -> Result<usize, usize> {
        let index = entity.index() as usize;
        let page = match self.pages.get_mut(index / PAGE) {
            Some(Some(page)) => page,
            _ => add_page(&mut self.pages, index / PAGE),
        };
        // Only live entities are listed, so whoever has this index is `entity`.
        let entry = &mut page[index % PAGE];
        if entry.generation != 0 {
            return Ok(entry.slot as usize);
        }
        let slot = self.entities.len();
        self.entities.push(entity);
        *entry = Entry { generation: entity.generation(), slot: slot as u32 };
        self.order.note_push(entity);
        Err(slot)
    }

    /// Unlists the live `entity`. Returns its slot, which the last entity now has.
    #[inline]
    pub(crate) fn swap_remove(&mut self, entity: Entity) -> Option<usize> {
        let entry = self.entry_mut(entity)?;
        if entry.generation == 0 {
            return None;
        }
        let slot = std::mem::replace(entry, VACANT).slot as usize;
        let last = self.entities.pop()?;
        self.moves += 1;
        if let Some(hole) = self.entities.get_mut(slot) {
            *hole = last;
            self.point(last, slot);
            self.order.note_displaced();
        }
        Some(slot)
    }

    #[inline]
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.entities.swap(a, b);
        self.point(self.entities[a], a);
        self.point(self.entities[b], b);
        self.moves += 1;
    }

    /// Returns whether there was any.
    #[inline]
    pub(crate) fn trim_slack(&mut self) -> bool {
        let any = slack::is_slack(&self.entities);
        slack::trim(&mut self.entities);
        any
    }

    pub(crate) fn reserve(&mut self, additional: usize) {
        self.entities.reserve(additional);
    }

    #[inline]
    fn entry_mut(&mut self, entity: Entity) -> Option<&mut Entry> {
        let index = entity.index() as usize;
        Some(&mut self.pages.get_mut(index / PAGE)?.as_mut()?[index % PAGE])
    }

    #[inline]
    fn point(&mut self, entity: Entity, slot: usize) {
        self.entry_mut(entity).expect("a listed entity has a page").slot = slot as u32;
    }
}

#[cold]
fn add_page(pages: &mut Vec<Option<Box<[Entry; PAGE]>>>, page: usize) -> &mut Box<[Entry; PAGE]> {
    pages.resize(pages.len().max(page + 1), None);
    pages[page].insert(Box::new([VACANT; PAGE]))
}

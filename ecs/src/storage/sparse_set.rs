//! The sparse set: which entities a column holds, and in which slots.

#![allow(unsafe_code)]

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
/// SOUNDNESS: no entity is listed twice, and each entry's slot is that of its entity in the list. Queries
/// hand out mutable references by that, with no bounds checks.
#[derive(Default)]
pub struct SparseSet {
    pages: Vec<Option<Box<[Entry; PAGE]>>>,
    entities: Vec<Entity>,
    /// Grows whenever a slot loses its entity. While it stands still, the list only gets longer.
    ///
    /// SOUNDNESS: a query trusts that columns are still aligned for as long as this has not grown.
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

    /// Lists the entities in order of index. Returns the slot that each had before.
    ///
    /// SOUNDNESS: values are moved by that list, so it names each slot exactly once.
    pub(super) fn sort(&mut self) -> Vec<u32> {
        let mut sources = Vec::with_capacity(self.len());
        self.entities.clear();
        for (number, page) in self.pages.iter_mut().enumerate() {
            let entries = page.iter_mut().flat_map(|page| page.iter_mut()).zip((number * PAGE) as u32..=u32::MAX);
            for (entry, index) in entries.filter(|(entry, _)| entry.generation != 0) {
                sources.push(std::mem::replace(&mut entry.slot, self.entities.len() as u32));
                self.entities.push(Entity::new(index, entry.generation));
            }
        }
        self.moves += 1;
        self.order = Order::sorted(self.entities.last().copied());
        sources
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

    /// Unlists `entity`. Returns its slot, which the last entity now has.
    #[inline(always)]
    pub(crate) fn swap_remove(&mut self, entity: Entity) -> Option<usize> {
        let slot = self.slot(entity)?;
        let last_slot = self.len() - 1;
        // A processor may hold a load back until it knows where each earlier store goes, so the loads come first.
        // SAFETY: `entity` is listed at `slot`, so the list has that slot and a last one, and both entities have entries.
        unsafe {
            let entities = self.entities.as_mut_ptr();
            let last = *entities.add(last_slot);
            let (entry, last_entry) = (self.listed_entry(entity), self.listed_entry(last));
            (*last_entry).slot = slot as u32;
            *entry = VACANT;
            *entities.add(slot) = last;
            self.entities.set_len(last_slot);
        }
        self.moves += 1;
        if slot != last_slot {
            self.order.note_displaced();
        }
        Some(slot)
    }

    /// # Safety
    /// `entity` is listed.
    #[inline(always)]
    unsafe fn listed_entry(&mut self, entity: Entity) -> *mut Entry {
        let index = entity.index() as usize;
        // SAFETY: a listed entity has a page. No reference to the page is made, so earlier pointers into it stay valid.
        unsafe {
            let page = (*self.pages.as_mut_ptr().add(index / PAGE)).as_mut().unwrap_unchecked();
            (&raw mut **page).cast::<Entry>().add(index % PAGE)
        }
    }

    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.entities.swap(a, b);
        self.entry_mut(self.entities[a]).slot = a as u32;
        self.entry_mut(self.entities[b]).slot = b as u32;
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
    fn entry_mut(&mut self, entity: Entity) -> &mut Entry {
        let index = entity.index() as usize;
        &mut self.pages[index / PAGE].as_mut().expect("a listed entity has a page")[index % PAGE]
    }
}

#[cold]
fn add_page(pages: &mut Vec<Option<Box<[Entry; PAGE]>>>, page: usize) -> &mut Box<[Entry; PAGE]> {
    pages.resize(pages.len().max(page + 1), None);
    pages[page].insert(Box::new([VACANT; PAGE]))
}

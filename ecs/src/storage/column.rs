//! All components of one type: their entities, stamps, values and journals, kept in step.

use super::table::Family;
use super::{Log, SparseSet, Stamps, SyncCell, Tick, slack};
use crate::query::Addresses;
use crate::{Entity, RemovalCause};

/// Slot `n` of `set`, of `stamps` and of the store's values is the same component.
///
/// Values are dropped only once the three agree again, so a `Drop` that panics breaks nothing.
#[repr(C)]
pub(crate) struct Column<S: ?Sized> {
    pub set: SparseSet,
    pub stamps: SyncCell<Stamps>,
    pub store: S,
}

pub(crate) type TypedColumn<T> = Column<Store<T>>;
pub(crate) type AnyColumn = Column<dyn AnyStore>;

/// The part of a column that depends on the component's type.
pub(crate) struct Store<T> {
    pub values: Vec<SyncCell<T>>,
    /// For `Removed`.
    pub value_journal: Log<(Entity, T, RemovalCause)>,
    /// For `RemovedComponents`, which keeps no value alive.
    pub entity_journal: Log<Entity>,
}

impl<T> Store<T> {
    /// Disposes of a value that has left the column.
    #[inline]
    fn retire(&mut self, entity: Entity, value: T, cause: RemovalCause) {
        if self.value_journal.has_readers() | self.entity_journal.has_readers() {
            self.journal(entity, Some(value), cause);
        }
    }

    #[inline(never)]
    pub fn journal(&mut self, entity: Entity, value: Option<T>, cause: RemovalCause) {
        if cause != RemovalCause::Overwritten && self.entity_journal.has_readers() {
            self.entity_journal.push(entity);
        }
        if let Some(value) = value
            && self.value_journal.has_readers()
        {
            self.value_journal.push((entity, value, cause));
        }
    }

    #[inline]
    fn take(&mut self, set: &mut SparseSet, stamps: &mut Stamps, entity: Entity) -> Option<T> {
        let slot = set.swap_remove(entity)?;
        if slot != set.len() {
            stamps.copy(set.len(), slot);
        }
        Some(self.values.swap_remove(slot).into_inner())
    }

    #[inline]
    fn swap(&mut self, set: &mut SparseSet, stamps: &mut Stamps, a: usize, b: usize) {
        set.swap(a, b);
        stamps.swap(a, b);
        self.values.swap(a, b);
    }
}

impl<T> TypedColumn<T> {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        Some(self.store.values.get(self.set.slot(entity)?)?.read())
    }

    /// `entity` must be alive, here and below.
    #[inline]
    pub fn insert(&mut self, entity: Entity, value: T, now: Tick) {
        match self.set.find_or_push(entity) {
            Ok(slot) => self.overwrite(slot, value, now),
            Err(slot) => {
                self.store.values.push(SyncCell::new(value));
                self.stamps.get_mut().push(slot, now);
            }
        }
    }

    pub fn overwrite(&mut self, slot: usize, value: T, now: Tick) {
        let old = std::mem::replace(self.store.values[slot].get_mut(), value);
        self.stamps.get_mut().write(slot, now);
        self.store.retire(self.set.entities()[slot], old, RemovalCause::Overwritten);
    }

    /// Moves the value out. Journalling it is left to the caller.
    #[inline]
    pub fn take(&mut self, entity: Entity) -> Option<T> {
        self.store.take(&mut self.set, self.stamps.get_mut(), entity)
    }

    #[inline]
    pub fn remove(&mut self, entity: Entity, cause: RemovalCause) {
        if let Some(value) = self.take(entity) {
            self.store.retire(entity, value, cause);
        }
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.store.swap(&mut self.set, self.stamps.get_mut(), a, b);
    }

    pub fn reserve(&mut self, additional: usize) {
        self.set.reserve(additional);
        self.store.values.reserve(additional);
    }
}

impl AnyColumn {
    #[inline]
    pub fn remove(&mut self, entity: Entity, cause: RemovalCause) {
        self.store.remove(&mut self.set, self.stamps.get_mut(), entity, cause);
    }

    #[inline]
    pub fn trim_slack(&mut self) {
        if self.set.trim_slack() {
            self.stamps.get_mut().trim_slack();
            self.store.trim_slack();
        }
    }

    pub fn sort_some(&mut self) {
        self.store.sort_some(&mut self.set, self.stamps.get_mut());
    }
}

/// What can be done to a store without knowing its type.
pub(crate) trait AnyStore: Send + Sync {
    fn remove(&mut self, set: &mut SparseSet, stamps: &mut Stamps, entity: Entity, cause: RemovalCause);
    fn sort_some(&mut self, set: &mut SparseSet, stamps: &mut Stamps);
    fn addresses(&self) -> Addresses;
    fn trim_slack(&mut self);
    fn trim_journals(&mut self);
    fn journal_len(&self) -> usize;
}

impl<T: Send + Sync> AnyStore for Store<T> {
    fn remove(&mut self, set: &mut SparseSet, stamps: &mut Stamps, entity: Entity, cause: RemovalCause) {
        if let Some(value) = self.take(set, stamps, entity) {
            self.retire(entity, value, cause);
        }
    }

    fn sort_some(&mut self, set: &mut SparseSet, stamps: &mut Stamps) {
        super::order::sort_some(set, |set, a, b| self.swap(set, stamps, a, b));
    }

    fn addresses(&self) -> Addresses {
        Addresses::of(&self.values)
    }

    fn trim_slack(&mut self) {
        slack::trim(&mut self.values);
    }

    fn trim_journals(&mut self) {
        self.entity_journal.trim();
        self.value_journal.trim();
    }

    fn journal_len(&self) -> usize {
        self.entity_journal.len() + self.value_journal.len()
    }
}

pub(crate) struct Columns;

#[expect(unsafe_code)]
// SAFETY: `create` boxes a `Cell<T>`.
unsafe impl Family for Columns {
    type Erased = AnyColumn;
    type Cell<T: Send + Sync + 'static> = TypedColumn<T>;

    fn create<T: Send + Sync + 'static>() -> Box<AnyColumn> {
        let store = Store::<T> { values: Vec::new(), value_journal: Log::default(), entity_journal: Log::default() };
        Box::new(Column { set: SparseSet::default(), stamps: SyncCell::default(), store })
    }
}

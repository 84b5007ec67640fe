//! All components of one type: their entities, stamps, values and journals, kept in step.

#![allow(unsafe_code)]

use super::table::Family;
use super::{Log, Mirror, SparseSet, Stamps, SyncCell, Tick, slack};
use crate::query::Addresses;
use crate::{Entity, RemovalCause};

/// Slot `n` of `set`, of `stamps` and of the store's values is the same component.
///
/// SOUNDNESS: values are read by slot with no bounds check, so the three have the same length whenever
/// user code runs. A value is dropped only once they agree again, so a `Drop` that panics breaks nothing.
#[repr(C)]
pub(crate) struct Column<S: ?Sized> {
    pub set: SparseSet,
    pub stamps: SyncCell<Stamps>,
    /// `remove_erased` for the component's type. A despawn reaches this sooner than a method of the store.
    remove: unsafe fn(&mut AnyColumn, Entity, RemovalCause),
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
    /// For snapshots, of `(Entity, T)`. It is told of each slot that loses its entity, and learns of writes from the stamps.
    pub mirror: Mirror,
    /// The mirror knows of the stamps up to this tick.
    pub mirrored_at: Tick,
}

impl<T> Store<T> {
    #[inline]
    fn has_readers(&self) -> bool {
        self.value_journal.has_readers() | self.entity_journal.has_readers()
    }

    /// Disposes of a value that has left the column.
    #[inline]
    fn retire(&mut self, entity: Entity, value: T, cause: RemovalCause) {
        if self.has_readers() {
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
}

impl<T> TypedColumn<T> {
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&T> {
        let slot = self.set.slot(entity)?;
        // SAFETY: the set gave the slot, and there is a value for each of its slots.
        Some(unsafe { self.store.values.get_unchecked(slot) }.read())
    }

    /// `entity` must be alive, here and below.
    #[inline]
    pub fn insert(&mut self, entity: Entity, value: T, now: Tick) {
        self.insert_noting(entity, value, now, |_| {});
    }

    /// Tells `note` whether the component is new, before an old value's `Drop` can panic.
    #[inline]
    pub fn insert_noting(&mut self, entity: Entity, value: T, now: Tick, note: impl FnOnce(bool)) {
        match self.set.find_or_push(entity) {
            Ok(slot) => {
                note(false);
                self.overwrite(slot, value, now);
            }
            Err(slot) => {
                self.store.values.push(SyncCell::new(value));
                self.stamps.get_mut().push(slot, now);
                note(true);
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
        let slot = self.set.swap_remove(entity)?;
        self.stamps.get_mut().copy(self.set.len(), slot);
        self.store.mirror.touch(slot);
        self.store.mirror.touch(self.set.len());
        Some(self.store.values.swap_remove(slot).into_inner())
    }

    /// With no stamp to move, no journal and no snapshot, this makes no call.
    #[inline(always)]
    pub fn remove(&mut self, entity: Entity, cause: RemovalCause) {
        let Some(slot) = self.set.slot(entity) else {
            return;
        };
        if self.store.has_readers() | self.store.mirror.is_in_use() || !self.stamps.get_mut().is_like_last(slot) {
            return self.take_and_retire(entity, cause);
        }
        self.set.swap_remove(entity);
        // SAFETY: the set gave the slot, and the values are still as many as its slots were.
        unsafe { std::hint::assert_unchecked(slot < self.store.values.len()) };
        drop(self.store.values.swap_remove(slot));
    }

    /// As [`Self::remove`], out of line.
    #[inline(never)]
    pub fn take_and_retire(&mut self, entity: Entity, cause: RemovalCause) {
        if let Some(value) = self.take(entity) {
            self.store.retire(entity, value, cause);
        }
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.set.swap(a, b);
        self.stamps.get_mut().swap(a, b);
        self.store.values.swap(a, b);
        self.store.mirror.touch(a);
        self.store.mirror.touch(b);
    }

    pub fn reserve(&mut self, additional: usize) {
        self.set.reserve(additional);
        self.store.values.reserve(additional);
    }
}

impl AnyColumn {
    #[inline]
    pub fn remove(&mut self, entity: Entity, cause: RemovalCause) {
        // SAFETY: `create` gave the column the function for its own type.
        unsafe { (self.remove)(self, entity, cause) };
    }

    #[inline]
    pub fn trim_slack(&mut self) {
        if self.set.trim_slack() {
            self.stamps.get_mut().trim_slack();
            self.store.trim_slack();
        }
    }

    /// Puts the slots in order of entity index.
    pub fn sort(&mut self) {
        let sources = self.set.sort();
        // SAFETY: `sort` names each of the set's slots once, and there is a value for each slot.
        unsafe { self.store.permute(&sources) };
        self.stamps.get_mut().permute(&sources);
    }
}

/// # Safety
/// The column is one of `T`.
unsafe fn remove_erased<T>(column: &mut AnyColumn, entity: Entity, cause: RemovalCause) {
    // SAFETY: a column of `T` is a `TypedColumn<T>` that was unsized.
    unsafe { &mut *std::ptr::from_mut(column).cast::<TypedColumn<T>>() }.remove(entity, cause);
}

/// What can be done to a store without knowing its type.
pub(crate) trait AnyStore: Send + Sync {
    /// Moves the value of slot `sources[n]` to slot `n`.
    ///
    /// # Safety
    /// `sources` names each slot exactly once.
    unsafe fn permute(&mut self, sources: &[u32]);
    fn addresses(&self) -> Addresses;
    fn trim_slack(&mut self);
    fn trim_journals(&mut self);
    fn journal_len(&self) -> usize;
}

impl<T: Send + Sync> AnyStore for Store<T> {
    unsafe fn permute(&mut self, sources: &[u32]) {
        let mut moved = Vec::with_capacity(self.values.capacity());
        let old = self.values.as_ptr();
        // SAFETY: `sources` names each slot once, so each read is in bounds and no value is moved twice.
        // The old list then forgets them all, and nothing in between can panic.
        unsafe {
            moved.extend(sources.iter().map(|&source| old.add(source as usize).read()));
            self.values.set_len(0);
        }
        self.values = moved;
        self.mirror.touch_moved(sources);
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

// SAFETY: `create::<T>` boxes a `Column<Store<T>>`, which is `Cell<T>`, and only unsizes it.
unsafe impl Family for Columns {
    type Erased = AnyColumn;
    type Cell<T: Send + Sync + 'static> = TypedColumn<T>;

    #[cold]
    fn create<T: Send + Sync + 'static>() -> Box<AnyColumn> {
        let store = Store::<T> {
            values: Vec::new(),
            value_journal: Log::default(),
            entity_journal: Log::default(),
            mirror: Mirror::default(),
            mirrored_at: 0,
        };
        Box::new(Column { set: SparseSet::default(), stamps: SyncCell::default(), remove: remove_erased::<T>, store })
    }
}

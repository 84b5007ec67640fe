//! Finds the cell that belongs to a type, without hashing where the type has a key.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ahash::AHashMap;

const NONE: u32 = u32::MAX;

/// A process-wide number for the type `T`, kept in a static that its derive declares.
///
/// The numbers depend on which thread came first, so nothing is ever ordered by them.
pub struct TypeKey<T>(AtomicU32, PhantomData<fn(T) -> T>);

impl<T> TypeKey<T> {
    /// A key that gets its number on first use.
    #[allow(clippy::new_without_default, reason = "only statics hold keys")]
    pub const fn new() -> Self {
        Self(AtomicU32::new(NONE), PhantomData)
    }

    fn assign(&self) -> usize {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        if self.0.load(Relaxed) == NONE {
            // If another thread wins, its number stands.
            _ = self.0.compare_exchange(NONE, NEXT.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        self.0.load(Relaxed) as usize
    }
}

/// A kind of cell, of which a table holds one for each type.
///
/// # Safety
/// `create::<T>` returns a `Cell<T>`, unsized.
pub(crate) unsafe trait Family {
    type Erased: ?Sized;
    type Cell<T: Send + Sync + 'static>;

    fn create<T: Send + Sync + 'static>() -> Box<Self::Erased>;
}

/// The place of `T`'s cell in one table. Places are given in order of registration.
pub struct Id<T>(pub(crate) u32, PhantomData<fn(T) -> T>);

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

/// One cell for each registered type.
pub(crate) struct Table<F: Family> {
    cells: Vec<Box<F::Erased>>,
    by_key: Vec<u32>,
    by_type: AHashMap<TypeId, u32>,
}

impl<F: Family> Default for Table<F> {
    fn default() -> Self {
        Self { cells: Vec::new(), by_key: Vec::new(), by_type: AHashMap::new() }
    }
}

impl<F: Family> Table<F> {
    #[inline]
    pub fn erased(&self) -> &[Box<F::Erased>] {
        &self.cells
    }

    #[inline]
    pub fn erased_mut(&mut self) -> impl ExactSizeIterator<Item = &mut F::Erased> {
        self.cells.iter_mut().map(|cell| &mut **cell)
    }

    #[inline]
    pub fn erased_at_mut(&mut self, place: usize) -> Option<&mut F::Erased> {
        self.cells.get_mut(place).map(|cell| &mut **cell)
    }

    #[inline]
    pub fn id<T: 'static>(&self, key: Option<&TypeKey<T>>) -> Option<Id<T>> {
        let place = match key {
            Some(key) => *self.by_key.get(key.0.load(Relaxed) as usize)?,
            None => *self.by_type.get(&TypeId::of::<T>())?,
        };
        (place != NONE).then_some(Id(place, PhantomData))
    }

    #[inline]
    pub fn get<T: Send + Sync + 'static>(&self, key: Option<&TypeKey<T>>) -> Option<&F::Cell<T>> {
        // SAFETY: the id is this table's.
        self.id(key).map(|id| unsafe { self.at(id) })
    }

    #[inline]
    pub fn get_mut<T: Send + Sync + 'static>(&mut self, key: Option<&TypeKey<T>>) -> Option<&mut F::Cell<T>> {
        // SAFETY: the id is this table's.
        self.id(key).map(|id| unsafe { self.at_mut(id) })
    }

    /// The cell of `T`, which is made if there is none.
    #[inline]
    pub fn register<T: Send + Sync + 'static>(&mut self, key: Option<&TypeKey<T>>) -> (Id<T>, &mut F::Cell<T>) {
        let id = self.id(key).unwrap_or_else(|| self.add(key));
        // SAFETY: the id is this table's.
        (id, unsafe { self.at_mut(id) })
    }

    /// # Safety
    /// `id` came from this table.
    #[inline]
    pub unsafe fn at<T: Send + Sync + 'static>(&self, id: Id<T>) -> &F::Cell<T> {
        // SAFETY: cells never leave, and `add` filled this place with `F::create::<T>`.
        unsafe { &*(&raw const **self.cells.get_unchecked(id.0 as usize)).cast() }
    }

    /// # Safety
    /// `id` came from this table.
    #[inline]
    unsafe fn at_mut<T: Send + Sync + 'static>(&mut self, id: Id<T>) -> &mut F::Cell<T> {
        // SAFETY: as in `at`.
        unsafe { &mut *(&raw mut **self.cells.get_unchecked_mut(id.0 as usize)).cast() }
    }

    #[cold]
    fn add<T: Send + Sync + 'static>(&mut self, key: Option<&TypeKey<T>>) -> Id<T> {
        let place = *self.by_type.entry(TypeId::of::<T>()).or_insert_with(|| {
            self.cells.push(F::create::<T>());
            self.cells.len() as u32 - 1
        });
        if let Some(key) = key.map(TypeKey::assign) {
            self.by_key.resize(self.by_key.len().max(key + 1), NONE);
            self.by_key[key] = place;
        }
        Id(place, PhantomData)
    }
}

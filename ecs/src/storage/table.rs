//! Finds the cell that belongs to a type.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

/// The index has at least this many buckets for each type, so that few types miss their first.
const BUCKETS_A_TYPE: usize = 8;
const VACANT: u32 = u32::MAX;

/// Passes on the bits of a `TypeId`, which is a hash already. The result is a constant, so the compiler moves a
/// lookup out of a loop that only reads.
struct Verbatim(u64);

impl Hasher for Verbatim {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |bits, &byte| bits.rotate_left(8) ^ u64::from(byte));
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// SOUNDNESS: the cell at `place` is cast to the type `of`.
#[derive(Clone, Copy)]
struct Bucket {
    of: TypeId,
    place: u32,
}

/// An open-addressed map from type to place. Its length is a power of two, and it is never full.
struct Index(Box<[Bucket]>);

impl Index {
    fn with_room(types: usize) -> Self {
        let vacant = Bucket { of: TypeId::of::<Bucket>(), place: VACANT };
        Self(vec![vacant; (types * BUCKETS_A_TYPE).next_power_of_two()].into())
    }

    /// The place of the type, or else the vacant bucket that it would take.
    #[inline(always)]
    fn find(&self, of: TypeId) -> Result<u32, usize> {
        let mut hash = Verbatim(0);
        of.hash(&mut hash);
        let mut at = hash.finish() as usize;
        loop {
            at &= self.0.len() - 1;
            // SAFETY: the length is not zero, so the mask leaves an index below it.
            let bucket = unsafe { self.0.get_unchecked(at) };
            if bucket.of == of {
                return Ok(bucket.place);
            }
            std::hint::cold_path();
            if bucket.place == VACANT {
                return Err(at);
            }
            at += 1;
        }
    }

    fn insert(&mut self, bucket: Bucket) {
        if let Err(at) = self.find(bucket.of) {
            self.0[at] = bucket;
        }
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
    index: Index,
}

impl<F: Family> Default for Table<F> {
    fn default() -> Self {
        Self { cells: Vec::new(), index: Index::with_room(1) }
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

    #[inline(always)]
    fn id<T: 'static>(&self) -> Option<Id<T>> {
        Some(Id(self.index.find(TypeId::of::<T>()).ok()?, PhantomData))
    }

    #[inline]
    pub fn get<T: Send + Sync + 'static>(&self) -> Option<&F::Cell<T>> {
        // SAFETY: `self.id` has just found the id in this table.
        self.id().map(|id| unsafe { self.at(id) })
    }

    #[inline]
    pub fn get_mut<T: Send + Sync + 'static>(&mut self) -> Option<&mut F::Cell<T>> {
        // SAFETY: `self.id` has just found the id in this table.
        self.id().map(|id| unsafe { self.at_mut(id) })
    }

    /// The cell of `T`, which is made if there is none.
    #[inline]
    pub fn register<T: Send + Sync + 'static>(&mut self) -> (Id<T>, &mut F::Cell<T>) {
        let id = self.id().unwrap_or_else(|| self.add());
        // SAFETY: `self.id` has just found the id in this table, or `self.add` has made it.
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
        // SAFETY: cells never leave, `add` filled this place with `F::create::<T>`, and the table is borrowed exclusively.
        unsafe { &mut *(&raw mut **self.cells.get_unchecked_mut(id.0 as usize)).cast() }
    }

    #[cold]
    fn add<T: Send + Sync + 'static>(&mut self) -> Id<T> {
        Id(self.push(TypeId::of::<T>(), F::create::<T>()), PhantomData)
    }

    /// SOUNDNESS: `cell` is `F::create` of the type `of`.
    fn push(&mut self, of: TypeId, cell: Box<F::Erased>) -> u32 {
        let place = self.cells.len() as u32;
        self.cells.push(cell);
        if self.index.0.len() < self.cells.len() * BUCKETS_A_TYPE {
            let old = std::mem::replace(&mut self.index, Index::with_room(self.cells.len()));
            old.0.into_iter().filter(|bucket| bucket.place != VACANT).for_each(|bucket| self.index.insert(bucket));
        }
        self.index.insert(Bucket { of, place });
        place
    }
}

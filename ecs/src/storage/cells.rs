//! The cells of resources and messages, which systems borrow through a shared world.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;

use super::table::Family;
use super::{Log, Tick};

/// How many messages of a type are kept while it has no reader.
pub(crate) const MESSAGE_BACKLOG: usize = 4096;

/// A value that the schedule lends to one writer, or to many readers.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct SyncCell<T>(UnsafeCell<T>);

// SAFETY: threads share `&T`, which is `Sync`, or one alone gets `&mut T`, which is `Send`, from `write`.
unsafe impl<T: Send + Sync> Sync for SyncCell<T> {}

impl<T> SyncCell<T> {
    #[inline]
    pub fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// SOUNDNESS: this is safe only where no writer can be. Code that holds a `&World` has no writer beside it:
    /// a system that takes one conflicts with every system that writes. Other parameters read only what they claimed.
    #[inline]
    pub fn read(&self) -> &T {
        // SAFETY: no reference from `write` is live, as its caller must rule out reads while one is.
        unsafe { &*self.0.get() }
    }

    /// # Safety
    /// Nothing else reads or writes the value while the result lives.
    #[inline]
    #[allow(clippy::mut_from_ref, reason = "the caller has exclusive access")]
    pub unsafe fn write(&self) -> &mut T {
        // SAFETY: the pointer is this cell's, and the caller has ruled out every other borrow of the value.
        unsafe { &mut *self.0.get() }
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    #[inline]
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ResourceStamps {
    pub added: Tick,
    pub changed: Tick,
    /// When the value was last lent for writing with no stamp. Snapshots need to know.
    pub bypassed: Tick,
}

pub(crate) struct ResourceSlot<R> {
    pub value: R,
    pub stamps: ResourceStamps,
}

pub(crate) struct Resources;

// SAFETY: `create::<T>` boxes the default of `Cell<T>`, and only unsizes it.
unsafe impl Family for Resources {
    type Erased = dyn Send + Sync;
    type Cell<T: Send + Sync + 'static> = SyncCell<Option<ResourceSlot<T>>>;

    fn create<T: Send + Sync + 'static>() -> Box<Self::Erased> {
        Box::<Self::Cell<T>>::default()
    }
}

pub(crate) trait AnyChannel: Send + Sync {
    fn trim(&mut self);
    fn expire(&mut self);
}

impl<M: Send + Sync> AnyChannel for SyncCell<Log<M, MESSAGE_BACKLOG>> {
    fn trim(&mut self) {
        self.get_mut().trim();
    }

    fn expire(&mut self) {
        self.get_mut().expire();
    }
}

pub(crate) struct Channels;

// SAFETY: `create::<T>` boxes the default of `Cell<T>`, and only unsizes it.
unsafe impl Family for Channels {
    type Erased = dyn AnyChannel;
    type Cell<T: Send + Sync + 'static> = SyncCell<Log<T, MESSAGE_BACKLOG>>;

    fn create<T: Send + Sync + 'static>() -> Box<Self::Erased> {
        Box::<Self::Cell<T>>::default()
    }
}

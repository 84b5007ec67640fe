//! References that know whether their value changed, and that stamp it when it is written.

#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::storage::{ResourceSlot, ResourceStamps, Stamp, Stamps, Tick};

/// The stretch of time that a reference or a query judges changes by.
#[derive(Clone, Copy)]
pub struct Ticks {
    /// Anything stamped later is a change.
    pub(crate) last_run: Tick,
    /// What a write is stamped with.
    pub(crate) now: Tick,
}

/// Tells whether a component or resource changed since the system last ran.
///
/// Outside a system there is no last run, so everything counts as added and changed.
pub trait DetectChanges {
    /// Whether it was inserted where there was none.
    fn is_added(&self) -> bool;

    /// Whether it was inserted or mutably dereferenced. Values are never compared.
    fn is_changed(&self) -> bool;
}

/// Controls whether a write counts as a change.
pub trait DetectChangesMut: DetectChanges {
    /// The component or resource.
    type Inner: ?Sized;

    /// Counts as a change without writing.
    fn set_changed(&mut self);

    /// Writes without counting as a change.
    fn bypass_change_detection(&mut self) -> &mut Self::Inner;

    /// Writes `value` only if it differs, and returns whether it did.
    #[inline]
    fn set_if_neq(&mut self, value: Self::Inner) -> bool
    where
        Self: DerefMut<Target = Self::Inner>,
        Self::Inner: Sized + PartialEq,
    {
        self.replace_if_neq(value).is_some()
    }

    /// Writes `value` only if it differs, and returns the old value if it did.
    #[inline]
    fn replace_if_neq(&mut self, value: Self::Inner) -> Option<Self::Inner>
    where
        Self: DerefMut<Target = Self::Inner>,
        Self::Inner: Sized + PartialEq,
    {
        (**self != value).then(|| std::mem::replace(&mut **self, value))
    }
}

/// Where a [`Mut`] records a write.
pub(crate) enum Mark<'w> {
    /// In an open column, whose other slots may be lent too.
    Flag {
        flag: &'w mut u8,
        epoch: u8,
        stamps: &'w Stamps,
        slot: usize,
    },
    /// In a column that nothing else has borrowed.
    Slot {
        stamps: &'w mut Stamps,
        slot: usize,
    },
    Resource(&'w mut ResourceStamps),
}

/// A mutable reference that counts as a change once it is mutably dereferenced.
pub struct Mut<'w, T: ?Sized> {
    pub(crate) value: &'w mut T,
    pub(crate) mark: Mark<'w>,
    pub(crate) ticks: Ticks,
}

impl<'w, T> Mut<'w, T> {
    #[inline]
    pub(crate) fn of_resource(slot: &'w mut ResourceSlot<T>, ticks: Ticks) -> Self {
        Self { value: &mut slot.value, mark: Mark::Resource(&mut slot.stamps), ticks }
    }
}

impl<'w, T: ?Sized> Mut<'w, T> {
    /// Counts as a change, and gives a plain reference for the whole borrow.
    #[inline]
    pub fn into_inner(mut self) -> &'w mut T {
        self.set_changed();
        self.value
    }

    /// A shorter-lived copy, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> Mut<'_, T> {
        let mark = match &mut self.mark {
            Mark::Flag { flag, epoch, stamps, slot } => Mark::Flag { flag, epoch: *epoch, stamps, slot: *slot },
            Mark::Slot { stamps, slot } => Mark::Slot { stamps, slot: *slot },
            Mark::Resource(stamps) => Mark::Resource(stamps),
        };
        Mut { value: self.value, mark, ticks: self.ticks }
    }

    /// Narrows the reference to a part of the value, without counting as a change.
    #[inline]
    pub fn map_unchanged<U: ?Sized>(mut self, part: impl FnOnce(&mut T) -> &mut U) -> Mut<'w, U> {
        self.bypass_change_detection();
        Mut { value: part(self.value), mark: self.mark, ticks: self.ticks }
    }

    #[inline]
    fn is_new(&self, stamp: Stamp) -> bool {
        let since = self.ticks.last_run;
        match &self.mark {
            Mark::Flag { flag, stamps, slot, .. } => {
                stamp == Stamp::Changed && stamps.writes().tick_of(**flag) > since
                    || stamps.is_since(stamp, *slot, since)
            }
            // SAFETY: the stamps are borrowed exclusively, so no flag of theirs is lent.
            Mark::Slot { stamps, slot } => unsafe { stamps.is_since_or_flagged(stamp, *slot, since) },
            Mark::Resource(stamps) => resource_is_since(stamps, stamp, since),
        }
    }
}

impl<T: ?Sized> DetectChangesMut for Mut<'_, T> {
    type Inner = T;

    #[inline(always)]
    fn set_changed(&mut self) {
        match &mut self.mark {
            Mark::Flag { flag, epoch, .. } => **flag = *epoch,
            Mark::Slot { stamps, slot } => stamps.write(*slot, self.ticks.now),
            Mark::Resource(stamps) => stamps.changed = self.ticks.now,
        }
    }

    #[inline]
    fn bypass_change_detection(&mut self) -> &mut T {
        match &mut self.mark {
            Mark::Flag { stamps, .. } => stamps.note_bypass(self.ticks.now),
            Mark::Slot { stamps, .. } => stamps.note_bypass(self.ticks.now),
            Mark::Resource(stamps) => stamps.bypassed = self.ticks.now,
        }
        self.value
    }
}

/// A shared reference to a component that can tell whether it changed.
pub struct Ref<'w, T: ?Sized> {
    pub(crate) value: &'w T,
    pub(crate) stamps: &'w Stamps,
    /// SOUNDNESS: the slot of `value`.
    pub(crate) slot: usize,
    pub(crate) last_run: Tick,
}

impl<'w, T: ?Sized> Ref<'w, T> {
    /// A plain reference for the whole borrow.
    #[inline]
    pub fn into_inner(self) -> &'w T {
        self.value
    }

    #[inline]
    fn is_new(&self, stamp: Stamp) -> bool {
        // SAFETY: a flag is lent only with its value, which this reference borrows.
        unsafe { self.stamps.is_since_or_flagged(stamp, self.slot, self.last_run) }
    }
}

/// A system's shared access to a resource. Use `Option<Res<T>>` if it may be absent.
pub struct Res<'w, T: ?Sized> {
    pub(crate) value: &'w T,
    pub(crate) stamps: &'w ResourceStamps,
    pub(crate) last_run: Tick,
}

impl<'w, T: ?Sized> Res<'w, T> {
    /// A plain reference for the whole borrow.
    #[inline]
    pub fn into_inner(self) -> &'w T {
        self.value
    }

    #[inline]
    fn is_new(&self, stamp: Stamp) -> bool {
        resource_is_since(self.stamps, stamp, self.last_run)
    }
}

/// A system's mutable access to a resource. Use `Option<ResMut<T>>` if it may be absent.
pub struct ResMut<'w, T: ?Sized> {
    pub(crate) inner: Mut<'w, T>,
}

impl<'w, T: ?Sized> ResMut<'w, T> {
    /// Counts as a change, and gives a plain reference for the whole borrow.
    #[inline]
    pub fn into_inner(self) -> &'w mut T {
        self.inner.into_inner()
    }

    /// A shorter-lived copy, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> Mut<'_, T> {
        self.inner.reborrow()
    }

    #[inline]
    fn is_new(&self, stamp: Stamp) -> bool {
        self.inner.is_new(stamp)
    }
}

impl<'w, T: ?Sized> From<ResMut<'w, T>> for Mut<'w, T> {
    fn from(resource: ResMut<'w, T>) -> Self {
        resource.inner
    }
}

impl<T: ?Sized> DetectChangesMut for ResMut<'_, T> {
    type Inner = T;

    #[inline]
    fn set_changed(&mut self) {
        self.inner.set_changed();
    }

    #[inline]
    fn bypass_change_detection(&mut self) -> &mut T {
        self.inner.bypass_change_detection()
    }
}

#[inline]
fn resource_is_since(stamps: &ResourceStamps, stamp: Stamp, since: Tick) -> bool {
    match stamp {
        Stamp::Added => stamps.added > since,
        Stamp::Changed => stamps.changed > since,
    }
}

macro_rules! readable {
    ($($name:ident => $($field:tt).+;)*) => {$(
        impl<T: ?Sized> Deref for $name<'_, T> {
            type Target = T;

            #[inline]
            fn deref(&self) -> &T {
                self.$($field).+
            }
        }

        impl<T: ?Sized> AsRef<T> for $name<'_, T> {
            #[inline]
            fn as_ref(&self) -> &T {
                self
            }
        }

        impl<T: ?Sized + fmt::Debug> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&&**self).finish()
            }
        }

        impl<T: ?Sized> DetectChanges for $name<'_, T> {
            #[inline]
            fn is_added(&self) -> bool {
                self.is_new(Stamp::Added)
            }

            #[inline]
            fn is_changed(&self) -> bool {
                self.is_new(Stamp::Changed)
            }
        }
    )*};
}

macro_rules! writable {
    ($($name:ident => $($field:tt).+;)*) => {$(
        impl<T: ?Sized> DerefMut for $name<'_, T> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut T {
                self.set_changed();
                self.$($field).+
            }
        }

        impl<T: ?Sized> AsMut<T> for $name<'_, T> {
            #[inline]
            fn as_mut(&mut self) -> &mut T {
                self
            }
        }
    )*};
}

readable! { Mut => value; Ref => value; Res => value; ResMut => inner.value; }
writable! { Mut => value; ResMut => inner.value; }

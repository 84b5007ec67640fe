//! Slices that know whether their values changed, and that stamp them when they are written.

#![allow(unsafe_code)]

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::storage::{Stamp, Stamps, Tick};

/// A mutable slice of components, all of which count as changed once it is mutably dereferenced.
pub struct ContiguousMut<'w, T> {
    pub(super) values: &'w mut [T],
    pub(super) flags: &'w mut [u8],
    pub(super) stamps: &'w Stamps,
    /// The slot of the first value.
    pub(super) first: usize,
    pub(super) now: Tick,
    /// Spares a loop that indexes the slice from marking it each time.
    pub(super) marked: bool,
}

impl<'w, T> ContiguousMut<'w, T> {
    /// Counts every value as changed, without writing.
    #[inline]
    pub fn mark_all_as_changed(&mut self) {
        if !std::mem::replace(&mut self.marked, true) {
            self.stamps.writes().write_all(self.first, self.flags);
        }
    }

    /// Writes without counting as a change.
    #[inline]
    pub fn bypass_change_detection(&mut self) -> &mut [T] {
        self.stamps.note_bypass(self.now);
        self.values
    }

    /// Counts every value as changed, and gives a plain slice for the whole borrow.
    #[inline]
    pub fn into_inner(mut self) -> &'w mut [T] {
        self.mark_all_as_changed();
        self.values
    }

    /// A shorter-lived copy, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> ContiguousMut<'_, T> {
        ContiguousMut { values: self.values, flags: self.flags, ..*self }
    }
}

impl<T> DerefMut for ContiguousMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.mark_all_as_changed();
        self.values
    }
}

impl<T> AsMut<[T]> for ContiguousMut<'_, T> {
    #[inline]
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

/// A slice of components that can tell which of them changed.
pub struct ContiguousRef<'w, T> {
    pub(super) values: &'w [T],
    pub(super) ticks: ContiguousComponentTicksRef<'w>,
}

impl<'w, T> ContiguousRef<'w, T> {
    /// A plain slice for the whole borrow.
    #[inline]
    pub fn into_inner(self) -> &'w [T] {
        self.values
    }

    /// The values, and what tells which of them changed.
    #[inline]
    pub fn split(this: Self) -> (&'w [T], ContiguousComponentTicksRef<'w>) {
        (this.values, this.ticks)
    }
}

/// Tells which values of a [`ContiguousRef`] changed since the system last ran.
#[derive(Clone, Copy)]
pub struct ContiguousComponentTicksRef<'w> {
    pub(super) stamps: &'w Stamps,
    /// SOUNDNESS: nothing writes the `len` slots from this one on for `'w`.
    pub(super) first: usize,
    pub(super) len: usize,
    pub(super) last_run: Tick,
}

impl<'w> ContiguousComponentTicksRef<'w> {
    /// For each value, whether it was inserted where there was none.
    pub fn is_added_iter(&self) -> impl ExactSizeIterator<Item = bool> + use<'w> {
        self.each(Stamp::Added)
    }

    /// For each value, whether it was inserted or mutably dereferenced.
    pub fn is_changed_iter(&self) -> impl ExactSizeIterator<Item = bool> + use<'w> {
        self.each(Stamp::Changed)
    }

    fn each(self, stamp: Stamp) -> impl ExactSizeIterator<Item = bool> {
        // SAFETY: a flag is lent only with its value, and these values are borrowed for reading.
        (self.first..self.first + self.len)
            .map(move |slot| unsafe { self.stamps.is_since_or_flagged(stamp, slot, self.last_run) })
    }
}

macro_rules! slice_like {
    ($($name:ident: $iter:ident of $item:ty;)*) => {$(
        impl<T> Deref for $name<'_, T> {
            type Target = [T];

            #[inline]
            fn deref(&self) -> &[T] {
                self.values
            }
        }

        impl<T> AsRef<[T]> for $name<'_, T> {
            #[inline]
            fn as_ref(&self) -> &[T] {
                self.values
            }
        }

        impl<'w, T> IntoIterator for $name<'w, T> {
            type Item = $item;
            type IntoIter = std::slice::$iter<'w, T>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                IntoIterator::into_iter(self.into_inner())
            }
        }

        impl<T: fmt::Debug> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.values).finish()
            }
        }
    )*};
}

slice_like! {
    ContiguousMut: IterMut of &'w mut T;
    ContiguousRef: Iter of &'w T;
}

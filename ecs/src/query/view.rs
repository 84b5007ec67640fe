//! One column, as a query reaches its values.

#![allow(unsafe_code)]

use std::any::type_name;

use super::data::{Row, Term};
use crate::storage::{Id, SparseSet, Stamps, SyncCell};
use crate::{Component, World};

/// A column, as `fetch` needs it.
pub struct ColumnView<'w, T> {
    set: &'w SparseSet,
    pub(super) values: *const SyncCell<T>,
    pub(super) stamps: &'w SyncCell<Stamps>,
    /// Added, wrapping, to the slot of an aligned row.
    shift: usize,
    /// `values`, moved by `shift`, which spares a loop that sum.
    shifted: *const SyncCell<T>,
}

impl<T> Clone for ColumnView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ColumnView<'_, T> {}

impl<'w, T: Component> ColumnView<'w, T> {
    pub(super) fn init(world: &mut World, terms: &mut Vec<Term>, writes: bool) -> Id<T> {
        let id = world.columns.register(T::type_key()).0;
        terms.push(Term { column: id.0, name: type_name::<T>(), writes, required: true });
        id
    }

    /// # Safety
    /// `id` is of this world.
    #[inline(always)]
    pub(super) unsafe fn new(id: Id<T>, world: &'w World) -> Self {
        // SAFETY: the caller's promise.
        let column = unsafe { world.columns.at(id) };
        let values = column.store.values.as_ptr();
        Self { set: &column.set, values, stamps: &column.stamps, shift: 0, shifted: values }
    }

    /// The same view, reaching its aligned values through the pointer to `slot`.
    ///
    /// # Safety
    /// `value` is the address of that slot's value.
    #[inline(always)]
    pub(super) unsafe fn rebased(self, value: *const T, slot: usize) -> Self {
        // SAFETY: slot 0 is in the same allocation.
        let shifted = unsafe { value.sub(slot) }.cast();
        Self { shifted, ..self }
    }

    /// # Safety
    /// `row` is true, with no shift.
    #[inline(always)]
    unsafe fn locate(&self, row: Row) -> Option<usize> {
        if row.aligned || std::ptr::eq(row.source, self.set) {
            return Some(row.slot);
        }
        // SAFETY: the caller's promise.
        self.set.slot(unsafe { row.entity() })
    }

    /// # Safety
    /// `row` is true, with no shift.
    #[inline(always)]
    pub(super) unsafe fn seek(&mut self, row: Row) -> Option<usize> {
        // SAFETY: the caller's promise.
        let slot = unsafe { self.locate(row) }?;
        self.shift = slot.wrapping_sub(row.slot);
        self.shifted = self.values.wrapping_add(self.shift);
        Some(slot)
    }

    /// # Safety
    /// `row` is true.
    #[inline(always)]
    pub(super) unsafe fn find(&self, row: Row) -> Option<(usize, &'w SyncCell<T>)> {
        let (slot, value) = if row.aligned {
            (row.slot.wrapping_add(self.shift), self.shifted.wrapping_add(row.slot))
        } else {
            // SAFETY: the caller's promise.
            let slot = unsafe { self.locate(row) }?;
            (slot, self.values.wrapping_add(slot))
        };
        // SAFETY: the column has a value for each of its slots.
        unsafe {
            std::hint::assert_unchecked(!value.is_null());
            Some((slot, &*value))
        }
    }
}

// A reference argument is the only way to tell LLVM that memory is not aliased. These two are called
// through pointers, as rustc's own inliner would drop that knowledge before LLVM sees it.
#[inline]
pub(super) fn with_shared<T, R>(values: &[T], visit: impl FnOnce(*const T) -> R) -> R {
    visit(values.as_ptr())
}

#[inline]
pub(super) fn with_exclusive<T, R>(values: &mut [T], visit: impl FnOnce(*const T) -> R) -> R {
    visit(values.as_mut_ptr())
}

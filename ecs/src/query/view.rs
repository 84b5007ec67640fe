//! One column, as a query reaches its values.

#![allow(unsafe_code)]

use std::any::type_name;

use super::data::{Needs, Row, Term};
use crate::storage::{Id, SparseSet, Stamps, SyncCell};
use crate::{Component, World};

/// A column, as `fetch` needs it.
pub struct ColumnView<'w, T> {
    pub(super) set: &'w SparseSet,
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

/// The flags of an open column.
#[derive(Clone, Copy)]
pub struct FlagView {
    pub(super) first: *mut u8,
    /// `first`, moved by the column view's shift.
    pub(super) shifted: *mut u8,
    pub(super) epoch: u8,
}

impl<'w, T: Component> ColumnView<'w, T> {
    pub(super) fn init(world: &mut World, needs: &mut Needs, writes: bool) -> Id<T> {
        let id = world.columns.register::<T>().0;
        needs.terms.push(Term { column: id.0, name: type_name::<T>(), writes, required: true });
        id
    }

    /// # Safety
    /// `id` is of this world.
    #[inline(always)]
    pub(super) unsafe fn new(id: Id<T>, world: &'w World) -> Self {
        // SAFETY: an id of this world came from its table of columns.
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
        // SAFETY: `value` is `slot` elements into the column's values, so slot 0 is in the same allocation.
        let shifted = unsafe { value.sub(slot) }.cast();
        Self { shifted, ..self }
    }

    /// # Safety
    /// `row` is valid with no shift, and is aligned only if this column is required.
    #[inline(always)]
    pub(super) unsafe fn locate(&self, row: Row) -> Option<usize> {
        if row.aligned || std::ptr::eq(row.source, self.set) {
            return Some(row.slot);
        }
        // SAFETY: `locate` is given only valid rows.
        self.set.slot(unsafe { row.entity() })
    }

    /// # Safety
    /// `row` is valid with no shift, and this column is required.
    #[inline(always)]
    pub(super) unsafe fn seek(&mut self, row: Row) -> Option<usize> {
        // SAFETY: the row is valid with no shift, and may be aligned as the column is required.
        let slot = unsafe { self.locate(row) }?;
        self.shift = slot.wrapping_sub(row.slot);
        self.shifted = self.values.wrapping_add(self.shift);
        Some(slot)
    }

    /// # Safety
    /// `row` is valid for this view.
    #[inline(always)]
    pub(super) unsafe fn find(&self, row: Row) -> Option<(usize, &'w SyncCell<T>)> {
        let (slot, value) = if row.aligned {
            (row.slot.wrapping_add(self.shift), self.shifted.wrapping_add(row.slot))
        } else {
            // SAFETY: the row is valid, and not aligned, so no shift applies.
            let slot = unsafe { self.locate(row) }?;
            (slot, self.values.wrapping_add(slot))
        };
        // SAFETY: the set gave the slot, or the valid row says that it is the entity's. Each slot has a value.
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

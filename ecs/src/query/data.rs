//! What a query fetches for each entity.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use std::sync::atomic::AtomicU8;

use super::view::{ColumnView, with_exclusive, with_shared};
use crate::change::{Mark, Ticks};
use crate::storage::{Id, SparseSet};
use crate::{Component, Entity, Mut, Ref, World};

/// One component that a query's data mentions.
pub struct Term {
    pub(crate) column: u32,
    pub(crate) name: &'static str,
    pub(crate) writes: bool,
    pub(crate) required: bool,
}

/// An entity that a query is about to fetch, and where it was found.
#[derive(Clone, Copy)]
pub struct Row {
    /// `None` leaves it to be read from `source`, which costs a cache miss, only if it is needed.
    pub(super) entity: Option<Entity>,
    /// The column that has the entity at `slot`, or null.
    pub(super) source: *const SparseSet,
    pub(super) slot: usize,
    /// Every required column has the entity at `slot` plus its view's shift, and has lent it.
    pub(super) aligned: bool,
    /// It is one of many that one thread visits in turn.
    pub(super) in_order: bool,
}

impl Row {
    /// # Safety
    /// The row is true.
    #[inline(always)]
    pub(super) unsafe fn entity(self) -> Entity {
        // SAFETY: a row with no entity has a source, which has this slot.
        self.entity.unwrap_or_else(|| unsafe { *(*self.source).entities().get_unchecked(self.slot) })
    }
}

/// What a [`Query`](crate::Query) yields: `Entity`, `&T`, `&mut T`, [`Ref<T>`], [`Has<T>`], an
/// `Option` of these, or a tuple of up to 16.
///
/// # Safety
/// Only this crate implements it. `init` reports every column that `fetch` reads or writes.
#[diagnostic::on_unimplemented(note = "a component is queried as `&{Self}` or `&mut {Self}`")]
pub unsafe trait QueryData {
    /// What is yielded for one entity.
    type Item<'w>;
    /// The same, with each `&mut T` as `&T`.
    type ReadOnly: ReadOnlyQueryData<State = Self::State>;
    #[doc(hidden)]
    type State: Copy + Send + Sync + 'static;
    #[doc(hidden)]
    type View<'w>: Copy;
    /// Whether an item needs the entity's id even where its slot is known.
    #[doc(hidden)]
    const READS_ID: bool = false;

    #[doc(hidden)]
    fn init(world: &mut World, terms: &mut Vec<Term>) -> Self::State;

    /// # Safety
    /// `state` is of this world, nothing else writes the terms, and those written are open.
    #[doc(hidden)]
    unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_>;

    /// Announces aligned rows in these blocks of a group.
    #[doc(hidden)]
    #[inline(always)]
    fn lend(_: &Self::View<'_>, _group: usize, _blocks: u64) {}

    /// Shifts the view so that `row` is aligned, and lends it. False if a required column lacks it.
    ///
    /// # Safety
    /// `row` is true of a view with no shift.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn seek(_: &mut Self::View<'_>, _row: Row) -> bool {
        true
    }

    /// Calls `visit` with a view whose values in `run` the compiler knows not to overlap anything.
    ///
    /// # Safety
    /// The slots are aligned with no shift, and `visit` is the only one to fetch them.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn isolate<'w, R>(view: Self::View<'w>, _run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
        visit(view)
    }

    /// # Safety
    /// `row` is true, and nothing else borrows what this writes of the entity.
    #[doc(hidden)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>>;
}

/// Fetches a row that may lack a required component. Nothing is borrowed unless all are there, as
/// an entity that lacks one may be lent to another query.
///
/// # Safety
/// As for `QueryData::fetch`, of a view with no shift.
#[inline(always)]
pub(super) unsafe fn fetch_if_whole<'w, D: QueryData>(mut view: D::View<'w>, row: Row) -> Option<D::Item<'w>> {
    // SAFETY: the caller's promise, and seeking aligns the row.
    unsafe { D::seek(&mut view, row).then(|| D::fetch(&view, Row { aligned: true, ..row }))? }
}

/// Query data with no `&mut T`.
///
/// # Safety
/// Only this crate implements it. `fetch` writes nothing.
pub unsafe trait ReadOnlyQueryData: QueryData<ReadOnly = Self> {}

// SAFETY: it touches no column.
unsafe impl QueryData for Entity {
    type Item<'w> = Entity;
    type ReadOnly = Self;
    type State = ();
    type View<'w> = ();
    const READS_ID: bool = true;

    fn init(_: &mut World, _: &mut Vec<Term>) {}

    #[inline(always)]
    unsafe fn view((): (), _: &World, _: Ticks) {}

    #[inline(always)]
    unsafe fn fetch<'w>((): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise.
        Some(unsafe { row.entity() })
    }
}

// SAFETY: it writes nothing.
unsafe impl ReadOnlyQueryData for Entity {}

// SAFETY: it reports the column that it reads.
unsafe impl<T: Component> QueryData for &T {
    type Item<'w> = &'w T;
    type ReadOnly = Self;
    type State = Id<T>;
    type View<'w> = ColumnView<'w, T>;

    fn init(world: &mut World, terms: &mut Vec<Term>) -> Id<T> {
        ColumnView::init(world, terms, false)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, _: Ticks) -> Self::View<'_> {
        // SAFETY: the caller's promise.
        unsafe { ColumnView::new(id, world) }
    }

    #[inline(always)]
    unsafe fn seek(view: &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: the caller's promise.
        unsafe { view.seek(row) }.is_some()
    }

    #[inline(always)]
    unsafe fn isolate<'w, R>(view: Self::View<'w>, run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
        // SAFETY: the column has these slots, which nothing writes, and `SyncCell` is transparent.
        let values = unsafe { std::slice::from_raw_parts(view.values.add(run.start).cast::<T>(), run.len()) };
        let isolated: fn(&[T], _) -> R = with_shared;
        isolated(values, move |first: *const T| {
            // SAFETY: `first` is the start of `values`.
            visit(unsafe { view.rebased(first, run.start) })
        })
    }

    #[inline(always)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise.
        Some(unsafe { view.find(row) }?.1.read())
    }
}

// SAFETY: it writes nothing.
unsafe impl<T: Component> ReadOnlyQueryData for &T {}

// SAFETY: it reports the column that it reads.
unsafe impl<T: Component> QueryData for Ref<'_, T> {
    type Item<'w> = Ref<'w, T>;
    type ReadOnly = Self;
    type State = Id<T>;
    type View<'w> = (ColumnView<'w, T>, Ticks);

    fn init(world: &mut World, terms: &mut Vec<Term>) -> Id<T> {
        ColumnView::init(world, terms, false)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the caller's promise.
        (unsafe { ColumnView::new(id, world) }, ticks)
    }

    #[inline(always)]
    unsafe fn seek((column, _): &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: the caller's promise.
        unsafe { column.seek(row) }.is_some()
    }

    #[inline(always)]
    unsafe fn fetch<'w>((column, ticks): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise.
        let (slot, value) = unsafe { column.find(row) }?;
        Some(Ref { value: value.read(), stamps: column.stamps.read(), slot, last_run: ticks.last_run })
    }
}

// SAFETY: it writes nothing.
unsafe impl<T: Component> ReadOnlyQueryData for Ref<'_, T> {}

// SAFETY: it reports the column that it writes.
unsafe impl<'a, T: Component> QueryData for &'a mut T {
    type Item<'w> = Mut<'w, T>;
    type ReadOnly = &'a T;
    type State = Id<T>;
    type View<'w> = (ColumnView<'w, T>, *const AtomicU8, Ticks);

    fn init(world: &mut World, terms: &mut Vec<Term>) -> Id<T> {
        const { assert!(T::MUTABLE, "the hierarchy is changed by inserting `ChildOf`, not in place") };
        ColumnView::init(world, terms, true)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the caller's promise.
        let column = unsafe { ColumnView::new(id, world) };
        (column, column.stamps.read().flags(), ticks)
    }

    #[inline(always)]
    fn lend((column, ..): &Self::View<'_>, group: usize, blocks: u64) {
        column.stamps.read().lend(group, blocks);
    }

    #[inline(always)]
    unsafe fn seek((column, ..): &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: the caller's promise.
        let Some(slot) = (unsafe { column.seek(row) }) else {
            return false;
        };
        if !row.aligned {
            column.stamps.read().lend_slot(slot);
        }
        true
    }

    #[inline(always)]
    unsafe fn isolate<'w, R>(
        (column, flags, ticks): Self::View<'w>,
        run: Range<usize>,
        visit: impl FnOnce(Self::View<'w>) -> R,
    ) -> R {
        // SAFETY: the column has these slots, which nothing else borrows, and `SyncCell` is a
        // transparent cell.
        let values =
            unsafe { std::slice::from_raw_parts_mut(column.values.add(run.start).cast::<T>().cast_mut(), run.len()) };
        let isolated: fn(&mut [T], _) -> R = with_exclusive;
        isolated(values, move |first: *const T| {
            // SAFETY: `first` is the start of `values`.
            visit((unsafe { column.rebased(first, run.start) }, flags, ticks))
        })
    }

    #[inline(always)]
    unsafe fn fetch<'w>(&(column, flags, ticks): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        let stamps = column.stamps.read();
        // SAFETY: the caller's promise.
        let (slot, value) = unsafe { column.find(row) }?;
        if !row.aligned {
            stamps.lend_slot(slot);
        }
        // SAFETY: an open column has a flag for each slot, and nothing else borrows the value.
        let (flag, value) = unsafe { (stamps.flag(&*flags.add(slot), row.in_order), value.write()) };
        Some(Mut { value, mark: Mark::Flag { flag, stamps, slot }, ticks })
    }
}

// SAFETY: it reports what `D` does.
unsafe impl<D: QueryData> QueryData for Option<D> {
    type Item<'w> = Option<D::Item<'w>>;
    type ReadOnly = Option<D::ReadOnly>;
    type State = D::State;
    type View<'w> = D::View<'w>;
    const READS_ID: bool = true;

    fn init(world: &mut World, terms: &mut Vec<Term>) -> D::State {
        let first = terms.len();
        let state = D::init(world, terms);
        terms[first..].iter_mut().for_each(|term| term.required = false);
        state
    }

    #[inline(always)]
    unsafe fn view(state: D::State, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the caller's promise.
        unsafe { D::view(state, world, ticks) }
    }

    #[inline(always)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise, less the alignment, which covers only required columns.
        Some(unsafe { D::fetch(view, Row { aligned: false, ..row }) })
    }
}

// SAFETY: `D` writes nothing.
unsafe impl<D: ReadOnlyQueryData> ReadOnlyQueryData for Option<D> {}

/// Query data that yields whether the entity has a `T`. It conflicts with nothing.
pub struct Has<T>(PhantomData<T>);

// SAFETY: it reads only rows, which no system changes.
unsafe impl<T: Component> QueryData for Has<T> {
    type Item<'w> = bool;
    type ReadOnly = Self;
    type State = u32;
    type View<'w> = &'w SparseSet;
    const READS_ID: bool = true;

    fn init(world: &mut World, _: &mut Vec<Term>) -> u32 {
        world.columns.register(T::type_key()).0.0
    }

    #[inline(always)]
    unsafe fn view(column: u32, world: &World, _: Ticks) -> &SparseSet {
        &world.any_column(column).set
    }

    #[inline(always)]
    unsafe fn fetch<'w>(set: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise.
        Some(set.slot(unsafe { row.entity() }).is_some())
    }
}

// SAFETY: it writes nothing.
unsafe impl<T: Component> ReadOnlyQueryData for Has<T> {}

macro_rules! isolate_each {
    ($view:ident $run:ident $visit:ident) => {
        $visit($view)
    };
    ($view:ident $run:ident $visit:ident ($part:ident $index:tt) $($rest:tt)*) => {
        $part::isolate($view.$index, $run.clone(), move |isolated| {
            $view.$index = isolated;
            isolate_each!($view $run $visit $($rest)*)
        })
    };
}

macro_rules! tuple_data {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        // SAFETY: it reports what its parts do.
        unsafe impl<$($part: QueryData),*> QueryData for ($($part,)*) {
            type Item<'w> = ($($part::Item<'w>,)*);
            type ReadOnly = ($($part::ReadOnly,)*);
            type State = ($($part::State,)*);
            type View<'w> = ($($part::View<'w>,)*);
            const READS_ID: bool = false $(|| $part::READS_ID)*;

            fn init(world: &mut World, terms: &mut Vec<Term>) -> Self::State {
                ($($part::init(world, terms),)*)
            }

            #[inline(always)]
            unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_> {
                // SAFETY: the caller's promise.
                unsafe { ($($part::view(state.$index, world, ticks),)*) }
            }

            #[inline(always)]
            fn lend(view: &Self::View<'_>, group: usize, blocks: u64) {
                $($part::lend(&view.$index, group, blocks);)*
            }

            #[inline(always)]
            unsafe fn seek(view: &mut Self::View<'_>, row: Row) -> bool {
                // SAFETY: the caller's promise.
                unsafe { true $(&& $part::seek(&mut view.$index, row))* }
            }

            #[inline(always)]
            #[allow(unused_mut)]
            unsafe fn isolate<'w, R>(mut view: Self::View<'w>, run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
                // SAFETY: the caller's promise.
                unsafe { isolate_each!(view run visit $(($part $index))*) }
            }

            #[inline(always)]
            unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
                // SAFETY: the caller's promise. A plan refuses parts that conflict.
                unsafe { Some(($($part::fetch(&view.$index, row)?,)*)) }
            }
        }

        // SAFETY: no part writes.
        unsafe impl<$($part: ReadOnlyQueryData),*> ReadOnlyQueryData for ($($part,)*) {}
    };
}

tuple_data!();
for_tuples!(tuple_data);

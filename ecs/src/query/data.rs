//! What a query fetches for each entity.

#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicU8;

use crate::change::{Mark, Ticks};
use crate::storage::{BLOCK, Id, Lent, Rows, Stamps};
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
    pub(super) entity: Entity,
    /// The column that has the entity at `slot`, or null.
    pub(super) source: *const Rows,
    pub(super) slot: usize,
    /// Every required column has the entity at `slot`, and its block was passed to `lend`.
    pub(super) aligned: bool,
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

    #[doc(hidden)]
    fn init(world: &mut World, terms: &mut Vec<Term>) -> Self::State;

    /// # Safety
    /// `state` is of this world, nothing else writes the terms, and those written are open.
    #[doc(hidden)]
    unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_>;

    /// Announces aligned rows in these blocks.
    #[doc(hidden)]
    #[inline(always)]
    fn lend(_: &Self::View<'_>, _: Range<usize>) {}

    /// # Safety
    /// `row` is true, and nothing else borrows what this writes of the entity.
    #[doc(hidden)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>>;
}

/// Query data with no `&mut T`.
///
/// # Safety
/// Only this crate implements it. `fetch` writes nothing.
pub unsafe trait ReadOnlyQueryData: QueryData<ReadOnly = Self> {}

/// A column, as `fetch` needs it.
pub struct ColumnView<'w, T> {
    rows: &'w Rows,
    values: *const Lent<T>,
    stamps: &'w Lent<Stamps>,
}

impl<T> Clone for ColumnView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ColumnView<'_, T> {}

impl<'w, T: Component> ColumnView<'w, T> {
    fn init(world: &mut World, terms: &mut Vec<Term>, writes: bool) -> Id<T> {
        let id = world.columns.register(T::type_key()).0;
        terms.push(Term {
            column: id.0,
            name: type_name::<T>(),
            writes,
            required: true,
        });
        id
    }

    /// # Safety
    /// `id` is of this world.
    #[inline(always)]
    unsafe fn new(id: Id<T>, world: &'w World) -> Self {
        // SAFETY: the caller's promise.
        let column = unsafe { world.columns.at(id) };
        Self {
            rows: &column.rows,
            values: column.store.values.as_ptr(),
            stamps: &column.stamps,
        }
    }

    /// # Safety
    /// `row` is true.
    #[inline(always)]
    unsafe fn find(&self, row: Row) -> Option<(usize, &'w Lent<T>)> {
        let known = row.aligned || std::ptr::eq(row.source, self.rows);
        let slot = if known {
            row.slot
        } else {
            self.rows.slot(row.entity)?
        };
        // SAFETY: the column has a value for each of its slots.
        Some((slot, unsafe { &*self.values.add(slot) }))
    }
}

// SAFETY: it touches no column.
unsafe impl QueryData for Entity {
    type Item<'w> = Entity;
    type ReadOnly = Self;
    type State = ();
    type View<'w> = ();

    fn init(_: &mut World, _: &mut Vec<Term>) {}

    #[inline(always)]
    unsafe fn view((): (), _: &World, _: Ticks) {}

    #[inline(always)]
    unsafe fn fetch<'w>((): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        Some(row.entity)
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
    unsafe fn fetch<'w>((column, ticks): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the caller's promise.
        let (slot, value) = unsafe { column.find(row) }?;
        Some(Ref {
            value: value.read(),
            stamps: column.stamps.read(),
            slot,
            last_run: ticks.last_run,
        })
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
        const {
            assert!(
                T::MUTABLE,
                "the hierarchy is changed by inserting `ChildOf`, not in place"
            )
        };
        ColumnView::init(world, terms, true)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the caller's promise.
        let column = unsafe { ColumnView::new(id, world) };
        (column, column.stamps.read().flags(), ticks)
    }

    #[inline(always)]
    fn lend((column, ..): &Self::View<'_>, blocks: Range<usize>) {
        column.stamps.read().lend_all(blocks);
    }

    #[inline(always)]
    unsafe fn fetch<'w>(
        &(column, flags, ticks): &Self::View<'w>,
        row: Row,
    ) -> Option<Self::Item<'w>> {
        let stamps = column.stamps.read();
        // SAFETY: the caller's promise.
        let (slot, value) = unsafe { column.find(row) }?;
        if !row.aligned {
            stamps.lend(slot / BLOCK);
        }
        // SAFETY: an open column has a flag for each slot, and nothing else borrows the value.
        let (flag, value) = unsafe { (&*flags.add(slot), value.write()) };
        Some(Mut {
            value,
            mark: Mark::Flag { flag, stamps, slot },
            ticks,
        })
    }
}

// SAFETY: it reports what `D` does.
unsafe impl<D: QueryData> QueryData for Option<D> {
    type Item<'w> = Option<D::Item<'w>>;
    type ReadOnly = Option<D::ReadOnly>;
    type State = D::State;
    type View<'w> = D::View<'w>;

    fn init(world: &mut World, terms: &mut Vec<Term>) -> D::State {
        let first = terms.len();
        let state = D::init(world, terms);
        terms[first..]
            .iter_mut()
            .for_each(|term| term.required = false);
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
        Some(unsafe {
            D::fetch(
                view,
                Row {
                    aligned: false,
                    ..row
                },
            )
        })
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
    type View<'w> = &'w Rows;

    fn init(world: &mut World, _: &mut Vec<Term>) -> u32 {
        world.columns.register(T::type_key()).0.0
    }

    #[inline(always)]
    unsafe fn view(column: u32, world: &World, _: Ticks) -> &Rows {
        &world.any_column(column).rows
    }

    #[inline(always)]
    unsafe fn fetch<'w>(rows: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        Some(rows.slot(row.entity).is_some())
    }
}

// SAFETY: it writes nothing.
unsafe impl<T: Component> ReadOnlyQueryData for Has<T> {}

macro_rules! tuple_data {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        // SAFETY: it reports what its parts do.
        unsafe impl<$($part: QueryData),*> QueryData for ($($part,)*) {
            type Item<'w> = ($($part::Item<'w>,)*);
            type ReadOnly = ($($part::ReadOnly,)*);
            type State = ($($part::State,)*);
            type View<'w> = ($($part::View<'w>,)*);

            fn init(world: &mut World, terms: &mut Vec<Term>) -> Self::State {
                ($($part::init(world, terms),)*)
            }

            #[inline(always)]
            unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_> {
                // SAFETY: the caller's promise.
                unsafe { ($($part::view(state.$index, world, ticks),)*) }
            }

            #[inline(always)]
            fn lend(view: &Self::View<'_>, blocks: Range<usize>) {
                $($part::lend(&view.$index, blocks.clone());)*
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

//! What a query fetches for each entity.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::filter::{Filter, Source};
use super::view::{ColumnView, FlagView, with_exclusive, with_shared};
use crate::change::{Mark, Ticks};
use crate::storage::{Id, SparseSet};
use crate::{Component, Entity, Mut, Ref, World};

/// One component that a query's data mentions.
pub(crate) struct Term {
    pub column: u32,
    pub name: &'static str,
    pub writes: bool,
    pub required: bool,
}

/// What a query's data asks of an entity.
#[derive(Default)]
pub struct Needs {
    pub(super) terms: Vec<Term>,
    /// What must hold besides its having the required terms.
    pub(super) filters: Vec<Filter>,
}

impl Needs {
    /// Adds what `D` reads and writes, without requiring it. Returns the filter that says where `D` matches.
    pub(super) fn optional<D: QueryData>(&mut self, world: &mut World) -> (D::State, Filter) {
        let mut own = Self::default();
        let state = D::init(world, &mut own);
        let matches = Filter::All(presence(&own.terms).chain(own.filters).collect());
        self.terms.extend(own.terms.into_iter().map(|term| Term { required: false, ..term }));
        (state, matches)
    }
}

/// A filter for each required term, which passes the entities that have it.
pub(super) fn presence(terms: &[Term]) -> impl Iterator<Item = Filter> {
    let required = terms.iter().filter(|term| term.required);
    required.map(|term| Filter::In(Source { column: term.column, stamp: None }, term.name))
}

/// An entity that a query is about to fetch, and where it was found.
///
/// A row is *valid* for a view if what its fields say below is so.
#[derive(Clone, Copy)]
pub struct Row {
    /// `None` leaves it to be read from `source`, which costs a cache miss, only if it is needed.
    pub(super) entity: Option<Entity>,
    /// The column that has the entity at `slot`. It may be null if `entity` is given.
    pub(super) source: *const SparseSet,
    pub(super) slot: usize,
    /// Every required column has the entity at `slot` plus its view's shift.
    pub(super) aligned: bool,
}

impl Row {
    /// A row that claims nothing of any column, and so is valid for every view.
    #[inline(always)]
    pub(super) fn of(entity: Entity) -> Self {
        Self { entity: Some(entity), source: std::ptr::null(), slot: 0, aligned: false }
    }

    /// The same row, which is valid for optional columns too.
    #[inline(always)]
    pub(super) fn unaligned(self) -> Self {
        Self { aligned: false, ..self }
    }

    /// # Safety
    /// The row is valid.
    #[inline(always)]
    pub(super) unsafe fn entity(self) -> Entity {
        // SAFETY: a valid row with no entity has a source that is not null, and that has this slot.
        self.entity.unwrap_or_else(|| unsafe { *(*self.source).entities().get_unchecked(self.slot) })
    }
}

/// What a [`Query`](crate::Query) yields: `Entity`, `&T`, `&mut T`, [`Ref<T>`], [`Has<T>`], an `Option` of
/// these, [`AnyOf`](crate::AnyOf), a tuple of up to 16, or a struct of them that [derives](derive@crate::QueryData) this trait.
///
/// # Safety
/// Only this crate and its derive implement it. `init` reports every column that `fetch` reads or writes.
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
    fn init(world: &mut World, needs: &mut Needs) -> Self::State;

    /// # Safety
    /// `state` was made by `init` in this world, and the columns that it writes are open.
    #[doc(hidden)]
    unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_>;

    /// Announces aligned rows in these blocks of a group. A write to such a row is lost without this.
    #[doc(hidden)]
    #[inline(always)]
    fn lend(_: &Self::View<'_>, _group: usize, _blocks: u64) {}

    /// Shifts the view so that `row` is aligned, and lends it if it was not. False if a required column lacks it.
    ///
    /// # Safety
    /// `row` is valid for a view with no shift.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn seek(_: &mut Self::View<'_>, _row: Row) -> bool {
        true
    }

    /// Calls `visit` with a view whose values in `run` the compiler knows not to overlap anything.
    ///
    /// # Safety
    /// The slots are aligned with no shift, the query has the right to them, and `visit` alone fetches them.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn isolate<'w, R>(view: Self::View<'w>, _run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
        visit(view)
    }

    /// # Safety
    /// `row` is valid for the view. The query has the *right* to the entity: for `'w`, nothing else writes
    /// what this reads of it, or borrows what this writes.
    #[doc(hidden)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>>;
}

/// Fetches a row that may lack a required component. Nothing is borrowed unless all are there, as
/// an entity that lacks one may be lent to another query.
///
/// # Safety
/// `row` is valid for a view with no shift. If it has the required components, the query has the right to it.
#[inline(always)]
pub(super) unsafe fn fetch_if_whole<'w, D: QueryData>(mut view: D::View<'w>, row: Row) -> Option<D::Item<'w>> {
    // SAFETY: a true `seek` has found every required component, which gives the right to the entity, and has
    // shifted the view so that the aligned row is valid.
    unsafe { D::seek(&mut view, row).then(|| D::fetch(&view, Row { aligned: true, ..row }))? }
}

/// Query data with no `&mut T`.
///
/// # Safety
/// Only this crate and its derive implement it. `fetch` writes nothing.
#[diagnostic::on_unimplemented(note = "a derived query that writes needs `#[query_data(mutable)]`")]
pub unsafe trait ReadOnlyQueryData: QueryData<ReadOnly = Self> {}

// SAFETY: it touches no column.
unsafe impl QueryData for Entity {
    type Item<'w> = Entity;
    type ReadOnly = Self;
    type State = ();
    type View<'w> = ();
    const READS_ID: bool = true;

    fn init(_: &mut World, _: &mut Needs) {}

    #[inline(always)]
    unsafe fn view((): (), _: &World, _: Ticks) {}

    #[inline(always)]
    unsafe fn fetch<'w>((): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: `fetch` is given only valid rows.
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

    fn init(world: &mut World, needs: &mut Needs) -> Id<T> {
        ColumnView::init(world, needs, false)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, _: Ticks) -> Self::View<'_> {
        // SAFETY: the id is the state, which `init` took from this world.
        unsafe { ColumnView::new(id, world) }
    }

    #[inline(always)]
    unsafe fn seek(view: &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: `seek` is given a valid row, and `init` made this column a required one.
        unsafe { view.seek(row) }.is_some()
    }

    #[inline(always)]
    unsafe fn isolate<'w, R>(view: Self::View<'w>, run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
        // SAFETY: the column has these slots, which nothing writes, and `SyncCell` is transparent.
        let values = unsafe { std::slice::from_raw_parts(view.values.add(run.start).cast::<T>(), run.len()) };
        let isolated: fn(&[T], _) -> R = with_shared;
        isolated(values, move |first: *const T| {
            // SAFETY: `first` is the start of `values`, which is the value of that slot.
            visit(unsafe { view.rebased(first, run.start) })
        })
    }

    #[inline(always)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the row is valid, and nothing writes what the query has the right to read.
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

    fn init(world: &mut World, needs: &mut Needs) -> Id<T> {
        ColumnView::init(world, needs, false)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the id is the state, which `init` took from this world.
        (unsafe { ColumnView::new(id, world) }, ticks)
    }

    #[inline(always)]
    unsafe fn seek((column, _): &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: `seek` is given a valid row, and `init` made this column a required one.
        unsafe { column.seek(row) }.is_some()
    }

    #[inline(always)]
    unsafe fn fetch<'w>((column, ticks): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: the row is valid, and nothing writes what the query has the right to read.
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
    type View<'w> = (ColumnView<'w, T>, FlagView, Ticks);

    fn init(world: &mut World, needs: &mut Needs) -> Id<T> {
        const { assert!(T::MUTABLE, "the hierarchy is changed by inserting `ChildOf`, not in place") };
        ColumnView::init(world, needs, true)
    }

    #[inline(always)]
    unsafe fn view(id: Id<T>, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the id is the state, which `init` took from this world.
        let column = unsafe { ColumnView::new(id, world) };
        let writes = column.stamps.read().writes();
        (column, FlagView { first: writes.flags(), shifted: writes.flags(), epoch: writes.epoch() }, ticks)
    }

    #[inline(always)]
    fn lend((column, ..): &Self::View<'_>, group: usize, blocks: u64) {
        column.stamps.read().writes().lend(group, blocks);
    }

    #[inline(always)]
    unsafe fn seek((column, flags, _): &mut Self::View<'_>, row: Row) -> bool {
        // SAFETY: `seek` is given a valid row, and `init` made this column a required one.
        let Some(slot) = (unsafe { column.seek(row) }) else {
            return false;
        };
        flags.shifted = flags.first.wrapping_add(slot.wrapping_sub(row.slot));
        if !row.aligned {
            column.stamps.read().writes().lend_slot(slot);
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
            // SAFETY: `first` is the start of `values`, which is the value of that slot.
            visit((unsafe { column.rebased(first, run.start) }, flags, ticks))
        })
    }

    #[inline(always)]
    unsafe fn fetch<'w>(&(column, flags, ticks): &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        let stamps = column.stamps.read();
        // SAFETY: `fetch` is given only valid rows.
        let (slot, value) = unsafe { column.find(row) }?;
        if !row.aligned {
            stamps.writes().lend_slot(slot);
        }
        let flag = if row.aligned { flags.shifted.wrapping_add(row.slot) } else { flags.first.wrapping_add(slot) };
        // SAFETY: an open column has a flag for each slot. The right to the entity leaves its value to this
        // query alone, and a flag is touched only by whoever may borrow its value.
        let (flag, value) = unsafe {
            std::hint::assert_unchecked(!flag.is_null());
            (&mut *flag, value.write())
        };
        Some(Mut { value, mark: Mark::Flag { flag, epoch: flags.epoch, stamps, slot }, ticks })
    }
}

// SAFETY: it reports what `D` does.
unsafe impl<D: QueryData> QueryData for Option<D> {
    type Item<'w> = Option<D::Item<'w>>;
    type ReadOnly = Option<D::ReadOnly>;
    type State = D::State;
    type View<'w> = D::View<'w>;
    const READS_ID: bool = true;

    fn init(world: &mut World, needs: &mut Needs) -> D::State {
        needs.optional::<D>(world).0
    }

    #[inline(always)]
    unsafe fn view(state: D::State, world: &World, ticks: Ticks) -> Self::View<'_> {
        // SAFETY: the state and the columns written are those of `D` itself.
        unsafe { D::view(state, world, ticks) }
    }

    #[inline(always)]
    unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: unaligned, the row claims nothing of `D`'s columns, and `init` claimed them for every match.
        Some(unsafe { D::fetch(view, row.unaligned()) })
    }
}

// SAFETY: `D` writes nothing.
unsafe impl<D: ReadOnlyQueryData> ReadOnlyQueryData for Option<D> {}

/// Query data that yields whether the entity has a `T`. It conflicts with nothing.
pub struct Has<T>(PhantomData<T>);

// SAFETY: it reads only which entities a column holds, which no system changes.
unsafe impl<T: Component> QueryData for Has<T> {
    type Item<'w> = bool;
    type ReadOnly = Self;
    type State = u32;
    type View<'w> = &'w SparseSet;
    const READS_ID: bool = true;

    fn init(world: &mut World, _: &mut Needs) -> u32 {
        world.columns.register::<T>().0.0
    }

    #[inline(always)]
    unsafe fn view(column: u32, world: &World, _: Ticks) -> &SparseSet {
        &world.any_column(column).set
    }

    #[inline(always)]
    unsafe fn fetch<'w>(set: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
        // SAFETY: `fetch` is given only valid rows.
        Some(set.slot(unsafe { row.entity() }).is_some())
    }
}

// SAFETY: it writes nothing.
unsafe impl<T: Component> ReadOnlyQueryData for Has<T> {}

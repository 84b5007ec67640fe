//! What a query fetches for a run of entities.

#![allow(unsafe_code)]

use super::{ContiguousComponentTicksRef, ContiguousMut, ContiguousRef};
use crate::query::Row;
use crate::query::view::ColumnView;
use crate::storage::SparseSet;
use crate::{AnyOf, Component, Entity, Has, QueryData, Ref};

/// One or more entities in consecutive slots of a column.
///
/// A span is *valid* if `row` is that of its first entity, and would be valid with no shift for each of the
/// others at its own slot. It is *uniform* in a column that has them all in consecutive slots, or has none.
#[derive(Clone, Copy)]
pub struct Span<'w> {
    pub(super) row: Row,
    pub(super) entities: &'w [Entity],
}

impl Span<'_> {
    #[inline(always)]
    pub(super) fn first(self, count: usize) -> Self {
        Self { entities: &self.entities[..count], ..self }
    }

    #[inline(always)]
    fn unaligned(self) -> Self {
        Self { row: self.row.unaligned(), ..self }
    }

    /// How many leading entities are uniform in `set`, which is at least one.
    ///
    /// SOUNDNESS: slices of that length are made with no bounds check.
    #[inline]
    fn uniform_in(self, set: &SparseSet) -> usize {
        if self.row.aligned || std::ptr::eq(self.row.source, set) {
            return self.entities.len();
        }
        match set.slot(self.entities[0]) {
            Some(slot) => set.entities()[slot..].iter().zip(self.entities).take_while(|(a, b)| a == b).count(),
            None => self.entities.iter().take_while(|&&entity| set.slot(entity).is_none()).count(),
        }
    }

    /// The slot of the first entity in a column, and the values of all.
    ///
    /// # Safety
    /// The span is valid, and uniform in the column.
    #[inline(always)]
    unsafe fn values<T: Component>(self, column: &ColumnView<'_, T>) -> Option<(usize, *mut [T])> {
        // SAFETY: a valid span's row is valid with no shift.
        let slot = unsafe { column.locate(self.row) }?;
        let first = column.values.wrapping_add(slot).cast::<T>().cast_mut();
        Some((slot, std::ptr::slice_from_raw_parts_mut(first, self.entities.len())))
    }
}

/// Query data that can be had in slices.
///
/// | Data | Yields |
/// |---|---|
/// | `Entity`, `&T` | `&[Entity]`, `&[T]` |
/// | `&mut T`, `Ref<T>` | [`ContiguousMut<T>`], [`ContiguousRef<T>`] |
/// | `Has<T>` | One `bool` for the whole run |
/// | `Option`, `AnyOf`, tuples | The same, of their parts' slices |
///
/// # Safety
/// Only this crate and its derive implement it. `fetch_contiguous` borrows what `fetch` does of each entity.
#[diagnostic::on_unimplemented(note = "a derived query needs `#[query_data(contiguous(all))]`")]
pub unsafe trait ContiguousQueryData: QueryData {
    /// What is yielded for one run of entities.
    type Contiguous<'w>;

    /// How many leading entities of the span are uniform in every column, which is at least one.
    ///
    /// # Safety
    /// `span` is valid.
    #[doc(hidden)]
    unsafe fn uniform_len(view: &Self::View<'_>, span: Span<'_>) -> usize;

    /// # Safety
    /// `span` is valid, and uniform in every column. The query has the right to its entities, as in `fetch`.
    #[doc(hidden)]
    unsafe fn fetch_contiguous<'w>(view: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>>;
}

// SAFETY: it borrows no component.
unsafe impl ContiguousQueryData for Entity {
    type Contiguous<'w> = &'w [Entity];

    #[inline(always)]
    unsafe fn uniform_len((): &(), span: Span<'_>) -> usize {
        span.entities.len()
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>((): &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
        Some(span.entities)
    }
}

// SAFETY: it reads the values of the span's entities.
unsafe impl<T: Component> ContiguousQueryData for &T {
    type Contiguous<'w> = &'w [T];

    #[inline(always)]
    unsafe fn uniform_len(column: &Self::View<'_>, span: Span<'_>) -> usize {
        span.uniform_in(column.set)
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>(column: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
        // SAFETY: the span is uniform, so the slice holds its entities' values, which nothing writes meanwhile.
        unsafe { Some(&*span.values(column)?.1) }
    }
}

// SAFETY: it reads the values and stamps of the span's entities.
unsafe impl<T: Component> ContiguousQueryData for Ref<'_, T> {
    type Contiguous<'w> = ContiguousRef<'w, T>;

    #[inline(always)]
    unsafe fn uniform_len((column, _): &Self::View<'_>, span: Span<'_>) -> usize {
        span.uniform_in(column.set)
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>((column, ticks): &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
        // SAFETY: the span is uniform, so the slice holds its entities' values, which nothing writes for `'w`.
        let (first, values) = unsafe { span.values(column).map(|(first, values)| (first, &*values)) }?;
        let (stamps, last_run) = (column.stamps.read(), ticks.last_run);
        Some(ContiguousRef {
            values,
            ticks: ContiguousComponentTicksRef { stamps, first, len: values.len(), last_run },
        })
    }
}

// SAFETY: it writes the values of the span's entities.
unsafe impl<T: Component> ContiguousQueryData for &mut T {
    type Contiguous<'w> = ContiguousMut<'w, T>;

    #[inline(always)]
    unsafe fn uniform_len((column, ..): &Self::View<'_>, span: Span<'_>) -> usize {
        span.uniform_in(column.set)
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>(
        (column, flags, ticks): &Self::View<'w>,
        span: Span<'w>,
    ) -> Option<Self::Contiguous<'w>> {
        // SAFETY: the span is uniform, so the slice holds its entities' values, which nothing else borrows for `'w`.
        let (first, values) = unsafe { span.values(column).map(|(first, values)| (first, &mut *values)) }?;
        // SAFETY: an open column has a flag for each slot, which only whoever may borrow its value touches.
        let flags = unsafe { std::slice::from_raw_parts_mut(flags.first.add(first), values.len()) };
        Some(ContiguousMut { values, flags, stamps: column.stamps.read(), first, now: ticks.now, marked: false })
    }
}

// SAFETY: it borrows no component.
unsafe impl<T: Component> ContiguousQueryData for Has<T> {
    type Contiguous<'w> = bool;

    #[inline(always)]
    unsafe fn uniform_len(set: &Self::View<'_>, span: Span<'_>) -> usize {
        let has = |entity: &Entity| set.slot(*entity).is_some();
        let first = has(&span.entities[0]);
        span.entities.iter().take_while(|entity| has(entity) == first).count()
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>(set: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
        Some(set.slot(span.entities[0]).is_some())
    }
}

// SAFETY: it borrows what `D` does.
unsafe impl<D: ContiguousQueryData> ContiguousQueryData for Option<D> {
    type Contiguous<'w> = Option<D::Contiguous<'w>>;

    #[inline(always)]
    unsafe fn uniform_len(view: &Self::View<'_>, span: Span<'_>) -> usize {
        // SAFETY: unaligned, the span claims nothing of `D`'s columns.
        unsafe { D::uniform_len(view, span.unaligned()) }
    }

    #[inline(always)]
    unsafe fn fetch_contiguous<'w>(view: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
        // SAFETY: unaligned, the span claims nothing of `D`'s columns. It is uniform in them, and `init` claimed them.
        Some(unsafe { D::fetch_contiguous(view, span.unaligned()) })
    }
}

macro_rules! tuple_data {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables, unused_unsafe)]
        // SAFETY: it borrows what its parts do.
        unsafe impl<$($part: ContiguousQueryData),*> ContiguousQueryData for ($($part,)*) {
            type Contiguous<'w> = ($($part::Contiguous<'w>,)*);

            #[inline(always)]
            unsafe fn uniform_len(view: &Self::View<'_>, span: Span<'_>) -> usize {
                // SAFETY: the leading entities of a valid span are one too, and each part leaves at least one.
                $(let span = span.first(unsafe { $part::uniform_len(&view.$index, span) });)*
                span.entities.len()
            }

            #[inline(always)]
            unsafe fn fetch_contiguous<'w>(view: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
                // SAFETY: the span is valid and uniform for each part, and a plan refuses parts that conflict.
                unsafe { Some(($($part::fetch_contiguous(&view.$index, span)?,)*)) }
            }
        }
    };
}

tuple_data!();
for_tuples!(tuple_data);

macro_rules! any_of_data {
    ($(($part:ident $index:tt))*) => {
        // SAFETY: it borrows what its parts do.
        unsafe impl<$($part: ContiguousQueryData),*> ContiguousQueryData for AnyOf<($($part,)*)> {
            type Contiguous<'w> = ($(Option<$part::Contiguous<'w>>,)*);

            #[inline(always)]
            unsafe fn uniform_len(view: &Self::View<'_>, span: Span<'_>) -> usize {
                // SAFETY: unaligned, the span claims nothing of the parts' columns.
                unsafe { <($($part,)*)>::uniform_len(view, span.unaligned()) }
            }

            #[inline(always)]
            unsafe fn fetch_contiguous<'w>(view: &Self::View<'w>, span: Span<'w>) -> Option<Self::Contiguous<'w>> {
                // SAFETY: unaligned, the span claims nothing of the parts' columns. It is uniform in them, `init`
                // claimed them, and a plan refuses parts that conflict.
                let parts = unsafe { ($($part::fetch_contiguous(&view.$index, span.unaligned()),)*) };
                ($(parts.$index.is_some())||*).then_some(parts)
            }
        }
    };
}

for_tuples!(any_of_data);

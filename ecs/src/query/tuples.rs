//! Query data that is made of several parts: tuples, and `AnyOf`.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::data::{Needs, QueryData, ReadOnlyQueryData, Row};
use super::filter::Filter;
use crate::World;
use crate::change::Ticks;

/// Query data that matches where any part of a tuple does, and yields an `Option` of each part.
///
/// ```
/// use esker_ecs::AnyOf;
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Sword(u32);
/// # #[derive(Component)] struct Bow(u32);
/// fn damage(armed: Query<AnyOf<(&Sword, &Bow)>>) -> u32 {
///     armed.iter().map(|(sword, bow)| sword.map_or(0, |sword| sword.0) + bow.map_or(0, |bow| bow.0)).sum()
/// }
/// # assert_eq!(World::new().run_system_once(damage), Ok(0));
/// ```
pub struct AnyOf<T>(PhantomData<T>);

macro_rules! any_of_data {
    ($(($part:ident $index:tt))*) => {
        // SAFETY: it reports every column of every part.
        unsafe impl<$($part: QueryData),*> QueryData for AnyOf<($($part,)*)> {
            type Item<'w> = ($(Option<$part::Item<'w>>,)*);
            type ReadOnly = AnyOf<($($part::ReadOnly,)*)>;
            type State = ($($part::State,)*);
            type View<'w> = ($($part::View<'w>,)*);
            const READS_ID: bool = true;

            fn init(world: &mut World, needs: &mut Needs) -> Self::State {
                let parts = ($(needs.optional::<$part>(world),)*);
                needs.filters.push(Filter::Any(vec![$(parts.$index.1),*]));
                ($(parts.$index.0,)*)
            }

            #[inline(always)]
            unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_> {
                // SAFETY: the state and the columns written are those of a tuple of the same parts.
                unsafe { <($($part,)*)>::view(state, world, ticks) }
            }

            #[inline(always)]
            unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
                // SAFETY: unaligned, the row claims nothing of the parts' columns. `init` claimed them for
                // every match, and a plan refuses parts that conflict.
                let parts = unsafe { ($($part::fetch(&view.$index, row.unaligned()),)*) };
                // Inside an `Option`, the filter has not been applied.
                ($(parts.$index.is_some())||*).then_some(parts)
            }
        }

        // SAFETY: no part writes.
        unsafe impl<$($part: ReadOnlyQueryData),*> ReadOnlyQueryData for AnyOf<($($part,)*)> {}
    };
}

for_tuples!(any_of_data);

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

            fn init(world: &mut World, needs: &mut Needs) -> Self::State {
                ($($part::init(world, needs),)*)
            }

            #[inline(always)]
            unsafe fn view(state: Self::State, world: &World, ticks: Ticks) -> Self::View<'_> {
                // SAFETY: each part gets the state that its own `init` made, and writes a subset of the open columns.
                unsafe { ($($part::view(state.$index, world, ticks),)*) }
            }

            #[inline(always)]
            fn lend(view: &Self::View<'_>, group: usize, blocks: u64) {
                $($part::lend(&view.$index, group, blocks);)*
            }

            #[inline(always)]
            unsafe fn seek(view: &mut Self::View<'_>, row: Row) -> bool {
                // SAFETY: a part's required columns are among the tuple's, so the row is valid for each part.
                unsafe { true $(&& $part::seek(&mut view.$index, row))* }
            }

            #[inline(always)]
            #[allow(unused_mut)]
            unsafe fn isolate<'w, R>(mut view: Self::View<'w>, run: Range<usize>, visit: impl FnOnce(Self::View<'w>) -> R) -> R {
                // SAFETY: the slots are aligned in each part's columns, and a plan refuses parts that conflict.
                unsafe { isolate_each!(view run visit $(($part $index))*) }
            }

            #[inline(always)]
            unsafe fn fetch<'w>(view: &Self::View<'w>, row: Row) -> Option<Self::Item<'w>> {
                // SAFETY: the row is valid for each part, and no part borrows what another writes, as a plan refuses that.
                unsafe { Some(($($part::fetch(&view.$index, row)?,)*)) }
            }
        }

        // SAFETY: no part writes.
        unsafe impl<$($part: ReadOnlyQueryData),*> ReadOnlyQueryData for ($($part,)*) {}
    };
}

tuple_data!();
for_tuples!(tuple_data);

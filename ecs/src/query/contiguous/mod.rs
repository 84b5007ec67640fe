//! Iteration over slices of components, for loops that the compiler or you vectorise.
//!
//! [`Query::contiguous_iter`] yields one slice of each component for each run of matches that lie side by side
//! in all their columns. Columns that are in line give one run. Where they are not, runs are as short as one
//! entity, until the schedule has sorted them.
//!
//! ```
//! # use esker_ecs::prelude::*;
//! # #[derive(Component)] struct Position(f32);
//! # #[derive(Component)] struct Velocity(f32);
//! fn advance(mut movers: Query<(&mut Position, &Velocity)>) {
//!     for (mut positions, velocities) in movers.contiguous_iter_mut().unwrap() {
//!         for (position, velocity) in positions.iter_mut().zip(velocities) {
//!             position.0 += velocity.0;
//!         }
//!     }
//! }
//! # World::new().run_system_once(advance).unwrap();
//! ```

#![allow(unsafe_code)]

pub(super) mod data;
mod slices;

use std::any::type_name;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::from_ref;

use thiserror::Error;

pub use data::ContiguousQueryData;
pub use slices::{ContiguousComponentTicksRef, ContiguousMut, ContiguousRef};

use self::data::Span;
use super::Row;
use super::scan::{Batch, Scan};
use crate::storage::{SparseSet, low_bits};
use crate::{Query, QueryData, QueryFilter, QueryState, World};

/// The query, named by its type, requires no component, so there is no column to take slices of.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("`{0}` cannot be iterated in slices, as it requires no component; add a `With` filter")]
pub struct QueryNotDenseError(&'static str);

/// Consecutive slots of one column, whose entities pass the filter. It is as long as it can be, so that where runs
/// end, and so what a write to one stamps, does not depend on how the scan cut its batches.
#[derive(Default)]
struct Stretch<'w> {
    set: Option<&'w SparseSet>,
    slots: Range<usize>,
    /// Those of the slots that are below this are aligned.
    aligned_end: usize,
}

/// The matches of a [`Query`], a run at a time, in the order of [`Query::iter`].
pub struct QueryContiguousIter<'w, 's, D: ContiguousQueryData, F: QueryFilter> {
    view: D::View<'w>,
    scan: Scan<'w, 's>,
    /// What is still to be visited of the current stretch.
    stretch: Stretch<'w>,
    /// What the scan has found beyond it.
    batch: Batch<'w>,
    filter: PhantomData<fn() -> F>,
}

// SAFETY: its pointers stand for borrows of components, sparse sets and stamps, all `Send` and `Sync`.
unsafe impl<D: ContiguousQueryData, F: QueryFilter> Send for QueryContiguousIter<'_, '_, D, F> {}

impl<'w, D: ContiguousQueryData, F: QueryFilter> Iterator for QueryContiguousIter<'w, '_, D, F> {
    type Item = D::Contiguous<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if self.stretch.slots.is_empty() {
                self.find_stretch();
            }
            let span = self.take_span()?;
            let mut probe = self.view;
            // SAFETY: a span of the stretch is valid. An entity that lacks a required component may be lent to another query.
            if unsafe { D::seek(&mut probe, span.row) } {
                // SAFETY: the span is uniform, so all of it has the required components. It passes the filter, and has
                // left the stretch for good.
                return unsafe { D::fetch_contiguous(&self.view, span) };
            }
        }
    }
}

impl<'w, D: ContiguousQueryData, F: QueryFilter> QueryContiguousIter<'w, '_, D, F> {
    /// Leaves a stretch with no column if the scan has ended.
    #[inline(always)]
    fn find_stretch(&mut self) {
        let (stretch, batch) = (&mut self.stretch, &mut self.batch);
        *stretch = Stretch::default();
        loop {
            if batch.run == 0 && batch.mask == 0 {
                let Some(following) = self.scan.next() else { return };
                *batch = following;
                continue;
            }
            let skipped = if batch.run > 0 { 0 } else { batch.mask.trailing_zeros() as usize };
            let (first, len) = (batch.first + skipped, batch.run + (batch.mask >> skipped).trailing_ones() as usize);
            if stretch.set.is_none() {
                *stretch = Stretch { set: batch.set, slots: first..first, aligned_end: first };
            } else if stretch.slots.end != first || stretch.set.map(from_ref) != batch.set.map(from_ref) {
                return;
            }
            stretch.slots.end += len;
            if batch.aligned && stretch.aligned_end == first {
                stretch.aligned_end += len;
            }
            (batch.run, batch.mask) = (0, batch.mask & !low_bits(skipped + len));
        }
    }

    /// Takes the first uniform span out of the stretch.
    #[inline(always)]
    fn take_span(&mut self) -> Option<Span<'w>> {
        let (set, Range { start, end }, aligned_end) =
            (self.stretch.set?, self.stretch.slots.clone(), self.stretch.aligned_end);
        let span_from = |slot| {
            let row = Row { entity: None, source: set, slot, aligned: end <= aligned_end };
            Span { row, entities: &set.entities()[slot..end] }
        };
        if end <= aligned_end && !D::READS_ID {
            self.stretch.slots.start = end;
            return Some(span_from(start));
        }
        // Aligned slots are uniform in the required columns, and only data that reads ids has others.
        let unknown = span_from(if D::READS_ID { start } else { aligned_end.saturating_sub(1).max(start) });
        // Looking further only while that succeeds keeps many short spans from each costing a long one.
        let mut limit = 4;
        let uniform = loop {
            // SAFETY: the span is made of consecutive slots of the stretch, is aligned only if all of them are, and
            // the view has no shift.
            let uniform = unsafe { D::uniform_len(&self.view, unknown.first(limit.min(unknown.entities.len()))) };
            if uniform < limit {
                break uniform;
            }
            limit *= 4;
        };
        self.stretch.slots.start = unknown.row.slot + uniform;
        Some(span_from(start).first(self.stretch.slots.start - start))
    }
}

impl<D: ContiguousQueryData, F: QueryFilter> FusedIterator for QueryContiguousIter<'_, '_, D, F> {}

type Runs<'w, 's, D, F> = Result<QueryContiguousIter<'w, 's, D, F>, QueryNotDenseError>;

impl<'w, 's, D: QueryData, F: QueryFilter> Query<'w, 's, D, F> {
    /// Reads every match, [in slices](crate::contiguous). Fails if the query requires no component.
    #[inline(always)]
    pub fn contiguous_iter(&self) -> Runs<'_, 's, D::ReadOnly, F>
    where
        D::ReadOnly: ContiguousQueryData,
    {
        self.as_readonly().contiguous_iter_inner()
    }

    /// Visits every match for writing, [in slices](crate::contiguous). Fails if the query requires no component.
    #[inline(always)]
    pub fn contiguous_iter_mut(&mut self) -> Runs<'_, 's, D, F>
    where
        D: ContiguousQueryData,
    {
        self.reborrow().contiguous_iter_inner()
    }

    /// As [`contiguous_iter_mut`](Self::contiguous_iter_mut), for as long as the world is borrowed.
    #[inline(always)]
    pub fn contiguous_iter_inner(mut self) -> Runs<'w, 's, D, F>
    where
        D: ContiguousQueryData,
    {
        if !self.plan.has_route() {
            return Err(QueryNotDenseError(type_name::<Self>()));
        }
        Ok(QueryContiguousIter {
            view: self.view(),
            scan: self.scan(),
            stretch: Stretch::default(),
            batch: Batch::default(),
            filter: PhantomData,
        })
    }
}

impl<D: QueryData, F: QueryFilter> QueryState<D, F> {
    /// As [`Query::contiguous_iter`].
    #[inline(always)]
    pub fn contiguous_iter<'w>(&mut self, world: &'w World) -> Runs<'w, '_, D::ReadOnly, F>
    where
        D::ReadOnly: ContiguousQueryData,
    {
        self.query(world).contiguous_iter_inner()
    }

    /// As [`Query::contiguous_iter_mut`].
    #[inline(always)]
    pub fn contiguous_iter_mut<'w>(&mut self, world: &'w mut World) -> Runs<'w, '_, D, F>
    where
        D: ContiguousQueryData,
    {
        self.query_mut(world).contiguous_iter_inner()
    }
}

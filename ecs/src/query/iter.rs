//! Turns a scan's batches into items, on one thread or on several.

#![allow(unsafe_code)]

use std::iter::FusedIterator;
use std::marker::PhantomData;

use rayon::prelude::*;

use super::data::{Row, fetch_if_whole};
use super::scan::{Batch, Scan};
use crate::storage::{BLOCK, bits, low_bits};
use crate::{Query, QueryData, QueryFilter, World};

/// Parallel work is cut into at least this many pieces a thread, if there are enough items.
const PIECES: usize = 4;

impl Batch<'_> {
    /// Comes before any of the batch's rows is fetched.
    #[inline(always)]
    fn lend<D: QueryData>(&self, view: &D::View<'_>) {
        if self.aligned {
            let (first, end) = (self.first / BLOCK, (self.first + self.run.max(1)).div_ceil(BLOCK));
            D::lend(view, first / BLOCK, low_bits(end - first) << (first % BLOCK));
        }
    }

    /// True for a slot of the run.
    #[inline(always)]
    fn row_in_run(&self, slot: usize) -> Row {
        let source = self.set.map_or(std::ptr::null(), std::ptr::from_ref);
        Row { entity: None, source, slot, aligned: true, in_order: false }
    }

    /// True for a bit of the mask.
    #[inline(always)]
    fn row_in_mask(&self, world: &World, bit: usize) -> Row {
        let slot = self.first + bit;
        let entity = if self.set.is_none() { world.entities.at(slot) } else { None };
        Row { entity, aligned: self.aligned, ..self.row_in_run(slot) }
    }

    /// # Safety
    /// The batch is of the view's query, has been lent, and is fetched only once. The view has no
    /// shift.
    #[inline(always)]
    unsafe fn fold<'w, D: QueryData, B>(
        &self,
        world: &World,
        in_order: bool,
        view: &D::View<'w>,
        mut result: B,
        visit: &mut impl FnMut(B, D::Item<'w>) -> B,
    ) -> B {
        let (next, end) = (self.first, self.first + self.run);
        if next < end {
            let run = |view| {
                (next..end).fold(result, |result, slot| {
                    // SAFETY: the caller's promise.
                    match unsafe { D::fetch(&view, Row { in_order, ..self.row_in_run(slot) }) } {
                        Some(item) => visit(result, item),
                        None => result,
                    }
                })
            };
            // SAFETY: a run is aligned, and the caller promises the rest.
            result = unsafe { D::isolate(*view, next..end, run) };
        }
        for bit in bits(self.mask) {
            // SAFETY: the caller's promise.
            if let Some(item) = unsafe { fetch_if_whole::<D>(*view, self.row_in_mask(world, bit)) } {
                result = visit(result, item);
            }
        }
        result
    }

    /// Cuts the batch into pieces of at most `size` slots.
    fn split(self, size: usize, pieces: &mut Vec<Self>) {
        let end = self.first + self.run;
        pieces.extend((self.first..end).step_by(size).map(|first| Self { first, run: size.min(end - first), ..self }));
        let mut left = self.mask;
        while left != 0 {
            let mask = bits(left).take(size).fold(0, |mask, bit| mask | 1 << bit);
            pieces.push(Self { mask, ..self });
            left &= !mask;
        }
    }
}

/// The items of a [`Query`].
///
/// Their order is the same in every run of the same program, and otherwise unspecified.
pub struct QueryIter<'w, 's, D: QueryData, F: QueryFilter> {
    view: D::View<'w>,
    scan: Scan<'w, 's>,
    /// Its mask holds what is still to be visited.
    batch: Batch<'w>,
    /// The next row of the current run, which stops at `end`.
    row: Row,
    end: usize,
    filter: PhantomData<fn() -> F>,
}

// SAFETY: its pointers stand for borrows of components, rows and stamps, all `Send` and `Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Send for QueryIter<'_, '_, D, F> {}

impl<'w, 's, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, 's, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, 's, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        QueryIter {
            view: self.view(),
            scan: self.scan(),
            batch: Batch::default(),
            row: Batch::default().row_in_run(0),
            end: 0,
            filter: PhantomData,
        }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for QueryIter<'w, '_, D, F> {
    type Item = D::Item<'w>;

    // Every item comes from a run, if only of one slot, so that a `for` loop has one tight path.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.row.slot == self.end {
            // Keeps the registers for long runs. Short ones wait on lookups in any case.
            std::hint::cold_path();
            self.start_run()?;
        }
        let row = Row { aligned: true, in_order: true, ..self.row };
        self.row.slot += 1;
        // SAFETY: the view was shifted for this run, and the iterator has passed the slot for good.
        unsafe { D::fetch(&self.view, row) }
    }

    #[inline(always)]
    fn fold<B, V: FnMut(B, Self::Item) -> B>(self, mut result: B, mut visit: V) -> B {
        let Self { mut view, mut scan, mut batch, row, end, .. } = self;
        // A shifted run has one slot, which `next` has taken. What is left of any other is aligned.
        batch.run = end - row.slot;
        if batch.run > 0 {
            batch.first = row.slot;
        } else {
            // SAFETY: an aligned row only clears the shift.
            unsafe { D::seek(&mut view, Row { aligned: true, ..row }) };
        }
        loop {
            // SAFETY: the batch is what is left of this query's, which was lent.
            result = unsafe { batch.fold::<D, B>(scan.world, true, &view, result, &mut visit) };
            let Some(following) = scan.next() else {
                return result;
            };
            batch = following;
            batch.lend::<D>(&view);
        }
    }
}

impl<D: QueryData, F: QueryFilter> QueryIter<'_, '_, D, F> {
    #[inline(always)]
    fn start_run(&mut self) -> Option<()> {
        loop {
            let mut len = 1;
            let row = if self.batch.mask != 0 {
                let bit = self.batch.mask.trailing_zeros() as usize;
                self.batch.mask &= self.batch.mask - 1;
                self.batch.row_in_mask(self.scan.world, bit)
            } else {
                self.batch = self.scan.next()?;
                self.batch.lend::<D>(&self.view);
                len = self.batch.run;
                self.batch.row_in_run(self.batch.first)
            };
            // SAFETY: the row is the batch's.
            if len > 0 && unsafe { D::seek(&mut self.view, row) } {
                (self.row, self.end) = (row, row.slot + len);
                return Some(());
            }
        }
    }
}

impl<D: QueryData, F: QueryFilter> FusedIterator for QueryIter<'_, '_, D, F> {}

/// The items of a [`Query`], to be visited on the current rayon pool.
pub struct QueryParIter<'w, 's, D: QueryData, F: QueryFilter>(pub(super) Query<'w, 's, D, F>);

impl<'w, D: QueryData, F: QueryFilter> QueryParIter<'w, '_, D, F> {
    /// Calls `visit` once for each item, in no particular order.
    pub fn for_each(self, visit: impl Fn(D::Item<'w>) + Send + Sync) {
        let query = &self.0;
        // Scanning ends before the first write, so no thread's writes sway what another finds.
        let mut batches: Vec<_> = query.scan().collect();
        let wanted = rayon::current_num_threads() * PIECES;
        if batches.len() < wanted {
            let slots: usize = batches.iter().map(|batch| batch.run + batch.mask.count_ones() as usize).sum();
            for batch in std::mem::take(&mut batches) {
                batch.split(slots.div_ceil(wanted).max(1), &mut batches);
            }
        }
        batches.into_par_iter().for_each(|batch| {
            let view = query.view();
            batch.lend::<D>(&view);
            // SAFETY: the query is consumed, and no entity is in two batches.
            unsafe { batch.fold::<D, ()>(query.world, false, &view, (), &mut |(), item| visit(item)) };
        });
    }
}

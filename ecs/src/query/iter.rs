//! Turns a scan's batches into items.

#![allow(unsafe_code)]

use std::iter::FusedIterator;
use std::marker::PhantomData;

use super::data::{Row, fetch_if_whole};
use super::scan::{Batch, Scan};
use crate::storage::{BLOCK, bits, low_bits};
use crate::{Query, QueryData, QueryFilter, World};

impl Batch<'_> {
    /// Comes before any of the batch's rows is fetched.
    #[inline(always)]
    pub(super) fn lend<D: QueryData>(&self, view: &D::View<'_>) {
        if self.aligned {
            let (first, end) = (self.first / BLOCK, (self.first + self.run.max(1)).div_ceil(BLOCK));
            D::lend(view, first / BLOCK, low_bits(end - first) << (first % BLOCK));
        }
    }

    /// Valid for a slot of the run.
    #[inline(always)]
    pub(super) fn row_in_run(&self, slot: usize) -> Row {
        let source = self.set.map_or(std::ptr::null(), std::ptr::from_ref);
        Row { entity: None, source, slot, aligned: true }
    }

    /// Valid for a bit of the mask.
    #[inline(always)]
    fn row_in_mask(&self, world: &World, bit: usize) -> Row {
        let slot = self.first + bit;
        let entity = if self.set.is_none() { world.entities.at(slot) } else { None };
        Row { entity, aligned: self.aligned, ..self.row_in_run(slot) }
    }

    /// # Safety
    /// The batch is from a scan of the view's query, and is fetched only once. The view has no shift.
    #[inline(always)]
    pub(super) unsafe fn fold<'w, D: QueryData, B>(
        &self,
        world: &World,
        view: &D::View<'w>,
        mut result: B,
        visit: &mut impl FnMut(B, D::Item<'w>) -> B,
    ) -> B {
        let (next, end) = (self.first, self.first + self.run);
        if next < end {
            let run = |view| {
                (next..end).fold(result, |result, slot| {
                    // SAFETY: a run's slots are aligned and pass the filter, and each is visited once.
                    match unsafe { D::fetch(&view, self.row_in_run(slot)) } {
                        Some(item) => visit(result, item),
                        None => result,
                    }
                })
            };
            // SAFETY: a run's slots are aligned and pass the filter, and no other batch has them.
            result = unsafe { D::isolate(*view, next..end, run) };
        }
        for bit in bits(self.mask) {
            // SAFETY: the bit is the mask's, so its entity passes the filter, and it is visited once.
            if let Some(item) = unsafe { fetch_if_whole::<D>(*view, self.row_in_mask(world, bit)) } {
                result = visit(result, item);
            }
        }
        result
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

// SAFETY: its pointers stand for borrows of components, sparse sets and stamps, all `Send` and `Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Send for QueryIter<'_, '_, D, F> {}

impl<'w, 's, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, 's, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, 's, D, F>;

    #[inline(always)]
    fn into_iter(mut self) -> Self::IntoIter {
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
        let row = Row { aligned: true, ..self.row };
        self.row.slot += 1;
        // SAFETY: `start_run` found the required components and shifted the view to them. The slot passes the
        // filter, and the iterator has now passed it for good.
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
            // SAFETY: for an aligned row, `seek` reads nothing and only clears the shift.
            unsafe { D::seek(&mut view, Row { aligned: true, ..row }) };
        }
        loop {
            // SAFETY: the batch is new from this query's scan, or is what `next` left of one. Any shift was cleared.
            result = unsafe { batch.fold::<D, B>(scan.world, &view, result, &mut visit) };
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
            // SAFETY: the row is a slot of the batch's mask, or starts a run that is not empty, so it is valid.
            if len > 0 && unsafe { D::seek(&mut self.view, row) } {
                (self.row, self.end) = (row, row.slot + len);
                return Some(());
            }
        }
    }
}

impl<D: QueryData, F: QueryFilter> FusedIterator for QueryIter<'_, '_, D, F> {}

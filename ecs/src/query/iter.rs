//! Turns a scan's chunks into items, on one thread or on several.

#![allow(unsafe_code)]

use std::iter::FusedIterator;
use std::marker::PhantomData;

use rayon::prelude::*;

use super::data::Row;
use super::scan::{Chunk, Scan};
use crate::storage::{BLOCK, bits};
use crate::{Query, QueryData, QueryFilter, World};

/// Parallel work is cut into at least this many pieces a thread, if there are enough items.
const PIECES: usize = 4;

impl Chunk<'_> {
    /// Comes before any of the chunk's rows is fetched.
    #[inline(always)]
    fn lend<D: QueryData>(&self, view: &D::View<'_>) {
        if self.aligned {
            D::lend(
                view,
                self.first / BLOCK..(self.first + self.run.max(1)).div_ceil(BLOCK),
            );
        }
    }

    /// # Safety
    /// `slot` is in the chunk's run.
    #[inline(always)]
    unsafe fn row_in_run(&self, slot: usize) -> Row {
        // SAFETY: a run is made of a column's slots.
        let (rows, entity) = unsafe {
            let rows = self.rows.unwrap_unchecked();
            (rows, *rows.entities().get_unchecked(slot))
        };
        Row {
            entity,
            source: rows,
            slot,
            aligned: true,
        }
    }

    /// # Safety
    /// `bit` is in the chunk's mask.
    #[inline(always)]
    unsafe fn row_in_mask(&self, world: &World, bit: usize) -> Row {
        let slot = self.first + bit;
        // SAFETY: a mask is made of a column's slots, or else of the indices of live entities.
        let entity = unsafe {
            match self.rows {
                Some(rows) => *rows.entities().get_unchecked(slot),
                None => world.entities.at(slot).unwrap_unchecked(),
            }
        };
        Row {
            entity,
            source: self.rows.map_or(std::ptr::null(), std::ptr::from_ref),
            slot,
            aligned: self.aligned,
        }
    }

    /// # Safety
    /// The chunk is of the view's query, has been lent, and is fetched only once.
    #[inline(always)]
    unsafe fn fold<'w, D: QueryData, B>(
        &self,
        world: &World,
        view: &D::View<'w>,
        mut result: B,
        visit: &mut impl FnMut(B, D::Item<'w>) -> B,
    ) -> B {
        for slot in self.first..self.first + self.run {
            // SAFETY: the caller's promise.
            if let Some(item) = unsafe { D::fetch(view, self.row_in_run(slot)) } {
                result = visit(result, item);
            }
        }
        for bit in bits(self.mask) {
            // SAFETY: the caller's promise.
            if let Some(item) = unsafe { D::fetch(view, self.row_in_mask(world, bit)) } {
                result = visit(result, item);
            }
        }
        result
    }

    /// Cuts the chunk into pieces of at most `size` slots.
    fn split(self, size: usize, pieces: &mut Vec<Self>) {
        let end = self.first + self.run;
        pieces.extend((self.first..end).step_by(size).map(|first| Self {
            first,
            run: size.min(end - first),
            ..self
        }));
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
    /// Its run is replaced by `next..end`.
    chunk: Chunk<'w>,
    next: usize,
    end: usize,
    filter: PhantomData<fn() -> F>,
}

// SAFETY: the view's pointers stand for borrows of components and stamps, all `Send` and `Sync`.
unsafe impl<D: QueryData, F: QueryFilter> Send for QueryIter<'_, '_, D, F> {}

impl<'w, 's, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, 's, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = QueryIter<'w, 's, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        QueryIter {
            view: self.view(),
            scan: self.scan(),
            chunk: Chunk::default(),
            next: 0,
            end: 0,
            filter: PhantomData,
        }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for QueryIter<'w, '_, D, F> {
    type Item = D::Item<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if self.next < self.end {
                self.next += 1;
                // SAFETY: the slot is in the run, and the iterator has passed it for good.
                return unsafe { D::fetch(&self.view, self.chunk.row_in_run(self.next - 1)) };
            }
            while self.chunk.mask != 0 {
                let bit = self.chunk.mask.trailing_zeros() as usize;
                self.chunk.mask &= self.chunk.mask - 1;
                // SAFETY: the bit was in the mask, and the iterator has passed it for good.
                let item =
                    unsafe { D::fetch(&self.view, self.chunk.row_in_mask(self.scan.world, bit)) };
                if item.is_some() {
                    return item;
                }
            }
            // The call gets a copy: a pointer into `self` would keep all of it out of registers.
            let mut scan = self.scan;
            let chunk = scan.next();
            self.scan = scan;
            self.chunk = chunk?;
            self.chunk.lend::<D>(&self.view);
            (self.next, self.end) = (self.chunk.first, self.chunk.first + self.chunk.run);
        }
    }

    #[inline(always)]
    fn fold<B, V: FnMut(B, Self::Item) -> B>(self, mut result: B, mut visit: V) -> B {
        let Self {
            view,
            mut scan,
            mut chunk,
            next,
            end,
            ..
        } = self;
        if next < end {
            (chunk.first, chunk.run) = (next, end - next);
        } else {
            chunk.run = 0;
        }
        loop {
            // SAFETY: the chunk is what is left of this query's, which was lent.
            result = unsafe { chunk.fold::<D, B>(scan.world, &view, result, &mut visit) };
            let Some(following) = scan.next() else {
                return result;
            };
            chunk = following;
            chunk.lend::<D>(&view);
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
        let mut chunks: Vec<_> = query.scan().collect();
        let wanted = rayon::current_num_threads() * PIECES;
        if chunks.len() < wanted {
            let slots: usize = chunks
                .iter()
                .map(|chunk| chunk.run + chunk.mask.count_ones() as usize)
                .sum();
            for chunk in std::mem::take(&mut chunks) {
                chunk.split(slots.div_ceil(wanted).max(1), &mut chunks);
            }
        }
        chunks.into_par_iter().for_each(|chunk| {
            let view = query.view();
            chunk.lend::<D>(&view);
            // SAFETY: the query is consumed, and no entity is in two chunks.
            unsafe { chunk.fold::<D, ()>(query.world, &view, (), &mut |(), item| visit(item)) };
        });
    }
}

//! Shares a query's matches out among threads.

#![allow(unsafe_code)]

use std::ops::Range;

use rayon::prelude::*;

use super::scan::Batch;
use crate::allocator::PIECES;
use crate::{Query, QueryData, QueryFilter, pieces};

/// Work is cut into at least this many pieces a thread, if there are enough items...
const PIECES_A_THREAD: usize = 4;
/// ...and into more if they would be larger than this.
const LARGEST_PIECE: usize = 4096;

/// The items of a [`Query`], to be visited on the current rayon pool.
pub struct QueryParIter<'w, 's, D: QueryData, F: QueryFilter>(pub(super) Query<'w, 's, D, F>);

impl<'w, D: QueryData, F: QueryFilter> QueryParIter<'w, '_, D, F> {
    /// Calls `visit` once for each item, in no particular order.
    pub fn for_each(mut self, visit: impl Fn(D::Item<'w>) + Send + Sync) {
        // Scanning ends before the first write, so no thread's writes sway what another finds.
        let batches: Vec<_> = self.0.scan().collect();
        let query = &self.0;
        let slots: usize = batches.iter().map(Batch::len).sum();
        let ordered = query.world.entities.has_piece_lanes();
        let size = if ordered {
            slots.div_ceil(PIECES)
        } else {
            slots.div_ceil(rayon::current_num_threads() * PIECES_A_THREAD).min(LARGEST_PIECE)
        };
        let (batches, ranges) = cut(batches, size);
        let visit_piece = |piece: usize| {
            let view = query.view();
            for batch in &batches[ranges[piece].clone()] {
                batch.lend::<D>(&view);
                // SAFETY: the batch is from this query's scan and is in one piece, and each piece is visited once.
                unsafe { batch.fold::<D, ()>(query.world, &view, (), &mut |(), item| visit(item)) };
            }
        };
        if ordered {
            pieces::for_each(query.world.id, ranges.len(), &visit_piece);
        } else {
            (0..ranges.len()).into_par_iter().for_each(visit_piece);
        }
    }
}

/// Cuts batches so that each range of them has `size` slots, but for the last. Which slots those are does not
/// depend on where the batches were cut before.
fn cut(batches: Vec<Batch<'_>>, size: usize) -> (Vec<Batch<'_>>, Vec<Range<usize>>) {
    let (mut parts, mut ranges) = (Vec::with_capacity(batches.len()), Vec::<Range<usize>>::new());
    let mut room = 0;
    for mut batch in batches {
        while batch.len() > 0 {
            if room == 0 {
                ranges.push(parts.len()..parts.len());
                room = size;
            }
            let part = if batch.len() <= room { std::mem::take(&mut batch) } else { batch.take_first(room) };
            room -= part.len();
            parts.push(part);
            if let Some(range) = ranges.last_mut() {
                range.end += 1;
            }
        }
    }
    (parts, ranges)
}

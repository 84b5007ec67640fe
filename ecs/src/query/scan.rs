//! Finds a query's matches a block at a time, whatever its data is.

use super::filter::{Block, Filter, Source};
use super::plan::Plan;
use crate::World;
use crate::storage::{BLOCK, Rows, Tick, low_bits, retain_bits};

const GROUP: usize = BLOCK * BLOCK;

/// Some slots whose entities pass the filter. No entity is in two chunks of one scan.
#[derive(Clone, Copy, Default)]
pub(super) struct Chunk<'w> {
    /// The column that the slots are of. With none, they are the indices of live entities.
    pub rows: Option<&'w Rows>,
    pub first: usize,
    /// This many slots from `first` on, which are aligned...
    pub run: usize,
    /// ...or else these, counted from `first`, which starts a block.
    pub mask: u64,
    /// Every required column has the same entities in the same slots.
    pub aligned: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Scan<'w, 's> {
    pub world: &'w World,
    plan: &'s Plan,
    since: Tick,
    route: Option<&'s [Source]>,
    /// The source that is being visited.
    source: usize,
    /// The group after the one that is being visited; with no route, the next block.
    next_group: usize,
    /// What is left of the group that is being visited.
    blocks: u64,
}

impl<'w, 's> Scan<'w, 's> {
    #[inline]
    pub fn new(world: &'w World, plan: &'s Plan, since: Tick) -> Self {
        Self {
            world,
            plan,
            since,
            route: plan.route(world, since),
            source: 0,
            next_group: 0,
            blocks: 0,
        }
    }

    /// The next chunk of one source.
    #[inline]
    fn next_in(&mut self, source: Source, earlier: &[Source]) -> Option<Chunk<'w>> {
        let (world, since) = (self.world, self.since);
        let column = world.any_column(source.column);
        let (rows, len) = (&column.rows, column.rows.len());
        let filter = self
            .plan
            .filter
            .as_ref()
            .filter(|filter| !matches!(filter, Filter::In(only, _) if *only == source));
        let known_aligned = self.plan.known_aligned(source.column).min(len);
        loop {
            while self.blocks == 0 {
                let (group, first) = (self.next_group, self.next_group * GROUP);
                if first >= len || group == 0 && source.is_empty(world, since) {
                    return None;
                }
                self.next_group += 1;
                let end = len.min(first + GROUP);
                self.blocks = low_bits((end - first).div_ceil(BLOCK));
                if let Some(stamp) = source.stamp {
                    self.blocks &= column.stamps.read().blocks_since(stamp, group, since);
                } else if filter.is_none() && earlier.is_empty() && end <= known_aligned {
                    self.blocks = 0;
                    return Some(Chunk {
                        rows: Some(rows),
                        first,
                        run: end - first,
                        mask: 0,
                        aligned: true,
                    });
                }
            }
            let index = (self.next_group - 1) * BLOCK + self.blocks.trailing_zeros() as usize;
            self.blocks &= self.blocks - 1;
            let (first, end) = (index * BLOCK, len.min((index + 1) * BLOCK));
            let held = low_bits(end - first);
            let candidates = match source.stamp {
                Some(stamp) => held & column.stamps.read().slots_since(stamp, index, since),
                None => held,
            };

            // An entity never leaves a source during a scan, so its first source alone yields it.
            let block = Block {
                world,
                since,
                rows,
                index,
            };
            let mut mask = earlier
                .iter()
                .fold(candidates, |mask, other| mask & !other.retain(&block, mask));
            if let Some(filter) = filter {
                mask = filter.retain(&block, mask);
            }
            if mask == 0 {
                continue;
            }
            let aligned = end <= known_aligned
                || candidates == held
                    && self
                        .plan
                        .check_aligned(world, source.column, rows, first..end);
            let (run, mask) = if aligned && mask == held {
                (end - first, 0)
            } else {
                (0, mask)
            };
            return Some(Chunk {
                rows: Some(rows),
                first,
                run,
                mask,
                aligned,
            });
        }
    }

    fn next_of_all(&mut self) -> Option<Chunk<'w>> {
        let first = self.next_group * BLOCK;
        if first >= self.world.entities.index_bound() {
            return None;
        }
        self.next_group += 1;
        let passes = |entity| {
            self.plan
                .filter
                .as_ref()
                .is_none_or(|filter| filter.matches(self.world, self.since, entity))
        };
        let mask = retain_bits(u64::MAX, |bit| {
            self.world.entities.at(first + bit).is_some_and(passes)
        });
        Some(Chunk {
            first,
            mask,
            ..Chunk::default()
        })
    }
}

impl<'w> Iterator for Scan<'w, '_> {
    type Item = Chunk<'w>;

    #[inline(never)]
    fn next(&mut self) -> Option<Chunk<'w>> {
        let Some(route) = self.route else {
            return self.next_of_all();
        };
        loop {
            if let Some(chunk) = self.next_in(*route.get(self.source)?, &route[..self.source]) {
                return Some(chunk);
            }
            self.source += 1;
            self.next_group = 0;
        }
    }
}

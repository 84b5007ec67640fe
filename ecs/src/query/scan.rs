//! Finds a query's matches a block at a time, whatever its data is.

use super::filter::{Block, Filter, Source};
use super::plan::Plan;
use super::prefetch::Addresses;
use crate::World;
use crate::storage::{BLOCK, SparseSet, Stamp, Stamps, Tick, bits, low_bits, retain_bits};

const GROUP: usize = BLOCK * BLOCK;

/// Some slots whose entities pass the filter.
///
/// SOUNDNESS: no entity is in two batches of one scan, each slot is in its column, and `aligned` is exact.
#[derive(Clone, Copy, Default)]
pub(super) struct Batch<'w> {
    /// The column that the slots are of. With none, they are the indices of live entities.
    pub set: Option<&'w SparseSet>,
    pub first: usize,
    /// This many slots from `first` on, which are aligned and in one group...
    pub run: usize,
    /// ...or else these, counted from `first`, which starts a block.
    pub mask: u64,
    /// Every required column has the same entities in the same slots.
    pub aligned: bool,
}

impl Batch<'_> {
    pub fn len(&self) -> usize {
        self.run + self.mask.count_ones() as usize
    }

    /// Takes out the first `count` slots, or all.
    pub fn take_first(&mut self, count: usize) -> Self {
        let mask = bits(self.mask).take(count).fold(0, |mask, bit| mask | 1 << bit);
        let taken = Self { run: self.run.min(count), mask, ..*self };
        (self.first, self.run, self.mask) = (self.first + taken.run, self.run - taken.run, self.mask & !mask);
        taken
    }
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
    /// How to go on without the general search.
    shortcut: Shortcut<'w>,
}

#[derive(Clone, Copy)]
enum Shortcut<'w> {
    None,
    /// The group is full and aligned, and its changed slots are its matches.
    Changes(&'w SparseSet, &'w Stamps, Stamp),
    /// The whole of this column matches, and is one run. `None` once it has been yielded.
    Whole(Option<&'w SparseSet>),
}

impl<'w, 's> Scan<'w, 's> {
    #[inline(always)]
    pub fn new(world: &'w World, plan: &'s Plan, since: Tick) -> Self {
        let route = plan.route(world, since);
        let mut shortcut = Shortcut::None;
        if let (Some(&[source]), None) = (route, &plan.filter) {
            let set = &world.any_column(source.column).set;
            if (1..=GROUP.min(plan.known_aligned(source.column))).contains(&set.len()) {
                shortcut = Shortcut::Whole(Some(set));
            }
        }
        Self { world, plan, since, route, source: 0, next_group: 0, blocks: 0, shortcut }
    }

    #[inline(always)]
    fn pop_block(&mut self) -> usize {
        let index = (self.next_group - 1) * BLOCK + self.blocks.trailing_zeros() as usize;
        self.blocks &= self.blocks - 1;
        index
    }

    /// Takes the blocks after `first` that changed whole, as it did. Returns the slots in all of them.
    #[inline(always)]
    fn run_from(&mut self, first: usize, stamps: &Stamps, stamp: Stamp) -> usize {
        let blocks = whole_blocks(stamps, stamp, first, self.since);
        self.blocks &= !low_bits(first % BLOCK + blocks);
        blocks * BLOCK
    }

    #[inline(never)]
    fn search(&mut self) -> Option<Batch<'w>> {
        let Some(route) = self.route else {
            return self.next_of_all();
        };
        loop {
            if let Some(batch) = self.next_in(*route.get(self.source)?, &route[..self.source]) {
                return Some(batch);
            }
            self.source += 1;
            self.next_group = 0;
        }
    }

    /// The next batch of one source.
    #[inline]
    fn next_in(&mut self, source: Source, earlier: &[Source]) -> Option<Batch<'w>> {
        let (world, since) = (self.world, self.since);
        let column = world.any_column(source.column);
        let (set, len) = (&column.set, column.set.len());
        let filter =
            self.plan.filter.as_ref().filter(|filter| !matches!(filter, Filter::In(only, _) if *only == source));
        let known_aligned = self.plan.known_aligned(source.column).min(len);
        loop {
            while self.blocks == 0 {
                let (group, first) = (self.next_group, self.next_group * GROUP);
                if first >= len || group == 0 && source.is_empty(world, since) {
                    return None;
                }
                self.next_group += 1;
                self.shortcut = Shortcut::None;
                let end = len.min(first + GROUP);
                let plain = filter.is_none() && earlier.is_empty() && end <= known_aligned;
                self.blocks = low_bits((end - first).div_ceil(BLOCK));
                if let Some(stamp) = source.stamp {
                    self.blocks &= column.stamps.read().blocks_since(stamp, group, since);
                    if end < len {
                        self.prefetch_changes(source.column, stamp, group + 1, known_aligned, filter.is_some());
                    }
                    if plain && end - first == GROUP {
                        self.shortcut = Shortcut::Changes(set, column.stamps.read(), stamp);
                    }
                } else if plain {
                    self.blocks = 0;
                    return Some(Batch { set: Some(set), first, run: end - first, mask: 0, aligned: true });
                }
            }
            let index = self.pop_block();
            let (first, end) = (index * BLOCK, len.min((index + 1) * BLOCK));
            let held = low_bits(end - first);
            let candidates = match source.stamp {
                Some(stamp) => held & column.stamps.read().slots_since(stamp, index, since),
                None => held,
            };

            // An entity never leaves a source during a scan, so its first source alone yields it.
            let block = Block { world, since, set, index };
            let mut mask = earlier.iter().fold(candidates, |mask, other| mask & !other.retain(&block, mask));
            if let Some(filter) = filter {
                mask = filter.retain(&block, mask);
            }
            if mask == 0 {
                continue;
            }
            let aligned = end <= known_aligned
                || candidates == held && self.plan.check_aligned(world, source.column, set, first..end);
            let (run, mask) = if aligned && mask == held { (end - first, 0) } else { (0, mask) };
            return Some(Batch { set: Some(set), first, run, mask, aligned });
        }
    }

    /// Scattered changes miss the cache one by one, and each miss takes longer than finding ten.
    fn prefetch_changes(&self, source: u32, stamp: Stamp, group: usize, known_aligned: usize, filtered: bool) {
        let column = self.world.any_column(source);
        let stamps = column.stamps.read();
        let blocks = stamps.blocks_since(stamp, group, self.since);
        // The processor foresees a walk through every block by itself.
        if blocks == 0 || blocks == u64::MAX {
            return;
        }
        let prefetch = |addresses: Addresses| {
            stamps.newest_slots(stamp, group, blocks).for_each(|slot| addresses.prefetch(slot));
        };
        let aligned = group * GROUP < known_aligned;
        for &id in self.plan.required.iter().filter(|&&id| aligned || id == source) {
            prefetch(self.world.any_column(id).store.addresses());
        }
        if self.plan.reads_ids || filtered || !aligned {
            prefetch(Addresses::of(column.set.entities()));
        }
    }

    fn next_of_all(&mut self) -> Option<Batch<'w>> {
        let first = self.next_group * BLOCK;
        if first >= self.world.entities.index_bound() {
            return None;
        }
        self.next_group += 1;
        let passes =
            |entity| self.plan.filter.as_ref().is_none_or(|filter| filter.matches(self.world, self.since, entity));
        let mask = retain_bits(u64::MAX, |bit| self.world.entities.at(first + bit).is_some_and(passes));
        Some(Batch { first, mask, ..Batch::default() })
    }
}

/// How many blocks of a full group changed whole, from `first` on, which did.
#[inline(never)]
fn whole_blocks(stamps: &Stamps, stamp: Stamp, first: usize, since: Tick) -> usize {
    let rest = first + 1..(first + 1).next_multiple_of(BLOCK);
    1 + rest.take_while(|&block| stamps.slots_since(stamp, block, since) == u64::MAX).count()
}

impl<'w> Iterator for Scan<'w, '_> {
    type Item = Batch<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<Batch<'w>> {
        match self.shortcut {
            Shortcut::Whole(ref mut set) => {
                let set = set.take()?;
                Some(Batch { set: Some(set), first: 0, run: set.len(), mask: 0, aligned: true })
            }
            Shortcut::Changes(set, stamps, stamp) if self.blocks != 0 => {
                let index = self.pop_block();
                let slots = stamps.slots_since(stamp, index, self.since);
                let (run, mask) = if slots == u64::MAX { (self.run_from(index, stamps, stamp), 0) } else { (0, slots) };
                Some(Batch { set: Some(set), first: index * BLOCK, run, mask, aligned: true })
            }
            _ => {
                // The call gets a copy: a pointer into an iterator would keep it out of registers.
                let mut copy = *self;
                let batch = copy.search();
                (self.source, self.next_group) = (copy.source, copy.next_group);
                (self.blocks, self.shortcut) = (copy.blocks, copy.shortcut);
                batch
            }
        }
    }
}

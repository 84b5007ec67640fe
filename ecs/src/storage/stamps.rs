//! When each slot of a column was added, and when it was last written.
//!
//! Whoever has the column to itself stamps a slot directly. A query cannot, as its items may be
//! on several threads: the column is *opened* for one tick, each write raises its slot's flag,
//! and *settling* folds those flags into the tracks. Readers count raised flags, so settling may
//! wait until the column next changes.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use super::flags::{Flag, Flags, Progress};
use super::track::Track;
use super::{BLOCK, Tick, bits, low_bits};

/// Which of a slot's two ticks is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    /// When the entity gained the component.
    Added,
    /// When it was added, overwritten or written.
    Changed,
}

#[derive(Default)]
pub struct Stamps {
    added: Track,
    /// Writes only: a slot's `Changed` tick is the later of its two tracks.
    written: Track,
    /// The tick that a raised flag stands for.
    open: Tick,
    slot_flags: Vec<Flags>,
    progress: Progress,
    /// For each group, the blocks whose slots were lent out, written or not.
    lent: Vec<AtomicU64>,
    any_lent: AtomicBool,
    /// When a value was last lent for writing with no stamp. Snapshots need to know.
    bypassed: AtomicU64,
}

impl Stamps {
    /// Stamps the slot that the column has just grown by.
    #[inline]
    pub(crate) fn push(&mut self, slot: usize, now: Tick) {
        self.settle();
        if slot / BLOCK >= self.added.blocks() {
            self.add_block();
        }
        // What an earlier tenant left in `written` is no later than `now`, so it cannot show.
        self.added.set(slot, now);
    }

    #[inline]
    pub(crate) fn write(&mut self, slot: usize, now: Tick) {
        self.settle();
        self.written.set(slot, now);
    }

    #[inline]
    pub(crate) fn copy(&mut self, from: usize, to: usize) {
        self.settle();
        self.added.set(to, self.added.get(from));
        if self.written.newest() != 0 {
            self.written.set(to, self.written.get(from));
        }
    }

    #[inline]
    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.settle();
        for track in [&mut self.added, &mut self.written] {
            let (of_a, of_b) = (track.get(a), track.get(b));
            if of_a != of_b {
                track.set(a, of_b);
                track.set(b, of_a);
            }
        }
    }

    /// Gives every slot a flag that stands for a write at `now`.
    #[inline]
    pub(crate) fn open(&mut self, now: Tick) {
        if self.open != now {
            self.settle();
            self.open = now;
        }
        if self.slot_flags.len() < self.added.blocks() {
            self.add_flags();
        }
    }

    /// The flag of slot 0, which the others follow. Only an open column has them all.
    #[inline]
    pub(crate) fn flags(&self) -> *const AtomicU8 {
        self.slot_flags.as_ptr().cast()
    }

    /// `cell` is the slot's own, from [`flags`](Self::flags).
    #[inline(always)]
    pub(crate) fn flag<'w>(&'w self, cell: &'w AtomicU8, in_order: bool) -> Flag<'w> {
        Flag { cell, progress: &self.progress, in_order }
    }

    /// Announces that flags may be raised in these blocks of a group.
    #[inline]
    pub(crate) fn lend(&self, group: usize, blocks: u64) {
        let lent = &self.lent[group];
        if lent.load(Relaxed) & blocks != blocks {
            // No other thread can add to a whole group, so that needs no locked instruction.
            if blocks == low_bits(self.slot_flags.len() - group * BLOCK) {
                lent.store(blocks, Relaxed);
            } else {
                lent.fetch_or(blocks, Relaxed);
            }
            self.any_lent.store(true, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn lend_slot(&self, slot: usize) {
        let block = slot / BLOCK;
        self.lend(block / BLOCK, 1 << (block % BLOCK));
    }

    #[inline]
    pub(crate) fn settle(&mut self) {
        if *self.any_lent.get_mut() {
            self.fold_flags();
        }
    }

    #[inline]
    pub(crate) fn note_bypass(&self, now: Tick) {
        if self.bypassed.load(Relaxed) != now {
            self.bypassed.store(now, Relaxed);
        }
    }

    pub(crate) fn trim_slack(&mut self) {
        self.added.trim_slack();
        self.written.trim_slack();
    }

    pub(crate) fn bypassed_since(&self, since: Tick) -> bool {
        self.bypassed.load(Relaxed) > since
    }

    /// False only if no slot is later than `since`.
    #[inline]
    pub(crate) fn any_since(&self, stamp: Stamp, since: Tick) -> bool {
        self.added.newest() > since
            || stamp == Stamp::Changed && (self.written.newest() > since || self.unsettled(since))
    }

    /// The blocks of a group that may hold a slot later than `since`.
    #[inline]
    pub(crate) fn blocks_since(&self, stamp: Stamp, group: usize, since: Tick) -> u64 {
        let mut blocks = self.added.blocks_since(group, since);
        if stamp == Stamp::Changed {
            blocks |= self.written.blocks_since(group, since);
            if self.unsettled(since) {
                blocks |= self.lent[group].load(Relaxed);
            }
        }
        blocks
    }

    /// The slots of a block that are later than `since`, and perhaps some beyond the column's end.
    #[inline]
    pub(crate) fn slots_since(&self, stamp: Stamp, block: usize, since: Tick) -> u64 {
        let mut slots = self.added.slots_since(block, since);
        if stamp == Stamp::Changed {
            slots |= self.written.slots_since(block, since);
            if self.unsettled(since) && self.lent[block / BLOCK].load(Relaxed) >> (block % BLOCK) & 1 != 0 {
                slots |= self.slot_flags[block].peek() | prefix_slots(self.progress.prefix.load(Relaxed), block);
            }
        }
        slots
    }

    /// A quick guess at where the changes of these blocks lie: the first and last slot of each
    /// one's newest stamp.
    #[inline]
    pub(crate) fn newest_slots(&self, stamp: Stamp, group: usize, blocks: u64) -> impl Iterator<Item = usize> {
        let written = stamp == Stamp::Changed && self.written.newest() >= self.added.newest();
        let track = if written { &self.written } else { &self.added };
        bits(blocks).map(move |bit| group * BLOCK + bit).flat_map(|block| {
            let slots = track.newest_mask(block);
            [slots.trailing_zeros(), (slots | 1).ilog2()].map(|bit| block * BLOCK + bit as usize)
        })
    }

    #[inline]
    pub(crate) fn is_since(&self, stamp: Stamp, slot: usize, since: Tick) -> bool {
        let later = |track: &Track| track.newest() > since && track.get(slot) > since;
        let raised =
            || slot < self.progress.prefix.load(Relaxed) || self.slot_flags[slot / BLOCK].is_raised(slot % BLOCK);
        later(&self.added) || stamp == Stamp::Changed && (later(&self.written) || self.unsettled(since) && raised())
    }

    #[inline]
    fn unsettled(&self, since: Tick) -> bool {
        self.open > since && self.any_lent.load(Relaxed)
    }

    #[inline(never)]
    fn fold_flags(&mut self) {
        *self.any_lent.get_mut() = false;
        let Progress { prefix, any_flag } = std::mem::take(&mut self.progress);
        self.written.advance_prefix(prefix.into_inner(), self.open);
        let any_flag = any_flag.into_inner();
        for (group, lent) in self.lent.iter_mut().enumerate() {
            let blocks = std::mem::take(lent.get_mut());
            if any_flag && blocks != 0 {
                self.written.advance_group(group, blocks, self.open, &mut self.slot_flags);
            }
        }
    }

    #[cold]
    fn add_block(&mut self) {
        self.added.add_block();
        self.written.add_block();
    }

    #[cold]
    fn add_flags(&mut self) {
        let blocks = self.added.blocks();
        self.slot_flags.resize_with(blocks, Flags::lowered);
        self.lent.resize_with(blocks.div_ceil(BLOCK), AtomicU64::default);
    }
}

/// The slots of a block that lie below `prefix`.
#[inline]
fn prefix_slots(prefix: usize, block: usize) -> u64 {
    low_bits(prefix.saturating_sub(block * BLOCK))
}

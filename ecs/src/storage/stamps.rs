//! When each slot of a column was added, and when it was last written.
//!
//! Whoever has the column to itself stamps a slot directly. A query cannot, as its items may be
//! on several threads: the column is *opened* for one tick, its [`Writes`] take note, and *settling*
//! folds them into the tracks. Readers look at both, so settling may wait until the column next changes.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::track::Track;
use super::{BLOCK, Tick, Writes, bits, low_bits};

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
    writes: Writes,
    /// The slots from this one to the end of the last block were added at the newest tick, and not written since.
    ///
    /// SOUNDNESS: opening sets this to `usize::MAX`, so no slot comes or goes while flags of the old length are lent.
    alike_from: usize,
    /// When a value was last lent for writing with no stamp. Snapshots need to know.
    bypassed: AtomicU64,
}

impl Stamps {
    /// Stamps the slot that the column has just grown by.
    #[inline]
    pub(crate) fn push(&mut self, slot: usize, now: Tick) {
        if slot.is_multiple_of(BLOCK) || slot < self.alike_from || now != self.added.newest() {
            self.push_rest_of_block(slot, now);
        }
    }

    /// Stamps the slots beyond this one too, so that further pushes at the same tick have nothing to do.
    #[inline(never)]
    fn push_rest_of_block(&mut self, slot: usize, now: Tick) {
        if slot < self.alike_from || now != self.added.newest() {
            self.settle();
            self.alike_from = slot;
        }
        if slot / BLOCK >= self.added.blocks() {
            self.added.add_block();
            self.written.add_block();
        }
        // What an earlier tenant left in `written` is no later than `now`, so it cannot show.
        self.added.set_many(slot / BLOCK, u64::MAX << (slot % BLOCK), now);
    }

    #[inline]
    pub(crate) fn write(&mut self, slot: usize, now: Tick) {
        self.settle();
        self.alike_from = self.alike_from.max(slot + 1);
        self.written.set(slot, now);
    }

    /// True only if the slot has the same stamps as the last one, and nothing is left to settle.
    #[inline(always)]
    pub(crate) fn is_like_last(&self, slot: usize) -> bool {
        slot >= self.alike_from
    }

    #[inline]
    pub(crate) fn copy(&mut self, from: usize, to: usize) {
        self.settle();
        self.added.copy(from, to);
        if self.written.newest() != 0 {
            self.written.copy(from, to);
        }
    }

    pub(crate) fn swap(&mut self, a: usize, b: usize) {
        self.settle();
        self.alike_from = self.alike_from.max(a.max(b) + 1);
        for track in [&mut self.added, &mut self.written] {
            let (of_a, of_b) = (track.get(a), track.get(b));
            if of_a != of_b {
                track.set(a, of_b);
                track.set(b, of_a);
            }
        }
    }

    /// Gives slot `n` the stamps that slot `sources[n]` has.
    pub(super) fn permute(&mut self, sources: &[u32]) {
        self.settle();
        self.alike_from = usize::MAX;
        self.added.permute(sources);
        self.written.permute(sources);
    }

    /// Lets queries write at `now`. `contested` says that two of them may use the column at once.
    #[inline(always)]
    pub(crate) fn open(&mut self, now: Tick, contested: bool) {
        self.alike_from = usize::MAX;
        self.writes.open(&mut self.written, self.added.blocks(), now, contested);
    }

    /// Settles now if filters would otherwise have to publish the writes.
    #[inline]
    pub(crate) fn close(&mut self) {
        if self.writes.is_watched() {
            self.settle();
        }
    }

    /// Comes before the first `Changed` filter reads the column.
    pub(crate) fn watch(&mut self) {
        self.settle();
        self.writes.watch();
    }

    #[inline]
    pub(crate) fn writes(&self) -> &Writes {
        &self.writes
    }

    #[inline]
    pub(crate) fn settle(&mut self) {
        if self.writes.any() {
            self.writes.fold_into(&mut self.written);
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
            || stamp == Stamp::Changed && (self.written.newest() > since || self.writes.any_since(since))
    }

    /// The blocks of a group that may hold a slot later than `since`, flags aside.
    #[inline]
    pub(crate) fn blocks_since(&self, stamp: Stamp, group: usize, since: Tick) -> u64 {
        let mut blocks = self.added.blocks_since(group, since);
        if stamp == Stamp::Changed {
            blocks |= self.written.blocks_since(group, since);
            if self.writes.any_since(since) {
                blocks |= self.writes.marked_blocks(group);
            }
        }
        blocks
    }

    /// The slots of a block that are later than `since`, flags aside, and perhaps some beyond the column's end.
    #[inline]
    pub(crate) fn slots_since(&self, stamp: Stamp, block: usize, since: Tick) -> u64 {
        let mut slots = self.added.slots_since(block, since);
        if stamp == Stamp::Changed {
            slots |= self.written.slots_since(block, since);
            if self.writes.any_since(since) {
                slots |= self.writes.marked_slots(block);
            }
        }
        slots
    }

    /// Each of the first `len` slots that is later than `since`, in order.
    pub(crate) fn each_since(&mut self, stamp: Stamp, len: usize, since: Tick, mut visit: impl FnMut(usize)) {
        self.settle();
        if !self.any_since(stamp, since) {
            return;
        }
        for group in 0..len.div_ceil(BLOCK * BLOCK) {
            for block in bits(self.blocks_since(stamp, group, since)).map(|bit| group * BLOCK + bit) {
                let held = low_bits(len.saturating_sub(block * BLOCK));
                bits(self.slots_since(stamp, block, since) & held).for_each(|bit| visit(block * BLOCK + bit));
            }
        }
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

    /// Whether a slot is later than `since`, its flag aside.
    #[inline]
    pub(crate) fn is_since(&self, stamp: Stamp, slot: usize, since: Tick) -> bool {
        let later = |track: &Track| track.newest() > since && track.get(slot) > since;
        let marked =
            || self.writes.any_since(since) && self.writes.marked_slots(slot / BLOCK) >> (slot % BLOCK) & 1 != 0;
        later(&self.added) || stamp == Stamp::Changed && (later(&self.written) || marked())
    }

    /// Whether a slot is later than `since`, by its flag too.
    ///
    /// # Safety
    /// No `Mut` that holds this slot's flag is live.
    #[inline]
    pub(crate) unsafe fn is_since_or_flagged(&self, stamp: Stamp, slot: usize, since: Tick) -> bool {
        // SAFETY: no `Mut` holds this slot's flag, so nothing writes it during the read.
        let flagged = || self.writes.any_since(since) && unsafe { self.writes.flagged_at(slot) } > since;
        self.is_since(stamp, slot, since) || stamp == Stamp::Changed && flagged()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn stamps_follow_their_slots_when_pushes_and_removals_skip_work(ops in prop::collection::vec((0..6, 0..150_usize), 1..60)) {
            // Each slot's `Added` and `Changed` ticks.
            let (mut stamps, mut ticks, mut now) = (Stamps::default(), Vec::<(Tick, Tick)>::new(), 1);
            for (op, number) in ops {
                let last = ticks.len().saturating_sub(1);
                let chosen = last.saturating_sub(number);
                match op {
                    0 => now += 1,
                    1 | 2 => for _ in 0..number {
                        stamps.push(ticks.len(), now);
                        ticks.push((now, now));
                    },
                    _ if ticks.is_empty() => {}
                    3 => {
                        stamps.write(chosen, now);
                        ticks[chosen].1 = now;
                    }
                    4 => {
                        stamps.swap(chosen, last);
                        ticks.swap(chosen, last);
                    }
                    _ => for _ in 0..number.min(ticks.len()) {
                        let slot = chosen.min(ticks.len() - 1);
                        if !stamps.is_like_last(slot) {
                            stamps.copy(ticks.len() - 1, slot);
                        }
                        ticks.swap_remove(slot);
                    },
                }
                for (slot, &(added, changed)) in ticks.iter().enumerate() {
                    for (stamp, tick) in [(Stamp::Added, added), (Stamp::Changed, changed)] {
                        prop_assert!(stamps.is_since(stamp, slot, tick - 1) && !stamps.is_since(stamp, slot, tick));
                    }
                }
            }
        }
    }
}

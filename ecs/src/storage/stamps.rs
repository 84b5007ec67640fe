//! When each slot of a column was added, and when it was last written.
//!
//! Whoever has the column to itself stamps a slot directly. A query cannot, as its items may be
//! on several threads: the column is *opened* for one tick, each write raises a byte of its own,
//! and *settling* folds those flags into the tracks. Readers count raised flags, so settling may
//! wait until the column next changes.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use super::track::Track;
use super::{BLOCK, Tick, bits};

/// Which of a slot's two ticks is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stamp {
    /// When the entity gained the component.
    Added,
    /// When it was added, overwritten or written.
    Changed,
}

/// 64 bytes that are each zero or one.
#[repr(C, align(64))]
struct Flags([AtomicU8; BLOCK]);

impl Flags {
    const fn lowered() -> Self {
        Self([const { AtomicU8::new(0) }; BLOCK])
    }

    fn peek(&self) -> u64 {
        self.0
            .iter()
            .rfold(0, |mask, flag| mask << 1 | u64::from(flag.load(Relaxed)))
    }

    #[inline]
    fn take(&mut self) -> u64 {
        /// Multiplying by this gathers the low bit of each byte in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut mask = 0;
        for (index, flags) in self.0.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let word = u64::from_le_bytes(std::array::from_fn(|byte| *flags[byte].get_mut()));
            mask |= (word.wrapping_mul(GATHER) >> 56) << (8 * index);
        }
        *self = Self::lowered();
        mask
    }
}

#[derive(Default)]
pub struct Stamps {
    added: Track,
    /// Writes only: a slot's `Changed` tick is the later of its two tracks.
    written: Track,
    /// The tick that a raised flag stands for.
    open: Tick,
    slot_flags: Vec<Flags>,
    /// These three lead to the blocks whose slots were lent out, written or not.
    block_flags: Vec<Flags>,
    group_flags: Vec<AtomicU8>,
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

    /// Announces that flags of this block may be raised.
    #[inline]
    pub(crate) fn lend(&self, block: usize) {
        let flag = &self.block_flags[block / BLOCK].0[block % BLOCK];
        if flag.load(Relaxed) == 0 {
            flag.store(1, Relaxed);
            self.group_flags[block / BLOCK].store(1, Relaxed);
            self.any_lent.store(true, Relaxed);
        }
    }

    pub(crate) fn lend_all(&self, blocks: std::ops::Range<usize>) {
        blocks.for_each(|block| self.lend(block));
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
            if self.unsettled(since) && self.group_flags[group].load(Relaxed) != 0 {
                blocks |= self.block_flags[group].peek();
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
            if self.unsettled(since)
                && self.block_flags[block / BLOCK].0[block % BLOCK].load(Relaxed) != 0
            {
                slots |= self.slot_flags[block].peek();
            }
        }
        slots
    }

    #[inline]
    pub(crate) fn is_since(&self, stamp: Stamp, slot: usize, since: Tick) -> bool {
        let later = |track: &Track| track.newest() > since && track.get(slot) > since;
        let raised = || self.slot_flags[slot / BLOCK].0[slot % BLOCK].load(Relaxed) != 0;
        later(&self.added)
            || stamp == Stamp::Changed
                && (later(&self.written) || self.unsettled(since) && raised())
    }

    #[inline]
    fn unsettled(&self, since: Tick) -> bool {
        self.open > since && self.any_lent.load(Relaxed)
    }

    #[inline(never)]
    fn fold_flags(&mut self) {
        *self.any_lent.get_mut() = false;
        for (group, lent) in self.group_flags.iter_mut().enumerate() {
            if std::mem::take(lent.get_mut()) == 0 {
                continue;
            }
            for block in bits(self.block_flags[group].take()).map(|bit| group * BLOCK + bit) {
                let slots = self.slot_flags[block].take();
                if slots != 0 {
                    self.written.set_many(block, slots, self.open);
                }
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
        self.block_flags
            .resize_with(blocks.div_ceil(BLOCK), Flags::lowered);
        self.group_flags
            .resize_with(blocks.div_ceil(BLOCK), AtomicU8::default);
    }
}

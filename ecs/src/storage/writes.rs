//! The writes that queries have made to a column, until they are folded into its stamps.
//!
//! Each slot has a *flag*, a plain byte that is lent together with the value, so a loop of writes is as cheap as
//! one over two slices. A write sets it to the current *epoch*, a small number that stands for a tick. So a column
//! that no `Changed` filter watches is folded only when the epochs run out.
//!
//! Only whoever could read the value may read the flag. A filter passes over slots that are lent to others, so it
//! reads *marks* instead: one atomic word a block, into which flags are published before its scan starts.
//! A write to a whole slice of a watched column goes straight to the marks.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};

use super::track::Track;
use super::{BLOCK, Tick, bits, low_bits, retain_bits};

/// One of them, zero, means that the slot was not written.
const EPOCHS: usize = 16;

/// The flags of one block. The atomic type only allows writes through a shared reference.
#[repr(C, align(64))]
struct Flags([AtomicU8; BLOCK]);

impl Flags {
    const fn lowered() -> Self {
        Self([const { AtomicU8::new(0) }; BLOCK])
    }

    #[inline]
    fn take(&mut self) -> [u8; BLOCK] {
        std::mem::replace(self, Self::lowered()).0.map(AtomicU8::into_inner)
    }
}

/// One bit for each flag that is `epoch`.
#[inline]
fn written_in(epoch: u8, flags: &[u8; BLOCK]) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);
    /// Multiplying by this gathers the low bit of each byte in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let wanted = LOW_BITS * u64::from(epoch);
    let differences: [u64; 8] = std::array::from_fn(|word| u64::from_le_bytes(flags.as_chunks().0[word]) ^ wanted);
    if differences.iter().fold(0, |any, word| any | word) == 0 {
        return u64::MAX;
    }
    // A difference has four bits, so adding 15 carries into the fifth unless it is zero.
    let equal = |word: u64| !(word + 15 * LOW_BITS) >> 4 & LOW_BITS;
    differences.iter().rfold(0, |mask, &word| mask << 8 | equal(word).wrapping_mul(GATHER) >> 56)
}

/// Which of 64 blocks need folding.
#[derive(Default)]
struct Group {
    /// Those whose flags were lent, raised or not.
    lent: AtomicU64,
    marked: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Writes {
    /// The current epoch, and its tick.
    epoch: u8,
    tick: Tick,
    /// A `Changed` filter reads the column. Marks have no epoch, so there is only ever one.
    watched: bool,
    /// Two queries of the system that opened the column may use it at once, on different entities.
    contested: bool,
    any: AtomicBool,
    flags: Vec<Flags>,
    marks: Vec<AtomicU64>,
    groups: Vec<Group>,
    /// The tick of each epoch before the current one.
    earlier: [Tick; EPOCHS],
}

impl Writes {
    /// Makes room for writes to so many blocks at `tick`, folding earlier ones into `track` if it must.
    ///
    /// SOUNDNESS: queries take a flag for each slot of an open column without a bounds check.
    #[inline(always)]
    pub(super) fn open(&mut self, track: &mut Track, blocks: usize, tick: Tick, contested: bool) {
        if !self.any() {
            self.epoch = 1;
        } else if self.watched || usize::from(self.epoch) == EPOCHS - 1 {
            self.fold_into(track);
            self.epoch = 1;
        } else if tick != self.tick {
            self.earlier[usize::from(self.epoch) % EPOCHS] = self.tick;
            self.epoch += 1;
        }
        (self.tick, self.contested) = (tick, contested);
        if self.flags.len() < blocks {
            self.grow(blocks);
        }
    }

    /// Nothing may be left to fold.
    pub(super) fn watch(&mut self) {
        self.watched = true;
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.watched
    }

    /// What a write sets its flag to.
    #[inline]
    pub fn epoch(&self) -> u8 {
        self.epoch
    }

    /// When a slot with this flag was written, or zero.
    #[inline]
    pub fn tick_of(&self, flag: u8) -> Tick {
        if flag == self.epoch { self.tick } else { self.earlier[usize::from(flag) % EPOCHS] }
    }

    #[inline]
    pub(super) fn any(&mut self) -> bool {
        *self.any.get_mut()
    }

    /// False only if nothing here is later than `since`.
    #[inline]
    pub fn any_since(&self, since: Tick) -> bool {
        self.tick > since && self.any.load(Relaxed)
    }

    #[inline]
    pub fn is_contested(&self) -> bool {
        self.contested
    }

    /// The flag of slot 0, which the others follow.
    #[inline]
    pub fn flags(&self) -> *mut u8 {
        self.flags.as_ptr().cast_mut().cast()
    }

    /// Announces that flags may be raised in these blocks of a group.
    #[inline]
    pub fn lend(&self, group: usize, blocks: u64) {
        let all = low_bits(self.flags.len() - group * BLOCK);
        if add_bits(&self.groups[group].lent, blocks, all) {
            self.any.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn lend_slot(&self, slot: usize) {
        let block = slot / BLOCK;
        self.lend(block / BLOCK, 1 << (block % BLOCK));
    }

    /// The blocks in which a flag may be raised.
    pub fn lent_blocks(&self) -> impl Iterator<Item = usize> {
        let groups = self.groups.iter().enumerate();
        groups.flat_map(|(index, group)| bits(group.lent.load(Relaxed)).map(move |bit| index * BLOCK + bit))
    }

    /// Records a write to each slot from `first` on that `flags` covers, of which there is at least one.
    #[inline]
    pub fn write_all(&self, first: usize, flags: &mut [u8]) {
        let slots = first..first + flags.len();
        if self.watched {
            return self.mark_all(slots);
        }
        words_of(blocks_of(&slots)).for_each(|(group, blocks)| self.lend(group, blocks));
        flags.fill(self.epoch);
    }

    /// With only one epoch, a word does the work of 64 flags.
    fn mark_all(&self, slots: Range<usize>) {
        for (group, blocks) in words_of(blocks_of(&slots)) {
            add_bits(&self.groups[group].marked, blocks, u64::MAX);
        }
        words_of(slots).for_each(|(block, slots)| _ = add_bits(&self.marks[block], slots, u64::MAX));
        self.any.store(true, Relaxed);
    }

    /// Marks those of a block's `slots` whose flags are raised.
    ///
    /// # Safety
    /// No `Mut` of any of these slots is live.
    pub unsafe fn publish(&self, block: usize, slots: u64) {
        let flags = &self.flags[block].0;
        let raised = if slots == u64::MAX {
            // SAFETY: a `Mut` alone writes a flag, and the block has none. A flag is one byte.
            written_in(self.epoch, unsafe { &*flags.as_ptr().cast() })
        } else {
            retain_bits(slots, |bit| flags[bit].load(Relaxed) != 0)
        };
        if add_bits(&self.marks[block], raised, u64::MAX) {
            add_bits(&self.groups[block / BLOCK].marked, 1 << (block % BLOCK), u64::MAX);
        }
    }

    /// # Safety
    /// No `Mut` that holds this slot's flag is live.
    #[inline]
    pub(super) unsafe fn flagged_at(&self, slot: usize) -> Tick {
        self.tick_of(self.flags[slot / BLOCK].0[slot % BLOCK].load(Relaxed))
    }

    #[inline]
    pub(super) fn marked_blocks(&self, group: usize) -> u64 {
        self.groups[group].marked.load(Relaxed)
    }

    #[inline]
    pub(super) fn marked_slots(&self, block: usize) -> u64 {
        self.marks[block].load(Relaxed)
    }

    /// Moves every write into `track`, none of whose ticks is later.
    #[inline(never)]
    pub(super) fn fold_into(&mut self, track: &mut Track) {
        *self.any.get_mut() = false;
        for (index, group) in self.groups.iter_mut().enumerate() {
            let (lent, marked) = (std::mem::take(group.lent.get_mut()), std::mem::take(group.marked.get_mut()));
            track.advance_group(index, lent | marked, self.tick, |track, block| {
                let bit = 1 << (block % BLOCK);
                let marks = if marked & bit != 0 { std::mem::take(self.marks[block].get_mut()) } else { 0 };
                if lent & bit == 0 {
                    return marks;
                }
                let flags = self.flags[block].take();
                let latest = written_in(self.epoch, &flags);
                if self.epoch > 1 && latest != u64::MAX {
                    fold_earlier(&flags, &self.earlier[..usize::from(self.epoch)], latest, track, block);
                }
                latest | marks
            });
        }
    }

    #[cold]
    fn grow(&mut self, blocks: usize) {
        self.flags.resize_with(blocks, Flags::lowered);
        self.marks.resize_with(blocks, AtomicU64::default);
        self.groups.resize_with(blocks.div_ceil(BLOCK), Group::default);
    }
}

/// Folds the flags of a block that are not `latest`, oldest first.
#[inline(never)]
fn fold_earlier(flags: &[u8; BLOCK], ticks: &[Tick], latest: u64, track: &mut Track, block: usize) {
    let mut left = !(latest | written_in(0, flags));
    for (epoch, &tick) in (0..).zip(ticks).skip(1) {
        if left == 0 {
            return;
        }
        let slots = written_in(epoch, flags);
        if slots != 0 {
            track.set_many(block, slots, tick);
        }
        left &= !slots;
    }
}

#[inline]
fn blocks_of(slots: &Range<usize>) -> Range<usize> {
    slots.start / BLOCK..slots.end.div_ceil(BLOCK)
}

/// The words of a bit set that these positions are in, each with their mask.
#[inline]
fn words_of(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    blocks_of(&(start..end)).map(move |word| {
        let below = |position: usize| low_bits(position.saturating_sub(word * BLOCK));
        (word, below(end) & !below(start))
    })
}

/// Sets bits in a word that can hold no more than `all`. Returns whether any was new.
#[inline]
fn add_bits(word: &AtomicU64, bits: u64, all: u64) -> bool {
    let any_new = word.load(Relaxed) & bits != bits;
    if any_new {
        // No other thread can add to a full word, so that needs no locked instruction.
        if bits == all {
            word.store(bits, Relaxed);
        } else {
            word.fetch_or(bits, Relaxed);
        }
    }
    any_new
}

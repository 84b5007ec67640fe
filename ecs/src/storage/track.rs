//! One tick for each slot, stored so that the slots newer than a given tick are found at once.

use super::{BLOCK, Tick, bits, retain_bits, slack};

/// The ticks of 64 slots.
///
/// A slot's tick is `newest` if it is in `newest_mask`, else `second` if it is in `second_mask`,
/// else its entry in `rest`. A block that is always written whole never needs `rest`.
#[derive(Default)]
struct Block {
    /// No slot's tick is later.
    newest: Tick,
    newest_mask: u64,
    second: Tick,
    second_mask: u64,
    /// No entry of `rest` is later.
    rest_bound: Tick,
    rest: Option<Box<[Tick; BLOCK]>>,
}

impl Block {
    fn of(ticks: [Tick; BLOCK]) -> Self {
        let latest_before =
            |bound: Tick| ticks.iter().fold(0, |latest, &tick| latest.max(if tick < bound { tick } else { 0 }));
        let slots_at = |at: Tick| ticks.iter().rfold(0, |mask, &tick| mask << 1 | u64::from(tick == at));
        let newest = latest_before(Tick::MAX);
        let mut block = Self { newest, newest_mask: slots_at(newest), ..Self::default() };
        if block.newest_mask != u64::MAX {
            block.second = latest_before(newest);
            block.second_mask = slots_at(block.second);
        }
        if block.newest_mask | block.second_mask != u64::MAX {
            block.rest_bound = latest_before(block.second);
            block.rest = (block.rest_bound != 0).then(|| Box::new(ticks));
        }
        block
    }

    /// `tick` is no earlier than `newest`.
    #[inline]
    fn advance(&mut self, slots: u64, tick: Tick) {
        // If the newest slots are all written again, the second ones can stay where they are.
        if self.newest_mask & !slots != 0 {
            if tick == self.newest {
                self.newest_mask |= slots;
                return;
            }
            let evicted = self.second_mask & !self.newest_mask & !slots;
            if evicted != 0 {
                self.spill(evicted, self.second);
            }
            (self.second, self.second_mask) = (self.newest, self.newest_mask);
        }
        (self.newest, self.newest_mask) = (tick, slots);
    }

    #[inline(never)]
    fn rest_since(&self, since: Tick) -> u64 {
        let others = !(self.newest_mask | self.second_mask);
        self.rest.as_ref().map_or(0, |rest| retain_bits(others, |slot| rest[slot] > since))
    }

    fn spill(&mut self, slots: u64, tick: Tick) {
        if tick == 0 && self.rest.is_none() {
            return;
        }
        let rest = self.rest.get_or_insert_with(|| Box::new([0; BLOCK]));
        bits(slots).for_each(|slot| rest[slot] = tick);
        self.rest_bound = self.rest_bound.max(tick);
    }
}

/// Which of 64 blocks were written lately.
#[derive(Clone, Copy, Default)]
struct Group {
    /// No block is later.
    newest: Tick,
    /// No block outside this mask is later than `rest_bound`.
    newest_mask: u64,
    rest_bound: Tick,
}

#[derive(Default)]
pub(super) struct Track {
    blocks: Vec<Block>,
    groups: Vec<Group>,
    newest: Tick,
}

impl Track {
    /// No slot's tick is later.
    #[inline]
    pub fn newest(&self) -> Tick {
        self.newest
    }

    #[inline]
    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub fn newest_mask(&self, block: usize) -> u64 {
        self.blocks[block].newest_mask
    }

    pub fn trim_slack(&mut self) {
        slack::trim(&mut self.blocks);
    }

    pub fn add_block(&mut self) {
        self.blocks.push(Block::default());
        self.groups.resize(self.blocks.len().div_ceil(BLOCK), Group::default());
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Tick {
        let (block, bit) = (&self.blocks[slot / BLOCK], 1 << (slot % BLOCK));
        if block.newest_mask & bit != 0 {
            block.newest
        } else if block.second_mask & bit != 0 {
            block.second
        } else {
            block.rest.as_ref().map_or(0, |rest| rest[slot % BLOCK])
        }
    }

    #[inline]
    pub fn set(&mut self, slot: usize, tick: Tick) {
        self.set_many(slot / BLOCK, 1 << (slot % BLOCK), tick);
    }

    #[inline]
    pub fn copy(&mut self, from: usize, to: usize) {
        let tick = self.get(from);
        if tick != self.get(to) {
            self.set(to, tick);
        }
    }

    #[inline]
    pub fn set_many(&mut self, index: usize, slots: u64, tick: Tick) {
        let block = &mut self.blocks[index];
        if block.newest == tick {
            block.newest_mask |= slots;
        } else {
            self.set_other(index, slots, tick);
        }
    }

    #[inline(never)]
    fn set_other(&mut self, index: usize, slots: u64, tick: Tick) {
        let block = &mut self.blocks[index];
        if tick < block.newest {
            block.newest_mask &= !slots;
            if tick == block.second {
                block.second_mask |= slots;
            } else {
                block.second_mask &= !slots;
                block.spill(slots, tick);
            }
            return;
        }

        block.advance(slots, tick);
        self.note_blocks(index / BLOCK, 1 << (index % BLOCK), tick);
    }

    /// Sets the slots that `slots_of` gives for each of these blocks of a group. No tick is later than `tick`.
    #[inline]
    pub fn advance_group(
        &mut self,
        group: usize,
        blocks: u64,
        tick: Tick,
        mut slots_of: impl FnMut(&mut Self, usize) -> u64,
    ) {
        let written = retain_bits(blocks, |bit| {
            let index = group * BLOCK + bit;
            let slots = slots_of(self, index);
            if slots != 0 {
                self.blocks[index].advance(slots, tick);
            }
            slots != 0
        });
        if written != 0 {
            self.note_blocks(group, written, tick);
        }
    }

    /// Gives slot `n` the tick that slot `sources[n]` has. No slot is a source twice.
    pub fn permute(&mut self, sources: &[u32]) {
        if self.newest == 0 {
            return;
        }
        let mut blocks = Vec::with_capacity(self.blocks.len());
        for (index, sources) in sources.chunks(BLOCK).enumerate() {
            if sources.iter().zip(index * BLOCK..).all(|(&source, slot)| source as usize == slot) {
                blocks.push(std::mem::take(&mut self.blocks[index]));
                continue;
            }
            let mut ticks = [0; BLOCK];
            ticks.iter_mut().zip(sources).for_each(|(tick, &source)| *tick = self.get(source as usize));
            blocks.push(Block::of(ticks));
        }
        blocks.resize_with(self.blocks.len(), Block::default);
        for (group, blocks) in self.groups.iter_mut().zip(blocks.chunks(BLOCK)) {
            let ticks = || blocks.iter().map(|block| block.newest);
            let newest = ticks().max().unwrap_or(0);
            let newest_mask = ticks().rfold(0, |mask, tick| mask << 1 | u64::from(tick == newest));
            *group =
                Group { newest, newest_mask, rest_bound: ticks().filter(|&tick| tick < newest).max().unwrap_or(0) };
        }
        self.blocks = blocks;
    }

    #[inline]
    fn note_blocks(&mut self, index: usize, blocks: u64, tick: Tick) {
        let group = &mut self.groups[index];
        if tick > group.newest {
            *group = Group { newest: tick, newest_mask: blocks, rest_bound: group.newest };
            self.newest = self.newest.max(tick);
        } else {
            group.newest_mask |= blocks;
        }
    }

    /// The blocks of a group that may hold a tick later than `since`.
    #[inline]
    pub fn blocks_since(&self, index: usize, since: Tick) -> u64 {
        let group = &self.groups[index];
        if group.newest <= since {
            0
        } else if group.rest_bound <= since {
            group.newest_mask
        } else {
            let blocks = self.blocks[index * BLOCK..].iter().take(BLOCK).enumerate();
            blocks.fold(0, |mask, (bit, block)| mask | u64::from(block.newest > since) << bit)
        }
    }

    /// The slots of a block whose tick is later than `since`.
    #[inline]
    pub fn slots_since(&self, index: usize, since: Tick) -> u64 {
        if self.newest <= since {
            return 0;
        }
        let block = &self.blocks[index];
        if block.newest <= since {
            return 0;
        }
        let mut slots = block.newest_mask;
        if block.second > since {
            slots |= block.second_mask;
        }
        if block.rest_bound > since {
            slots |= block.rest_since(since);
        }
        slots
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn track_of(blocks: usize) -> Track {
        let mut track = Track::default();
        (0..blocks).for_each(|_| track.add_block());
        track
    }

    #[test]
    fn ticks_beyond_32_bits_keep_their_order() {
        let mut track = track_of(1);
        let late = 1 << 40;
        for (slot, tick) in [(0, 5), (1, late), (2, late + 5), (3, late * 2)] {
            track.set(slot, tick);
        }
        assert_eq!(track.slots_since(0, 4), 0b1111);
        assert_eq!(track.slots_since(0, 6), 0b1110);
        assert_eq!(track.slots_since(0, late + 4), 0b1100);
    }

    #[test]
    fn ticks_follow_their_slots_through_a_permutation() {
        let len = 70 * BLOCK + 5;
        let tick_of = |slot: usize| (slot * slot % (1 + slot / 500)) as Tick;
        let mut track = track_of(72);
        (0..len).for_each(|slot| track.set(slot, tick_of(slot)));
        // The first two blocks stay, and the rest is reversed.
        let sources: Vec<_> = (0..128).chain((128..len as u32).rev()).collect();
        track.permute(&sources);
        for (slot, &source) in sources.iter().enumerate() {
            let (tick, block) = (tick_of(source as usize), slot / BLOCK);
            assert_eq!(track.get(slot), tick);
            for since in 0..10 {
                let visited = track.blocks_since(block / BLOCK, since) >> (block % BLOCK) & 1;
                assert_eq!(visited & track.slots_since(block, since) >> (slot % BLOCK) == 1, tick > since);
            }
        }
    }

    #[test]
    fn a_reader_is_sent_only_to_the_blocks_that_were_written() {
        let mut track = track_of(4 * BLOCK);
        (0..4 * BLOCK).for_each(|block| track.set_many(block, u64::MAX, 1));
        track.set(70 * BLOCK + 3, 2);
        track.set(75 * BLOCK, 3);
        let visits = |since| [0, 1, 2, 3].map(|group| track.blocks_since(group, since));
        assert_eq!(visits(1), [0, 1 << 6 | 1 << 11, 0, 0]);
        assert_eq!(visits(2), [0, 1 << 11, 0, 0]);
        assert_eq!(visits(3), [0; 4]);
    }
}

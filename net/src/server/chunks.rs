//! The chunks in one client's range, and the version of each that it has been sent.
//!
//! Only places are queued, never bytes. So a slow client is sent the net change, and costs no more than its range.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use ahash::AHashMap;
use esker_physics::prelude::*;

use super::SeatIndex;
use super::terrain::Cells;
use crate::quic::Link;
use crate::range::Range;
use crate::wire::frames::News;

/// The rounds for which a client may keep a chunk from another node that is still pending here. One at the rim of its range
/// may never be loaded, and so never checked.
const ROUNDS_ON_TRUST: u32 = 100;

struct SentChunk {
    sent: Option<ChunkVoxelData>,
    queued: bool,
}

#[derive(Default)]
pub(super) struct Chunks {
    range: Option<Range>,
    copies: AHashMap<ChunkCoord, SentChunk>,
    /// Those that it has and that changed, each with the tick of the round that found it.
    edited: VecDeque<(u64, ChunkCoord)>,
    /// Those that it lacks. The nearest is last, if they are sorted.
    missing: Vec<ChunkCoord>,
    sorted: bool,
    forgotten: Vec<ChunkCoord>,
    /// The hashes of the chunks that it brought from another node, until each is confirmed, replaced or forgotten.
    offered: AHashMap<ChunkCoord, u64>,
    rounds_on_trust: u32,
}

/// The places that came into range, nearest first, and those that left it.
pub(super) struct Shift {
    pub entered: Vec<ChunkCoord>,
    pub left: Vec<ChunkCoord>,
}

impl Chunks {
    pub fn range(&self) -> Option<Range> {
        self.range
    }

    pub fn covers(&self, coord: ChunkCoord) -> bool {
        self.copies.contains_key(&coord)
    }

    /// A chunk, as the client has it.
    pub fn sent(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.copies.get(&coord)?.sent.as_ref()
    }

    /// Call it before the first round.
    pub fn offer(&mut self, chunks: Vec<(ChunkCoord, [u8; 8])>) {
        let valid = chunks.into_iter().filter(|(coord, _)| coord.is_valid());
        self.offered = valid.map(|(coord, hash)| (coord, u64::from_le_bytes(hash))).collect();
        self.rounds_on_trust = ROUNDS_ON_TRUST;
    }

    fn forget_unchecked_offers(&mut self) {
        self.rounds_on_trust = self.rounds_on_trust.saturating_sub(1);
        if self.rounds_on_trust == 0 && !self.offered.is_empty() {
            let is_queued = |coord: &ChunkCoord| self.copies.get(coord).is_some_and(|copy| copy.queued);
            self.forgotten.extend(self.offered.extract_if(|coord, _| !is_queued(coord)).map(|(coord, _)| coord));
            self.forgotten.sort_unstable();
        }
    }

    /// Centres the range anew, if it no longer serves.
    pub fn follow(
        &mut self,
        world: &World,
        cells: &mut Cells,
        seat: SeatIndex,
        wanted: Option<Range>,
    ) -> Option<Shift> {
        if self.range.zip(wanted).map_or(self.range.is_none() && wanted.is_none(), |(old, new)| old.still_serves(new)) {
            return None;
        }
        (self.range, self.sorted) = (wanted, false);
        let keeps = |coord: ChunkCoord| wanted.is_some_and(|range| range.reaches(range.distance_to(coord), true));
        let mut left = Vec::from_iter(self.copies.keys().copied().filter(|coord| !keeps(*coord)));
        left.sort_unstable();
        for &coord in &left {
            cells.unwatch(coord, seat);
            self.forgotten.extend(self.copies.remove(&coord).and_then(|copy| copy.sent).map(|_| coord));
        }
        self.edited.retain(|(_, coord)| self.copies.contains_key(coord));
        self.missing.retain(|coord| self.copies.contains_key(coord));

        let mut offered = Vec::from_iter(self.offered.keys().copied());
        offered.sort_unstable();
        self.forgotten
            .extend(offered.extract_if(.., |coord| !keeps(*coord)).inspect(|coord| _ = self.offered.remove(coord)));

        let mut entered = Vec::new();
        for coord in wanted.into_iter().flat_map(Range::chunks).chain(offered) {
            if let Entry::Vacant(place) = self.copies.entry(coord) {
                let queued = cells.watch(world, coord, seat);
                place.insert(SentChunk { sent: None, queued });
                self.missing.extend(queued.then_some(coord));
                entered.push(coord);
            }
        }
        self.sort_nearest_first(&mut entered);
        Some(Shift { entered, left })
    }

    fn sort_nearest_first(&self, places: &mut [ChunkCoord]) {
        if let Some(range) = self.range {
            places.sort_by_cached_key(|coord| ((range.distance_to(*coord) * 1000.0) as u64, *coord));
        }
    }

    /// A place in range has changed.
    pub fn note(&mut self, coord: ChunkCoord, tick: u64) {
        let Some(copy) = self.copies.get_mut(&coord).filter(|copy| !copy.queued) else { return };
        copy.queued = true;
        if copy.sent.is_some() {
            self.edited.push_back((tick, coord));
        } else {
            self.missing.push(coord);
            self.sorted = false;
        }
    }

    /// The round of the oldest change that has not been written.
    pub fn oldest_edit(&self) -> Option<u64> {
        self.edited.front().map(|(tick, _)| *tick)
    }

    /// It comes before any other write of a round, as a place may have come back into range.
    pub fn write_forgotten(&mut self, link: &mut Link) {
        self.forget_unchecked_offers();
        self.forgotten.drain(..).for_each(|coord| link.write(&News::Forget(coord)));
    }

    /// Tells whether there was one to look at.
    pub fn write_edit(&mut self, link: &mut Link, cells: &mut Cells) -> bool {
        self.edited.pop_front().map(|(_, coord)| self.write(link, cells, coord)).is_some()
    }

    /// The same for the nearest chunk that the client lacks.
    pub fn write_missing(&mut self, link: &mut Link, cells: &mut Cells) -> bool {
        if !std::mem::replace(&mut self.sorted, true) {
            let mut missing = std::mem::take(&mut self.missing);
            self.sort_nearest_first(&mut missing);
            self.missing = missing.into_iter().rev().collect();
        }
        self.missing.pop().map(|coord| self.write(link, cells, coord)).is_some()
    }

    /// Brings a chunk that the client has up to date, out of turn.
    pub fn write_now(&mut self, link: &mut Link, cells: &mut Cells, coord: ChunkCoord) {
        if self.sent(coord).is_some()
            && let Some(place) = self.edited.iter().position(|(_, other)| *other == coord)
        {
            self.edited.remove(place);
            self.write(link, cells, coord);
        }
    }

    fn write(&mut self, link: &mut Link, cells: &mut Cells, coord: ChunkCoord) {
        let copy = self.copies.get_mut(&coord).expect("only places in range are queued");
        if let Some(hash) = self.offered.get(&coord).copied()
            && let Some(voxels) = cells.voxels(coord)
        {
            copy.sent = (voxels.content_hash() == hash).then(|| voxels.clone());
            self.offered.remove(&coord);
        }
        let (now, update) = cells.update(coord, copy.sent.as_ref()).unzip();
        match update {
            Some(Some(voxels)) => link.write(&News::Chunk(coord, voxels)),
            None if copy.sent.is_some() => link.write(&News::Forget(coord)),
            _ => {}
        }
        *copy = SentChunk { sent: now, queued: false };
    }
}

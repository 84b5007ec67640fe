//! Finds what came loose when cells were removed from a grid.
//!
//! A *cut* is a connected set of removed cells, and its *sides* are the connected solids beside it. Cuts that share a
//! side were one solid before, and of all their sides only the largest stays. Most edits are settled by a look round
//! the cut, in [`nearby`]. For the rest, a [`Search`] grows every side in turns, so that it costs the smaller ones.

mod labels;
mod nearby;
mod search;

use std::sync::Arc;

use search::Search;
use serde::{Deserialize, Serialize};

use super::block::Blocks;
use super::cell_set::CellSet;
use super::chunk::ChunkVoxelData;
use super::coords::ChunkCoord;
use super::select::Selection;

/// A grid as it is now.
pub struct Solids<'a> {
    /// Gives a chunk, or `None` if what it holds is not known.
    pub chunk: &'a dyn Fn(ChunkCoord) -> Option<ChunkVoxelData>,
    /// The fluids among these hold nothing together. Every other block does.
    pub blocks: &'a Blocks,
}

impl Solids<'_> {
    fn joined<'c>(&self, chunk: &'c ChunkVoxelData) -> Selection<'c> {
        match self.blocks.is_empty() {
            true => Selection::of(chunk.solid_rows()),
            false => chunk.select(|material| self.blocks.get(material).as_fluid().is_none()),
        }
    }
}

/// The cuts in one grid whose outcome is not known yet. For serde it is their cells, and the search starts over.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "CellSet", into = "CellSet")]
pub struct Cuts {
    /// Those that are being searched.
    search: Option<Arc<Search>>,
    /// Those made since.
    queued: CellSet,
}

impl From<CellSet> for Cuts {
    fn from(queued: CellSet) -> Self {
        Self { search: None, queued }
    }
}

impl From<Cuts> for CellSet {
    fn from(Cuts { search, mut queued }: Cuts) -> Self {
        search.into_iter().for_each(|search| queued.append(search.removed()));
        queued
    }
}

impl Cuts {
    /// Whether nothing is left to decide.
    pub fn is_empty(&self) -> bool {
        self.search.is_none() && self.queued.is_empty()
    }

    /// Takes in what was removed from some chunks, given what each held before.
    pub fn note(&mut self, grid: &Solids, before: impl IntoIterator<Item = (ChunkCoord, ChunkVoxelData)>) {
        let mut removed = CellSet::default();
        for (coord, before) in before {
            let Some(now) = (grid.chunk)(coord) else { continue };
            let (before, now) = (grid.joined(&before).rows(), grid.joined(&now).rows());
            for (z, (before, now)) in before.as_chunks::<32>().0.iter().zip(now.as_chunks::<32>().0).enumerate() {
                let gone = || before.iter().zip(now).map(|(before, now)| before & !now);
                if gone().fold(0, |any, cells| any | cells) != 0 {
                    removed.add(coord, (32 * z..).zip(gone()));
                }
            }
        }
        // A cut that is harmless alone may widen one that is undecided.
        let doubtful = if self.is_empty() { nearby::doubtful(grid, &removed) } else { removed };
        self.queued.append(&doubtful);
    }

    /// Searches for at most `steps` steps, and gives the loose pieces once they are known. A side of more than `limit`
    /// cells is never loose, nor is one that reaches an unknown chunk.
    pub fn advance(&mut self, grid: &Solids, limit: u64, steps: u64) -> Vec<CellSet> {
        let (resumed, mut search) = match self.search.take() {
            Some(search) => (true, Arc::unwrap_or_clone(search)),
            None if self.queued.is_empty() => return Vec::new(),
            None => (false, Search::new(grid, std::mem::take(&mut self.queued), limit)),
        };
        if !search.run(grid, steps) {
            self.search = Some(Arc::new(search));
            return Vec::new();
        }
        // A search keeps each chunk as it first saw it, so edits cannot hold it up. "Nothing is loose" stays true, as
        // later cuts get their own search. Any other answer is worked out again, for about the cost of moving it.
        if resumed && search.found_any() && !(self.queued.is_empty() && search.is_current(grid)) {
            self.queued.append(search.removed());
            search = Search::new(grid, std::mem::take(&mut self.queued), limit);
            search.run(grid, u64::MAX);
        }
        search.pieces()
    }
}

/// The runs of ones in `row` that hold one of `seeds`.
#[inline]
fn runs_holding(row: u64, seeds: u64) -> u64 {
    let mut found = (row.wrapping_add(seeds) ^ row | seeds) & row;
    let (mut passable, mut by) = (row, 1);
    while found >> 1 & row & !found != 0 {
        found |= found >> by & passable;
        (passable, by) = (passable & passable >> by, by * 2);
    }
    found
}

//! Grows the sides of some cuts in turns, a chunk at a time, until it is known which is the largest.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::Solids;
use super::labels::{Labels, Seeds, rows_beside};
use crate::grid::cell_set::CellSet;
use crate::grid::chunk::ChunkVoxelData;
use crate::grid::coords::ChunkCoord;
use crate::grid::rows::NO_CELLS;
use crate::grid::voxel::Face;

#[derive(Clone)]
pub(super) struct Search {
    removed: CellSet,
    limit: u64,
    /// Each chunk as it was first seen, with the sides that have its cells.
    seen: BTreeMap<ChunkCoord, (ChunkVoxelData, Option<Box<Labels>>)>,
    sides: Vec<Side>,
    /// The sides of each cut that has not been taken up yet.
    cuts: Vec<Vec<u32>>,
    next_cut: usize,
    /// The sides of the cuts in hand: those that are not wholly known, and those that are.
    growing: Vec<u32>,
    whole: Vec<u32>,
    loose: Vec<u32>,
}

#[derive(Clone, Default)]
struct Side {
    /// The side that it turned out to be a part of.
    merged_into: Option<u32>,
    cells: u64,
    /// Whether it counts as larger than any other, being past the limit or reaching unknown ground.
    endless: bool,
    /// Whether it has been listed as whole.
    listed: bool,
    frontier: VecDeque<(ChunkCoord, Seeds)>,
    regions: Vec<(ChunkCoord, Range<usize>)>,
    cuts: Vec<usize>,
}

/// Each face's seeds, with the chunk that they are in.
fn beyond(coord: ChunkCoord, spills: [Seeds; 6]) -> impl Iterator<Item = (ChunkCoord, Seeds)> {
    let spills = Face::ALL.into_iter().zip(spills).filter(|(_, seeds)| !seeds.is_empty());
    spills.filter_map(move |(face, seeds)| Some((coord.checked_offset(face.normal())?, seeds)))
}

impl Search {
    /// Finds the cuts and their sides, in time that follows the chunks that the cuts touch.
    pub fn new(grid: &Solids, removed: CellSet, limit: u64) -> Self {
        let mut search = Self {
            removed: CellSet::default(),
            limit,
            seen: BTreeMap::new(),
            sides: Vec::new(),
            cuts: Vec::new(),
            next_cut: 0,
            growing: Vec::new(),
            whole: Vec::new(),
            loose: Vec::new(),
        };
        let mut gaps = BTreeMap::from_iter(removed.chunks().map(|(coord, rows)| {
            let mut cells = NO_CELLS;
            rows.for_each(|(row, gone)| cells[row] |= gone);
            (coord, Labels::new(&cells))
        }));
        for (coord, rows) in removed.chunks() {
            for (row, cells) in rows {
                while let Some(region) = gaps.get_mut(&coord).and_then(|gap| gap.flood(row, cells, 0)) {
                    search.trace_cut(grid, &mut gaps, (coord, region));
                }
            }
        }
        Self { removed, ..search }
    }

    /// Follows one cut from a region of it, and notes the sides that lie against it.
    fn trace_cut(
        &mut self,
        grid: &Solids,
        gaps: &mut BTreeMap<ChunkCoord, Box<Labels>>,
        first: (ChunkCoord, Range<usize>),
    ) {
        let (mut open, mut sides) = (vec![first], Vec::new());
        while let Some((coord, region)) = open.pop() {
            let around = gaps[&coord].rows(region.clone()).flat_map(|(row, cells)| {
                rows_beside(row).map(move |next| (next, cells)).chain([(row, cells << 1 | cells | cells >> 1)])
            });
            self.enter(grid, coord, &Vec::from_iter(around), &mut sides);
            for (next, seeds) in beyond(coord, gaps[&coord].spills(region)) {
                self.enter(grid, next, &seeds, &mut sides);
                let Some(gap) = gaps.get_mut(&next) else { continue };
                for (row, cells) in seeds {
                    open.extend(std::iter::from_fn(|| gap.flood(row, cells, 0)).map(|region| (next, region)));
                }
            }
        }
        sides.sort_unstable();
        sides.dedup();
        sides.iter().for_each(|side| self.sides[*side as usize].cuts.push(self.cuts.len()));
        self.cuts.push(sides);
    }

    /// Adds the sides that have these cells to `met`, and makes one for each region that is new. Returns whether the
    /// chunk is known.
    fn enter(&mut self, grid: &Solids, coord: ChunkCoord, seeds: &Seeds, met: &mut Vec<u32>) -> bool {
        if let Entry::Vacant(unseen) = self.seen.entry(coord) {
            let Some(chunk) = (grid.chunk)(coord) else { return false };
            let labels = (!chunk.is_empty()).then(|| Labels::new(&grid.joined(&chunk).rows()));
            unseen.insert((chunk, labels));
        }
        let Some((_, Some(labels))) = self.seen.get_mut(&coord) else { return true };
        for &(row, cells) in seeds {
            while let Some(region) = labels.flood(row, cells, self.sides.len() as u32) {
                let cells = labels.rows(region.clone()).map(|(_, cells)| u64::from(cells.count_ones())).sum();
                let frontier = beyond(coord, labels.spills(region.clone())).collect();
                let (endless, regions) = (cells > self.limit, vec![(coord, region)]);
                self.sides.push(Side { cells, endless, frontier, regions, ..Side::default() });
            }
            for owner in labels.owners(row, cells) {
                met.extend((met.last() != Some(&owner)).then_some(owner));
            }
        }
        true
    }

    fn root(&self, side: u32) -> u32 {
        std::iter::successors(Some(side), |side| self.sides[*side as usize].merged_into).last().unwrap_or(side)
    }

    fn merge(&mut self, a: u32, b: u32) {
        let mut pair = [a, b].map(|side| self.root(side));
        if pair[0] == pair[1] {
            return;
        }
        pair.sort_by_key(|side| self.sides[*side as usize].regions.len());
        let merged = Side { merged_into: Some(pair[1]), ..Side::default() };
        let lesser = std::mem::replace(&mut self.sides[pair[0] as usize], merged);
        let side = &mut self.sides[pair[1] as usize];
        side.cells += lesser.cells;
        side.endless |= lesser.endless || side.cells > self.limit;
        side.frontier.extend(lesser.frontier);
        side.regions.extend(lesser.regions);
        side.cuts.extend(lesser.cuts);
    }

    /// One step takes one side across one face of a chunk. Returns whether the search is over.
    pub fn run(&mut self, grid: &Solids, mut steps: u64) -> bool {
        while let Some(side) = self.next_side() {
            let Some(left) = steps.checked_sub(1) else { return false };
            steps = left;
            let (coord, seeds) = self.sides[side as usize].frontier.pop_front().expect("it is not whole");
            let mut met = Vec::new();
            if !self.enter(grid, coord, &seeds, &mut met) {
                self.sides[side as usize].endless = true;
            }
            met.into_iter().for_each(|other| self.merge(side, other));
        }
        true
    }

    /// The side to grow next. On the way it judges the cuts for which enough is known.
    fn next_side(&mut self) -> Option<u32> {
        loop {
            self.sort_out_whole();
            let size = |side: &u32| self.sides[*side as usize].cells;
            let finite = self.growing.iter().copied().filter(|side| !self.sides[*side as usize].endless);
            let largest_whole = || self.whole.iter().map(size).max().unwrap_or(0);
            let undecided = |side: &u32| self.growing.len() > 1 || size(side) <= largest_whole();
            if let Some(side) = finite.min_by_key(size).filter(undecided) {
                return Some(side);
            }
            if self.growing.is_empty() {
                self.whole.sort_by_key(size);
                self.whole.pop();
            }
            self.loose.append(&mut self.whole);
            self.growing = std::mem::take(self.cuts.get_mut(self.next_cut)?);
            self.next_cut += 1;
        }
    }

    /// A side that is whole brings in the other cuts that it lies against.
    fn sort_out_whole(&mut self) {
        let mut open = std::mem::take(&mut self.growing);
        while let Some(root) = open.pop().map(|side| self.root(side)) {
            let side = &mut self.sides[root as usize];
            if side.endless || !side.frontier.is_empty() {
                self.growing.push(root);
            } else if !std::mem::replace(&mut side.listed, true) {
                self.whole.push(root);
                side.cuts.iter().for_each(|cut| open.append(&mut self.cuts[*cut]));
            }
        }
        self.growing.sort_unstable();
        self.growing.dedup();
    }

    pub fn removed(&self) -> &CellSet {
        &self.removed
    }

    pub fn found_any(&self) -> bool {
        !self.loose.is_empty()
    }

    /// Whether each chunk is still as it was seen.
    pub fn is_current(&self, grid: &Solids) -> bool {
        self.seen.iter().all(|(coord, (seen, _))| (grid.chunk)(*coord).is_some_and(|now| now == *seen))
    }

    pub fn pieces(&self) -> Vec<CellSet> {
        let cells_of = |side: &u32| {
            let mut cells = CellSet::default();
            for (coord, region) in &self.sides[*side as usize].regions {
                cells.add(*coord, self.seen[coord].1.iter().flat_map(|labels| labels.rows(region.clone())));
            }
            cells
        };
        self.loose.iter().map(cells_of).collect()
    }
}

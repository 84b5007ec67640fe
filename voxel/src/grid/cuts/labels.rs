//! Hands the cells of one chunk out to labels, a connected region at a time.

use std::ops::Range;

use super::runs_holding;
use crate::grid::rows::{ROWS, Rows};

/// Some cells of some rows.
pub(super) type Seeds = Vec<(usize, u32)>;

#[derive(Clone)]
pub(super) struct Labels {
    /// The cells that no label has yet.
    free: Rows,
    /// For each row, one more than the index of its latest claim.
    latest: [u16; ROWS],
    /// A claim has at least one cell, so there are at most 32,768.
    claims: Vec<Claim>,
}

#[derive(Clone, Copy)]
struct Claim {
    cells: u32,
    label: u32,
    row: u16,
    /// As `latest`, before this claim.
    earlier: u16,
}

/// The rows of the same chunk that lie beside one.
pub(super) fn rows_beside(row: usize) -> impl Iterator<Item = usize> {
    let (y, z) = (row % 32, row / 32);
    let beside = [(y > 0, row.wrapping_sub(1)), (y < 31, row + 1), (z > 0, row.wrapping_sub(32)), (z < 31, row + 32)];
    beside.into_iter().filter_map(|(inside, row)| inside.then_some(row))
}

impl Labels {
    pub fn new(free: &Rows) -> Box<Self> {
        Box::new(Self { free: *free, latest: [0; ROWS], claims: Vec::new() })
    }

    /// Gives `label` the region of the first free one of these cells, if there is one, and returns that region.
    pub fn flood(&mut self, row: usize, cells: u32, label: u32) -> Option<Range<usize>> {
        let seeds = Some(cells & self.free[row]).filter(|seeds| *seeds != 0)?;
        let (start, mut run) = (self.claims.len(), 0);
        self.claim(row, seeds & seeds.wrapping_neg(), label);
        while let Some(&Claim { row, cells, .. }) = self.claims.get(start + run) {
            for next in rows_beside(row.into()) {
                if self.free[next] & cells != 0 {
                    self.claim(next, self.free[next] & cells, label);
                }
            }
            run += 1;
        }
        Some(start..self.claims.len())
    }

    #[inline]
    fn claim(&mut self, row: usize, seeds: u32, label: u32) {
        let cells = runs_holding(self.free[row].into(), seeds.into()) as u32;
        self.free[row] &= !cells;
        self.claims.push(Claim { cells, label, row: row as u16, earlier: self.latest[row] });
        self.latest[row] = self.claims.len() as u16;
    }

    /// The labels that have some of these cells.
    pub fn owners(&self, row: usize, cells: u32) -> impl Iterator<Item = u32> {
        let claim = |link: u16| link.checked_sub(1).map(|index| &self.claims[usize::from(index)]);
        let claims = std::iter::successors(claim(self.latest[row]), move |later| claim(later.earlier));
        claims.filter(move |claim| claim.cells & cells != 0).map(|claim| claim.label)
    }

    pub fn rows(&self, region: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
        self.claims[region].iter().map(|claim| (claim.row.into(), claim.cells))
    }

    /// For each face, the cells of the chunk beyond it that lie against a region.
    pub fn spills(&self, region: Range<usize>) -> [Seeds; 6] {
        let mut spills: [Seeds; 6] = Default::default();
        for (row, cells) in self.rows(region) {
            let at = |is_at_face: bool| if is_at_face { cells } else { 0 };
            let beyond = [
                (row, cells << 31),
                (row, cells >> 31),
                (row ^ 31, at(row % 32 == 0)),
                (row ^ 31, at(row % 32 == 31)),
                (row ^ (31 * 32), at(row / 32 == 0)),
                (row ^ (31 * 32), at(row / 32 == 31)),
            ];
            for (spill, seed) in spills.iter_mut().zip(beyond) {
                if seed.1 != 0 {
                    spill.push(seed);
                }
            }
        }
        spills
    }
}

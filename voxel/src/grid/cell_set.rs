//! Any cells of a grid, in memory that follows their number of rows.

use std::collections::BTreeMap;

use glam::{I64Vec3, UVec3};
use serde::{Deserialize, Serialize};

use super::chunk::ChunkVoxelData;
use super::coords::{ChunkCoord, VoxelPos};
use super::rows::ROWS;
use super::voxel::Voxel;

/// For each chunk, some cells of some rows. A row may be listed more than once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CellSet(BTreeMap<ChunkCoord, Vec<(u16, u32)>>);

impl CellSet {
    /// Whether it has no cell.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The lowest and the highest cell of the box round it.
    pub fn bounds(&self) -> Option<[VoxelPos; 2]> {
        let boxes = self.0.keys().map(|&coord| self.bounds_in(coord).map(|cell| coord.voxel(cell)));
        let boxes = boxes.map(|corners| corners.map(|at| I64Vec3::new(at.x, at.y, at.z)));
        let all = boxes.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(all.map(|at| VoxelPos::new(at.x, at.y, at.z)))
    }

    /// Whether a material that passes `test` is in one of its cells. `source` gives the grid's chunks.
    pub fn holds(&self, source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>, test: impl Fn(Voxel) -> bool) -> bool {
        self.chunks().any(|(coord, mut rows)| {
            let chunk = source(coord).unwrap_or_default();
            let passing = chunk.select(&test);
            !passing.is_empty() && rows.any(|(row, cells)| passing.row(row) & cells != 0)
        })
    }

    /// Adds some cells of some rows of a chunk.
    pub fn add(&mut self, coord: ChunkCoord, rows: impl IntoIterator<Item = (usize, u32)>) {
        let mut rows = rows.into_iter().filter(|(_, cells)| *cells != 0).peekable();
        if rows.peek().is_some() {
            self.0.entry(coord).or_default().extend(rows.map(|(row, cells)| (row as u16, cells)));
        }
    }

    pub(crate) fn append(&mut self, other: &Self) {
        other.chunks().for_each(|(coord, rows)| self.add(coord, rows));
    }

    pub(crate) fn contains_chunk(&self, coord: ChunkCoord) -> bool {
        self.0.contains_key(&coord)
    }

    pub(crate) fn chunks(&self) -> impl Iterator<Item = (ChunkCoord, impl Iterator<Item = (usize, u32)>)> {
        self.0.keys().map(|&coord| (coord, self.rows(coord)))
    }

    pub(crate) fn rows(&self, coord: ChunkCoord) -> impl Iterator<Item = (usize, u32)> {
        self.0.get(&coord).into_iter().flatten().map(|&(row, cells)| (usize::from(row) % ROWS, cells))
    }

    /// The box round its cells in one of its chunks.
    pub(super) fn bounds_in(&self, coord: ChunkCoord) -> [UVec3; 2] {
        let used = |(row, cells): (usize, u32)| UVec3::new(cells, 1 << (row % 32), 1 << (row / 32));
        let used = self.rows(coord).map(used).fold(UVec3::ZERO, |all, one| all | one);
        [used.map(u32::trailing_zeros), used.map(|bits| bits.checked_ilog2().unwrap_or(0))]
    }
}

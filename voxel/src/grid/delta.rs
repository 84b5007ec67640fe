//! The difference between two versions of a chunk, in memory that follows its size.

use glam::UVec3;

use super::chunk::ChunkVoxelData;
use super::rows::{Rows, cell_at, set_bits};
use super::voxel::Voxel;

/// It keeps neither version alive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Delta(Box<[Change]>);

/// The same cells of some consecutive rows went from one material to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Change {
    first_row: u16,
    end_row: u16,
    cells: u32,
    old: Voxel,
    new: Voxel,
}

impl Delta {
    /// `differing` is `before.diff_rows(after)`. It gives `None` if the two are equal.
    pub(crate) fn between(before: &ChunkVoxelData, after: &ChunkVoxelData, differing: &Rows) -> Option<Self> {
        let mut changes: Vec<Change> = Vec::new();
        for (row, &(mut left)) in differing.iter().enumerate() {
            while left != 0 {
                let x = left.trailing_zeros();
                let (old, old_cells) = before.material_cells(row, x);
                let (new, new_cells) = after.material_cells(row, x);
                let (row, cells) = (row as u16, old_cells & new_cells);
                match changes.last_mut() {
                    Some(last) if (last.end_row, last.cells, last.old, last.new) == (row, cells, old, new) => {
                        last.end_row += 1
                    }
                    _ => changes.push(Change { first_row: row, end_row: row + 1, cells, old, new }),
                }
                left &= !cells;
            }
        }
        (!changes.is_empty()).then(|| Self(changes.into()))
    }

    /// Each cell that changed, with its old and its new material.
    pub(crate) fn cells(&self) -> impl Iterator<Item = (UVec3, Voxel, Voxel)> + '_ {
        self.0.iter().flat_map(|change| {
            (change.first_row..change.end_row).flat_map(move |row| {
                set_bits(change.cells).map(move |x| (cell_at(row.into(), x), change.old, change.new))
            })
        })
    }
}

//! Gathers a file's voxels, in any order, into chunks.

use std::collections::BTreeMap;

use ahash::AHashMap;
use rayon::prelude::*;

use crate::grid::{ChunkCoord, ChunkVoxelData, Voxel};

const CELLS: usize = 32 * 32 * 32;
/// A list this long takes an eighth of the memory of a grid, so a sparse map stays small.
const LONGEST_LIST: usize = 2048;

type Grid = Box<[Voxel; CELLS]>;

/// One chunk under construction.
pub(super) enum Draft {
    List(Vec<(u16, Voxel)>),
    Grid(Grid),
}

impl Draft {
    /// The cell is `x + 32 * y + 1024 * z`.
    #[inline]
    pub fn set(&mut self, cell: usize, voxel: Voxel) {
        match self {
            Self::Grid(grid) => grid[cell] = voxel,
            Self::List(list) => {
                list.push((cell as u16, voxel));
                if list.len() == LONGEST_LIST {
                    *self = Self::Grid(spread(list));
                }
            }
        }
    }
}

/// Chunks under construction. A later voxel replaces an earlier one.
pub(super) struct Canvas {
    drafts: Vec<(ChunkCoord, Draft)>,
    slots: AHashMap<ChunkCoord, usize>,
    /// Spares the hash lookup. It is indexed by the low three bits of each coordinate.
    recent: Box<[Option<(ChunkCoord, usize)>; 512]>,
}

impl Canvas {
    pub fn new() -> Self {
        Self { drafts: Vec::new(), slots: AHashMap::new(), recent: Box::new([None; 512]) }
    }

    #[inline]
    pub fn set(&mut self, [x, y, z]: [i64; 3], voxel: Voxel) {
        let cell = ((x & 31) | (y & 31) << 5 | (z & 31) << 10) as usize;
        self.draft(ChunkCoord::new(x >> 5, y >> 5, z >> 5)).set(cell, voxel);
    }

    /// The chunk, in which the caller must set a voxel.
    #[inline]
    pub fn draft(&mut self, coord: ChunkCoord) -> &mut Draft {
        let line = ((coord.x & 7) | (coord.y & 7) << 3 | (coord.z & 7) << 6) as usize;
        let slot = match self.recent[line] {
            Some((cached, slot)) if cached == coord => slot,
            _ => self.open(coord, line),
        };
        &mut self.drafts[slot].1
    }

    #[cold]
    fn open(&mut self, coord: ChunkCoord, line: usize) -> usize {
        let slot = *self.slots.entry(coord).or_insert_with(|| {
            self.drafts.push((coord, Draft::List(Vec::new())));
            self.drafts.len() - 1
        });
        self.recent[line] = Some((coord, slot));
        slot
    }

    pub fn finish(self, parallel: bool) -> BTreeMap<ChunkCoord, ChunkVoxelData> {
        let pack = |(coord, draft): (ChunkCoord, Draft)| {
            let grid = match draft {
                Draft::List(list) => spread(&list),
                Draft::Grid(grid) => grid,
            };
            (coord, ChunkVoxelData::from_dense(&grid))
        };
        if parallel && self.drafts.len() > 4 {
            self.drafts.into_par_iter().map(pack).collect()
        } else {
            self.drafts.into_iter().map(pack).collect()
        }
    }
}

#[inline(never)]
fn spread(list: &[(u16, Voxel)]) -> Grid {
    let mut grid: Grid = vec![Voxel::AIR; CELLS].try_into().expect("the length is that of a grid");
    for &(cell, voxel) in list {
        grid[usize::from(cell)] = voxel;
    }
    grid
}

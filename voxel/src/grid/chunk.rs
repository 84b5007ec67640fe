//! The voxels of one chunk.

use std::fmt;
use std::sync::Arc;

use esker_ecs::prelude::Component;
use glam::UVec3;

use super::builder::ChunkBuilder;
use super::planes::Planes;
use super::rows::{CELLS, ROWS, cell_at, row_of, set_bits};
use super::voxel::Voxel;

/// The 32³ voxels of a chunk. A chunk is an entity with this and a [`ChunkCoord`](crate::ChunkCoord).
///
/// A chunk of one material takes 16 bytes. Any other takes 4 KiB for its solidity, and 4 KiB more
/// each time that its number of solid materials doubles. Clones share their storage until one of
/// them is written to. Equality compares the voxels.
///
/// ```
/// # use esker_voxel::prelude::*;
/// let floor = ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y == 0)));
/// let mut holed = floor.clone();
/// holed.set(UVec3::new(3, 0, 3), Voxel::AIR);
/// assert_eq!((floor.solid_count(), holed.solid_count()), (1024, 1023));
/// ```
#[derive(Component, Clone)]
pub struct ChunkVoxelData(pub(super) Repr);

#[derive(Clone)]
pub(super) enum Repr {
    Uniform(Voxel),
    /// Never all of one material.
    Mixed(Arc<Planes>),
}

impl ChunkVoxelData {
    /// A chunk that is all `voxel`.
    #[inline]
    pub const fn uniform(voxel: Voxel) -> Self {
        Self(Repr::Uniform(voxel))
    }

    /// A chunk with `voxel_at(cell)` in each cell. It is called with x changing fastest, then y.
    pub fn from_fn(mut voxel_at: impl FnMut(UVec3) -> Voxel) -> Self {
        let mut builder = ChunkBuilder::new();
        for row in 0..ROWS {
            builder.put_row(row, &std::array::from_fn(|x| voxel_at(cell_at(row, x as u32))));
        }
        builder.finish()
    }

    /// A chunk from an array whose index is `x + 32 * y + 1024 * z`.
    pub fn from_dense(voxels: &[Voxel; 32768]) -> Self {
        let mut builder = ChunkBuilder::new();
        for (row, voxels) in voxels.as_chunks().0.iter().enumerate() {
            builder.put_row(row, voxels);
        }
        builder.finish()
    }

    /// The voxel in `cell`.
    ///
    /// # Panics
    /// If an axis of `cell` is not below [`CHUNK_SIZE`](crate::CHUNK_SIZE).
    #[inline]
    #[track_caller]
    pub fn get(&self, cell: UVec3) -> Voxel {
        let row = row_of(cell);
        match &self.0 {
            Repr::Uniform(voxel) => *voxel,
            Repr::Mixed(planes) => planes.get(row, cell.x),
        }
    }

    /// Writes one voxel, and tells whether that changed it.
    ///
    /// # Panics
    /// If an axis of `cell` is not below [`CHUNK_SIZE`](crate::CHUNK_SIZE).
    #[track_caller]
    pub fn set(&mut self, cell: UVec3, voxel: Voxel) -> bool {
        let changed = self.get(cell) != voxel;
        if changed {
            self.write_rows([(row_of(cell), 1 << cell.x)], voxel);
        }
        changed
    }

    /// The material of every cell, if all have the same.
    #[inline]
    pub fn as_uniform(&self) -> Option<Voxel> {
        match self.0 {
            Repr::Uniform(voxel) => Some(voxel),
            Repr::Mixed(_) => None,
        }
    }

    /// How many voxels are solid. It takes constant time.
    #[inline]
    pub fn solid_count(&self) -> u32 {
        match &self.0 {
            Repr::Uniform(voxel) => CELLS * u32::from(voxel.is_solid()),
            Repr::Mixed(planes) => planes.solid_count,
        }
    }

    /// Whether the chunk is all air.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.as_uniform() == Some(Voxel::AIR)
    }

    /// Each solid cell and its material, with x changing fastest, then y.
    pub fn solids(&self) -> impl Iterator<Item = (UVec3, Voxel)> + '_ {
        self.solid_rows()
            .iter()
            .enumerate()
            .flat_map(move |(row, &cells)| set_bits(cells).map(move |x| (cell_at(row, x), self.get(cell_at(row, x)))))
    }

    /// Which cells are solid: bit `x` of element `y + 32 * z`. It takes constant time.
    #[inline]
    pub fn solid_rows(&self) -> &[u32; 1024] {
        match &self.0 {
            Repr::Uniform(Voxel::AIR) => &[0; ROWS],
            Repr::Uniform(_) => &[u32::MAX; ROWS],
            Repr::Mixed(planes) => &planes.solid,
        }
    }

    /// The cells whose material differs from `other`'s, laid out as in
    /// [`solid_rows`](Self::solid_rows).
    pub fn diff_rows(&self, other: &Self) -> [u32; 1024] {
        match (&self.0, &other.0) {
            _ if self.shares_storage(other) => [0; ROWS],
            (Repr::Uniform(_), Repr::Uniform(_)) => [u32::MAX; ROWS],
            (Repr::Uniform(voxel), Repr::Mixed(planes)) | (Repr::Mixed(planes), Repr::Uniform(voxel)) => {
                planes.other_than(*voxel)
            }
            (Repr::Mixed(ours), Repr::Mixed(theirs)) => ours.diff(theirs),
        }
    }

    /// Whether the two are clones that nobody has written to, or are all of the same one material.
    /// It takes constant time, and implies that they are equal.
    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Repr::Uniform(ours), Repr::Uniform(theirs)) => ours == theirs,
            (Repr::Mixed(ours), Repr::Mixed(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// The bytes that the voxels take on the heap, which clones share.
    pub fn heap_bytes(&self) -> usize {
        match &self.0 {
            Repr::Uniform(_) => 0,
            Repr::Mixed(planes) => planes.heap_bytes(),
        }
    }

    /// The material at `x` of `row`, and all the cells of that row that have it.
    #[inline]
    pub(crate) fn material_cells(&self, row: usize, x: u32) -> (Voxel, u32) {
        match &self.0 {
            Repr::Uniform(voxel) => (*voxel, u32::MAX),
            Repr::Mixed(planes) if planes.solid[row] >> x & 1 == 0 => (Voxel::AIR, !planes.solid[row]),
            Repr::Mixed(planes) => {
                let slot = planes.slot_at(row, x);
                (planes.palette[slot].material, planes.cells_of(row, slot))
            }
        }
    }

    /// Splits `cells` of `row` by their material.
    #[inline]
    pub(crate) fn materials_in(&self, row: usize, mut cells: u32) -> impl Iterator<Item = (Voxel, u32)> + '_ {
        std::iter::from_fn(move || {
            let (material, alike) = (cells != 0).then(|| self.material_cells(row, cells.trailing_zeros()))?;
            let alike = alike & cells;
            cells &= !alike;
            Some((material, alike))
        })
    }

    /// The material at `x` of `row`, which is not air.
    #[inline]
    pub(crate) fn solid_at(&self, row: usize, x: u32) -> Voxel {
        match &self.0 {
            Repr::Uniform(voxel) => *voxel,
            Repr::Mixed(planes) => planes.palette[planes.slot_at(row, x)].material,
        }
    }

    /// A function from a row to its cells that hold `voxel`.
    #[inline]
    pub(crate) fn cells_holding(&self, voxel: Voxel) -> impl Fn(usize) -> u32 + '_ {
        let slot = match &self.0 {
            Repr::Mixed(planes) if voxel.is_solid() => planes.find(voxel),
            _ => None,
        };
        move |row| match (&self.0, slot) {
            (Repr::Uniform(all), _) if *all == voxel => u32::MAX,
            (Repr::Mixed(planes), Some(slot)) => planes.cells_of(row, slot),
            (Repr::Mixed(planes), None) if !voxel.is_solid() => !planes.solid[row],
            _ => 0,
        }
    }

    /// Writes `voxel` to the given cells of the given rows.
    pub(crate) fn write_rows(&mut self, rows: impl IntoIterator<Item = (usize, u32)>, voxel: Voxel) {
        if let Repr::Uniform(all) = self.0 {
            self.0 = Repr::Mixed(Arc::new(Planes::filled(all)));
        }
        let Repr::Mixed(planes) = &mut self.0 else { unreachable!("it was made mixed above") };
        let planes = Arc::make_mut(planes);
        planes.hash.take();
        let slot = voxel.is_solid().then(|| planes.slot_for(voxel));
        for (row, cells) in rows {
            planes.clear(row, cells);
            if let Some(slot) = slot {
                planes.put(row, cells, slot);
            }
        }
        if let Some(all) = planes.as_uniform() {
            self.0 = Repr::Uniform(all);
        }
    }
}

impl Default for ChunkVoxelData {
    /// All air.
    fn default() -> Self {
        Self::uniform(Voxel::AIR)
    }
}

impl PartialEq for ChunkVoxelData {
    fn eq(&self, other: &Self) -> bool {
        self.shares_storage(other) || self.solid_count() == other.solid_count() && self.diff_rows(other) == [0; ROWS]
    }
}

impl Eq for ChunkVoxelData {}

impl fmt::Debug for ChunkVoxelData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("ChunkVoxelData");
        match self.as_uniform() {
            Some(voxel) => debug.field("uniform", &voxel),
            None => debug.field("solid_count", &self.solid_count()).field("hash", &self.content_hash()),
        };
        debug.finish()
    }
}

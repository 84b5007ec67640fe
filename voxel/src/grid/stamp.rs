//! A box of voxels that can be written into a grid anywhere.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use glam::{I64Vec3, UVec3};

use super::builder::ChunkBuilder;
use super::chunk::ChunkVoxelData;
use super::coords::{CHUNK_SIZE, ChunkCoord, VoxelPos};
use super::edit::Patch;
use super::voxel::Voxel;

/// The most chunks that a stamp may span, which is as many as 1,024³ voxels have.
const MOST_CHUNKS: u64 = 32_768;

/// A stamp would be empty or too large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a stamp of {size} voxels is refused: it must span from 1 to {MOST_CHUNKS} chunks")]
#[non_exhaustive]
pub struct InvalidStamp {
    /// The size that was asked for.
    pub size: UVec3,
}

/// A box of voxels, such as a tree or a house, for [`BlockEdit::stamp`](crate::blocks::BlockEdit::stamp). Cloning it
/// takes constant time.
#[derive(Clone, PartialEq, Eq)]
pub struct Stamp {
    size: UVec3,
    /// With x changing fastest, then y.
    chunks: Arc<[ChunkVoxelData]>,
    writes_air: bool,
}

impl Stamp {
    /// A stamp with `voxel_at(cell)` in each cell below `size`. Its air leaves the world as it is.
    ///
    /// # Errors
    /// If it has no cell, or spans more than 32,768 chunks.
    pub fn from_fn(size: UVec3, mut voxel_at: impl FnMut(UVec3) -> Voxel) -> Result<Self, InvalidStamp> {
        let across = chunks_across(size);
        let chunk = |index: u32| {
            let corner = UVec3::new(index % across.x, index / across.x % across.y, index / across.x / across.y) * 32;
            ChunkVoxelData::from_fn(|cell| {
                if (corner + cell).cmplt(size).all() { voxel_at(corner + cell) } else { Voxel::AIR }
            })
        };
        Ok(Self { size, chunks: (0..Self::chunk_count(size)?).map(chunk).collect(), writes_air: false })
    }

    /// Makes its air clear the cells that it lands on.
    #[must_use]
    pub fn with_air(self) -> Self {
        Self { writes_air: true, ..self }
    }

    /// How many cells it has along each axis.
    pub fn size(&self) -> UVec3 {
        self.size
    }

    pub(crate) fn chunk_count(size: UVec3) -> Result<u32, InvalidStamp> {
        let count = chunks_across(size).to_array().into_iter().fold(1u64, |count, n| count.saturating_mul(n.into()));
        (1..=MOST_CHUNKS).contains(&count).then_some(count as u32).ok_or(InvalidStamp { size })
    }

    /// There must be [`chunk_count`](Self::chunk_count) chunks.
    pub(crate) fn from_chunks(size: UVec3, chunks: Vec<ChunkVoxelData>, writes_air: bool) -> Self {
        Self { size, chunks: chunks.into(), writes_air }
    }

    pub(crate) fn chunks(&self) -> &[ChunkVoxelData] {
        &self.chunks
    }

    pub(crate) fn writes_air(&self) -> bool {
        self.writes_air
    }

    /// The cells of each material that it writes to the chunk at `coord`, when its lowest cell is at `at`. `patch` is
    /// its box in that chunk.
    pub(super) fn paint(&self, at: VoxelPos, coord: ChunkCoord, patch: &Patch) -> BTreeMap<Voxel, Vec<(usize, u32)>> {
        let mut paint = BTreeMap::<_, Vec<_>>::new();
        self.for_each_run(at, coord, patch, |material, row, cells| {
            if material.is_solid() || self.writes_air {
                paint.entry(material).or_default().push((row, cells));
            }
        });
        paint
    }

    /// The part of it that lands in the chunk at `coord`, and where that starts.
    pub(super) fn cropped(&self, at: VoxelPos, coord: ChunkCoord, patch: &Patch) -> (VoxelPos, Self) {
        let ([first, last], mut part) = (patch.bounds(), ChunkBuilder::new());
        let first_row = (first.y + CHUNK_SIZE * first.z) as usize;
        self.for_each_run(at, coord, patch, |material, row, cells| {
            part.put(row - first_row, cells >> first.x, material)
        });
        (coord.voxel(first), Self::from_chunks(last - first + 1, vec![part.finish()], self.writes_air))
    }

    fn for_each_run(&self, at: VoxelPos, coord: ChunkCoord, patch: &Patch, mut visit: impl FnMut(Voxel, usize, u32)) {
        let (corner, across) = (coord.voxel(UVec3::ZERO), chunks_across(self.size));
        let shift = I64Vec3::new(corner.x - at.x, corner.y - at.y, corner.z - at.z);
        for (row, mut left) in patch.rows() {
            while left != 0 {
                let x = left.trailing_zeros();
                let own = (shift + I64Vec3::new(x.into(), row as i64 % 32, row as i64 / 32)).as_uvec3();
                let (chunk, cell) = (own / 32, own % 32);
                let chunk = &self.chunks[(chunk.x + across.x * (chunk.y + across.y * chunk.z)) as usize];
                let (material, alike) = chunk.material_cells((cell.y + 32 * cell.z) as usize, cell.x);
                let cells = (alike >> cell.x << x) & left;
                visit(material, row, cells);
                left &= !cells;
            }
        }
    }
}

fn chunks_across(size: UVec3) -> UVec3 {
    size.map(|cells| cells.div_ceil(CHUNK_SIZE))
}

impl fmt::Debug for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stamp").field("size", &self.size).field("writes_air", &self.writes_air).finish_non_exhaustive()
    }
}

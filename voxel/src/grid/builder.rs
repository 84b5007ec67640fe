//! Builds a chunk from nothing, a row at a time.

use std::sync::Arc;

use ahash::AHashMap;

use super::chunk::{ChunkVoxelData, Repr};
use super::planes::Planes;
use super::voxel::Voxel;

/// An all-air chunk in which each cell is written at most once.
pub(crate) struct ChunkBuilder {
    planes: Planes,
    /// One more than the slot of each material below 256, or zero if it has none yet.
    low_slots: [u16; 256],
    high_slots: AHashMap<Voxel, u16>,
}

impl ChunkBuilder {
    pub(crate) fn new() -> Self {
        Self { planes: Planes::filled(Voxel::AIR), low_slots: [0; 256], high_slots: AHashMap::new() }
    }

    /// Puts `voxel` in `cells` of `row`, none of which was written before.
    #[inline]
    pub(crate) fn put(&mut self, row: usize, cells: u32, voxel: Voxel) {
        if cells == 0 || !voxel.is_solid() {
            return;
        }
        let slot = match self.low_slots.get_mut(usize::from(voxel.0)) {
            Some(slot) => slot,
            None => self.high_slots.entry(voxel).or_default(),
        };
        if *slot == 0 {
            *slot = self.planes.append(voxel) as u16 + 1;
        }
        self.planes.put(row, cells, usize::from(*slot - 1));
    }

    /// Writes a whole row, one distinct material at a time.
    #[inline]
    pub(crate) fn put_row(&mut self, row: usize, voxels: &[Voxel; 32]) {
        if voxels.iter().fold(0, |differs, voxel| differs | (voxel.0 ^ voxels[0].0)) == 0 {
            return self.put(row, u32::MAX, voxels[0]);
        }
        let mut left = u32::MAX;
        while left != 0 {
            let voxel = voxels[left.trailing_zeros() as usize];
            let cells = pack_bits(&voxels.map(|other| u8::from(other == voxel)));
            self.put(row, cells, voxel);
            left &= !cells;
        }
    }

    pub(crate) fn finish(self) -> ChunkVoxelData {
        match self.planes.as_uniform() {
            Some(voxel) => ChunkVoxelData::uniform(voxel),
            None => ChunkVoxelData(Repr::Mixed(Arc::new(self.planes))),
        }
    }
}

/// Packs 32 bytes, each 0 or 1, into a row. The multiplication gathers eight of them in its top byte.
#[inline]
pub(crate) fn pack_bits(flags: &[u8; 32]) -> u32 {
    flags
        .as_chunks::<8>()
        .0
        .iter()
        .rev()
        .fold(0, |row, &eight| row << 8 | (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32)
}

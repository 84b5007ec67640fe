//! A piece that came loose, as the cells that it takes from a grid which the client has.
//!
//! That costs the surface of the cut, whatever the piece holds.

use std::collections::BTreeMap;

use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;
use esker_physics::voxel::internal::CellSet;
use serde::{Deserialize, Serialize};

use super::packed::Packed;
use super::turns::{Rows, count_off, counted};
use crate::error::{Heard, malformed, over_limit};
use crate::limits::MAX_VALUE;

/// The most chunks that a piece is cut from. A larger one is sent as any volume is.
const MOST_CHUNKS: usize = 512;

/// Each chunk, from the one that holds the piece's cell (0, 0, 0), with its counts. They are in order.
type Counts = Vec<([i16; 3], Vec<u16>)>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// The cell of the grid that is the piece's (0, 0, 0).
    offset: VoxelPos,
    counts: Packed,
}

/// The cells that a piece fills in the grid that it came from.
pub(crate) struct Footprint {
    offset: VoxelPos,
    chunks: BTreeMap<ChunkCoord, Box<Rows>>,
}

impl Footprint {
    /// There is none for a piece that is too large.
    pub fn of(piece: &VoxelVolume, offset: VoxelPos) -> Option<Self> {
        let mut chunks = BTreeMap::new();
        for (coord, part) in piece.parts() {
            let corner = IVec3::new(coord.x as i32, coord.y as i32, coord.z as i32) * 32;
            for (row, &cells) in (0..).zip(part.solid_rows()).filter(|(_, cells)| **cells != 0) {
                let start = offset.checked_offset(corner + IVec3::new(0, row % 32, row / 32))?;
                let (at, wide) = (start.local(), u64::from(cells) << start.local().x);
                for (step, cells) in [(IVec3::ZERO, wide as u32), (IVec3::X, (wide >> 32) as u32)] {
                    if cells != 0 {
                        let rows = chunks.entry(start.chunk().checked_offset(step)?);
                        rows.or_insert_with(|| Box::new([0; 1024]))[(at.y + 32 * at.z) as usize] |= cells;
                    }
                }
            }
            if chunks.len() > MOST_CHUNKS {
                return None;
            }
        }
        Some(Self { offset, chunks })
    }

    pub fn chunks(&self) -> impl Iterator<Item = ChunkCoord> {
        self.chunks.keys().copied()
    }

    /// What takes these cells from a grid, as far as `source` has them. There is none if that is too long to say.
    pub fn cut(&self, source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>) -> Option<Cut> {
        let home = self.offset.chunk();
        let counts = Counts::from_iter(self.chunks.iter().filter_map(|(coord, taken)| {
            let step = [coord.x - home.x, coord.y - home.y, coord.z - home.z].map(|axis| axis as i16);
            Some((step, count_off(source(*coord)?.solid_rows(), taken)))
        }));
        let bytes = Some(super::encode(&counts)).filter(|bytes| bytes.len() <= MAX_VALUE)?;
        Some(Cut { offset: self.offset, counts: Packed::new(bytes) })
    }
}

impl Cut {
    /// The piece, as a copy of cells of `source`.
    pub fn apply(self, voxel_size: f32, source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>) -> Heard<VoxelVolume> {
        let counts: Counts = super::decode("a cut", &self.counts.unpack(MAX_VALUE)?)?;
        if counts.len() > MOST_CHUNKS {
            return Err(over_limit(format!("a piece is cut from more than {MOST_CHUNKS} chunks")));
        }
        if !counts.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(malformed("the chunks of a cut are out of order"));
        }
        let mut cells = CellSet::default();
        for (step, counts) in counts {
            let coord = self.offset.chunk().checked_offset(step.map(i32::from).into());
            let (coord, chunk) = (coord.and_then(|coord| Some((coord, source(coord)?))))
                .ok_or_else(|| malformed("a piece is cut from voxels that never came"))?;
            cells.add(coord, counted(chunk.solid_rows(), &counts).into_iter().enumerate());
        }
        VoxelVolume::gather(voxel_size, &cells, self.offset, source).map_err(malformed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_gives_back_its_piece_at_any_offset() {
        let mut dice = fastrand::Rng::with_seed(1);
        for odds in [1, 2, 50] {
            let mut voxel = |_| Voxel(if dice.u32(..odds) == 0 && odds > 1 { 0 } else { dice.u16(1..4) });
            let source = VoxelVolume::from_fn(0.1, UVec3::splat(70), &mut voxel);
            let offset = VoxelPos::new(dice.i64(0..32), dice.i64(0..32), dice.i64(0..32));
            let piece = VoxelVolume::from_fn(0.1, UVec3::splat(64), |cell| {
                let own = source.get(offset.checked_offset(cell.as_ivec3()).unwrap());
                if odds > 1 && dice.u32(..odds) == 0 { Voxel::AIR } else { own }
            });
            let part = |coord| source.part(coord).cloned();
            let cut = Footprint::of(&piece, offset).unwrap().cut(part).unwrap();
            assert_eq!(cut.apply(0.1, part).unwrap(), piece);
        }
    }
}

//! A chunk's voxels as they are drawn, at a level of detail.
//!
//! A coarse chunk is an ordinary one whose cells are alike in groups. Each mesh is the exact boundary of what its chunk
//! and the neighbours draw, so no two levels leave a crack between them.

use crate::grid::{Appearance, Blocks, ChunkBuilder, ChunkVoxelData, Voxel, span};

/// The voxels of a chunk, or of any 32³ part of a grid, at the level of detail that it is drawn in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MeshVoxels {
    pub(super) voxels: ChunkVoxelData,
    pub(super) level: u8,
}

impl From<&ChunkVoxelData> for MeshVoxels {
    /// In full detail.
    fn from(voxels: &ChunkVoxelData) -> Self {
        Self { voxels: voxels.clone(), level: 0 }
    }
}

impl MeshVoxels {
    /// The coarsest level, at which a chunk is one cube.
    pub const COARSEST: u8 = 5;

    /// Level 0 is full detail, and each further level, up to [`COARSEST`](Self::COARSEST), draws cubes twice as wide.
    ///
    /// A cube is drawn wherever it holds anything, so that thin floors and walls stay whole, and it takes the material
    /// that is most common in its highest layer. Passable blocks, fluids apart, are left out.
    pub fn at_level(voxels: &ChunkVoxelData, level: u8, blocks: &Blocks) -> Self {
        let level = level.min(Self::COARSEST);
        Self { voxels: if level == 0 { voxels.clone() } else { coarsen(voxels, 1 << level, blocks) }, level }
    }
}

fn coarsen(voxels: &ChunkVoxelData, side: usize, blocks: &Blocks) -> ChunkVoxelData {
    let counts = |material| {
        let block = blocks.get(material);
        block.appearance() != Appearance::Invisible && (!block.is_passable() || block.as_fluid().is_some())
    };
    if let Some(all) = voxels.as_uniform() {
        return ChunkVoxelData::uniform(if counts(all) { all } else { Voxel::AIR });
    }
    let kept = voxels.select(counts).rows();
    let (mut coarse, mut tally, mut runs) = (ChunkBuilder::new(), Vec::new(), Vec::<(Voxel, u32)>::new());
    for (z, y) in (0..32).step_by(side).flat_map(|z| (0..32).step_by(side).map(move |y| (z, y))) {
        let layer = |y: usize| (z..z + side).map(move |z| y + 32 * z);
        let mut undecided = u32::MAX;
        for y in (y..y + side).rev() {
            let mut found = layer(y).fold(0, |cells, row| cells | kept[row]) & undecided;
            while found != 0 {
                let x = found.trailing_zeros() & !(side as u32 - 1);
                let cube = span(x, x + side as u32 - 1);
                let material = most_common(voxels, layer(y).map(|row| (row, kept[row] & cube)), &mut tally);
                match runs.last_mut() {
                    Some((last, cells)) if *last == material => *cells |= cube,
                    _ => runs.push((material, cube)),
                }
                (found, undecided) = (found & !cube, undecided & !cube);
            }
        }
        for (material, cells) in runs.drain(..) {
            (y..y + side).flat_map(layer).for_each(|row| coarse.put(row, cells, material));
        }
    }
    coarse.finish()
}

/// Of two that are as common, the lower number wins.
fn most_common(
    voxels: &ChunkVoxelData,
    rows: impl Iterator<Item = (usize, u32)>,
    tally: &mut Vec<(Voxel, u32)>,
) -> Voxel {
    tally.clear();
    for (row, cells) in rows {
        for (material, cells) in voxels.materials_in(row, cells) {
            match tally.iter_mut().find(|(known, _)| *known == material) {
                Some((_, count)) => *count += cells.count_ones(),
                None => tally.push((material, cells.count_ones())),
            }
        }
    }
    tally.iter().min_by_key(|&&(material, count)| (!count, material)).map_or(Voxel::AIR, |&(material, _)| material)
}

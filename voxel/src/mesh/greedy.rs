//! Finds a chunk's exposed faces with bitmasks, and merges them into rectangles.

use crate::grid::{ChunkVoxelData, Face, ROWS, Rows, Voxel, span};

/// One face of a box of voxels that is one voxel thick along the face's normal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Quad {
    pub min: [u8; 3],
    pub size: [u8; 3],
    pub face: Face,
    pub material: Voxel,
}

/// `neighbours` is in the order of [`Face::ALL`].
pub(super) fn quads(data: &ChunkVoxelData, neighbours: [&Rows; 6]) -> Vec<Quad> {
    let mut quads = Vec::new();
    if !data.is_empty() {
        for face in Face::ALL {
            let open = exposed(data.solid_rows(), neighbours[face as usize], face);
            merge(data, open, face, &mut quads);
        }
    }
    quads.shrink_to_fit();
    quads
}

/// The solid cells that have air beyond `face`.
fn exposed(solid: &Rows, next: &Rows, face: Face) -> Rows {
    let mut covered = [0; ROWS];
    match face {
        Face::NegX => covered = std::array::from_fn(|row| solid[row] << 1 | next[row] >> 31),
        Face::PosX => covered = std::array::from_fn(|row| solid[row] >> 1 | next[row] << 31),
        Face::NegY => {
            covered[1..].copy_from_slice(&solid[..ROWS - 1]);
            (0..ROWS).step_by(32).for_each(|row| covered[row] = next[row + 31]);
        }
        Face::PosY => {
            covered[..ROWS - 1].copy_from_slice(&solid[1..]);
            (0..ROWS).step_by(32).for_each(|row| covered[row + 31] = next[row]);
        }
        Face::NegZ => {
            covered[32..].copy_from_slice(&solid[..ROWS - 32]);
            covered[..32].copy_from_slice(&next[ROWS - 32..]);
        }
        Face::PosZ => {
            covered[..ROWS - 32].copy_from_slice(&solid[32..]);
            covered[ROWS - 32..].copy_from_slice(&next[..32]);
        }
    }
    std::array::from_fn(|row| solid[row] & !covered[row])
}

/// Grows each quad along x, then y, then z, leaving out the axis of the face's normal.
fn merge(data: &ChunkVoxelData, mut open: Rows, face: Face, quads: &mut Vec<Quad>) {
    let normal_axis = face as usize / 2;
    for row in 0..ROWS {
        while open[row] != 0 {
            let (x, y, z) = (open[row].trailing_zeros(), row % 32, row / 32);
            let (material, same) = data.material_cells(row, x);
            let width = if normal_axis == 0 { 1 } else { ((open[row] & same) >> x).trailing_ones() };
            let cells = span(x, x + width - 1);
            let fits = |row: usize| {
                open[row] & cells == cells && {
                    let (other, same) = data.material_cells(row, x);
                    other == material && same & cells == cells
                }
            };
            let (mut height, mut depth) = (1, 1);
            while normal_axis != 1 && y + height < 32 && fits(row + height) {
                height += 1;
            }
            while normal_axis != 2 && z + depth < 32 && (0..height).all(|up| fits(row + up + 32 * depth)) {
                depth += 1;
            }
            for along in 0..depth {
                open[row + 32 * along..][..height].iter_mut().for_each(|open| *open &= !cells);
            }
            let (min, size) = ([x as u8, y as u8, z as u8], [width as u8, height as u8, depth as u8]);
            quads.push(Quad { min, size, face, material });
        }
    }
}

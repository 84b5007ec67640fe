//! The scenes' terrain, as plain voxels.

use rapier3d::math::{IVector, Vector};

/// Voxels along a chunk's side.
pub const SIDE: i32 = 32;

/// The chunk that holds a voxel, and the voxel's place in it.
pub fn split(voxel: IVector) -> (IVector, IVector) {
    (voxel >> SIDE.ilog2(), voxel & (SIDE - 1))
}

/// Which voxels of one chunk are solid.
#[derive(Clone)]
pub struct Chunk {
    /// Its place, in chunks.
    pub coord: IVector,
    /// Indexed by `y + 32 * z`, with a bit for each x.
    rows: Box<[u32; 1024]>,
}

impl Chunk {
    /// The chunk at `coord` of terrain whose columns are solid from `bottom` to just below `top(x, z)`.
    pub(super) fn of_columns(coord: IVector, bottom: i32, top: impl Fn(i32, i32) -> i32) -> Self {
        let mut chunk = Self { coord, rows: Box::new([0; 1024]) };
        let corner = coord * SIDE;
        for (x, z) in (0..SIDE).flat_map(|z| (0..SIDE).map(move |x| (x, z))) {
            for y in (bottom - corner.y).max(0)..(top(corner.x + x, corner.z + z) - corner.y).min(SIDE) {
                chunk.set(IVector::new(x, y, z), true);
            }
        }
        chunk
    }

    /// Its lowest corner, in metres.
    pub fn corner(&self) -> Vector {
        (self.coord * SIDE).as_vec3()
    }

    /// Whether a voxel is solid.
    pub fn get(&self, at: IVector) -> bool {
        self.rows[(at.y + SIDE * at.z) as usize] >> at.x & 1 == 1
    }

    /// Makes a voxel solid, or air.
    pub fn set(&mut self, at: IVector, solid: bool) {
        let row = &mut self.rows[(at.y + SIDE * at.z) as usize];
        *row = *row & !(1 << at.x) | u32::from(solid) << at.x;
    }

    /// Its solid voxels.
    pub fn solids(&self) -> Vec<IVector> {
        let rows = self.rows.iter().zip(0..).filter(|(row, _)| **row != 0);
        let cells = rows.flat_map(|(row, index)| {
            (0..SIDE).filter(move |x| row >> x & 1 == 1).map(move |x| IVector::new(x, index % SIDE, index / SIDE))
        });
        cells.collect()
    }
}

/// A layer of chunk coordinates, centred on the origin.
pub fn layer([wide, deep]: [i32; 2], y: i32) -> impl Iterator<Item = IVector> {
    (0..wide).flat_map(move |x| (0..deep).map(move |z| IVector::new(x - wide / 2, y, z - deep / 2)))
}

/// A flat square of chunks, two voxels thick, whose top is at zero.
pub fn floor(across: i32) -> Vec<Chunk> {
    layer([across; 2], -1).map(|coord| Chunk::of_columns(coord, -2, |_, _| 0)).collect()
}

/// A floor at zero that reaches `half` metres each way, with high walls around it.
pub fn pit(half: i32) -> Vec<Chunk> {
    let top = |x: i32, z: i32| match x.max(-1 - x).max(z).max(-1 - z) - half {
        ..0 => 0,
        0..2 => 24,
        _ => -2,
    };
    let across = 2 * ((half + 1) / SIDE + 1);
    [-1, 0].into_iter().flat_map(|y| layer([across; 2], y)).map(|coord| Chunk::of_columns(coord, -2, top)).collect()
}

/// The height of the hills, from 4 to 28. Each `variant` is another landscape.
pub fn hill_height(variant: u32, x: i32, z: i32) -> i32 {
    let (x, z) = (x as f32 + 37.0 * variant as f32, z as f32 - 19.0 * variant as f32);
    (16.0 + 9.0 * (x * 0.11).sin() * (z * 0.09).cos() + 3.0 * (x * 0.23 + z * 0.31).sin()).round() as i32
}

/// One chunk of the hills: their surface in layer 0, and rock in layer -1.
pub fn hill(variant: u32, coord: IVector) -> Chunk {
    Chunk::of_columns(coord, -SIDE, |x, z| hill_height(variant, x, z))
}

/// A square of hills, on a layer of rock.
pub fn hills(across: i32) -> Vec<Chunk> {
    [-1, 0].into_iter().flat_map(|y| layer([across; 2], y)).map(|coord| hill(0, coord)).collect()
}

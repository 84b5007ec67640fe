//! Bitmasks over the 32³ cells of one part of a grid, and over its faces.

use esker_voxel::Face;
use esker_voxel::internal::cell_bounds;
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

/// The cells along a part's side.
pub(super) const SIDE: i32 = 32;
/// The cells along the side of a brick. One bit says whether a brick holds anything.
pub(super) const BRICK: i32 = 8;

/// One bit for each cell: the index is `y + 32 * z`, and the bit is x.
pub(super) type Rows = [u32; 1024];

/// One bit for each cell of a face: `[z]` bit y across x, `[z]` bit x across y, and `[y]` bit x across z.
pub(super) type Layer = [u32; 32];

/// Coordinates wrap, here and below, so a cell may be counted from any part's corner.
#[inline]
pub(super) fn row_index(y: i32, z: i32) -> usize {
    ((y & 31) + SIDE * (z & 31)) as usize
}

#[inline]
pub(super) fn has(rows: &Rows, cell: IVec3) -> bool {
    rows[row_index(cell.y, cell.z)] >> (cell.x & 31) & 1 == 1
}

/// The positions of the set bits, lowest first.
pub(super) fn bits(mut word: u32) -> impl Iterator<Item = i32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as i32);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// The cells of `own` at `face` whose neighbour is set in `next`, the part beyond that face.
pub(super) fn facing(own: &Rows, next: &Rows, face: Face) -> Layer {
    /// Masking with a table vectorizes where shifting by the index does not.
    const BIT: Layer = {
        let (mut table, mut y) = ([0; 32], 0);
        while y < 32 {
            table[y] = 1 << y;
            y += 1;
        }
        table
    };
    let across_x = |low: &Rows, high: &Rows| {
        let (low, high) = (low.as_chunks::<32>().0, high.as_chunks::<32>().0);
        let both = |z: usize, y: usize| ((low[z][y] & high[z][y] << 31) as i32 >> 31) as u32;
        std::array::from_fn(|z| (0..32).fold(0, |layer, y| layer | both(z, y) & BIT[y]))
    };
    match face {
        Face::NegX => across_x(next, own),
        Face::PosX => across_x(own, next),
        Face::NegY => std::array::from_fn(|z| own[32 * z] & next[32 * z + 31]),
        Face::PosY => std::array::from_fn(|z| own[32 * z + 31] & next[32 * z]),
        Face::NegZ => std::array::from_fn(|y| own[y] & next[y + 32 * 31]),
        Face::PosZ => std::array::from_fn(|y| own[y + 32 * 31] & next[y]),
    }
}

/// The cell at `face` that a bit of a word of its [`Layer`] stands for.
pub(super) fn cell_in_layer(face: Face, word: i32, bit: i32) -> IVec3 {
    let depth = (SIDE - 1) * (face as i32 & 1);
    [IVec3::new(depth, bit, word), IVec3::new(bit, depth, word), IVec3::new(bit, word, depth)][face as usize / 2]
}

/// Whether the layer at `face` has the bit for `cell`.
pub(super) fn layer_has(layer: &Layer, face: Face, cell: IVec3) -> bool {
    let (word, bit) = [(cell.z, cell.y), (cell.z, cell.x), (cell.y, cell.x)][face as usize / 2];
    layer[word as usize] >> bit & 1 == 1
}

/// One bit for each brick that has a cell set.
pub(super) fn bricks(rows: &Rows) -> u64 {
    let mut bricks = 0;
    for (slab, z) in rows.as_chunks::<256>().0.iter().zip(0..) {
        let mut flattened = [0; 32];
        for plane in slab.as_chunks::<32>().0 {
            flattened.iter_mut().zip(plane).for_each(|(all, row)| *all |= row);
        }
        for (band, y) in flattened.as_chunks::<8>().0.iter().zip(0..) {
            let bytes = band.iter().fold(0, |all, row| all | row).to_le_bytes();
            bricks |= (0..4).fold(0, |bits, x| bits | u64::from(bytes[x] != 0) << x) << (4 * y + 16 * z);
        }
    }
    bricks
}

/// The bit of [`bricks`] for the brick that holds a cell.
#[inline]
pub(super) fn brick_of(cell: IVec3) -> u64 {
    1 << ((cell.x >> 3 & 3) + 4 * (cell.y >> 3 & 3) + 16 * (cell.z >> 3 & 3))
}

/// The cells of a part that a box touches.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub first: IVec3,
    pub last: IVec3,
}

impl Window {
    /// The corners are measured in cells.
    #[inline]
    pub fn of(mins: Vec3, maxs: Vec3) -> Option<Self> {
        // Truncating is flooring here, and needs no call to the maths library.
        let cell = |corner: Vec3| corner.clamp(Vec3::ZERO, Vec3::splat(31.0)).as_ivec3();
        (maxs.cmpge(Vec3::ZERO) & mins.cmple(Vec3::splat(32.0)) & mins.cmple(maxs))
            .all()
            .then(|| Self { first: cell(mins), last: cell(maxs) })
    }

    /// Its cells in any one row.
    #[inline]
    pub fn span(&self) -> u32 {
        (u32::MAX << self.first.x) & (u32::MAX >> (31 - self.last.x))
    }

    /// The y and z of each of its rows.
    pub fn rows(self) -> impl Iterator<Item = (i32, i32)> {
        (self.first.z..=self.last.z).flat_map(move |z| (self.first.y..=self.last.y).map(move |y| (y, z)))
    }
}

/// Whether a region, measured in cells, touches a cell that is set.
pub(crate) fn any_within(rows: &Rows, region: &Aabb) -> bool {
    Window::of(region.mins, region.maxs)
        .is_some_and(|window| window.rows().any(|(y, z)| rows[row_index(y, z)] & window.span() != 0))
}

/// The box round the cells that are set, measured in cells.
pub(crate) fn bounds_of(rows: &Rows) -> Option<Aabb> {
    cell_bounds(rows).map(|[low, high]| Aabb::new(low.as_vec3(), (high + 1).as_vec3()))
}

/// Whether a box from [`bounds_of`] reaches a face of the part.
pub(crate) fn reaches(bounds: &Aabb, face: Face) -> bool {
    let axis = face as usize / 2;
    if face as usize & 1 == 0 { bounds.mins[axis] == 0.0 } else { bounds.maxs[axis] == SIDE as f32 }
}

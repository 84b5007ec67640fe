//! A chunk's cells as a bitmask, in rows of 32 along x.

use glam::{IVec3, UVec3};

use super::coords::CHUNK_SIZE;

/// The rows in a chunk. Row `y + 32 * z` holds cell `x` in bit `x`.
pub(crate) const ROWS: usize = 1024;
/// The cells in a chunk.
pub(crate) const CELLS: u32 = 32 * ROWS as u32;

/// One bit for each cell of a chunk: bit `x` of element `y + 32 * z`.
pub type Rows = [u32; ROWS];

pub(crate) static NO_CELLS: Rows = [0; ROWS];

#[inline]
#[track_caller]
pub(crate) fn row_of(cell: UVec3) -> usize {
    assert!((cell.x | cell.y | cell.z) < CHUNK_SIZE, "cell {cell} is outside the chunk");
    (cell.y + CHUNK_SIZE * cell.z) as usize
}

#[inline]
pub(crate) fn cell_at(row: usize, x: u32) -> UVec3 {
    UVec3::new(x, row as u32 % CHUNK_SIZE, row as u32 / CHUNK_SIZE)
}

/// The cells of a row from `first` to `last`, inclusive.
#[inline]
pub(crate) fn span(first: u32, last: u32) -> u32 {
    u32::MAX << first & u32::MAX >> (31 - last)
}

/// The positions of the ones in `bits`, lowest first.
#[inline]
pub(crate) fn set_bits(mut bits: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros());
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The lowest and the highest cell of the box round the cells that are set.
pub fn cell_bounds(rows: &Rows) -> Option<[IVec3; 2]> {
    let (mut flattened, mut zs) = ([0; 32], 0);
    for (z, plane) in rows.as_chunks::<32>().0.iter().enumerate() {
        flattened.iter_mut().zip(plane).for_each(|(all, row)| *all |= row);
        zs |= u32::from(plane.iter().fold(0, |all, row| all | row) != 0) << z;
    }
    let ys = flattened.iter().enumerate().fold(0, |ys, (y, row)| ys | u32::from(*row != 0) << y);
    let used = UVec3::new(flattened.iter().fold(0, |all, row| all | row), ys, zs);
    (zs != 0).then(|| [u32::trailing_zeros, u32::ilog2].map(|end| used.map(end).as_ivec3()))
}

//! Merges the faces that a bitmask marks into rectangles.

use crate::grid::{Face, Rows, pack_bits, set_bits};

/// The cells that show one face, with the rows that have any.
pub(super) struct Faces {
    pub cells: Rows,
    /// Bit `y` of element `z`.
    rows: [u32; 32],
}

impl Faces {
    pub fn new(cells: Rows) -> Self {
        let mut rows = [0; 32];
        for (rows, slice) in rows.iter_mut().zip(cells.as_chunks::<32>().0) {
            *rows = pack_bits(&std::array::from_fn(|y| u8::from(slice[y] != 0)));
        }
        Self { cells, rows }
    }

    #[inline]
    pub fn add(&mut self, row: usize, cells: u32) {
        self.cells[row] |= cells;
        self.rows[row / 32] |= 1 << (row % 32);
    }

    /// Visits the rows that may have a face, in order.
    #[inline]
    pub fn for_each_row(&mut self, mut visit: impl FnMut(usize, &mut Rows)) {
        // One loop for two slices mispredicts half as many exits.
        for (pair, &[low, high]) in self.rows.as_chunks().0.iter().enumerate() {
            let mut rows = u64::from(low) | u64::from(high) << 32;
            while rows != 0 {
                visit((64 * pair + rows.trailing_zeros() as usize) & 1023, &mut self.cells);
                rows &= rows - 1;
            }
        }
    }

    /// Takes the faces out as rectangles, each given to `emit` as its first row and cell, and its extent.
    ///
    /// For each of the two axes that the face lies along, `stops` has the cells that must not merge with the next.
    #[inline]
    pub fn merge(&mut self, face: Face, stops: [&Rows; 2], emit: impl FnMut(usize, u32, [u32; 2])) {
        match face {
            Face::NegX | Face::PosX => self.merge_across_rows(stops, emit),
            Face::NegY | Face::PosY => self.merge_along_rows::<32>(stops, emit),
            Face::NegZ | Face::PosZ => self.merge_along_rows::<1>(stops, emit),
        }
        self.rows = [0; 32];
    }

    /// Grows along x, then over the rows that are `STEP` apart.
    #[inline]
    fn merge_along_rows<const STEP: usize>(&mut self, stops: [&Rows; 2], mut emit: impl FnMut(usize, u32, [u32; 2])) {
        self.for_each_row(|row, open| {
            let mut left = std::mem::take(&mut open[row]);
            let ends = left & (stops[0][row] | !(left >> 1));
            let room = 32 - (row / STEP % 32) as u32;
            while left != 0 {
                let later_ends = ends & left;
                let run = left & (later_ends ^ later_ends.wrapping_sub(1));
                let (mut last, mut length) = (row, 1);
                loop {
                    let next = (last + STEP) & 1023;
                    if (run & (stops[1][last] | !open[next]) != 0) | (length == room) {
                        break;
                    }
                    open[next] &= !run;
                    (last, length) = (next, length + 1);
                }
                let x = left.trailing_zeros();
                emit(row, x, [later_ends.trailing_zeros() + 1 - x, length]);
                left &= !run;
            }
        });
    }

    /// Grows along y, then z.
    #[inline]
    fn merge_across_rows(&mut self, stops: [&Rows; 2], mut emit: impl FnMut(usize, u32, [u32; 2])) {
        self.for_each_row(|row, open| {
            for x in set_bits(std::mem::take(&mut open[row])) {
                let (cell, mut last) = (1 << x, row);
                while (cell & !stops[0][last] & open[(last + 1) & 1023] != 0) & (last % 32 != 31) {
                    last = (last + 1) & 1023;
                    open[last] &= !cell;
                }
                let (height, mut first) = (last + 1 - row, row);
                while first < 992 && (first..first + height).all(|row| cell & !stops[1][row] & open[row + 32] != 0) {
                    first += 32;
                    open[first..first + height].iter_mut().for_each(|open| *open &= !cell);
                }
                emit(row, x, [height as u32, ((first - row) / 32 + 1) as u32]);
            }
        });
    }
}

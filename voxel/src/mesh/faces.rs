//! Faces as bitmasks: hiding those that are covered, and merging the rest greedily into rectangles.

use crate::grid::{Face, NO_CELLS, ROWS, Rows, Selection, pack_bits, set_bits};

/// Takes from `open` the cells that have one of `own` beyond `face`, or at the chunk's border, one of `next`.
pub(super) fn hide(open: &mut Rows, own: &Rows, next: &Selection, face: Face) {
    let clear = |open: &mut [u32], by: &[u32]| open.iter_mut().zip(by).for_each(|(open, by)| *open &= !by);
    // Where the rows that are hidden start, where those that hide them do, and the same at the border.
    let (within, at_border, step) = match face {
        Face::NegX | Face::PosX => {
            let next = next.rows();
            let rows = open.iter_mut().zip(own).zip(&*next);
            return if face == Face::NegX {
                rows.for_each(|((open, own), next)| *open &= !(own << 1 | next >> 31));
            } else {
                rows.for_each(|((open, own), next)| *open &= !(own >> 1 | next << 31));
            };
        }
        Face::NegY => ([1, 0], [0, 31], 32),
        Face::PosY => ([0, 1], [31, 0], 32),
        Face::NegZ => ([32, 0], [0, ROWS - 32], 1),
        Face::PosZ => ([0, 32], [ROWS - 32, 0], 1),
    };
    let border: [u32; 32] = std::array::from_fn(|n| match open[at_border[0] + n * step] {
        0 => 0,
        cells => cells & !next.row(at_border[1] + n * step),
    });
    clear(&mut open[within[0]..], &own[within[1]..]);
    border.into_iter().enumerate().for_each(|(n, cells)| open[at_border[0] + n * step] = cells);
}

/// The cells that show one face, with the rows that have any.
pub(super) struct Faces {
    pub cells: Rows,
    /// Bit `y` of element `z`.
    rows: [u32; 32],
}

impl Faces {
    pub const NONE: Self = Self { cells: NO_CELLS, rows: [0; 32] };

    /// Call it after writing to `cells`.
    pub fn find_rows(&mut self) {
        for (rows, slice) in self.rows.iter_mut().zip(self.cells.as_chunks::<32>().0) {
            let any = slice.iter().fold(0, |any, row| any | row) != 0;
            *rows = if any { pack_bits(&std::array::from_fn(|y| u8::from(slice[y] != 0))) } else { 0 };
        }
    }

    /// Visits each row that has faces, and takes them out.
    pub fn drain(&mut self, mut visit: impl FnMut(usize, u32)) {
        self.for_each_row(|row, cells| visit(row, std::mem::take(&mut cells[row])));
        self.rows = [0; 32];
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

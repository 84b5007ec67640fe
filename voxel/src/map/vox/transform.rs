//! Quarter turns, mirrors and whole translations, exact in integers.

/// Maps a point `p` to the point whose coordinate `i` is `signs[i] * p[axes[i]] + shift[i]`.
#[derive(Clone, Copy)]
pub(super) struct Transform {
    axes: [usize; 3],
    signs: [i64; 3],
    shift: [i64; 3],
}

impl Transform {
    pub const IDENTITY: Self = Self::translation([0; 3]);
    /// From the file's z-up space to the world's y-up space.
    pub const Y_UP: Self = Self { axes: [0, 2, 1], signs: [1, 1, -1], shift: [0; 3] };

    pub const fn translation(shift: [i64; 3]) -> Self {
        Self { axes: [0, 1, 2], signs: [1; 3], shift }
    }

    /// Decodes the format's packed matrix: two bits for the column of each of the first two rows,
    /// then a sign bit for each row.
    pub fn rotation(bits: i32) -> Option<Self> {
        let (first, second) = ((bits & 3) as usize, (bits >> 2 & 3) as usize);
        ((0..128).contains(&bits) && first < 3 && second < 3 && first != second).then(|| Self {
            axes: [first, second, 3 - first - second],
            signs: [4, 5, 6].map(|bit| if bits >> bit & 1 == 1 { -1 } else { 1 }),
            shift: [0; 3],
        })
    }

    /// The transform that applies `inner`, then this one.
    pub fn after(&self, inner: &Self) -> Self {
        Self {
            axes: self.axes.map(|axis| inner.axes[axis]),
            signs: std::array::from_fn(|i| self.signs[i] * inner.signs[self.axes[i]]),
            shift: std::array::from_fn(|i| self.signs[i] * inner.shift[self.axes[i]] + self.shift[i]),
        }
    }

    /// Maps cells, which are named by their lowest corners. A flipped axis makes the other corner
    /// the lowest.
    #[inline]
    pub fn cell_map(&self) -> impl Fn([u8; 3]) -> [i64; 3] + use<> {
        let (signs, bits) = (self.signs, self.axes.map(|axis| 8 * axis));
        let shift: [i64; 3] = std::array::from_fn(|i| self.shift[i] + signs[i].min(0));
        move |[x, y, z]| {
            let packed = u32::from_le_bytes([x, y, z, 0]);
            let axis = |i: usize| signs[i] * i64::from(packed >> bits[i] & 255) + shift[i];
            [axis(0), axis(1), axis(2)]
        }
    }

    /// As [`Self::cell_map`], but moved by whole chunks so that the result fits one word.
    #[inline]
    pub fn packed_map(&self) -> impl Fn([u8; 3]) -> PackedCell + use<> {
        let (mut base, mut steps) = (0, [0; 3]);
        for (i, start) in self.cell_map()([0; 3]).into_iter().enumerate() {
            // From 256, no step of up to 255 borrows from the next axis or carries into it.
            base += (256 + (start & 31) as i32) << (10 * i);
            steps[self.axes[i]] = (self.signs[i] as i32) << (10 * i);
        }
        move |[x, y, z]| PackedCell(base + i32::from(x) * steps[0] + i32::from(y) * steps[1] + i32::from(z) * steps[2])
    }
}

/// A cell of one placed model, in ten bits an axis.
#[derive(Clone, Copy)]
pub(super) struct PackedCell(i32);

impl PackedCell {
    #[inline]
    pub fn shares_chunk(self, other: Self) -> bool {
        (self.0 ^ other.0) & !(31 | 31 << 10 | 31 << 20) == 0
    }

    /// Its index within its chunk.
    #[inline]
    pub fn cell(self) -> usize {
        (self.0 & 31 | self.0 >> 5 & 31 << 5 | self.0 >> 10 & 31 << 10) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_cells_agree_with_plain_ones_in_every_orientation() {
        let marks = [0, 1, 31, 32, 200, 255];
        let cells =
            Vec::from_iter(marks.iter().flat_map(|&x| marks.iter().flat_map(move |&y| marks.map(|z| [x, y, z]))));
        for rotation in (0..128).filter_map(Transform::rotation) {
            let transform = Transform::translation([-33, 31, 1 << 40]).after(&rotation);
            let (plain, packed) = (transform.cell_map(), transform.packed_map());
            for &a in &cells {
                let [x, y, z] = plain(a).map(|axis| (axis & 31) as usize);
                assert_eq!(packed(a).cell(), x + 32 * y + 1024 * z);
                for &b in &cells {
                    let chunk = |cell| plain(cell).map(|axis| axis >> 5);
                    assert_eq!(packed(a).shares_chunk(packed(b)), chunk(a) == chunk(b));
                }
            }
        }
    }
}

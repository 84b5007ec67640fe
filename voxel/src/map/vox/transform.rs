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
}

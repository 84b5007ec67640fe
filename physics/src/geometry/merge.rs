//! Merges the cubes in a window into patches. A flat floor becomes one.

use glam::{IVec3, Vec3};
use smallvec::SmallVec;

use super::grid::Listing;
use super::mask::{Layer, Rows, SIDE, row_index};
use super::patch::Patch;

/// One row of the window.
#[derive(Clone, Copy)]
struct Row {
    /// The cubes that no patch has taken yet.
    left: u32,
    /// For each face, the cubes that are open there.
    open: [u32; 6],
}

impl Row {
    #[inline]
    fn read(cubes: &Rows, covered: &[Layer; 6], y: i32, z: i32, left: u32) -> Self {
        if left == 0 {
            return Self { left, open: [0; 6] };
        }
        let (own, at_y, at_z) = (cubes[row_index(y, z)], y as usize % 32, z as usize % 32);
        let beside = [
            own << 1 | covered[0][at_z] >> y & 1,
            own >> 1 | covered[1][at_z] >> y << 31,
            if y > 0 { cubes[row_index(y - 1, z)] } else { covered[2][at_z] },
            if y < SIDE - 1 { cubes[row_index(y + 1, z)] } else { covered[3][at_z] },
            if z > 0 { cubes[row_index(y, z - 1)] } else { covered[4][at_y] },
            if z < SIDE - 1 { cubes[row_index(y, z + 1)] } else { covered[5][at_y] },
        ];
        Self { left, open: beside.map(|solid| left & !solid) }
    }

    /// The open faces of a run of cubes taken as one box, unless one is missing or a face is only partly open.
    #[inline]
    fn faces(&self, run: u32) -> Option<u8> {
        let (mut open, mut whole) = (0, self.left & run == run);
        for (face, cells) in self.open.into_iter().enumerate() {
            open |= u8::from(cells & run != 0) << face;
            whole &= face < 2 || cells & run == 0 || cells & run == run;
        }
        whole.then_some(open)
    }
}

const NEG_Y: u8 = 1 << 2;
const POS_Y: u8 = 1 << 3;
const NEG_Z: u8 = 1 << 4;
const POS_Z: u8 = 1 << 5;

/// The open faces of two boxes taken as one, if their sides agree. `second` lies beyond the face `far` of `first`.
#[inline]
fn joined(first: u8, second: u8, near: u8, far: u8) -> Option<u8> {
    ((first ^ second) & !(near | far) == 0).then_some(first & !far | second & far)
}

/// Visits patches, measured in cells, for the `cubes` that are not `skipped`.
#[inline]
pub(super) fn merge_cubes(
    cubes: &Rows,
    covered: &[Layer; 6],
    skipped: Option<&Rows>,
    Listing { window, hidden, overlap }: Listing,
    visit: &mut impl FnMut(Patch),
) {
    let (first, last, span) = (window.first, window.last, window.span());
    let wanted = |y, z| cubes[row_index(y, z)] & span & !skipped.map_or(0, |rows| rows[row_index(y, z)]);
    let any_at = |y: &i32| (first.z..last.z + 1).any(|z| wanted(*y, z) != 0);
    let Some(top) = (first.y..last.y + 1).rev().find(any_at) else { return };
    let depth = (last.z - first.z + 1) as usize;

    // Layers go from the top down, so that the ground's surface takes in what lies under it.
    let mut rows: SmallVec<[Row; 16]> = SmallVec::new();
    for y in (first.y..top + 1).rev() {
        for z in first.z..last.z + 1 {
            rows.push(Row::read(cubes, covered, y, z, wanted(y, z)));
        }
    }
    let rows = &mut rows[..];
    let (mut y, mut z) = (top, 0);
    for at in 0..rows.len() {
        let seeds = if hidden { u32::MAX } else { rows[at].open.iter().fold(0, |any, open| any | open) };
        while rows[at].left & seeds != 0 {
            let row = &rows[at];
            let x = (row.left & seeds).trailing_zeros();
            let alike =
                row.open[2..].iter().fold(row.left, |alike, open| alike & (open ^ (open >> x & 1).wrapping_sub(1)));
            let width = (alike >> x).trailing_ones();
            let run = u32::MAX >> (32 - width) << x;
            let mut open = (0..6).fold(0, |open, face| open | u8::from(row.open[face] & run != 0) << face);

            let mut length = 1;
            while z + length < depth
                && let Some(longer) = rows[at + length].faces(run).and_then(|next| joined(open, next, NEG_Z, POS_Z))
            {
                (open, length) = (longer, length + 1);
            }
            let mut height = 1;
            while let Some(layer) = rows.get(at + height * depth..at + height * depth + length)
                && let Some(under) = layer_faces(layer, run)
                && let Some(taller) = joined(open, under, POS_Y, NEG_Y)
            {
                (open, height) = (taller, height + 1);
            }
            for level in 0..height {
                rows[at + level * depth..][..length].iter_mut().for_each(|row| row.left &= !run);
            }

            let low = IVec3::new(x as i32, y + 1 - height as i32, first.z + z as i32);
            let high = low + IVec3::new(width as i32, height as i32, length as i32);
            let beyond = |border: IVec3, side: u8| {
                let reach = |axis: usize| border[axis] == 0 && open >> (2 * axis as u8 + side) & 1 == 0;
                Vec3::from_array([0, 1, 2].map(|axis| if reach(axis) { overlap } else { 0.0 }))
            };
            let patch = Patch { mins: low.as_vec3(), maxs: high.as_vec3(), open };
            patch.continued(beyond(low, 0), beyond(high - SIDE, 1), visit);
        }
        (y, z) = if z + 1 == depth { (y - 1, 0) } else { (y, z + 1) };
    }
}

/// As [`Row::faces`], for the same run in several rows along z.
#[inline]
fn layer_faces(rows: &[Row], run: u32) -> Option<u8> {
    rows[1..].iter().try_fold(rows[0].faces(run)?, |open, row| joined(open, row.faces(run)?, NEG_Z, POS_Z))
}

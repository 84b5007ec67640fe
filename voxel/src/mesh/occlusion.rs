//! Ambient occlusion: how many opaque cubes crowd each corner of a face.

use glam::IVec3;

use super::around::{Around, offsets};
use super::faces::Faces;
use crate::grid::{Face, Rows};

/// The cells along a chunk's edge, and one more at each end.
const PADDED: usize = 34;

/// For the 3 by 3 cells before a face, a bit each with the lower axis changing first: the occlusion of its corners.
static CORNERS: [u8; 512] = {
    let (mut table, mut cells) = ([0; 512], 0);
    while cells < 512 {
        let mut corner = 0;
        while corner < 4 {
            let (u, v) = (2 * (corner & 1), 2 * (corner >> 1));
            let (one_side, other_side, diagonal) =
                (cells >> (u + 3) & 1, cells >> (1 + 3 * v) & 1, cells >> (u + 3 * v) & 1);
            // Two sides shut the corner in, whatever lies behind them.
            table[cells] |= ((one_side + other_side + (diagonal | one_side & other_side)) << (2 * corner)) as u8;
            corner += 1;
        }
        cells += 1;
    }
    table
};

/// The opaque cubes of a chunk and of the layer round it: bit `x + 1` of element `y + 1 + 34 * (z + 1)`.
pub(super) struct Occluders([u64; PADDED * PADDED]);

impl Occluders {
    pub fn new(around: &Around, own: &Rows) -> Box<Self> {
        let mut padded = Box::new(Self([0; PADDED * PADDED]));
        let join =
            |low: u32, own: u32, high: u32| u64::from(low >> 31) | u64::from(own) << 1 | u64::from(high & 1) << 33;
        let [low, high] = [IVec3::NEG_X, IVec3::X].map(|offset| around.plain(offset).rows());
        for z in 0..32 {
            let rows = low[32 * z..][..32].iter().zip(&own[32 * z..][..32]).zip(&high[32 * z..][..32]);
            for (padded, ((low, own), high)) in padded.0[1 + PADDED * (z + 1)..][..32].iter_mut().zip(rows) {
                *padded = join(*low, *own, *high);
            }
        }
        for offset in offsets().filter(|offset| offset.x == 0 && *offset != IVec3::ZERO) {
            let [low, middle, high] = [-1, 0, 1].map(|x| around.plain(offset.with_x(x)));
            let [ys, zs] = [offset.y, offset.z].map(|side| [0..1, 1..33, 33..34][(side + 1) as usize].clone());
            for (y, z) in zs.flat_map(|z| ys.clone().map(move |y| (y, z))) {
                let row = (y + 31) % 32 + 32 * ((z + 31) % 32);
                padded.0[y + PADDED * z] = join(low.row(row), middle.row(row), high.row(row));
            }
        }
        padded
    }

    /// The rows round `row`, from the one that is lower on both axes.
    #[inline]
    fn round(&self, row: usize) -> &[u64; 2 * PADDED + 3] {
        self.0[row % 32 + PADDED * (row / 32 % 32)..].first_chunk().expect("the padding has these rows")
    }

    /// Merges as [`Faces::merge`] does, but only where that changes no shade, and gives `emit` the corners too.
    ///
    /// A face on its cell's boundary is darkened from the next layer of cells, and an `inner` one from its own.
    pub fn merge(
        &self,
        faces: &mut Faces,
        (face, inner): (Face, bool),
        stops: [&Rows; 2],
        emit: impl FnMut(usize, u32, [u32; 2], u8),
    ) {
        let layer = if inner { 1 } else { 2 * (face as usize % 2) };
        match face as usize / 2 {
            0 => self.merge_on::<0>(faces, layer, stops, emit),
            1 => self.merge_on::<1>(faces, layer, stops, emit),
            _ => self.merge_on::<2>(faces, layer, stops, emit),
        }
    }

    /// Neighbouring faces share their corners. So two that each have one shade along an axis have the same shade.
    ///
    /// `layer` picks one of the three layers of cells across `AXIS`, of which the face's own is the second.
    fn merge_on<const AXIS: usize>(
        &self,
        faces: &mut Faces,
        layer: usize,
        stops: [&Rows; 2],
        mut emit: impl FnMut(usize, u32, [u32; 2], u8),
    ) {
        assert!(layer < 3);
        let (mut along_u, mut along_v) = (*stops[0], *stops[1]);
        faces.for_each_row(|row, _| {
            let rows = self.round(row);
            let at = |u: usize, v: usize| match AXIS {
                0 => (rows[u + PADDED * v] >> layer) as u32,
                1 => (rows[layer + PADDED * v] >> u) as u32,
                _ => (rows[v + PADDED * layer] >> u) as u32,
            };
            let uneven_u = (0..3).fold(0, |cells, v| cells | at(0, v) ^ at(2, v));
            let uneven_v = (0..3).fold(0, |cells, u| cells | at(u, 0) ^ at(u, 2));
            along_u[row] |= uneven_u;
            along_v[row] |= uneven_v;
            // Wrapping round only marks cells at the far border, which have no next cell.
            match AXIS {
                0 => along_u[(row + 1023) % 1024] |= uneven_u,
                _ => along_u[row] |= uneven_u >> 1,
            }
            along_v[(row + if AXIS == 2 { 1023 } else { 992 }) % 1024] |= uneven_v;
        });
        faces.merge(Face::ALL[2 * AXIS], [&along_u, &along_v], |row, x, extent| {
            let rows = self.round(row);
            let three = |v: usize| match AXIS {
                0 => (0..3).fold(0, |cells, u| cells | (rows[u + PADDED * v] >> (x + layer as u32) & 1) << u),
                1 => rows[layer + PADDED * v] >> x & 7,
                _ => rows[v + PADDED * layer] >> x & 7,
            };
            emit(row, x, extent, CORNERS[(three(0) | three(1) << 3 | three(2) << 6) as usize % 512]);
        });
    }
}

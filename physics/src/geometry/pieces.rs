//! Turns shaped cells, and the cubes beside them, into patches.
//!
//! A slab covers half of the face of the cube next to it. Each box is therefore cut until every face of every piece is
//! wholly open or wholly covered, and pieces that line up are joined again.

use esker_voxel::Face;
use glam::{IVec3, Vec3, Vec3A};
use parry3d::bounding_volume::Aabb;
use smallvec::SmallVec;

use super::grid::{GridShape, Listing, is_inside};
use super::mask::{Rows, bits, row_index};
use super::patch::Patch;

/// Faces that are nearer than this, in cells, are in one plane.
const FLUSH: f32 = 1e-4;
/// How many of the latest patches a new piece may join, which keeps the cost of a large window linear.
const JOINABLE: usize = 12;

/// Visits patches, measured in cells, for the cells in `irregular`.
pub(super) fn cut_cells(grid: &GridShape, irregular: &Rows, listing: Listing, visit: &mut impl FnMut(Patch)) {
    let mut patches: SmallVec<[Patch; 16]> = SmallVec::new();
    for (y, z) in listing.window.rows() {
        for x in bits(irregular[row_index(y, z)] & listing.window.span()) {
            let at = IVec3::new(x, y, z);
            let beside = Face::ALL.map(|face| grid.boxes_beside(at, face));
            let cell = Cell { at, own: grid.cells().boxes(at), beside, overlap: listing.overlap };
            for whole in cell.own {
                cell.cut(*whole, &mut |piece| {
                    if listing.hidden || piece.open != 0 {
                        add(&mut patches, piece);
                    }
                });
            }
        }
    }
    patches.into_iter().for_each(visit);
}

struct Cell<'a> {
    at: IVec3,
    own: &'a [Aabb],
    beside: [&'a [Aabb]; 6],
    overlap: f32,
}

/// What lies against one face of a piece.
enum Cover {
    Nothing,
    /// Solid of at least this thickness, over all of it.
    Whole(f32),
    /// Solid over a part of it, which ends at this coordinate on this axis.
    Part(usize, f32),
}

impl Cell<'_> {
    fn cut(&self, piece: Aabb, emit: &mut impl FnMut(Patch)) {
        let corner = self.at.as_vec3();
        let mut patch = Patch { mins: piece.mins + corner, maxs: piece.maxs + corner, open: 0 };
        let mut further = [Vec3::ZERO; 2];
        // For the low faces and for the high ones, the axes on which that face lies in the face of the cell.
        let at_side = [piece.mins.cmplt(Vec3::splat(FLUSH)), piece.maxs.cmpgt(Vec3::splat(1.0 - FLUSH))];
        let at_side = [at_side[0].bitmask(), at_side[1].bitmask()];
        for face in Face::ALL {
            let is_at_side = at_side[face as usize & 1] >> (face as usize / 2) & 1 != 0;
            match self.cover(&piece, face, is_at_side) {
                Cover::Nothing => patch.open |= 1 << face as u8,
                Cover::Whole(thickness) if is_at_side && !is_inside(self.at + face.normal()) => {
                    further[face as usize & 1][face as usize / 2] = thickness.min(self.overlap);
                }
                Cover::Whole(_) => {}
                Cover::Part(axis, plane) => {
                    let (mut low, mut high) = (piece, piece);
                    (low.maxs[axis], high.mins[axis]) = (plane, plane);
                    self.cut(low, emit);
                    return self.cut(high, emit);
                }
            }
        }
        patch.continued(further[0], further[1], emit);
    }

    #[inline(always)]
    fn cover(&self, piece: &Aabb, face: Face, is_at_side: bool) -> Cover {
        let (axis, positive) = (face as usize / 2, face as usize & 1 == 1);
        let (others, plane) = match is_at_side {
            true => (self.beside[face as usize], if positive { 0.0 } else { 1.0 }),
            false => (self.own, if positive { piece.maxs } else { piece.mins }.to_array()[axis]),
        };
        let (low, high) = (Vec3A::from(piece.mins) + FLUSH, Vec3A::from(piece.maxs) - FLUSH);
        let across = 0b111 & !(1 << axis);
        let mut cover = Cover::Nothing;
        for other in others {
            let (mins, maxs) = (other.mins.to_array(), other.maxs.to_array());
            let (before, after) = (plane - mins[axis], maxs[axis] - plane);
            let (behind, thickness) = if positive { (before, after) } else { (after, before) };
            let meets = (Vec3A::from(mins).cmplt(high) & Vec3A::from(maxs).cmpgt(low)).bitmask();
            if behind < -FLUSH || thickness < FLUSH || meets & across != across {
                continue;
            }
            let starts_within = Vec3A::from(mins).cmpgt(low).bitmask();
            let partial = (starts_within | Vec3A::from(maxs).cmplt(high).bitmask()) & across;
            if partial == 0 {
                return Cover::Whole(thickness);
            }
            let along = if partial >> ((axis + 1) % 3) & 1 != 0 { (axis + 1) % 3 } else { (axis + 2) % 3 };
            cover = Cover::Part(along, if starts_within >> along & 1 != 0 { mins[along] } else { maxs[along] });
        }
        cover
    }
}

fn add(patches: &mut SmallVec<[Patch; 16]>, mut piece: Patch) {
    let recent = |patches: &[Patch]| (patches.len().saturating_sub(JOINABLE)..patches.len()).rev();
    while let Some((at, larger)) = recent(patches).find_map(|at| Some((at, joined(&patches[at], &piece)?))) {
        patches.remove(at);
        piece = larger;
    }
    patches.push(piece);
}

/// The two as one, if `high` continues `low` along an axis.
fn joined(low: &Patch, high: &Patch) -> Option<Patch> {
    let differing = (low.mins.cmpne(high.mins) | low.maxs.cmpne(high.maxs)).bitmask();
    let axis = differing.is_power_of_two().then(|| differing.trailing_zeros() as usize)?;
    let (ends, far) = (3 << (2 * axis), 2 << (2 * axis));
    (low.maxs[axis] == high.mins[axis] && (low.open ^ high.open) & !ends == 0).then_some(Patch {
        mins: low.mins,
        maxs: high.maxs,
        open: low.open & !far | high.open & far,
    })
}

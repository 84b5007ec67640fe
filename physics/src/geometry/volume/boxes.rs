//! The points at which two patches in different frames touch. A normal must leave each through its open faces.

use glam::{Vec3, Vec3A, Vec3Swizzles};

use super::tree::{Crossing, Node, Placed};
use crate::geometry::contacts::{Points, SHALLOW, clip};
use crate::geometry::convex::Oriented;
use crate::geometry::mask::bits;
use crate::geometry::patch::Patch;

/// The sine of a tilt that is rounding error.
const LEVEL: f32 = 1e-3;
/// The sine of the tilt up to which a face's raised rim still gets contacts, so that it does not rock on the other.
const LEANING: f32 = 0.25;
/// How much a face is cut back from its open sides, in metres. Otherwise a piece that exactly fills a gap would hang
/// from its edges, once its position is rounded to millimetres.
const RIM: f32 = 0.0015;

/// What is the same for every two boxes of a pair.
pub(super) struct Boxes<'a> {
    crossings: &'a [Crossing; 2],
    /// For each axis of the second side, what makes its cross products with the first one's axes unit vectors.
    edge_scales: [Vec3A; 3],
}

/// The direction that parts two boxes, in the frame of the side whose face is to be clipped against.
struct Axis {
    side: usize,
    normal: Vec3,
}

impl<'a> Boxes<'a> {
    pub fn new(crossings: &'a [Crossing; 2]) -> Self {
        let scale = |axis: usize| {
            let squares = crossings[1].spread.col(axis) * crossings[1].spread.col(axis);
            let lengths = squares.yzx() + squares.zxy();
            Vec3A::select(lengths.cmpgt(Vec3A::splat(1e-4)), lengths.map(f32::sqrt).recip(), Vec3A::ZERO)
        };
        Self { crossings, edge_scales: [0, 1, 2].map(scale) }
    }

    /// The gaps across an axis of the second box and each axis of the first. Parallel edges have none.
    #[inline]
    fn edge_gaps(&self, first: &Placed, second: &Placed, axis: usize) -> Vec3A {
        let Crossing { transform, spread } = &self.crossings[1];
        let (ours, theirs, j, k) = (first.root().half, second.root().half, (axis + 1) % 3, (axis + 2) % 3);
        let apart = transform.matrix3.col(axis).cross(second.center - first.root().center).abs();
        let own = ours.yzx() * spread.col(axis).zxy() + ours.zxy() * spread.col(axis).yzx();
        let gaps = (apart - own - spread.col(k) * theirs[j] - spread.col(j) * theirs[k]) * self.edge_scales[axis];
        Vec3A::select(self.edge_scales[axis].cmpgt(Vec3A::ZERO), gaps, Vec3A::MIN)
    }

    /// The widest gap along any axis. It is negative for an overlap.
    #[inline]
    pub fn gap(&self, first: &Placed, second: &Placed) -> f32 {
        (0..3).fold(first.face_gaps(second), |gaps, axis| gaps.max(self.edge_gaps(first, second, axis))).max_element()
    }

    /// Adds the points, in the first side's frame, if any is within `margin`. `cell` is the smaller side's thickness.
    pub fn touch(&self, first: &Placed, second: &Placed, margin: f32, cell: f32, points: &mut Points) {
        let Some(Axis { side, normal }) = self.axis(first, second, margin, SHALLOW.min(0.2 * cell)) else { return };
        let (own, other) = if side == 0 { (first, second) } else { (second, first) };
        let rotation = &self.crossings[1 - side].transform.matrix3;
        let axes = [0, 1, 2].map(|axis| rotation.col(axis).into());
        let other = Oriented { center: other.center.into(), axes, half: other.root().half.into() };
        let before = points.len();
        clip(&cut_back(own.root(), normal), normal, &other.face_towards(-normal), points);
        if side == 1 {
            let back = &self.crossings[1].transform;
            let normal = back.transform_vector3(-normal);
            for point in &mut points[before..] {
                (point.at, point.normal) = (back.transform_point3(point.at) - normal * point.gap, normal);
            }
        }
    }

    /// The best that both boxes allow, unless it is far deeper than their true overlap: then their neighbours hold them.
    #[inline]
    fn axis(&self, first: &Placed, second: &Placed, margin: f32, shallow: f32) -> Option<Axis> {
        let edges = [0, 1, 2].map(|axis| self.edge_gaps(first, second, axis));
        let widest = edges.into_iter().fold(first.face_gaps(second), Vec3A::max).max_element();
        if widest > margin {
            return None;
        }
        let (mut found, mut to_beat) = (None, 3.0 * widest.min(0.0) - shallow);
        for (side, own, other) in [(0, first.root(), second), (1, second.root(), first)] {
            let (apart, reach, before) = (other.center - own.center, own.half + other.half, to_beat);
            let gaps = [-apart - reach, apart - reach].map(|gaps| gaps.to_array());
            for face in bits(own.open.into()).map(|face| face as usize) {
                let (gap, sign) = (gaps[face % 2][face / 2], [-1.0, 1.0][face % 2]);
                let inward = || self.crossings[side].transform.matrix3.col(face / 2) * -sign;
                if gap > to_beat && may_face(other.root(), inward().into()) {
                    (to_beat, found) = (gap, Some(Axis { side, normal: Vec3::AXES[face / 2] * sign }));
                }
            }
            // What comes later must be clearly better, so that the choice does not flicker.
            to_beat += if to_beat > before { shallow / 10.0 } else { 0.0 };
        }
        for (axis, gaps) in edges.into_iter().enumerate() {
            for lane in bits(gaps.cmpgt(Vec3A::splat(to_beat)).bitmask()).map(|lane| lane as usize) {
                let across = Vec3A::AXES[lane].cross(self.crossings[1].transform.matrix3.col(axis));
                let normal =
                    across * self.edge_scales[axis][lane].copysign(across.dot(second.center - first.root().center));
                let inward = self.crossings[0].transform.matrix3 * -normal;
                if gaps[lane] > to_beat
                    && allows(first.root(), normal.into(), LEVEL)
                    && allows(second.root(), inward.into(), LEVEL)
                {
                    (to_beat, found) = (gaps[lane], Some(Axis { side: 0, normal: normal.into() }));
                }
            }
        }
        found
    }
}

#[inline]
fn allows(leaf: &Node, normal: Vec3, noise: f32) -> bool {
    Patch::faces_towards(normal, noise) & !leaf.open == 0
}

/// Whether a box may rest against a face that lies in this direction. One in the middle of a floor has no rim to lean on.
#[inline]
fn may_face(leaf: &Node, direction: Vec3) -> bool {
    let has_rim = || leaf.open & !(3 << (2 * direction.abs().max_position())) != 0;
    allows(leaf, direction, LEANING) && (has_rim() || allows(leaf, direction, LEVEL))
}

/// The patch without the [`RIM`] of the face that has this normal.
#[inline]
fn cut_back(leaf: &Node, normal: Vec3) -> Patch {
    let rim = Vec3::from(leaf.half * 0.3).min(Vec3::splat(RIM)) * (1.0 - Vec3::AXES[normal.abs().max_position()]);
    let open = |side: u8| Vec3::from([0, 2, 4].map(|face| f32::from(leaf.open >> (face + side) & 1)));
    let patch = leaf.patch();
    Patch { mins: patch.mins + rim * open(0), maxs: patch.maxs - rim * open(1), ..patch }
}

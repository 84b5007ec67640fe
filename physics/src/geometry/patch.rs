//! A box of solid that knows which of its faces are open.

use esker_voxel::Face;
use glam::{BVec3, Vec3};
use parry3d::bounding_volume::Aabb;

/// Each face is either wholly open, or wholly covered by more solid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Patch {
    pub mins: Vec3,
    pub maxs: Vec3,
    /// Bit `face as u8` is set if that face is open.
    pub open: u8,
}

impl Patch {
    /// A box that stands alone.
    pub fn alone(bounds: Aabb) -> Self {
        Self { mins: bounds.mins, maxs: bounds.maxs, open: 0b11_1111 }
    }

    pub fn bounds(&self) -> Aabb {
        Aabb::new(self.mins, self.maxs)
    }

    #[inline]
    pub fn is_open(&self, face: Face) -> bool {
        self.open >> face as u8 & 1 == 1
    }

    #[inline]
    pub(super) fn center(&self) -> Vec3 {
        (self.mins + self.maxs) * 0.5
    }

    #[inline]
    pub(super) fn half_extents(&self) -> Vec3 {
        (self.maxs - self.mins) * 0.5
    }

    #[inline]
    pub(super) fn closest_point(&self, point: Vec3) -> Vec3 {
        point.max(self.mins).min(self.maxs)
    }

    /// Its furthest corner in a direction.
    #[inline]
    pub(super) fn support(&self, direction: Vec3) -> Vec3 {
        Vec3::select(direction.cmpgt(Vec3::ZERO), self.maxs, self.mins)
    }

    /// The faces that a direction leaves through, as in `open`. Components up to `noise` count as zero.
    #[inline]
    pub(super) fn faces_towards(direction: Vec3, noise: f32) -> u8 {
        let pair = |part: f32| u8::from(part < -noise) | u8::from(part > noise) << 1;
        pair(direction.x) | pair(direction.y) << 2 | pair(direction.z) << 4
    }

    /// Whether the whole solid can have this normal here: each component above `noise` leaves through an open face.
    #[inline]
    pub(super) fn allows(&self, normal: Vec3, noise: f32) -> bool {
        Self::faces_towards(normal, noise) & !self.open == 0
    }

    /// The nearest normal that it allows, if there is one.
    pub(super) fn nearest_allowed(&self, normal: Vec3) -> Option<Vec3> {
        let covered = Self::faces_towards(normal, 0.0) & !self.open;
        let kept = Vec3::select(BVec3::new(covered & 3 != 0, covered & 12 != 0, covered & 48 != 0), Vec3::ZERO, normal);
        (kept.length_squared() > 1e-4).then(|| kept.normalize())
    }

    /// How far `bounds` is beyond each face, in the order of [`Face::ALL`].
    #[inline]
    pub(super) fn face_gaps(&self, bounds: &Aabb) -> [f32; 6] {
        let (below, above) = (self.mins - bounds.maxs, bounds.mins - self.maxs);
        [below.x, above.x, below.y, above.y, below.z, above.z]
    }

    /// The open face that `bounds` is furthest beyond, and by how much.
    #[inline]
    pub(super) fn best_open_face(&self, bounds: &Aabb) -> Option<Separation> {
        let (mut gap, mut best) = (f32::MIN, None);
        for (face, beyond) in Face::ALL.into_iter().zip(self.face_gaps(bounds)) {
            if self.is_open(face) && beyond > gap {
                (gap, best) = (beyond, Some(face));
            }
        }
        best.map(|face| Separation { gap, normal: face.normal().as_vec3() })
    }

    /// The face that `bounds` is furthest beyond, open or not.
    #[inline]
    pub(super) fn best_face(&self, bounds: &Aabb) -> Separation {
        let lost = Separation { gap: f32::MIN, normal: Vec3::Y };
        Self::alone(self.bounds()).best_open_face(bounds).unwrap_or(lost)
    }

    /// Visits it as it is when it reaches `below` and `above` further. Each axis gets a patch of its own, as one that
    /// grew along two would take in the cell across the corner, which may be air.
    #[inline]
    pub(super) fn continued(self, below: Vec3, above: Vec3, visit: &mut impl FnMut(Self)) {
        if below + above == Vec3::ZERO {
            return visit(self);
        }
        for axis in Vec3::AXES.into_iter().filter(|axis| axis.dot(below + above) > 0.0) {
            visit(Self { mins: self.mins - below * axis, maxs: self.maxs + above * axis, ..self });
        }
    }

    /// The edges between two open faces.
    pub(super) fn convex_edges(self) -> impl Iterator<Item = [Vec3; 2]> {
        let sides =
            (0..3).flat_map(|along| [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]].map(|side| (along, side)));
        sides.filter_map(move |(along, [u, v])| {
            let out = Vec3::AXES[(along + 1) % 3] * u + Vec3::AXES[(along + 2) % 3] * v;
            self.allows(out, 0.0).then(|| [self.support(out), self.support(out + Vec3::AXES[along])])
        })
    }
}

/// How far apart a patch and a shape are along a direction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Separation {
    /// It is negative for an overlap.
    pub gap: f32,
    /// From the patch to the shape.
    pub normal: Vec3,
}

impl Separation {
    #[inline]
    pub fn wider(self, other: Self) -> Self {
        if other.gap > self.gap { other } else { self }
    }
}

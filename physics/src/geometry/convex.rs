//! A convex shape posed in a grid's frame, and how far it is from a patch.

use glam::{Mat3, Vec3};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::details::contact_support_map_support_map_with_params;
use parry3d::query::gjk::{GJKResult, VoronoiSimplex};
use parry3d::shape::{Cuboid, Shape, SupportMap, TypedShape};

use super::patch::{Patch, Separation};
use super::volume::VolumeCollider;

/// A grid's own face is the normal unless another axis separates by this much more, in metres.
pub(super) const FACE_BIAS: f32 = 0.002;

#[derive(Clone, Copy)]
pub(super) enum Convex<'a> {
    Ball {
        center: Vec3,
        radius: f32,
    },
    Capsule {
        ends: [Vec3; 2],
        radius: f32,
    },
    Cuboid(Oriented),
    /// A hull, a cylinder or a cone.
    General(General<'a>),
}

/// A box at any rotation.
#[derive(Clone, Copy)]
pub(super) struct Oriented {
    pub center: Vec3,
    pub axes: [Vec3; 3],
    pub half: Vec3,
}

#[derive(Clone, Copy)]
pub(super) struct General<'a> {
    pub shape: &'a dyn Shape,
    support: &'a dyn SupportMap,
    pub pose: Pose,
}

impl<'a> Convex<'a> {
    /// `None` if the shape is not convex.
    #[inline]
    pub fn new(shape: &'a dyn Shape, pose: &Pose) -> Option<Self> {
        let center = pose.translation;
        Some(match shape.as_typed_shape() {
            TypedShape::Ball(ball) => Self::Ball { center, radius: ball.radius },
            TypedShape::Capsule(capsule) => {
                Self::Capsule { ends: [pose * capsule.segment.a, pose * capsule.segment.b], radius: capsule.radius }
            }
            TypedShape::Cuboid(cuboid) => {
                let Mat3 { x_axis, y_axis, z_axis } = Mat3::from_quat(pose.rotation);
                Self::Cuboid(Oriented { center, axes: [x_axis, y_axis, z_axis], half: cuboid.half_extents })
            }
            _ => Self::General(General { shape, support: shape.as_support_map()?, pose: *pose }),
        })
    }

    #[inline]
    pub fn translated(mut self, by: Vec3) -> Self {
        match &mut self {
            Self::Ball { center, .. } | Self::Cuboid(Oriented { center, .. }) => *center += by,
            Self::Capsule { ends, .. } => *ends = ends.map(|end| end + by),
            Self::General(general) => general.pose.translation += by,
        }
        self
    }

    /// The tightest box round it.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        match self {
            Self::Ball { center, radius } => Aabb::new(center - radius, center + radius),
            Self::Capsule { ends: [a, b], radius } => Aabb::new(a.min(*b) - radius, a.max(*b) + radius),
            Self::Cuboid(cuboid) => Aabb::from_half_extents(cuboid.center, cuboid.extents()),
            Self::General(general) => general.shape.compute_aabb(&general.pose),
        }
    }

    /// Its furthest point in a unit direction.
    #[inline]
    pub fn support(&self, direction: Vec3) -> Vec3 {
        match self {
            Self::Ball { center, radius } => center + direction * radius,
            Self::Capsule { ends: [a, b], radius } => {
                (if direction.dot(b - a) > 0.0 { b } else { a }) + direction * radius
            }
            Self::Cuboid(Oriented { center, axes, half }) => {
                (0..3).fold(*center, |point, i| point + axes[i] * half[i].copysign(axes[i].dot(direction)))
            }
            Self::General(general) => general.support.support_point(&general.pose, direction),
        }
    }

    /// How far it is from a patch along a unit normal.
    #[inline]
    pub fn along(&self, patch: &Patch, normal: Vec3) -> Separation {
        Separation { gap: (self.support(-normal) - patch.support(normal)).dot(normal), normal }
    }

    /// The direction that parts it best from a patch that stands alone. The gap is never more than their distance.
    pub fn separation(&self, patch: &Patch) -> Separation {
        let from_point = |point: Vec3, radius: f32| {
            let (normal, distance) = (point - patch.closest_point(point)).normalize_and_length();
            (distance > 1e-5).then_some(Separation { gap: distance - radius, normal })
        };
        match *self {
            Self::Ball { center, radius } => {
                from_point(center, radius).unwrap_or_else(|| patch.best_face(&self.bounds()))
            }
            Self::Capsule { ends, radius } => from_point(ends[0].lerp(ends[1], closest_share(ends, patch)), radius)
                .unwrap_or_else(|| Oriented::of_segment(ends).separations(patch, radius, f32::MAX).0),
            Self::Cuboid(cuboid) => cuboid.separations(patch, 0.0, f32::MAX).0,
            Self::General(general) => {
                let face = patch.best_face(&self.bounds());
                let closest = general.closest(patch, face.normal, f32::MAX);
                closest.map_or(face, |(_, normal)| face.wider(self.along(patch, normal)))
            }
        }
    }
}

impl Oriented {
    /// A box with no thickness.
    pub fn of_segment([a, b]: [Vec3; 2]) -> Self {
        let along = (b - a).normalize_or(Vec3::Y);
        let (u, v) = along.any_orthonormal_pair();
        Self { center: a.midpoint(b), axes: [along, u, v], half: Vec3::X * a.distance(b) / 2.0 }
    }

    #[inline]
    fn extents(&self) -> Vec3 {
        self.axes[0].abs() * self.half.x + self.axes[1].abs() * self.half.y + self.axes[2].abs() * self.half.z
    }

    /// The separating-axis test, for this box grown by `radius`: the best of all axes, and the best that the patch
    /// allows. It ends early, with no allowed axis, on finding a gap above `enough`.
    pub fn separations(&self, patch: &Patch, radius: f32, enough: f32) -> (Separation, Option<Separation>) {
        let bounds = Aabb::from_half_extents(self.center, self.extents() + radius);
        let (mut best, mut allowed) = (patch.best_face(&bounds), patch.best_open_face(&bounds));
        let mut to_beat = allowed.map_or(f32::MIN, |face| face.gap + FACE_BIAS);
        let (offset, patch_half) = (self.center - patch.center(), patch.half_extents());
        let mut is_enough = |axis: Vec3, own_extent: f32| {
            let length_squared = axis.length_squared();
            if length_squared < 1e-6 {
                return false;
            }
            let (apart, scale) = (axis.dot(offset), length_squared.sqrt().recip());
            let gap = (apart.abs() - axis.abs().dot(patch_half) - own_extent) * scale - radius;
            if gap > best.gap.min(to_beat) {
                let found = Separation { gap, normal: axis * scale.copysign(apart) };
                best = best.wider(found);
                if gap > to_beat && patch.allows(found.normal, 1e-5) {
                    (to_beat, allowed) = (gap, Some(found));
                }
            }
            gap > enough
        };
        let (axes, half) = (self.axes, self.half);
        let parted = (0..3).any(|i| is_enough(axes[i], half[i]))
            || (0..3).any(|i| {
                let (edge, j, k) = (axes[i], (i + 1) % 3, (i + 2) % 3);
                let extents = axes[k].abs() * half[j] + axes[j].abs() * half[k];
                is_enough(Vec3::new(0.0, -edge.z, edge.y), extents.x)
                    || is_enough(Vec3::new(edge.z, 0.0, -edge.x), extents.y)
                    || is_enough(Vec3::new(-edge.y, edge.x, 0.0), extents.z)
            });
        (best, allowed.filter(|_| !parted))
    }

    /// The corners of the face that looks most nearly in a direction, in order round it.
    #[inline]
    pub fn face_towards(&self, direction: Vec3) -> [Vec3; 4] {
        let alignment = Vec3::from_array(self.axes.map(|axis| axis.dot(direction)));
        let i = alignment.abs().max_position();
        let middle = self.center + self.axes[i] * self.half[i].copysign(alignment[i]);
        let [u, v] = [(i + 1) % 3, (i + 2) % 3].map(|side| self.axes[side] * self.half[side]);
        [middle + u + v, middle - u + v, middle - u - v, middle + u - v]
    }
}

impl General<'_> {
    /// The patch's nearest or deepest point and the normal there, if the gap is below `limit`. The search starts from
    /// the normal `guess`.
    pub fn closest(&self, patch: &Patch, guess: Vec3, limit: f32) -> Option<(Vec3, Vec3)> {
        let (center, half) = (patch.center(), patch.half_extents());
        let (pose, block, simplex) =
            (self.pose.append_translation(-center), Cuboid::new(half), &mut VoronoiSimplex::new());
        match contact_support_map_support_map_with_params(&pose, &block, self.support, limit, simplex, Some(guess)) {
            GJKResult::ClosestPoints(point, _, normal) => {
                // Away from the box's sides, a sideways part of the normal is rounding error.
                let exact = Vec3::select(point.abs().cmplt(half - 1e-3), Vec3::ZERO, normal);
                Some((point + center, exact.try_normalize().unwrap_or(normal)))
            }
            _ => None,
        }
    }
}

/// How far along a segment, from 0 to 1, it comes nearest to a patch.
pub(super) fn closest_share([a, b]: [Vec3; 2], patch: &Patch) -> f32 {
    // The slope of the squared distance only rises, and is straight between the planes of the faces.
    let along = b - a;
    let slope = |share: f32| {
        let point = a + along * share;
        (point - patch.closest_point(point)).dot(along)
    };
    let (mut low, mut high) = ((0.0, slope(0.0)), (1.0, slope(1.0)));
    if low.1 >= 0.0 || high.1 <= 0.0 {
        return if low.1 >= 0.0 { 0.0 } else { 1.0 };
    }
    for share in [patch.mins, patch.maxs].into_iter().flat_map(|corner| ((corner - a) / along).to_array()) {
        if share > low.0 && share < high.0 {
            let here = (share, slope(share));
            *(if here.1 < 0.0 { &mut low } else { &mut high }) = here;
        }
    }
    low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1)
}

/// A point well inside a convex shape or a volume, in its own frame.
pub(crate) fn core_point(shape: &dyn Shape) -> Vec3 {
    if let Some(volume) = VolumeCollider::of(shape) {
        return volume.shape().core();
    }
    shape
        .as_convex_polyhedron()
        .map_or(Vec3::ZERO, |hull| hull.points().iter().sum::<Vec3>() / hull.points().len() as f32)
}

//! The points at which a convex shape touches one patch.

use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::shape::PolygonalFeature;
use smallvec::SmallVec;

use super::convex::{Convex, FACE_BIAS, General, Oriented, closest_share};
use super::patch::{Patch, Separation};

/// An overlap of up to this many metres is one that a resting body may have.
pub(super) const SHALLOW: f32 = 0.02;
/// The gap that a hull is lifted to, so that finding its normal needs no search for the depth.
const CLEARANCE: f32 = 0.005;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    /// Where it is on the grid.
    pub at: Vec3,
    /// From the grid to the shape.
    pub normal: Vec3,
    /// It is negative for an overlap.
    pub gap: f32,
}

pub(super) type Points = SmallVec<[Point; 16]>;

type Polygon = SmallVec<[Vec3; 8]>;

/// Finds where a shape touches patches.
pub(super) struct Toucher<'a> {
    pub shape: &'a Convex<'a>,
    pub bounds: Aabb,
    /// The widest gap that counts as touching.
    pub margin: f32,
    /// The normals that the pair had in the last step.
    pub last_normals: &'a [Vec3],
}

impl Toucher<'_> {
    /// Adds the points, if any is within the margin. Those further off let the solver see a turning body's far end come.
    #[inline]
    pub fn touch(&self, patch: &Patch, points: &mut Points) {
        match self.shape {
            Convex::Ball { center, radius } => {
                points.extend(ball(patch, *center, *radius).filter(|point| point.gap <= self.margin));
            }
            Convex::Capsule { ends, radius } => self.capsule(patch, *ends, *radius, points),
            Convex::Cuboid(cuboid) => {
                let normal = self.resting_face(patch).or_else(|| {
                    let (best, allowed) = cuboid.separations(patch, 0.0, self.margin);
                    allowed.filter(|allowed| is_credible(allowed, &best))
                });
                if let Some(Separation { normal, .. }) = normal {
                    clip(patch, normal, &cuboid.face_towards(-normal), points);
                }
            }
            Convex::General(general) => self.general(patch, general, points),
        }
    }

    /// The open face that the shape lies on, when that is plain without a search.
    #[inline]
    fn resting_face(&self, patch: &Patch) -> Option<Separation> {
        let face = patch.best_open_face(&self.bounds).filter(|face| face.gap > -SHALLOW)?;
        let is_over_face = || {
            let lowest = self.shape.support(-face.normal);
            (lowest - patch.closest_point(lowest)) * (1.0 - face.normal.abs()) == Vec3::ZERO
        };
        (patch.open.is_power_of_two() || is_over_face()).then_some(face)
    }

    /// A capsule is the balls along its segment. Those at its ends, the nearest one, and those at the rim of the face
    /// or edge that it lies along are enough.
    fn capsule(&self, patch: &Patch, ends: [Vec3; 2], radius: f32, points: &mut Points) {
        let ([a, b], nearest) = (ends, closest_share(ends, patch));
        let center = |share: f32| a + (b - a) * share;
        let (away, distance) = (center(nearest) - patch.closest_point(center(nearest))).normalize_and_length();
        if distance - radius > self.margin {
            return;
        }
        if distance <= 1e-5 {
            let (best, allowed) = Oriented::of_segment(ends).separations(patch, radius, self.margin);
            if let Some(Separation { normal, .. }) = allowed.filter(|allowed| is_credible(allowed, &best)) {
                clip(patch, normal, &ends.map(|end| end - normal * radius), points);
            }
            return;
        }
        let (mut first, mut last) = (0.0f32, 1.0f32);
        for axis in (0..3).filter(|axis| away[*axis].abs() < 0.05 && a[*axis] != b[*axis]) {
            let [low, high] = [patch.mins, patch.maxs].map(|corner| (corner[axis] - a[axis]) / (b[axis] - a[axis]));
            (first, last) = (first.max(low.min(high)), last.min(low.max(high)));
        }
        let between = [nearest, first, last].into_iter().filter(|share| *share > 0.0 && *share < 1.0);
        points.extend([0.0, 1.0].into_iter().chain(between).filter_map(|share| ball(patch, center(share), radius)));
    }

    fn general(&self, patch: &Patch, general: &General, points: &mut Points) {
        let Some((found, nearest)) = self
            .resting_face(patch)
            .map(|face| (face, None))
            .or_else(|| self.search(patch, general))
            .filter(|(found, _)| found.gap <= self.margin)
        else {
            return;
        };
        let (Separation { gap, normal }, before) = (found, points.len());
        let lowest = self.shape.support(-normal);
        clip(patch, normal, &general.face_towards(-normal, nearest.map_or(lowest, |nearest| nearest.at)), points);
        // A curved or sloping face may lack the very point that touches.
        if points[before..].iter().all(|point| point.gap > gap + 1e-3) {
            match nearest {
                Some(nearest) => points.push(nearest),
                None => clip(patch, normal, &[lowest], points),
            }
        }
    }

    /// The best normal that the patch allows, and the patch's nearest point if that has about the same normal.
    ///
    /// Last step's normals are the cache: one that still parts the two ends the search, and one that nearly does lifts
    /// the shape clear, so that the cheap search for a distance replaces the dear one for a depth.
    fn search(&self, patch: &Patch, general: &General) -> Option<(Separation, Option<Point>)> {
        let cached = self.last_normals.iter().map(|normal| self.shape.along(patch, *normal));
        let known = cached.fold(patch.best_face(&self.bounds), Separation::wider);
        if known.gap > self.margin {
            return None;
        }
        let lift = if known.gap > -CLEARANCE * 2.0 { (CLEARANCE - known.gap).max(0.0) } else { 0.0 };
        let mut lifted = *general;
        lifted.pose.translation += known.normal * lift;
        let (at, normal) = lifted.closest(patch, known.normal, self.margin + lift)?;
        let best = self.shape.along(patch, normal).wider(known);
        let face = patch.best_open_face(&self.bounds)?;
        let allowed = match patch.nearest_allowed(best.normal).map(|normal| self.shape.along(patch, normal)) {
            Some(slanted) if slanted.gap > face.gap + FACE_BIAS => slanted,
            _ => face,
        };
        let nearest =
            (allowed.normal.dot(normal) > 0.95).then_some(Point { at, normal: allowed.normal, gap: best.gap });
        is_credible(&allowed, &best).then_some((allowed, nearest))
    }
}

/// Whether an allowed normal is this patch's to give. One that is far deeper than the true overlap would fling a body
/// which only brushes the patch through a covered face, where a neighbouring patch holds it.
#[inline]
fn is_credible(allowed: &Separation, best: &Separation) -> bool {
    allowed.gap >= 3.0 * best.gap.min(0.0) - SHALLOW
}

#[inline]
fn ball(patch: &Patch, center: Vec3, radius: f32) -> Option<Point> {
    let at = patch.closest_point(center);
    let away = center - at;
    if !patch.allows(away, 1e-5) {
        return None;
    }
    let distance = away.length();
    if distance > 1e-4 {
        return Some(Point { at, normal: away / distance, gap: distance - radius });
    }
    let Separation { gap, normal } = patch.best_open_face(&Aabb::new(center, center))?;
    Some(Point { at: center - normal * gap, normal, gap: gap - radius })
}

impl General<'_> {
    /// The corners of the face or edge that looks most nearly in a direction. A round face has a corner near `point`.
    fn face_towards(&self, direction: Vec3, point: Vec3) -> Polygon {
        let direction = self.pose.rotation.inverse() * direction;
        // Parry's features have at most four corners, which would tip a hull with a larger face.
        if let Some(hull) = self.shape.as_convex_polyhedron()
            && let Some(face) =
                hull.faces().iter().max_by(|a, b| a.normal.dot(direction).total_cmp(&b.normal.dot(direction)))
        {
            let corners = &hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize..];
            let corners = &corners[..face.num_vertices_or_edges as usize];
            return corners.iter().map(|corner| self.pose * hull.points()[*corner as usize]).collect();
        }
        let mut feature = PolygonalFeature::default();
        if let Some((features, _)) = self.shape.as_polygonal_feature_map() {
            features.local_support_feature_toward(direction, self.pose.inverse_transform_point(point), &mut feature);
        }
        feature.vertices[..feature.num_vertices].iter().map(|corner| self.pose * *corner).collect()
    }
}

/// Adds the corners of the part of a polygon that lies over the patch, seen along `normal`.
#[inline]
pub(super) fn clip(patch: &Patch, normal: Vec3, polygon: &[Vec3], points: &mut Points) {
    let axis = normal.abs().max_position();
    let (up, plane, scale) = (Vec3::AXES[axis], patch.support(normal)[axis], normal[axis].recip());
    // Each corner is slid onto the plane of the patch's face, and keeps its gap in place of that coordinate.
    let flatten = |corner: &Vec3| {
        let gap = (corner.dot(up) - plane) * scale;
        (corner - normal * gap) * (1.0 - up) + up * gap
    };
    let mut corners: Polygon = polygon.iter().map(flatten).collect();
    let spread = Aabb::from_points(corners.iter().copied());
    for side in [(axis + 1) % 3, (axis + 2) % 3] {
        if spread.mins[side] < patch.mins[side] {
            corners = cut(&corners, |corner| corner[side] - patch.mins[side]);
        }
        if spread.maxs[side] > patch.maxs[side] {
            corners = cut(&corners, |corner| patch.maxs[side] - corner[side]);
        }
    }
    for corner in &corners {
        points.push(Point { at: corner * (1.0 - up) + up * plane, normal, gap: corner.dot(up) });
    }
}

/// The part of a polygon where `inside` is not negative.
#[inline]
fn cut(polygon: &[Vec3], inside: impl Fn(Vec3) -> f32) -> Polygon {
    let mut kept = Polygon::new();
    let Some(mut previous) = polygon.last().map(|corner| (*corner, inside(*corner))) else { return kept };
    for (corner, depth) in polygon.iter().map(|corner| (*corner, inside(*corner))) {
        if (depth < 0.0) != (previous.1 < 0.0) {
            kept.push(previous.0 + (corner - previous.0) * (previous.1 / (previous.1 - depth)));
        }
        if depth >= 0.0 {
            kept.push(corner);
        }
        previous = (corner, depth);
    }
    kept
}

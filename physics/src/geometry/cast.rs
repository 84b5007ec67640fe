//! Moves a convex shape or a point in a straight line until it hits a grid or a shape, and tests for overlaps.
//!
//! A shape that leaves a surface, or grazes it, does not hit it.

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::{DefaultQueryDispatcher, QueryDispatcher, Ray, ShapeCastHit, ShapeCastOptions, ShapeCastStatus};
use parry3d::shape::Shape;

use super::contacts::{Points, Toucher};
use super::convex::Convex;
use super::grid::GridShape;
use super::patch::{Patch, Separation};
use super::solid::Solid;

/// A shape that would overlap by less than this many metres only grazes.
pub(super) const GRAZE: f32 = 1e-4;
/// A shape that starts no deeper than this lies on the surface, as a resting body does.
const RESTING: f32 = 0.01;
/// A point that was rounded to millimetres may be this far off the surface that it came from.
pub(super) const ROUNDING: f32 = 1e-3;
/// The sine of the flattest angle at which a shape still approaches a surface.
const PARALLEL: f32 = 1e-5;
/// A long cast is tested in pieces of this many cells, so that it looks only at those near its path.
const PIECE: f32 = 3.0;

impl GridShape {
    /// Whether a convex shape, posed in the grid's frame, overlaps its solid. Touching is not enough.
    pub fn overlaps(&self, shape: &dyn Shape, pose: &Pose) -> bool {
        let Some(shape) = Convex::new(shape, pose) else { return false };
        let mut found = false;
        self.solid_boxes(&shape.bounds(), |patch| found = found || shape.separation(&patch).gap < -GRAZE / 10.0);
        found
    }
}

/// See [`Solid::cast`].
pub(super) fn cast_at_solid(
    solid: &impl Solid,
    shape: &dyn Shape,
    pose: &Pose,
    velocity: Vec3,
    options: ShapeCastOptions,
) -> Option<ShapeCastHit> {
    let cast = Cast::new(Convex::new(shape, pose)?, velocity, options);
    let reach = cast.bounds.loosened(GRAZE);
    let (mut start, end) = crossing(&solid.bounds(), &reach, velocity)?;
    let end = end.min(options.max_time_of_impact);
    let piece = (PIECE * solid.cell_size()).max(reach.extents().min_element()) / cast.speed;
    let mut best: Option<Impact> = None;
    while start <= end && best.is_none_or(|best| best.time >= start) {
        let stop = (start + piece).min(end);
        solid.solid_boxes(&reach.translated(velocity * start).merged(&reach.translated(velocity * stop)), |patch| {
            let impact = cast.against(&patch, best.map_or(end, |best| best.time));
            best = impact.filter(|impact| best.is_none_or(|best| impact.precedes(&best))).or(best);
        });
        if stop >= end || stop <= start {
            break;
        }
        start = stop;
    }
    best.map(|impact| cast.hit(impact, pose))
}

/// As [`Solid::cast`], for two convex shapes.
pub(super) fn cast_at_convex(
    target: &dyn Shape,
    shape: &dyn Shape,
    pose: &Pose,
    velocity: Vec3,
    options: ShapeCastOptions,
) -> Option<ShapeCastHit> {
    if target.as_cuboid().is_some() {
        let cast = Cast::new(Convex::new(shape, pose)?, velocity, options);
        let impact = cast.against(&Patch::alone(target.compute_local_aabb()), options.max_time_of_impact)?;
        return Some(cast.hit(impact, pose));
    }
    let hit = DefaultQueryDispatcher.cast_shapes(pose, velocity, target, shape, options).ok()??;
    let start = || DefaultQueryDispatcher.contact(pose, target, shape, options.target_distance + GRAZE).ok().flatten();
    let leaves = (hit.time_of_impact * velocity.length() < RESTING).then(start).flatten().is_some_and(|contact| {
        contact.dist - options.target_distance > -RESTING && contact.normal1.dot(velocity.normalize_or_zero()) > -1e-3
    });
    (!leaves).then_some(hit)
}

/// The distance and normal at which a ray with a unit direction, in a convex shape's frame, enters that shape.
pub(crate) fn cast_ray_at_convex(shape: &dyn Shape, ray: &Ray, limit: f32) -> Option<(f32, Vec3)> {
    let hit = shape.cast_local_ray_and_get_normal(ray, limit, true)?;
    let height = |distance: f32| shape.distance_to_local_point(ray.point_at(distance), false);
    let leaves = hit.time_of_impact < ROUNDING && {
        let start = height(0.0);
        start > -ROUNDING && height(ROUNDING) > start - 1e-6
    };
    let grazes = shape.as_cuboid().is_some_and(|cuboid| {
        let inside = Aabb::from_half_extents(Vec3::ZERO, cuboid.half_extents - GRAZE);
        crossing(&inside, &Aabb::new(ray.origin, ray.origin), ray.dir).is_none()
    });
    (!leaves && !grazes).then_some((hit.time_of_impact, hit.normal))
}

/// When a moving box overlaps a still one, from time zero on.
#[inline]
pub(crate) fn crossing(still: &Aabb, moving: &Aabb, velocity: Vec3) -> Option<(f32, f32)> {
    let (near, far) = (still.mins - moving.maxs, still.maxs - moving.mins);
    let (mut start, mut end) = (0.0f32, f32::MAX);
    for axis in 0..3 {
        if velocity[axis] != 0.0 {
            let (a, b) = (near[axis] / velocity[axis], far[axis] / velocity[axis]);
            (start, end) = (start.max(a.min(b)), end.min(a.max(b)));
        } else if near[axis] > 0.0 || far[axis] < 0.0 {
            return None;
        }
    }
    (start <= end).then_some((start, end))
}

struct Cast<'a> {
    shape: Convex<'a>,
    /// The shape's bounds, grown by the distance that it is to keep.
    bounds: Aabb,
    velocity: Vec3,
    speed: f32,
    options: ShapeCastOptions,
}

#[derive(Clone, Copy)]
struct Impact {
    time: f32,
    /// It is `None` if the shape starts so deep inside that no face of this patch is the way out.
    normal: Option<Vec3>,
    patch: Patch,
    overlapping: bool,
}

impl Impact {
    fn precedes(&self, other: &Self) -> bool {
        self.time < other.time || self.time == other.time && other.normal.is_none()
    }
}

impl<'a> Cast<'a> {
    fn new(shape: Convex<'a>, velocity: Vec3, options: ShapeCastOptions) -> Self {
        let bounds = shape.bounds().loosened(options.target_distance);
        Self { shape, bounds, velocity, speed: velocity.length(), options }
    }

    fn approaches(&self, normal: Vec3) -> bool {
        normal.dot(self.velocity) < -PARALLEL * self.speed
    }

    fn against(&self, patch: &Patch, limit: f32) -> Option<Impact> {
        // How deep the shape gets behind the faces that it does not move towards.
        let faces = esker_voxel::Face::ALL.into_iter().zip(patch.face_gaps(&self.bounds));
        let passed = faces.filter(|(face, _)| !self.approaches(face.normal().as_vec3()));
        let depth = passed.fold(f32::MAX, |depth, (_, gap)| depth.min(-gap));
        let inner = Aabb::new(self.bounds.mins + GRAZE, self.bounds.maxs - GRAZE);
        let (mut time, end) = crossing(&patch.bounds(), &self.bounds, self.velocity)?;
        if depth < GRAZE || time > limit || crossing(&patch.bounds(), &inner, self.velocity).is_none() {
            return None;
        }
        // Stopping just short keeps the first normal clear of rounding.
        time = (time - RESTING / self.speed).max(0.0);

        // The gap is a convex function of time, so Newton's method never oversteps.
        let mut last: Option<Vec3> = None;
        for _ in 0..32 {
            let shape = self.shape.translated(self.velocity * time);
            let mut found = shape.separation(patch);
            if let Some(along) = last.map(|normal| shape.along(patch, normal)) {
                let is_round = matches!(shape, Convex::Ball { .. } | Convex::Capsule { .. });
                found = if is_round || found.gap > along.gap + GRAZE / 4.0 { found } else { along };
            }
            let gap = found.gap - self.options.target_distance;
            if gap < GRAZE / 4.0 && last.is_none() && time == 0.0 {
                return self.start_in_touch(patch, Separation { gap, ..found }, depth);
            }
            if !self.approaches(found.normal) {
                return None;
            }
            last = Some(found.normal);
            let before = time;
            time += gap.max(0.0) / -found.normal.dot(self.velocity);
            if time > limit.min(end) {
                return None;
            }
            if gap < GRAZE / 4.0 || time == before {
                break;
            }
        }
        // A shape that is sunk a little into a floor meets the covered side of each patch of it.
        let normal = last.filter(|normal| depth > RESTING || patch.allows(*normal, 1e-3))?;
        let allowed = patch.nearest_allowed(normal).filter(|allowed| self.approaches(*allowed));
        Some(Impact { time, normal: allowed.or(Some(normal)), patch: *patch, overlapping: false })
    }

    /// `passing` is how deep the shape gets behind the faces that it does not move towards.
    fn start_in_touch(&self, patch: &Patch, found: Separation, passing: f32) -> Option<Impact> {
        let overlapping = found.gap < -GRAZE;
        let stops_anyway = found.gap < -RESTING && self.options.stop_at_penetration;
        let normal = match patch.allows(found.normal, 1e-3) {
            true => Some(found.normal),
            false => {
                let points = self.points(&self.shape, patch);
                points.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)).map(|point| point.normal)
            }
        };
        let enters = passing > RESTING.min(-2.0 * found.gap) && normal.is_some_and(|normal| self.approaches(normal));
        (stops_anyway || enters).then_some(Impact { time: 0.0, normal, patch: *patch, overlapping })
    }

    fn points(&self, shape: &Convex, patch: &Patch) -> Points {
        let (margin, mut points) = (self.options.target_distance + RESTING, Points::new());
        Toucher { shape, bounds: shape.bounds(), margin, last_normals: &[] }.touch(patch, &mut points);
        points.retain(|point| point.gap <= margin);
        points
    }

    fn hit(&self, Impact { time, normal, patch, overlapping }: Impact, pose: &Pose) -> ShapeCastHit {
        let normal = normal.unwrap_or(-self.velocity.normalize_or(Vec3::NEG_Y));
        let shape = self.shape.translated(self.velocity * time);
        // Where a face or an edge lands flat, the point is the middle of what touches.
        let mut points = self.points(&shape, &Patch::alone(patch.bounds()));
        let nearest = points.iter().fold(f32::MAX, |nearest, point| nearest.min(point.gap));
        points.retain(|point| point.gap <= nearest + GRAZE);
        let point = match points.len() {
            0 => patch.closest_point(shape.support(-normal)),
            count => points.iter().map(|point| point.at).sum::<Vec3>() / count as f32,
        };
        let on_shape = point + normal * self.options.target_distance - self.velocity * time;
        ShapeCastHit {
            time_of_impact: time,
            witness1: point,
            witness2: pose.inverse_transform_point(on_shape),
            normal1: normal,
            normal2: pose.rotation.inverse() * -normal,
            status: if overlapping {
                ShapeCastStatus::PenetratingOrWithinTargetDist
            } else {
                ShapeCastStatus::Converged
            },
            subshape1: 0,
            subshape2: 0,
        }
    }
}

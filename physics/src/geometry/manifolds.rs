//! Gathers a shape's points of contact with a grid into the solver's manifolds: one for each normal, of four points.

use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use parry3d::math::Pose;
use parry3d::query::{ContactManifold, TrackedContact};
use parry3d::shape::PackedFeatureId;
use smallvec::SmallVec;

use super::contacts::{Point, Points, Toucher};
use super::convex::Convex;
use super::solid::Solid;

/// Normals within 5° share a manifold.
const SAME_NORMAL: f32 = 0.9962;
/// A manifold whose normal has turned by less than 25° keeps its impulses.
const SAME_MANIFOLD: f32 = 0.9;
/// Only the deepest manifolds of a pair are kept.
const MOST_MANIFOLDS: usize = 32;
/// A point is compared with this many others to see whether it repeats one, which keeps the cost of a keel linear.
const COMPARED: usize = 32;

/// Points with one normal: a range of the list of all.
struct Group {
    normal: Vec3,
    points: std::ops::Range<usize>,
    manifold: Option<usize>,
}

/// Brings a pair's manifolds up to date. `pose` is the shape's, and the grid is the pair's first unless `flipped`.
pub(super) fn update<M: Default, C: Default + Copy>(
    grid: &impl Solid,
    shape: &Convex,
    pose: &Pose,
    margin: f32,
    flipped: bool,
    manifolds: &mut Vec<ContactManifold<M, C>>,
) {
    let normal_of = |manifold: &ContactManifold<M, C>| if flipped { manifold.local_n2 } else { manifold.local_n1 };
    let mut last_normals: SmallVec<[Vec3; 4]> = SmallVec::new();
    if matches!(shape, Convex::General(_)) {
        last_normals.extend(manifolds.iter().filter(|manifold| !manifold.points.is_empty()).map(normal_of));
    }
    let toucher = Toucher { shape, bounds: shape.bounds(), margin, last_normals: &last_normals };
    let (region, mut points) = (toucher.bounds.loosened(margin), Points::new());
    grid.surface_patches(&region, |patch| {
        if patch.bounds().intersects(&region) {
            toucher.touch(&patch, &mut points);
        }
    });
    if points.is_empty() && manifolds.len() == 1 && manifolds[0].points.is_empty() {
        return;
    }
    gather(&mut points, SAME_NORMAL, pose, margin, flipped, manifolds);
}

/// As [`update`], given the points. Those whose normals have a cosine above `alike` share a manifold.
///
/// Rapier's solver refers to a manifold by its index until a step finds it empty. So none is ever moved, only its
/// points are, and one is dropped no sooner than the update after that which emptied it. Those in use come first.
pub(super) fn gather<M: Default, C: Default + Copy>(
    points: &mut [Point],
    alike: f32,
    pose: &Pose,
    margin: f32,
    flipped: bool,
    manifolds: &mut Vec<ContactManifold<M, C>>,
) {
    let normal_of = |manifold: &ContactManifold<M, C>| if flipped { manifold.local_n2 } else { manifold.local_n1 };
    let mut groups = group(points, alike, margin);
    let in_use = manifolds.iter().take_while(|manifold| !manifold.points.is_empty()).count();
    let mut taken = 0u64;
    for group in &mut groups {
        let mut best = SAME_MANIFOLD;
        for (index, manifold) in manifolds[..in_use].iter().enumerate() {
            let alignment = normal_of(manifold).dot(group.normal);
            if taken >> index & 1 == 0 && alignment > best {
                (best, group.manifold) = (alignment, Some(index));
            }
        }
        taken |= group.manifold.map_or(0, |index| 1 << index);
    }
    // In this order, each group finds its old points at or after its own index.
    groups.sort_by_key(|group| group.manifold.unwrap_or(usize::MAX));
    manifolds.truncate(in_use.max(groups.len()).max(1));
    for (index, group) in groups.iter().enumerate() {
        if index == manifolds.len() {
            manifolds.reserve_exact(1);
            manifolds.push(ContactManifold::new());
        }
        let (manifold, later) = manifolds[index..].split_first_mut().expect("it was just made");
        match group.manifold {
            None => manifold.points.clear(),
            Some(old) if old > index => std::mem::swap(&mut manifold.points, &mut later[old - index - 1].points),
            Some(_) => {}
        }
        fill(manifold, group.normal, &points[group.points.clone()], pose, flipped);
    }
    manifolds[groups.len()..].iter_mut().for_each(|manifold| manifold.points.clear());
}

/// Sorts the points into groups, the deepest first.
fn group(points: &mut [Point], alike: f32, margin: f32) -> SmallVec<[Group; 4]> {
    let (mut groups, mut start) = (SmallVec::new(), 0);
    while groups.len() < MOST_MANIFOLDS
        && let Some(deepest) = best_by(&points[start..], |point| -point.gap)
        && points[start + deepest].gap <= margin
    {
        points.swap(start, start + deepest);
        let (normal, mut end) = (points[start].normal, start + 1);
        for at in start + 1..points.len() {
            if points[at].normal.dot(normal) > alike {
                points.swap(end, at);
                end += 1;
            }
        }
        let kept = reduce(&mut points[start..end], normal, margin);
        groups.push(Group { normal, points: start..start + kept, manifold: None });
        start = end;
    }
    groups
}

#[inline]
fn best_by<T>(items: &[T], score: impl Fn(&T) -> f32) -> Option<usize> {
    let (mut best, mut highest) = (None, f32::MIN);
    for (index, score) in items.iter().map(score).enumerate() {
        if score > highest {
            (best, highest) = (Some(index), score);
        }
    }
    best
}

/// Moves the points worth keeping to the front, and returns how many they are. The first must be the deepest.
fn reduce(points: &mut [Point], normal: Vec3, margin: f32) -> usize {
    let mut count = 1;
    for at in 1..points.len() {
        if points[..count.min(COMPARED)].iter().all(|kept| kept.at.distance_squared(points[at].at) > 1e-7) {
            points.swap(count, at);
            count += 1;
        }
    }
    if count <= 4 {
        return count;
    }
    points[..count].sort_unstable_by(|a, b| a.gap.total_cmp(&b.gap));
    let touching = points[..count].partition_point(|point| point.gap <= margin);
    if touching <= 4 {
        return 4;
    }
    // The widest four. On level ground any point may be the deepest, and it takes a corner to start from.
    let points = &mut points[..touching];
    let middle = points.iter().map(|point| point.at).sum::<Vec3>() / touching as f32;
    let level = points.partition_point(|point| point.gap <= points[0].gap + 1e-4);
    let pick = |points: &mut [Point], score: &dyn Fn(Vec3) -> f32| {
        points.swap(0, best_by(points, |point| score(point.at)).unwrap_or(0));
        points[0].at
    };
    let first = pick(&mut points[..level.max(1)], &|at| at.distance_squared(middle));
    let across = (pick(&mut points[1..], &|at| at.distance_squared(first)) - first).cross(normal);
    pick(&mut points[2..], &|at| (at - first).dot(across));
    pick(&mut points[3..], &|at| (first - at).dot(across));
    4
}

/// Each old point hands its impulses to the nearest new one. Nearness is measured on the shape, so that one which
/// slides keeps its warm start.
fn fill<M, C: Default + Copy>(
    manifold: &mut ContactManifold<M, C>,
    normal: Vec3,
    points: &[Point],
    pose: &Pose,
    flipped: bool,
) {
    let back = pose.rotation.inverse();
    let mut fresh = [(Vec3::ZERO, C::default(), f32::MAX); 4];
    let fresh = &mut fresh[..points.len()];
    for (point, (on_shape, ..)) in points.iter().zip(&mut *fresh) {
        *on_shape = back * (point.at + point.normal * point.gap - pose.translation);
    }
    for old in &manifold.points {
        let was = if flipped { old.local_p1 } else { old.local_p2 };
        let Some(nearest) = best_by(fresh, |(on_shape, ..)| -on_shape.distance_squared(was)) else { continue };
        let (on_shape, data, distance) = &mut fresh[nearest];
        if on_shape.distance_squared(was) < *distance {
            (*data, *distance) = (old.data, on_shape.distance_squared(was));
        }
    }
    manifold.points.clear();
    manifold.points.reserve_exact(points.len());
    manifold.points.extend(points.iter().zip(fresh).map(|(point, (on_shape, data, _))| {
        let unknown = PackedFeatureId::UNKNOWN;
        TrackedContact {
            data: *data,
            ..TrackedContact::flipped(point.at, *on_shape, unknown, unknown, point.gap, flipped)
        }
    }));
    let on_shape = back * -normal;
    (manifold.local_n1, manifold.local_n2) = if flipped { (on_shape, normal) } else { (normal, on_shape) };
}

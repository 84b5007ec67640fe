//! Checks a [`PhysicsShape`] and builds parry's shape for it.

use std::cell::RefCell;
use std::collections::VecDeque;

use glam::Vec3;
use parry3d::shape::SharedShape;

use crate::api::body::PhysicsShape;
use crate::api::error::{Checked, Problem, in_range, invalid, no_longer_than};

pub(super) const MIN_SIZE: f32 = 1e-3;
pub(super) const MAX_SIZE: f32 = 1e4;

/// The names of a shape's fields, for errors.
struct ShapeFields {
    half_height: &'static str,
    radius: &'static str,
    half_extents: &'static str,
    points: &'static str,
    whole: &'static str,
}

macro_rules! shape_fields {
    ($prefix:literal) => {
        ShapeFields {
            half_height: concat!($prefix, ".half_height"),
            radius: concat!($prefix, ".radius"),
            half_extents: concat!($prefix, ".half_extents"),
            points: concat!($prefix, ".points"),
            whole: $prefix,
        }
    };
}

/// Bodies that are alike share one shape. A step reads each body's shape twice, and a shared one is in the CPU's cache.
fn shared(wanted: &PhysicsShape, fields: &ShapeFields) -> Checked<SharedShape> {
    const REMEMBERED: usize = 16;
    thread_local!(static LATEST: RefCell<VecDeque<(PhysicsShape, SharedShape)>> = RefCell::default());
    // Equal hulls may differ in the sign of a zero, and no result may depend on what a thread built before.
    if matches!(wanted, PhysicsShape::ConvexHull { .. }) {
        return shape(wanted, fields);
    }
    LATEST.with_borrow_mut(|latest| {
        if let Some((_, built)) = latest.iter().find(|(known, _)| known == wanted) {
            return Ok(built.clone());
        }
        let built = shape(wanted, fields)?;
        latest.truncate(REMEMBERED - 1);
        latest.push_front((wanted.clone(), built.clone()));
        Ok(built)
    })
}

fn shape(shape: &PhysicsShape, fields: &ShapeFields) -> Checked<SharedShape> {
    let size = |field: &'static str, value: f32| in_range(field, value, MIN_SIZE, MAX_SIZE);
    Ok(match shape {
        PhysicsShape::Capsule { half_height, radius } => {
            SharedShape::capsule_y(size(fields.half_height, *half_height)?, size(fields.radius, *radius)?)
        }
        PhysicsShape::Cylinder { half_height, radius } => {
            SharedShape::cylinder(size(fields.half_height, *half_height)?, size(fields.radius, *radius)?)
        }
        PhysicsShape::Cone { half_height, radius } => {
            SharedShape::cone(size(fields.half_height, *half_height)?, size(fields.radius, *radius)?)
        }
        PhysicsShape::Cuboid { half_extents } => {
            let [x, y, z] = half_extents.to_array().map(|half| size(fields.half_extents, half));
            SharedShape::cuboid(x?, y?, z?)
        }
        PhysicsShape::Sphere { radius } => SharedShape::ball(size(fields.radius, *radius)?),
        PhysicsShape::Voxels => {
            return invalid(fields.whole, Problem::Mismatch("must be convex, and so cannot be Voxels"));
        }
        PhysicsShape::ConvexHull { points } => {
            points.iter().try_for_each(|point| no_longer_than(fields.points, *point, MAX_SIZE).map(drop))?;
            match has_volume(points).then(|| SharedShape::convex_hull(points)).flatten() {
                Some(hull) => hull,
                None => return invalid(fields.points, Problem::NoVolume),
            }
        }
    })
}

/// Whether the points spread along three directions, each square to those before it.
fn has_volume(points: &[Vec3]) -> bool {
    let mut spread: Vec<Vec3> = points.iter().map(|point| *point - points[0]).collect();
    (0..3).all(|_| {
        let longest =
            spread.iter().copied().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default();
        spread.iter_mut().for_each(|point| *point = point.reject_from_normalized(longest.normalize_or_zero()));
        longest.length() >= MIN_SIZE
    })
}

/// The shape of a query.
pub(crate) fn query_shape(query: &PhysicsShape) -> Checked<SharedShape> {
    shape(query, &shape_fields!("shape"))
}

pub(super) fn main_shape(main: &PhysicsShape) -> Checked<SharedShape> {
    shared(main, &shape_fields!("PhysicsBody.shape"))
}

pub(super) fn extra_shape(extra: &PhysicsShape) -> Checked<SharedShape> {
    shared(extra, &shape_fields!("ExtraColliders.shape"))
}

//! Moves a convex shape through a chunk's solid cells: shape casts, overlap tests and tunnelling protection.
//!
//! These read the solidity mask, not parry's `Voxels`, whose casts ignore `target_distance`, stop at the faces
//! between floor voxels, and find deep rock hollow.

use std::ops::ControlFlow;

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::details::{cast_shapes_support_map_support_map, intersection_test_support_map_support_map};
use parry3d::query::{Ray, ShapeCastHit, ShapeCastOptions};
use parry3d::shape::{Shape, SupportMap};

use super::boxes::solid_boxes;
use super::{CHUNK_BOX, Rows};

/// A long cast is tested in pieces of this many metres, so that it looks only at cells near its path.
const PIECE: f32 = 2.0;

/// How deep a fast body may enter terrain before it is stopped. It exceeds the overlap of a resting contact, so the
/// floor that a body slides on never stops it.
const ALLOWED_DEPTH: f32 = 0.015;

/// Whether a shape, with these bounds and this pose in the chunk's frame, overlaps a solid cell.
pub(crate) fn overlaps(rows: &Rows, shape: &dyn SupportMap, bounds: &Aabb, pose: &Pose) -> bool {
    solid_boxes(rows, bounds, |center, block| {
        match intersection_test_support_map_support_map(&pose.append_translation(-center), &block, shape) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    })
    .is_break()
}

/// The first hit of a moving shape. The chunk is the hit's first shape.
pub(crate) fn cast(
    rows: &Rows,
    shape: &dyn SupportMap,
    bounds: &Aabb,
    pose: &Pose,
    velocity: Vec3,
    options: ShapeCastOptions,
) -> Option<ShapeCastHit> {
    let bounds = bounds.loosened(options.target_distance + 1e-3);
    let reachable = CHUNK_BOX.add_half_extents(bounds.half_extents());
    let (mut start, end) = reachable.clip_ray_parameters(&Ray::new(bounds.center(), velocity))?;
    let end = end.min(options.max_time_of_impact);
    let piece = PIECE / velocity.length();
    let mut best: Option<ShapeCastHit> = None;
    while start <= end && best.is_none_or(|hit| hit.time_of_impact > start) {
        let stop = (start + piece).min(end);
        let swept = bounds.translated(velocity * start).merged(&bounds.translated(velocity * stop));
        let _ = solid_boxes(rows, &swept, |center, block| {
            let hit = cast_shapes_support_map_support_map(
                &pose.append_translation(-center),
                velocity,
                &block,
                shape,
                options,
            );
            if let Some(hit) = hit.filter(|hit| best.is_none_or(|best| hit.time_of_impact < best.time_of_impact)) {
                best = Some(ShapeCastHit { witness1: hit.witness1 + center, ..hit });
            }
            ControlFlow::Continue(())
        });
        if stop >= end || stop <= start {
            break;
        }
        start = stop;
    }
    best
}

/// Where a fast body must stop so that it does not pass into terrain.
///
/// The cast uses the largest core of the shape that starts clear of the terrain. The solver already holds whatever
/// overlaps, and the smallest core keeps the body's centre out in any case.
pub(crate) fn stop_fast_body(
    rows: &Rows,
    shape: &dyn Shape,
    pose: &Pose,
    velocity: Vec3,
    duration: f32,
) -> Option<ShapeCastHit> {
    let whole = shape.as_support_map()?;
    let center = shape
        .as_convex_polyhedron()
        .map_or(Vec3::ZERO, |hull| hull.points().iter().sum::<Vec3>() / hull.points().len() as f32);
    let bounds = shape.compute_aabb(pose);
    let options = ShapeCastOptions {
        compute_impact_geometry_on_penetration: false,
        ..ShapeCastOptions::with_max_time_of_impact(duration)
    };
    [(1.0 - ALLOWED_DEPTH / shape.ccd_thickness()).max(0.7), 0.4, 0.02]
        .into_iter()
        .map(|scale| cast(rows, &Core { whole, center, scale }, &bounds, pose, velocity, options))
        .find(|hit| hit.is_none_or(|hit| hit.time_of_impact > 0.0))?
}

/// A shape scaled down about a point inside it.
struct Core<'a> {
    whole: &'a dyn SupportMap,
    center: Vec3,
    scale: f32,
}

impl SupportMap for Core<'_> {
    fn local_support_point(&self, direction: Vec3) -> Vec3 {
        self.center.lerp(self.whole.local_support_point(direction), self.scale)
    }
}

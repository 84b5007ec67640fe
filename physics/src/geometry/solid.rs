//! What a chunk and a volume have in common: a solid that can list its boxes.

use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::sweep_toi::Sweep;
use parry3d::query::{PointProjection, ShapeCastHit, ShapeCastOptions};
use parry3d::shape::Shape;

use super::patch::Patch;

/// Regions and poses are in its own frame, in metres.
pub(crate) trait Solid: Sized {
    /// A box that holds it.
    fn bounds(&self) -> Aabb;

    /// The side of a cell.
    fn cell_size(&self) -> f32;

    /// Visits boxes that together fill the solid cells which `region` touches.
    fn solid_boxes(&self, region: &Aabb, visit: impl FnMut(Patch));

    /// Visits the boxes in `region` that have an open face.
    fn surface_patches(&self, region: &Aabb, visit: impl FnMut(Patch));

    /// Its nearest point.
    fn project(&self, point: Vec3) -> PointProjection {
        let mut nearest = Vec3::INFINITY;
        self.solid_boxes(&self.bounds(), |patch| {
            let on_patch = patch.closest_point(point);
            nearest = if on_patch.distance(point) < nearest.distance(point) { on_patch } else { nearest };
        });
        PointProjection::new(nearest == point, nearest)
    }

    /// The first hit of a convex shape. The solid is the hit's first shape.
    fn cast(&self, shape: &dyn Shape, pose: &Pose, velocity: Vec3, options: ShapeCastOptions) -> Option<ShapeCastHit> {
        super::cast::cast_at_solid(self, shape, pose, velocity, options)
    }

    /// The share of a convex shape's motion that it may make. A `sensor` gets the share at which it first overlaps.
    fn sweep(&self, shape: &dyn Shape, motion: &Sweep, sensor: bool) -> Option<f32> {
        super::sweep::sweep(self, shape, motion, sensor)
    }
}

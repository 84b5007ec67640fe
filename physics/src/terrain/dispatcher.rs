//! Tells Rapier how to test any shape against a [`ChunkShape`], and leaves other pairs to parry.

use glam::Vec3;
use parry3d::math::Pose;
use parry3d::query::details::{NormalConstraints, contact_manifolds_voxels_shape};
use parry3d::query::{
    ClosestPoints, Contact, ContactManifold, ContactManifoldsWorkspace, DefaultQueryDispatcher, NonlinearRigidMotion,
    PersistentQueryDispatcher, QueryDispatcher, ShapeCastHit, ShapeCastOptions, ShapeDistance, ShapeIntersection,
    Unsupported,
};
use parry3d::shape::Shape;

use super::{ChunkShape, Rows, sweep};

#[derive(Clone, Copy)]
pub(crate) struct Dispatcher;

impl Dispatcher {
    /// Whether a convex shape, posed in a chunk's frame, overlaps one of its solid cells.
    pub fn overlaps_solids(rows: &Rows, shape: &dyn Shape, pose: &Pose) -> bool {
        shape.as_support_map().is_some_and(|convex| sweep::overlaps(rows, convex, &shape.compute_aabb(pose), pose))
    }
}

impl QueryDispatcher for Dispatcher {
    fn intersection_test(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
    ) -> Result<ShapeIntersection, Unsupported> {
        let (chunk, other, pose) = match (ChunkShape::of(g1), ChunkShape::of(g2)) {
            (Some(chunk), _) => (chunk, g2, *pos12),
            (_, Some(chunk)) => (chunk, g1, pos12.inverse()),
            _ => return DefaultQueryDispatcher.intersection_test(pos12, g1, g2),
        };
        Ok(ShapeIntersection::new(Self::overlaps_solids(chunk.hull().solids.data.solid_rows(), other, &pose)))
    }

    fn distance(&self, pos12: &Pose, g1: &dyn Shape, g2: &dyn Shape) -> Result<ShapeDistance, Unsupported> {
        DefaultQueryDispatcher.distance(pos12, g1, g2)
    }

    fn contact(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
        prediction: f32,
    ) -> Result<Option<Contact>, Unsupported> {
        DefaultQueryDispatcher.contact(pos12, g1, g2, prediction)
    }

    fn closest_points(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
        max_dist: f32,
    ) -> Result<ClosestPoints, Unsupported> {
        DefaultQueryDispatcher.closest_points(pos12, g1, g2, max_dist)
    }

    /// A chunk is only ever the first shape: the one that stands still.
    fn cast_shapes(
        &self,
        pos12: &Pose,
        velocity12: Vec3,
        g1: &dyn Shape,
        g2: &dyn Shape,
        options: ShapeCastOptions,
    ) -> Result<Option<ShapeCastHit>, Unsupported> {
        let Some(chunk) = ChunkShape::of(g1) else {
            return DefaultQueryDispatcher.cast_shapes(pos12, velocity12, g1, g2, options);
        };
        let convex = g2.as_support_map().ok_or(Unsupported)?;
        Ok(sweep::cast(
            chunk.hull().solids.data.solid_rows(),
            convex,
            &g2.compute_aabb(pos12),
            pos12,
            velocity12,
            options,
        ))
    }

    /// Rapier's tunnelling protection calls this with the fast body first.
    fn cast_shapes_nonlinear(
        &self,
        motion1: &NonlinearRigidMotion,
        g1: &dyn Shape,
        motion2: &NonlinearRigidMotion,
        g2: &dyn Shape,
        start: f32,
        end: f32,
        stop_at_penetration: bool,
    ) -> Result<Option<ShapeCastHit>, Unsupported> {
        let Some(chunk) = ChunkShape::of(g2) else {
            return DefaultQueryDispatcher.cast_shapes_nonlinear(
                motion1,
                g1,
                motion2,
                g2,
                start,
                end,
                stop_at_penetration,
            );
        };
        let [from, to] = [start, end].map(|time| motion2.start.inv_mul(&motion1.position_at_time(time)));
        let velocity = (to.translation - from.translation) / (end - start);
        if velocity.length_squared() < 1e-6 {
            return Ok(None);
        }
        let hit = sweep::stop_fast_body(chunk.hull().solids.data.solid_rows(), g1, &from, velocity, end - start);
        Ok(hit.map(|hit| ShapeCastHit { time_of_impact: start + hit.time_of_impact, ..hit.swapped() }))
    }
}

impl<M: Default + Clone + Send + Sync, C: Default + Copy + Send + Sync> PersistentQueryDispatcher<M, C> for Dispatcher {
    fn contact_manifolds(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
        prediction: f32,
        manifolds: &mut Vec<ContactManifold<M, C>>,
        workspace: &mut Option<ContactManifoldsWorkspace>,
    ) -> Result<(), Unsupported> {
        let (chunk, other, pose, flipped) = match (ChunkShape::of(g1), ChunkShape::of(g2)) {
            (Some(chunk), _) => (chunk, g2, *pos12, false),
            (_, Some(chunk)) => (chunk, g1, pos12.inverse(), true),
            _ => return DefaultQueryDispatcher.contact_manifolds(pos12, g1, g2, prediction, manifolds, workspace),
        };
        let hull = chunk.hull();
        // The keys in parry's memory of a pair count from the shape's bounds, so it is dropped when a swap moves them.
        if manifolds.first_mut().is_some_and(|manifold| *spare(manifold, flipped) != hull.bounds) {
            *workspace = None;
        }
        // Balls take this general route too. Parry's own route for them keeps no workspace, so Rapier takes their
        // manifolds for stable, and panics when a ball rolls onto the next voxel.
        contact_manifolds_voxels_shape(self, &pose, &hull.voxels, other, prediction, manifolds, workspace, flipped);
        manifolds.iter_mut().for_each(|manifold| *spare(manifold, flipped) = hull.bounds);
        Ok(())
    }

    fn contact_manifold_convex_convex(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
        constraints1: Option<&dyn NormalConstraints>,
        constraints2: Option<&dyn NormalConstraints>,
        prediction: f32,
        manifold: &mut ContactManifold<M, C>,
    ) -> Result<(), Unsupported> {
        DefaultQueryDispatcher.contact_manifold_convex_convex(
            pos12,
            g1,
            g2,
            constraints1,
            constraints2,
            prediction,
            manifold,
        )
    }
}

/// The convex shape's part number. It has no parts, so this is free to hold the bounds that the chunk had.
fn spare<M, C>(manifold: &mut ContactManifold<M, C>, flipped: bool) -> &mut u32 {
    if flipped { &mut manifold.subshape1 } else { &mut manifold.subshape2 }
}

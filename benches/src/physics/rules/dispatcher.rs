//! Keeps the Rapier peers from panicking when a ball rolls from one voxel to the next.

use rapier3d::math::{Pose, Vector};
use rapier3d::parry::query::details::{NormalConstraints, contact_manifolds_voxels_shape_shapes};
use rapier3d::parry::query::{
    ClosestPoints, Contact, ContactManifold, ContactManifoldsWorkspace, DefaultQueryDispatcher as Parry,
    NonlinearRigidMotion, PersistentQueryDispatcher, QueryDispatcher, ShapeCastHit, ShapeCastOptions, ShapeDistance,
    ShapeIntersection, Unsupported,
};
use rapier3d::parry::shape::{Shape, ShapeType};

type Answer<T> = Result<T, Unsupported>;

/// Parry's own dispatcher, except that a ball meets voxels by the route that other convex shapes take.
pub struct BallSafe;

impl QueryDispatcher for BallSafe {
    fn intersection_test(&self, pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> Answer<ShapeIntersection> {
        Parry.intersection_test(pose, a, b)
    }

    fn distance(&self, pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> Answer<ShapeDistance> {
        Parry.distance(pose, a, b)
    }

    fn contact(&self, pose: &Pose, a: &dyn Shape, b: &dyn Shape, prediction: f32) -> Answer<Option<Contact>> {
        Parry.contact(pose, a, b, prediction)
    }

    fn closest_points(&self, pose: &Pose, a: &dyn Shape, b: &dyn Shape, limit: f32) -> Answer<ClosestPoints> {
        Parry.closest_points(pose, a, b, limit)
    }

    fn cast_shapes(
        &self,
        pose: &Pose,
        velocity: Vector,
        a: &dyn Shape,
        b: &dyn Shape,
        options: ShapeCastOptions,
    ) -> Answer<Option<ShapeCastHit>> {
        Parry.cast_shapes(pose, velocity, a, b, options)
    }

    fn cast_shapes_nonlinear(
        &self,
        motion_a: &NonlinearRigidMotion,
        a: &dyn Shape,
        motion_b: &NonlinearRigidMotion,
        b: &dyn Shape,
        start: f32,
        end: f32,
        stop_at_penetration: bool,
    ) -> Answer<Option<ShapeCastHit>> {
        Parry.cast_shapes_nonlinear(motion_a, a, motion_b, b, start, end, stop_at_penetration)
    }
}

impl<M: Default + Clone + Send + Sync, C: Default + Copy + Send + Sync> PersistentQueryDispatcher<M, C> for BallSafe {
    fn contact_manifolds(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        prediction: f32,
        manifolds: &mut Vec<ContactManifold<M, C>>,
        workspace: &mut Option<ContactManifoldsWorkspace>,
    ) -> Answer<()> {
        match (a.shape_type(), b.shape_type()) {
            (ShapeType::Ball, ShapeType::Voxels) | (ShapeType::Voxels, ShapeType::Ball) => {
                contact_manifolds_voxels_shape_shapes(&Parry, pose, a, b, prediction, manifolds, workspace);
                Ok(())
            }
            _ => Parry.contact_manifolds(pose, a, b, prediction, manifolds, workspace),
        }
    }

    fn contact_manifold_convex_convex(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        normals_a: Option<&dyn NormalConstraints>,
        normals_b: Option<&dyn NormalConstraints>,
        prediction: f32,
        manifold: &mut ContactManifold<M, C>,
    ) -> Answer<()> {
        Parry.contact_manifold_convex_convex(pose, a, b, normals_a, normals_b, prediction, manifold)
    }
}

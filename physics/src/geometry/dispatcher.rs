//! Tells Rapier how to test any shape against a [`GridCollider`] or a [`VolumeCollider`], and leaves other pairs to parry.

use glam::Vec3;
use parry3d::math::Pose;
use parry3d::query::details::NormalConstraints;
use parry3d::query::sweep_toi::Sweep;
use parry3d::query::{
    ClosestPoints, Contact, ContactManifold, ContactManifoldsWorkspace, DefaultQueryDispatcher, NonlinearRigidMotion,
    PersistentQueryDispatcher, QueryDispatcher, ShapeCastHit, ShapeCastOptions, ShapeCastStatus, ShapeDistance,
    ShapeIntersection, Unsupported,
};
use parry3d::shape::Shape;

use super::cast::cast_at_convex;
use super::collider::GridCollider;
use super::convex::Convex;
use super::manifolds;
use super::solid::Solid;
use super::volume::{Other, VolumeCollider};

#[derive(Clone, Copy)]
pub(crate) struct Dispatcher;

/// The grid of a pair, the other shape with its pose in the grid's frame, and whether the grid is the second.
#[inline]
fn grid_first<'a>(
    pos12: &Pose,
    g1: &'a dyn Shape,
    g2: &'a dyn Shape,
) -> Option<(&'a GridCollider, &'a dyn Shape, Pose, bool)> {
    match GridCollider::of(g1) {
        Some(grid) => Some((grid, g2, *pos12, false)),
        None => GridCollider::of(g2).map(|grid| (grid, g1, pos12.inverse(), true)),
    }
}

/// The volume of a pair, the other shape, the volume's pose in that shape's frame, and whether the volume is the first.
#[inline]
fn volume_second<'a>(
    pos12: &Pose,
    g1: &'a dyn Shape,
    g2: &'a dyn Shape,
) -> Option<(&'a VolumeCollider, &'a dyn Shape, Pose, bool)> {
    match VolumeCollider::of(g2) {
        Some(volume) => Some((volume, g1, *pos12, false)),
        None => VolumeCollider::of(g1).map(|volume| (volume, g2, pos12.inverse(), true)),
    }
}

impl QueryDispatcher for Dispatcher {
    fn intersection_test(
        &self,
        pos12: &Pose,
        g1: &dyn Shape,
        g2: &dyn Shape,
    ) -> Result<ShapeIntersection, Unsupported> {
        if let Some((volume, other, pose, _)) = volume_second(pos12, g1, g2) {
            return Ok(ShapeIntersection::new(volume.shape().overlaps(other, &pose)));
        }
        match grid_first(pos12, g1, g2) {
            Some((grid, other, pose, _)) => Ok(ShapeIntersection::new(grid.grid().overlaps(other, &pose))),
            None => DefaultQueryDispatcher.intersection_test(pos12, g1, g2),
        }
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
        Ok(match (Other::of(g1), VolumeCollider::of(g2)) {
            (still, Some(moving)) => still.cast(&moving.shape(), pos12, velocity12, options),
            (Other::Grid(grid), None) => grid.cast(g2, pos12, velocity12, options),
            (Other::Volume(volume), None) => volume.cast(g2, pos12, velocity12, options),
            (Other::Convex(still), None) => cast_at_convex(still, g2, pos12, velocity12, options),
        })
    }

    /// Rapier's tunnelling protection calls this with the fast body first, and reads only the time of the hit.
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
        let motion = || {
            let [from, to] = [start, end].map(|time| motion2.start.inv_mul(&motion1.position_at_time(time)));
            Sweep::from_poses(&from, &to, motion1.local_center)
        };
        let share = match (Other::of(g2), VolumeCollider::of(g1)) {
            (still, Some(moving)) => still.sweep(&moving.shape(), &motion(), stop_at_penetration),
            (Other::Grid(grid), None) => grid.sweep(g1, &motion(), stop_at_penetration),
            (Other::Volume(volume), None) => volume.sweep(g1, &motion(), stop_at_penetration),
            (Other::Convex(_), None) => {
                return DefaultQueryDispatcher.cast_shapes_nonlinear(
                    motion1,
                    g1,
                    motion2,
                    g2,
                    start,
                    end,
                    stop_at_penetration,
                );
            }
        };
        Ok(share.map(|share| ShapeCastHit {
            time_of_impact: start + (end - start) * share,
            witness1: Vec3::ZERO,
            witness2: Vec3::ZERO,
            normal1: Vec3::ZERO,
            normal2: Vec3::ZERO,
            status: ShapeCastStatus::Converged,
            subshape1: 0,
            subshape2: 0,
        }))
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
        // The pair gets no workspace: with one, Rapier would rebuild its whole contact graph in every step.
        if let Some((grid, other, pose, flipped)) = grid_first(pos12, g1, g2)
            && let Some(other) = Convex::new(other, &pose)
        {
            manifolds::update(&**grid.grid(), &other, &pose, prediction, flipped, manifolds);
        } else if let Some((volume, other, pose, flipped)) = volume_second(pos12, g1, g2) {
            Other::of(other).update_manifolds(&volume.shape(), &pose, prediction, flipped, manifolds);
        } else {
            return DefaultQueryDispatcher.contact_manifolds(pos12, g1, g2, prediction, manifolds, workspace);
        }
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

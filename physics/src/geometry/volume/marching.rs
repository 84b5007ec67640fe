//! Moves a volume along a path, in strides too short to pass through anything, until it meets another shape.

use glam::Vec3;
use parry3d::math::Pose;
use parry3d::query::sweep_toi::Sweep;
use parry3d::query::{ShapeCastHit, ShapeCastOptions, ShapeCastStatus};
use parry3d::shape::Shape;

use super::{Other, VolumeShape};
use crate::geometry::cast::GRAZE;
use crate::geometry::solid::Solid;
use crate::geometry::sweep::ALLOWED_DEPTH;

/// It is enough for the smallest voxels at the top speed.
const MOST_STRIDES: f32 = 1024.0;
/// How exactly a cast finds its hit, in metres.
const CAST_ERROR: f32 = 0.002;

/// The share of its `motion`, in the frame of another shape, that a volume may make.
pub(crate) fn sweep_volume(volume: &VolumeShape, motion: &Sweep, other: &dyn Shape) -> Option<f32> {
    let other = Other::of(other);
    // The solver undoes an overlap of less than half a cell.
    let is_fast = travel(volume, motion) > 0.5 * volume.cell_size();
    is_fast.then(|| other.sweep(volume, motion, false))?
}

/// The furthest that a point of the volume moves.
pub(crate) fn travel(volume: &VolumeShape, motion: &Sweep) -> f32 {
    let (bounds, turn) = (volume.bounds(), motion.q2 * motion.q1.inverse());
    let reach = (bounds.mins - motion.local_center).abs().max((bounds.maxs - motion.local_center).abs()).length();
    motion.c1.distance(motion.c2) + reach * 4.0 * turn.xyz().length() / (1.0 + turn.w.abs())
}

impl Other<'_> {
    /// The first share of a path of this `length` at which it `has_met` the volume, or up to `error` metres later.
    fn march(
        &self,
        volume: &VolumeShape,
        length: f32,
        error: f32,
        mut has_met: impl FnMut(f32) -> bool,
    ) -> Option<f32> {
        let strides = (2.0 * length / (self.thickness() + volume.thickness())).ceil().clamp(1.0, MOST_STRIDES);
        let mut met = (1..=strides as u32).map(|stride| stride as f32 / strides).find(|share| has_met(*share))?;
        let mut doubt = strides.recip();
        while doubt * length > error && doubt > f32::EPSILON {
            doubt /= 2.0;
            met -= if has_met(met - doubt) { doubt } else { 0.0 };
        }
        Some(met)
    }

    /// As [`Solid::sweep`], for a volume that moves.
    pub(in crate::geometry) fn sweep(&self, volume: &VolumeShape, motion: &Sweep, sensor: bool) -> Option<f32> {
        let allowed = ALLOWED_DEPTH.min(0.3 * self.thickness().min(volume.thickness()));
        let is_deeper =
            |share: f32, depth: f32| self.any_gap(volume, &motion.transform_at(share), -depth, |gap| gap < -depth);
        // The solver deals with the overlap that it began with. Most paths meet nothing, and never ask for that.
        let mut limit = sensor.then_some(GRAZE);
        self.march(volume, travel(volume, motion), allowed / 2.0, |share| match limit {
            Some(limit) => is_deeper(share, limit),
            None if is_deeper(share, allowed * 2.0 / 3.0) => {
                let mut sunk = allowed / 3.0;
                self.any_gap(volume, &motion.transform_at(0.0), -sunk, |gap| {
                    sunk = sunk.max(-gap);
                    false
                });
                is_deeper(share, *limit.insert(sunk + allowed / 3.0))
            }
            None => false,
        })
    }

    /// As [`Solid::cast`], for a volume that moves.
    pub(in crate::geometry) fn cast(
        &self,
        volume: &VolumeShape,
        pose: &Pose,
        velocity: Vec3,
        options: ShapeCastOptions,
    ) -> Option<ShapeCastHit> {
        if let Self::Convex(shape) = self {
            return volume
                .cast(*shape, &pose.inverse(), pose.rotation.inverse() * -velocity, options)
                .map(ShapeCastHit::swapped);
        }
        let (path, margin) = (velocity * options.max_time_of_impact, options.target_distance - GRAZE);
        let at = |share: f32| pose.append_translation(path * share);
        let has_met = |share: f32| self.any_gap(volume, &at(share), margin, |gap| gap < margin);
        let share = if has_met(0.0) { 0.0 } else { self.march(volume, path.length(), CAST_ERROR, has_met)? };
        let points = self.points(volume, &at(share), margin + 2.0 * CAST_ERROR);
        let point =
            points.iter().filter(|point| point.normal.dot(path) < 0.0).min_by(|a, b| a.gap.total_cmp(&b.gap))?;
        Some(ShapeCastHit {
            time_of_impact: share * options.max_time_of_impact,
            witness1: point.at,
            witness2: at(share).inverse_transform_point(point.at + point.normal * point.gap),
            normal1: point.normal,
            normal2: pose.rotation.inverse() * -point.normal,
            status: ShapeCastStatus::Converged,
            subshape1: 0,
            subshape2: 0,
        })
    }
}

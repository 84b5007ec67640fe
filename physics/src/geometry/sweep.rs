//! Finds where a fast body, moving and turning, must stop so that it does not pass into a grid.

use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use parry3d::query::sweep_toi::Sweep;
use parry3d::shape::Shape;

use super::convex::Convex;
use super::patch::Patch;
use super::solid::Solid;

/// How much deeper than it began a body may get before it is stopped, in metres. It exceeds the overlap of a resting
/// contact, so the floor that a body slides on never stops it.
pub(super) const ALLOWED_DEPTH: f32 = 0.015;
/// How far a point of a turning body may stray from the straight lines that its path is tested along.
const STRAYING: f32 = 0.005;

/// See [`Solid::sweep`].
pub(super) fn sweep(solid: &impl Solid, shape: &dyn Shape, motion: &Sweep, sensor: bool) -> Option<f32> {
    let at = |share: f32| Convex::new(shape, &motion.transform_at(share));
    let start = at(0.0)?;
    // A centred ball turns in place.
    let reach = match start {
        Convex::Ball { .. } => motion.local_center.length(),
        _ => {
            let bounds = shape.compute_local_aabb();
            (bounds.mins - motion.local_center).abs().max((bounds.maxs - motion.local_center).abs()).length()
        }
    };
    let angle = 2.2 * (motion.q2 * motion.q1.inverse()).xyz().length();
    let stages = (angle * (reach / (8.0 * STRAYING)).sqrt()) as u32 + 1;
    let allowed = if sensor { 1e-4 } else { ALLOWED_DEPTH.min(0.3 * shape.ccd_thickness()) };

    let mut sunk = None;
    let (mut from, mut first) = (0.0, start);
    for stage in 1..=stages {
        let to = stage as f32 / stages as f32;
        let last = at(to)?;
        let (bounds, mut stop) = ([first.bounds(), last.bounds()], None::<f32>);
        solid.surface_patches(&bounds[0].merged(&bounds[1]), |patch| {
            let [before, after] = bounds.map(|bounds| patch.face_gaps(&bounds));
            if (0..6).any(|face| before[face].min(after[face]) > -allowed) {
                return;
            }
            let sunk = *sunk.get_or_insert_with(|| if sensor { 0.0 } else { depth_of(solid, &start) });
            let path = Path { at: &at, start, from, first, to, last, sunk, allowed };
            let entry =
                if sensor { path.entry_below(&patch, 0.0).map(|(share, ..)| share) } else { path.entry(&patch) };
            stop = entry.map(|share| stop.map_or(share, |stop| stop.min(share))).or(stop);
        });
        if stop.is_some() {
            // Rapier ignores a stop at the very start.
            return stop.map(|share| share.max(1e-6));
        }
        (from, first) = (to, last);
    }
    None
}

fn depth_of(solid: &impl Solid, shape: &Convex) -> f32 {
    let mut depth = 0.0f32;
    solid.surface_patches(&shape.bounds(), |patch| depth = depth.max(-shape.separation(&patch).gap));
    depth
}

/// A stage of a motion, which turns so little that every point of the shape moves in a nearly straight line.
struct Path<'a, F> {
    at: &'a F,
    /// The shape before the first stage.
    start: Convex<'a>,
    from: f32,
    first: Convex<'a>,
    to: f32,
    last: Convex<'a>,
    /// How deep the shape was in this part when its motion began. The solver deals with that much.
    sunk: f32,
    allowed: f32,
}

impl<'a, F: Fn(f32) -> Option<Convex<'a>>> Path<'a, F> {
    /// Where the shape has just entered the patch, if it would go on to be deeper than is allowed.
    fn entry(&self, patch: &Patch) -> Option<f32> {
        let (share, shape, normal) = self.entry_below(patch, self.sunk)?;
        if patch.allows(normal, 1e-3) {
            return Some(share);
        }
        // It came in through a covered face, so it may have begun sunk in the same surface, in the next part.
        let up = patch.nearest_allowed(normal).or_else(|| Some(patch.best_open_face(&shape.bounds())?.normal))?;
        let sunk = -shape.along(patch, up).gap.max(self.start.along(patch, up).gap);
        if sunk > self.sunk { self.entry_below(patch, sunk).map(|(share, ..)| share) } else { Some(share) }
    }

    /// As [`Self::entry`], for a shape that began this deep. It also gives the shape there, and the patch's normal.
    fn entry_below(&self, patch: &Patch, sunk: f32) -> Option<(f32, Convex<'a>, Vec3)> {
        let (limit, goal) = (-sunk - self.allowed, -sunk - self.allowed / 3.0);
        let (mut share, mut shape, mut normal) = (self.from, self.first, Vec3::ZERO);
        for _ in 0..20 {
            let now = shape.separation(patch);
            let end = self.last.along(patch, now.normal).gap;
            if end >= limit {
                return None;
            }
            normal = now.normal;
            if now.gap <= goal + self.allowed / 6.0 {
                break;
            }
            share += (self.to - share) * (now.gap - goal) / (now.gap - end);
            shape = (self.at)(share)?;
        }
        Some((share, shape, normal))
    }
}

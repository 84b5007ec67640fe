//! Takes a character up steps, and keeps it back from ledges.

use glam::Vec3;

use super::obstacles::{Bump, GRAZING, SKIN};
use super::walk::{FOOTING, RESTING, Slide, Walker};

/// The least that a character moves onto a step, so that there is something under it.
const TOEHOLD: f32 = 0.02;

impl<'a> Walker<'a> {
    /// Where its own walk takes it, and how far it was lifted on the way.
    pub fn walk(&self, start: Vec3, motion: Vec3, footing: Option<&Bump>, stays_down: bool) -> (Slide<'a>, f32) {
        let attempt = |motion: Vec3| {
            let slide = self.slide(start, motion);
            let mut steps = slide.walls.iter().chain(&slide.edge).filter(|wall| self.is_firm(wall));
            let climbed = footing.and_then(|footing| {
                steps.find_map(|step| self.climb(start, motion, slide.at, footing.point.dot(self.up), step))
            });
            climbed.map_or((slide, 0.0), |over| {
                let lift = (over.at - start).dot(self.up).max(0.0);
                (over, lift)
            })
        };
        if !(self.controller.stops_at_ledges && stays_down) || motion == Vec3::ZERO {
            return attempt(motion);
        }
        // At a ledge it goes on along one of the grid's axes, if it can.
        let across = self.level(Vec3::X).try_normalize().unwrap_or(Vec3::Z);
        let mut parts = [motion.project_onto_normalized(across), motion.reject_from_normalized(across)];
        parts.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let is_safe = |(slide, _): &(Slide, f32)| match self.is_over_ground(start) {
            true => self.is_over_ground(slide.at),
            false => self.is_over_ground(slide.at) || self.ground(slide.at, SKIN / 10.0).is_some(),
        };
        [motion].into_iter().chain(parts).map(attempt).find(is_safe).unwrap_or_else(|| attempt(Vec3::ZERO))
    }

    /// From its centre to its lowest point along a direction.
    fn extent(&self, direction: Vec3) -> f32 {
        let local = self.own.pose.rotation.inverse() * direction;
        self.own.shape().as_support_map().map_or(0.0, |shape| shape.local_support_point(local).dot(local))
    }

    /// Whether there is ground within a step below its middle.
    fn is_over_ground(&self, at: Vec3) -> bool {
        let depth = self.extent(-self.up) + self.controller.step_height.max(FOOTING) + 2.0 * SKIN;
        self.obstacles.surface_below(at, depth).is_some()
    }

    /// Whether it is no use pushing. A loose body is firm if it is heavy and has not given way to the last push.
    fn is_firm(&self, wall: &Bump) -> bool {
        let stands_fast = |body: &rapier3d::prelude::RigidBody| {
            let own = self.before.velocity.dot(wall.normal).min(0.0);
            body.mass() * self.gravity.abs() / 2.0 > self.controller.push_force
                && self.before.blocked
                && body.linvel().dot(wall.normal) > own - RESTING
        };
        !self.backend.is_character(wall.part.id) && wall.part.dynamic_body().is_none_or(stands_fast)
    }

    /// Tries the same walk from higher up, and comes down on top. `stopped` is where the walk ended without that.
    fn climb(&self, start: Vec3, motion: Vec3, stopped: Vec3, floor: f32, step: &Bump) -> Option<Slide<'a>> {
        let (up, height) = (self.up, self.controller.step_height);
        let inward = -self.level(step.normal).try_normalize()?;
        let lean = step.normal.dot(up);
        let is_against_it = lean <= GRAZING && (stopped - start).dot(inward) < 1e-3;
        let toehold = TOEHOLD + if step.is_voxel_face() { lean.max(0.0) * height } else { 0.0 };
        let motion = motion + inward * if is_against_it { (toehold - motion.dot(inward)).max(0.0) } else { 0.0 };

        // Rising by just the step's height gets it under a low roof.
        let onto =
            if lean > 1e-3 && step.is_voxel_face() { (start + motion - stopped).dot(inward).max(0.0) } else { 0.0 };
        let (behind, feet) = (self.level(step.point) + inward * (SKIN + onto), start.dot(up) - self.extent(-up));
        let rise_from = |level: f32| {
            let (depth, _) = self.obstacles.surface_below(behind + up * level, level - feet + SKIN)?;
            Some((level - depth - feet + SKIN + 1e-3).clamp(SKIN, height + SKIN))
        };
        let (highest, head) = (floor + height + 2.0 * SKIN, start.dot(up) + self.extent(up));
        let exact = rise_from(highest).or_else(|| rise_from(head.min(highest)));
        exact.into_iter().chain([height]).find_map(|rise| {
            let rise = self.obstacles.cast(start, up, rise).map_or(rise, |ceiling| ceiling.travel);
            let mut over = self.slide(start + up * rise, motion);
            let gain = (over.at - stopped).dot(inward);
            if gain <= (0.1 * (start + motion - stopped).dot(inward)).max(1e-6) {
                return None;
            }
            let top = self.ground(over.at, rise + FOOTING).filter(|top| top.point.dot(up) - floor <= height + SKIN)?;
            over.at -= up * top.travel;
            Some(over)
        })
    }
}

//! Sweeps each projectile's path against everything that it crossed in a step.
//!
//! Rapier sweeps only dynamic projectiles, against where other bodies end up, and never against parked ones or other
//! projectiles. Here each pair is swept in the frame of the target, so it does not matter which of the two moved.

use std::collections::BTreeSet;

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use parry3d::query::{QueryDispatcher, ShapeCastOptions};

use super::kinematics::mobility;
use super::paths::{Before, Starts};
use super::{Backend, Part, Place, Touch, id_in};
use crate::arena::{Id, Key};
use crate::geometry::Dispatcher;

/// A body that moved less than this many metres is found from where it is now.
const SLOW: f32 = 0.25;
/// The gap at which a solid projectile strikes. It is within Rapier's margin, so the next step has the contact.
const GAP: f32 = 0.01;

/// The pairs whose touch [`Backend::note_strike`] recorded, in this step and in the last.
#[derive(Clone, Default)]
pub(super) struct Strikes {
    now: BTreeSet<[Key; 2]>,
    before: BTreeSet<[Key; 2]>,
}

struct Strike {
    projectile: Id,
    target: Id,
    touch: Touch,
    /// The share of the step after which it came.
    time: f32,
    effect: Effect,
    /// Where it struck, from the target's centre of mass, and the target's outward normal there.
    lever: Vec3,
    normal: Vec3,
}

enum Effect {
    /// The projectile goes on.
    Passes,
    /// It is stopped, once moved back by this much. It bounces off a dynamic target at once, and off
    /// another in the next step.
    Stops(Vec3),
    /// Nothing stops a kinematic projectile, so its target gets this impulse.
    Pushes(Vec3),
}

impl Backend {
    pub(super) fn sweep_projectiles(&mut self, starts: &Starts) {
        if !starts.projectiles.is_empty() {
            self.find_strikes(starts).into_iter().for_each(|strike| self.apply_strike(strike));
        }
    }

    /// Records a touch that Rapier has not seen, and may never see. It lasts until a step in which it is not renewed.
    pub(super) fn note_strike(&mut self, touch: Touch, a: Id, b: Id) {
        self.record(touch, a, b, true);
        self.strikes.now.insert([a, b].map(|id| self.objects.key(id)));
    }

    /// After a step, leaves it to Rapier whether the pairs that struck in the one before still touch.
    pub(super) fn review_strikes(&mut self) {
        let Strikes { now, before } = std::mem::take(&mut self.strikes);
        for pair in before.difference(&now) {
            if pair.iter().all(|key| self.objects.get(*key).is_some()) {
                self.contact_graph.doubt(pair[0].id, pair[1].id);
            }
        }
        self.strikes.before = now;
    }

    fn find_strikes(&self, starts: &Starts) -> Vec<Strike> {
        let zone = self.zone(starts.zone);
        let id_at = |index: usize| id_in(zone.bodies[starts.poses[index].0].user_data);
        let before = Before::new(zone, starts);
        let moved_far = starts.poses.iter().enumerate().filter(|(_, (handle, start))| {
            zone.bodies[*handle].translation().distance_squared(start.translation) > SLOW * SLOW
        });
        let fast: Vec<Part> = moved_far.flat_map(|(index, _)| self.parts(id_at(index), zone.origin)).collect();
        let paths: Vec<Aabb> = fast.iter().map(|part| before.swept_bounds(part)).collect();
        let paths = Bvh::from_leaves(BvhBuildStrategy::Binned, &paths);

        let (mut all, mut strikes) = (Vec::new(), Vec::new());
        for projectile in starts.projectiles.iter().map(|index| id_at(*index)) {
            for part in self.parts(projectile, zone.origin) {
                let region = before.swept_bounds(&part).loosened(SLOW + GAP);
                let mut meet = |other: Part| strikes.extend(self.strike(&part, &other, &before));
                paths.intersect_aabb(&region).for_each(|leaf| meet(fast[leaf as usize]));
                self.find_in(zone.origin, &region, meet);
            }
            strikes.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.target.cmp(&b.target)));
            strikes.dedup_by_key(|strike| (strike.target, strike.touch));
            let stop = strikes.iter().position(|strike| matches!(strike.effect, Effect::Stops(_)));
            strikes.truncate(stop.map_or(usize::MAX, |stop| stop + 1));
            all.append(&mut strikes);
        }
        all
    }

    fn strike(&self, part: &Part, other: &Part, before: &Before) -> Option<Strike> {
        let body = part.body?;
        let touch = if part.is_sensor() || other.is_sensor() { Touch::Sensor } else { Touch::Solid };
        let is_stopped = touch == Touch::Solid && body.is_dynamic();
        if part.id == other.id
            || is_stopped && other.body.is_none_or(|target| target.is_fixed()) && !self.is_parked(other.id)
            || !part.collider.collision_groups().test(other.collider.collision_groups())
            || self.joints.keep_apart(part.id, other.id)
        {
            return None;
        }
        let start = before.pose(part);
        let from = before.pose(other).inv_mul(&start);
        let path = other.pose.inverse_transform_point(part.pose.translation) - from.translation;
        let target_distance = if is_stopped { GAP } else { 0.0 };
        let options = ShapeCastOptions { target_distance, ..ShapeCastOptions::with_max_time_of_impact(1.0) };
        let hit = Dispatcher.cast_shapes(&from, path, other.shape(), part.shape(), options).ok()??;
        let time = hit.time_of_impact;
        // The solver has dealt with solids that touched from the start.
        if time == 0.0
            && (touch == Touch::Solid || self.contact_graph.partners(touch, part.id).any(|id| id == other.id))
        {
            return None;
        }
        let goes_deep = -path.dot(hit.normal1) * (1.0 - time) > 2.0 * GAP;
        let effect = match other.body.filter(|target| target.is_dynamic()) {
            _ if touch == Touch::Sensor || !goes_deep => Effect::Passes,
            // Two projectiles each go back to where they met.
            Some(target) if is_stopped && target.is_ccd_enabled() => {
                Effect::Stops((start.translation - part.pose.translation) * (1.0 - time))
            }
            _ if is_stopped => Effect::Stops(other.pose.rotation * path * (time - 1.0)),
            Some(target) => {
                let away = other.pose.rotation * -hit.normal1;
                Effect::Pushes(away * (body.linvel() - target.linvel()).dot(away).max(0.0) * target.mass())
            }
            None => Effect::Passes,
        };
        let (lever, normal) = (other.lever(other.pose * hit.witness1), other.pose.rotation * hit.normal1);
        Some(Strike { projectile: part.id, target: other.id, touch, time, effect, lever, normal })
    }

    /// A game may despawn a projectile as soon as it hears of the hit, so the blow cannot wait for the next step.
    fn bounce(&mut self, projectile: Id, target: Id, lever: Vec3, normal: Vec3) {
        if ![projectile, target].into_iter().all(|id| self.body(id).is_some_and(|(_, body)| body.is_dynamic())) {
            return;
        }
        self.wake(target);
        let (Some((_, shot)), Some((_, struck))) = (self.body(projectile), self.body(target)) else { return };
        let closing = (struck.linvel() + struck.angvel().cross(lever) - shot.linvel()).dot(normal);
        let give = mobility(shot, Vec3::ZERO, normal) + mobility(struck, lever, normal);
        let [own, other] = [projectile, target].map(|id| self.recipe(id).desc.components().body.restitution);
        if closing > 0.0 && give > 0.0 {
            let impulse = normal * (1.0 + own.max(other)) * closing / give;
            self.body_mut(projectile).into_iter().for_each(|shot| shot.apply_impulse(impulse, true));
            if let Some(struck) = self.body_mut(target) {
                struck.apply_impulse(-impulse, true);
                struck.apply_torque_impulse(lever.cross(-impulse), true);
            }
        }
    }

    fn apply_strike(&mut self, Strike { projectile, target, touch, effect, lever, normal, .. }: Strike) {
        match effect {
            Effect::Passes => {}
            Effect::Stops(back) => {
                if let Place::Live { zone, body, .. } = *self.objects[projectile].place() {
                    let zone = self.disturb_zone(zone);
                    zone.teleport(body, zone.bodies[body].position().append_translation(back));
                }
            }
            Effect::Pushes(impulse) => {
                self.wake(target);
                if let Place::Live { zone, body, .. } = *self.objects[target].place() {
                    self.disturb_zone(zone).bodies[body].apply_impulse(impulse, true);
                }
            }
        }
        // Rapier may have stopped it at the target already.
        if touch == Touch::Solid {
            self.bounce(projectile, target, lever, normal);
        }
        if matches!(effect, Effect::Stops(_)) || self.touches_by_shape(projectile, target)[touch as usize] {
            self.note_strike(touch, projectile, target);
        } else {
            self.record(touch, projectile, target, true);
            self.contact_graph.doubt(projectile, target);
        }
    }
}

//! Keeps awake the bodies that a small force, weak gravity or a slow motor is moving.
//!
//! Rapier puts to sleep whatever stays below 0.1 m/s for half a second. A body that is driven gets another half second
//! for as long as it gets anywhere, so piles and stalled motors still sleep.

use glam::Vec3;

use super::{Backend, BodyParams, id_in};
use crate::arena::Id;

/// Under a weaker pull than this, in m/s², a body may still be slow after half a second.
const WEAK: f32 = 2.0;
/// With more drag than this, a body may fall slowly under any gravity.
const THICK: f32 = 10.0;
/// A body that moves more slowly than this, in m/s, gets nowhere.
const CREEP: f32 = 5e-4;

impl BodyParams {
    /// Whether these may make a body move slowly under ordinary gravity.
    pub(super) fn may_drive_gently(&self) -> bool {
        self.force != Default::default() || self.gravity_scale != 1.0 || self.damping.linear > THICK
    }
}

impl Backend {
    /// Before the step.
    pub fn keep_driven_awake(&mut self) {
        let weak = self.gravity != Vec3::ZERO && self.gravity.length() < WEAK;
        if !(self.in_use.gentle_drives || weak || !self.sources.is_empty()) {
            return;
        }
        let awake = self.zones.busy().flat_map(|(_, zone)| zone.awake().map(|body| &zone.bodies[body]));
        let drowsy = awake.filter(|body| {
            let timer = body.activation();
            !timer.sleeping && timer.time_since_can_sleep + 1.5 * self.params.dt >= timer.time_until_sleep
        });
        let drowsy: Vec<Id> = drowsy.filter(|body| body.is_dynamic()).map(|body| id_in(body.user_data)).collect();
        for id in drowsy {
            if self.drifts_freely(id) || self.least_speed(id).is_some_and(|speed| self.has_advanced(id, speed)) {
                self.body_mut(id).into_iter().for_each(|body| body.wake_up(true));
            }
        }
    }

    /// Whether something drives it, and nothing holds it.
    fn drifts_freely(&self, id: Id) -> bool {
        let params = &self.recipe(id).params;
        let torque = Vec3::select(params.locks.rotation.into(), Vec3::ZERO, params.force.torque);
        !self.objects[id].wet
            && self.is_free(id)
            && (torque != Vec3::ZERO || self.pull(id).length() > 1e-5 + CREEP * params.damping.linear)
    }

    /// The speed below which a driven body counts as stalled. `None` if nothing drives it gently.
    fn least_speed(&self, id: Id) -> Option<f32> {
        let (params, pull) = (&self.recipe(id).params, self.pull(id).length());
        let pushed = params.force != Default::default() || pull > 0.0 && (pull < WEAK || params.damping.linear > THICK);
        let motors = self.joints.of(id).filter_map(|joint| self.joints.records[joint].joint().motor);
        let halves = motors.map(|motor| motor.target_velocity.abs() * self.reach(id).min(1.0) / 2.0);
        let speeds = halves.map(|half| if half > 0.0 { half.min(CREEP) } else { CREEP });
        speeds.chain(pushed.then_some(CREEP)).reduce(f32::min)
    }

    /// Whether it has kept up this speed since it was last about to sleep.
    pub(super) fn has_advanced(&mut self, id: Id, speed: f32) -> bool {
        let Some((_, body)) = self.body(id) else { return false };
        let (now, least) = (*body.position(), speed * body.activation().time_until_sleep);
        let object = &self.objects[id];
        let advanced = object.milestone.as_ref().is_none_or(|last| {
            let turn = (now.rotation * last.rotation.inverse()).xyz().length() * 2.0;
            now.translation.distance(last.translation) + turn * object.reach > least
        });
        if advanced {
            self.objects[id].milestone = Some(Box::new(now));
        }
        advanced
    }
}

//! Follows awake joints through a step: the turns of hinges, and the forces on joints that can break.

use std::f32::consts::TAU;

use esker_ecs::prelude::Entity;
use glam::Vec3;
use rapier3d::na::RealField;
use rapier3d::prelude::GenericJoint;

use super::{Backend, offset};
use crate::api::joint::{JointBrokeEvent, JointKind};
use crate::arena::Id;

/// An angle this near to a hinge's limits, in radians, is taken to be at them, rather than a turn away.
const NEAR_LIMIT: f32 = 0.1;

/// A joint before the step, with the velocity that each end would have after it if nothing touched or held it.
pub(crate) struct Watched {
    joint: Id,
    unhindered: [Vec3; 2],
}

/// What a step did to the joints.
#[derive(Default)]
pub(crate) struct JointNews {
    pub broken: Vec<JointBrokeEvent>,
    /// The hinges that turned to another whole radian.
    pub turned: Vec<(Entity, i32)>,
}

impl Backend {
    /// The angle of a hinge that counts its turns, to the nearest radian.
    pub(super) fn hinge_center(&self, joint: Id) -> Option<i32> {
        let record = Some(&self.joints.records[joint]).filter(|record| record.desc.counts_turns())?;
        let JointKind::Revolute { axis } = record.joint().kind else { return None };
        let [first, second] = record.ends.map(|end| self.body(end).map(|(_, body)| *body.rotation()));
        let turn = first?.inverse() * second? * record.joint().rest_rotation.normalize().inverse();
        let turn = if turn.w < 0.0 { -turn } else { turn };
        let angle = 2.0 * RealField::atan2(turn.xyz().dot(axis.normalize()), turn.w);
        let near = match (record.center, record.joint().limits) {
            (Some(center), _) => center as f32,
            (None, Some([min, max])) if !(min - NEAR_LIMIT..=max + NEAR_LIMIT).contains(&angle) => min.midpoint(max),
            _ => angle,
        };
        Some((angle + ((near - angle) / TAU).round() * TAU).round() as i32)
    }

    /// From a joint's first anchor to its second.
    fn span(&self, joint: Id) -> Option<Vec3> {
        let record = &self.joints.records[joint];
        let [(from, first), (to, second)] = [self.body(record.ends[0])?, self.body(record.ends[1])?];
        let anchors = record.joint().anchors;
        Some(second.position() * anchors[1] + offset(to, from) - first.position() * anchors[0])
    }

    /// The force that a joint bore at the end of the last step, on one end or the other.
    pub(super) fn joint_force(&self, joint: Id) -> Vec3 {
        let force = || {
            let (zone, handle) = self.joints.records[joint].live?;
            let live = self.zone(zone).joints.get(handle)?;
            let along =
                |axis: usize| live.impulses[axis] + live.data.limits[axis].impulse + live.data.motors[axis].impulse;
            let local =
                Vec3::new(along(0), along(1), along(2)) * self.params.num_solver_iterations as f32 / self.params.dt;
            Some(match live.data.coupled_axes.is_empty() {
                true => self.zone(zone).bodies[live.body1()].rotation() * (live.data.local_frame1.rotation * local),
                false => self.span(joint)?.normalize_or_zero() * local.length(),
            })
        };
        force().unwrap_or_default()
    }

    /// Just before a step in which time passes.
    pub fn watch_joints(&self) -> Vec<Watched> {
        let awake = self.in_use.watched_joints.then(|| self.awake_bodies()).into_iter().flatten();
        let mut joints: Vec<Id> = awake.flat_map(|body| self.joints.of(body)).collect();
        joints.sort_unstable();
        joints.dedup();
        let unhindered = |end: Id| {
            let (_, body) = self.body(end).filter(|(_, body)| body.is_dynamic())?;
            let pull = self.gravity * body.gravity_scale() + body.user_force() / body.mass();
            Some((body.linvel() + pull * self.params.dt) / (1.0 + self.params.dt * body.linear_damping()))
        };
        let watch = |joint: Id| {
            let record = &self.joints.records[joint];
            (record.center.is_some() || record.joint().break_force.is_some())
                .then(|| Watched { joint, unhindered: record.ends.map(|end| unhindered(end).unwrap_or_default()) })
        };
        joints.into_iter().filter_map(watch).collect()
    }

    /// Just after that step.
    pub fn review_joints(&mut self, watched: Vec<Watched>) -> JointNews {
        let mut news = JointNews::default();
        self.examined += watched.len();
        for Watched { joint, unhindered } in watched {
            let record = &self.joints.records[joint];
            let Some((zone, handle)) = record.live else { continue };
            if let Some(limit) = record.joint().break_force {
                let jolts = (0..2).filter_map(|side| self.jolt(joint, record.ends[side], unhindered[side]));
                let force = self.joint_force(joint).length().max(jolts.reduce(f32::min).unwrap_or(0.0));
                let bodies = record.joint().bodies;
                news.broken.extend((force > limit).then_some(JointBrokeEvent { entity: record.owner, bodies, force }));
            }
            if let Some(center) = self.hinge_center(joint).filter(|center| record.center != Some(*center)) {
                news.turned.push((record.owner, center));
                let data = record.data(Some(center));
                self.joints.records[joint].center = Some(center);
                if let Some(live) = self.disturb_zone(zone).joints.get_mut(handle, false) {
                    live.data = GenericJoint { user_data: live.data.user_data, ..data };
                }
            }
        }
        news
    }

    /// The least mean force that the joint must have given one of its ends in the step.
    ///
    /// Rapier keeps only the impulse of its last substep, which misses most blows. But a body's change of momentum that
    /// no force or contact explains is due to its joints.
    fn jolt(&self, joint: Id, end: Id, unhindered: Vec3) -> Option<f32> {
        let (_, body) = self.body(end).filter(|(_, body)| body.is_dynamic() && !body.is_sleeping())?;
        let contacts = self.contacts(end);
        let pushed: Vec3 = contacts.iter().map(|contact| contact.normal * contact.impulse).sum();
        let mut impulse = (body.linvel() - unhindered) * body.mass() - pushed;
        for contact in &contacts {
            impulse -= impulse.reject_from_normalized(contact.normal).clamp_length_max(contact.impulse.max(0.0));
        }
        let impulse = Vec3::select(self.recipe(end).params.locks.translation.into(), Vec3::ZERO, impulse);
        let borne = match self.joints.records[joint].joint().kind {
            JointKind::Spring { .. } => 0.0,
            JointKind::Rope { length } => {
                let (along, span) = self.span(joint)?.normalize_and_length();
                if span < length - 0.01 { 0.0 } else { impulse.dot(along).abs() }
            }
            _ => impulse.length(),
        };
        Some(borne / self.joints.of(end).count() as f32 / self.params.dt)
    }
}

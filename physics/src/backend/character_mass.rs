//! What passes between a character and dynamic bodies: pushes, and for one with a mass, blows, weight and pulling.

use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use parry3d::query::ShapeCastOptions;

use super::kinematics::mobility;
use super::obstacles::{Bump, SKIN};
use super::walk::{Push, RESTING, Stride, Walker};
use super::{Part, Touch, offset};
use crate::api::error::MAX_SPEED;
use crate::api::joint::JointKind;
use crate::api::touch::Contact;

/// A character that lands more slowly than this, in m/s, only weighs on its ground.
const NUDGE: f32 = 0.05;

impl Walker<'_> {
    /// The impulse that brings a dynamic body up to walking speed, as far as the character's strength goes.
    pub fn push(&self, wall: &Bump) -> Option<Push> {
        let (body, away) = (wall.part.dynamic_body()?, self.level(-wall.normal).try_normalize()?);
        let lag = (self.controller.walk - body.linvel()).dot(away);
        let impulse = (lag * body.mass()).min(self.controller.push_force * self.backend.params.dt);
        (impulse > 0.0).then(|| Push { body: wall.part.id, lever: Vec3::ZERO, amount: away * impulse })
    }

    pub fn weight_on(&self, ground: &Bump) -> Option<Push> {
        let (mass, _) = self.controller.mass.zip(ground.part.dynamic_body())?;
        Some(Push {
            body: ground.part.id,
            lever: ground.part.lever(ground.point),
            amount: self.up * self.gravity * mass,
        })
    }

    /// Ends a fall. A character with a mass strikes its ground, and slides on.
    pub fn land(&self, ground: &Bump, stride: &mut Stride) {
        let relative = stride.state.momentum - self.carrying_velocity(ground, ground.point);
        stride.state.landing_speed = (-stride.state.vertical_speed - relative.dot(self.up)).max(0.0);
        stride.state.momentum = self.controller.mass.map_or(Vec3::ZERO, |_| self.level(relative));
        stride.impulses.extend(self.stamp(ground, stride.state.landing_speed));
    }

    /// The impulse on the ground of a character that meets or leaves it at this speed.
    fn stamp(&self, ground: &Bump, speed: f32) -> Option<Push> {
        let (mass, body) = self.controller.mass.zip(ground.part.dynamic_body()).filter(|_| speed > NUDGE)?;
        let lever = ground.part.lever(ground.point);
        let impulse = speed / (1.0 / mass + mobility(body, lever, self.up));
        Some(Push { body: ground.part.id, lever, amount: -self.up * impulse })
    }

    /// Slows a character that slides over its ground, and lets bodies that are about to hit it knock it back.
    pub fn feel_mass(&self, at: Vec3, footing: Option<&Bump>, stride: &mut Stride) {
        let dt = self.backend.params.dt;
        if let Some(ground) = footing {
            stride.state.momentum = self.level(stride.state.momentum).move_towards(Vec3::ZERO, -self.gravity * dt);
            stride.impulses.extend(self.stamp(ground, self.controller.jump));
        }
        let Some(mass) = self.controller.mass else { return };
        let (own, mut moving) = (self.obstacles.own_at(at), Vec::new());
        self.backend.find_in(self.origin, &own.bounds().loosened(self.backend.top_travel()), |part| {
            let is_awake = part.dynamic_body().is_some_and(|body| !body.is_sleeping());
            moving.extend((is_awake && self.obstacles.stops(&part)).then_some(part));
        });
        moving.sort_by_key(Part::owner);
        let carried = footing.map_or(Vec3::ZERO, |ground| self.carrying_velocity(ground, at));
        for part in moving {
            stride.state.momentum += self.give_way(&part, mass, footing.is_some());
            let velocity = carried + stride.state.momentum + self.up * stride.state.vertical_speed;
            let Some((point, normal, closing)) = self.blow(&own, velocity, &part, footing.is_some()) else { continue };
            let lever = part.lever(point);
            let give = part.dynamic_body().map_or(0.0, |body| mobility(body, lever, normal));
            let impulse = normal * closing / (1.0 / mass + give);
            if give * mass > 1.0 && is_projectile(&part) {
                // It flies on until its sweep stops it, so the character stays for that.
                stride.recoil += if footing.is_some() { self.level(impulse) } else { impulse } / mass;
                continue;
            }
            stride.state.momentum += self.level(impulse / mass);
            if footing.is_none() {
                let speed = stride.state.vertical_speed + impulse.dot(self.up) / mass;
                stride.state.vertical_speed = speed.clamp(-MAX_SPEED, MAX_SPEED);
            }
            stride.impulses.push(Push { body: part.id, lever, amount: -impulse });
        }
    }

    /// The velocity that it gains from a heavier body that the last step stopped at it, as a creeping car is.
    fn give_way(&self, part: &Part, mass: f32, grounded: bool) -> Vec3 {
        let backend = self.backend;
        let touches = || backend.contact_graph.partners(Touch::Solid, self.own.id).any(|other| other == part.id);
        let Some(body) = part.dynamic_body().filter(|body| body.mass() > mass && touches()) else { return Vec3::ZERO };
        let sideways =
            |contact: &Contact| contact.other == part.owner() && contact.normal.dot(self.up).abs() < self.flat_enough;
        let contacts = backend.contacts(self.own.id).into_iter().filter(sideways);
        let impulse = self.level(contacts.map(|contact| contact.normal * contact.impulse).sum());
        let grip =
            if grounded && self.before.momentum == Vec3::ZERO { -self.gravity * mass * backend.params.dt } else { 0.0 };
        impulse.move_towards(Vec3::ZERO, grip) / (mass + body.mass())
    }

    /// Where a part hits the character within this step, the way that it can yield, and the closing speed that way.
    fn blow(&self, own: &Part, velocity: Vec3, part: &Part, grounded: bool) -> Option<(Vec3, Vec3, f32)> {
        let (bounds, center) = (part.bounds(), own.pose.translation);
        let relative = self.backend.velocity_at(part, center.clamp(bounds.mins, bounds.maxs)) - velocity;
        let (direction, speed) = Some(relative.normalize_and_length()).filter(|(_, speed)| *speed > RESTING)?;
        // A light body must not be slowed in mid-air, and can wait until it touches.
        let is_light = part.dynamic_body().zip(self.controller.mass).is_some_and(|(body, mass)| body.mass() < mass);
        let limit = 2.0 * SKIN + if is_light && !is_projectile(part) { 0.0 } else { speed * self.backend.params.dt };
        let hit = part.cast(own.shape(), &own.pose, -direction, ShapeCastOptions::with_max_time_of_impact(limit))?;
        let upward = hit.normal1.dot(self.up);
        if upward >= self.flat_enough || grounded && upward < -self.flat_enough {
            return None;
        }
        let normal = if grounded { self.level(hit.normal1).try_normalize()? } else { hit.normal1 };
        Some((hit.witness1, normal, relative.dot(normal))).filter(|blow| blow.2 > RESTING)
    }

    /// As much of a walking velocity as a character with a mass has the strength for, against its joints.
    pub fn tethered(&self, mut walk: Vec3) -> Vec3 {
        let (backend, dt) = (self.backend, self.backend.params.dt);
        let Some(mass) = self.controller.mass.filter(|_| walk != Vec3::ZERO) else { return walk };
        for id in backend.joints.of(self.own.id) {
            let record = &backend.joints.records[id];
            let (joint, side) = (record.joint(), usize::from(record.ends[0] == self.own.id));
            let Some((origin, other)) = backend.body(record.ends[side]) else { continue };
            let theirs = other.position() * joint.anchors[side];
            let (away, length) =
                (self.own.pose * joint.anchors[1 - side] - theirs - offset(origin, self.origin)).normalize_and_length();
            let (outward, slack, is_rigid) = match joint.kind {
                JointKind::Rope { length: most } => (away, (most - length).max(0.0), true),
                JointKind::Spring { .. } => (away, 0.0, false),
                kind => (walk.normalize_or_zero(), 0.0, !matches!(kind, JointKind::Prismatic { .. })),
            };
            let (direction, share) = self.level(outward).normalize_and_length();
            if share < 1e-3 {
                continue;
            }
            // The two move as one mass, which its strength speeds up and the joint's force holds back.
            let load = if !is_rigid {
                0.0
            } else if other.is_dynamic() {
                other.mass() * share * share
            } else {
                1e20
            };
            let momentum = mass * self.before.velocity.dot(direction) + load * other.linvel().dot(outward) / share;
            let force = self.controller.push_force - backend.joint_force(id).dot(direction).abs();
            let together = ((momentum + force * dt) / (mass + load)).max(0.0);
            if is_rigid || force < 0.0 {
                walk -= direction * (walk.dot(direction) - together - slack / share / dt).max(0.0);
            }
        }
        walk
    }
}

fn is_projectile(part: &Part) -> bool {
    part.body.is_some_and(|body| body.is_ccd_enabled())
}

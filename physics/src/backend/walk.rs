//! Works out one tick of a character's movement with shape casts.
//!
//! Rapier's controller cannot see parked bodies or chunk shapes, and does not lift a capsule up a step as tall as a voxel.

use esker_voxel::WorldPos;
use glam::{Vec3, Vec3Swizzles};
use parry3d::bounding_volume::BoundingVolume;
use parry3d::math::Pose;
use parry3d::query::{Ray, ShapeCastOptions};
// Unlike the standard library's, these functions follow the `enhanced-determinism` feature.
use rapier3d::na::ComplexField;
use rapier3d::prelude::RigidBodyType;

use super::{Backend, Part};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::error::MAX_SPEED;
use crate::arena::Id;

/// The gap that a character keeps. It is within Rapier's contact margin, so the character counts as touching.
const SKIN: f32 = 0.01;
/// The flattest angle, as a cosine, at which a cast still stops a whole skin short.
const GRAZING: f32 = 0.1;
/// How far below its feet the ground still holds a character.
const FOOTING: f32 = 0.05;
/// The least that a character moves onto a step, so that there is something under it.
const TOEHOLD: f32 = 0.03;

/// The outcome of a move, in the zone's frame.
pub(super) struct Stride {
    /// Where to move from. Climbing a step is a jump to here rather than motion, which would fling whatever it touches.
    pub from: Pose,
    pub to: Pose,
    pub state: CharacterState,
    /// Impulses for the dynamic bodies in the way.
    pub pushes: Vec<(Id, Vec3)>,
}

struct Bump<'a> {
    travel: f32,
    point: Vec3,
    normal: Vec3,
    part: Part<'a>,
}

pub(super) struct Walker<'a> {
    backend: &'a Backend,
    origin: WorldPos,
    own: Part<'a>,
    controller: CharacterController,
    /// The least upward part of a normal that the character can stand on.
    flat_enough: f32,
}

impl<'a> Walker<'a> {
    pub fn new(backend: &'a Backend, id: Id, controller: CharacterController) -> Option<Self> {
        let origin = backend.view(id).origin;
        let own = backend.parts(id, origin).next()?;
        Some(Self { backend, origin, own, controller, flat_enough: ComplexField::cos(controller.max_slope) })
    }

    pub fn stride(&self, state: CharacterState, gravity: f32) -> Stride {
        let dt = self.backend.params.dt;
        let start = self.separated(self.own.pose.translation);
        let footing = self.ground(start, FOOTING).filter(|_| state.vertical_speed <= 0.0 && gravity <= 0.0);
        let mut vertical_speed = match footing {
            Some(_) => self.controller.jump,
            None => (state.vertical_speed + gravity * dt).clamp(-MAX_SPEED, MAX_SPEED),
        };

        let motion = self.controller.walk.with_y(0.0) * dt;
        let (mut at, mut walls) = self.slide(start, motion);
        let mut lift = 0.0;
        if let Some(footing) = &footing
            && walls.iter().any(|wall| !is_dynamic(&wall.part))
            && let Some((over, still_there)) = self.climb(start, motion, footing.point.y)
            && (over - at).dot(motion.normalize()) > 1e-3
        {
            (lift, at, walls) = (over.y - start.y, over, still_there);
        }

        let grounded = if footing.is_some() && vertical_speed <= 0.0 {
            let downhill = motion.length() * ComplexField::tan(self.controller.max_slope);
            self.ground(at, FOOTING + downhill).inspect(|ground| at.y -= ground.travel).is_some()
        } else {
            self.fall(&mut at, &mut vertical_speed)
        };
        if let Some(footing) = &footing {
            at = self.carried(at, &footing.part);
        }
        Stride {
            from: self.pose_at(start + Vec3::Y * lift),
            to: self.pose_at(at),
            state: CharacterState { grounded, blocked: !walls.is_empty(), vertical_speed },
            pushes: walls.iter().filter_map(|wall| self.push(wall)).collect(),
        }
    }

    fn pose_at(&self, at: Vec3) -> Pose {
        Pose::from_parts(at, self.own.pose.rotation)
    }

    fn is_obstacle(&self, part: &Part) -> bool {
        part.id != self.own.id
            && !part.collider.is_sensor()
            && part.collider.collision_groups().test(self.own.collider.collision_groups())
    }

    /// What stops a move of `distance` along `direction`, with the skin kept.
    fn cast(&self, from: Vec3, direction: Vec3, distance: f32, ignored: Option<Id>) -> Option<Bump<'a>> {
        let (shape, pose) = (self.own.collider.shape(), self.pose_at(from));
        let bump = self.backend.first_hit(
            self.origin,
            &shape.compute_aabb(&pose),
            direction,
            distance + SKIN / GRAZING,
            |part, limit| {
                let options =
                    ShapeCastOptions { stop_at_penetration: false, ..ShapeCastOptions::with_max_time_of_impact(limit) };
                let hit = (self.is_obstacle(part) && Some(part.id) != ignored)
                    .then(|| part.cast(shape, &pose, direction, options))??;
                let travel = (hit.time_of_impact - SKIN / (-hit.normal1.dot(direction)).max(GRAZING)).max(0.0);
                Some((hit.time_of_impact, Bump { travel, point: hit.witness1, normal: hit.normal1, part: *part }))
            },
        );
        bump.filter(|bump| bump.travel < distance)
    }

    /// Moves out of whatever has come too close. Dynamic bodies are left to the solver, which moves them instead.
    fn separated(&self, mut at: Vec3) -> Vec3 {
        for _ in 0..4 {
            let own = Part { pose: self.pose_at(at), ..self.own };
            let mut nearest = (SKIN / 2.0, Vec3::ZERO);
            self.backend.find_in(self.origin, &own.bounds().loosened(SKIN), |part| {
                if self.is_obstacle(&part) && !is_dynamic(&part) {
                    own.points(&part, SKIN, |_, normal, gap| {
                        nearest = if gap < nearest.0 { (gap, normal) } else { nearest }
                    });
                }
            });
            if nearest.1 == Vec3::ZERO {
                break;
            }
            at += nearest.1 * (SKIN - nearest.0);
        }
        at
    }

    /// A round foot on an edge meets it at a slant, so what counts there is the surface just behind the edge.
    fn can_stand_on(&self, bump: &Bump) -> bool {
        let behind = bump.point - bump.normal.with_y(0.0).normalize_or_zero() * SKIN;
        let surface = || {
            bump.part.collider.shape().cast_ray_and_get_normal(
                &bump.part.pose,
                &Ray::new(behind + Vec3::Y * FOOTING, -Vec3::Y),
                2.0 * FOOTING,
                true,
            )
        };
        bump.normal.y >= self.flat_enough
            || bump.normal.y > GRAZING
                && surface().is_some_and(|hit| hit.time_of_impact > 0.0 && hit.normal.y >= self.flat_enough)
    }

    fn ground(&self, at: Vec3, depth: f32) -> Option<Bump<'a>> {
        self.cast(at, -Vec3::Y, depth, None).filter(|bump| self.can_stand_on(bump))
    }

    /// Walks, up slopes and along walls. Returns where it ends, and the walls that it met.
    fn slide(&self, mut at: Vec3, motion: Vec3) -> (Vec3, Vec<Bump<'a>>) {
        let (mut left, mut walls) = (motion, Vec::new());
        for _ in 0..4 {
            let (direction, distance) = left.normalize_and_length();
            if distance < 1e-5 || left.dot(motion) <= 0.0 {
                break;
            }
            let Some(bump) = self.cast(at, direction, distance, None) else { return (at + left, walls) };
            at += direction * bump.travel;
            left = direction * (distance - bump.travel);
            if bump.normal.y >= self.flat_enough {
                left = left.reject_from_normalized(bump.normal);
            } else {
                left = left.with_y(0.0).reject_from_normalized(bump.normal.with_y(0.0).normalize_or(-direction));
                walls.push(bump);
            }
        }
        (at, walls)
    }

    /// Tries the same walk from a step higher, and comes down on top.
    fn climb(&self, start: Vec3, motion: Vec3, floor: f32) -> Option<(Vec3, Vec<Bump<'a>>)> {
        let height = self.controller.step_height;
        let rise = self.cast(start, Vec3::Y, height, None).map_or(height, |ceiling| ceiling.travel);
        let (over, walls) = self.slide(start + Vec3::Y * rise, motion.clamp_length_min(TOEHOLD));
        let top =
            self.ground(over, rise).filter(|top| top.point.y - floor <= height + SKIN && rise - top.travel > 1e-3)?;
        Some((over - Vec3::Y * top.travel, walls))
    }

    /// Moves up or down for one tick, slipping off what is too steep. Returns whether it landed.
    fn fall(&self, at: &mut Vec3, speed: &mut f32) -> bool {
        let mut left = Vec3::Y * *speed * self.backend.params.dt;
        for _ in 0..3 {
            let (direction, distance) = left.normalize_and_length();
            if distance < 1e-6 {
                return false;
            }
            let Some(bump) = self.cast(*at, direction, distance, None) else {
                *at += left;
                return false;
            };
            *at += direction * bump.travel;
            if *speed < 0.0 && self.can_stand_on(&bump) || *speed > 0.0 && bump.normal.y < -self.flat_enough {
                return std::mem::take(speed) < 0.0;
            }
            left = (direction * (distance - bump.travel)).reject_from_normalized(bump.normal);
        }
        // Wedged between steep faces.
        std::mem::take(speed) < 0.0
    }

    /// Follows a kinematic platform to where this tick's step will put it.
    fn carried(&self, at: Vec3, platform: &Part) -> Vec3 {
        let Some(body) = platform.body.filter(|body| body.is_kinematic() && !body.is_sleeping()) else { return at };
        let next = match body.body_type() {
            RigidBodyType::KinematicVelocityBased => body.predict_position_using_velocity(self.backend.params.dt),
            _ => *body.next_position(),
        };
        let (direction, distance) = (next * body.position().inverse_transform_point(at) - at).normalize_and_length();
        if distance < 1e-6 {
            return at;
        }
        at + direction * self.cast(at, direction, distance, Some(platform.id)).map_or(distance, |bump| bump.travel)
    }

    /// The impulse that brings a dynamic body up to walking speed, as far as the character's strength goes.
    fn push(&self, wall: &Bump) -> Option<(Id, Vec3)> {
        let body = wall.part.body.filter(|body| body.is_dynamic())?;
        let away = (-wall.normal.xz()).try_normalize()?;
        let lag = (self.controller.walk.xz() - body.linvel().xz()).dot(away);
        let impulse = (lag * body.mass()).min(self.controller.push_force * self.backend.params.dt);
        (impulse > 0.0).then(|| (wall.part.id, Vec3::new(away.x, 0.0, away.y) * impulse))
    }
}

fn is_dynamic(part: &Part) -> bool {
    part.body.is_some_and(|body| body.is_dynamic())
}

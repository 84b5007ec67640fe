//! Works out one tick of a character's movement with shape casts, in a frame at the character.
//!
//! Rapier's controller cannot see parked bodies or chunk shapes, and does not lift a capsule up a step as tall as a voxel.
//!
//! The character first makes its own move, among things as they are before the step. Then it drifts: with what it stands
//! on, and with its momentum.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::query::ShapeCastOptions;
// Unlike the standard library's, these functions follow the `enhanced-determinism` feature.
use rapier3d::na::ComplexField;
use smallvec::SmallVec;

use super::medium::Effort;
use super::obstacles::{Bump, GRAZING, Obstacles, SKIN, STILL};
use super::{Backend, Part};
use crate::api::character::{CharacterController, CharacterState, Footing};
use crate::api::error::MAX_SPEED;
use crate::arena::Id;

/// How far below its feet the ground still holds a character.
pub(super) const FOOTING: f32 = 0.05;
/// Ground that is nearer than this to where it should be does not move a character, which could then never sleep.
const SETTLED: f32 = 3e-4;
/// A dynamic body that is slower than this, in m/s, is at rest.
pub(super) const RESTING: f32 = 0.005;

/// An impulse on a dynamic body, or a force, at `lever` from its centre of mass.
#[derive(Clone, Copy)]
pub(super) struct Push {
    pub body: Id,
    pub lever: Vec3,
    pub amount: Vec3,
}

/// The outcome of a move, in the walker's frame.
#[derive(Default)]
pub(super) struct Stride {
    /// Where to move from. Climbing a step is a jump to here rather than motion, which would fling whatever it touches.
    pub from: Vec3,
    pub to: Vec3,
    /// Whether `from` is another place than where it was.
    pub jumps: bool,
    pub state: CharacterState,
    pub impulses: Vec<Push>,
    /// Momentum that it gains once it has moved.
    pub recoil: Vec3,
    /// The force on what it stands on.
    pub weight: Option<Push>,
}

/// Where a walk ends, and what it met.
pub(super) struct Slide<'a> {
    pub at: Vec3,
    pub walls: SmallVec<[Bump<'a>; 2]>,
    /// The first edge that a round foot rode up.
    pub edge: Option<Bump<'a>>,
}

pub(super) struct Walker<'a> {
    pub backend: &'a Backend,
    pub origin: WorldPos,
    pub own: Part<'a>,
    pub obstacles: Obstacles<'a>,
    pub controller: CharacterController,
    pub before: CharacterState,
    pub up: Vec3,
    /// Along `up`.
    pub gravity: f32,
    /// The least upward part of a normal that the character can stand on.
    pub flat_enough: f32,
}

impl<'a> Walker<'a> {
    pub fn new(backend: &'a Backend, origin: WorldPos, own: Part<'a>, up: Vec3, effort: Effort) -> Self {
        let Effort { controller, state, gravity } = effort;
        let speed =
            controller.walk.length() + state.momentum.length() + state.vertical_speed.abs().max(controller.jump);
        let obstacles = Obstacles::new(backend, origin, own, up, speed * backend.params.dt, controller.step_height);
        let flat_enough = ComplexField::cos(controller.max_slope);
        Self { backend, origin, own, obstacles, controller, before: state, up, gravity, flat_enough }
    }

    pub fn stride(&self) -> Stride {
        let (before, dt) = (&self.before, self.backend.params.dt);
        let Some((start, floor)) = self.obstacles.make_room(self.flat_enough) else { return self.crushed() };
        let state =
            CharacterState { momentum: before.momentum, vertical_speed: before.vertical_speed, ..Default::default() };
        let mut stride = Stride { state, ..Stride::default() };

        // One that walks casts for its ground when it has moved, so any point of a level floor will do until then.
        let under = floor.filter(|_| self.controller.walk != Vec3::ZERO).or_else(|| self.ground(start, FOOTING));
        let footing = under.filter(|_| before.vertical_speed <= 0.0 && self.gravity <= 0.0);
        if let Some(ground) = footing.filter(|_| !before.grounded) {
            self.land(&ground, &mut stride);
        }
        stride.state.vertical_speed = match footing {
            Some(_) => self.controller.jump,
            None => (before.vertical_speed + self.gravity * dt).clamp(-MAX_SPEED, MAX_SPEED),
        };
        self.feel_mass(start, footing.as_ref(), &mut stride);
        let stays_down = footing.filter(|_| stride.state.vertical_speed <= 0.0);

        let motion = self.tethered(self.level(self.controller.walk)) * dt;
        let (mut slide, lift) = self.walk(start, motion, footing.as_ref(), stays_down.is_some());
        let mut ground = match stays_down {
            Some(old) if slide.at == start && self.controller.walk == Vec3::ZERO => Some(old),
            Some(_) => self.ground(slide.at, FOOTING + motion.length() * ComplexField::tan(self.controller.max_slope)),
            None => self.fall(&mut slide.at, &mut stride),
        };
        let walked = slide.at != start;
        if let Some(ground) = ground.as_mut().filter(|it| it.travel > SETTLED || walked && it.travel < -SETTLED) {
            slide.at -= self.up * std::mem::take(&mut ground.travel);
        }
        if let Some(left) = under.filter(|_| ground.is_none() && (before.grounded || footing.is_some())) {
            stride.state.momentum += self.carrying_velocity(&left, start);
        }
        stride.to = self.drift(slide.at, ground.as_ref(), &mut stride.state);
        stride.from = start + self.up * lift;
        stride.jumps = stride.from != self.own.pose.translation;
        stride.impulses.extend(slide.walls.iter().filter_map(|wall| self.push(wall)));
        stride.weight = ground.as_ref().and_then(|ground| self.weight_on(ground));
        stride.state = CharacterState {
            grounded: ground.is_some(),
            footing: ground.and_then(|ground| Footing::at(&ground.part, self.origin, ground.point, ground.normal)),
            blocked: !slide.walls.is_empty(),
            velocity: (stride.to - stride.from) / dt,
            stepped_up: lift,
            momentum: (stride.state.momentum + stride.recoil).clamp_length_max(0.999 * MAX_SPEED),
            ..stride.state
        };
        stride
    }

    fn crushed(&self) -> Stride {
        let (at, CharacterState { grounded, footing, .. }) = (self.own.pose.translation, self.before);
        let state = CharacterState { grounded, footing, blocked: true, crushed: true, ..Default::default() };
        Stride { from: at, to: at, state, ..Stride::default() }
    }

    /// Without its upward part.
    pub fn level(&self, vector: Vec3) -> Vec3 {
        vector.reject_from_normalized(self.up)
    }

    /// The normal of the surface just behind the point of a bump. On an edge it is not that of the bump.
    fn surface_behind(&self, bump: &Bump) -> Option<Vec3> {
        let behind = bump.point - self.level(bump.normal).normalize_or_zero() * SKIN;
        self.obstacles.surface_below(behind + self.up * FOOTING, 2.0 * FOOTING).map(|(_, normal)| normal)
    }

    /// A round foot on an edge meets it at a slant, so what counts there is the surface behind the edge.
    fn can_stand_on(&self, bump: &Bump) -> bool {
        let is_flat = |normal: Vec3| normal.dot(self.up) >= self.flat_enough;
        let upward = bump.normal.dot(self.up);
        is_flat(bump.normal)
            || upward > GRAZING && (self.surface_behind(bump).is_some_and(is_flat) || self.is_low_slope(bump))
    }

    /// Whether it is terrain that ends within a step's height. On a planet, the sides of steps lean.
    fn is_low_slope(&self, bump: &Bump) -> bool {
        let (length, uphill) = (self.controller.step_height + SKIN, self.up.reject_from_normalized(bump.normal));
        let ends_along = |axis: Vec3| {
            let beyond = bump.point + axis * length.copysign(uphill.dot(axis)) - bump.normal * SKIN;
            uphill.dot(axis).abs() > uphill.length() / 2.0
                && self.obstacles.surface_below(beyond, length + 2.0).is_some()
        };
        bump.part.body.is_none() && self.up.abs().max_element() < 1.0 && Vec3::AXES.into_iter().any(ends_along)
    }

    pub fn ground(&self, at: Vec3, depth: f32) -> Option<Bump<'a>> {
        self.obstacles.cast(at, -self.up, depth).filter(|bump| self.can_stand_on(bump))
    }

    /// Walks, up slopes and along walls.
    pub fn slide(&self, at: Vec3, motion: Vec3) -> Slide<'a> {
        let (mut slide, mut left) = (Slide { at, walls: SmallVec::new(), edge: None }, motion);
        for _ in 0..4 {
            let (direction, distance) = left.normalize_and_length();
            if distance < STILL.max(1e-4 * motion.length()) || left.dot(motion) <= 0.0 {
                break;
            }
            let Some(bump) = self.obstacles.cast(slide.at, direction, distance) else {
                slide.at += left;
                break;
            };
            slide.at += direction * bump.travel;
            left = direction * (distance - bump.travel);
            if bump.normal.dot(self.up) >= self.flat_enough {
                left = left.reject_from_normalized(bump.normal);
                let is_edge = |bump: &Bump| self.surface_behind(bump).is_some_and(|it| it.dot(bump.normal) < 0.999);
                slide.edge = slide.edge.or_else(|| Some(bump).filter(is_edge));
            } else {
                left = self.level(left).reject_from_normalized(self.level(bump.normal).normalize_or(-direction));
                slide.walls.push(bump);
            }
        }
        slide
    }

    /// Moves up or down for one tick, slipping off what is too steep. Returns what it landed on.
    fn fall(&self, at: &mut Vec3, stride: &mut Stride) -> Option<Bump<'a>> {
        let speed = stride.state.vertical_speed;
        let (mut left, mut last) = (self.up * speed * self.backend.params.dt, None);
        for _ in 0..3 {
            let (direction, distance) = left.normalize_and_length();
            if distance < STILL {
                return None;
            }
            let Some(bump) = self.obstacles.cast(*at, direction, distance) else {
                *at += left;
                return None;
            };
            *at += direction * bump.travel;
            last = Some(Bump { travel: 0.0, ..bump });
            if speed < 0.0 && self.can_stand_on(&bump) || speed > 0.0 && bump.normal.dot(self.up) < -self.flat_enough {
                break;
            }
            left = (direction * (distance - bump.travel)).reject_from_normalized(bump.normal);
        }
        // It has met a floor or a ceiling, or is wedged between steep faces.
        let ground = last.filter(|_| speed < 0.0).inspect(|ground| self.land(ground, stride));
        stride.state.vertical_speed = 0.0;
        ground
    }

    pub fn carrying_velocity(&self, ground: &Bump, at: Vec3) -> Vec3 {
        if ground.part.body.is_none() {
            return Vec3::ZERO;
        }
        let velocity = self.backend.velocity_at(&ground.part, at - self.up * (at - ground.point).dot(self.up));
        if ground.part.dynamic_body().is_some() && velocity.length() < RESTING { Vec3::ZERO } else { velocity }
    }

    fn is_or_rides(&self, part: &Part, platform: &Part) -> bool {
        let options = ShapeCastOptions::with_max_time_of_impact(FOOTING);
        part.id == platform.id
            || self.backend.is_character(part.id)
                && platform.cast(part.shape(), &part.pose, -self.up, options).is_some()
    }

    /// Moves with its momentum and its ground, through whatever is moving the same way.
    fn drift(&self, mut at: Vec3, ground: Option<&Bump>, state: &mut CharacterState) -> Vec3 {
        let velocity = state.momentum + ground.map_or(Vec3::ZERO, |ground| self.carrying_velocity(ground, at));
        let mut left = velocity * self.backend.params.dt;
        for _ in 0..3 {
            let (direction, distance) = left.normalize_and_length();
            if distance < STILL {
                break;
            }
            let comes_along = |part: &Part| {
                state.momentum == Vec3::ZERO && ground.is_some_and(|ground| self.is_or_rides(part, &ground.part))
                    || self.backend.velocity_at(part, at).dot(direction) * self.backend.params.dt > 0.75 * distance
            };
            let Some(bump) = self.obstacles.cast_past(at, direction, distance, comes_along) else { return at + left };
            at += direction * bump.travel;
            left = (direction * (distance - bump.travel)).reject_from_normalized(bump.normal);
            let own = state.momentum + self.up * state.vertical_speed;
            let relative = own - ground.map_or_else(|| self.backend.velocity_at(&bump.part, at), |_| Vec3::ZERO);
            let after = own - bump.normal * relative.dot(bump.normal).min(0.0);
            (state.momentum, state.vertical_speed) = match ground {
                Some(_) => (self.level(after), 0.0),
                None => (self.level(after), after.dot(self.up).clamp(-MAX_SPEED, MAX_SPEED)),
            };
        }
        at
    }
}

impl Footing {
    /// What is at a point of a part's surface, in the frame at `origin`.
    pub(super) fn at(part: &Part, origin: WorldPos, point: Vec3, normal: Vec3) -> Option<Self> {
        match part.body {
            Some(_) => Some(Self::Body(part.owner())),
            None => super::place(origin, point - normal * SKIN).voxel().map(Self::Voxel),
        }
    }
}

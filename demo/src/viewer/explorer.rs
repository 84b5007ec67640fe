//! The user's place in the world: a free eye when flying, a character when walking, or at the controls of a craft.

use std::f32::consts::FRAC_PI_2;

use esker_physics::gravity::AlignWithGravity;
use esker_physics::prelude::*;
use glam::Vec2;

use super::ride::Ride;
use crate::scene::showpiece::{Start, Viewpoint};

const RADIUS: f32 = 0.35;
/// From the middle of the body to the eye.
const EYE: Vec3 = Vec3::new(0.0, 0.7, 0.0);
const WALK_SPEED: f32 = 5.0;
const FLY_SPEED: f32 = 16.0;
const JUMP_SPEED: f32 = 5.5;
const HURRY: f32 = 2.5;
/// The rate per second at which the view swings round behind a craft.
const CHASE: f32 = 4.0;

/// The keys that are held.
#[derive(Clone, Copy, Debug, Default)]
pub struct Steering {
    /// Rightward, upward and forward, each from -1 to 1.
    pub wish: Vec3,
    pub hurry: bool,
}

pub struct Explorer {
    pub entity: Entity,
    /// Radians to the left of -z, and above the horizon.
    heading: Vec2,
    /// What the heading is measured in. Its y is against gravity, and it turns with a craft.
    frame: Quat,
    ride: Option<Ride>,
}

impl Explorer {
    /// It is an anchor, so physics runs wherever it goes.
    pub fn spawn(world: &mut World) -> Self {
        let entity = world.spawn((WorldPos::ZERO, Anchor)).id();
        let mut explorer = Self { entity, heading: Vec2::ZERO, frame: Quat::IDENTITY, ride: None };
        explorer.go_home(world);
        explorer
    }

    /// Flies to where the map's player is in view, or else the map.
    pub fn go_home(&mut self, world: &mut World) {
        const BACK: DVec3 = DVec3::new(0.5, 0.5, 0.7);
        let player = world.query_filtered::<&WorldPos, With<Player>>().iter(world).next().copied();
        let bounds = crate::scene::extent(world);
        let (target, distance) = match (player, bounds) {
            (Some(player), _) => (player, 14.0),
            (None, Some((min, max))) => {
                let size = max.offset_from(min).unwrap_or_default();
                let distance = (size.length() * 0.8).clamp(8.0, 175.0).max(size.y * 1.2);
                (min.offset_by(size / 2.0), distance)
            }
            (None, None) => (WorldPos::ZERO, 14.0),
        };
        self.fly_to(world, target.offset_by(BACK * distance), -BACK.as_vec3());
    }

    pub fn fly_to(&mut self, world: &mut World, eye: WorldPos, direction: Vec3) {
        self.set_walking(world, false);
        world.entity_mut(self.entity).insert(eye.offset_by((-EYE).into()));
        (self.heading, self.frame) = (Vec2::ZERO, Quat::IDENTITY);
        self.turn(Vec2::new(f32::atan2(-direction.x, -direction.z), direction.normalize().y.asin()));
    }

    pub fn begin(&mut self, world: &mut World, start: Start) {
        match start {
            Start::Aboard(craft) => self.board(world, craft),
            Start::Flying(Viewpoint { eye, direction }) | Start::Walking(Viewpoint { eye, direction }) => {
                self.fly_to(world, eye, direction);
                self.set_walking(world, matches!(start, Start::Walking(_)));
            }
        }
    }

    /// Takes the controls of a craft, and watches it from behind.
    pub fn board(&mut self, world: &mut World, craft: Entity) {
        self.set_walking(world, false);
        self.ride = Ride::on(world, craft);
        self.heading = Vec2::new(0.0, -0.25);
        self.frame = self.ride.as_ref().and_then(|ride| ride.course(world, 1.0)).unwrap_or(self.frame);
    }

    /// Lets go of the controls, and stands on the craft or beside it.
    pub fn alight(&mut self, world: &mut World) {
        if let Some(exit) = self.ride.as_ref().and_then(|ride| ride.exit(world)) {
            world.entity_mut(self.entity).insert(exit);
            self.set_walking(world, true);
        }
    }

    /// The craft that it steers.
    pub fn craft(&self) -> Option<Entity> {
        self.ride.as_ref().map(Ride::craft)
    }

    pub fn is_walking(&self, world: &World) -> bool {
        world.get::<PhysicsBody>(self.entity).is_some()
    }

    pub fn set_walking(&mut self, world: &mut World, walking: bool) {
        if let Some(ride) = self.ride.take() {
            ride.end(world);
        }
        let previous = PreviousPose { position: self.position(world), rotation: self.frame };
        let mut entity = world.entity_mut(self.entity);
        if walking {
            let shape = PhysicsShape::Capsule { half_height: ACTOR_HEIGHT / 2.0 - RADIUS, radius: RADIUS };
            entity.insert((PhysicsBody::kinematic(shape), CharacterController::default(), previous));
            entity.insert((Rotation(self.frame), AlignWithGravity));
        } else {
            entity.remove::<(PhysicsBody, CharacterController, CharacterState, PreviousPose)>();
        }
    }

    /// Turns left and up by these angles, in radians.
    pub fn turn(&mut self, angles: Vec2) {
        self.heading += angles;
        self.heading.y = self.heading.y.clamp(-FRAC_PI_2, FRAC_PI_2);
    }

    /// Takes -z to the line of sight.
    pub fn orientation(&self) -> Quat {
        self.frame * Quat::from_rotation_y(self.heading.x) * Quat::from_rotation_x(self.heading.y)
    }

    /// Takes y to the way that is up for it.
    pub fn frame(&self) -> Quat {
        self.frame
    }

    /// Turns upright, and keeps up with its craft. Call it after a frame's ticks.
    pub fn settle(&mut self, sim: &mut Simulation, fraction: f32, seconds: f32) {
        let Some(ride) = &self.ride else {
            let up = self.frame * Vec3::Y;
            let wanted = (-sim.physics().gravity_at(self.eye(sim.world(), fraction))).normalize_or(up);
            self.frame = (Quat::from_rotation_arc(up, wanted) * self.frame).normalize();
            return;
        };
        if let Some(course) = ride.course(sim.world(), fraction) {
            self.frame = self.frame.slerp(course, 1.0 - (-CHASE * seconds).exp());
        }
        let back = self.orientation() * Vec3::Z;
        match ride.watch(sim, back, fraction) {
            // It stays an anchor, and goes on from here if the craft is destroyed.
            Some(eye) => _ = sim.world_mut().entity_mut(self.entity).insert(eye.offset_by((-EYE).into())),
            None => self.ride = None,
        }
    }

    /// Flight follows frames and not ticks, so it goes on while the simulation is paused.
    pub fn steer(&self, world: &mut World, Steering { wish, hurry }: Steering, seconds: f32) {
        if let Some(ride) = &self.ride {
            return ride.steer(world, wish);
        }
        let pace = if hurry { HURRY } else { 1.0 };
        let level = Quat::from_rotation_y(self.heading.x) * Vec3::new(wish.x, 0.0, -wish.z).normalize_or_zero();
        if let Some(mut controller) = world.get_mut::<CharacterController>(self.entity) {
            let mut wanted = *controller;
            // The upward part counts only in water and on ladders.
            wanted.walk = self.frame * level.with_y(wish.y) * WALK_SPEED * pace;
            if wish.y > 0.0 {
                wanted.jump = JUMP_SPEED;
            }
            controller.set_if_neq(wanted);
        } else if wish != Vec3::ZERO {
            let step = self.frame * level.with_y(wish.y) * FLY_SPEED * pace * seconds;
            let position = self.position(world).offset_by(step.as_dvec3());
            world.entity_mut(self.entity).insert(position);
        }
    }

    /// Where the eye is, `fraction` of the way through the last tick.
    pub fn eye(&self, world: &World, fraction: f32) -> WorldPos {
        let now = self.position(world);
        let previous = world.get::<PreviousPose>(self.entity);
        let middle = previous.map_or(now, |previous| previous.interpolate(now, Rotation::default(), fraction).0);
        middle.offset_by((self.frame * EYE).into())
    }

    pub fn position(&self, world: &World) -> WorldPos {
        *world.get(self.entity).expect("nothing despawns the explorer")
    }
}

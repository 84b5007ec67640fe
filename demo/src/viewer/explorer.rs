//! The user's place in the world: a free eye when flying, and a character when walking.

use std::f32::consts::FRAC_PI_2;

use esker_physics::prelude::*;
use glam::Vec2;

const RADIUS: f32 = 0.35;
/// From the middle of the body to the eye.
const EYE: DVec3 = DVec3::new(0.0, 0.7, 0.0);
const WALK_SPEED: f32 = 5.0;
const FLY_SPEED: f32 = 16.0;
const JUMP_SPEED: f32 = 5.5;
const HURRY: f32 = 2.5;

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
}

impl Explorer {
    /// It is an anchor, so physics runs wherever it goes.
    pub fn spawn(world: &mut World) -> Self {
        let entity = world.spawn((WorldPos::ZERO, Anchor)).id();
        let mut explorer = Self { entity, heading: Vec2::ZERO };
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
        world.entity_mut(self.entity).insert(eye.offset_by(-EYE));
        self.heading = Vec2::ZERO;
        self.turn(Vec2::new(f32::atan2(-direction.x, -direction.z), direction.normalize().y.asin()));
    }

    pub fn is_walking(&self, world: &World) -> bool {
        world.get::<PhysicsBody>(self.entity).is_some()
    }

    pub fn set_walking(&self, world: &mut World, walking: bool) {
        let previous = PreviousPose { position: self.position(world), rotation: Quat::IDENTITY };
        let mut entity = world.entity_mut(self.entity);
        if walking {
            let shape = PhysicsShape::Capsule { half_height: ACTOR_HEIGHT / 2.0 - RADIUS, radius: RADIUS };
            entity.insert((PhysicsBody::kinematic(shape), CharacterController::default(), previous));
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
        Quat::from_rotation_y(self.heading.x) * Quat::from_rotation_x(self.heading.y)
    }

    /// Flight follows frames and not ticks, so it goes on while the simulation is paused.
    pub fn steer(&self, world: &mut World, Steering { wish, hurry }: Steering, seconds: f32) {
        let pace = if hurry { HURRY } else { 1.0 };
        let level = Quat::from_rotation_y(self.heading.x) * Vec3::new(wish.x, 0.0, -wish.z).normalize_or_zero();
        if let Some(mut controller) = world.get_mut::<CharacterController>(self.entity) {
            let mut wanted = *controller;
            wanted.walk = level * WALK_SPEED * pace;
            if wish.y > 0.0 {
                wanted.jump = JUMP_SPEED;
            }
            controller.set_if_neq(wanted);
        } else if wish != Vec3::ZERO {
            let step = level.with_y(wish.y) * FLY_SPEED * pace * seconds;
            let position = self.position(world).offset_by(step.as_dvec3());
            world.entity_mut(self.entity).insert(position);
        }
    }

    /// Where the eye is, `fraction` of the way through the last tick.
    pub fn eye(&self, world: &World, fraction: f32) -> WorldPos {
        let now = self.position(world);
        let previous = world.get::<PreviousPose>(self.entity);
        previous.map_or(now, |previous| previous.interpolate(now, Rotation::default(), fraction).0).offset_by(EYE)
    }

    pub fn position(&self, world: &World) -> WorldPos {
        *world.get(self.entity).expect("nothing despawns the explorer")
    }
}

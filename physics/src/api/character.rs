//! The components of a walking character.

use std::f32::consts::FRAC_PI_2;

use esker_ecs::prelude::*;
use esker_voxel::VoxelPos;
use esker_voxel::internal::setters;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::api::error::{Checked, MAX_MASS, MAX_SPEED, MIN_MASS, in_range, no_longer_than};

/// Makes a [kinematic](crate::PhysicsBody::kinematic) body walk. Writing its `WorldPos` teleports it.
///
/// It falls, swims, slides along walls, climbs steps and ladders, rides what it stands on and pushes dynamic bodies. It
/// keeps 1 cm from what it touches. Y is up for it, unless it has [`AlignWithGravity`](crate::gravity::AlignWithGravity).
///
/// ```
/// use esker_physics::prelude::*;
///
/// let mut sim = Simulation::default();
/// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
/// let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
/// let walk = CharacterController::walking(Vec3::X * 4.0);
/// let player = sim.world_mut().spawn((WorldPos::from_meters(0.0, 1.0, 0.0), body, walk)).id();
/// for _ in 0..60 {
///     sim.tick();
/// }
/// assert!(sim.world().get::<CharacterState>(player).unwrap().grounded);
/// assert!(sim.world().get::<WorldPos>(player).unwrap().to_meters().x > 3.9);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CharacterController {
    /// The velocity that it tries to keep, in m/s. The upward part counts only in a fluid or on a ladder.
    pub walk: Vec3,
    /// The upward speed to jump with, in m/s. The next tick sets it to zero, and jumps if the character is grounded.
    pub jump: f32,
    /// The highest step that it climbs, in metres. The default climbs one voxel.
    pub step_height: f32,
    /// The steepest slope that it stands on, in radians. The default is 50°.
    pub max_slope: f32,
    /// The most force with which it pushes a dynamic body, in newtons. The default is 1,000.
    pub push_force: f32,
    /// In kilograms. With one, it is knocked back by blows and by an `ExternalImpulse`, weighs on what it stands on, and
    /// pulls on a joint with no more than [`Self::push_force`]. By default it has none, and nothing dynamic moves it.
    #[serde(default)]
    pub mass: Option<f32>,
    /// Whether it stops where the ground drops by more than a step. It can still jump off.
    #[serde(default)]
    pub stops_at_ledges: bool,
}

impl CharacterController {
    /// The default controller, already walking.
    pub fn walking(walk: Vec3) -> Self {
        Self {
            walk,
            jump: 0.0,
            step_height: 1.05,
            max_slope: 50f32.to_radians(),
            push_force: 1000.0,
            mass: None,
            stops_at_ledges: false,
        }
    }

    setters!(walk: Vec3, jump: f32, step_height: f32, max_slope: f32, push_force: f32);
    setters!(mass: Some(f32), stops_at_ledges: bool);

    pub(crate) fn checked(self) -> Checked<Self> {
        no_longer_than("CharacterController.walk", self.walk, MAX_SPEED)?;
        in_range("CharacterController.jump", self.jump, 0.0, MAX_SPEED)?;
        in_range("CharacterController.step_height", self.step_height, 0.0, 16.0)?;
        in_range("CharacterController.max_slope", self.max_slope, 0.0, FRAC_PI_2 - 0.1)?;
        in_range("CharacterController.push_force", self.push_force, 0.0, MAX_MASS)?;
        in_range("CharacterController.mass", self.mass.unwrap_or(1.0), MIN_MASS, MAX_MASS)?;
        Ok(self)
    }
}

impl Default for CharacterController {
    fn default() -> Self {
        Self::walking(Vec3::ZERO)
    }
}

/// What a character or a wheel stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Footing {
    /// A voxel of the terrain.
    Voxel(VoxelPos),
    /// An entity's body.
    Body(Entity),
}

/// What a character's last move found. Every character gets one.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CharacterState {
    /// Whether it stands on something.
    pub grounded: bool,
    /// Whether something that it could not climb was in its way.
    pub blocked: bool,
    /// Its upward speed from jumping and falling, in m/s. Write it to launch the character.
    pub vertical_speed: f32,
    /// What it stands on.
    pub footing: Option<Footing>,
    /// How fast it moved, in m/s, with what carried it and without the jump up a step.
    pub velocity: Vec3,
    /// The velocity that it has beside its own, in m/s: from a platform that it left, or from a blow. On the ground it
    /// dies away. Write it to throw the character.
    pub momentum: Vec3,
    /// How fast it came down on its ground, in m/s, in the tick in which it landed. Otherwise zero.
    pub landing_speed: f32,
    /// How far this move lifted it up a step, in metres. Take it off a camera's height, and let that die away.
    pub stepped_up: f32,
    /// Whether it is squeezed, or larger than the room that it is in. It stays where it is until that ends.
    pub crushed: bool,
    /// The part of its position that is finer than a `WorldPos`.
    pub(crate) remainder: Vec3,
}

impl CharacterState {
    setters!(grounded: bool, blocked: bool, vertical_speed: f32, footing: Some(Footing), velocity: Vec3);
    setters!(momentum: Vec3, landing_speed: f32, stepped_up: f32, crushed: bool);

    /// The part of the position that is finer than a `WorldPos`, which prediction must carry over a network.
    #[doc(hidden)]
    pub fn remainder_mut(&mut self) -> &mut Vec3 {
        &mut self.remainder
    }

    pub(crate) fn checked(self) -> Checked<Self> {
        in_range("CharacterState.vertical_speed", self.vertical_speed, -MAX_SPEED, MAX_SPEED)?;
        no_longer_than("CharacterState.momentum", self.momentum, MAX_SPEED)?;
        no_longer_than("CharacterState.velocity", self.velocity, f32::MAX)?;
        no_longer_than("CharacterState.remainder", self.remainder, 2e-3)?;
        Ok(self)
    }
}

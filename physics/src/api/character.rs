//! The components of a walking character.

use esker_ecs::prelude::*;
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// Makes a [kinematic](crate::PhysicsBody::kinematic) body walk. Writing its `WorldPos` teleports it.
///
/// It falls, swims, slides along walls, climbs steps and ladders, rides kinematic platforms and pushes dynamic bodies. It keeps 1 cm
/// from what it touches, and y is always up for it.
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
    /// The velocity that it tries to keep, in m/s. The y part counts only in a fluid or on a ladder.
    pub walk: Vec3,
    /// The upward speed to jump with, in m/s. The next tick sets it to zero, and jumps if the character is grounded.
    pub jump: f32,
    /// The highest step that it climbs, in metres. The default climbs one voxel.
    pub step_height: f32,
    /// The steepest slope that it stands on, in radians. The default is 50°.
    pub max_slope: f32,
    /// The most force with which it pushes a dynamic body, in newtons. The default is 1,000.
    pub push_force: f32,
}

impl CharacterController {
    /// The default controller, already walking.
    pub fn walking(walk: Vec3) -> Self {
        Self { walk, jump: 0.0, step_height: 1.05, max_slope: 50f32.to_radians(), push_force: 1000.0 }
    }

    /// Sets [`Self::step_height`].
    #[must_use]
    pub fn with_step_height(self, step_height: f32) -> Self {
        Self { step_height, ..self }
    }
}

impl Default for CharacterController {
    fn default() -> Self {
        Self::walking(Vec3::ZERO)
    }
}

/// What a character's last move found. Every character gets one.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CharacterState {
    /// Whether it stands on something.
    pub grounded: bool,
    /// Whether something that it could not climb was in its way.
    pub blocked: bool,
    /// Its upward speed from jumping and falling, in m/s. Write it to launch the character.
    pub vertical_speed: f32,
}

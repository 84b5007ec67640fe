//! A point of contact.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;

/// One point at which a body touches something, is within 2 cm of it, or was pushed by it in the last step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The body or chunk that it touches.
    pub other: Entity,
    /// Where.
    pub point: WorldPos,
    /// The direction in which `other` pushes the body.
    pub normal: Vec3,
    /// How far the two overlap, in metres. It is negative for a gap.
    pub depth: f32,
    /// The push along the normal in the last step that the body was awake for, in newton seconds.
    pub impulse: f32,
}

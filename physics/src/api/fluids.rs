//! What a game is told of bodies in fluids.

use esker_ecs::prelude::*;
use esker_voxel::Voxel;
use serde::{Deserialize, Serialize};

/// The body is partly or wholly in a fluid. Esker puts it on bodies that can move, as they were when the tick's step
/// began, and takes it off again.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Submerged {
    /// The fluid that it displaces most of.
    pub material: Voxel,
    /// The share of its volume that is in any fluid, up to 1.
    pub fraction: f32,
    /// How far its lowest point is below the surface, in metres. The surface is looked for up to 64 m above it.
    pub depth: f32,
}

/// A body entered a fluid or left it.
///
/// One that passes into another fluid leaves and then enters. Blocks that differ only in their fill are one fluid. A
/// despawned entity sends nothing.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FluidEvent {
    /// The body.
    pub entity: Entity,
    /// The fluid.
    pub material: Voxel,
    /// Whether it entered.
    pub entered: bool,
}

//! Runs an Esker simulation in Bevy, and draws it.
//!
//! Esker has an ECS of its own. [`EskerPlugin`] keeps that world in the resource [`Esker`], ticks it, and *mirrors* it:
//! each Esker entity that has a place gets a Bevy entity, with a `Transform` and the meshes of its voxels.
//!
//! | To | Use |
//! |---|---|
//! | Spawn, edit and query | [`Esker`] |
//! | Go from one world's entity to the other's | [`EskerEntity`], [`Links`] |
//! | Travel far, and get levels of detail | [`FloatingOrigin`], [`Origin`] |
//! | Colour or texture voxels | [`VoxelStyle`], [`VoxelPalette`] |
//! | Hear of what happened | [`Collision`], [`Split`], [`FromEsker`] |
//! | Load a MagicaVoxel file | [`VoxAsset`], [`VoxBody`] |
//! | Play on a server | [`Esker::client`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod links;
mod meshes;
mod messages;
mod origin;
mod plugin;
mod poses;
#[cfg(feature = "render")]
mod render;
mod simulation;
mod style;
mod vox;

pub use esker_physics as physics;
pub use exports::*;

/// Esker's own prelude. Its `Entity`, `Component`, `Query` and so on are not Bevy's, so write `esker::Entity`.
pub mod esker {
    pub use esker_physics::prelude::*;
}

mod exports {
    pub use crate::links::{EskerEntity, Links};
    pub use crate::meshes::VoxelMesh;
    pub use crate::messages::{Collision, ForwardMessages, FromEsker, Split};
    pub use crate::origin::{FloatingOrigin, NeverShift, Origin, OriginShifted};
    pub use crate::plugin::{EskerPlugin, EskerSystems};
    #[cfg(feature = "render")]
    pub use crate::render::{DebugOutlines, TextureArray, VoxelMaterial, VoxelMaterials};
    pub use crate::simulation::Esker;
    pub use crate::style::{VoxelPalette, VoxelStyle};
    pub use crate::vox::{VoxAsset, VoxBody, VoxLoader};
}

/// This crate's items, and those of Esker that most games need. It can be imported beside Bevy's prelude.
pub mod prelude {
    pub use esker_physics::prelude::{
        Anchor, CharacterController, CharacterState, ChunkCoord, ExternalForce, ExternalImpulse, Face, HitFilter,
        NoiseTerrain, Palette, PhysicsBody, PhysicsBodyType, PhysicsShape, Rotation, Simulation, Streaming,
        StreamingRange, Velocity, Voxel, VoxelEdit, VoxelEdits, VoxelPos, VoxelSettings, WorldPos,
    };

    pub use crate::esker;
    pub use crate::exports::*;
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/bevy.md")]
mod manual {}

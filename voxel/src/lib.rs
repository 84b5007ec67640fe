//! Editable voxel chunks, meshing, map files and streaming for Esker.
//!
//! The world is made of 1 m voxels, in chunks of 32³. A chunk is an entity with a [`ChunkCoord`]
//! and a [`ChunkVoxelData`]. This crate knows nothing of physics: `esker-physics` runs it each tick,
//! and re-exports it.
//!
//! | To | Use |
//! |---|---|
//! | Name a place | [`WorldPos`], [`VoxelPos`], [`ChunkCoord`] |
//! | Read voxels | [`Terrain`] in a system, [`voxel_at`] and [`chunk_at`] outside one |
//! | Change them | [`VoxelEdit`], queued in [`VoxelEdits`] |
//! | Hear of changes | [`ChunkLoadedEvent`], [`ChunkUnloadedEvent`], [`VoxelChangedEvent`], [`VoxelErrorEvent`] |
//! | Draw | [`ChunkMesh`], [`LocalPos`], [`CameraRes`] |
//! | Load a map | the [`map`] module |
//! | Stream an endless world | [`Streaming`], [`ChunkSource`], [`Anchor`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod chunk;
mod coords;
mod edit;
mod events;
mod hash;
#[doc(hidden)]
pub mod internal;
mod local_pos;
pub mod map;
mod mesh;
mod pipeline;
mod saving;
mod settings;
mod storage;
mod streaming;
mod voxel;
mod world_hash;

pub use esker_ecs as ecs;
pub use exports::*;

mod exports {
    pub use crate::chunk::{ChunkIndex, Terrain, chunk_at, voxel_at};
    pub use crate::coords::{CHUNK_SIZE, ChunkCoord, VoxelPos, WorldPos};
    pub use crate::edit::{VoxelEdit, VoxelEdits};
    pub use crate::events::{
        ChunkEnteredRangeEvent, ChunkLeftRangeEvent, ChunkLoadedEvent, ChunkUnloadedEvent, VoxelChangedEvent,
        VoxelErrorEvent,
    };
    pub use crate::local_pos::{CameraRes, LocalPos};
    pub use crate::map::prelude::*;
    pub use crate::mesh::ChunkMesh;
    pub use crate::settings::VoxelSettings;
    pub use crate::storage::{ChunkDecodeError, ChunkVoxelData};
    pub use crate::streaming::{
        Anchor, ChunkSource, NoiseTerrain, ShiftedSource, SourceError, Streaming, StreamingRange,
    };
    pub use crate::voxel::{Face, Voxel};
}

/// The names that most programs need, with the ECS's and glam's vectors.
pub mod prelude {
    pub use esker_ecs::prelude::*;
    pub use glam::{DVec3, IVec3, Quat, UVec3, Vec3};

    pub use crate::exports::*;
}

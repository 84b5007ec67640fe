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
//! | Make water, glass or slabs | the [`blocks`] module |
//! | Make a grid of its own | the [`volumes`] module |
//! | Load a map | the [`map`] module |
//! | Stream an endless world | [`Streaming`], [`ChunkSource`], [`Anchor`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod blocks;
mod grid;
#[doc(hidden)]
pub mod internal;
mod local_pos;
pub mod map;
mod mesh;
mod paging;
mod pipeline;
mod saving;
mod setters;
mod streaming;
mod ties;
mod volume;
pub mod volumes;
mod world;

pub use esker_ecs as ecs;
pub use exports::*;

mod exports {
    pub use crate::grid::{
        CHUNK_SIZE, ChunkCoord, ChunkDecodeError, ChunkVoxelData, Face, Voxel, VoxelEdit, VoxelPos, WorldPos,
    };
    pub use crate::local_pos::{CameraRes, LocalPos};
    pub use crate::map::prelude::*;
    pub use crate::mesh::ChunkMesh;
    pub use crate::streaming::{Anchor, NoiseTerrain, StreamingRange};
    pub use crate::world::{
        ChunkEnteredRangeEvent, ChunkIndex, ChunkLeftRangeEvent, ChunkLoadedEvent, ChunkSource, ChunkUnloadedEvent,
        ShiftedSource, SourceError, Streaming, Terrain, VoxelChangedEvent, VoxelEdits, VoxelErrorEvent, VoxelSettings,
        chunk_at, voxel_at,
    };
}

/// The names that most programs need, with the ECS's and glam's vectors.
pub mod prelude {
    pub use esker_ecs::prelude::*;
    pub use glam::{DVec3, IVec3, Quat, UVec3, Vec3};

    pub use crate::exports::*;
}

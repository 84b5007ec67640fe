//! Editable voxel chunks, meshing, map files and streaming for Esker.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod coords;
mod hash;
pub mod map;
mod storage;
mod voxel;

pub use esker_ecs as ecs;
pub use exports::*;

mod exports {
    pub use crate::coords::{CHUNK_SIZE, ChunkCoord, VoxelPos, WorldPos};
    pub use crate::storage::{ChunkDecodeError, ChunkVoxelData};
    pub use crate::voxel::{Face, Voxel};
}

/// The names that most programs need, with the ECS's and glam's vectors.
pub mod prelude {
    pub use esker_ecs::prelude::*;
    pub use glam::{DVec3, IVec3, Quat, UVec3, Vec3};

    pub use crate::exports::*;
}

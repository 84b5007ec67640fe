//! The switches and limits of the voxel layer.

use esker_ecs::prelude::*;
use serde::{Deserialize, Serialize};

/// The switches and limits of the voxel layer. They may change at any time.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct VoxelSettings {
    /// Whether chunks have a [`ChunkMesh`](crate::ChunkMesh). On by default. Switching it off
    /// removes the meshes, and switching it on builds them all.
    pub meshing: bool,
    /// The most chunks that the bounding box of one [`VoxelEdit`](crate::VoxelEdit) may span:
    /// 65,536 by default.
    pub max_edit_chunks: u64,
}

impl Default for VoxelSettings {
    fn default() -> Self {
        Self { meshing: true, max_edit_chunks: 65_536 }
    }
}

/// The most metres round an anchor that chunks are loaded.
pub(crate) const LONGEST_RANGE: f32 = 1024.0;

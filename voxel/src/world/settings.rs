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
    /// Whether meshes have [ambient occlusion](crate::ChunkMesh::occlusion). Off by default.
    pub ambient_occlusion: bool,
    /// Chunks further than this many metres from [`CameraRes`](crate::CameraRes) are meshed one
    /// [level](crate::ChunkMesh::level) coarser, and again at twice and at four times the distance. The default,
    /// `None`, meshes all in full detail.
    pub detail_distance: Option<u32>,
    /// The most chunks that the bounding box of one [`VoxelEdit`](crate::VoxelEdit) may span:
    /// 65,536 by default.
    pub max_edit_chunks: u64,
}

impl VoxelSettings {
    crate::setters::setters!(meshing: bool, ambient_occlusion: bool, detail_distance: Some(u32), max_edit_chunks: u64);
}

impl Default for VoxelSettings {
    fn default() -> Self {
        Self { meshing: true, ambient_occlusion: false, detail_distance: None, max_edit_chunks: 65_536 }
    }
}

/// The most metres round an anchor that chunks are loaded.
pub(crate) const LONGEST_RANGE: f32 = 1024.0;

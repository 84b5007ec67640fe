//! Grids of voxels that are apart from the terrain, and their meshes.

#[cfg(feature = "vox")]
pub use crate::map::{VoxModel, VoxScene};
pub use crate::mesh::VolumeMesh;
pub use crate::volume::{InvalidVolume, VoxelVolume};

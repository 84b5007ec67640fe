//! Cells, their masks and their differences, as plain values. Nothing here touches a `World`.

mod builder;
mod chunk;
mod coords;
mod delta;
mod edit;
mod encoding;
mod hash;
mod planes;
mod rows;
mod voxel;

pub(crate) use builder::{ChunkBuilder, pack_bits};
pub use chunk::ChunkVoxelData;
pub use coords::{CHUNK_SIZE, ChunkCoord, VoxelPos, WorldPos};
pub(crate) use delta::Delta;
pub use edit::VoxelEdit;
pub(crate) use edit::{EditFault, Patch, Shape};
pub use encoding::ChunkDecodeError;
pub(crate) use hash::StableHash;
pub use rows::Rows;
pub(crate) use rows::{NO_CELLS, ROWS, border, span};
pub use voxel::{Face, Voxel};

//! Cells, their masks and their differences, as plain values. Nothing here touches a `World`.

mod block;
mod block_edit;
mod builder;
mod chunk;
mod coords;
mod delta;
mod edit;
mod encoding;
mod hash;
mod offsets;
mod planes;
mod rows;
mod select;
mod stamp;
mod voxel;
mod wide;

pub use block::{Appearance, Block, Blocks, Fluid, InvalidBlock};
pub(crate) use block::{CellBox, WHOLE_CELL};
pub use block_edit::BlockEdit;
pub(crate) use block_edit::{Filter, Paint};
pub(crate) use builder::{ChunkBuilder, pack_bits};
pub use chunk::ChunkVoxelData;
pub use coords::{CHUNK_SIZE, ChunkCoord, VoxelPos, WorldPos};
pub(crate) use delta::Delta;
pub use edit::VoxelEdit;
pub(crate) use edit::{EditFault, Patch, Shape};
pub use encoding::ChunkDecodeError;
pub(crate) use hash::StableHash;
pub use rows::Rows;
pub(crate) use rows::{NO_CELLS, ROWS, set_bits, span};
pub(crate) use select::{Mask, Selection, boxed};
pub use stamp::{InvalidStamp, Stamp};
pub use voxel::{Face, Voxel};
pub use wide::reading_message_pack;

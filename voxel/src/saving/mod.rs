//! How the terrain differs from its source: as one record a chunk for saves, and as a hash.

mod hash;
mod tracker;

pub use hash::{voxel_hash, voxel_state_hash};
pub use tracker::{ChunkOutbox, ChunkRows};

//! How the terrain differs from its source: as one record a chunk for saves, and as a hash.

mod hash;
mod record;
mod tracker;

pub use hash::{voxel_hash, voxel_state_hash};
pub use record::{edited_chunks, map_coords};
pub(crate) use record::{live_record, load_record};
pub use tracker::{ChunkOutbox, ChunkRows};

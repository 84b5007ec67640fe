//! How the terrain differs from its source: as one record a chunk for saves, and as a hash.

mod encoding;
mod hash;
mod record;
mod tracker;

pub use encoding::{load_queued_edits, queued_edits_to_bytes};
pub use hash::{voxel_hash, voxel_state_hash};
pub use record::SavedChunk;
pub(crate) use tracker::SaveTracker;

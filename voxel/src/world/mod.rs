//! The one owner of which chunks are loaded, stored or pending, and of the list of what changed.
//!
//! [`ChunkIndex`], [`ChunkRecords`] and the residency in [`Streaming`] are written only from within this module, by the
//! functions of [`lifecycle`]. Each of those adds to the [`ChangeList`], which the layers above read.

mod causes;
mod changes;
mod definitions;
pub(crate) mod edits;
mod encoding;
mod events;
mod index;
mod kept;
pub(crate) mod lifecycle;
mod live;
mod reconcile;
mod records;
mod residency;
pub(crate) mod saved;
mod settings;
mod sky;
pub(crate) mod source;
pub mod territory;
mod volumes;

pub(crate) use changes::{ChangeList, Entry, Reader};
pub use changes::{ChunkChange, LoadedChunk, TerrainChanges, follow_changes, has_changes, take_changes};
pub use edits::VoxelEdits;
pub(crate) use encoding::edit_to_bytes;
pub use encoding::{SavedEdits, load_queued_edits, queued_edits_to_bytes};
pub use events::{
    ChunkEnteredRangeEvent, ChunkLeftRangeEvent, ChunkLoadedEvent, ChunkUnloadedEvent, VoxelChangedEvent,
    VoxelErrorEvent,
};
pub use index::{ChunkIndex, Terrain, chunk_at, voxel_at};
pub(crate) use lifecycle::forget_empty_sky;
pub use live::{edited_chunks, map_coords};
pub(crate) use live::{live_record, load_record};
pub(crate) use reconcile::{Reconciler, WorldState};
pub(crate) use records::{ChunkRecords, Owner};
pub use residency::Streaming;
pub use saved::SavedChunk;
pub(crate) use settings::LONGEST_RANGE;
pub use settings::VoxelSettings;
pub use sky::BuiltSky;
pub use source::{ChunkSource, ShiftedSource, SourceError};
pub use volumes::{Unedited, erase_terrain, known_chunk};

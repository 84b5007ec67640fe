//! The one owner of which chunks are loaded, stored or pending, and of the list of what changed.
//!
//! [`ChunkIndex`], [`ChunkRecords`] and the residency in [`Streaming`] are written only from within this module, by the
//! functions of [`lifecycle`]. Each of those adds to the [`ChangeList`], which the layers above read.

mod causes;
mod changes;
mod definitions;
pub(crate) mod edits;
mod events;
mod index;
pub(crate) mod lifecycle;
mod reconcile;
mod records;
mod residency;
mod settings;
pub(crate) mod source;

pub(crate) use changes::{ChangeList, Entry, Reader};
pub use changes::{ChunkChange, LoadedChunk, TerrainChanges, follow_changes, has_changes, take_changes};
pub use edits::VoxelEdits;
pub use events::{
    ChunkEnteredRangeEvent, ChunkLeftRangeEvent, ChunkLoadedEvent, ChunkUnloadedEvent, VoxelChangedEvent,
    VoxelErrorEvent,
};
pub use index::{ChunkIndex, Terrain, chunk_at, voxel_at};
pub(crate) use reconcile::{Reconciler, WorldState};
pub(crate) use records::{ChunkRecords, Owner};
pub use residency::Streaming;
pub(crate) use settings::LONGEST_RANGE;
pub use settings::VoxelSettings;
pub use source::{ChunkSource, ShiftedSource, SourceError};

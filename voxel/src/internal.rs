//! What `esker-physics` needs to drive the voxel layer. It may change in any release.

pub use crate::grid::{CellSet, Cuts, Rows, Solids, cell_bounds};
pub use crate::mesh::MeshCounts;
pub use crate::pipeline::{VoxelPipeline, VoxelSnapshot, register_snapshot_types};
pub use crate::saving::{ChunkOutbox, ChunkRows, voxel_hash, voxel_state_hash};
pub use crate::volume::{PartTree, Summary, part_coord};
pub use crate::world::{
    BuiltSky, SavedChunk, SavedEdits, edited_chunks, load_queued_edits, map_coords, queued_edits_to_bytes,
};
pub use crate::world::{ChunkChange, LoadedChunk, TerrainChanges, follow_changes, has_changes, take_changes};
pub use crate::world::{Unedited, erase_terrain, known_chunk, territory};

pub use pastey::paste;

pub use crate::grid::reading_message_pack;
pub use crate::setters::setters;

/// Records that leave memory once a save has them.
pub mod paging {
    pub use crate::paging::*;
}

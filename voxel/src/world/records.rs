//! What each loaded chunk held when it was last looked at, and what it would hold without edits.

use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::prelude::*;
use imbl::shared_ptr::DefaultSharedPtr;

use crate::grid::{ChunkCoord, ChunkVoxelData};

/// The clones in a record share the component's storage until it is written to.
#[derive(Clone)]
pub(crate) struct Record {
    seen: ChunkVoxelData,
    /// What the active map, else the streaming source, else air has here. `None` if the source
    /// has not been asked.
    base: Option<ChunkVoxelData>,
    owner: Owner,
}

impl Record {
    pub(super) fn new(seen: ChunkVoxelData, base: Option<ChunkVoxelData>, owner: Owner) -> Self {
        Self { seen, base, owner }
    }

    /// The voxels that the list of changes has told of.
    pub(crate) fn seen(&self) -> &ChunkVoxelData {
        &self.seen
    }

    pub(crate) fn owner(&self) -> Owner {
        self.owner
    }

    /// Whether `data` is not what the place holds without edits.
    pub(crate) fn differs(&self, data: &ChunkVoxelData) -> bool {
        self.base.as_ref() != Some(data)
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.differs(&self.seen)
    }
}

/// Whose lifetime a chunk shares. Streaming keeps only the chunks that have no owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Nobody,
    Map,
    OtherParent,
}

type MapChunks = Arc<AHashMap<ChunkCoord, ChunkVoxelData>>;

/// A record for each chunk in the index, and the active map's chunks.
#[derive(Resource, Clone, Default)]
pub(crate) struct ChunkRecords {
    records: imbl::GenericHashMap<ChunkCoord, Record, ahash::RandomState, DefaultSharedPtr>,
    /// The root of the map that `map_chunks` came from.
    map_root: Option<Entity>,
    /// The active map's chunks as it loaded them, whether or not they are still loaded.
    map_chunks: MapChunks,
}

impl ChunkRecords {
    pub(crate) fn get(&self, coord: ChunkCoord) -> Option<&Record> {
        self.records.get(&coord)
    }

    /// In no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (ChunkCoord, &Record)> {
        self.records.iter().map(|(&coord, record)| (coord, record))
    }

    pub(crate) fn map_chunk(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.map_chunks.get(&coord)
    }

    /// In no order.
    pub(crate) fn map_coords(&self) -> impl Iterator<Item = ChunkCoord> {
        self.map_chunks.keys().copied()
    }

    pub(super) fn map_root(&self) -> Option<Entity> {
        self.map_root
    }

    pub(super) fn set_map(&mut self, root: Option<Entity>, chunks: AHashMap<ChunkCoord, ChunkVoxelData>) {
        (self.map_root, self.map_chunks) = (root, Arc::new(chunks));
    }

    pub(super) fn insert(&mut self, coord: ChunkCoord, record: Record) {
        self.records.insert(coord, record);
    }

    pub(super) fn remove(&mut self, coord: ChunkCoord) -> Record {
        self.records.remove(&coord).expect("every indexed chunk has a record")
    }

    /// Returns the voxels that were seen before.
    pub(super) fn see(&mut self, coord: ChunkCoord, data: ChunkVoxelData) -> ChunkVoxelData {
        std::mem::replace(&mut self.records.get_mut(&coord).expect("every indexed chunk has a record").seen, data)
    }

    /// Does nothing where no chunk is loaded.
    pub(super) fn rebase(&mut self, coord: ChunkCoord, base: Option<ChunkVoxelData>) {
        if let Some(record) = self.records.get_mut(&coord) {
            record.base = base;
        }
    }
}

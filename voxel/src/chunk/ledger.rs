//! What each loaded chunk held when it was last looked at, and what its source has.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::prelude::*;

use crate::{ChunkCoord, ChunkVoxelData};

/// The clones in a record share the component's storage until it is written to.
#[derive(Clone)]
pub(crate) struct Record {
    /// The voxels that events, meshes and saves know of.
    pub seen: ChunkVoxelData,
    /// What the active map, else the streaming source, else air has here. `None` if the source
    /// has not been asked.
    pub base: Option<ChunkVoxelData>,
    pub owner: Owner,
}

impl Record {
    pub(crate) fn differs(&self, data: &ChunkVoxelData) -> bool {
        self.base.as_ref() != Some(data)
    }
}

/// Whose lifetime a chunk shares. Streaming keeps only the chunks that have no owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Nobody,
    Map,
    OtherParent,
}

#[derive(Resource, Clone, Default)]
pub(crate) struct Ledger {
    pub records: AHashMap<ChunkCoord, Record>,
    /// The root of the map that `map_chunks` came from.
    pub map_root: Option<Entity>,
    /// The active map's chunks as it loaded them, whether or not they are still loaded.
    pub map_chunks: Arc<AHashMap<ChunkCoord, ChunkVoxelData>>,
    /// The chunks to mesh again, with what each held before, oldest first. `None` while meshing
    /// is off.
    pub stale_meshes: Option<Vec<(ChunkCoord, ChunkVoxelData)>>,
    /// The chunks that a save has yet to hear of. `None` until a save first asks.
    pub unsaved: Option<BTreeSet<ChunkCoord>>,
}

impl Ledger {
    pub(crate) fn mark_unsaved(&mut self, coord: ChunkCoord) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.insert(coord);
        }
    }

    /// Notes that the voxels at `coord` were `old`, and have been replaced.
    pub(super) fn mark_mesh(&mut self, coord: ChunkCoord, old: ChunkVoxelData) {
        if let Some(stale) = &mut self.stale_meshes {
            stale.push((coord, old));
        }
    }
}

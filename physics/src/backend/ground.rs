//! The voxels as physics last saw them. They share their storage with the chunks' components.

use std::collections::BTreeMap;

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, ChunkVoxelData, Voxel, VoxelPos};

#[derive(Clone)]
pub(crate) struct Loaded {
    pub entity: Entity,
    pub data: ChunkVoxelData,
}

#[derive(Clone, Default)]
pub(crate) struct Ground {
    chunks: BTreeMap<ChunkCoord, Loaded>,
    coords: BTreeMap<Entity, ChunkCoord>,
}

impl Ground {
    pub fn chunks(&self) -> &BTreeMap<ChunkCoord, Loaded> {
        &self.chunks
    }

    pub fn coord_of(&self, entity: Entity) -> Option<ChunkCoord> {
        self.coords.get(&entity).copied()
    }

    /// Returns the voxels that were there.
    pub fn replace(&mut self, chunk: ChunkCoord, now: Option<(Entity, ChunkVoxelData)>) -> Option<ChunkVoxelData> {
        let old = self.chunks.remove(&chunk);
        if let Some(old) = old.as_ref().filter(|old| self.coord_of(old.entity) == Some(chunk)) {
            self.coords.remove(&old.entity);
        }
        if let Some((entity, data)) = now {
            self.coords.insert(entity, chunk);
            self.chunks.insert(chunk, Loaded { entity, data });
        }
        old.map(|old| old.data)
    }

    pub fn voxel(&self, at: VoxelPos) -> Voxel {
        self.chunks.get(&at.chunk()).map_or(Voxel::AIR, |loaded| loaded.data.get(at.local()))
    }
}

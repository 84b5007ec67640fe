//! Finds a chunk's entity, and its voxels, by coordinate.

use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::prelude::*;

use crate::grid::{ChunkCoord, ChunkVoxelData, Voxel, VoxelPos};

/// The entity of each loaded chunk.
///
/// Each tick brings it in step with the entities that have a valid [`ChunkCoord`] and a
/// [`ChunkVoxelData`]. A chunk that is spawned where one exists takes its place, with a warning,
/// and the older entity is despawned.
#[derive(Resource, Clone, Debug, Default)]
pub struct ChunkIndex {
    /// Snapshots share both until a chunk comes or goes.
    entities: Arc<AHashMap<ChunkCoord, Entity>>,
    coords: Arc<AHashMap<Entity, ChunkCoord>>,
}

impl ChunkIndex {
    /// The entity of the chunk at `coord`, if one is loaded.
    #[inline]
    pub fn get(&self, coord: ChunkCoord) -> Option<Entity> {
        self.entities.get(&coord).copied()
    }

    /// How many chunks are loaded.
    #[inline]
    pub fn len(&self) -> usize {
        self.entities.len()
    }

    /// Whether no chunk is loaded.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entities.is_empty()
    }

    /// Every loaded chunk, in coordinate order. Each call sorts them.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ChunkCoord, Entity)> + use<> {
        let mut chunks = Vec::from_iter(self.entities.iter().map(|(&at, &entity)| (at, entity)));
        chunks.sort_unstable_by_key(|&(coord, _)| coord);
        chunks.into_iter()
    }

    pub(super) fn coord_of(&self, entity: Entity) -> Option<ChunkCoord> {
        self.coords.get(&entity).copied()
    }

    pub(super) fn insert(&mut self, coord: ChunkCoord, entity: Entity) {
        let displaced = Arc::make_mut(&mut self.entities).insert(coord, entity);
        debug_assert_eq!(displaced, None, "chunk {coord} must leave before another enters");
        Arc::make_mut(&mut self.coords).insert(entity, coord);
    }

    pub(super) fn remove(&mut self, coord: ChunkCoord) -> Option<Entity> {
        let entity = Arc::make_mut(&mut self.entities).remove(&coord)?;
        Arc::make_mut(&mut self.coords).remove(&entity);
        Some(entity)
    }
}

/// Reads voxels from a system.
///
/// ```
/// # use esker_voxel::prelude::*;
/// fn count_buried(terrain: Terrain, things: Query<&WorldPos>) {
///     let cells = things.iter().filter_map(|pos| pos.voxel());
///     println!("{} buried", cells.filter(|&cell| terrain.voxel(cell).is_solid()).count());
/// }
/// # Schedule::default().add_systems(count_buried);
/// ```
#[derive(SystemParam)]
pub struct Terrain<'w, 's> {
    index: Res<'w, ChunkIndex>,
    chunks: Query<'w, 's, &'static ChunkVoxelData>,
}

impl Terrain<'_, '_> {
    /// The voxel at `pos`, or air if its chunk is not loaded.
    #[inline]
    pub fn voxel(&self, pos: VoxelPos) -> Voxel {
        self.chunk(pos.chunk()).map_or(Voxel::AIR, |chunk| chunk.get(pos.local()))
    }

    /// The voxels of the chunk at `coord`, if it is loaded.
    #[inline]
    pub fn chunk(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.chunks.get(self.index.get(coord)?).ok()
    }
}

/// The voxels of the chunk at `coord`, if it is loaded.
#[inline]
pub fn chunk_at(world: &World, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
    world.get(world.get_resource::<ChunkIndex>()?.get(coord)?)
}

/// The voxel at `pos`, or air if its chunk is not loaded.
#[inline]
pub fn voxel_at(world: &World, pos: VoxelPos) -> Voxel {
    chunk_at(world, pos.chunk()).map_or(Voxel::AIR, |chunk| chunk.get(pos.local()))
}

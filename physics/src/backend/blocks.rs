//! Asks the terrain what its cells are made of: rock, fluid or ladder.

use esker_voxel::blocks::Blocks;
use esker_voxel::{ChunkCoord, ChunkVoxelData, Voxel, VoxelPos, WorldPos};
use glam::IVec3;
use parry3d::bounding_volume::Aabb;

use super::layers::{Layer, Loaded};
use super::{Ground, chunks_touching};
use crate::geometry::Cells;

/// Reads voxels that lie near each other, looking each chunk up once.
pub(super) struct Cursor<'a> {
    ground: &'a Ground,
    last: Option<(ChunkCoord, Option<&'a ChunkVoxelData>)>,
}

impl<'a> Cursor<'a> {
    pub fn blocks(&self) -> &'a Blocks {
        self.ground.blocks()
    }

    pub fn voxel(&mut self, at: VoxelPos) -> Voxel {
        let chunk = at.chunk();
        self.last.take_if(|(last, _)| *last != chunk);
        let (_, voxels) =
            self.last.get_or_insert_with(|| (chunk, self.ground.chunks().get(&chunk).map(|loaded| &loaded.voxels)));
        voxels.map_or(Voxel::AIR, |voxels| voxels.get(at.local()))
    }
}

impl Ground {
    pub fn blocks(&self) -> &Blocks {
        &self.table().blocks
    }

    pub(super) fn cursor(&self) -> Cursor<'_> {
        Cursor { ground: self, last: None }
    }

    /// The cells in `layer` of `loaded`, the chunk at `chunk`.
    #[inline]
    pub fn layer<'a>(&self, chunk: ChunkCoord, loaded: &'a Loaded, layer: Layer) -> Option<&'a Cells> {
        loaded.layer(layer, self.table(), || self.chunks().get(&chunk.checked_offset(IVec3::Y)?))
    }

    /// Whether a chunk that `region` touches holds any fluid.
    pub(super) fn has_fluid_in(&self, origin: WorldPos, region: &Aabb) -> bool {
        chunks_touching(origin, region).any(|chunk| self.chunks().get(&chunk).is_some_and(Loaded::has_fluid))
    }

    /// Whether a voxel is a solid cube.
    pub(super) fn is_rock(&self, at: VoxelPos) -> bool {
        let block = self.blocks().get(self.cursor().voxel(at));
        !block.is_passable() && block.is_cube()
    }
}

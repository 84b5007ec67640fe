//! Takes volumes out of the terrain.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;

use super::edits::apply_now;
use super::index::{ChunkIndex, chunk_at};
use super::residency::Streaming;
use super::settings::VoxelSettings;
use crate::grid::{BlockEdit, CellSet, ChunkCoord, ChunkVoxelData, Voxel, VoxelEdit, VoxelPos, WorldPos};
use crate::volume::{InvalidVolume, VoxelVolume};

/// What each chunk held before edits were made to it. It is kept only while the world has this resource.
#[derive(Resource, Clone, Default)]
pub struct Unedited(BTreeMap<ChunkCoord, ChunkVoxelData>);

impl Unedited {
    /// Call it before an edit is written to a chunk.
    pub(super) fn note(world: &mut World, coord: ChunkCoord, entity: Entity) {
        if world.get_resource::<Self>().is_some_and(|noted| !noted.0.contains_key(&coord)) {
            let before = world.get::<ChunkVoxelData>(entity).expect("a loaded chunk has voxels").clone();
            world.resource_mut::<Self>().0.insert(coord, before);
        }
    }

    /// Whether no chunk has been edited since the last [`take`](Self::take).
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Starts afresh.
    pub fn take(&mut self) -> BTreeMap<ChunkCoord, ChunkVoxelData> {
        std::mem::take(&mut self.0)
    }
}

/// What a chunk holds, unless it is pending.
pub fn known_chunk(world: &World, coord: ChunkCoord) -> Option<ChunkVoxelData> {
    let air = || (!world.resource::<Streaming>().is_pending(coord)).then(ChunkVoxelData::default);
    chunk_at(world, coord).cloned().or_else(air)
}

/// Turns some cells of loaded chunks into air, as a write to their components.
pub fn erase_terrain(world: &mut World, cells: &CellSet) {
    for (coord, rows) in cells.chunks() {
        let chunk = world.resource::<ChunkIndex>().get(coord);
        if let Some(mut voxels) = chunk.and_then(|chunk| world.get_mut::<ChunkVoxelData>(chunk)) {
            voxels.write_rows(rows, Voxel::AIR);
        }
    }
}

impl VoxelVolume {
    /// A copy of the terrain in the box with opposite corners `a` and `b`, with the position at which it lies there.
    ///
    /// # Errors
    /// If a chunk in the box is pending, or the box spans more than a volume or an edit may.
    pub fn copy_terrain(world: &World, a: VoxelPos, b: VoxelPos) -> Result<(Self, WorldPos), InvalidVolume> {
        let limit = world.resource::<VoxelSettings>().max_edit_chunks;
        let (region, mut cells) =
            (BlockEdit::from(VoxelEdit::fill(a, b, Voxel::AIR)).region(limit)?, CellSet::default());
        for (coord, patch) in region.patches() {
            let chunk = known_chunk(world, coord).ok_or(InvalidVolume::PendingChunk(coord))?;
            cells.add(coord, patch.rows().map(|(row, cells)| (row, cells & chunk.solid_rows()[row])));
        }
        let [origin, _] = region.bounds();
        Ok((Self::gather(1.0, &cells, origin, |coord| known_chunk(world, coord))?, origin.corner()))
    }

    /// As [`copy_terrain`](Self::copy_terrain), and turns the box into air at once, ahead of any queued edits.
    ///
    /// # Errors
    /// The same. Nothing is changed.
    pub fn cut_terrain(world: &mut World, a: VoxelPos, b: VoxelPos) -> Result<(Self, WorldPos), InvalidVolume> {
        let copy = Self::copy_terrain(world, a, b)?;
        apply_now(world, &VoxelEdit::fill(a, b, Voxel::AIR).into());
        Ok(copy)
    }
}

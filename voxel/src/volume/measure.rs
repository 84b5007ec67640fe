//! How much a volume holds, and where.

use std::cell::Cell;

use glam::{IVec3, Vec3};

use super::{Summary, VoxelVolume, part_coord};
use crate::grid::{CHUNK_SIZE, ChunkCoord, ChunkVoxelData, VoxelPos, cell_bounds};

/// The voxels of some parts.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    voxels: u64,
    parts: u32,
    /// Both are included.
    cells: [IVec3; 2],
}

impl Extent {
    pub fn of(at: IVec3, part: &ChunkVoxelData) -> Option<Self> {
        let cells = cell_bounds(part.solid_rows())?.map(|cell| at * CHUNK_SIZE as i32 + cell);
        Some(Self { voxels: part.solid_count().into(), parts: 1, cells })
    }
}

impl Summary for Extent {
    fn join(self, other: Self) -> Self {
        let cells = [self.cells[0].min(other.cells[0]), self.cells[1].max(other.cells[1])];
        Self { voxels: self.voxels + other.voxels, parts: self.parts + other.parts, cells }
    }
}

fn position(cell: IVec3) -> VoxelPos {
    VoxelPos::default() + cell
}

impl VoxelVolume {
    /// How many voxels are not air. It takes constant time.
    pub fn solid_count(&self) -> u64 {
        self.parts.summary().map_or(0, |all| all.voxels)
    }

    /// The lowest and the highest cell of the box round its voxels, if it has any. It takes constant time.
    pub fn bounds(&self) -> Option<(VoxelPos, VoxelPos)> {
        self.parts.summary().map(|all| (position(all.cells[0]), position(all.cells[1])))
    }

    /// The corners of that box, in metres from the entity's position. An empty volume has both at zero.
    pub fn corners(&self) -> (Vec3, Vec3) {
        let [low, high] = self.parts.summary().map_or([IVec3::ZERO; 2], |all| [all.cells[0], all.cells[1] + 1]);
        (low.as_vec3() * self.voxel_size, high.as_vec3() * self.voxel_size)
    }

    /// How far its furthest corner is from the entity's position, in metres.
    #[doc(hidden)]
    pub fn reach(&self) -> f32 {
        let (low, high) = self.corners();
        low.abs().max(high.abs()).length()
    }

    /// How far a point is from the nearest voxel, if that is less than `limit`. All are in metres, in its own frame.
    #[doc(hidden)]
    pub fn distance_to(&self, point: Vec3, limit: f32) -> f32 {
        let nearest = Cell::new(limit);
        let to_box = |[low, high]: [IVec3; 2]| {
            point.distance(point.max(low.as_vec3() * self.voxel_size).min((high + 1).as_vec3() * self.voxel_size))
        };
        self.parts.find(
            |extent| to_box(extent.cells) < nearest.get(),
            |at, part, _| {
                let distances = part.solids().map(|(cell, _)| to_box([at * CHUNK_SIZE as i32 + cell.as_ivec3(); 2]));
                nearest.set(distances.fold(nearest.get(), f32::min));
            },
        );
        nearest.get()
    }

    pub(super) fn part_count(&self) -> u32 {
        self.parts.summary().map_or(0, |all| all.parts)
    }

    /// The parts that may have a voxel between two cells.
    #[doc(hidden)]
    pub fn parts_in(&self, corners: [VoxelPos; 2]) -> Vec<ChunkCoord> {
        let narrow = |axis: i64| axis.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let [low, high] = corners.map(|at| IVec3::from([at.x, at.y, at.z].map(narrow)));
        let mut found = Vec::new();
        let meets = |extent: &Extent| (extent.cells[0].cmple(high) & extent.cells[1].cmpge(low)).all();
        self.parts.find(meets, |at, _, _| found.push(part_coord(at)));
        found
    }
}

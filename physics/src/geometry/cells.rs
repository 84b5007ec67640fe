//! What fills each of the 32³ cells of one part of a grid: a cube, a few boxes, or nothing.

use std::sync::Arc;

use esker_voxel::{ChunkVoxelData, Voxel};
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

use super::mask::{Rows, brick_of, bricks, has};

/// The boxes of each shaped material, indexed by its number. They lie within the unit cube, and may touch or overlap.
pub(crate) type MaterialBoxes = Arc<[Arc<[Aabb]>]>;

/// A whole cell.
pub(super) const CUBE: &[Aabb] = &[Aabb { mins: Vec3::ZERO, maxs: Vec3::ONE }];

/// Clones share their storage.
#[derive(Clone)]
pub(crate) struct Cells {
    voxels: ChunkVoxelData,
    /// Without this, every voxel but air is a cube.
    shapes: Option<Arc<Shapes>>,
    bricks: u64,
}

struct Shapes {
    cubes: Rows,
    shaped: Rows,
    /// The cubes and the shaped cells together.
    occupied: Rows,
    boxes: MaterialBoxes,
}

impl Cells {
    /// Every voxel but air is a cube.
    pub fn cubes(voxels: ChunkVoxelData) -> Self {
        let bricks = match voxels.as_uniform() {
            Some(voxel) => u64::MAX * u64::from(voxel.is_solid()),
            None => bricks(voxels.solid_rows()),
        };
        Self { voxels, shapes: None, bricks }
    }

    /// The cells in `cubes` are full, those in `shaped` hold the `boxes` of their material, and the rest hold nothing,
    /// whatever their material. No cell may be in both masks.
    pub fn shaped(voxels: ChunkVoxelData, cubes: &Rows, shaped: &Rows, boxes: MaterialBoxes) -> Self {
        let occupied = std::array::from_fn(|row| cubes[row] | shaped[row]);
        let shapes = Shapes { cubes: *cubes, shaped: *shaped, occupied, boxes };
        Self { voxels, bricks: bricks(&shapes.occupied), shapes: Some(Arc::new(shapes)) }
    }

    #[cfg(test)]
    pub fn voxels(&self) -> &ChunkVoxelData {
        &self.voxels
    }

    pub fn material(&self, cell: IVec3) -> Voxel {
        self.voxels.get((cell & 31).as_uvec3())
    }

    /// Whether a cell may hold anything but a cube or air.
    pub fn has_shapes(&self) -> bool {
        self.shapes.is_some()
    }

    /// Whether nothing in it collides.
    pub fn is_empty(&self) -> bool {
        self.bricks == 0
    }

    #[inline]
    pub(super) fn is_brick_empty(&self, cell: IVec3) -> bool {
        self.bricks & brick_of(cell) == 0
    }

    #[inline]
    pub(super) fn cube_rows(&self) -> &Rows {
        self.shapes.as_ref().map_or_else(|| self.voxels.solid_rows(), |shapes| &shapes.cubes)
    }

    pub(super) fn shaped_rows(&self) -> Option<&Rows> {
        self.shapes.as_ref().map(|shapes| &shapes.shaped)
    }

    /// The cells that hold anything.
    #[inline]
    pub(super) fn occupied_rows(&self) -> &Rows {
        self.shapes.as_ref().map_or_else(|| self.voxels.solid_rows(), |shapes| &shapes.occupied)
    }

    /// The boxes of a shaped cell.
    #[inline]
    pub(super) fn shaped_boxes(&self, cell: IVec3) -> Option<&Arc<[Aabb]>> {
        let shapes = self.shapes.as_ref().filter(|shapes| has(&shapes.shaped, cell))?;
        shapes.boxes.get(usize::from(self.material(cell).0))
    }

    /// What fills a cell, within the unit cube.
    #[inline]
    pub(super) fn boxes(&self, cell: IVec3) -> &[Aabb] {
        if has(self.cube_rows(), cell) { CUBE } else { self.shaped_boxes(cell).map_or(&[], |boxes| boxes) }
    }
}

impl PartialEq for Cells {
    fn eq(&self, other: &Self) -> bool {
        // The boxes of a material that is not here make no difference.
        let alike = |(ours, theirs): (&Arc<Shapes>, &Arc<Shapes>)| {
            let mut materials = self.voxels.materials().map(|material| usize::from(material.0));
            let boxes =
                |shapes: &Shapes, material: usize| shapes.boxes.get(material).filter(|it| !it.is_empty()).cloned();
            ours.cubes == theirs.cubes
                && ours.shaped == theirs.shaped
                && materials.all(|it| boxes(ours, it) == boxes(theirs, it))
        };
        self.voxels == other.voxels
            && self.has_shapes() == other.has_shapes()
            && self.shapes.as_ref().zip(other.shapes.as_ref()).is_none_or(alike)
    }
}

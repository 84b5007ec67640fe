//! A grid of voxels that is apart from the terrain, as a plain value. Nothing here touches a `World`.

mod encoding;
mod limits;
mod measure;
mod pieces;
mod tree;

use std::fmt;

use esker_ecs::prelude::Component;
use glam::{IVec3, UVec3};
pub use limits::InvalidVolume;
use limits::{MOST_PARTS, part_index};
use measure::Extent;
pub use tree::{PartTree, Summary};

use crate::grid::{BlockEdit, CHUNK_SIZE, ChunkBuilder, ChunkCoord, ChunkVoxelData, Voxel, VoxelPos};

/// A grid of its own, with voxels from 1 cm to 10 m wide. Its entity's position is the lowest corner of cell (0, 0, 0).
///
/// It is stored in parts of 32³ cells, and has only those that hold a voxel. Cloning it takes constant time, and clones
/// share each part until one of them writes to it. Cells run from -32,768 to 32,767, in at most 262,144 parts.
///
/// ```
/// # use esker_voxel::{prelude::*, volumes::*};
/// let plank = VoxelVolume::from_fn(0.1, UVec3::new(40, 2, 4), |_| Voxel(2));
/// let mut nailed = plank.clone();
/// nailed.apply(VoxelEdit::set(VoxelPos::new(3, -1, 2), Voxel(5)))?;
/// assert_eq!((plank.solid_count(), nailed.solid_count()), (320, 321));
/// assert_eq!(nailed.changed_parts(&plank), [ChunkCoord::new(0, -1, 0)]);
/// # Ok::<(), InvalidVolume>(())
/// ```
#[derive(Component, Clone)]
pub struct VoxelVolume {
    voxel_size: f32,
    parts: PartTree<ChunkVoxelData, Extent>,
    /// Whether it was asked for at a size that no volume can have, and so was left empty.
    oversized: bool,
}

/// The coordinate of a part, as users name it.
pub fn part_coord(at: IVec3) -> ChunkCoord {
    ChunkCoord::new(at.x.into(), at.y.into(), at.z.into())
}

impl VoxelVolume {
    /// An empty volume, whose voxels are `voxel_size` metres wide. [`check`](Self::check) tells whether they may be.
    pub fn new(voxel_size: f32) -> Self {
        Self { voxel_size, parts: PartTree::default(), oversized: false }
    }

    /// A volume with `voxel_at(cell)` in each cell below `size`.
    ///
    /// For a `size` past the limits, the function is not called, and [`check`](Self::check) refuses the result.
    pub fn from_fn(voxel_size: f32, size: UVec3, mut voxel_at: impl FnMut(UVec3) -> Voxel) -> Self {
        let Some(across) = limits::parts_across(size) else { return Self { oversized: true, ..Self::new(voxel_size) } };
        let mut volume = Self::new(voxel_size);
        for index in 0..across.element_product() {
            let at = UVec3::new(index % across.x, index / across.x % across.y, index / across.x / across.y);
            let (corner, mut part) = (at * CHUNK_SIZE, ChunkBuilder::new());
            let own = (size - corner).min(UVec3::splat(CHUNK_SIZE));
            for (y, z) in (0..own.z).flat_map(|z| (0..own.y).map(move |y| (y, z))) {
                let cell = |x: u32| if x < own.x { voxel_at(corner + UVec3::new(x, y, z)) } else { Voxel::AIR };
                part.put_row((y + CHUNK_SIZE * z) as usize, &std::array::from_fn::<_, 32, _>(|x| x as u32).map(cell));
            }
            volume.store(at.as_ivec3(), part.finish());
        }
        volume
    }

    /// The side of a voxel, in metres.
    pub fn voxel_size(&self) -> f32 {
        self.voxel_size
    }

    /// The voxel in a cell.
    pub fn get(&self, cell: VoxelPos) -> Voxel {
        self.part(cell.chunk()).map_or(Voxel::AIR, |part| part.get(cell.local()))
    }

    /// One part, unless it is all air.
    pub fn part(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.parts.get(part_index(coord).ok()?)
    }

    /// Each part that holds a voxel.
    pub fn parts(&self) -> impl Iterator<Item = (ChunkCoord, &ChunkVoxelData)> {
        self.parts.iter().map(|(at, part)| (part_coord(at), part))
    }

    /// Each cell that is not air, with its material.
    pub fn solids(&self) -> impl Iterator<Item = (VoxelPos, Voxel)> {
        self.parts().flat_map(|(coord, part)| part.solids().map(move |(cell, voxel)| (coord.voxel(cell), voxel)))
    }

    /// The parts whose voxels differ from those of `other`. What the two share takes no time.
    pub fn changed_parts(&self, other: &Self) -> Vec<ChunkCoord> {
        self.differences(other).into_iter().map(part_coord).collect()
    }

    /// Replaces one part.
    ///
    /// # Errors
    /// If that would take the volume past a limit. Nothing is changed.
    pub fn set_part(&mut self, coord: ChunkCoord, part: ChunkVoxelData) -> Result<(), InvalidVolume> {
        let at = part_index(coord)?;
        if self.part_count() >= MOST_PARTS && !part.is_empty() && self.parts.get(at).is_none() {
            return Err(InvalidVolume::TooManyParts);
        }
        self.store(at, part);
        Ok(())
    }

    /// Makes an edit at once, in the volume's own cells: a sphere's radius counts cells too. It never splits a body,
    /// as one that is queued with [`VoxelEdits::push_to`](crate::VoxelEdits::push_to) may.
    ///
    /// # Errors
    /// If the edit is malformed, or would take the volume past a limit. Nothing is changed.
    pub fn apply(&mut self, edit: impl Into<BlockEdit>) -> Result<(), InvalidVolume> {
        let (edit, mut edited) = (edit.into(), self.clone());
        // What builds nothing costs only the parts that are there, however large it is.
        let builds = edit.may_build();
        let region = edit.region(if builds { MOST_PARTS.into() } else { u64::MAX })?;
        let patches: Vec<_> = match builds {
            true => region.patches().collect(),
            false => {
                self.parts_in(region.bounds()).into_iter().filter_map(|it| Some((it, region.patch(it)?))).collect()
            }
        };
        for (coord, patch) in patches {
            let mut part = self.part(coord).cloned().unwrap_or_default();
            if let Some(writes) = edit.plan(&part, coord, &patch) {
                writes.apply(&mut part);
                edited.set_part(coord, part)?;
            }
        }
        *self = edited;
        Ok(())
    }

    /// As [`Self::changed_parts`].
    #[doc(hidden)]
    pub fn differences(&self, other: &Self) -> Vec<IVec3> {
        self.parts.differences(&other.parts, PartialEq::eq)
    }

    /// What is the same for clones that nobody has written to, and for no other live volume.
    #[doc(hidden)]
    pub fn identity(&self) -> (usize, u32, bool) {
        (self.parts.identity(), self.voxel_size.to_bits(), self.oversized)
    }

    fn store(&mut self, at: IVec3, part: ChunkVoxelData) {
        self.parts.set(at, Extent::of(at, &part).map(|extent| (part, extent)));
    }
}

impl PartialEq for VoxelVolume {
    fn eq(&self, other: &Self) -> bool {
        (self.voxel_size.to_bits(), self.oversized, self.solid_count())
            == (other.voxel_size.to_bits(), other.oversized, other.solid_count())
            && self.differences(other).is_empty()
    }
}

impl fmt::Debug for VoxelVolume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VoxelVolume")
            .field("voxel_size", &self.voxel_size)
            .field("solid_count", &self.solid_count())
            .field("bounds", &self.bounds())
            .finish()
    }
}

//! A rectangle of a mesh, in eight bytes.

use std::fmt;

use glam::UVec3;

use crate::grid::{Face, Voxel};

/// How many values [`Quad::part`] has.
pub(super) const MOST_PARTS: usize = 1 << 12;

/// One face of a box of cells, which are of one material and lie in one plane.
///
/// [`ChunkMesh::corners`](crate::ChunkMesh::corners) gives its vertices. A renderer that expands quads on the GPU
/// uploads [`to_bits`](Self::to_bits).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Quad(u64);

/// The two axes that a face lies along, the lower first.
#[inline]
pub(super) const fn axes_along(face: Face) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][face as usize / 2]
}

impl Quad {
    /// `extent` is along [`axes_along`] the face.
    #[inline]
    pub(super) fn new(row: usize, x: u32, extent: [u32; 2], face: Face, material: Voxel, part: u16) -> Self {
        let low = x | (row as u32) << 5 | (extent[0] - 1) << 15 | (extent[1] - 1) << 20 | (face as u32) << 25;
        Self(u64::from(low) | u64::from(part) << 28 | u64::from(material.0) << 48)
    }

    #[inline]
    pub(super) fn occluded(self, corners: u8) -> Self {
        Self(self.0 | u64::from(corners) << 40)
    }

    /// Its lowest cell.
    #[inline]
    pub fn cell(self) -> UVec3 {
        UVec3::new(self.field(0, 5), self.field(5, 5), self.field(10, 5))
    }

    /// How many cells it spans on each axis. That is 1 along the face's normal.
    #[inline]
    pub fn size(self) -> UVec3 {
        let (u, v) = (1 + self.field(15, 5), 1 + self.field(20, 5));
        match self.face() {
            Face::NegX | Face::PosX => UVec3::new(1, u, v),
            Face::NegY | Face::PosY => UVec3::new(u, 1, v),
            Face::NegZ | Face::PosZ => UVec3::new(u, v, 1),
        }
    }

    /// The way that it looks.
    #[inline]
    pub fn face(self) -> Face {
        Face::ALL[self.field(25, 3) as usize]
    }

    /// Its index in [`ChunkMesh::parts`](crate::ChunkMesh::parts), which is 0 if it is a face of whole cells.
    #[inline]
    pub fn part(self) -> usize {
        self.field(28, 12) as usize
    }

    /// How shut in each corner of its cells is, from 0 to 3. Of the two axes that it lies along, the lower changes
    /// first: for a top face the order is (-x, -z), (+x, -z), (-x, +z), (+x, +z).
    #[inline]
    pub fn occlusion(self) -> [u8; 4] {
        [40, 42, 44, 46].map(|first| self.field(first, 2) as u8)
    }

    /// The material of its cells.
    #[inline]
    pub fn material(self) -> Voxel {
        Voxel(self.field(48, 16) as u16)
    }

    /// All of it, from the lowest bit up:
    ///
    /// | Bits | Hold |
    /// |---|---|
    /// | 0 to 14 | The [`cell`](Self::cell)'s x, y and z, in 5 bits each |
    /// | 15 to 24 | The [`size`](Self::size) less one on the two axes that it lies along, the lower axis first |
    /// | 25 to 27 | The [`face`](Self::face), as its index in [`Face::ALL`] |
    /// | 28 to 39 | The [`part`](Self::part) |
    /// | 40 to 47 | The [`occlusion`](Self::occlusion), in 2 bits a corner |
    /// | 48 to 63 | The [`material`](Self::material) |
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0
    }

    #[inline]
    fn field(self, first: u32, bits: u32) -> u32 {
        (self.0 >> first) as u32 & ((1 << bits) - 1)
    }
}

impl fmt::Debug for Quad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Quad")
            .field("cell", &self.cell())
            .field("size", &self.size())
            .field("face", &self.face())
            .field("part", &self.part())
            .field("occlusion", &self.occlusion())
            .field("material", &self.material())
            .finish()
    }
}

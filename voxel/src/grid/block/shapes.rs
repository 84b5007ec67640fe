//! The usual shapes, and turning a block within its cell.

use glam::Vec3;

use super::{Block, CellBox};
use crate::grid::voxel::Face;

const LOWER_HALF: CellBox = (Vec3::ZERO, Vec3::new(1.0, 0.5, 1.0));

impl Block {
    /// The lower half of a cube.
    pub fn slab() -> Self {
        Self::boxes([LOWER_HALF])
    }

    /// Two steps of half a cell each, which lead up towards [`Face::NegZ`].
    pub fn stairs() -> Self {
        Self::boxes([LOWER_HALF, (Vec3::new(0.0, 0.5, 0.0), Vec3::new(1.0, 1.0, 0.5))])
    }

    /// A post as tall as the cell, with two rails towards each of `sides`. The top and the bottom get none.
    pub fn fence(sides: impl IntoIterator<Item = Face>) -> Self {
        let sides = Vec::from_iter(sides);
        let rails = [0.3125, 0.75].map(|y| (Vec3::new(0.4375, y, 0.0), Vec3::new(0.5625, y + 0.1875, 0.375)));
        let mut boxes = vec![(Vec3::new(0.375, 0.0, 0.375), Vec3::new(0.625, 1.0, 0.625))];
        for side in [Face::NegX, Face::PosX, Face::NegZ, Face::PosZ].into_iter().filter(|side| sides.contains(side)) {
            boxes.extend(Self::boxes(rails).facing(side).boxes);
        }
        Self::boxes(boxes)
    }

    /// A climbable, cut-out plate that hangs on the wall at [`Face::NegZ`].
    pub fn ladder() -> Self {
        Self::boxes([(Vec3::ZERO, Vec3::new(1.0, 1.0, 0.125))]).cutout().climbable()
    }

    /// Turns it so that what was at [`Face::NegZ`] is at `face`: about the y axis for a side, and about the x axis for
    /// the top or the bottom.
    pub fn facing(self, face: Face) -> Self {
        self.moved(|Vec3 { x, y, z }| match face {
            Face::NegZ => Vec3::new(x, y, z),
            Face::PosZ => Vec3::new(1.0 - x, y, 1.0 - z),
            Face::NegX => Vec3::new(z, y, 1.0 - x),
            Face::PosX => Vec3::new(1.0 - z, y, x),
            Face::NegY => Vec3::new(x, z, 1.0 - y),
            Face::PosY => Vec3::new(x, 1.0 - z, y),
        })
    }

    /// Mirrors it from top to bottom, so that a slab hangs from the ceiling.
    pub fn upside_down(self) -> Self {
        self.moved(|point| point.with_y(1.0 - point.y))
    }

    /// A box that is inside out or not finite stays as it is, to be refused as it was given.
    fn moved(mut self, to: impl Fn(Vec3) -> Vec3) -> Self {
        for (min, max) in self.boxes.iter_mut().filter(|(min, max)| min.cmplt(*max).all()) {
            (*min, *max) = (to(*min).min(to(*max)), to(*min).max(to(*max)));
        }
        self
    }
}

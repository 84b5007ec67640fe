//! The rectangles that a cell shows beside a neighbour, when either is not an opaque cube.

use std::borrow::Cow;
use std::ops::Range;

use ahash::AHashMap;
use glam::Vec3;

use super::around::Look;
use super::quad::{MOST_PARTS, axes_along};
use crate::grid::{Appearance, Blocks, CellBox, Face, Voxel, WHOLE_CELL};

/// Stands for every opaque cube, since all are covered alike.
const ANY_CUBE: Look = Look { material: Voxel::AIR, whole: true };

/// The parts of one mesh, and which of them each pair of looks shows.
pub(super) struct Parts<'a> {
    blocks: &'a Blocks,
    /// The first is the whole cell.
    boxes: Vec<CellBox>,
    indices: AHashMap<[[u32; 3]; 2], u16>,
    pairs: AHashMap<(Look, Look, Face), Range<usize>>,
    shown: Vec<u16>,
}

impl<'a> Parts<'a> {
    pub fn new(blocks: &'a Blocks) -> Self {
        Self { blocks, boxes: vec![WHOLE_CELL], indices: AHashMap::new(), pairs: AHashMap::new(), shown: Vec::new() }
    }

    pub fn get(&self, part: u16) -> CellBox {
        self.boxes[usize::from(part)]
    }

    pub fn finish(self) -> Box<[CellBox]> {
        self.boxes.into()
    }

    /// The parts whose `face` a cell shows, when `next` lies beyond that face.
    pub fn shown(&mut self, own: Look, next: Look, face: Face) -> &[u16] {
        let range = self.pairs.get(&(own, next, face)).cloned().unwrap_or_else(|| {
            let first = self.shown.len();
            for part in self.visible(own, next, face) {
                let index = self.index_of(part);
                self.shown.push(index);
            }
            self.pairs.insert((own, next, face), first..self.shown.len());
            first..self.shown.len()
        });
        &self.shown[range]
    }

    /// Whether a cell is opaque over all of its `face`.
    pub fn covers(&mut self, look: Look, face: Face) -> bool {
        self.blocks.get(look.material).appearance() == Appearance::Opaque
            && self.shown(ANY_CUBE, look, face.opposite()).is_empty()
    }

    /// Once a mesh has run out of indices, the most similar part stands in.
    fn index_of(&mut self, part: CellBox) -> u16 {
        if part == WHOLE_CELL {
            return 0;
        }
        *self.indices.entry([part.0, part.1].map(|corner| corner.to_array().map(f32::to_bits))).or_insert_with(|| {
            if self.boxes.len() < MOST_PARTS {
                self.boxes.push(part);
                return self.boxes.len() as u16 - 1;
            }
            let distances =
                self.boxes.iter().map(|(min, max)| min.distance_squared(part.0) + max.distance_squared(part.1));
            distances.zip(0..).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, index)| index)
        })
    }

    fn visible(&self, own: Look, next: Look, face: Face) -> Vec<CellBox> {
        let (block, other) = (self.blocks.get(own.material), self.blocks.get(next.material));
        let same_fluid = block.as_fluid().zip(other.as_fluid()).is_some_and(|(a, b)| a.is_same_as(b));
        let hides = match other.appearance() {
            Appearance::Opaque => true,
            Appearance::Transparent => same_fluid || own.material == next.material,
            Appearance::Cutout => same_fluid,
            Appearance::Invisible => false,
        };
        let (boxes, beyond) = (self.shape(own), if hides { self.shape(next) } else { Cow::Borrowed(&[][..]) });
        let covers = Vec::from_iter(beyond.iter().filter(|cover| !is_inner(**cover, face.opposite())));

        let is_opaque = block.appearance() == Appearance::Opaque && !same_fluid || own == ANY_CUBE;
        let mut visible = Vec::new();
        for (index, &solid) in boxes.iter().enumerate() {
            let plane = depth(solid, face);
            // A box hides what it lies against. Of two faces in one plane, the earlier is kept.
            let hiding = boxes.iter().enumerate().filter(|&(other, &hider)| {
                let (near, far) = (1.0 - depth(hider, face.opposite()), depth(hider, face));
                near <= plane + TOUCHING && (far > plane || far == plane && other < index)
            });
            for outer in hiding.fold(vec![reaching_back(solid, face)], |left, (_, &hider)| without(left, hider, face)) {
                let covers = covers.iter().filter(|_| !is_inner(solid, face));
                let uncovered = covers.fold(vec![outer], |left, &&cover| without(left, cover, face));
                // Where an opaque face is partly covered, the rest cannot be seen, and one quad is cheaper than several.
                if is_opaque && !uncovered.is_empty() {
                    visible.push(outer);
                } else {
                    visible.extend(uncovered);
                }
            }
        }
        visible
    }

    fn shape(&self, look: Look) -> Cow<'a, [CellBox]> {
        let block = self.blocks.get(look.material);
        match block.as_fluid() {
            _ if look.whole => Cow::Borrowed(&[WHOLE_CELL]),
            Some(fluid) => Cow::Owned(vec![(Vec3::ZERO, Vec3::new(1.0, fluid.fill, 1.0))]),
            None => Cow::Borrowed(block.shape()),
        }
    }
}

/// Planes that are this near, in cells, are one. Turning a block rounds its corners by less.
const TOUCHING: f32 = 1e-6;

/// How far towards `face` a box reaches, from the opposite side of the cell.
fn depth((min, max): CellBox, face: Face) -> f32 {
    let axis = face as usize / 2;
    if face as usize % 2 == 1 { max[axis] } else { 1.0 - min[axis] }
}

/// Whether that face of a box lies within the cell, and not on its boundary.
pub(super) fn is_inner(part: CellBox, face: Face) -> bool {
    depth(part, face) < 1.0
}

/// The box with the same `face` that reaches the opposite side of the cell, so that equal faces are equal parts.
fn reaching_back((mut min, mut max): CellBox, face: Face) -> CellBox {
    let axis = face as usize / 2;
    if face as usize % 2 == 1 {
        min[axis] = 0.0;
    } else {
        max[axis] = 1.0;
    }
    (min, max)
}

/// What is left of `parts` without the outline of `hole`, as they are seen along the normal of `face`.
fn without(parts: Vec<CellBox>, hole: CellBox, face: Face) -> Vec<CellBox> {
    let (axes, mut left) = (axes_along(face), Vec::new());
    for (mut min, mut max) in parts {
        if axes.iter().any(|&axis| hole.0[axis] + TOUCHING >= max[axis] || hole.1[axis] - TOUCHING <= min[axis]) {
            left.push((min, max));
            continue;
        }
        for axis in axes {
            if min[axis] < hole.0[axis] - TOUCHING {
                let mut end = max;
                end[axis] = hole.0[axis];
                left.push((min, end));
                min[axis] = hole.0[axis];
            }
            if max[axis] > hole.1[axis] + TOUCHING {
                let mut start = min;
                start[axis] = hole.1[axis];
                left.push((start, max));
                max[axis] = hole.1[axis];
            }
        }
    }
    left
}

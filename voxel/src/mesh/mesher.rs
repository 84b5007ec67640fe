//! From a chunk and its neighbours to quads, layer by layer.

use glam::IVec3;

use super::around::{Around, Kind};
use super::greedy::Faces;
use super::occlusion::Occluders;
use super::parts::{Parts, is_inner};
use super::quad::{Quad, axes_along};
use super::{Layer, Surface};
use crate::grid::{Face, NO_CELLS, ROWS, Rows};

static EVERY_CELL: Rows = [u32::MAX; ROWS];

struct Mesher<'a> {
    around: &'a Around<'a>,
    /// The chunk's opaque cubes.
    plain: &'a Rows,
    borders: &'a [Rows; 3],
    occluders: Option<Box<Occluders>>,
    parts: Parts<'a>,
    layers: [Vec<Quad>; 3],
}

pub(super) fn mesh(around: &Around, occlusion: bool) -> Surface {
    let own = around.own();
    let others = own.select(around.blocks, |kind| !matches!(kind, Kind::Plain | Kind::Invisible));
    let plain = around.plain(IVec3::ZERO);
    if plain.is_empty() && others.is_empty() {
        return Surface::new(Default::default(), Parts::new(around.blocks).finish(), own.level);
    }
    let mut mesher = Mesher {
        around,
        plain: &plain.rows(),
        borders: &own.voxels.material_borders(),
        occluders: None,
        parts: Parts::new(around.blocks),
        layers: [Vec::with_capacity(2048), Vec::new(), Vec::new()],
    };
    // Occlusion is measured in cells, and would cut coarse faces up again.
    if occlusion && own.level == 0 {
        mesher.occluders = Some(Occluders::new(around, mesher.plain));
    }
    let others = (!others.is_empty()).then(|| others.rows());
    for face in Face::ALL {
        mesher.add_cubes(face);
        if let Some(others) = &others {
            mesher.add_others(face, others);
        }
    }
    Surface::new(mesher.layers, mesher.parts.finish(), own.level)
}

impl Mesher<'_> {
    fn add_cubes(&mut self, face: Face) {
        let around = self.around;
        let mut faces = Faces::new(around.exposed(self.plain, self.plain, face));
        let has_shapes = |offset| !around.chunk(offset).select(around.blocks, |kind| kind == Kind::Shaped).is_empty();
        if !around.blocks.is_empty() && (has_shapes(IVec3::ZERO) || has_shapes(face.normal())) {
            faces.for_each_row(|row, open| {
                for (next, cells) in around.looks(row, open[row], face.normal()) {
                    if next.material.is_solid() && self.parts.covers(next, face.opposite()) {
                        open[row] &= !cells;
                    }
                }
            });
        }
        self.merge(&mut faces, face, Layer::Opaque, 0);
    }

    /// Adds the faces of `others`: the cells that draw something else than an opaque cube.
    fn add_others(&mut self, face: Face, others: &Rows) {
        let (around, mut shown) = (self.around, Vec::new());
        // An opaque cube hides all of a cube, but not the faces within a shaped cell.
        let is_shaped = |material| {
            let block = around.blocks.get(material);
            !block.is_cube() || face == Face::PosY && block.as_fluid().is_some_and(|fluid| fluid.fill < 1.0)
        };
        let shaped = around.own().voxels.select(is_shaped);
        let exposed = around.exposed(others, self.plain, face);
        for (row, &cells) in others.iter().enumerate().filter(|(_, cells)| **cells != 0) {
            for (own, cells) in around.looks(row, exposed[row] | cells & shaped.row(row), IVec3::ZERO) {
                let layer = Layer::of(around.blocks.get(own.material).appearance());
                for (next, cells) in around.looks(row, cells, face.normal()) {
                    shown.extend(self.parts.shown(own, next, face).iter().map(|&part| ((layer, part), row, cells)));
                }
            }
        }
        shown.sort_unstable_by_key(|&(group, ..)| group);
        let mut faces = Faces::new(NO_CELLS);
        for group in shown.chunk_by(|a, b| a.0 == b.0) {
            group.iter().for_each(|&(_, row, cells)| faces.add(row, cells));
            let (layer, part) = group[0].0;
            self.merge(&mut faces, face, layer, part);
        }
    }

    fn merge(&mut self, faces: &mut Faces, face: Face, layer: Layer, part: u16) {
        let (min, max) = self.parts.get(part);
        let stops = axes_along(face).map(|axis| match (min[axis], max[axis]) {
            (0.0, 1.0) => &self.borders[axis],
            _ => &EVERY_CELL,
        });
        let (voxels, quads) = (&self.around.own().voxels, &mut self.layers[layer as usize]);
        let quad = |row, x, extent| Quad::new(row, x, extent, face, voxels.solid_at(row, x), part);
        match self.occluders.as_ref().filter(|_| layer != Layer::Transparent) {
            Some(occluders) => {
                let emit = |row, x, extent, corners| quads.push(quad(row, x, extent).occluded(corners));
                occluders.merge(faces, (face, is_inner((min, max), face)), stops, emit);
            }
            None => faces.merge(face, stops, |row, x, extent| quads.push(quad(row, x, extent))),
        }
    }
}

//! From a chunk and its neighbours to quads, layer by layer.

use glam::IVec3;

use super::around::{Around, Kind, is_shallow};
use super::faces::{Faces, hide};
use super::occlusion::Occluders;
use super::parts::{Parts, is_inner};
use super::quad::{Quad, axes_along};
use super::{Layer, Surface};
use crate::grid::{Appearance, Face, Mask, NO_CELLS, ROWS, Rows, Selection, Voxel, boxed};

static EVERY_CELL: Rows = [u32::MAX; ROWS];

/// How many of a chunk's materials get a [`Bulk`]. Each costs a few passes over all its rows.
const MOST_BULKS: usize = 4;

struct Mesher<'a> {
    around: &'a Around<'a>,
    /// The chunk's opaque cubes.
    plain: &'a Rows,
    borders: &'a [Rows; 3],
    occluders: Option<Box<Occluders>>,
    parts: Parts<'a>,
    layers: [Vec<Quad>; 3],
}

/// The cells that draw something else than an opaque cube.
struct Others<'a> {
    cells: Mask<'a>,
    /// Those that may have faces within the cell, which no neighbour hides.
    shaped: Option<Mask<'a>>,
    bulks: Vec<Bulk<'a>>,
}

/// The cells of one material that hides its own faces, such as a sea. Bitmasks find the inner faces, which spares
/// looking at them row by row.
struct Bulk<'a> {
    material: Voxel,
    cells: Mask<'a>,
    /// For a fluid that does not fill its cell: those that are full all the same, and those that are not.
    depths: Option<(Mask<'a>, Box<Rows>)>,
}

pub(super) fn mesh(around: &Around, occlusion: bool) -> Surface {
    let (own, plain, others) = (around.own(), around.plain(IVec3::ZERO), Others::of(around));
    if plain.is_empty() && others.is_none() {
        return Surface::new(Default::default(), Parts::new(around.blocks).finish(), own.level);
    }
    let (mut borders, mut faces) = ([NO_CELLS; 3], Faces::NONE);
    own.voxels.add_material_borders(&mut borders);
    let plain = &*plain.rows();
    let mut mesher = Mesher {
        around,
        plain,
        borders: &borders,
        // Occlusion is measured in cells, and would cut coarse faces up again.
        occluders: (occlusion && own.level == 0).then(|| Occluders::new(around, plain)),
        parts: Parts::new(around.blocks),
        layers: [Vec::with_capacity(2048), Vec::new(), Vec::new()],
    };
    for face in Face::ALL {
        let next = around.plain(face.normal());
        // At these faces every row of the neighbour is needed, and maybe twice.
        let rows = matches!(face, Face::NegX | Face::PosX).then(|| next.rows());
        let next = rows.as_deref().map_or(next, Selection::of);
        mesher.add_cubes(&mut faces, face, &next);
        if let Some(others) = &others {
            mesher.add_others(&mut faces, face, &next, others);
        }
    }
    Surface::new(mesher.layers, mesher.parts.finish(), own.level)
}

impl<'a> Others<'a> {
    fn of(around: &'a Around) -> Option<Self> {
        let (own, blocks) = (around.own(), around.blocks);
        let is_other = |material| !matches!(own.kind(material, blocks), Kind::Plain | Kind::Invisible);
        let cells = Some(own.voxels.select(is_other)).filter(|cells| !cells.is_empty())?.rows();
        let shaped = own.voxels.select(|material| is_other(material) && !blocks.get(material).is_cube());
        let hides_itself = |&material: &Voxel| {
            let block = blocks.get(material);
            is_other(material)
                && block.is_cube()
                && (block.appearance() != Appearance::Cutout || block.as_fluid().is_some())
        };
        let bulk = |material| {
            let cells = around.holding(IVec3::ZERO, material).rows();
            let depths = is_shallow(blocks.get(material)).then(|| {
                let (full, mut surface) = (around.filled_with(IVec3::ZERO, material), boxed(&cells));
                combine(&mut surface, &full, |cells, full| cells ^ full);
                (full, surface)
            });
            Bulk { material, cells, depths }
        };
        let mut materials = own.voxels.materials().filter(hides_itself);
        let bulks = materials.by_ref().take(MOST_BULKS).map(bulk).collect();
        // The surface of a fluid is a face within its cell too.
        let unlisted = materials.any(|material| is_shallow(blocks.get(material)));
        let shaped =
            if unlisted { Some(own.voxels.select(is_other)) } else { Some(shaped).filter(|it| !it.is_empty()) };
        Some(Self { cells, shaped: shaped.map(|shaped| shaped.rows()), bulks })
    }
}

impl Bulk<'_> {
    /// Corrects `open` for the cells of this material.
    fn cull(&self, around: &Around, open: &mut Rows, face: Face) {
        let next = around.holding(face.normal(), self.material);
        let mut cull = |cells: &Rows, own: &Rows, next: &Selection| {
            let mut shown = *cells;
            hide(&mut shown, own, next, face);
            open.iter_mut().zip(cells.iter().zip(&shown)).for_each(|(open, (cells, shown))| *open &= !cells | shown);
        };
        match &self.depths {
            Some((full, surface)) if face.normal().y == 0 => {
                cull(full, full, &Selection::of(&around.filled_with(face.normal(), self.material)));
                cull(surface, &self.cells, &next);
            }
            _ => cull(&self.cells, &self.cells, &next),
        }
        if let Some((_, surface)) = self.depths.as_ref().filter(|_| face == Face::PosY) {
            combine(open, surface, |open, surface| open | surface);
        }
    }
}

fn combine(rows: &mut Rows, other: &Rows, both: impl Fn(u32, u32) -> u32) {
    rows.iter_mut().zip(other).for_each(|(row, other)| *row = both(*row, *other));
}

impl Mesher<'_> {
    /// `next` has the opaque cubes of the chunk beyond `face`. It finds `faces` empty, and leaves it so.
    fn add_cubes(&mut self, faces: &mut Faces, face: Face, next: &Selection) {
        let around = self.around;
        faces.cells = *self.plain;
        hide(&mut faces.cells, self.plain, next, face);
        faces.find_rows();
        let has_shapes = |offset| !around.chunk(offset).select(around.blocks, |kind| kind == Kind::Shaped).is_empty();
        if !around.blocks.is_empty() && (has_shapes(IVec3::ZERO) || has_shapes(face.normal())) {
            faces.for_each_row(|row, open| {
                for (next, cells) in around.looks(row, open[row], face.normal()) {
                    if self.parts.covers(next, face.opposite()) {
                        open[row] &= !cells;
                    }
                }
            });
        }
        self.merge(faces, face, Layer::Opaque, 0);
    }

    fn add_others(&mut self, faces: &mut Faces, face: Face, next: &Selection, others: &Others) {
        let (around, mut shown) = (self.around, Vec::new());
        faces.cells = *others.cells;
        hide(&mut faces.cells, self.plain, next, face);
        others.shaped.iter().for_each(|shaped| combine(&mut faces.cells, shaped, |open, shaped| open | shaped));
        others.bulks.iter().for_each(|bulk| bulk.cull(around, &mut faces.cells, face));
        faces.find_rows();
        faces.drain(|row, cells| {
            for (own, cells) in around.looks(row, cells, IVec3::ZERO) {
                let layer = Layer::of(around.blocks.get(own.material).appearance());
                for (next, cells) in around.looks(row, cells, face.normal()) {
                    shown.extend(self.parts.shown(own, next, face).iter().map(|&part| ((layer, part), row, cells)));
                }
            }
        });
        shown.sort_unstable_by_key(|&(group, ..)| group);
        for group in shown.chunk_by(|a, b| a.0 == b.0) {
            group.iter().for_each(|&(_, row, cells)| faces.add(row, cells));
            let (layer, part) = group[0].0;
            self.merge(faces, face, layer, part);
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

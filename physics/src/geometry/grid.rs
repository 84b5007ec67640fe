//! One part of a grid, with just enough of its neighbours to know which of its faces are open.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_voxel::{Face, Voxel};
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

use super::cells::{CUBE, Cells};
use super::mask::{Layer, Rows, SIDE, Window, bits, cell_in_layer, facing, has, layer_has, row_index};
use super::merge::merge_cubes;
use super::patch::Patch;
use super::pieces::cut_cells;
use super::solid::Solid;

/// How far a surface is continued into the next part, in metres. Rapier reuses a pair's contacts for up to 5 cm of
/// motion, so without this a slow ball would lose one part's floor before it found the next.
const OVERLAP: f32 = 0.06;

/// What lies beyond a face of a part.
#[derive(Clone, Copy)]
pub(crate) enum Beyond<'a> {
    Air,
    Solid,
    Cells(&'a Cells),
}

/// Everything that the collisions of 32³ cells depend on. In its frame they start at the origin.
#[derive(PartialEq)]
pub(crate) struct GridShape {
    cells: Cells,
    /// The side of a cell, in metres.
    cell_size: f32,
    /// For each face, the occupied border cells that have a cube beyond them. Other neighbours cannot affect this part,
    /// so leaving them out spares it rebuilds.
    covered: [Layer; 6],
    irregular: Option<Box<Irregular>>,
}

/// The cells whose faces may be partly covered: the shaped ones, and the cubes beside them.
#[derive(PartialEq)]
struct Irregular {
    cells: Rows,
    /// The shaped cells just outside the part that have an occupied cell beside them.
    rim: BTreeMap<[i32; 3], Arc<[Aabb]>>,
}

/// Which patches to list.
#[derive(Clone, Copy)]
pub(super) struct Listing {
    pub window: Window,
    /// Whether those with no open face are wanted.
    pub hidden: bool,
    /// How far they extend through covered borders of the part, in cells.
    pub overlap: f32,
}

impl GridShape {
    /// `beyond` is in the order of [`Face::ALL`].
    pub fn new(cells: Cells, cell_size: f32, beyond: [Beyond; 6]) -> Self {
        let own = cells.occupied_rows();
        let covered = Face::ALL.map(|face| match beyond[face as usize] {
            Beyond::Cells(next) if !next.is_empty() => facing(own, next.cube_rows(), face),
            Beyond::Solid => facing(own, &[u32::MAX; 1024], face),
            _ => [0; 32],
        });
        Self { irregular: Irregular::find(&cells, &beyond), cells, cell_size, covered }
    }

    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// Whether anything could touch it from outside the solid.
    pub fn has_surface(&self) -> bool {
        let full = |words: &[u32]| words.iter().all(|word| *word == u32::MAX);
        !(self.cells.is_empty() || full(self.covered.as_flattened()) && full(self.cells.cube_rows()))
    }

    /// Visits all its boxes that have an open face, as far as its own borders.
    pub(super) fn own_patches(&self, mut visit: impl FnMut(Patch)) {
        self.list(&self.bounds(), false, 0.0, &mut visit);
    }

    /// Not generic, so that merging and cutting are compiled once.
    fn list(&self, region: &Aabb, hidden: bool, overlap: f32, visit: &mut dyn FnMut(Patch)) {
        let size = self.cell_size;
        let Some(window) = Window::of(region.mins / size, region.maxs / size) else { return };
        let listing = Listing { window, hidden, overlap };
        let mut in_metres = |patch: Patch| visit(Patch { mins: patch.mins * size, maxs: patch.maxs * size, ..patch });
        let irregular = self.irregular.as_ref().map(|irregular| &irregular.cells);
        merge_cubes(self.cells.cube_rows(), &self.covered, irregular, listing, &mut in_metres);
        if let Some(irregular) = irregular {
            cut_cells(self, irregular, listing, &mut in_metres);
        }
    }

    /// What fills the cell beyond a face of an occupied cell, within the unit cube.
    #[inline]
    pub(super) fn boxes_beside(&self, cell: IVec3, face: Face) -> &[Aabb] {
        let next = cell + face.normal();
        if is_inside(next) {
            self.cells.boxes(next)
        } else if layer_has(&self.covered[face as usize], face, cell) {
            CUBE
        } else {
            self.irregular.as_ref().and_then(|irregular| irregular.rim.get(&next.to_array())).map_or(&[], |rim| rim)
        }
    }

    /// The material on whose surface a point lies, given the outward normal there.
    pub fn material_under(&self, point: Vec3, normal: Vec3) -> Option<Voxel> {
        // A point on an edge or a corner borders several cells, and not all of them are solid.
        const NUDGE: f32 = 0.011;
        let point = point / self.cell_size;
        let around = Aabb::from_half_extents(point, Vec3::splat(NUDGE)).vertices();
        std::iter::once(point - normal * NUDGE)
            .chain(around)
            .map(|probe| probe.as_ivec3().clamp(IVec3::ZERO, IVec3::splat(SIDE - 1)))
            .find(|cell| has(self.cells.occupied_rows(), *cell))
            .map(|cell| self.cells.material(cell))
    }

    /// Its convex edges.
    pub fn outline(&self) -> Vec<[Vec3; 2]> {
        let mut edges = Vec::new();
        self.own_patches(|patch| edges.extend(patch.convex_edges()));
        edges
    }
}

impl Solid for GridShape {
    /// Round all its cells, full or not.
    fn bounds(&self) -> Aabb {
        Aabb::new(Vec3::ZERO, Vec3::splat(SIDE as f32 * self.cell_size))
    }

    fn cell_size(&self) -> f32 {
        self.cell_size
    }

    fn solid_boxes(&self, region: &Aabb, mut visit: impl FnMut(Patch)) {
        self.list(region, true, 0.0, &mut visit);
    }

    /// They are continued a little way into the neighbouring parts.
    fn surface_patches(&self, region: &Aabb, mut visit: impl FnMut(Patch)) {
        self.list(region, false, (OVERLAP / self.cell_size).min(1.0), &mut visit);
    }
}

pub(super) fn is_inside(cell: IVec3) -> bool {
    (cell.x | cell.y | cell.z) & !(SIDE - 1) == 0
}

impl Irregular {
    fn find(cells: &Cells, beyond: &[Beyond; 6]) -> Option<Box<Self>> {
        let occupied = cells.occupied_rows();
        let mut found = cells.shaped_rows().map(|shaped| {
            let row = |y: i32, z: i32| if is_inside(IVec3::new(0, y, z)) { shaped[row_index(y, z)] } else { 0 };
            let near =
                |y, z| row(y, z) << 1 | row(y, z) >> 1 | row(y - 1, z) | row(y + 1, z) | row(y, z - 1) | row(y, z + 1);
            let cells =
                std::array::from_fn(|at| (shaped[at] | near(at as i32 % SIDE, at as i32 / SIDE)) & occupied[at]);
            Box::new(Self { cells, rim: BTreeMap::new() })
        });
        for face in Face::ALL {
            let Beyond::Cells(next) = beyond[face as usize] else { continue };
            let Some(shaped) = next.shaped_rows() else { continue };
            for (word, index) in facing(occupied, shaped, face).into_iter().zip(0..) {
                for cell in bits(word).map(|bit| cell_in_layer(face, index, bit)) {
                    let found = found.get_or_insert_with(|| Box::new(Self { cells: [0; 1024], rim: BTreeMap::new() }));
                    let outside = cell + face.normal();
                    found.cells[row_index(cell.y, cell.z)] |= 1 << cell.x;
                    found.rim.extend(next.shaped_boxes(outside).map(|boxes| (outside.to_array(), boxes.clone())));
                }
            }
        }
        found.filter(|found| found.cells != [0; 1024])
    }
}

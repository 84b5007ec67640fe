//! All the parts of a grid as one shape, which may move, and may meet another of its kind.
//!
//! Each part keeps its surface as a [`tree`] of patches, made when something first comes near. Two trees are descended
//! together, and the [`boxes`] at their leaves give exact contacts. So voxels act as the same boxes would, at any size.

mod boxes;
mod bulk;
mod cells;
mod collider;
mod marching;
mod pairs;
mod tree;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub(crate) use cells::CellHit;
pub(crate) use collider::VolumeCollider;
use esker_voxel::Face;
use esker_voxel::internal::{PartTree, Summary};
use glam::{IVec3, Vec3};
pub(crate) use marching::{sweep_volume, travel};
pub(super) use pairs::Other;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use tree::Node;

use super::cells::Cells;
use super::grid::{Beyond, GridShape};
use super::mask::{SIDE, bounds_of, reaches};
use super::patch::Patch;
use super::solid::Solid;

/// Clones share their parts. In its frame, cell (0, 0, 0) starts at the origin.
#[derive(Clone)]
pub(crate) struct VolumeShape {
    parts: PartTree<Arc<Part>, Extent>,
    cell_size: f32,
    core: OnceLock<Vec3>,
    bulk: OnceLock<bulk::Bulk>,
}

struct Part {
    grid: GridShape,
    /// In the volume's frame, as is all that follows.
    corner: Vec3,
    surface: OnceLock<Box<[Node]>>,
    filling: OnceLock<bulk::Filling>,
}

#[derive(Clone, Copy)]
struct Extent {
    bounds: Aabb,
    has_shapes: bool,
}

impl Summary for Extent {
    fn join(self, other: Self) -> Self {
        Self { bounds: self.bounds.merged(&other.bounds), has_shapes: self.has_shapes || other.has_shapes }
    }
}

/// The new contents of one part.
pub(crate) struct PartChange {
    pub cells: Cells,
    /// The box round the cells that differ, measured in cells.
    pub region: Aabb,
}

impl Part {
    fn placed(&self, patch: Patch) -> Patch {
        Patch { mins: patch.mins + self.corner, maxs: patch.maxs + self.corner, ..patch }
    }

    /// It is empty if the part lies wholly inside the solid.
    #[inline]
    fn surface(&self) -> &[Node] {
        self.surface.get_or_init(|| {
            let mut leaves = Vec::new();
            self.grid.own_patches(|patch| leaves.push(Node::of(&self.placed(patch))));
            tree::build(&mut leaves)
        })
    }
}

impl VolumeShape {
    pub fn empty(cell_size: f32) -> Self {
        Self { parts: PartTree::default(), cell_size, core: OnceLock::new(), bulk: OnceLock::new() }
    }

    /// The same with some parts replaced, in time that follows their number.
    pub fn with(&self, changes: &BTreeMap<[i32; 3], PartChange>) -> Self {
        let cells_at = |at: IVec3| match changes.get(&at.to_array()) {
            Some(change) => Some(&change.cells).filter(|cells| !cells.is_empty()),
            None => self.cells(at),
        };
        let mut stale = Vec::new();
        for (&at, change) in changes {
            let reached = Face::ALL.into_iter().filter(|face| reaches(&change.region, *face));
            let beside = reached.map(|face| IVec3::from(at) + face.normal()).filter(|next| self.cells(*next).is_some());
            stale.extend(beside.map(|next| next.to_array()).chain([at]));
        }
        stale.sort_unstable();
        stale.dedup();
        let mut parts = self.parts.clone();
        for at in stale.into_iter().map(IVec3::from) {
            let beyond = || Face::ALL.map(|face| cells_at(at + face.normal()).map_or(Beyond::Air, Beyond::Cells));
            let grid = cells_at(at).map(|cells| GridShape::new(cells.clone(), self.cell_size, beyond()));
            if changes.contains_key(&at.to_array()) || grid.as_ref() != self.parts.get(at).map(|part| &part.grid) {
                parts.set(at, grid.and_then(|grid| self.new_part(at, grid)));
            }
        }
        Self { parts, ..Self::empty(self.cell_size) }
    }

    fn new_part(&self, at: IVec3, grid: GridShape) -> Option<(Arc<Part>, Extent)> {
        let (corner, cells) = ((at * SIDE).as_vec3() * self.cell_size, bounds_of(grid.cells().occupied_rows())?);
        let bounds = Aabb::new(corner + cells.mins * self.cell_size, corner + cells.maxs * self.cell_size);
        let extent = Extent { bounds, has_shapes: grid.cells().has_shapes() };
        Some((Arc::new(Part { grid, corner, surface: OnceLock::new(), filling: OnceLock::new() }), extent))
    }

    pub fn is_empty(&self) -> bool {
        self.parts.summary().is_none()
    }

    #[inline]
    fn cells(&self, at: IVec3) -> Option<&Cells> {
        self.parts.get(at).map(|part| part.grid.cells())
    }

    /// About the least that any of it measures.
    fn thickness(&self) -> f32 {
        thickness(self.cell_size, self.parts.summary().is_some_and(|all| all.has_shapes))
    }

    /// Its convex edges, in the parts that `region` touches.
    pub fn outline(&self, region: &Aabb) -> Vec<[Vec3; 2]> {
        let mut edges = Vec::new();
        self.parts_in(region, |part| part.grid.own_patches(|patch| edges.extend(part.placed(patch).convex_edges())));
        edges
    }

    #[inline]
    fn parts_in<'a>(&'a self, region: &Aabb, mut visit: impl FnMut(&'a Part)) {
        self.parts.find(|extent| extent.bounds.intersects(region), |_, part, _| visit(part));
    }
}

/// A shaped block is taken to be as thin as a pane.
fn thickness(cell_size: f32, has_shapes: bool) -> f32 {
    if has_shapes { cell_size / 8.0 } else { cell_size }
}

impl Solid for VolumeShape {
    #[inline]
    fn bounds(&self) -> Aabb {
        self.parts.summary().map_or(Aabb::new(Vec3::ZERO, Vec3::ZERO), |all| all.bounds)
    }

    fn cell_size(&self) -> f32 {
        self.cell_size
    }

    fn solid_boxes(&self, region: &Aabb, mut visit: impl FnMut(Patch)) {
        self.parts_in(region, |part| {
            part.grid.solid_boxes(&region.translated(-part.corner), |patch| visit(part.placed(patch)));
        });
    }

    fn surface_patches(&self, region: &Aabb, mut visit: impl FnMut(Patch)) {
        let wanted = Node::around(region);
        self.parts_in(region, |part| tree::find(part.surface(), &wanted, &mut |leaf| visit(leaf.patch())));
    }
}

impl PartialEq for VolumeShape {
    fn eq(&self, other: &Self) -> bool {
        self.cell_size == other.cell_size && self.parts.differences(&other.parts, |a, b| a.grid == b.grid).is_empty()
    }
}

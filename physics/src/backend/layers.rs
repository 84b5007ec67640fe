//! Sorts a chunk's cells by how physics treats their blocks.
//!
//! Cells that the same bodies meet in the same way make a layer, and each layer is a grid of its own. Nearly every chunk
//! has just the plain one.

use std::sync::{Arc, OnceLock};

use esker_ecs::prelude::Entity;
use esker_voxel::blocks::{Block, Blocks};
use esker_voxel::{ChunkCoord, ChunkVoxelData, Voxel};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::ground::chunk_shape;
use crate::api::options::CollisionGroups;
use crate::geometry::{Cells, GridShape, MaterialBoxes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Firmness {
    Solid,
    Passable,
    Fluid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Layer {
    pub firmness: Firmness,
    groups: (u32, u32),
}

impl Layer {
    /// Solid to everything that meets terrain.
    pub const PLAIN: Self = Self { firmness: Firmness::Solid, groups: (u32::MAX, u32::MAX) };

    pub fn of(block: &Block) -> Self {
        let firmness = match block.as_fluid() {
            Some(_) => Firmness::Fluid,
            None if block.is_passable() => Firmness::Passable,
            None => Firmness::Solid,
        };
        Self { firmness, groups: block.groups() }
    }

    pub fn groups(self) -> CollisionGroups {
        CollisionGroups::new(self.groups.0, self.groups.1)
    }

    /// Whether it concerns a body in these groups.
    pub fn meets(self, body: CollisionGroups) -> bool {
        self.groups.0 & body.filter != 0 && self.groups.1 & body.memberships != 0
    }
}

/// The blocks, with what physics derives from them.
#[derive(Clone, Default)]
pub(crate) struct BlockTable {
    pub blocks: Blocks,
    /// Empty for a material that fills its cell.
    boxes: MaterialBoxes,
    /// Every layer but the plain one that some material is in, in order.
    pub layers: Arc<[Layer]>,
    pub has_surfaces: bool,
    pub has_ladders: bool,
}

impl BlockTable {
    pub fn new(blocks: &Blocks) -> Self {
        let (mut boxes, whole) = (Vec::new(), Arc::<[Aabb]>::default());
        for (material, block) in blocks.iter() {
            let own: Arc<[Aabb]> = match block.as_fluid() {
                Some(fluid) if fluid.fill < 1.0 => [Aabb::new(Vec3::ZERO, Vec3::ONE.with_y(fluid.fill))].into(),
                _ if block.is_cube() => continue,
                _ => block.shape().iter().map(|&(min, max)| Aabb::new(min, max)).collect(),
            };
            boxes.resize(material.0.into(), whole.clone());
            boxes.push(own);
        }
        Self {
            blocks: blocks.clone(),
            boxes: boxes.into(),
            layers: other_layers(blocks.iter().map(|(_, block)| block)).into(),
            has_surfaces: blocks.iter().any(|(_, block)| block.surface().is_some()),
            has_ladders: blocks.iter().any(|(_, block)| block.is_climbable()),
        }
    }

    fn is_shaped(&self, material: Voxel) -> bool {
        self.boxes.get(usize::from(material.0)).is_some_and(|boxes| !boxes.is_empty())
    }

    /// `above` is the chunk over these voxels, which decides how full their topmost fluid is.
    pub(super) fn cells(&self, voxels: &ChunkVoxelData, layer: Layer, above: Option<&ChunkVoxelData>) -> Cells {
        let is_in = |material| Layer::of(self.blocks.get(material)) == layer;
        if self.blocks.is_empty() || voxels.materials().all(|material| is_in(material) && !self.is_shaped(material)) {
            return Cells::cubes(voxels.clone());
        }
        if !voxels.materials().any(is_in) {
            return Cells::cubes(ChunkVoxelData::default());
        }
        let mut cubes = voxels.rows_where(|material| is_in(material) && !self.is_shaped(material));
        let mut shaped = voxels.rows_where(|material| is_in(material) && self.is_shaped(material));
        for fluid in
            voxels.materials().filter(|&it| layer.firmness == Firmness::Fluid && is_in(it) && self.is_shaped(it))
        {
            let fills = |other| self.blocks.fill_under(fluid, other) == 1.0;
            let (own, covers) = (voxels.rows_where(|other| other == fluid), voxels.rows_where(fills));
            let roof = above.map_or([0; 1024], |above| above.rows_where(fills));
            for row in 0..1024 {
                let full = own[row] & if row % 32 == 31 { roof[row - 31] } else { covers[row + 1] };
                (cubes[row], shaped[row]) = (cubes[row] | full, shaped[row] & !full);
            }
        }
        Cells::shaped(voxels.clone(), &cubes, &shaped, self.boxes.clone())
    }
}

pub(super) fn other_layers<'a>(blocks: impl Iterator<Item = &'a Block>) -> Vec<Layer> {
    let mut layers = Vec::from_iter(blocks.map(Layer::of).filter(|layer| *layer != Layer::PLAIN));
    layers.sort_unstable();
    layers.dedup();
    layers
}

/// A chunk as physics sees it. Clones share their storage, and the voxels are those of the chunk's component.
#[derive(Clone)]
pub(crate) struct Loaded {
    pub entity: Entity,
    pub voxels: ChunkVoxelData,
    /// The plain layer.
    pub cells: Cells,
    /// The other layers that it has, in order. Each is made when it is first asked for.
    others: Option<Arc<[LazyLayer]>>,
}

type LazyLayer = (Layer, OnceLock<Cells>);

/// A chunk's colliders: one for each solid layer that something could touch.
pub(crate) type ChunkShape = Arc<[(CollisionGroups, Arc<GridShape>)]>;

impl Loaded {
    pub fn new(entity: Entity, voxels: &ChunkVoxelData, table: &BlockTable) -> Self {
        let others = || other_layers(voxels.materials().map(|material| table.blocks.get(material)));
        let others = (!table.layers.is_empty()).then(others).filter(|layers| !layers.is_empty());
        Self {
            entity,
            voxels: voxels.clone(),
            cells: table.cells(voxels, Layer::PLAIN, None),
            others: others.map(|layers| layers.into_iter().map(|layer| (layer, OnceLock::new())).collect()),
        }
    }

    pub fn other_layers(&self) -> impl Iterator<Item = Layer> {
        self.others.iter().flat_map(|others| others.iter().map(|(layer, _)| *layer))
    }

    pub fn has_fluid(&self) -> bool {
        self.other_layers().any(|layer| layer.firmness == Firmness::Fluid)
    }

    /// Call it when the chunk above has changed.
    pub(super) fn forget_fluid_cells(&mut self) {
        if self.has_fluid() {
            self.others = Some(self.other_layers().map(|layer| (layer, OnceLock::new())).collect());
        }
    }

    /// Its cells in `layer`, if it has that layer. `above` gives the chunk over it.
    #[inline]
    pub fn layer<'a>(
        &self,
        layer: Layer,
        table: &BlockTable,
        above: impl FnOnce() -> Option<&'a Loaded>,
    ) -> Option<&Cells> {
        if layer == Layer::PLAIN { Some(&self.cells) } else { self.other_layer(layer, table, above) }
    }

    /// Out of line, so that a ray's look-up of a plain chunk stays small enough to be inlined.
    #[cold]
    #[inline(never)]
    fn other_layer<'a>(
        &self,
        layer: Layer,
        table: &BlockTable,
        above: impl FnOnce() -> Option<&'a Loaded>,
    ) -> Option<&Cells> {
        let (_, cells) = self.others.as_ref()?.iter().find(|(own, _)| *own == layer)?;
        Some(cells.get_or_init(|| table.cells(&self.voxels, layer, above().map(|above| &above.voxels))))
    }

    /// Whether the two are made of the same.
    pub fn is_like(&self, other: &Self) -> bool {
        self.voxels == other.voxels && self.cells == other.cells && self.other_layers().eq(other.other_layers())
    }

    /// The colliders of this chunk, which is at `chunk`, unless nothing could touch it.
    pub fn shape<'a>(
        &self,
        chunk: ChunkCoord,
        table: &BlockTable,
        loaded: impl Fn(ChunkCoord) -> Option<&'a Loaded>,
        pending: impl Fn(ChunkCoord) -> bool,
    ) -> Option<ChunkShape> {
        if self.others.is_none() {
            let shape = chunk_shape(chunk, &self.cells, |next| Some(&loaded(next)?.cells), pending)?;
            return Some(Arc::new([(Layer::PLAIN.groups(), Arc::new(shape))]));
        }
        let solid = self.other_layers().filter(|layer| layer.firmness == Firmness::Solid);
        let shapes = std::iter::once(Layer::PLAIN).chain(solid).filter_map(|layer| {
            let beside = |next| loaded(next)?.layer(layer, table, || None);
            let shape = chunk_shape(chunk, self.layer(layer, table, || None)?, beside, &pending)?;
            Some((layer.groups(), Arc::new(shape)))
        });
        Some(shapes.collect::<ChunkShape>()).filter(|shapes| !shapes.is_empty())
    }
}

//! The terrain as physics last saw it: one grid of 1 m cells, whose parts are the loaded chunks.

use esker_ecs::prelude::Entity;
use esker_voxel::blocks::Blocks;
use esker_voxel::{ChunkCoord, Face, Voxel, VoxelPos, WorldPos};
use glam::{DVec3, IVec3};
use imbl::OrdMap;

use super::chunk_map::ChunkMap;
use super::{Backend, BlockTable, Firmness, Layer, Loaded};
use crate::api::options::CollisionGroups;
use crate::geometry::{Beyond, Cells, GridShape, Lattice};

/// The side of the terrain's cells, in metres.
const CELL_SIZE: f32 = 1.0;

#[derive(Clone, Default)]
pub(crate) struct Ground {
    chunks: ChunkMap<Loaded>,
    coords: OrdMap<Entity, ChunkCoord>,
    /// How many chunks have cells that are neither cubes nor air.
    shaped: usize,
    table: BlockTable,
    had_fluids: bool,
}

impl Ground {
    pub fn chunks(&self) -> &ChunkMap<Loaded> {
        &self.chunks
    }

    pub fn coord_of(&self, entity: Entity) -> Option<ChunkCoord> {
        self.coords.get(&entity).copied()
    }

    pub fn table(&self) -> &BlockTable {
        &self.table
    }

    /// The chunks that the new definitions concern must be replaced next.
    pub fn define(&mut self, blocks: &Blocks) {
        if !blocks.shares_storage(&self.table.blocks) {
            self.table = BlockTable::new(blocks);
        }
    }

    /// Until this is so, no body can be wet.
    pub fn has_had_fluids(&self) -> bool {
        self.had_fluids
    }

    pub fn replace(&mut self, chunk: ChunkCoord, now: Option<Loaded>) {
        self.had_fluids |= now.as_ref().is_some_and(Loaded::has_fluid);
        if self.had_fluids
            && let Some(below) = chunk.checked_offset(IVec3::NEG_Y).and_then(|below| self.chunks.get_mut(&below))
        {
            below.forget_fluid_cells();
        }
        let entity = now.as_ref().map(|now| now.entity);
        self.shaped += usize::from(now.as_ref().is_some_and(|now| now.cells.has_shapes()));
        let old = match now {
            Some(now) => self.chunks.insert(chunk, now),
            None => self.chunks.remove(&chunk),
        };
        self.shaped -= usize::from(old.as_ref().is_some_and(|old| old.cells.has_shapes()));
        let former = old.map(|old| old.entity);
        if former != entity {
            if let Some(former) = former.filter(|former| self.coord_of(*former) == Some(chunk)) {
                self.coords.remove(&former);
            }
            self.coords.extend(entity.map(|entity| (entity, chunk)));
        }
    }

    /// Whether a surface can lie anywhere but between two cells.
    pub(super) fn has_shapes(&self) -> bool {
        self.shaped > 0 || self.table.layers.iter().any(|layer| layer.firmness == Firmness::Solid)
    }
}

/// The shape of a chunk's collider, unless nothing could touch it.
///
/// A neighbour that is `pending` counts as solid: no body gets near it, and the wall that would face it would only have
/// to be taken down again.
pub(crate) fn chunk_shape<'a>(
    chunk: ChunkCoord,
    cells: &Cells,
    loaded: impl Fn(ChunkCoord) -> Option<&'a Cells>,
    pending: impl Fn(ChunkCoord) -> bool,
) -> Option<GridShape> {
    let beyond = |face: Face| {
        let next = chunk.checked_offset(face.normal())?;
        loaded(next).map(Beyond::Cells).or_else(|| pending(next).then_some(Beyond::Solid))
    };
    let shape = || GridShape::new(cells.clone(), CELL_SIZE, Face::ALL.map(|face| beyond(face).unwrap_or(Beyond::Air)));
    (!cells.is_empty()).then(shape).filter(GridShape::has_surface)
}

/// A voxel that a ray or a shape came to.
#[derive(Clone, Copy)]
pub(crate) struct TerrainHit {
    pub chunk: Entity,
    pub position: VoxelPos,
    pub material: Voxel,
    /// The open face. There is none inside the solid.
    pub face: Option<Face>,
}

/// The chunks in the zones, in the frame of a search. Deep rock is there too, though it has no collider.
#[derive(Clone, Copy)]
pub(crate) struct Terrain<'a, A> {
    backend: &'a Backend,
    base: ChunkCoord,
    /// The frame's origin, from the corner of `base`.
    origin: DVec3,
    admits: A,
    groups: CollisionGroups,
    /// Whether passable blocks count, and whether fluids do.
    soft: [bool; 2],
}

impl Backend {
    /// The chunks whose entities it `admits`, in the frame at `origin`.
    pub fn terrain<A: Fn(Entity) -> bool>(&self, origin: WorldPos, admits: A) -> Option<Terrain<'_, A>> {
        let base = origin.chunk()?;
        Some(Terrain {
            backend: self,
            base,
            origin: origin.offset_from(base.corner())?,
            admits,
            groups: CollisionGroups::ALL,
            soft: [false; 2],
        })
    }
}

/// Gives one layer of a chunk. As a type rather than a value, the plain layer costs a ray nothing to pick.
trait Pick<'a>: Copy + Fn(ChunkCoord, &'a Loaded) -> Option<&'a Cells> {}

impl<'a, F: Copy + Fn(ChunkCoord, &'a Loaded) -> Option<&'a Cells>> Pick<'a> for F {}

impl<'a, A: Fn(Entity) -> bool> Terrain<'a, A> {
    /// Only the blocks that a body in these groups meets.
    pub fn meeting(self, groups: CollisionGroups) -> Self {
        Self { groups, ..self }
    }

    /// Also the passable blocks, the fluids, or both.
    pub fn with_soft(self, passable: bool, fluids: bool) -> Self {
        Self { soft: [passable, fluids], ..self }
    }

    /// The layers that count, beside the plain one.
    pub fn other_layers(&self) -> impl Iterator<Item = Layer> {
        let counts =
            |layer: &Layer| [true, self.soft[0], self.soft[1]][layer.firmness as usize] && layer.meets(self.groups);
        self.backend.ground().table.layers.iter().copied().filter(counts)
    }

    /// The first hit between two distances along a ray, and its distance.
    pub fn cast_ray(&self, start: DVec3, direction: DVec3, from: f64, to: f64) -> Option<(f64, TerrainHit)> {
        let mut first = self.cast_in(|_, loaded| Some(&loaded.cells), start, direction, from, to);
        if self.backend.ground().table.layers.is_empty() {
            return first;
        }
        for layer in self.other_layers() {
            let hit =
                self.cast_in(self.cells_in(layer), start, direction, from, first.map_or(to, |(distance, _)| distance));
            first = hit.filter(|hit| first.is_none_or(|first| hit.0 < first.0)).or(first);
        }
        first
    }

    fn cast_in(
        &self,
        cells: impl Pick<'a>,
        start: DVec3,
        direction: DVec3,
        from: f64,
        to: f64,
    ) -> Option<(f64, TerrainHit)> {
        let cast = |in_zones| self.lattice(cells, in_zones).cast_ray(self.origin + start, direction, from, to);
        // Most rays end in a zone, so only the chunk that is hit is asked at first.
        let hit = cast(false)?;
        let hit = if self.is_in_zone(self.base.checked_offset(hit.cell >> 5)?) { hit } else { cast(true)? };
        Some((hit.distance, self.hit(hit.cell, hit.face)?))
    }

    /// The voxel at a point of the surface with this outward normal, or at a point inside the solid.
    pub fn voxel_at(&self, point: DVec3, normal: DVec3) -> Option<TerrainHit> {
        let mut layers = std::iter::once(Layer::PLAIN).chain(self.other_layers());
        layers
            .find_map(|layer| self.face_in(layer, point, normal))
            .or_else(|| Some(self.cast_ray(point, -normal, 0.0, 0.0)?.1))
    }

    /// The voxel of one layer that has an open face at this point.
    pub fn face_in(&self, layer: Layer, point: DVec3, normal: DVec3) -> Option<TerrainHit> {
        let (cell, face) = self.lattice(self.cells_in(layer), true).face_at(self.origin + point, normal, 2e-3)?;
        self.hit(cell, Some(face))
    }

    pub fn contains(&self, point: DVec3) -> bool {
        let mut layers = std::iter::once(Layer::PLAIN).chain(self.other_layers());
        layers.any(|layer| self.lattice(self.cells_in(layer), false).contains(self.origin + point))
    }

    /// A point of the frame, from a corner of the cells.
    pub(super) fn in_cells(&self, point: DVec3) -> DVec3 {
        self.origin + point
    }

    fn is_in_zone(&self, chunk: ChunkCoord) -> bool {
        self.backend.coverage().chunk_zone(chunk).is_some()
    }

    fn cells_in(&self, layer: Layer) -> impl Pick<'a> {
        let ground = self.backend.ground();
        move |chunk, loaded| ground.layer(chunk, loaded, layer)
    }

    fn lattice(&self, cells: impl Pick<'a>, in_zones: bool) -> Lattice<impl Fn(IVec3) -> Option<&'a Cells>> {
        Lattice(move |part| {
            let chunk = self.base.checked_offset(part)?;
            let loaded = self.backend.ground().chunks.get(&chunk)?;
            ((self.admits)(loaded.entity) && (!in_zones || self.is_in_zone(chunk))).then(|| cells(chunk, loaded))?
        })
    }

    fn hit(&self, cell: IVec3, face: Option<Face>) -> Option<TerrainHit> {
        let chunk = self.base.checked_offset(cell >> 5)?;
        let (loaded, position) = (self.backend.ground().chunks.get(&chunk)?, chunk.voxel((cell & 31).as_uvec3()));
        Some(TerrainHit { chunk: loaded.entity, position, material: loaded.voxels.get(position.local()), face })
    }
}

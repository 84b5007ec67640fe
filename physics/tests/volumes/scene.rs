//! The materials, the volumes and the questions that these tests share.

use std::collections::BTreeSet;

pub use esker_physics::blocks::*;
pub use esker_physics::volumes::*;

pub use crate::rig::*;

pub const STONE: Voxel = Voxel(1);
pub const WOOD: Voxel = Voxel(2);
pub const IRON: Voxel = Voxel(3);
pub const ICE: Voxel = Voxel(4);
pub const BEDROCK: Voxel = Voxel(5);
pub const WATER: Voxel = Voxel(6);
pub const SLAB: Voxel = Voxel(7);
pub const VINE: Voxel = Voxel(8);
/// Only bodies in group 1 meet it.
pub const BARS: Voxel = Voxel(9);

pub type Cell = [i64; 3];

pub fn at([x, y, z]: Cell) -> VoxelPos {
    VoxelPos::new(x, y, z)
}

pub fn block(size: f32, [x, y, z]: [u32; 3], material: Voxel) -> VoxelVolume {
    VoxelVolume::from_fn(size, UVec3::new(x, y, z), |_| material)
}

pub fn built(size: f32, boxes: &[(Cell, Cell, Voxel)]) -> VoxelVolume {
    let mut volume = VoxelVolume::new(size);
    boxes.iter().for_each(|&(from, to, material)| volume.apply(VoxelEdit::fill(at(from), at(to), material)).unwrap());
    volume
}

/// A lump that grew a voxel at a time.
pub fn ragged(dice: &mut Dice, size: f32, count: usize) -> VoxelVolume {
    let mut cells = vec![IVec3::splat(8)];
    while cells.len() < count {
        let next = dice.pick(&cells) + dice.pick(&Face::ALL).normal();
        cells.extend((!cells.contains(&next)).then_some(next));
    }
    VoxelVolume::from_fn(size, UVec3::splat(24), |cell| Voxel(cells.contains(&cell.as_ivec3()).into()))
}

pub fn loose(volume: VoxelVolume) -> (PhysicsBody, VoxelVolume) {
    (PhysicsBody::dynamic(PhysicsShape::Voxels), volume)
}

pub fn fixed(volume: VoxelVolume) -> (PhysicsBody, VoxelVolume) {
    (PhysicsBody::fixed(PhysicsShape::Voxels), volume)
}

/// The sets of cells that are joined by faces.
pub fn components(mut cells: BTreeSet<Cell>) -> Vec<BTreeSet<Cell>> {
    let mut all = Vec::new();
    while let Some(first) = cells.pop_first() {
        let (mut found, mut open) = (BTreeSet::from([first]), vec![first]);
        while let Some(cell) = open.pop() {
            let beside = Face::ALL.map(|face| [0, 1, 2].map(|axis| cell[axis] + i64::from(face.normal()[axis])));
            open.extend(beside.into_iter().filter(|next| cells.remove(next) && found.insert(*next)));
        }
        all.push(found);
    }
    all
}

pub fn cells_of(volume: &VoxelVolume) -> BTreeSet<Cell> {
    volume.solids().map(|(cell, _)| [cell.x, cell.y, cell.z]).collect()
}

impl Rig {
    pub fn with_blocks(mut self) -> Self {
        let all = [
            (WOOD, Block::cube().with_density(500.0)),
            (IRON, Block::cube().with_density(8000.0).with_hardness(4.0)),
            (ICE, Block::cube().with_surface(0.0, 0.0)),
            (BEDROCK, Block::cube().anchoring().with_hardness(1e9)),
            (WATER, Block::fluid(1000.0)),
            (SLAB, Block::slab()),
            (VINE, Block::passable().climbable()),
            (BARS, Block::cube().with_groups(u32::MAX, 1)),
        ];
        all.into_iter().for_each(|(material, block)| self.define(material, block));
        self
    }

    pub fn define(&mut self, material: Voxel, block: Block) {
        self.world_mut().resource_mut::<Blocks>().set(material, block).unwrap();
    }

    pub fn collapsing(mut self) -> Self {
        self.world_mut().insert_resource(Collapse::default());
        self
    }

    pub fn carve(&mut self, entity: Entity, from: Cell, to: Cell, material: Voxel) {
        self.world_mut().resource_mut::<VoxelEdits>().push_to(entity, VoxelEdit::fill(at(from), at(to), material));
    }

    pub fn blast(&mut self, explosion: Explosion) {
        self.world_mut().resource_mut::<Explosions>().push(explosion).unwrap();
    }

    /// The voxels of each volume, the fewest first.
    pub fn sizes(&self) -> Vec<u64> {
        let mut all = Vec::from_iter(self.world().iter_component::<VoxelVolume>().map(|(_, it)| it.solid_count()));
        all.sort_unstable();
        all
    }

    #[track_caller]
    pub fn sized(&self, count: u64) -> Entity {
        self.world().iter_component::<VoxelVolume>().find(|(_, it)| it.solid_count() == count).unwrap().0
    }

    /// Where a point of a body's frame is.
    pub fn placed(&self, entity: Entity, local: Vec3) -> DVec3 {
        let rotation = self.world().get::<Rotation>(entity).copied().unwrap_or_default().0;
        self.at(entity) + (rotation * local).as_dvec3()
    }

    /// The middle of each of its voxels.
    pub fn centers(&self, entity: Entity) -> Vec<DVec3> {
        let volume: VoxelVolume = self.of(entity);
        let local = |cell: Cell| (Vec3::from(cell.map(|axis| axis as f32)) + 0.5) * volume.voxel_size();
        cells_of(&volume).into_iter().map(|cell| self.placed(entity, local(cell))).collect()
    }

    /// The messages of one kind that the next tick writes.
    #[track_caller]
    pub fn heard<M: Message + Clone>(&mut self) -> Vec<M> {
        let mut cursor = self.world_mut().message_cursor::<M>();
        cursor.read(self.world()).for_each(drop);
        self.run(1);
        cursor.read(self.world()).cloned().collect()
    }
}

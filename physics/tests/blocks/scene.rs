//! The materials and the scenes that these tests share.

pub use esker_physics::blocks::*;

pub use crate::rig::*;

pub const AIR: u16 = 0;
pub const STONE: u16 = 1;
pub const WATER: u16 = 2;
/// The same water, half a cell deep.
pub const SHALLOWS: u16 = 3;
pub const OIL: u16 = 4;
pub const SLAB: u16 = 5;
/// They lead up towards +x.
pub const STAIRS: u16 = 6;
pub const FERN: u16 = 7;
/// A cube that only bodies in [`CAGED`] meet.
pub const BARS: u16 = 8;
/// It hangs on the wall towards +x.
pub const LADDER: u16 = 9;
pub const VINE: u16 = 10;

pub const CAGED: CollisionGroups = CollisionGroups::new(1, u32::MAX);
pub const FREE: CollisionGroups = CollisionGroups::new(2, u32::MAX);

pub fn definitions() -> [(u16, Block); 9] {
    [
        (WATER, Block::fluid(1000.0)),
        (SHALLOWS, Block::fluid(1000.0).with_fill(0.5)),
        (OIL, Block::fluid(500.0)),
        (SLAB, Block::slab()),
        (STAIRS, Block::stairs().facing(Face::PosX)),
        (FERN, Block::passable()),
        (BARS, Block::cube().with_groups(u32::MAX, CAGED.memberships)),
        (LADDER, Block::ladder().facing(Face::PosX)),
        (VINE, Block::passable().climbable()),
    ]
}

pub fn define(sim: &mut Simulation, material: u16, block: Block) {
    sim.world_mut().resource_mut::<Blocks>().set(Voxel(material), block).unwrap();
}

/// The floor of [`Rig::floor`], whose top is at y = 0.
pub fn land() -> Rig {
    let mut rig = Rig::floor();
    definitions().into_iter().for_each(|(material, block)| define(&mut rig, material, block));
    rig
}

/// The same with a pool 24 m square and 8 m deep round the origin, where eight chunks meet at its surface.
pub fn pool() -> Rig {
    let mut rig = land();
    rig.fill([-13, -9, -13], [12, -1, 12], STONE);
    rig.fill([-12, -8, -12], [11, -1, 11], WATER);
    rig
}

pub fn weighing(mass: f32, shape: PhysicsShape) -> PhysicsBody {
    PhysicsBody { mass, ..PhysicsBody::dynamic(shape) }
}

/// 2 m³, of which a quarter sinks: its middle floats at 0.125 m.
pub fn raft() -> PhysicsBody {
    weighing(500.0, slab(1.0, 0.25, 1.0))
}

//! Water that flows and sand that falls, as two systems of the game's own.
//!
//! One wakes the cells round each change, and the other moves only those. So a tick costs what moves, and a lake at
//! rest costs nothing. Esker sees ordinary edits, and the raft rises with the water.

use std::collections::{BTreeMap, BTreeSet};

use esker_physics::blocks::{Block, Blocks, InvalidBlock, Submerged};
use esker_physics::prelude::*;

const ROCK: Voxel = Voxel(1);
const SAND: Voxel = Voxel(2);
/// The units of water in a full cell. Each amount is a material, whose block has that fill.
const FULL: u16 = 32;
/// The cause of the edits that build the level, which wake nothing.
const BUILDING: u64 = 1;
const SIDES: [IVec3; 4] = [IVec3::X, IVec3::NEG_X, IVec3::Z, IVec3::NEG_Z];

fn water(units: u16) -> Voxel {
    if units == 0 { Voxel::AIR } else { Voxel(SAND.0 + units) }
}

/// `None` for a cell that water cannot enter.
fn units(voxel: Voxel) -> Option<u16> {
    if voxel == Voxel::AIR { Some(0) } else { voxel.0.checked_sub(SAND.0).filter(|units| (1..=FULL).contains(units)) }
}

#[derive(Resource, Default)]
struct Flow {
    /// The cells that may be able to move. They are in order, so that every run is the same.
    awake: BTreeSet<VoxelPos>,
    examined: usize,
}

fn wake(mut changes: MessageReader<VoxelChangedEvent>, mut flow: ResMut<Flow>) {
    for (cell, ..) in changes.read().filter(|event| event.cause != Some(BUILDING)).flat_map(VoxelChangedEvent::changes)
    {
        let steps = [IVec3::ZERO, IVec3::Y].into_iter().chain(SIDES);
        flow.awake.extend(steps.filter_map(|step| cell.checked_offset(step)));
    }
}

/// Edits apply later in the tick, so each move must see the moves before it here, or two would fill one cell.
struct Draft<'a> {
    terrain: &'a Terrain<'a, 'a>,
    written: BTreeMap<VoxelPos, Voxel>,
}

impl Draft<'_> {
    fn get(&self, cell: VoxelPos) -> Voxel {
        self.written.get(&cell).copied().unwrap_or_else(|| self.terrain.voxel(cell))
    }

    /// Moves as much water as `amount` gives for the units in the two cells.
    fn pour(&mut self, from: VoxelPos, to: VoxelPos, amount: fn(u16, u16) -> u16) {
        if let (Some(here), Some(there)) = (units(self.get(from)), units(self.get(to)))
            && let moved @ 1.. = amount(here, there)
        {
            self.written.extend([(from, water(here - moved)), (to, water(there + moved))]);
        }
    }
}

fn flow(mut flow: ResMut<Flow>, terrain: Terrain, mut edits: ResMut<VoxelEdits>) {
    let mut draft = Draft { terrain: &terrain, written: BTreeMap::new() };
    flow.examined += flow.awake.len();
    for cell in std::mem::take(&mut flow.awake) {
        let Some(below) = cell.checked_offset(IVec3::NEG_Y) else { continue };
        if draft.get(cell) == SAND && units(draft.get(below)).is_some() {
            draft.written.extend([(cell, draft.get(below)), (below, SAND)]);
        }
        draft.pour(cell, below, |here, there| here.min(FULL - there));
        for beside in SIDES.into_iter().filter_map(|side| cell.checked_offset(side)) {
            draft.pour(cell, beside, |here, there| here.saturating_sub(there) / 2);
        }
    }
    for (cell, voxel) in draft.written {
        edits.push(VoxelEdit::set(cell, voxel));
    }
}

/// A tank, a dam at x = 4, and a dry basin under a shelf with sand on it. Behind them lies a lake of this width.
fn build(lake: i64) -> Result<Simulation, InvalidBlock> {
    let mut sim = Simulation::default();
    sim.world_mut().init_resource::<Flow>();
    sim.add_systems(Stage::BeforePhysics, flow).add_systems(Stage::AfterPhysics, wake);
    for units in 1..=FULL {
        let block = Block::fluid(1000.0).with_fill(f32::from(units) / f32::from(FULL));
        sim.world_mut().resource_mut::<Blocks>().set(water(units), block)?;
    }
    let mut fill = |[x, y, z]: [i64; 3], [to_x, to_y, to_z]: [i64; 3], material| {
        let edit = VoxelEdit::fill(VoxelPos::new(x, y, z), VoxelPos::new(to_x, to_y, to_z), material);
        sim.block_edit(edit.caused_by(BUILDING));
    };
    fill([-1, -1, -1], [lake + 12, 4, lake + 5], ROCK);
    fill([0, 0, 5], [lake, 3, lake + 4], water(FULL));
    fill([0, 0, 0], [3, 4, 3], water(FULL));
    fill([5, 0, 0], [11, 4, 3], Voxel::AIR);
    fill([11, 5, 0], [11, 5, 0], ROCK);
    fill([11, 6, 0], [11, 8, 0], SAND);
    Ok(sim)
}

/// Removes some rock, and gives how many cells were examined until all lay still.
fn dig(sim: &mut Simulation, from: VoxelPos, to: VoxelPos) -> usize {
    sim.block_edit(VoxelEdit::fill(from, to, Voxel::AIR).replacing([ROCK]));
    (0..600).for_each(|_| sim.tick());
    let mut flow = sim.world_mut().resource_mut::<Flow>();
    assert!(flow.awake.is_empty(), "everything comes to rest");
    std::mem::take(&mut flow.examined)
}

fn play(lake: i64) -> Result<usize, InvalidBlock> {
    let (mut sim, cell) = (build(lake)?, VoxelPos::new);
    let plank = PhysicsShape::Cuboid { half_extents: Vec3::new(0.8, 0.2, 0.8) };
    let body = PhysicsBody { mass: 400.0, ..PhysicsBody::dynamic(plank) };
    let raft = sim.world_mut().spawn((WorldPos::from_meters(8.0, 0.2, 2.0), body)).id();
    (0..120).for_each(|_| sim.tick());
    assert!(sim.world().get::<Sleeping>(raft).is_some(), "the raft sleeps in the dry basin");

    let examined = dig(&mut sim, cell(4, 0, 0), cell(4, 4, 3)) + dig(&mut sim, cell(11, 5, 0), cell(11, 5, 0));
    let height = sim.world().get::<WorldPos>(raft).unwrap().to_meters().y;
    assert!(height > 1.3 && sim.world().get::<Submerged>(raft).is_some(), "the flood lifts the raft");
    assert!((0..3).all(|y| sim.voxel(cell(11, y, 0)) == SAND), "the sand sinks to the bottom");
    let kept: u16 = (0..480).filter_map(|n| units(sim.voxel(cell(n % 12, n / 48, n / 12 % 4)))).sum();
    assert_eq!(kept, 80 * FULL, "no water is lost or made");
    assert!(sim.audit().is_clean());
    println!("Beside a lake {lake} m wide, {examined} cells were examined, and the raft floats at {height:.2} m");
    Ok(examined)
}

fn main() -> Result<(), InvalidBlock> {
    assert_eq!(play(4)?, play(200)?, "water at rest costs nothing");
    Ok(())
}

//! A game whose every deed can be counted afterwards.
//!
//! A deed mints a coin and marks a cell, in one tick. A mark is made so that making it twice would show. So in any world
//! that is whole, a deed's coin exists once and its cell is marked once, or neither has happened.

use std::collections::BTreeMap;
pub use std::time::{Duration, Instant};

pub use esker_cluster::*;
use esker_net::{Control, Login, Protocol};
pub use esker_physics::prelude::*;
pub use esker_physics::registry::{StableId, Uses};
use serde::{Deserialize, Serialize};

pub const GAME: &str = "coins 1";
pub const ROCK: Voxel = Voxel(1);
const ONCE: Voxel = Voxel(2);
const TWICE: Voxel = Voxel(3);

/// A layer of rock, whose top is at zero.
pub struct Plain;

impl ChunkSource for Plain {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(ROCK))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y != -1
    }

    fn identity(&self) -> String {
        "plain".into()
    }
}

/// It lies somewhere, or is in a purse and has no position.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coin(pub u64);

#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purse(pub Vec<Entity>);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Friend(pub Entity);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weather(pub u32);

pub fn bare() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.register_component::<Coin>("coin", Uses::SAVED).unwrap();
    sim.register_component::<Purse>("purse", Uses::SAVED).unwrap();
    sim.register_component::<Friend>("friend", Uses::SAVED).unwrap();
    sim.register_resource::<Weather>("weather", Uses::SAVED).unwrap();
    sim
}

pub fn simulation() -> Simulation {
    let mut sim = bare();
    sim.world_mut().resource_mut::<Streaming>().set_source(Plain);
    sim.world_mut().resource_mut::<Streaming>().set_in_step(true);
    sim
}

pub fn at(x: f64, z: f64) -> WorldPos {
    WorldPos::from_meters(x, 0.9, z)
}

pub fn id(number: u64) -> StableId {
    StableId::from_bits(number.into())
}

/// An anchor with no body, which goes where it is put.
pub fn walker(number: u64, position: WorldPos) -> impl Bundle {
    (id(number), position, Anchor, StreamingRange(0.0), Purse::default())
}

pub fn protocol() -> Protocol<Vec3> {
    Protocol::new(GAME, |wish: &Vec3, control: &mut Control| control.controller.walk = wish.clamp_length_max(40.0))
}

/// The credentials are the x to start at.
pub fn login(world: &mut World, login: &Login) -> Result<Entity, String> {
    let x = login.credentials().parse().map_err(|_| "that is no place")?;
    let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.35)), CharacterController::default());
    let apart = CollisionGroups::new(1 << 1, !(1 << 1));
    Ok(world.spawn((at(x, 100.0), body, apart, StreamingRange(48.0), Purse::default())).id())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deed {
    /// The coin's, and its stable id. It is at least 1,000.
    pub serial: u64,
    pub cell: VoxelPos,
}

impl Deed {
    /// Its cell is near `position`, underground or in the sky. No other of the next 2¹⁸ serials has the same.
    pub fn new(serial: u64, position: WorldPos) -> Self {
        let (chunk, n) = (position.chunk().unwrap(), serial as i64);
        let level = n >> 10 & 255;
        let y = if level < 24 { -32 + level } else { 40 + level };
        Self { serial, cell: VoxelPos::new(chunk.x * 32 + (n & 31), y, chunk.z * 32 + (n >> 5 & 31)) }
    }

    fn blank(self) -> Voxel {
        if self.cell.y < 0 { ROCK } else { Voxel::AIR }
    }

    /// The coin goes into the purse of `holder`, or else lies at the cell.
    pub fn perform(self, sim: &mut Simulation, holder: Option<Entity>) {
        sim.block_edit(VoxelEdit::set(self.cell, TWICE).replacing([ONCE]));
        sim.block_edit(VoxelEdit::set(self.cell, ONCE).replacing([self.blank()]));
        let world = sim.world_mut();
        let coin = world.spawn((id(self.serial), Coin(self.serial))).id();
        match holder {
            Some(holder) => world.get_mut::<Purse>(holder).unwrap().0.push(coin),
            None => _ = world.entity_mut(coin).insert(self.cell.center()),
        }
    }
}

/// The deeds of one node, as it knows them.
pub struct Diary {
    events: MessageCursor<ClusterEvent>,
    unconfirmed: Vec<(u64, Deed)>,
}

impl Diary {
    pub fn new(sim: &mut Simulation) -> Self {
        Self { events: sim.world_mut().message_cursor(), unconfirmed: Vec::new() }
    }

    /// Call it before the tick that the deed is part of.
    pub fn note(&mut self, sim: &Simulation, deed: Deed) {
        self.unconfirmed.push((sim.tick_count(), deed));
    }

    /// Those that checkpoints have confirmed since the last call.
    pub fn confirmed(&mut self, sim: &Simulation) -> Vec<Deed> {
        let mut confirmed = Vec::new();
        for event in self.events.read(sim.world()) {
            match *event {
                ClusterEvent::Checkpointed { tick, .. } => {
                    confirmed.extend(self.unconfirmed.extract_if(.., |(done, _)| *done < tick).map(|(_, deed)| deed));
                }
                ClusterEvent::Reset => self.unconfirmed.clear(),
                _ => {}
            }
        }
        confirmed
    }
}

/// The world of a cluster whose nodes have stopped, with every edited chunk loaded over rock or air.
pub fn exported(stores: &Stores, cells: impl IntoIterator<Item = VoxelPos>) -> Simulation {
    let mut sim = simulation();
    export(&mut sim, stores, GAME).unwrap();
    sim.world_mut().resource_mut::<Streaming>().set_budget(usize::MAX);
    for chunk in std::collections::BTreeSet::from_iter(cells.into_iter().map(VoxelPos::chunk)) {
        sim.world_mut().spawn((chunk.corner().offset_by(DVec3::splat(16.0)), Anchor, StreamingRange(0.0), NeverSave));
    }
    (0..100).take_while(|_| (sim.sync(), !sim.world().resource::<Streaming>().is_settled()).1).count();
    sim
}

/// Checks the world of a cluster whose nodes have stopped. `deeds` says of each whether it was confirmed. Gives the world,
/// and how many deeds were lost.
pub fn audit(stores: &Stores, deeds: &[(Deed, bool)]) -> (Simulation, usize) {
    let sim = exported(stores, deeds.iter().map(|(deed, _)| deed.cell));
    let (world, mut coins, mut held) = (sim.world(), BTreeMap::new(), BTreeMap::new());
    world.iter_component::<Coin>().for_each(|(_, coin)| *coins.entry(coin.0).or_insert(0) += 1);
    for coin in world.iter_component::<Purse>().flat_map(|(_, purse)| &purse.0) {
        *held.entry(*coin).or_insert(0) += 1;
        assert!(world.get::<Coin>(*coin).is_some(), "a purse holds what is no coin");
    }
    for (entity, coin) in world.iter_component::<Coin>() {
        let places = held.get(&entity).unwrap_or(&0) + i32::from(world.get::<WorldPos>(entity).is_some());
        assert_eq!(places, 1, "{coin:?} must be in one purse, or lie somewhere");
    }
    let mut lost = 0;
    for &(deed, is_confirmed) in deeds {
        let found = (coins.remove(&deed.serial).unwrap_or(0), sim.voxel(deed.cell));
        lost += usize::from(found.0 == 0);
        assert!(
            found == (1, ONCE) || !is_confirmed && found == (0, deed.blank()),
            "{deed:?}, confirmed: {is_confirmed}, is {found:?}"
        );
    }
    assert_eq!(coins, BTreeMap::new(), "nobody minted these");
    (sim, lost)
}

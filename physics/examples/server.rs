//! A headless server: players far apart on endless terrain, and a save that a restart resumes.

use std::error::Error;
use std::path::Path;

use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

const SEED: u64 = 7;

/// Entity ids differ from run to run, so a player is found again by name.
#[derive(Component, Clone, Serialize, Deserialize)]
struct Account(String);

fn start(folder: &Path) -> Result<(Simulation, SaveStart), SaveError> {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    let mut streaming = sim.world_mut().resource_mut::<Streaming>();
    streaming.set_source(NoiseTerrain::new(SEED));
    // A server that paces its ticks with `Simulation::advance` can leave loading to other threads.
    streaming.set_in_step(true);
    // The source comes first: a save holds only what differs from it.
    let found = sim.open_save(SaveConfig::new(folder).component::<Account>("account"))?;
    Ok((sim, found))
}

/// Each anchor gets terrain and physics round it, however far it is from the others.
fn join(sim: &mut Simulation, name: &str, x: i64) {
    let above_ground = VoxelPos::new(x, NoiseTerrain::new(SEED).surface_height(x, 0) + 2, 0);
    let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
    let walk = CharacterController::walking(Vec3::X * 4.0);
    sim.world_mut().spawn((Account(name.into()), above_ground.center(), body, walk, Anchor, StreamingRange(32.0)));
}

fn position_of(sim: &Simulation, name: &str) -> Option<WorldPos> {
    let (player, _) = sim.world().iter_component::<Account>().find(|(_, account)| account.0 == name)?;
    sim.world().get(player).copied()
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let (mut sim, found) = start(folder.path())?;
    assert_eq!(found, SaveStart::New);
    join(&mut sim, "ada", 0);
    join(&mut sim, "bo", 1_000_000);
    let beacon = VoxelPos::new(1_000_000, 33, 4);
    sim.edit(VoxelEdit::set(beacon, Voxel(9)));
    for _ in 0..120 {
        sim.tick();
    }
    assert_eq!(sim.stats().islands, 2);
    let bo = position_of(&sim, "bo").unwrap();
    assert!(bo.to_meters().x > 1_000_005.0, "bo walks east");
    sim.close_save()?;

    let (mut sim, found) = start(folder.path())?;
    assert_eq!((found, sim.tick_count()), (SaveStart::Resumed, 120));
    assert_eq!(position_of(&sim, "bo"), Some(bo));
    for _ in 0..30 {
        sim.tick();
    }
    assert_eq!(sim.voxel(beacon), Voxel(9), "the edit outlives the restart");
    assert!(position_of(&sim, "bo").unwrap().x > bo.x, "bo walks on");
    assert!(sim.audit().is_clean());
    println!("Resumed at tick 120, with bo at {}", bo.to_meters());
    Ok(sim.close_save()?)
}

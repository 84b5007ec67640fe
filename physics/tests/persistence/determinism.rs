//! One seed gives one hash.

use std::collections::BTreeSet;

use crate::child;
use crate::scene::*;

const TICKS: u64 = 240;

fn play(seed: u64, threads: usize) -> Vec<u64> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| hashes(&mut game(seed), TICKS))
}

#[test]
fn the_game_has_all_that_could_differ_between_runs() {
    let mut sim = game(1);
    let mut unloads = sim.world_mut().message_cursor::<ChunkUnloadedEvent>();
    let (mut islands, mut frozen, mut joints) = (BTreeSet::new(), 0, 0);
    for _ in 0..TICKS {
        run(&mut sim, 1);
        islands.insert(sim.stats().islands);
        frozen = frozen.max(count::<Frozen>(&sim));
        joints = joints.max(count::<JointHandle>(&sim));
    }
    assert!(islands.contains(&1) && islands.contains(&2) && frozen > 0 && joints > 0, "{islands:?} {frozen} {joints}");
    assert!(unloads.read(sim.world()).count() > 20 && sim.world().resource::<Score>().0 > 500);
    assert_eq!(sim.world().resource::<NpcIdCounter>().issued(), 4, "two loads and two reloads");
}

#[test]
fn one_seed_gives_one_hash_at_1_2_and_7_threads() {
    let alone = play(2, 1);
    assert_same_run(&alone, &play(2, 2));
    assert_same_run(&alone, &play(2, 7));
}

#[test]
fn one_seed_gives_one_hash_in_another_process() {
    let last = format!("hash {:016x}", play(3, 2).last().unwrap());
    if child::argument().is_some() {
        return println!("{last}");
    }
    assert!(child::run("determinism::one_seed_gives_one_hash_in_another_process", "play").contains(&last));
}

/// Other platforms and features have other maths routines, and so other hashes.
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu", not(feature = "enhanced-determinism")))]
#[test]
fn the_golden_hash_holds() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/persistence/fixtures/golden.txt");
    let hashes = play(1, 2);
    let lines =
        [1, 10, 60, 120, TICKS].map(|tick| format!("tick {tick}: {:016x}\n", hashes[tick as usize - 1])).concat();
    if std::env::var_os("ESKER_BLESS").is_some() {
        std::fs::write(&path, &lines).unwrap();
    }
    let golden = std::fs::read_to_string(path).unwrap();
    assert_eq!(lines, golden, "the simulation's results changed: if that is meant, run this test with ESKER_BLESS=1");
}

#[test]
fn the_hash_tells_apart_a_change_in_any_store() {
    let changes: [fn(&mut Simulation, Entity); 12] = [
        |_, _| {},
        |sim, _| _ = sim.world_mut().spawn_empty(),
        |sim, body| _ = sim.world_mut().entity_mut(body).insert(Health(2)),
        |sim, body| _ = sim.world_mut().entity_mut(body).insert(NeverSleep),
        |sim, body| sim.world_mut().get_mut::<WorldPos>(body).unwrap().x += 1,
        |sim, body| sim.world_mut().get_mut::<PhysicsBody>(body).unwrap().mass = 1f32.next_up(),
        |sim, _| sim.world_mut().insert_resource(Score(1)),
        |sim, _| sim.world_mut().resource_mut::<PhysicsSettings>().set_gravity(Vec3::ZERO).unwrap(),
        |sim, _| sim.edit(VoxelEdit::set(voxel(5, -1, 5), Voxel(2))),
        |sim, _| {
            sim.edit(VoxelEdit::set(voxel(5, -1, 5), Voxel(2)));
            sim.sync();
        },
        |sim, _| sim.tick(),
        // Only Rapier has this velocity.
        |sim, body| {
            let before = std::mem::replace(&mut *sim.world_mut().get_mut(body).unwrap(), Velocity::linear(Vec3::X));
            sim.sync();
            sim.world_mut().entity_mut(body).insert(before);
        },
    ];
    let hash_after = |change: fn(&mut Simulation, Entity)| {
        let mut sim = with_floor();
        sim.hash_component::<Health>().hash_resource::<Score>();
        let body = sim.world_mut().spawn((at(0.0, 3.0, 0.0), chest(), Health(1))).id();
        sim.tick();
        change(&mut sim, body);
        sim.state_hash()
    };
    assert_eq!(changes.map(hash_after), changes.map(hash_after));
    assert_eq!(BTreeSet::from(changes.map(hash_after)).len(), changes.len());
}

#[cfg(feature = "save")]
#[test]
fn saving_does_not_affect_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let (mut plain, mut saving) = (game(4), game(4));
    plain.tick();
    saving.tick();
    saving.open_save(SaveConfig::new(&folder).every(3).component::<Tag>("tag")).unwrap();
    assert_same_run(&hashes(&mut plain, 150), &hashes(&mut saving, 150));
}

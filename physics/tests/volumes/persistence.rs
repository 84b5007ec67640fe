//! Volumes in snapshots, hashes and saves.

use crate::scene::*;

/// Towers of terrain and of a static volume, under a fall of pieces.
fn town() -> (Rig, Entity) {
    let (mut rig, mut dice) = (Rig::floor().with_blocks().collapsing(), Dice(6));
    rig.fill([2, 0, 0], [2, 6, 0], 1);
    let tower = built(
        0.25,
        &[([-20, 0, -20], [19, 0, 19], STONE), ([0, 1, 0], [1, 20, 1], STONE), ([-6, 21, -6], [6, 21, 6], WOOD)],
    );
    let tower = rig.spawn([0.0; 3], fixed(tower));
    for n in 0..40 {
        rig.spawn([f64::from(n % 5) - 3.0, 1.0 + f64::from(n / 5), 1.0], loose(ragged(&mut dice, 0.1, 30)));
    }
    (rig, tower)
}

#[test]
fn a_restore_repeats_the_same_bits_through_blasts_and_splits_at_any_thread_count() {
    let hashes = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let (mut rig, _) = town();
            rig.run(20);
            let snapshot = rig.snapshot();
            let [first, second] = [(); 2].map(|()| {
                rig.run(5);
                rig.blast(Explosion::new(rig.point([1.0, 1.5, 0.5]), 1.6));
                rig.run(25);
                let outcome = (rig.state_hash(), rig.sizes());
                rig.restore(&snapshot).unwrap();
                assert!(rig.audit().is_clean());
                outcome
            });
            assert!(first == second && first.1.len() > 42);
            first
        })
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[test]
fn the_hash_covers_each_voxel_and_what_is_queued() {
    let changes: [fn(&mut Rig, Entity); 4] = [
        |rig, tower| rig.edit_of::<VoxelVolume>(tower).apply(VoxelEdit::set(at([0, 5, 0]), IRON)).unwrap(),
        |rig, tower| rig.carve(tower, [0; 3], [0; 3], IRON),
        |rig, _| rig.blast(Explosion::new(WorldPos::ZERO, 1.0)),
        |rig, _| rig.world_mut().insert_resource(DebrisLimits::default()),
    ];
    let (mut rig, tower) = town();
    for change in changes {
        let before = rig.state_hash();
        change(&mut rig, tower);
        assert_ne!(rig.state_hash(), before);
    }
}

#[cfg(feature = "save")]
fn resumed(mut rig: Rig, folder: &tempfile::TempDir) -> Rig {
    rig.close_save().unwrap();
    let mut rig = Rig::empty().collapsing();
    assert_eq!(rig.open_save(SaveConfig::new(folder)).unwrap(), SaveStart::Resumed);
    rig
}

#[cfg(feature = "save")]
#[test]
fn a_save_in_mid_fall_keeps_a_ship_and_the_character_aboard() {
    let (mut rig, folder) = (Rig::floor().with_blocks(), tempfile::tempdir().unwrap());
    rig.open_save(SaveConfig::new(&folder)).unwrap();
    let hull = built(0.25, &[([-20, -4, -10], [19, -1, 9], WOOD), ([0, -4, 0], [0, -4, 0], IRON)]);
    let ship = rig.spawn([0.0, 6.0, 0.0], (loose(hull.clone()), GravityScale(0.2), moving(2.0, 0.0, 0.0)));
    rig.spawn([0.0, 6.92, 0.0], (PhysicsBody::kinematic(capsule(0.5, 0.4)), CharacterController::default()));
    rig.run(60);
    let before = (rig.at(ship), rig.of::<Velocity>(ship));
    let mut rig = resumed(rig, &folder);
    rig.sync();
    let (ship, sailor) = (rig.sized(3200), rig.world().iter_component::<CharacterState>().next().unwrap().0);
    assert_eq!((rig.at(ship), rig.of::<Velocity>(ship), rig.of::<VoxelVolume>(ship)), (before.0, before.1, hull));
    let aboard = rig.at(sailor) - rig.at(ship);
    rig.settle();
    assert!((rig.at(sailor) - rig.at(ship)).distance(aboard) < 0.1 && (rig.at(ship).y - 1.0).abs() < 0.01);
}

#[cfg(feature = "save")]
#[test]
fn a_save_keeps_queued_edits_explosions_and_searches_that_are_under_way() {
    let (mut rig, folder) = (Rig::floor(), tempfile::tempdir().unwrap());
    rig.open_save(SaveConfig::new(&folder)).unwrap();
    rig.world_mut().insert_resource(Collapse::default().with_steps_per_tick(1));
    rig.fill([0, 0, 0], [0, 150, 0], 1);
    let level = rig.spawn([9.0, 0.0, 0.0], fixed(block(0.1, [1, 400, 1], STONE)));
    let rod = rig.spawn([20.0, 0.0, 0.0], loose(block(0.1, [30, 1, 1], STONE)));
    rig.run(1);
    rig.set([0, 0, 0], 0);
    rig.carve(level, [0, 230, 0], [0, 230, 0], Voxel::AIR);
    rig.run(1);
    assert_eq!(rig.sizes(), [30, 399]);
    rig.carve(rod, [10, 0, 0], [10, 0, 0], Voxel::AIR);
    rig.blast(Explosion::new(rig.point([-20.5, -0.5, 0.5]), 0.6));
    let mut rig = resumed(resumed(rig, &folder), &folder);
    rig.run(1);
    assert_eq!((rig.sizes(), rig.voxel(at([-21, -1, 0]))), (vec![10, 19, 150, 169, 230], Voxel::AIR));
    // Nothing is done twice.
    let rod = rig.sized(19);
    rig.edit_of::<VoxelVolume>(rod).apply(VoxelEdit::set(at([10, 0, 0]), STONE)).unwrap();
    let mut rig = resumed(rig, &folder);
    rig.run(1);
    assert_eq!(rig.sizes(), [10, 20, 150, 169, 230]);
}

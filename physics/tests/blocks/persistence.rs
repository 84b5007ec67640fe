//! Blocks, floating bodies and tied entities in snapshots, hashes and saves.

use crate::scene::*;

#[test]
fn a_restore_repeats_the_same_bits_through_a_redefinition_at_any_thread_count() {
    let play = |rig: &mut Rig| {
        rig.run(20);
        define(rig, WATER, Block::fluid(1400.0).with_fill(0.7));
        rig.run(40);
        rig.state_hash()
    };
    let hashes = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut rig = pool();
            for n in 0..40 {
                rig.spawn(
                    [f64::from(n % 7) * 1.1, f64::from(n / 7) - 3.0, 0.0],
                    weighing(1.0 + 20.0 * n as f32, cube(0.45)),
                );
            }
            rig.run(30);
            let snapshot = rig.snapshot();
            let first = play(&mut rig);
            rig.restore(&snapshot).unwrap();
            assert_eq!(play(&mut rig), first);
            first
        })
    });
    assert_eq!(hashes[0], hashes[1]);
}

#[cfg(feature = "save")]
#[test]
fn a_save_keeps_definitions_ties_and_sleepers_afloat_and_the_blocks_that_it_does_not_know() {
    let folder = tempfile::tempdir().unwrap();
    let (mut rig, cell) = (pool(), VoxelPos::new(20, 0, 0));
    rig.open_save(SaveConfig::new(folder.path())).unwrap();
    define(&mut rig, WATER, Block::fluid(2000.0));
    rig.spawn([0.0, 1.0, 0.0], raft());
    rig.spawn([0.0, 2.0, 0.0], weighing(100.0, cube(0.2)));
    rig.spawn([6.0, 1.0, 0.0], weighing(1.0, cube(0.5)));
    rig.set([20, 0, 0], SLAB);
    rig.world_mut().spawn(BlockEntity::new(cell, Voxel(SLAB)));
    rig.settle_long();
    rig.close_save().unwrap();

    let mut resumed = Rig::empty();
    define(&mut resumed, WATER, Block::fluid(1000.0));
    define(&mut resumed, 30, Block::stairs());
    let mut events = resumed.world_mut().message_cursor::<FluidEvent>();
    assert_eq!(resumed.open_save(SaveConfig::new(folder.path())).unwrap(), SaveStart::Resumed);
    for _ in 0..10 {
        resumed.run(1);
        assert_eq!((resumed.stats().bodies_awake, events.read(resumed.world()).count()), (0, 0));
    }
    define(&mut rig, 30, Block::stairs());
    assert_eq!(resumed.world().resource::<Blocks>(), rig.world().resource::<Blocks>());
    assert_eq!(resumed.world().iter_component::<Submerged>().count(), 2);
    assert_eq!(resumed.world().resource::<BlockEntities>().at(cell).len(), 1);
}

#[test]
fn a_raft_that_was_frozen_sleeps_on_if_its_water_is_still_there_and_falls_if_not() {
    for drained in [false, true] {
        let mut rig = pool();
        let raft = rig.spawn([0.0, 1.0, 0.0], raft());
        let player = rig.spawn([0.0, 5.0, 0.0], Anchor);
        rig.settle_long();
        rig.teleport(player, [9000.0, 0.0, 0.0]);
        rig.run(5);
        assert!(rig.has::<Frozen>(raft) && rig.has::<Submerged>(raft));
        rig.fill([-12, -8, -12], [11, -1, 11], if drained { AIR } else { WATER });
        rig.run(1);
        rig.teleport(player, [0.0, 5.0, 0.0]);
        rig.run(5);
        assert_eq!([rig.has::<Sleeping>(raft), rig.has::<Submerged>(raft)], [!drained; 2]);
        rig.settle();
        assert_near(rig.at(raft).y, if drained { -7.75 } else { 0.125 }, 0.01);
    }
}

//! Sleepers wake for what concerns them, and for nothing else.

use crate::rig::*;

#[test]
fn mining_the_floor_wakes_the_crate_on_it() {
    parked_or_not(|mut rig| {
        let body = rig.spawn([0.5, 0.4, 0.5], chest());
        rig.settle_long();
        rig.fill([0, -2, 0], [0, -1, 0], 0);
        rig.run(1);
        assert!(!rig.has::<Sleeping>(body) && rig.of::<Velocity>(body).linear.y < -0.1);
        rig.run(60);
        assert!(rig.at(body).y < -3.0);
    });
}

#[test]
fn mining_the_floor_drops_a_crate_that_is_awake_and_still() {
    let mut rig = Rig::floor();
    let body = rig.spawn([5.5, 0.4, 5.5], (chest(), NeverSleep));
    rig.run(60);
    rig.set([5, -1, 5], 0);
    rig.run(60);
    assert_near(rig.at(body).y, -0.6, 0.01);
}

#[test]
fn building_beside_a_sleeper_wakes_it() {
    parked_or_not(|mut rig| {
        let body = rig.spawn([5.5, 0.4, 5.5], chest());
        rig.settle_long();
        rig.set([6, 0, 5], 1);
        rig.run(1);
        assert!(!rig.has::<Sleeping>(body));
    });
}

#[test]
fn bodies_far_from_an_edit_stay_asleep_and_unmoved_with_no_events() {
    parked_or_not(|mut rig| {
        let stack = rig.stack([5.5, 0.0, 5.5], 3);
        rig.settle_long();
        let poses = |rig: &Rig| {
            stack.iter().map(|body| (rig.of::<WorldPos>(*body), rig.of::<Rotation>(*body))).collect::<Vec<_>>()
        };
        let before = poses(&rig);
        for tick in 0..200 {
            rig.set([8, -1, 5], tick % 2);
            // The chunk that they are in, rather than on, gains and loses its collider.
            rig.set([20, 9, 20], tick % 2);
            rig.step();
            assert!(stack.iter().all(|body| rig.has::<Sleeping>(*body)));
        }
        assert_eq!((poses(&rig), rig.collisions.len()), (before, 0));
    });
}

#[test]
fn bodies_fall_asleep_while_their_chunk_is_rebuilt_in_every_tick() {
    let mut rig = Rig::floor();
    let stack = rig.stack([5.5, 0.0, 5.5], 3);
    for tick in 0..120 {
        rig.set([20, -1, 20], tick % 2);
        rig.step();
    }
    assert!(stack.iter().all(|body| rig.has::<Sleeping>(*body)));
}

#[test]
fn a_sleeping_stack_falls_when_its_support_goes() {
    let removals: [fn(&mut Rig, Entity); 5] = [
        |rig, support| rig.despawn(support),
        |rig, support| rig.remove::<PhysicsBody>(support),
        |rig, support| rig.teleport(support, [20.0, 1.0, 0.0]),
        |rig, support| rig.teleport(support, [1e9, 1.0, 0.0]),
        |rig, support| rig.insert(support, Sensor),
    ];
    for remove in removals {
        for body_type in [PhysicsBodyType::Static, PhysicsBodyType::Dynamic, PhysicsBodyType::KinematicVelocityBased] {
            parked_or_not(|mut rig| {
                let support = rig.spawn([0.0, 1.0, 0.0], PhysicsBody::new(body_type, cube(1.0)));
                let stack = rig.stack([0.0, 2.0, 0.0], 2);
                rig.settle_long();
                remove(&mut rig, support);
                rig.run(1);
                assert!(!rig.has::<Sleeping>(stack[1]));
                rig.run(90);
                assert!(rig.at(stack[1]).y < 1.3, "{body_type:?}");
            });
        }
    }
}

#[test]
fn a_sleeper_falls_when_its_chunk_is_unloaded() {
    parked_or_not(|mut rig| {
        let body = rig.spawn([5.5, 0.4, 5.5], chest());
        rig.settle_long();
        rig.despawn(rig.chunk([5, -1, 5]));
        rig.run(60);
        assert!(rig.at(body).y < -3.0);
    });
}

#[test]
fn the_sleeping_marker_can_be_written() {
    let mut rig = Rig::floor();
    let (icicle, thrown) = (rig.spawn([0.0, 5.0, 0.0], (chest(), Sleeping)), rig.spawn([3.0, 9.0, 0.0], chest()));
    rig.run(10);
    rig.insert(thrown, Sleeping);
    let stopped_at = rig.at(thrown);
    rig.run(200);
    assert_eq!((rig.at(icicle).y, rig.at(thrown), rig.of(thrown)), (5.0, stopped_at, Velocity::ZERO));
    rig.remove::<Sleeping>(icicle);
    rig.run(90);
    assert_near(rig.at(icicle).y, 0.4, 0.01);
}

#[test]
fn changing_gravity_wakes_the_sleepers() {
    parked_or_not(|mut rig| {
        let body = rig.spawn([0.0, 0.4, 0.0], chest());
        rig.settle_long();
        rig.settings().set_gravity(Vec3::Y * 2.0).unwrap();
        rig.run(60);
        assert_near(rig.at(body).y, 1.4, 0.03);
    });
}

//! A body that terrain is built around stays where it is until it is dug out.

use crate::rig::*;

#[test]
fn a_buried_body_stays_until_it_is_dug_out_and_events_say_so() {
    for (shape, height, ticks) in [(cube(0.4), 0.4, 5), (ball(0.2), 0.2, 60), (cube(1.5), 1.5, 400)] {
        let mut rig = Rig::floor();
        let mut burials = rig.world_mut().message_cursor::<BurialEvent>();
        let body = rig.spawn([0.5, height, 0.5], PhysicsBody::dynamic(shape));
        rig.run(ticks);
        let before = rig.at(body);
        rig.fill([-5, 0, -5], [5, 8, 5], 1);
        rig.run(60);
        rig.insert(body, ExternalImpulse::linear(Vec3::Y * 50.0));
        rig.run(60);
        assert!(rig.at(body) == before && rig.has::<Buried>(body) && rig.has::<RigidBodyHandle>(body));
        rig.fill([-2, -1, -2], [2, 4, 2], 0);
        rig.run(90);
        assert_near(rig.at(body).y, height - 1.0, 0.01);
        let seen: Vec<_> = burials.read(rig.world()).map(|event| (event.entity, event.buried)).collect();
        assert_eq!((seen, rig.has::<Buried>(body)), (vec![(body, true), (body, false)], false));
    }
}

#[test]
fn a_body_spawned_or_teleported_into_deep_rock_is_buried() {
    let mut rig = Rig::empty();
    rig.fill([-32, -32, -32], [63, 63, 63], 1);
    let (spawned, moved) = (rig.spawn([16.5, 16.5, 16.5], chest()), rig.spawn([0.0, 70.0, 0.0], chest()));
    rig.run(1);
    rig.teleport(moved, [8.5, 8.5, 8.5]);
    rig.run(60);
    assert_eq!((rig.at(spawned).y, rig.at(moved).y), (16.5, 8.5));
    rig.fill([16, 15, 16], [16, 16, 16], 0);
    rig.run(60);
    assert_near(rig.at(spawned).y, 15.4, 0.01);
    assert!(rig.has::<Buried>(moved));
}

#[test]
fn a_body_that_a_new_voxel_only_grazes_is_eased_out() {
    let mut rig = Rig::floor();
    let body = rig.spawn([0.85, 0.4, 0.5], chest());
    rig.settle();
    rig.set([1, 0, 0], 1);
    rig.settle();
    assert!(!rig.has::<Buried>(body) && rig.at(body).distance(DVec3::new(0.6, 0.4, 0.5)) < 0.15);
}

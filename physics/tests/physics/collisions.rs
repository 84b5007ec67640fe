//! Collision events and contacts. The rig checks in every test that starts and ends alternate.

use crate::rig::*;

#[test]
fn landing_starts_a_collision_with_the_chunk_and_leaving_ends_it() {
    let mut rig = Rig::floor();
    let body = rig.spawn([5.5, 1.0, 5.5], chest());
    rig.run(60);
    rig.insert(body, moving(0.0, 8.0, 0.0));
    rig.run(10);
    let seen: Vec<_> = rig.collisions.iter().map(|event| (event.other(body), event.started, event.sensor)).collect();
    let chunk = Some(rig.chunk([5, -1, 5]));
    assert_eq!(seen, [(chunk, true, false), (chunk, false, false)]);
}

#[test]
fn every_start_gets_its_end_when_one_side_is_despawned_frozen_or_unloaded() {
    let partings: [fn(&mut Rig, Entity); 5] = [
        |rig, body| rig.despawn(body),
        |rig, body| rig.remove::<WorldPos>(body),
        |rig, body| rig.teleport(body, [1e6, 0.0, 0.0]),
        |rig, _| _ = rig.spawn([1e6, 0.0, 0.0], Anchor),
        |rig, _| rig.despawn(rig.chunk([5, -1, 5])),
    ];
    for part in partings {
        for ticks in [5, 60, 400] {
            let mut rig = Rig::floor();
            let body = rig.spawn([5.5, 0.4, 5.5], chest());
            rig.run(ticks);
            assert_eq!(rig.open.len(), 1);
            part(&mut rig, body);
            rig.run(1);
            assert_eq!((rig.open.len(), rig.collisions.len()), (0, 2));
        }
    }
}

#[test]
fn rebuilding_the_chunk_or_the_body_causes_no_start_and_no_end() {
    let mut rig = Rig::floor();
    let body = rig.spawn([5.5, 0.4, 5.5], chest());
    rig.settle();
    for tick in 0..20 {
        rig.set([6, -1, 5], tick % 2);
        rig.edit_of::<PhysicsBody>(body).mass += 1.0;
        rig.run(1);
    }
    assert_eq!(rig.collisions, []);
}

#[test]
fn despawning_a_body_that_touches_another_ends_their_collision() {
    let mut rig = Rig::floor();
    let stack = rig.stack([5.5, 0.0, 5.5], 2);
    rig.run(5);
    assert!(rig.touching(stack[0], stack[1]));
    rig.despawn(stack[0]);
    rig.run(1);
    assert!(rig.open.is_empty());
}

#[test]
fn a_sensor_reports_entry_and_exit_and_blocks_nothing() {
    for speed in [5.0, 300.0] {
        let mut rig = Rig::weightless();
        let gate = rig.spawn([2.5, 0.0, 0.0], (PhysicsBody::fixed(slab(0.2, 2.0, 2.0)), Sensor));
        let body = rig.spawn([0.0; 3], (chest(), moving(speed, 0.0, 0.0)));
        rig.run(60);
        let seen: Vec<_> =
            rig.collisions.iter().map(|event| (event.other(gate), event.started, event.sensor)).collect();
        assert_eq!(seen, [(Some(body), true, true), (Some(body), false, true)]);
        assert_near(rig.at(body).x, speed.into(), 0.01);
    }
}

#[test]
fn a_sensor_reports_the_exit_of_a_sleeper_however_it_comes_about() {
    let exits: [fn(&mut Rig, Entity, Entity); 4] = [
        |rig, sensor, _| rig.despawn(sensor),
        |rig, sensor, _| rig.teleport(sensor, [20.0, 1.0, 0.0]),
        |rig, _, body| rig.despawn(body),
        |rig, _, body| rig.teleport(body, [20.0, 0.4, 0.0]),
    ];
    for exit in exits {
        parked_or_not(|mut rig| {
            let body = rig.spawn([0.0, 0.4, 0.0], chest());
            rig.settle_long();
            let sensor = rig.spawn([0.0, 1.0, 0.0], (PhysicsBody::fixed(cube(0.9)), Sensor));
            rig.run(200);
            assert!(rig.touching(sensor, body) && rig.has::<Sleeping>(body));
            exit(&mut rig, sensor, body);
            rig.run(1);
            assert!(!rig.touching(sensor, body));
        });
    }
}

#[derive(Resource, Default)]
struct Seen(Vec<Contact>);

#[test]
fn contacts_give_points_normals_and_the_impulse_that_carries_the_weight() {
    let mut rig = Rig::floor();
    let body = rig.spawn([5.5, 0.4, 5.5], (PhysicsBody { mass: 6.0, ..chest() }, NeverSleep));
    rig.world_mut().init_resource::<Seen>();
    rig.add_systems(Stage::AfterPhysics, move |contacts: Contacts, mut seen: ResMut<Seen>| seen.0 = contacts.of(body));
    rig.run(60);
    let contacts = &rig.world().resource::<Seen>().0;
    assert_eq!(contacts.len(), 4);
    for contact in contacts {
        assert!(contact.other == rig.chunk([5, -1, 5]) && contact.normal.abs_diff_eq(Vec3::Y, 1e-3));
        assert!(
            (contact.point.to_meters() - DVec3::new(5.5, 0.0, 5.5)).abs().abs_diff_eq(DVec3::new(0.4, 0.0, 0.4), 0.005)
        );
    }
    assert_near(contacts.iter().map(|contact| contact.impulse).sum::<f32>(), 6.0 * 9.81 / 60.0, 0.02);
}

#[test]
fn a_contacts_depth_is_that_of_the_present_pose() {
    for (shape, velocity) in [
        (cube(0.4), moving(0.0, 0.12, 0.0)),
        (capsule(0.1, 0.3), moving(0.0, 0.12, 0.0)),
        (ball(0.4), Velocity { linear: Vec3::Y * 0.12, angular: Vec3::Z * 30.0 }),
    ] {
        let mut rig = Rig::floor();
        let body = rig.spawn([4.5, 0.4, 4.5], (PhysicsBody::dynamic(shape), NeverSleep));
        rig.run(30);
        rig.insert(body, (GravityScale(0.0), velocity));
        for tick in 0..25 {
            rig.step();
            let (contacts, gap) = (rig.contacts(body), rig.at(body).y - 0.4);
            assert!(tick > 5 || !contacts.is_empty());
            contacts.iter().for_each(|contact| assert_near(contact.depth, -gap, 0.002));
        }
    }
}

#[test]
fn whatever_stops_a_fast_body_gives_an_event() {
    let mut dice = Dice(5);
    for target in [None, Some(PhysicsBodyType::Static), Some(PhysicsBodyType::KinematicVelocityBased)] {
        for shape in [ball(0.05), cube(0.1), capsule(0.4, 0.02)] {
            for shot in 0..24 {
                let mut rig = Rig::weightless();
                let wall = target.map(|kind| rig.spawn([10.5, 8.0, 8.0], PhysicsBody::new(kind, slab(0.5, 4.0, 4.0))));
                if wall.is_none() {
                    rig.fill([10, 4, 4], [10, 11, 11], 1);
                }
                let velocity = Velocity { linear: Vec3::X * dice.between(30.0, 390.0), angular: dice.vector(10.0) };
                let body = PhysicsBody { restitution: dice.pick(&[0.0, 1.0]), ..PhysicsBody::dynamic(shape.clone()) };
                let stone = rig.spawn([dice.between(0.0, 5.0).into(), 8.0, 8.0], (body, velocity));
                if target == Some(PhysicsBodyType::KinematicVelocityBased) || shot % 2 == 0 {
                    rig.insert(stone, Projectile);
                }
                rig.run(24);
                let wall = wall.unwrap_or_else(|| rig.chunk([10, 8, 8]));
                let reported = rig.collisions.iter().any(|event| event.started && event.other(stone) == Some(wall));
                assert!(reported && rig.at(stone).x < 10.01, "{target:?}, {shape:?}, {velocity:?}: {}", rig.at(stone));
            }
        }
    }
}

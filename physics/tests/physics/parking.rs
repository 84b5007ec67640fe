//! No user can tell that a sleeper is parked.

use crate::rig::*;

/// Plays a scene with and without parking, and compares who is awake after its first tick, what collides, and the end.
/// Returns the tick in which the pile woke, and how many collisions with sensors began.
fn same_with_parking(disturb: impl Fn(&mut Rig, &[Entity])) -> (Option<u32>, usize) {
    let [off, on] = [false, true].map(|parking| {
        let mut rig = Rig::floor();
        rig.settings().set_parking(parking);
        let mut bodies = rig.stack([0.5, 0.0, 0.5], 3);
        bodies.extend(rig.stack([6.5, 0.0, 0.5], 2));
        rig.settle_long();
        assert_eq!(rig.stats().bodies_parked, if parking { 5 } else { 0 });
        let handles: Vec<RigidBodyHandle> = bodies.iter().map(|body| rig.of(*body)).collect();
        disturb(&mut rig, &bodies);
        let mut first_awake = vec![None; bodies.len()];
        for tick in 0..150 {
            rig.step();
            for (body, first) in bodies.iter().zip(&mut first_awake) {
                *first = first.or((!rig.has::<Sleeping>(*body)).then_some(tick));
            }
        }
        rig.run(1);
        assert!(bodies.iter().zip(handles).all(|(body, handle)| rig.of::<RigidBodyHandle>(*body) == handle));
        let sensed = rig
            .collisions
            .iter()
            .filter(|event| event.sensor && event.started && bodies.iter().any(|body| event.other(*body).is_some()))
            .count();
        (first_awake, rig.open.clone(), bodies.iter().map(|body| rig.at(*body)).collect::<Vec<_>>(), sensed)
    });
    assert_eq!((&on.0, &on.1, on.3), (&off.0, &off.1, off.3));
    assert!(on.0[..3].iter().all(|tick| *tick == on.0[0]), "the pile wakes as one");
    assert!(on.0[3].is_none(), "the other pile sleeps on");
    // A stack that lands scatters sideways by chance, so only the heights must agree closely.
    let alike = |(a, b): (&DVec3, &DVec3)| (a.y - b.y).abs() < 0.005 && a.distance(*b) < 0.2;
    assert!(on.2.iter().zip(&off.2).all(alike), "{:?} is not {:?}", on.2, off.2);
    (on.0[0], on.3)
}

#[test]
fn a_blow_wakes_the_pile_in_the_same_tick_as_without_parking() {
    let (woke, _) = same_with_parking(|rig, _| _ = rig.spawn([0.5, 4.0, 0.5], PhysicsBody::dynamic(cube(0.2))));
    // A fall of 1.4 m takes 32 ticks.
    assert!(woke.is_some_and(|tick| (31..=33).contains(&tick)), "{woke:?}");
}

#[test]
fn a_near_miss_wakes_nothing() {
    let pass =
        |rig: &mut Rig, _: &[Entity]| _ = rig.spawn([-3.0, 0.2, 1.15], (slippery(cube(0.2)), moving(2.0, 0.0, 0.0)));
    assert_eq!(same_with_parking(pass).0, None);
}

#[test]
fn an_edit_wakes_the_pile_as_without_parking() {
    assert_eq!(same_with_parking(|rig, _| rig.fill([-1, -1, -1], [1, -1, 1], 0)).0, Some(0));
}

#[test]
fn a_write_wakes_the_pile_as_without_parking() {
    assert_eq!(same_with_parking(|rig, bodies| rig.insert(bodies[2], moving(0.0, 2.0, 0.0))).0, Some(0));
}

#[test]
fn a_joint_wakes_the_pile_as_without_parking() {
    let (woke, _) = same_with_parking(|rig, bodies| {
        let hook = rig.spawn([0.5, 5.0, 0.5], PhysicsBody::fixed(ball(0.1)));
        rig.world_mut().spawn(Joint::new(
            hook,
            bodies[2],
            JointKind::Spring { rest_length: 2.0, stiffness: 40.0, damping: 10.0 },
        ));
    });
    assert_eq!(woke, Some(0));
}

#[test]
fn a_sensor_passing_through_wakes_nothing_and_reports_as_without_parking() {
    let outcome = same_with_parking(|rig, _| {
        rig.spawn(
            [-3.0, 1.0, 0.5],
            (PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(0.5)), Sensor, moving(3.7, 0.0, 0.0)),
        );
    });
    assert_eq!(outcome, (None, 4), "it crosses the two lowest chests of each pile");
}

#[test]
fn parked_bodies_keep_their_counts_contacts_and_collisions_and_are_hit_by_queries() {
    let mut rig = Rig::floor();
    let stack = rig.stack([5.5, 0.0, 5.5], 2);
    rig.settle();
    let observe = |rig: &Rig| {
        let hit = rig.physics().cast_ray(rig.point([5.5, 9.0, 5.5]), Vec3::NEG_Y, 20.0, HitFilter::default());
        let inside =
            rig.physics().overlaps(&ball(0.3), rig.point([5.5, 0.8, 5.5]), Quat::IDENTITY, HitFilter::default());
        (
            rig.counts(),
            hit,
            inside,
            rig.contacts(stack[0]),
            rig.physics().body_position(rig.of(stack[1])),
            rig.open.clone(),
        )
    };
    let before = observe(&rig);
    assert_eq!((before.1.unwrap().entity, &before.2, before.3.len()), (stack[1], &stack, 8));
    rig.run(300);
    assert_eq!((rig.stats().bodies_parked, observe(&rig), rig.collisions.len()), (2, before, 0));
}

#[test]
fn thousands_of_sleepers_are_parked_within_five_seconds_and_movers_go_on() {
    let mut rig = Rig::floor();
    for i in 0..3000 {
        rig.spawn([f64::from(i % 60) - 29.5, 0.3, f64::from(i / 60) - 19.5], PhysicsBody::dynamic(ball(0.3)));
    }
    let slider = rig.spawn([-30.0, 0.4, -30.0], (slippery(cube(0.4)), moving(6.0, 0.0, 0.0)));
    rig.run(300);
    assert_eq!(rig.stats().bodies_parked, 3000);
    assert_near(rig.at(slider).x, 0.0, 0.01);
}

#[test]
fn a_body_finds_a_static_one_in_whichever_tick_it_arrives() {
    // The copy of the shelf that an earlier visitor needed is dropped in one of these ticks.
    for delay in 120..170 {
        let mut rig = Rig::weightless();
        let shelf = rig.spawn([0.0; 3], PhysicsBody::fixed(slab(1.0, 0.2, 1.0)));
        rig.spawn([200.0, 0.0, 0.0], (chest(), NeverSleep));
        let visitor = rig.spawn([0.0, 2.0, 0.0], chest());
        rig.run(1);
        rig.despawn(visitor);
        rig.run(delay);
        let arrival = rig.spawn([0.0, 0.59, 0.0], chest());
        rig.run(1);
        assert!(rig.touching(shelf, arrival), "after {delay} ticks");
    }
}

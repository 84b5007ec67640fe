//! Islands follow anchors, freeze what they leave, and shift, merge and split without anyone noticing.

use crate::rig::*;

fn origin(rig: &Rig) -> DVec3 {
    rig.world().resource::<PhysicsOrigin>().position().to_meters()
}

#[test]
fn a_body_joins_at_the_radius_and_leaves_only_sixteen_metres_beyond() {
    let mut rig = Rig::weightless();
    let (anchor, body) = (rig.spawn([0.0; 3], Anchor), rig.spawn([520.0, 0.0, 0.0], chest()));
    for (anchor_x, live) in
        [(0.0, false), (9.0, true), (0.0, true), (-7.0, true), (-9.0, false), (0.0, false), (9.0, true)]
    {
        rig.teleport(anchor, [anchor_x, 0.0, 0.0]);
        rig.run(200);
        assert_eq!(
            (rig.has::<RigidBodyHandle>(body), rig.has::<Frozen>(body)),
            (live, !live),
            "with the anchor at {anchor_x}"
        );
    }
}

#[test]
fn with_no_anchor_the_island_stays_where_it_was_put() {
    let mut rig = Rig::weightless();
    let (near, far) = (rig.spawn([0.0; 3], chest()), rig.spawn([5000.0, 0.0, 0.0], chest()));
    rig.run(1);
    assert!(!rig.has::<Frozen>(near) && rig.has::<Frozen>(far));
    let anchor = rig.spawn([5000.0, 0.0, 0.0], Anchor);
    rig.run(1);
    rig.despawn(anchor);
    rig.run(1);
    assert!(rig.has::<Frozen>(near) && !rig.has::<Frozen>(far));
    rig.world_mut().resource_mut::<PhysicsIsland>().set_center(WorldPos::ZERO).unwrap();
    rig.run(1);
    assert_eq!((rig.has::<Frozen>(far), rig.stats().bodies_frozen, rig.counts()), (true, 1, (1, 1)));
}

#[test]
fn a_body_at_the_very_edge_has_its_ground() {
    let mut rig = Rig::empty();
    rig.fill([500, -1, -2], [600, -1, 2], 1);
    let slider = rig.spawn([505.0, 0.4, 0.0], (slippery(cube(0.4)), moving(30.0, 0.0, 0.0)));
    rig.run(90);
    assert!(rig.has::<Frozen>(slider));
    assert_near(rig.at(slider).x, 528.5, 0.6);
    assert_near(rig.at(slider).y, 0.4, 0.01);
}

#[test]
fn a_frozen_body_resumes_with_its_velocity_and_its_sleep() {
    let mut rig = Rig::floor();
    let (anchor, stack) = (rig.spawn([0.0; 3], Anchor), rig.stack([5.5, 0.0, 5.5], 3));
    rig.settle();
    let slider = rig.spawn([0.0, 0.4, -9.0], (slippery(cube(0.4)), moving(2.0, 0.0, 0.0)));
    rig.run(30);
    let (top, touching) = (rig.at(stack[2]), rig.open.clone());
    rig.teleport(anchor, [1e7, 0.0, 0.0]);
    rig.run(100);
    assert_eq!((rig.counts(), rig.open.len()), ((0, 0), 0));
    rig.teleport(anchor, [0.0; 3]);
    rig.run(30);
    assert_near(rig.at(slider).x, 2.0, 0.005);
    assert!(stack.iter().all(|body| rig.has::<Sleeping>(*body)) && rig.at(stack[2]) == top);
    assert!(rig.touching(stack[0], stack[1]) && rig.open.len() == touching.len());
}

#[test]
fn a_sleeper_whose_support_went_while_it_was_frozen_falls_on_return() {
    let losses: [fn(&mut Rig, Entity); 2] = [|rig, _| rig.set([5, -1, 5], 0), |rig, bottom| rig.despawn(bottom)];
    for lose in losses {
        let mut rig = Rig::floor();
        let (anchor, stack) = (rig.spawn([0.0; 3], Anchor), rig.stack([5.5, 0.0, 5.5], 3));
        rig.settle();
        rig.teleport(anchor, [1e7, 0.0, 0.0]);
        rig.run(1);
        lose(&mut rig, stack[0]);
        rig.run(1);
        rig.teleport(anchor, [0.0; 3]);
        rig.run(90);
        assert!(rig.at(stack[2]).y < 1.3);
    }
}

#[test]
fn the_edge_can_pass_slowly_through_a_sleeping_stack_and_back() {
    let mut rig = Rig::floor();
    let (anchor, stack) = (rig.spawn([0.0, 500.0, 0.0], Anchor), rig.stack([0.5, 0.0, 0.5], 6));
    rig.settle();
    let top = rig.at(stack[5]);
    for height in (500..540).chain((500..540).rev()) {
        rig.teleport(anchor, [0.0, f64::from(height), 0.0]);
        rig.run(2);
        assert!(stack.iter().all(|body| rig.has::<Sleeping>(*body)), "at {height}");
    }
    assert_eq!((rig.at(stack[5]), rig.physics().body_count()), (top, 6));
}

#[test]
fn a_large_static_floor_is_there_wherever_the_island_touches_it() {
    let mut rig = Rig::empty();
    rig.spawn([0.0, -1.0, 0.0], PhysicsBody::fixed(slab(2000.0, 1.0, 2000.0)));
    let anchor = rig.spawn([1e5, 0.0, 0.0], Anchor);
    rig.run(1);
    rig.teleport(anchor, [1800.0, 0.0, 0.0]);
    let body = rig.spawn([1800.0, 1.0, 0.0], chest());
    rig.run(60);
    assert_near(rig.at(body).y, 0.4, 0.01);
}

#[test]
fn a_body_whose_joint_partner_is_frozen_is_held() {
    let mut rig = Rig::empty();
    let anchor = rig.spawn([20.0, 0.0, 0.0], Anchor);
    let (hook, load) =
        (rig.spawn([530.0, 0.0, 0.0], PhysicsBody::fixed(ball(0.1))), rig.spawn([522.0, 0.0, 0.0], chest()));
    rig.world_mut().spawn(Joint::new(hook, load, JointKind::Rope { length: 8.0 }));
    rig.run(2);
    rig.teleport(anchor, [0.0; 3]);
    rig.run(100);
    assert!(rig.has::<Frozen>(hook) && rig.has::<Held>(load) && rig.at(load).y > -0.1);
    rig.teleport(anchor, [40.0, 0.0, 0.0]);
    rig.run(100);
    assert_near(rig.at(load).distance(rig.at(hook)), 8.0, 0.05);
    assert!(rig.at(load).y < -3.0);
}

#[test]
fn the_origin_moves_only_when_the_centre_is_more_than_64_metres_from_it() {
    let mut rig = Rig::empty();
    let anchor = rig.spawn([0.0; 3], Anchor);
    for (x, expected) in [(63.0, 0.0), (65.0, 64.0), (63.0, 64.0), (1.0, 64.0), (-2.0, 0.0)] {
        rig.teleport(anchor, [x, 0.0, 0.0]);
        rig.run(1);
        assert_eq!(origin(&rig).x, expected);
    }
}

/// Plays a stack that stays awake, a swinging joint and two sleepers while `meddle` moves the anchors, and again while
/// it does not. The two must end alike, with no collision started or ended and no handle changed.
fn comes_through(meddle: impl Fn(&mut Rig, [Entity; 2], u32)) {
    let [calm, meddled] = [false, true].map(|meddling| {
        let mut rig = Rig::floor();
        let anchors = [0.0, 5000.0].map(|x| rig.spawn([x, 0.0, 0.0], Anchor));
        let long_asleep = rig.spawn([9.5, 0.4, 9.5], chest());
        rig.settle_long();
        let just_asleep = rig.spawn([12.5, 0.4, 9.5], chest());
        rig.settle();
        let mut bodies = rig.stack([5.5, 0.0, 5.5], 4);
        rig.insert(bodies[0], NeverSleep);
        let (hook, bob) =
            (rig.spawn([-9.0, 9.0, 0.0], PhysicsBody::fixed(ball(0.1))), rig.spawn([-7.0, 9.0, 0.0], chest()));
        let joint = rig
            .world_mut()
            .spawn(Joint::new(hook, bob, JointKind::Spherical).with_anchors(Vec3::ZERO, Vec3::X * -2.0))
            .id();
        bodies.extend([bob, long_asleep, just_asleep]);
        rig.run(40);
        rig.collisions.clear();
        let handles = |rig: &Rig| {
            (bodies.iter().map(|body| rig.of(*body)).collect::<Vec<RigidBodyHandle>>(), rig.of::<JointHandle>(joint))
        };
        let before = (handles(&rig), rig.at(long_asleep), rig.at(just_asleep));
        for phase in 0..3 {
            if meddling {
                meddle(&mut rig, anchors, phase);
            }
            for _ in 0..20 {
                rig.run(1);
                assert!(rig.has::<Sleeping>(long_asleep) && rig.has::<Sleeping>(just_asleep));
            }
        }
        assert_eq!(((handles(&rig), rig.at(long_asleep), rig.at(just_asleep)), &rig.collisions[..]), (before, &[][..]));
        bodies.iter().map(|body| rig.at(*body)).collect::<Vec<_>>()
    });
    assert!(calm.iter().zip(&meddled).all(|(a, b)| a.distance(*b) < 0.01), "{calm:?} became {meddled:?}");
}

#[test]
fn a_scene_comes_through_origin_shifts_unharmed() {
    comes_through(|rig, [anchor, _], phase| {
        let before = origin(rig);
        rig.teleport(anchor, [100.0 * f64::from(phase + 1), 0.0, 0.0]);
        assert!(phase == 0 || before.x > 0.0);
    });
}

#[test]
fn a_scene_comes_through_a_merge_and_a_split_unharmed() {
    comes_through(|rig, [_, visitor], phase| {
        assert_eq!(rig.stats().islands, [2, 1, 2][phase as usize]);
        rig.teleport(visitor, [[1100.0, 5000.0, 300.0][phase as usize], 0.0, 0.0]);
    });
}

#[test]
fn anchors_far_apart_each_get_physics_queries_and_events() {
    let mut rig = Rig::empty();
    let mut landers = Vec::new();
    for i in 0..5 {
        rig.base = VoxelPos::new(i * 1_000_000, 0, -i * 999_999);
        rig.fill([-2, -1, -2], [2, -1, 2], 1);
        landers.push((rig.base, rig.spawn([0.5, 2.0, 0.5], (chest(), Anchor))));
    }
    rig.run(90);
    assert_eq!((rig.physics().islands().count(), rig.open.len()), (5, 5));
    for (base, lander) in landers {
        rig.base = base;
        assert_near(rig.at(lander).y, 0.4, 0.005);
        assert_eq!(
            rig.physics().cast_ray(rig.point([0.5, 9.0, 0.5]), Vec3::NEG_Y, 20.0, HitFilter::default()).unwrap().entity,
            lander
        );
    }
}

#[test]
fn many_busy_islands_step_side_by_side_without_deadlock() {
    rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(|| {
        let mut rig = Rig::empty();
        let mut last = Entity::PLACEHOLDER;
        for (island, i) in (0..4).flat_map(|island| (0..300).map(move |i| (island, i))) {
            last = rig.spawn(
                [f64::from(island * 10_000 + i), 0.0, 0.0],
                (PhysicsBody::dynamic(ball(0.3)), moving(0.0, 0.0, 30.0)),
            );
            (i == 0).then(|| rig.insert(last, Anchor));
        }
        rig.run(60);
        assert_near(rig.at(last).z, 30.0, 0.01);
    });
}

#[test]
fn islands_that_step_on_one_thread_end_as_each_would_alone() {
    let play = |islands: std::ops::Range<i32>| {
        let mut rig = Rig::empty();
        let mut scenes = Vec::new();
        for i in islands {
            rig.base = VoxelPos::new(i64::from(i) << 16, 0, 0);
            rig.fill([-8, -1, -8], [8, -1, 8], 1);
            let hook = rig.spawn([0.0, 9.0, 0.0], (PhysicsBody::fixed(ball(0.1)), Anchor));
            let load = rig.spawn([1.0, 8.0, 0.0], chest());
            let slider = rig.spawn([-4.0, 0.4, 4.0], (chest(), moving(i as f32 / 4.0, 0.0, 0.0)));
            scenes.push((i, rig.base, [hook, load, slider]));
        }
        // A third get a joint at once, a third later, and a third never.
        for round in 0..2 {
            for (i, _, [hook, load, _]) in scenes.iter().filter(|(i, ..)| i % 3 == round) {
                rig.world_mut().spawn(Joint::new(*hook, *load, JointKind::Rope { length: 3.0 + *i as f32 / 8.0 }));
            }
            rig.run([20, 70][round as usize]);
        }
        let ends = scenes.into_iter().map(|(_, base, [_, load, slider])| {
            rig.base = base;
            [rig.at(load), rig.at(slider)]
        });
        ends.collect::<Vec<_>>()
    };
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        let together = play(0..18);
        assert_eq!(together, (0..18).flat_map(|i| play(i..i + 1)).collect::<Vec<_>>());
        assert!(together.iter().enumerate().all(|(i, [load, _])| (load.y > 3.0) == (i % 3 < 2)));
    });
}

#[test]
fn a_body_teleported_to_another_island_keeps_its_handle_and_motion() {
    let mut rig = Rig::weightless();
    [0.0, 1e12].into_iter().for_each(|x| _ = rig.spawn([x, 0.0, 0.0], Anchor));
    let body = rig.spawn([0.0; 3], (chest(), moving(0.0, 0.0, 1.0)));
    rig.run(1);
    let handle: RigidBodyHandle = rig.of(body);
    rig.teleport(body, [1e12, 0.0, 0.0]);
    rig.run(60);
    assert_eq!((rig.of(body), rig.at(body)), (handle, DVec3::new(1e12, 0.0, 1.0)));
}

#[test]
fn a_scene_at_ten_to_the_fifteen_metres_ends_within_a_millimetre_of_the_same_at_zero() {
    let [near, far] = [0, 1_000_000_000_000_000].map(|x| {
        let (mut rig, mut dice) = (Rig::empty(), Dice(9));
        rig.base = VoxelPos::new(x, 0, -x);
        rig.spawn([40.0, 10.0, 5.0], Anchor);
        rig.fill([-20, -2, -20], [20, -1, 20], 1);
        rig.edit(VoxelEdit::sphere(VoxelPos::new(x, 0, -x), 3.0, Voxel(2)));
        let mut drop = |_| {
            rig.spawn(
                (dice.vector(3.0) + Vec3::Y * 8.0).as_dvec3().to_array(),
                PhysicsBody::dynamic(dice.pick(&[cube(0.3), ball(0.3), capsule(0.3, 0.2)])),
            )
        };
        let bodies: Vec<Entity> = (0..40).map(&mut drop).collect();
        rig.run(240);
        bodies.iter().map(|body| rig.at(*body)).collect::<Vec<_>>()
    });
    assert!(near.iter().zip(&far).all(|(a, b)| a.distance(*b) <= 0.001));
}

#[test]
fn the_ends_of_the_coordinate_range_give_errors_not_overflow() {
    for end in [i64::MIN + 3, i64::MAX - 3] {
        let mut rig = Rig::empty();
        rig.base = VoxelPos::new(end, end, end);
        rig.fill([-2, -3, -2], [2, -3, 2], 1);
        let lander = rig.spawn([0.5, 0.0, 0.5], (chest(), Anchor));
        let leaver = rig.spawn([0.5, 2.0, 0.5], (chest(), moving(end.signum() as f32 * 50.0, 0.0, 0.0)));
        rig.run(90);
        assert_near(rig.at(lander).y, -1.6, 0.01);
        assert!(rig.of::<WorldPos>(leaver).is_valid());
        assert!(rig.errors.iter().any(|error| (error.entity, error.field) == (leaver, "WorldPos")));
    }
}

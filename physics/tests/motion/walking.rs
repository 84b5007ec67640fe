//! Steps, platforms, crowds, ledges, and the move as a pure function.

use crate::scene::*;

#[test]
fn it_climbs_into_a_doorway_with_no_room_to_spare() {
    for (shape, speed) in people().into_iter().flat_map(|shape| [0.3, 4.0, 15.0].map(|speed| (shape.clone(), speed))) {
        let mut rig = Rig::floor();
        rig.fill([3, 0, -5], [39, 6, 5], 1);
        rig.fill([3, 1, -1], [39, 2, 1], 0);
        let walker = rig.person(&shape, [2.0, 0.0, 0.5], Vec3::X * speed);
        let mut stepped = 0.0;
        for _ in 0..(180.0 / speed) as u32 {
            rig.step();
            stepped += rig.state(walker).stepped_up;
        }
        assert_near(rig.at(walker).x, 5.0, 0.25);
        assert_near(rig.feet(walker), 1.0, 0.002);
        assert_near(stepped, 1.0, 0.01);
    }
}

#[test]
fn it_climbs_half_a_step_under_a_roof_that_a_whole_step_would_hit() {
    for shape in people() {
        let mut rig = Rig::floor();
        rig.spawn([8.0, 0.25, 0.0], PhysicsBody::fixed(slab(5.0, 0.25, 3.0)));
        rig.spawn([8.0, 3.35, 0.0], PhysicsBody::fixed(slab(5.0, 1.0, 3.0)));
        let walker = rig.person(&shape, [0.0; 3], Vec3::X * 4.0);
        rig.run(90);
        assert_near(rig.at(walker).x, 6.0, 0.1);
        assert_near(rig.feet(walker), 0.5, 0.002);
    }
}

#[test]
fn it_climbs_a_step_that_it_meets_at_any_angle_and_speed() {
    for shape in people() {
        for (speed, degrees) in [(0.2, 30.0f32), (1.3, 20.0), (1.3, 3.0), (4.3, 8.0), (9.0, 1.0), (9.0, 70.0)] {
            let mut rig = Rig::floor();
            rig.fill([0, 0, -40], [39, 0, 39], 1);
            let (sin, cos) = degrees.to_radians().sin_cos();
            let walker = rig.person(&shape, [-0.42, 0.0, -38.0], Vec3::new(sin, 0.0, cos) * speed);
            rig.run((0.55 / (speed * sin) * 60.0) as u32 + 1);
            assert!(rig.feet(walker) > 0.99, "{shape:?} at {speed} m/s and {degrees}° is at {}", rig.at(walker));
        }
    }
}

#[test]
fn it_climbs_a_heavy_loose_body_without_moving_it() {
    for (shape, half) in people().into_iter().flat_map(|shape| [0.01, 0.4].map(|half| (shape.clone(), half))) {
        let mut rig = Rig::floor();
        let plate = rig.spawn([4.0, f64::from(half), 0.0], weighing(2000.0, slab(2.0, half, 3.0)));
        let walker = rig.person(&shape, [0.0; 3], Vec3::X * 4.0);
        rig.run(60);
        assert_near(rig.feet(walker), 2.0 * f64::from(half), 0.005);
        assert_eq!(rig.state(walker).footing, Some(Footing::Body(plate)));
        assert!(rig.at(walker).x > 3.6 && (rig.at(plate).x - 4.0).abs() < 0.005, "{}", rig.at(walker));
    }
}

#[test]
fn it_crosses_a_floor_of_loose_tiles_and_moves_none() {
    for shape in people() {
        let mut rig = Rig::floor();
        let places = (0..20).map(|n| [1.03 * f64::from(n), 0.1, 0.0]);
        let tiles: Vec<_> = places.map(|at| (rig.spawn(at, PhysicsBody::dynamic(slab(0.5, 0.1, 1.0))), at)).collect();
        let walker = rig.person(&shape, [0.0, 0.2, 0.0], Vec3::X * 4.3);
        rig.run(240);
        assert_near(rig.at(walker).x, 17.2, 0.05);
        assert!(tiles.iter().all(|(tile, at)| rig.at(*tile).distance(DVec3::from_array(*at)) < 0.005));
    }
}

#[test]
fn a_character_and_a_platform_that_are_turned_fall_asleep() {
    let mut rig = Rig::floor();
    let turned = Rotation(Quat::from_rotation_y(0.7));
    let person = rig.person(&people()[0], [25.3, 0.0, 17.1], Vec3::ZERO);
    rig.insert(person, turned);
    rig.spawn([-21.7, 3.3, 9.9], (PhysicsBody::kinematic(cube(1.0)), turned));
    rig.settle_long();
    assert_eq!(rig.stats().bodies_parked, 2);
}

#[test]
fn it_stays_on_a_floor_of_any_size() {
    for (shape, half) in people().into_iter().flat_map(|shape| [500.0, 9000.0].map(|half| (shape.clone(), half))) {
        let mut rig = Rig::empty();
        rig.spawn([0.0, -0.5, 0.0], PhysicsBody::fixed(slab(half, 0.5, half)));
        let walker = rig.person(&shape, [0.3, 0.0, 0.0], Vec3::new(2.7, 0.0, 8.6));
        for _ in 0..200 {
            rig.step();
            assert!(rig.state(walker).grounded && rig.feet(walker).abs() < 0.002, "{}", rig.at(walker));
        }
    }
}

#[test]
fn it_rides_round_on_a_deck_that_turns() {
    for body_type in [PhysicsBodyType::KinematicVelocityBased, PhysicsBodyType::Dynamic] {
        for shape in people() {
            let mut rig = Rig::empty();
            let deck = PhysicsBody { mass: 5000.0, ..PhysicsBody::new(body_type, slab(4.0, 0.5, 4.0)) };
            let motion = Velocity { linear: Vec3::new(3.0, 0.5, 0.0), angular: Vec3::Y * 1.5 };
            let deck = rig.spawn([0.0, -0.5, 0.0], (deck, motion, GravityScale(0.0)));
            let rider = rig.person(&shape, [3.0, 0.0, 0.0], Vec3::ZERO);
            rig.run(600);
            let aboard = rig.of::<Rotation>(deck).0.inverse() * (rig.at(rider) - rig.at(deck)).as_vec3();
            assert!(aboard.distance(Vec3::new(3.0, 1.41, 0.0)) < 0.05, "{body_type:?}: {aboard}");
        }
    }
}

#[test]
fn a_jump_on_a_moving_deck_is_as_on_the_ground() {
    for velocity in [Vec3::Y * 4.0, Vec3::Y * -8.0, Vec3::X * 20.0] {
        let mut rig = Rig::empty();
        let deck = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, slab(2.0, 0.1, 2.0));
        let deck = rig.spawn([0.0, -0.1, 0.0], (deck, Velocity::linear(velocity)));
        let [jumper, _] = [0.0, 0.9].map(|x| rig.person(&people()[1], [x, 0.0, 0.0], Vec3::ZERO));
        rig.run(30);
        assert!(rig.state(jumper).velocity.distance(velocity) < 0.01);
        rig.steer(jumper).jump = 5.0;
        let (mut height, mut landing) = (0f64, 0f32);
        for _ in 0..90 {
            rig.step();
            height = height.max(rig.feet(jumper) - rig.at(deck).y - 0.1);
            landing = landing.max(rig.state(jumper).landing_speed);
        }
        assert_near(height, 25.0 / 19.62, 0.06);
        assert_near(landing, 5.0, 0.3);
        assert!((rig.at(jumper) - rig.at(deck)).distance(DVec3::Y * 1.01) < 0.02, "{velocity}: {}", rig.at(jumper));
    }
}

#[test]
fn a_lift_that_comes_down_crushes_it_in_place_and_lets_it_go() {
    for shape in people() {
        let mut rig = Rig::empty();
        rig.fill([-9, -1, -9], [9, -1, 9], 1);
        let victim = rig.person(&shape, [0.5, 0.0, 0.5], Vec3::ZERO);
        let lift = rig.spawn([0.0, 4.0, 0.0], PhysicsBody::kinematic(slab(3.0, 1.0, 3.0)));
        rig.settle_long();
        for (way, crushed) in [(-1.0, true), (1.0, false)] {
            for _ in 0..160 {
                let height = rig.at(lift).y + way / 60.0;
                rig.teleport(lift, [0.0, height, 0.0]);
                rig.step();
                assert!(rig.at(victim).distance(DVec3::new(0.5, 0.91, 0.5)) < 0.011, "{}", rig.at(victim));
            }
            rig.settle_long();
            assert_eq!(rig.state(victim).crushed, crushed);
        }
    }
}

#[test]
fn it_grows_where_there_is_room_and_says_so_where_there_is_none() {
    for (x, crushed, center) in [(-5.0, false, 0.91), (4.5, true, 0.41)] {
        let mut rig = Rig::floor();
        rig.fill([2, 1, -3], [9, 3, 3], 1);
        let crawler = rig.person(&slab(0.3, 0.4, 0.3), [x, -0.5, 0.5], Vec3::ZERO);
        rig.run(10);
        rig.edit_of::<PhysicsBody>(crawler).shape = people()[0].clone();
        rig.run(60);
        assert_eq!(rig.state(crawler).crushed, crushed);
        assert_near(rig.at(crawler).y, center, 0.002);
    }
}

fn crowd(threads: usize) -> u64 {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
        let mut rig = Rig::floor();
        let places = (0..100).map(|n| [f64::from(n % 10) * 1.5 - 7.0, 0.0, f64::from(n / 10) * 1.5 - 7.0]);
        let crowd: Vec<Entity> = places.map(|at| rig.person(&people()[1], at, Vec3::ZERO)).collect();
        rig.spawn(
            [14.0, 1.0, 0.0],
            (PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, slab(5.0, 1.0, 9.0)), moving(-2.0, 0.0, 0.0)),
        );
        for _ in 0..200 {
            for &person in &crowd {
                let inward = -rig.at(person).as_vec3().normalize();
                rig.steer(person).walk = inward * 6.0;
            }
            rig.step();
            let at: Vec<DVec3> = crowd.iter().map(|person| rig.at(*person)).collect();
            for (index, a) in at.iter().enumerate() {
                assert!(at[..index].iter().all(|b| a.distance(*b) > 0.79), "one is inside another, at {a}");
            }
        }
        rig.state_hash()
    })
}

#[test]
fn a_crowd_that_is_pressed_together_never_overlaps_and_is_the_same_on_any_number_of_threads() {
    assert_eq!(crowd(1), crowd(3));
}

#[test]
fn two_that_are_spawned_in_one_place_step_apart() {
    for shape in people() {
        let mut rig = Rig::floor();
        let [a, b] = [(); 2].map(|()| rig.person(&shape, [0.0; 3], Vec3::ZERO));
        rig.settle();
        assert!((0.59..1.0).contains(&rig.at(a).distance(rig.at(b))) && rig.feet(a).max(rig.feet(b)) < 0.002);
    }
}

#[test]
fn a_careful_one_follows_a_ledge_to_its_corner_and_can_still_jump_off() {
    for shape in people() {
        let mut rig = Rig::floor();
        rig.fill([-5, 0, -5], [4, 2, 4], 1);
        rig.fill([-5, 3, -5], [0, 3, 4], 1);
        let walker = rig.person(&shape, [-2.0, 4.0, -4.0], Vec3::new(4.0, 0.0, 3.0));
        rig.steer(walker).stops_at_ledges = true;
        rig.run(300);
        assert!(rig.at(walker).distance(DVec3::new(5.0, 3.91, 5.0)) < 0.1, "{}", rig.at(walker));
        assert_eq!(rig.state(walker).footing, Some(Footing::Voxel(VoxelPos::new(4, 2, 4))));
        rig.steer(walker).jump = 3.0;
        rig.run(120);
        assert_near(rig.feet(walker), 0.0, 0.002);
    }
}

#[test]
fn replaying_its_inputs_gives_every_position_and_state_that_the_ticks_gave() {
    for (shape, x) in people().into_iter().zip([0, 1_000_000_450]) {
        let (mut rig, mut dice) = (Rig::empty(), Dice(7));
        rig.base = VoxelPos::new(x, 0, 0);
        rig.spawn([-450.0, 0.0, 0.0], Anchor);
        rig.fill([-40, -2, -40], [39, -1, 39], 1);
        for _ in 0..300 {
            let cell = (dice.vector(12.0).with_y(dice.between(0.0, 1.4))).as_i64vec3().to_array();
            rig.set(cell, 1);
        }
        let player = rig.person(&shape, [0.0, 3.0, 0.0], Vec3::ZERO);
        rig.sync();
        let mut mover = Mover::new(shape, rig.of(player)).with_entity(player);
        let (mut walk, mut ticked) = (Vec3::ZERO, Vec::new());
        for tick in 0..900 {
            walk = if tick % 30 == 0 { dice.vector(1.0) * dice.pick(&[0.02, 6.0]) } else { walk };
            let input = CharacterController::walking(walk).with_jump(if tick % 100 == 50 { 5.0 } else { 0.0 });
            rig.insert(player, input);
            rig.step();
            ticked.push((input, rig.of::<WorldPos>(player), rig.state(player)));
        }
        for (input, position, state) in ticked {
            mover = rig.physics().move_character(&mover, input).unwrap();
            assert_eq!((mover.position, mover.state), (position, state));
        }
    }
}

#[test]
fn a_bad_value_is_refused_alike_by_a_tick_and_by_a_tried_move() {
    let plain = (CharacterController::default(), CharacterState::default());
    for (field, input, state) in [
        ("CharacterController.mass", plain.0.with_mass(0.0), plain.1),
        ("CharacterController.walk", plain.0.with_walk(Vec3::NAN), plain.1),
        ("CharacterState.momentum", plain.0, plain.1.with_momentum(Vec3::X * 1e9)),
    ] {
        let mut rig = Rig::floor();
        let person = rig.person(&people()[0], [0.0; 3], Vec3::ZERO);
        rig.insert(person, (input, state));
        rig.run(5);
        assert_eq!((rig.refused(), rig.at(person)), (vec![field], DVec3::Y * 0.91));
        let mover = Mover::new(ball(1.0), WorldPos::ZERO).with_state(state);
        assert_eq!(rig.physics().move_character(&mover, input).unwrap_err().field, field);
    }
}

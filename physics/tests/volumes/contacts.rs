//! How volumes meet the terrain, each other, and every other shape.

use crate::scene::*;

/// Terrain, a static volume of small voxels in many parts, and a box: each a floor whose top is at y = 0.
fn floors() -> [Rig; 3] {
    let (mut level, mut plain) = (Rig::empty(), Rig::empty());
    level.spawn([0.0; 3], fixed(built(0.1, &[([-100, -1, -100], [199, -1, 99], STONE)])));
    plain.spawn([0.0, -1.0, 0.0], PhysicsBody::fixed(slab(30.0, 1.0, 30.0)));
    [Rig::floor(), level, plain]
}

#[test]
fn a_volume_of_any_voxel_size_rests_flat_on_every_floor_and_sleeps() {
    for size in [0.01, 0.1, 1.0, 4.0] {
        for mut rig in floors() {
            let body = rig.spawn([-1.0, 0.3, -1.0], loose(block(size, [2, 1, 2], STONE)));
            rig.settle_long();
            assert!(rig.at(body).distance(DVec3::new(-1.0, 0.0, -1.0)) < 0.01, "{size}: {}", rig.at(body));
            assert_eq!(rig.stats().bodies_parked, 1);
        }
    }
}

#[test]
fn a_volume_slides_over_the_borders_of_parts_and_chunks_without_a_bump() {
    for mut rig in floors() {
        let mut sledge = block(0.1, [40, 3, 5], STONE);
        (0..10).for_each(|n| sledge.apply(VoxelEdit::set(at([4 * n, 0, n % 5]), Voxel::AIR)).unwrap());
        let sledge = rig.spawn([-8.0, 0.0, -0.2], (slippery(PhysicsShape::Voxels), sledge));
        rig.run(20);
        rig.insert(sledge, moving(5.0, 0.0, 0.0));
        for _ in 0..200 {
            rig.step();
            assert!(rig.of::<Velocity>(sledge).linear.distance(Vec3::X * 5.0) < 0.02, "at {}", rig.at(sledge));
        }
    }
}

#[test]
fn every_convex_shape_rests_on_a_volume_and_slides_over_its_seams() {
    let corners = (0..8).map(|n| Vec3::new((n & 1) as f32, (n >> 1 & 1) as f32, (n >> 2) as f32) * 0.6 - 0.3);
    let round = [PhysicsShape::cylinder(0.3, 0.4), PhysicsShape::cone(0.3, 0.5), PhysicsShape::convex_hull(corners)];
    for shape in [ball(0.3), cube(0.3), capsule(0.05, 0.25)].into_iter().chain(round) {
        let [_, mut rig, _] = floors();
        let body = rig.spawn([-5.0, 0.31, 0.0], slippery(shape.clone()));
        rig.run(20);
        rig.insert(body, moving(4.0, 0.0, 0.0));
        rig.run(150);
        assert!(rig.at(body).distance(DVec3::new(5.0, 0.3, 0.0)) < 0.03, "{shape:?}: {}", rig.at(body));
    }
}

#[test]
fn a_volume_rests_on_round_shapes() {
    for shape in [ball(30.0), PhysicsShape::cylinder(30.0, 3.0)] {
        let mut rig = Rig::empty();
        rig.spawn([0.0, -30.0, 0.0], PhysicsBody::fixed(shape));
        let stool = built(
            0.1,
            &[([-5, 2, -5], [4, 2, 4], STONE), ([-5, 0, -5], [-5, 1, 4], STONE), ([4, 0, -5], [4, 1, 4], STONE)],
        );
        let stool = rig.spawn([0.0, 0.5, 0.0], loose(stool));
        rig.settle();
        assert!(rig.at(stool).length() < 0.03, "{}", rig.at(stool));
    }
}

#[test]
fn a_piece_that_exactly_fills_a_shaft_falls_down_it_at_any_rotation() {
    let turn = Rotation(Quat::from_rotation_y(0.7));
    let mut rig = Rig::floor();
    rig.spawn(
        [0.0; 3],
        (fixed(built(0.5, &[([-2, 0, -2], [3, 9, 3], STONE), ([0, 0, 0], [1, 9, 1], Voxel::AIR)])), turn),
    );
    let plug = rig.spawn([0.0, 5.0, 0.0], (loose(block(0.5, [2, 2, 2], STONE)), turn));
    rig.settle();
    assert_near(rig.at(plug).y, 0.0, 0.01);
}

#[test]
fn a_ring_hangs_on_a_peg_and_a_ball_stays_in_a_cup() {
    let mut rig = Rig::empty();
    rig.spawn([0.0, 0.0, -1.0], fixed(block(0.2, [1, 1, 10], STONE)));
    let ring = built(0.1, &[([-4, -4, 0], [5, 5, 1], STONE), ([-3, -3, 0], [4, 4, 1], Voxel::AIR)]);
    let ring = rig.spawn([0.0; 3], loose(ring));
    rig.fill([5, -1, -3], [12, -1, 3], 1);
    let cup = rig.spawn(
        [8.0, 0.0, 0.0],
        loose(built(0.1, &[([0, 0, 0], [9, 5, 9], STONE), ([1, 1, 1], [8, 5, 8], Voxel::AIR)])),
    );
    let marble = rig.spawn([8.5, 1.0, 0.5], (PhysicsBody::dynamic(ball(0.1)), moving(0.3, 0.0, 0.0)));
    rig.run(300);
    assert_near(rig.at(ring).y, -0.3, 0.02);
    assert_near(rig.at(marble).y, 0.2, 0.01);
    assert!(rig.touching(cup, marble));
}

#[test]
fn a_pile_of_ragged_pieces_sleeps_with_no_voxel_inside_another() {
    let (mut rig, mut dice) = (Rig::floor(), Dice(1));
    let pieces = Vec::from_iter((0..24).map(|n| {
        let (piece, turn) = (ragged(&mut dice, 0.1, 40 + 5 * n), Quat::from_scaled_axis(dice.vector(2.0)));
        let place = Vec3::new((n % 2) as f32 * 0.3, 1.0 + 1.2 * n as f32, 0.0) - turn * Vec3::splat(0.85);
        rig.spawn(place.as_dvec3().to_array(), (loose(piece), Rotation(turn)))
    }));
    rig.settle();
    let centers = Vec::from_iter(pieces.iter().map(|piece| rig.centers(*piece)));
    for (index, own) in centers.iter().enumerate() {
        assert!(own.iter().all(|center| center.y > 0.03));
        for other in centers[..index].iter().filter(|other| other[0].distance(own[0]) < 1.5) {
            assert!(
                own.iter().all(|a| other.iter().all(|b| a.distance(*b) > 0.07)),
                "piece {index} is locked into another"
            );
        }
    }
}

#[test]
fn no_thrown_piece_ends_in_or_under_a_floor_one_voxel_thick() {
    let mut dice = Dice(2);
    for mut rig in floors() {
        let pieces = Vec::from_iter((0..30).map(|n| {
            let size = dice.pick(&[0.02, 0.1, 0.1, 0.3]);
            let linear = Vec3::NEG_Y * dice.between(5.0, 100.0);
            let piece = (loose(ragged(&mut dice, size, 1 + 3 * n)), Velocity { linear, angular: dice.vector(20.0) });
            rig.spawn([0.0, f64::from(dice.between(1.0, 3.0)), -1.0], (piece, CollisionGroups::new(1, 2)))
        }));
        for _ in 0..40 {
            rig.step();
            let over_floor = |center: &DVec3| center.x.abs() < 9.0 && center.z.abs() < 9.0;
            let lowest = pieces
                .iter()
                .flat_map(|piece| rig.centers(*piece))
                .filter(over_floor)
                .map(|it| it.y)
                .fold(1.0, f64::min);
            assert!(lowest > -0.02, "{lowest}");
        }
    }
}

#[test]
fn a_chip_keeps_any_spin_in_the_air_and_does_not_drill_through_a_thin_floor() {
    let mut dice = Dice(3);
    for mut rig in floors() {
        let chips = Vec::from_iter((0..40).map(|n| {
            let motion = Velocity { linear: Vec3::NEG_Y * 40.0, angular: dice.vector(1.0).normalize() * 450.0 };
            rig.spawn(
                [0.0, 3.0, 0.0],
                (loose(block(0.1, [1 + n % 3, 1, 1], STONE)), motion, CollisionGroups::new(1, 2)),
            )
        }));
        rig.run(2);
        assert!(chips.iter().all(|chip| rig.of::<Velocity>(*chip).angular.length() > 200.0));
        for _ in 0..60 {
            rig.step();
            let centers = chips.iter().flat_map(|chip| rig.centers(*chip));
            assert!(centers.filter(|at| at.x.abs() < 9.0 && at.z.abs() < 9.0).all(|at| at.y > 0.0));
        }
    }
}

#[test]
fn two_thin_volumes_that_meet_fast_bounce_and_keep_their_momentum() {
    for speed in [8.0, 60.0, 190.0] {
        let mut rig = Rig::weightless();
        let plates = [-1.0, 1.0].map(|side| {
            rig.spawn(
                [f64::from(side) * 2.03, 0.0, 0.0],
                (loose(block(0.1, [1, 6, 6], STONE)), moving(-side * speed, 0.0, 0.0)),
            )
        });
        rig.run(40);
        assert!(rig.at(plates[1]).x - rig.at(plates[0]).x > 0.08 && !rig.collisions.is_empty(), "at {speed} m/s");
        assert!(plates.iter().map(|plate| rig.of::<Velocity>(*plate).linear).sum::<Vec3>().length() < 0.01);
    }
}

#[test]
fn projectiles_hit_volumes_and_may_be_volumes() {
    for is_volume in [false, true] {
        let mut rig = Rig::weightless();
        let wall = rig.spawn([10.0, -1.0, -1.0], loose(block(0.05, [1, 40, 40], STONE)));
        rig.settle_long();
        let shot = rig.spawn([0.0; 3], (PhysicsBody::dynamic(ball(0.05)), Projectile, moving(350.0, 0.0, 0.0)));
        if is_volume {
            rig.insert(shot, loose(block(0.05, [2, 2, 2], STONE)));
        }
        rig.run(5);
        assert!(rig.collisions.iter().any(|event| event.other(shot) == Some(wall)));
        assert!(rig.at(shot).x < rig.at(wall).x + 0.02 && rig.of::<Velocity>(wall).linear.x > 1.0);
    }
}

#[test]
fn sensors_notice_voxels_and_not_the_air_between_them() {
    let mut rig = Rig::weightless();
    let room = built(0.5, &[([-8, -8, -8], [7, 7, 7], STONE), ([-2, -2, -2], [1, 1, 1], Voxel::AIR)]);
    let room = rig.spawn([0.0; 3], (PhysicsBody::kinematic(PhysicsShape::Voxels), room));
    let probes = [(0.0, false), (0.9, true), (2.5, true)].map(|(x, inside)| {
        let round = rig.spawn([x, 0.0, 0.0], (PhysicsBody::dynamic(ball(0.2)), Sensor));
        ([round, rig.spawn([x, 0.0, 0.0], (loose(block(0.1, [2, 2, 2], STONE)), Sensor))], inside)
    });
    rig.run(2);
    for (sensors, inside) in probes {
        assert_eq!(sensors.map(|sensor| rig.touching(sensor, room)), [inside; 2]);
    }
}

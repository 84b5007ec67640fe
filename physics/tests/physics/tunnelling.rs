//! Fast bodies stop at terrain.

use crate::rig::*;

#[test]
fn a_fast_small_body_does_not_pass_through_a_wall_one_voxel_thick() {
    let wedge = PhysicsShape::ConvexHull { points: vec![Vec3::ZERO, Vec3::X * 0.2, Vec3::Y * 0.2, Vec3::Z * 0.2] };
    let (mut rig, mut dice) = (Rig::weightless(), Dice(3));
    rig.fill([31, -60, -60], [31, 60, 60], 1);
    let mut shots = Vec::new();
    for shape in [ball(0.1), cube(0.1), capsule(0.2, 0.05), wedge] {
        for speed in [200.0, 390.0] {
            for _ in 0..25 {
                let velocity =
                    Velocity { linear: (Vec3::X + dice.vector(0.3)).normalize() * speed, angular: dice.vector(20.0) };
                let start = (Vec3::X * 20.0 + dice.vector(5.0)).as_dvec3().to_array();
                shots.push(
                    rig.spawn(start, (PhysicsBody::dynamic(shape.clone()), velocity, CollisionGroups::new(1, 2))),
                );
            }
        }
    }
    for _ in 0..15 {
        rig.step();
        shots.iter().for_each(|shot| assert!(rig.at(*shot).x < 31.2, "{:?}", rig.of::<PhysicsBody>(*shot)));
    }
}

#[test]
fn a_projectile_hits_a_sleeping_crate_at_any_speed() {
    parked_or_not(|mut rig| {
        let target = rig.spawn([10.5, 0.4, 0.5], chest());
        rig.settle_long();
        let shot = rig.spawn([0.0, 0.5, 0.5], (PhysicsBody::dynamic(ball(0.05)), moving(250.0, 0.0, 0.0), Projectile));
        rig.run(6);
        assert!(rig.collisions.iter().any(|event| event.other(shot) == Some(target)));
        assert!(rig.at(target).x > 11.0);
    });
}

/// Throws bodies at hills, in batches, and counts those that end inside or under the ground.
fn lost_in_hills(batches: u64) -> usize {
    let height = |x: i64, z: i64| (6.0 * (x as f64 / 7.0).sin() * (z as f64 / 9.0).cos()) as i64;
    let lost_in = |seed| {
        let (mut rig, mut dice) = (Rig::empty(), Dice(seed));
        for (x, z) in (-40..40).flat_map(|x| (-40..40).map(move |z| (x, z))) {
            let rim = [x, z].iter().any(|side| [-40, 39].contains(side));
            rig.fill([x, -10, z], [x, if rim { 90 } else { height(x, z) }, z], 1);
        }
        let mut throw = |_| {
            let size = dice.between(0.1, 0.6);
            let shape = dice.pick(&[cube(size), ball(size), capsule(size, size * 0.6)]);
            let velocity = Velocity {
                linear: (dice.vector(1.0).with_y(-0.6)).normalize() * dice.between(5.0, 50.0),
                angular: dice.vector(10.0),
            };
            let start = dice.vector(34.0).with_y(dice.between(9.0, 20.0));
            rig.spawn(start.as_dvec3().to_array(), (PhysicsBody::dynamic(shape), velocity))
        };
        let thrown: Vec<Entity> = (0..500).map(&mut throw).collect();
        rig.run(240);
        let is_lost = |body: &&Entity| {
            rig.at(**body).y < -6.0 || rig.voxel(rig.of::<WorldPos>(**body).voxel().unwrap()).is_solid()
        };
        thrown.iter().filter(is_lost).count()
    };
    (0..batches).map(lost_in).sum()
}

#[test]
fn no_body_thrown_at_hills_ends_inside_or_under_them() {
    assert_eq!(lost_in_hills(2), 0);
}

#[test]
#[ignore = "takes a minute"]
fn none_of_ten_thousand_bodies_thrown_at_hills_ends_inside_or_under_them() {
    assert_eq!(lost_in_hills(20), 0);
}

#[test]
fn the_end_of_a_spinning_pole_stays_out_of_the_floor() {
    for shape in [slab(4.0, 0.05, 0.05), capsule(4.0, 0.05)] {
        for (speed, height) in [(5.0, 1.0), (10.0, 1.7), (20.0, 2.6), (40.0, 1.3)] {
            let mut rig = Rig::floor();
            let along = if matches!(shape, PhysicsShape::Capsule { .. }) { Vec3::Y } else { Vec3::X };
            let spin = Velocity { linear: Vec3::ZERO, angular: Vec3::Z * speed };
            let level = Rotation(Quat::from_rotation_arc(along, Vec3::X));
            let pole = rig.spawn([0.5, height, 0.5], (PhysicsBody::dynamic(shape.clone()), spin, level));
            for _ in 0..240 {
                rig.step();
                let tip = rig.at(pole).y - f64::from((rig.of::<Rotation>(pole).0 * along * 4.0).y.abs());
                assert!(tip > -0.2, "{shape:?} at {speed} rad/s reaches {tip}");
            }
        }
    }
}

#[test]
fn no_joint_drags_a_body_through_a_wall() {
    let wedge = PhysicsShape::ConvexHull { points: vec![Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z] };
    for shape in [cube(0.4), ball(0.1), capsule(0.3, 0.2), wedge] {
        for speed in [0.5, 5.0] {
            let mut rig = Rig::floor();
            rig.fill([0, 0, -40], [0, 40, 39], 1);
            let winch = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(0.1));
            let winch = rig.spawn([2.0, 0.5, 0.5], (winch, moving(speed, 0.0, 0.0)));
            let load = rig.spawn([-1.5, 0.5, 0.5], PhysicsBody::dynamic(shape.clone()));
            rig.world_mut().spawn(Joint::new(winch, load, JointKind::Rope { length: 3.6 }));
            rig.run(400);
            assert!(
                rig.at(load).x < 0.5 && !rig.has::<Buried>(load),
                "{shape:?} at {speed} m/s is at {}",
                rig.at(load)
            );
        }
    }
}

#[test]
fn no_weight_presses_a_body_through_a_thin_floor() {
    let mut rig = Rig::empty();
    rig.fill([-8, -1, -8], [7, -1, 7], 1);
    let light = rig.spawn([0.5, 0.2, 0.5], PhysicsBody { mass: 0.01, ..PhysicsBody::dynamic(cube(0.2)) });
    let press = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(1.0));
    rig.spawn([0.5, 1.5, 0.5], (press, moving(0.0, -0.5, 0.0)));
    let crushed = rig.spawn([4.5, 0.2, 4.5], PhysicsBody { mass: 0.01, ..PhysicsBody::dynamic(cube(0.2)) });
    rig.spawn([4.5, 3.0, 4.5], PhysicsBody { mass: 1e8, ..PhysicsBody::dynamic(cube(1.0)) });
    for _ in 0..240 {
        rig.step();
        for at in [light, crushed].map(|body| rig.at(body)) {
            assert!(at.y >= 0.0 || at.x.abs().max(at.z.abs()) >= 8.0, "a body is at {at}");
        }
    }
}

#[test]
fn a_fast_body_passes_through_a_joint_partner_only_if_they_do_not_collide() {
    for (collide, end) in [(false, 56.95..57.05), (true, -3.0..-0.55)] {
        let mut rig = Rig::weightless();
        let frame = rig.spawn([0.0; 3], PhysicsBody::fixed(cube(0.5)));
        let slider = rig.spawn([-3.0, 0.0, 0.0], (PhysicsBody::dynamic(cube(0.1)), moving(60.0, 0.0, 0.0)));
        let mut joint = Joint::new(frame, slider, JointKind::Prismatic { axis: Vec3::X });
        joint.collide = collide;
        rig.world_mut().spawn(joint);
        rig.run(60);
        assert!(end.contains(&rig.at(slider).x), "it is at {}", rig.at(slider));
    }
}

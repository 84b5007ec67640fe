//! Bodies cannot feel the borders between voxels or chunks.

use crate::rig::*;

/// The speed and the distance after crossing a chunk corner, on voxels or on one cuboid.
fn crossing(voxels: bool, body: &PhysicsBody, height: f64, rotation: Quat, speed: f32) -> (f64, f64) {
    let mut rig = Rig::empty();
    if voxels {
        rig.fill([-40, -2, -40], [79, -1, 79], 1);
    } else {
        rig.spawn([20.0, -1.0, 20.0], PhysicsBody { friction: 0.7, ..PhysicsBody::fixed(slab(60.0, 1.0, 60.0)) });
    }
    let start = [-3.0, height, -2.0];
    let mover = rig.spawn(start, (body.clone(), Rotation(rotation), moving(0.8 * speed, 0.0, 0.6 * speed)));
    rig.run(90);
    (rig.of::<Velocity>(mover).linear.length().into(), rig.at(mover).distance(start.into()))
}

#[test]
fn bodies_cross_voxel_and_chunk_borders_as_on_one_cuboid() {
    let lying = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    let gripping_box = PhysicsBody { friction: 0.05, ..chest() };
    let cases = [
        (slippery(cube(0.4)), 0.4, Quat::IDENTITY),
        (slippery(slab(1.6, 0.3, 0.9)), 0.3, Quat::from_rotation_y(0.5)),
        (gripping_box, 0.4, Quat::IDENTITY),
        (slippery(ball(0.4)), 0.4, Quat::IDENTITY),
        (PhysicsBody::dynamic(ball(0.4)), 0.4, Quat::IDENTITY),
        (slippery(capsule(0.5, 0.3)), 0.3, lying),
    ];
    for (body, height, rotation) in cases {
        for speed in [6.0, 15.0, 40.0] {
            let [on_voxels, on_cuboid] = [true, false].map(|voxels| crossing(voxels, &body, height, rotation, speed));
            let agree = |a: f64, b: f64| (a / b - 1.0).abs() < 0.005;
            assert!(
                agree(on_voxels.0, on_cuboid.0) && agree(on_voxels.1, on_cuboid.1),
                "{body:?} at {speed}: {on_voxels:?}, not {on_cuboid:?}"
            );
        }
    }
}

#[test]
fn a_ball_alone_rolls_over_seams_without_rapier_panicking() {
    let mut rig = Rig::floor();
    let roller = rig.spawn([-6.3, 0.5, 0.2], (PhysicsBody::dynamic(ball(0.5)), moving(4.0, 0.0, -0.3)));
    rig.run(300);
    assert!(rig.at(roller).x > 5.0);
    assert_near(rig.at(roller).y, 0.5, 0.01);
}

#[test]
fn a_box_sliding_along_a_wall_does_not_catch() {
    let mut rig = Rig::floor();
    rig.fill([-40, 0, 1], [39, 2, 1], 1);
    let slider = rig
        .spawn([-10.0, 0.4, 0.6], (slippery(cube(0.4)), moving(8.0, 0.0, 0.0), ExternalForce::linear(Vec3::Z * 5.0)));
    rig.run(180);
    assert_near(rig.of::<Velocity>(slider).linear.x, 8.0, 0.04);
}

/// Runs a scene on voxels, and on static cuboids of the same size, given by their first and last cells.
fn on_voxels_and_on_boxes<T>(solids: &[[[i64; 3]; 2]], scene: impl Fn(Rig) -> T) -> [T; 2] {
    [true, false].map(|voxels| {
        let mut rig = Rig::empty();
        for &[first, last] in solids {
            let [low, high] =
                [first, last.map(|at| at + 1)].map(|corner| DVec3::from_array(corner.map(|at| at as f64)));
            let shape = PhysicsShape::Cuboid { half_extents: (high - low).as_vec3() / 2.0 };
            match voxels {
                true => rig.fill(first, last, 1),
                false => {
                    _ = rig.spawn(
                        low.midpoint(high).to_array(),
                        PhysicsBody { friction: 0.7, ..PhysicsBody::fixed(shape) },
                    )
                }
            }
        }
        scene(rig)
    })
}

#[test]
fn a_wheel_of_any_radius_rolls_as_on_one_cuboid() {
    for radius in [0.05, 0.5, 4.0, 20.0] {
        let [on_voxels, on_box] = on_voxels_and_on_boxes(&[[[-60, -2, -60], [59, -1, 59]]], |mut rig| {
            let rolling = Velocity { linear: Vec3::X * 2.0, angular: Vec3::NEG_Z * 2.0 / radius };
            let wheel = rig.spawn([-3.3, radius.into(), 0.2], (PhysicsBody::dynamic(ball(radius)), rolling));
            rig.run(200);
            rig.at(wheel)
        });
        assert!(on_voxels.x > 3.0 && on_voxels.distance(on_box) < 0.02, "{radius}: {on_voxels}, not {on_box}");
    }
}

/// Its load presses each wheel centimetres into the floor, and at the larger scales it crosses metres in a step.
#[test]
fn a_heavy_car_of_any_scale_drives_as_on_one_cuboid() {
    for scale in [1.0, 4.0, 10.0] {
        let [on_voxels, on_box] = on_voxels_and_on_boxes(&[[[-330, -2, -60], [329, -1, 59]]], |mut rig| {
            rig.settings().set_gravity(Vec3::NEG_Y * 9.81 * scale).unwrap();
            let place = |offset: Vec3| (Vec3::X * -250.0 + (offset + Vec3::Y * 0.7) * scale).as_dvec3().to_array();
            let frame =
                PhysicsBody { mass: 1200.0, ..PhysicsBody::dynamic(slab(2.0 * scale, 0.2 * scale, 0.5 * scale)) };
            let car = rig.spawn(place(Vec3::ZERO), frame);
            for hub in [-1.5, 1.5].into_iter().flat_map(|x| [-1.0, 1.0].map(|z| Vec3::new(x, -0.3, z))) {
                let tyre = PhysicsBody { mass: 50.0, friction: 1.5, ..PhysicsBody::dynamic(ball(0.4 * scale)) };
                let wheel = rig.spawn(place(hub), tyre);
                let axle = Joint::new(car, wheel, JointKind::Revolute { axis: Vec3::Z });
                let motor = Motor::velocity(-40.0).with_max_force(700.0 * scale * scale);
                rig.world_mut().spawn(axle.with_anchors(hub * scale, Vec3::ZERO).with_motor(motor));
            }
            rig.run(240);
            rig.of::<Velocity>(car).linear.x / scale
        });
        assert!(on_box > 12.0 && (on_voxels / on_box - 1.0).abs() < 0.05, "{scale}: {on_voxels} m/s, not {on_box}");
    }
}

#[test]
fn whatever_is_narrower_than_a_shaft_falls_down_it() {
    let walls =
        [[[-1, -6, -1], [1, -1, -1]], [[-1, -6, 1], [1, -1, 1]], [[-1, -6, 0], [-1, -1, 0]], [[1, -6, 0], [1, -1, 0]]];
    let corners =
        (0..8).map(|corner| Vec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -0.49 } else { 0.49 })));
    for shape in [cube(0.49), ball(0.49), capsule(0.4, 0.49), PhysicsShape::ConvexHull { points: corners.collect() }] {
        for height in [0.5, 2.5] {
            let depths = on_voxels_and_on_boxes(&walls, |mut rig| {
                let body = rig.spawn([0.5, height + 0.4, 0.5], PhysicsBody::dynamic(shape.clone()));
                rig.run(120);
                rig.at(body).y
            });
            assert!(depths.iter().all(|depth| *depth < -7.0), "{shape:?} from {height}: {depths:?}");
        }
    }
}

#[test]
fn a_slow_ball_does_not_dip_at_a_chunk_border() {
    let mut rig = Rig::floor();
    let slider = rig.spawn([-0.3, 0.4, -0.25], (slippery(ball(0.4)), moving(0.2, 0.0, 0.2), NeverSleep));
    for _ in 0..180 {
        rig.step();
        assert_near(rig.at(slider).y, 0.4, 0.002);
    }
    assert!(rig.at(slider).x > 0.25);
}

#[test]
fn a_hull_with_many_sides_stands_still_on_a_floor_and_over_a_ledge() {
    let corner =
        |step: u8| Quat::from_rotation_y(f32::from(step / 2) * 0.5) * Vec3::new(0.4, f32::from(step % 2) - 0.5, 0.0);
    let drum = PhysicsBody::dynamic(PhysicsShape::ConvexHull { points: (0..24).map(corner).collect() });
    let mut rig = Rig::floor();
    let places = [[0.1, 0.5, -0.1], [39.8, 0.5, 5.0]];
    let drums = places.map(|at| rig.spawn(at, drum.clone()));
    rig.settle();
    for (drum, at) in drums.into_iter().zip(places) {
        assert!(rig.at(drum).distance(at.into()) < 0.01, "it went from {at:?} to {}", rig.at(drum));
    }
}

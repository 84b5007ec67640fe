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

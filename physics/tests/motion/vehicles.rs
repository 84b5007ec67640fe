//! A car on ray-cast wheels.

use crate::scene::*;

/// Its springs sag by g / ω², so its centre rides this high.
const RIDE: f64 = 0.85 - 0.1104;

/// It weighs a tonne, drives all four wheels, and faces -z. Its right wheels are 1 m to the side.
fn car(rig: &mut Rig, [x, y, z]: [f64; 3]) -> Entity {
    let wheel = |(x, z): (f32, f32)| {
        Wheel::new(Vec3::new(x, -0.2, z), 0.35).with_drive_force(1000.0).with_max_steer(if z < 0.0 { 0.5 } else { 0.0 })
    };
    let vehicle = Vehicle::new([(-1.0, -1.4), (1.0, -1.4), (-1.0, 1.4), (1.0, 1.4)].map(wheel));
    rig.spawn([x, y + RIDE, z], (weighing(1000.0, slab(1.0, 0.3, 2.0)), vehicle))
}

fn control(rig: &mut Rig, car: Entity, throttle: f32, steering: f32, brake: f32) {
    rig.insert(car, VehicleControls::default().with_throttle(throttle).with_steering(steering).with_brake(brake));
}

#[test]
fn it_settles_on_its_springs_parks_and_falls_when_the_ground_under_its_wheels_goes() {
    parked_or_not(|mut rig| {
        let car = car(&mut rig, [0.5, 1.0, 0.0]);
        rig.settle_long();
        assert_near(rig.at(car).y, RIDE, 0.005);
        for wheel in rig.of::<VehicleState>(car).wheels {
            assert_near(wheel.load, 9810.0 / 4.0, 50.0);
            assert_near(wheel.center.y, 0.35 - RIDE, 0.005);
            assert!(matches!(wheel.footing, Some(Footing::Voxel(cell)) if cell.y == -1));
        }
        rig.fill([-2, -1, -3], [2, -1, 2], 0);
        rig.settle();
        assert_near(rig.at(car).y, RIDE - 1.0, 0.005);
    });
}

#[test]
fn it_drives_steers_and_reverses() {
    let mut rig = Rig::floor();
    let car = car(&mut rig, [0.0, 0.0, 10.0]);
    rig.settle_long();
    control(&mut rig, car, 1.0, 0.0, 0.0);
    rig.run(60);
    assert_near(rig.of::<Velocity>(car).linear.z, -4.0 + 0.15, 0.05);
    assert_near(rig.at(car).x, 0.0, 0.002);
    control(&mut rig, car, 0.1, 1.0, 0.0);
    rig.run(60);
    let speed = rig.of::<VehicleState>(car).speed;
    assert_near(rig.of::<Velocity>(car).angular.y, f64::from(-speed * 0.5f32.tan() / 2.8), 0.1);
    assert!(rig.at(car).x > 1.0);
    control(&mut rig, car, -1.0, 0.0, 0.0);
    rig.run(120);
    assert!(rig.of::<VehicleState>(car).speed < -3.0);
}

#[test]
fn it_brakes_as_hard_as_the_voxels_surface_allows() {
    for friction in [0.7, 0.15] {
        let mut rig = Rig::floor();
        rig.world_mut().resource_mut::<VoxelSurfaces>().set(Voxel(1), Surface::new(friction, 0.0)).unwrap();
        let car = car(&mut rig, [0.0, 0.0, 30.0]);
        rig.insert(car, moving(0.0, 0.0, -10.0));
        control(&mut rig, car, 0.0, 0.0, 1.0);
        rig.run(10);
        assert!(rig.of::<VehicleState>(car).wheels.iter().all(|wheel| wheel.skidding));
        rig.settle();
        assert_near((30.0 - rig.at(car).z) * f64::from(friction), 100.0 / (2.0 * 1.4 * 9.81), 0.2);
    }
}

#[test]
fn it_sleeps_on_a_slope_with_the_brake_on_and_rolls_when_that_is_let_go() {
    let mut rig = Rig::empty();
    let tilt = Rotation(Quat::from_rotation_x(0.3));
    rig.spawn([0.0, -0.5, 0.0], (PhysicsBody::fixed(slab(9.0, 0.5, 40.0)), tilt));
    let car = car(&mut rig, [0.0, 0.1, 0.0]);
    rig.insert(car, tilt);
    control(&mut rig, car, 0.0, 0.0, 1.0);
    rig.settle_long();
    assert!(rig.at(car).z.abs() < 0.2);
    rig.remove::<VehicleControls>(car);
    rig.run(60);
    assert_near(rig.of::<VehicleState>(car).speed, -9.81 * (0.3f64.sin() - 0.015), 0.1);
}

#[test]
fn it_crosses_chunk_borders_and_origin_shifts_at_fifty_metres_a_second_without_a_jolt() {
    let mut rig = Rig::empty();
    rig.fill([-8, -1, -2200], [7, -1, 8], 1);
    // Its right wheels run along the border between two chunks.
    let car = car(&mut rig, [-1.0, 0.0, 0.0]);
    rig.insert(car, (Anchor, moving(0.0, 0.0, -50.0)));
    control(&mut rig, car, 0.147 / 4.0, 0.0, 0.0);
    rig.run(60);
    let first = rig.physics().islands().next().unwrap().origin;
    for _ in 0..2400 {
        let before = rig.of::<Velocity>(car);
        rig.step();
        let now = rig.of::<Velocity>(car);
        assert!(now.linear.distance(before.linear) + now.angular.length() < 0.005, "{now:?} at {}", rig.at(car));
    }
    assert_near(rig.of::<VehicleState>(car).speed, 50.0, 0.2);
    assert_ne!(rig.physics().islands().next().unwrap().origin, first);
}

#[test]
fn it_weighs_on_a_ferry_sleeps_with_it_and_goes_where_it_goes() {
    parked_or_not(|mut rig| {
        let ferry = PhysicsBody { friction: 0.5, ..weighing(3000.0, slab(4.0, 0.25, 6.0)) };
        let ferry = rig.spawn([0.0, 0.25, 0.0], ferry);
        let car = car(&mut rig, [0.0, 0.5, 0.0]);
        control(&mut rig, car, 0.0, 0.0, 1.0);
        rig.run(20);
        let ground = rig.contacts(ferry).into_iter().filter(|contact| contact.other != car);
        assert_near(ground.map(|contact| contact.impulse).sum::<f32>() * 60.0, 4.0 * 9810.0, 800.0);
        rig.settle_long();
        rig.insert(ferry, ExternalForce::linear(Vec3::Z * 28_000.0));
        rig.run(120);
        assert!(rig.at(ferry).z > 1.0 && (rig.at(car).z - rig.at(ferry).z).abs() < 0.2, "{}", rig.at(car));
        rig.remove::<ExternalForce>(ferry);
        rig.settle_long();
        rig.despawn(ferry);
        rig.settle();
        assert_near(rig.at(car).y, RIDE, 0.005);
    });
}

#[test]
fn a_bad_wheel_or_control_is_refused_by_name() {
    let mut rig = Rig::floor();
    let car = car(&mut rig, [0.0; 3]);
    rig.run(1);
    rig.edit_of::<Vehicle>(car).wheels[2].radius = f32::NAN;
    control(&mut rig, car, 2.0, 0.0, 0.0);
    rig.settle();
    assert_eq!(rig.refused(), ["Wheel.radius", "VehicleControls.throttle"]);
    assert!(rig.at(car).distance(DVec3::Y * RIDE) < 0.005);
    rig.spawn([9.0; 3], (chest(), Vehicle::new([])));
    rig.spawn([9.0; 3], (PhysicsBody::fixed(ball(1.0)), Vehicle::new([Wheel::new(Vec3::ZERO, 1.0)])));
    rig.run(1);
    assert_eq!(rig.refused(), ["Vehicle.wheels", "PhysicsBody.body_type"]);
}

#[test]
#[cfg(feature = "save")]
fn a_parked_car_resumes_asleep_on_its_wheels() {
    let mut rig = resumed(|rig| {
        rig.fill([-9, -1, -9], [9, -1, 9], 1);
        car(rig, [0.0; 3]);
        rig.settle_long();
    });
    rig.run(2);
    assert_eq!(rig.stats().bodies_parked, 1);
    let car = only::<Vehicle>(&rig);
    control(&mut rig, car, 1.0, 0.0, 0.0);
    rig.run(60);
    assert!(rig.at(car).z < -1.8);
}

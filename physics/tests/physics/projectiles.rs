//! A projectile hits and reports whatever it crosses.

use crate::rig::*;

fn starts(rig: &Rig, a: Entity, b: Entity) -> usize {
    rig.collisions.iter().filter(|event| event.started && event.other(a) == Some(b)).count()
}

fn arrow(body_type: PhysicsBodyType, speed: f32) -> impl Bundle {
    let tip = PhysicsBody { mass: 0.05, ..PhysicsBody::new(body_type, ball(0.05)) };
    (tip, Projectile, GravityScale(0.0), moving(speed, 0.0, 0.0))
}

#[test]
fn it_hits_a_target_that_comes_at_it_flees_or_crosses_its_path() {
    for velocity in [Vec3::X * -3.0, Vec3::X * -40.0, Vec3::X * 20.0, Vec3::Z * 90.0] {
        for shot in 0..12 {
            let mut rig = Rig::weightless();
            let start = f64::from(shot) * 0.083;
            // A target that crosses is on the arrow's line just when the arrow is there.
            let aside = -f64::from(velocity.z) * (10.0 - start) / 60.0;
            let body = PhysicsBody { mass: 80.0, ..PhysicsBody::dynamic(capsule(0.6, 0.3)) };
            let target = rig.spawn([10.0, 0.0, aside], (body, Velocity::linear(velocity)));
            let arrow = rig.spawn([start, 0.0, 0.0], arrow(PhysicsBodyType::Dynamic, 60.0));
            rig.run(30);
            let deflected = rig.of::<Velocity>(arrow).linear.distance(Vec3::X * 60.0) > 10.0;
            assert!(starts(&rig, arrow, target) >= 1 && deflected, "{velocity}, from {start}");
        }
    }
}

#[test]
fn two_projectiles_hit_each_other() {
    for shot in 0..12 {
        let mut rig = Rig::weightless();
        let left = rig.spawn([f64::from(shot) * 0.31, 0.0, 0.0], arrow(PhysicsBodyType::Dynamic, 100.0));
        let right = rig.spawn([20.0, 0.0, 0.0], arrow(PhysicsBodyType::Dynamic, -100.0));
        rig.run(12);
        assert!(starts(&rig, left, right) == 1 && rig.at(left).x < rig.at(right).x, "shot {shot}");
    }
}

#[test]
fn a_sensor_or_a_kinematic_one_reports_each_thing_on_its_way_once() {
    use PhysicsBodyType::{Dynamic, KinematicVelocityBased};
    for (body_type, sensor) in [(Dynamic, true), (KinematicVelocityBased, true), (KinematicVelocityBased, false)] {
        for start in [0.0, 0.9, 1.7, 2.6] {
            parked_or_not(|mut rig| {
                rig.fill([5, 0, 0], [5, 2, 0], 1);
                let post = rig.spawn([10.0, 0.5, 0.5], PhysicsBody::fixed(cube(0.5)));
                let mob = rig.spawn(
                    [15.0, 0.91, 0.5],
                    (PhysicsBody::kinematic(capsule(0.6, 0.3)), CharacterController::default()),
                );
                let sleeper = rig.spawn([20.0, 0.4, 0.5], chest());
                rig.settle_long();
                let bolt = rig.spawn([start, 0.5, 0.5], arrow(body_type, 200.0));
                if sensor {
                    rig.insert(bolt, Sensor);
                }
                rig.run(10);
                let counts = [rig.chunk([5, 0, 0]), post, mob, sleeper].map(|target| starts(&rig, bolt, target));
                assert_eq!(counts, [1; 4], "{body_type:?}, sensor: {sensor}, from {start}");
                assert_eq!(rig.at(sleeper).x > 20.5, !sensor);
                assert!(rig.at(bolt).x > 33.0 && !rig.touching(bolt, post) && !rig.touching(bolt, mob));
            });
        }
    }
}

#[test]
fn an_arrow_that_a_walking_character_stops_gives_an_event() {
    for shot in 0..25 {
        let mut rig = Rig::floor();
        let walker = (PhysicsBody::kinematic(capsule(0.6, 0.3)), CharacterController::walking(Vec3::X * -3.0));
        let mob = rig.spawn([10.0, 0.91, 0.0], walker);
        rig.run(2);
        let arrow = rig.spawn([f64::from(shot) * 0.029, 1.3, 0.0], arrow(PhysicsBodyType::Dynamic, 40.0));
        rig.run(25);
        assert!(starts(&rig, arrow, mob) >= 1 && rig.at(arrow).x < rig.at(mob).x, "shot {shot}");
    }
}

#[test]
fn a_bullet_that_is_despawned_on_its_first_event_has_given_its_blow() {
    parked_or_not(|mut rig| {
        let target = rig.spawn([0.0, 0.4, 0.0], PhysicsBody { mass: 8.0, ..slippery(cube(0.4)) });
        rig.settle_long();
        let bullet = PhysicsBody { mass: 0.2, ..PhysicsBody::dynamic(ball(0.05)) };
        let bullet = rig.spawn([-4.0, 0.4, 0.0], (bullet, moving(150.0, 0.0, 0.0), Projectile));
        rig.run(2);
        assert!(rig.touching(bullet, target));
        rig.despawn(bullet);
        rig.run(5);
        assert_near(rig.of::<Velocity>(target).linear.x, 150.0 * 0.2 / 8.2, 0.05);
    });
}

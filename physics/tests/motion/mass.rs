//! A character with a mass gives way, weighs, and has only so much strength.

use crate::scene::*;

fn adult(rig: &mut Rig, at: [f64; 3], walk: Vec3) -> Entity {
    let person = rig.person(&people()[1], at, walk);
    rig.steer(person).mass = Some(80.0);
    person
}

#[test]
fn a_car_knocks_it_away_and_drives_on_and_is_stopped_by_one_with_no_mass() {
    for (mass, speed) in [(Some(80.0), 9.0..9.7), (None, -0.1..0.5)] {
        let mut rig = Rig::floor();
        let person = adult(&mut rig, [0.0; 3], Vec3::ZERO);
        rig.steer(person).mass = mass;
        rig.settle_long();
        let car = PhysicsBody { friction: 0.0, ..weighing(2000.0, slab(2.0, 0.7, 1.0)) };
        let car = rig.spawn([-5.0, 0.7, 0.0], (car, moving(10.0, 0.0, 0.0), LockedAxes::ROTATION));
        rig.run(45);
        assert!(speed.contains(&rig.of::<Velocity>(car).linear.x), "{mass:?}: {:?}", rig.of::<Velocity>(car));
        assert!(rig.at(person).x > rig.at(car).x + 2.35 && rig.feet(person).abs() < 0.002);
    }
}

#[test]
fn a_car_that_creeps_up_to_it_shoves_it_along() {
    let mut rig = Rig::floor();
    let person = adult(&mut rig, [0.0; 3], Vec3::ZERO);
    let car = PhysicsBody { friction: 0.0, ..weighing(2000.0, slab(2.0, 0.7, 1.0)) };
    let car = rig.spawn([-2.42, 0.7, 0.0], (car, ExternalForce::linear(Vec3::X * 3000.0), LockedAxes::ROTATION));
    rig.run(120);
    assert!((1.0..2.2).contains(&rig.of::<Velocity>(car).linear.x), "{:?}", rig.of::<Velocity>(car));
    assert!(rig.at(person).x > rig.at(car).x + 2.38);
}

#[test]
fn a_thrown_ball_shares_its_momentum() {
    let mut rig = Rig::floor();
    let person = adult(&mut rig, [0.0; 3], Vec3::ZERO);
    rig.spawn([-5.0, 1.0, 0.0], (weighing(20.0, ball(0.2)), moving(30.0, 0.0, 0.0), GravityScale(0.0)));
    let mut fastest = 0f32;
    for _ in 0..30 {
        rig.step();
        fastest = fastest.max(rig.state(person).velocity.x);
    }
    assert_near(fastest, 6.0, 0.3);
}

#[test]
fn an_impulse_throws_it_and_it_slides_to_a_stop() {
    let mut rig = Rig::floor();
    let person = adult(&mut rig, [0.0; 3], Vec3::ZERO);
    rig.settle_long();
    rig.insert(person, ExternalImpulse::linear(Vec3::new(4.0, 4.905, 0.0) * 80.0));
    rig.settle();
    // A second in the air, and then v² / 2g on the ground.
    assert_near(rig.at(person).x, 4.0 + 16.0 / 19.62, 0.15);
    rig.insert(person, ExternalImpulse::linear(Vec3::X * 1e6));
    rig.run(1);
    assert_eq!(rig.refused(), ["ExternalImpulse.impulse"]);
}

#[test]
fn it_weighs_on_a_scale_and_both_fall_asleep() {
    let mut rig = Rig::empty();
    let hook = rig.spawn([0.0, 10.0, 0.0], PhysicsBody::fixed(ball(0.1)));
    let pan = rig.spawn([0.0, -0.1, 0.0], (weighing(20.0, slab(1.0, 0.1, 1.0)), LockedAxes::ROTATION));
    rig.world_mut().spawn(Joint::new(
        hook,
        pan,
        JointKind::Spring { rest_length: 10.0, stiffness: 1962.0, damping: 600.0 },
    ));
    let person = adult(&mut rig, [0.0; 3], Vec3::ZERO);
    rig.settle_long();
    assert_near(rig.at(pan).y, -0.5, 0.02);
    assert_near(rig.feet(person), rig.at(pan).y + 0.1, 0.006);
    rig.despawn(person);
    rig.settle();
    assert_near(rig.at(pan).y, -0.1, 0.02);
}

#[test]
fn it_drags_a_light_load_and_is_held_by_a_heavy_one() {
    for kind in [JointKind::Rope { length: 3.0 }, JointKind::Spherical] {
        for (mass, reached) in [(30.0, 9.0..12.1), (5000.0, -0.1..1.7)] {
            let mut rig = Rig::floor();
            let load = rig.spawn([-2.0, 0.4, 0.0], weighing(mass, cube(0.4)));
            let person = adult(&mut rig, [0.0; 3], Vec3::X * 3.0);
            let hand = Vec3::new(if kind == JointKind::Spherical { -1.6 } else { 0.0 }, -0.51, 0.0);
            rig.world_mut().spawn(Joint::new(person, load, kind).with_anchors(hand, Vec3::X * 0.4));
            rig.run(240);
            assert!(reached.contains(&rig.at(person).x), "{kind:?} to {mass} kg: {}", rig.at(person));
        }
    }
}

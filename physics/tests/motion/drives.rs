//! Forces, motors, limits and locks do what the manual says, and joints break.

use std::f32::consts::{PI, TAU};

use crate::scene::*;

const HINGE: JointKind = JointKind::Revolute { axis: Vec3::Y };
const SLIDER: JointKind = JointKind::Prismatic { axis: Vec3::Y };

/// A cube of 1 m and 1 kg, on a joint to a static post. The joint is on the cube.
fn mounted(rig: &mut Rig, kind: JointKind, tune: impl FnOnce(Joint) -> Joint) -> Entity {
    let post = rig.spawn([0.0; 3], (PhysicsBody::fixed(cube(0.1)), CollisionGroups::new(0, 0)));
    let body = rig.spawn([0.0; 3], PhysicsBody::dynamic(cube(0.5)));
    rig.insert(body, tune(Joint::new(post, body, kind)));
    body
}

/// How far the body turns about y in these ticks.
fn turn(rig: &mut Rig, body: Entity, ticks: u32) -> f32 {
    let step = |_| {
        let before = rig.of::<Rotation>(body).0;
        rig.step();
        let turn = rig.of::<Rotation>(body).0 * before.inverse();
        2.0 * (turn.y / turn.w).atan()
    };
    (0..ticks).map(step).sum()
}

#[test]
fn a_small_force_or_weak_gravity_keeps_acting_on_a_free_body_and_on_ice() {
    for acceleration in [0.002, 0.1] {
        let mut rig = Rig::floor();
        let push = ExternalForce::linear(Vec3::X * acceleration);
        let adrift = rig.spawn([0.0, 9.0, 0.0], (chest(), GravityScale(0.0), push));
        let on_ice = rig.spawn([0.0, 0.4, 0.0], (slippery(cube(0.4)), push));
        let sinking = rig.spawn([0.0, 30.0, 5.0], (chest(), GravityScale(acceleration / 9.81)));
        rig.run(600);
        for moved in [rig.at(adrift).x, rig.at(on_ice).x, 30.0 - rig.at(sinking).y] {
            assert_near(moved / f64::from(acceleration), 50.0, 2.0);
        }
    }
}

#[test]
fn a_pile_in_weak_gravity_and_a_crate_that_a_force_cannot_move_still_sleep() {
    let mut rig = Rig::floor();
    rig.settings().set_gravity(Vec3::Y * -0.3).unwrap();
    let pile = rig.stack([0.0, 0.2, 0.0], 4);
    rig.spawn([5.0, 0.4, 0.0], (chest(), ExternalForce::linear(Vec3::X * 0.05)));
    rig.settle();
    assert_near(rig.at(pile[3]).y, 2.8, 0.01);
}

#[test]
fn a_slow_motor_keeps_turning_and_a_stalled_one_sleeps() {
    for speed in [0.0005, 0.02] {
        let mut rig = Rig::empty();
        let dial = mounted(&mut rig, HINGE, |joint| joint.with_motor(Motor::velocity(speed)));
        rig.run(1);
        assert_near(turn(&mut rig, dial, 600) / speed, 10.0, 0.2);
    }
    for max_force in [50.0, f32::MAX] {
        let mut rig = Rig::empty();
        let motor = Motor::velocity(1.0).with_max_force(max_force);
        let lift = mounted(&mut rig, SLIDER, |joint| joint.with_limits(0.0, 0.5).with_motor(motor));
        let door = mounted(&mut rig, HINGE, |joint| joint.with_limits(0.0, 0.5).with_motor(motor));
        rig.insert(door, CollisionGroups::new(0, 0));
        rig.settle();
        assert_near(rig.at(lift).y, 0.5, 0.01);
        assert_near(rig.of::<Rotation>(door).0.to_scaled_axis().y, 0.5, 0.02);
    }
}

#[test]
fn a_motor_lifts_any_load_up_to_its_force() {
    for (motor, height) in [(Motor::velocity(0.5), 1.5), (Motor::position(0.2), 0.2)] {
        for (load, max_force, lifts) in
            [(80.0, f32::MAX, true), (1000.0, f32::MAX, true), (80.0, 900.0, true), (80.0, 700.0, false)]
        {
            let mut rig = Rig::empty();
            let lift = mounted(&mut rig, SLIDER, |joint| joint.with_motor(motor.with_max_force(max_force)));
            let cargo = rig.spawn([0.0, 0.8, 0.0], weighing(load, cube(0.3)));
            rig.run(180);
            let [lift, cargo] = [lift, cargo].map(|body| rig.at(body).y);
            let what = format!("{load} kg with {max_force} N: the lift is at {lift}, the load at {cargo}");
            // A servo that has little force to spare gets there late, and overshoots.
            let tolerance = if max_force < 1000.0 { 0.6 } else { 0.1 };
            assert!(
                if lifts { (lift - height).abs() < tolerance && cargo > lift + 0.6 } else { lift < -1.0 },
                "{what}"
            );
        }
    }
}

#[test]
fn limits_and_targets_hold_beyond_half_a_turn() {
    for [min, max] in [[-PI, PI], [-4.0, 4.0], [0.0, TAU], [-TAU, TAU]] {
        for (speed, stop) in [(5.0, max), (-30.0, min)] {
            let mut rig = Rig::empty();
            let arm = mounted(&mut rig, HINGE, |joint| joint.with_limits(min, max));
            rig.insert(arm, (Rotation::default(), Velocity { linear: Vec3::ZERO, angular: Vec3::Y * speed }));
            let mut turned = [0f32; 2];
            for _ in 0..120 {
                turned[0] += turn(&mut rig, arm, 1);
                turned[1] = turned[1].max(turned[0].abs());
            }
            assert_near(turned[1], f64::from(stop.abs()), 0.15);
        }
    }
    let mut rig = Rig::empty();
    let (arm, mut angle) = (mounted(&mut rig, HINGE, |joint| joint), 0.0);
    rig.run(1);
    for target in [4.0, -6.0, PI, 6.2, 0.0] {
        rig.edit_of::<Joint>(arm).motor = Some(Motor::position(target));
        angle += turn(&mut rig, arm, 300);
        assert_near(angle, f64::from(target), 0.01);
    }
}

#[test]
#[cfg(feature = "save")]
fn a_hinge_remembers_its_turns_in_a_save() {
    let mut rig = resumed(|rig| {
        mounted(rig, HINGE, |joint| joint.with_motor(Motor::position(-5.0)));
        rig.settle();
    });
    let arm = only::<Joint>(&rig);
    assert_near(turn(&mut rig, arm, 60), 0.0, 0.01);
    rig.edit_of::<Joint>(arm).motor = Some(Motor::position(0.0));
    assert_near(turn(&mut rig, arm, 120), 5.0, 0.01);
}

#[test]
fn a_spring_or_a_motor_with_no_stiffness_and_no_damping_does_nothing() {
    let mut rig = Rig::empty();
    let spring = JointKind::Spring { rest_length: 1.0, stiffness: 0.0, damping: 0.0 };
    let limp = |joint: Joint| joint.with_motor(Motor::velocity(0.0).with_damping(0.0));
    let bodies = [mounted(&mut rig, spring, |joint| joint), mounted(&mut rig, SLIDER, limp)];
    rig.insert(bodies[0], CollisionGroups::new(0, 0));
    rig.run(60);
    bodies.into_iter().for_each(|body| assert_near(rig.at(body).y, -4.905, 0.05));
}

#[test]
fn a_lopsided_body_spins_upright_in_its_locks_and_a_ball_at_the_top_spin() {
    let mut rig = Rig::weightless();
    let pack = ExtraColliders(vec![ExtraCollider::new(cube(0.2), Vec3::new(0.5, 0.5, 0.0)).with_mass(20.0)]);
    let locks = LockedAxes { translation: [false; 3], rotation: [true, false, true] };
    let spin = |speed: f32| Velocity { linear: Vec3::ZERO, angular: Vec3::Y * speed };
    let top = rig.spawn([0.0; 3], (weighing(70.0, capsule(0.5, 0.4)), pack, locks, spin(3.0)));
    let rotor = rig.spawn([9.0, 0.0, 0.0], (PhysicsBody::dynamic(ball(0.1)), spin(999.0)));
    rig.run(300);
    assert_near((rig.of::<Rotation>(top).0 * Vec3::Y).y, 1.0, 1e-5);
    assert_near(rig.of::<Velocity>(rotor).angular.y, 999.0, 1.0);
}

#[test]
fn a_joint_bears_a_load_below_its_breaking_force_and_breaks_above_it() {
    let spring = JointKind::Spring { rest_length: 0.0019, stiffness: 1e5, damping: 1e4 };
    for kind in [JointKind::Fixed, HINGE, JointKind::Spherical, JointKind::Rope { length: 0.002 }, spring] {
        for (mass, breaks) in [(9.0, false), (11.5, true)] {
            let mut rig = Rig::empty();
            let mut cursor = rig.world_mut().message_cursor::<JointBrokeEvent>();
            let load = mounted(&mut rig, kind, |joint| joint.with_break_force(100.0));
            rig.teleport(load, [0.0, -0.002, 0.0]);
            rig.edit_of::<Joint>(load).anchors[0].y =
                if matches!(kind, JointKind::Rope { .. } | JointKind::Spring { .. }) { 0.0 } else { -0.002 };
            rig.edit_of::<PhysicsBody>(load).mass = mass;
            let mut events = Vec::new();
            for _ in 0..60 {
                rig.run(1);
                events.extend(cursor.read(rig.world()).map(|event| event.entity));
                assert_eq!(rig.physics().joint_count() + events.len(), 1);
            }
            assert_eq!(
                (events == [load], rig.at(load).y < -3.0, !rig.has::<Joint>(load)),
                (breaks, breaks, breaks),
                "{kind:?}"
            );
        }
    }
}

#[test]
fn a_blow_breaks_a_weld_at_whatever_moment_of_a_tick_it_lands() {
    for (speed, breaks) in [(1.0, false), (8.0, true)] {
        for gap in [0.5, 0.53, 0.56, 0.59] {
            let mut rig = Rig::weightless();
            let plank = mounted(&mut rig, JointKind::Fixed, |joint| joint.with_break_force(250.0));
            rig.spawn([-0.7 - gap, 0.0, 0.0], (weighing(2.0, ball(0.2)), moving(speed, 0.0, 0.0)));
            rig.run(60);
            assert_eq!(!rig.has::<Joint>(plank), breaks, "{speed} m/s from {gap} m");
        }
    }
}

#[test]
fn a_joint_to_a_chunk_or_to_nothing_is_an_error_and_one_to_a_later_body_is_not() {
    let mut rig = Rig::floor();
    let [body, gone, later] = [(); 3].map(|()| rig.spawn([0.0; 3], ()));
    rig.insert(body, chest());
    rig.despawn(gone);
    rig.run(1);
    for (other, errors) in [(gone, 1), (rig.chunk([0, -1, 0]), 1), (later, 0)] {
        rig.world_mut().spawn(Joint::new(body, other, JointKind::Fixed));
        rig.run(3);
        assert_eq!(rig.refused(), vec!["Joint.bodies"; errors]);
    }
}

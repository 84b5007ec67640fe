//! Joints hold, and come and go with their bodies.

use crate::rig::*;

/// A static hook 10 m up, with a chest 2 m to its side.
fn hang(rig: &mut Rig, joint: impl FnOnce(Entity, Entity) -> Joint) -> [Entity; 3] {
    let (hook, load) = (
        rig.spawn([0.0, 10.0, 0.0], PhysicsBody::fixed(ball(0.1))),
        rig.spawn([2.0, 10.0, 0.0], (chest(), Damping { linear: 2.0, angular: 2.0 })),
    );
    [hook, load, rig.world_mut().spawn(joint(hook, load)).id()]
}

fn arm(hook: Entity, load: Entity, kind: JointKind) -> Joint {
    Joint::new(hook, load, kind).with_anchors(Vec3::ZERO, Vec3::X * -2.0)
}

#[test]
fn each_kind_of_joint_holds_its_load_where_it_should() {
    let hinge = JointKind::Revolute { axis: Vec3::Z };
    type Join<'a> = &'a dyn Fn(Entity, Entity) -> Joint;
    let cases: [(Join, [f64; 2]); 10] = [
        (&|a, b| arm(a, b, JointKind::Fixed), [2.0, 10.0]),
        (&|a, b| arm(a, b, hinge), [0.0, 8.0]),
        (&|a, b| arm(a, b, JointKind::Revolute { axis: Vec3::Y }), [2.0, 10.0]),
        (&|a, b| arm(a, b, hinge).with_limits(-0.5, 0.5), [2.0 * 0.5f64.cos(), 10.0 - 2.0 * 0.5f64.sin()]),
        (&|a, b| arm(a, b, JointKind::Prismatic { axis: Vec3::Y }).with_limits(-3.0, 0.0), [2.0, 7.0]),
        (&|a, b| arm(a, b, JointKind::Prismatic { axis: Vec3::X }).with_motor(Motor::position(1.5)), [3.5, 10.0]),
        (&|a, b| arm(a, b, hinge).with_motor(Motor::position(0.0).with_max_force(0.1)), [0.0, 8.0]),
        (&|a, b| arm(a, b, JointKind::Spherical), [0.0, 8.0]),
        (&|a, b| Joint::new(a, b, JointKind::Rope { length: 3.0 }), [0.0, 7.0]),
        (&|a, b| Joint::new(a, b, JointKind::Spring { rest_length: 2.0, stiffness: 9.81, damping: 1.0 }), [0.0, 7.0]),
    ];
    for (joint, [x, y]) in cases {
        let mut rig = Rig::empty();
        let [_, load, entity] = hang(&mut rig, joint);
        rig.run(500);
        assert!(
            rig.at(load).distance(DVec3::new(x, y, 0.0)) < 0.08,
            "{:?} holds it at {}",
            rig.of::<Joint>(entity),
            rig.at(load)
        );
    }
}

#[test]
fn a_motor_can_be_changed_while_its_body_is_parked() {
    let mut rig = Rig::empty();
    let [_, door, hinge] = hang(&mut rig, |a, b| arm(a, b, JointKind::Revolute { axis: Vec3::Y }));
    rig.remove::<Damping>(door);
    rig.settle_long();
    assert_eq!(rig.stats().bodies_parked, 1);
    rig.edit_of::<Joint>(hinge).motor = Some(Motor::velocity(2.0));
    rig.run(180);
    assert_near(rig.of::<Velocity>(door).angular.y, 2.0, 0.05);
    assert_near(rig.at(door).y, 10.0, 0.02);
}

#[test]
fn a_joint_waits_for_its_bodies_and_follows_one_that_is_made_again() {
    let mut rig = Rig::empty();
    let [hook, load, joint] = hang(&mut rig, |a, b| arm(a, b, JointKind::Fixed));
    rig.remove::<PhysicsBody>(load);
    rig.run(2);
    assert!(!rig.has::<JointHandle>(joint));
    rig.insert(load, chest());
    rig.run(2);
    rig.remove::<RigidBodyHandle>(hook);
    rig.run(2);
    rig.edit_of::<PhysicsBody>(load).shape = ball(0.3);
    rig.run(60);
    assert!(rig.physics().contains_joint(rig.of(joint)) && rig.physics().joint_count() == 1);
    assert_near(rig.at(load).y, 10.0, 0.02);
}

#[test]
fn a_joint_goes_when_it_or_either_body_does_and_its_load_falls() {
    for ticks in [5, 400] {
        for victim in 0..3 {
            let mut rig = Rig::empty();
            let entities @ [_, load, joint] = hang(&mut rig, |a, b| arm(a, b, JointKind::Fixed));
            rig.run(ticks);
            let handle: JointHandle = rig.of(joint);
            rig.despawn(entities[victim]);
            rig.run(60);
            assert!(
                !rig.physics().contains_joint(handle) && !rig.has::<Joint>(joint) && !rig.has::<JointHandle>(joint)
            );
            assert!(victim == 1 || rig.at(load).y < 9.0);
        }
    }
}

#[test]
fn a_joint_can_be_pointed_at_another_body() {
    let mut rig = Rig::empty();
    let [_, first, joint] = hang(&mut rig, |a, b| Joint::new(a, b, JointKind::Rope { length: 2.0 }));
    rig.settle_long();
    let second = rig.spawn([0.0, 9.0, 1.0], chest());
    rig.edit_of::<Joint>(joint).bodies[1] = second;
    rig.run(120);
    assert!(rig.at(first).y < 5.0 && rig.at(second).y > 7.9);
}

#[test]
fn a_waiting_joint_goes_with_an_entity_that_never_had_a_body() {
    let mut rig = Rig::weightless();
    let (body, unborn) = (rig.spawn([0.0; 3], chest()), rig.world_mut().spawn_empty().id());
    let joint = rig.world_mut().spawn(Joint::new(body, unborn, JointKind::Fixed)).id();
    rig.run(2);
    assert!(rig.has::<Joint>(joint));
    rig.despawn(unborn);
    rig.run(1);
    assert!(!rig.has::<Joint>(joint));
}

#[test]
fn a_body_that_can_move_takes_2048_joints_and_a_static_one_takes_more() {
    for (hub, refused) in [(PhysicsBody::kinematic(ball(0.1)), 2), (PhysicsBody::fixed(ball(0.1)), 0)] {
        let mut rig = Rig::weightless();
        let [hub, load] = [rig.spawn([0.0; 3], hub), rig.spawn([5.0, 0.0, 0.0], PhysicsBody::fixed(ball(0.1)))];
        let rope = Joint::new(hub, load, JointKind::Rope { length: 9.0 });
        let ropes: Vec<Entity> = (0..2050).map(|_| rig.world_mut().spawn(rope).id()).collect();
        rig.run(2);
        assert_eq!((rig.errors.len(), rig.physics().joint_count()), (refused, 2050 - refused));
        rig.despawn(ropes[0]);
        rig.despawn(ropes[1]);
        ropes[2048..].iter().for_each(|late| rig.insert(*late, rope));
        rig.run(1);
        assert_eq!(rig.physics().joint_count(), 2048);
    }
}

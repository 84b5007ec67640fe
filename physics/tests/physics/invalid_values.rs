//! A value that physics cannot use is refused by name, and harms nothing.

use crate::rig::*;

type Spoiler = fn(&mut Rig, Entity);

fn shaped(rig: &mut Rig, body: Entity, shape: PhysicsShape) {
    rig.edit_of::<PhysicsBody>(body).shape = shape;
}

const SPOILERS: &[(&str, Spoiler)] = &[
    ("PhysicsBody.mass", |rig, body| rig.edit_of::<PhysicsBody>(body).mass = f32::NAN),
    ("PhysicsBody.mass", |rig, body| rig.edit_of::<PhysicsBody>(body).mass = 0.0),
    ("PhysicsBody.friction", |rig, body| rig.edit_of::<PhysicsBody>(body).friction = -1.0),
    ("PhysicsBody.restitution", |rig, body| rig.edit_of::<PhysicsBody>(body).restitution = f32::INFINITY),
    ("PhysicsBody.shape.radius", |rig, body| shaped(rig, body, ball(0.0))),
    ("PhysicsBody.shape.half_height", |rig, body| shaped(rig, body, capsule(-1.0, 0.3))),
    ("PhysicsBody.shape.half_extents", |rig, body| shaped(rig, body, slab(1.0, f32::NAN, 1.0))),
    ("PhysicsBody.shape", |rig, body| shaped(rig, body, ball(5000.0))),
    ("PhysicsBody.shape.points", |rig, body| shaped(rig, body, PhysicsShape::ConvexHull { points: Vec::new() })),
    ("PhysicsBody.shape.points", |rig, body| {
        shaped(
            rig,
            body,
            PhysicsShape::ConvexHull { points: vec![Vec3::X, Vec3::Y, Vec3::Z, Vec3::new(1.0, 1.0, -1.0)] },
        )
    }),
    ("PhysicsBody.body_type", |rig, body| rig.insert(body, CharacterController::default())),
    ("ExtraColliders.offset", |rig, body| {
        rig.insert(body, ExtraColliders(vec![ExtraCollider::new(ball(1.0), Vec3::NAN)]))
    }),
    ("WorldPos", |rig, body| rig.insert(body, WorldPos::from_meters(f64::NAN, 0.0, 0.0))),
    ("WorldPos", |rig, body| rig.insert(body, WorldPos::new(i128::MIN, i128::MAX, 0))),
    ("Rotation", |rig, body| rig.insert(body, Rotation(Quat::from_xyzw(0.0, 0.0, 0.0, 0.0)))),
    ("Velocity.linear", |rig, body| rig.insert(body, moving(1e30, 0.0, 0.0))),
    ("Velocity.linear", |rig, body| rig.insert(body, moving(MAX_SPEED + 1.0, 0.0, 0.0))),
    ("Velocity.angular", |rig, body| rig.insert(body, Velocity { linear: Vec3::ZERO, angular: Vec3::NAN })),
    ("Damping.linear", |rig, body| rig.insert(body, Damping { linear: -1.0, angular: 0.0 })),
    ("GravityScale", |rig, body| rig.insert(body, GravityScale(f32::NAN))),
    ("ExternalForce.force", |rig, body| rig.insert(body, ExternalForce::linear(Vec3::splat(1e20)))),
];

fn reported(rig: &Rig) -> Vec<(Entity, &'static str)> {
    rig.errors.iter().map(|error| (error.entity, error.field)).collect()
}

#[test]
fn an_invalid_entity_gets_no_body_and_one_error_naming_the_field() {
    for (field, spoil) in SPOILERS {
        let mut rig = Rig::empty();
        let body = rig.spawn([0.0; 3], chest());
        spoil(&mut rig, body);
        rig.run(3);
        assert_eq!((reported(&rig), rig.counts()), (vec![(body, *field)], (0, 0)));
    }
}

#[test]
fn an_invalid_change_keeps_the_last_good_body_and_harms_no_neighbour() {
    let blow: (&str, Spoiler) =
        ("ExternalImpulse.impulse", |rig, body| rig.insert(body, ExternalImpulse::linear(Vec3::splat(1e9))));
    for (field, spoil) in SPOILERS.iter().chain([&blow]) {
        let mut rig = Rig::floor();
        let stack = rig.stack([0.5, 0.0, 0.5], 2);
        rig.run(10);
        spoil(&mut rig, stack[0]);
        rig.run(60);
        assert_eq!(reported(&rig), [(stack[0], *field)]);
        assert!(rig.at(stack[1]).distance(DVec3::new(0.5, 1.2, 0.5)) < 0.01, "{field}");
    }
}

#[test]
fn a_mended_entity_gets_its_body() {
    let mut rig = Rig::empty();
    let body = rig.spawn([0.0; 3], PhysicsBody { mass: -2.0, ..chest() });
    rig.run(1);
    assert!(rig.errors[0].to_string().contains("PhysicsBody.mass is -2, outside"));
    rig.edit_of::<PhysicsBody>(body).mass = 2.0;
    rig.run(1);
    assert_eq!(rig.counts(), (1, 1));
}

#[test]
fn a_body_at_the_top_speed_can_be_frozen_and_resumed() {
    let mut rig = Rig::empty();
    let stone = rig.spawn([0.0; 3], (chest(), GravityScale(100.0)));
    rig.run(200);
    assert!(rig.has::<Frozen>(stone));
    rig.spawn([0.0, -500.0, 0.0], Anchor);
    rig.run(1);
    assert!(rig.has::<RigidBodyHandle>(stone) && rig.errors.is_empty());
}

#[test]
fn an_invalid_joint_or_controller_is_refused_by_name() {
    let mut rig = Rig::floor();
    let [a, b] = [0.0, 2.0].map(|x| rig.spawn([x, 0.4, 0.0], chest()));
    let joints = [
        ("Joint.bodies", Joint::new(a, a, JointKind::Fixed)),
        ("Joint.kind.axis", Joint::new(a, b, JointKind::Revolute { axis: Vec3::ZERO })),
        ("Joint.kind.length", Joint::new(a, b, JointKind::Rope { length: f32::NAN })),
        ("Joint.limits", Joint::new(a, b, JointKind::Spherical).with_limits(1.0, -1.0)),
        ("Joint.motor", Joint::new(a, b, JointKind::Fixed).with_motor(Motor::velocity(1.0))),
        ("Joint.anchors", Joint::new(a, b, JointKind::Fixed).with_anchors(Vec3::INFINITY, Vec3::ZERO)),
    ];
    let mut expected: Vec<_> = joints.map(|(field, joint)| (rig.world_mut().spawn(joint).id(), field)).into();
    let walker =
        rig.spawn([5.0, 1.0, 0.0], (PhysicsBody::kinematic(cube(0.5)), CharacterController::walking(Vec3::NAN)));
    expected.insert(0, (walker, "CharacterController.walk"));
    rig.run(60);
    assert_eq!((reported(&rig), rig.physics().joint_count()), (expected, 0));
    assert_near(rig.at(walker).y, 0.51, 0.005);
}

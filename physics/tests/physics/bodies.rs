//! Bodies come, change and go with their components.

use crate::rig::*;

#[test]
fn an_entity_gets_one_body_and_one_collider_whichever_component_comes_first() {
    let mut rig = Rig::weightless();
    let at = rig.point([3.0, 4.0, 5.0]);
    let (placed, shaped) =
        (rig.world_mut().spawn(at).id(), rig.world_mut().spawn((chest(), CollisionGroups::new(0, 0))).id());
    rig.run(1);
    assert_eq!(rig.counts(), (0, 0));
    rig.insert(placed, chest());
    rig.insert(shaped, at);
    rig.run(1);
    assert_eq!(rig.counts(), (2, 2));
    for entity in [placed, shaped] {
        assert_eq!(rig.physics().body_position(rig.of(entity)), Some(at));
        assert_eq!(rig.physics().collider_parent(rig.of(entity)), Some(rig.of(entity)));
        assert_eq!(rig.physics().attached_collider_count(rig.of(entity)), Some(1));
    }
}

#[test]
fn every_shape_rests_at_its_own_height() {
    let corners = (0..8).map(|i| Vec3::from_array([1, 2, 4].map(|bit| if i & bit == 0 { -0.25 } else { 0.25 })));
    let hull = PhysicsShape::ConvexHull { points: corners.collect() };
    for (shape, height) in [(slab(0.5, 0.2, 0.3), 0.2), (ball(0.7), 0.7), (capsule(0.5, 0.4), 0.9), (hull, 0.25)] {
        let mut rig = Rig::floor();
        let body = rig.spawn([0.3, 2.0, 0.3], (PhysicsBody::dynamic(shape), LockedAxes::ROTATION));
        rig.settle();
        assert_near(rig.at(body).y, height, 0.01);
    }
}

#[test]
fn mass_friction_and_restitution_take_effect() {
    let mut rig = Rig::floor();
    let heavy =
        rig.spawn([0.0, 20.0, 9.0], (PhysicsBody { mass: 8.0, ..chest() }, ExternalImpulse::linear(Vec3::X * 4.0)));
    let rough = rig.spawn(
        [0.0, 0.4, 0.0],
        (PhysicsBody { friction: 0.7, ..PhysicsBody::dynamic(slab(1.0, 0.4, 1.0)) }, moving(6.0, 0.0, 0.0)),
    );
    let bouncy = rig.spawn(
        [0.0, 0.5, -9.0],
        (PhysicsBody { restitution: 0.8, ..PhysicsBody::dynamic(ball(0.4)) }, moving(0.0, -10.0, 0.0)),
    );
    rig.run(30);
    assert_near(rig.of::<Velocity>(heavy).linear.x, 0.5, 1e-4);
    assert_near(rig.of::<Velocity>(rough).linear.x, 6.0 - 0.7 * 9.81 * 0.5, 0.15);
    assert_near(rig.of::<Velocity>(bouncy).linear.y, 8.0 - 9.81 * 0.48, 0.4);
}

#[test]
fn despawning_five_of_ten_leaves_five() {
    let mut rig = Rig::empty();
    let bodies: Vec<Entity> = (0..10).map(|i| rig.spawn([f64::from(i) * 2.0, 0.0, 0.0], chest())).collect();
    rig.run(1);
    let gone: RigidBodyHandle = rig.of(bodies[0]);
    bodies[..5].iter().for_each(|body| rig.despawn(*body));
    rig.run(1);
    assert_eq!((rig.counts(), rig.physics().contains_body(gone)), ((5, 5), false));
}

#[test]
fn removing_either_component_removes_the_body() {
    for remove in [Rig::remove::<WorldPos>, Rig::remove::<PhysicsBody>] {
        let mut rig = Rig::empty();
        let body = rig.spawn([0.0; 3], chest());
        rig.run(1);
        remove(&mut rig, body);
        rig.run(1);
        assert!(rig.counts() == (0, 0) && !rig.has::<RigidBodyHandle>(body) && !rig.has::<ColliderHandle>(body));
    }
}

#[test]
fn changing_the_body_updates_it_and_keeps_its_motion() {
    let mut rig = Rig::floor();
    let body = rig.spawn([0.0, 5.0, 0.0], (slippery(ball(0.2)), moving(2.0, 0.0, 0.0)));
    rig.run(10);
    rig.edit_of::<PhysicsBody>(body).shape = ball(0.9);
    rig.run(110);
    assert_near(rig.at(body).x, 4.0, 0.01);
    assert_near(rig.at(body).y, 0.9, 0.01);
    rig.edit_of::<PhysicsBody>(body).body_type = PhysicsBodyType::Static;
    rig.run(30);
    assert_near(rig.at(body).x, 4.0, 0.01);
    assert_eq!(rig.of::<Velocity>(body), Velocity::ZERO);
}

#[test]
fn position_rotation_and_velocity_can_be_written() {
    let mut rig = Rig::weightless();
    let body = rig.spawn([0.0; 3], chest());
    rig.settle_long();
    let turned = Quat::from_rotation_y(1.0);
    rig.teleport(body, [100.0, 0.0, 0.0]);
    rig.edit_of::<Rotation>(body).0 = turned;
    *rig.edit_of::<Velocity>(body) = Velocity { linear: Vec3::X, angular: Vec3::Y };
    rig.run(60);
    assert_near(rig.at(body).x, 101.0, 0.002);
    assert_near(rig.of::<Rotation>(body).0.angle_between(turned), 1.0, 0.01);
}

#[test]
fn kinematic_bodies_follow_their_target_or_velocity_and_push_what_is_in_the_way() {
    for body_type in [PhysicsBodyType::KinematicPositionBased, PhysicsBodyType::KinematicVelocityBased] {
        let mut rig = Rig::floor();
        let pushed = rig.spawn([2.0, 0.4, 0.0], chest());
        let ram = rig.spawn([0.0, 0.6, 0.0], PhysicsBody::new(body_type, cube(0.5)));
        rig.settle_long();
        for tick in 1..=120 {
            match body_type {
                PhysicsBodyType::KinematicPositionBased => rig.teleport(ram, [f64::from(tick) / 30.0, 0.6, 0.0]),
                _ => rig.insert(ram, moving(2.0, 0.0, 0.0)),
            }
            rig.step();
        }
        assert_near(rig.at(ram).x, 4.0, 0.002);
        assert_near(rig.of::<Velocity>(ram).linear.x, 2.0, 0.1);
        assert_near(rig.at(pushed).x, 4.9, 0.1);
    }
}

#[derive(Resource, Default)]
struct Moved(Vec<Entity>);

#[test]
fn only_bodies_that_moved_have_a_changed_position() {
    let mut rig = Rig::floor();
    rig.world_mut().init_resource::<Moved>();
    rig.add_systems(Stage::AfterPhysics, |changed: Query<Entity, Changed<WorldPos>>, mut moved: ResMut<Moved>| {
        moved.0.extend(changed.iter())
    });
    rig.spawn([5.0, 0.4, 5.0], chest());
    rig.spawn([9.0, 3.0, 5.0], PhysicsBody::fixed(cube(1.0)));
    rig.settle();
    let mover = rig.spawn([0.0, 0.4, -5.0], (slippery(cube(0.4)), moving(1.0, 0.0, 0.0)));
    rig.world_mut().resource_mut::<Moved>().0.clear();
    rig.run(300);
    assert_eq!(rig.world().resource::<Moved>().0, [mover; 300]);
}

#[test]
fn rounding_to_millimetres_never_feeds_back() {
    let mut rig = Rig::weightless();
    let drifter = rig.spawn([0.0; 3], (chest(), moving(0.01, 0.0, 0.0), NeverSleep));
    rig.run(600);
    assert_eq!(rig.of::<WorldPos>(drifter).x, 100);
}

#[test]
fn a_body_removed_and_added_again_in_one_tick_is_there_once() {
    let mut rig = Rig::empty();
    let body = rig.spawn([0.0; 3], chest());
    rig.run(1);
    rig.remove::<PhysicsBody>(body);
    rig.insert(body, chest());
    rig.run(1);
    assert_eq!(rig.counts(), (1, 1));
}

#[test]
fn a_reused_entity_index_inherits_no_body() {
    let mut rig = Rig::empty();
    let old = rig.spawn([0.0; 3], chest());
    rig.run(1);
    let handle: RigidBodyHandle = rig.of(old);
    rig.despawn(old);
    let new = rig.spawn([0.0; 3], ());
    assert_eq!(new.index(), old.index());
    rig.run(1);
    assert!(rig.counts() == (0, 0) && !rig.has::<RigidBodyHandle>(new) && !rig.physics().contains_body(handle));
}

#[test]
fn a_removal_is_not_missed_when_the_game_runs_more_often_than_physics() {
    let mut rig = Rig::empty();
    let body = rig.spawn([0.0; 3], chest());
    rig.run(1);
    rig.despawn(body);
    let mut frame = Schedule::default();
    frame.add_systems(|mut gone: RemovedComponents<RigidBodyHandle>| gone.read().for_each(drop));
    (0..1000).for_each(|_| frame.run(rig.world_mut()));
    rig.run(1);
    assert_eq!(rig.counts(), (0, 0));
}

#[test]
fn removing_or_forging_handles_ends_in_step_and_keeps_the_motion() {
    let meddlers: [fn(&mut Rig, Entity, Entity); 5] = [
        |rig, body, _| rig.remove::<RigidBodyHandle>(body),
        |rig, body, _| rig.remove::<ColliderHandle>(body),
        |rig, body, other| rig.insert(body, rig.of::<RigidBodyHandle>(other)),
        |rig, body, other| *rig.edit_of::<RigidBodyHandle>(body) = rig.of(other),
        |rig, body, other| {
            *rig.edit_of::<RigidBodyHandle>(body) = rig.of(other);
            *rig.edit_of::<ColliderHandle>(body) = rig.of(other);
        },
    ];
    for meddle in meddlers {
        let mut rig = Rig::weightless();
        let (body, other) =
            (rig.spawn([0.0; 3], (chest(), moving(6.0, 0.0, 0.0))), rig.spawn([0.0, 9.0, 0.0], chest()));
        rig.run(10);
        let untouched: RigidBodyHandle = rig.of(other);
        meddle(&mut rig, body, other);
        rig.run(10);
        assert_eq!((rig.counts(), rig.of(other)), ((2, 2), untouched));
        assert_near(rig.at(body).x, 2.0, 0.002);
    }
}

#[test]
fn despawning_a_parent_removes_its_childrens_bodies() {
    let mut rig = Rig::floor();
    let stack = rig.stack([0.0; 3], 3);
    rig.insert(stack[1], ChildOf(stack[0]));
    rig.run(5);
    rig.despawn(stack[0]);
    rig.run(60);
    assert_eq!(rig.physics().body_count(), 1);
    assert_near(rig.at(stack[2]).y, 0.4, 0.02);
}

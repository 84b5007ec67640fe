//! Forces, options, further colliders and voxel surfaces.

use crate::rig::*;

#[test]
fn a_force_lasts_until_removed_and_an_impulse_is_used_up() {
    let mut rig = Rig::weightless();
    let body = rig.spawn([0.0; 3], PhysicsBody { mass: 2.0, ..PhysicsBody::dynamic(ball(0.5)) });
    rig.settle_long();
    rig.insert(body, (ExternalForce::linear(Vec3::X * 4.0), ExternalImpulse::at_offset(Vec3::Z * 2.0, Vec3::X * 0.5)));
    rig.run(60);
    rig.remove::<ExternalForce>(body);
    rig.run(60);
    let velocity: Velocity = rig.of(body);
    assert!(
        velocity.linear.abs_diff_eq(Vec3::new(2.0, 0.0, 1.0), 1e-3)
            && velocity.angular.abs_diff_eq(Vec3::Y * -5.0, 1e-2),
        "{velocity:?}"
    );
    assert_eq!(rig.of::<ExternalImpulse>(body), ExternalImpulse::default());
}

#[test]
fn damping_gravity_scale_and_locked_axes_take_effect() {
    let mut rig = Rig::empty();
    let damped = rig
        .spawn([0.0; 3], (chest(), moving(10.0, 0.0, 0.0), GravityScale(0.0), Damping { linear: 1.0, angular: 0.0 }));
    let rising = rig.spawn([0.0, 0.0, 5.0], (chest(), GravityScale(-0.5)));
    let locks = LockedAxes { translation: [false, true, false], rotation: [true, false, false] };
    let locked = rig.spawn([0.0, 0.0, 10.0], (chest(), locks, Velocity { linear: Vec3::ONE, angular: Vec3::X }));
    rig.run(30);
    rig.insert(locked, Velocity { linear: Vec3::ONE, angular: Vec3::X });
    rig.run(30);
    assert_near(rig.of::<Velocity>(damped).linear.x, 10.0 / std::f64::consts::E, 0.05);
    assert_near(rig.of::<Velocity>(rising).linear.y, 4.905, 1e-3);
    assert_eq!((rig.at(locked), rig.of::<Rotation>(locked).0), (DVec3::new(1.0, 0.0, 11.0), Quat::IDENTITY));
}

#[test]
fn bodies_meet_only_if_their_groups_do() {
    parked_or_not(|mut rig| {
        let shelf =
            rig.spawn([0.0, 2.0, 0.0], (PhysicsBody::fixed(slab(2.0, 0.1, 2.0)), CollisionGroups::new(0b01, u32::MAX)));
        let body = rig.spawn([0.0, 3.0, 0.0], chest());
        rig.settle_long();
        assert!(rig.touching(body, shelf));
        rig.insert(body, CollisionGroups::new(u32::MAX, 0b10));
        rig.settle();
        assert_near(rig.at(body).y, 0.4, 0.01);
    });
}

#[test]
fn further_colliders_move_with_the_body_and_add_their_mass() {
    let mut rig = Rig::floor();
    let turned = Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
    let foot = ExtraCollider::new(slab(1.0, 1.0, 0.1), Vec3::NEG_Y).with_rotation(turned).with_mass(3.0);
    let table =
        rig.spawn([0.0, 3.0, 0.0], (chest(), ExtraColliders(vec![foot]), ExternalImpulse::linear(Vec3::Y * 4.0)));
    rig.run(1);
    assert_near(rig.of::<Velocity>(table).linear.y, 1.0 - 9.81 / 60.0, 1e-3);
    rig.settle_long();
    assert_near(rig.at(table).y, 1.1, 0.01);
    assert_eq!(rig.physics().attached_collider_count(rig.of(table)), Some(2));
    rig.remove::<ExtraColliders>(table);
    rig.settle();
    assert_near(rig.at(table).y, 0.4, 0.01);
}

#[test]
fn the_previous_pose_trails_by_one_tick_and_follows_a_teleport() {
    let mut rig = Rig::weightless();
    let body = rig.spawn([5.0, 0.0, 0.0], (chest(), moving(60.0, 0.0, 0.0), PreviousPose::default()));
    let halfway = |rig: &Rig| rig.of::<PreviousPose>(body).interpolate(rig.of(body), rig.of(body), 0.5).0.to_meters().x;
    rig.run(3);
    assert_near(halfway(&rig), 7.5, 0.002);
    rig.teleport(body, [100.0, 0.0, 0.0]);
    rig.run(1);
    assert_near(halfway(&rig), 100.5, 0.002);
    rig.insert(body, Velocity::ZERO);
    rig.settle();
    assert_eq!(rig.of::<PreviousPose>(body).position, rig.of::<WorldPos>(body));
}

#[test]
fn friction_and_restitution_follow_the_voxel_material() {
    let mut rig = Rig::floor();
    rig.fill([-40, -1, 4], [9, -1, 8], 2);
    rig.fill([-4, -1, -12], [4, -1, -8], 3);
    rig.run(1);
    let mut surfaces = rig.world_mut().resource_mut::<VoxelSurfaces>();
    surfaces.set(Voxel(2), Surface::new(0.0, 0.0)).unwrap();
    surfaces.set(Voxel(3), Surface::new(0.7, 0.9)).unwrap();
    assert_eq!(surfaces.set(Voxel(3), Surface::new(f32::NAN, 0.0)).unwrap_err().field, "Surface.friction");
    let [on_stone, on_ice] = [0.0, 6.0].map(|z| rig.spawn([0.0, 0.4, z], (chest(), moving(4.0, 0.0, 0.0))));
    let on_rubber = rig.spawn([0.0, 0.5, -10.0], (PhysicsBody::dynamic(ball(0.4)), moving(0.0, -10.0, 0.0)));
    rig.run(60);
    assert!(rig.at(on_stone).x < 2.0 && rig.at(on_rubber).y > 3.0);
    assert_near(rig.at(on_ice).x, 4.0, 0.01);
    rig.run(240);
    assert!((9.0..13.0).contains(&rig.at(on_ice).x), "it stops where the ice ends");
}

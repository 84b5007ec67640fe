//! Buoyancy, drag, `Submerged` and its events.

use std::f32::consts::PI;

use crate::scene::*;

#[test]
fn every_shape_displaces_its_own_mass_and_then_sleeps() {
    let corners =
        [Vec3::new(-1.0, 0.3, -1.0), Vec3::new(1.0, 0.3, -1.0), Vec3::new(-1.0, 0.3, 1.0), Vec3::new(1.0, 0.3, 1.0)];
    let pyramid = PhysicsShape::ConvexHull { points: corners.into_iter().chain([Vec3::NEG_Y * 0.3]).collect() };
    let shapes = [
        (slab(1.0, 0.25, 1.0), 2.0),
        (slab(0.05, 0.01, 0.05), 2e-4),
        (slab(9.0, 2.0, 6.0), 864.0),
        (ball(0.5), PI / 6.0),
        (capsule(0.6, 0.3), PI * 0.09 * 1.6),
        (pyramid, 0.8),
    ];
    for ((shape, volume), share) in shapes.iter().flat_map(|shape| [0.001, 0.05, 0.3, 0.9].map(|share| (shape, share)))
    {
        let mut rig = pool();
        let tilt = Rotation(Quat::from_rotation_z(0.2));
        let body = rig.spawn([0.2, 2.5, -0.3], (weighing(1000.0 * volume * share, shape.clone()), tilt));
        rig.run(2400);
        let found = rig.world().get::<Submerged>(body).map_or(0.0, |submerged| submerged.fraction);
        assert!(rig.has::<Sleeping>(body), "{shape:?} at {share} is awake: {:?}", rig.of::<Velocity>(body));
        assert!((found - share).abs() < 0.006, "{shape:?} at {share} sinks to {found}");
    }
}

#[test]
fn the_depth_is_that_of_archimedes_at_any_timestep_and_far_from_zero() {
    for (hertz, far) in [(20, 0), (60, 1 << 50), (240, 0)] {
        let mut rig = land();
        rig.base = VoxelPos::new(far, far, 0);
        let center = rig.point([0.0; 3]);
        rig.world_mut().resource_mut::<PhysicsIsland>().set_center(center).unwrap();
        rig.settings().set_timestep(std::time::Duration::from_secs(1) / hertz).unwrap();
        rig.fill([-8, -4, -8], [7, -1, 7], WATER);
        let raft = rig.spawn([-3.0, 1.0, 0.0], raft());
        // A cap half a radius deep is 5/32 of a ball.
        let ball = rig.spawn([3.0, 1.0, 0.0], weighing(1000.0 * 5.0 / 32.0 * 4.0 / 3.0 * PI, ball(1.0)));
        rig.run(15 * hertz);
        assert_near(rig.at(raft).y, 0.125, 0.003);
        assert_near(rig.at(ball).y, 0.5, 0.003);
        assert_near(rig.of::<Submerged>(ball).depth, 0.5, 0.003);
    }
}

#[test]
fn cargo_presses_a_raft_down_by_its_weight_however_light_the_raft() {
    for own in [2.0, 100.0, 800.0] {
        let mut rig = pool();
        let raft = rig.spawn([0.0, 0.25, 0.0], weighing(own, slab(1.5, 0.25, 1.5)));
        let cargo = rig.spawn([0.1, 0.75, 0.0], weighing(900.0, cube(0.25)));
        rig.run(900);
        assert_near(rig.at(raft).y, 0.25 - f64::from(own + 900.0) / 9000.0, 0.006);
        assert!(rig.has::<Sleeping>(cargo) && !rig.has::<Submerged>(cargo));
        rig.despawn(cargo);
        rig.run(900);
        assert_near(rig.at(raft).y, 0.25 - f64::from(own) / 9000.0, 0.003);
    }
}

#[test]
fn a_plank_falls_flat_and_a_keel_rights_a_capsized_boat() {
    let mut rig = pool();
    let plank = rig.spawn([-5.0, 0.0, 0.0], (raft(), Rotation(Quat::from_rotation_z(1.3))));
    let mut keel = ExtraCollider::new(ball(0.2), Vec3::NEG_Y);
    keel.mass = 400.0;
    let boat = (weighing(30.0, capsule(0.2, 0.5)), ExtraColliders(vec![keel]), Rotation(Quat::from_rotation_z(2.8)));
    let boat = rig.spawn([5.0, 0.0, 0.0], boat);
    rig.settle();
    let up = |entity| (rig.of::<Rotation>(entity).0 * Vec3::Y).y;
    assert!(up(plank).abs() > 0.999 && up(boat) > 0.999, "{} {}", up(plank), up(boat));
}

#[test]
fn what_is_denser_sinks_slowly_and_drag_slows_what_is_thrown() {
    let mut rig = pool();
    let stone = rig.spawn([0.0, -1.0, 0.0], weighing(1250.0, cube(0.5)));
    let thrown = (weighing(1000.0, cube(0.5)), Velocity { linear: Vec3::X * 6.0, angular: Vec3::Y * 3.0 });
    let thrown = rig.spawn([-5.0, -4.0, 5.0], thrown);
    rig.run(60);
    // It nears the speed at which drag takes up its extra weight, and the other loses all but e⁻² of its own.
    assert_near(rig.of::<Velocity>(stone).linear.y, -9.81 / 8.0 * 0.8, 0.03);
    assert_near(rig.of::<Velocity>(thrown).linear.x, 0.8, 0.03);
    assert_near(rig.of::<Velocity>(thrown).angular.y, 0.3, 0.12);
    rig.settle();
    assert_near(rig.at(stone).y, -7.5, 0.01);
    let sunk = rig.of::<Submerged>(stone);
    assert!(sunk.material == Voxel(WATER) && sunk.fraction > 0.99 && !rig.has::<Buried>(stone));
    assert_near(sunk.depth, 8.0, 0.01);
}

#[test]
fn a_fluid_is_as_high_as_its_fill_and_full_under_more_of_itself() {
    let mut rig = pool();
    rig.fill([-12, -8, -12], [11, -1, 11], SHALLOWS);
    let raft = rig.spawn([0.0, -4.0, 0.0], raft());
    rig.settle_long();
    assert_near(rig.at(raft).y, -0.375, 0.003);
    rig.fill([-12, 0, -12], [11, 0, 11], SHALLOWS);
    rig.settle();
    assert_near(rig.at(raft).y, 0.625, 0.003);
}

#[test]
fn a_body_floats_between_two_fluids_and_only_its_part_over_the_water_is_lifted() {
    let mut rig = pool();
    rig.fill([-12, -3, -12], [11, -1, 11], OIL);
    let between = rig.spawn([0.0, 0.0, 0.0], weighing(1600.0, slab(1.0, 0.25, 1.0)));
    rig.fill([20, 4, 0], [20, 9, 9], WATER);
    let held = (weighing(1.0, slab(2.0, 0.5, 0.5)), LockedAxes { translation: [true; 3], rotation: [true; 3] });
    let across = rig.spawn([20.2, 6.0, 5.0], held);
    rig.settle();
    assert_near(rig.at(between).y, -3.05, 0.005);
    assert_eq!(rig.of::<Submerged>(between).material, Voxel(WATER));
    assert_near(rig.of::<Submerged>(across).fraction, 0.25, 1e-3);
}

#[test]
fn a_sleeper_afloat_costs_nothing_and_wakes_when_the_water_drains_or_changes() {
    type Change = fn(&mut Rig);
    let changes: [(Change, f64); 4] = [
        (|rig| rig.fill([-12, -2, -12], [11, -1, 11], AIR), -1.875),
        (|rig| rig.fill([-12, -8, -12], [11, -1, 11], AIR), -7.75),
        (|rig| define(rig, WATER, Block::fluid(500.0)), 0.0),
        (|rig| define(rig, WATER, Block::passable()), -7.75),
    ];
    for ((change, height), parking) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
        let mut rig = pool();
        rig.settings().set_parking(parking);
        let raft = rig.spawn([0.0, 1.0, 0.0], raft());
        rig.settle_long();
        assert_eq!((rig.stats().examined, rig.stats().bodies_parked), (0, usize::from(parking)));
        define(&mut rig, FERN, Block::slab());
        rig.run(1);
        assert!(rig.has::<Sleeping>(raft));
        change(&mut rig);
        rig.settle();
        assert_near(rig.at(raft).y, height, 0.01);
        assert_eq!(rig.has::<Submerged>(raft), height > -7.0);
    }
}

#[test]
fn events_tell_of_entering_and_leaving_once_each() {
    let mut rig = pool();
    rig.fill([-12, -1, -12], [11, -1, 11], OIL);
    rig.fill([-12, -4, -12], [11, -4, 11], SHALLOWS);
    let mut cursor = rig.world_mut().message_cursor::<FluidEvent>();
    let mut told = |rig: &mut Rig, ticks| {
        let mut events = Vec::new();
        for _ in 0..ticks {
            rig.step();
            events.extend(cursor.read(rig.world()).map(|event| (event.material.0, event.entered)));
        }
        events
    };
    let stone = rig.spawn([0.0, 2.0, 0.0], weighing(50.0, ball(0.15)));
    assert_eq!(told(&mut rig, 400), [(OIL, true), (OIL, false), (WATER, true)]);
    rig.teleport(stone, [30.0, 1.0, 0.0]);
    assert_eq!(told(&mut rig, 60), [(WATER, false)]);
    // Out of the water it has its own weight and mass again.
    rig.teleport(stone, [30.0, 50.0, 0.0]);
    rig.insert(stone, Velocity::ZERO);
    rig.run(60);
    assert_near(rig.of::<Velocity>(stone).linear.y, -9.81, 0.01);
    rig.teleport(stone, [0.0, -6.0, 0.0]);
    assert_eq!(told(&mut rig, 1), [(WATER, true)]);
    rig.remove::<PhysicsBody>(stone);
    assert_eq!(told(&mut rig, 1), [(WATER, false)]);
}

#[test]
fn a_light_body_leaves_no_added_mass_behind_and_its_own_force_still_acts() {
    let mut rig = pool();
    let balloon = rig.spawn([0.0, -6.0, 0.0], weighing(1.0, cube(0.5)));
    let towed =
        rig.spawn([5.0, 0.125, 5.0], (raft(), ExternalForce { force: Vec3::NEG_X * 500.0, torque: Vec3::ZERO }));
    for _ in 0..240 {
        rig.step();
        assert!(rig.of::<Velocity>(balloon).linear.length() < 6.0);
    }
    assert_near(rig.of::<Velocity>(towed).linear.x, -0.5, 0.01);
    rig.teleport(balloon, [30.0, 50.0, 0.0]);
    rig.run(1);
    rig.insert(balloon, (Velocity::ZERO, ExternalImpulse { impulse: Vec3::X, torque_impulse: Vec3::ZERO }));
    rig.run(1);
    assert_near(rig.of::<Velocity>(balloon).linear.x, 1.0, 1e-3);
}

#[test]
fn a_fluid_lifts_only_the_groups_that_it_meets() {
    let mut rig = pool();
    define(&mut rig, WATER, Block::fluid(1000.0).with_groups(u32::MAX, CAGED.memberships));
    let [lifted, sunk] = [(CAGED, -4.0), (FREE, 4.0)].map(|(groups, x)| rig.spawn([x, 1.0, 0.0], (raft(), groups)));
    rig.settle();
    assert!(rig.at(lifted).y > 0.1 && rig.at(sunk).y < -7.0 && !rig.has::<Submerged>(sunk));
}

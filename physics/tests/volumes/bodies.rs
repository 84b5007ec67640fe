//! A volume as a body: its mass, its blocks, its edits, and what rides on it.

use esker_physics::gravity::GravitySource;
use esker_physics::movement::Footing;

use crate::scene::*;

/// Its mass and its inertia about each axis, from what blows do to it.
fn weigh(rig: &mut Rig, body: Entity) -> (f32, Vec3) {
    let mut strike = |blow: ExternalImpulse| {
        rig.insert(body, (Velocity::ZERO, blow));
        rig.sync();
        rig.of::<Velocity>(body)
    };
    let mass = strike(ExternalImpulse::linear(Vec3::X)).linear.x.recip();
    (
        mass,
        Vec3::AXES
            .map(|axis| {
                strike(ExternalImpulse { torque_impulse: axis, ..Default::default() }).angular.dot(axis).recip()
            })
            .into(),
    )
}

#[test]
fn a_block_has_the_mass_and_inertia_of_that_box_whichever_way_it_lies() {
    for size in [[1, 8, 8], [8, 1, 8], [8, 8, 1], [40, 2, 2], [3, 3, 3], [2, 5, 70]] {
        let mut rig = Rig::weightless().with_blocks();
        let body = rig.spawn([0.0; 3], loose(block(0.25, size, WOOD)));
        let sides = UVec3::from(size).as_vec3() * 0.25;
        let (mass, squares) = (500.0 * sides.element_product(), sides * sides);
        let (found, inertia) = weigh(&mut rig, body);
        assert_near(found / mass, 1.0, 1e-3);
        assert!((inertia / ((squares.element_sum() - squares) * mass / 12.0)).abs_diff_eq(Vec3::ONE, 1e-3), "{size:?}");
    }
}

#[test]
fn a_game_can_ask_for_the_mass_and_the_centre_that_blows_find() {
    let mut rig = Rig::weightless().with_blocks();
    let beam = rig.spawn([0.0; 3], loose(built(1.0, &[([-3, 0, 0], [-1, 0, 0], WOOD)])));
    for (mass, middle) in [(1500.0, -1.5), (1000.0, -1.0)] {
        assert_near(weigh(&mut rig, beam).0, mass, 1.0);
        let (handle, physics) = (rig.of::<RigidBodyHandle>(beam), rig.physics());
        assert_near(physics.body_mass(handle).unwrap(), mass, 0.01);
        assert!(physics.body_center_of_mass(handle).unwrap().abs_diff_eq(Vec3::new(middle, 0.5, 0.5), 1e-4));
        rig.carve(beam, [-3, 0, 0], [-3, 0, 0], Voxel::AIR);
        rig.sync();
    }
    rig.insert(beam, PhysicsBody::fixed(PhysicsShape::Voxels));
    rig.sync();
    assert_eq!(rig.physics().body_mass(rig.of(beam)), None);
}

#[test]
fn mass_follows_edits_shapes_and_redefinitions_and_the_body_turns_about_its_centre() {
    let mut rig = Rig::weightless().with_blocks();
    let hammer = rig.spawn([0.0; 3], loose(built(1.0, &[([-3, 0, 0], [-1, 0, 0], WOOD)])));
    assert_near(weigh(&mut rig, hammer).0, 1500.0, 1.0);
    rig.carve(hammer, [0, 0, 0], [0, 0, 0], IRON);
    rig.carve(hammer, [-3, 0, 0], [-3, 0, 0], SLAB);
    assert_near(weigh(&mut rig, hammer).0, 9500.0, 2.0);
    rig.define(IRON, Block::cube().with_density(2500.0));
    assert_near(weigh(&mut rig, hammer).0, 4000.0, 2.0);
    let center = Vec3::new(-2.5 - 1.5 - 0.5 + 2.5, 0.25 + 0.5 + 0.5 + 2.5, 4.0) / 8.0;
    rig.insert(hammer, Velocity { linear: Vec3::ZERO, angular: Vec3::Z * 2.0 });
    rig.run(45);
    assert!(rig.placed(hammer, center).distance(center.as_dvec3()) < 0.005 && rig.at(hammer).length() > 0.3);
}

#[test]
fn building_on_a_spinning_body_moves_none_of_its_voxels() {
    let [plain, built_on] = [false, true].map(|builds| {
        let mut rig = Rig::weightless().with_blocks();
        let ship =
            rig.spawn([0.0; 3], (loose(block(1.0, [4, 1, 1], WOOD)), Velocity { linear: Vec3::X, angular: Vec3::Y }));
        rig.run(10);
        if builds {
            rig.carve(ship, [-40, 0, 0], [-1, 0, 0], WOOD);
        }
        rig.run(1);
        rig.at(ship)
    });
    assert!(plain.distance(built_on) < 0.005, "{plain} {built_on}");
}

#[test]
fn an_edit_of_a_level_wakes_only_what_is_beside_it_and_costs_the_same_in_any_level() {
    parked_or_not(|mut rig| {
        let level = rig.spawn([0.0, 5.0, 0.0], fixed(built(0.25, &[([-80, -1, -80], [79, -1, 79], STONE)])));
        let [near, far] = [0.5, 5.0].map(|x| rig.spawn([x, 5.4, 0.5], chest()));
        rig.settle_long();
        rig.collisions.clear();
        rig.carve(level, [40, 0, 40], [42, 3, 42], STONE);
        rig.run(1);
        assert_eq!((rig.stats().bodies_awake, rig.collisions.len()), (0, 0));
        assert!(rig.stats().examined < 4);
        rig.carve(level, [-1, -1, -1], [4, -1, 4], Voxel::AIR);
        rig.run(1);
        assert_eq!([near, far].map(|body| rig.has::<Sleeping>(body)), [false, true]);
        rig.settle();
        assert_near(rig.at(near).y, 0.4, 0.01);
        // This is past the room that its colliders have.
        rig.carve(level, [80, -1, 0], [140, -1, 9], STONE);
        let beyond = rig.spawn([34.0, 6.0, 1.0], chest());
        rig.settle();
        assert!([far, beyond].iter().all(|body| (rig.at(*body).y - 5.4).abs() < 0.01));
    });
}

#[test]
fn blocks_give_a_volume_their_shapes_surfaces_and_groups() {
    let mut rig = Rig::floor().with_blocks();
    let strips =
        [(0, SLAB), (4, VINE), (8, BARS), (12, ICE), (16, STONE)].map(|(z, it)| ([0, 0, z], [29, 0, z + 3], it));
    rig.spawn([0.0, 3.0, 0.0], fixed(built(1.0, &strips)));
    let mut drop = |z: f64, groups: u32| {
        rig.spawn([1.0, 4.5, z], (chest(), CollisionGroups::new(groups, u32::MAX), moving(3.0, 0.0, 0.0)))
    };
    let bodies = [drop(2.0, 1), drop(6.0, 1), drop(9.0, 1), drop(11.0, 2), drop(14.0, 1), drop(18.0, 1)];
    rig.run(200);
    bodies.into_iter().zip([3.9, 0.4, 4.4, 0.4, 4.4, 4.4]).for_each(|(body, y)| assert_near(rig.at(body).y, y, 0.02));
    assert!(rig.at(bodies[4]).x > 10.5 && rig.at(bodies[5]).x < 4.0);

    let puck = rig.spawn(
        [-30.0, 0.0, -9.0],
        (loose(built(0.2, &[([0, 0, 0], [4, 0, 4], ICE), ([0, 1, 0], [4, 1, 4], STONE)])), moving(3.0, 0.0, 0.0)),
    );
    rig.run(120);
    assert_near(rig.at(puck).x, -24.0, 0.05);
}

#[test]
fn wood_floats_half_under_and_iron_sinks() {
    let mut rig = Rig::floor().with_blocks();
    rig.fill([-13, -9, -13], [12, -1, 12], STONE.0);
    rig.fill([-12, -8, -12], [11, -1, 11], WATER.0);
    let raft = built(0.1, &[([0, 0, 0], [39, 3, 39], WOOD), ([10, 0, 10], [29, 3, 29], Voxel::AIR)]);
    let [raft, anchor] =
        [(0.0, raft), (-6.0, block(0.5, [2, 1, 2], IRON))].map(|(x, it)| rig.spawn([x, 0.5, 0.0], loose(it)));
    rig.settle();
    assert_near(rig.placed(raft, Vec3::new(2.0, 0.2, 2.0)).y, 0.0, 0.01);
    assert_near(rig.of::<Submerged>(raft).fraction, 0.5, 0.02);
    assert_near(rig.at(anchor).y, -8.0, 0.02);
}

#[test]
fn a_source_pulls_at_the_centre_of_mass_and_a_joint_holds() {
    let mut rig = Rig::weightless();
    rig.spawn([20.0, 0.0, 0.0], GravitySource::uniform(Vec3::NEG_Y * 5.0, Vec3::splat(8.0)));
    let far_from_its_origin = || loose(built(1.0, &[([20, 0, 0], [20, 0, 0], STONE)]));
    let [free, hung] = [-3.0, 3.0].map(|z| rig.spawn([0.0, 0.0, z], far_from_its_origin()));
    let hook = rig.spawn([20.5, 1.5, 3.5], PhysicsBody::fixed(ball(0.1)));
    rig.insert(
        hook,
        Joint::new(hook, hung, JointKind::Rope { length: 1.0 }).with_anchors(Vec3::ZERO, Vec3::new(20.5, 1.0, 0.5)),
    );
    rig.run(60);
    assert_near(rig.at(free).y, -2.5, 0.05);
    assert_near(rig.at(hung).y, -0.5, 0.02);
}

#[test]
fn a_character_rides_walks_and_climbs_on_a_ship_that_flies_and_turns() {
    for body_type in [PhysicsBodyType::KinematicVelocityBased, PhysicsBodyType::Dynamic] {
        let mut rig = Rig::empty();
        let deck = built(
            0.25,
            &[
                ([-40, -4, -20], [39, -1, 19], STONE),
                ([12, 0, -20], [39, 0, 19], STONE),
                ([32, 1, -20], [33, 12, 19], STONE),
            ],
        );
        let ship = rig.spawn([0.0; 3], (PhysicsBody::new(body_type, PhysicsShape::Voxels), deck, GravityScale(0.0)));
        let sailor =
            rig.spawn([-4.0, 0.92, 0.0], (PhysicsBody::kinematic(capsule(0.5, 0.4)), CharacterController::default()));
        rig.run(10);
        let aboard = |rig: &Rig| rig.of::<Rotation>(ship).0.inverse() * (rig.at(sailor) - rig.at(ship)).as_vec3();
        for tick in 0..500 {
            let speed = (tick as f32 / 60.0).min(1.0);
            rig.insert(ship, Velocity { linear: Vec3::new(6.0, 1.0, 0.0) * speed, angular: Vec3::Y * 0.4 * speed });
            rig.edit_of::<CharacterController>(sailor).walk =
                rig.of::<Rotation>(ship).0 * Vec3::X * if tick < 200 { 0.0 } else { 3.0 };
            rig.step();
            assert!(
                tick != 199 || aboard(&rig).distance(Vec3::new(-4.0, 0.91, 0.0)) < 0.1,
                "{body_type:?}: {}",
                aboard(&rig)
            );
        }
        assert!(aboard(&rig).distance(Vec3::new(7.59, 1.16, 0.0)) < 0.15, "{body_type:?}: {}", aboard(&rig));
        assert_eq!(rig.of::<CharacterState>(sailor).footing, Some(Footing::Body(ship)));
    }
}

#[test]
fn a_character_climbs_the_vines_of_a_volume() {
    let mut rig = Rig::floor().with_blocks();
    rig.spawn([0.0; 3], fixed(built(0.5, &[([4, 0, -2], [15, 7, 1], STONE), ([3, 0, -2], [3, 7, 1], VINE)])));
    let climber = rig.spawn(
        [0.0, 0.92, 0.0],
        (PhysicsBody::kinematic(capsule(0.5, 0.4)), CharacterController::walking(Vec3::X * 2.0)),
    );
    rig.run(260);
    assert_near(rig.at(climber).y, 4.91, 0.02);
}

#[test]
fn a_body_inside_a_level_is_buried_until_it_is_dug_out_or_the_level_goes() {
    for digs in [false, true] {
        let mut rig = Rig::floor();
        let level = rig.spawn([0.0, 2.0, 0.0], fixed(block(0.5, [20, 20, 20], STONE)));
        let body = rig.spawn([5.0, 7.0, 5.0], chest());
        rig.run(10);
        assert!(rig.has::<Buried>(body));
        if digs {
            rig.carve(level, [8, 0, 8], [11, 11, 11], Voxel::AIR)
        } else {
            rig.despawn(level)
        }
        rig.settle();
        assert_near(rig.at(body).y, 0.4, 0.01);
    }
}

#[test]
fn a_hoop_round_a_pillar_is_not_buried_though_its_centre_is_in_rock() {
    let mut rig = Rig::floor();
    rig.fill([0, 0, 0], [0, 5, 0], 1);
    let hoop = rig.spawn(
        [0.0, 4.0, 0.0],
        loose(built(0.5, &[([-2, 0, -2], [3, 0, 3], STONE), ([-1, 0, -1], [2, 0, 2], Voxel::AIR)])),
    );
    rig.settle();
    assert_near(rig.at(hoop).y, 0.0, 0.01);
}

#[test]
fn a_volume_that_drifts_or_swings_slowly_stays_awake() {
    let mut rig = Rig::weightless();
    let drifter = rig.spawn([0.0; 3], (loose(block(0.1, [3; 3], STONE)), moving(0.11, 0.0, 0.0)));
    rig.run(300);
    assert_near(rig.at(drifter).x, 0.55, 0.01);

    let mut rig = Rig::empty();
    let hook = rig.spawn([0.0, 1.0, 0.0], PhysicsBody::fixed(ball(0.01)));
    let bob = rig.spawn([0.0; 3], (loose(built(0.1, &[([-1; 3], [0; 3], STONE)])), moving(0.35, 0.0, 0.0)));
    rig.insert(hook, Joint::new(hook, bob, JointKind::Spherical).with_anchors(Vec3::ZERO, Vec3::Y));
    rig.run(300);
    assert!(!rig.has::<Sleeping>(bob));
}

//! Contacts with blocks that are shaped, passable, in groups or slippery.

use crate::scene::*;

#[test]
fn bodies_rest_on_a_blocks_boxes_and_fall_through_what_is_passable() {
    for shape in [cube(0.2), ball(0.2), capsule(0.001, 0.199)] {
        let mut rig = land();
        let places = [(SLAB, 0.5, 0.5), (STAIRS, 0.25, 0.5), (STAIRS, 0.75, 1.0), (FERN, 0.5, 0.0), (VINE, 0.5, 0.0)];
        let bodies = Vec::from_iter(places.into_iter().zip(0..).map(|((material, x, top), z)| {
            rig.set([0, 0, 2 * z], material);
            (rig.spawn([x, 3.0, 2.0 * z as f64 + 0.5], PhysicsBody::dynamic(shape.clone())), top)
        }));
        rig.settle_long();
        for (body, top) in bodies {
            assert_near(rig.at(body).y, top + 0.2, 0.01);
            assert!(!rig.has::<Buried>(body));
        }
    }
}

#[test]
fn slabs_and_stairs_have_no_seams_within_a_chunk_or_between_two() {
    for shape in [cube(0.2), ball(0.2), capsule(0.001, 0.199)] {
        let mut rig = land();
        // A lane at half height over slabs and the lower steps, and one at full height over cubes and the upper steps.
        for z in -36..36 {
            rig.set([-1, 0, z], [SLAB, STAIRS, SLAB][z.rem_euclid(3) as usize]);
            rig.set([4, 0, z], [STONE, STAIRS, STAIRS][z.rem_euclid(3) as usize]);
        }
        let lanes = [(-0.76, 0.7), (4.76, 1.2)];
        let sliders = lanes.map(|(x, y)| rig.spawn([x, y, -35.0], (slippery(shape.clone()), moving(0.0, 0.0, 7.0))));
        for _ in 0..590 {
            rig.step();
            for (slider, (x, y)) in sliders.into_iter().zip(lanes) {
                assert!(
                    rig.at(slider).with_z(0.0).distance(DVec3::new(x, y, 0.0)) < 0.01,
                    "{shape:?} at {}",
                    rig.at(slider)
                );
                assert_near(rig.of::<Velocity>(slider).linear.z, 7.0, 0.02);
            }
        }
    }
}

#[test]
fn a_fast_body_does_not_pass_a_thin_plate() {
    for speed in [20.0, 100.0, 350.0] {
        let mut rig = land();
        rig.fill([5, 0, -3], [5, 9, 3], LADDER);
        let shots = [(ball(0.05), -1.3), (cube(0.1), 1.0)];
        let shots =
            shots.map(|(shape, z)| rig.spawn([0.3, 5.0, z], (PhysicsBody::dynamic(shape), moving(speed, 0.0, 0.0))));
        rig.run(60);
        assert!(shots.iter().all(|&shot| rig.at(shot).x < 5.875), "at {speed} m/s");
    }
}

#[test]
fn only_what_is_in_a_blocks_solid_part_is_buried() {
    let mut rig = land();
    let cases = [
        (SLAB, 0.25, FREE, true),
        (SLAB, 0.75, FREE, false),
        (FERN, 0.5, FREE, false),
        (BARS, 0.5, CAGED, true),
        (BARS, 0.5, FREE, false),
    ];
    for ((material, y, groups, buried), x) in cases.into_iter().zip(0..) {
        rig.fill([4 * x - 1, 0, -1], [4 * x + 1, 0, 1], material);
        let body = rig.spawn([4.0 * x as f64 + 0.5, y, 0.5], (PhysicsBody::dynamic(ball(0.1)), groups));
        rig.run(5);
        assert_eq!(rig.has::<Buried>(body), buried, "in {material} at {y}");
    }
}

#[test]
fn a_block_stops_only_the_groups_that_it_meets() {
    let mut rig = land();
    rig.fill([-3, 2, -3], [2, 2, 2], BARS);
    let [caged, free] = [(CAGED, -1.0), (FREE, 1.0)].map(|(groups, x)| rig.spawn([x, 30.0, 0.0], (chest(), groups)));
    rig.settle_long();
    assert_near(rig.at(caged).y, 3.4, 0.01);
    assert_near(rig.at(free).y, 0.4, 0.01);

    // Another layer comes and goes in the same chunk, and a snapshot spans that.
    let snapshot = rig.snapshot();
    rig.set([-9, 5, 9], STONE);
    rig.set([-9, 5, -9], STONE);
    rig.run(30);
    assert!(rig.has::<Sleeping>(caged) && rig.collisions.is_empty());
    rig.restore(&snapshot).unwrap();
    define(&mut rig, BARS, Block::cube().with_groups(u32::MAX, FREE.memberships));
    rig.settle();
    assert_near(rig.at(caged).y, 0.4, 0.01);
}

#[test]
fn a_redefinition_moves_the_sleepers_on_that_block_and_no_others() {
    for parking in [false, true] {
        let mut rig = land();
        rig.settings().set_parking(parking);
        rig.set([0, 0, 0], 20);
        rig.set([5, 0, 0], SLAB);
        let [on_it, beside] = [0.5, 5.5].map(|x| rig.spawn([x, 2.0, 0.5], chest()));
        rig.set([-20, 0, -20], STAIRS);
        rig.settle_long();
        define(&mut rig, 20, Block::cube().transparent());
        rig.run(1);
        assert_eq!((rig.stats().chunks_rebuilt, rig.stats().bodies_awake), (0, 0));
        for (block, top) in [(Block::slab(), 0.5), (Block::passable(), 0.0)] {
            define(&mut rig, 20, block);
            rig.run(1);
            assert!(rig.stats().chunks_rebuilt >= 1 && rig.has::<Sleeping>(beside));
            rig.settle_long();
            assert_near(rig.at(on_it).y, top + 0.4, 0.01);
        }
        define(&mut rig, 20, Block::cube());
        rig.run(1);
        assert!(rig.has::<Buried>(on_it));
    }
}

#[test]
fn a_block_has_its_own_surface_unless_voxel_surfaces_says_otherwise() {
    let speed_left = |block: Block, surface: Option<Surface>| {
        let mut rig = land();
        rig.fill([-5, 0, -2], [20, 0, 2], SLAB);
        define(&mut rig, SLAB, block);
        surface
            .into_iter()
            .for_each(|surface| rig.world_mut().resource_mut::<VoxelSurfaces>().set(Voxel(SLAB), surface).unwrap());
        let puck = rig.spawn([0.0, 0.9, 0.0], (chest(), moving(4.0, 0.0, 0.0)));
        rig.run(90);
        rig.of::<Velocity>(puck).linear.x
    };
    let icy = || Block::slab().with_surface(0.0, 0.0);
    assert_near(speed_left(icy(), None), 4.0, 0.01);
    assert_near(speed_left(Block::slab(), None), 0.0, 0.01);
    assert_near(speed_left(icy(), Some(Surface::TERRAIN)), 0.0, 0.01);
    assert_near(speed_left(Block::slab(), Some(Surface::new(0.0, 0.0))), 4.0, 0.01);
}

#[test]
fn the_audit_sees_a_definition_that_physics_has_yet_to_take_in() {
    let mut rig = land();
    rig.set([0, 0, 0], SLAB);
    rig.run(1);
    define(&mut rig, SLAB, Block::stairs());
    assert!(!rig.audit().is_clean());
    rig.run(1);
}

#[test]
fn a_chunk_of_water_or_ferns_has_no_collider() {
    let mut rig = land();
    rig.run(1);
    let before = rig.counts();
    rig.fill([0, 0, 0], [63, 31, 31], WATER);
    rig.fill([0, 0, 0], [3, 3, 3], FERN);
    rig.run(1);
    assert_eq!(rig.counts(), before);
}

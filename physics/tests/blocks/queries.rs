//! Rays, casts and overlaps among blocks.

use crate::scene::*;

#[test]
fn a_query_finds_fluids_passable_blocks_and_groups_only_if_its_filter_asks() {
    // The far row is beyond the distance that a ray walks before it asks the broad phase.
    for start in [0, 300] {
        let mut rig = land();
        for (material, x) in [WATER, FERN, BARS, STONE].into_iter().zip(1..) {
            rig.set([start + 3 * x, 2, 0], material);
        }
        rig.run(1);
        let (plain, from) = (HitFilter::default().with_groups(FREE), rig.point([0.5, 2.5, 0.5]));
        let filters =
            [plain.with_fluids().with_passable_blocks(), plain.with_passable_blocks(), plain.with_groups(CAGED), plain];
        for ((filter, material), x) in filters.into_iter().zip([WATER, FERN, BARS, STONE]).zip(1..) {
            let (physics, face) = (rig.physics(), (start + 3 * x) as f64);
            let ray = physics.cast_ray(from, Vec3::X, 400.0, filter).unwrap();
            let cast = physics.cast_shape(&ball(0.25), from, Quat::IDENTITY, Vec3::X, 400.0, filter).unwrap();
            for (hit, short) in [(ray, 0.5), (cast, 0.75)] {
                assert_eq!(hit.voxel.map(|voxel| (voxel.material.0, voxel.face)), Some((material, Face::NegX)));
                assert_near(hit.distance, face - short, 0.002);
            }
            let overlaps =
                |filter| physics.overlaps(&ball(0.25), rig.point([face, 2.5, 0.5]), Quat::IDENTITY, filter).len();
            assert_eq!([overlaps(filter), overlaps(plain)], [1, usize::from(material == STONE)]);
        }
    }
}

#[test]
fn a_ray_finds_the_surface_of_a_fluid_which_rises_under_more_of_it_in_the_next_chunk() {
    let mut rig = land();
    rig.set([0, 31, 0], SHALLOWS);
    let hit = |rig: &mut Rig, from, direction| {
        rig.run(1);
        rig.physics()
            .cast_ray(rig.point(from), direction, 9.0, HitFilter::default().with_fluids())
            .map(|hit| hit.distance)
    };
    assert_eq!(
        [hit(&mut rig, [0.5, 35.0, 0.5], Vec3::NEG_Y), hit(&mut rig, [-2.0, 31.75, 0.5], Vec3::X)],
        [Some(3.5), None]
    );
    rig.set([0, 32, 0], SHALLOWS);
    assert_eq!(
        [hit(&mut rig, [0.5, 35.0, 0.5], Vec3::NEG_Y), hit(&mut rig, [-2.0, 31.75, 0.5], Vec3::X)],
        [Some(2.5), Some(2.0)]
    );
}

#[test]
fn casts_and_overlaps_follow_the_steps_of_stairs() {
    let mut rig = land();
    rig.set([0, 0, 0], STAIRS);
    rig.run(1);
    for (x, top) in [(0.2, 0.5), (0.8, 1.0)] {
        let cast = rig.physics().cast_shape(
            &cube(0.1),
            rig.point([x, 3.0, 0.5]),
            Quat::IDENTITY,
            Vec3::NEG_Y,
            9.0,
            HitFilter::default(),
        );
        assert_near(cast.unwrap().distance, 2.9 - top, 0.002);
        assert_eq!(cast.unwrap().voxel.unwrap().position, VoxelPos::new(0, 0, 0));
        let found = rig.physics().overlaps(&ball(0.1), rig.point([x, 0.75, 0.5]), Quat::IDENTITY, HitFilter::default());
        assert_eq!(found.is_empty(), top < 0.75);
    }
}

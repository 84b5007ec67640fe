//! Ray casts, shape casts, overlaps and outlines.

use esker_physics::queries::RayQuery;

use crate::rig::*;

fn ray(rig: &Rig, from: [f64; 3], direction: Vec3, filter: HitFilter) -> Option<Hit> {
    rig.physics().cast_ray(rig.point(from), direction, 100.0, filter)
}

#[test]
fn a_terrain_hit_gives_the_voxel_its_face_and_its_material_anywhere_in_the_world() {
    for x in [0, -1_000_000_000_000_000] {
        let mut rig = Rig::empty();
        rig.base = VoxelPos::new(x, 0, 0);
        rig.spawn([0.0; 3], Anchor);
        rig.set([-1, 31, 0], 7);
        rig.run(1);
        for face in Face::ALL {
            let normal = face.normal().as_vec3();
            let from = (DVec3::new(-0.4, 31.6, 0.3) + normal.as_dvec3() * 10.0).to_array();
            let swept = rig.physics().cast_shape(
                &ball(0.2),
                rig.point(from),
                Quat::IDENTITY,
                -normal,
                20.0,
                HitFilter::default(),
            );
            let [by_ray, by_shape] = [ray(&rig, from, -normal * 3.0, HitFilter::default()), swept].map(Option::unwrap);
            assert_near(by_ray.distance - by_shape.distance, 0.2, 0.005);
            for hit in [by_ray, by_shape] {
                let voxel = hit.voxel.unwrap();
                assert_eq!(
                    (hit.entity, voxel.position, voxel.face, voxel.material),
                    (rig.chunk([-1, 31, 0]), rig.cell([-1, 31, 0]), face, Voxel(7))
                );
                assert!(
                    hit.normal.abs_diff_eq(normal, 0.02)
                        && voxel.adjacent() == voxel.position.checked_offset(face.normal()).unwrap()
                );
            }
        }
    }
}

#[test]
fn rays_find_the_same_voxel_as_a_walk_through_the_grid() {
    let (mut rig, mut dice) = (Rig::empty(), Dice(5));
    for _ in 0..60 {
        let at = dice.vector(30.0).as_i64vec3();
        rig.edit(VoxelEdit::sphere(VoxelPos::new(at.x, at.y, at.z), dice.between(1.0, 8.0), Voxel(1)));
    }
    rig.run(1);
    let mut hits = 0;
    for case in 0..1000 {
        let (mut from, mut direction) = (dice.vector(40.0), dice.vector(1.0).normalize());
        if case % 2 == 0 {
            (from, direction) = (from.round() + 0.5, dice.pick(&Face::ALL).normal().as_vec3());
        }
        let from = rig.point(from.as_dvec3().to_array());
        let solid_at =
            |distance: f32| rig.voxel(from.offset_by((direction * distance).as_dvec3()).voxel().unwrap()).is_solid();
        let walked = (1..3000).map(|step| step as f32 * 0.02).find(|distance| solid_at(*distance));
        let hit = rig.physics().cast_ray(from, direction, 60.0, HitFilter::default());
        // The walk can step over a corner that the ray clips, so the ray may stop sooner but never later.
        assert!(
            walked.is_none_or(|walked| hit.is_some_and(|hit| hit.distance < walked + 0.05)),
            "{from:?} {direction}"
        );
        assert!(hit.is_none_or(|hit| rig.voxel(hit.voxel.unwrap().position).is_solid()));
        hits += usize::from(hit.is_some());
    }
    assert!(hits > 150);
}

#[derive(Resource, Default)]
struct Sighted(Vec<Option<Entity>>);

#[test]
fn queries_see_this_ticks_edits_and_spawns() {
    let mut rig = Rig::empty();
    rig.world_mut().init_resource::<Sighted>();
    rig.add_systems(Stage::AfterPhysics, |physics: Res<PhysicsWorld>, mut sighted: ResMut<Sighted>| {
        sighted.0.push(
            physics
                .cast_ray(WorldPos::from_meters(0.5, 20.0, 0.5), Vec3::NEG_Y, f32::INFINITY, HitFilter::default())
                .map(|hit| hit.entity),
        );
    });
    rig.set([0, 0, 0], 1);
    rig.run(1);
    let lid = rig.spawn([0.5, 5.0, 0.5], PhysicsBody::fixed(cube(1.0)));
    rig.run(1);
    let chunk = rig.chunk([0, 0, 0]);
    rig.despawn(lid);
    rig.set([0, 0, 0], 0);
    rig.run(1);
    assert_eq!(rig.world().resource::<Sighted>().0, [Some(chunk), Some(lid), None]);
}

#[test]
fn filters_choose_what_is_found() {
    let mut rig = Rig::floor();
    let sensor = rig.spawn([5.0, 8.0, 5.0], (PhysicsBody::fixed(cube(0.5)), Sensor));
    let upper = rig.spawn([5.0, 6.0, 5.0], (PhysicsBody::fixed(cube(0.5)), CollisionGroups::new(0b10, u32::MAX)));
    let lower = rig.spawn([5.0, 4.0, 5.0], PhysicsBody::fixed(cube(0.5)));
    rig.run(1);
    let all = HitFilter::default();
    let cases = [
        (all, upper),
        (all.with_sensors(), sensor),
        (all.excluding(upper), lower),
        (all.with_groups(CollisionGroups::new(1, 1)), lower),
        (all.without_bodies(), rig.chunk([5, -1, 5])),
    ];
    for (filter, expected) in cases {
        assert_eq!(ray(&rig, [5.0, 20.0, 5.0], Vec3::NEG_Y, filter).map(|hit| hit.entity), Some(expected));
    }
    assert_eq!(ray(&rig, [9.0, 20.0, 9.0], Vec3::NEG_Y, all.without_terrain()), None);
}

#[test]
fn deep_rock_is_solid_to_queries() {
    let mut rig = Rig::empty();
    rig.fill([-32, -32, -32], [63, 63, 63], 4);
    rig.run(1);
    let hit = ray(&rig, [16.5; 3], Vec3::X, HitFilter::default()).unwrap();
    assert_eq!((hit.distance, hit.voxel.unwrap().position), (0.0, VoxelPos::new(16, 16, 16)));
    let overlaps = |at| rig.physics().overlaps(&cube(0.4), rig.point(at), Quat::IDENTITY, HitFilter::default());
    assert_eq!(
        (overlaps([16.5; 3]), overlaps([5.0, 64.5, 5.0]), overlaps([5.0, 64.3, 5.0]).len()),
        (vec![rig.chunk([16; 3])], vec![], 1)
    );
}

#[test]
fn a_query_with_an_invalid_argument_finds_nothing() {
    let mut rig = Rig::floor();
    rig.run(1);
    let (physics, from, all) = (rig.physics(), rig.point([0.0, 5.0, 0.0]), HitFilter::default());
    assert!(physics.cast_ray(from, Vec3::NEG_Y, 9.0, all).is_some());
    for (from, direction, distance) in [
        (from, Vec3::ZERO, 9.0),
        (from, Vec3::NAN, 9.0),
        (from, Vec3::NEG_Y, f32::NAN),
        (WorldPos::new(i128::MAX, 0, 0), Vec3::NEG_X, 9.0),
    ] {
        assert_eq!(physics.cast_ray(from, direction, distance, all), None);
        assert_eq!(physics.cast_shape(&ball(1.0), from, Quat::IDENTITY, direction, distance, all), None);
    }
    assert_eq!(physics.overlaps(&ball(f32::INFINITY), from, Quat::IDENTITY, all), []);
}

#[test]
fn outlines_trace_each_collider() {
    let mut rig = Rig::empty();
    rig.set([3, 3, 3], 1);
    let hull = PhysicsShape::ConvexHull { points: vec![Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z] };
    let [block, wedge, globe] = [(cube(0.5), 10.0), (hull, 15.0), (ball(2.0), 20.0)]
        .map(|(shape, x)| rig.spawn([x, 0.0, 0.0], PhysicsBody::fixed(shape)));
    rig.spawn([200.0, 0.0, 0.0], PhysicsBody::fixed(cube(0.5)));
    rig.run(1);
    let outlines = rig.physics().outlines(rig.point([10.0, 0.0, 0.0]), 30.0);
    let lines = |entity| &outlines.iter().find(|outline| outline.entity == entity).unwrap().lines;
    assert_eq!(
        (outlines.len(), lines(block).len(), lines(wedge).len(), lines(rig.chunk([3; 3])).len()),
        (4, 12, 6, 12)
    );
    assert!(lines(block).iter().flatten().all(|end| end.abs() == Vec3::splat(0.5)));
    assert!(lines(globe).iter().flatten().all(|end| (end.distance(Vec3::X * 10.0) - 2.0).abs() < 1e-3));
}

#[test]
fn a_ray_from_whole_numbers_gives_an_open_face_also_where_chunks_meet() {
    let mut rig = Rig::floor();
    rig.fill([0, 0, -3], [3, 2, 3], 1);
    rig.run(1);
    let mut dice = Dice(11);
    for _ in 0..2000 {
        let from = dice.vector(6.0).round().with_y(dice.pick(&[4.0, 6.0]));
        let direction = dice.vector(1.4).round().with_y(-1.0);
        let hit = ray(&rig, from.as_dvec3().to_array(), direction, HitFilter::default()).unwrap();
        let voxel = hit.voxel.unwrap();
        assert!(rig.voxel(voxel.position).is_solid() && !rig.voxel(voxel.adjacent()).is_solid(), "{from} {direction}");
        assert!(hit.normal == voxel.face.normal().as_vec3() && hit.normal.dot(direction) < 0.0);
        assert_eq!(hit.entity, rig.chunk([voxel.position.x, voxel.position.y, voxel.position.z]));
    }
    let along_floor = |direction| ray(&rig, [-5.0, 0.0, 0.0], direction, HitFilter::default());
    assert_eq!(along_floor(Vec3::NEG_X), None);
    assert_eq!(along_floor(Vec3::X).map(|hit| (hit.distance, hit.normal)), Some((5.0, Vec3::NEG_X)));
}

#[test]
fn a_ricochet_does_not_hit_what_it_leaves() {
    let mut rig = Rig::empty();
    rig.set([0, 0, 0], 1);
    let shapes = [cube(0.5), ball(0.5), capsule(0.3, 0.4)];
    for (shape, y) in shapes.into_iter().zip([10.5, 20.5, 30.5]) {
        rig.spawn([0.5, y, 0.5], (PhysicsBody::fixed(shape), Rotation(Quat::from_rotation_x(0.3))));
    }
    rig.run(1);
    let mut dice = Dice(2);
    for y in [0.5, 10.5, 20.5, 30.5] {
        for _ in 0..100 {
            let out = dice.vector(1.0).normalize();
            let from = rig.point((DVec3::new(0.5, y, 0.5) + out.as_dvec3() * 3.0).to_array());
            let cast = |from, direction| rig.physics().cast_ray(from, direction, 4.0, HitFilter::default());
            let hit = cast(from, -out).unwrap();
            assert_eq!([hit.normal, (-out).reflect(hit.normal)].map(|way| cast(hit.point, way)), [None; 2], "{hit:?}");
            assert!(cast(hit.point, -out).is_some_and(|again| again.distance < 0.005));
        }
    }
}

#[test]
fn a_resting_shape_that_is_cast_along_the_floor_meets_only_the_wall() {
    for shape in [capsule(0.5, 0.4), cube(0.4), ball(0.4)] {
        let mut rig = Rig::floor();
        rig.fill([6, 0, -5], [6, 3, 5], 1);
        let body = rig.spawn([-5.5, 2.0, 0.1], (PhysicsBody::dynamic(shape.clone()), LockedAxes::ROTATION));
        rig.settle();
        let (at, filter) = (rig.of::<WorldPos>(body), HitFilter::default().excluding(body));
        let cast = |direction| rig.physics().cast_shape(&shape, at, Quat::IDENTITY, direction, 20.0, filter);
        let wall = cast(Vec3::X).unwrap();
        assert_near(wall.distance, 11.1, 0.002);
        assert_eq!((wall.voxel.unwrap().face, wall.normal), (Face::NegX, Vec3::NEG_X));
        assert_eq!([Vec3::NEG_X, Vec3::Y, Vec3::Z].map(cast), [None; 3]);
        assert!(cast(Vec3::NEG_Y).is_some_and(|floor| floor.distance < 0.002 && floor.normal == Vec3::Y));
    }
}

#[test]
fn a_shape_that_leaves_or_grazes_a_face_misses_it_alike_on_all_six() {
    let mut rig = Rig::empty();
    // Eight chunks meet in the middle of the block.
    rig.fill([-2; 3], [1; 3], 1);
    rig.spawn([20.0, 0.0, 0.0], PhysicsBody::fixed(cube(2.0)));
    rig.run(1);
    for (middle, face) in [0.0, 20.0].into_iter().flat_map(|middle| Face::ALL.map(|face| (middle, face))) {
        let out = face.normal().as_vec3();
        let along = Vec3::new(out.y, out.z, out.x);
        for (shape, height) in [(ball(0.25), 0.25), (cube(0.25), 0.25), (capsule(0.25, 0.25), 0.25 + out.y.abs() / 4.0)]
        {
            let cast = |aside: f32, way| {
                let from = rig.point((Vec3::X * middle + out * (2.0 + height) + along * aside).as_dvec3().to_array());
                rig.physics().cast_shape(&shape, from, Quat::IDENTITY, way, 8.0, HitFilter::default())
            };
            let misses = [cast(0.0, out), cast(0.0, along), cast(0.0, out + along), cast(-4.0, along)];
            assert_eq!(misses, [None; 4], "{shape:?} on {face:?} at {middle}");
            assert!(cast(0.0, -out).is_some_and(|hit| hit.distance < 1e-3 && hit.normal.abs_diff_eq(out, 1e-4)));
        }
    }
}

#[test]
fn a_long_ray_finds_far_terrain_unless_it_is_outside_the_islands() {
    let mut rig = Rig::empty();
    [300, -3000].into_iter().for_each(|x| rig.set([x, 0, 0], 1));
    rig.run(1);
    let cast = |x, way| rig.physics().cast_ray(rig.point([x, 0.5, 0.5]), way, f32::INFINITY, HitFilter::default());
    assert_eq!(cast(0.0, Vec3::X).map(|hit| hit.distance), Some(300.0));
    assert_eq!(cast(-3010.0, Vec3::X).map(|hit| hit.distance), Some(3310.0));
    assert_eq!(cast(0.0, Vec3::NEG_X), None);
}

#[test]
fn a_search_leaves_out_a_list_and_what_a_predicate_refuses_and_names_the_collider() {
    let mut rig = Rig::floor();
    let [top, middle, bottom] = [8.0, 6.0, 4.0].map(|y| rig.spawn([5.0, y, 5.0], PhysicsBody::fixed(cube(0.5))));
    let arm = |x: f32| ExtraCollider::new(ball(0.3), Vec3::X * x);
    rig.insert(bottom, ExtraColliders(vec![arm(-2.0), arm(2.0)]));
    rig.run(1);
    let (all, chunk) = (rig.physics().search(HitFilter::default()), rig.chunk([5, -1, 5]));
    let (upper, everything) = ([top, middle], [top, middle, bottom, chunk]);
    let (not_top, only_chunk) = (|entity| entity != top, |entity| entity == chunk);
    for (search, expected) in [
        (all.excluding(&upper), Some(bottom)),
        (all.excluding(&everything), None),
        (all.matching(&not_top), Some(middle)),
        (all.matching(&only_chunk), Some(chunk)),
    ] {
        let from = rig.point([5.0, 20.0, 5.0]);
        assert_eq!(search.cast_ray(from, Vec3::NEG_Y, 50.0).map(|hit| hit.entity), expected);
        let swept = search.cast_shape(&ball(0.1), from, Quat::IDENTITY, Vec3::NEG_Y, 50.0);
        assert_eq!(swept.map(|hit| hit.entity), expected);
        let found = search.overlaps(&slab(0.1, 20.0, 0.1), rig.point([5.0, 0.0, 5.0]), Quat::IDENTITY);
        assert!(found.iter().all(|found| found.entity != top) && found.is_empty() == expected.is_none());
    }
    let collider_at =
        |x| all.excluding(&upper).cast_ray(rig.point([x, 9.0, 5.0]), Vec3::NEG_Y, 9.0).unwrap().extra_collider;
    assert_eq!([3.0, 5.0, 7.0].map(collider_at), [Some(0), None, Some(1)]);
    let found = all.overlaps(&slab(1.5, 0.1, 0.1), rig.point([6.0, 4.0, 5.0]), Quat::IDENTITY);
    assert_eq!(found.iter().map(|found| found.extra_collider).collect::<Vec<_>>(), [None, Some(1)]);
}

#[test]
fn a_batch_of_rays_gives_what_each_would_alone() {
    let (mut rig, mut dice) = (Rig::floor(), Dice(9));
    rig.spawn([0.0, 2.0, 0.0], PhysicsBody::fixed(ball(2.0)));
    rig.run(1);
    let ray = |_| RayQuery::new(rig.point(dice.vector(9.0).abs().as_dvec3().to_array()), dice.vector(1.0), 20.0);
    let rays: Vec<RayQuery> = (0..1000).map(ray).collect();
    let search = rig.physics().search(HitFilter::default());
    let alone: Vec<_> = rays.iter().map(|ray| search.cast_ray(ray.origin, ray.direction, ray.max_distance)).collect();
    assert!((300..700).contains(&alone.iter().flatten().count()));
    assert_eq!(search.cast_rays(&rays), alone);
}

#[test]
fn a_search_tells_unloaded_ground_from_air() {
    let mut rig = Rig::empty();
    rig.set([0, 40, 0], 1);
    rig.run(1);
    let cast = |rig: &Rig, x: f64, direction, distance| {
        let (search, streaming) = (rig.physics().search(HitFilter::default()), rig.world().resource::<Streaming>());
        let from = rig.point([x, 100.0, 0.5]);
        let by_ray = search.try_cast_ray(streaming, from, direction, distance);
        let by_shape = search.try_cast_shape(streaming, &ball(0.1), from, Quat::IDENTITY, direction, distance);
        let [by_ray, by_shape] =
            [by_ray, by_shape].map(|found| found.map(|hit| hit.is_some()).map_err(|unknown| unknown.pending));
        assert_eq!(by_ray, by_shape);
        by_ray
    };
    assert_eq!([0.5, 5.0].map(|x| cast(&rig, x, Vec3::NEG_Y, 200.0)), [Ok(true), Ok(false)]);
    assert_eq!(cast(&rig, 5.0, Vec3::Y, f32::INFINITY), Err(false));

    let mut streaming = rig.world_mut().resource_mut::<Streaming>();
    streaming.set_source(NoiseTerrain::new(1));
    streaming.set_budget(0);
    rig.run(1);
    assert_eq!(cast(&rig, 40.0, Vec3::NEG_Y, 200.0), Err(true));
    let (search, streaming) = (rig.physics().search(HitFilter::default()), rig.world().resource::<Streaming>());
    let unknown =
        search.try_overlaps(streaming, &ball(1.0), rig.point([40.0, -40.0, 5.0]), Quat::IDENTITY).unwrap_err();
    assert_eq!((unknown.chunk, unknown.distance), (ChunkCoord::new(1, -2, 0), 0.0));
}

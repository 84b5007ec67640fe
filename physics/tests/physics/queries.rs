//! Ray casts, shape casts, overlaps and outlines.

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

//! Positions relative to the camera.

use esker_voxel::prelude::*;

use crate::scene::Scene;

fn local(scene: &Scene, entity: Entity) -> Vec3 {
    scene.world.get::<LocalPos>(entity).unwrap().0
}

#[test]
fn it_is_right_after_the_first_tick_with_both_components_whichever_came_first() {
    let mut scene = Scene::new();
    let pos = WorldPos::from_meters(1.0, 2.0, 3.0);
    let (first, second) = (scene.world.spawn(pos).id(), scene.world.spawn(LocalPos::default()).id());
    scene.tick();
    assert!(scene.world.get::<LocalPos>(first).is_none());
    scene.world.entity_mut(first).insert(LocalPos::default());
    scene.world.entity_mut(second).insert(pos);
    scene.tick();
    assert_eq!([local(&scene, first), local(&scene, second)], [Vec3::new(1.0, 2.0, 3.0); 2]);

    scene.world.entity_mut(first).insert(LocalPos::default());
    scene.tick();
    assert_eq!(local(&scene, first), Vec3::new(1.0, 2.0, 3.0));
}

#[test]
fn only_what_moved_is_recomputed_until_the_camera_moves() {
    #[derive(Resource, Default)]
    struct Recomputed(usize);

    let mut scene = Scene::new();
    scene.world.insert_resource(Recomputed::default());
    let mut counter = Schedule::default();
    counter.add_systems(|changed: Query<&LocalPos, Changed<LocalPos>>, mut count: ResMut<Recomputed>| {
        count.0 = changed.iter().count();
    });
    let mut tick = |scene: &mut Scene| {
        scene.tick();
        counter.run(&mut scene.world);
        scene.world.resource::<Recomputed>().0
    };
    let entities = Vec::from_iter((0..100).map(|_| scene.world.spawn((WorldPos::ZERO, LocalPos::default())).id()));
    assert_eq!([tick(&mut scene), tick(&mut scene)], [100, 0]);

    scene.world.get_mut::<WorldPos>(entities[7]).unwrap().x = 2000;
    assert_eq!([tick(&mut scene), tick(&mut scene)], [1, 0]);
    scene.world.resource_mut::<CameraRes>().world_origin.x = 500;
    assert_eq!([tick(&mut scene), tick(&mut scene)], [100, 0]);
    assert_eq!((local(&scene, entities[7]).x, local(&scene, entities[8]).x), (1.5, -0.5));
}

#[test]
fn it_keeps_millimetres_far_from_zero_and_survives_overflow() {
    let mut scene = Scene::new();
    let far = WorldPos::from_meters(1e15, 0.0, 0.0);
    scene.world.insert_resource(CameraRes { world_origin: far });
    let near = scene.world.spawn((far.offset_by(DVec3::X * 0.001), LocalPos::default())).id();
    let lost = scene.world.spawn((WorldPos::new(i128::MIN, 0, 0), LocalPos::default())).id();
    scene.tick();
    assert_eq!(local(&scene, near), Vec3::X * 0.001);
    assert!(local(&scene, lost).x < -1e35);
}

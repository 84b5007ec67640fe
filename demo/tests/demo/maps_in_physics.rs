//! The active map in a whole simulation, with colliders and bodies.

use esker_physics::prelude::*;

use crate::command::*;

fn playing(folder: &Folder) -> Simulation {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<MapSettings>().load_in_step = true;
    sim.world_mut().trigger(LoadPrimaryMap::file(folder.path("map.tmx")));
    sim.tick();
    sim
}

fn counts(sim: &Simulation) -> [usize; 3] {
    [sim.world().resource::<ChunkIndex>().len(), sim.physics().body_count(), sim.physics().collider_count()]
}

#[test]
fn actors_are_bodies_that_stand_on_the_ground() {
    let mut sim = playing(&Folder::with_map(&block([40, 3, 4])));
    (0..60).for_each(|_| sim.tick());
    assert_eq!(counts(&sim), [2, 2, 4]);
    let world = sim.world_mut();
    let actors: Vec<_> = world
        .query_filtered::<(&WorldPos, &CharacterState), With<MapSpawned>>()
        .iter(world)
        .map(|(at, state)| (at.y, state.grounded))
        .collect();
    assert!(matches!(actors[..], [(3880..=3930, true), (3880..=3930, true)]), "{actors:?}");
}

#[test]
fn after_each_of_many_unloads_rapier_holds_nothing_of_the_map() {
    let folder = Folder::with_map(&block([40, 1, 2]));
    let mut sim = playing(&folder);
    for _ in 0..1000 {
        assert_eq!(counts(&sim), [2, 2, 4]);
        sim.world_mut().trigger(UnloadPrimaryMap);
        sim.tick();
        assert_eq!(counts(&sim), [0; 3]);
        sim.world_mut().trigger(LoadPrimaryMap::file(folder.path("map.tmx")));
        sim.tick();
    }
    assert!(sim.audit().is_clean());
}

#[test]
fn a_reload_lets_bodies_on_unchanged_chunks_sleep_and_drops_those_whose_ground_went() {
    let folder = Folder::with_map(&block([128, 1, 8]));
    let mut sim = playing(&folder);
    let body = PhysicsBody::dynamic(PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) });
    let [kept, dropped] =
        [16.0, 120.0].map(|x| sim.world_mut().spawn((WorldPos::from_meters(x, 1.5, 4.0), body.clone())).id());
    (0..240).for_each(|_| sim.tick());
    let rest = *sim.world().get::<WorldPos>(kept).unwrap();

    std::fs::write(folder.path("map.tmx"), block([100, 1, 8])).unwrap();
    sim.world_mut().trigger(ReloadPrimaryMap);
    sim.tick();
    assert!(sim.world().get::<Sleeping>(kept).is_some() && sim.audit().is_clean());
    (0..60).for_each(|_| sim.tick());
    assert_eq!(sim.world().get::<WorldPos>(kept), Some(&rest));
    assert!(sim.world().get::<WorldPos>(dropped).unwrap().y < -2000);
}

//! Entities are found from either side, and go together.

use bevy_ecs::prelude::*;
use bevy_esker::prelude::*;

use crate::game::{Game, STONE};

#[test]
fn each_entity_with_a_place_is_found_from_either_side() {
    let mut game = Game::with_floor();
    let (chest, chunk, rule) = (game.crate_at(4.0, 1.0, 4.0), game.chunk(0, -1, 0), game.theirs().spawn_empty().id());
    game.frame(0.0);
    for theirs in [chest, chunk] {
        let ours = game.link(theirs);
        assert_eq!(game.ours().get(ours), Some(&EskerEntity(theirs)));
    }
    assert_eq!(game.ours().resource::<Links>().get(rule), None);
}

#[test]
fn despawning_either_side_despawns_the_other_and_leaves_no_collider() {
    let mut game = Game::with_floor();
    let [first, second] = [2.0, 6.0].map(|x| game.crate_at(x, 1.0, 4.0));
    game.frames(2);
    let (kept, dropped) = (game.link(first), game.link(second));
    let hat = game.ours().spawn(ChildOf(kept)).id();
    game.theirs().despawn(first);
    game.ours().despawn(dropped);
    game.frames(1);
    assert!(!game.exists(kept) && !game.exists(hat) && !game.theirs().contains(second));
    assert_eq!((game.esker().physics().body_count(), game.count::<EskerEntity>()), (0, 1));
    assert!(game.esker().audit().is_clean());
}

#[test]
fn a_link_of_the_games_own_replaces_the_plugins_and_takes_its_meshes() {
    let mut game = Game::with_floor();
    let chunk = game.chunk(0, -1, 0);
    let (automatic, first) = (game.link(chunk), game.ours().spawn(EskerEntity(chunk)).id());
    game.frame(0.0);
    assert!(game.link(chunk) == first && !game.exists(automatic));
    let second = game.ours().spawn(EskerEntity(chunk)).id();
    game.frames(2);
    assert!(game.link(chunk) == second && game.exists(first) && game.ours().get::<EskerEntity>(first).is_none());
    assert_eq!((game.meshes(chunk).len(), game.count::<VoxelMesh>()), (1, 1));
}

#[test]
fn unlinking_keeps_both_and_inserting_the_same_link_again_changes_nothing() {
    let mut game = Game::with_floor();
    let chest = game.crate_at(4.0, 1.0, 4.0);
    let ours = game.ours().spawn(EskerEntity(chest)).id();
    game.frames(1);
    game.ours().entity_mut(ours).insert(EskerEntity(chest));
    game.frames(1);
    assert_eq!(game.link(chest), ours);
    game.ours().entity_mut(ours).remove::<EskerEntity>();
    game.frames(1);
    assert!(game.exists(ours) && game.link(chest) != ours);
}

#[test]
fn a_link_to_an_entity_with_no_place_or_to_one_that_is_gone_goes_with_it() {
    let mut game = Game::new();
    let [rule, gone] = [(); 2].map(|()| game.theirs().spawn_empty().id());
    let lifted = game.theirs().spawn(WorldPos::ZERO).id();
    game.theirs().despawn(gone);
    let ours = [rule, lifted, gone].map(|theirs| game.ours().spawn(EskerEntity(theirs)).id());
    game.frames(1);
    game.theirs().entity_mut(lifted).remove::<WorldPos>();
    game.frames(1);
    assert_eq!(ours.map(|it| game.exists(it)), [true, true, false]);
    game.theirs().despawn(rule);
    game.theirs().despawn(lifted);
    game.frames(1);
    assert_eq!(game.count::<EskerEntity>(), 0);
}

#[test]
fn despawning_a_chunks_mirror_leaves_the_terrain_and_draws_it_again() {
    let mut game = Game::with_floor();
    let chunk = game.chunk(0, -1, 0);
    let ours = game.link(chunk);
    game.ours().despawn(ours);
    game.frames(1);
    assert_eq!((game.esker().voxel(VoxelPos::new(0, -1, 0)), game.meshes(chunk).len()), (STONE, 1));
}

#[test]
fn an_entity_that_a_restore_gives_to_something_else_gets_a_new_mirror() {
    let mut game = Game::with_floor();
    let before = game.esker().snapshot();
    let first = game.crate_at(4.0, 1.0, 4.0);
    game.frames(1);
    let old = game.link(first);
    game.esker().restore(&before).unwrap();
    let second = game.crate_at(9.0, 1.0, 4.0);
    game.frames(2);
    assert_eq!(first, second);
    assert!(!game.exists(old) && game.drawn_at(second).x == 9.0);
}

#[test]
fn another_simulation_clears_the_mirror_however_it_is_put_in() {
    let mut game = Game::with_floor();
    let chest = game.crate_at(4.0, 1.0, 4.0);
    game.frames(1);
    let first = std::mem::take(&mut **game.esker());
    let newcomer = game.crate_at(7.0, 1.0, 4.0);
    let ours = game.ours().spawn(EskerEntity(newcomer)).id();
    game.frames(2);
    assert_eq!((game.link(newcomer), game.count::<EskerEntity>(), game.count::<VoxelMesh>()), (ours, 1, 0));
    game.ours().insert_resource(Esker::new(first));
    game.frames(2);
    assert!(!game.exists(ours) && game.drawn_at(chest).x == 4.0);
    assert_eq!((game.count::<EskerEntity>(), game.count::<VoxelMesh>()), (2, 1));
}

#[test]
fn an_observer_of_new_links_can_look_into_the_simulation() {
    let mut game = Game::new();
    game.0.add_observer(
        |add: On<Add<EskerEntity>>, links: Query<&EskerEntity>, esker: Res<Esker>, mut commands: Commands| {
            if esker.world().get::<PhysicsBody>(links.get(add.entity).unwrap().0).is_some() {
                commands.entity(add.entity).insert(Name::new("a body"));
            }
        },
    );
    let chest = game.crate_at(0.0, 0.0, 0.0);
    game.frames(1);
    let ours = game.link(chest);
    assert!(game.ours().get::<Name>(ours).is_some());
}

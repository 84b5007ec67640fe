//! Swapping the active map for a new reading of its file.

use std::time::Duration;

use esker_voxel::internal::MeshCounts;
use esker_voxel::map::*;
use esker_voxel::prelude::*;

use crate::fixtures::*;
use crate::game::*;

#[test]
fn every_tick_of_a_reload_shows_the_whole_old_map_or_the_whole_new_one() {
    let (mut game, path) = Game::playing(row_map(&[1, 2, 3]));
    game.save("map", row_map(&[4, 5]));
    game.world.trigger(ReloadPrimaryMap);
    let seen = loop {
        assert_eq!((game.cells(), game.status()), (row_cells(&[1, 2, 3]), MapStatus::Active { path: path.clone() }));
        match game.events_within(Duration::ZERO) {
            none if none.is_empty() => {}
            seen => break seen,
        }
    };
    assert_eq!((seen, game.cells(), game.warnings()), (vec![Seen::Reloaded(path)], row_cells(&[4, 5]), vec![]));
}

#[test]
fn a_reload_edits_changed_chunks_in_place_and_leaves_the_rest_untouched() {
    #[derive(Resource, Default)]
    struct Touched(Vec<i64>);
    let (mut game, _) = Game::playing(row_map(&[1, 2, 3]));
    let mut schedule = Schedule::default();
    schedule.add_systems(|chunks: Query<&ChunkCoord, Changed<ChunkVoxelData>>, mut touched: ResMut<Touched>| {
        touched.0 = chunks.iter().map(|coord| coord.x).collect();
    });
    game.world.insert_resource(Touched::default());
    schedule.run(&mut game.world);
    let kept = (game.root(), [0, 1, 2].map(|x| game.chunk(x)));

    game.save("map", row_map(&[1, 9, 3]));
    game.world.trigger(ReloadPrimaryMap);
    game.answer();
    assert_eq!(game.world.resource::<MeshCounts>().changed, 1);
    schedule.run(&mut game.world);
    assert_eq!(game.world.resource::<Touched>().0, [1]);
    assert_eq!((game.root(), [0, 1, 2].map(|x| game.chunk(x))), kept);
}

#[test]
fn a_reload_drops_edits_and_replaces_the_actors_under_new_ids() {
    let (mut game, _) = Game::playing(row_map(&[1, 2]));
    game.edit(1, 7);
    game.edit(320, 7);
    game.world.despawn(game.chunk(1).unwrap());
    let lamp = game.world.spawn(ChildOf(game.root())).id();
    game.world.trigger(ReloadPrimaryMap);
    game.answer();
    assert_eq!((game.cells(), game.npc_ids(), game.all::<Player>().len()), (row_cells(&[1, 2]), vec![1], 1));
    assert!(!game.exists(lamp));
}

#[test]
fn a_reloaded_map_keeps_its_origin() {
    let mut game = Game::new();
    game.world.trigger(LoadPrimaryMap::file(game.save("map", row_map(&[1]))).at(VoxelPos::new(64, 0, 0)));
    game.answer();
    game.save("map", row_map(&[2]));
    game.world.trigger(ReloadPrimaryMap);
    game.answer();
    assert_eq!(game.cells(), Cells::from([([64, 0, 0], 2)]));
}

#[test]
fn unloading_during_a_reload_cancels_it() {
    let (mut game, path) = Game::playing(row_map(&[1]));
    game.world.trigger(ReloadPrimaryMap);
    game.world.trigger(UnloadPrimaryMap);
    assert_eq!(game.answer(), [Seen::Unloaded(path)]);
    assert_eq!((game.events_within(Duration::from_millis(100)), game.cells()), (vec![], Cells::new()));
}

#[test]
fn reloading_with_no_map_only_warns() {
    let mut game = Game::new();
    game.world.trigger(ReloadPrimaryMap);
    game.tick();
    assert_eq!((game.seen(), game.status(), game.warnings().len()), (vec![], MapStatus::Empty, 1));
}

//! Loading and unloading the one active map.

use std::time::Duration;

use esker_voxel::map::*;
use esker_voxel::prelude::*;

use crate::fixtures::*;
use crate::game::*;

#[test]
fn a_loaded_map_is_a_root_with_its_chunks_as_children_and_its_actors_on_the_ground() {
    let (mut game, path) = Game::playing(row_map(&[1, 2]));
    assert_eq!((game.status(), game.cells()), (MapStatus::Active { path }, row_cells(&[1, 2])));
    assert_eq!(game.all::<PrimaryMap>(), [game.root()]);
    for x in 0..2 {
        assert_eq!(game.world.get::<ChildOf>(game.chunk(x).unwrap()).unwrap().parent(), game.root());
    }
    let actors = [game.all::<Player>(), game.all::<Npc>()].concat();
    assert_eq!((actors.len(), game.all::<MapSpawned>().len()), (2, 2));
    for actor in actors {
        assert_eq!(game.world.get::<WorldPos>(actor), Some(&WorldPos::new(500, 1900, 500)));
    }
}

#[test]
fn the_chunks_are_there_when_observers_hear_of_the_load() {
    #[derive(Resource)]
    struct Found(Voxel);
    let mut game = Game::new();
    game.world.insert_resource(Found(Voxel::AIR));
    game.world.add_observer(|_: On<PrimaryMapLoaded>, terrain: Terrain, mut found: ResMut<Found>| {
        found.0 = terrain.voxel(VoxelPos::new(0, 0, 0))
    });
    game.load(&game.save("map", row_map(&[7])));
    assert_eq!(game.world.resource::<Found>().0, Voxel(7));
}

#[test]
fn a_file_is_read_without_any_tick_running() {
    // The file is gone by the first tick, so only another thread can have read it.
    let read_in_time = [10, 100, 1000, 10_000].into_iter().any(|millis| {
        let mut game = Game::new();
        let path = game.save("map", row_map(&[1]));
        game.world.trigger(LoadPrimaryMap::file(&path));
        game.world.flush();
        assert_eq!(game.status(), MapStatus::Loading { path: path.clone() });
        std::thread::sleep(Duration::from_millis(millis));
        std::fs::remove_file(&path).unwrap();
        game.answer() == [Seen::Loaded(path)]
    });
    assert!(read_in_time);
}

#[test]
fn data_generators_and_files_read_in_step_load_in_the_next_tick_at_their_origin() {
    let mut game = Game::new();
    game.settings(|settings| settings.load_in_step = true);
    let dot = |_| ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell == UVec3::ZERO)));
    let requests = [
        LoadPrimaryMap::file(game.save("map", row_map(&[1, 1]))),
        LoadPrimaryMap::data("memory", read(row_map(&[1, 1]))),
        LoadPrimaryMap::generated("dots", ChunkCoord::new(1, 0, 0), ChunkCoord::new(0, 0, 0), dot),
    ];
    for request in requests {
        let path = request.path().to_owned();
        game.world.trigger(request.at(VoxelPos::new(0, -32, 1 << 45)));
        game.tick();
        assert_eq!(game.seen().last(), Some(&Seen::Loaded(path)));
        assert_eq!(game.cells(), Cells::from([([0, -32, 1 << 45], 1), ([32, -32, 1 << 45], 1)]));
        game.world.trigger(UnloadPrimaryMap);
    }
}

#[test]
fn chunks_that_edits_create_belong_to_the_map_and_leave_its_data_as_loaded() {
    let (mut game, _) = Game::playing(row_map(&[1]));
    game.edit(0, 5);
    game.edit(320, 5);
    assert_eq!(game.world.get::<ChildOf>(game.chunk(10).unwrap()).unwrap().parent(), game.root());
    assert_eq!(cells(game.world.resource::<ActiveMap>().data().unwrap()), row_cells(&[1]));
}

#[test]
fn a_map_replaces_a_chunk_that_exists_with_a_warning() {
    let mut game = Game::new();
    game.edit(3, 9);
    game.load(&game.save("map", row_map(&[1, 2])));
    assert_eq!(game.cells(), row_cells(&[1, 2]));
    assert!(matches!(&game.warnings()[..], [only] if only.contains("replaces 1 of the chunks")));
    game.world.trigger(UnloadPrimaryMap);
    game.tick();
    assert_eq!(game.all::<ChunkCoord>(), []);
}

#[test]
fn a_second_map_is_refused_while_the_first_is_still_loading() {
    let mut game = Game::new();
    let (first, second) = (game.save("first", row_map(&[1])), game.save("second", row_map(&[2])));
    game.world.trigger(LoadPrimaryMap::file(&first));
    game.world.trigger(LoadPrimaryMap::file(&second));
    game.world.flush();
    assert_eq!(
        game.seen(),
        [Seen::Error(MapError::DuplicateMapAttempted { requested_path: second, active_path: first.clone() })]
    );
    assert_eq!((game.answer(), game.cells()), (vec![Seen::Loaded(first)], row_cells(&[1])));
}

#[test]
fn unloading_despawns_the_map_and_what_it_spawned_once_and_nothing_else() {
    let mut game = Game::new();
    game.edit(-320, 9);
    let path = game.save("map", row_map(&[1, 2]));
    game.load(&path);
    game.edit(320, 5);
    let (root, player) = (game.root(), game.all::<Player>()[0]);
    let lamp = game.world.spawn(ChildOf(root)).id();
    let sword = game.world.spawn((ChildOf(player), MapSpawned)).id();
    let doomed =
        [root, player, lamp, sword, game.world.spawn(ChildOf(lamp)).id(), game.world.spawn(ChildOf(sword)).id()];
    let bystander = game.world.spawn(WorldPos::ZERO).id();

    (0..3).for_each(|_| game.world.trigger(UnloadPrimaryMap));
    game.tick();
    assert_eq!((game.seen(), game.status()), (vec![Seen::Unloaded(path)], MapStatus::Empty));
    assert!(game.exists(bystander) && !doomed.iter().any(|&entity| game.exists(entity)));
    assert_eq!(game.cells(), Cells::from([([-320, 0, 0], 9)]));
    assert_eq!((game.world.resource::<ChunkIndex>().len(), game.all::<ChunkMesh>().len()), (1, 1));
}

#[test]
fn unloading_with_no_map_triggers_nothing_and_still_despawns_what_is_marked() {
    let mut game = Game::new();
    let stray = game.world.spawn(MapSpawned).id();
    game.world.trigger(UnloadPrimaryMap);
    game.tick();
    assert_eq!((game.seen(), game.exists(stray)), (vec![], false));
}

#[test]
fn unloading_during_a_load_cancels_it_silently() {
    let mut game = Game::new();
    game.world.trigger(LoadPrimaryMap::file(game.save("map", row_map(&[1]))));
    game.world.trigger(UnloadPrimaryMap);
    assert_eq!(game.events_within(Duration::from_millis(100)), []);
    assert_eq!((game.status(), game.cells()), (MapStatus::Empty, Cells::new()));
}

#[test]
fn a_load_may_follow_an_unload_in_the_same_tick() {
    let (mut game, first) = Game::playing(row_map(&[1, 1]));
    game.world.trigger(UnloadPrimaryMap);
    game.world.trigger(LoadPrimaryMap::data("second", read(row_map(&[2]))));
    game.tick();
    assert_eq!(game.seen(), [Seen::Unloaded(first), Seen::Loaded("second".into())]);
    assert_eq!((game.cells(), game.warnings()), (row_cells(&[2]), vec![]));
}

#[test]
fn an_observer_of_the_unload_may_load_the_next_map() {
    let (mut game, first) = Game::playing(row_map(&[1, 1]));
    game.world.add_observer(|_: On<PrimaryMapUnloaded>, mut commands: Commands| {
        commands.trigger(LoadPrimaryMap::data("next", read(row_map(&[2]))))
    });
    game.world.trigger(UnloadPrimaryMap);
    game.tick();
    assert_eq!(
        (game.seen(), game.cells()),
        (vec![Seen::Unloaded(first), Seen::Loaded("next".into())], row_cells(&[2]))
    );
}

#[test]
fn despawning_the_root_unloads_the_map() {
    let (mut game, path) = Game::playing(row_map(&[1]));
    game.world.despawn(game.root());
    game.tick();
    assert_eq!(
        (game.seen(), game.status(), game.all::<MapSpawned>()),
        (vec![Seen::Unloaded(path.clone())], MapStatus::Empty, vec![])
    );
    game.load(&path);
}

#[test]
fn a_load_that_fails_says_why_and_leaves_the_slot_free() {
    let mut game = Game::new();
    game.settings(|settings| settings.limits.chunks = 2);
    let (origin, far) = (ChunkCoord::default(), ChunkCoord::new(i64::MAX, 0, 0));
    let failures = [
        (LoadPrimaryMap::file(game.save("bad.tmx", tmx(&layer(&[], "1")))), "bad.tmx: line 2, layer \"Floor\""),
        (LoadPrimaryMap::file(game.save("big.tmx", row_map(&[1, 1, 1]))), "MapLimits::chunks"),
        (LoadPrimaryMap::generated("vast", origin, far, |_| ChunkVoxelData::default()), "MapLimits::chunks"),
        (LoadPrimaryMap::generated("buggy", origin, origin, |_| panic!("no hills today")), "no hills today"),
        (LoadPrimaryMap::data("far", read(row_map(&[1, 1]))).at(VoxelPos::new(i64::MAX, 0, 0)), "outside the range"),
    ];
    for (request, cause) in failures {
        game.world.trigger(request.clone());
        let seen = game.answer();
        assert!(
            matches!(&seen[..], [Seen::Error(MapError::LoadFailed { path, detail })] if path == request.path() && detail.contains(cause)),
            "{seen:?}"
        );
        assert_eq!((game.status(), game.cells()), (MapStatus::Empty, Cells::new()));
    }
    game.world.trigger(LoadPrimaryMap::file(game.path("gone.vox")));
    assert!(
        matches!(&game.answer()[..], [Seen::Error(MapError::InvalidPath { path, .. })] if path.ends_with("gone.vox"))
    );
    game.load(&game.save("good", row_map(&[1])));
}

#[test]
fn the_palette_follows_the_map_and_comes_back_afterwards() {
    let mut game = Game::new();
    game.world.insert_resource(Palette::from_colors([[9; 4]]));
    let color = |game: &Game| game.world.resource::<Palette>().color(Voxel(1));
    game.load(&game.save("map", Vox::dot(1).record(b"RGBA", &[vec![7; 1024]]).bytes()));
    assert_eq!(color(&game), [7; 4]);
    game.world.trigger(UnloadPrimaryMap);
    game.world.trigger(LoadPrimaryMap::data("colourless", read(row_map(&[1]))));
    game.tick();
    assert_eq!(color(&game), [9; 4]);
}

#[test]
fn a_thousand_cycles_leave_nothing_behind_and_use_no_npc_id_twice() {
    let mut game = Game::new();
    let map = read(row_map(&[1, 2, 3]));
    for cycle in 0..1000 {
        game.world.trigger(LoadPrimaryMap::data("map", map.clone()));
        game.tick();
        assert_eq!(game.npc_ids(), [cycle]);
        game.world.trigger(UnloadPrimaryMap);
        game.tick();
        assert_eq!(game.world.query::<Entity>().iter(&game.world).count(), 0);
        assert!(game.world.resource::<ChunkIndex>().is_empty());
    }
    assert_eq!(game.world.resource::<NpcIdCounter>().issued(), 1000);
}

//! Reloading when real files are saved in the ways that editors save them.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use esker_voxel::map::*;

use crate::fixtures::*;
use crate::game::*;

const A_WHILE: Duration = Duration::from_millis(200);

fn watch(game: &mut Game) {
    game.settings(|settings| (settings.watch, settings.watch_delay) = (true, Duration::from_millis(20)));
    game.tick();
}

fn watching() -> (Game, PathBuf) {
    let (mut game, path) = Game::playing(row_map(&[1]));
    watch(&mut game);
    (game, path)
}

/// On a busy machine one save can be seen as two, so these wait for an outcome and count nothing.
fn await_cells(game: &mut Game, expected: Cells) {
    while game.cells() != expected {
        game.answer();
    }
}

fn await_error(game: &mut Game) -> MapError {
    loop {
        if let Some(Seen::Error(error)) = game.answer().pop() {
            return error;
        }
    }
}

#[test]
fn saving_in_place_reloads_each_time() {
    let (mut game, _) = watching();
    for material in 2..5 {
        game.save("map", row_map(&[material]));
        await_cells(&mut game, row_cells(&[material]));
    }
}

#[test]
fn saving_by_rename_reloads_each_time() {
    let (mut game, path) = watching();
    for material in 2..5 {
        fs::rename(game.save("map.draft", row_map(&[material])), &path).unwrap();
        await_cells(&mut game, row_cells(&[material]));
    }
}

#[test]
fn two_writes_within_the_delay_are_one_reload() {
    let (mut game, path) = watching();
    game.settings(|settings| settings.watch_delay = Duration::MAX);
    let text = row_map(&[2]);
    let mut file = fs::File::create(&path).unwrap();
    for half in [&text[..100], &text[100..]] {
        file.write_all(half.as_bytes()).unwrap();
        assert_eq!(game.events_within(A_WHILE), []);
    }
    game.settings(|settings| settings.watch_delay = Duration::from_millis(20));
    assert_eq!((game.answer(), game.cells()), (vec![Seen::Reloaded(path)], row_cells(&[2])));
}

#[test]
fn a_save_that_stalls_halfway_leaves_the_old_map_until_it_ends() {
    let (mut game, path) = watching();
    let bytes = Vox::dot(2).transform(0, 1, &[("_t", "5 0 0")]).shape(1, 0).bytes();
    let mut file = fs::File::create(path).unwrap();
    // The first part ends between two records, where it could pass for a whole file.
    file.write_all(&bytes[..64]).unwrap();
    await_error(&mut game);
    assert_eq!(game.cells(), row_cells(&[1]));
    file.write_all(&bytes[64..]).unwrap();
    await_cells(&mut game, Cells::from([([5, 0, -1], 2)]));
}

#[test]
fn a_damaged_save_keeps_the_old_map_and_the_mended_one_loads() {
    let (mut game, path) = watching();
    game.save("map", "<map");
    assert!(matches!(await_error(&mut game), MapError::LoadFailed { .. }));
    assert_eq!((game.cells(), game.status()), (row_cells(&[1]), MapStatus::Active { path }));
    game.save("map", row_map(&[2]));
    await_cells(&mut game, row_cells(&[2]));
}

#[test]
fn a_map_outlives_the_deletion_of_its_file_or_folder_and_reloads_when_it_is_back() {
    let mut game = Game::new();
    let path = game.save("maps/map", row_map(&[1]));
    game.load(&path);
    watch(&mut game);
    for material in [2, 3] {
        if material == 2 { fs::remove_file(&path) } else { fs::remove_dir_all(game.path("maps")) }.unwrap();
        assert!(matches!(await_error(&mut game), MapError::InvalidPath { .. }));
        game.tick();
        assert_eq!(game.cells(), row_cells(&[material - 1]));
        game.save("maps/map", row_map(&[material]));
        await_cells(&mut game, row_cells(&[material]));
    }
}

#[test]
fn creating_damaging_and_mending_a_tileset_reloads_the_map() {
    let tileset = |ghost: u32| {
        format!(r#"<tileset><tile id="{ghost}">{}</tile></tileset>"#, tmx_properties(&[("collidable", "false")]))
    };
    let (mut game, _) =
        Game::playing(tmx(&(r#"<tileset firstgid="1" source="sets/a.tsx"/>"#.to_owned() + &layer(&[], "1,2,0,0,0,0"))));
    watch(&mut game);
    game.save("sets/a.tsx", tileset(0));
    await_cells(&mut game, Cells::from([([1, 0, 0], 2)]));
    game.save("sets/a.tsx", "<tileset>");
    assert!(await_error(&mut game).to_string().contains("a.tsx"));
    game.save("sets/a.tsx", tileset(1));
    await_cells(&mut game, Cells::from([([0, 0, 0], 1)]));
}

#[cfg(unix)]
#[test]
fn saving_the_file_behind_a_link_reloads() {
    let mut game = Game::new();
    std::os::unix::fs::symlink(game.save("elsewhere/real", row_map(&[1])), game.path("link")).unwrap();
    game.load(&game.path("link"));
    watch(&mut game);
    game.save("elsewhere/real", row_map(&[2]));
    await_cells(&mut game, row_cells(&[2]));
}

#[test]
fn a_save_is_ignored_while_watching_is_off_and_noticed_once_it_is_on() {
    let (mut game, _) = Game::playing(row_map(&[1]));
    game.save("map", row_map(&[22]));
    assert_eq!(game.events_within(A_WHILE), []);
    watch(&mut game);
    await_cells(&mut game, row_cells(&[22]));
}

#[test]
fn reading_the_map_saving_its_neighbour_or_saving_it_after_an_unload_reloads_nothing() {
    let (mut game, path) = watching();
    fs::read(&path).unwrap();
    game.save("other", "text");
    assert_eq!(game.events_within(A_WHILE), []);
    game.world.trigger(UnloadPrimaryMap);
    game.answer();
    game.save("map", row_map(&[2]));
    assert_eq!(game.events_within(A_WHILE), []);
}

#[test]
fn replacing_an_outer_folder_reloads_each_time() {
    let mut game = Game::new();
    game.load(&game.save("assets/maps/map", row_map(&[1])));
    watch(&mut game);
    for material in 2..5 {
        game.save("draft/maps/map", row_map(&[material]));
        fs::rename(game.path("assets"), game.path(&format!("old{material}"))).unwrap();
        fs::rename(game.path("draft"), game.path("assets")).unwrap();
        await_cells(&mut game, row_cells(&[material]));
    }
}

#[cfg(unix)]
#[test]
fn the_watch_follows_a_folders_link_when_it_is_repointed_also_to_the_same_bytes() {
    let mut game = Game::new();
    let point = |game: &Game, link: &str, target: &str| {
        std::os::unix::fs::symlink(target, game.path("draft")).unwrap();
        fs::rename(game.path("draft"), game.path(link)).unwrap();
    };
    [("a/map", 1), ("b/map", 2), ("c/map", 2)]
        .iter()
        .for_each(|&(name, material)| _ = game.save(name, row_map(&[material])));
    point(&game, "release", "a");
    point(&game, "current", "a/../release");
    game.load(&game.path("current/map"));
    watch(&mut game);
    point(&game, "release", "b");
    await_cells(&mut game, row_cells(&[2]));
    point(&game, "current", "c");
    assert_eq!(game.events_within(A_WHILE), []);
    game.save("c/map", row_map(&[3]));
    await_cells(&mut game, row_cells(&[3]));
}

#[test]
fn edits_outlast_whatever_leaves_the_files_bytes_as_they_were_but_not_a_request_to_reload() {
    let (mut game, path) = watching();
    game.edit(1, 7);
    game.tick();
    fs::set_permissions(&path, fs::metadata(&path).unwrap().permissions()).unwrap();
    fs::rename(game.save("map.draft", row_map(&[1])), &path).unwrap();
    assert_eq!(game.events_within(A_WHILE), []);
    game.save("map", "<map");
    await_error(&mut game);
    game.save("map", row_map(&[1]));
    assert!(!game.events_within(A_WHILE).contains(&Seen::Reloaded(path)));
    assert_eq!(game.cells(), Cells::from([([0, 0, 0], 1), ([1, 0, 0], 7)]));
    game.world.trigger(ReloadPrimaryMap);
    await_cells(&mut game, row_cells(&[1]));
}

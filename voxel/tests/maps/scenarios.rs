//! The story of loading, refusing, unloading and reloading, as given-when-then scenarios.

use esker_voxel::map::*;

use crate::game::*;

fn given_an_empty_world() -> Game {
    let mut game = Game::new();
    game.settings(|settings| settings.load_in_step = true);
    game.save("town", row_map(&[1, 2]));
    game.save("cave", row_map(&[3]));
    game
}

fn given_the_town_is_active() -> Game {
    let mut game = given_an_empty_world();
    game.load(&game.path("town"));
    game
}

impl Game {
    fn when_asked_to_load(&mut self, name: &str) -> &mut Self {
        self.world.trigger(LoadPrimaryMap::file(self.path(name)));
        self.tick();
        self
    }

    fn when_asked_to_unload(&mut self) -> &mut Self {
        self.world.trigger(UnloadPrimaryMap);
        self.tick();
        self
    }

    fn when_the_town_is_reloaded_from(&mut self, content: &str) -> &mut Self {
        self.save("town", content);
        self.world.trigger(ReloadPrimaryMap);
        self.tick();
        self
    }

    #[track_caller]
    fn then_the_active_map_is(&mut self, name: &str, materials: &[u16]) -> &mut Self {
        assert_eq!((self.status(), self.cells()), (MapStatus::Active { path: self.path(name) }, row_cells(materials)));
        self
    }

    #[track_caller]
    fn then_the_world_is_empty(&mut self) -> &mut Self {
        assert_eq!((self.status(), self.cells(), self.all::<MapSpawned>()), (MapStatus::Empty, row_cells(&[]), vec![]));
        self
    }

    #[track_caller]
    fn then_observers_heard(&mut self, events: &[Seen]) -> &mut Self {
        assert_eq!(self.seen(), events);
        self
    }

    #[track_caller]
    fn then_one_warning_says(&mut self, words: &str) -> &mut Self {
        let warnings = self.warnings();
        assert!(matches!(&warnings[..], [only] if only.contains(words)), "{warnings:?}");
        self
    }

    #[track_caller]
    fn then_the_npc_has_id(&mut self, id: u64) -> &mut Self {
        assert_eq!(self.npc_ids(), [id]);
        self
    }
}

#[test]
fn the_first_map_loads() {
    let mut game = given_an_empty_world();
    let town = game.path("town");
    game.when_asked_to_load("town")
        .then_the_active_map_is("town", &[1, 2])
        .then_observers_heard(&[Seen::Loaded(town)])
        .then_the_npc_has_id(0);
}

#[test]
fn a_second_map_is_refused() {
    let mut game = given_the_town_is_active();
    let refusal = MapError::DuplicateMapAttempted { requested_path: game.path("cave"), active_path: game.path("town") };
    game.when_asked_to_load("cave")
        .then_observers_heard(&[Seen::Error(refusal)])
        .then_one_warning_says("already active")
        .then_the_active_map_is("town", &[1, 2])
        .then_the_npc_has_id(0);
}

#[test]
fn unloading_makes_room_for_another_map() {
    let mut game = given_the_town_is_active();
    let town = game.path("town");
    game.when_asked_to_unload().then_the_world_is_empty().then_observers_heard(&[Seen::Unloaded(town)]);
    game.when_asked_to_load("cave").then_the_active_map_is("cave", &[3]).then_the_npc_has_id(1);
}

#[test]
fn a_good_file_replaces_the_map() {
    let mut game = given_the_town_is_active();
    let town = game.path("town");
    game.when_the_town_is_reloaded_from(&row_map(&[5, 6, 7]))
        .then_the_active_map_is("town", &[5, 6, 7])
        .then_observers_heard(&[Seen::Reloaded(town)])
        .then_the_npc_has_id(1);
}

#[test]
fn a_bad_file_leaves_the_map_running_whole() {
    given_the_town_is_active()
        .when_the_town_is_reloaded_from("<map tilewidth='1' tileheight='1'>")
        .then_one_warning_says("town: line 1: the file is cut short")
        .then_the_active_map_is("town", &[1, 2])
        .then_the_npc_has_id(0);
}

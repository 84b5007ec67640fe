//! Esker as a contestant.

use esker_ecs::prelude::*;

use super::game::game;

fn schedule(_threads: bool) -> Schedule {
    Schedule::default()
}

fn end_frame(_: &mut World) {}

game!(slices: true);

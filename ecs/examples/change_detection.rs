//! Change detection and removal journals, with the ECS alone.
//!
//! A scoreboard follows ten thousand players, and looks only at those who changed or left. It may
//! run as seldom as it likes and misses nothing.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;

#[derive(Component)]
struct Name(String);

#[derive(Component, PartialEq)]
struct Score(u32);

#[derive(Resource, Default)]
struct Board {
    scores: BTreeMap<String, u32>,
    rows_written: usize,
}

/// The journal still has the name of a player who is gone, so the board needs no map from entities.
fn erase_leavers(mut left: Removed<Name>, mut board: ResMut<Board>) {
    for (_, name) in left.iter() {
        board.scores.remove(&name.0);
    }
}

fn write_scores(changed: Query<(&Name, &Score), Changed<Score>>, mut board: ResMut<Board>) {
    board.rows_written = 0;
    for (name, score) in &changed {
        board.scores.insert(name.0.clone(), score.0);
        board.rows_written += 1;
    }
}

fn main() {
    let mut world = World::new();
    world.insert_resource(Board::default());
    let players: Vec<Entity> = (0..10_000).map(|n| world.spawn((Name(format!("p{n}")), Score(0))).id()).collect();
    let mut schedule = Schedule::default();
    schedule.add_systems((erase_leavers, write_scores).chain());

    schedule.run(&mut world);
    assert_eq!(world.resource::<Board>().rows_written, 10_000, "a new system sees everything");
    schedule.run(&mut world);
    assert_eq!(world.resource::<Board>().rows_written, 0, "there is no flag to clear");

    for _ in 0..5 {
        world.get_mut::<Score>(players[1]).unwrap().0 += 10;
    }
    world.get_mut::<Score>(players[2]).unwrap().set_if_neq(Score(0));
    world.despawn(players[3]);
    schedule.run(&mut world);

    let board = world.resource::<Board>();
    assert_eq!(board.rows_written, 1, "five writes match once, and an equal value is no write");
    assert_eq!(board.scores["p1"], 50);
    assert!(!board.scores.contains_key("p3"));
    println!("{} players, {} row rewritten", board.scores.len(), board.rows_written);
}

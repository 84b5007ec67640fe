//! A misspelt option.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

#[derive(esker_ecs::QueryData)]
#[query_data(mutible)]
struct Reader {
    a: &'static A,
}

fn main() {}

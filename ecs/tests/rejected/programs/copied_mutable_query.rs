//! Copying a mutable query.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(query: Query<&mut A>) {
    let _copies = (query, query);
}

fn main() {}

//! Turning a read-only query into a mutable one.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(query: Query<&mut A>) {
    let _: Mut<A> = query.iter().next().unwrap();
}

fn main() {}

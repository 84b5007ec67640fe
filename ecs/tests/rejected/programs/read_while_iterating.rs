//! Reading a query while iterating it mutably.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(mut query: Query<&mut A>) {
    for mut a in &mut query {
        a.0 = query.iter().count() as u32;
    }
}

fn main() {}

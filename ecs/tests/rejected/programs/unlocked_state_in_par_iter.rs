//! State shared between the threads of `par_iter` with no lock.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(query: Query<&A>) {
    let mut sum = 0;
    query.par_iter().for_each(|a| sum += a.0);
}

fn main() {}

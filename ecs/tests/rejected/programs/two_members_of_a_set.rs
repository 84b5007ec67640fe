//! Two members of a `ParamSet`.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(mut set: ParamSet<(Query<&mut A>, Query<&A>)>) {
    let (first, second) = (set.p0(), set.p1());
}

fn main() {}

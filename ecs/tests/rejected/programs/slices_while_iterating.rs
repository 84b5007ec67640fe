//! Slices of a query beside one of its items.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(mut query: Query<&mut A>, entity: Entity) {
    let slices = query.contiguous_iter_mut().unwrap().next();
    let item = query.get(entity);
    drop((slices, item));
}

fn main() {}

//! Two items of one mutable query.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn system(mut query: Query<&mut A>, entity: Entity) {
    let first = query.get_mut(entity);
    let second = query.get_mut(entity);
    drop((first, second));
}

fn main() {}

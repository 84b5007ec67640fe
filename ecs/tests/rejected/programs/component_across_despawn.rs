//! A component across a despawn.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn despawn(world: &mut World, entity: Entity) {
    let a = world.query::<&A>().single(world);
    world.despawn(entity);
    drop(a);
}

fn main() {}

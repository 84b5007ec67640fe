//! A journalled value across the flush that frees it.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

fn read(world: &mut World, journal: &mut SystemState<Removed<'static, 'static, A>>) {
    let gone = journal.get(world).read().next();
    world.flush();
    drop(gone);
}

fn main() {}

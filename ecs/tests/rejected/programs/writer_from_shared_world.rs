//! A writing parameter from a shared world, also when a derive hides it.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

#[derive(SystemParam)]
struct Writer<'w, 's>(Query<'w, 's, &'static mut A>);

fn main() {
    let mut world = World::new();
    SystemState::<Writer>::new(&mut world).get(&world);
}

//! A reference that outlives its system's run.

use esker_ecs::prelude::*;

#[derive(Resource)]
struct R(u32);

fn main() {
    let mut kept = Vec::new();
    World::new().run_system_once(move |resource: Res<R>| kept.push(resource.into_inner()));
}

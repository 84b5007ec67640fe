//! The headless Bevy app that both plugins run in.

use std::time::Duration;

use bevy::app::Plugins;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPoolBuilder};
use bevy::time::TimeUpdateStrategy;

use crate::rules::engine::TICK_RATE;

/// An app in which each update is one tick, on as many threads as the current rayon pool has.
pub fn headless<M>(physics: impl Plugins<M>) -> App {
    ComputeTaskPool::get_or_init(|| TaskPoolBuilder::new().num_threads(rayon::current_num_threads()).build());
    let tick = Duration::from_secs(1) / TICK_RATE;
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, TransformPlugin))
        .add_plugins(physics)
        .insert_resource(TimeUpdateStrategy::ManualDuration(tick))
        .insert_resource(Time::<Fixed>::from_duration(tick));
    app.finish();
    app.cleanup();
    // Physics systems run in a chain and split their own work, so handing them between threads only costs time.
    for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    // The first update runs the start-up systems, and no time passes in it.
    app.update();
    app
}

/// Where the app's user sees an entity.
pub fn position(app: &App, entity: Entity) -> Vec3 {
    app.world().get::<Transform>(entity).expect("a body has a transform").translation
}

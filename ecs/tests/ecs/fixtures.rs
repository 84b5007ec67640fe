//! Components and probes that the tests share.

use std::panic::{AssertUnwindSafe, catch_unwind};

use esker_ecs::QueryFilter;
use esker_ecs::prelude::*;

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct A(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct B(pub u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
pub struct Tag;

#[derive(Resource, Clone, Debug, Default, PartialEq)]
pub struct Score(pub u32);

/// What systems did, in order.
#[derive(Resource, Default)]
pub struct Trace(pub Vec<u32>);

#[derive(Message, Event, Debug, PartialEq)]
pub struct Ping(pub u32);

pub fn traced_world() -> World {
    let mut world = World::new();
    world.init_resource::<Trace>();
    world
}

pub fn take_trace(world: &mut World) -> Vec<u32> {
    std::mem::take(&mut world.resource_mut::<Trace>().0)
}

/// A system that leaves `N` in the trace.
pub fn mark<const N: u32>(mut trace: ResMut<Trace>) {
    trace.0.push(N);
}

pub fn schedule<M>(systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> Schedule {
    let mut schedule = Schedule::default();
    schedule.add_systems(systems);
    schedule
}

/// Entities with `A(n)` and `B(n)`.
pub fn spawn_pairs(world: &mut World, count: u32) -> Vec<Entity> {
    world.spawn_batch((0..count).map(|n| (A(n), B(n)))).collect()
}

/// A reader with a last run of its own.
pub struct Watch<F: QueryFilter + 'static>(SystemState<Query<'static, 'static, Entity, F>>);

impl<F: QueryFilter> Watch<F> {
    pub fn new(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }

    /// One that has seen all there is.
    pub fn caught_up(world: &mut World) -> Self {
        let mut watch = Self::new(world);
        watch.run(world);
        watch
    }

    /// The matches, sorted.
    pub fn run(&mut self, world: &World) -> Vec<Entity> {
        let mut matches: Vec<_> = self.0.get(world).iter().collect();
        matches.sort();
        matches
    }
}

pub type Journal = SystemState<Removed<'static, 'static, A>>;

pub fn drain(journal: &mut Journal, world: &World) -> Vec<(Entity, u32, RemovalCause)> {
    journal.get(world).read().map(|gone| (gone.entity, gone.value.0, gone.cause)).collect()
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
pub fn assert_panics<T>(words: &[&str], work: impl FnOnce() -> T) {
    let Err(panic) = catch_unwind(AssertUnwindSafe(work)) else { panic!("it did not panic") };
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied()).unwrap();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

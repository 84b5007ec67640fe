//! bevy_ecs as a contestant, in each of its ways to store a component.

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;

use super::game::game;

fn schedule(threads: bool) -> Schedule {
    let mut schedule = Schedule::default();
    if !threads {
        schedule.set_executor(SingleThreadedExecutor::default());
    }
    schedule
}

/// Without this, Bevy's record of removals grows for ever.
fn end_frame(world: &mut World) {
    world.clear_trackers();
}

pub mod tables {
    use super::*;

    game!(slices: true);
}

/// Tables with a tick for each whole column, which only a reader of slices can ask for.
pub mod summary {
    use super::*;

    fn tally_changed(query: Query<Ref<A>>, mut sum: ResMut<Sum>) {
        let tables = query.contiguous_iter().expect("it is dense").map(ContiguousRef::split);
        sum.0 =
            tables.filter(|(_, ticks)| ticks.summary_tick_is_changed() != Some(false)).fold(0, |sum, (a, ticks)| {
                let changed = a.iter().zip(ticks.is_changed_iter()).filter(|&(_, changed)| changed);
                changed.fold(sum, |sum, (a, _)| tally(sum, &a.0))
            });
    }

    game!(#[component(summary_tick)] slices: true, reader: tally_changed);
}

pub mod sparse {
    use super::*;

    game!(#[component(storage = "SparseSet")] slices: false);
}

//! Schedules: systems that run in an order, in parallel where they can.

mod batch;
mod combinators;
pub mod conditions;
mod config;
mod graph;

use std::fmt;

pub use combinators::SystemCondition;
pub use config::{IntoScheduleConfigs, IntoSystemSet, ScheduleConfigs, ScheduleSet, ScheduleSystem, SystemSet};

use crate::commands::CommandQueue;
use crate::storage::Joins;
use crate::system::{Access, System, unless_skipped};
use crate::world::WorldId;
use crate::{ScheduleBuildError, World};
use batch::{Batch, Runner};
use graph::{Graph, Pending};

struct Condition {
    system: Box<dyn System<bool>>,
    access: Access,
    /// Its answer in this run of the schedule.
    answer: Option<bool>,
}

/// Systems to run together, on one world.
///
/// Systems that do not conflict run in parallel on the current rayon pool, when they take long
/// enough to gain from it. Systems that conflict and are not ordered run in a fixed order, which
/// is that of adding them if neither waits for anything else. Entity ids, the order of commands
/// and all results are the same at every thread count.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Orc;
/// fn spawn(mut commands: Commands) {
///     commands.spawn(Orc);
/// }
///
/// fn count(orcs: Query<&Orc>) {
///     assert_eq!(orcs.count(), 1);
/// }
///
/// let mut schedule = Schedule::default();
/// schedule.add_systems((spawn.run_if(run_once), count).chain());
/// schedule.run(&mut World::new());
/// ```
#[derive(Default)]
pub struct Schedule {
    graph: Graph,
    pending: Pending,
    /// The batches reflect the graph.
    arranged: bool,
    world: Option<WorldId>,
    runners: Vec<Runner>,
    conditions: Vec<Condition>,
    batches: Vec<Batch>,
    joins: Joins,
    queue: CommandQueue,
}

impl Schedule {
    /// Adds a system, or a tuple of them.
    pub fn add_systems<M>(&mut self, systems: impl IntoScheduleConfigs<ScheduleSystem, M>) -> &mut Self {
        self.add(systems.into_configs())
    }

    /// Orders sets, nests them, or gives them conditions.
    pub fn configure_sets<M>(&mut self, sets: impl IntoScheduleConfigs<ScheduleSet, M>) -> &mut Self {
        self.add(sets.into_configs())
    }

    /// How many systems have been added.
    pub fn systems_len(&self) -> usize {
        self.runners.len() + self.pending.systems.len()
    }

    /// Whether no system has been added.
    pub fn is_empty(&self) -> bool {
        self.systems_len() == 0
    }

    /// Prepares the systems without running them, which [`run`](Self::run) otherwise does. Their
    /// journal readers count from here.
    ///
    /// # Panics
    /// If a system's parameters conflict, or if the schedule has met another world.
    #[track_caller]
    pub fn initialize(&mut self, world: &mut World) -> Result<(), ScheduleBuildError> {
        self.world.get_or_insert(world.id).check(world, "this schedule");
        if self.arranged {
            return Ok(());
        }
        let steps = self.graph.steps()?;
        // One at a time, so that a panic loses only the system that caused it.
        while let Some(build) = self.pending.systems.pop_front() {
            let runner = Runner::new(self.runners.len(), build(world));
            runner.access.joins.iter().for_each(|join| self.joins.add(join));
            self.runners.push(runner);
        }
        while let Some(build) = self.pending.conditions.pop_front() {
            let (system, access) = build(world);
            self.conditions.push(Condition { system, access, answer: None });
        }
        assert!(
            self.graph.counts() == (self.runners.len(), self.conditions.len()),
            "this schedule cannot run: one of its systems panicked while it was being prepared",
        );
        let condition_access: Vec<_> = self.conditions.iter().map(|condition| &condition.access).collect();
        self.batches = batch::arrange(&mut self.runners, &steps, &condition_access);
        self.arranged = true;
        Ok(())
    }

    /// Runs each system once, and applies all their commands.
    ///
    /// # Panics
    /// As [`initialize`](Self::initialize) does, on a cycle in the order, on a missing resource, or
    /// if a system does. The world stays usable.
    #[track_caller]
    pub fn run(&mut self, world: &mut World) {
        if let Err(error) = self.initialize(world) {
            panic!("{error}");
        }
        world.without_hold(|world| self.run_batches(world));
    }

    fn run_batches(&mut self, world: &mut World) {
        self.joins.align(&mut world.columns);
        self.conditions.iter_mut().for_each(|condition| condition.answer = None);
        for batch in &mut self.batches {
            if batch.has_conditions {
                for runner in &mut self.runners[batch.runners.clone()] {
                    // All are asked, so that none has stale changes to report later.
                    let ask = |all, &index: &usize| all & self.conditions[index].holds(world);
                    runner.enabled = runner.conditions.iter().fold(true, ask);
                }
            }
            batch.run(&mut self.runners, world);
            for &index in &batch.then_apply {
                self.runners[index].system.take_commands(&mut self.queue);
                self.queue.apply(world);
            }
        }
        world.flush();
    }

    fn add<T>(&mut self, configs: ScheduleConfigs<T>) -> &mut Self {
        self.graph.add(configs.0, &mut self.pending);
        self.arranged = false;
        self
    }
}

impl Condition {
    fn holds(&mut self, world: &mut World) -> bool {
        *self.answer.get_or_insert_with(|| unless_skipped(self.system.run_alone(world)).unwrap_or(false))
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule").field("systems", &self.systems_len()).finish_non_exhaustive()
    }
}

//! Groups ordered systems into batches that may run side by side, and runs a batch.
//!
//! Batches, ticks and id lanes are fixed before anything runs. The clock decides only whether a
//! batch is worth other threads, which no system can tell from the world.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::graph::Step;
use crate::World;
use crate::allocator::LANES;
use crate::storage::Tick;
use crate::system::{Access, System, unless_skipped};

/// A batch goes parallel only if that could save this much, which covers waking the pool.
const WORTH_THREADS: Duration = Duration::from_micros(200);
/// A quick batch is timed, as a whole, once in this many runs.
const TIMED_EVERY: u32 = 8;
/// The most runs that a slow batch stays on one thread after the pool failed to help.
const MAX_BACKOFF: u32 = 16;

/// A system in a schedule.
pub(super) struct Runner {
    pub system: Box<dyn System<()>>,
    pub access: Access,
    /// Its index in the graph.
    pub id: usize,
    pub conditions: Vec<usize>,
    pub enabled: bool,
    lane: usize,
    took: Duration,
}

impl Runner {
    pub fn new(id: usize, (system, access): (Box<dyn System<()>>, Access)) -> Self {
        Self { system, access, id, conditions: Vec::new(), enabled: true, lane: 0, took: Duration::ZERO }
    }

    /// # Safety
    /// Nothing that conflicts with its access runs meanwhile.
    #[inline]
    unsafe fn run(&mut self, world: &World, now: Tick) {
        if self.enabled {
            // SAFETY: `self.access` is the system's own, and nothing that conflicts with it runs.
            unless_skipped(unsafe { self.system.run_shared(world, now, self.lane) });
        }
    }
}

/// Systems of which no two conflict.
pub(super) struct Batch {
    pub runners: Range<usize>,
    /// The runners whose commands are applied after this batch, in that order.
    pub then_apply: Vec<usize>,
    pub has_conditions: bool,
    lanes: usize,
    /// One of its systems takes `&World`, and another does too or has a lane. The first could get `Commands` from a
    /// `SystemState`, which have no lane of their own.
    may_share_lane: bool,
    /// Runs left before the next timed one.
    untimed: u32,
    /// How many runs stay on one thread between two that try the pool.
    backoff: u32,
    /// It took long enough for its systems to be timed one by one.
    slow: bool,
    parallel: bool,
    /// What threads could have saved in the last timed run.
    last_saving: Duration,
}

/// Where a system runs. Commands are applied between phases.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    phase: usize,
    level: usize,
}

/// Sorts `runners` into the order in which they run, and cuts them into batches.
///
/// SOUNDNESS: no two systems of a batch conflict.
pub(super) fn arrange(runners: &mut [Runner], steps: &[Step], condition_access: &[&Access]) -> Vec<Batch> {
    runners.sort_by_key(|runner| runner.id);
    let mut places = vec![Place::default(); runners.len()];
    let mut ranks = vec![0; runners.len()];
    let mut placed: Vec<(Place, Access)> = Vec::new();
    for (rank, step) in steps.iter().enumerate() {
        let mut access = runners[step.system].access.clone();
        step.conditions.iter().for_each(|&condition| access.include(condition_access[condition]));
        let following = |&earlier: &usize| match places[earlier] {
            Place { phase, .. } if runners[earlier].access.defers => Place { phase: phase + 1, level: 0 },
            Place { phase, level } => Place { phase, level: level + 1 },
        };
        let mut place = step.after.iter().map(following).max().unwrap_or_default();
        for (other, _) in
            placed.iter().filter(|(other, theirs)| other.phase == place.phase && access.conflicts_with(theirs))
        {
            place.level = place.level.max(other.level + 1);
        }
        let lanes_taken = |place| placed.iter().filter(|(other, theirs)| *other == place && theirs.defers).count();
        while access.defers && lanes_taken(place) == LANES {
            place.level += 1;
        }
        let lane = lanes_taken(place);
        let runner = &mut runners[step.system];
        (runner.lane, runner.enabled) = (lane, true);
        runner.conditions.clone_from(&step.conditions);
        (places[step.system], ranks[step.system]) = (place, rank);
        placed.push((place, access));
    }

    runners.sort_by_key(|runner| (places[runner.id], ranks[runner.id]));
    let mut batches = Vec::new();
    let mut deferring = Vec::new();
    let mut start = 0;
    for members in runners.chunk_by(|a, b| places[a.id] == places[b.id]) {
        let end = start + members.len();
        deferring.extend((start..end).filter(|&index| runners[index].access.defers));
        let phase_ends = runners.get(end).is_none_or(|next| places[next.id].phase != places[members[0].id].phase);
        deferring.sort_by_key(|&index| ranks[runners[index].id]);
        let count = |has: fn(&Access) -> bool| members.iter().filter(|runner| has(&runner.access)).count();
        batches.push(Batch {
            runners: start..end,
            then_apply: if phase_ends { std::mem::take(&mut deferring) } else { Vec::new() },
            has_conditions: members.iter().any(|runner| !runner.conditions.is_empty()),
            lanes: count(|access| access.defers),
            may_share_lane: count(Access::reads_everything) > 0
                && count(|access| access.defers || access.reads_everything()) > 1,
            untimed: 0,
            backoff: 0,
            slow: true,
            parallel: true,
            last_saving: Duration::MAX,
        });
        start = end;
    }
    batches
}

impl Batch {
    /// `runners` is what `arrange` sorted.
    #[inline]
    pub fn run(&mut self, runners: &mut [Runner], world: &mut World) {
        let runners = &mut runners[self.runners.clone()];
        if let [only] = runners {
            if only.enabled {
                unless_skipped(only.system.run_alone(world));
            }
            return;
        }
        world.entities.set_lanes(self.lanes);
        let first = world.advance(runners.len());
        if self.untimed > 0 || !self.slow {
            let start = (self.untimed == 0).then(Instant::now);
            for (runner, now) in runners.iter_mut().zip(first..) {
                // SAFETY: the world is borrowed exclusively, and the systems run one after another.
                unsafe { runner.run(world, now) };
            }
            match start {
                None => self.untimed -= 1,
                Some(start) if start.elapsed() >= WORTH_THREADS => self.slow = true,
                Some(_) => self.untimed = TIMED_EVERY - 1,
            }
        } else {
            self.run_timed(runners, world, first);
        }
        world.entities.set_lanes(1);
    }

    fn run_timed(&mut self, runners: &mut [Runner], world: &mut World, first: Tick) {
        let world = &*world;
        let run = |(index, runner): (usize, &mut Runner)| {
            let start = Instant::now();
            // SAFETY: the world is borrowed exclusively, and no two systems of a batch conflict.
            unsafe { runner.run(world, first + index as Tick) };
            runner.took = start.elapsed();
        };
        let parallel = self.parallel && !(self.may_share_lane && world.lends_commands);
        let threads = if parallel { rayon::current_num_threads().min(runners.len()) } else { 1 };
        let start = Instant::now();
        if threads > 1 {
            // The calling thread works too, so that nothing waits for the pool to wake. If it is not
            // of the pool, all of the pool is woken, as one thread may land on the caller's core.
            let helpers = threads - usize::from(rayon::current_thread_index().is_some());
            let waiting = Mutex::new(runners.iter_mut().enumerate());
            let work = || std::iter::from_fn(|| waiting.lock().ok()?.next()).for_each(run);
            rayon::in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| work()));
                work();
            });
        } else {
            runners.iter_mut().enumerate().for_each(run);
        }
        let wall = start.elapsed();

        let times = || runners.iter().map(|runner| runner.took);
        let total: Duration = times().sum();
        let saving = total - times().max().unwrap_or_default();
        if threads > 1 {
            // A pool that is too busy to help is left alone for longer each time.
            self.backoff = if wall < total { 0 } else { (self.backoff * 2 + 1).min(MAX_BACKOFF) };
        }
        // It takes two slow runs in a row, as one may be a pause of the thread.
        self.parallel = saving.min(self.last_saving) >= WORTH_THREADS;
        self.untimed = if saving >= WORTH_THREADS { self.backoff } else { TIMED_EVERY - 1 };
        self.last_saving = saving;
        self.slow = total >= WORTH_THREADS;
    }
}

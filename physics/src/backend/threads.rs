//! Chooses the threads that each zone steps on.
//!
//! Rapier's step spawns a task and blocks until it is done. Two steps on one pool can occupy all its workers and wait
//! for ever, so no pool here runs two at once. A pool of one thread also spares a small scene the cost of splitting.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Zone;

/// With fewer awake bodies than this, a step is faster on one thread than on several.
const WORTH_SPLITTING: usize = 400;

/// Pools that are started when first needed, with as many threads as the caller's rayon pool has.
#[derive(Default)]
pub(crate) struct Threads {
    lanes: Vec<ThreadPool>,
    wide: Option<ThreadPool>,
}

fn pool(threads: usize) -> ThreadPool {
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "esker-physics".to_owned());
    builder.build().expect("the system refused a thread for physics")
}

impl Threads {
    pub(super) fn step_all(&mut self, mut zones: Vec<&mut Zone>, step: impl Fn(&mut Zone) + Sync) {
        let threads = rayon::current_num_threads();
        if threads == 1 {
            return zones.into_iter().for_each(step);
        }
        zones.sort_by_key(|zone| std::cmp::Reverse(zone.awake_count()));
        let total: usize = zones.iter().map(|zone| zone.awake_count()).sum();
        if zones.first().is_some_and(|largest| largest.awake_count() >= WORTH_SPLITTING.max(total * 2 / 3)) {
            self.wide.take_if(|wide| wide.current_num_threads() != threads);
            let largest = zones.remove(0);
            self.wide.get_or_insert_with(|| pool(threads)).install(|| step(largest));
        }
        let lanes = zones.len().min(threads);
        while self.lanes.len() < lanes {
            self.lanes.push(pool(1));
        }
        let queue = Mutex::new(zones.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        run_on_each(&self.lanes[..lanes], &|| std::iter::from_fn(next).for_each(&step));
    }
}

fn run_on_each(lanes: &[ThreadPool], work: &(impl Fn() + Sync)) {
    if let Some((lane, others)) = lanes.split_first() {
        lane.in_place_scope(|scope| {
            scope.spawn(|_| work());
            run_on_each(others, work);
        });
    }
}

//! Chooses the threads that each island steps on.
//!
//! Rapier's step spawns a task and blocks until it is done. Two steps on one pool can occupy all its workers and wait
//! for ever, so no pool here runs two at once. A pool of one thread also spares a small scene the cost of splitting.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Island;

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
    pub(super) fn step_all(&mut self, mut islands: Vec<&mut Island>, step: impl Fn(&mut Island) + Sync) {
        let threads = rayon::current_num_threads();
        if threads == 1 {
            return islands.into_iter().for_each(step);
        }
        islands.sort_by_key(|island| std::cmp::Reverse(island.awake_count()));
        let total: usize = islands.iter().map(|island| island.awake_count()).sum();
        if islands.first().is_some_and(|largest| largest.awake_count() >= WORTH_SPLITTING.max(total * 2 / 3)) {
            self.wide.take_if(|wide| wide.current_num_threads() != threads);
            let largest = islands.remove(0);
            self.wide.get_or_insert_with(|| pool(threads)).install(|| step(largest));
        }
        let lanes = islands.len().min(threads);
        while self.lanes.len() < lanes {
            self.lanes.push(pool(1));
        }
        let queue = Mutex::new(islands.into_iter());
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

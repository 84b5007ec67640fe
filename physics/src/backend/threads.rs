//! Chooses the threads that each zone steps on.
//!
//! On a pool of several threads, Rapier's step hands out tasks and waits for them. That stalls a small scene on a busy
//! machine, and two steps on one pool can occupy all its workers and wait for ever. So light work stays on the calling
//! thread, and no pool here runs two steps at once.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::prefetch::{BATCH, prefetch};
use super::{Zone, ZoneId};

/// With fewer awake bodies than this, a step is faster on one thread than on several.
const WORTH_SPLITTING: usize = 400;
/// Less work than this, counted in awake bodies, is done sooner than another thread wakes.
const WORTH_HANDING_OVER: usize = 48;
/// What a step costs whatever is in it, counted in awake bodies.
const STEP_OVERHEAD: usize = 3;

type Lent = Vec<(ZoneId, Arc<Zone>)>;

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
    pub(super) fn step_all(&mut self, mut zones: Lent, step: impl Fn(&mut Zone) + Send + Sync + 'static) -> Lent {
        let threads = rayon::current_num_threads();
        let work = |(_, zone): &(ZoneId, Arc<Zone>)| zone.awake_count() + STEP_OVERHEAD;
        let (total, largest) = (zones.iter().map(work).sum::<usize>(), zones.iter().map(work).max().unwrap_or(0));
        if threads == 1 || largest < WORTH_SPLITTING && total - largest < WORTH_HANDING_OVER {
            let in_a_pool = rayon::current_thread_index().is_some();
            let may_wait = |(_, zone): &(ZoneId, Arc<Zone>)| !zone.never_spawns();
            let alone = in_a_pool && threads == 1
                || !zones.iter().any(may_wait) && (in_a_pool || zones.iter().all(|(_, zone)| zone.is_trivial()));
            if alone {
                step_in_turn(&mut zones, &step);
                return zones;
            } else if !in_a_pool {
                return as_only_worker(move || {
                    step_in_turn(&mut zones, &step);
                    zones
                });
            }
        }
        let mut queue: Vec<&mut Zone> = zones.iter_mut().map(|(_, zone)| Arc::make_mut(zone)).collect();
        queue.sort_by_key(|zone| std::cmp::Reverse(zone.awake_count()));
        if largest >= WORTH_SPLITTING.max(total * 2 / 3) {
            self.wide.take_if(|wide| wide.current_num_threads() != threads);
            let largest = queue.remove(0);
            self.wide.get_or_insert_with(|| pool(threads)).install(|| step(largest));
        }
        let lanes = queue.len().min(threads);
        while self.lanes.len() < lanes {
            self.lanes.push(pool(1));
        }
        let queue = Mutex::new(queue.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        run_on_each(&self.lanes[..lanes], &|| std::iter::from_fn(next).for_each(&step));
        zones
    }
}

fn step_in_turn(zones: &mut Lent, step: &dyn Fn(&mut Zone)) {
    for batch in zones.chunks_mut(BATCH) {
        if batch.len() == BATCH {
            prefetch(batch.iter().map(|(_, zone)| zone.as_ref()));
        }
        batch.iter_mut().for_each(|(_, zone)| step(Arc::make_mut(zone)));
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

/// Runs `work` on the calling thread, which is in no pool, as the only worker of a pool that ends with it.
fn as_only_worker<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    let mut worker = None;
    let keep = |thread| {
        worker = Some(thread);
        Ok(())
    };
    let pool = ThreadPoolBuilder::new().num_threads(1).spawn_handler(keep).build().expect("it starts no thread");
    let (sender, outcome) = mpsc::sync_channel(1);
    pool.spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(work))));
    drop(pool);
    worker.expect("a pool has a worker").run();
    outcome.recv().expect("a pool finishes its work before it ends").unwrap_or_else(|panic| resume_unwind(panic))
}

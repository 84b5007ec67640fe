//! Runs the contest's scenes under criterion.

use std::sync::mpsc::channel;

use criterion::BenchmarkGroup;
use criterion::measurement::WallTime;

use super::rules::serve::Entry;

/// Whether criterion was asked for figures. Otherwise it runs each benchmark once, and small scenes will do.
pub fn is_measuring() -> bool {
    let given = |flag: &str| std::env::args().any(|argument| argument == flag);
    given("--bench") && !given("--test")
}

/// Adds a scene to the group. It is set up only if the filter picks it.
///
/// # Panics
/// If the entrant does not do the scene's work.
pub fn bench_scene(group: &mut BenchmarkGroup<'_, WallTime>, name: &str, entry: Entry) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(entry.threads).build().expect("the threads start");
    let ((ask, asked), (answer, answered)) = (channel::<u64>(), channel());
    // Neither criterion nor a trial can change thread, so the trial lives in the pool and the two exchange messages.
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let mut trial = None;
            for count in asked {
                let trial = trial.get_or_insert_with(|| super::set_up(entry).expect("the scene is set up"));
                answer.send((0..count).map(|_| trial.sample()).sum()).expect("criterion waits for the answer");
            }
            if let Some(Err(fault)) = trial.map(|mut trial| trial.check()) {
                panic!("{name} did not do the work: {fault}");
            }
        });
        group.bench_function(name, move |bencher| {
            bencher.iter_custom(|count| {
                ask.send(count).expect("the trial is running");
                answered.recv().expect("the trial is running")
            });
        });
    });
}

//! An entrant's side of the contest: a process that answers a line of JSON with a line of JSON.
//!
//! Each entrant has a process to itself, so that it has its own heap and thread pools, and the referee can take
//! turns between entrants that are built apart.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::scene::{Scene, Trial};

/// Who takes part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entrant {
    /// This library.
    Esker,
    /// Rapier driven by hand, with no ECS.
    Rapier,
    /// bevy_ecs with a handle cache, and serial `Voxels::new` rebuilds.
    Usual,
    /// bevy_rapier3d.
    BevyRapier,
    /// avian3d.
    Avian,
}

/// What one process is to run. It is the process's last argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Who runs.
    pub entrant: Entrant,
    /// What it runs.
    pub scene: Scene,
    /// On how many threads.
    pub threads: usize,
}

/// What the referee asks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Request {
    /// The total time of this many samples.
    Sample(u32),
    /// Whether the work was done.
    Check,
}

/// The answer to a request. One is also sent unasked, when the scene is set up.
pub type Reply = Result<Duration, String>;

/// Sets up the [`Entry`] given as JSON, and answers requests until the input ends.
///
/// # Panics
/// If the entry or a request is malformed, or the global thread pool is already running.
pub fn serve(entry: &str, set_up: impl FnOnce(Entry) -> Result<Box<dyn Trial>, String> + Send) {
    let entry: Entry = serde_json::from_str(entry).expect("the referee sends a valid entry");
    let send = |reply: Reply| println!("{}", serde_json::to_string(&reply).expect("a reply is plain data"));
    rayon::ThreadPoolBuilder::new().num_threads(entry.threads).build_global().expect("the threads start");
    // Inside the pool, the calling thread is one of the entry's threads and not one more.
    rayon::scope(|_| {
        let mut trial = match set_up(entry) {
            Ok(trial) => trial,
            Err(fault) => return send(Err(fault)),
        };
        send(Ok(Duration::ZERO));
        for line in std::io::stdin().lines().map_while(Result::ok) {
            send(match serde_json::from_str(&line).expect("the referee sends valid requests") {
                Request::Sample(count) => Ok((0..count).map(|_| trial.sample()).sum()),
                Request::Check => trial.check().map(|()| Duration::ZERO),
            });
        }
        // Taking a large world apart takes seconds that nobody needs.
        std::mem::forget(trial);
    });
}

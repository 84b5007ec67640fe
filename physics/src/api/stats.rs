//! What the last tick cost, and what the world holds.

use std::time::{Duration, Instant};

/// The time that each stage of a tick took. Each also has a `tracing` span of the same name, at debug level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// The user's systems, before and after physics.
    pub systems: Duration,
    /// Map requests, streaming, voxel edits and what they cut loose.
    pub terrain: Duration,
    /// Reading stamps and journals, following anchors, and removing what should be gone.
    pub reconcile: Duration,
    /// Building and committing chunk colliders.
    pub colliders: Duration,
    /// Creating and updating bodies and joints, moving characters, waking and parking.
    pub bodies: Duration,
    /// Rapier's step.
    pub step: Duration,
    /// Writing back what moved, and collision events.
    pub writeback: Duration,
    /// `LocalPos` and meshes.
    pub derived: Duration,
    /// The whole tick.
    pub total: Duration,
}

/// A report on the last tick, from [`Simulation::stats`](crate::Simulation::stats).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Where the time went.
    pub times: StageTimes,
    /// Chunk colliders built or rebuilt.
    pub chunks_rebuilt: usize,
    /// Bodies, chunks and joints that the lockstep layer looked at. It follows what changed, not what exists.
    pub examined: usize,
    /// Bodies that are awake.
    pub bodies_awake: usize,
    /// Sleeping bodies that are set aside, where they cost nothing.
    pub bodies_parked: usize,
    /// Bodies outside every island.
    pub bodies_frozen: usize,
    /// Physics islands.
    pub islands: usize,
    /// Entries in the removal journals that some reader has yet to pass.
    pub journal_entries: usize,
}

/// Runs a stage inside a span named after its field of [`StageTimes`], and adds its time there.
macro_rules! stage {
    ($times:expr, $name:ident, $work:expr) => {{
        let _span = tracing::debug_span!(stringify!($name)).entered();
        let stopwatch = $crate::api::stats::Stopwatch::start();
        $work;
        stopwatch.add_to(&mut $times.$name);
    }};
}
pub(crate) use stage;

pub(crate) struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn add_to(self, time: &mut Duration) {
        *time += self.0.elapsed();
    }
}

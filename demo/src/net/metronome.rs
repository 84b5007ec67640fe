//! Holds a loop to one turn a tick.

use std::time::{Duration, Instant};

use esker_physics::prelude::*;

/// Paces a loop. It makes up for a few slow ticks, as clients set their clocks by the server's ticks.
pub struct Metronome {
    step: Duration,
    most_behind: Duration,
    due: Instant,
}

impl Metronome {
    /// One that keeps the simulation's timestep.
    pub fn new(sim: &Simulation) -> Self {
        let settings = sim.world().resource::<PhysicsSettings>();
        Self {
            step: settings.timestep(),
            most_behind: settings.timestep() * settings.max_catch_up(),
            due: Instant::now(),
        }
    }

    /// Sleeps until the next turn, and gives the time.
    pub fn wait(&mut self) -> Instant {
        let now = Instant::now();
        self.due = if now > self.due + self.most_behind { now } else { self.due + self.step };
        std::thread::sleep(self.due.saturating_duration_since(now));
        Instant::now()
    }
}

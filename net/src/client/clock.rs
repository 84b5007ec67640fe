//! Keeps two of the server's times in step with the client's own: that of its inputs, and that of what it shows.
//!
//! Inputs run ahead of the server, so that each arrives before its tick. The picture runs behind, so that there is a pose
//! on either side of it. All times are in ticks.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// The samples that an offset is judged by.
const WINDOW: usize = 32;
/// An offset that is wrong by more than this is set right at once.
pub(super) const JUMP: f64 = 30.0;
/// Inputs are early by this much, so that two packets in a row can be lost.
const INPUT_MARGIN: f64 = 2.25;

/// A difference between two clocks that covers nine in ten of its recent samples, and changes gently.
#[derive(Default)]
struct Offset {
    samples: VecDeque<f64>,
    target: f64,
    value: Option<f64>,
}

impl Offset {
    fn note(&mut self, sample: f64) {
        self.samples.push_front(sample);
        // After a stall of either side, the older samples are of another clock.
        let stalled = self.samples.iter().take(3).all(|sample| (sample - self.target).abs() > JUMP);
        self.samples.truncate(if stalled { 3 } else { WINDOW });
        let mut sorted = Vec::from(self.samples.clone());
        sorted.sort_unstable_by(|a, b| b.total_cmp(a));
        self.target = sorted[sorted.len() / 10];
        self.value.get_or_insert(self.target);
    }

    fn advance(&mut self, elapsed: f64) {
        let Some(value) = &mut self.value else { return };
        let error = self.target - *value;
        let most = if error.abs() > JUMP { f64::INFINITY } else { elapsed * (error.abs() / 20.0).clamp(0.02, 0.5) };
        *value += error.clamp(-most, most);
    }
}

pub(super) struct Clock {
    /// The client's own time.
    local: f64,
    since: Instant,
    /// From the time at which an input is due to the first tick that it is in time for.
    transit: Offset,
    /// From the tick of a datagram to its arrival.
    delay: Offset,
    send_every: f64,
}

impl Clock {
    pub fn new(send_every: u64, now: Instant) -> Self {
        Self {
            local: 0.0,
            since: now,
            transit: Offset::default(),
            delay: Offset::default(),
            send_every: send_every as f64,
        }
    }

    pub fn advance(&mut self, timestep: Duration, now: Instant) {
        let elapsed = now.saturating_duration_since(self.since).div_duration_f64(timestep);
        (self.local, self.since) = (self.local + elapsed, self.since.max(now));
        self.transit.advance(elapsed);
        self.delay.advance(elapsed);
    }

    pub fn local(&self) -> f64 {
        self.local
    }

    pub fn note_transit(&mut self, ticks: f64) {
        self.transit.note(ticks);
    }

    pub fn note_arrival(&mut self, tick: u64) {
        self.delay.note(self.local - tick as f64);
    }

    /// What to add to the local time to get that of the inputs, and that of the picture.
    pub fn offsets(&self) -> Option<(f64, f64)> {
        // The picture waits for one round more than it must, so that one can be lost.
        Some((self.transit.value? + INPUT_MARGIN, -self.delay.value? - 2.0 * self.send_every))
    }
}

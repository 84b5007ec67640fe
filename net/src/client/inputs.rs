//! Sends each input several times, and next to nothing while the player presses nothing.

use std::collections::VecDeque;

use crate::quic::Link;
use crate::wire;
use crate::wire::datagrams::{Acks, Inputs, MAX_DATAGRAM, MAX_INPUTS, SUBTICKS};
use crate::wire::value::Value;

/// With nothing to say, a client sends a datagram once in this many ticks.
const HEARTBEAT: f64 = 12.0;

/// What a datagram says beside its inputs.
pub(super) struct Progress {
    pub local: f64,
    pub acks: Acks,
    /// Whether the server waits for those.
    pub acks_owed: bool,
    pub applied: u64,
}

#[derive(Default)]
pub(super) struct InputSender {
    /// Newest first.
    recent: VecDeque<Value>,
    newest: u64,
    lag: f64,
    /// How many have never been sent, and when the oldest of them was due.
    unsent: Option<(usize, f64)>,
    /// When the last datagram left, and how much of the stream had been read.
    last: Option<(f64, u64)>,
}

impl InputSender {
    /// `due` is the local time of the tick, and `lag` how far behind it the world was shown.
    pub fn push(&mut self, tick: u64, value: Value, due: f64, lag: f64) {
        if tick != self.newest + 1 {
            (self.recent, self.unsent) = Default::default();
        }
        self.recent.push_front(value);
        self.recent.truncate(MAX_INPUTS);
        (self.newest, self.lag) = (tick, lag);
        self.unsent.get_or_insert((0, due)).0 += 1;
    }

    /// Whether it must send before it takes another input, for each to go twice.
    pub fn is_full(&self) -> bool {
        self.unsent.is_some_and(|(count, _)| count >= MAX_INPUTS / 2)
    }

    /// Tells whether a datagram left.
    pub fn send(&mut self, link: &mut Link, idle: &Value, progress: Progress) -> bool {
        let (unsent, (sent_at, read)) = (self.unsent.take(), self.last.unwrap_or((f64::MIN, 0)));
        let urgent = progress.acks_owed || link.read() > read || self.recent.iter().any(|value| value != idle);
        // Until the clock is set there are no inputs, and each datagram may be the one that sets it.
        let pause = if self.recent.is_empty() { 1.0 } else { HEARTBEAT };
        if !(urgent && unsent.is_some() || progress.local - sent_at >= pause) {
            return false;
        }
        let repeats = |place: usize| place > 0 && self.recent[place - 1] == self.recent[place];
        let mut inputs = Inputs {
            acks: progress.acks,
            read: link.read(),
            unapplied: link.read() - progress.applied,
            stamp: (unsent.map_or(progress.local, |(_, due)| due) * SUBTICKS) as i64,
            newest: self.newest,
            lag: (self.lag * SUBTICKS).round() as u32,
            inputs: (0..self.recent.len()).map(|place| (!repeats(place)).then(|| self.recent[place].clone())).collect(),
        };
        let mut datagram = wire::encode(&inputs);
        while datagram.len() > MAX_DATAGRAM && inputs.inputs.pop().is_some() {
            datagram = wire::encode(&inputs);
        }
        link.send_datagram(datagram);
        self.last = Some((progress.local, link.read()));
        true
    }
}

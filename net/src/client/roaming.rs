//! Which node of a cluster a client tries next, and when it gives up.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use crate::error::{Cause, Disconnect, Heard, malformed};
use crate::limits::MAX_TICKET;
use crate::wire::frames::Route;

const MAX_NODES: usize = 32;

/// How far a connection has got.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    Dialling,
    /// A node answers a login within 6 s.
    Waiting,
    Playing,
}

pub(super) struct Roamer {
    ticket: Vec<u8>,
    /// Empty unless the server is a node of a cluster.
    nodes: Vec<SocketAddr>,
    tries: usize,
    /// Since when it has had no session.
    lost_at: Option<Instant>,
    /// As its last connection showed it.
    round_trip: Duration,
}

impl Roamer {
    pub fn new(ticket: Vec<u8>) -> Self {
        Self { ticket, nodes: Vec::new(), tries: 0, lost_at: None, round_trip: Duration::ZERO }
    }

    pub fn ticket(&self) -> &[u8] {
        &self.ticket
    }

    pub fn learn(&mut self, Route { ticket, nodes }: Route) -> Heard {
        if ticket.len() > MAX_TICKET || nodes.len() > MAX_NODES {
            return Err(malformed("a route is longer than it may be"));
        }
        if !ticket.is_empty() {
            // The clients of a dead node do not all start with the same other one.
            self.tries = ticket.last().copied().map_or(0, usize::from);
            self.ticket = ticket;
        }
        if !nodes.is_empty() {
            self.nodes = nodes;
        }
        Ok(())
    }

    pub fn note_round_trip(&mut self, round_trip: Duration) {
        self.round_trip = round_trip;
    }

    /// It has a session, or starts to look for one afresh.
    pub fn settle(&mut self) {
        self.lost_at = None;
    }

    /// How long a node may be silent before another is tried.
    pub fn silence(&self, progress: Progress) -> Duration {
        let seconds = match progress {
            _ if self.nodes.is_empty() => return Duration::MAX,
            Progress::Dialling => 1,
            Progress::Waiting => 7,
            Progress::Playing => 2,
        };
        Duration::from_secs(seconds) + 6 * self.round_trip
    }

    /// The node to try after a connection to `last` has ended, and whether it was sent there.
    pub fn next(
        &mut self,
        why: &Disconnect,
        last: SocketAddr,
        patience: Duration,
        now: Instant,
    ) -> Option<(SocketAddr, bool)> {
        if self.nodes.is_empty() || !matches!(why.cause, Cause::Moved | Cause::TimedOut | Cause::Lost) {
            return None;
        }
        let lost_for = now.saturating_duration_since(*self.lost_at.get_or_insert(now));
        if lost_for > patience {
            return None;
        }
        if let (Cause::Moved, Ok(node)) = (why.cause, why.detail.parse()) {
            return Some((node, true));
        }
        self.tries += 1;
        let others = Vec::from_iter(self.nodes.iter().copied().filter(|node| *node != last));
        Some((others.get(self.tries % others.len().max(1)).copied().unwrap_or(last), false))
    }
}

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
    /// Where in them it last looked. A search goes round them all in turn.
    turn: usize,
    /// Since when it has had no session.
    lost_at: Option<Instant>,
    /// As its last connection showed it.
    round_trip: Duration,
}

impl Roamer {
    pub fn new(ticket: Vec<u8>) -> Self {
        Self { ticket, nodes: Vec::new(), turn: 0, lost_at: None, round_trip: Duration::ZERO }
    }

    pub fn ticket(&self) -> &[u8] {
        &self.ticket
    }

    pub fn learn(&mut self, Route { ticket, nodes }: Route) -> Heard {
        if ticket.len() > MAX_TICKET || nodes.len() > MAX_NODES {
            return Err(malformed("a route is longer than it may be"));
        }
        if !ticket.is_empty() {
            self.ticket = ticket;
        }
        // During a search it forgets none, as a node that has just started may know fewer than the client does.
        if self.lost_at.is_none() && !nodes.is_empty() {
            self.nodes.clear();
        }
        for node in nodes {
            if !self.nodes.contains(&node) && self.nodes.len() < 2 * MAX_NODES {
                self.nodes.push(node);
            }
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
        if self.lost_at.is_none() {
            // The clients of a dead node do not all start with the same other one.
            self.turn = self.ticket.last().copied().map_or(0, usize::from);
        }
        let lost_for = now.saturating_duration_since(*self.lost_at.get_or_insert(now));
        if lost_for > patience {
            return None;
        }
        if let (Cause::Moved, Ok(node)) = (why.cause, why.detail.parse()) {
            return Some((node, true));
        }
        let count = self.nodes.len();
        self.turn = (self.turn + 1) % count;
        if self.nodes[self.turn] == last {
            self.turn = (self.turn + 1) % count;
        }
        Some((self.nodes[self.turn], false))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The nodes that a client tries after it has lost one, if each is silent, or else sends it away and knows no other.
    fn search(nodes: &[SocketAddr], lost: SocketAddr, ticket: u8, they_answer: bool) -> BTreeSet<SocketAddr> {
        let (mut roamer, mut last, now) = (Roamer::new(Vec::new()), lost, Instant::now());
        roamer.learn(Route { ticket: vec![ticket], nodes: nodes.into() }).unwrap();
        let why = if they_answer { Cause::Moved } else { Cause::TimedOut }.because("");
        let mut try_next = |_| {
            last = roamer.next(&why, last, Duration::from_secs(30), now).unwrap().0;
            if they_answer {
                roamer.learn(Route { ticket: vec![ticket], nodes: vec![last] }).unwrap();
            }
            last
        };
        (0..nodes.len()).map(&mut try_next).chain([lost]).collect()
    }

    #[test]
    fn a_search_reaches_every_node_however_many_are_down() {
        for count in 1..=6 {
            let nodes = Vec::from_iter((0..count).map(|port| SocketAddr::from(([127, 0, 0, 1], 1000 + port))));
            for (&lost, ticket) in nodes.iter().flat_map(|lost| (0..60).map(move |ticket| (lost, ticket))) {
                for they_answer in [false, true] {
                    assert_eq!(Vec::from_iter(search(&nodes, lost, ticket, they_answer)), nodes);
                }
            }
        }
    }
}

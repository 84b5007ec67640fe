//! How much one client may be sent, and how much it may send.

use std::time::{Duration, Instant};

use crate::limits::ServerSettings;
use crate::quic::Link;

/// The bytes of datagrams that may wait for a congested path: a tenth of a second's.
pub(super) fn datagram_queue(settings: &ServerSettings) -> usize {
    (settings.bandwidth as usize / 80).clamp(4 << 10, 128 << 10)
}

/// The bytes of one round.
pub(super) struct Allowance {
    /// Less than none if earlier rounds took too much.
    pub credit: isize,
    /// What a round earns.
    pub income: usize,
    /// How much of the stream may be unread. More would only make edits queue behind chunks.
    pub window: u64,
}

/// Earns bytes at the client's bandwidth, or at what the path carries, and pays for every packet that leaves.
pub(super) struct Budget {
    credit: f64,
    paid: u64,
    since: Instant,
}

impl Budget {
    pub fn new(link: &Link, now: Instant) -> Self {
        Self { credit: 0.0, paid: link.traffic().sent, since: now }
    }

    pub fn next_round(&mut self, link: &Link, bandwidth: u32, round: Duration, now: Instant) -> Allowance {
        let traffic = link.traffic();
        let round_trip = traffic.round_trip.as_secs_f64().max(1e-3);
        // The congestion window grows only while it is full, so ask a little more of it.
        let rate = (f64::from(bandwidth) / 8.0).min(1.2 * link.congestion_window() as f64 / round_trip);
        let elapsed = now.saturating_duration_since(std::mem::replace(&mut self.since, now));
        let (income, spent) = (rate * elapsed.min(4 * round).as_secs_f64(), traffic.sent - self.paid);
        self.credit = (self.credit - spent as f64).min(income / 2.0) + income;
        self.paid = traffic.sent;
        let window = rate * (2.0 * round_trip + 2.0 * round.as_secs_f64() + 0.1);
        Allowance { credit: self.credit as isize, income: income as usize, window: (window as u64).max(8 << 10) }
    }
}

/// A rate that a client must keep to. It may save up [`Self::SAVINGS`].
pub(super) struct RateLimit {
    /// The seconds' worth that it has used and not yet earned back.
    used: f64,
    since: Instant,
}

impl RateLimit {
    const SAVINGS: f64 = 4.0;

    pub fn new(now: Instant) -> Self {
        Self { used: 0.0, since: now }
    }

    /// Whether the client had anything left. One large thing may overdraw it.
    pub fn take(&mut self, cost: usize, per_second: f64, now: Instant) -> bool {
        let earned = now.saturating_duration_since(std::mem::replace(&mut self.since, now));
        let before = (self.used - earned.as_secs_f64()).max(0.0);
        self.used = before + cost as f64 / per_second;
        before + 1.0 / per_second <= Self::SAVINGS + 1e-9
    }
}

//! Seeded delay, loss, duplicates and reordering on any socket.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use esker_physics::voxel::internal::setters;
use fastrand::Rng;

use super::{Socket, copy_packet};

/// The packets that may be under way in one direction before more are lost.
const CAPACITY: usize = 65_536;

/// How bad a link is, in each direction. The default is a perfect one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// The mean delay: half the round trip.
    pub latency: Duration,
    /// Each packet is up to this much sooner or later, which also reorders them.
    pub jitter: Duration,
    /// The share of packets that are lost, from 0 to 1.
    pub loss: f32,
    /// The share of packets that arrive twice, from 0 to 1.
    pub duplicates: f32,
    /// The seed of these choices.
    pub seed: u64,
}

impl Conditions {
    setters!(latency: Duration, jitter: Duration, loss: f32, duplicates: f32, seed: u64);

    /// `socket`, with all that it sends and receives under these conditions. Packets move on when it is used.
    pub fn impair<S: Socket>(self, socket: S) -> impl Socket + use<S> {
        let lane = |seed| Lane { conditions: self, rng: Rng::with_seed(seed), under_way: BTreeMap::new(), count: 0 };
        Impaired { socket, outward: lane(self.seed), inward: lane(!self.seed) }
    }
}

struct Lane {
    conditions: Conditions,
    rng: Rng,
    under_way: BTreeMap<(Instant, u64), (SocketAddr, Vec<u8>)>,
    count: u64,
}

impl Lane {
    fn push(&mut self, now: Instant, peer: SocketAddr, packet: &[u8]) {
        let Conditions { latency, jitter, loss, duplicates, .. } = self.conditions;
        if self.rng.f32() < loss || self.under_way.len() >= CAPACITY {
            return;
        }
        for _ in 0..1 + u8::from(self.rng.f32() < duplicates) {
            let delay = latency.saturating_add(jitter.mul_f64(self.rng.f64()).saturating_mul(2)).saturating_sub(jitter);
            self.count += 1;
            self.under_way.extend(now.checked_add(delay).map(|due| ((due, self.count), (peer, packet.to_vec()))));
        }
    }

    fn pop(&mut self, now: Instant) -> Option<(SocketAddr, Vec<u8>)> {
        self.under_way.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}

struct Impaired<S> {
    socket: S,
    outward: Lane,
    inward: Lane,
}

impl<S: Socket> Impaired<S> {
    fn flush(&mut self, now: Instant) {
        while let Some((to, packet)) = self.outward.pop(now) {
            self.socket.send(now, to, &packet);
        }
    }
}

impl<S: Socket> Socket for Impaired<S> {
    fn address(&self) -> SocketAddr {
        self.socket.address()
    }

    fn send(&mut self, now: Instant, to: SocketAddr, packet: &[u8]) {
        self.outward.push(now, to, packet);
        self.flush(now);
    }

    fn receive(&mut self, now: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        self.flush(now);
        for _ in 0..CAPACITY {
            let Some((length, from)) = self.socket.receive(now, buffer) else { break };
            self.inward.push(now, from, &buffer[..length]);
        }
        self.inward.pop(now).map(|(from, packet)| (copy_packet(&packet, buffer), from))
    }
}

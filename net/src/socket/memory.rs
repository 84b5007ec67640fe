//! A network inside one process.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ahash::AHashMap;

use super::{Socket, copy_packet};

/// The packets that a socket holds before it loses more.
const QUEUE: usize = 8192;

/// A network inside one process, on which packets arrive at once and in order. Clones are the same network.
#[derive(Clone, Debug, Default)]
pub struct Network(Arc<Mutex<Queues>>);

#[derive(Debug, Default)]
struct Queues {
    waiting: AHashMap<SocketAddr, VecDeque<(SocketAddr, Vec<u8>)>>,
    sockets: u32,
}

struct Attached {
    network: Network,
    address: SocketAddr,
}

impl Network {
    /// A socket with a host address of its own, which means nothing outside this network.
    pub fn socket(&self) -> impl Socket + use<> {
        let mut queues = self.queues();
        queues.sockets += 1;
        let address = (Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + queues.sockets), 1).into();
        queues.waiting.insert(address, VecDeque::new());
        Attached { network: self.clone(), address }
    }

    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Socket for Attached {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn send(&mut self, _: Instant, to: SocketAddr, packet: &[u8]) {
        if let Some(queue) = self.network.queues().waiting.get_mut(&to).filter(|queue| queue.len() < QUEUE) {
            queue.push_back((self.address, packet.to_vec()));
        }
    }

    fn receive(&mut self, _: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        let (from, packet) = self.network.queues().waiting.get_mut(&self.address)?.pop_front()?;
        Some((copy_packet(&packet, buffer), from))
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.network.queues().waiting.remove(&self.address);
    }
}

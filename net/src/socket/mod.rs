//! What carries packets: UDP, or a network in memory, either of them with seeded delay and loss.
//!
//! Nothing here reads the clock, so a test can pass any [`Instant`] and run in virtual time.

mod impaired;
mod memory;
mod udp;

use std::net::SocketAddr;
use std::time::Instant;

pub use impaired::Conditions;
pub use memory::Network;
pub use udp::Udp;

/// Sends and receives packets of up to 1,200 bytes, and never blocks. It may lose, repeat and reorder them.
pub trait Socket: Send + 'static {
    /// Where it receives.
    fn address(&self) -> SocketAddr;

    /// Sends one packet, or loses it.
    fn send(&mut self, now: Instant, to: SocketAddr, packet: &[u8]);

    /// Puts the next packet that has arrived in `buffer`, cut to fit, and gives its length and its sender.
    fn receive(&mut self, now: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)>;
}

/// Gives the length of what fits.
fn copy_packet(packet: &[u8], buffer: &mut [u8]) -> usize {
    let length = packet.len().min(buffer.len());
    buffer[..length].copy_from_slice(&packet[..length]);
    length
}

//! A real UDP socket.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Instant;

use super::Socket;

/// A server reads once a tick, so the system must hold a tick's packets from every client.
const BUFFER: usize = 4 << 20;

/// A UDP socket.
#[derive(Debug)]
pub struct Udp {
    socket: UdpSocket,
    address: SocketAddr,
}

impl Udp {
    /// A socket at `address`, for a server. Port 0 picks a free one.
    ///
    /// # Errors
    /// If the system refuses, as when the port is taken.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        socket.set_nonblocking(true)?;
        let options = socket2::SockRef::from(&socket);
        if let Err(error) = options.set_recv_buffer_size(BUFFER).and(options.set_send_buffer_size(BUFFER)) {
            tracing::debug!("the socket keeps the system's buffers: {error}");
        }
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// A socket on a free port from which `server` can be reached, for a client.
    ///
    /// # Errors
    /// If the system refuses.
    pub fn towards(server: SocketAddr) -> io::Result<Self> {
        let local: IpAddr = match server.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Self::bind((local, 0).into())
    }
}

impl Socket for Udp {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn send(&mut self, _: Instant, to: SocketAddr, packet: &[u8]) {
        if let Err(error) = self.socket.send_to(packet, to) {
            tracing::debug!("a packet to {to} is lost: {error}");
        }
    }

    fn receive(&mut self, _: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        match self.socket.recv_from(buffer) {
            Ok(received) => Some(received),
            Err(error) if error.kind() == ErrorKind::WouldBlock => None,
            // Windows reports here what went wrong with one packet. An empty one lets the reader go on to the rest.
            Err(_) => Some((0, self.address)),
        }
    }
}

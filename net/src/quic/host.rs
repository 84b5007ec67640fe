//! A socket with its QUIC endpoint: it sorts packets by connection, and sends theirs.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use quinn_proto::{
    ClientConfig, ConnectionEvent, DatagramEvent, Endpoint, EndpointConfig, Incoming, RandomConnectionIdGenerator,
    ServerConfig, Transmit, TransportConfig,
};

use super::congestion::FlooredCubic;
use super::invitation::Invitation;
use super::link::Link;
use super::trust::{Identity, client_config};
use crate::error::SetupError;
use crate::socket::Socket;

/// The bytes of the stream that a server holds unread for each client, and that a client holds for its server.
const WINDOWS: [u32; 2] = [128 << 10, 2 << 20];
/// The same for datagrams. Past it, the oldest are lost.
const DATAGRAMS: [usize; 2] = [64 << 10, 1 << 20];

pub(crate) struct Host {
    socket: Box<dyn Socket>,
    endpoint: Endpoint,
    incoming: Box<[u8; 2048]>,
    outgoing: Vec<u8>,
}

/// What one packet was.
#[allow(clippy::large_enum_variant, reason = "nearly all are the large one, and none is kept")]
pub(crate) enum Arrival {
    /// It is for the link with this index.
    Packet(usize, Packet),
    Knock(Box<Knock>),
    /// It has been answered, or means nothing.
    Nothing,
}

pub(crate) struct Packet {
    pub(super) event: ConnectionEvent,
    pub(super) wire_bytes: u64,
}

/// A request to connect, from someone who has shown that they receive at their address.
pub(crate) struct Knock(Incoming);

impl Knock {
    pub fn address(&self) -> SocketAddr {
        self.0.remote_address()
    }
}

/// All that a client needs to make a connection.
pub(crate) struct Dialer {
    config: ClientConfig,
    address: SocketAddr,
    name: String,
}

impl Dialer {
    pub fn new(invitation: &Invitation, authorities: &str, timeout: Duration) -> Result<Self, SetupError> {
        let (tls, name) = client_config(&invitation.proof, authorities)?;
        let mut config = ClientConfig::new(Arc::new(tls));
        config.transport_config(transport(false, timeout, 8 << 10));
        Ok(Self { config, address: invitation.address(), name })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Whoever is there must have the same proof.
    pub fn set_address(&mut self, address: SocketAddr) {
        self.address = address;
    }
}

fn transport(serves: bool, timeout: Duration, datagram_queue: usize) -> Arc<TransportConfig> {
    let side = usize::from(!serves);
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(u8::from(serves).into())
        .max_concurrent_uni_streams(0u8.into())
        .max_idle_timeout(Some(timeout.try_into().expect("the timeout has been checked")))
        .stream_receive_window(WINDOWS[side].into())
        .receive_window(WINDOWS[side].into())
        .send_window(WINDOWS[1].into())
        .datagram_receive_buffer_size(Some(DATAGRAMS[side]))
        .datagram_send_buffer_size(datagram_queue)
        // Jitter reorders the packets of one burst, which must not pass for congestion.
        .packet_threshold(32)
        .time_threshold(1.5)
        .congestion_controller_factory(Arc::new(FlooredCubic))
        .initial_rtt(Duration::from_millis(100))
        .mtu_discovery_config(None);
    Arc::new(config)
}

/// With the headers of UDP and IP.
fn wire_bytes(length: usize, peer: SocketAddr) -> u64 {
    length as u64 + if peer.is_ipv4() { 28 } else { 48 }
}

fn client_endpoint() -> Endpoint {
    // A client has one connection, so the packets to it need not say which.
    let mut config = EndpointConfig::default();
    config.cid_generator(|| Box::new(RandomConnectionIdGenerator::new(0)));
    Endpoint::new(Arc::new(config), None, false, None)
}

impl Host {
    /// Datagrams that cannot leave wait in `datagram_queue` bytes, and newer ones push them out.
    pub fn server(socket: impl Socket, identity: &Identity, timeout: Duration, datagram_queue: usize) -> Self {
        let mut config = ServerConfig::with_crypto(identity.config.clone());
        config.transport_config(transport(true, timeout, datagram_queue)).incoming_buffer_size(8 << 10);
        Self::new(socket, Endpoint::new(Arc::default(), Some(Arc::new(config)), false, None))
    }

    pub fn client(socket: impl Socket) -> Self {
        Self::new(socket, client_endpoint())
    }

    fn new(socket: impl Socket, endpoint: Endpoint) -> Self {
        Self { socket: Box::new(socket), endpoint, incoming: Box::new([0; 2048]), outgoing: Vec::new() }
    }

    pub fn address(&self) -> SocketAddr {
        self.socket.address()
    }

    /// Starts a connection, and forgets any earlier one.
    pub fn dial(&mut self, now: Instant, dialer: &Dialer) -> Result<Link, SetupError> {
        self.endpoint = client_endpoint();
        let made = self.endpoint.connect(now, dialer.config.clone(), dialer.address, &dialer.name);
        made.map(Link::new).map_err(|error| SetupError::Invitation(error.to_string()))
    }

    /// Takes one packet from the socket.
    pub fn receive(&mut self, now: Instant) -> Option<Arrival> {
        let (length, from) = self.socket.receive(now, &mut *self.incoming)?;
        let packet = BytesMut::from(&self.incoming[..length.min(self.incoming.len())]);
        self.outgoing.clear();
        let answer = match self.endpoint.handle(now, from, None, None, packet, &mut self.outgoing) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                return Some(Arrival::Packet(handle.0, Packet { event, wire_bytes: wire_bytes(length, from) }));
            }
            Some(DatagramEvent::NewConnection(request)) if request.remote_address_validated() => {
                return Some(Arrival::Knock(Box::new(Knock(request))));
            }
            // Whoever forges an address gets one small answer, and costs no memory.
            Some(DatagramEvent::NewConnection(request)) => {
                let retried = self.endpoint.retry(request, &mut self.outgoing);
                retried.map_err(|error| self.endpoint.ignore(error.into_incoming())).ok()
            }
            Some(DatagramEvent::Response(answer)) => Some(answer),
            None => None,
        };
        answer.inspect(|answer| self.send(now, answer));
        Some(Arrival::Nothing)
    }

    pub fn accept(&mut self, now: Instant, knock: Knock) -> Option<Link> {
        self.outgoing.clear();
        let made = self.endpoint.accept(knock.0, now, &mut self.outgoing, None);
        made.map(Link::new).map_err(|error| error.response.inspect(|answer| self.send(now, answer))).ok()
    }

    /// A real client knocks again.
    pub fn ignore(&mut self, knock: Knock) {
        self.endpoint.ignore(knock.0);
    }

    /// Runs the link's timers, and takes in what has happened to it.
    pub fn drive(&mut self, now: Instant, link: &mut Link) {
        if link.quic.poll_timeout().is_some_and(|due| due <= now) {
            link.quic.handle_timeout(now);
        }
        self.exchange_events(link);
        link.take_events();
    }

    /// Sends all that the link may send now.
    pub fn transmit(&mut self, now: Instant, link: &mut Link) {
        link.feed_stream();
        loop {
            self.outgoing.clear();
            let Some(packet) = link.quic.poll_transmit(now, 1, &mut self.outgoing) else { break };
            link.traffic.sent += wire_bytes(packet.size, packet.destination);
            self.send(now, &packet);
        }
        self.exchange_events(link);
    }

    fn exchange_events(&mut self, link: &mut Link) {
        while let Some(event) = link.quic.poll_endpoint_events() {
            if let Some(reply) = self.endpoint.handle_event(link.handle, event) {
                link.quic.handle_event(reply);
            }
        }
    }

    fn send(&mut self, now: Instant, packet: &Transmit) {
        self.socket.send(now, packet.destination, &self.outgoing[..packet.size]);
    }
}

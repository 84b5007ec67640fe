//! The side that follows: it mirrors what the server sends into a simulation, and predicts its own player.

mod clock;
mod entities;
mod inbox;
mod inputs;
mod memory;
mod mirror;
mod prediction;
mod roaming;
mod session;
mod terrain;
mod tracks;
mod values;
mod volumes;

use std::fmt;
use std::net::SocketAddr;
use std::time::Instant;

use esker_physics::prelude::*;
use mirror::Luggage;
use roaming::{Progress, Roamer};
use session::Session;
pub use volumes::PendingParts;

use crate::error::{Cause, Disconnect, Heard, SetupError, over_limit};
use crate::limits::{ClientSettings, MAX_LOGIN, MAX_TICKET, MAX_VALUE};
use crate::messages::Outbox;
use crate::protocol::{Apply, Payload, Protocol};
use crate::quic::{Arrival, Dialer, Host, Invitation, Link, Traffic};
use crate::range::Range;
use crate::schema::Schema;
use crate::socket::Socket;
use crate::wire::frames::{Greeting, Hello, Letter, Roaming, Route};
use crate::wire::value::Value;
use crate::wire::{self, VERSION};

/// The most packets that one update takes from the socket.
const PACKETS_PER_UPDATE: usize = 1 << 12;
/// The most bytes of messages that may wait for a server that is slow to read.
const MAX_BACKLOG: usize = 4 << 20;

/// How far a client has got.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has no player yet.
    Connecting,
    /// It has its player, and ticks. The ground may still be on its way.
    Playing,
    /// It is following its player to another node of a cluster. Its world stands still meanwhile.
    Moving,
    /// It has stopped, and its world stays as it was.
    Disconnected(Disconnect),
}

/// What a client has done since it last connected, on all the nodes of a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientStats {
    /// The ticks in which it predicted its character.
    pub predicted_ticks: u64,
    /// Those in which the server's word moved the character by more than 1 cm.
    pub corrected_ticks: u64,
    /// The edits that it predicted, and that the server's voxels then bore out.
    pub edits_confirmed: u64,
    /// Those that it took back.
    pub edits_undone: u64,
    /// The poses that it has been sent in datagrams.
    pub motion_updates: u64,
    /// Their bytes, without the datagrams' heads.
    pub motion_bytes: u64,
    /// All that has gone to and fro.
    pub traffic: Traffic,
}

impl ClientStats {
    fn after(self, earlier: Self) -> Self {
        let (sent, received) =
            (earlier.traffic.sent + self.traffic.sent, earlier.traffic.received + self.traffic.received);
        Self {
            predicted_ticks: earlier.predicted_ticks + self.predicted_ticks,
            corrected_ticks: earlier.corrected_ticks + self.corrected_ticks,
            edits_confirmed: earlier.edits_confirmed + self.edits_confirmed,
            edits_undone: earlier.edits_undone + self.edits_undone,
            motion_updates: earlier.motion_updates + self.motion_updates,
            motion_bytes: earlier.motion_bytes + self.motion_bytes,
            traffic: Traffic { sent, received, ..self.traffic },
        }
    }
}

/// What is the same for each of a client's connections.
struct Setup<I> {
    settings: ClientSettings,
    schema: Schema,
    apply: Apply<I>,
    /// The default input.
    idle: Value,
}

/// Keeps a [`Simulation`] in step with what a server has near one player. `I` is that player's input.
///
/// Call [`update`](Self::update) in each frame, in place of `Simulation::advance`, and always with the simulation that
/// the client was made with.
///
/// ```no_run
/// use std::time::Instant;
/// use esker_net::{socket::Udp, *};
/// use esker_physics::prelude::*;
///
/// let protocol = Protocol::new("walk 1.0", |wish: &Vec3, control| control.controller.walk = wish.normalize_or_zero());
/// let invitation: Invitation = std::fs::read_to_string("game.invite")?.parse()?;
/// let (mut sim, socket) = (Simulation::new(), Udp::towards(invitation.address())?);
/// let mut client = Client::new(&mut sim, &protocol, socket, &invitation, ClientSettings::default(), Instant::now())?;
///
/// while !matches!(client.status(), Status::Disconnected(_)) {
///     client.update(&mut sim, Instant::now(), |_| Vec3::X);
///     // Draw `sim` here.
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Client<I> {
    host: Host,
    dialer: Dialer,
    link: Link,
    hello: Hello,
    outboxes: Vec<Outbox>,
    setup: Setup<I>,
    session: Option<Session<I>>,
    /// When the server last sent a datagram, or was dialled.
    heard_at: Instant,
    roamer: Roamer,
    /// What it has from the last node, until the next gives it a session.
    luggage: Option<Luggage>,
    on_earlier_nodes: ClientStats,
}

impl<I: Payload + Default> Client<I> {
    /// Starts to connect. `sim` has the server's replicated types registered, and no terrain or source of its own.
    ///
    /// # Errors
    /// If a setting is out of range, the protocol does not fit the registry, or the invitation cannot be followed.
    pub fn new(
        sim: &mut Simulation,
        protocol: &Protocol<I>,
        socket: impl Socket,
        invitation: &Invitation,
        settings: ClientSettings,
        now: Instant,
    ) -> Result<Self, SetupError> {
        settings.check()?;
        let (schema, idle) = (Schema::new(protocol, sim)?, Protocol::<I>::idle()?);
        let (credentials, roamer) = (invitation.credentials().into(), Roamer::new(settings.ticket.clone()));
        let roaming = Roaming { ticket: roamer.ticket().into(), ..Roaming::default() };
        let hello = Hello { game: schema.game.clone(), types: schema.types(), credentials, ticket: None, roaming };
        if wire::encode(&hello).len() + 32 + MAX_TICKET > MAX_LOGIN {
            let detail = format!("its credentials and the names of the types take more than {MAX_LOGIN} bytes");
            return Err(SetupError::Invitation(detail));
        }
        let (mut host, dialer) =
            (Host::client(socket), Dialer::new(invitation, &settings.authorities, settings.timeout)?);
        let link = log_in(&mut host, &dialer, &hello, now)?;
        let world = sim.world_mut();
        terrain::make_all_pending(world);
        let outboxes = schema.to_server.iter().map(|kind| (kind.outbox)(world)).collect();
        let setup = Setup { settings, schema, apply: protocol.apply.clone(), idle };
        let (session, luggage, on_earlier_nodes) = Default::default();
        Ok(Self {
            host,
            dialer,
            link,
            hello,
            outboxes,
            setup,
            session,
            heard_at: now,
            roamer,
            luggage,
            on_earlier_nodes,
        })
    }

    /// Takes in what has arrived, runs the ticks that are due, and sends their inputs and the game's messages.
    ///
    /// `input` is asked once for each tick. Returns the fraction of a tick that is left over, as `Simulation::advance` does.
    pub fn update(&mut self, sim: &mut Simulation, now: Instant, input: impl FnMut(&World) -> I) -> f32 {
        for _ in 0..PACKETS_PER_UPDATE {
            match self.host.receive(now) {
                Some(Arrival::Packet(_, packet)) => self.link.take(packet),
                Some(_) => {}
                None => break,
            }
        }
        self.host.drive(now, &mut self.link);
        let fraction = match self.link.ended() {
            None => self.play(sim, now, input).map_err(|why| self.link.close(now, why)).ok(),
            Some(_) => None,
        };
        self.host.transmit(now, &mut self.link);
        if fraction.is_none() && !self.roam(sim.world_mut(), now) {
            self.outboxes.iter_mut().for_each(|outbox| _ = outbox(sim.world()));
        }
        fraction.unwrap_or(1.0)
    }

    /// How far it has got.
    pub fn status(&self) -> Status {
        match (self.link.ended(), self.player()) {
            (Some(why), _) => Status::Disconnected(why.clone()),
            (None, Some(_)) if self.session.as_ref().and_then(Session::player).is_none() => Status::Moving,
            (None, Some(_)) => Status::Playing,
            (None, None) => Status::Connecting,
        }
    }

    /// Its player, in its own world. In a cluster, that is another entity after each move to another node.
    pub fn player(&self) -> Option<Entity> {
        match &self.session {
            Some(session) => session.player().or(session.earlier_player()),
            None => self.luggage.as_ref()?.player(),
        }
    }

    /// The server that it is connected to, or is trying.
    pub fn server(&self) -> SocketAddr {
        self.dialer.address()
    }

    /// In a cluster, what proves that its player is its own. Keep it as a password, and give it to a later client in
    /// [`ClientSettings::ticket`].
    pub fn ticket(&self) -> Option<&[u8]> {
        Some(self.roamer.ticket()).filter(|ticket| !ticket.is_empty())
    }

    /// The share of the ground in its player's range that has arrived, from 0 to 1, for a loading screen. That counts
    /// chunks, and the parts of volumes that are arriving. It looks at each.
    pub fn ground_loaded(&self, sim: &Simulation) -> f32 {
        let Some(range) = self.player().and_then(|player| Range::of(sim.world(), player)) else { return 0.0 };
        let (streaming, chunks) = (sim.world().resource::<Streaming>(), Vec::from_iter(range.promised_chunks()));
        let arrived = chunks.iter().filter(|coord| !streaming.is_pending(**coord)).count();
        let (parts, pending_parts) = volumes::count_parts(sim.world(), range.center, range.radius);
        (arrived + parts) as f32 / (chunks.len() + parts + pending_parts) as f32
    }

    /// What it has done since it last connected.
    pub fn stats(&self) -> ClientStats {
        let played = self.session.as_ref().map(Session::stats).unwrap_or_default();
        ClientStats { traffic: self.link.traffic(), ..played }.after(self.on_earlier_nodes)
    }

    /// Tells the server that the client leaves.
    pub fn disconnect(&mut self, now: Instant) {
        self.link.close(now, Cause::Left.because(""));
        self.host.transmit(now, &mut self.link);
    }

    /// Empties the world of what the server sent, and connects again. The server's hook is told
    /// [whose client this was](crate::Login::returning).
    pub fn reconnect(&mut self, sim: &mut Simulation, now: Instant) {
        if let Some(luggage) = self.session.take().map(Session::into_luggage).or(self.luggage.take()) {
            luggage.clear(sim.world_mut(), &self.setup.schema);
            sim.sync();
        }
        self.hello.roaming = Roaming { ticket: self.roamer.ticket().into(), ..Roaming::default() };
        self.on_earlier_nodes = ClientStats::default();
        self.roamer.settle();
        self.link =
            log_in(&mut self.host, &self.dialer, &self.hello, now).expect("the same address was dialled before");
        self.heard_at = now;
    }

    /// Dials the next node of a cluster, if the connection has ended in a way that calls for that. Tells whether it did.
    fn roam(&mut self, world: &mut World, now: Instant) -> bool {
        let (last, patience) = (self.dialer.address(), self.setup.settings.patience);
        let Some((node, was_sent)) = self.link.ended().and_then(|why| self.roamer.next(why, last, patience, now))
        else {
            return false;
        };
        let stats = self.stats();
        if let Some(session) = self.session.take() {
            self.hello.roaming = Roaming::default();
            let room = MAX_LOGIN.saturating_sub(wire::encode(&self.hello).len() + 32 + MAX_TICKET);
            // Three coordinates of up to ten bytes, and a hash.
            self.hello.roaming.chunks = self.luggage.insert(session.into_luggage()).ground.pack(world, room / 38);
        }
        (self.hello.roaming.ticket, self.hello.roaming.was_sent) = (self.roamer.ticket().into(), was_sent);
        self.hello.roaming.last = Some(last);
        self.dialer.set_address(node);
        let Ok(link) = log_in(&mut self.host, &self.dialer, &self.hello, now) else {
            self.dialer.set_address(last);
            return false;
        };
        (self.link, self.heard_at, self.on_earlier_nodes) = (link, now, stats);
        self.host.transmit(now, &mut self.link);
        true
    }

    fn greet(&mut self, world: &mut World, greeting: Greeting, now: Instant) -> Heard {
        self.roamer.note_round_trip(self.link.traffic().round_trip);
        match greeting {
            Greeting::Onward(node, route) => {
                self.roamer.learn(route)?;
                Err(Cause::Moved.because(node.map_or(String::new(), |node| node.to_string())))
            }
            Greeting::Welcome(welcome, route) => {
                self.session = Some(Session::new(world, &welcome, &self.setup, &mut self.luggage, now)?);
                (self.hello.ticket, self.heard_at) = (Some(welcome.ticket), now);
                self.roamer.settle();
                self.roamer.learn(route.unwrap_or_default())
            }
        }
    }

    fn play(&mut self, sim: &mut Simulation, now: Instant, input: impl FnMut(&World) -> I) -> Heard<f32> {
        if self.session.is_none()
            && let Some(frame) = self.link.next_frame(MAX_LOGIN)?
        {
            self.greet(sim.world_mut(), wire::decode("the welcome", &frame)?, now)?;
        }
        if let Some(session) = &mut self.session
            && session.receive(&mut self.link, sim.world(), now)?
        {
            self.heard_at = now;
        }
        let progress = match (&self.session, self.link.is_open()) {
            (Some(_), _) => Progress::Playing,
            (None, true) => Progress::Waiting,
            (None, false) => Progress::Dialling,
        };
        if now.saturating_duration_since(self.heard_at) > self.setup.settings.timeout.min(self.roamer.silence(progress))
        {
            return Err(Cause::TimedOut.because(""));
        }
        let Some(session) = &mut self.session else { return Ok(1.0) };
        let fraction = session.run(&mut self.link, sim, &self.setup, input)?;
        session.take_nodes().map(|nodes| self.roamer.learn(Route { nodes, ..Route::default() })).transpose()?;
        self.write_letters(sim.world())?;
        Ok(fraction)
    }

    fn write_letters(&mut self, world: &World) -> Heard {
        for ((kind, outbox), of) in (0..).zip(&mut self.outboxes).zip(&self.setup.schema.to_server) {
            for letter in outbox(world) {
                match letter.map(|letter| letter.value.named(|entity| world.get(entity).copied())) {
                    Ok(value) if value.len() <= MAX_VALUE => self.link.write(&Letter { kind, value }),
                    Ok(_) => tracing::warn!("a message {:?} is not sent: it has more than {MAX_VALUE} bytes", of.name),
                    Err(error) => tracing::warn!("a message {:?} is not sent: {error}", of.name),
                }
            }
        }
        self.link.release(usize::MAX);
        match self.link.blocked() {
            ..=MAX_BACKLOG => Ok(()),
            _ => Err(over_limit(format!("more than {MAX_BACKLOG} bytes of messages wait for the server"))),
        }
    }
}

fn log_in(host: &mut Host, dialer: &Dialer, hello: &Hello, now: Instant) -> Result<Link, SetupError> {
    let mut link = host.dial(now, dialer)?;
    link.write(&(VERSION, hello));
    link.release(usize::MAX);
    Ok(link)
}

impl<I> fmt::Debug for Client<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.link.address()).finish_non_exhaustive()
    }
}

#[cfg(test)]
impl<I> Client<I> {
    pub(crate) fn link(&mut self) -> &mut Link {
        &mut self.link
    }

    pub(crate) fn address(&self) -> std::net::SocketAddr {
        self.host.address()
    }

    pub(crate) fn wait_for_ever(&mut self, now: Instant) {
        self.heard_at = now + std::time::Duration::from_secs(3600);
    }
}

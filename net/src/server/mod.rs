//! The side that decides: it admits clients, applies their inputs, and tells each what is near its player.

mod budget;
mod chunks;
mod door;
mod lobby;
mod movers;
mod past;
mod pilot;
mod records;
mod replicas;
mod resources;
mod rewind;
mod session;
mod splits;
mod terrain;
mod volumes;

use std::fmt;
use std::time::Instant;

use door::Door;
pub use door::Login;
use esker_physics::prelude::*;
use esker_physics::registry::Uses;
pub use lobby::Applicant;
use lobby::Lobby;
use past::Past;
use records::{Change, Findings, Records};
use resources::Resources;
pub use rewind::{SeenHit, cast_ray_as_seen};
use session::Session;
use splits::Splits;
use terrain::Cells;

use crate::error::{Cause, Disconnect, Heard, SetupError};
use crate::limits::{MAX_VALUE, ServerSettings};
use crate::messages::{Outbox, Outgoing};
use crate::protocol::{Apply, Payload, Protocol};
use crate::quic::{Arrival, Host, Identity, Invitation, Link, Traffic};
use crate::schema::Schema;
use crate::socket::Socket;
use crate::visibility::{Owner, Visibility};
use crate::wire::frames::{Greeting, Route, Welcome};
use crate::wire::value::Value;

/// The most packets that one tick takes from the socket.
const PACKETS_PER_TICK: usize = 1 << 15;
/// The most of them that are decrypted for one connection. The rest are lost, as they may be another's forgeries.
const PACKETS_PER_SEAT: usize = 256;

/// A client came or went. The server writes it as a message, before the systems of a tick run.
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum PlayerEvent {
    /// The login hook gave a client this player.
    #[non_exhaustive]
    Joined {
        /// The player.
        player: Entity,
    },
    /// The player has no client any more. It stands still, and stays until the game despawns it.
    #[non_exhaustive]
    Left {
        /// The player, which may have been despawned.
        player: Entity,
        /// The reason.
        why: Disconnect,
    },
}

/// The place of a connection in [`Server::seats`].
type SeatIndex = u32;

struct Seat<I> {
    link: Link,
    since: Instant,
    session: Option<Box<Session<I>>>,
}

/// What all sessions share.
struct Shared {
    settings: ServerSettings,
    schema: Schema,
    records: Records,
    cells: Cells,
    resources: Resources,
    /// The default input.
    idle: Value,
    /// The last tick that ran. Unlike the simulation's count, it never goes back.
    tick: u64,
}

/// Serves one [`Simulation`] to many clients. `I` is their input.
///
/// Call [`tick`](Self::tick) in place of `Simulation::tick`, once for each timestep of real time, and always with the
/// simulation that the server was made with.
///
/// ```no_run
/// use std::time::{Duration, Instant};
/// use esker_net::{socket::Udp, *};
/// use esker_physics::prelude::*;
///
/// let protocol = Protocol::new("walk 1.0", |wish: &Vec3, control| control.controller.walk = wish.normalize_or_zero());
/// let admit = |world: &mut World, _: &Login| Ok(world.spawn(WorldPos::ZERO).id());
/// let (mut sim, socket) = (Simulation::new(), Udp::bind("127.0.0.1:4000".parse()?)?);
/// let mut server = Server::new(&mut sim, &protocol, socket, &Identity::generate(), ServerSettings::default(), admit)?;
/// println!("{}", server.invitation());
///
/// let mut due = Instant::now();
/// loop {
///     server.tick(&mut sim, Instant::now());
///     due += Duration::from_secs(1) / 60;
///     std::thread::sleep(due.saturating_duration_since(Instant::now()));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server<I> {
    host: Host,
    invitation: Invitation,
    door: Door,
    /// Only a node of a cluster has one.
    lobby: Option<Lobby>,
    apply: Apply<I>,
    outboxes: Vec<Outbox>,
    splits: Splits,
    seats: Vec<Option<Seat<I>>>,
    shared: Shared,
}

impl<I: Payload + Default> Server<I> {
    /// A server on `socket`. Register the replicated types first, and open any save afterwards.
    ///
    /// `login` decides on each client, before that is sent anything. It gives the client's player, which it may spawn,
    /// or the reason for a refusal. The player is made an [`Anchor`], and its [`StreamingRange`] is the client's range.
    ///
    /// # Errors
    /// If a setting is out of range, the protocol does not fit the registry, or a save is open already.
    pub fn new(
        sim: &mut Simulation,
        protocol: &Protocol<I>,
        socket: impl Socket,
        identity: &Identity,
        settings: ServerSettings,
        login: impl FnMut(&mut World, &Login) -> Result<Entity, String> + Send + 'static,
    ) -> Result<Self, SetupError> {
        settings.check()?;
        // What was hidden must not show when a save is resumed.
        let kept = Uses::SAVED | Uses::ROLLED_BACK | Uses::HASHED;
        sim.register_component::<Visibility>("net.Visibility", kept)?;
        sim.register_component::<Owner>("net.Owner", kept)?;
        let schema = Schema::new(protocol, sim)?;
        let (records, tick) = (Records::new(sim, &schema), sim.tick_count());
        let world = sim.world_mut();
        world.insert_resource(Past::new(&settings));
        let host = Host::server(socket, identity, settings.timeout, budget::datagram_queue(&settings));
        let (cells, resources, idle) = (Cells::new(world), Resources::new(world, &schema), Protocol::<I>::idle()?);
        Ok(Self {
            invitation: identity.invitation(host.address()),
            host,
            door: Door::new(Box::new(login)),
            lobby: None,
            apply: protocol.apply.clone(),
            outboxes: schema.to_clients.iter().map(|kind| (kind.outbox)(world)).collect(),
            splits: Splits::new(world),
            seats: Vec::new(),
            shared: Shared { settings, schema, records, cells, resources, idle, tick },
        })
    }

    /// The socket's address with the certificate's fingerprint, and no credentials.
    pub fn invitation(&self) -> Invitation {
        self.invitation.clone()
    }

    /// [`receive`](Self::receive), one tick of the simulation, and [`send`](Self::send).
    pub fn tick(&mut self, sim: &mut Simulation, now: Instant) {
        self.receive(sim, now);
        sim.tick();
        self.send(sim, now);
    }

    /// What comes before a tick: takes in logins and messages, and applies one input to each player.
    pub fn receive(&mut self, sim: &mut Simulation, now: Instant) {
        self.take_packets(now);
        let world = sim.world_mut();
        for index in 0..self.seats.len() {
            let Some(seat) = &mut self.seats[index] else { continue };
            self.host.drive(now, &mut seat.link);
            if seat.link.ended().is_none()
                && let Err(why) = self.hear(index, world, now)
            {
                self.drop_seat(index, now, why);
            }
            self.end_session(index, world);
        }
        for session in self.seats.iter_mut().flatten().filter_map(|seat| seat.session.as_mut()) {
            session.steer(world, &self.apply, self.shared.tick + 1);
        }
    }

    /// What follows a tick: sends each client what has changed, if a round of sending is due.
    pub fn send(&mut self, sim: &mut Simulation, now: Instant) {
        let world = sim.world_mut();
        self.shared.tick += 1;
        self.splits.collect(world);
        let is_round = self.shared.tick.is_multiple_of(self.shared.settings.send_every.into());
        let letters = if is_round { self.gather_news(world) } else { Vec::new() };
        for slot in &mut self.seats {
            let Some(Seat { link, session, .. }) = slot else { continue };
            if let Some(session) = session.as_mut().filter(|_| link.ended().is_none()) {
                session.follow_carrier(world);
                let news = (&mut self.splits, &letters[..]);
                if is_round && let Err(why) = session.send(link, world, &mut self.shared, news, now) {
                    link.close(now, why);
                }
                // Between rounds, acknowledgements wait for a packet that would leave anyway.
                if !is_round && !session.is_busy() {
                    continue;
                }
            }
            self.host.transmit(now, link);
            slot.take_if(|seat| seat.link.is_over() && seat.session.is_none());
        }
        if is_round {
            self.splits.clear();
        }
    }

    /// The players that have a client.
    pub fn players(&self) -> impl Iterator<Item = Entity> {
        self.connected().map(|(_, player, _)| player)
    }

    /// What has gone to and from a player's client, if it has one.
    pub fn traffic(&self, player: Entity) -> Option<Traffic> {
        self.connected().find(|(_, other, _)| *other == player).map(|(.., link)| link.traffic())
    }

    /// Drops a player's client, if it has one, and tells it the reason. Its next login counts as a first one.
    pub fn kick(&mut self, player: Entity, reason: &str, now: Instant) {
        self.door.revoke(player);
        if let Some(index) = self.seat_of(player) {
            self.drop_seat(index, now, Cause::Kicked.because(reason));
        }
    }

    /// Tells every client that the server stops.
    pub fn close(mut self, now: Instant) {
        (0..self.seats.len()).for_each(|index| self.drop_seat(index, now, Cause::Stopped.because("")));
    }

    fn connected(&self) -> impl Iterator<Item = (usize, Entity, &Link)> {
        let open = self.seats.iter().flatten().filter(|seat| seat.link.ended().is_none());
        open.filter_map(|seat| Some((seat.link.index(), seat.session.as_ref()?.player(), &seat.link)))
    }

    fn seat_of(&self, player: Entity) -> Option<usize> {
        self.connected().find(|(_, other, _)| *other == player).map(|(index, ..)| index)
    }

    fn take_packets(&mut self, now: Instant) {
        let mut taken = vec![0; self.seats.len()];
        for _ in 0..PACKETS_PER_TICK {
            match self.host.receive(now) {
                Some(Arrival::Packet(index, packet)) => {
                    if let Some(Some(seat)) = self.seats.get_mut(index).filter(|_| taken[index] < PACKETS_PER_SEAT) {
                        taken[index] += 1;
                        seat.link.take(packet);
                    }
                }
                Some(Arrival::Knock(knock)) => self.door.hear_knock(&mut self.host, *knock),
                Some(Arrival::Nothing) => {}
                None => break,
            }
        }
        let strangers = self.seats.iter().flatten().filter(|seat| seat.session.is_none());
        for link in self.door.open(&mut self.host, strangers.map(|seat| seat.link.address()), now) {
            let index = link.index();
            self.seats.resize_with(self.seats.len().max(index + 1), || None);
            self.lobby.iter_mut().for_each(|lobby| lobby.vacate(index));
            self.seats[index] = Some(Seat { link, since: now, session: None });
        }
    }

    /// Takes in what one open connection has sent.
    fn hear(&mut self, index: usize, world: &mut World, now: Instant) -> Heard {
        let Seat { link, session, since } = self.seats[index].as_mut().expect("only a taken seat is heard");
        if let Some(session) = session {
            return session.receive(link, world, &self.shared, now);
        }
        let has_applied = self.lobby.as_ref().is_some_and(|lobby| lobby.has(index));
        let login = if has_applied { None } else { self.door.read_login(link, world, &self.shared.schema)? };
        let Some(login) = login else {
            let patient = now.saturating_duration_since(*since) < self.shared.settings.timeout;
            return if patient { Ok(()) } else { Err(Cause::TimedOut.because("no login came")) };
        };
        if let Some(lobby) = &mut self.lobby {
            lobby.add(index, login);
            return Ok(());
        }
        // A client that comes back may find its old connection still in its seat.
        let others = self.players().filter(|player| Some(*player) != login.returning()).count();
        let most = self.shared.settings.max_clients;
        let full = || Cause::Full.because(format!("it takes {most} clients"));
        if others >= most {
            return Err(full());
        }
        let (player, ticket) = self.door.decide(world, &login)?;
        if self.seat_of(player).is_none() && self.players().count() >= most {
            return Err(full());
        }
        self.begin_session(index, world, (player, login), (ticket, None), now);
        Ok(())
    }

    /// It replaces any client that the player has.
    fn begin_session(
        &mut self,
        index: usize,
        world: &mut World,
        (player, login): (Entity, Login),
        (ticket, route): (u128, Option<Route>),
        now: Instant,
    ) {
        if let Some(old) = self.seat_of(player) {
            self.drop_seat(old, now, Cause::Replaced.because(""));
        }
        (0..self.seats.len()).for_each(|other| self.end_session(other, world));
        let seat = self.seats[index].as_mut().expect("only a taken seat is heard");
        let greeting = Greeting::Welcome(Welcome { send_every: self.shared.settings.send_every as u8, ticket }, route);
        let session = Session::begin(&mut seat.link, world, &self.shared, player, &greeting, now);
        seat.session.insert(Box::new(session)).chunks().offer(login.roaming.chunks);
        world.write_message(PlayerEvent::Joined { player });
    }

    fn drop_seat(&mut self, index: usize, now: Instant, why: Disconnect) {
        if let Some(seat) = self.seats[index].as_mut().filter(|seat| seat.link.ended().is_none()) {
            tracing::debug!("{} is dropped: {why}", seat.link.address());
            seat.link.close(now, why);
            self.host.transmit(now, &mut seat.link);
        }
    }

    /// Tells the game if a player's connection has ended.
    fn end_session(&mut self, index: usize, world: &mut World) {
        if let Some(seat) = &mut self.seats[index]
            && let Some(why) = seat.link.ended()
            && let Some(session) = seat.session.take()
        {
            world.write_message(PlayerEvent::Left { player: session.player(), why: why.clone() });
            session.end(world, &mut self.shared);
        }
    }

    /// Reads the stamps and journals once, and tells the sessions that each change concerns. Gives the messages to send.
    fn gather_news(&mut self, world: &mut World) -> Vec<(u16, Outgoing)> {
        let Self { seats, shared, .. } = self;
        let mut sessions = Vec::from_iter(seats.iter_mut().map(|seat| seat.as_mut()?.session.as_deref_mut()));
        sessions.iter().flatten().for_each(|session| session.keep_player_replicated(world));
        for kind in shared.resources.collect(world, &shared.schema) {
            sessions.iter_mut().flatten().for_each(|session| session.note_resource(kind));
        }
        let edited = shared.cells.collect(world);
        for (coord, _) in &edited {
            for &seat in shared.cells.watchers(*coord) {
                sessions[seat as usize].iter_mut().for_each(|session| session.chunks().note(*coord, shared.tick));
            }
        }
        let Findings { changes, moves, volumes } = shared.records.collect(world, &shared.schema);
        Past::record(world, shared.tick, moves, edited, volumes);
        let everyone = Vec::from_iter(0..sessions.len() as SeatIndex);
        let mut concerned = Vec::new();
        for change in changes {
            concerned.clear();
            match &change {
                Change::Gone(_, holders) => concerned.extend_from_slice(holders),
                Change::Presence(entity) => {
                    concerned.extend_from_slice(shared.records.holders(*entity));
                    let cell = shared.records.get(*entity).and_then(|record| record.cell());
                    concerned.extend_from_slice(cell.map_or(&everyone, |cell| shared.cells.watchers(cell)));
                }
                Change::Part(entity, _) | Change::Owner(entity) | Change::Voxels(entity, _) => {
                    concerned.extend_from_slice(shared.records.holders(*entity))
                }
            }
            for &seat in &concerned {
                sessions[seat as usize].iter_mut().for_each(|session| session.note(world, shared, &change));
            }
        }

        let mut letters = Vec::new();
        for ((kind, outbox), of) in (0..).zip(&mut self.outboxes).zip(&shared.schema.to_clients) {
            for letter in outbox(world) {
                match letter {
                    Ok(letter) if letter.value.len() <= MAX_VALUE => letters.push((kind, letter)),
                    Ok(_) => tracing::warn!("a message {:?} is not sent: it has more than {MAX_VALUE} bytes", of.name),
                    Err(error) => tracing::warn!("a message {:?} is not sent: {error}", of.name),
                }
            }
        }
        letters
    }
}

impl<I> fmt::Debug for Server<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.host.address()).finish_non_exhaustive()
    }
}

#[cfg(test)]
impl<I> Server<I> {
    pub(crate) fn link_to(&mut self, address: std::net::SocketAddr) -> Option<&mut Link> {
        self.seats.iter_mut().flatten().map(|seat| &mut seat.link).find(|link| link.address() == address)
    }
}

//! A member of a cluster with a server for its clients.

mod absence;
mod lobby;

use std::fmt;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use esker_net::socket::Socket;
use esker_net::{Identity, Invitation, Login, Payload, Protocol, Server};
use esker_physics::prelude::*;

use self::absence::Absences;
use self::lobby::Lobby;
use crate::error::{ClusterError, Result};
use crate::member::{Activity, Member};
use crate::settings::NodeSettings;
use crate::stores::Stores;
use crate::ticket::Seat;

/// The least time between two lists of nodes that clients are sent.
const ANNOUNCE: Duration = Duration::from_millis(250);

/// Serves part of one world to many clients. It takes the place of an [`esker_net::Server`], and `I` is their input.
///
/// Call [`tick`](Self::tick) once for each timestep of real time, always with the simulation that joined.
pub struct Node<I> {
    member: Member,
    server: Server<I>,
    address: SocketAddr,
    lobby: Lobby,
    absences: Absences,
    /// The nodes that clients know of, and when that was last looked at.
    announced: (Vec<SocketAddr>, Option<Instant>),
}

impl<I: Payload + Default> Node<I> {
    /// [Joins](Member::join) the cluster in `stores` with the protocol's game, and listens on `socket`.
    ///
    /// `login` is as for a server, and decides on each client that has no player in the cluster. It sees only what this
    /// node has. It is not asked when a client follows its player here, or comes back to it.
    ///
    /// # Errors
    /// As for [`Member::join`] and [`Server::new`], or if clients could not be told where this node is.
    pub fn join(
        sim: &mut Simulation,
        protocol: &Protocol<I>,
        socket: impl Socket,
        stores: &Stores,
        settings: NodeSettings,
        login: impl FnMut(&mut World, &Login) -> Result<Entity, String> + Send + 'static,
    ) -> Result<Self> {
        let address = settings.address.unwrap_or(socket.address());
        if address.ip().is_unspecified() || address.port() == 0 {
            return Err(ClusterError::Setting(format!(
                "clients cannot be sent to {address}: the node needs an address"
            )));
        }
        let (identity, limits) = (settings.identity.clone(), settings.server.clone());
        let member = Member::join(sim, stores, protocol.game(), settings.with_address(address))?;
        let identity = identity.map_or_else(|| Identity::from_der(member.identity()), Ok)?;
        let lobby = Lobby::new(member.signer(), limits.max_clients);
        let mut server = Server::new(sim, protocol, socket, &identity, limits, login)?;
        server.hold_logins();
        Ok(Self {
            member,
            server,
            address,
            lobby,
            absences: Absences::new(sim.world_mut()),
            announced: (vec![address], None),
        })
    }

    /// This node's address, with the cluster's certificate and no credentials. It admits to the whole world.
    pub fn invitation(&self) -> Invitation {
        self.server.invitation().with_address(self.address)
    }

    /// Updates the member, takes in logins and inputs, ticks the simulation if the node is running, and tells the clients.
    /// It never waits for a store.
    pub fn tick(&mut self, sim: &mut Simulation, now: Instant) -> &Activity {
        let start = Instant::now();
        let is_running = *self.member.update(sim, now) == Activity::Running;
        self.send_clients_on(sim.world_mut(), is_running, now);
        self.announce_nodes(now);
        self.server.receive(sim, now);
        self.lobby.attend(&mut self.server, &mut self.member, sim.world_mut(), &self.announced.0, now);
        if is_running {
            self.absences.update(sim.world_mut(), &self.server, now);
            sim.tick();
        }
        self.server.send(sim, now);
        self.member.set_players(self.server.players().count());
        if is_running {
            self.member.note_tick(start.elapsed());
        }
        self.member.activity()
    }

    /// Its regions, its state and the cluster's secrets.
    pub fn member(&self) -> &Member {
        &self.member
    }

    /// The same, to ask for a checkpoint or to [drain](Member::drain) it.
    pub fn member_mut(&mut self) -> &mut Member {
        &mut self.member
    }

    /// Its players and their traffic.
    pub fn server(&self) -> &Server<I> {
        &self.server
    }

    /// Drops a player's client, if it has one, and revokes its ticket. Its next login counts as a first one.
    pub fn kick(&mut self, sim: &mut Simulation, player: Entity, reason: &str, now: Instant) {
        if let Some(mut seat) = sim.world_mut().get_mut::<Seat>(player) {
            *seat = Seat::new(seat.attended);
            self.member.request_checkpoint();
        }
        self.server.kick(player, reason, now);
    }

    /// A node that is not running keeps no client: it may be the one that is cut off.
    fn send_clients_on(&mut self, world: &mut World, is_running: bool, now: Instant) {
        let unbound = is_running.then_some(self.address);
        for &(player, node) in self.member.departures() {
            self.server.hand_over(world, player, node.or(unbound), now);
        }
        if !is_running {
            for player in Vec::from_iter(self.server.players()) {
                self.server.hand_over(world, player, None, now);
            }
        }
    }

    fn announce_nodes(&mut self, now: Instant) {
        // Clients that know of no other node would be lost with this one, so they are told at once.
        if self.announced.0.len() > 1 && self.announced.1.is_some_and(|at| now < at + ANNOUNCE) {
            return;
        }
        let mut nodes = Vec::from_iter(self.member.others().iter().filter_map(|peer| peer.address));
        // A node that has lost touch still knows whom it knew.
        if *self.member.activity() == Activity::Running {
            nodes.push(self.address);
            nodes.sort_unstable();
            if nodes != self.announced.0 {
                self.server.announce_nodes(&nodes);
            }
            self.announced = (nodes, Some(now));
        }
    }
}

impl<I> fmt::Debug for Node<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Node").field("member", &self.member).field("address", &self.address).finish_non_exhaustive()
    }
}

//! Who gets a connection, and who gets a player.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::net::SocketAddr;
use std::time::Instant;

use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use crate::error::{Cause, Heard};
use crate::limits::MAX_LOGIN;
use crate::quic::{Host, Knock, Link, secret};
use crate::schema::Schema;
use crate::wire::frames::{Hello, Roaming};
use crate::wire::{self, VERSION};

/// The most connections that have no player, in all and from one address. As many again may wait to become one.
const STRANGERS: usize = 256;
const STRANGERS_PER_ADDRESS: usize = 64;
/// Each takes a key exchange and a signature.
const HANDSHAKES_PER_TICK: usize = 8;

/// A client that asks for a player. The hook that [`Server::new`](crate::Server::new) takes gives it one, or refuses it.
///
/// ```
/// use esker_net::Login;
/// use esker_physics::prelude::*;
///
/// fn admit(world: &mut World, login: &Login) -> Result<Entity, String> {
///     if login.credentials() != "open sesame" {
///         return Err("wrong password".into());
///     }
///     Ok(login.returning().unwrap_or_else(|| world.spawn(WorldPos::ZERO).id()))
/// }
/// ```
#[derive(Clone)]
pub struct Login {
    credentials: String,
    address: SocketAddr,
    returning: Option<Entity>,
    pub(super) roaming: Roaming,
}

impl Login {
    /// The [credentials](crate::Invitation::with_credentials) of its invitation. They may be any text.
    pub fn credentials(&self) -> &str {
        &self.credentials
    }

    /// Where it has shown that it receives.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The player that this client had before it [reconnected](crate::Client::reconnect), if that still exists and no
    /// other client has had it since. The client has proved this with a secret.
    pub fn returning(&self) -> Option<Entity> {
        self.returning
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login")
            .field("address", &self.address)
            .field("returning", &self.returning)
            .finish_non_exhaustive()
    }
}

type Hook = Box<dyn FnMut(&mut World, &Login) -> Result<Entity, String> + Send>;

pub(super) struct Door {
    hook: Hook,
    knocks: VecDeque<Knock>,
    /// The secret with which each player's last client can come back.
    tickets: BTreeMap<Entity, (StableId, u128)>,
}

impl Door {
    pub fn new(hook: Hook) -> Self {
        Self { hook, knocks: VecDeque::new(), tickets: BTreeMap::new() }
    }

    pub fn hear_knock(&mut self, host: &mut Host, knock: Knock) {
        let same = self.knocks.iter().filter(|other| other.address().ip() == knock.address().ip());
        if self.knocks.len() < STRANGERS && same.count() < STRANGERS_PER_ADDRESS {
            self.knocks.push_back(knock);
        } else {
            host.ignore(knock);
        }
    }

    /// This tick's new connections, given the addresses of those that have no player.
    pub fn open(&mut self, host: &mut Host, strangers: impl Iterator<Item = SocketAddr>, now: Instant) -> Vec<Link> {
        let mut links = Vec::new();
        if self.knocks.is_empty() {
            return links;
        }
        let mut strangers = Vec::from_iter(strangers.map(|address| address.ip()));
        for knock in self.knocks.drain(..self.knocks.len().min(HANDSHAKES_PER_TICK)) {
            let from = knock.address().ip();
            if strangers.len() < STRANGERS
                && strangers.iter().filter(|other| **other == from).count() < STRANGERS_PER_ADDRESS
            {
                strangers.push(from);
                links.extend(host.accept(now, knock));
            } else {
                host.ignore(knock);
            }
        }
        links
    }

    /// The login of a client that matches the server, once it has arrived.
    pub fn read_login(&self, link: &mut Link, world: &World, schema: &Schema) -> Heard<Option<Login>> {
        let Some(frame) = link.next_frame(MAX_LOGIN)? else { return Ok(None) };
        let (version, rest) = wire::decode_head::<u32>("the protocol's version", &frame)?;
        if version != VERSION {
            let detail = format!("the server has protocol version {VERSION}, and the client {version}");
            return Err(Cause::Mismatch.because(detail));
        }
        let hello: Hello = wire::decode("the login", rest)?;
        schema.check(&hello)?;
        let ticket = self.tickets.values().find(|(_, ticket)| Some(*ticket) == hello.ticket);
        let returning = ticket.and_then(|(id, _)| world.entity_with_id(*id));
        Ok(Some(Login { credentials: hello.credentials, address: link.address(), returning, roaming: hello.roaming }))
    }

    /// Asks the game. Gives the player, and the ticket with which the client can come back to it.
    pub fn decide(&mut self, world: &mut World, login: &Login) -> Heard<(Entity, u128)> {
        let player = (self.hook)(world, login).map_err(|reason| Cause::Refused.because(reason))?;
        let id = world.stable_id(player).ok_or_else(|| Cause::Refused.because("its player does not exist"))?;
        self.tickets.retain(|player, (id, _)| world.entity_with_id(*id) == Some(*player));
        // A returning client keeps its ticket, as it may drop again before it hears of a new one.
        let kept = self.tickets.get(&player).filter(|_| login.returning == Some(player));
        let ticket = kept.map_or_else(secret, |(_, ticket)| *ticket);
        self.tickets.insert(player, (id, ticket));
        Ok((player, ticket))
    }

    pub fn revoke(&mut self, player: Entity) {
        self.tickets.remove(&player);
    }
}

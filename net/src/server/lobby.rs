//! Logins that wait while a cluster finds their players, and clients that are sent on to another node.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Instant;

use esker_physics::prelude::*;

use super::{Login, PlayerEvent, Server};
use crate::error::{Cause, Disconnect};
use crate::protocol::Payload;
use crate::quic::secret;
use crate::wire::frames::{Greeting, Route};

/// A client that matches the server, and waits for a player.
#[derive(Clone, Debug)]
pub struct Applicant {
    /// No other login of this server has it.
    pub serial: u64,
    /// The ticket that it shows, or nothing.
    pub ticket: Vec<u8>,
    /// Whether it says that a node sent it here.
    pub was_sent: bool,
    /// The node that it says it tried last.
    pub last: Option<SocketAddr>,
    seat: usize,
}

#[derive(Default)]
pub(super) struct Lobby {
    /// By seat. One that has been answered has no login, and stays until its client leaves.
    waiting: BTreeMap<usize, (u64, Option<Login>)>,
    logins: u64,
}

impl Lobby {
    pub fn has(&self, seat: usize) -> bool {
        self.waiting.contains_key(&seat)
    }

    pub fn add(&mut self, seat: usize, login: Login) {
        self.logins += 1;
        self.waiting.insert(seat, (self.logins, Some(login)));
    }

    pub fn vacate(&mut self, seat: usize) {
        self.waiting.remove(&seat);
    }
}

#[doc(hidden)]
impl PlayerEvent {
    /// For a player whose client did not follow it to this node.
    pub fn abandoned(player: Entity) -> Self {
        Self::Left { player, why: Cause::TimedOut.because("its client has not found this node") }
    }
}

#[doc(hidden)]
impl<I: Payload + Default> Server<I> {
    /// From now on, each login waits among the applicants.
    pub fn hold_logins(&mut self) {
        self.lobby.get_or_insert_default();
    }

    /// Those that wait. Answer them before the next `receive`, or ask again.
    pub fn applicants(&self) -> Vec<Applicant> {
        let is_open = |seat: usize| self.seats[seat].as_ref().is_some_and(|seat| seat.link.ended().is_none());
        let applicant = |(&seat, (serial, login)): (&usize, &(u64, Option<Login>))| {
            let roaming = &login.as_ref().filter(|_| is_open(seat))?.roaming;
            Some(Applicant {
                serial: *serial,
                ticket: roaming.ticket.clone(),
                was_sent: roaming.was_sent,
                last: roaming.last,
                seat,
            })
        };
        self.lobby.iter().flat_map(|lobby| &lobby.waiting).filter_map(applicant).collect()
    }

    /// Gives the player that the game's hook does. If that refuses, so does the server.
    pub fn ask_game(&mut self, applicant: &Applicant, world: &mut World, now: Instant) -> Option<Entity> {
        let login = self.lobby.as_ref()?.waiting.get(&applicant.seat)?.1.as_ref()?;
        let decided = self.door.decide(world, login);
        decided.map(|(player, _)| player).map_err(|why| self.turn_away(applicant, why, now)).ok()
    }

    /// Ends its connection.
    pub fn refuse(&mut self, applicant: &Applicant, cause: Cause, reason: &str, now: Instant) {
        self.turn_away(applicant, cause.because(reason), now);
    }

    /// Gives it a player, however many clients there are.
    pub fn admit(&mut self, applicant: &Applicant, world: &mut World, player: Entity, route: Route, now: Instant) {
        if let Some(login) = self.answer(applicant) {
            self.begin_session(applicant.seat, world, (player, login), (secret(), Some(route)), now);
        }
    }

    /// Has it ask this node, or else any.
    pub fn send_on(&mut self, applicant: &Applicant, node: Option<SocketAddr>, route: Route) {
        if self.answer(applicant).is_some()
            && let Some(seat) = &mut self.seats[applicant.seat]
        {
            seat.link.write(&Greeting::Onward(node, route));
            seat.link.release(usize::MAX);
        }
    }

    /// Sends a player's client on to this node, or else to any, and does not tell the game that it left.
    pub fn hand_over(&mut self, world: &mut World, player: Entity, node: Option<SocketAddr>, now: Instant) {
        let Some(index) = self.seat_of(player) else { return };
        self.drop_seat(index, now, Cause::Moved.because(node.map_or(String::new(), |node| node.to_string())));
        if let Some(session) = self.seats[index].as_mut().and_then(|seat| seat.session.take()) {
            session.end(world, &mut self.shared);
        }
    }

    /// Tells every client where it can ask if this node is lost.
    pub fn announce_nodes(&mut self, nodes: &[SocketAddr]) {
        self.seats.iter_mut().flatten().filter_map(|seat| seat.session.as_mut()).for_each(|it| it.note_nodes(nodes));
    }

    fn answer(&mut self, applicant: &Applicant) -> Option<Login> {
        self.lobby
            .as_mut()?
            .waiting
            .get_mut(&applicant.seat)
            .filter(|(serial, _)| *serial == applicant.serial)?
            .1
            .take()
    }

    fn turn_away(&mut self, applicant: &Applicant, why: Disconnect, now: Instant) {
        if self.answer(applicant).is_some() {
            self.drop_seat(applicant.seat, now, why);
        }
    }
}

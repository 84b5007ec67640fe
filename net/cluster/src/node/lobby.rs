//! Finds each client that logs in its player, here or on another node.
//!
//! A ticket is issued only once its player is in a checkpoint. So a ticket whose player etcd does not know is that of a
//! player that was despawned, and a client that has lost its node is never given a second one.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use esker_net::internal::{Applicant, Route};
use esker_net::{Cause, Payload, Server};
use esker_physics::prelude::*;

use crate::events::Elsewhere;
use crate::member::{Activity, Member, Whereabouts};
use crate::ticket::{Seat, Signer, Ticket};

/// How long a client that was sent here waits for its player, while etcd says that the sender has it.
const HAND_OVER: Duration = Duration::from_secs(1);
/// How long one waits for the lease of a node that it has found silent, before it is sent to try that again.
const DEATH: Duration = Duration::from_secs(4);
/// How long one waits in all, before it is told to try another node.
const LONGEST_WAIT: Duration = Duration::from_secs(6);
/// How long one waits at a node that is not running.
const STOPPED_WAIT: Duration = Duration::from_millis(250);

struct Application {
    since: Instant,
    /// The player that it is to have.
    ticket: Option<Ticket>,
    /// How often the game's hook has been asked for it.
    asked: u8,
}

impl Application {
    /// Whether the hook gave its player, in which case the client has no ticket for that yet.
    fn is_new(&self) -> bool {
        self.asked > 0
    }
}

enum Answer {
    Wait,
    Admit(Entity),
    SendOn(Option<SocketAddr>),
    Refuse(Cause, &'static str),
}

pub(super) struct Lobby {
    signer: Signer,
    max_clients: usize,
    applications: BTreeMap<u64, Application>,
}

impl Lobby {
    pub fn new(signer: Signer, max_clients: usize) -> Self {
        Self { signer, max_clients, applications: BTreeMap::new() }
    }

    pub fn attend<I: Payload + Default>(
        &mut self,
        server: &mut Server<I>,
        member: &mut Member,
        world: &mut World,
        nodes: &[SocketAddr],
        now: Instant,
    ) {
        let mut earlier = std::mem::take(&mut self.applications);
        for applicant in server.applicants() {
            let first = || Application { since: now, ticket: self.signer.check(&applicant.ticket), asked: 0 };
            let mut application = earlier.remove(&applicant.serial).unwrap_or_else(first);
            let answer = self.consider(&applicant, &mut application, (server, member), world, now);
            let ticket =
                application.ticket.filter(|_| !application.is_new() || !matches!(answer, Answer::SendOn(None)));
            let route = || Route { ticket: ticket.map_or(Vec::new(), |it| self.signer.issue(it)), nodes: nodes.into() };
            match answer {
                Answer::Wait => _ = self.applications.insert(applicant.serial, application),
                Answer::Admit(player) => server.admit(&applicant, world, player, route(), now),
                Answer::SendOn(node) => server.send_on(&applicant, node, route()),
                Answer::Refuse(cause, reason) => server.refuse(&applicant, cause, reason, now),
            }
        }
    }

    fn consider<I: Payload + Default>(
        &self,
        applicant: &Applicant,
        application: &mut Application,
        (server, member): (&mut Server<I>, &mut Member),
        world: &mut World,
        now: Instant,
    ) -> Answer {
        let waited = now.saturating_duration_since(application.since);
        if application.ticket.is_none() && !applicant.ticket.is_empty() {
            return Answer::Refuse(Cause::Refused, "its ticket was not issued by this cluster");
        }
        // A drained node still knows where it sent the player that it has just made.
        let can_seek =
            *member.activity() == Activity::Running || application.is_new() && *member.activity() == Activity::Leaving;
        if !can_seek {
            let is_patient = waited < if application.is_new() { LONGEST_WAIT } else { STOPPED_WAIT };
            return if is_patient { Answer::Wait } else { Answer::SendOn(None) };
        }
        if let Some(ticket) = application.ticket {
            let is_expected = applicant.was_sent && !application.is_new() && waited < HAND_OVER;
            let patience = if applicant.was_sent { HAND_OVER } else { DEATH };
            let holds_seat = |player| world.get::<Seat>(player).is_some_and(|seat| seat.secret == ticket.secret);
            match member.seek(world, ticket.player, is_expected) {
                Whereabouts::Here(player) if holds_seat(player) => return Answer::Admit(player),
                Whereabouts::At(node) if applicant.last == Some(node) && waited < patience => return Answer::Wait,
                Whereabouts::At(node) => return Answer::SendOn(Some(node)),
                Whereabouts::Pending if application.is_new() || waited < LONGEST_WAIT => {
                    return Answer::Wait;
                }
                Whereabouts::Pending => return Answer::SendOn(None),
                _ if application.asked == 2 => {
                    return Answer::Refuse(Cause::Refused, "its player is gone, or another's");
                }
                // The player has been despawned, or the ticket revoked.
                Whereabouts::Here(_) | Whereabouts::Nowhere => {}
            }
        }
        let is_full = server.players().count() >= self.max_clients;
        if is_full && member.others().iter().all(|peer| peer.load as usize >= self.max_clients) {
            return Answer::Refuse(Cause::Full, "every node has as many clients as it takes");
        }
        if let Some(player) = server.ask_game(applicant, world, now) {
            let seat = Seat::new(true);
            application.ticket = world.stable_id(player).map(|player| Ticket { player, secret: seat.secret });
            application.asked += 1;
            // For a stand-in, the node that has the player asks its own hook.
            if world.get::<Elsewhere>(player).is_none() {
                world.entity_mut(player).insert(seat).insert_if_new(Anchor).remove::<NeverSave>();
                member.request_checkpoint();
            }
        }
        Answer::Wait
    }
}

//! One client that has a player: what it sends, and what a round sends it.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Instant;

use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use super::budget::{Budget, RateLimit};
use super::chunks::Chunks;
use super::movers::Round;
use super::pilot::Pilot;
use super::records::Change;
use super::replicas::Replicas;
use super::splits::Splits;
use super::{SeatIndex, Shared};
use crate::error::{Cause, Heard, malformed, over_limit};
use crate::limits::LETTER_HEAD;
use crate::messages::{Audience, Outgoing};
use crate::protocol::{Apply, Payload};
use crate::quic::Link;
use crate::range::Range;
use crate::visibility::Visibility;
use crate::wire;
use crate::wire::datagrams::{Inputs, MAX_DATAGRAM, OwnState, Report};
use crate::wire::frames::{Greeting, Letter, News};
use crate::wire::value::Value;

/// A client needs one datagram a tick, and may send this many.
const DATAGRAMS_PER_TICK: f64 = 4.0;
/// When nothing happens to a client, it hears from the server once in this many ticks.
const HEARTBEAT: u64 = 12;
/// How far a round may overdraw its room to finish a frame. A larger one is sent over several rounds.
const OVERDRAFT: usize = 4 << 10;

pub(super) struct Session<I> {
    seat: SeatIndex,
    player: Entity,
    id: Option<StableId>,
    pilot: Pilot<I>,
    chunks: Chunks,
    replicas: Replicas,
    stale_resources: BTreeSet<u16>,
    /// The character's settings, as they were last sent.
    controller: Option<CharacterController>,
    /// The nodes of its cluster, if it has yet to hear of a change.
    nodes: Option<Vec<SocketAddr>>,
    budget: Budget,
    datagram_rate: RateLimit,
    message_rate: RateLimit,
    /// Of the bytes that splits are sent out of turn.
    split_rate: RateLimit,
    /// Of the newest datagram.
    stamp: i64,
    /// How much of the stream the client has read, and when it last read more or had nothing to read.
    read: (u64, Instant),
    /// The last own state that was sent, and the tick in which it last changed.
    own: (Option<OwnState>, u64),
    reported_at: u64,
    busy: bool,
}

impl<I: Payload + Default> Session<I> {
    pub fn begin(
        link: &mut Link,
        world: &mut World,
        shared: &Shared,
        player: Entity,
        greeting: &Greeting,
        now: Instant,
    ) -> Self {
        world.entity_mut(player).insert_if_new(Anchor);
        link.write(greeting);
        link.release(usize::MAX);
        while link.next_datagram().is_some() {}
        let seat = link.index() as SeatIndex;
        Self {
            seat,
            player,
            id: world.stable_id(player),
            pilot: Pilot::new(player),
            chunks: Chunks::default(),
            replicas: Replicas::new(seat, player),
            stale_resources: (0..shared.schema.resources.len() as u16).collect(),
            controller: None,
            nodes: None,
            budget: Budget::new(link, now),
            datagram_rate: RateLimit::new(now),
            message_rate: RateLimit::new(now),
            split_rate: RateLimit::new(now),
            stamp: i64::MIN,
            read: (0, now),
            own: (None, shared.tick),
            reported_at: 0,
            busy: true,
        }
    }

    pub fn end(mut self, world: &mut World, shared: &mut Shared) {
        self.pilot.let_go(world);
        self.chunks.follow(world, &mut shared.cells, self.seat, None);
        self.replicas.release_all(shared);
    }

    pub fn player(&self) -> Entity {
        self.player
    }

    pub fn chunks(&mut self) -> &mut Chunks {
        &mut self.chunks
    }

    /// Whether the last round gave the link more than it may have sent at once.
    pub fn is_busy(&self) -> bool {
        self.busy
    }

    pub fn steer(&mut self, world: &mut World, apply: &Apply<I>, tick: u64) {
        self.pilot.steer(world, apply, tick);
    }

    pub fn follow_carrier(&mut self, world: &World) {
        self.pilot.follow_carrier(world);
    }

    fn check_player(&self, world: &World) -> Heard {
        let exists = self.id.and_then(|id| world.entity_with_id(id)) == Some(self.player);
        if exists { Ok(()) } else { Err(Cause::Kicked.because("its entity was despawned")) }
    }

    pub fn receive(&mut self, link: &mut Link, world: &mut World, shared: &Shared, now: Instant) -> Heard {
        self.check_player(world)?;
        let datagrams = DATAGRAMS_PER_TICK / world.resource::<PhysicsSettings>().timestep().as_secs_f64();
        while let Some(datagram) = link.next_datagram() {
            if datagram.len() > MAX_DATAGRAM || !self.datagram_rate.take(1, datagrams, now) {
                return Err(over_limit(format!("datagrams may have {MAX_DATAGRAM} bytes, at {datagrams:.0} a second")));
            }
            let inputs: Inputs = wire::decode("a datagram", &datagram)?;
            self.pilot.hear(&inputs, shared.tick + 1, &shared.idle, |value| named(world, &self.replicas, value))?;
            if inputs.stamp >= self.stamp {
                self.stamp = inputs.stamp;
                self.replicas.movers().acknowledge(inputs.acks);
                let read = inputs.read.min(link.released());
                self.replicas.note_applied(read.saturating_sub(inputs.unapplied));
                self.read = if read > self.read.0 { (read, now) } else { self.read };
            }
        }
        let (longest, rate) = (shared.settings.max_message, shared.settings.message_rate);
        while let Some(frame) = link.next_frame(longest + LETTER_HEAD)? {
            if !self.message_rate.take(1 + frame.len() / 1024, rate.into(), now) {
                return Err(over_limit(format!("messages came faster than {rate} a second")));
            }
            let Letter { kind, value } = wire::decode("a message", &frame)?;
            let of =
                shared.schema.to_server.get(usize::from(kind)).ok_or_else(|| malformed("a message has no type"))?;
            let entities = named(world, &self.replicas, &value);
            let delivered = (of.deliver)(world, &value, entities, self.player);
            delivered.map_err(|error| malformed(format!("a message {:?}: {error}", of.name)))?;
        }
        Ok(())
    }

    /// A client always has its player, whatever that is made of.
    pub fn keep_player_replicated(&self, world: &mut World) {
        if world.contains(self.player) && world.get::<Visibility>(self.player).is_none() {
            world.entity_mut(self.player).insert(Visibility::nearby());
        }
    }

    pub fn note_nodes(&mut self, nodes: &[SocketAddr]) {
        self.nodes = Some(nodes.into());
    }

    pub fn note_resource(&mut self, kind: u16) {
        self.stale_resources.insert(kind);
    }

    pub fn note(&mut self, world: &World, shared: &mut Shared, change: &Change) {
        match *change {
            Change::Gone(entity, _) => self.replicas.let_go(entity),
            Change::Presence(entity) => self.replicas.review(world, shared, &self.chunks, entity),
            Change::Part(entity, part) => self.replicas.note(world, shared, entity, part),
            Change::Owner(entity) => self.replicas.note_owner(shared, entity),
            Change::Voxels(entity, ref parts) => self.replicas.volumes().note(shared.tick, entity, parts),
        }
    }

    /// One round. Motion and the stream each get half of the budget, and whatever the other leaves.
    pub fn send(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        (splits, letters): (&mut Splits, &[(u16, Outgoing)]),
        now: Instant,
    ) -> Heard {
        self.check_player(world)?;
        self.follow_player(world, shared);
        let round = world.resource::<PhysicsSettings>().timestep() * shared.settings.send_every;
        let allowance = self.budget.next_round(link, shared.settings.bandwidth, round, now);
        let (released, written) = (link.released(), link.written());
        let unread = released - self.read.0;
        self.read.1 = if unread == 0 { now } else { self.read.1 };
        let reserved = self.replicas.movers().wanted().min(allowance.income / 2);
        let room = (allowance.credit - reserved as isize).max(0) as usize;
        let room = room.min(allowance.window.saturating_sub(unread) as usize);

        self.write_essentials(link, world, shared);
        self.write_splits(link, world, shared, splits, now);
        // What the stream has been given and cannot take counts against the room, whatever the client claims to have read.
        let space = room.saturating_sub(link.blocked());
        self.write_state(link, world, shared, space);
        self.write_letters(link, world, shared, letters)?;
        if link.written() > written {
            link.write(&News::Tick(shared.tick));
        }
        link.release(if room > 0 { room + OVERDRAFT } else { 0 });
        let streamed = (link.released() - released) as usize;
        let room = reserved.max((allowance.credit - streamed as isize).max(0) as usize);
        let moved = self.report(link, world, shared, room);
        self.busy = unread > 0 || streamed + moved > MAX_DATAGRAM;

        if now.saturating_duration_since(self.read.1) > shared.settings.timeout {
            return Err(over_limit(format!("it has read nothing for {:?}", shared.settings.timeout)));
        }
        check_backlog(link, shared)
    }

    fn follow_player(&mut self, world: &World, shared: &mut Shared) {
        let Some(shift) = self.chunks.follow(world, &mut shared.cells, self.seat, Range::of(world, self.player)) else {
            return;
        };
        let wide = Vec::from_iter(shared.records.filed_in(None));
        let cells = shift.left.into_iter().chain(shift.entered);
        let local = Vec::from_iter(cells.flat_map(|cell| shared.records.filed_in(Some(cell))));
        for &entity in wide.iter().chain(&local) {
            self.replicas.review(world, shared, &self.chunks, entity);
        }
        wide.into_iter().for_each(|entity| self.replicas.note_shift(world, shared, entity));
        self.replicas.volumes().note_shift();
    }

    /// What is small, or comes once, and so does not wait for room.
    fn write_essentials(&mut self, link: &mut Link, world: &mut World, shared: &mut Shared) {
        self.nodes.take().into_iter().for_each(|nodes| link.write(&News::Nodes(nodes)));
        self.chunks.write_forgotten(link);
        self.replicas.write_leaving(link);
        if self.replicas.slot(self.player).is_none() {
            while self.write_resource(link, shared) {}
            self.replicas.write_if_missing(link, world, shared, &self.chunks, self.player);
        }
        let controller =
            world.get::<CharacterController>(self.player).map(|it| it.with_walk(Vec3::ZERO).with_jump(0.0));
        // One with a NaN differs from itself.
        let is_new = |new: &CharacterController| {
            self.controller.is_none_or(|old| old != *new && wire::encode(&old) != wire::encode(new))
        };
        if let Some(controller) = controller.filter(is_new) {
            self.controller = Some(controller);
            link.write(&News::Controller(controller));
        }
    }

    /// Splits go ahead of the queues, with half a second's bandwidth at once and a quarter of it in the long run.
    fn write_splits(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        splits: &mut Splits,
        now: Instant,
    ) {
        let (per_second, written) = (shared.settings.bandwidth as usize / 8, link.written());
        if !splits.is_empty() && self.split_rate.take(0, per_second as f64 / 4.0, now) {
            let room = (per_second / 2).min(shared.settings.max_backlog / 8).saturating_sub(link.blocked());
            splits.write(link, world, shared, (&mut self.chunks, &mut self.replicas), room as u64);
            self.split_rate.take((link.written() - written) as usize, per_second as f64 / 4.0, now);
        }
    }

    fn write_resource(&mut self, link: &mut Link, shared: &Shared) -> bool {
        // In turns, so that one which changes in every round does not starve the rest.
        let turn = (shared.tick / u64::from(shared.settings.send_every) % shared.schema.resources.len() as u64) as u16;
        let next = self.stale_resources.range(turn..).next().or(self.stale_resources.first()).copied();
        next.inspect(|kind| link.write(&News::Resource(*kind, shared.resources.get(*kind))))
            .is_some_and(|kind| self.stale_resources.remove(&kind))
    }

    /// Each queue gets an equal share of the space, and then they take what is left in order of urgency.
    fn write_state(&mut self, link: &mut Link, world: &mut World, shared: &mut Shared, space: usize) {
        const QUEUES: usize = 7;
        let end = link.written() + space as u64;
        for share in [Some(space.div_ceil(QUEUES) as u64), None] {
            for queue in 0..QUEUES {
                let until = share.map_or(end, |share| link.written() + share);
                let mut found = true;
                while found && link.written() < until {
                    found = match queue {
                        0 => self.write_resource(link, shared),
                        1 => self.chunks.write_edit(link, &mut shared.cells),
                        2 => self.replicas.volumes().write_edit(link, &mut shared.records),
                        3 => self.replicas.write_change(link, world, shared),
                        4 => self.replicas.write_arrival(link, world, shared, &self.chunks),
                        5 => self.replicas.write_missing_part(link, world, shared),
                        _ => self.chunks.write_missing(link, &mut shared.cells),
                    };
                }
            }
        }
    }

    /// A message finds the entities that it names on the client, if that is to have them at all.
    fn write_letters(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        letters: &[(u16, Outgoing)],
    ) -> Heard {
        for (kind, Outgoing { audience, value }) in letters {
            if matches!(audience, Audience::Player(player) if *player != self.player) {
                continue;
            }
            for &entity in value.entities() {
                self.replicas.write_if_missing(link, world, shared, &self.chunks, entity);
            }
            let value = value.named(|entity| self.replicas.slot(entity).and(world.get(entity).copied()));
            link.write(&News::Message(Letter { kind: *kind, value }));
            check_backlog(link, shared)?;
        }
        Ok(())
    }

    /// Sends this round's datagrams, if there is anything to say. Gives the bytes of their motion.
    fn report(&mut self, link: &mut Link, world: &World, shared: &Shared, room: usize) -> usize {
        let (tick, every) = (shared.tick, u64::from(shared.settings.send_every));
        let own = self.pilot.own_state(world, |entity| self.replicas.slot(entity));
        self.own = (own, if own == self.own.0 && !self.pilot.is_active() { self.own.1 } else { tick });
        let quiet = tick - self.own.1 > HEARTBEAT && self.replicas.movers().wanted() == 0;
        if quiet && tick - self.reported_at < HEARTBEAT {
            return 0;
        }
        self.reported_at = tick;
        let oldest = self.chunks.oldest_edit().into_iter().chain(self.replicas.oldest_change()).min();
        let edits_behind = oldest.map_or(0, |round| tick - round + every);
        let report = Report { transit: self.pilot.take_transit(), edits_end: link.written(), edits_behind, own };
        let origin = world.get::<WorldPos>(self.player).copied().filter(|at| at.is_valid()).unwrap_or_default();
        let round = Round { tick, number: tick / every, report, origin, poses: shared.records.poses(), room };
        self.replicas.movers().send(link, round)
    }
}

/// A client can name only the entities that it has.
fn named(world: &World, replicas: &Replicas, value: &Value) -> Vec<Entity> {
    value.entities(|id| world.entity_with_id(id).filter(|entity| replicas.slot(*entity).is_some()))
}

fn check_backlog(link: &Link, shared: &Shared) -> Heard {
    let most = shared.settings.max_backlog;
    if link.blocked() > most { Err(over_limit(format!("more than {most} bytes wait for it"))) } else { Ok(()) }
}

//! One connection of a client, from its welcome on: what arrives, and what each tick does with it.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Instant;

use esker_physics::prelude::*;

use super::clock::{Clock, JUMP};
use super::inbox::Inbox;
use super::inputs::{InputSender, Progress};
use super::mirror::{Luggage, Mirror};
use super::prediction::{HISTORY, Prediction};
use super::tracks::{LATE, Tracks};
use super::{ClientStats, Setup};
use crate::error::{Heard, malformed, over_limit};
use crate::limits::MAX_INPUT;
use crate::protocol::Payload;
use crate::quic::Link;
use crate::wire;
use crate::wire::datagrams::{Acks, Head, LAST_TICK, OwnState, SUBTICKS};
use crate::wire::frames::Welcome;
use crate::wire::value::Unnamed;

/// The most ticks that one update runs. A client that is further behind skips the rest.
const CATCH_UP: u64 = 15;

pub(super) struct Session<I> {
    send_every: u64,
    clock: Clock,
    inbox: Inbox,
    tracks: Tracks,
    mirror: Mirror,
    prediction: Prediction<I>,
    inputs: InputSender,
    acks: Acks,
    acks_owed: bool,
    /// The tick of the newest datagram.
    newest: u64,
    /// The tick of the newest report, and its word on the character until that has been taken in.
    report: (u64, Option<Option<OwnState>>),
    /// Places in the stream, each with the tick up to which every edit comes before it.
    edit_marks: VecDeque<(u64, u64)>,
    /// The last tick that had an input, and the time that it showed.
    last: Option<(u64, f64)>,
    stats: ClientStats,
}

impl<I: Payload> Session<I> {
    pub fn new(
        world: &mut World,
        welcome: &Welcome,
        setup: &Setup<I>,
        luggage: &mut Option<Luggage>,
        now: Instant,
    ) -> Heard<Self> {
        let send_every = u64::from(welcome.send_every);
        if send_every == 0 {
            return Err(malformed("the server would never send"));
        }
        Ok(Self {
            send_every,
            clock: Clock::new(send_every, now),
            inbox: Inbox::new(),
            tracks: Tracks::new(send_every),
            mirror: Mirror::new(world, &setup.settings, luggage.take()),
            prediction: Prediction::new(),
            inputs: InputSender::default(),
            acks: Acks::default(),
            acks_owed: false,
            newest: 0,
            report: (0, None),
            edit_marks: VecDeque::new(),
            last: None,
            stats: ClientStats::default(),
        })
    }

    pub fn into_luggage(self) -> Luggage {
        self.mirror.into_luggage()
    }

    pub fn earlier_player(&self) -> Option<Entity> {
        self.mirror.earlier_player()
    }

    pub fn take_nodes(&mut self) -> Option<Vec<SocketAddr>> {
        self.mirror.take_nodes()
    }

    pub fn player(&self) -> Option<Entity> {
        self.mirror.entities.player()
    }

    pub fn stats(&self) -> ClientStats {
        ClientStats { corrected_ticks: self.prediction.corrected_ticks, ..self.stats }
    }

    /// Tells whether a datagram came.
    pub fn receive(&mut self, link: &mut Link, world: &World, now: Instant) -> Heard<bool> {
        self.clock.advance(world.resource::<PhysicsSettings>().timestep(), now);
        self.inbox.read(link)?;
        let mut newest = None;
        while let Some(datagram) = link.next_datagram() {
            newest = newest.max(self.hear(&datagram)?);
        }
        // The others waited for this update, which says nothing of the path.
        Ok(newest.inspect(|tick| self.clock.note_arrival(*tick)).is_some())
    }

    /// Gives the datagram's tick, unless it came too late to be of use.
    fn hear(&mut self, datagram: &[u8]) -> Heard<Option<u64>> {
        let (Head { sequence, tick, report, motion }, bits) = wire::decode_head("a datagram", datagram)?;
        if tick > LAST_TICK || !tick.is_multiple_of(self.send_every) {
            return Err(malformed("a datagram's tick is no round's"));
        }
        if tick + LATE * self.send_every < self.newest {
            return Ok(None);
        }
        self.newest = self.newest.max(tick);
        if let Some(motion) = motion {
            self.tracks.hear(tick, motion, bits)?;
            self.stats.motion_updates += u64::from(motion.count);
            self.stats.motion_bytes += bits.len() as u64;
            self.acks_owed = true;
        }
        self.acks.note(sequence);
        if let Some(report) = report.filter(|_| tick > self.report.0) {
            report.transit.inspect(|transit| self.clock.note_transit(*transit as f64 / SUBTICKS));
            self.report = (tick, Some(report.own));
            if self.edit_marks.len() == HISTORY {
                self.edit_marks.pop_back();
            }
            self.edit_marks.push_back((report.edits_end, tick.saturating_sub(report.edits_behind)));
        }
        Ok(Some(tick))
    }

    /// Runs the ticks that are due, and gives the fraction of one that is left over.
    pub fn run(
        &mut self,
        link: &mut Link,
        sim: &mut Simulation,
        setup: &Setup<I>,
        mut input: impl FnMut(&World) -> I,
    ) -> Heard<f32> {
        let Some((lead, trail)) = self.clock.offsets() else {
            self.send_inputs(link, setup);
            return Ok(1.0);
        };
        let time = (self.clock.local() + lead).clamp(0.0, LAST_TICK as f64);
        let due = time as u64;
        let next = self.last.map(|(tick, _)| tick + 1).filter(|next| *next as f64 <= time + JUMP);
        for tick in next.unwrap_or(due).max((due + 1).saturating_sub(CATCH_UP))..=due {
            let local = tick as f64 - lead;
            // While the server is silent, the picture waits for it.
            let shown = (local + trail).min(self.newest as f64 + JUMP);
            let seen = self.last.map_or(shown, |(_, shown)| shown);
            let input = self.take_news(sim, setup, tick, seen.max(shown)).map(|()| input(sim.world()))?;
            let value =
                Unnamed::new(&input).map_err(|error| malformed(format!("an input cannot be written: {error}")))?;
            if value.len() > MAX_INPUT {
                return Err(over_limit(format!("an input has {} bytes, over the limit of {MAX_INPUT}", value.len())));
            }
            self.inputs.push(tick, value.named(|entity| sim.world().get(entity).copied()), local, tick as f64 - seen);
            self.last = Some((tick, seen.max(shown)));
            self.play(sim, setup, tick, input, seen.max(shown));
            if self.inputs.is_full() {
                self.send_inputs(link, setup);
            }
        }
        self.send_inputs(link, setup);
        Ok(self.last.map_or(1.0, |(tick, _)| (time - tick as f64).clamp(0.0, 1.0) as f32))
    }

    fn send_inputs(&mut self, link: &mut Link, setup: &Setup<I>) {
        let (local, applied) = (self.clock.local(), self.inbox.applied());
        let sent = self.inputs.send(
            link,
            &setup.idle,
            Progress { local, acks: self.acks, acks_owed: self.acks_owed, applied },
        );
        self.acks_owed &= !sent;
    }

    /// The first half of a tick: the world takes in the server's news, and the character the server's word.
    fn take_news(&mut self, sim: &mut Simulation, setup: &Setup<I>, tick: u64, shown: f64) -> Heard {
        let world = sim.world_mut();
        let mut changed = self.mirror.catch_up(world, &setup.schema, &mut self.inbox, shown)?;
        let mut settled = tick.saturating_sub(HISTORY as u64);
        while let Some((_, through)) = self.edit_marks.pop_front_if(|(end, _)| *end <= self.inbox.applied()) {
            settled = settled.max(through);
        }
        while let Some(confirmed) = self.mirror.settle(world, settled) {
            *if confirmed { &mut self.stats.edits_confirmed } else { &mut self.stats.edits_undone } += 1;
            changed |= !confirmed;
        }
        if changed {
            sim.sync();
            self.mirror.strip_given_bodies(sim.world_mut());
        }
        self.mirror.take_controller().inspect(|settings| self.prediction.set_settings(*settings));
        if let Some(player) = self.player() {
            match self.report.1.take() {
                Some(Some(own)) => {
                    let carrier = own.carrier.and_then(|slot| self.mirror.entities.get(slot).ok());
                    self.prediction.reconcile(sim.world(), player, &setup.apply, self.report.0, &own, carrier);
                }
                Some(None) => self.prediction.stop(),
                None => {}
            }
        }
        Ok(())
    }

    /// The second half: the input takes effect, everything is put in its place, and the simulation ticks.
    fn play(&mut self, sim: &mut Simulation, setup: &Setup<I>, tick: u64, input: I, shown: f64) {
        if let Some(player) = self.player() {
            let edits = self.prediction.control(sim.world(), player, &setup.apply, &input);
            // As on the server, the character moves in the terrain that its edits have left.
            if edits.into_iter().fold(false, |any, edit| self.mirror.guess(sim.world_mut(), tick, edit) | any) {
                sim.sync();
            }
            self.stats.predicted_ticks += u64::from(self.prediction.step(sim.world(), player, tick, input));
        }
        self.mirror.entities.show(sim.world_mut(), &mut self.tracks, shown, self.newest, self.prediction.is_active());
        self.player().inspect(|player| self.prediction.show(sim.world_mut(), *player));
        sim.tick();
    }
}

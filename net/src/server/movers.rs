//! The moving entities that one client has: which are sent in this round, and against what.

use std::collections::BTreeMap;

use esker_physics::prelude::*;
use smallvec::SmallVec;

use crate::quic::Link;
use crate::wire;
use crate::wire::datagrams::{Acks, Head, MAX_DATAGRAM, Report};
use crate::wire::motion::{LONGEST_UPDATE, MAX_AGE, MotionWriter, Pose};

/// One acknowledgement covers 64 datagrams, and each should be in two.
const DATAGRAMS_PER_ROUND: usize = 32;
/// The most updates of one entity that are remembered until they are acknowledged.
const IN_FLIGHT: usize = 16;
/// An entity this many metres away is sent half as often as one at the player's feet, when not all fit.
const NEAR: f32 = 8.0;
/// The farthest are sent at least this often, beside the nearest.
const LEAST_SHARE: f32 = 1.0 / 16.0;
/// The most bytes of a datagram's head, and of the report in the first.
const LONGEST_HEAD: usize = 48;
const LONGEST_REPORT: usize = 144;

/// A pose as the client got it, if it did.
#[derive(Clone, Copy)]
struct Update {
    pose: Pose,
    round: u64,
    sequence: u16,
}

struct Mover {
    slot: u32,
    /// The entity's index.
    index: u32,
    /// It grows in each round until the entity is sent.
    urgency: f32,
    /// The newest that has been acknowledged.
    baseline: Option<Update>,
    in_flight: SmallVec<[Update; 2]>,
}

impl Mover {
    fn take_acks(&mut self, acks: Acks, round: u64) {
        let is_recent = |update: &Update| round - update.round <= MAX_AGE.into();
        let mut settled = 0;
        for update in &self.in_flight {
            match acks.verdict(update.sequence) {
                None if is_recent(update) => break,
                Some(true) => self.baseline = Some(*update),
                _ => {}
            }
            settled += 1;
        }
        if settled == self.in_flight.len() {
            self.in_flight.clear();
        } else {
            self.in_flight.drain(..settled);
        }
        self.baseline.take_if(|update| !is_recent(update));
    }
}

/// What one round of datagrams needs to know.
pub(super) struct Round<'a> {
    pub tick: u64,
    pub number: u64,
    pub report: Report,
    /// Where the player is.
    pub origin: WorldPos,
    pub poses: &'a [Pose],
    pub room: usize,
}

pub(super) struct Movers {
    /// In order of slot.
    movers: Vec<Mover>,
    /// The slots that start with this entity, or stop, in the next round.
    changes: BTreeMap<u32, Option<Entity>>,
    acks: Acks,
    sequence: u16,
    /// The bytes that an update has lately taken.
    cost: f32,
}

impl Movers {
    pub fn new() -> Self {
        Self { movers: Vec::new(), changes: BTreeMap::new(), acks: Acks::default(), sequence: 0, cost: 10.0 }
    }

    pub fn start(&mut self, slot: u32, entity: Entity) {
        self.changes.insert(slot, Some(entity));
    }

    pub fn stop(&mut self, slot: u32) {
        self.changes.insert(slot, None);
    }

    pub fn acknowledge(&mut self, acks: Acks) {
        self.acks = acks;
    }

    /// The bytes that all would take.
    pub fn wanted(&mut self) -> usize {
        if !self.changes.is_empty() {
            self.movers.retain(|mover| !self.changes.contains_key(&mover.slot));
            let started =
                std::mem::take(&mut self.changes).into_iter().filter_map(|(slot, it)| Some((slot, it?.index())));
            let new = |(slot, index)| Mover { slot, index, urgency: 1.0, baseline: None, in_flight: SmallVec::new() };
            self.movers.extend(started.map(new));
            self.movers.sort_by_key(|mover| mover.slot);
        }
        (self.movers.len() as f32 * self.cost).ceil() as usize
    }

    /// Sends the report, and the most urgent updates that fit. Gives the bytes of those.
    pub fn send(&mut self, link: &mut Link, round: Round) -> usize {
        let room = round.room.min(DATAGRAMS_PER_ROUND * (MAX_DATAGRAM - LONGEST_HEAD));
        let fitting = if self.wanted() <= room { usize::MAX } else { (room as f32 / self.cost) as usize };
        let origin = round.origin.chunk().unwrap_or_default();
        let chosen = self.choose(&round, fitting);
        let span = self.movers.first().zip(self.movers.last()).map_or(0, |(first, last)| last.slot - first.slot);
        let new_writer = || MotionWriter::new(origin, span / chosen.len().max(1) as u32 / 2, MAX_DATAGRAM);
        let (mut writer, mut report, mut bytes) = (new_writer(), Some(round.report), 0);
        let mut flush = |writer: MotionWriter, sequence: &mut u16| {
            let head = Head { sequence: *sequence, tick: round.tick, report: report.take(), motion: writer.head() };
            let mut datagram =
                wire::encode_into(&head, Vec::with_capacity(LONGEST_HEAD + LONGEST_REPORT + writer.len()));
            writer.append_to(&mut datagram);
            link.send_datagram(datagram);
            (*sequence, bytes) = (sequence.wrapping_add(1), bytes + writer.len());
        };
        let mut head = LONGEST_HEAD + LONGEST_REPORT;
        for &place in &chosen {
            if writer.len() + LONGEST_UPDATE + head > MAX_DATAGRAM {
                head = LONGEST_HEAD;
                flush(std::mem::replace(&mut writer, new_writer()), &mut self.sequence);
            }
            let mover = &mut self.movers[place as usize];
            mover.take_acks(self.acks, round.number);
            let baseline = mover.baseline.map(|update| ((round.number - update.round) as u32, update.pose));
            let pose = writer.put(mover.slot, baseline, round.poses[mover.index as usize]);
            if mover.in_flight.len() < IN_FLIGHT {
                mover.in_flight.push(Update { pose, round: round.number, sequence: self.sequence });
            }
            mover.urgency = 0.0;
        }
        flush(writer, &mut self.sequence);
        if !chosen.is_empty() {
            self.cost = self.cost.midpoint(bytes as f32 / chosen.len() as f32);
        }
        bytes
    }

    /// The places of the most urgent movers, in order.
    fn choose(&mut self, round: &Round, fitting: usize) -> Vec<u32> {
        let mut places = Vec::from_iter(0..self.movers.len() as u32);
        if fitting < places.len() {
            let player = Pose::standing_at(round.origin);
            for mover in &mut self.movers {
                // An acknowledgement is out of sight by the time that a distant mover's turn comes again.
                mover.take_acks(self.acks, round.number);
                mover.urgency += (NEAR / (NEAR + round.poses[mover.index as usize].distance(player))).max(LEAST_SHARE);
            }
            let urgency = |place: &u32| self.movers[*place as usize].urgency;
            places.select_nth_unstable_by(fitting, |a, b| urgency(b).total_cmp(&urgency(a)));
            places.truncate(fitting);
            places.sort_unstable();
        }
        places
    }
}

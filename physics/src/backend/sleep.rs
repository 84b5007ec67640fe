//! Decides when sleepers are parked, and which go together.

use std::collections::{BTreeSet, VecDeque};

use rapier3d::prelude::RigidBodyType;

use super::{Backend, BodyState, id_in};
use crate::arena::{Id, Key};

/// A backlog of sleepers is parked over this many seconds, so that no tick stalls.
const PARKING_SPREAD: f32 = 1.0;

#[derive(Clone, Default)]
pub(super) struct SleepQueues {
    /// Bodies that fell asleep in Rapier. A slot that is reused meanwhile only has its new sleeper parked early.
    due: VecDeque<Id>,
    /// For each run of `due`, the tick at which to park it and its length.
    deadlines: VecDeque<(u64, usize)>,
    /// The longest that `due` has been since it was last empty.
    backlog: usize,
    /// Parked bodies whose touches must be found from their shapes, and whether to check that they are supported.
    pub unsettled: Vec<(Key, bool)>,
    /// Immobile bodies that are new or changed, and whether they wake the parked bodies that they touch.
    pub arrivals: Vec<(Key, bool)>,
}

impl SleepQueues {
    fn pop_due(&mut self, tick: u64) -> Option<Id> {
        let (_, count) = self.deadlines.front_mut().filter(|(deadline, _)| *deadline <= tick)?;
        *count -= 1;
        self.deadlines.pop_front_if(|(_, count)| *count == 0);
        self.due.pop_front()
    }
}

impl Backend {
    /// Whether it was added asleep in this tick.
    pub fn is_newly_asleep(&self, id: Id) -> bool {
        self.objects[id].newly_asleep
    }

    pub(super) fn park_at(&mut self, id: Id, tick: u64) {
        self.sleep.due.push_back(id);
        match self.sleep.deadlines.back_mut() {
            Some((last, count)) if *last == tick => *count += 1,
            _ => self.sleep.deadlines.push_back((tick, 1)),
        }
    }

    pub fn park_due(&mut self, tick: u64) {
        let queues = &mut self.sleep;
        if queues.due.is_empty() && std::mem::take(&mut queues.backlog) > 0 {
            queues.due.shrink_to_fit();
        }
        queues.backlog = queues.backlog.max(queues.due.len());
        for _ in 0..1024.max((queues.backlog as f32 * self.params.dt / PARKING_SPREAD) as usize) {
            let Some(id) = self.sleep.pop_due(tick) else { break };
            if self.objects.contains(id) {
                self.park(id);
            }
        }
    }

    /// Puts to sleep the position-based bodies that have stood still for long enough. Rapier waits for a velocity of
    /// exactly zero, which rounding denies to one that is turned.
    pub fn rest_kinematic_bodies(&mut self) {
        let mut rested = Vec::new();
        for (zone_id, zone) in self.zones.busy() {
            for (handle, body) in zone.awake().map(|handle| (handle, &zone.bodies[handle])) {
                if body.body_type() == RigidBodyType::KinematicPositionBased && body.position() == body.next_position()
                {
                    let idle = &mut self.objects[id_in(body.user_data)].idle;
                    *idle += self.params.dt;
                    let is_due = body.is_moving() && *idle > body.activation().time_until_sleep;
                    rested.extend(is_due.then_some((zone_id, handle)));
                }
            }
        }
        rested.into_iter().for_each(|(zone, body)| self.disturb_zone(zone).force_sleep(body));
    }

    /// The sleepers in Rapier that it would wake if this object were taken out: those in a pair with it, touching or not.
    fn sleeping_neighbours(&self, id: Id) -> Vec<Id> {
        let homes = self.zone_of(id).into_iter().chain(self.proxies.zones_of(id)).map(|zone| self.zone(zone));
        let mut near: Vec<Id> = self.joints.partners(id).collect();
        for zone in homes.filter(|zone| !zone.is_abandoned()) {
            let colliders = self.colliders_in(id, zone).into_iter().flatten();
            let pairs = colliders.flat_map(|collider| zone.narrow_phase.contact_pairs_with(*collider));
            let sides = pairs.flat_map(|pair| [pair.collider1, pair.collider2]);
            near.extend(sides.filter_map(|side| zone.colliders.get(side)).map(|collider| id_in(collider.user_data)));
        }
        near.retain(|other| *other != id && self.state(*other) == Some(BodyState::Asleep));
        near
    }

    pub(super) fn park_neighbours(&mut self, id: Id) {
        self.sleeping_neighbours(id).into_iter().for_each(|neighbour| self.park(neighbour));
    }

    /// A body that is asleep in Rapier, with every sleeper that its going would wake.
    pub(super) fn sleeping_pile(&self, id: Id) -> Vec<Id> {
        if self.state(id) != Some(BodyState::Asleep) {
            return Vec::new();
        }
        let (mut seen, mut open, mut pile) = (BTreeSet::from([id]), vec![id], Vec::new());
        while let Some(member) = open.pop() {
            open.extend(self.sleeping_neighbours(member).into_iter().filter(|neighbour| seen.insert(*neighbour)));
            pile.push(member);
        }
        pile
    }

    pub fn wake_all(&mut self) {
        let all: Vec<Id> = self.objects.iter().map(|(key, _)| key.id).collect();
        all.into_iter().for_each(|id| self.wake(id));
    }
}

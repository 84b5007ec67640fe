//! Parks sleepers and wakes them again, at the moments when Rapier itself would.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rapier3d::prelude::RigidBody;

use super::lot::Parked;
use super::{Id, Key, Place, Store, Stowed, Touch, id_in};
use crate::Contact;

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
    /// Static bodies that are new or changed, and whether they wake the parked bodies that they touch.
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

fn is_sleeper(body: &RigidBody) -> bool {
    !body.is_fixed() && body.is_sleeping()
}

impl Store {
    pub fn is_asleep(&self, id: Id) -> bool {
        self.body(id).is_some_and(|(_, body)| is_sleeper(body))
    }

    pub fn is_parked(&self, id: Id) -> bool {
        matches!(self.objects[id].place, Place::Parked { .. })
    }

    /// Whether it was added asleep in this tick.
    pub fn is_newly_asleep(&self, id: Id) -> bool {
        self.objects[id].newly_asleep
    }

    /// Stops a body, which sleeps from the next step on unless its pile is moving.
    pub fn lull(&mut self, id: Id) {
        if let Place::Live { island, body } = self.objects[id].place {
            self.disturb_island(island).lull(body);
        }
    }

    pub fn park_at(&mut self, id: Id, tick: u64) {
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

    /// The sleepers in Rapier that it would wake if this object were taken out: those in a pair with it, touching or not.
    fn sleeping_neighbours(&self, id: Id) -> Vec<Id> {
        let (island, colliders) = match &self.objects[id].place {
            Place::Live { island, body } => (self.island(*island), self.island(*island).bodies[*body].colliders()),
            Place::Chunk { island, collider, .. } => (self.island(*island), std::slice::from_ref(collider)),
            Place::Parked { .. } | Place::Nowhere => return Vec::new(),
        };
        let pairs = colliders.iter().flat_map(|collider| island.narrow_phase.contact_pairs_with(*collider));
        let sides =
            pairs.flat_map(|pair| [pair.collider1, pair.collider2]).filter_map(|side| island.colliders.get(side));
        let near = sides.map(|collider| id_in(collider.user_data)).chain(self.joints.partners(id));
        near.filter(|other| *other != id && !self.is_parked(*other) && self.is_asleep(*other)).collect()
    }

    pub(super) fn park_neighbours(&mut self, id: Id) {
        self.sleeping_neighbours(id).into_iter().for_each(|neighbour| self.park(neighbour));
    }

    /// Parks a body if it is asleep in Rapier, with every sleeper that its going would wake.
    pub fn park(&mut self, id: Id) {
        if self.is_parked(id) || !self.is_asleep(id) {
            return;
        }
        let (mut seen, mut open, mut pile) = (BTreeSet::from([id]), vec![id], Vec::new());
        while let Some(member) = open.pop() {
            open.extend(self.sleeping_neighbours(member).into_iter().filter(|neighbour| seen.insert(*neighbour)));
            pile.push((member, self.contacts(member)));
        }
        for (member, contacts) in pile {
            let stowed = self.take(member);
            self.put_in_lot(member, stowed, contacts);
        }
    }

    pub(super) fn put_in_lot(&mut self, id: Id, stowed: Stowed, mut contacts: Vec<Contact>) {
        contacts.shrink_to_fit();
        let parked = Arc::new(Parked { stowed, contacts });
        let leaf = self.lot.insert(id, &parked);
        self.objects[id].place = Place::Parked { parked, leaf };
    }

    /// Wakes a sleeper, with the pile that it is in.
    pub fn wake(&mut self, id: Id) {
        let mut open = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            if self.is_asleep(id) {
                if let Place::Live { island, body } = self.objects[id].place {
                    let island = self.disturb_island(island);
                    island.activity.wake_up(&mut island.bodies, body, true);
                } else {
                    let (island, _) = self.coverage.nearest(self.position(id));
                    let mut stowed = self.take(id);
                    stowed.body.wake_up(true);
                    self.put(id, island, stowed);
                }
                open.extend(self.ledger.partners(Touch::Solid, id).chain(self.joints.partners(id)));
            }
            next = open.pop();
        }
    }

    pub fn wake_all(&mut self) {
        let all: Vec<Id> = self.objects.iter().map(|(key, _)| key.id).collect();
        all.into_iter().for_each(|id| self.wake(id));
    }

    /// Readies a body that is about to be frozen. Its going is no change to the world, so it wakes nothing.
    pub fn let_go(&mut self, id: Id) {
        self.park(id);
        self.park_neighbours(id);
        self.end_touches(id);
    }
}

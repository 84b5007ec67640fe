//! Keeps each joint in Rapier for as long as both its bodies are in the same island.

use std::collections::BTreeSet;

use esker_ecs::prelude::Entity;
use rapier3d::prelude::{GenericJoint, ImpulseJointHandle};

use super::island::tag;
use super::{Arena, Id, IslandId, Key, Place, Store};

#[derive(Clone)]
pub(crate) struct Tie {
    pub owner: Entity,
    pub ends: [Id; 2],
    data: Box<GenericJoint>,
    pub live: Option<(IslandId, ImpulseJointHandle)>,
}

#[derive(Clone, Default)]
pub(crate) struct Joints {
    pub ties: Arena<Tie>,
    /// Each body, with each of its joints.
    by_body: BTreeSet<(Id, Id)>,
    /// Joints whose bodies have moved between places.
    unlinked: Vec<Id>,
}

impl Joints {
    pub fn of(&self, body: Id) -> impl Iterator<Item = Id> {
        self.by_body.range((body, Id::MIN)..=(body, Id::MAX)).map(|entry| entry.1)
    }

    pub fn partners(&self, body: Id) -> impl Iterator<Item = Id> {
        self.of(body).flat_map(|joint| self.ties[joint].ends).filter(move |end| *end != body)
    }

    /// Whether a joint stops the two from colliding.
    pub(super) fn keep_apart(&self, a: Id, b: Id) -> bool {
        self.of(a).map(|joint| &self.ties[joint]).any(|tie| tie.ends.contains(&b) && !tie.data.contacts_enabled)
    }

    pub(super) fn relink_later(&mut self, body: Id) {
        self.unlinked.extend(self.by_body.range((body, Id::MIN)..=(body, Id::MAX)).map(|entry| entry.1));
    }
}

impl Store {
    pub fn add_joint(&mut self, owner: Entity, ends: [Id; 2], data: GenericJoint) -> Key {
        let key = self.joints.ties.insert(Tie { owner, ends, data: Box::new(data), live: None });
        self.joints.by_body.extend(ends.map(|end| (end, key.id)));
        self.joints.unlinked.push(key.id);
        self.recheck_ends(ends);
        key
    }

    pub fn retune_joint(&mut self, joint: Id, data: GenericJoint) {
        self.unlink(joint);
        let tie = &mut self.joints.ties[joint];
        let (ends, contacts_changed) = (tie.ends, tie.data.contacts_enabled != data.contacts_enabled);
        *tie.data = data;
        self.joints.unlinked.push(joint);
        if contacts_changed {
            self.recheck_ends(ends);
        }
    }

    /// Returns its two bodies.
    pub fn remove_joint(&mut self, joint: Id) -> [Id; 2] {
        self.unlink(joint);
        let ends = self.joints.ties.remove(joint).ends;
        ends.into_iter().for_each(|end| _ = self.joints.by_body.remove(&(end, joint)));
        self.recheck_ends(ends);
        ends
    }

    /// Whether two bodies collide depends on their joints, which Rapier does not consult for contacts that it reuses.
    fn recheck_ends(&mut self, ends: [Id; 2]) {
        let awake = |id: &Id| self.body(*id).is_some_and(|(_, body)| !body.is_fixed() && !body.is_sleeping());
        if let Some(end) = ends.into_iter().find(awake) {
            self.forget_contacts(end);
        }
    }

    fn unlink(&mut self, joint: Id) {
        if let Some((island, handle)) = self.joints.ties[joint].live.take() {
            // Rapier would wake the bodies in the order of a hash set.
            self.disturb_island(island).joints.remove(handle, false);
        }
    }

    pub(super) fn unlink_joints(&mut self, body: Id) {
        self.joints.of(body).collect::<Vec<_>>().into_iter().for_each(|joint| self.unlink(joint));
    }

    /// Puts into Rapier each joint that belongs there.
    pub(super) fn link_joints(&mut self) {
        while let Some(joint) = self.joints.unlinked.pop() {
            if !self.joints.ties.contains(joint) || self.joints.ties[joint].live.is_some() {
                continue;
            }
            let ends = self.joints.ties[joint].ends;
            match ends.map(|end| &self.objects[end].place) {
                [&Place::Live { island, body: first }, &Place::Live { island: other, body: second }]
                    if island == other =>
                {
                    let tie = &self.joints.ties[joint];
                    let data = GenericJoint { user_data: tag(joint, tie.owner), ..*tie.data };
                    let handle = self.disturb_island(island).joints.insert(first, second, data, false);
                    self.joints.ties[joint].live = Some((island, handle));
                }
                [Place::Live { .. }, Place::Parked { .. }] => self.reunite(ends[0], ends[1]),
                [Place::Parked { .. }, Place::Live { .. }] => self.reunite(ends[1], ends[0]),
                _ => {}
            }
        }
    }

    /// Two jointed bodies that can both move are either both parked or both not.
    fn reunite(&mut self, live: Id, parked: Id) {
        match self.body(live) {
            Some((_, body)) if body.is_fixed() => {}
            Some((_, body)) if body.is_sleeping() => self.park(live),
            _ => self.wake(parked),
        }
    }
}

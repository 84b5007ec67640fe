//! Keeps each joint in Rapier for as long as both its bodies are in the same zone.

use std::collections::BTreeSet;

use esker_ecs::prelude::Entity;
use rapier3d::prelude::{GenericJoint, ImpulseJointHandle};

use super::zone::tag;
use super::{Backend, JointDesc, Place, ZoneId};
use crate::arena::{Arena, Id, Key};

#[derive(Clone)]
pub(crate) struct JointRecord {
    pub owner: Entity,
    pub ends: [Id; 2],
    desc: Box<JointDesc>,
    pub live: Option<(ZoneId, ImpulseJointHandle)>,
}

#[derive(Clone, Default)]
pub(crate) struct Joints {
    pub records: Arena<JointRecord>,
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
        self.of(body).flat_map(|joint| self.records[joint].ends).filter(move |end| *end != body)
    }

    /// Whether a joint stops the two from colliding.
    pub(super) fn keep_apart(&self, a: Id, b: Id) -> bool {
        self.of(a)
            .map(|joint| &self.records[joint])
            .any(|record| record.ends.contains(&b) && !record.desc.joint().collide)
    }

    pub(super) fn relink_later(&mut self, body: Id) {
        self.unlinked.extend(self.by_body.range((body, Id::MIN)..=(body, Id::MAX)).map(|entry| entry.1));
    }
}

impl Backend {
    pub fn joint_count(&self) -> usize {
        self.joints.records.len()
    }

    /// Every joint, with its owner.
    pub fn joints(&self) -> impl Iterator<Item = (Entity, Key)> {
        self.joints.records.iter().map(|(key, record)| (record.owner, key))
    }

    /// The joints of one body, each with its owner.
    pub fn joints_of(&self, body: Id) -> impl Iterator<Item = (Entity, Key)> {
        self.joints.of(body).map(|joint| (self.joints.records[joint].owner, self.joints.records.key(joint)))
    }

    /// The entity whose joint `key` names, if that is still there.
    pub fn joint_owner(&self, key: Key) -> Option<Entity> {
        self.joints.records.get(key).map(|record| record.owner)
    }

    /// The entities whose bodies a joint ties.
    pub fn joint_ends(&self, joint: Id) -> [Entity; 2] {
        self.joints.records[joint].ends.map(|end| self.owner(end))
    }

    pub fn add_joint(&mut self, owner: Entity, ends: [Id; 2], desc: JointDesc) -> Key {
        let key = self.joints.records.insert(JointRecord { owner, ends, desc: Box::new(desc), live: None });
        self.joints.by_body.extend(ends.map(|end| (end, key.id)));
        self.joints.unlinked.push(key.id);
        self.recheck_ends(ends);
        key
    }

    pub fn update_joint(&mut self, joint: Id, desc: JointDesc) {
        self.unlink(joint);
        let record = &mut self.joints.records[joint];
        let (ends, contacts_changed) = (record.ends, record.desc.joint().collide != desc.joint().collide);
        *record.desc = desc;
        self.joints.unlinked.push(joint);
        if contacts_changed {
            self.recheck_ends(ends);
        }
    }

    /// Returns its two bodies.
    pub fn remove_joint(&mut self, joint: Id) -> [Id; 2] {
        self.unlink(joint);
        let ends = self.joints.records.remove(joint).ends;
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
        if let Some((zone, handle)) = self.joints.records[joint].live.take() {
            // Rapier would wake the bodies in the order of a hash set.
            self.disturb_zone(zone).joints.remove(handle, false);
        }
    }

    pub(super) fn unlink_joints(&mut self, body: Id) {
        self.joints.of(body).collect::<Vec<_>>().into_iter().for_each(|joint| self.unlink(joint));
    }

    /// Puts into Rapier each joint that belongs there.
    pub(super) fn link_joints(&mut self) {
        while let Some(joint) = self.joints.unlinked.pop() {
            if !self.joints.records.contains(joint) || self.joints.records[joint].live.is_some() {
                continue;
            }
            let ends = self.joints.records[joint].ends;
            match ends.map(|end| self.objects[end].place()) {
                [&Place::Live { zone, body: first, .. }, &Place::Live { zone: other, body: second, .. }]
                    if zone == other =>
                {
                    let record = &self.joints.records[joint];
                    let data = GenericJoint { user_data: tag(joint, record.owner), ..record.desc.data() };
                    let handle = self.disturb_zone(zone).joints.insert(first, second, data, false);
                    self.joints.records[joint].live = Some((zone, handle));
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

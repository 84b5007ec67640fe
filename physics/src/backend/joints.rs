//! Keeps each joint in Rapier for as long as both its bodies are in the same zone.

use esker_ecs::prelude::Entity;
use imbl::{OrdMap, OrdSet};
use rapier3d::prelude::{GenericJoint, ImpulseJointHandle, RigidBodyHandle};

use super::zone::tag;
use super::{Backend, JointDesc, Place, Wait, ZoneId, distance};
use crate::api::error::{Checked, Problem, invalid};
use crate::api::joint::Joint;
use crate::arena::{Arena, Id, Key};

/// A joint has no effect between zones, unless its bodies are within this many metres of each other.
const CLOSE: f32 = 64.0;
/// The most joints on a body that can move. Adding or removing one makes Rapier look at all the others.
const MOST_JOINTS: u32 = 2048;

#[derive(Clone)]
pub(crate) struct JointRecord {
    pub owner: Entity,
    pub ends: [Id; 2],
    pub(super) desc: Box<JointDesc>,
    /// For a hinge that counts its turns, its last known angle to the nearest radian.
    pub(super) center: Option<i32>,
    pub live: Option<(ZoneId, ImpulseJointHandle)>,
    /// When it was last put into Rapier, as a count of all such times.
    linked_at: u64,
}

impl JointRecord {
    pub(super) fn joint(&self) -> &Joint {
        self.desc.joint()
    }

    pub(super) fn data(&self, center: Option<i32>) -> GenericJoint {
        self.desc.data(center)
    }
}

/// The pairs of bodies that joints keep from colliding, each with the number of those joints.
#[derive(Clone, Default)]
pub(super) struct Apart(OrdMap<[Id; 2], u32>);

impl Apart {
    pub fn contains(&self, a: Id, b: Id) -> bool {
        self.0.contains_key(&[a.min(b), a.max(b)])
    }

    fn count(&mut self, record: &JointRecord, change: i32) {
        if !record.desc.joint().collide {
            let ([a, b], pairs) = (record.ends, &mut self.0);
            let pair = [a.min(b), a.max(b)];
            let count = pairs.remove(&pair).unwrap_or(0).saturating_add_signed(change);
            pairs.extend((count > 0).then_some((pair, count)));
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Joints {
    pub records: Arena<JointRecord>,
    /// Each body, with each of its joints.
    by_body: OrdSet<(Id, Id)>,
    /// Joints whose bodies have moved between places.
    unlinked: Vec<Id>,
    links: u64,
    apart: Apart,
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
        self.apart.contains(a, b)
    }

    pub(super) fn apart(&self) -> Apart {
        self.apart.clone()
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

    /// Refuses a further joint on a body that has as many as it can.
    pub fn check_room_for_joint(&self, body: Id) -> Checked {
        if self.objects[body].joints >= MOST_JOINTS && !self.recipe(body).desc.is_static() {
            return invalid(
                "Joint.bodies",
                Problem::Mismatch("names a body that can move and has 2,048 joints already"),
            );
        }
        Ok(())
    }

    pub fn add_joint(&mut self, owner: Entity, ends: [Id; 2], desc: JointDesc, center: Option<i32>) -> Key {
        self.note_joint_features(&desc);
        let key = self.joints.records.insert(JointRecord {
            owner,
            ends,
            desc: Box::new(desc),
            center,
            live: None,
            linked_at: 0,
        });
        self.joints.apart.count(&self.joints.records[key.id], 1);
        ends.into_iter().for_each(|end| self.objects[end].joints += 1);
        self.joints.by_body.extend(ends.map(|end| (end, key.id)));
        self.joints.unlinked.push(key.id);
        self.recheck_ends(ends);
        key
    }

    pub fn update_joint(&mut self, joint: Id, desc: JointDesc) {
        self.note_joint_features(&desc);
        self.unlink(joint);
        let record = &mut self.joints.records[joint];
        let (ends, contacts_changed) = (record.ends, record.desc.joint().collide != desc.joint().collide);
        self.joints.apart.count(record, -1);
        record.center = record.center.filter(|_| desc.counts_turns());
        *record.desc = desc;
        self.joints.apart.count(record, 1);
        self.joints.unlinked.push(joint);
        if contacts_changed {
            self.recheck_ends(ends);
        }
    }

    fn note_joint_features(&mut self, desc: &JointDesc) {
        self.in_use.gentle_drives |= desc.joint().motor.is_some();
        self.in_use.watched_joints |= desc.counts_turns() || desc.joint().break_force.is_some();
    }

    /// Returns the two bodies of each.
    pub fn remove_joints(&mut self, doomed: Vec<Id>) -> Vec<[Id; 2]> {
        self.unlink_all(doomed.clone());
        let remove = |joint: Id| {
            let record = self.joints.records.remove(joint);
            self.joints.apart.count(&record, -1);
            record.ends.into_iter().for_each(|end| _ = self.joints.by_body.remove(&(end, joint)));
            record.ends.into_iter().for_each(|end| self.objects[end].joints -= 1);
            self.recheck_ends(record.ends);
            record.ends
        };
        doomed.into_iter().map(remove).collect()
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
            let zone = self.disturb_zone(zone);
            if !zone.is_abandoned() {
                // Rapier would wake the bodies in the order of a hash set.
                zone.joints.remove(handle, false);
            }
        }
    }

    /// Rapier searches a body's joints from the newest, so any other order is quadratic in the joints of one body.
    fn unlink_all(&mut self, mut joints: Vec<Id>) {
        joints.sort_unstable_by_key(|joint| std::cmp::Reverse(self.joints.records[*joint].linked_at));
        joints.into_iter().for_each(|joint| self.unlink(joint));
    }

    pub(super) fn unlink_joints(&mut self, bodies: impl IntoIterator<Item = Id>) {
        if self.joints.records.len() > 0 {
            self.unlink_all(bodies.into_iter().flat_map(|body| self.joints.of(body)).collect());
        }
    }

    /// Puts into Rapier each joint that belongs there.
    pub(super) fn link_joints(&mut self) {
        while let Some(joint) = self.joints.unlinked.pop() {
            if !self.joints.records.contains(joint) || self.joints.records[joint].live.is_some() {
                continue;
            }
            self.examined += 1;
            let ends = self.joints.records[joint].ends;
            let Some((live, zone)) = ends.into_iter().find_map(|end| Some((end, self.zone_of(end)?))) else { continue };
            let other = if live == ends[0] { ends[1] } else { ends[0] };
            if self.is_parked(other) {
                // Two jointed bodies that can both move are either both parked or both not.
                if self.is_asleep(live) { self.park(live) } else { self.wake(other) }
            } else if self.zone_of(other).map_or_else(|| self.is_near(other, live, zone), |home| home == zone) {
                let [first, second] = ends.map(|end| self.handle_in(zone, end));
                let (record, center) = (&self.joints.records[joint], self.hinge_center(joint));
                let data = GenericJoint { user_data: tag(joint, record.owner), ..record.data(center) };
                let handle = self.disturb_zone(zone).joints.insert(first, second, data, false);
                self.joints.links += 1;
                let record = &mut self.joints.records[joint];
                (record.live, record.linked_at, record.center) = (Some((zone, handle)), self.joints.links, center);
            } else if self.are_close(live, other) {
                // A long group reaches from one zone into another. No Rapier world has both ends, so they would part.
                for end in ends {
                    if !self.is_character(end) {
                        self.hold_group(end, Wait::Merge);
                    }
                }
            }
        }
    }

    /// Whether an immobile body is near enough to a live one for that one's zone to have a proxy of it.
    pub(super) fn is_near(&self, immobile: Id, live: Id, zone: ZoneId) -> bool {
        self.are_close(immobile, live) || self.coverage.zone_for(self.position(immobile)) == zone
    }

    fn are_close(&self, a: Id, b: Id) -> bool {
        distance(self.position(a), self.position(b)) < f64::from(self.reach(a) + self.reach(b) + CLOSE)
    }

    fn handle_in(&mut self, zone: ZoneId, id: Id) -> RigidBodyHandle {
        match *self.objects[id].place() {
            Place::Live { body, .. } => body,
            _ => self.proxy_in(zone, id),
        }
    }
}

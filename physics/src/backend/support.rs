//! Checks what sleepers rest on, when that may have changed unseen.

use std::collections::BTreeSet;

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::{Backend, Touch, Wait, offset};
use crate::arena::{Id, Key};

impl Backend {
    pub fn settle_later(&mut self, id: Id, check_support: bool) {
        self.sleep.unsettled.push((self.objects.key(id), check_support));
    }

    /// Two objects have parted. A sleeper among them may have lost its support.
    pub(super) fn lost_touch(&mut self, pair: [Id; 2]) {
        for id in pair {
            if self.is_asleep(id) && !self.objects[id].forced_asleep {
                self.settle_later(id, true);
            }
        }
    }

    /// Finds what newly parked bodies touch, and wakes the sleepers whose support went while nobody was looking.
    /// `must_wait` says what has yet to arrive before a body's support can be judged.
    pub fn settle(&mut self, must_wait: impl Fn(&Self, Id) -> Option<Wait>) {
        if self.sleep.unsettled.is_empty() {
            return;
        }
        self.list_colliders();
        let mut unsettled = std::mem::take(&mut self.sleep.unsettled);
        unsettled.retain(|(key, _)| self.objects.get(*key).is_some());
        unsettled.iter().for_each(|(key, _)| self.objects[key.id].newly_asleep = false);
        unsettled.retain(|(key, _)| self.is_asleep(key.id));
        unsettled.sort_unstable_by_key(|&(key, check_support)| (key, !check_support));
        unsettled.dedup_by_key(|(key, _)| *key);
        self.examined += unsettled.len();
        let mut doubtful = Vec::new();
        for (key @ Key { id, .. }, check_support) in unsettled {
            let cause = must_wait(self, id);
            if cause.is_some() || self.joints.of(id).next().is_some() {
                self.park(id);
            }
            if self.is_parked(id) {
                self.find_touches(id);
            }
            let waited = self.waiting.set(id, cause).is_some();
            self.state_changes.extend((waited != cause.is_some()).then_some(key));
            doubtful.extend(((check_support || waited) && cause.is_none()).then_some(id));
        }
        self.wake_unsupported(doubtful);
    }

    fn find_touches(&mut self, id: Id) {
        let origin = self.view(id).origin;
        let bounds = self.parts(id, origin).fold(Aabb::new_invalid(), |all, part| all.merged(&part.bounds()));
        let mut near: Vec<Id> = Touch::ALL.into_iter().flat_map(|kind| self.contact_graph.partners(kind, id)).collect();
        self.find_in(origin, &bounds.loosened(self.margin()), |part| near.extend((part.id != id).then_some(part.id)));
        near.sort_unstable();
        near.dedup();
        for other in near {
            let touches = self.touches_by_shape(id, other);
            Touch::ALL.into_iter().for_each(|touch| _ = self.record(touch, id, other, touches[touch as usize]));
        }
    }

    fn wake_unsupported(&mut self, doubtful: Vec<Id>) {
        let mut probed = BTreeSet::new();
        for id in doubtful {
            self.objects[id].forced_asleep = false;
            let supported = if !self.is_asleep(id) || probed.contains(&id) && self.is_jointed(id) {
                true
            } else if self.is_jointed(id) {
                let mut group = self.parked_group(id);
                self.examined += group.len();
                // The group is probed again when the last of its waits ends.
                let still = group.iter().any(|member| self.waits_for(*member).is_some()) || self.holds_still(&group);
                probed.append(&mut group);
                still
            } else {
                self.is_afloat(id) || self.stands(id)
            };
            // Terrain that was built round it gives no contact, if it is all inside the body.
            let falls = self.is_character(id) || self.body(id).is_some_and(|(_, body)| body.is_dynamic());
            if !supported || falls && self.is_in_rock(id) {
                self.wake(id);
            }
        }
    }

    fn is_jointed(&self, id: Id) -> bool {
        !self.is_character(id) && self.joints.of(id).next().is_some()
    }

    /// Whether a sleeper could be at rest: held up under its centre of mass, and not sunk into anything.
    fn stands(&self, id: Id) -> bool {
        let (Some((origin, body)), Some(up)) = (self.body(id), (-self.pull(id)).try_normalize()) else { return true };
        let mut contacts = Vec::new();
        for other in self.contact_graph.partners(Touch::Solid, id) {
            self.contacts_by_shape(id, other, &mut contacts);
        }
        if !contacts.iter().any(|contact| contact.normal.dot(up) > 0.1) {
            return false;
        }
        let level = |point: Vec3| point.reject_from_normalized(up);
        let footprint = Aabb::from_points(contacts.iter().map(|contact| level(offset(contact.point, origin))));
        let center = body.position() * self.recipe(id).desc.center_of_mass();
        contacts.iter().all(|contact| contact.depth < 0.1)
            && (self.is_character(id) || footprint.loosened(0.05).contains_local_point(level(center)))
    }

    /// The sleepers that gravity should move, yet that no chain of touches and joints ties to anything firm.
    pub fn hovering(&self) -> Vec<Id> {
        let unsettled: BTreeSet<Id> = self.sleep.unsettled.iter().map(|(key, _)| key.id).collect();
        let needs_support = |id: Id| {
            let excused = || self.objects[id].forced_asleep || self.waits_for(id).is_some() || unsettled.contains(&id);
            self.is_asleep(id)
                && !excused()
                && !self.is_afloat(id)
                // Under a weaker pull, drag can keep a falling body slow enough to sleep.
                && self.pull(id).length() > 0.5 + 0.2 * self.recipe(id).params.damping.linear
        };
        let mut hovering: BTreeSet<Id> =
            self.objects.iter().map(|(key, _)| key.id).filter(|id| needs_support(*id)).collect();
        let ties = |id: Id| {
            let touched = self.contact_graph.partners(Touch::Solid, id);
            touched
                .filter(move |other| self.touches_by_shape(id, *other)[Touch::Solid as usize])
                .chain(self.joints.partners(id))
        };
        let mut firm: Vec<Id> =
            hovering.iter().copied().filter(|id| ties(*id).any(|other| !hovering.contains(&other))).collect();
        while let Some(id) = firm.pop() {
            if hovering.remove(&id) {
                firm.extend(ties(id));
            }
        }
        hovering.into_iter().collect()
    }
}

//! Checks what parked bodies rest on, when that may have changed unseen.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::space::distance;
use super::{Backend, Touch, offset};
use crate::arena::{Id, Key};

impl Backend {
    /// Whether it is parked on ground that has yet to load.
    pub fn awaits_ground(&self, id: Id) -> bool {
        self.objects[id].awaiting_ground
    }

    pub fn settle_later(&mut self, id: Id, check_support: bool) {
        self.sleep.unsettled.push((self.objects.key(id), check_support));
    }

    /// Checks the support of every sleeper that waits for ground, which may now never come.
    pub fn settle_awaiting(&mut self) {
        let awaiting = self.objects.iter().filter(|(_, object)| object.awaiting_ground);
        self.sleep.unsettled.extend(awaiting.map(|(key, _)| (key, true)));
    }

    /// Finds what newly parked bodies touch, and wakes those whose support went while nobody was looking.
    /// `awaited` says whether ground is still to be loaded in a region.
    pub fn settle(&mut self, gravity: Vec3, awaited: impl Fn(WorldPos, &Aabb) -> bool) {
        if self.sleep.unsettled.is_empty() {
            return;
        }
        self.list_colliders();
        let mut unsettled = std::mem::take(&mut self.sleep.unsettled);
        unsettled.retain(|(key, _)| self.objects.get(*key).is_some());
        unsettled.iter().for_each(|(key, _)| self.objects[key.id].newly_asleep = false);
        unsettled.retain(|(key, _)| self.is_parked(key.id));
        unsettled.sort_unstable_by_key(|&(key, check_support)| (key, !check_support));
        unsettled.dedup_by_key(|(key, _)| *key);
        let mut unsupported = Vec::new();
        for (Key { id, .. }, check_support) in unsettled {
            let (origin, mut bounds) = (self.view(id).origin, Aabb::new_invalid());
            self.parts(id, origin).for_each(|part| bounds.merge(&part.bounds()));
            let mut near: Vec<Id> =
                Touch::ALL.into_iter().flat_map(|touch| self.contact_graph.partners(touch, id)).collect();
            self.find_in(origin, &bounds.loosened(self.margin()), |part| {
                near.extend((part.id != id).then_some(part.id))
            });
            near.sort_unstable();
            near.dedup();
            for other in near {
                let touches = self.touches_by_shape(id, other);
                Touch::ALL.into_iter().for_each(|touch| self.record(touch, id, other, touches[touch as usize]));
            }
            self.objects[id].awaiting_ground = awaited(origin, &bounds.loosened(1.0));
            if check_support && !self.objects[id].awaiting_ground && !self.stands(id, gravity) {
                unsupported.push(id);
            }
        }
        unsupported.into_iter().for_each(|id| self.wake(id));
    }

    /// Whether a parked body could be at rest: held up under its middle, and not sunk into anything.
    fn stands(&self, id: Id, gravity: Vec3) -> bool {
        let Some((origin, body)) = self.body(id) else { return true };
        let Some(up) = (-gravity * body.gravity_scale()).try_normalize() else { return true };
        let (center, reach) = (self.position(id), f64::from(self.objects[id].reach));
        let mut frozen_beside = false;
        self.frozen.near(center, 2.0 * reach, |_, at, activation_margin| {
            frozen_beside |= distance(at, center) < 2.0 * reach + 2.0 + f64::from(activation_margin)
        });
        let falls = body.is_dynamic() || self.objects[id].character;
        if !falls || frozen_beside || self.joints.of(id).next().is_some() || body.is_translation_locked() {
            return true;
        }
        let mut contacts = Vec::new();
        self.contact_graph
            .partners(Touch::Solid, id)
            .for_each(|other| self.contacts_by_shape(id, other, &mut contacts));
        if !contacts.iter().any(|contact| contact.normal.dot(up) > 0.1) {
            return false;
        }
        let level = |point: Vec3| point.reject_from_normalized(up);
        let footprint = Aabb::from_points(contacts.iter().map(|contact| level(offset(contact.point, origin))));
        contacts.iter().all(|contact| contact.depth < 0.1)
            && (self.objects[id].character || footprint.loosened(0.05).contains_local_point(level(body.translation())))
    }

    /// Checks the support of the parked bodies round a place where a frozen body was.
    pub(super) fn resettle_around(&mut self, at: WorldPos) {
        let mut near = Vec::new();
        self.parked.view(at).find(
            |bounds| bounds.intersects(&Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(3.0))),
            |id| near.push(id),
        );
        near.into_iter().for_each(|id| self.settle_later(id, true));
    }
}

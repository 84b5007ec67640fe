//! Parked bodies: those that are out of Rapier, filed by place. They are long sleepers, and bodies that cannot move.
//!
//! Rapier walks all its contact pairs, and all its tree, whenever something is added or removed. An idle body costs
//! nothing only if Rapier does not have it. Parked bodies are in no zone, so origin shifts pass them by.

use esker_voxel::WorldPos;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::life::{DetachedBody, Immobilized};
use super::place_index::{PlaceIndex, Slot};
use super::search::pose_of;
use crate::api::touch::Contact;
use crate::arena::Id;

#[derive(Clone)]
pub(super) struct Parked {
    pub detached: DetachedBody,
    /// A sleeper's contacts, as they were when it was parked.
    pub contacts: Box<[Contact]>,
    pub immobilized: Option<Box<Immobilized>>,
}

impl Parked {
    /// Whether it is static, held or buried, rather than asleep.
    pub fn is_immobile(&self) -> bool {
        self.detached.body.is_fixed()
    }

    /// Round its colliders and its centre, in its own frame.
    pub fn bounds(&self) -> Aabb {
        let DetachedBody { body, colliders, .. } = &self.detached;
        let each = colliders.iter().map(|collider| collider.shape().compute_aabb(&pose_of(collider, Some(body))));
        each.fold(Aabb::new(body.translation(), body.translation()), |all, one| all.merged(&one))
    }
}

#[derive(Clone, Default)]
pub(super) struct ParkedBodies {
    sleepers: PlaceIndex<Id>,
    immobile: PlaceIndex<Id>,
    colliders: usize,
}

impl ParkedBodies {
    pub fn len(&self) -> usize {
        self.sleepers.len() + self.immobile.len()
    }

    pub fn collider_count(&self) -> usize {
        self.colliders
    }

    pub fn sleepers(&self) -> &PlaceIndex<Id> {
        &self.sleepers
    }

    pub fn immobile(&self) -> &PlaceIndex<Id> {
        &self.immobile
    }

    /// Whether the body is filed in this slot.
    pub fn holds(&self, parked: &Parked, slot: Slot, id: Id) -> bool {
        (if parked.is_immobile() { &self.immobile } else { &self.sleepers }).get(slot) == Some(id)
    }

    pub fn insert(&mut self, id: Id, parked: &Parked) -> Slot {
        self.colliders += parked.detached.colliders.len();
        self.index_for(parked).insert(id, parked.detached.origin, parked.bounds())
    }

    pub fn remove(&mut self, parked: &Parked, slot: Slot) {
        self.colliders -= parked.detached.colliders.len();
        self.index_for(parked).remove(slot);
    }

    /// Visits the bodies whose bounds, in the frame at `origin`, pass `test`.
    pub fn find(&self, origin: WorldPos, test: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(Id)) {
        self.sleepers.find(origin, &test, &mut visit);
        self.immobile.find(origin, &test, &mut visit);
    }

    fn index_for(&mut self, parked: &Parked) -> &mut PlaceIndex<Id> {
        if parked.is_immobile() { &mut self.immobile } else { &mut self.sleepers }
    }
}

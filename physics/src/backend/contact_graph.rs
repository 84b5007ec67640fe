//! Who touches whom. Collision events are the changes to this record, so each start has exactly one end.
//!
//! Rapier's own events only say which pairs to look at: it ends and restarts contacts whenever a body is parked, rebuilt
//! or moved to another zone, and none of that is the user's concern.

use esker_ecs::prelude::Entity;
use imbl::OrdSet;
use imbl::ordset::DiffItem;
use rapier3d::prelude::ColliderHandle;
use smallvec::SmallVec;

use super::{Backend, Place, Zone, ZoneId};
use crate::api::events::CollisionEvent;
use crate::arena::Id;
use crate::scratch::recycle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Touch {
    Solid,
    Sensor,
}

impl Touch {
    pub const ALL: [Self; 2] = [Self::Solid, Self::Sensor];
}

#[derive(Clone, Default)]
pub(crate) struct ContactGraph {
    /// For each kind of touch, each pair in both orders.
    pairs: [OrdSet<(Id, Id)>; 2],
    /// Pairs to check after the step, and whether one of them entered a sensor during it.
    doubted: Vec<(Id, Id, bool)>,
    events: Vec<CollisionEvent>,
}

fn partners_in(pairs: &OrdSet<(Id, Id)>, id: Id) -> impl Iterator<Item = Id> {
    pairs.range((id, Id::MIN)..).map_while(move |&(own, other)| (own == id).then_some(other))
}

impl ContactGraph {
    pub fn partners(&self, touch: Touch, id: Id) -> impl Iterator<Item = Id> {
        partners_in(&self.pairs[touch as usize], id)
    }

    pub(super) fn doubt(&mut self, a: Id, b: Id) {
        self.doubted.push((a, b, false));
    }

    pub(super) fn doubt_all(&mut self, id: Id) {
        for pairs in &self.pairs {
            self.doubted.extend(partners_in(pairs, id).map(|other| (id, other, false)));
        }
    }
}

impl Backend {
    /// Returns whether that was news.
    pub(super) fn record(&mut self, touch: Touch, a: Id, b: Id, touching: bool) -> bool {
        let pairs = &mut self.contact_graph.pairs[touch as usize];
        let changed = pairs.contains(&(a, b)) != touching;
        if changed {
            for pair in [(a, b), (b, a)] {
                _ = if touching { pairs.insert(pair) } else { pairs.remove(&pair) };
            }
            let entities = [a.min(b), a.max(b)].map(|id| self.objects[id].owner);
            self.contact_graph.events.push(CollisionEvent {
                entities,
                started: touching,
                sensor: touch == Touch::Sensor,
                restored: false,
            });
        }
        changed
    }

    /// Returns those that it touched as a solid.
    pub(super) fn end_touches(&mut self, id: Id) -> SmallVec<[Id; 8]> {
        let [solid, _] = Touch::ALL.map(|touch| {
            let partners: SmallVec<[Id; 8]> = self.contact_graph.partners(touch, id).collect();
            partners.iter().for_each(|other| _ = self.record(touch, id, *other, false));
            partners
        });
        solid
    }

    /// Each pair that touches, once and in order, with the lower id first.
    pub fn touching_pairs(&self, touch: Touch) -> impl Iterator<Item = (Id, Id)> {
        self.contact_graph.pairs[touch as usize].iter().copied().filter(|(a, b)| a < b)
    }

    /// The owners of each pair that touches here and not in `other`, a copy, at a cost that follows their difference.
    /// A pair that has other ids in each counts as two.
    pub fn touches_not_in(&self, other: &Self, touch: Touch) -> Vec<[Entity; 2]> {
        let (own, theirs) = (&self.contact_graph.pairs[touch as usize], &other.contact_graph.pairs[touch as usize]);
        let only_own = |item| if let DiffItem::Add(&pair) = item { Some(pair) } else { None };
        let mut pairs: Vec<(Id, Id)> = theirs.diff(own).filter_map(only_own).filter(|(a, b)| a < b).collect();
        for (id, object) in self.objects.unshared_with(&other.objects) {
            if other.objects.contains(id) && other.owner(id) != object.owner {
                pairs.extend(partners_in(own, id).map(|partner| (id.min(partner), id.max(partner))));
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs.into_iter().map(|(a, b)| [self.owner(a), self.owner(b)]).collect()
    }

    /// After the step: gives `announce` the collisions that began and ended in this tick.
    pub fn take_collisions(&mut self, announce: impl FnOnce(std::vec::Drain<CollisionEvent>)) {
        self.update_contact_graph();
        announce(self.contact_graph.events.drain(..));
        recycle(&mut self.contact_graph.events);
    }

    /// Brings every pair that may have changed up to date.
    fn update_contact_graph(&mut self) {
        let mut doubted = std::mem::take(&mut self.contact_graph.doubted);
        self.zones.for_each_stepped(|zone| {
            doubted.append(&mut zone.reports);
            recycle(&mut zone.reports);
        });
        doubted.iter_mut().for_each(|(a, b, _)| (*a, *b) = (*a.min(b), *a.max(b)));
        doubted.sort_unstable_by_key(|&(a, b, entered)| (a, b, !entered));
        doubted.dedup_by_key(|&mut (a, b, _)| (a, b));
        for (a, b, entered) in doubted.drain(..) {
            if a != b && self.objects.contains(a) && self.objects.contains(b) {
                let [solid, sensor] = self.touches_in_rapier(a, b).unwrap_or_else(|| self.touches_by_shape(a, b));
                let solid = solid || self.wheels_touch(a, b);
                if self.record(Touch::Solid, a, b, solid) && !solid {
                    self.lost_touch([a, b]);
                }
                // A fast body can pass right through a sensor within one step.
                self.record(Touch::Sensor, a, b, sensor || entered);
                self.record(Touch::Sensor, a, b, sensor);
            }
        }
        recycle(&mut doubted);
        self.contact_graph.doubted = doubted;
    }

    /// An object's colliders in a zone that has it, or a proxy of it.
    pub(super) fn colliders_in<'a>(&'a self, id: Id, zone: &'a Zone) -> Option<&'a [ColliderHandle]> {
        let is_here = |home: &ZoneId| std::ptr::eq(self.zone(*home), zone);
        match self.objects[id].place() {
            Place::Live { zone: home, body } => is_here(home).then(|| zone.bodies[*body].colliders()),
            Place::Chunk { zone: home, colliders, .. } => is_here(home).then_some(&colliders[..]),
            Place::Parked { .. } | Place::Nowhere => zone.proxy(id).map(|proxy| zone.bodies[proxy].colliders()),
        }
    }

    /// The zone that holds both objects, and each pair of their colliders.
    pub(super) fn collider_pairs(&self, a: Id, b: Id) -> Option<(&Zone, impl Iterator<Item = [ColliderHandle; 2]>)> {
        // Rapier searches the first collider's pairs, and a floor has very many.
        let (zone, first, second) = match (self.objects[a].place(), self.objects[b].place()) {
            (Place::Live { zone, .. }, _) => (self.zone(*zone), a, b),
            (_, Place::Live { zone, .. }) => (self.zone(*zone), b, a),
            _ => return None,
        };
        let (first, second) = (self.colliders_in(first, zone)?, self.colliders_in(second, zone)?);
        Some((zone, first.iter().flat_map(move |a| second.iter().map(move |b| [*a, *b]))))
    }

    fn touches_in_rapier(&self, a: Id, b: Id) -> Option<[bool; 2]> {
        let (zone, pairs) = self.collider_pairs(a, b)?;
        Some(pairs.fold([false; 2], |[solid, sensor], [a, b]| {
            [
                solid || zone.narrow_phase.contact_pair(a, b).is_some_and(|pair| pair.has_any_active_contact()),
                sensor || zone.narrow_phase.intersection_pair(a, b) == Some(true),
            ]
        }))
    }
}

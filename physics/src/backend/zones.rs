//! All the zones: which have work to do, and which lie where. Nothing here costs a tick anything for an idle zone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use rapier3d::prelude::IntegrationParameters;

use super::place_index::{PlaceIndex, Slot};
use super::{WITHIN_SIGHT, Zone, ZoneId, offset};
use crate::arena::Id;

/// How much room a zone's filed bounds leave for its bodies to move, in metres.
const BOUNDS_SLACK: f32 = 64.0;
/// Up to this many zones are searched one by one.
const FEW: usize = 2;

/// A zone's entry in the index.
#[derive(Clone)]
struct Filed {
    slot: Slot,
    bounds: Aabb,
    /// If set, no other zone's filed bounds meet these.
    alone: bool,
}

#[derive(Clone, Default)]
pub(super) struct Zones {
    /// A snapshot shares each zone until that is next written.
    all: BTreeMap<ZoneId, Arc<Zone>>,
    index: PlaceIndex<ZoneId>,
    filed: BTreeMap<ZoneId, Filed>,
    /// The zones that will step.
    busy: BTreeSet<ZoneId>,
    /// The zones that were disturbed since the last step.
    disturbed: Vec<ZoneId>,
    /// The zones that stepped in this tick.
    stepped: Vec<ZoneId>,
    /// The zones that are being emptied.
    abandoned: Vec<ZoneId>,
}

impl Zones {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, id: ZoneId) -> Option<&Zone> {
        self.all.get(&id).map(Arc::as_ref)
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (ZoneId, &Zone)> {
        self.all.iter().map(|(id, zone)| (*id, zone.as_ref()))
    }

    pub fn values(&self) -> impl Iterator<Item = &Zone> {
        self.all.values().map(Arc::as_ref)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Zone> {
        self.all.values_mut().map(Arc::make_mut)
    }

    pub fn busy(&self) -> impl Iterator<Item = (ZoneId, &Zone)> {
        self.busy.iter().map(|id| (*id, self.all[id].as_ref()))
    }

    pub fn stepped(&self) -> impl Iterator<Item = (ZoneId, &Zone)> {
        self.stepped.iter().map(|id| (*id, self.all[id].as_ref()))
    }

    pub fn for_each_stepped(&mut self, mut visit: impl FnMut(&mut Zone)) {
        self.stepped.iter().for_each(|id| self.all.get_mut(id).map(Arc::make_mut).into_iter().for_each(&mut visit));
    }

    pub fn create(&mut self, id: ZoneId, origin: WorldPos) {
        self.all.insert(id, Arc::new(Zone::new(origin)));
    }

    /// The zone, which will step this tick even if nothing in it is awake.
    pub fn disturb(&mut self, id: ZoneId) -> &mut Zone {
        let zone = Arc::make_mut(self.all.get_mut(&id).expect("a zone outlives its objects"));
        if !zone.is_abandoned() && !std::mem::replace(&mut zone.disturbed, true) {
            self.busy.insert(id);
            self.disturbed.push(id);
        }
        zone
    }

    /// From now on the zone never steps, and no search looks in it. It goes once its objects have left.
    pub fn abandon(&mut self, id: ZoneId) {
        self.disturb(id).abandon();
        self.busy.remove(&id);
        self.filed.remove(&id).into_iter().for_each(|filed| self.index.remove(filed.slot));
        self.abandoned.push(id);
    }

    /// Whether no other zone than this can hold anything in a region of the frame at `origin`. It may say no in doubt.
    pub fn is_alone_in(&self, id: ZoneId, origin: WorldPos, region: &Aabb) -> bool {
        let covers = |filed: &Filed| filed.bounds.contains(&region.translated(offset(origin, self.all[&id].origin)));
        self.all.len() > FEW && self.filed.get(&id).is_some_and(|filed| filed.alone && covers(filed))
    }

    /// Visits the zones that may hold something whose bounds, in the frame at `origin`, pass `test`. Each comes with
    /// its own origin in that frame. A caller who knows that `only` one can spares the search.
    pub fn near<'a>(
        &'a self,
        only: Option<ZoneId>,
        origin: WorldPos,
        test: &impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(ZoneId, &'a Zone, Vec3),
    ) {
        let mut consider = |id: ZoneId, zone: &'a Zone| {
            let shift = offset(zone.origin, origin);
            if !zone.is_abandoned() && shift.abs().max_element() < WITHIN_SIGHT {
                visit(id, zone, shift);
            }
        };
        match only {
            Some(id) => consider(id, &self.all[&id]),
            None if self.all.len() <= FEW => self.iter().for_each(|(id, zone)| consider(id, zone)),
            None => self.index.find(origin, test, |id| consider(id, &self.all[&id])),
        }
    }

    /// Makes what was added or moved in this tick findable before the step.
    pub fn list_colliders(&mut self, params: &IntegrationParameters) {
        for id in self.busy.iter().copied().collect::<Vec<_>>() {
            if self.all.get_mut(&id).map(Arc::make_mut).is_some_and(|zone| zone.list_colliders(params)) {
                self.refile(id);
            }
        }
    }

    /// The same just after a step, at no cost for the zones that were left alone since.
    pub fn list_disturbed(&mut self, params: &IntegrationParameters) {
        for id in std::mem::take(&mut self.disturbed) {
            if self.all.get_mut(&id).map(Arc::make_mut).is_some_and(|zone| zone.list_colliders(params)) {
                self.refile(id);
            }
        }
    }

    /// The proxies in busy zones whose need is due to be checked.
    pub fn take_proxies_due(&mut self) -> Vec<(ZoneId, Id)> {
        let mut due = Vec::new();
        for id in &self.busy {
            self.all
                .get_mut(id)
                .map(Arc::make_mut)
                .into_iter()
                .for_each(|zone| zone.take_proxies_due(|body| due.push((*id, body))));
        }
        due
    }

    /// Lends the busy zones to `step`, which gives them all back.
    pub fn step_busy(&mut self, step: impl FnOnce(Vec<(ZoneId, Arc<Zone>)>) -> Vec<(ZoneId, Arc<Zone>)>) {
        self.abandoned.retain(|id| self.all[id].has_residents() || self.all.remove(id).is_none());
        self.disturbed.clear();
        self.stepped.clear();
        self.stepped.extend(&self.busy);
        if self.stepped.is_empty() {
            return;
        }
        let mut lent: Vec<_> = self.stepped.iter().filter_map(|id| self.all.remove_entry(id)).collect();
        pack(lent.iter_mut().map(|(_, zone)| zone).filter(|zone| zone.is_due_for_packing()));
        for (id, zone) in step(lent) {
            if zone.awake_count() == 0 {
                self.busy.remove(&id);
            }
            self.all.insert(id, zone);
            self.refile(id);
        }
    }

    fn refile(&mut self, id: ZoneId) {
        let zone = &self.all[&id];
        let Some(bounds) = zone.bounds() else { return };
        if self.filed.get(&id).is_some_and(|filed| filed.bounds.contains(&bounds)) {
            return;
        }
        self.filed.remove(&id).into_iter().for_each(|old| self.index.remove(old.slot));
        let (bounds, mut alone) = (bounds.loosened(BOUNDS_SLACK), true);
        // The metre is for rounding between the zones' frames.
        let meets = |other: &Aabb| other.intersects(&bounds.loosened(1.0));
        self.index.find(zone.origin, meets, |other| {
            alone = false;
            self.filed.entry(other).and_modify(|filed| filed.alone = false);
        });
        self.filed.insert(id, Filed { slot: self.index.insert(id, zone.origin, bounds), bounds, alone });
    }
}

/// Replaces zones with copies, whose many small lists have no spare room and lie side by side. With hundreds of zones, a
/// step mostly waits for memory. The originals go last, so that no copy is scattered over the gaps that they leave.
fn pack<'a>(zones: impl Iterator<Item = &'a mut Arc<Zone>>) {
    let originals: Vec<Arc<Zone>> = zones.map(|zone| std::mem::replace(zone, Arc::new(Zone::clone(zone)))).collect();
    drop(originals);
}

#[cfg(test)]
mod tests {
    use rapier3d::prelude::ColliderBuilder;

    use super::*;

    fn at(x: f64) -> WorldPos {
        WorldPos::from_meters(x, 0.0, 0.0)
    }

    fn add_ball(zones: &mut Zones, zone: u32, x: f32) {
        zones.disturb(ZoneId(zone)).insert_collider(ColliderBuilder::ball(1.0).translation(Vec3::X * x).build());
        zones.list_colliders(&IntegrationParameters::default());
    }

    #[test]
    fn a_zone_is_alone_only_within_its_own_bounds_and_until_another_reaches_them() {
        let mut zones = Zones::default();
        for zone in 0..3 {
            zones.create(ZoneId(zone), at(f64::from(zone) * 1000.0));
            add_ball(&mut zones, zone, 0.0);
        }
        let region = Aabb::from_half_extents(Vec3::ZERO, Vec3::ONE);
        let alone = |zones: &Zones| [0, 1, 2].map(|id| zones.is_alone_in(ZoneId(id), at(f64::from(id) * 1e3), &region));
        assert_eq!(alone(&zones), [true; 3]);
        assert!(!zones.is_alone_in(ZoneId(0), at(1000.0), &region));
        add_ball(&mut zones, 1, -1000.0);
        assert_eq!(alone(&zones), [false, false, true]);
    }
}

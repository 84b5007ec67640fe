//! Gives each zone a copy of the static, held and buried bodies that something in it could reach within a step.
//!
//! The body itself stays parked, where searches find it. A proxy exists only for Rapier's contacts and joints.

use std::collections::BTreeSet;

use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use rapier3d::prelude::RigidBodyHandle;

use super::{Backend, Place, Zone, ZoneId, id_in, offset};
use crate::api::error::MAX_SPEED;
use crate::arena::{Id, Key};

/// How far a body moves before it looks for proxies again, in metres.
const SCOUT_STEP: f32 = 2.0;

/// Where a body last looked for proxies, in its zone's frame, and how far.
#[derive(Clone, Copy)]
pub(super) struct Scouted {
    at: Vec3,
    range: f32,
}

#[derive(Clone, Default)]
pub(super) struct Proxies {
    /// Each body, with each zone that has a proxy of it.
    zones: BTreeSet<(Id, ZoneId)>,
    /// Bodies that have just become immobile where they are.
    newcomers: Vec<Key>,
}

impl Proxies {
    pub fn zones_of(&self, id: Id) -> impl Iterator<Item = ZoneId> {
        self.zones.range((id, ZoneId(0))..=(id, ZoneId(u32::MAX))).map(|entry| entry.1)
    }

    pub fn offer(&mut self, body: Key) {
        self.newcomers.push(body);
    }

    pub fn forget_zone(&mut self, id: ZoneId, zone: &Zone) {
        zone.proxied().for_each(|body| _ = self.zones.remove(&(body, id)));
    }
}

impl Backend {
    /// The furthest that a body moves in one step.
    pub fn top_travel(&self) -> f32 {
        MAX_SPEED * self.params.dt
    }

    /// Before the step: adds the proxies that it may need, and drops some that nothing is near any more.
    pub(super) fn update_proxies(&mut self) {
        let mut wanted = Vec::new();
        for key in std::mem::take(&mut self.proxies.newcomers) {
            if self.objects.get(key).is_some()
                && let Place::Parked { parked, .. } = self.objects[key.id].place()
                && parked.is_immobile()
            {
                let region = parked.bounds().loosened(self.coverage.widest() + self.top_travel() + 3.0 * SCOUT_STEP);
                self.zones.near(None, parked.detached.origin, &|bounds| bounds.intersects(&region), |id, zone, _| {
                    wanted.extend(self.needs_proxy(zone, key.id).then_some((key.id, id)));
                });
            }
        }
        if self.parked.immobile().is_empty() {
            return;
        }
        self.scout(&mut wanted);
        wanted.sort_unstable();
        wanted.dedup();
        wanted.into_iter().for_each(|(id, zone)| _ = self.proxy_in(zone, id));
        self.review_proxies();
    }

    /// Lists the missing proxies round each awake body that has moved far enough.
    fn scout(&mut self, wanted: &mut Vec<(Id, ZoneId)>) {
        let travel = self.top_travel();
        for (zone_id, zone) in self.zones.busy() {
            for body in zone.awake().map(|body| &zone.bodies[body]) {
                let (object, at) = (&mut self.objects[id_in(body.user_data)], body.translation());
                let range = object.reach + travel + SCOUT_STEP;
                if object.scouted.is_none_or(|last| last.range < range || last.at.distance(at) > SCOUT_STEP) {
                    object.scouted = Some(Scouted { at, range });
                    let region = Aabb::from_half_extents(at, Vec3::splat(range));
                    let note = |id| wanted.extend(zone.proxy(id).is_none().then_some((id, zone_id)));
                    self.parked.immobile().find(zone.origin, |bounds| bounds.intersects(&region), note);
                }
            }
        }
    }

    fn review_proxies(&mut self) {
        let due = self.zones.take_proxies_due();
        if !due.is_empty() {
            // A body that came in this tick needs its proxies too.
            self.list_colliders();
        }
        for (zone, id) in due {
            self.examined += 1;
            let world = self.zone(zone);
            let jointed = world.proxy(id).is_some_and(|body| world.joints.attached_joints(body).next().is_some());
            if jointed || self.needs_proxy(world, id) {
                self.disturb_zone(zone).review_proxy_later(id);
            } else {
                self.drop_proxy(zone, id);
            }
        }
    }

    /// Whether a body in the zone could reach this immobile one before it next looks for proxies.
    fn needs_proxy(&self, zone: &Zone, id: Id) -> bool {
        let Place::Parked { parked, .. } = self.objects[id].place() else { return false };
        let bounds = parked.bounds().translated(offset(parked.detached.origin, zone.origin));
        let bounds = bounds.loosened(self.top_travel() + 2.0 * SCOUT_STEP);
        let region = bounds.loosened(self.coverage.widest() + SCOUT_STEP);
        zone.movable_bodies(|node| node.intersects(&region)).any(|body| {
            bounds.loosened(self.objects[id_in(body.user_data)].reach).contains_local_point(body.translation())
        })
    }

    /// The zone's proxy of an immobile body, which is made if it is missing.
    pub(super) fn proxy_in(&mut self, zone: ZoneId, id: Id) -> RigidBodyHandle {
        if let Some(proxy) = self.zone(zone).proxy(id) {
            return proxy;
        }
        let copy = self.copy_of(id).moved_to(self.zone(zone).origin);
        self.examined += 1;
        self.proxies.zones.insert((id, zone));
        self.disturb_zone(zone).insert_proxy(id, copy)
    }

    pub(super) fn drop_proxies(&mut self, id: Id) {
        self.proxies.zones_of(id).collect::<Vec<_>>().into_iter().for_each(|zone| self.drop_proxy(zone, id));
    }

    fn drop_proxy(&mut self, zone: ZoneId, id: Id) {
        self.proxies.zones.remove(&(id, zone));
        self.disturb_zone(zone).remove_proxy(id);
    }
}

//! Follows the anchors: gives each group of them a zone, and finds what must enter, leave or change zone.
//!
//! A merge, a split and an origin shift are all the same thing. A zone whose origin no longer suits any group is
//! abandoned, and everything in it moves to the zone that covers it now.

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};
use parry3d::bounding_volume::Aabb;

use super::coverage::{Focus, Ranges};
use super::grouping::Regrouping;
use super::place_index::PlaceIndex;
use super::space::{Sphere, chunks_between, distance, snap, sticks_out, within};
use super::zones::Zones;
use super::{Backend, Wait, ZoneId, id_in, offset};
use crate::arena::Id;

/// How far a zone's middle may be from its origin.
const DRIFT: f64 = 64.0;
/// Up to this drift, a shift waits while the zone's sleepers are parked.
const PATIENT_DRIFT: f64 = 1024.0;
/// The most sleepers that a tick parks for a shift that can wait.
const PARKED_AT_ONCE: usize = 2048;
/// Further than this from its origin along an axis, an `f32` no longer resolves a millimetre.
const PRECISE_RANGE: f64 = 8192.0;

/// What may be in the wrong place after the anchors moved.
#[derive(Default)]
pub(crate) struct Displaced {
    pub bodies: Vec<Entity>,
    /// Chunks that their zone no longer covers.
    pub left_chunks: Vec<ChunkCoord>,
    /// Chunks that came into an anchor's range, and may have been in another's already.
    pub reached_chunks: Vec<(ChunkCoord, Entity)>,
    /// Anchors that have come to be too far from their origin, and how far.
    pub imprecise: Vec<(Entity, f64)>,
}

#[derive(Clone, Default)]
pub(super) struct Migration {
    newest: ZoneId,
    /// Zones that may need replacing though no anchor moves: they are bloated, or their shift is waiting.
    pub restless: BTreeSet<ZoneId>,
    /// Zones that are known to be too wide.
    imprecise: BTreeSet<ZoneId>,
}

impl Backend {
    /// Makes chunk colliders extend far enough for a moving body of this reach.
    pub fn make_room_for(&mut self, reach: f32) {
        self.coverage.make_room_for(reach);
    }

    pub fn zone_origin(&self, zone: ZoneId) -> WorldPos {
        self.zone(zone).origin
    }

    /// Each zone's origin and its anchors' positions, oldest first.
    pub fn zone_layouts(&self) -> impl Iterator<Item = (WorldPos, Vec<WorldPos>)> {
        self.zones.iter().map(|(id, zone)| {
            let by_anchor: BTreeMap<Entity, Focus> = self.coverage.members(id).collect();
            (zone.origin, by_anchor.values().map(|focus| focus.at).collect())
        })
    }

    /// Takes in the anchors that came, moved or went. Returns `None` if that changes nothing.
    pub fn follow(&mut self, anchors: &[(Entity, Option<WorldPos>)], radius: f64) -> Option<Displaced> {
        let old_ranges = self.coverage.resize(radius, self.params.dt);
        let resized = old_ranges != self.coverage.ranges();
        if anchors.is_empty() && !resized && self.migration.restless.is_empty() {
            return None;
        }
        let mut touched = std::mem::take(&mut self.migration.restless);
        let mut regrouping = Regrouping::new(&mut self.coverage, &mut self.migration.newest);
        if resized {
            regrouping.doubt_all();
        }
        anchors.iter().for_each(|(anchor, to)| regrouping.place(*anchor, *to));
        regrouping.regroup_suspects();
        touched.append(&mut regrouping.touched_zones());
        let (vacated, waiting) = assign_zones(&mut self.zones, &mut regrouping, &touched);
        touched.append(&mut regrouping.touched_zones());
        let before = regrouping.finish();
        self.examined += before.len();
        if touched.is_empty() {
            return None;
        }

        let mut displaced = Displaced::default();
        waiting.into_iter().for_each(|zone| self.hurry_parking(zone));
        if !vacated.is_empty() {
            self.release_all(Wait::Merge);
        }
        vacated.into_iter().for_each(|zone| self.evacuate(zone, &mut displaced));
        for (anchor, then) in before {
            let now = self.coverage.focus(anchor);
            if resized || then != now {
                then.into_iter().for_each(|then| self.find_leavers(then, old_ranges, now, &mut displaced));
                now.into_iter().for_each(|now| self.find_joiners(then, old_ranges, now, &mut displaced));
            }
        }
        displaced.imprecise.extend(touched.into_iter().filter_map(|zone| self.newly_imprecise(zone)));
        Some(displaced)
    }

    fn hurry_parking(&mut self, zone: ZoneId) {
        let sleepers: Vec<Id> = self.zone(zone).sleepers().take(PARKED_AT_ONCE).collect();
        sleepers.into_iter().for_each(|id| self.park(id));
        self.migration.restless.insert(zone);
    }

    /// Parks the zone's sleepers, and moves its awake bodies that are in range. The rest are about to be frozen or kept.
    fn evacuate(&mut self, id: ZoneId, displaced: &mut Displaced) {
        self.migration.imprecise.remove(&id);
        self.zones.abandon(id);
        let zone = self.zones.get(id).expect("an abandoned zone lasts until the step");
        self.proxies.forget_zone(id, zone);
        let awake = zone.bodies.iter().filter(|(_, body)| !body.is_fixed() && !body.is_sleeping());
        let awake: Vec<Id> = awake.map(|(_, body)| id_in(body.user_data)).collect();
        self.park_all(zone.sleepers().collect());
        for body in awake {
            self.examined += 1;
            match self.coverage.body_zone(self.position(body), 0.0, true) {
                Some(zone) => self.move_body(body, zone),
                None => displaced.bodies.push(self.owner(body)),
            }
        }
    }

    /// Looks only at what was in an anchor's range and is not wholly in its range now.
    fn find_leavers(&mut self, then: Focus, old: Ranges, now: Option<Focus>, displaced: &mut Displaced) {
        let (coverage, ranges) = (&self.coverage, self.coverage.ranges());
        let same_zone = now.filter(|now| now.zone == then.zone);
        // A body that counts from its edge is no further from its bounds than their diagonal.
        let vacated = |bounds: &Aabb, now: Option<Focus>| {
            within(bounds, old.leave() as f32 + bounds.extents().length())
                && now.is_none_or(|now| sticks_out(&bounds.translated(offset(then.at, now.at)), ranges.leave() as f32))
        };
        let mut suspects = Vec::new();
        self.parked.find(then.at, |bounds| vacated(bounds, now), |id| suspects.push(id));
        if let Some(zone) = self.zones.get(then.zone).filter(|zone| !zone.is_abandoned()) {
            let shift = offset(zone.origin, then.at);
            let bodies = zone.movable_bodies_among_chunks(|bounds| vacated(&bounds.translated(shift), same_zone));
            suspects.extend(bodies.into_iter().map(|body| id_in(body.user_data)));
        }
        self.examined += suspects.len();
        for id in suspects {
            let right = coverage.body_zone(self.position(id), self.activation_margin(id), true);
            if right.is_none() || self.zone_of(id).is_some_and(|zone| Some(zone) != right) {
                displaced.bodies.push(self.owner(id));
            }
        }
        let still = same_zone.map(|now| Sphere { center: now.ground_at, radius: ranges.ground });
        let was = Sphere { center: then.ground_at, radius: old.ground };
        chunks_between(self.ground.chunks(), was, still, |chunk, loaded| {
            if !loaded.cells.is_empty() && coverage.chunk_zone(chunk) != Some(then.zone) {
                displaced.left_chunks.push(chunk);
            }
        });
    }

    fn find_joiners(&mut self, then: Option<Focus>, old: Ranges, now: Focus, displaced: &mut Displaced) {
        let ranges = self.coverage.ranges();
        self.frozen.find(
            now.at,
            |bounds| within(bounds, ranges.join as f32 + 0.01),
            |entity, body| {
                self.examined += 1;
                let inside = distance(body.motion.position, now.at) <= ranges.join + f64::from(body.activation_margin);
                displaced.bodies.extend(inside.then_some(entity));
            },
        );
        let was = then.map(|then| Sphere { center: then.ground_at, radius: old.ground });
        let reached = Sphere { center: now.ground_at, radius: ranges.ground };
        chunks_between(self.ground.chunks(), reached, was, |chunk, loaded| {
            displaced.reached_chunks.extend((!loaded.cells.is_empty()).then_some((chunk, loaded.entity)));
        });
    }

    /// The zone's furthest anchor, if that has just come to be too far from the origin.
    fn newly_imprecise(&mut self, id: ZoneId) -> Option<(Entity, f64)> {
        let origin = self.zones.get(id)?.origin;
        let axes = self.coverage.extremes(id)?.into_iter().zip([origin.x, origin.y, origin.z]);
        let ends = axes.flat_map(|(ends, origin)| ends.map(|(along, anchor)| (along.abs_diff(origin), anchor)));
        let furthest = ends.max().map(|(millimetres, anchor)| (anchor, millimetres as f64 / 1000.0))?;
        if furthest.1 <= PRECISE_RANGE {
            self.migration.imprecise.remove(&id);
        }
        (furthest.1 > PRECISE_RANGE && self.migration.imprecise.insert(id)).then_some(furthest)
    }
}

/// Gives each touched group of anchors a zone that suits it. Returns the zones that no group has now, and those whose
/// shift is waiting.
fn assign_zones(
    zones: &mut Zones,
    regrouping: &mut Regrouping,
    touched: &BTreeSet<ZoneId>,
) -> (Vec<ZoneId>, Vec<ZoneId>) {
    let (mut homeless, mut vacant, mut waiting) = (Vec::new(), BTreeSet::new(), Vec::new());
    let mut old_origins = PlaceIndex::default();
    for &id in touched {
        let (zone, middle) = (zones.get(id), regrouping.coverage().middle(id));
        if let Some((zone, middle)) = zone.zip(middle) {
            let drift = distance(zone.origin, middle);
            if drift <= DRIFT && !zone.is_bloated() {
                continue;
            } else if drift <= PATIENT_DRIFT && zone.sleeper_count() > PARKED_AT_ONCE {
                waiting.extend((drift > DRIFT).then_some(id));
                continue;
            }
        }
        homeless.extend(middle.map(|middle| (id, middle)));
        if let Some(zone) = zone {
            vacant.insert(id);
            old_origins.insert_point((id, zone.origin), zone.origin);
        }
    }
    for (group, middle) in homeless {
        let mut near = Vec::new();
        old_origins.find(middle, |bounds| within(bounds, 2.0 * DRIFT as f32), |old| near.push(old));
        near.sort_unstable();
        let suits = |(id, origin): &&(ZoneId, WorldPos)| {
            let patient = zones.get(*id).is_some_and(|zone| zone.sleeper_count() > PARKED_AT_ONCE);
            vacant.contains(id) && distance(*origin, middle) <= if patient { 2.0 * DRIFT } else { DRIFT }
        };
        let home = match near.iter().find(suits) {
            Some(&(id, origin)) if zones.get(id).is_some_and(|zone| !zone.is_bloated()) => {
                vacant.remove(&id);
                waiting.extend((distance(origin, middle) > DRIFT).then_some(id));
                id
            }
            bloated => {
                let id = if zones.get(group).is_none() { group } else { regrouping.new_zone() };
                zones.create(id, bloated.map_or_else(|| origin_for(middle, !near.is_empty()), |old| old.1));
                id
            }
        };
        if home != group {
            regrouping.relabel(group, home);
        }
    }
    (vacant.into_iter().collect(), waiting)
}

/// Origins are multiples of 64 m, so that chunks sit at exact coordinates.
fn origin_for(middle: WorldPos, drifted: bool) -> WorldPos {
    // A zone that appears from nowhere takes the coarser grid if it can, as the first one does at zero. A scene then
    // rounds the same wherever it is put. One that drifts does not, or it would shift to and fro at 64 m.
    Some(snap(middle, 128)).filter(|coarse| !drifted && distance(*coarse, middle) <= DRIFT).unwrap_or(snap(middle, 64))
}

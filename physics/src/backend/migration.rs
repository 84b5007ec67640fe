//! Follows the anchors: gives each group of them a zone, and finds what must enter, leave or change zone.
//!
//! A merge, a split and an origin shift are all the same thing. A zone whose origin no longer suits any group is
//! left without anchors, so everything in it is out of place, and moves to the zone that covers it now.

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::space::{chunks_within, distance, snap};
use super::{Backend, Coverage, Place, Zone, ZoneId, id_in, offset};

/// How far a zone's middle may be from its origin.
const DRIFT: f64 = 64.0;

/// What may be in the wrong place after the anchors moved.
#[derive(Default)]
pub(crate) struct Displaced {
    pub bodies: Vec<Entity>,
    pub chunks: Vec<ChunkCoord>,
    /// How many objects were looked at to find these.
    pub examined: usize,
}

/// Whether part of a box lies outside each of the spheres.
pub(super) fn sticks_out(bounds: &Aabb, centers: &[Vec3], radius: f32) -> bool {
    let farthest = |center: &Vec3| (bounds.mins - *center).abs().max((bounds.maxs - *center).abs());
    centers.iter().all(|center| farthest(center).length_squared() > radius * radius)
}

impl Backend {
    /// Makes chunk colliders extend far enough for a moving body of this reach.
    pub fn make_room_for(&mut self, reach: f32) {
        self.coverage.widest = self.coverage.widest.max(reach);
    }

    pub fn zone_origin(&self, zone: ZoneId) -> WorldPos {
        self.zone(zone).origin
    }

    /// Each zone's origin and its anchors' positions, oldest first.
    pub fn zone_layouts(&self) -> impl Iterator<Item = (WorldPos, Vec<WorldPos>)> {
        self.zones.iter().map(|(id, zone)| {
            let foci = self.coverage.foci.values().filter(|focus| focus.zone == *id);
            (zone.origin, foci.map(|focus| focus.at).collect())
        })
    }

    pub fn follow(&mut self, anchors: &[(Entity, WorldPos)], radius: f64) -> Option<Displaced> {
        if self.coverage.is_current(anchors, radius, self.params.dt) && !self.zones.values().any(Zone::is_bloated) {
            return None;
        }
        let moved = self.coverage.moved_to(anchors, radius, self.params.dt);
        let before = std::mem::replace(&mut self.coverage, moved);
        let shrunk = self.assign_zones(&before);
        let mut displaced = Displaced::default();
        self.find_leavers(&shrunk, &mut displaced);
        self.find_joiners(&before, &mut displaced);
        Some(displaced)
    }

    /// Returns the zones that no longer cover all that they did.
    fn assign_zones(&mut self, before: &Coverage) -> Vec<ZoneId> {
        self.zones.values_mut().for_each(|zone| zone.centers.clear());
        let mut newest = self.zones.keys().next_back().copied().unwrap_or_default();
        for group in self.coverage.groups() {
            let middle = self.coverage.middle(group.iter().copied());
            let suits =
                |zone: &Zone| zone.centers.is_empty() && !zone.is_bloated() && distance(zone.origin, middle) <= DRIFT;
            let id = self.zones.iter().find(|(_, zone)| suits(zone)).map(|(id, _)| *id).unwrap_or_else(|| {
                newest.0 += 1;
                self.zones.insert(newest, Zone::new(self.origin_for(middle)));
                newest
            });
            let zone = self.zones.get_mut(&id).expect("it was just found or made");
            for anchor in &group {
                let focus = self.coverage.foci.get_mut(anchor).expect("groups are made of foci");
                focus.zone = id;
                zone.centers.push(offset(focus.at, zone.origin));
            }
        }
        let resized = (before.radius, before.ground_range) != (self.coverage.radius, self.coverage.ground_range);
        let changed =
            before.foci.iter().filter(|(anchor, focus)| resized || self.coverage.foci.get(anchor) != Some(focus));
        let mut shrunk: Vec<ZoneId> = changed.map(|(_, focus)| focus.zone).collect();
        shrunk.sort_unstable();
        shrunk.dedup();
        shrunk
    }

    /// Origins are multiples of 64 m, so that chunks sit at exact coordinates.
    fn origin_for(&self, middle: WorldPos) -> WorldPos {
        if let Some(bloated) =
            self.zones.values().find(|zone| zone.is_bloated() && distance(zone.origin, middle) <= DRIFT)
        {
            return bloated.origin;
        }
        // A zone that appears from nowhere takes the coarser grid if it can, as the first one does at zero. A scene
        // then rounds the same wherever it is put. One that drifts does not, or it would shift to and fro at 64 m.
        let drifted = self.zones.values().any(|zone| distance(zone.origin, middle) <= 2.0 * DRIFT);
        Some(snap(middle, 128))
            .filter(|coarse| !drifted && distance(*coarse, middle) <= DRIFT)
            .unwrap_or(snap(middle, 64))
    }

    /// Walks only the parts of the bounding-volume trees that cross a zone's edge.
    fn find_leavers(&self, shrunk: &[ZoneId], displaced: &mut Displaced) {
        let range = self.coverage.leave_range() as f32;
        let mut check_body = |id, zone: Option<ZoneId>| {
            let right = self.coverage.body_zone(self.position(id), 0.0, true);
            displaced.examined += 1;
            if right.is_none() || zone.is_some_and(|zone| Some(zone) != right) {
                displaced.bodies.push(self.objects[id].owner);
            }
        };
        for &id in shrunk {
            let zone = self.zone(id);
            let leaves = zone.tree().leaves(|node| sticks_out(&node.aabb(), &zone.centers, range));
            for object in
                leaves.filter_map(|leaf| zone.colliders.get_unknown_gen(leaf)).map(|(found, _)| id_in(found.user_data))
            {
                match self.objects[object].place() {
                    Place::Chunk { .. } => {
                        let chunk = self.position(object).chunk();
                        displaced.chunks.extend(chunk.filter(|chunk| self.coverage.chunk_zone(*chunk) != Some(id)));
                    }
                    _ => check_body(object, Some(id)),
                }
            }
        }
        if !shrunk.is_empty() {
            self.parked.beyond(self.coverage.foci.values().map(|focus| focus.at), range, |id| check_body(id, None));
        }
    }

    fn find_joiners(&self, before: &Coverage, displaced: &mut Displaced) {
        let now = &self.coverage;
        for (anchor, focus) in &now.foci {
            let then = before.foci.get(anchor);
            if before.radius != now.radius || then.is_none_or(|then| then.at != focus.at) {
                self.frozen.near(focus.at, now.radius, |entity, position, activation_margin| {
                    displaced.examined += 1;
                    displaced.bodies.extend(now.body_zone(position, activation_margin, false).map(|_| entity));
                });
            }
            if before.ground_range != now.ground_range || then.is_none_or(|then| then.ground_at != focus.ground_at) {
                chunks_within(self.ground.chunks(), focus.ground_at, now.ground_range, |chunk, loaded| {
                    let was_near = |then: &super::coverage::Focus| {
                        super::space::distance_to_chunk(then.ground_at, chunk) <= before.ground_range
                    };
                    if !loaded.cells.is_empty() && !then.is_some_and(was_near) && before.chunk_zone(chunk).is_none() {
                        displaced.chunks.push(chunk);
                    }
                });
            }
        }
    }
}

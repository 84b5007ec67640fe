//! Follows the anchors: gives each group of them an island, and finds what must enter, leave or change island.
//!
//! A merge, a split and an origin shift are all the same thing. An island whose origin no longer suits any group is
//! left without anchors, so everything in it is out of place, and moves to the island that covers it now.

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::space::{chunks_within, distance, snap};
use super::{Coverage, Island, IslandId, Place, Store, id_in, offset};

/// How far an island's middle may be from its origin.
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

impl Store {
    pub fn follow(&mut self, anchors: &[(Entity, WorldPos)], radius: f64) -> Option<Displaced> {
        if self.coverage.is_current(anchors, radius, self.params.dt) && !self.islands.values().any(Island::is_bloated) {
            return None;
        }
        let moved = self.coverage.moved_to(anchors, radius, self.params.dt);
        let before = std::mem::replace(&mut self.coverage, moved);
        let shrunk = self.assign_islands(&before);
        let mut displaced = Displaced::default();
        self.find_leavers(&shrunk, &mut displaced);
        self.find_joiners(&before, &mut displaced);
        Some(displaced)
    }

    /// Returns the islands that no longer cover all that they did.
    fn assign_islands(&mut self, before: &Coverage) -> Vec<IslandId> {
        self.islands.values_mut().for_each(|island| island.centers.clear());
        let mut newest = self.islands.keys().next_back().copied().unwrap_or_default();
        for group in self.coverage.groups() {
            let middle = self.coverage.middle(group.iter().copied());
            let suits = |island: &Island| {
                island.centers.is_empty() && !island.is_bloated() && distance(island.origin, middle) <= DRIFT
            };
            let id = self.islands.iter().find(|(_, island)| suits(island)).map(|(id, _)| *id).unwrap_or_else(|| {
                newest.0 += 1;
                self.islands.insert(newest, Island::new(self.origin_for(middle)));
                newest
            });
            let island = self.islands.get_mut(&id).expect("it was just found or made");
            for anchor in &group {
                let focus = self.coverage.foci.get_mut(anchor).expect("groups are made of foci");
                focus.island = id;
                island.centers.push(offset(focus.at, island.origin));
            }
        }
        let resized = (before.radius, before.ground_range) != (self.coverage.radius, self.coverage.ground_range);
        let changed =
            before.foci.iter().filter(|(anchor, focus)| resized || self.coverage.foci.get(anchor) != Some(focus));
        let mut shrunk: Vec<IslandId> = changed.map(|(_, focus)| focus.island).collect();
        shrunk.sort_unstable();
        shrunk.dedup();
        shrunk
    }

    /// Origins are multiples of 64 m, so that chunks sit at exact coordinates.
    fn origin_for(&self, middle: WorldPos) -> WorldPos {
        if let Some(bloated) =
            self.islands.values().find(|island| island.is_bloated() && distance(island.origin, middle) <= DRIFT)
        {
            return bloated.origin;
        }
        // An island that appears from nowhere takes the coarser grid if it can, as the first one does at zero. A scene
        // then rounds the same wherever it is put. One that drifts does not, or it would shift to and fro at 64 m.
        let drifted = self.islands.values().any(|island| distance(island.origin, middle) <= 2.0 * DRIFT);
        Some(snap(middle, 128))
            .filter(|coarse| !drifted && distance(*coarse, middle) <= DRIFT)
            .unwrap_or(snap(middle, 64))
    }

    /// Walks only the parts of the bounding-volume trees that cross an island's edge.
    fn find_leavers(&self, shrunk: &[IslandId], displaced: &mut Displaced) {
        let range = self.coverage.leave_range() as f32;
        let mut check_body = |id, island: Option<IslandId>| {
            let right = self.coverage.body_island(self.position(id), 0.0, true);
            displaced.examined += 1;
            if right.is_none() || island.is_some_and(|island| Some(island) != right) {
                displaced.bodies.push(self.objects[id].owner);
            }
        };
        for &id in shrunk {
            let island = self.island(id);
            let leaves = island.tree().leaves(|node| sticks_out(&node.aabb(), &island.centers, range));
            for object in leaves
                .filter_map(|leaf| island.colliders.get_unknown_gen(leaf))
                .map(|(found, _)| id_in(found.user_data))
            {
                match self.objects[object].place {
                    Place::Chunk { .. } => {
                        let chunk = self.position(object).chunk();
                        displaced.chunks.extend(chunk.filter(|chunk| self.coverage.chunk_island(*chunk) != Some(id)));
                    }
                    _ => check_body(object, Some(id)),
                }
            }
        }
        if !shrunk.is_empty() {
            self.lot.beyond(self.coverage.foci.values().map(|focus| focus.at), range, |id| check_body(id, None));
        }
    }

    fn find_joiners(&self, before: &Coverage, displaced: &mut Displaced) {
        let now = &self.coverage;
        for (anchor, focus) in &now.foci {
            let then = before.foci.get(anchor);
            if before.radius != now.radius || then.is_none_or(|then| then.at != focus.at) {
                self.frozen.near(focus.at, now.radius, |entity, position, slack| {
                    displaced.examined += 1;
                    displaced.bodies.extend(now.body_island(position, slack, false).map(|_| entity));
                });
            }
            if before.ground_range != now.ground_range || then.is_none_or(|then| then.ground_at != focus.ground_at) {
                chunks_within(self.ground.chunks(), focus.ground_at, now.ground_range, |chunk, loaded| {
                    let was_near = |then: &super::coverage::Focus| {
                        super::space::distance_to_chunk(then.ground_at, chunk) <= before.ground_range
                    };
                    if !loaded.data.is_empty() && !then.is_some_and(was_near) && before.chunk_island(chunk).is_none() {
                        displaced.chunks.push(chunk);
                    }
                });
            }
        }
    }
}

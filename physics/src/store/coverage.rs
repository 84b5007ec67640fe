//! The part of the world where physics runs: a sphere round each anchor, each belonging to an island.

use std::collections::BTreeMap;

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};

use super::IslandId;
use super::space::{distance, distance_to_chunk};
use crate::MAX_SPEED;

/// How far past the radius a body goes before it is frozen.
const HYSTERESIS: f64 = 16.0;
/// How far an anchor moves before bodies are sorted in and out again.
const BODY_STEP: f64 = 1.0;
/// How far it moves before chunks are.
const GROUND_STEP: f64 = 8.0;
/// More than a chunk's diagonal, so that no chunk is in range of two islands.
const GAP: f64 = 64.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Focus {
    /// Where the anchor was when bodies were last sorted.
    pub at: WorldPos,
    /// Where it was when chunks were.
    pub ground_at: WorldPos,
    pub island: IslandId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    pub foci: BTreeMap<Entity, Focus>,
    pub radius: f64,
    pub ground_range: f64,
    /// The longest reach of any moving body so far.
    pub widest: f32,
}

impl Coverage {
    /// How far chunk colliders must extend, for every body that is live to find its ground.
    fn ground_range_for(&self, radius: f64, timestep: f32) -> f64 {
        let reach = (self.widest / 16.0).ceil().max(1.0) * 16.0;
        radius + HYSTERESIS + GROUND_STEP + f64::from(reach + (MAX_SPEED * timestep).ceil() + 1.0)
    }

    pub fn is_current(&self, anchors: &[(Entity, WorldPos)], radius: f64, timestep: f32) -> bool {
        let stayed = |(anchor, now): &(Entity, WorldPos)| {
            self.foci.get(anchor).is_some_and(|focus| focus.at == *now || distance(focus.at, *now) < BODY_STEP)
        };
        self.radius == radius
            && self.ground_range == self.ground_range_for(radius, timestep)
            && self.foci.len() == anchors.len()
            && anchors.iter().all(stayed)
    }

    /// The coverage for these anchors. A new anchor's island is not yet meaningful.
    pub(super) fn moved_to(&self, anchors: &[(Entity, WorldPos)], radius: f64, timestep: f32) -> Self {
        let follow = |&(anchor, now): &(Entity, WorldPos)| {
            let old = self.foci.get(&anchor);
            let lag =
                |then: Option<WorldPos>, step: f64| then.filter(|then| distance(*then, now) < step).unwrap_or(now);
            let at = lag(old.map(|old| old.at), BODY_STEP);
            let ground_at = old.map(|old| old.ground_at).filter(|then| distance(*then, at) < GROUND_STEP).unwrap_or(at);
            (anchor, Focus { at, ground_at, island: old.map_or(IslandId::default(), |old| old.island) })
        };
        let foci = anchors.iter().map(follow).collect();
        Self { foci, radius, ground_range: self.ground_range_for(radius, timestep), widest: self.widest }
    }

    /// The anchors that must share an island. Those that already do part only a little further out.
    pub(super) fn groups(&self) -> Vec<Vec<Entity>> {
        let merge = 2.0 * (self.ground_range + GROUND_STEP) + GAP;
        let together =
            |a: &Focus, b: &Focus| distance(a.at, b.at) < if a.island == b.island { merge + GAP } else { merge };
        let mut left: Vec<Entity> = self.foci.keys().rev().copied().collect();
        let mut groups = Vec::new();
        while let Some(first) = left.pop() {
            let mut group = vec![first];
            let mut next = 0;
            while let Some(member) = group.get(next).map(|anchor| self.foci[anchor]) {
                group.extend(left.extract_if(.., |other| together(&member, &self.foci[other])));
                next += 1;
            }
            groups.push(group);
        }
        groups
    }

    /// The middle of the box round the anchors.
    pub(super) fn middle(&self, anchors: impl Iterator<Item = Entity> + Clone) -> WorldPos {
        let middle = |axis: fn(&WorldPos) -> i128| {
            let along = anchors.clone().map(|anchor| axis(&self.foci[&anchor].at));
            i128::midpoint(along.clone().min().unwrap_or(0), along.max().unwrap_or(0))
        };
        WorldPos::new(middle(|at| at.x), middle(|at| at.y), middle(|at| at.z))
    }

    /// The island of the lowest anchor, and its middle.
    pub fn first_island(&self) -> Option<(IslandId, WorldPos)> {
        let island = self.foci.values().next()?.island;
        Some((
            island,
            self.middle(self.foci.iter().filter(|(_, focus)| focus.island == island).map(|(anchor, _)| *anchor)),
        ))
    }

    pub fn leave_range(&self) -> f64 {
        self.radius + HYSTERESIS
    }

    /// The island of the nearest anchor, and the distance to that anchor.
    pub fn nearest(&self, position: WorldPos) -> (IslandId, f64) {
        let distances = self.foci.values().map(|focus| (focus.island, distance(position, focus.at)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((IslandId::default(), f64::INFINITY))
    }

    /// The island for a body that counts as `slack` nearer than it is. One that is `inside` already gets the hysteresis.
    pub fn body_island(&self, position: WorldPos, slack: f32, inside: bool) -> Option<IslandId> {
        let (island, distance) = self.nearest(position);
        (distance - f64::from(slack) <= if inside { self.leave_range() } else { self.radius }).then_some(island)
    }

    pub fn chunk_island(&self, chunk: ChunkCoord) -> Option<IslandId> {
        let near = self.foci.values().find(|focus| distance_to_chunk(focus.ground_at, chunk) <= self.ground_range);
        near.map(|focus| focus.island)
    }
}

//! The part of the world where physics runs: a sphere round each anchor, each belonging to a zone.

use std::collections::BTreeMap;

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};

use super::ZoneId;
use super::space::{distance, distance_to_chunk};
use crate::api::error::MAX_SPEED;

/// How far past the radius a body goes before it is frozen.
const HYSTERESIS: f64 = 16.0;
/// How far an anchor moves before bodies are sorted in and out again.
const BODY_STEP: f64 = 1.0;
/// How far it moves before chunks are.
const GROUND_STEP: f64 = 8.0;
/// More than a chunk's diagonal, so that no chunk is in range of two zones.
const GAP: f64 = 64.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Focus {
    /// Where the anchor was when bodies were last sorted.
    pub at: WorldPos,
    /// Where it was when chunks were.
    pub ground_at: WorldPos,
    pub zone: ZoneId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    pub(super) foci: BTreeMap<Entity, Focus>,
    pub(super) radius: f64,
    pub(super) ground_range: f64,
    /// The longest reach of any moving body so far.
    pub(super) widest: f32,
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

    /// The coverage for these anchors. A new anchor's zone is not yet meaningful.
    pub(super) fn moved_to(&self, anchors: &[(Entity, WorldPos)], radius: f64, timestep: f32) -> Self {
        let follow = |&(anchor, now): &(Entity, WorldPos)| {
            let old = self.foci.get(&anchor);
            let lag =
                |then: Option<WorldPos>, step: f64| then.filter(|then| distance(*then, now) < step).unwrap_or(now);
            let at = lag(old.map(|old| old.at), BODY_STEP);
            let ground_at = old.map(|old| old.ground_at).filter(|then| distance(*then, at) < GROUND_STEP).unwrap_or(at);
            (anchor, Focus { at, ground_at, zone: old.map_or(ZoneId::default(), |old| old.zone) })
        };
        let foci = anchors.iter().map(follow).collect();
        Self { foci, radius, ground_range: self.ground_range_for(radius, timestep), widest: self.widest }
    }

    /// The anchors that must share a zone. Those that already do part only a little further out.
    pub(super) fn groups(&self) -> Vec<Vec<Entity>> {
        let merge = 2.0 * (self.ground_range + GROUND_STEP) + GAP;
        let together = |a: &Focus, b: &Focus| distance(a.at, b.at) < if a.zone == b.zone { merge + GAP } else { merge };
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

    /// The zone of the lowest anchor, and its middle.
    pub fn first_zone(&self) -> Option<(ZoneId, WorldPos)> {
        let zone = self.foci.values().next()?.zone;
        Some((zone, self.middle(self.foci.iter().filter(|(_, focus)| focus.zone == zone).map(|(anchor, _)| *anchor))))
    }

    /// Where an anchor was when bodies were last sorted.
    pub fn anchor_position(&self, anchor: Entity) -> Option<WorldPos> {
        self.foci.get(&anchor).map(|focus| focus.at)
    }

    pub fn leave_range(&self) -> f64 {
        self.radius + HYSTERESIS
    }

    /// The zone of the nearest anchor, and the distance to that anchor.
    pub fn nearest(&self, position: WorldPos) -> (ZoneId, f64) {
        let distances = self.foci.values().map(|focus| (focus.zone, distance(position, focus.at)));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((ZoneId::default(), f64::INFINITY))
    }

    /// The zone for a body that counts as `activation_margin` nearer than it is. One that is `inside` already gets the hysteresis.
    pub fn body_zone(&self, position: WorldPos, activation_margin: f32, inside: bool) -> Option<ZoneId> {
        let (zone, distance) = self.nearest(position);
        (distance - f64::from(activation_margin) <= if inside { self.leave_range() } else { self.radius })
            .then_some(zone)
    }

    pub fn chunk_zone(&self, chunk: ChunkCoord) -> Option<ZoneId> {
        let near = self.foci.values().find(|focus| distance_to_chunk(focus.ground_at, chunk) <= self.ground_range);
        near.map(|focus| focus.zone)
    }
}

//! The part of the world where physics runs: a sphere round each anchor, each belonging to a zone.

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::prelude::Entity;
use esker_voxel::{CHUNK_SIZE, ChunkCoord, WorldPos};

use super::ZoneId;
use super::place_index::{PlaceIndex, Slot};
use super::space::{distance, distance_to_chunk, within};
use crate::api::error::MAX_SPEED;

/// How far past the radius a body goes before it is frozen.
const HYSTERESIS: f64 = 16.0;
/// How far an anchor moves before bodies are sorted in and out again.
const BODY_STEP: f64 = 1.0;
/// How far it moves before chunks are, and before it is grouped with other anchors again.
pub(super) const GROUND_STEP: f64 = 8.0;
/// The furthest that a body out of range may be from the one in range that keeps it.
pub(crate) const GROUP_SPAN: f64 = 4096.0;

/// An anchor, as physics last took note of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Focus {
    /// Where the anchor was when bodies were last sorted.
    pub at: WorldPos,
    /// Where it was when chunks were.
    pub ground_at: WorldPos,
    pub zone: ZoneId,
}

impl Focus {
    /// The focus of an anchor that is now at `now`.
    pub fn following(self, now: WorldPos) -> Self {
        let at = if distance(self.at, now) < BODY_STEP { self.at } else { now };
        Self { at, ground_at: if distance(self.ground_at, at) < GROUND_STEP { self.ground_at } else { at }, ..self }
    }
}

/// How far from an anchor things are simulated.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Ranges {
    /// Bodies join within this.
    pub join: f64,
    /// Chunks have colliders within this, so that every body in range finds its ground.
    pub ground: f64,
}

impl Ranges {
    /// Bodies leave beyond this.
    pub fn leave(self) -> f64 {
        self.join + HYSTERESIS
    }
}

/// A zone's anchors, in order along each axis.
type Members = [BTreeSet<(i128, Entity)>; 3];

#[derive(Clone, Default)]
pub(crate) struct Coverage {
    foci: BTreeMap<Entity, (Focus, Slot)>,
    /// Each anchor at its `ground_at`.
    index: PlaceIndex<Entity>,
    members: BTreeMap<ZoneId, Members>,
    ranges: Ranges,
    /// The longest reach of any moving body so far.
    widest: f32,
}

impl Coverage {
    pub(super) fn ranges(&self) -> Ranges {
        self.ranges
    }

    pub(super) fn widest(&self) -> f32 {
        self.widest
    }

    /// Makes chunk colliders extend far enough for a moving body of this reach, from the next [`Self::resize`] on.
    pub(super) fn make_room_for(&mut self, reach: f32) {
        self.widest = self.widest.max(reach);
    }

    /// Returns the ranges that it had.
    pub(super) fn resize(&mut self, radius: f64, timestep: f32) -> Ranges {
        let reach = (self.widest / 16.0).ceil().max(1.0) * 16.0;
        let ground = radius + HYSTERESIS + GROUND_STEP + f64::from(reach + (MAX_SPEED * timestep).ceil() + 1.0);
        std::mem::replace(&mut self.ranges, Ranges { join: radius, ground })
    }

    pub fn has_anchor(&self, anchor: Entity) -> bool {
        self.foci.contains_key(&anchor)
    }

    pub fn anchor_count(&self) -> usize {
        self.foci.len()
    }

    pub(super) fn focus(&self, anchor: Entity) -> Option<Focus> {
        self.foci.get(&anchor).map(|(focus, _)| *focus)
    }

    pub(super) fn foci(&self) -> impl Iterator<Item = (Entity, Focus)> {
        self.foci.iter().map(|(anchor, (focus, _))| (*anchor, *focus))
    }

    pub(super) fn index(&self) -> &PlaceIndex<Entity> {
        &self.index
    }

    /// Adds, moves or drops an anchor's focus.
    pub(super) fn set(&mut self, anchor: Entity, focus: Option<Focus>) {
        let entries = |focus: Focus| [focus.at.x, focus.at.y, focus.at.z].map(|along| (along, anchor));
        let mut kept_slot = None;
        if let Some((old, slot)) = self.foci.remove(&anchor) {
            let members = self.members.get_mut(&old.zone).expect("each focus is a member of its zone");
            members.iter_mut().zip(entries(old)).for_each(|(axis, entry)| _ = axis.remove(&entry));
            if members[0].is_empty() && focus.is_none_or(|focus| focus.zone != old.zone) {
                self.members.remove(&old.zone);
            }
            match focus.is_some_and(|focus| focus.ground_at == old.ground_at) {
                true => kept_slot = Some(slot),
                false => self.index.remove(slot),
            }
        }
        if let Some(focus) = focus {
            let members = self.members.entry(focus.zone).or_default();
            members.iter_mut().zip(entries(focus)).for_each(|(axis, entry)| _ = axis.insert(entry));
            let slot = kept_slot.unwrap_or_else(|| self.index.insert_point(anchor, focus.ground_at));
            self.foci.insert(anchor, (focus, slot));
        }
    }

    /// How many zones have anchors.
    pub(super) fn zone_count(&self) -> usize {
        self.members.len()
    }

    /// A zone's anchors, from west to east.
    pub(super) fn members(&self, zone: ZoneId) -> impl Iterator<Item = (Entity, Focus)> {
        let anchors = self.members.get(&zone).into_iter().flat_map(|members| &members[0]);
        anchors.map(|(_, anchor)| (*anchor, self.foci[anchor].0))
    }

    /// Along each axis, the zone's first and last anchor with its coordinate.
    pub(super) fn extremes(&self, zone: ZoneId) -> Option<[[(i128, Entity); 2]; 3]> {
        let [x, y, z] = self.members.get(&zone)?.each_ref().map(|axis| Some([*axis.first()?, *axis.last()?]));
        Some([x?, y?, z?])
    }

    /// The middle of the box round a zone's anchors, if it has any.
    pub(super) fn middle(&self, zone: ZoneId) -> Option<WorldPos> {
        let [x, y, z] = self.extremes(zone)?.map(|[first, last]| i128::midpoint(first.0, last.0));
        Some(WorldPos::new(x, y, z))
    }

    /// The zone of the lowest anchor, and its middle.
    pub fn first_zone(&self) -> Option<(ZoneId, WorldPos)> {
        let zone = self.foci.values().next()?.0.zone;
        Some((zone, self.middle(zone)?))
    }

    /// Visits at least each anchor whose `ground_at` is within `range`, until `visit` gives an answer.
    pub(super) fn find_near<R>(
        &self,
        position: WorldPos,
        range: f64,
        mut visit: impl FnMut(Entity, Focus) -> Option<R>,
    ) -> Option<R> {
        if self.foci.len() <= 4 {
            return self.foci().find_map(|(anchor, focus)| visit(anchor, focus));
        }
        let near = |bounds: &_| within(bounds, range as f32 + 1.0);
        self.index.find_map(position, near, |anchor| visit(anchor, self.foci[&anchor].0))
    }

    /// The zone for a body at this position: that of an anchor in range, or else of the nearest.
    pub fn zone_for(&self, position: WorldPos) -> ZoneId {
        if self.members.len() <= 1 {
            return self.members.keys().next().copied().unwrap_or_default();
        }
        self.body_zone(position, 0.0, true).unwrap_or_else(|| {
            let mut near = Vec::new();
            self.find_near(position, self.ranges.ground + GROUP_SPAN, |_, focus| {
                near.push(focus);
                None::<()>
            });
            if near.is_empty() {
                near.extend(self.foci().map(|(_, focus)| focus));
            }
            let nearest = near.iter().min_by(|a, b| distance(position, a.at).total_cmp(&distance(position, b.at)));
            nearest.map_or_else(ZoneId::default, |focus| focus.zone)
        })
    }

    /// The zone that has a body in range, if it counts as `activation_margin` nearer than it is. One that is `inside`
    /// already gets the hysteresis.
    pub fn body_zone(&self, position: WorldPos, activation_margin: f32, inside: bool) -> Option<ZoneId> {
        let range = f64::from(activation_margin) + if inside { self.ranges.leave() } else { self.ranges.join };
        self.find_near(position, range + GROUND_STEP, |_, focus| {
            (distance(position, focus.at) <= range).then_some(focus.zone)
        })
    }

    pub fn chunk_zone(&self, chunk: ChunkCoord) -> Option<ZoneId> {
        let range = self.ranges.ground;
        self.find_near(chunk.corner(), range + 2.0 * CHUNK_SIZE as f64, |_, focus| {
            (distance_to_chunk(focus.ground_at, chunk) <= range).then_some(focus.zone)
        })
    }
}

//! Keeps anchors that are near each other in one zone, at a cost that follows the anchors that moved.
//!
//! Two anchors are linked if their ranges come close, and a zone's anchors are all connected by links. A move is
//! checked against its neighbours alone. Only a zone that may really have merged or split is grouped anew.

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;

use super::coverage::{Focus, GROUND_STEP};
use super::place_index::PlaceIndex;
use super::space::{distance, sticks_out, within};
use super::{Coverage, ZoneId, offset};

/// More than a chunk's diagonal, so that no chunk is in range of two zones. Linked anchors part this much further out.
const GAP: f64 = 64.0;

/// One tick's changes to the anchors.
pub(super) struct Regrouping<'a> {
    coverage: &'a mut Coverage,
    newest: &'a mut ZoneId,
    /// What each anchor that changed was before.
    before: BTreeMap<Entity, Option<Focus>>,
    /// Zones that may have merged or split.
    suspects: BTreeSet<ZoneId>,
}

impl<'a> Regrouping<'a> {
    /// A group that has no zone yet takes the number after `newest`.
    pub fn new(coverage: &'a mut Coverage, newest: &'a mut ZoneId) -> Self {
        Self { coverage, newest, before: BTreeMap::new(), suspects: BTreeSet::new() }
    }

    pub fn coverage(&self) -> &Coverage {
        self.coverage
    }

    fn link_range(&self, same_zone: bool) -> f64 {
        2.0 * (self.coverage.ranges().ground + GROUND_STEP) + if same_zone { 2.0 * GAP } else { GAP }
    }

    fn linked(&self, a: Focus, b: Focus) -> bool {
        distance(a.ground_at, b.ground_at) < self.link_range(a.zone == b.zone)
    }

    pub fn new_zone(&mut self) -> ZoneId {
        self.newest.0 += 1;
        *self.newest
    }

    fn set(&mut self, anchor: Entity, focus: Option<Focus>) {
        self.before.entry(anchor).or_insert_with(|| self.coverage.focus(anchor));
        self.coverage.set(anchor, focus);
    }

    /// After the ranges changed, which concerns every anchor.
    pub fn doubt_all(&mut self) {
        self.suspects.extend(self.coverage.foci().map(|(_, focus)| focus.zone));
    }

    /// Adds, moves or drops an anchor.
    pub fn place(&mut self, anchor: Entity, to: Option<WorldPos>) {
        match (self.coverage.focus(anchor), to) {
            (Some(old), Some(to)) if distance(old.at, to) < GAP => self.walk(anchor, old, old.following(to)),
            (old, _) => {
                old.into_iter().for_each(|old| self.remove(anchor, old));
                to.into_iter().for_each(|to| self.add(anchor, to));
            }
        }
    }

    fn walk(&mut self, anchor: Entity, old: Focus, new: Focus) {
        if new != old {
            self.set(anchor, Some(new));
        }
        if new.ground_at != old.ground_at {
            let (range, moved) = (self.link_range(true) as f32, offset(new.ground_at, old.ground_at));
            let mut left_behind = Vec::new();
            self.coverage.index().find(
                old.ground_at,
                |bounds| within(bounds, range + 1.0) && sticks_out(&bounds.translated(-moved), range - 1.0),
                |other| left_behind.extend(self.coverage.focus(other).filter(|other| self.linked(old, *other))),
            );
            self.check_split(new, &left_behind);
            self.check_merge(new);
        }
    }

    fn remove(&mut self, anchor: Entity, old: Focus) {
        self.set(anchor, None);
        if let Some((first, rest)) = self.neighbours(old).split_first() {
            self.check_split(*first, rest);
            // The first neighbour may be in a zone that is about to merge with this one.
            self.suspects.extend((first.zone != old.zone).then_some(old.zone));
        }
    }

    fn add(&mut self, anchor: Entity, at: WorldPos) {
        let range = self.link_range(false);
        let host = |_, other: Focus| (distance(at, other.ground_at) < range).then_some(other.zone);
        let zone = self.coverage.find_near(at, range, host).unwrap_or_else(|| self.new_zone());
        let focus = Focus { at, ground_at: at, zone };
        self.set(anchor, Some(focus));
        self.check_merge(focus);
    }

    fn neighbours(&self, focus: Focus) -> Vec<Focus> {
        let mut neighbours = Vec::new();
        self.coverage.find_near(focus.ground_at, self.link_range(true), |_, other| {
            neighbours.extend(self.linked(focus, other).then_some(other));
            None::<()>
        });
        neighbours
    }

    /// The zone holds together if each of `others` is linked to `focus`, or to one that is.
    fn check_split(&mut self, focus: Focus, others: &[Focus]) {
        let bridged = |other: &Focus| {
            let bridge = |_, between| (self.linked(focus, between) && self.linked(between, *other)).then_some(());
            self.linked(focus, *other)
                || self.coverage.find_near(other.ground_at, self.link_range(true), bridge).is_some()
        };
        if !self.suspects.contains(&focus.zone) && !others.iter().all(bridged) {
            self.suspects.insert(focus.zone);
        }
    }

    fn check_merge(&mut self, focus: Focus) {
        if self.coverage.zone_count() > 1 {
            let strangers = self.neighbours(focus).into_iter().filter(|other| other.zone != focus.zone);
            self.suspects.extend(strangers.flat_map(|other| [focus.zone, other.zone]));
        }
    }

    /// Gives each connected group among the suspect zones' anchors a new number.
    pub fn regroup_suspects(&mut self) {
        let anchors = std::mem::take(&mut self.suspects).into_iter().flat_map(|zone| self.coverage.members(zone));
        let mut index = PlaceIndex::default();
        let mut left: BTreeMap<Entity, _> =
            anchors.map(|(anchor, focus)| (anchor, (focus, index.insert_point(anchor, focus.ground_at)))).collect();
        let range = self.link_range(true) as f32 + 1.0;
        while let Some(&first) = left.keys().next() {
            let (zone, mut open, mut found) = (self.new_zone(), Vec::new(), vec![first]);
            loop {
                for (anchor, (focus, slot)) in found.drain(..).filter_map(|anchor| left.remove_entry(&anchor)) {
                    index.remove(slot);
                    open.push((anchor, focus));
                }
                let Some((anchor, focus)) = open.pop() else { break };
                let join = |other| found.extend(self.linked(focus, left[&other].0).then_some(other));
                index.find(focus.ground_at, |bounds| within(bounds, range), join);
                self.set(anchor, Some(Focus { zone, ..focus }));
            }
        }
    }

    /// Moves all of one zone's anchors to another.
    pub fn relabel(&mut self, from: ZoneId, zone: ZoneId) {
        for (anchor, focus) in self.coverage.members(from).collect::<Vec<_>>() {
            self.set(anchor, Some(Focus { zone, ..focus }));
        }
    }

    /// The zones that an anchor has left, joined or moved in.
    pub fn touched_zones(&self) -> BTreeSet<ZoneId> {
        let foci = self.before.iter().flat_map(|(anchor, before)| [*before, self.coverage.focus(*anchor)]);
        foci.flatten().map(|focus| focus.zone).collect()
    }

    /// What each anchor that was touched was before.
    pub fn finish(self) -> BTreeMap<Entity, Option<Focus>> {
        self.before
    }
}

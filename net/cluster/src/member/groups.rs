//! The node's anchors, in groups that are too near each other to be on different nodes, and the regions that each needs.

use std::collections::{BTreeMap, BTreeSet};

use esker_physics::prelude::*;

use crate::region::Region;
use crate::site::retain_own;

/// How far beyond its range an anchor needs regions, in metres. Chunks stay loaded for 48 m, and the rest is the time to
/// claim them.
const MARGIN: f32 = 80.0;
/// How much further away it lets them go.
const HYSTERESIS: f32 = 64.0;

pub(super) struct Group {
    /// How many anchors it has.
    pub weight: u32,
    /// The region of one of them.
    pub home: Region,
    pub needed: BTreeSet<Region>,
    /// Those, and the ones that it would keep. No other group has any of them.
    pub kept: BTreeSet<Region>,
}

#[derive(Default)]
pub(super) struct Groups {
    groups: Vec<Group>,
    keeper: BTreeMap<Region, usize>,
    /// The anchors in regions that are not running here. They are in no group.
    pub strays: Vec<(Entity, Region)>,
}

impl Groups {
    pub fn survey(sim: &Simulation, is_running: impl Fn(Region) -> bool) -> Self {
        let world = sim.world();
        let mut anchors = Vec::from_iter(world.iter_component::<Anchor>().map(|(anchor, _)| anchor));
        anchors.sort_unstable();
        retain_own(sim, &mut anchors);
        let (mut found, mut slots) = (Self::default(), Vec::<Option<Group>>::new());
        for anchor in anchors {
            let Some((at, home)) = world.get(anchor).and_then(|at| Some((*at, Region::at(*at)?))) else { continue };
            if !is_running(home) {
                found.strays.push((anchor, home));
                continue;
            }
            let range =
                world.get::<StreamingRange>(anchor).filter(|range| (0.0..=StreamingRange::MAX.0).contains(&range.0));
            let reach = range.copied().unwrap_or_default().0 + MARGIN;
            let (needed, kept) =
                (Region::around(at, reach).collect(), Region::around(at, reach + HYSTERESIS).collect());
            let own = Group { weight: 1, home, needed, kept };
            let met = BTreeSet::from_iter(own.kept.iter().filter_map(|region| found.keeper.get(region).copied()));
            let slot = met.first().copied().unwrap_or(slots.len());
            slots.resize_with(slots.len().max(slot + 1), || None);
            for group in
                Vec::from_iter(met.into_iter().skip(1).filter_map(|other| slots[other].take())).into_iter().chain([own])
            {
                found.keeper.extend(group.kept.iter().map(|region| (*region, slot)));
                match &mut slots[slot] {
                    Some(whole) => whole.absorb(group),
                    empty => *empty = Some(group),
                }
            }
        }
        let mut count = 0;
        let places = Vec::from_iter(slots.iter().map(|slot| {
            count += usize::from(slot.is_some());
            count
        }));
        found.keeper.values_mut().for_each(|slot| *slot = places[*slot] - 1);
        Self { groups: slots.into_iter().flatten().collect(), ..found }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Group> {
        self.groups.iter()
    }

    /// The group that would keep a region.
    pub fn at(&self, region: Region) -> Option<&Group> {
        self.keeper.get(&region).map(|index| &self.groups[*index])
    }

    pub fn load(&self) -> u32 {
        self.groups.iter().map(|group| group.weight).sum()
    }
}

impl Group {
    fn absorb(&mut self, other: Self) {
        self.weight += other.weight;
        self.needed.extend(other.needed);
        self.kept.extend(other.kept);
    }
}

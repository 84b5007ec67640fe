//! The cubes that entities are paged by, and which of them are near an anchor.

use esker_ecs::prelude::*;
use esker_voxel::internal::paging::Place;
use esker_voxel::{Anchor, StreamingRange, WorldPos};

use crate::api::settings::PhysicsIsland;
use crate::sync::Memory;

/// The side of a region, in metres.
const SIDE: i64 = 128;
/// How far a group's members may be outside its region, and how far each may reach from its centre.
pub(super) const OVERHANG: f32 = 48.0;
/// How far beyond an anchor's ranges chunks and bodies can still be in use, in metres.
const FRINGE: f32 = 48.0;

/// How much further than it is needed a region is read, and how much further before anything is paged to it.
#[derive(Clone, Copy)]
pub(super) enum Band {
    Needed = 0,
    Read = SIDE as isize,
    Kept = 2 * SIDE as isize,
}

pub(super) fn region_of(at: WorldPos) -> Option<Place> {
    let chunk = at.chunk().filter(|_| at.is_valid())?;
    Some([chunk.x >> 2, chunk.y >> 2, chunk.z >> 2])
}

/// Whether something at this position can be paged with the region.
pub(super) fn holds(region: Place, at: WorldPos) -> bool {
    let (side, overhang) = (i128::from(SIDE) * 1000, OVERHANG as i128 * 1000);
    let within = |(low, along): (i64, i128)| {
        (i128::from(low) * side - overhang..(i128::from(low) + 1) * side + overhang).contains(&along)
    };
    region.into_iter().zip([at.x, at.y, at.z]).all(within)
}

/// A region that holds an anchor, and how many metres round it entities are needed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Centre(Place, i64);

impl Centre {
    pub fn reaches(self, region: Place, band: Band) -> bool {
        let gap =
            |axis: usize| (region[axis].abs_diff(self.0[axis]).saturating_sub(1).min(1 << 20) as i64 * SIDE).pow(2);
        gap(0) + gap(1) + gap(2) <= (self.1 + band as i64).pow(2)
    }

    /// How many regions it reaches along an axis, on either side.
    pub fn span(self, band: Band) -> i64 {
        (self.1 + band as i64) / SIDE + 1
    }

    pub fn regions(self, band: Band) -> impl Iterator<Item = Place> {
        let around = move |axis: usize| self.0[axis] - self.span(band)..=self.0[axis] + self.span(band);
        let cube = around(0).flat_map(move |x| around(1).flat_map(move |y| around(2).map(move |z| [x, y, z])));
        cube.filter(move |region| self.reaches(*region, band))
    }
}

/// In order.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Centres {
    list: Vec<Centre>,
    widest: i64,
}

impl Centres {
    /// Those of the anchors, or of the island if there is none, and of the bodies that are live out of range.
    pub fn find(&mut self, world: &World, memory: &Memory) {
        let island = world.resource::<PhysicsIsland>();
        let centre = |at: WorldPos, range: f32| Some(Centre(region_of(at)?, (range + FRINGE + 2.0 * OVERHANG) as i64));
        self.list.clear();
        self.list.extend(world.iter_component::<Anchor>().filter_map(|(anchor, _)| {
            let streamed =
                world.get::<StreamingRange>(anchor).copied().unwrap_or_default().0.min(StreamingRange::MAX.0);
            centre(*world.get(anchor)?, island.radius().max(streamed))
        }));
        if self.list.is_empty() {
            self.list.extend(centre(island.center(), island.radius()));
        }
        self.list.extend(memory.outliers().filter_map(|outlier| centre(*world.get(outlier)?, 0.0)));
        self.list.sort_unstable();
        self.list.dedup();
        self.widest = self.list.iter().map(|centre| centre.span(Band::Kept)).max().unwrap_or(0);
    }

    pub fn reach(&self, region: Place, band: Band) -> bool {
        let first = self.list.partition_point(|centre| centre.0[0] < region[0] - self.widest);
        let mut slab = self.list[first..].iter().take_while(|centre| centre.0[0] <= region[0] + self.widest);
        slab.any(|centre| centre.reaches(region, band))
    }

    pub fn not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Centre> + 'a {
        self.list.iter().copied().filter(|centre| other.list.binary_search(centre).is_err())
    }
}

//! Anchors, and the ball of chunks round each.

use esker_ecs::prelude::*;
use glam::IVec3;
use serde::{Deserialize, Serialize};

use crate::grid::{ChunkCoord, WorldPos};
use crate::world::LONGEST_RANGE;

/// Keeps the world alive near an entity that has a [`WorldPos`], such as a player: chunks stream in round it, and
/// physics follows it. [`StreamingRange`] says how far the chunks reach.
///
/// ```
/// # use esker_voxel::{ecs::prelude::*, prelude::*};
/// # let mut world = World::new();
/// world.spawn((WorldPos::from_meters(0.0, 40.0, 0.0), Anchor, StreamingRange(64.0)));
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor;

/// How far round an [`Anchor`] chunks are loaded, in metres: 128 for an anchor without it.
///
/// Every chunk that has a point within the range is loaded. So that an anchor that paces about
/// loads and unloads nothing, the range is centred again only when the anchor has moved 8 m. It
/// takes in chunks up to 8 m past the range, and lets them go 40 m past it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StreamingRange(pub f32);

impl StreamingRange {
    /// The largest range.
    pub const MAX: Self = Self(LONGEST_RANGE);

    pub(super) fn millimeters(self) -> Option<i64> {
        (0.0..=Self::MAX.0).contains(&self.0).then_some((f64::from(self.0) * 1000.0) as i64)
    }
}

impl Default for StreamingRange {
    fn default() -> Self {
        Self(128.0)
    }
}

const CHUNK_MM: i64 = 32_000;
/// How far an anchor strays before its ball follows.
const SLACK_MM: i64 = 8_000;
/// How much further away a chunk is let go than it is taken in.
const HYSTERESIS_MM: i64 = 32_000;

/// An anchor's range, round where it was last centred.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Ball {
    /// A valid position.
    pub center: WorldPos,
    pub range_mm: i64,
    /// How many times any range was centred before this one.
    pub turn: u64,
}

/// How soon a chunk is needed. Smaller is sooner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Urgency {
    /// It is at the rim of the range or past it, and can wait for the anchor to come closer.
    pub ahead: bool,
    /// Anchors take turns at the chunks that can wait. By distance alone, anchors that move alike
    /// would all get their costly surface chunks in one tick, and plain rock in the next.
    turn: u64,
    distance_squared: i64,
}

impl Ball {
    pub(super) fn still_serves(self, wanted: Ball) -> bool {
        let near = |offset: glam::DVec3| offset.length() * 1000.0 <= SLACK_MM as f64;
        self.range_mm == wanted.range_mm && wanted.center.offset_from(self.center).is_some_and(near)
    }

    /// From the centre to the nearest point of the chunk. It saturates far beyond any range.
    fn distance_squared(self, coord: ChunkCoord) -> i64 {
        let gap = |center: i128, low: i128| {
            let gap = (low - center).max(center - low - i128::from(CHUNK_MM));
            (gap.clamp(0, 1 << 30) as i64).pow(2)
        };
        let (center, low) = (self.center, coord.corner());
        gap(center.x, low.x) + gap(center.y, low.y) + gap(center.z, low.z)
    }

    pub(super) fn urgency(self, coord: ChunkCoord) -> Urgency {
        let distance_squared = self.distance_squared(coord);
        // The rim takes in the step by which a moving anchor overshoots its slack.
        let ahead = distance_squared > (self.range_mm - self.range_mm / 32).pow(2);
        Urgency { ahead, turn: if ahead { self.turn } else { 0 }, distance_squared }
    }

    pub(super) fn keeps(self, coord: ChunkCoord) -> bool {
        self.distance_squared(coord) <= (self.range_mm + SLACK_MM + HYSTERESIS_MM).pow(2)
    }

    /// The chunks that the ball takes in, in coordinate order.
    pub(super) fn chunks(self) -> Vec<ChunkCoord> {
        let Some(home) = self.center.chunk() else {
            return Vec::new();
        };
        let (reach, corner) = (self.range_mm + SLACK_MM, home.corner());
        let steps = (reach / CHUNK_MM + 1) as i32;
        let gaps = |center: i128, corner: i128| {
            let within = (center - corner) as i64;
            (-steps..=steps).map(move |step| {
                let low = i64::from(step) * CHUNK_MM;
                (step, (low - within).max(within - low - CHUNK_MM).max(0).pow(2))
            })
        };
        let mut chunks = Vec::new();
        for (x, gap_x) in gaps(self.center.x, corner.x) {
            for (y, gap_y) in gaps(self.center.y, corner.y) {
                for (z, gap_z) in gaps(self.center.z, corner.z) {
                    if gap_x + gap_y + gap_z <= reach.pow(2) {
                        chunks.extend(home.checked_offset(IVec3::new(x, y, z)));
                    }
                }
            }
        }
        chunks
    }
}

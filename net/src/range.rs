//! The ball of chunks round a client's player.

use esker_physics::prelude::*;

use crate::stance::distance;

/// How far a player strays before its ball follows, in metres. The ball takes in this much more than its range.
pub(crate) const SLACK: f64 = 8.0;
/// How much further away a thing is let go than it is taken in.
const HYSTERESIS: f64 = 32.0;
const CHUNK: f64 = CHUNK_SIZE as f64;

#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub center: WorldPos,
    pub radius: f64,
}

impl Range {
    /// A range that streaming would refuse counts as the default.
    pub fn of(world: &World, player: Entity) -> Option<Self> {
        let center = *world.get::<WorldPos>(player).filter(|position| position.is_valid())?;
        let range =
            world.get::<StreamingRange>(player).filter(|range| (0.0..=StreamingRange::MAX.0).contains(&range.0));
        Some(Self { center, radius: range.copied().unwrap_or_default().0.into() })
    }

    pub fn still_serves(self, wanted: Self) -> bool {
        self.radius == wanted.radius && distance(self.center, wanted.center) <= SLACK
    }

    /// Whether something this many metres from the centre is in range, given whether it was.
    pub fn reaches(self, distance: f64, held: bool) -> bool {
        distance <= self.radius + SLACK + if held { HYSTERESIS } else { 0.0 }
    }

    /// From the centre to the chunk's nearest point.
    pub fn distance_to(self, coord: ChunkCoord) -> f64 {
        coord.corner().offset_from(self.center).map_or(f64::INFINITY, gap)
    }

    /// The chunks that a client is sure to be sent while its player is at the centre.
    pub fn promised_chunks(self) -> impl Iterator<Item = ChunkCoord> {
        self.chunks().filter(move |coord| self.distance_to(*coord) <= self.radius)
    }

    /// The chunks that it takes in.
    pub fn chunks(self) -> impl Iterator<Item = ChunkCoord> {
        let home = self.center.chunk().expect("the centre is a valid position");
        let corner = home.corner().offset_from(self.center).unwrap_or_default();
        let steps = ((self.radius + SLACK) / CHUNK) as i32 + 1;
        let across = move || -steps..=steps;
        let cube = across().flat_map(move |x| across().flat_map(move |y| across().map(move |z| IVec3::new(x, y, z))));
        let ball = cube.filter(move |step| self.reaches(gap(corner + step.as_dvec3() * CHUNK), false));
        ball.filter_map(move |step| home.checked_offset(step))
    }
}

/// From zero to the chunk with this lowest corner.
fn gap(corner: DVec3) -> f64 {
    corner.max(-corner - CHUNK).max(DVec3::ZERO).length()
}

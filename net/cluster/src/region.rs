//! The columns that the world is shared out by.

use std::fmt;

use esker_physics::prelude::*;
use esker_physics::voxel::internal::territory::{Column, column_of};
use serde::{Deserialize, Serialize};

/// A part of the world that one node owns at a time: 256 m square along x and z, with every height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Region {
    /// The x of its lowest corner, divided by 256 m.
    pub x: i64,
    /// The same for z.
    pub z: i64,
}

impl Region {
    /// The region that is nowhere. It holds the saved resources, and the entities that belong to no place.
    pub const COMMONS: Self = Self { x: i64::MIN, z: i64::MIN };

    /// The region of a position, if that is valid.
    pub fn at(position: WorldPos) -> Option<Self> {
        position.chunk().filter(|_| position.is_valid()).map(Self::of)
    }

    pub(crate) fn of(chunk: ChunkCoord) -> Self {
        Self::from_column(column_of(chunk))
    }

    pub(crate) fn from_column([x, z]: Column) -> Self {
        Self { x, z }
    }

    pub(crate) fn column(self) -> Column {
        [self.x, self.z]
    }

    /// Those that have a point within `metres` of a valid position, along both x and z.
    pub(crate) fn around(position: WorldPos, metres: f32) -> impl Iterator<Item = Self> {
        let reach = (metres * 1000.0) as i128;
        let span = move |at: i128| (at - reach).div_euclid(256_000) as i64..=(at + reach).div_euclid(256_000) as i64;
        span(position.x).flat_map(move |x| span(position.z).map(move |z| Self { x, z }))
    }

    /// Itself and the eight that it touches.
    pub(crate) fn ring(self) -> impl Iterator<Item = Self> {
        let reach = i64::from(self != Self::COMMONS);
        (-reach..=reach).flat_map(move |x| (-reach..=reach).map(move |z| Self { x: self.x + x, z: self.z + z }))
    }

    /// The inverse of `to_string`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let place = || text.split_once(',').and_then(|(x, z)| Some(Self { x: x.parse().ok()?, z: z.parse().ok()? }));
        if text == "commons" { Some(Self::COMMONS) } else { place() }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::COMMONS { f.write_str("commons") } else { write!(f, "{},{}", self.x, self.z) }
    }
}

//! What a registered type is used for.

use std::ops::BitOr;

/// What a registered type is used for. Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uses(u8);

impl Uses {
    /// Saves and exported groups hold it. An entity that has such a component is saved.
    pub const SAVED: Self = Self(1);
    /// Snapshots cover it.
    pub const ROLLED_BACK: Self = Self(1 << 1);
    /// [`Simulation::state_hash`](crate::Simulation::state_hash) covers it. Its serialized form counts, so it should
    /// hold no hash map.
    pub const HASHED: Self = Self(1 << 2);
    /// A server sends it to its clients.
    pub const REPLICATED: Self = Self(1 << 3);
    /// All four.
    pub const ALL: Self = Self(0b1111);

    /// Whether it has each of `other`.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Uses {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

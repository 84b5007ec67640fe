//! Components that adjust how a body behaves. Each is optional, and removing it restores the default.

use esker_ecs::prelude::*;
use serde::{Deserialize, Serialize};

/// Drag on a dynamic body, as a rate: each second its velocity shrinks to about e to the power of minus that.
///
/// With 1 it keeps 37 % after a second, and with 2, 14 %. A body that falls ends at its gravity divided by the rate.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Damping {
    /// Drag on moving, from 0 to 10⁶.
    pub linear: f32,
    /// Drag on spinning, from 0 to 10⁶.
    pub angular: f32,
}

/// Multiplies gravity for one body or character, from -1,000 to 1,000.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct GravityScale(pub f32);

impl Default for GravityScale {
    fn default() -> Self {
        Self(1.0)
    }
}

/// The world's axes (x, y, z) along and about which a dynamic body cannot move.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockedAxes {
    /// Axes along which it cannot move.
    pub translation: [bool; 3],
    /// Axes about which it cannot turn.
    pub rotation: [bool; 3],
}

impl LockedAxes {
    /// It moves freely and never turns.
    pub const ROTATION: Self = Self { translation: [false; 3], rotation: [true; 3] };
    /// It turns freely and stays in place.
    pub const TRANSLATION: Self = Self { translation: [true; 3], rotation: [false; 3] };
}

/// Two bodies meet only if each is in a group that the other's filter has. Terrain is in every group, unless
/// its [`Block`](crate::blocks::Block) says otherwise.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CollisionGroups {
    /// One bit for each group that it is in.
    pub memberships: u32,
    /// One bit for each group that it meets.
    pub filter: u32,
}

impl CollisionGroups {
    /// In every group and meeting every group: the default.
    pub const ALL: Self = Self::new(u32::MAX, u32::MAX);

    /// In the groups `memberships`, and meeting the groups `filter`.
    pub const fn new(memberships: u32, filter: u32) -> Self {
        Self { memberships, filter }
    }

    pub(crate) fn meets_terrain(self) -> bool {
        self.memberships != 0 && self.filter != 0
    }
}

impl Default for CollisionGroups {
    fn default() -> Self {
        Self::ALL
    }
}

/// The body's main collider blocks nothing. It reports what enters and leaves it as collision events.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sensor;

/// The body hits and reports whatever its path crosses, at any speed: moving and sleeping bodies, characters, and other
/// projectiles. Every dynamic body's path is swept against terrain and static bodies in any case.
///
/// A sensor goes on its way. So does a kinematic body, which knocks dynamic ones ahead of it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Projectile;

/// The body stays awake however slowly it moves.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeverSleep;

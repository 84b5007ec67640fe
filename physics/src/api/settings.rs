//! The resources that say how, when and where physics runs.

use std::time::Duration;

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::api::error::{InvalidValue, Problem, in_range, invalid, no_longer_than};

/// Gravity and the length of a tick. Changes hold from the next tick on.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedSettings")]
pub struct PhysicsSettings {
    gravity: Vec3,
    timestep: Duration,
    max_catch_up: u32,
    parking: bool,
}

#[derive(Deserialize)]
#[serde(rename = "PhysicsSettings")]
struct UncheckedSettings {
    gravity: Vec3,
    timestep: Duration,
    max_catch_up: u32,
    parking: bool,
}

impl TryFrom<UncheckedSettings> for PhysicsSettings {
    type Error = InvalidValue;

    fn try_from(read: UncheckedSettings) -> Result<Self, InvalidValue> {
        let mut settings = Self { parking: read.parking, ..Self::default() };
        settings.set_gravity(read.gravity)?;
        settings.set_timestep(read.timestep)?;
        settings.set_max_catch_up(read.max_catch_up);
        Ok(settings)
    }
}

impl Default for PhysicsSettings {
    fn default() -> Self {
        // Rounded down, so that a second always holds 60 whole ticks.
        Self {
            gravity: Vec3::new(0.0, -9.81, 0.0),
            timestep: Duration::from_secs(1) / 60,
            max_catch_up: 8,
            parking: true,
        }
    }
}

impl PhysicsSettings {
    /// In m/s². The default is 9.81, downward.
    pub fn gravity(&self) -> Vec3 {
        self.gravity
    }

    /// Sets gravity, which wakes every body.
    ///
    /// # Errors
    /// If it is not finite, or above 1,000 m/s².
    pub fn set_gravity(&mut self, gravity: Vec3) -> Result<(), InvalidValue> {
        self.gravity = no_longer_than("PhysicsSettings.gravity", gravity, 1000.0)?;
        Ok(())
    }

    /// The time that one tick simulates. The default is 1/60 s.
    pub fn timestep(&self) -> Duration {
        self.timestep
    }

    /// Sets the time that one tick simulates.
    ///
    /// # Errors
    /// If it is outside 0.1 ms to 100 ms.
    pub fn set_timestep(&mut self, timestep: Duration) -> Result<(), InvalidValue> {
        in_range("PhysicsSettings.timestep", timestep.as_secs_f32(), 1e-4, 0.1)?;
        self.timestep = timestep;
        Ok(())
    }

    /// The most ticks that one [`Simulation::advance`](crate::Simulation::advance) runs. The default is 8.
    pub fn max_catch_up(&self) -> u32 {
        self.max_catch_up
    }

    /// Sets the most ticks that one `advance` runs; it is at least one.
    pub fn set_max_catch_up(&mut self, ticks: u32) {
        self.max_catch_up = ticks.max(1);
    }

    /// Whether long sleepers are set aside, where they cost a tick nothing. It is on by default.
    pub fn parking(&self) -> bool {
        self.parking
    }

    /// Switches the parking of long sleepers, for comparing speed or results.
    pub fn set_parking(&mut self, on: bool) {
        self.parking = on;
    }
}

/// How many ticks have run. Systems read it for the tick that they are in.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TickCount(pub(crate) u64);

impl TickCount {
    /// The number of finished ticks.
    pub fn get(&self) -> u64 {
        self.0
    }
}

/// Where physics runs: within a radius of each `Anchor`, or of the centre while there is none.
///
/// A body joins within the radius, and is frozen only 16 m beyond it. An anchor's moves count in steps of a metre.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedIsland")]
pub struct PhysicsIsland {
    center: WorldPos,
    radius: f32,
}

#[derive(Deserialize)]
#[serde(rename = "PhysicsIsland")]
struct UncheckedIsland {
    center: WorldPos,
    radius: f32,
}

impl TryFrom<UncheckedIsland> for PhysicsIsland {
    type Error = InvalidValue;

    fn try_from(read: UncheckedIsland) -> Result<Self, InvalidValue> {
        let mut island = Self::default();
        island.set_center(read.center)?;
        island.set_radius(read.radius)?;
        Ok(island)
    }
}

impl Default for PhysicsIsland {
    fn default() -> Self {
        Self { center: WorldPos::ZERO, radius: 512.0 }
    }
}

impl PhysicsIsland {
    /// Where it was put, or the middle of the anchors in the first island.
    pub fn center(&self) -> WorldPos {
        self.center
    }

    /// Puts the island somewhere. While there are anchors, it follows them instead.
    ///
    /// # Errors
    /// If the position lies outside the world.
    pub fn set_center(&mut self, center: WorldPos) -> Result<(), InvalidValue> {
        if !center.is_valid() {
            return invalid("PhysicsIsland.center", Problem::NotFinite);
        }
        self.center = center;
        Ok(())
    }

    /// In metres. The default is 512.
    pub fn radius(&self) -> f32 {
        self.radius
    }

    /// Sets the radius.
    ///
    /// # Errors
    /// If it is outside 1 m to 8,192 m, past which an `f32` no longer resolves a millimetre.
    pub fn set_radius(&mut self, radius: f32) -> Result<(), InvalidValue> {
        self.radius = in_range("PhysicsIsland.radius", radius, 1.0, 8192.0)?;
        Ok(())
    }
}

/// The point that the first island measures from. It moves when the island's centre is more than 64 m away.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhysicsOrigin(pub(crate) WorldPos);

impl PhysicsOrigin {
    /// Where it is.
    pub fn position(&self) -> WorldPos {
        self.0
    }
}

//! Gravity that depends on the place.

use esker_ecs::prelude::*;
use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use serde::{Deserialize, Serialize};

use crate::api::error::{Checked, in_range, no_longer_than};

const MAX_STRENGTH: f32 = 1000.0;
const MAX_RANGE: f32 = 1e6;

/// Pulls on the bodies round an entity that has a `WorldPos`, on top of the world's gravity and of other sources.
///
/// It moves and turns with its entity, and does not pull on that. Strengths are in m/s², up to 1,000, and a negative one
/// repels. Lengths are in metres, up to 10⁶. A value outside these is reported, and the last good one is put back.
///
/// ```
/// use esker_physics::{gravity::GravitySource, prelude::*};
///
/// let mut sim = Simulation::new();
/// sim.world_mut().resource_mut::<PhysicsSettings>().set_gravity(Vec3::ZERO).unwrap();
/// sim.world_mut().spawn((WorldPos::from_meters(50.0, 0.0, 0.0), GravitySource::radial(9.8, 100.0)));
/// let ball = sim.world_mut().spawn((WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::sphere(0.5)))).id();
/// (0..60).for_each(|_| sim.tick());
/// assert!(sim.world().get::<Velocity>(ball).unwrap().linear.x > 9.0);
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum GravitySource {
    /// Towards the entity, equally hard everywhere in range.
    #[non_exhaustive]
    Radial {
        /// The pull.
        strength: f32,
        /// How far it reaches.
        range: f32,
    },
    /// Towards the entity, as a ball of even density pulls: weaker both above its surface and below it.
    #[non_exhaustive]
    InverseSquare {
        /// The pull at the surface.
        strength: f32,
        /// From the entity to the surface.
        radius: f32,
        /// How far it reaches from the entity.
        range: f32,
    },
    /// One way, within a box round the entity.
    #[non_exhaustive]
    Uniform {
        /// The pull, in the entity's frame.
        acceleration: Vec3,
        /// Half the size of the box.
        half_extents: Vec3,
    },
}

impl GravitySource {
    /// A [`Self::Radial`] source.
    pub const fn radial(strength: f32, range: f32) -> Self {
        Self::Radial { strength, range }
    }

    /// An [`Self::InverseSquare`] source.
    pub const fn inverse_square(strength: f32, radius: f32, range: f32) -> Self {
        Self::InverseSquare { strength, radius, range }
    }

    /// A [`Self::Uniform`] source.
    pub const fn uniform(acceleration: Vec3, half_extents: Vec3) -> Self {
        Self::Uniform { acceleration, half_extents }
    }

    pub(crate) fn checked(self) -> Checked<Self> {
        let length = |field: &'static str, value: f32| in_range(field, value, 1e-3, MAX_RANGE);
        if let Self::Radial { strength, range } | Self::InverseSquare { strength, range, .. } = self {
            in_range("GravitySource.strength", strength, -MAX_STRENGTH, MAX_STRENGTH)?;
            length("GravitySource.range", range)?;
        }
        if let Self::InverseSquare { radius, .. } = self {
            length("GravitySource.radius", radius)?;
        }
        if let Self::Uniform { acceleration, half_extents } = self {
            no_longer_than("GravitySource.acceleration", acceleration, MAX_STRENGTH)?;
            for half in half_extents.to_array() {
                length("GravitySource.half_extents", half)?;
            }
        }
        Ok(self)
    }

    /// Round all that it reaches, in its own frame.
    pub(crate) fn bounds(&self) -> Aabb {
        let half = match *self {
            Self::Radial { range, .. } | Self::InverseSquare { range, .. } => Vec3::splat(range),
            Self::Uniform { half_extents, .. } => half_extents,
        };
        Aabb::from_half_extents(Vec3::ZERO, half)
    }

    /// The pull at a point, both in its own frame.
    pub(crate) fn pull_at(&self, point: Vec3) -> Vec3 {
        let (inward, distance) = (-point.normalize_or_zero(), point.length());
        match *self {
            Self::Radial { strength, range } if distance <= range => inward * strength,
            Self::InverseSquare { strength, radius, range } if distance <= range => {
                let radii = distance / radius;
                inward * strength * if radii < 1.0 { radii } else { 1.0 / (radii * radii) }
            }
            Self::Uniform { acceleration, half_extents } if point.abs().cmple(half_extents).all() => acceleration,
            _ => Vec3::ZERO,
        }
    }
}

/// Makes a character stand against the gravity where it is, rather than along y. Its `Rotation` follows.
///
/// Walking, jumping, steps and slopes all count from that way up. Without gravity it keeps the one that it has.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlignWithGravity;

//! Explosions, and impacts that act as small ones.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use esker_voxel::internal::setters;
use serde::{Deserialize, Serialize};

use super::error::{InvalidValue, MAX_SPEED, Problem, in_range, invalid};

const MAX_RADIUS: f32 = 256.0;
/// The hardest blow carves this many times as far as the least.
const MOST_GROWTH: f32 = 4.0;

/// Carves the terrain and each volume that is a body, and throws dynamic bodies and characters that have a mass.
///
/// A block goes if it is within `radius * min(1, power / hardness)` of the cell that holds the centre. A radius of less
/// than half a cell takes none, and fluids stay. Nothing shields what lies behind it.
///
/// ```
/// use esker_physics::{prelude::*, volumes::*};
///
/// let mut sim = Simulation::new();
/// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -8, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
/// sim.tick();
/// sim.world_mut().resource_mut::<Explosions>().push(Explosion::new(WorldPos::ZERO, 3.0)).unwrap();
/// sim.tick();
/// assert_eq!(sim.voxel(VoxelPos::new(0, -2, 0)), Voxel::AIR);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Explosion {
    /// Where it goes off.
    pub center: WorldPos,
    /// How far it carves, up to 256 m. It throws bodies twice as far out.
    pub radius: f32,
    /// The greatest [hardness](crate::blocks::Block::with_hardness) that it carves to its whole radius: 1 by default.
    /// With 0 it only throws.
    pub power: f32,
    /// The speed that it gives a body at its centre: 10 m/s by default. A body gets less with distance, and if it
    /// outweighs a ball of water of this radius.
    pub speed: f32,
}

impl Explosion {
    /// One with the default power and speed.
    pub const fn new(center: WorldPos, radius: f32) -> Self {
        Self { center, radius, power: 1.0, speed: 10.0 }
    }

    setters!(center: WorldPos, radius: f32, power: f32, speed: f32);
}

/// The explosions that go off in the next tick, after the edits that are queued.
///
/// ```
/// use esker_physics::{prelude::*, volumes::*};
///
/// let mut sim = Simulation::default();
/// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -8, -8), VoxelPos::new(8, 0, 8), Voxel(1)));
/// sim.world_mut().resource_mut::<Explosions>().push(Explosion::new(WorldPos::ZERO, 3.0))?;
/// sim.tick();
/// assert_eq!([-3, -4].map(|y| sim.voxel(VoxelPos::new(0, y, 0))), [Voxel::AIR, Voxel(1)]);
/// # Ok::<(), InvalidValue>(())
/// ```
#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Explosion>")]
pub struct Explosions(Vec<Explosion>);

impl Explosions {
    /// Queues one.
    ///
    /// # Errors
    /// If one of its values is out of range.
    pub fn push(&mut self, explosion: Explosion) -> Result<(), InvalidValue> {
        explosion.center.voxel().map_or(invalid("Explosion.center", Problem::NotFinite), Ok)?;
        in_range("Explosion.radius", explosion.radius, 0.0, MAX_RADIUS)?;
        in_range("Explosion.power", explosion.power, 0.0, 1e9)?;
        in_range("Explosion.speed", explosion.speed, 0.0, MAX_SPEED)?;
        self.0.push(explosion);
        Ok(())
    }

    /// Those that are queued.
    pub fn queued(&self) -> &[Explosion] {
        &self.0
    }

    pub(crate) fn take(&mut self) -> Vec<Explosion> {
        std::mem::take(&mut self.0)
    }
}

impl TryFrom<Vec<Explosion>> for Explosions {
    type Error = InvalidValue;

    fn try_from(all: Vec<Explosion>) -> Result<Self, InvalidValue> {
        let mut queue = Self::default();
        all.into_iter().try_for_each(|explosion| queue.push(explosion))?;
        Ok(queue)
    }
}

/// Makes a dynamic body's hard impacts carve it and what it hits, as an [`Explosion`] that throws nothing would.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImpactDamage {
    /// The least change in the body's speed that counts as hard, from 1 m/s up.
    pub speed: f32,
    /// How far such an impact carves, up to 64 m. The volume carved grows with a harder one's energy, until the radius
    /// is four times this.
    pub radius: f32,
    /// As [`Explosion::power`].
    pub power: f32,
}

impl ImpactDamage {
    /// With a power of 1.
    pub const fn new(speed: f32, radius: f32) -> Self {
        Self { speed, radius, power: 1.0 }
    }

    setters!(speed: f32, radius: f32, power: f32);

    pub(crate) fn check(&self) -> Result<(), InvalidValue> {
        in_range("ImpactDamage.speed", self.speed, 1.0, 2.0 * MAX_SPEED)?;
        in_range("ImpactDamage.radius", self.radius, 0.0, MAX_RADIUS / MOST_GROWTH)?;
        in_range("ImpactDamage.power", self.power, 0.0, 1e9).map(drop)
    }

    /// What a blow that changes the body's speed by this much does, if it is hard enough.
    pub(crate) fn explosion(&self, center: WorldPos, blow: f32) -> Option<Explosion> {
        let radius = self.radius * (blow / self.speed).powi(2).cbrt().min(MOST_GROWTH);
        (blow >= self.speed).then_some(Explosion { center, radius, power: self.power, speed: 0.0 })
    }
}

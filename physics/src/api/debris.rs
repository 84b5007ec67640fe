//! What comes of cutting voxels apart: the settings, the markers and the events.

use esker_ecs::prelude::*;
use esker_voxel::internal::setters;
use esker_voxel::volumes::VoxelVolume;
use esker_voxel::{VoxelPos, WorldPos};
use glam::Quat;
use serde::{Deserialize, Serialize};

use super::motion::Velocity;

/// While the world has this, a piece of terrain or of a static volume that an edit cuts loose becomes a dynamic volume.
///
/// Voxels are joined by their faces, and fluids join nothing. Of the sides of a cut, the largest stays. So does one that
/// holds an [anchoring](crate::blocks::Block::anchoring) block, reaches a pending chunk, has more than
/// [`Self::max_voxels`], or is too wide for a body that moves.
///
/// ```
/// use esker_physics::{prelude::*, volumes::*};
///
/// let mut sim = Simulation::new();
/// sim.world_mut().insert_resource(Collapse::default());
/// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
/// sim.edit(VoxelEdit::fill(VoxelPos::new(0, 0, 0), VoxelPos::new(0, 5, 0), Voxel(2)));
/// sim.tick();
///
/// sim.edit(VoxelEdit::set(VoxelPos::new(0, 0, 0), Voxel::AIR));
/// sim.tick();
/// let (_, pillar) = sim.world().iter_component::<VoxelVolume>().next().unwrap();
/// assert_eq!((pillar.solid_count(), sim.voxel(VoxelPos::new(0, 3, 0))), (5, Voxel::AIR));
/// ```
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Collapse {
    /// The most voxels that fall as one piece: 262,144 by default.
    pub max_voxels: u64,
    /// How far the search for loose pieces goes in one tick, in the terrain and in each volume: 256 steps by default.
    /// A step follows one side of a cut across one face of a chunk. Zero pauses a search that needs any.
    pub steps_per_tick: u64,
}

impl Default for Collapse {
    fn default() -> Self {
        Self { max_voxels: 1 << 18, steps_per_tick: 256 }
    }
}

impl Collapse {
    setters!(max_voxels: u64, steps_per_tick: u64);
}

/// Edits never split this entity's volume, and nothing collapses from it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepWhole;

/// Marks each piece that came loose. Remove it from one that [`DebrisLimits`] should not count or retire.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Debris {
    /// The tick in which it came loose.
    pub since: u64,
}

/// Bounds the cost of destruction. The default, which holds while the world lacks this resource, sets no bounds.
#[derive(Resource, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DebrisLimits {
    /// A piece with fewer voxels becomes a [`CrumbEvent`], and no entity.
    pub min_voxels: u64,
    /// While more entities than this are [`Debris`], the oldest is despawned, with a [`VolumeGoneEvent`].
    pub max_pieces: usize,
}

impl Default for DebrisLimits {
    fn default() -> Self {
        Self { min_voxels: 0, max_pieces: usize::MAX }
    }
}

impl DebrisLimits {
    setters!(min_voxels: u64, max_pieces: usize);
}

/// Pieces came loose from a volume or from the terrain, and are bodies of their own from this tick on.
#[derive(Message, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VolumeSplitEvent {
    /// The entity that keeps the rest, or `None` for the terrain.
    pub source: Option<Entity>,
    /// The new entities.
    pub pieces: Vec<Piece>,
}

impl VolumeSplitEvent {
    /// For a client, which is told of its server's splits.
    #[doc(hidden)]
    pub fn new(source: Option<Entity>, pieces: impl IntoIterator<Item = (Entity, VoxelPos)>) -> Self {
        Self { source, pieces: pieces.into_iter().map(|(entity, offset)| Piece { entity, offset }).collect() }
    }
}

/// One piece of a [`VolumeSplitEvent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Piece {
    /// Its entity.
    pub entity: Entity,
    /// The cell of the source that became its cell (0, 0, 0).
    pub offset: VoxelPos,
}

/// A piece came loose that gets no body: it is under [`DebrisLimits::min_voxels`], or has only passable blocks.
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CrumbEvent {
    /// The entity that it came from, or `None` for the terrain.
    pub source: Option<Entity>,
    /// Its voxels.
    pub volume: VoxelVolume,
    /// Where its cell (0, 0, 0) starts.
    pub position: WorldPos,
    /// How it is turned.
    pub rotation: Quat,
    /// How its middle moved.
    pub velocity: Velocity,
}

/// An entity was despawned, because edits emptied its volume or because it was the oldest of too much [`Debris`].
#[derive(Message, Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VolumeGoneEvent {
    /// The entity, which no longer exists.
    pub entity: Entity,
    /// The voxels that it still had. There are none if it was emptied.
    pub volume: VoxelVolume,
    /// Where it was.
    pub position: WorldPos,
    /// How it was turned.
    pub rotation: Quat,
}

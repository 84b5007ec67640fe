//! What a volume may be, and what is said of one that is not.

use glam::{I64Vec3, IVec3, UVec3};

use super::VoxelVolume;
use super::tree::PART_RANGE;
use crate::grid::{CHUNK_SIZE, ChunkCoord, EditFault, VoxelEdit};

const SMALLEST: f32 = 0.01;
const LARGEST: f32 = 10.0;
pub(super) const MOST_PARTS: u32 = 1 << 18;

/// Why a volume, or a change to one, was refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidVolume {
    /// Its voxels are too small or too large. It holds their size.
    #[error("a voxel size of {0} m is outside {SMALLEST} to {LARGEST} m")]
    VoxelSize(f32),
    /// A cell would lie outside -32,768 to 32,767.
    #[error("a volume's cells must lie within -32,768 to 32,767")]
    OutOfRange,
    /// It would have more than 262,144 parts, or an edit that builds spans more.
    #[error("a volume may span at most {MOST_PARTS} parts of 32³ cells")]
    TooManyParts,
    /// An edit would take a body further from its entity's position than it may reach. It holds that limit, in metres.
    #[error("the body would reach more than {0} m from its position")]
    OutOfReach(f32),
    /// A sphere's radius is negative or not finite.
    #[error("a sphere needs a finite radius that is not negative")]
    InvalidRadius,
    /// The terrain that it was to be made from is not loaded yet.
    #[error("chunk {0} is not loaded yet")]
    PendingChunk(ChunkCoord),
    /// The place where it was to be stamped is outside the world, or its rotation is none.
    #[error("the volume's position is outside the world, or its rotation is not one")]
    InvalidPose,
    /// The entity that an edit was for is gone, or has no volume.
    #[error("the entity has no VoxelVolume")]
    Missing,
}

impl From<(VoxelEdit, EditFault)> for InvalidVolume {
    fn from((_, fault): (VoxelEdit, EditFault)) -> Self {
        match fault {
            EditFault::InvalidRadius => Self::InvalidRadius,
            EditFault::OutOfRange => Self::OutOfRange,
            EditFault::TooLarge { .. } => Self::TooManyParts,
        }
    }
}

impl VoxelVolume {
    /// The least and the most that a voxel may measure, in metres.
    pub const VOXEL_SIZES: std::ops::RangeInclusive<f32> = SMALLEST..=LARGEST;

    /// Whether it is fit to be a body. Physics asks this too, and reports the answer as an event.
    ///
    /// # Errors
    /// If its voxel size is out of range, or it was asked for at a size past the limits.
    pub fn check(&self) -> Result<(), InvalidVolume> {
        match self.oversized {
            _ if !Self::VOXEL_SIZES.contains(&self.voxel_size) => Err(InvalidVolume::VoxelSize(self.voxel_size)),
            true => Err(InvalidVolume::TooManyParts),
            false => Ok(()),
        }
    }
}

pub(super) fn part_index(coord: ChunkCoord) -> Result<IVec3, InvalidVolume> {
    let (at, range) = (I64Vec3::new(coord.x, coord.y, coord.z), i64::from(PART_RANGE));
    (at.min_element() >= -range && at.max_element() < range).then(|| at.as_ivec3()).ok_or(InvalidVolume::OutOfRange)
}

/// The parts along each axis of a box of cells that starts at zero, if a volume may fill it.
pub(super) fn parts_across(size: UVec3) -> Option<UVec3> {
    let across = size.map(|cells| cells.div_ceil(CHUNK_SIZE));
    (across.max_element() <= PART_RANGE as u32 && across.element_product() <= MOST_PARTS).then_some(across)
}

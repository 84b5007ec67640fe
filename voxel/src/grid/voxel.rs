//! A voxel's material and its six faces.

use glam::IVec3;
use serde::{Deserialize, Serialize};

/// A voxel's material. Zero is air, and [`Blocks`](crate::blocks::Blocks) says what the others are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Voxel(pub u16);

impl Voxel {
    /// Empty space.
    pub const AIR: Self = Self(0);

    /// Whether this is anything but air.
    #[inline]
    pub const fn is_solid(self) -> bool {
        self.0 != 0
    }
}

/// A side of a voxel or of a chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Face {
    /// Towards lower x.
    NegX,
    /// Towards higher x.
    PosX,
    /// Down.
    NegY,
    /// Up.
    PosY,
    /// Towards lower z.
    NegZ,
    /// Towards higher z.
    PosZ,
}

impl Face {
    /// All six, such that `Face::ALL[face as usize] == face`.
    pub const ALL: [Face; 6] = [Self::NegX, Self::PosX, Self::NegY, Self::PosY, Self::NegZ, Self::PosZ];

    /// The unit vector that points out of this face.
    #[inline]
    pub const fn normal(self) -> IVec3 {
        [IVec3::NEG_X, IVec3::X, IVec3::NEG_Y, IVec3::Y, IVec3::NEG_Z, IVec3::Z][self as usize]
    }

    /// The face on the other side.
    #[inline]
    pub const fn opposite(self) -> Face {
        Self::ALL[self as usize ^ 1]
    }
}

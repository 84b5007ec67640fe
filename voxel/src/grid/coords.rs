//! Positions in millimetres, in voxels and in chunks, and the conversions between them.

use std::fmt;

use esker_ecs::prelude::Component;
use glam::{DVec3, IVec3, UVec3};
use serde::{Deserialize, Serialize};

/// The length of a chunk's edge, in voxels.
pub const CHUNK_SIZE: u32 = 32;

const CHUNK_SHIFT: u32 = CHUNK_SIZE.ilog2();
const MM_PER_METER: i128 = 1000;

/// A position in the world, in millimetres, with y up.
///
/// It is as precise far from zero as near it. Subtract first, then convert:
///
/// ```
/// # use esker_voxel::prelude::*;
/// let far = WorldPos::from_meters(1e15, 0.0, 0.0);
/// let beside = far.offset_by(DVec3::new(0.001, 0.0, 0.0));
/// assert_eq!(beside.offset_from(far), Some(DVec3::new(0.001, 0.0, 0.0)));
/// assert_eq!((beside - far).x, 0.001f32);
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorldPos {
    /// Millimetres along x.
    #[serde(deserialize_with = "super::wide::coordinate")]
    pub x: i128,
    /// Millimetres along y, which is up.
    #[serde(deserialize_with = "super::wide::coordinate")]
    pub y: i128,
    /// Millimetres along z.
    #[serde(deserialize_with = "super::wide::coordinate")]
    pub z: i128,
}

impl WorldPos {
    /// The world's zero.
    pub const ZERO: Self = Self::new(0, 0, 0);

    /// A position from millimetres.
    #[inline]
    pub const fn new(x: i128, y: i128, z: i128) -> Self {
        Self { x, y, z }
    }

    /// A position from metres, rounded to the nearest millimetre.
    ///
    /// NaN, infinity and values out of range give a position that is not [valid](Self::is_valid).
    #[inline]
    pub fn from_meters(x: f64, y: f64, z: f64) -> Self {
        Self::ZERO.offset_by(DVec3::new(x, y, z))
    }

    /// Whether the position lies in a [`VoxelPos`], that is, within about 9.2 × 10¹⁸ m of zero.
    #[inline]
    pub fn is_valid(self) -> bool {
        const MIN: i128 = i64::MIN as i128 * MM_PER_METER;
        const END: i128 = (i64::MAX as i128 + 1) * MM_PER_METER;
        (MIN..END).contains(&self.x) && (MIN..END).contains(&self.y) && (MIN..END).contains(&self.z)
    }

    /// The position in metres. Beyond about 10¹² m an `f64` cannot hold the millimetres: use
    /// [`offset_from`](Self::offset_from) there.
    #[inline]
    pub fn to_meters(self) -> DVec3 {
        DVec3::new(meters(self.x), meters(self.y), meters(self.z))
    }

    /// This position minus `origin`, in metres, or `None` if the subtraction overflows.
    #[inline]
    pub fn offset_from(self, origin: WorldPos) -> Option<DVec3> {
        let difference =
            Self::new(self.x.checked_sub(origin.x)?, self.y.checked_sub(origin.y)?, self.z.checked_sub(origin.z)?);
        Some(difference.to_meters())
    }

    /// This position moved by `meters`, rounded to the nearest millimetre.
    ///
    /// An offset that is not finite, or that overflows, gives a position that is not
    /// [valid](Self::is_valid).
    #[inline]
    #[must_use]
    pub fn offset_by(self, meters: DVec3) -> WorldPos {
        let add = |mm: i128, meters: f64| {
            let sum = millimeters(meters).and_then(|offset| mm.checked_add(offset));
            sum.unwrap_or(if meters < 0.0 { i128::MIN } else { i128::MAX })
        };
        Self::new(add(self.x, meters.x), add(self.y, meters.y), add(self.z, meters.z))
    }

    /// The voxel that holds this position, or `None` if it is not [valid](Self::is_valid).
    #[inline]
    pub fn voxel(self) -> Option<VoxelPos> {
        let floor = |mm: i128| match i64::try_from(mm) {
            Ok(mm) => Some(mm.div_euclid(MM_PER_METER as i64)),
            Err(_) => i64::try_from(mm.div_euclid(MM_PER_METER)).ok(),
        };
        Some(VoxelPos::new(floor(self.x)?, floor(self.y)?, floor(self.z)?))
    }

    /// The chunk that holds this position, or `None` if it is not [valid](Self::is_valid).
    #[inline]
    pub fn chunk(self) -> Option<ChunkCoord> {
        self.voxel().map(VoxelPos::chunk)
    }
}

/// Conversions between `i128` and `f64` are library calls, so both directions try `i64` first.
#[inline]
fn meters(mm: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn far(mm: i128) -> f64 {
        (mm / MM_PER_METER) as f64 + (mm % MM_PER_METER) as f64 / 1000.0
    }
    const EXACT: i128 = 1 << f64::MANTISSA_DIGITS;
    if (-EXACT..EXACT).contains(&mm) { mm as i64 as f64 / 1000.0 } else { far(mm) }
}

/// Scales the whole metres as integers: `meters * 1000.0` would round far from zero.
#[inline]
fn millimeters(meters: f64) -> Option<i128> {
    #[cold]
    #[inline(never)]
    fn far(meters: f64) -> Option<i128> {
        meters.is_finite().then(|| (meters as i128).checked_mul(MM_PER_METER))?
    }
    if meters.abs() < 9e15 {
        let whole = meters as i64;
        let fraction = (meters - whole as f64) * 1000.0;
        Some(i128::from(whole * 1000 + (fraction + 0.5f64.copysign(fraction)) as i64))
    } else {
        far(meters)
    }
}

/// A voxel, named by the lowest corner of its 1 m cube.
///
/// ```
/// # use esker_voxel::{VoxelPos, WorldPos};
/// assert_eq!(VoxelPos::new(2, -1, 0).center(), WorldPos::from_meters(2.5, -0.5, 0.5));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VoxelPos {
    /// Metres along x.
    pub x: i64,
    /// Metres along y, which is up.
    pub y: i64,
    /// Metres along z.
    pub z: i64,
}

impl VoxelPos {
    /// The voxel whose lowest corner is at these metres.
    #[inline]
    pub const fn new(x: i64, y: i64, z: i64) -> Self {
        Self { x, y, z }
    }

    /// The chunk that holds this voxel. Negative coordinates round down.
    #[inline]
    pub const fn chunk(self) -> ChunkCoord {
        ChunkCoord::new(self.x >> CHUNK_SHIFT, self.y >> CHUNK_SHIFT, self.z >> CHUNK_SHIFT)
    }

    /// This voxel's cell within its chunk, each axis below [`CHUNK_SIZE`].
    #[inline]
    pub const fn local(self) -> UVec3 {
        const MASK: u32 = CHUNK_SIZE - 1;
        UVec3::new(self.x as u32 & MASK, self.y as u32 & MASK, self.z as u32 & MASK)
    }

    /// The voxel's lowest corner.
    #[inline]
    pub const fn corner(self) -> WorldPos {
        WorldPos::new(self.x as i128 * MM_PER_METER, self.y as i128 * MM_PER_METER, self.z as i128 * MM_PER_METER)
    }

    /// The voxel's centre.
    #[inline]
    pub const fn center(self) -> WorldPos {
        const HALF: i128 = MM_PER_METER / 2;
        let corner = self.corner();
        WorldPos::new(corner.x + HALF, corner.y + HALF, corner.z + HALF)
    }

    /// The voxel `by` voxels away, or `None` past the end of the range.
    #[inline]
    pub fn checked_offset(self, by: IVec3) -> Option<VoxelPos> {
        Some(Self::new(
            self.x.checked_add(by.x.into())?,
            self.y.checked_add(by.y.into())?,
            self.z.checked_add(by.z.into())?,
        ))
    }
}

/// A chunk of 32³ voxels, counted in chunks from zero.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ChunkCoord {
    /// Chunks along x.
    pub x: i64,
    /// Chunks along y, which is up.
    pub y: i64,
    /// Chunks along z.
    pub z: i64,
}

impl ChunkCoord {
    /// The chunk whose lowest voxel is at 32 times these numbers.
    #[inline]
    pub const fn new(x: i64, y: i64, z: i64) -> Self {
        Self { x, y, z }
    }

    /// Whether the chunk's voxels fit in a [`VoxelPos`].
    #[inline]
    pub fn is_valid(self) -> bool {
        let range = i64::MIN >> CHUNK_SHIFT..=i64::MAX >> CHUNK_SHIFT;
        range.contains(&self.x) && range.contains(&self.y) && range.contains(&self.z)
    }

    /// The chunk's lowest corner.
    #[inline]
    pub const fn corner(self) -> WorldPos {
        const MM: i128 = CHUNK_SIZE as i128 * MM_PER_METER;
        WorldPos::new(self.x as i128 * MM, self.y as i128 * MM, self.z as i128 * MM)
    }

    /// The voxel at cell `local` of this chunk. It saturates if the chunk is not
    /// [valid](Self::is_valid).
    #[inline]
    pub const fn voxel(self, local: UVec3) -> VoxelPos {
        const fn axis(chunk: i64, cell: u32) -> i64 {
            chunk.saturating_mul(CHUNK_SIZE as i64).saturating_add(cell as i64)
        }
        VoxelPos::new(axis(self.x, local.x), axis(self.y, local.y), axis(self.z, local.z))
    }

    /// The chunk `by` chunks away, or `None` past the [valid](Self::is_valid) range.
    #[inline]
    pub fn checked_offset(self, by: IVec3) -> Option<ChunkCoord> {
        let moved = Self::new(
            self.x.checked_add(by.x.into())?,
            self.y.checked_add(by.y.into())?,
            self.z.checked_add(by.z.into())?,
        );
        moved.is_valid().then_some(moved)
    }
}

impl fmt::Display for VoxelPos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

impl fmt::Display for ChunkCoord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

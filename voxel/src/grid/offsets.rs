//! Adds offsets to positions with `+` and `-`, and gives the offset between two.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use glam::{DVec3, IVec3, Vec3};

use super::{VoxelPos, WorldPos};

macro_rules! offsets {
    ($(#[$doc:meta])* $position:ty, $offset:ty, $apply:ident) => {
        $(#[$doc])*
        impl Add<$offset> for $position {
            type Output = Self;

            #[inline]
            fn add(self, offset: $offset) -> Self {
                $apply(self, offset, 1i8)
            }
        }

        $(#[$doc])*
        impl Sub<$offset> for $position {
            type Output = Self;

            #[inline]
            fn sub(self, offset: $offset) -> Self {
                $apply(self, offset, -1i8)
            }
        }

        impl AddAssign<$offset> for $position {
            fn add_assign(&mut self, offset: $offset) {
                *self = *self + offset;
            }
        }

        impl SubAssign<$offset> for $position {
            fn sub_assign(&mut self, offset: $offset) {
                *self = *self - offset;
            }
        }
    };
}

fn by_cells(at: VoxelPos, by: IVec3, sign: i8) -> VoxelPos {
    let along = |at: i64, by: i32| at.saturating_add(i64::from(by) * i64::from(sign));
    VoxelPos::new(along(at.x, by.x), along(at.y, by.y), along(at.z, by.z))
}

fn by_metres(at: WorldPos, by: impl Into<DVec3>, sign: i8) -> WorldPos {
    at.offset_by(by.into() * f64::from(sign))
}

offsets! {
    /// Stops at the edge of the world. [`VoxelPos::checked_offset`] tells of that instead.
    VoxelPos, IVec3, by_cells
}

offsets! {
    /// In metres, as [`WorldPos::offset_by`].
    WorldPos, DVec3, by_metres
}

offsets! {
    /// In metres, as [`WorldPos::offset_by`].
    WorldPos, Vec3, by_metres
}

/// The vector from the second position to the first, in metres. It is exact to the millimetre up to 8 km, anywhere in the
/// world. [`WorldPos::offset_from`] gives an `f64` vector.
///
/// ```
/// # use esker_voxel::prelude::*;
/// let mob = WorldPos::from_meters(1e15, 0.0, 0.0);
/// let player = mob + Vec3::new(3.0, 0.0, 4.0);
/// assert_eq!((player - mob).length(), 5.0);
/// assert!((WorldPos::new(i128::MIN, 0, 0) - mob).x < -1e35, "even a position that is not valid gives a direction");
/// ```
impl Sub for WorldPos {
    type Output = Vec3;

    #[inline]
    fn sub(self, from: Self) -> Vec3 {
        self.offset_from(from).unwrap_or_else(|| self.to_meters() - from.to_meters()).as_vec3()
    }
}

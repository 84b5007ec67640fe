//! An edit's shape, and the rows of each chunk that it covers.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::chunk::ChunkVoxelData;
use super::coords::{CHUNK_SIZE, ChunkCoord, VoxelPos};
use super::rows::span;
use super::voxel::Voxel;

const LAST_CELL: i64 = CHUNK_SIZE as i64 - 1;

/// A change to the terrain: one material, written to a voxel, a box or a sphere.
///
/// Queue it in [`VoxelEdits`](crate::VoxelEdits). It creates chunks where it builds in empty
/// space, and touches no chunk that it does not change.
///
/// ```
/// # use esker_voxel::{Voxel, VoxelEdit, VoxelPos};
/// let floor = VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)); // both corners included
/// let crater = VoxelEdit::sphere(VoxelPos::new(0, 0, 0), 3.0, Voxel::AIR);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct VoxelEdit {
    pub(crate) shape: Shape,
    pub(crate) voxel: Voxel,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shape {
    /// Two opposite corners, inclusive, in any order.
    Box(VoxelPos, VoxelPos),
    Sphere {
        center: VoxelPos,
        radius: f32,
    },
}

/// Why an edit covers nothing.
#[derive(Clone, Copy)]
pub(crate) enum EditFault {
    InvalidRadius,
    OutOfRange,
    TooLarge { chunks: u64 },
}

impl VoxelEdit {
    /// Writes one voxel.
    pub const fn set(pos: VoxelPos, voxel: Voxel) -> Self {
        Self::fill(pos, pos, voxel)
    }

    /// Fills the box with opposite corners `a` and `b`, both included, in any order.
    pub const fn fill(a: VoxelPos, b: VoxelPos, voxel: Voxel) -> Self {
        Self { shape: Shape::Box(a, b), voxel }
    }

    /// Fills each voxel whose centre is at most `radius` metres from the centre of `center`.
    pub const fn sphere(center: VoxelPos, radius: f32, voxel: Voxel) -> Self {
        Self { shape: Shape::Sphere { center, radius }, voxel }
    }

    /// What the edit covers, if it is well formed and spans at most `limit` chunks.
    pub(crate) fn region(self, limit: u64) -> Result<Region, EditFault> {
        let region = match self.shape {
            Shape::Box(a, b) => Region {
                min: [a.x.min(b.x), a.y.min(b.y), a.z.min(b.z)],
                max: [a.x.max(b.x), a.y.max(b.y), a.z.max(b.z)],
                ball: None,
            },
            Shape::Sphere { center, radius } => {
                if !(radius.is_finite() && radius >= 0.0) {
                    return Err(EditFault::InvalidRadius);
                }
                // Its square must fit in an `i64`, whatever the limit.
                if radius > 1e9 {
                    return Err(EditFault::TooLarge { chunks: u64::MAX });
                }
                let corner = |sign: i32| {
                    let corner = center.checked_offset(glam::IVec3::splat(sign * radius as i32));
                    corner.map(axes).ok_or(EditFault::OutOfRange)
                };
                let ball =
                    Ball { center: axes(center), radius_squared: (f64::from(radius) * f64::from(radius)) as i64 };
                Region { min: corner(-1)?, max: corner(1)?, ball: Some(ball) }
            }
        };
        let [first, last] = region.chunk_bounds();
        let chunks = [last.x - first.x, last.y - first.y, last.z - first.z]
            .into_iter()
            .fold(1u64, |count, extent| count.saturating_mul(extent as u64 + 1));
        if chunks > limit {
            return Err(EditFault::TooLarge { chunks });
        }
        Ok(region)
    }
}

impl fmt::Display for VoxelEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shape {
            Shape::Box(a, b) => write!(f, "the fill from {a} to {b}"),
            Shape::Sphere { center, radius } => {
                write!(f, "the sphere of radius {radius} at {center}")
            }
        }
    }
}

fn axes(pos: VoxelPos) -> [i64; 3] {
    [pos.x, pos.y, pos.z]
}

/// The voxels of a box, or those of them that lie in a ball.
pub(crate) struct Region {
    min: [i64; 3],
    max: [i64; 3],
    ball: Option<Ball>,
}

#[derive(Clone, Copy)]
struct Ball {
    center: [i64; 3],
    radius_squared: i64,
}

/// The part of a region in one chunk, in that chunk's cells.
pub(crate) struct Patch(Region);

impl Region {
    /// The lowest and the highest voxel of the box round it.
    pub(crate) fn bounds(&self) -> [VoxelPos; 2] {
        [self.min, self.max].map(|[x, y, z]| VoxelPos::new(x, y, z))
    }

    fn chunk_bounds(&self) -> [ChunkCoord; 2] {
        self.bounds().map(VoxelPos::chunk)
    }

    /// Each chunk that holds part of the region, in coordinate order.
    pub(crate) fn patches(&self) -> impl Iterator<Item = (ChunkCoord, Patch)> + '_ {
        let [first, last] = self.chunk_bounds();
        (first.x..=last.x)
            .flat_map(move |x| (first.y..=last.y).map(move |y| (x, y)))
            .flat_map(move |(x, y)| (first.z..=last.z).map(move |z| ChunkCoord::new(x, y, z)))
            .filter_map(|coord| Some((coord, self.patch(coord)?)))
    }

    pub(crate) fn patch(&self, coord: ChunkCoord) -> Option<Patch> {
        let corner = axes(coord.voxel(glam::UVec3::ZERO));
        let local = |pos: [i64; 3]| std::array::from_fn(|axis| pos[axis].saturating_sub(corner[axis]));
        let min = local(self.min).map(|cell: i64| cell.max(0));
        let max = local(self.max).map(|cell: i64| cell.min(LAST_CELL));
        if (0..3).any(|axis| min[axis] > max[axis]) {
            return None;
        }
        let ball = self.ball.map(|ball| Ball { center: local(ball.center), ..ball });
        let touches = ball.is_none_or(|ball| ball.holds(|center| center.clamp(0, LAST_CELL)));
        touches.then_some(Patch(Region { min, max, ball }))
    }
}

impl Ball {
    /// Whether it holds the cell that `pick` chooses, axis by axis, from the centre.
    fn holds(self, pick: impl Fn(i64) -> i64) -> bool {
        self.center.iter().map(|&center| (pick(center) - center).pow(2)).sum::<i64>() <= self.radius_squared
    }
}

impl Patch {
    /// Whether writing `voxel` would change `data`.
    pub(crate) fn changes(&self, data: &ChunkVoxelData, voxel: Voxel) -> bool {
        if let Some(all) = data.as_uniform() {
            return all != voxel;
        }
        let holding = data.cells_holding(voxel);
        self.rows().any(|(row, cells)| cells & !holding(row) != 0)
    }

    pub(crate) fn write(&self, data: &mut ChunkVoxelData, voxel: Voxel) {
        let Region { min, max, ball } = self.0;
        let farthest = |center| if 2 * center < LAST_CELL { LAST_CELL } else { 0 };
        if min == [0; 3] && max == [LAST_CELL; 3] && ball.is_none_or(|ball| ball.holds(farthest)) {
            *data = ChunkVoxelData::uniform(voxel);
        } else {
            data.write_rows(self.rows(), voxel);
        }
    }

    /// The lowest and the highest cell of the box round it.
    pub(super) fn bounds(&self) -> [glam::UVec3; 2] {
        [self.0.min, self.0.max].map(|cell| glam::I64Vec3::from(cell).as_uvec3())
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = (usize, u32)> {
        let Region { min, max, ball } = self.0;
        let rows = (min[2]..max[2] + 1).flat_map(move |z| (min[1]..max[1] + 1).map(move |y| (y, z)));
        rows.filter_map(move |(y, z)| {
            let (mut first, mut last) = (min[0], max[0]);
            if let Some(Ball { center, radius_squared }) = ball {
                let left = radius_squared - (y - center[1]).pow(2) - (z - center[2]).pow(2);
                let reach = left.checked_isqrt()?;
                (first, last) = (first.max(center[0] - reach), last.min(center[0] + reach));
            }
            (first <= last).then(|| ((y + 32 * z) as usize, span(first as u32, last as u32)))
        })
    }
}

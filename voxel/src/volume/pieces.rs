//! Moves voxels between a volume and another grid.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3, I64Vec3, Quat};

use super::{InvalidVolume, VoxelVolume};
use crate::grid::{BlockEdit, CellSet, ChunkBuilder, ChunkCoord, ChunkVoxelData, Stamp, Voxel, VoxelPos, WorldPos};

impl VoxelVolume {
    /// A copy of some cells of a grid, whose cell `origin` becomes (0, 0, 0). `source` gives the grid's parts.
    #[doc(hidden)]
    pub fn gather(
        voxel_size: f32,
        cells: &CellSet,
        origin: VoxelPos,
        source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>,
    ) -> Result<Self, InvalidVolume> {
        let mut parts: BTreeMap<ChunkCoord, Box<ChunkBuilder>> = BTreeMap::new();
        for (coord, rows) in cells.chunks() {
            let (from, corner) = (source(coord).unwrap_or_default(), coord.voxel(glam::UVec3::ZERO));
            let shift = I64Vec3::new(corner.x - origin.x, corner.y - origin.y, corner.z - origin.z);
            for (row, cells) in rows {
                let start = VoxelPos::new(shift.x, shift.y + row as i64 % 32, shift.z + row as i64 / 32);
                let (first, at) = (start.chunk(), start.local());
                for (material, cells) in from.materials_in(row, cells) {
                    // A row that is moved along x lands in two parts.
                    let wide = u64::from(cells) << at.x;
                    for (x, cells) in [(first.x, wide as u32), (first.x + 1, (wide >> 32) as u32)] {
                        if cells != 0 {
                            let part = parts.entry(ChunkCoord { x, ..first });
                            let part = part.or_insert_with(|| Box::new(ChunkBuilder::new()));
                            part.put((at.y + 32 * at.z) as usize, cells, material);
                        }
                    }
                }
            }
        }
        let mut volume = Self::new(voxel_size);
        parts.into_iter().try_for_each(|(coord, part)| volume.set_part(coord, part.finish()))?;
        Ok(volume)
    }

    /// Turns some cells into air.
    #[doc(hidden)]
    pub fn erase(&mut self, cells: &CellSet) {
        for (coord, rows) in cells.chunks() {
            if let Some(mut part) = self.part(coord).cloned() {
                part.write_rows(rows, Voxel::AIR);
                self.set_part(coord, part).expect("the part is there already");
            }
        }
    }

    /// An edit that writes the volume into the terrain where it is, if its entity has this position and rotation.
    ///
    /// It is first turned about its middle, to the nearest rotation that lines up with the terrain. Each cell of the
    /// terrain then takes the voxel at its centre, so a volume of 1 m voxels keeps every one. Its air changes nothing.
    ///
    /// # Errors
    /// If the volume or the pose is not valid, or the edit would span more than a [`Stamp`] may.
    pub fn stamp(&self, position: WorldPos, rotation: Quat) -> Result<BlockEdit, InvalidVolume> {
        self.check()?;
        let base = position.voxel().filter(|_| (0.5..2.0).contains(&rotation.length()));
        let base = base.ok_or(InvalidVolume::InvalidPose)?;
        let (rotation, size) = (rotation.as_dquat().normalize(), f64::from(self.voxel_size));
        let (low, high) = self.corners();
        let (middle, upright) = (low.midpoint(high).as_dvec3(), nearest_upright(DMat3::from_quat(rotation)));
        let across = ((upright * (high - low).as_dvec3()).abs() - 1e-3).ceil().max(DVec3::ONE);
        let within = position.offset_from(base.corner()).ok_or(InvalidVolume::InvalidPose)?;
        let first = (within + rotation * middle - across / 2.0).round();
        let voxel_at = |cell: glam::UVec3| {
            let own = (upright.transpose() * (cell.as_dvec3() + 0.5 - across / 2.0) + middle) / size;
            self.get(VoxelPos::default() + own.floor().as_ivec3())
        };
        let stamp = Stamp::from_fn(across.as_uvec3(), voxel_at).map_err(|_| InvalidVolume::TooManyParts)?;
        Ok(BlockEdit::stamp(base.checked_offset(first.as_ivec3()).ok_or(InvalidVolume::InvalidPose)?, &stamp))
    }
}

/// The nearest of the 24 rotations that take axes to axes.
fn nearest_upright(rotation: DMat3) -> DMat3 {
    let axes = || DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    let pairs = axes().flat_map(|x| axes().filter(move |y| x.dot(*y) == 0.0).map(move |y| (x, y)));
    let likeness = |other: &DMat3| (0..3).map(|axis| other.col(axis).dot(rotation.col(axis))).sum::<f64>();
    let all = pairs.map(|(x, y)| DMat3::from_cols(x, y, x.cross(y)));
    all.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).expect("there are 24")
}

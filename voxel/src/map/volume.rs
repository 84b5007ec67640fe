//! A whole map as one volume.

use super::data::MapData;
use crate::volume::{InvalidVolume, VoxelVolume};

impl VoxelVolume {
    /// A map's voxels at another size, each in the cell that it has in the map. The two share their storage.
    ///
    /// # Errors
    /// If the size is out of range, or the map reaches past a volume's limits.
    pub fn from_map(voxel_size: f32, map: &MapData) -> Result<Self, InvalidVolume> {
        let mut volume = Self::new(voxel_size);
        volume.check()?;
        map.chunks().iter().try_for_each(|(coord, chunk)| volume.set_part(*coord, chunk.clone()))?;
        Ok(volume)
    }
}

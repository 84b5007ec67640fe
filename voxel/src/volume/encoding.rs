//! A volume for serde: its voxel size, and each part with its coordinate.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::VoxelVolume;
use crate::grid::{ChunkCoord, ChunkVoxelData};

#[derive(Serialize, Deserialize)]
#[serde(rename = "VoxelVolume")]
struct Stored {
    voxel_size: f32,
    oversized: bool,
    parts: Vec<([i64; 3], ChunkVoxelData)>,
}

impl Serialize for VoxelVolume {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parts = self.parts().map(|(at, part)| ([at.x, at.y, at.z], part.clone())).collect();
        Stored { voxel_size: self.voxel_size, oversized: self.oversized, parts }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for VoxelVolume {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored { voxel_size, oversized, parts } = Stored::deserialize(deserializer)?;
        let mut volume = Self { oversized, ..Self::new(voxel_size) };
        for ([x, y, z], part) in parts {
            volume.set_part(ChunkCoord::new(x, y, z), part).map_err(de::Error::custom)?;
        }
        Ok(volume)
    }
}

//! A chunk's canonical bytes and its content hash, both made from its runs of equal voxels.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::builder::ChunkBuilder;
use super::chunk::{ChunkVoxelData, Repr};
use super::hash::StableHash;
use super::rows::{CELLS, ROWS, span};
use super::voxel::Voxel;

const VERSION: u8 = 1;

/// Why bytes are not a chunk.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChunkDecodeError {
    /// The first byte names an encoding that this release does not read.
    #[error("the chunk is encoded in version {0}, and this release reads version {VERSION}")]
    UnknownVersion(u8),
    /// The bytes end before the last voxel.
    #[error("the chunk's bytes end before its last voxel")]
    Truncated,
    /// The bytes are not what [`ChunkVoxelData::to_bytes`] writes.
    #[error("the chunk's bytes are damaged: {0}")]
    Damaged(&'static str),
}

impl ChunkVoxelData {
    /// The voxels as bytes. Equal chunks give equal bytes, however they were made.
    ///
    /// The first byte is the version, 1. Then come the longest runs of equal voxels, with x
    /// changing fastest, then y. A run is its length less one, then its material, both in
    /// unsigned LEB128.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![VERSION];
        self.for_each_run(|length, voxel| {
            for mut number in [length - 1, u32::from(voxel.0)] {
                while number >= 0x80 {
                    bytes.push(number as u8 | 0x80);
                    number >>= 7;
                }
                bytes.push(number as u8);
            }
        });
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// For any bytes that `to_bytes` cannot have written.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ChunkDecodeError> {
        use ChunkDecodeError::{Damaged, Truncated, UnknownVersion};
        let (&version, mut bytes) = bytes.split_first().ok_or(Truncated)?;
        if version != VERSION {
            return Err(UnknownVersion(version));
        }
        let mut builder = ChunkBuilder::new();
        let (mut cell, mut previous) = (0, None);
        while cell < CELLS {
            let last = cell + u32::from(read_number(&mut bytes)?);
            let voxel = Voxel(read_number(&mut bytes)?);
            if last >= CELLS {
                return Err(Damaged("a run ends outside the chunk"));
            }
            if previous.replace(voxel) == Some(voxel) {
                return Err(Damaged("two runs in a row have one material"));
            }
            while cell <= last {
                let end = last.min(cell | 31);
                builder.put(cell as usize / 32, span(cell % 32, end % 32), voxel);
                cell = end + 1;
            }
        }
        if !bytes.is_empty() {
            return Err(Damaged("bytes follow the last voxel"));
        }
        Ok(builder.finish())
    }

    /// A hash of the voxels that is the same in every process, on every platform and in every
    /// release. It is remembered until the next write.
    pub fn content_hash(&self) -> u64 {
        let compute = || {
            let mut hash = StableHash::new();
            self.for_each_run(|length, voxel| {
                hash = hash.with(u64::from(length) << 16 | u64::from(voxel.0));
            });
            hash.finish()
        };
        match &self.0 {
            Repr::Uniform(_) => compute(),
            Repr::Mixed(planes) => *planes.hash.get_or_init(compute),
        }
    }

    fn for_each_run(&self, mut visit: impl FnMut(u32, Voxel)) {
        if let Some(voxel) = self.as_uniform() {
            return visit(CELLS, voxel);
        }
        let (mut length, mut current) = (0, self.material_cells(0, 0).0);
        for row in 0..ROWS {
            let mut x = 0;
            while x < 32 {
                let (voxel, cells) = self.material_cells(row, x);
                if voxel != current {
                    visit(length, current);
                    (length, current) = (0, voxel);
                }
                let run = (cells >> x).trailing_ones();
                length += run;
                x += run;
            }
        }
        visit(length, current);
    }
}

fn read_number(bytes: &mut &[u8]) -> Result<u16, ChunkDecodeError> {
    const TOO_LARGE: ChunkDecodeError = ChunkDecodeError::Damaged("a number is too large");
    let mut number = 0u32;
    for shift in [0, 7, 14] {
        let byte = *bytes.split_off_first().ok_or(ChunkDecodeError::Truncated)?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte == 0 && shift > 0 {
            return Err(ChunkDecodeError::Damaged("a number is padded"));
        }
        if byte < 0x80 {
            return u16::try_from(number).map_err(|_| TOO_LARGE);
        }
    }
    Err(TOO_LARGE)
}

impl Serialize for ChunkVoxelData {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_bytes().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ChunkVoxelData {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

//! How large a map file may be, and the count that is held against that.

use ahash::AHashSet;
use serde::{Deserialize, Serialize};

use super::error::{MapFileError, MapFileErrorKind};
use crate::grid::ChunkCoord;

/// The most that a map file may ask for. A file past a limit is refused before its chunks are
/// allocated.
///
/// ```
/// # use esker_voxel::map::MapLimits;
/// let mut limits = MapLimits::default();
/// limits.voxels = 1_000_000;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MapLimits {
    /// Bytes in the map, its tilesets and its templates together. The default is 1.25 GiB.
    pub file_bytes: u64,
    /// Solid voxels. Where models or layers overlap, each counts. The default is 2²⁹ (536 million).
    pub voxels: u64,
    /// Chunks that hold a solid voxel. The default is 262,144.
    pub chunks: u64,
    /// Models placed by a `.vox` scene, or spawns in a Tiled map. The default is 1,048,576.
    pub instances: u64,
    /// Groups within groups. The default is 128.
    pub nesting: u64,
    /// Bytes that all compressed tile layers expand to, at four a cell. The default is 1 GiB.
    pub decompressed_bytes: u64,
}

impl Default for MapLimits {
    fn default() -> Self {
        Self {
            file_bytes: 5 << 28,
            voxels: 1 << 29,
            chunks: 1 << 18,
            instances: 1 << 20,
            nesting: 128,
            decompressed_bytes: 1 << 30,
        }
    }
}

/// One field of [`MapLimits`].
#[derive(Clone, Copy)]
pub(super) enum Limit {
    FileBytes,
    Voxels,
    Chunks,
    Instances,
    Nesting,
    DecompressedBytes,
}

impl MapLimits {
    crate::setters::setters!(file_bytes: u64, voxels: u64, chunks: u64, instances: u64, nesting: u64, decompressed_bytes: u64);

    pub(super) fn check(&self, limit: Limit, amount: u64) -> Result<(), MapFileError> {
        let (most, field, unit) = match limit {
            Limit::FileBytes => (self.file_bytes, "file_bytes", "bytes"),
            Limit::Voxels => (self.voxels, "voxels", "solid voxels"),
            Limit::Chunks => (self.chunks, "chunks", "chunks"),
            Limit::Instances => (self.instances, "instances", "instances"),
            Limit::Nesting => (self.nesting, "nesting", "levels of nesting"),
            Limit::DecompressedBytes => (self.decompressed_bytes, "decompressed_bytes", "bytes of decompressed tiles"),
        };
        if amount <= most {
            return Ok(());
        }
        let cause = format!("the map has at least {amount} {unit}, past the limit of {most} (MapLimits::{field})");
        Err(MapFileError::new(MapFileErrorKind::TooLarge, cause))
    }
}

/// Counts the distinct chunks that a map touches without allocating them.
pub(super) struct ChunkCensus<'a> {
    limits: &'a MapLimits,
    seen: AHashSet<ChunkCoord>,
    last: Option<ChunkCoord>,
}

impl<'a> ChunkCensus<'a> {
    pub fn new(limits: &'a MapLimits) -> Self {
        Self { limits, seen: AHashSet::new(), last: None }
    }

    #[inline]
    pub fn touch(&mut self, coord: ChunkCoord) -> Result<(), MapFileError> {
        if self.last.replace(coord) != Some(coord) && self.seen.insert(coord) {
            self.limits.check(Limit::Chunks, self.seen.len() as u64)?;
        }
        Ok(())
    }
}

/// How many chunks a run of `length` voxels from `start` crosses on one axis.
pub(super) fn chunks_crossed(start: i64, length: u64) -> u64 {
    if length == 0 { 0 } else { (start.rem_euclid(32) as u64 + length).div_ceil(32) }
}

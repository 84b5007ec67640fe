//! Counts the bytes that a server has made a client hold, and those that it has made it unpack.

use esker_physics::prelude::ChunkVoxelData;

use crate::error::{Heard, over_limit};

/// What an entry costs beside its content.
pub(super) const OVERHEAD: usize = 256;

/// What a chunk or a part of a volume costs.
pub(super) fn voxel_cost(voxels: &ChunkVoxelData) -> usize {
    voxels.heap_bytes() + 4 * OVERHEAD
}

pub(super) struct Memory {
    used: usize,
    limit: usize,
    work: usize,
}

impl Memory {
    pub fn new(limit: usize, used: usize) -> Self {
        Self { used, limit, work: 0 }
    }

    pub fn replace(&mut self, old: usize, new: usize) -> Heard {
        (self.used, self.work) = (self.used - old + new, self.work + new);
        if self.used > self.limit {
            return Err(over_limit(format!(
                "the server sent more than the {} bytes that the client holds",
                self.limit
            )));
        }
        Ok(())
    }

    pub fn free(&mut self, bytes: usize) {
        self.used -= bytes;
    }

    /// The bytes that have been taken in, in all.
    pub fn work(&self) -> usize {
        self.work
    }
}

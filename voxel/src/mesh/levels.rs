//! The level of detail that each chunk is drawn in, by its distance from the camera.

use std::sync::Arc;

use ahash::AHashMap;

use super::detail::MeshVoxels;
use crate::grid::{CHUNK_SIZE, ChunkCoord, WorldPos};

/// How far the camera strays, in metres, before the levels follow it.
const SLACK: f64 = 16.0;
/// The coarsest level that distance gives. Beyond it the chunks' own borders make most of the quads.
const FARTHEST_LEVEL: f64 = 3.0;

#[derive(Clone, Default)]
pub(super) struct Levels {
    /// Where the levels are measured from, and how far full detail reaches.
    focus: Option<(WorldPos, u32)>,
    /// The chunks that are not drawn in full detail.
    coarse: Arc<AHashMap<ChunkCoord, MeshVoxels>>,
}

impl Levels {
    /// Tells whether any chunk's level may have changed.
    pub fn follow(&mut self, wanted: Option<(WorldPos, u32)>) -> bool {
        let near = |(old, new): ((WorldPos, u32), (WorldPos, u32))| {
            old.1 == new.1 && old.0.offset_from(new.0).is_some_and(|offset| offset.length() <= SLACK)
        };
        let moved = self.focus != wanted && !self.focus.zip(wanted).is_some_and(near);
        if moved {
            self.focus = wanted;
        }
        moved
    }

    pub fn wanted(&self, coord: ChunkCoord) -> u8 {
        let Some((center, reach)) = self.focus else { return 0 };
        let half = f64::from(CHUNK_SIZE) / 2.0;
        let gaps = coord.corner().offset_from(center).map(|low| ((low + half).abs() - half).max(glam::DVec3::ZERO));
        let distance = gaps.map_or(f64::MAX, |gaps| gaps.length());
        (distance / f64::from(reach.max(1))).log2().ceil().clamp(0.0, FARTHEST_LEVEL) as u8
    }

    pub fn coarse(&self, coord: ChunkCoord) -> Option<&MeshVoxels> {
        self.coarse.get(&coord)
    }

    pub fn current(&self, coord: ChunkCoord) -> u8 {
        self.coarse(coord).map_or(0, |chunk| chunk.level)
    }

    pub fn set(&mut self, coord: ChunkCoord, drawn: Option<&MeshVoxels>) {
        match drawn.filter(|drawn| drawn.level > 0) {
            Some(drawn) => _ = Arc::make_mut(&mut self.coarse).insert(coord, drawn.clone()),
            None if self.coarse.contains_key(&coord) => _ = Arc::make_mut(&mut self.coarse).remove(&coord),
            None => {}
        }
    }
}

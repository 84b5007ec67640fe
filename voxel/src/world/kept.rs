//! The edits to chunks that are not loaded: compressed in memory, or paged out to a save.

use super::residency::Streaming;
use super::saved::{Content, SavedChunk, coord_at, place_of};
use super::sky::BuiltSky;
use super::territory::Territory;
use crate::grid::{BlockEdit, ChunkCoord, ChunkVoxelData};
use crate::paging::Overlay;

#[derive(Clone, Default)]
pub(crate) struct Kept {
    /// Where a chunk is loaded or the active map has one, an entry says only that the save's record is out of date.
    pub records: Overlay<SavedChunk>,
    /// Exact where no chunk is loaded. Elsewhere it has at least the edited chunks that would be streamed.
    pub sky: BuiltSky,
    /// The version of the source that `sky` is for.
    pub sky_version: u64,
    /// The columns that the world is confined to, if it is.
    pub territory: Option<Territory>,
}

impl Streaming {
    /// Whether `sky` is for an earlier source, as it is until the tick after a source is set.
    pub(crate) fn is_sky_stale(&self) -> bool {
        self.kept().sky_version != self.source_version()
    }

    /// Whether something is kept for a chunk that is not loaded, and where the source has air.
    #[inline]
    pub(super) fn is_built(&self, coord: ChunkCoord) -> bool {
        self.kept().sky.contains(coord) || self.is_sky_stale() && self.kept().records.holds_in_memory(place_of(coord))
    }

    /// Lists the built sky anew, for the source that there is now. It reads the key of every record.
    pub(crate) fn survey_sky(&mut self) -> Result<(), String> {
        let mut sky = BuiltSky::default();
        if self.is_active() {
            self.kept()
                .records
                .places()?
                .into_iter()
                .map(coord_at)
                .for_each(|coord| sky.set(coord, !self.fills(coord)));
        }
        (self.kept_mut().sky, self.kept_mut().sky_version) = (sky, self.source_version());
        Ok(())
    }

    /// Notes that the loaded chunk at `coord` is all that there is to know of the place, and may have changed.
    pub(super) fn note_change(&mut self, coord: ChunkCoord) {
        self.kept_mut().records.clear(place_of(coord));
        self.note_built(coord);
    }

    /// Keeps nothing for a chunk that is not loaded.
    pub(super) fn forget(&mut self, coord: ChunkCoord) {
        self.kept_mut().records.clear(place_of(coord));
        self.kept_mut().sky.set(coord, false);
        self.note_record(coord);
    }

    /// Keeps an edited chunk that is not loaded, in place of whatever was kept.
    pub(super) fn store(&mut self, coord: ChunkCoord, data: ChunkVoxelData) {
        self.kept_mut().records.put(place_of(coord), &SavedChunk::of(Content::Voxels { data, in_map: false }));
        self.note_built(coord);
    }

    pub(super) fn defer(&mut self, coord: ChunkCoord, edit: BlockEdit) {
        self.kept_mut().records.append(place_of(coord), edit);
        self.note_built(coord);
    }

    pub(super) fn note_built(&mut self, coord: ChunkCoord) {
        self.note_record(coord);
        if self.is_active() && !self.fills(coord) {
            self.kept_mut().sky.set(coord, true);
        }
    }
}

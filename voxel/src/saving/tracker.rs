//! Which of the terrain's records a save has yet to be given.

use esker_ecs::prelude::*;

use crate::grid::ChunkCoord;
use crate::paging::{Outbox, Place, Row, View};
use crate::world::saved::{coord_at, place_of};
use crate::world::{BuiltSky, SavedChunk, Streaming, VoxelErrorEvent, edited_chunks, forget_empty_sky, live_record};

/// What a save must write of the terrain.
#[derive(Default)]
pub struct ChunkRows {
    /// In the order of their places.
    pub records: Vec<Row<SavedChunk>>,
    /// The masks of [`BuiltSky`] that changed. Zero stands for none.
    pub sky: Vec<(Place, u64)>,
    /// Whether those masks are for an earlier source.
    pub sky_stale: bool,
}

/// What the open save has been given of the terrain.
pub struct ChunkOutbox {
    records: Outbox,
    sky: BuiltSky,
}

impl ChunkOutbox {
    /// For a save that is empty.
    pub fn new(empty: View) -> Self {
        Self { records: Outbox::new(empty), sky: BuiltSky::default() }
    }

    /// Makes the world hold the save's records wherever it has no chunk. It must have been given `loaded`, those that
    /// cannot be streamed, and no others. `stranded` has the edits that wait for records which cannot be read.
    pub fn resume(
        world: &mut World,
        saved: View,
        (sky, sky_stale): (BuiltSky, bool),
        loaded: &[(ChunkCoord, SavedChunk)],
        stranded: Vec<(Place, SavedChunk)>,
    ) -> Self {
        let mut outdated = edited_chunks(world);
        for (coord, record) in loaded {
            _ = match live_record(world, *coord).as_ref() == Some(record) {
                true => outdated.remove(coord),
                false => outdated.insert(*coord),
            };
        }
        let mut streaming = world.resource_mut::<Streaming>();
        let kept = streaming.kept_mut();
        kept.records.set_base(saved.clone());
        kept.sky = sky.clone();
        outdated.into_iter().for_each(|coord| kept.records.clear(place_of(coord)));
        for (place, record) in stranded {
            record.waiting.into_iter().for_each(|edit| kept.records.append(place, edit));
        }
        if sky_stale && let Err(detail) = streaming.survey_sky() {
            VoxelErrorEvent::RecordsUnlisted { detail }.report(world);
        }
        forget_empty_sky(world);
        Self { records: Outbox::new(saved), sky }
    }

    /// Takes the chunks that have become durable out of memory.
    pub fn page_out(&mut self, world: &mut World) {
        if self.records.is_ahead_of(&world.resource::<Streaming>().kept().records) {
            self.records.page_out(&mut world.resource_mut::<Streaming>().kept_mut().records);
        }
    }

    /// What has changed since the last call. The index must be in step with the chunk entities.
    pub(crate) fn drain(&mut self, world: &mut World) -> Result<ChunkRows, String> {
        let mut overlay = std::mem::take(&mut world.resource_mut::<Streaming>().kept_mut().records);
        let live_places = || edited_chunks(world).into_iter().map(place_of).collect();
        let records = self.records.drain(&mut overlay, live_places, |place| live_record(world, coord_at(place)));
        let mut streaming = world.resource_mut::<Streaming>();
        streaming.kept_mut().records = overlay;
        let (records, earlier) = (records?, std::mem::replace(&mut self.sky, streaming.kept().sky.clone()));
        Ok(ChunkRows { records, sky: self.sky.changes_since(&earlier), sky_stale: streaming.is_sky_stale() })
    }
}

//! One tick of streaming: follow the anchors, unload, then load.

use std::sync::Arc;

use esker_ecs::prelude::*;
use rayon::prelude::*;

use super::follow::{AnchorReaders, Anchors};
use super::interest::Interest;
use super::loader::{self, Arrival, Loader};
use crate::grid::{ChunkCoord, ChunkVoxelData};
use crate::world::saved::{coord_at, place_of};
use crate::world::source::ChunkSource;
use crate::world::{ChangeList, ChunkIndex, Entry, Reader, Streaming, VoxelErrorEvent, edits, lifecycle};

pub(crate) struct StreamingStage {
    readers: AnchorReaders,
    loader: Option<Loader>,
    tracked: StreamingProgress,
    pub(crate) vacant: Vec<ChunkCoord>,
}

/// All of the stage's state that a snapshot holds.
#[derive(Clone, Default)]
pub(crate) struct StreamingProgress {
    /// The source that the loaded chunks came from.
    source: Option<Arc<dyn ChunkSource>>,
    anchors: Anchors,
    /// Snapshots share it until a range moves or a chunk comes or goes.
    interest: Arc<Interest>,
}

impl StreamingProgress {
    fn interest(&mut self) -> &mut Interest {
        Arc::make_mut(&mut self.interest)
    }
}

impl StreamingStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.resource_mut::<ChangeList>().set_following(Reader::Streaming, true);
        Self {
            readers: AnchorReaders::new(world),
            loader: None,
            tracked: StreamingProgress::default(),
            vacant: Vec::new(),
        }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        self.vacant = Vec::new();
        self.follow_source(world);
        lifecycle::discard_edits_if_asked(world);
        self.announce(world);
        self.follow_anchors(world);
        if self.tracked.interest.is_settled() {
            return;
        }
        for coord in self.tracked.interest().next_unloads() {
            let entity = world.resource::<ChunkIndex>().get(coord);
            let free = entity.is_some_and(|entity| world.get::<ChildOf>(entity).is_none());
            if free && self.tracked.source.is_some() {
                lifecycle::unload(world, coord);
            }
        }
        for arrival in self.load(world) {
            self.commit(world, arrival);
        }
    }

    /// Tells the anchors of the chunks that came and went, and queues those that became pending.
    pub(crate) fn announce(&mut self, world: &mut World) {
        let mut places = Vec::new();
        if world.resource::<Streaming>().has_retries() {
            places = world.resource_mut::<Streaming>().take_retries();
        }
        if world.resource::<Streaming>().has_gained() {
            places.extend(self.tracked.interest.wanted_in(&world.resource_mut::<Streaming>().take_gained()));
        }
        world.resource_mut::<ChangeList>().read(Reader::Streaming, |entry| match entry {
            Entry::Chunk(change) if change.loaded_or_unloaded() => places.push(change.coord),
            Entry::Vacancy(coord) => places.push(*coord),
            _ => {}
        });
        for coord in places {
            self.tracked.interest().recheck(world, coord);
            if self.tracked.source.is_some() && world.resource::<ChunkIndex>().get(coord).is_none() {
                self.vacant.push(coord);
            }
        }
        let settled = self.tracked.interest.is_settled();
        if world.resource::<Streaming>().is_settled() != settled {
            world.resource_mut::<Streaming>().set_settled(settled);
        }
    }

    pub(crate) fn snapshot(&mut self, world: &World) -> StreamingProgress {
        // A restore leaves no stamp on an anchor that was written just before the snapshot, and not since.
        self.readers.collect(world, &mut self.tracked.anchors);
        self.tracked.clone()
    }

    pub(crate) fn restore(&mut self, world: &World, progress: &StreamingProgress) {
        self.tracked.clone_from(progress);
        self.cancel_loads(world);
    }

    /// Queues again whatever the background threads had been given.
    fn cancel_loads(&mut self, world: &World) {
        if let Some(loader) = &self.loader {
            loader.recall();
        }
        for coord in self.tracked.interest.loading.clone() {
            self.tracked.interest().loading.remove(&coord);
            self.tracked.interest().requeue(world.resource(), coord);
        }
    }

    pub(crate) fn follow_source(&mut self, world: &mut World) {
        let state = world.resource::<Streaming>();
        let source = state.shared_source();
        let useful = |loader: &Loader| {
            !state.is_in_step() && source.is_some_and(|source| loader.serves(source, state.threads()))
        };
        if self.loader.take_if(|loader| !useful(loader)).is_some() {
            self.cancel_loads(world);
        }
        let address = |source: &Arc<dyn ChunkSource>| Arc::as_ptr(source).cast::<()>();
        if source.map(address) != self.tracked.source.as_ref().map(address) {
            let old = std::mem::replace(&mut self.tracked.source, source.cloned());
            lifecycle::change_source(world, old.is_some());
            if self.tracked.source.is_none() {
                load_all_kept(world);
            }
            self.requeue_all(world);
        }
    }

    pub(crate) fn requeue_all(&mut self, world: &World) {
        self.tracked.interest().requeue_all(world.resource());
    }

    fn follow_anchors(&mut self, world: &mut World) {
        self.readers.collect(world, &mut self.tracked.anchors);
        let recentred = self.tracked.anchors.follow_dirty(world, &mut self.tracked.interest);
        // What is nearest has changed, and must not wait behind older jobs.
        for coord in self.loader.iter().filter(|_| recentred).flat_map(Loader::recall) {
            self.tracked.interest().loading.remove(&coord);
            self.tracked.interest().requeue(world.resource(), coord);
        }
    }

    /// The chunks that this tick takes in.
    fn load(&mut self, world: &mut World) -> Vec<Arrival> {
        let Some(source) = &self.tracked.source else {
            return Vec::new();
        };
        let streaming = world.resource::<Streaming>();
        let (in_step, budget, threads) = (streaming.is_in_step(), streaming.budget(), streaming.threads());
        if !in_step && self.loader.is_none() {
            match Loader::start(Arc::clone(source), threads) {
                Ok(loader) => self.loader = Some(loader),
                Err(error) => {
                    tracing::warn!("no thread could be started, so chunks load in step: {error}");
                    world.resource_mut::<Streaming>().set_in_step(true);
                }
            }
        }
        let interest = Arc::make_mut(&mut self.tracked.interest);
        let records = &world.resource::<Streaming>().kept().records;
        let jobs =
            |coords: &[ChunkCoord]| Vec::from_iter(coords.iter().map(|&coord| (coord, records.head(place_of(coord)))));
        let Some(loader) = &self.loader else {
            let jobs = jobs(&interest.next_loads(budget));
            return jobs.into_par_iter().map(|job| loader::load(&**source, job)).collect();
        };
        let mut finished = loader.finished(budget);
        finished.retain(|arrival| interest.loading.remove(&arrival.coord));
        let room = budget.saturating_mul(2).max(threads).saturating_sub(interest.loading.len());
        let coords = interest.next_loads(room.min(budget));
        if !coords.is_empty() {
            loader.submit(jobs(&coords));
            interest.loading.extend(coords);
        }
        finished
    }

    fn commit(&self, world: &mut World, Arrival { coord, base, kept }: Arrival) {
        let streaming = world.resource::<Streaming>();
        if !self.tracked.interest.wants(coord) || !streaming.is_pending(coord) || streaming.is_foreign(coord) {
            return;
        }
        let base = base.map_err(|detail| VoxelErrorEvent::SourceFailed { coord, detail }.report(world)).ok();
        let kept = world.resource::<Streaming>().kept().records.read(place_of(coord), Some(kept));
        let kept = kept.map_err(|detail| VoxelErrorEvent::RecordUnreadable { coord, detail }.report(world)).ok();
        // An edited copy is whole, and needs the source only to tell whether it still differs.
        match kept.filter(|kept| base.is_some() || kept.voxels().is_some()) {
            Some(kept) => edits::load_with_edits(world, coord, base, &kept),
            None => world.resource_mut::<Streaming>().set_failed(coord, true),
        }
    }
}

/// Loads every edited chunk over air, as there is no source any more.
fn load_all_kept(world: &mut World) {
    let places = world.resource::<Streaming>().kept().records.places();
    let places = places.map_err(|detail| VoxelErrorEvent::RecordsUnlisted { detail }.report(world));
    for coord in places.into_iter().flatten().map(coord_at) {
        if world.resource::<Streaming>().is_covered(coord) {
            continue;
        }
        match world.resource::<Streaming>().kept().records.read(place_of(coord), None) {
            Ok(kept) => edits::load_with_edits(world, coord, Some(ChunkVoxelData::default()), &kept),
            Err(detail) => VoxelErrorEvent::RecordUnreadable { coord, detail }.report(world),
        }
    }
}

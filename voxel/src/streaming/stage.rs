//! One tick of streaming: follow the anchors, unload, then load.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_ecs::prelude::*;
use rayon::prelude::*;

use super::anchor::Ball;
use super::interest::Interest;
use super::loader::Loader;
use super::source::{self, Loaded};
use super::{Anchor, ChunkSource, State, Streaming, StreamingRange};
use crate::chunk::{self, Ledger, Owner};
use crate::{ChunkCoord, ChunkIndex, ChunkVoxelData, VoxelErrorEvent, WorldPos};

type AnchorData = (Entity, &'static WorldPos, Option<&'static StreamingRange>);
/// What an anchor asks for. The range is in bits, so that a NaN equals itself.
type Asked = (WorldPos, u32);

pub(crate) struct StreamingStage {
    anchors: SystemState<Query<'static, 'static, AnchorData, With<Anchor>>>,
    loader: Option<Loader>,
    tracked: Tracked,
    /// Scratch space: the anchors that changed, with `None` for those that went.
    moved: Vec<(Entity, Option<Asked>)>,
    /// The places with no chunk that this tick may have made pending, or air.
    pub(crate) vacant: Vec<ChunkCoord>,
}

#[derive(Clone, Default)]
struct Tracked {
    /// The source that the loaded chunks came from.
    source: Option<Arc<dyn ChunkSource>>,
    anchors: BTreeMap<Entity, Asked>,
    interest: Interest,
    turns: u64,
}

/// All of streaming's state at one moment.
#[derive(Clone)]
pub(crate) struct StreamingProgress(State, Tracked);

impl StreamingStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.insert_resource(Streaming::new());
        Self {
            anchors: SystemState::new(world),
            loader: None,
            tracked: Tracked::default(),
            moved: Vec::new(),
            vacant: Vec::new(),
        }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        self.vacant = Vec::new();
        self.follow_source(world);
        if world.resource::<Streaming>().0.discard {
            discard_edits(world);
        }
        self.announce(world);
        self.follow_anchors(world);
        if self.tracked.interest.is_settled() {
            return;
        }
        for coord in self.tracked.interest.next_unloads() {
            let entity = world.resource::<ChunkIndex>().get(coord);
            let free = entity.is_some_and(|entity| world.get::<ChildOf>(entity).is_none());
            if free && self.tracked.source.is_some() {
                chunk::unload(world, coord);
            }
        }
        for (coord, loaded) in self.load(world) {
            self.commit(world, coord, loaded);
        }
    }

    /// Tells the anchors of the chunks that came and went, and queues those that became pending.
    pub(crate) fn announce(&mut self, world: &mut World) {
        if !world.resource::<Streaming>().0.recheck.is_empty() {
            for coord in std::mem::take(&mut world.resource_mut::<Streaming>().0.recheck) {
                self.tracked.interest.recheck(world, coord);
                if self.tracked.source.is_some() && world.resource::<ChunkIndex>().get(coord).is_none() {
                    self.vacant.push(coord);
                }
            }
        }
        let settled = self.tracked.interest.is_settled();
        if world.resource::<Streaming>().0.settled != settled {
            world.resource_mut::<Streaming>().0.settled = settled;
        }
    }

    pub(crate) fn snapshot(&self, world: &World) -> StreamingProgress {
        StreamingProgress(world.resource::<Streaming>().0.clone(), self.tracked.clone())
    }

    pub(crate) fn restore(&mut self, world: &mut World, progress: &StreamingProgress) {
        StreamingProgress(world.resource_mut::<Streaming>().0, self.tracked) = progress.clone();
        self.cancel_loads(world);
    }

    /// Queues again whatever the background threads had been given.
    fn cancel_loads(&mut self, world: &World) {
        if let Some(loader) = &self.loader {
            loader.recall();
        }
        for coord in std::mem::take(&mut self.tracked.interest.loading) {
            self.tracked.interest.requeue(world.resource(), coord);
        }
    }

    pub(crate) fn follow_source(&mut self, world: &mut World) {
        let state = &world.resource::<Streaming>().0;
        let source = state.source.as_ref();
        let useful =
            |loader: &Loader| !state.in_step && source.is_some_and(|source| loader.serves(source, state.threads));
        if self.loader.take_if(|loader| !useful(loader)).is_some() {
            self.cancel_loads(world);
        }
        let address = |source: &Arc<dyn ChunkSource>| Arc::as_ptr(source).cast::<()>();
        if source.map(address) != self.tracked.source.as_ref().map(address) {
            let old = std::mem::replace(&mut self.tracked.source, source.cloned());
            change_source(world, old.is_some());
            self.tracked.interest.requeue_all(world.resource());
        }
    }

    fn follow_anchors(&mut self, world: &mut World) {
        let (anchors, known) = (self.anchors.get_mut(world), &self.tracked.anchors);
        let mut remaining = 0;
        for (anchor, &pos, range) in &anchors {
            let asked = (pos, range.copied().unwrap_or_default().0.to_bits());
            let before = known.get(&anchor);
            remaining += usize::from(before.is_some());
            if before != Some(&asked) {
                self.moved.push((anchor, Some(asked)));
            }
        }
        if remaining < known.len() {
            let gone = known.keys().filter(|&&anchor| anchors.get(anchor).is_err());
            self.moved.extend(gone.map(|&anchor| (anchor, None)));
        }
        self.moved.sort_unstable_by_key(|&(anchor, _)| anchor);

        let mut recentred = false;
        for (anchor, asked) in self.moved.drain(..) {
            recentred |= self.tracked.follow(world, anchor, asked);
        }
        // What is nearest has changed, and must not wait behind older jobs.
        for coord in self.loader.iter().filter(|_| recentred).flat_map(Loader::recall) {
            self.tracked.interest.loading.remove(&coord);
            self.tracked.interest.requeue(world.resource(), coord);
        }
    }

    /// The chunks that this tick takes in.
    fn load(&mut self, world: &mut World) -> Vec<(ChunkCoord, Loaded)> {
        let Some(source) = &self.tracked.source else {
            return Vec::new();
        };
        let State { in_step, budget, threads, .. } = world.resource::<Streaming>().0;
        if !in_step && self.loader.is_none() {
            match Loader::start(Arc::clone(source), threads) {
                Ok(loader) => self.loader = Some(loader),
                Err(error) => {
                    tracing::warn!("no thread could be started, so chunks load in step: {error}");
                    world.resource_mut::<Streaming>().set_in_step(true);
                }
            }
        }
        let interest = &mut self.tracked.interest;
        let Some(loader) = &self.loader else {
            let coords = interest.next_loads(budget).into_par_iter();
            return coords.map(|coord| (coord, source::load(&**source, coord))).collect();
        };
        let mut finished = loader.finished(budget);
        finished.retain(|(coord, _)| interest.loading.remove(coord));
        let room = budget.saturating_mul(2).max(threads).saturating_sub(interest.loading.len());
        let coords = interest.next_loads(room.min(budget));
        if !coords.is_empty() {
            loader.submit(&coords);
            interest.loading.extend(coords);
        }
        finished
    }

    fn commit(&self, world: &mut World, coord: ChunkCoord, loaded: Loaded) {
        if !self.tracked.interest.wants(coord) || !world.resource::<Streaming>().is_pending(coord) {
            return;
        }
        let base = loaded.map_err(|detail| VoxelErrorEvent::SourceFailed { coord, detail }.report(world)).ok();
        let mut streaming = world.resource_mut::<Streaming>();
        // An edited copy is whole, and needs the source only to tell whether it still differs.
        if base.is_some() || streaming.stored().contains_key(&coord) {
            chunk::arrive(world, coord, base);
        } else {
            streaming.0.failed.insert(coord);
        }
    }
}

impl Tracked {
    /// Tells whether the anchor's range moved.
    fn follow(&mut self, world: &mut World, anchor: Entity, asked: Option<Asked>) -> bool {
        let Some((center, range_bits)) = asked else {
            self.anchors.remove(&anchor);
            self.interest.move_anchor(world, anchor, None);
            return true;
        };
        let before = self.anchors.insert(anchor, (center, range_bits));
        let (ball, range) = (self.interest.ball(anchor), f32::from_bits(range_bits));
        let range_mm = StreamingRange(range).millimeters();
        if range_mm.is_none() && before.is_none_or(|(_, bits)| bits != range_bits) {
            VoxelErrorEvent::InvalidRange { anchor, range }.report(world);
        }
        if !center.is_valid() {
            if before.is_none_or(|(pos, _)| pos.is_valid()) {
                VoxelErrorEvent::AnchorOutOfRange { anchor }.report(world);
            }
            return false;
        }
        let range_mm = range_mm
            .or(ball.map(|ball| ball.range_mm))
            .or_else(|| StreamingRange::default().millimeters())
            .expect("the default range is valid");
        let wanted = Ball { center, range_mm, turn: self.turns };
        let stale = !ball.is_some_and(|ball| ball.still_serves(wanted));
        if stale {
            self.turns += 1;
            self.interest.move_anchor(world, anchor, Some(wanted));
        }
        stale
    }
}

/// Drops what the old source gave, and keeps every edit.
fn change_source(world: &mut World, had_source: bool) {
    world.resource_mut::<Streaming>().0.failed.clear();
    for (coord, _) in world.resource::<ChunkIndex>().iter() {
        let base = chunk::known_base(world, coord);
        let mut ledger = world.resource_mut::<Ledger>();
        let in_map = ledger.map_chunks.contains_key(&coord);
        let Some(record) = ledger.records.get_mut(&coord).filter(|_| !in_map) else {
            continue;
        };
        if had_source && record.owner == Owner::Nobody && !record.differs(&record.seen) {
            chunk::unload(world, coord);
        } else {
            record.base = base;
            ledger.mark_unsaved(coord);
        }
    }
    let streaming = world.resource::<Streaming>();
    if !streaming.is_active() {
        for coord in streaming.unloaded_edits() {
            chunk::arrive(world, coord, Some(ChunkVoxelData::default()));
        }
    }
}

fn discard_edits(world: &mut World) {
    world.resource_mut::<Streaming>().0.discard = false;
    for (coord, _) in world.resource::<ChunkIndex>().iter() {
        let record = world.resource::<Ledger>().records.get(&coord);
        if record.is_some_and(|record| record.owner == Owner::Nobody && record.differs(&record.seen)) {
            chunk::unload(world, coord);
        }
    }
    for coord in world.resource::<Streaming>().unloaded_edits() {
        let mut streaming = world.resource_mut::<Streaming>();
        streaming.take_unloaded(coord);
        streaming.reconsider(coord);
        world.resource_mut::<Ledger>().mark_unsaved(coord);
    }
}

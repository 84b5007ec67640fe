//! What becomes of a chunk that is not loaded: the streaming source, its settings, and the edits that are kept.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use ahash::AHashSet;
use esker_ecs::prelude::*;

use super::kept::Kept;
use super::source::{self, ChunkSource};
use crate::grid::ChunkCoord;

/// Loads chunks from a [`ChunkSource`] round each [`Anchor`](crate::Anchor), nearest first, and unloads them when
/// no anchor is near. Every simulation has this resource; it does nothing until it has a source.
///
/// An edited chunk that is unloaded comes back edited. It is kept compressed, and leaves memory once an open save
/// has it. Chunks with a parent, such as the active map's, take precedence over the source and are never streamed out.
///
/// ```
/// # use {esker_ecs::prelude::*, esker_voxel::{Anchor, NoiseTerrain, Streaming, WorldPos}};
/// fn start_an_endless_world(mut streaming: ResMut<Streaming>, mut commands: Commands) {
///     streaming.set_source(NoiseTerrain::new(7));
///     commands.spawn((Anchor, WorldPos::ZERO));
/// }
/// ```
#[derive(Resource)]
pub struct Streaming(Residency);

/// Apart from `Streaming`, so that only snapshots can clone it.
#[derive(Clone)]
pub(super) struct Residency {
    source: Option<Arc<dyn ChunkSource>>,
    version: u64,
    in_step: bool,
    budget: usize,
    threads: usize,
    settled: bool,
    discard: bool,
    /// Where a chunk is loaded, or where the active map had one.
    covered: Arc<AHashSet<ChunkCoord>>,
    kept: Kept,
    failed: BTreeSet<ChunkCoord>,
    /// Failed chunks that the source is to be asked for again.
    retried: Vec<ChunkCoord>,
}

impl Streaming {
    pub(super) fn new() -> Self {
        Self(Residency {
            source: None,
            version: 0,
            in_step: false,
            budget: 32,
            threads: 2,
            settled: true,
            discard: false,
            covered: Arc::default(),
            kept: Kept::default(),
            failed: BTreeSet::new(),
            retried: Vec::new(),
        })
    }

    /// Streams from `source`, from the next tick on.
    ///
    /// The unedited chunks of any earlier source are unloaded. Edited chunks stay as they are,
    /// unless [`discard_edits`](Self::discard_edits) is called too.
    pub fn set_source(&mut self, source: impl ChunkSource) {
        self.0.source = Some(Arc::new(source));
        self.0.version += 1;
        self.0.settled = false;
    }

    /// Stops streaming. The next tick unloads the unedited chunks and loads every edited one.
    /// Edits that were waiting for the source are applied to air.
    pub fn clear_source(&mut self) {
        self.0.source = None;
        self.0.version += 1;
    }

    /// The source, if there is one.
    pub fn source(&self) -> Option<&dyn ChunkSource> {
        self.0.source.as_deref()
    }

    /// Changes whenever the source is set or cleared.
    #[doc(hidden)]
    #[inline]
    pub fn source_version(&self) -> u64 {
        self.0.version
    }

    /// Whether there is a source.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.0.source.is_some()
    }

    /// Whether the chunk is not loaded, and streaming would fill it or has failed to. What it
    /// holds is then unknown, and any other chunk that is not loaded is air. It takes constant time.
    #[inline]
    pub fn is_pending(&self, coord: ChunkCoord) -> bool {
        self.is_active()
            && !self.0.covered.contains(&coord)
            && coord.is_valid()
            && (self.fills(coord) || self.is_built(coord) || self.is_foreign(coord))
    }

    /// Whether the last tick left nothing to load or unload, apart from chunks that failed.
    pub fn is_settled(&self) -> bool {
        self.0.settled
    }

    /// Whether chunks load in step with the tick. See [`set_in_step`](Self::set_in_step).
    pub fn is_in_step(&self) -> bool {
        self.0.in_step
    }

    /// By default, chunks load on background threads and a tick takes those that are ready. In
    /// step, each tick loads its share on the current rayon pool and waits for it, so that a run
    /// repeats exactly, at any thread count.
    pub fn set_in_step(&mut self, in_step: bool) {
        self.0.in_step = in_step;
    }

    /// The most chunks that one tick loads: 32 by default.
    pub fn budget(&self) -> usize {
        self.0.budget
    }

    /// Sets the most chunks that one tick loads. Zero pauses loading.
    pub fn set_budget(&mut self, chunks_per_tick: usize) {
        self.0.budget = chunks_per_tick;
    }

    /// Sets how many background threads call the source: 2 by default, at least 1 and at most 256.
    /// A source that waits on a disk or a network may want more.
    pub fn set_threads(&mut self, threads: usize) {
        self.0.threads = threads.clamp(1, 256);
    }

    /// The chunks in some anchor's range that the source failed on, or whose record cannot be read, in coordinate order.
    ///
    /// They stay pending. The source is asked again on [`retry`](Self::retry), or when they leave
    /// every anchor's range and come back into one.
    pub fn failed(&self) -> impl Iterator<Item = ChunkCoord> + '_ {
        self.0.failed.iter().copied()
    }

    /// Asks the source again for one chunk that it failed on.
    pub fn retry(&mut self, coord: ChunkCoord) {
        if self.0.failed.remove(&coord) {
            self.0.retried.push(coord);
            self.0.settled = false;
        }
    }

    /// Asks the source again for every chunk that it failed on.
    pub fn retry_all(&mut self) {
        while let Some(&coord) = self.0.failed.first() {
            self.retry(coord);
        }
    }

    /// Returns the terrain to what the source has. The next tick unloads every edited chunk that
    /// has no parent, and forgets the edits to chunks that are not loaded.
    pub fn discard_edits(&mut self) {
        self.0.discard = true;
        self.0.settled = false;
    }

    pub(crate) fn shared_source(&self) -> Option<&Arc<dyn ChunkSource>> {
        self.0.source.as_ref()
    }

    pub(crate) fn threads(&self) -> usize {
        self.0.threads
    }

    pub(crate) fn set_settled(&mut self, settled: bool) {
        self.0.settled = settled;
    }

    pub(crate) fn has_failed(&self, coord: ChunkCoord) -> bool {
        self.0.failed.contains(&coord)
    }

    pub(crate) fn set_failed(&mut self, coord: ChunkCoord, failed: bool) {
        if failed {
            self.0.failed.insert(coord);
        } else {
            self.0.failed.remove(&coord);
        }
    }

    pub(crate) fn has_retries(&self) -> bool {
        !self.0.retried.is_empty()
    }

    pub(crate) fn take_retries(&mut self) -> Vec<ChunkCoord> {
        std::mem::take(&mut self.0.retried)
    }

    pub(super) fn forget_failures(&mut self) {
        self.0.failed.clear();
    }

    pub(super) fn wants_discard(&self) -> bool {
        self.0.discard
    }

    pub(super) fn finish_discard(&mut self) {
        self.0.discard = false;
    }

    pub(super) fn snapshot(&self) -> Residency {
        self.0.clone()
    }

    pub(super) fn restore(&mut self, residency: &Residency) {
        self.0.clone_from(residency);
    }

    /// Whether the source may have anything but air at `coord`.
    pub(crate) fn fills(&self, coord: ChunkCoord) -> bool {
        self.source().is_some_and(|source| !source::is_air(source, coord))
    }

    /// Whether a chunk is loaded there, or the active map has one.
    pub(crate) fn is_covered(&self, coord: ChunkCoord) -> bool {
        self.0.covered.contains(&coord)
    }

    pub(super) fn set_covered(&mut self, coord: ChunkCoord, covered: bool) {
        if covered {
            Arc::make_mut(&mut self.0.covered).insert(coord);
            self.0.failed.remove(&coord);
        } else {
            Arc::make_mut(&mut self.0.covered).remove(&coord);
        }
    }

    #[inline]
    pub(crate) fn kept(&self) -> &Kept {
        &self.0.kept
    }

    pub(crate) fn kept_mut(&mut self) -> &mut Kept {
        &mut self.0.kept
    }
}

impl fmt::Debug for Streaming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streaming")
            .field("source", &self.source().map(ChunkSource::identity))
            .field("in_step", &self.0.in_step)
            .field("budget", &self.0.budget)
            .field("settled", &self.0.settled)
            .finish_non_exhaustive()
    }
}

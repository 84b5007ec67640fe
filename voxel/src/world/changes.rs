//! The one list of what happened to the terrain, which colliders, meshes, ties and streaming each read at their turn.
//!
//! A change is compared with the voxels before it once, as it enters the list. Each reader has a cursor, and an entry
//! goes when every reader has passed it, so a reader that follows the list must read it in every tick.
//!
//! # Reading it for colliders
//!
//! 1. Call [`follow_changes`] once, after `VoxelPipeline::new` and before any chunk is loaded. Earlier changes are not
//!    kept.
//! 2. Call [`take_changes`] after each `VoxelPipeline::update_terrain`. It gives one [`ChunkChange`] for each place,
//!    in coordinate order, however often the place changed since the last call. Writes that were made after the
//!    last tick's physics are in it too.
//! 3. [`has_changes`] tells whether such writes are waiting, which an audit between ticks must allow for.
//!
//! | `before` | `after` | What happened | [`ChunkChange::cells`] |
//! |---|---|---|---|
//! | `None` | `Some` | A chunk was loaded. | Those that are not air |
//! | `Some` | `None` | It was unloaded. Its entity may be gone, or be a chunk elsewhere. | Those that were not air |
//! | `Some` | `Some`, the same entity | It was written to. | Those whose material differs, maybe none |
//! | `Some` | `Some`, another entity | It was replaced. | The same |
//!
//! A material that is given another [`Block`](crate::blocks::Block) counts as a write to every cell that holds it, if
//! the two blocks differ in a way that concerns the reader. The voxels before and after are then the same.
//!
//! `before` is always the `after` that this reader was last given for the place. Both share the chunk's storage, so
//! a reader may keep `after.voxels` for nothing. Neighbours are not listed: a reader that depends on them looks at the
//! borders of `cells`. [`TerrainChanges::vacant`] names the places where unknown ground may have become air, or air
//! unknown ground.
//!
//! # Snapshots
//!
//! A snapshot holds the list and its cursors, and a restore adds nothing to it. A reader must therefore be rolled back
//! with the world, and then gets back what it had yet to read.

use std::sync::Arc;

use esker_ecs::prelude::*;

use super::index::ChunkIndex;
use super::residency::Streaming;
use crate::grid::{ChunkCoord, ChunkVoxelData, NO_CELLS, Rows};

/// A chunk at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadedChunk {
    /// Its entity.
    pub entity: Entity,
    /// Its voxels, which share their storage with the component's.
    pub voxels: ChunkVoxelData,
}

/// What became of the chunk at one coordinate.
#[derive(Clone, Debug)]
pub struct ChunkChange {
    /// Where it happened.
    pub coord: ChunkCoord,
    /// What was loaded there.
    pub before: Option<LoadedChunk>,
    /// What is loaded there now.
    pub after: Option<LoadedChunk>,
    /// The cells that differ, if a chunk was there both times and any does.
    edited: Option<Arc<Rows>>,
    /// Those of them whose material was given another block.
    redefined: Option<Arc<Rows>>,
}

impl ChunkChange {
    /// Compares the two.
    pub(super) fn between(coord: ChunkCoord, before: Option<LoadedChunk>, after: Option<LoadedChunk>) -> Self {
        let both = before.as_ref().zip(after.as_ref()).filter(|(old, new)| !old.voxels.shares_storage(&new.voxels));
        let edited = both.map(|(old, new)| Arc::new(old.voxels.diff_rows(&new.voxels)));
        Self { coord, before, after, edited: edited.filter(|cells| **cells != NO_CELLS), redefined: None }
    }

    pub(super) fn redefining(coord: ChunkCoord, chunk: LoadedChunk, cells: &Rows) -> Self {
        let cells = Some(Arc::new(*cells));
        Self { coord, before: Some(chunk.clone()), after: Some(chunk), edited: cells.clone(), redefined: cells }
    }

    /// The net effect of consecutive changes to one place.
    fn net(steps: &[Self]) -> Self {
        let [first, .., last] = steps else { return steps[0].clone() };
        let mut net = Self::between(first.coord, first.before.clone(), last.after.clone());
        if steps.iter().any(|step| step.redefined.is_some()) {
            // A cell that changed at all may have held a redefined material before, or hold one now.
            let masks = steps.iter().filter_map(Self::redefined).chain([net.cells()]);
            let cells = masks.fold(NO_CELLS, |all, cells| std::array::from_fn(|row| all[row] | cells[row]));
            net.redefined = Some(Arc::new(cells));
            net.edited = net.redefined.clone().filter(|_| net.before.is_some() && net.after.is_some());
        }
        net
    }

    pub(crate) fn redefined(&self) -> Option<&Rows> {
        self.redefined.as_deref()
    }

    /// The cells whose material or block changed. A place with no chunk counts as air.
    pub fn cells(&self) -> &Rows {
        match (&self.before, &self.after) {
            (Some(only), None) | (None, Some(only)) => only.voxels.solid_rows(),
            _ => self.edited.as_deref().unwrap_or(&NO_CELLS),
        }
    }

    /// Whether a chunk came or went as a whole.
    pub fn loaded_or_unloaded(&self) -> bool {
        self.before.is_some() != self.after.is_some()
    }

    /// Whether a chunk was there both times, and some cell of it changed.
    pub fn is_edit(&self) -> bool {
        self.edited.is_some()
    }
}

/// What happened since a reader last looked. Each list is in coordinate order, and names a place once.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct TerrainChanges {
    /// The net change to each chunk. One that was given other storage or another entity may have no changed cell.
    pub chunks: Vec<ChunkChange>,
    /// While there is a source, the places with no chunk that may have become pending, or stopped being so.
    pub vacant: Vec<ChunkCoord>,
}

#[derive(Clone)]
pub(crate) enum Entry {
    /// A chunk came, went or was written to.
    Chunk(ChunkChange),
    /// Some cells of a chunk were given another block, in a way that concerns this reader.
    Redefinition(Reader, ChunkChange),
    /// A place with no chunk may have become pending, or stopped being so.
    Vacancy(ChunkCoord),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    Colliders,
    Meshes,
    Streaming,
    Ties,
}

#[derive(Resource, Clone, Default)]
pub(crate) struct ChangeList {
    /// Oldest first. An entry goes once every reader has passed it.
    entries: Vec<Entry>,
    /// How many entries each [`Reader`] has passed, if it follows the list.
    cursors: [Option<usize>; 4],
}

impl ChangeList {
    pub(super) fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    pub(crate) fn is_followed_by(&self, reader: Reader) -> bool {
        self.cursors[reader as usize].is_some()
    }

    /// Makes `reader` pass all that is listed, and hear of what follows or not.
    pub(crate) fn set_following(&mut self, reader: Reader, following: bool) {
        self.cursors[reader as usize] = following.then_some(self.entries.len());
        let passed = self.cursors.iter().flatten().copied().min().unwrap_or(self.entries.len());
        self.entries.drain(..passed);
        self.cursors.iter_mut().flatten().for_each(|cursor| *cursor -= passed);
        if passed > 0 {
            self.entries.shrink_to(256);
        }
    }

    fn unread(&self, reader: Reader) -> &[Entry] {
        self.cursors[reader as usize].map_or(&[], |cursor| &self.entries[cursor..])
    }

    /// Shows `reader` each entry that it has not seen, oldest first.
    pub(crate) fn read(&mut self, reader: Reader, visit: impl FnMut(&Entry)) {
        if !self.unread(reader).is_empty() {
            self.unread(reader).iter().for_each(visit);
            self.set_following(reader, true);
        }
    }

    /// What `reader` has not seen, with the changes to one place made into one.
    pub(crate) fn read_net(&mut self, reader: Reader) -> TerrainChanges {
        let (mut steps, mut vacant) = (Vec::new(), Vec::new());
        self.read(reader, |entry| match entry {
            Entry::Chunk(change) => {
                vacant.extend(change.after.is_none().then_some(change.coord));
                steps.push(change.clone());
            }
            Entry::Vacancy(coord) => vacant.push(*coord),
            Entry::Redefinition(concerned, change) if *concerned == reader => steps.push(change.clone()),
            Entry::Redefinition(..) => {}
        });
        steps.sort_by_key(|step| step.coord);
        let net = steps.chunk_by(|a, b| a.coord == b.coord).map(ChunkChange::net);
        let chunks = net.filter(|change| change.before.is_some() || change.after.is_some()).collect();
        vacant.sort_unstable();
        vacant.dedup();
        TerrainChanges { chunks, vacant }
    }
}

/// Keeps the terrain's changes for [`take_changes`] from now on.
pub fn follow_changes(world: &mut World) {
    world.resource_mut::<ChangeList>().set_following(Reader::Colliders, true);
}

/// What the voxel pipeline has taken in since the last call, for the colliders.
pub fn take_changes(world: &mut World) -> TerrainChanges {
    let mut changes = world.resource_mut::<ChangeList>().read_net(Reader::Colliders);
    changes.vacant.retain(|&coord| {
        world.resource::<Streaming>().is_active() && world.resource::<ChunkIndex>().get(coord).is_none()
    });
    changes
}

/// Whether a chunk has changed that [`take_changes`] has yet to tell of.
pub fn has_changes(world: &World) -> bool {
    world
        .resource::<ChangeList>()
        .unread(Reader::Colliders)
        .iter()
        .any(|entry| matches!(entry, Entry::Chunk(_) | Entry::Redefinition(Reader::Colliders, _)))
}

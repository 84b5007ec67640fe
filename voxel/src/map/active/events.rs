//! The requests that change the active map, and the events that answer them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esker_ecs::prelude::*;

use crate::grid::{ChunkCoord, ChunkVoxelData, VoxelPos};
use crate::map::MapData;
use crate::map::error::printable_path;

/// Asks for a map to become the active one. [`PrimaryMapLoaded`] or a [`MapError`] follows.
#[derive(Event, Clone)]
pub struct LoadPrimaryMap {
    path: PathBuf,
    pub(super) source: Source,
    pub(super) offset: VoxelPos,
}

pub(super) type Generator = dyn Fn(ChunkCoord) -> ChunkVoxelData + Send + Sync;

#[derive(Clone)]
pub(super) enum Source {
    File,
    Data(MapData),
    Generated([ChunkCoord; 2], Arc<Generator>),
}

impl LoadPrimaryMap {
    /// Loads a `.vox`, `.tmx` or `.tmj` file, which is read off the tick's thread.
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self::new(path.as_ref(), Source::File)
    }

    /// Loads a map from memory in the next tick. `name` stands for its path in events.
    pub fn data(name: impl AsRef<Path>, data: MapData) -> Self {
        Self::new(name.as_ref(), Source::Data(data))
    }

    /// Generates the box of chunks with these two corners in the next tick. `name` stands for its
    /// path in events.
    pub fn generated(
        name: impl AsRef<Path>,
        a: ChunkCoord,
        b: ChunkCoord,
        generator: impl Fn(ChunkCoord) -> ChunkVoxelData + Send + Sync + 'static,
    ) -> Self {
        Self::new(name.as_ref(), Source::Generated([a, b], Arc::new(generator)))
    }

    /// Puts the map's origin at this voxel, now and when it reloads. A chunk's corner is the
    /// fastest, as in [`MapData::translated`].
    #[must_use]
    pub fn at(self, origin: VoxelPos) -> Self {
        Self { offset: origin, ..self }
    }

    /// The map's file, or the name that it was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new(path: &Path, source: Source) -> Self {
        Self { path: path.to_owned(), source, offset: VoxelPos::default() }
    }
}

impl fmt::Debug for LoadPrimaryMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LoadPrimaryMap").field("path", &self.path).field("at", &self.offset).finish_non_exhaustive()
    }
}

/// Despawns the active map and every [`MapSpawned`](crate::map::MapSpawned) entity, or cancels a load.
#[derive(Event, Clone, Copy, Debug, Default)]
pub struct UnloadPrimaryMap;

/// Reads the active map again and swaps it in within one tick. If that fails, nothing changes.
///
/// The result is that of a fresh load: edits are dropped, and the actors and other
/// [`MapSpawned`](crate::map::MapSpawned) entities go. The root stays, and so does each chunk that
/// both versions have: it is edited in place, if it differs at all.
///
/// [`PrimaryMapLoaded`] or a [`MapError`] follows.
#[derive(Event, Clone, Copy, Debug, Default)]
pub struct ReloadPrimaryMap;

/// A map's chunks and actors are in the world.
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrimaryMapLoaded {
    /// The entity marked [`PrimaryMap`](crate::map::PrimaryMap).
    pub root: Entity,
    /// The map's file, or the name that it was given.
    pub path: PathBuf,
    /// Whether it replaced an earlier version of itself.
    pub reloaded: bool,
}

/// The active map is gone, and another may be loaded.
#[derive(Event, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PrimaryMapUnloaded {
    /// The map's file, or the name that it was given.
    pub path: PathBuf,
}

/// A request that was refused or that failed. The world is as it was before the request.
#[derive(Event, Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MapError {
    /// A map was requested while another was active or loading.
    #[error("cannot load {}: the map {} is already active", printable_path(.requested_path), printable_path(.active_path))]
    DuplicateMapAttempted {
        /// The map that was refused.
        requested_path: PathBuf,
        /// The map that stays.
        active_path: PathBuf,
    },
    /// The map could not be read or generated.
    #[error("cannot load the map: {detail}")]
    LoadFailed {
        /// The map that was requested.
        path: PathBuf,
        /// The file at fault, the place in it and the cause.
        detail: String,
    },
    /// The path does not lead to a regular file.
    #[error("cannot load the map: {detail}")]
    InvalidPath {
        /// The map that was requested.
        path: PathBuf,
        /// The path and what is wrong with it.
        detail: String,
    },
}

//! The messages that tell systems what happened to the terrain.

use esker_ecs::prelude::*;

use super::settings::LONGEST_RANGE;
use crate::grid::{ChunkCoord, Delta, EditFault, Voxel, VoxelEdit, VoxelPos};
use crate::volume::InvalidVolume;

/// A chunk came to exist, by any route. For one coordinate, this and [`ChunkUnloadedEvent`]
/// alternate.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkLoadedEvent {
    /// Where the chunk is.
    pub coord: ChunkCoord,
    /// The chunk's entity.
    pub entity: Entity,
}

/// A chunk ceased to exist, by any route.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkUnloadedEvent {
    /// Where the chunk was.
    pub coord: ChunkCoord,
    /// The entity that the chunk had.
    pub entity: Entity,
}

/// Voxels of a loaded chunk changed, by edits or by writes to its
/// [`ChunkVoxelData`](crate::ChunkVoxelData).
///
/// A tick's edits to one chunk give one message, with their net effect. If they differ in their cause, each run of edits
/// with one cause gives its own, in order.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VoxelChangedEvent {
    /// Where the chunk is.
    pub coord: ChunkCoord,
    /// The chunk's entity.
    pub entity: Entity,
    /// What the edits were [`caused_by`](crate::blocks::BlockEdit::caused_by), if they say.
    pub cause: Option<u64>,
    pub(super) delta: Delta,
}

impl VoxelChangedEvent {
    /// Each voxel that changed, with its old and its new material.
    pub fn changes(&self) -> impl Iterator<Item = (VoxelPos, Voxel, Voxel)> + '_ {
        self.delta.cells().map(|(cell, old, new)| (self.coord.voxel(cell), old, new))
    }
}

/// A loaded chunk is now in an [`Anchor`](crate::Anchor)'s range: the anchor came near, or the
/// chunk was loaded. For one anchor and one chunk, this and [`ChunkLeftRangeEvent`] alternate.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkEnteredRangeEvent {
    /// The anchor.
    pub anchor: Entity,
    /// Where the chunk is.
    pub coord: ChunkCoord,
}

/// A chunk is no longer in an [`Anchor`](crate::Anchor)'s range: the anchor moved away or is gone,
/// or the chunk was unloaded.
///
/// A chunk that is replaced within a tick leaves and then enters, so handle these messages before
/// the tick's [`ChunkEnteredRangeEvent`]s.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChunkLeftRangeEvent {
    /// The anchor, which may have been despawned.
    pub anchor: Entity,
    /// Where the chunk is.
    pub coord: ChunkCoord,
}

/// Something about the terrain was refused or failed. It is logged as a warning too.
#[derive(Message, Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum VoxelErrorEvent {
    /// An edit spans more chunks than [`VoxelSettings::max_edit_chunks`](crate::VoxelSettings).
    #[error("{edit} spans {chunks} chunks, over the limit of {limit}; nothing was changed")]
    #[non_exhaustive]
    EditTooLarge {
        /// The edit. For a stamp, it is a fill of the same box.
        edit: VoxelEdit,
        /// The chunks in its bounding box, or `u64::MAX` if they are more.
        chunks: u64,
        /// The limit.
        limit: u64,
    },
    /// A sphere or a stamp reaches past the last [`VoxelPos`].
    #[error("{edit} reaches past the edge of the world; nothing was changed")]
    #[non_exhaustive]
    EditOutOfRange {
        /// The edit.
        edit: VoxelEdit,
    },
    /// A sphere's radius is negative or not finite.
    #[error("{edit} needs a finite radius that is not negative; nothing was changed")]
    #[non_exhaustive]
    InvalidRadius {
        /// The edit.
        edit: VoxelEdit,
    },
    /// A chunk was inserted or spawned at a coordinate that is not [valid](ChunkCoord::is_valid).
    #[error("chunk {coord} is past the edge of the world, and is not loaded")]
    #[non_exhaustive]
    ChunkOutOfRange {
        /// The coordinate.
        coord: ChunkCoord,
    },
    /// The [`ChunkSource`](crate::ChunkSource) returned an error or panicked.
    #[error("the chunk source failed on chunk {coord}: {detail}")]
    #[non_exhaustive]
    SourceFailed {
        /// The chunk that it was asked for.
        coord: ChunkCoord,
        /// The error with its causes, or the panic's message.
        detail: String,
    },
    /// The save's record of a chunk cannot be read. The chunk stays pending, and the record stays as it is.
    #[error("the saved chunk at {coord} cannot be read: {detail}")]
    #[non_exhaustive]
    RecordUnreadable {
        /// The chunk.
        coord: ChunkCoord,
        /// What is wrong with the record or the save.
        detail: String,
    },
    /// The save's chunks cannot be listed, as a change of source needs. Those that the new source has as air are not loaded.
    #[error("the saved chunks cannot be listed: {detail}")]
    #[non_exhaustive]
    RecordsUnlisted {
        /// What is wrong with the save.
        detail: String,
    },
    /// An anchor's [`WorldPos`](crate::WorldPos) is not valid. It keeps the chunks that it has.
    #[error("anchor {anchor:?} is past the edge of the world, or its position is not a number")]
    #[non_exhaustive]
    AnchorOutOfRange {
        /// The anchor.
        anchor: Entity,
    },
    /// An anchor's [`StreamingRange`](crate::StreamingRange) is not valid. It keeps its last good range, or the default.
    #[error("anchor {anchor:?} has a range of {range} m, outside 0 to {LONGEST_RANGE} m")]
    #[non_exhaustive]
    InvalidRange {
        /// The anchor.
        anchor: Entity,
        /// The range, in metres.
        range: f32,
    },
    /// An edit of a volume was refused.
    #[error("an edit of entity {entity} changed nothing: {cause}")]
    #[non_exhaustive]
    VolumeEditRefused {
        /// The entity that it was for.
        entity: Entity,
        /// Why.
        cause: InvalidVolume,
    },
}

impl VoxelErrorEvent {
    pub(super) fn refusing(edit: VoxelEdit, fault: EditFault, limit: u64) -> Self {
        match fault {
            EditFault::InvalidRadius => Self::InvalidRadius { edit },
            EditFault::OutOfRange => Self::EditOutOfRange { edit },
            EditFault::TooLarge { chunks } => Self::EditTooLarge { edit, chunks, limit },
        }
    }

    /// Reports [`Self::VolumeEditRefused`].
    #[doc(hidden)]
    pub fn refuse_volume_edit(world: &mut World, entity: Entity, cause: InvalidVolume) {
        Self::VolumeEditRefused { entity, cause }.report(world);
    }

    pub(crate) fn report(self, world: &mut World) {
        tracing::warn!("{self}");
        world.write_message(self);
    }
}

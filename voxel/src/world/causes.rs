//! Tells of a chunk's edits cause by cause, while the list of changes still gets their net effect once.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;

use super::events::VoxelChangedEvent;
use super::lifecycle;
use super::records::ChunkRecords;
use crate::grid::{ChunkCoord, ChunkVoxelData, Delta};

/// The chunks that an edit with a cause has been written to. Whoever makes one must [`finish`](Self::finish) it.
#[derive(Default)]
pub(super) struct Causes(BTreeMap<ChunkCoord, Run>);

/// Consecutive edits to one chunk that have one cause.
struct Run {
    entity: Entity,
    cause: Option<u64>,
    before: ChunkVoxelData,
}

impl Causes {
    /// Call it before each write to a chunk.
    pub(super) fn begin(&mut self, world: &mut World, coord: ChunkCoord, entity: Entity, cause: Option<u64>) {
        if self.0.get(&coord).and_then(|run| run.cause) == cause {
            return;
        }
        let run = self.0.remove(&coord).unwrap_or_else(|| {
            let record = world.resource::<ChunkRecords>().get(coord).expect("every indexed chunk has a record");
            Run { entity, cause: None, before: record.seen().clone() }
        });
        let before = run.announce(world, coord);
        self.0.insert(coord, Run { entity, cause, before });
    }

    /// Call it before anything but an edit happens to a chunk.
    pub(super) fn finish(&mut self, world: &mut World) {
        for (coord, run) in std::mem::take(&mut self.0) {
            let after = run.announce(world, coord);
            lifecycle::take_in(world, coord, run.entity, after);
        }
    }
}

impl Run {
    /// Returns the voxels that it left.
    fn announce(&self, world: &mut World, coord: ChunkCoord) -> ChunkVoxelData {
        let after = world.get::<ChunkVoxelData>(self.entity).expect("a loaded chunk has voxels").clone();
        if let Some(delta) = Delta::between(&self.before, &after, &self.before.diff_rows(&after)) {
            world.write_message(VoxelChangedEvent { coord, entity: self.entity, cause: self.cause, delta });
        }
        after
    }
}

//! Entities that are tied to a cell, as a chest is.

use esker_ecs::prelude::*;
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use crate::grid::{ChunkCoord, Voxel, VoxelPos};
use crate::world::{ChangeList, Entry, Reader, Streaming, voxel_at};

/// Ties its entity to a cell for as long as that holds `material`. [`BlockEntities`] finds it by position.
///
/// Each tick checks it after applying the queued edits, so place the block and spawn the entity together. When the cell
/// holds something else, the component is removed and a [`BlockGoneEvent`] is sent. The entity stays. While the chunk
/// is [pending](Streaming::is_pending), nothing is known of the cell and the tie holds.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlockEntity {
    /// The cell.
    pub cell: VoxelPos,
    /// What the cell holds. Change it together with the block, as when a door opens, to keep the tie.
    pub material: Voxel,
}

impl BlockEntity {
    /// A tie to the block of this material in this cell.
    pub const fn new(cell: VoxelPos, material: Voxel) -> Self {
        Self { cell, material }
    }
}

/// The block that an entity was tied to has gone, and so has the entity's [`BlockEntity`].
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockGoneEvent {
    /// The entity, which is the game's to despawn.
    pub entity: Entity,
    /// The cell that it was tied to.
    pub cell: VoxelPos,
    /// The material that it was tied to.
    pub material: Voxel,
    /// What the cell holds now.
    pub replaced_by: Voxel,
}

/// The entities that have a [`BlockEntity`], by position, as of the last tick.
#[derive(Resource, Clone, Debug, Default)]
pub struct BlockEntities(Index);

#[derive(Clone, Debug, Default)]
struct Index {
    cells: OrdMap<Entity, VoxelPos>,
    /// No map or list in it is empty, and each list is sorted.
    chunks: OrdMap<ChunkCoord, OrdMap<VoxelPos, Vec<Entity>>>,
}

impl BlockEntities {
    /// The entities that are tied to `cell`, in order.
    pub fn at(&self, cell: VoxelPos) -> &[Entity] {
        self.0.chunks.get(&cell.chunk()).and_then(|cells| cells.get(&cell)).map_or(&[], |entities| entities)
    }

    /// Those that are tied to a cell of the chunk at `coord`, in the order of their cells.
    pub fn in_chunk(&self, coord: ChunkCoord) -> impl Iterator<Item = (VoxelPos, Entity)> {
        let cells = self.0.chunks.get(&coord).into_iter().flatten();
        cells.flat_map(|(&cell, entities)| entities.iter().map(move |&entity| (cell, entity)))
    }

    fn set(&mut self, entity: Entity, cell: Option<VoxelPos>) {
        let Index { cells, chunks } = &mut self.0;
        if let Some(old) = cells.remove(&entity) {
            let chunk = chunks.entry(old.chunk()).or_default();
            let mut others = chunk.remove(&old).unwrap_or_default();
            others.retain(|&other| other != entity);
            if !others.is_empty() {
                chunk.insert(old, others);
            } else if chunk.is_empty() {
                chunks.remove(&old.chunk());
            }
        }
        if let Some(cell) = cell {
            cells.insert(entity, cell);
            let entities = chunks.entry(cell.chunk()).or_default().entry(cell).or_default();
            entities.insert(entities.partition_point(|&other| other < entity), entity);
        }
    }
}

type Readers =
    (Query<'static, 'static, Entity, Changed<BlockEntity>>, RemovedComponents<'static, 'static, BlockEntity>);

pub(crate) struct TieStage {
    readers: SystemState<Readers>,
    progress: TieProgress,
}

/// All of the stage's state that a snapshot holds, apart from the index.
#[derive(Clone, Default)]
pub(crate) struct TieProgress {
    /// The entities to compare with the index and with their cells.
    dirty: Vec<Entity>,
    source_version: u64,
}

impl TieStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<BlockEntities>();
        Self { readers: SystemState::new(world), progress: TieProgress::default() }
    }

    pub(crate) fn snapshot(&mut self, world: &World) -> TieProgress {
        self.collect(world);
        self.progress.clone()
    }

    pub(crate) fn restore(&mut self, world: &World, progress: &TieProgress) {
        self.collect(world);
        self.progress.clone_from(progress);
    }

    fn collect(&mut self, world: &World) {
        let (written, mut removed) = self.readers.get(world);
        self.progress.dirty.extend(written.iter().chain(removed.read()));
    }

    /// Call it once the tick's edits are in the list of changes.
    pub(crate) fn run(&mut self, world: &mut World) {
        self.collect(world);
        if self.progress.dirty.is_empty() && world.resource::<BlockEntities>().0.cells.is_empty() {
            return;
        }
        let mut dirty = std::mem::take(&mut self.progress.dirty);
        dirty.extend(self.in_changed_cells(world));
        dirty.sort_unstable();
        dirty.dedup();
        for entity in dirty {
            let cell =
                world.get::<BlockEntity>(entity).copied().filter(|&tie| holds(world, entity, tie)).map(|tie| tie.cell);
            if world.resource::<BlockEntities>().0.cells.get(&entity) != cell.as_ref() {
                world.resource_mut::<BlockEntities>().set(entity, cell);
            }
        }
        let any = !world.resource::<BlockEntities>().0.cells.is_empty();
        world.resource_mut::<ChangeList>().set_following(Reader::Ties, any);
    }

    /// The tied entities whose cell may hold something else than when they were last checked.
    fn in_changed_cells(&mut self, world: &mut World) -> Vec<Entity> {
        let (ties, mut found) = (world.resource::<BlockEntities>().clone(), Vec::new());
        let version = world.resource::<Streaming>().source_version();
        if std::mem::replace(&mut self.progress.source_version, version) != version {
            found.extend(ties.0.cells.keys());
        }
        world.resource_mut::<ChangeList>().read(Reader::Ties, |entry| match entry {
            Entry::Chunk(change) if !change.loaded_or_unloaded() => {
                let changed = |cell: glam::UVec3| change.cells()[(cell.y + 32 * cell.z) as usize] >> cell.x & 1 == 1;
                found.extend(ties.in_chunk(change.coord).filter(|(cell, _)| changed(cell.local())).map(|tie| tie.1));
            }
            Entry::Chunk(change) => found.extend(ties.in_chunk(change.coord).map(|tie| tie.1)),
            Entry::Vacancy(coord) => found.extend(ties.in_chunk(*coord).map(|tie| tie.1)),
            _ => {}
        });
        found
    }
}

/// Tells whether the tie holds, and ends it if not.
fn holds(world: &mut World, entity: Entity, BlockEntity { cell, material }: BlockEntity) -> bool {
    let replaced_by = voxel_at(world, cell);
    let holds = replaced_by == material || world.resource::<Streaming>().is_pending(cell.chunk());
    if !holds {
        world.entity_mut(entity).remove::<BlockEntity>();
        world.write_message(BlockGoneEvent { entity, cell, material, replaced_by });
    }
    holds
}

//! Lists the cells whose block was redefined, for the readers that the change concerns.

use esker_ecs::prelude::*;

use super::changes::{ChangeList, ChunkChange, Entry, LoadedChunk, Reader};
use super::index::ChunkIndex;
use super::records::ChunkRecords;
use crate::grid::{Block, Blocks};

/// Brings `applied` up to date with the world's [`Blocks`]. The index must be in step with the chunk entities.
pub(super) fn follow(world: &mut World, applied: &mut Blocks) {
    let blocks = world.resource::<Blocks>();
    if blocks.shares_storage(applied) {
        return;
    }
    let old = std::mem::replace(applied, blocks.clone());
    let looks = applied.differing(&old, Block::looks_like);
    for (reader, materials) in [(Reader::Colliders, applied.differing(&old, Block::acts_like)), (Reader::Meshes, looks)]
    {
        if materials.is_empty() || !world.resource::<ChangeList>().is_followed_by(reader) {
            continue;
        }
        for (coord, entity) in world.resource::<ChunkIndex>().iter() {
            let record = world.resource::<ChunkRecords>().get(coord).expect("every indexed chunk has a record");
            let chunk = LoadedChunk { entity, voxels: record.seen().clone() };
            let cells = chunk.voxels.select(|material| materials.binary_search(&material).is_ok());
            if !cells.is_empty() {
                let change = ChunkChange::redefining(coord, chunk.clone(), &cells.rows());
                world.resource_mut::<ChangeList>().push(Entry::Redefinition(reader, change));
            }
        }
    }
}

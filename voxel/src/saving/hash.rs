//! Hashes of a whole world's terrain, which are the same in every process.

use esker_ecs::prelude::*;

use super::encoding::{edit_to_bytes, queued_edits_to_bytes};
use crate::grid::{BlockEdit, Blocks, ChunkCoord, ChunkVoxelData, Paint, Shape, StableHash};
use crate::world::{ChunkIndex, ChunkRecords, Streaming, chunk_at};

/// A hash of what the terrain is, whichever parts of it are streamed in: the source's identity,
/// every chunk that does not simply repeat the source or air, and the edits that wait for a chunk.
pub fn voxel_hash(world: &World) -> u64 {
    let (records, streaming) = (world.resource::<ChunkRecords>(), world.resource::<Streaming>());
    let loaded = records.iter().filter_map(|(coord, record)| {
        let data = chunk_at(world, coord)?;
        let in_map = records.map_chunk(coord).is_some();
        (if in_map { !data.is_empty() } else { record.differs(data) }).then_some((coord, data))
    });
    let stored = streaming.stored().iter().map(|(&coord, data)| (coord, data));
    let chunks = loaded.chain(stored).map(|(coord, data)| with_chunk(StableHash::new(), coord, data));
    let waiting = streaming.waiting().iter().map(|(&coord, edits)| hash_edits(coord, edits));
    // A sum does not depend on the order of the maps.
    let sum = chunks.chain(waiting).fold(0u64, |sum, hash| sum.wrapping_add(hash.finish()));
    let identity = streaming.source().map(|source| source.identity()).unwrap_or_default();
    StableHash::new().with_bytes(identity.as_bytes()).with(sum).finish()
}

/// A hash of the voxel layer's state: [`voxel_hash`], every loaded chunk, the edit queue and the blocks.
pub fn voxel_state_hash(world: &World) -> u64 {
    let coords = world.resource::<ChunkIndex>().iter().map(|(coord, _)| coord);
    coords
        .filter_map(|coord| Some((coord, chunk_at(world, coord)?)))
        .fold(world.resource::<Blocks>().hash(StableHash::new()), |hash, (coord, data)| with_chunk(hash, coord, data))
        .with(voxel_hash(world))
        .with_bytes(&queued_edits_to_bytes(world))
        .finish()
}

fn with_chunk(hash: StableHash, coord: ChunkCoord, data: &ChunkVoxelData) -> StableHash {
    hash.with_point([coord.x, coord.y, coord.z]).with(data.content_hash())
}

fn hash_edits(coord: ChunkCoord, edits: &[BlockEdit]) -> StableHash {
    edits.iter().fold(StableHash::new().with_point([coord.x, coord.y, coord.z]), |hash, edit| {
        // A save resumes with the hash that it was made with, so that of a plain edit never changes.
        let BlockEdit { paint: Paint::Fill(edit), filter: None, cause: None } = edit else {
            return hash.with_bytes(&edit_to_bytes(edit));
        };
        let hash = hash.with(edit.voxel.0.into());
        match edit.shape {
            Shape::Box(a, b) => hash.with(0).with_point([a.x, a.y, a.z]).with_point([b.x, b.y, b.z]),
            Shape::Sphere { center: at, radius } => {
                hash.with(1).with_point([at.x, at.y, at.z]).with(radius.to_bits().into())
            }
        }
    })
}

//! Hashes of a whole world's terrain, which are the same in every process.

use esker_ecs::prelude::*;

use crate::grid::{Blocks, StableHash};
use crate::paging::weight_of;
use crate::world::saved::{coord_at, place_of, with_chunk};
use crate::world::{
    ChunkIndex, ChunkRecords, Streaming, VoxelEdits, chunk_at, edit_to_bytes, edited_chunks, live_record,
    queued_edits_to_bytes,
};

/// A hash of what the terrain is, whichever parts of it are streamed in or paged out: the source's identity,
/// every chunk that does not simply repeat the source or air, and the edits that wait for a chunk.
pub fn voxel_hash(world: &World) -> u64 {
    let (records, streaming) = (world.resource::<ChunkRecords>(), world.resource::<Streaming>());
    let loaded = records.iter().filter_map(|(coord, record)| {
        let data = chunk_at(world, coord)?;
        let in_map = records.map_chunk(coord).is_some();
        let counts = if in_map { !data.is_empty() } else { record.differs(data) };
        counts.then(|| with_chunk(StableHash::new(), coord, data).finish())
    });
    let kept = &streaming.kept().records;
    let in_memory =
        kept.changed().filter(|place| !streaming.is_covered(coord_at(*place))).map(|place| kept.weight(place));
    // A sum does not depend on the order of its terms.
    let sum = loaded.chain(in_memory).fold(paged_weight(world), u64::wrapping_add);
    let identity = streaming.source().map(|source| source.identity()).unwrap_or_default();
    StableHash::new().with_bytes(identity.as_bytes()).with(sum).finish()
}

/// The weight of the save's records, less those of the places that memory knows better.
fn paged_weight(world: &World) -> u64 {
    let kept = &world.resource::<Streaming>().kept().records;
    let Some(base) = kept.base() else { return 0 };
    let outdated = kept.changed().filter_map(|place| Some(weight_of(&base.get(place).ok()??)));
    let loaded = edited_chunks(world).into_iter().filter(|coord| kept.is_saved(place_of(*coord)));
    let loaded = loaded.filter_map(|coord| Some(live_record(world, coord)?.weight(coord)));
    outdated.chain(loaded).fold(base.weight(), u64::wrapping_sub)
}

/// A hash of the voxel layer's state: [`voxel_hash`], every loaded chunk, the edit queue and the blocks.
pub fn voxel_state_hash(world: &World) -> u64 {
    let coords = world.resource::<ChunkIndex>().iter().map(|(coord, _)| coord);
    let terrain = coords
        .filter_map(|coord| Some((coord, chunk_at(world, coord)?)))
        .fold(world.resource::<Blocks>().hash(StableHash::new()), |hash, (coord, data)| with_chunk(hash, coord, data))
        .with(voxel_hash(world))
        .with_bytes(&queued_edits_to_bytes(world));
    let to_volumes = world.resource::<VoxelEdits>().to_volumes().iter();
    to_volumes
        .fold(terrain, |hash, (entity, edit)| hash.with(entity.to_bits()).with_bytes(&edit_to_bytes(edit)))
        .finish()
}

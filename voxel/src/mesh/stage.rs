//! Rebuilds the meshes that went stale, in parallel.

use std::fmt;

use esker_ecs::prelude::*;
use rayon::prelude::*;

use crate::chunk::Ledger;
use crate::{ChunkIndex, ChunkMesh, ChunkVoxelData, Face, VoxelSettings};

/// What meshing did in the last tick. It displays as `Changed: 1 chunk, skipped: 24`.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MeshCounts {
    /// The chunks that were meshed.
    pub changed: usize,
    /// The loaded chunks that were not.
    pub skipped: usize,
}

impl fmt::Display for MeshCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.changed == 1 { "" } else { "s" };
        write!(f, "Changed: {} chunk{plural}, skipped: {}", self.changed, self.skipped)
    }
}

/// The ledger must be in step with the chunk entities.
pub(crate) fn update_meshes(world: &mut World) {
    follow_setting(world);
    let changed = rebuild_stale(world);
    let skipped = world.resource::<ChunkIndex>().len() - changed;
    world.resource_mut::<MeshCounts>().set_if_neq(MeshCounts { changed, skipped });
}

fn follow_setting(world: &mut World) {
    let meshing = world.resource::<VoxelSettings>().meshing;
    if meshing == world.resource::<Ledger>().stale_meshes.is_some() {
        return;
    }
    let chunks = world.resource::<ChunkIndex>().iter();
    world.resource_mut::<Ledger>().stale_meshes = if meshing {
        Some(chunks.map(|(coord, _)| (coord, ChunkVoxelData::default())).collect())
    } else {
        for (_, entity) in chunks {
            world.entity_mut(entity).remove::<ChunkMesh>();
        }
        None
    };
}

fn rebuild_stale(world: &mut World) -> usize {
    let mut changed = match &mut world.resource_mut::<Ledger>().stale_meshes {
        Some(stale) if !stale.is_empty() => std::mem::take(stale),
        _ => return 0,
    };
    let (index, records) = (world.resource::<ChunkIndex>(), &world.resource::<Ledger>().records);
    // Only the net change counts: a chunk that is replaced by its like spares its neighbours.
    changed.sort_by_key(|&(coord, _)| coord);
    changed.dedup_by_key(|&mut (coord, _)| coord);
    let (mut stale, air) = (Vec::new(), ChunkVoxelData::default());
    for (coord, old) in changed {
        let new = records.get(&coord).map_or(&air, |record| &record.seen);
        stale.push(coord);
        stale.extend(changed_borders(&old, new).filter_map(|face| coord.checked_offset(face.normal())));
    }
    stale.sort_unstable();
    stale.dedup();
    let chunks = Vec::from_iter(stale.into_iter().filter_map(|coord| Some((coord, index.get(coord)?))));
    let meshes: Vec<ChunkMesh> = chunks
        .par_iter()
        .map(|(coord, _)| {
            let beyond = |face: Face| Some(&records.get(&coord.checked_offset(face.normal())?)?.seen);
            ChunkMesh::build(&records[coord].seen, beyond)
        })
        .collect();
    for (&(_, entity), mesh) in chunks.iter().zip(meshes) {
        world.entity_mut(entity).insert(mesh);
    }
    chunks.len()
}

/// The faces of a chunk on which some cell turned from solid to air, or back.
fn changed_borders(old: &ChunkVoxelData, new: &ChunkVoxelData) -> impl Iterator<Item = Face> + use<> {
    let (old, new) = (old.solid_rows(), new.solid_rows());
    let flipped = |first: usize, step: usize, count: usize| {
        (0..count).fold(0, |cells, n| cells | (old[first + n * step] ^ new[first + n * step]))
    };
    let columns = flipped(0, 1, 1024);
    let borders =
        [columns & 1, columns >> 31, flipped(0, 32, 32), flipped(31, 32, 32), flipped(0, 1, 32), flipped(992, 1, 32)];
    Face::ALL.into_iter().filter(move |&face| borders[face as usize] != 0)
}

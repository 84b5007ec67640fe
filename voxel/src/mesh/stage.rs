//! Rebuilds the meshes that went stale, in parallel.

use std::fmt;

use esker_ecs::prelude::*;
use rayon::prelude::*;

use super::ChunkMesh;
use crate::grid::{ChunkCoord, Face, border};
use crate::world::{ChangeList, ChunkChange, ChunkIndex, ChunkRecords, LoadedChunk, Reader, VoxelSettings};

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

/// The index must be in step with the chunk entities.
pub(crate) fn update_meshes(world: &mut World) {
    let mut stale = read_changes(world);
    follow_setting(world, &mut stale);
    let changed = rebuild(world, stale);
    let skipped = world.resource::<ChunkIndex>().len() - changed;
    world.resource_mut::<MeshCounts>().set_if_neq(MeshCounts { changed, skipped });
}

/// Takes the mesh from each entity that is no longer the chunk that it was, and gives the places to mesh again.
fn read_changes(world: &mut World) -> Vec<ChunkCoord> {
    let mut stale = Vec::new();
    for change in world.resource_mut::<ChangeList>().read_net(Reader::Meshes).chunks {
        let [before, after] = [&change.before, &change.after].map(|chunk| chunk.as_ref().map(|chunk| chunk.entity));
        if let Some(former) = before.filter(|&entity| before != after && world.get::<ChunkMesh>(entity).is_some()) {
            world.entity_mut(former).remove::<ChunkMesh>();
        }
        if before != after || change.is_edit() {
            stale.push(change.coord);
            stale.extend(changed_borders(&change).filter_map(|face| change.coord.checked_offset(face.normal())));
        }
    }
    stale
}

fn follow_setting(world: &mut World, stale: &mut Vec<ChunkCoord>) {
    let meshing = world.resource::<VoxelSettings>().meshing;
    if meshing == world.resource::<ChangeList>().is_followed_by(Reader::Meshes) {
        return;
    }
    world.resource_mut::<ChangeList>().set_following(Reader::Meshes, meshing);
    stale.clear();
    for (coord, entity) in world.resource::<ChunkIndex>().iter() {
        if meshing {
            stale.push(coord);
        } else {
            world.entity_mut(entity).remove::<ChunkMesh>();
        }
    }
}

fn rebuild(world: &mut World, mut stale: Vec<ChunkCoord>) -> usize {
    if stale.is_empty() {
        return 0;
    }
    stale.sort_unstable();
    stale.dedup();
    let (index, records) = (world.resource::<ChunkIndex>(), world.resource::<ChunkRecords>());
    let voxels = |coord| Some(records.get(coord)?.seen());
    let chunks = Vec::from_iter(stale.into_iter().filter_map(|coord| Some((coord, index.get(coord)?, voxels(coord)?))));
    let meshes: Vec<(Entity, ChunkMesh)> = chunks
        .par_iter()
        .map(|&(coord, entity, data)| {
            (entity, ChunkMesh::build(data, |face| voxels(coord.checked_offset(face.normal())?)))
        })
        .collect();
    let count = meshes.len();
    for (entity, mesh) in meshes {
        world.entity_mut(entity).insert(mesh);
    }
    count
}

/// The faces of a chunk on which some cell turned from solid to air, or back.
fn changed_borders(change: &ChunkChange) -> impl Iterator<Item = Face> {
    Face::ALL.into_iter().filter(|&face| {
        let flipped = |(old, new): (&LoadedChunk, &LoadedChunk)| {
            border(old.voxels.solid_rows(), face) != border(new.voxels.solid_rows(), face)
        };
        border(change.cells(), face) != [0; 32] && change.before.as_ref().zip(change.after.as_ref()).is_none_or(flipped)
    })
}

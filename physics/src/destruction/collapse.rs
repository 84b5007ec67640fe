//! Goes on with the searches for what is loose, in the terrain and in static volumes.

use esker_ecs::prelude::*;
use esker_voxel::internal::{CellSet, Cuts, Solids, Unedited, erase_terrain, known_chunk};
use esker_voxel::volumes::VoxelVolume;
use esker_voxel::{ChunkCoord, Streaming};
use serde::{Deserialize, Serialize};

use super::pieces::{Loose, Lump};
use crate::api::debris::{Collapse, KeepWhole};

/// The cuts in the terrain whose outcome is not known yet.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TerrainCuts {
    cuts: Cuts,
    /// Those that come from a save wait until the ground round them has streamed in again.
    #[serde(skip)]
    has_ground: bool,
}

/// The same for a static volume.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
pub(crate) struct VolumeCuts(pub(super) Cuts);

/// Makes the terrain keep what its edits overwrite, or stops it.
pub(super) fn note_edits(world: &mut World, wanted: bool) {
    match (wanted, world.get_resource::<Unedited>().is_some()) {
        (true, false) => world.insert_resource(Unedited::default()),
        (false, true) => _ = world.remove_resource::<Unedited>(),
        _ => {}
    }
}

/// What has come loose, and is not anchored.
fn falling(cuts: &mut Cuts, grid: &Solids, collapse: Collapse) -> Vec<CellSet> {
    let mut pieces = cuts.advance(grid, collapse.max_voxels, collapse.steps_per_tick);
    pieces.retain(|piece| !piece.holds(grid.chunk, |material| grid.blocks.get(material).is_anchoring()));
    pieces
}

/// Returns whether it changed the terrain.
pub(super) fn in_terrain(world: &mut World, collapse: Collapse, loose: &mut Vec<Loose>) -> bool {
    if world.resource::<Unedited>().is_empty() && world.get_resource::<TerrainCuts>().is_none() {
        return false;
    }
    let unedited = world.resource_mut::<Unedited>().take();
    let TerrainCuts { mut cuts, has_ground } =
        world.remove_resource().unwrap_or(TerrainCuts { cuts: Cuts::default(), has_ground: true });
    let (chunk, streaming) = (|coord| known_chunk(world, coord), world.resource::<Streaming>());
    let (grid, has_ground) = (
        Solids { chunk: &chunk, blocks: world.resource() },
        has_ground || !streaming.is_active() || streaming.is_settled(),
    );
    cuts.note(&grid, unedited);
    let pieces = if has_ground { falling(&mut cuts, &grid, collapse) } else { Vec::new() };
    let lumps = Vec::from_iter(pieces.into_iter().filter_map(|cells| Lump::lift(cells, 1.0, chunk)));
    if !cuts.is_empty() {
        world.insert_resource(TerrainCuts { cuts, has_ground });
    }
    lumps.iter().for_each(|lump| erase_terrain(world, lump.cells()));
    let changed = !lumps.is_empty();
    loose.extend(changed.then(|| Loose::from_terrain(lumps)));
    changed
}

pub(super) fn in_volumes(world: &mut World, collapse: Collapse, loose: &mut Vec<Loose>) {
    let mut entities = Vec::from_iter(world.iter_component::<VolumeCuts>().map(|(entity, _)| entity));
    entities.sort_unstable();
    for entity in entities {
        let Some(VolumeCuts(mut cuts)) = world.entity_mut(entity).take() else { continue };
        // A dynamic volume's own split may be under way, if the game has changed its type.
        let is_free =
            world.get::<KeepWhole>(entity).is_none() && loose.iter().all(|other| other.source() != Some(entity));
        let Some(volume) = world.get::<VoxelVolume>(entity).filter(|volume| is_free && volume.check().is_ok()) else {
            continue;
        };
        let chunk = |coord: ChunkCoord| Some(volume.part(coord).cloned().unwrap_or_default());
        let pieces = falling(&mut cuts, &Solids { chunk: &chunk, blocks: world.resource() }, collapse);
        loose.extend(Loose::from_volume(entity, volume, pieces));
        if !cuts.is_empty() {
            world.entity_mut(entity).insert(VolumeCuts(cuts));
        }
    }
}

//! Edits volumes, sets off explosions, and makes bodies of what comes loose.
//!
//! It runs round the terrain's update, and changes only the ECS and the terrain. The lockstep layer then takes its work
//! in as it would a game's, so it is the same for a body in any state.

mod blasts;
mod collapse;
mod debris;
mod edits;
mod pieces;

pub(crate) use collapse::{TerrainCuts, VolumeCuts};
use esker_ecs::prelude::*;
use esker_voxel::VoxelEdits;
use esker_voxel::internal::{SavedEdits, VoxelPipeline};

use crate::api::debris::Collapse;
use crate::api::explosions::Explosions;
use crate::sync::Lockstep;

/// Updates the terrain, with all that its edits and those of volumes lead to.
pub(crate) fn update_voxels(world: &mut World, voxels: &mut VoxelPipeline, lockstep: &mut Lockstep) {
    let explosions = match world.resource::<Explosions>().queued() {
        [] => Vec::new(),
        _ => world.resource_mut::<Explosions>().take(),
    };
    let collapse = world.get_resource::<Collapse>().copied();
    collapse::note_edits(world, collapse.is_some());
    blasts::carve_terrain(world, &explosions);
    voxels.update_terrain(world);

    let has_edits = !world.resource::<VoxelEdits>().to_volumes().is_empty()
        || world.iter_component::<SavedEdits>().next().is_some();
    let mut loose = Vec::new();
    if has_edits || !explosions.is_empty() {
        lockstep.collect(world);
        blasts::carve_volumes(world, lockstep.memory(), &explosions);
        edits::apply(world, collapse.is_some(), &mut loose);
    }
    if let Some(collapse) = collapse {
        collapse::in_volumes(world, collapse, &mut loose);
        if collapse::in_terrain(world, collapse, &mut loose) {
            voxels.take_in_writes(world);
        }
    }
    pieces::release(world, lockstep, loose);
    debris::retire_oldest(world);
    if !explosions.is_empty() {
        lockstep.collect(world);
        blasts::throw(world, lockstep.memory(), &explosions);
    }
}

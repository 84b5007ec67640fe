//! Makes the queued edits of volumes, and finds what they cut apart.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;
use esker_voxel::blocks::{BlockEdit, Blocks};
use esker_voxel::internal::{Cuts, SavedEdits, Solids};
use esker_voxel::volumes::{InvalidVolume, VoxelVolume};
use esker_voxel::{ChunkCoord, VoxelEdits, VoxelErrorEvent};

use super::collapse::VolumeCuts;
use super::debris::despawn;
use super::pieces::Loose;
use crate::api::body::PhysicsBodyType;
use crate::api::debris::KeepWhole;
use crate::sync::describe;

pub(super) fn apply(world: &mut World, collapses: bool, loose: &mut Vec<Loose>) {
    let mut queued =
        BTreeMap::from_iter(world.iter_component::<SavedEdits>().map(|(entity, it)| (entity, it.0.clone())));
    queued.keys().for_each(|entity| _ = world.entity_mut(*entity).remove::<SavedEdits>());
    for (entity, edit) in world.resource_mut::<VoxelEdits>().take_to_volumes() {
        queued.entry(entity).or_default().push(edit);
    }
    for (entity, edits) in queued {
        let Some([before, after]) = edited(world, entity, edits) else { continue };
        let changed = after.changed_parts(&before);
        if changed.is_empty() {
            continue;
        }
        let body = describe::components(world, entity).filter(|body| body.volume.is_some());
        let kind = body.filter(|_| world.get::<KeepWhole>(entity).is_none()).map(|body| body.body.body_type);
        world.entity_mut(entity).insert(after.clone());
        let chunk = |coord: ChunkCoord| Some(after.part(coord).cloned().unwrap_or_default());
        let unedited = changed.into_iter().map(|coord| (coord, before.part(coord).cloned().unwrap_or_default()));
        match kind {
            _ if after.solid_count() == 0 => despawn(world, entity),
            Some(PhysicsBodyType::Dynamic) => {
                // In a body that moves, a fluid has nothing to stay behind on, so it joins as any block does.
                let (grid, mut cuts) = (Solids { chunk: &chunk, blocks: &Blocks::default() }, Cuts::default());
                cuts.note(&grid, unedited);
                loose.extend(Loose::from_volume(entity, &after, cuts.advance(&grid, u64::MAX, u64::MAX)));
            }
            Some(PhysicsBodyType::Static) if collapses => {
                let mut cuts = world.get::<VolumeCuts>(entity).cloned().unwrap_or_default();
                cuts.0.note(&Solids { chunk: &chunk, blocks: world.resource() }, unedited);
                if !cuts.0.is_empty() {
                    world.entity_mut(entity).insert(cuts);
                }
            }
            _ => {}
        }
    }
}

/// The entity's volume before and after those of the edits that are not refused.
fn edited(world: &mut World, entity: Entity, edits: Vec<BlockEdit>) -> Option<[VoxelVolume; 2]> {
    let before = world.get::<VoxelVolume>(entity).cloned();
    let limit =
        describe::components(world, entity).filter(|body| body.volume.is_some()).map_or(f32::MAX, |it| it.most_reach());
    let mut after = before.clone();
    for edit in edits {
        let attempt = after.clone().ok_or(InvalidVolume::Missing).and_then(|mut volume| {
            let most = limit.max(volume.reach());
            volume.check().and_then(|()| volume.apply(edit))?;
            if volume.reach() <= most { Ok(volume) } else { Err(InvalidVolume::OutOfReach(limit)) }
        });
        match attempt {
            Ok(volume) => after = Some(volume),
            Err(cause) => VoxelErrorEvent::refuse_volume_edit(world, entity, cause),
        }
    }
    Some([before?, after?])
}

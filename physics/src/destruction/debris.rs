//! Despawns the volumes that are emptied, and the debris that is too much.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use esker_voxel::volumes::VoxelVolume;

use crate::api::debris::{Debris, DebrisLimits, VolumeGoneEvent};
use crate::api::motion::Rotation;

pub(super) fn despawn(world: &mut World, entity: Entity) {
    if world.contains(entity) {
        world.write_message(VolumeGoneEvent {
            entity,
            volume: world.get::<VoxelVolume>(entity).cloned().unwrap_or(VoxelVolume::new(1.0)),
            position: world.get::<WorldPos>(entity).copied().unwrap_or_default(),
            rotation: world.get::<Rotation>(entity).copied().unwrap_or_default().0,
        });
        world.despawn(entity);
    }
}

pub(super) fn retire_oldest(world: &mut World) {
    let Some(&DebrisLimits { max_pieces, .. }) = world.get_resource() else { return };
    let excess = world.iter_component::<Debris>().count().saturating_sub(max_pieces);
    if excess > 0 {
        let mut all = Vec::from_iter(world.iter_component::<Debris>().map(|(entity, debris)| (debris.since, entity)));
        all.select_nth_unstable(excess - 1);
        all[..excess].sort_unstable();
        all[..excess].iter().for_each(|(_, entity)| despawn(world, *entity));
    }
}

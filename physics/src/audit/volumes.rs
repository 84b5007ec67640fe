//! Compares each volume's colliders with those that its voxels would give if built from nothing.

use std::sync::Arc;

use esker_voxel::volumes::VoxelVolume;

use super::{Auditor, FaultKind, Subject};
use crate::backend::{Materials, VolumeBody};
use crate::geometry::VolumeCollider;
use crate::sync::describe;

impl Auditor<'_> {
    pub(super) fn volumes(&mut self) {
        let (world, backend) = (self.world, self.backend);
        let materials = Arc::new(Materials::new(world.resource(), world.resource()));
        for (entity, key) in
            backend.objects().filter(|(_, key)| backend.volume(key.id).is_some() && backend.is_backed(key.id))
        {
            // A body that was refused a change keeps its last good voxels.
            if !self.expect(describe::asks_for_body(world, entity), entity, Subject::Collider, FaultKind::Unwanted)
                || describe::desc(world, entity).is_err()
            {
                continue;
            }
            let voxels = world.get::<VoxelVolume>(entity);
            self.expect(voxels.is_some(), entity, Subject::Collider, FaultKind::Unwanted);
            let Some(voxels) = voxels else { continue };
            let wanted = VolumeBody::new(voxels, &materials, None);
            let found = backend.parts(key.id, backend.position(key.id));
            let found = found.filter_map(|part| Some(VolumeCollider::of(part.shape())?.shape().clone()));
            let same = found.eq(wanted.solid_layers().map(|(_, shape)| shape.clone()));
            self.expect(same, entity, Subject::Collider, FaultKind::Differs);
        }
    }
}

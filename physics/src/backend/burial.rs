//! Finds the bodies that are inside terrain, where no contact would push them out.

use esker_voxel::{Face, VoxelPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::{Backend, Part, place};
use crate::api::options::CollisionGroups;
use crate::arena::Id;

/// Rapier pushes a body out of voxels only from less than this depth, in metres.
const RECOVERABLE_DEPTH: f32 = 0.7;

impl Backend {
    /// Buries each body that is in rock, of those that are new, were moved by hand, or are beside an edit.
    pub fn bury_sunken(&mut self) {
        let mut suspects = std::mem::take(&mut self.maybe_buried);
        suspects.retain(|key| self.objects.get(*key).is_some());
        suspects.sort_unstable();
        suspects.dedup();
        for key in suspects {
            if self.can_fall(key.id) && self.is_in_rock(key.id) {
                self.bury(key.id);
            }
        }
    }

    fn is_in_rock(&self, id: Id) -> bool {
        let origin = self.view(id).origin;
        let solid_at = |point: Vec3| place(origin, point).voxel().is_some_and(|at| self.ground.voxel(at).is_solid());
        let meets_terrain = |part: &Part| !part.is_sensor() && part.meets(CollisionGroups::ALL);
        self.parts(id, origin).find(meets_terrain).is_some_and(|part| {
            let bounds = part.shape().compute_local_aabb();
            // Clearing the middle voxel of a large body does not free it.
            let around = Aabb::from_half_extents(bounds.center(), bounds.half_extents() / 2.0).vertices();
            let large = bounds.half_extents().min_element() > RECOVERABLE_DEPTH;
            solid_at(part.pose * bounds.center())
                || large && around.into_iter().filter(|point| solid_at(part.pose * *point)).count() >= 6
        })
    }

    /// Whether a voxel is solid with no face open, so that no collider is there to push a body out.
    pub(super) fn is_deep_rock(&self, voxel: VoxelPos) -> bool {
        let solid = |voxel: VoxelPos| self.ground.voxel(voxel).is_solid();
        solid(voxel) && Face::ALL.into_iter().all(|face| voxel.checked_offset(face.normal()).is_some_and(solid))
    }
}

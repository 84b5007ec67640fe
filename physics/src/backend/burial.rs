//! Finds the bodies that are inside terrain or a static volume, where no contact would push them out.

use esker_voxel::{Face, VoxelPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::paths::local_center;
use super::{Backend, BodyState, Part};
use crate::arena::Id;

/// A body whose least half extent is more than this, in metres, cannot be freed by clearing one voxel.
const LARGE: f32 = 0.7;

impl Backend {
    /// Buries each body that is in rock, of those that are new, were moved by hand, or are beside an edit. It frees
    /// one whose rock was a volume that has gone.
    pub fn bury_sunken(&mut self) {
        let mut suspects = std::mem::take(&mut self.maybe_buried);
        suspects.retain(|key| self.objects.get(*key).is_some());
        suspects.sort_unstable();
        suspects.dedup();
        for key in suspects {
            if self.can_fall(key.id) && self.is_in_rock(key.id) {
                self.bury(key.id);
            } else if self.state(key.id) == Some(BodyState::Buried) && !self.is_in_rock(key.id) {
                self.release(key.id);
            }
        }
    }

    pub(super) fn is_in_rock(&self, id: Id) -> bool {
        let origin = self.view(id).origin;
        let Some(terrain) = self.terrain(origin, |_| true) else { return false };
        self.parts(id, origin).find(Part::is_stopped_by_terrain).is_some_and(|part| {
            let terrain = terrain.meeting(part.groups());
            let solid_at = |point: Vec3| terrain.contains((part.pose * point).as_dvec3());
            let center = part.body.map_or(Vec3::ZERO, |body| local_center(body, part.is_volume(), || part.collider));
            let half = part.shape().compute_local_aabb().half_extents();
            // Clearing the middle voxel of a large body does not free it.
            let around = Aabb::from_half_extents(center, half / 2.0).vertices();
            solid_at(center)
                || self.is_in_static_volume(origin, part.pose * center, &part)
                || !part.is_volume()
                    && half.min_element() > LARGE
                    && around.into_iter().filter(|point| solid_at(*point)).count() >= 6
        })
    }

    /// Whether a voxel is solid with no face open, so that no collider is there to push a body out.
    pub(super) fn is_deep_rock(&self, voxel: VoxelPos) -> bool {
        let solid = |voxel: VoxelPos| self.ground.is_rock(voxel);
        solid(voxel) && Face::ALL.into_iter().all(|face| voxel.checked_offset(face.normal()).is_some_and(solid))
    }
}

//! Gives a body new voxels where it is, so that it keeps its contacts and nothing else is disturbed.

use std::collections::BTreeSet;
use std::sync::Arc;

use parry3d::bounding_volume::BoundingVolume;

use super::{VolumeBody, differences};
use crate::arena::Id;
use crate::backend::{Backend, BodyComponents, BodyDesc, BodyState, Place};
use crate::geometry::{VolumeCollider, bounds_of};

/// A changed voxel concerns the bodies within this many metres.
const CONCERN: f32 = 0.25;

impl Backend {
    /// Whether only its voxels are new, and its colliders can hold those.
    pub(in crate::backend) fn takes_voxels_in_place(&self, id: Id, desc: &BodyDesc) -> bool {
        let (before, after) = (self.recipe(id).desc.components(), desc.components());
        let Some((old, new)) = before.volume.zip(after.volume).filter(|(old, new)| old != new) else { return false };
        let layers = |volume: &VolumeBody| Vec::from_iter(volume.solid_layers().map(|(layer, _)| *layer));
        before == BodyComponents { volume: before.volume, ..after }
            && (old.voxels.voxel_size(), old.needs_hook(), layers(old))
                == (new.voxels.voxel_size(), new.needs_hook(), layers(new))
            && old.is_true_to(&new.materials)
            && (!desc.is_static() || self.view(id).colliders[0].shape().compute_local_aabb().contains(&new.bounds()))
    }

    pub(in crate::backend) fn take_voxels(&mut self, id: Id, desc: BodyDesc) {
        let object = &mut self.objects[id];
        object.reach = desc.reach();
        let recipe = Arc::make_mut(object.recipe.as_mut().expect("only a body has voxels"));
        let before = std::mem::replace(&mut recipe.desc, desc);
        if before.is_static() {
            self.reinstate_voxels(id);
            before.components().volume.into_iter().for_each(|before| self.wake_beside_changes(id, before));
        } else {
            self.disturb(id);
            let colliders = self.recipe(id).desc.colliders(0);
            if let Place::Live { zone, body } = *self.objects[id].place() {
                self.disturb_zone(zone).reshape(body, &colliders);
            }
            self.maybe_buried.push(self.objects.key(id));
        }
    }

    /// Swaps a static body's voxels into its colliders, which its proxies and its snapshots share.
    pub(in crate::backend) fn reinstate_voxels(&self, id: Id) {
        let desc = self.objects[id].recipe.as_ref().map(|recipe| &recipe.desc);
        let Some(volume) = desc.filter(|desc| desc.is_static()).and_then(|desc| desc.components().volume) else {
            return;
        };
        let colliders = self.view(id).colliders.into_iter().filter_map(|collider| VolumeCollider::of(collider.shape()));
        colliders.zip(volume.solid_layers()).for_each(|(collider, (_, shape))| collider.swap(shape.clone()));
    }

    fn wake_beside_changes(&mut self, id: Id, before: &VolumeBody) {
        let (Some((origin, body)), Some(after)) = (self.body(id), self.volume(id)) else { return };
        let (pose, mut concerned) = (body.position(), BTreeSet::new());
        for difference in differences(&before.voxels, &after.voxels) {
            let Some(cells) = bounds_of(&difference.cells) else { continue };
            let region = after.in_metres(difference.at, &cells).loosened(CONCERN).transform_by(pose);
            self.find_in(origin, &region, |part| {
                let near = || part.shape().compute_aabb(&pose.inv_mul(&part.pose)).loosened(CONCERN);
                let can_move = self.state(part.id).is_some_and(|state| state != BodyState::Static);
                concerned
                    .extend((can_move && after.touches(difference.at, &difference.cells, &near())).then_some(part.id));
            });
        }
        self.examined += concerned.len();
        concerned.into_iter().for_each(|other| self.ground_changed(other));
    }
}

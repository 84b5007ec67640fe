//! Stops a fast volume where it met another body that can move. Rapier sweeps it only against those that cannot.
//!
//! Two ragged bodies that sink into each other by a voxel lock together, as their contacts then push both ways.

use std::collections::BTreeMap;

use parry3d::bounding_volume::BoundingVolume;
use parry3d::math::Pose;
use parry3d::query::sweep_toi::Sweep;

use crate::arena::Id;
use crate::backend::paths::{Before, Starts};
use crate::backend::{Backend, Part, Place, Touch, id_in};
use crate::geometry::{Solid, VolumeCollider, sweep_volume, travel};

/// A body that is this many times as heavy as another is not held up by it, and takes it along.
const OVERWHELMING: f32 = 20.0;

/// For each body, the share of the step after which it first met another, and the pose that it is put back to.
type Stops = BTreeMap<Id, (f32, Pose)>;

impl Backend {
    pub(in crate::backend) fn stop_fast_volumes(&mut self, starts: &Starts) {
        let (zone, mut fast) = (self.zone(starts.zone), BTreeMap::new());
        for (handle, start) in &starts.poses {
            let body = &zone.bodies[*handle];
            if let Some(volume) = VolumeCollider::of(zone.colliders[body.colliders()[0]].shape())
                && body.is_dynamic()
                && !body.is_ccd_enabled()
            {
                let distance =
                    travel(&volume.shape(), &Sweep::from_poses(start, body.position(), body.local_center_of_mass()));
                // Two that each move less sink in by less than a voxel.
                fast.extend((distance > 0.4 * volume.shape().cell_size()).then_some((id_in(body.user_data), distance)));
            }
        }
        if fast.is_empty() {
            return;
        }
        let (before, mut stops) = (Before::new(zone, starts), Stops::new());
        for (&id, &distance) in &fast {
            for part in self.parts(id, zone.origin).filter(Part::is_volume) {
                self.find_in(zone.origin, &before.swept_bounds(&part).loosened(distance), |other| {
                    // Of two fast volumes, the faster looks after the pair.
                    if fast.get(&other.id).is_none_or(|theirs| (*theirs, other.id) < (distance, id)) {
                        self.stop_pair(&part, &other, &before, &mut stops);
                    }
                });
            }
        }
        for (id, (_, pose)) in stops {
            self.wake(id);
            if let Place::Live { zone, body } = *self.objects[id].place()
                && zone == starts.zone
            {
                self.disturb_zone(zone).teleport(body, pose);
            }
        }
    }

    fn stop_pair(&self, part: &Part, other: &Part, before: &Before, stops: &mut Stops) -> Option<()> {
        let (own, theirs) = (part.body?, other.body.filter(|body| !body.is_fixed())?);
        part.pairing(other).filter(|touch| *touch == Touch::Solid && !self.joints.keep_apart(part.id, other.id))?;
        let [from, to] = [before.pose(other).inv_mul(&before.pose(part)), other.pose.inv_mul(&part.pose)];
        let motion = Sweep::from_poses(&from, &to, own.local_center_of_mass());
        let share = sweep_volume(&VolumeCollider::of(part.shape())?.shape(), &motion, other.shape())?;
        let mut put_back = |part: &Part, pose: Pose| {
            let pose = part.collider.position_wrt_parent().map_or(pose, |local| pose * local.inverse());
            if stops.get(&part.id).is_none_or(|(earlier, _)| share < *earlier) {
                stops.insert(part.id, (share, Pose::from_parts(pose.translation, pose.rotation.normalize())));
            }
        };
        // Only a body that touches nothing can be taken off its own path, which is known to be clear.
        if !theirs.is_dynamic() || theirs.mass() > OVERWHELMING * own.mass() && self.is_free(part.id) {
            put_back(part, other.pose * motion.transform_at(share));
        } else if own.mass() > OVERWHELMING * theirs.mass() && self.is_free(other.id) {
            put_back(other, part.pose * motion.transform_at(share).inverse());
        } else {
            for (side, body) in [(part, own), (other, theirs)].into_iter().filter(|(_, body)| !body.is_sleeping()) {
                put_back(
                    side,
                    Sweep::from_poses(&before.pose(side), &side.pose, body.local_center_of_mass()).transform_at(share),
                );
            }
        }
        Some(())
    }
}

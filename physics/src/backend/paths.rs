//! Checks the path that each awake body took in a step, for what Rapier's own sweeps let through.

use ahash::AHashMap;
use glam::{Vec3, Vec3A};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use rapier3d::prelude::{ActiveHooks, Collider, RigidBody, RigidBodyHandle};
use smallvec::SmallVec;

use super::{Backend, Part, Zone, ZoneId, id_in};
use crate::api::options::CollisionGroups;
use crate::arena::Id;
use crate::geometry::{VolumeCollider, core_point};

/// How far outside the terrain a centre is put back, in metres. It outlasts rounding to millimetres.
const CLEARANCE: f32 = 0.003;

/// Where the awake bodies of one zone were before a step.
pub(super) struct Starts {
    pub zone: ZoneId,
    pub poses: SmallVec<[(RigidBodyHandle, Pose); 1]>,
    /// The indices of the projectiles in `poses`.
    pub projectiles: Vec<usize>,
}

/// Where each awake body was before the step.
pub(super) struct Before(AHashMap<Id, Pose>);

impl Before {
    pub fn new(zone: &Zone, starts: &Starts) -> Self {
        Self(starts.poses.iter().map(|(handle, pose)| (id_in(zone.bodies[*handle].user_data), *pose)).collect())
    }

    pub fn pose(&self, part: &Part) -> Pose {
        self.0.get(&part.id).zip(part.collider.position_wrt_parent()).map_or(part.pose, |(body, local)| body * local)
    }

    pub fn swept_bounds(&self, part: &Part) -> Aabb {
        part.bounds().merged(&part.shape().compute_aabb(&self.pose(part)))
    }
}

/// The point of a body, in its own frame, that is kept out of the terrain. It is inside its main collider.
pub(super) fn local_center<'a>(body: &RigidBody, is_volume: bool, main: impl FnOnce() -> &'a Collider) -> Vec3 {
    if !is_volume && body.colliders().len() == 1 && body.is_dynamic() {
        body.local_center_of_mass()
    } else {
        core_point(main().shape())
    }
}

impl Backend {
    /// Before the step.
    pub(super) fn note_starts(&mut self) -> Vec<Starts> {
        let busy: Vec<ZoneId> =
            self.zones.busy().filter(|(_, zone)| zone.awake_count() > 0).map(|(id, _)| id).collect();
        let starts = busy.into_iter().map(|id| {
            let zone = self.disturb_zone(id);
            let mut starts =
                Starts { zone: id, poses: SmallVec::with_capacity(zone.awake_count()), projectiles: Vec::new() };
            for handle in zone.awake() {
                let body = &zone.bodies[handle];
                starts.projectiles.extend(body.is_ccd_enabled().then_some(starts.poses.len()));
                starts.poses.push((handle, *body.position()));
            }
            if !zone.joints.is_empty() {
                starts.poses.iter().for_each(|(handle, _)| spare_joint_partners(zone, *handle));
            }
            starts
        });
        starts.collect()
    }

    /// After the step.
    pub(super) fn check_paths(&mut self, starts: &[Starts]) {
        for starts in starts {
            self.sweep_projectiles(starts);
            if self.in_use.volumes {
                self.stop_fast_volumes(starts);
            }
            self.keep_centers_out_of_terrain(starts);
        }
        self.review_strikes();
    }

    /// A joint or a great weight can pull harder than a contact pushes. Terrain is one-sided and may be thin, so a body
    /// whose centre crossed its surface would be lost. It is put back on that surface, and stops moving into it.
    fn keep_centers_out_of_terrain(&mut self, starts: &Starts) {
        let zone = self.zone(starts.zone);
        let Some(terrain) = self.terrain(zone.origin, |_| true).filter(|_| !self.ground.chunks().is_empty()) else {
            return;
        };
        let shift = terrain.in_cells(glam::DVec3::ZERO).as_vec3a();
        let cell = |point: Vec3| (Vec3A::from(point) + shift).floor();
        let mut crossed = Vec::new();
        for (handle, start) in &starts.poses {
            let body = &zone.bodies[*handle];
            if !body.is_dynamic() {
                continue;
            }
            let main = || &zone.colliders[body.colliders()[0]];
            let is_volume = self.in_use.volumes && VolumeCollider::of(main().shape()).is_some();
            let (from, to) = match local_center(body, is_volume, main) {
                Vec3::ZERO => (start.translation, body.translation()),
                center => (start * center, body.position() * center),
            };
            if cell(from) == cell(to) && !self.ground.has_shapes() {
                continue;
            }
            let (direction, length) = (to - from).as_dvec3().normalize_and_length();
            let part = Part::new(main(), Some(body), Vec3::ZERO);
            if length > 0.0
                && let Some((distance, hit)) =
                    terrain.meeting(part.groups()).cast_ray(from.as_dvec3(), direction, 0.0, length.min(1e3))
                && let Some(normal) = hit.face.map(|face| face.normal().as_vec3())
                && part.is_stopped_by_terrain()
            {
                crossed.push((*handle, (direction * (distance - length)).as_vec3() + normal * CLEARANCE, normal));
            }
        }
        for (handle, back, normal) in crossed {
            let zone = self.disturb_zone(starts.zone);
            let (pose, velocity) = (*zone.bodies[handle].position(), zone.bodies[handle].linvel());
            zone.bodies[handle].set_linvel(velocity - normal * velocity.dot(normal).min(0.0), false);
            zone.teleport(handle, pose.append_translation(back));
        }
    }
}

impl Part<'_> {
    pub(super) fn is_stopped_by_terrain(&self) -> bool {
        !self.is_sensor() && self.meets(CollisionGroups::ALL)
    }
}

/// Rapier's sweeps ignore a joint that keeps two bodies from colliding, but they do ask a hook. A hook stops Rapier from
/// reusing a pair's contacts, so only a body that would be swept against its partner gets one.
fn spare_joint_partners(zone: &mut Zone, handle: RigidBodyHandle) {
    let body = &zone.bodies[handle];
    let needs_hook = zone.joints.attached_joints(handle).any(|(first, second, _, joint)| {
        let partner = &zone.bodies[if first == handle { second } else { first }];
        !joint.data.contacts_enabled && (partner.is_fixed() || body.is_ccd_enabled())
    });
    for collider in body.colliders() {
        let hooks = zone.colliders[*collider].active_hooks();
        if hooks.contains(ActiveHooks::FILTER_CONTACT_PAIRS) != needs_hook {
            zone.colliders[*collider].set_active_hooks(hooks ^ ActiveHooks::FILTER_CONTACT_PAIRS);
        }
    }
}

//! Finds colliders by place, in every zone and among the parked alike.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::{QueryDispatcher, Ray, RayCast, ShapeCastHit, ShapeCastOptions};
use parry3d::shape::Shape;
use rapier3d::prelude::{Collider, RigidBody};
use smallvec::{SmallVec, smallvec};

use super::body_desc::interaction_groups;
use super::{Backend, Place, id_in, offset, owner_in};
use crate::api::options::CollisionGroups;
use crate::arena::Id;
use crate::terrain::Dispatcher;

/// A search ignores what is further than this many metres from its frame, where `f32` has lost all its fractions.
pub(crate) const WITHIN_SIGHT: f32 = 1e7;

/// An object's Rapier data, wherever it is.
pub(super) struct View<'a> {
    pub origin: WorldPos,
    pub body: Option<&'a RigidBody>,
    pub colliders: SmallVec<[&'a Collider; 2]>,
}

/// One collider, posed in the frame of a search.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub id: Id,
    pub(super) body: Option<&'a RigidBody>,
    pub(super) collider: &'a Collider,
    pub pose: Pose,
}

/// Rapier moves a collider after its body only in the step, so the body's pose is the one to trust.
pub(super) fn pose_of(collider: &Collider, body: Option<&RigidBody>) -> Pose {
    let local = *collider.position_wrt_parent().unwrap_or(collider.position());
    body.map_or(local, |body| *body.position() * local)
}

impl<'a> Part<'a> {
    pub(super) fn new(collider: &'a Collider, body: Option<&'a RigidBody>, shift: Vec3) -> Self {
        Self { id: id_in(collider.user_data), body, collider, pose: pose_of(collider, body).append_translation(shift) }
    }

    pub fn owner(&self) -> Entity {
        owner_in(self.collider.user_data)
    }

    pub fn shape(&self) -> &'a dyn Shape {
        self.collider.shape()
    }

    /// Whether it is a chunk's collider, rather than a body's.
    pub fn is_terrain(&self) -> bool {
        self.body.is_none()
    }

    pub fn is_sensor(&self) -> bool {
        self.collider.is_sensor()
    }

    /// Whether a body in these groups would meet it.
    pub fn meets(&self, groups: CollisionGroups) -> bool {
        self.collider.collision_groups().test(interaction_groups(groups))
    }

    pub fn bounds(&self) -> Aabb {
        self.collider.shape().compute_aabb(&self.pose)
    }

    /// Casts a shape at this part. The hit's first point and normal are on this part, in the search's frame.
    pub fn cast(
        &self,
        shape: &dyn Shape,
        pose: &Pose,
        direction: Vec3,
        options: ShapeCastOptions,
    ) -> Option<ShapeCastHit> {
        let (pose, direction) = (self.pose.inv_mul(pose), self.pose.rotation.inverse() * direction);
        let hit = Dispatcher.cast_shapes(&pose, direction, self.collider.shape(), shape, options).ok()??;
        Some(hit.transform1_by(&self.pose))
    }
}

impl Backend {
    pub(super) fn view(&self, id: Id) -> View<'_> {
        match self.objects[id].place() {
            Place::Live { zone, body, .. } => {
                let zone = self.zone(*zone);
                let body = &zone.bodies[*body];
                let colliders = body.colliders().iter().map(|handle| &zone.colliders[*handle]).collect();
                View { origin: zone.origin, body: Some(body), colliders }
            }
            Place::Parked { parked, .. } => {
                let detached = &parked.detached;
                View {
                    origin: detached.origin,
                    body: Some(&detached.body),
                    colliders: detached.colliders.iter().collect(),
                }
            }
            Place::Chunk { zone, collider, .. } => {
                let zone = self.zone(*zone);
                View { origin: zone.origin, body: None, colliders: smallvec![&zone.colliders[*collider]] }
            }
            Place::Nowhere => unreachable!("nothing is looked at while it is being moved"),
        }
    }

    /// An object's colliders, the main one first, in the frame at `origin`.
    pub fn parts(&self, id: Id, origin: WorldPos) -> impl Iterator<Item = Part<'_>> {
        let view = self.view(id);
        let shift = if view.origin == origin { Vec3::ZERO } else { offset(view.origin, origin) };
        view.colliders.into_iter().map(move |collider| Part::new(collider, view.body, shift))
    }

    /// Makes what was added or moved in this tick findable before the step.
    pub fn list_colliders(&mut self) {
        self.zones.values_mut().for_each(|zone| zone.list_colliders(&self.params));
    }

    /// Visits every collider whose bounds, in the frame at `origin`, pass `test`, and some others.
    pub fn find<'a>(&'a self, origin: WorldPos, test: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(Part<'a>)) {
        for zone in self.zones.values() {
            let shift = offset(zone.origin, origin);
            if shift.abs().max_element() < WITHIN_SIGHT {
                let leaves = zone.tree().leaves(|node| test(&node.aabb().translated(shift)));
                for (collider, _) in leaves.filter_map(|leaf| zone.colliders.get_unknown_gen(leaf)) {
                    visit(Part::new(collider, collider.parent().map(|parent| &zone.bodies[parent]), shift));
                }
            }
        }
        self.parked.view(origin).find(test, |id| self.parts(id, origin).for_each(&mut visit));
    }

    pub fn find_in<'a>(&'a self, origin: WorldPos, region: &Aabb, visit: impl FnMut(Part<'a>)) {
        self.find(origin, |bounds| bounds.intersects(region), visit);
    }

    /// The nearest hit of something with these `bounds`, moving along a unit `direction`. `test` is given the parts
    /// in the order in which it could reach them, with the distance to beat, and returns the distance of its hit.
    pub fn first_hit<'a, H>(
        &'a self,
        origin: WorldPos,
        bounds: &Aabb,
        direction: Vec3,
        mut limit: f32,
        mut test: impl FnMut(&Part<'a>, f32) -> Option<(f32, H)>,
    ) -> Option<H> {
        let ray = Ray::new(bounds.center(), direction);
        let grown = bounds.half_extents() + 1e-3;
        let entry = move |target: &Aabb| target.add_half_extents(grown).cast_local_ray(&ray, limit, true);
        let mut candidates: SmallVec<[(f32, Part); 8]> = SmallVec::new();
        self.find(
            origin,
            |target| entry(target).is_some(),
            |part| candidates.extend(entry(&part.bounds()).map(|at| (at, part))),
        );
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.id.cmp(&b.1.id)));
        let mut best = None;
        for (entry, part) in &candidates {
            if *entry > limit {
                break;
            }
            if let Some((distance, hit)) = test(part, limit).filter(|(distance, _)| best.is_none() || *distance < limit)
            {
                (limit, best) = (distance, Some(hit));
            }
        }
        best
    }
}

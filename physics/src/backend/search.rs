//! Finds colliders by place, in every zone and among the parked alike.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::{Vec3, Vec3A};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use parry3d::query::{QueryDispatcher, Ray, ShapeCastHit, ShapeCastOptions};
use parry3d::shape::{Shape, ShapeType};
use rapier3d::prelude::{Collider, RigidBody};
use smallvec::SmallVec;

use super::body_desc::interaction_groups;
use super::chunks::is_terrain;
use super::{Backend, Place, ZoneId, id_in, offset, owner_in};
use crate::api::options::CollisionGroups;
use crate::arena::Id;
use crate::geometry::{Dispatcher, cast_ray_at_convex};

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
        is_terrain(self.collider)
    }

    pub fn is_sensor(&self) -> bool {
        self.collider.is_sensor()
    }

    pub fn groups(&self) -> CollisionGroups {
        let groups = self.collider.collision_groups();
        CollisionGroups::new(groups.memberships.bits(), groups.filter.bits())
    }

    /// Whether a body in these groups would meet it.
    pub fn meets(&self, groups: CollisionGroups) -> bool {
        self.collider.collision_groups().test(interaction_groups(groups))
    }

    pub fn bounds(&self) -> Aabb {
        self.collider.shape().compute_aabb(&self.pose)
    }

    pub fn overlaps(&self, shape: &dyn Shape, pose: &Pose) -> bool {
        Dispatcher.intersection_test(&self.pose.inv_mul(pose), self.shape(), shape).is_ok_and(|test| test.intersecting)
    }

    /// The distance and the normal at which a ray with a unit direction enters this part.
    pub fn cast_ray(&self, from: Vec3, direction: Vec3, limit: f32) -> Option<(f32, Vec3)> {
        let ray = Ray::new(from, direction).inverse_transform_by(&self.pose);
        let (distance, normal) = match self.shape().shape_type() {
            ShapeType::Custom => self
                .shape()
                .cast_local_ray_and_get_normal(&ray, limit, true)
                .map(|hit| (hit.time_of_impact, hit.normal)),
            _ => cast_ray_at_convex(self.shape(), &ray, limit),
        }?;
        Some((distance, self.pose.rotation * normal))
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
            Place::Chunk { zone, colliders, .. } => {
                let zone = self.zone(*zone);
                View {
                    origin: zone.origin,
                    body: None,
                    colliders: colliders.iter().map(|handle| &zone.colliders[*handle]).collect(),
                }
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

    /// Which of its body's extra colliders a part is, if it is one of those.
    pub fn extra_index(&self, part: &Part) -> Option<usize> {
        let index = self.view(part.id).colliders.iter().position(|collider| std::ptr::eq(*collider, part.collider))?;
        index.checked_sub(1).filter(|_| !part.is_volume())
    }

    /// Makes what was added or moved in this tick findable before the step.
    pub fn list_colliders(&mut self) {
        self.zones.list_colliders(&self.params);
    }

    /// Visits every collider whose bounds, in the frame at `origin`, pass `test`, and some others.
    pub fn find<'a>(&'a self, origin: WorldPos, test: impl Fn(&Aabb) -> bool, visit: impl FnMut(Part<'a>)) {
        self.find_among(None, origin, test, visit);
    }

    fn find_among<'a>(
        &'a self,
        only: Option<ZoneId>,
        origin: WorldPos,
        test: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(Part<'a>),
    ) {
        self.zones.near(only, origin, &test, |_, zone, shift| {
            let found = zone.find(|bounds| test(&bounds.translated(shift)));
            found.for_each(|(collider, body)| visit(Part::new(collider, body, shift)));
        });
        self.parked.find(origin, test, |id| self.parts(id, origin).for_each(&mut visit));
    }

    pub fn find_in<'a>(&'a self, origin: WorldPos, region: &Aabb, mut visit: impl FnMut(Part<'a>)) {
        self.visit_region(None, origin, region, &mut visit);
    }

    /// As [`Self::find_in`], and sooner for a region round a body whose zone is far from the others.
    pub(super) fn find_round<'a>(&'a self, body: Id, origin: WorldPos, region: &Aabb, mut visit: impl FnMut(Part<'a>)) {
        let home = self.objects.contains(body).then(|| self.zone_of(body)).flatten();
        self.visit_region(
            home.filter(|home| self.zones.is_alone_in(*home, origin, region)),
            origin,
            region,
            &mut visit,
        );
    }

    /// Not generic, so that it is compiled once.
    fn visit_region<'a>(
        &'a self,
        only: Option<ZoneId>,
        origin: WorldPos,
        region: &Aabb,
        visit: &mut dyn FnMut(Part<'a>),
    ) {
        self.find_among(only, origin, |bounds| bounds.intersects(region), visit);
    }

    /// The nearest hit of something with these `bounds`, moving along a unit `direction`. `test` is given the parts
    /// in the order in which it could reach them, with the distance to beat, and returns the distance of its hit.
    pub fn first_hit<'a, H>(
        &'a self,
        origin: WorldPos,
        bounds: &Aabb,
        direction: Vec3,
        limit: f32,
        test: impl FnMut(&Part<'a>, f32) -> Option<(f32, H)>,
    ) -> Option<H> {
        self.first_hit_among(origin, bounds, direction, limit, |_| true, test)
    }

    /// As [`Self::first_hit`], among the parts that it `admits`.
    pub fn first_hit_among<'a, H>(
        &'a self,
        origin: WorldPos,
        bounds: &Aabb,
        direction: Vec3,
        mut limit: f32,
        admits: impl Fn(&Part<'a>) -> bool,
        mut test: impl FnMut(&Part<'a>, f32) -> Option<(f32, H)>,
    ) -> Option<H> {
        let mut best = None;
        for (entry, part) in &self.on_path(origin, bounds, direction, limit, &admits) {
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

    /// The admitted parts whose bounds are met within `limit`, nearest first, each with that distance.
    fn on_path<'a>(
        &'a self,
        origin: WorldPos,
        bounds: &Aabb,
        direction: Vec3,
        limit: f32,
        admits: &dyn Fn(&Part<'a>) -> bool,
    ) -> SmallVec<[(f32, Part<'a>); 8]> {
        let (low, high) = (Vec3A::from(bounds.mins - 1e-3), Vec3A::from(bounds.maxs + 1e-3));
        // A finite inverse keeps zero times it from being NaN.
        let inverse = Vec3A::from(direction).recip().clamp(Vec3A::splat(-1e30), Vec3A::splat(1e30));
        let entry = move |target: &Aabb| {
            let (a, b) = ((Vec3A::from(target.mins) - high) * inverse, (Vec3A::from(target.maxs) - low) * inverse);
            let at = a.min(b).max(Vec3A::ZERO).max_element();
            (at <= a.max(b).min_element() && at <= limit).then_some(at)
        };
        let mut candidates: SmallVec<[(f32, Part); 8]> = SmallVec::new();
        self.find(
            origin,
            |target| entry(target).is_some(),
            |part| candidates.extend(admits(&part).then(|| entry(&part.bounds())).flatten().map(|at| (at, part))),
        );
        candidates.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.id.cmp(&b.1.id)));
        candidates
    }
}

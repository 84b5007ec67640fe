//! Carries out ray casts, shape casts and overlap tests.

use esker_ecs::prelude::*;
use esker_voxel::internal::setters;
use esker_voxel::{Face, WorldPos};
use glam::{DVec3, Quat, Vec3};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::ShapeCastOptions;
use parry3d::shape::SharedShape;
use rayon::prelude::*;

use super::casts::{Hit, HitFilter, VoxelHit};
use super::physics_world::PhysicsWorld;
use crate::api::body::PhysicsShape;
use crate::api::error::{Checked, Problem, in_range, invalid, unit_rotation, unit_vector};
use crate::api::options::CollisionGroups;
use crate::backend::{
    Backend, Layer, Part, Terrain, TerrainHit, WITHIN_SIGHT, chunks_within, offset, place, query_shape,
};
use crate::geometry::{core_point, crossing};

/// A ray walks the terrain for this many metres. Beyond that it walks only where the broad phase has a chunk.
pub(super) const NEAR: f32 = 96.0;
/// The rays that one thread takes at a time.
const RAYS_PER_TASK: usize = 128;

/// One ray of a batch. See [`Search::cast_rays`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RayQuery {
    /// Where it starts.
    pub origin: WorldPos,
    /// It may have any length but zero.
    pub direction: Vec3,
    /// How far it goes, in metres.
    pub max_distance: f32,
}

impl RayQuery {
    /// A ray with the arguments of [`Search::cast_ray`].
    pub fn new(origin: WorldPos, direction: Vec3, max_distance: f32) -> Self {
        Self { origin, direction, max_distance }
    }

    setters!(origin: WorldPos, direction: Vec3, max_distance: f32);
}

/// One collider that a shape overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Overlap {
    /// The body, or the chunk.
    pub entity: Entity,
    /// As [`Hit::extra_collider`].
    pub extra_collider: Option<usize>,
}

/// The queries of [`PhysicsWorld`], with more say in what they find. [`PhysicsWorld::search`] makes one.
///
/// ```
/// use esker_physics::prelude::*;
///
/// let mut sim = Simulation::default();
/// let [shooter, friend, foe] = [0.0, 3.0, 6.0].map(|x| {
///     let body = PhysicsBody::fixed(PhysicsShape::Sphere { radius: 0.5 });
///     sim.world_mut().spawn((WorldPos::from_meters(x, 0.0, 0.0), body)).id()
/// });
/// sim.tick();
/// let team = [shooter, friend];
/// let search = sim.physics().search(HitFilter::default()).excluding(&team);
/// assert_eq!(search.cast_ray(WorldPos::ZERO, Vec3::X, 10.0).unwrap().entity, foe);
/// ```
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub(super) backend: &'a Backend,
    pub(super) filter: HitFilter,
    excluded: &'a [Entity],
    predicate: Option<&'a (dyn Fn(Entity) -> bool + Sync)>,
}

impl PhysicsWorld {
    /// Queries that can leave out several entities, take a predicate, cast many rays at once, and tell unloaded ground
    /// from air.
    pub fn search(&self, filter: HitFilter) -> Search<'_> {
        Search { backend: &self.0, filter, excluded: &[], predicate: None }
    }
}

/// A query that cannot be answered finds nothing, and the log says why.
fn answer<T>(query: &'static str, result: Checked<T>) -> Option<T> {
    result.inspect_err(|invalid| tracing::warn!("{query} finds nothing: its {invalid}")).ok()
}

/// A unit direction, and a distance.
pub(super) fn path(origin: WorldPos, direction: Vec3, max_distance: f32) -> Checked<(Vec3, f32)> {
    in_world(origin)?;
    let limit = if max_distance > WITHIN_SIGHT { WITHIN_SIGHT } else { max_distance };
    Ok((unit_vector("direction", direction)?, in_range("max_distance", limit, 0.0, WITHIN_SIGHT)?))
}

fn in_world(position: WorldPos) -> Checked {
    if position.is_valid() { Ok(()) } else { invalid("position", Problem::NotFinite) }
}

pub(super) fn posed(shape: &PhysicsShape, rotation: Quat) -> Checked<(SharedShape, Pose)> {
    Ok((query_shape(shape)?, Pose::from_parts(Vec3::ZERO, unit_rotation("rotation", rotation)?)))
}

impl<'a> Search<'a> {
    /// Leaves out these bodies and chunks, as well as the one that the filter leaves out. It replaces an earlier list.
    #[must_use]
    pub fn excluding(self, entities: &'a [Entity]) -> Self {
        Self { excluded: entities, ..self }
    }

    /// Finds only the bodies and chunks for which `predicate` is true. It replaces an earlier one, and may be asked
    /// about an entity more than once.
    #[must_use]
    pub fn matching(self, predicate: &'a (dyn Fn(Entity) -> bool + Sync)) -> Self {
        Self { predicate: Some(predicate), ..self }
    }

    /// As [`PhysicsWorld::cast_ray`].
    pub fn cast_ray(&self, origin: WorldPos, direction: Vec3, max_distance: f32) -> Option<Hit> {
        let (direction, limit) = answer("a ray cast", path(origin, direction, max_distance))?;
        let terrain = self.terrain(origin);
        let on_terrain = |from: f32, to: f32| {
            let (distance, hit) =
                terrain.as_ref()?.cast_ray(DVec3::ZERO, direction.as_dvec3(), from.into(), to.into())?;
            let normal = hit.face.map_or(-direction, |face| face.normal().as_vec3());
            let point = point_off_face(origin, direction.as_dvec3() * distance, hit.face);
            Some(terrain_hit(hit, distance as f32, point, normal))
        };
        let near = on_terrain(0.0, limit.min(NEAR));
        let near = near.or_else(|| self.far_soft_ray(origin, direction, limit, on_terrain));
        let (limit, goes_far) = near.map_or((limit, limit > NEAR), |hit| (hit.distance, hit.distance > NEAR));
        if !goes_far && (self.filter.no_bodies || !self.backend.has_bodies()) {
            return near;
        }
        let point = Aabb::new(Vec3::ZERO, Vec3::ZERO);
        let admits = |part: &Part| (goes_far || !part.is_terrain()) && self.admits(part);
        let other = self.backend.first_hit_among(origin, &point, direction, limit, admits, |part, limit| {
            let hit = if part.is_terrain() {
                let (from, to) = crossing(&part.bounds().add_half_extents(Vec3::ONE), &point, direction)?;
                (to > NEAR).then(|| on_terrain(from, to.min(limit)))??
            } else if part.is_volume() {
                self.ray_at_volume(part, origin, direction, limit)?
            } else {
                let (distance, normal) = part.cast_ray(Vec3::ZERO, direction, limit)?;
                self.body_hit(part, distance, place(origin, direction * distance), normal.normalize_or(-direction))
            };
            Some((hit.distance, hit))
        });
        other.filter(|other| near.is_none() || other.distance < limit).or(near)
    }

    /// The hit of each ray, in their order. A large batch is shared out over the current rayon pool.
    pub fn cast_rays(&self, rays: &[RayQuery]) -> Vec<Option<Hit>> {
        let cast = |ray: &RayQuery| self.cast_ray(ray.origin, ray.direction, ray.max_distance);
        if rays.len() < 2 * RAYS_PER_TASK {
            return rays.iter().map(cast).collect();
        }
        rays.par_iter().with_min_len(RAYS_PER_TASK).map(cast).collect()
    }

    /// As [`PhysicsWorld::cast_shape`].
    pub fn cast_shape(
        &self,
        shape: &PhysicsShape,
        origin: WorldPos,
        rotation: Quat,
        direction: Vec3,
        max_distance: f32,
    ) -> Option<Hit> {
        let checked = posed(shape, rotation).and_then(|posed| Ok((posed, path(origin, direction, max_distance)?)));
        let ((shape, pose), (direction, limit)) = answer("a shape cast", checked)?;
        let terrain = self.terrain(origin);
        // Deep rock has no collider.
        let core = (pose * core_point(&*shape)).as_dvec3();
        if let Some((_, hit)) =
            terrain.as_ref().and_then(|terrain| terrain.cast_ray(core, direction.as_dvec3(), 0.0, 0.0))
        {
            return Some(terrain_hit(hit, 0.0, origin.offset_by(core), -direction));
        }
        let soft =
            terrain.as_ref().and_then(|terrain| self.soft_cast(terrain, &*shape, &pose, origin, direction, limit));
        let limit = soft.map_or(limit, |hit| hit.distance);
        let (bounds, admits) = (shape.compute_aabb(&pose), |part: &Part| self.admits(part));
        self.backend
            .first_hit_among(origin, &bounds, direction, limit, admits, |part, limit| {
                if part.is_volume() {
                    return self
                        .cast_at_volume(part, origin, (&*shape, &pose), direction, limit)
                        .map(|hit| (hit.distance, hit));
                }
                let hit = part.cast(&*shape, &pose, direction, ShapeCastOptions::with_max_time_of_impact(limit))?;
                let (distance, point, normal) =
                    (hit.time_of_impact, hit.witness1, hit.normal1.normalize_or(-direction));
                let terrain = terrain.as_ref().filter(|_| part.is_terrain());
                let hit = match terrain.and_then(|terrain| terrain.voxel_at(point.as_dvec3(), normal.as_dvec3())) {
                    Some(voxel) => terrain_hit(voxel, distance, place(origin, point), normal),
                    None => self.body_hit(part, distance, place(origin, point), normal),
                };
                Some((distance, hit))
            })
            .or(soft)
    }

    /// The colliders that a shape overlaps, in order of entity and then of collider.
    pub fn overlaps(&self, shape: &PhysicsShape, position: WorldPos, rotation: Quat) -> Vec<Overlap> {
        let Some((convex, pose)) = answer("an overlap test", in_world(position).and(posed(shape, rotation))) else {
            return Vec::new();
        };
        let (backend, mut found, mut with_collider) = (self.backend, Vec::new(), Vec::new());
        backend.find_in(position, &convex.compute_aabb(&pose), |part| {
            with_collider.extend((part.is_terrain() && part.groups() == CollisionGroups::ALL).then(|| part.owner()));
            if self.admits(&part) && self.overlaps_part(&part, &*convex, &pose) {
                found.push(Overlap { entity: part.owner(), extra_collider: backend.extra_index(&part) });
            }
        });
        with_collider.sort_unstable();
        // Deep rock has no collider, and nor has a fluid or a passable block.
        let terrain = self.terrain(position);
        chunks_within(backend.ground().chunks(), position, f64::from(shape.reach()), |chunk, loaded| {
            let Some(terrain) = terrain.as_ref().filter(|_| self.sees(chunk, loaded)) else { return };
            let in_chunk = pose.append_translation(offset(position, chunk.corner()));
            let plain = with_collider.binary_search(&loaded.entity).is_err().then_some(Layer::PLAIN);
            let mut grids = plain
                .into_iter()
                .chain(terrain.other_layers())
                .filter_map(|layer| self.lone_grid(chunk, loaded, layer));
            if grids.any(|grid| grid.overlaps(&*convex, &in_chunk)) {
                found.push(Overlap { entity: loaded.entity, extra_collider: None });
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    pub(super) fn admits_entity(&self, entity: Entity) -> bool {
        self.filter.excluded != Some(entity)
            && !self.excluded.contains(&entity)
            && self.predicate.is_none_or(|predicate| predicate(entity))
    }

    fn admits(&self, part: &Part) -> bool {
        self.filter.admits_kind_of(part) && self.admits_entity(part.owner())
    }

    fn terrain(&self, origin: WorldPos) -> Option<Terrain<'a, impl Fn(Entity) -> bool>> {
        let terrain =
            self.filter.admits_terrain().then(|| self.backend.terrain(origin, |chunk| self.admits_entity(chunk)))??;
        Some(terrain.meeting(self.filter.groups).with_soft(self.filter.passable, self.filter.fluids))
    }

    fn body_hit(&self, part: &Part, distance: f32, point: WorldPos, normal: Vec3) -> Hit {
        Hit {
            entity: part.owner(),
            distance,
            point,
            normal,
            voxel: None,
            cell: None,
            extra_collider: self.backend.extra_index(part),
        }
    }
}

pub(super) fn terrain_hit(hit: TerrainHit, distance: f32, point: WorldPos, normal: Vec3) -> Hit {
    let face = hit.face.unwrap_or(face_towards(normal));
    let voxel = Some(VoxelHit { position: hit.position, face, material: hit.material });
    Hit { entity: hit.chunk, distance, point, normal, voxel, cell: None, extra_collider: None }
}

/// The face that looks most nearly in a direction.
pub(super) fn face_towards(normal: Vec3) -> Face {
    let axis = normal.abs().max_position();
    Face::ALL[2 * axis + usize::from(normal[axis] > 0.0)]
}

/// A face that lies between two millimetres gets the one outside it, so that a ray from there does not start inside.
fn point_off_face(origin: WorldPos, offset: DVec3, face: Option<Face>) -> WorldPos {
    origin.offset_by(offset + face.map_or(DVec3::ZERO, |face| face.normal().as_dvec3() * 0.00049))
}

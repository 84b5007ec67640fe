//! Ray casts, shape casts and overlap tests.

use esker_ecs::prelude::*;
use esker_voxel::{Face, Voxel, VoxelPos, WorldPos};
use glam::{Quat, Vec3};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::{QueryDispatcher, Ray, ShapeCastOptions};
use parry3d::shape::SharedShape;

use super::physics_world::PhysicsWorld;
use crate::api::body::PhysicsShape;
use crate::api::error::{Checked, Problem, in_range, invalid, unit_rotation, unit_vector};
use crate::api::options::CollisionGroups;
use crate::backend::{Part, WITHIN_SIGHT, chunks_within, offset, place, query_shape};
use crate::terrain::Dispatcher;

/// What a query may find. The default is terrain and all solid colliders.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HitFilter {
    excluded: Option<Entity>,
    groups: CollisionGroups,
    sensors: bool,
    no_terrain: bool,
    no_bodies: bool,
}

impl HitFilter {
    /// Leaves out one entity, such as the one that is looking.
    #[must_use]
    pub fn excluding(self, entity: Entity) -> Self {
        Self { excluded: Some(entity), ..self }
    }

    /// Finds only what a body in these groups would meet.
    #[must_use]
    pub fn with_groups(self, groups: CollisionGroups) -> Self {
        Self { groups, ..self }
    }

    /// Finds sensors too.
    #[must_use]
    pub fn with_sensors(self) -> Self {
        Self { sensors: true, ..self }
    }

    /// Leaves out the voxels.
    #[must_use]
    pub fn without_terrain(self) -> Self {
        Self { no_terrain: true, ..self }
    }

    /// Leaves out every body.
    #[must_use]
    pub fn without_bodies(self) -> Self {
        Self { no_bodies: true, ..self }
    }

    fn admits(&self, part: &Part) -> bool {
        !(if part.is_terrain() { self.no_terrain } else { self.no_bodies })
            && (self.sensors || !part.is_sensor())
            && self.excluded != Some(part.owner())
            && part.meets(self.groups)
    }

    fn admits_chunk(&self, entity: Entity) -> bool {
        !self.no_terrain && self.excluded != Some(entity) && self.groups.meets_terrain()
    }
}

/// The first thing that a ray or a shape meets.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The body, or the chunk.
    pub entity: Entity,
    /// How far the ray or the shape went, in metres. It is zero if it started inside.
    pub distance: f32,
    /// The point on what was hit.
    pub point: WorldPos,
    /// The outward normal there.
    pub normal: Vec3,
    /// The voxel, if terrain was hit.
    pub voxel: Option<VoxelHit>,
}

/// The voxel of a [`Hit`] on terrain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VoxelHit {
    /// Where it is.
    pub position: VoxelPos,
    /// The face that was hit.
    pub face: Face,
    /// What it is made of.
    pub material: Voxel,
}

impl VoxelHit {
    /// The cell in front of the face, where a player would build.
    pub fn adjacent(&self) -> VoxelPos {
        self.position.checked_offset(self.face.normal()).unwrap_or(self.position)
    }
}

fn face_towards(normal: Vec3) -> Face {
    let alignment = |face: &Face| face.normal().as_vec3().dot(normal);
    Face::ALL.into_iter().max_by(|a, b| alignment(a).total_cmp(&alignment(b))).unwrap_or(Face::PosY)
}

/// A query that cannot be answered finds nothing, and the log says why.
fn answer<T: Default>(query: &'static str, result: Checked<T>) -> T {
    result.inspect_err(|invalid| tracing::warn!("{query} finds nothing: its {invalid}")).unwrap_or_default()
}

fn path(origin: WorldPos, direction: Vec3, max_distance: f32) -> Checked<(Vec3, f32)> {
    in_world(origin)?;
    let limit = if max_distance > WITHIN_SIGHT { WITHIN_SIGHT } else { max_distance };
    Ok((unit_vector("direction", direction)?, in_range("max_distance", limit, 0.0, WITHIN_SIGHT)?))
}

fn in_world(position: WorldPos) -> Checked {
    if position.is_valid() { Ok(()) } else { invalid("position", Problem::NotFinite) }
}

fn posed(shape: &PhysicsShape, rotation: Quat) -> Checked<(SharedShape, Pose)> {
    Ok((query_shape(shape)?, Pose::from_parts(Vec3::ZERO, unit_rotation("rotation", rotation)?)))
}

/// Queries find what is inside the islands. One with an invalid argument finds nothing, and logs a warning naming it.
impl PhysicsWorld {
    /// The first thing within `max_distance` metres along a ray. `direction` may have any length but zero.
    ///
    /// ```
    /// use esker_physics::prelude::*;
    ///
    /// let mut sim = Simulation::default();
    /// sim.edit(VoxelEdit::set(VoxelPos::new(0, 0, 0), Voxel(3)));
    /// sim.tick();
    /// let eye = WorldPos::from_meters(0.5, 5.0, 0.5);
    /// let hit = sim.physics().cast_ray(eye, Vec3::NEG_Y, 10.0, HitFilter::default()).unwrap();
    /// let voxel = hit.voxel.unwrap();
    /// assert_eq!((voxel.position, voxel.face, voxel.material), (VoxelPos::new(0, 0, 0), Face::PosY, Voxel(3)));
    /// ```
    pub fn cast_ray(&self, origin: WorldPos, direction: Vec3, max_distance: f32, filter: HitFilter) -> Option<Hit> {
        let (direction, limit) = answer("a ray cast", path(origin, direction, max_distance).map(Some))?;
        self.inside_rock(origin, direction, &filter).or_else(|| {
            let ray = Ray::new(Vec3::ZERO, direction);
            self.0.first_hit(origin, &Aabb::new(Vec3::ZERO, Vec3::ZERO), direction, limit, |part, limit| {
                let hit = filter
                    .admits(part)
                    .then(|| part.shape().cast_ray_and_get_normal(&part.pose, &ray, limit, true))??;
                let distance = hit.time_of_impact;
                Some((
                    distance,
                    self.hit(origin, part, distance, direction * distance, hit.normal.normalize_or(-direction)),
                ))
            })
        })
    }

    /// The first thing that a shape meets as it moves `max_distance` metres from `origin`.
    pub fn cast_shape(
        &self,
        shape: &PhysicsShape,
        origin: WorldPos,
        rotation: Quat,
        direction: Vec3,
        max_distance: f32,
        filter: HitFilter,
    ) -> Option<Hit> {
        let checked =
            posed(shape, rotation).and_then(|posed| Ok(Some((posed, path(origin, direction, max_distance)?))));
        let ((shape, pose), (direction, limit)) = answer("a shape cast", checked)?;
        self.inside_rock(origin, direction, &filter).or_else(|| {
            self.0.first_hit(origin, &shape.compute_aabb(&pose), direction, limit, |part, limit| {
                let hit = filter.admits(part).then(|| {
                    part.cast(&*shape, &pose, direction, ShapeCastOptions::with_max_time_of_impact(limit))
                })??;
                Some((
                    hit.time_of_impact,
                    self.hit(origin, part, hit.time_of_impact, hit.witness1, hit.normal1.normalize_or(-direction)),
                ))
            })
        })
    }

    /// The bodies and chunks that a shape overlaps, in order of entity.
    pub fn overlaps(&self, shape: &PhysicsShape, position: WorldPos, rotation: Quat, filter: HitFilter) -> Vec<Entity> {
        let Some((convex, pose)) = answer("an overlap test", in_world(position).and(posed(shape, rotation)).map(Some))
        else {
            return Vec::new();
        };
        let mut found = Vec::new();
        self.0.find_in(position, &convex.compute_aabb(&pose), |part| {
            let overlap = || {
                Dispatcher
                    .intersection_test(&part.pose.inv_mul(&pose), part.shape(), &*convex)
                    .is_ok_and(|test| test.intersecting)
            };
            if !part.is_terrain() && filter.admits(&part) && overlap() {
                found.push(part.owner());
            }
        });
        // The voxels themselves are asked, as a chunk of deep rock has no collider.
        chunks_within(self.0.ground().chunks(), position, f64::from(shape.reach()), |chunk, loaded| {
            let in_chunk = pose.append_translation(offset(position, chunk.corner()));
            if filter.admits_chunk(loaded.entity)
                && self.0.coverage().chunk_zone(chunk).is_some()
                && Dispatcher::overlaps_solids(loaded.data.solid_rows(), &*convex, &in_chunk)
            {
                found.push(loaded.entity);
            }
        });
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Colliders are hollow, so a cast that starts inside the terrain is answered from the voxels.
    fn inside_rock(&self, origin: WorldPos, direction: Vec3, filter: &HitFilter) -> Option<Hit> {
        // From a surface, a cast that leads away starts outside.
        let position = place(origin, direction * 1e-3).voxel()?;
        let loaded = self.0.ground().chunks().get(&position.chunk())?;
        let material = loaded.data.get(position.local());
        (material.is_solid()
            && filter.admits_chunk(loaded.entity)
            && self.0.coverage().chunk_zone(position.chunk()).is_some())
        .then(|| Hit {
            entity: loaded.entity,
            distance: 0.0,
            point: origin,
            normal: -direction,
            voxel: Some(VoxelHit { position, face: face_towards(-direction), material }),
        })
    }

    fn hit(&self, origin: WorldPos, part: &Part, distance: f32, point: Vec3, normal: Vec3) -> Hit {
        let entity = part.owner();
        let voxel = self.0.hull(part.id).and_then(|hull| {
            let cell = hull.cell_under(point - part.pose.translation, normal)?.as_uvec3();
            let position = self.0.ground().coord_of(entity)?.voxel(cell);
            Some(VoxelHit { position, face: face_towards(normal), material: hull.solids.data.get(cell) })
        });
        Hit { entity, distance, point: place(origin, point), normal, voxel }
    }
}

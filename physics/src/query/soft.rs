//! Finds fluids and passable blocks, which have no collider for the broad phase to lead to.

use esker_ecs::prelude::Entity;
use esker_voxel::{CHUNK_SIZE, ChunkCoord, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::query::ShapeCastOptions;
use parry3d::shape::Shape;

use super::casts::Hit;
use super::search::{NEAR, Search, terrain_hit};
use crate::backend::{Firmness, Layer, Loaded, Terrain, chunk_shape, chunks_within, offset, place};
use crate::geometry::{GridShape, Solid, crossing};

impl<'a> Search<'a> {
    pub(super) fn sees(&self, chunk: ChunkCoord, loaded: &Loaded) -> bool {
        self.admits_entity(loaded.entity) && self.backend.coverage().chunk_zone(chunk).is_some()
    }

    /// One layer of a chunk, with every face at its border open.
    pub(super) fn lone_grid(&self, chunk: ChunkCoord, loaded: &Loaded, layer: Layer) -> Option<GridShape> {
        chunk_shape(chunk, self.backend.ground().layer(chunk, loaded, layer)?, |_| None, |_| false)
    }

    /// The first hit of a long ray in the chunks that hold something soft. `walk` casts it between two distances.
    pub(super) fn far_soft_ray(
        &self,
        origin: WorldPos,
        direction: Vec3,
        limit: f32,
        walk: impl Fn(f32, f32) -> Option<Hit>,
    ) -> Option<Hit> {
        if limit <= NEAR {
            return None;
        }
        let along = self.soft_chunks(origin, &Aabb::new(Vec3::ZERO, Vec3::ZERO), direction, limit);
        along.into_iter().filter(|([_, to], ..)| *to > NEAR).find_map(|([from, to], ..)| walk(from, to.min(limit)))
    }

    /// The first soft block that a shape meets.
    pub(super) fn soft_cast(
        &self,
        terrain: &Terrain<impl Fn(Entity) -> bool>,
        shape: &dyn Shape,
        pose: &Pose,
        origin: WorldPos,
        direction: Vec3,
        mut limit: f32,
    ) -> Option<Hit> {
        let mut first = None;
        for ([from, _], chunk, loaded) in self.soft_chunks(origin, &shape.compute_aabb(pose), direction, limit) {
            if from > limit {
                break;
            }
            let corner = offset(chunk.corner(), origin);
            for layer in terrain.other_layers().filter(|layer| layer.firmness != Firmness::Solid) {
                let options = ShapeCastOptions::with_max_time_of_impact(limit);
                let cast = |grid: GridShape| grid.cast(shape, &pose.append_translation(-corner), direction, options);
                let Some(hit) = self.lone_grid(chunk, loaded, layer).and_then(cast) else { continue };
                let (point, normal) = (hit.witness1 + corner, hit.normal1.normalize_or(-direction));
                let (at, outward) = (point.as_dvec3(), normal.as_dvec3());
                if let Some(voxel) = terrain.face_in(layer, at, outward).or_else(|| terrain.voxel_at(at, outward)) {
                    limit = hit.time_of_impact;
                    first = Some(terrain_hit(voxel, limit, place(origin, point), normal));
                }
            }
        }
        first
    }

    /// The chunks with a fluid or a passable block that something with these `bounds` passes, if the filter wants
    /// any. They are in the order of the distances between which it does.
    fn soft_chunks(
        &self,
        origin: WorldPos,
        bounds: &Aabb,
        direction: Vec3,
        limit: f32,
    ) -> Vec<([f32; 2], ChunkCoord, &'a Loaded)> {
        let mut found = Vec::new();
        if self.filter.passable || self.filter.fluids {
            let (middle, radius) = (
                place(origin, direction * limit / 2.0),
                limit / 2.0 + bounds.mins.abs().max(bounds.maxs.abs()).length(),
            );
            chunks_within(self.backend.ground().chunks(), middle, f64::from(radius) + 2.0, |chunk, loaded| {
                let corner = offset(chunk.corner(), origin);
                if loaded.other_layers().any(|layer| layer.firmness != Firmness::Solid)
                    && let Some((from, to)) =
                        crossing(&Aabb::new(corner - 1.0, corner + (CHUNK_SIZE + 1) as f32), bounds, direction)
                    && from <= limit
                    && self.sees(chunk, loaded)
                {
                    found.push(([from, to], chunk, loaded));
                }
            });
            found.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
        }
        found
    }
}

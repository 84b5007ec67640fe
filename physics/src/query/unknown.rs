//! Queries that tell air from ground that physics cannot see.

use esker_voxel::{CHUNK_SIZE, ChunkCoord, Streaming, WorldPos};
use glam::{Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::casts::Hit;
use super::search::{Overlap, Search, path, posed};
use crate::api::body::PhysicsShape;
use crate::backend::{chunks_touching, offset};
use crate::geometry::crossing;

const CHUNK: f32 = CHUNK_SIZE as f32;

/// A query came to a place that may hold ground, before it found anything else.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("chunk {chunk}, {distance} m along the query, {}", if *.pending { "is not loaded yet" } else { "is in no island" })]
#[non_exhaustive]
pub struct UnknownGround {
    /// The place.
    pub chunk: ChunkCoord,
    /// How far the ray or the shape went through air, in metres.
    pub distance: f32,
    /// Whether streaming has yet to load it. If not, it is outside every island, where queries find nothing.
    pub pending: bool,
}

/// The plain queries take a chunk that is not loaded for air. These take the world's [`Streaming`] resource, and fail at
/// the first chunk that is [pending](Streaming::is_pending) or outside every island. A filter without terrain never
/// fails.
impl Search<'_> {
    /// As [`Self::cast_ray`].
    ///
    /// # Errors
    /// If the ray comes to unknown ground before it hits anything.
    pub fn try_cast_ray(
        &self,
        streaming: &Streaming,
        origin: WorldPos,
        direction: Vec3,
        max_distance: f32,
    ) -> Result<Option<Hit>, UnknownGround> {
        let hit = self.cast_ray(origin, direction, max_distance);
        let reach = hit.map_or(max_distance, |hit| hit.distance);
        self.check_ground(streaming, origin, Aabb::new(Vec3::ZERO, Vec3::ZERO), direction, reach).map(|()| hit)
    }

    /// As [`Self::cast_shape`].
    ///
    /// # Errors
    /// If the box round the shape comes to unknown ground before the shape hits anything.
    pub fn try_cast_shape(
        &self,
        streaming: &Streaming,
        shape: &PhysicsShape,
        origin: WorldPos,
        rotation: Quat,
        direction: Vec3,
        max_distance: f32,
    ) -> Result<Option<Hit>, UnknownGround> {
        let hit = self.cast_shape(shape, origin, rotation, direction, max_distance);
        let Ok((shape, pose)) = posed(shape, rotation) else { return Ok(hit) };
        let reach = hit.map_or(max_distance, |hit| hit.distance);
        self.check_ground(streaming, origin, shape.compute_aabb(&pose), direction, reach).map(|()| hit)
    }

    /// As [`Self::overlaps`].
    ///
    /// # Errors
    /// If the box round the shape reaches into unknown ground.
    pub fn try_overlaps(
        &self,
        streaming: &Streaming,
        shape: &PhysicsShape,
        position: WorldPos,
        rotation: Quat,
    ) -> Result<Vec<Overlap>, UnknownGround> {
        if let Ok((shape, pose)) = posed(shape, rotation) {
            self.check_ground(streaming, position, shape.compute_aabb(&pose), Vec3::Y, 0.0)?;
        }
        Ok(self.overlaps(shape, position, rotation))
    }

    fn check_ground(
        &self,
        streaming: &Streaming,
        origin: WorldPos,
        bounds: Aabb,
        direction: Vec3,
        reach: f32,
    ) -> Result<(), UnknownGround> {
        let (true, Ok((direction, reach))) = (self.filter.admits_terrain(), path(origin, direction, reach)) else {
            return Ok(());
        };
        for start in (0..=(reach / CHUNK) as u32).map(|piece| piece as f32 * CHUNK) {
            let stop = reach.min(start + CHUNK);
            let swept = bounds.translated(direction * start).merged(&bounds.translated(direction * stop));
            let mut first: Option<UnknownGround> = None;
            for chunk in chunks_touching(origin, &swept) {
                let pending = streaming.is_pending(chunk);
                let corner = offset(chunk.corner(), origin);
                // What only touches a chunk's face does not depend on what is behind it.
                let inside = Aabb::new(corner + 1e-3, corner + (CHUNK - 1e-3));
                if (pending || self.backend.coverage().chunk_zone(chunk).is_none())
                    && let Some((distance, _)) = crossing(&inside, &bounds, direction).or_else(|| {
                        // A ray in the plane between two chunks depends on both.
                        crossing(&inside.loosened(1e-3), &bounds, direction)
                            .filter(|(from, to)| to - from > 0.01 && bounds.volume() == 0.0)
                    })
                    && distance <= stop
                    && first.is_none_or(|first| distance < first.distance)
                {
                    first = Some(UnknownGround { chunk, distance, pending });
                    if distance <= start {
                        break;
                    }
                }
            }
            first.map_or(Ok(()), Err)?;
        }
        Ok(())
    }
}

//! A ray into the world as one client saw it. Nothing is moved back: the ray is carried into each body's present frame.

use esker_physics::blocks::Blocks;
use esker_physics::prelude::*;

use super::past::Past;
use crate::stance::Placement;
use crate::visibility::Visibility;

/// How far a ray goes on past a voxel that the client had not seen, in metres.
const NUDGE: f32 = 0.002;

/// What [`cast_ray_as_seen`] hit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SeenHit {
    /// The body, unless terrain was hit.
    pub body: Option<Entity>,
    /// The voxel, if terrain was hit. It may have been dug since.
    pub voxel: Option<VoxelPos>,
    /// How far the ray went, in metres.
    pub distance: f32,
    /// Where that spot of the body or the terrain is now.
    pub point: WorldPos,
    /// The outward normal there.
    pub normal: Vec3,
}

impl SeenHit {
    fn of(hit: Hit, skipped: f32) -> Self {
        let (voxel, distance) = (hit.voxel.map(|voxel| voxel.position), skipped + hit.distance);
        let is_terrain = voxel.is_some();
        Self { body: (!is_terrain).then_some(hit.entity), voxel, distance, point: hit.point, normal: hit.normal }
    }
}

/// Casts a ray on the server, into the world as `player`'s client showed it when it made this tick's input.
///
/// Bodies are where the client saw them, and the terrain is as it saw it, up to
/// [`max_rewind`](crate::ServerSettings::max_rewind) ago. Bodies that it could not see, and the player itself, are left
/// out. For a player with no client, the rest is as it is now.
pub fn cast_ray_as_seen(
    world: &World,
    player: Entity,
    origin: WorldPos,
    direction: Vec3,
    max_distance: f32,
    filter: HitFilter,
) -> Option<SeenHit> {
    let direction = direction.try_normalize()?;
    let (physics, ray) = (world.resource::<PhysicsWorld>(), Ray { origin, direction, length: max_distance });
    let seen = world.get_resource::<Past>().and_then(|past| Some((past, past.seen_by(player)?)));
    let moved = seen.map(|(past, time)| past.moved_since(time)).unwrap_or_default();
    let shown = |entity: Entity| entity != player && world.get::<Visibility>(entity).is_none_or(|it| it.admits(player));

    let still = |entity: Entity| shown(entity) && !moved.contains_key(&entity);
    let bodies = physics.search(filter.without_terrain());
    let on_still = bodies.matching(&still).cast_ray(origin, direction, max_distance);
    let on_moved = moved.iter().filter_map(|(&entity, &(reach, then))| {
        let then = then.filter(|then| ray.passes(then.position, reach) && shown(entity))?;
        let now = Placement::of(world, entity)?;
        let turned = now.rotation * then.rotation.conjugate() * direction;
        bodies.matching(&|other| other == entity).cast_ray(then.carry(origin, now), turned, max_distance)
    });

    let near = |coord: ChunkCoord| ray.passes(coord.voxel(UVec3::splat(CHUNK_SIZE / 2)).corner(), CHUNK_SIZE as f32);
    let chunks = seen.map_or(Vec::new(), |(past, _)| past.chunks_seen(player, near));
    let on_terrain = [on_kept_terrain(world, ray, filter, &chunks), on_lost_terrain(world, ray, filter, &chunks)];
    let hits =
        on_still.into_iter().chain(on_moved).map(|hit| SeenHit::of(hit, 0.0)).chain(on_terrain.into_iter().flatten());
    hits.min_by(|a, b| a.distance.total_cmp(&b.distance).then(a.body.cmp(&b.body)))
}

/// The terrain that is there now, less the voxels that were air in `seen`.
fn on_kept_terrain(
    world: &World,
    ray: Ray,
    filter: HitFilter,
    seen: &[(ChunkCoord, ChunkVoxelData)],
) -> Option<SeenHit> {
    let mut skipped = 0.0;
    while skipped <= ray.length {
        let from = ray.origin.offset_by((ray.direction * skipped).as_dvec3());
        let physics = world.resource::<PhysicsWorld>();
        let hit = physics.cast_ray(from, ray.direction, ray.length - skipped, filter.without_bodies())?;
        let cell = hit.voxel?.position;
        if !seen.iter().any(|(coord, voxels)| *coord == cell.chunk() && !voxels.get(cell.local()).is_solid()) {
            return Some(SeenHit::of(hit, skipped));
        }
        let through = ray.crossing(cell, Vec3::ZERO, Vec3::ONE).map_or(0.0, |(_, exit, _)| exit);
        skipped = through.max(skipped + hit.distance) + NUDGE.max(skipped * 1e-6);
    }
    None
}

/// The solid blocks in `seen` that have been replaced since.
fn on_lost_terrain(
    world: &World,
    ray: Ray,
    filter: HitFilter,
    seen: &[(ChunkCoord, ChunkVoxelData)],
) -> Option<SeenHit> {
    let (blocks, air, mut first) = (world.resource::<Blocks>(), ChunkVoxelData::default(), None::<SeenHit>);
    for (coord, then) in seen.iter().filter(|_| filter != filter.without_terrain()) {
        let changed = then.diff_rows(chunk_at(world, *coord).unwrap_or(&air));
        for (row, (changed, solid)) in
            (0..).zip(changed.into_iter().zip(then.solid_rows())).filter(|(_, (it, _))| *it != 0)
        {
            for local in
                (0..CHUNK_SIZE).filter(|x| (changed & solid) >> x & 1 == 1).map(|x| UVec3::new(x, row % 32, row / 32))
            {
                let (block, cell) = (blocks.get(then.get(local)), coord.voxel(local));
                let boxes = block.shape().iter().filter(|_| !block.is_passable());
                for (distance, _, normal) in boxes.filter_map(|(min, max)| ray.crossing(cell, *min, *max)) {
                    if first.is_none_or(|first| distance < first.distance) {
                        let point = ray.origin.offset_by((ray.direction * distance).as_dvec3());
                        first = Some(SeenHit { body: None, voxel: Some(cell), distance, point, normal });
                    }
                }
            }
        }
    }
    first
}

#[derive(Clone, Copy)]
struct Ray {
    origin: WorldPos,
    /// Of unit length.
    direction: Vec3,
    length: f32,
}

impl Ray {
    fn to(self, point: WorldPos) -> Vec3 {
        point.offset_from(self.origin).map_or(Vec3::MAX, |offset| offset.as_vec3())
    }

    /// Whether it comes within `radius` of a point.
    fn passes(self, point: WorldPos, radius: f32) -> bool {
        let along = self.to(point).dot(self.direction).min(self.length).max(0.0);
        self.to(point).distance(self.direction * along) <= radius + NUDGE
    }

    /// Where it enters and leaves a box within a cell, and the normal where it enters.
    fn crossing(self, cell: VoxelPos, min: Vec3, max: Vec3) -> Option<(f32, f32, Vec3)> {
        let [low, high] = [min, max].map(|corner| (self.to(cell.corner()) + corner) / self.direction);
        let (entries, exit) = (low.min(high), low.max(high).min_element());
        let (entry, axis) = (entries.max_element().max(0.0), Vec3::AXES[entries.max_position()]);
        (entry < exit && entry <= self.length).then(|| (entry, exit, -axis * self.direction.signum()))
    }
}

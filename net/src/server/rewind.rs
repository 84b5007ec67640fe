//! A ray into the world as one client saw it. Nothing is moved back: the ray is carried into each body's present frame.

use esker_physics::blocks::Blocks;
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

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
    /// The volume's own cell, if a volume was hit. It may have been dug, or have come loose, since.
    pub cell: Option<VoxelPos>,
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
        let (body, cell) = (voxel.is_none().then_some(hit.entity), hit.cell.map(|cell| cell.position));
        Self { body, voxel, cell, distance, point: hit.point, normal: hit.normal }
    }
}

/// Casts a ray on the server, into the world as `player`'s client showed it when it made this tick's input.
///
/// Bodies are where the client saw them, and the terrain and volumes are as it saw them, up to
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
    let edited = seen.map(|(past, _)| past.volumes_seen(player)).unwrap_or_default();

    let still = |entity: Entity| shown(entity) && !moved.contains_key(&entity) && !edited.contains_key(&entity);
    let bodies = physics.search(filter.without_terrain());
    let on_still = bodies.matching(&still).cast_ray(origin, direction, max_distance);
    let on_moved = moved.iter().filter_map(|(&entity, &(reach, then))| {
        let then =
            then.filter(|then| ray.passes(then.position, reach) && shown(entity) && !edited.contains_key(&entity))?;
        let now = Placement::of(world, entity)?;
        let turned = now.rotation * then.rotation.conjugate() * direction;
        bodies.matching(&|other| other == entity).cast_ray(then.carry(origin, now), turned, max_distance)
    });
    let on_edited = edited.iter().filter(|(entity, _)| shown(**entity)).flat_map(|(&entity, volume)| {
        let hits = Placement::of(world, entity).and_then(|now| {
            let then = moved.get(&entity).map_or(Some(now), |(_, then)| *then)?;
            let (origin, direction) = (then.carry(origin, now), now.rotation * then.rotation.conjugate() * direction);
            let on_present = bodies.matching(&|other| other == entity).cast_ray(origin, direction, max_distance);
            let on_extra = on_present.filter(|hit| hit.cell.is_none()).map(|hit| SeenHit::of(hit, 0.0));
            Some([on_extra, on_volume(world, Ray { origin, direction, ..ray }, filter, (entity, now), volume)])
        });
        hits.into_iter().flatten().flatten()
    });

    let near = |coord: ChunkCoord| ray.passes(coord.voxel(UVec3::splat(CHUNK_SIZE / 2)).corner(), CHUNK_SIZE as f32);
    let chunks = seen.map_or(Vec::new(), |(past, _)| past.chunks_seen(player, near));
    let on_terrain = [on_kept_terrain(world, ray, filter, &chunks), on_lost_terrain(world, ray, filter, &chunks)];
    let on_bodies = on_still.into_iter().chain(on_moved).map(|hit| SeenHit::of(hit, 0.0)).chain(on_edited);
    let hits = on_bodies.chain(on_terrain.into_iter().flatten());
    hits.min_by(|a, b| a.distance.total_cmp(&b.distance).then(a.body.cmp(&b.body)))
}

/// Walks the cells of a volume that the body no longer has, as if it did.
fn on_volume(
    world: &World,
    ray: Ray,
    filter: HitFilter,
    (entity, frame): (Entity, Placement),
    volume: &VoxelVolume,
) -> Option<SeenHit> {
    world
        .get::<PhysicsBody>(entity)
        .filter(|it| it.shape == PhysicsShape::Voxels && filter.admits_body(world.entity(entity)))?;
    // In the volume's frame, and in cells.
    let (size, blocks) = (f64::from(volume.voxel_size()), world.resource::<Blocks>());
    let (start, way) = (frame.local(ray.origin) / size, (frame.rotation.conjugate() * ray.direction).as_dvec3());
    let length = f64::from(ray.length) / size;
    let [low, high] = volume.bounds().map(|(low, high)| [low, high].map(|cell| cell.corner().to_meters()))?;
    let (entry, exit, _) = crossing(low - start, high + 1.0 - start, way, length)?;
    let (mut cell, step) = ((start + way * entry).floor().clamp(low, high), way.signum());
    loop {
        let (position, corner) = (VoxelPos::default() + cell.as_ivec3(), cell - start);
        let block = Some(volume.get(position)).filter(|voxel| voxel.is_solid()).map(|voxel| blocks.get(voxel));
        let boxes = block.filter(|block| filter.admits_block(block)).into_iter().flat_map(|block| block.shape());
        let hits =
            boxes.filter_map(|(min, max)| crossing(corner + min.as_dvec3(), corner + max.as_dvec3(), way, length));
        if let Some((along, _, normal)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) {
            let point = ray.origin.offset_by(ray.direction.as_dvec3() * along * size);
            let (distance, normal) = ((along * size) as f32, frame.rotation * normal);
            return Some(SeenHit { body: Some(entity), voxel: None, cell: Some(position), distance, point, normal });
        }
        let exits = DVec3::select(way.cmpeq(DVec3::ZERO), DVec3::INFINITY, (corner + step.max(DVec3::ZERO)) / way);
        let axis = exits.min_position();
        cell[axis] += step[axis];
        if exits[axis] > exit.min(length) || !(low[axis]..=high[axis]).contains(&cell[axis]) {
            return None;
        }
    }
}

/// Where a ray from zero enters and leaves a box, and the normal where it enters.
fn crossing(min: DVec3, max: DVec3, way: DVec3, length: f64) -> Option<(f64, f64, Vec3)> {
    // A ray that runs along an axis's planes is between them always or never.
    let between = min.cmple(DVec3::ZERO) & max.cmpgt(DVec3::ZERO);
    let (along, always) = (way.cmpeq(DVec3::ZERO), DVec3::select(between, DVec3::INFINITY, DVec3::NEG_INFINITY));
    let entries = DVec3::select(along, -always, (min / way).min(max / way));
    let exit = DVec3::select(along, always, (min / way).max(max / way)).min_element();
    let (entry, axis) = (entries.max_element().max(0.0), Vec3::AXES[entries.max_position()]);
    (entry < exit && entry <= length).then(|| (entry, exit, -axis * way.signum().as_vec3()))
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
                let boxes = block.shape().iter().filter(|_| filter.admits_block(block));
                for (distance, _, normal) in boxes.filter_map(|(min, max)| ray.crossing(cell, *min, *max)) {
                    if first.is_none_or(|first| distance < first.distance) {
                        let point = ray.origin.offset_by((ray.direction * distance).as_dvec3());
                        first = Some(SeenHit { body: None, voxel: Some(cell), cell: None, distance, point, normal });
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
        let [min, max] = [min, max].map(|corner| (self.to(cell.corner()) + corner).as_dvec3());
        let (entry, exit, normal) = crossing(min, max, self.direction.as_dvec3(), self.length.into())?;
        Some((entry as f32, exit as f32, normal))
    }
}

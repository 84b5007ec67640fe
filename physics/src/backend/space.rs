//! Moves between world positions, local frames and the chunk grid.

use std::collections::BTreeMap;

use esker_voxel::{CHUNK_SIZE, ChunkCoord, WorldPos};
use glam::{DVec3, IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

const CHUNK: f64 = CHUNK_SIZE as f64;

fn exact_offset(position: WorldPos, origin: WorldPos) -> DVec3 {
    position.offset_from(origin).unwrap_or(DVec3::INFINITY)
}

/// `position` in the frame at `origin`.
pub(crate) fn offset(position: WorldPos, origin: WorldPos) -> Vec3 {
    exact_offset(position, origin).as_vec3()
}

/// The world position of `local` in the frame at `origin`.
pub(crate) fn place(origin: WorldPos, local: Vec3) -> WorldPos {
    origin.offset_by(local.as_dvec3())
}

pub(crate) fn distance(a: WorldPos, b: WorldPos) -> f64 {
    exact_offset(a, b).length()
}

/// From a point to the nearest point of a chunk.
pub(crate) fn distance_to_chunk(position: WorldPos, chunk: ChunkCoord) -> f64 {
    let local = exact_offset(position, chunk.corner());
    local.distance(local.clamp(DVec3::ZERO, DVec3::splat(CHUNK)))
}

/// Rounds each coordinate to the nearest multiple of `metres`.
pub(crate) fn snap(position: WorldPos, metres: i128) -> WorldPos {
    let step = metres * 1000;
    let round = |mm: i128| (mm + step / 2).div_euclid(step) * step;
    WorldPos::new(round(position.x), round(position.y), round(position.z))
}

/// The chunks that a box in the frame at `origin` touches.
pub(crate) fn chunks_touching(origin: WorldPos, region: &Aabb) -> impl Iterator<Item = ChunkCoord> + use<> {
    let base = origin.chunk().or_else(|| place(origin, region.center()).chunk());
    let shift = base.map_or(Vec3::ZERO, |base| offset(origin, base.corner()));
    let [first, last] = [region.mins, region.maxs].map(|corner| ((corner + shift) / CHUNK as f32).floor().as_ivec3());
    (first.x..=last.x)
        .flat_map(move |x| (first.y..=last.y).flat_map(move |y| (first.z..=last.z).map(move |z| IVec3::new(x, y, z))))
        .filter_map(move |step| base?.checked_offset(step))
}

/// Visits the chunks of `map` within `range` of `center`, in order, skipping over those that lie elsewhere.
pub(crate) fn chunks_within<'a, V>(
    map: &'a BTreeMap<ChunkCoord, V>,
    center: WorldPos,
    range: f64,
    mut visit: impl FnMut(ChunkCoord, &'a V),
) {
    let Some(middle) = center.chunk() else { return };
    let span = (range / CHUNK) as i64 + 1;
    let [low, high] = [-span, span].map(|step| ChunkCoord::new(middle.x + step, middle.y + step, middle.z + step));
    let mut cursor = low;
    while let Some((&at, _)) = map.range(cursor..).next().filter(|(at, _)| at.x <= high.x) {
        cursor = if at.y < low.y {
            ChunkCoord::new(at.x, low.y, low.z)
        } else if at.y > high.y {
            ChunkCoord::new(at.x + 1, low.y, low.z)
        } else {
            let row = map.range(ChunkCoord::new(at.x, at.y, low.z)..=ChunkCoord::new(at.x, at.y, high.z));
            row.filter(|(chunk, _)| distance_to_chunk(center, **chunk) <= range)
                .for_each(|(chunk, value)| visit(*chunk, value));
            ChunkCoord::new(at.x, at.y + 1, low.z)
        };
    }
}

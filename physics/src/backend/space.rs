//! Moves between world positions, local frames and the chunk grid.

use esker_voxel::{CHUNK_SIZE, ChunkCoord, WorldPos};
use glam::{DVec3, IVec3, Vec3};
use parry3d::bounding_volume::Aabb;

use super::chunk_map::ChunkMap;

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

/// Whether part of a box lies within `radius` of its frame's origin.
pub(super) fn within(bounds: &Aabb, radius: f32) -> bool {
    bounds.mins.max(-bounds.maxs).max(Vec3::ZERO).length_squared() <= radius * radius
}

/// Whether part of a box lies further than `radius` from its frame's origin.
pub(super) fn sticks_out(bounds: &Aabb, radius: f32) -> bool {
    bounds.mins.abs().max(bounds.maxs.abs()).length_squared() > radius * radius
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sphere {
    pub center: WorldPos,
    pub radius: f64,
}

impl Sphere {
    fn reaches(self, chunk: ChunkCoord) -> bool {
        distance_to_chunk(self.center, chunk) <= self.radius
    }

    /// The first and last z of some chunks in the row of `chunk` that it certainly reaches.
    fn core_of_row(self, chunk: ChunkCoord) -> Option<[i64; 2]> {
        let z = self.center.chunk()?.z;
        let across = distance_to_chunk(self.center, ChunkCoord::new(chunk.x, chunk.y, z));
        let half = ((self.radius.powi(2) - across.powi(2)).sqrt() / CHUNK - 1e-6).floor();
        (half >= 0.0).then(|| [z - half as i64, z + half as i64])
    }
}

/// Visits the chunks of `map` within `range` of `center`, in order, skipping over those that lie elsewhere.
pub(crate) fn chunks_within<'a, V>(
    map: &'a ChunkMap<V>,
    center: WorldPos,
    range: f64,
    visit: impl FnMut(ChunkCoord, &'a V),
) {
    chunks_between(map, Sphere { center, radius: range }, None, visit);
}

/// Visits the chunks of `map` that `outer` reaches and `inner` does not, in order, skipping over most of the others.
pub(super) fn chunks_between<'a, V>(
    map: &'a ChunkMap<V>,
    outer: Sphere,
    inner: Option<Sphere>,
    mut visit: impl FnMut(ChunkCoord, &'a V),
) {
    let Some(middle) = outer.center.chunk().filter(|_| inner != Some(outer)) else { return };
    let span = (outer.radius / CHUNK) as i64 + 1;
    let [low, high] = [-span, span].map(|step| ChunkCoord::new(middle.x + step, middle.y + step, middle.z + step));
    let mut cursor = low;
    while let Some(at) = map.keys_in(cursor..).next().filter(|at| at.x <= high.x) {
        cursor = if at.y < low.y {
            ChunkCoord::new(at.x, low.y, low.z)
        } else if at.y > high.y {
            ChunkCoord::new(at.x + 1, low.y, low.z)
        } else {
            let [skip_from, skip_to] = inner.and_then(|inner| inner.core_of_row(at)).unwrap_or([high.z + 1, high.z]);
            let pieces = [(low.z, high.z.min(skip_from - 1)), (low.z.max(skip_to + 1), high.z)];
            for (first, last) in pieces.into_iter().filter(|(first, last)| first <= last) {
                let row = map.keys_in(ChunkCoord::new(at.x, at.y, first)..=ChunkCoord::new(at.x, at.y, last));
                row.filter(|chunk| outer.reaches(*chunk) && !inner.is_some_and(|inner| inner.reaches(*chunk)))
                    .for_each(|chunk| visit(chunk, map.get(&chunk).expect("each key has a value")));
            }
            ChunkCoord::new(at.x, at.y + 1, low.z)
        };
    }
}

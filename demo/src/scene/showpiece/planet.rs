//! A planet that is small enough to walk round in half a minute.

use esker_physics::gravity::GravitySource;
use esker_physics::prelude::*;

use super::{Viewpoint, prop};
use crate::scene::materials::{LEAVES, SAND, WHITEWASH, WOOD, palette};

/// In metres. Its centre is at zero.
const RADIUS: f32 = 20.0;

/// Directions that are spread evenly, by steps of the golden angle.
fn spread(count: usize) -> impl Iterator<Item = Vec3> {
    (0..count).map(move |index| {
        let (y, angle) = (1.0 - (2 * index + 1) as f32 / count as f32, index as f32 * 2.399_963);
        Quat::from_rotation_y(angle) * Vec3::new((1.0 - y * y).sqrt(), y, 0.0)
    })
}

/// Snow at the poles, sand at the equator, and trees that leave a path from pole to pole at x = 0.
pub(super) fn map() -> LoadPrimaryMap {
    let trees = Vec::from_iter(spread(40).filter(|up| up.x.abs() > 0.22));
    let tree = |at: Vec3, up: Vec3| match at.dot(up) - RADIUS {
        _ if at.distance(up * (RADIUS + 4.5)) < 2.2 => Some(LEAVES),
        height => ((-1.0..4.0).contains(&height) && at.reject_from_normalized(up).length() < 0.85).then_some(WOOD),
    };
    let voxel = |at: Vec3| match (at.length() - RADIUS, at.y.abs() / RADIUS) {
        (..-4.0, _) => NoiseTerrain::STONE,
        (..-1.5, _) => NoiseTerrain::DIRT,
        (..0.0, ..0.15) => SAND,
        (..0.0, 0.9..) => WHITEWASH,
        (..0.0, _) => NoiseTerrain::GRASS,
        (..7.0, _) => trees.iter().find_map(|&up| tree(at, up)).unwrap_or(Voxel::AIR),
        _ => Voxel::AIR,
    };
    let chunk =
        |coord: ChunkCoord| ChunkVoxelData::from_fn(|cell| voxel(coord.voxel(cell).center().to_meters().as_vec3()));
    let map = MapData::generate(ChunkCoord::new(-1, -1, -1), ChunkCoord::new(0, 0, 0), chunk);
    LoadPrimaryMap::data("planet", map.with_palette(palette()))
}

/// Sets gravity up, drops things on all sides, and gives a place at the north pole.
pub(super) fn furnish(world: &mut World) -> Viewpoint {
    world.resource_mut::<PhysicsSettings>().set_gravity(Vec3::ZERO).expect("no gravity is valid");
    world.spawn((WorldPos::ZERO, GravitySource::radial(9.81, 10_000.0)));
    for (index, up) in spread(30).enumerate().filter(|(_, up)| up.x.abs() > 0.1) {
        let body = PhysicsBody { mass: 20.0, ..PhysicsBody::dynamic(prop(index).0) };
        world.spawn((
            WorldPos::ZERO.offset_by((up * (RADIUS + 9.0)).into()),
            body,
            Damping { linear: 0.2, angular: 2.0 },
        ));
    }
    Viewpoint { eye: WorldPos::from_meters(0.0, f64::from(RADIUS) + 1.7, 0.0), direction: Vec3::new(0.0, -0.3, -1.0) }
}

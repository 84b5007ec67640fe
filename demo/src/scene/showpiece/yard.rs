//! A walled yard with ramps and things to knock over, and a car made of voxels.

use esker_physics::prelude::*;
use esker_physics::vehicles::{Vehicle, VehicleControls, Wheel};
use esker_physics::volumes::VoxelVolume;

use super::{Craft, prop};
use crate::scene::materials::{BRICK, GLASS, IRON, LAMP, PAINT, TARMAC, WHITEWASH, palette};

/// From the middle of the yard to its walls, in metres.
const HALF: i64 = 96;

/// The ground's top is at zero.
pub(super) fn map() -> LoadPrimaryMap {
    let voxel = |VoxelPos { x, y, z }| {
        let (edge, from_middle) = (x.max(-1 - x).max(z.max(-1 - z)), (x as f32).hypot(z as f32));
        match y {
            -1 if x == 0 && z.rem_euclid(8) < 3 => WHITEWASH,
            -1 if x.abs() < 12 || (62.0..80.0).contains(&from_middle) => TARMAC,
            -1 => NoiseTerrain::GRASS,
            -8..-1 => NoiseTerrain::STONE,
            0..3 if edge == HALF - 1 => [BRICK, WHITEWASH][(x + z).div_euclid(4).rem_euclid(2) as usize],
            _ => Voxel::AIR,
        }
    };
    let chunk = |coord: ChunkCoord| ChunkVoxelData::from_fn(|cell| voxel(coord.voxel(cell)));
    let (low, high) = (VoxelPos::new(-HALF, -1, -HALF).chunk(), VoxelPos::new(HALF - 1, 0, HALF - 1).chunk());
    LoadPrimaryMap::data("yard", MapData::generate(low, high, chunk).with_palette(palette()))
}

/// Straight ahead of the car, which it returns, are a ramp and then a wall of crates.
pub(super) fn furnish(world: &mut World) -> Entity {
    let mut put =
        |x: f32, y: f32, z: f32, body| _ = world.spawn((WorldPos::ZERO.offset_by(Vec3::new(x, y, z).into()), body));
    let light = |shape, mass| PhysicsBody { mass, ..PhysicsBody::dynamic(shape) };
    for (x, z, height) in [(0.0, 30.0, 1.5), (-71.0, 0.0, 2.5), (71.0, 0.0, 1.0)] {
        let side = |x| [Vec3::new(x, 0.0, 8.0), Vec3::new(x, height, 0.0), Vec3::new(x, 0.0, -5.0)];
        put(x, 0.0, z, PhysicsBody::fixed(PhysicsShape::convex_hull([-3.5, 3.5].into_iter().flat_map(side))));
    }
    for (x, z) in (0..7).flat_map(|n| [-5.0, 5.0].map(|x| (x, 56.0 - 3.0 * n as f32))) {
        put(x, 0.45, z, light(PhysicsShape::cone(0.45, 0.3), 3.0));
    }
    for (row, column) in (0..4).flat_map(|row| (0..7 - row).map(move |column| (row as f32, column as f32))) {
        put(column + row / 2.0 - 3.0, 0.45 + 0.9 * row, -5.0, light(prop(0).0, 15.0));
    }
    for index in 0..24 {
        put(
            (index % 6) as f32 * 3.0 - 7.5,
            0.7,
            -30.0 - (index / 6) as f32 * 4.0,
            light(prop(index + index / 6).0, 20.0),
        );
    }
    park_car(world, WorldPos::from_meters(0.0, 0.9, 62.0))
}

fn park_car(world: &mut World, position: WorldPos) -> Entity {
    let mut shell = VoxelVolume::new(0.1);
    let boxes = [
        ([-8, -2, -19], [7, 0, 18], IRON),
        ([-8, 1, -20], [7, 4, 19], PAINT),
        ([-7, 5, -6], [6, 10, 13], PAINT),
        ([-7, 6, -4], [6, 9, 11], GLASS),
        ([-6, 6, -6], [5, 9, 13], GLASS),
        ([-6, 6, -5], [5, 9, 12], Voxel::AIR),
        ([-7, 2, -20], [-5, 3, -20], LAMP),
        ([4, 2, -20], [6, 3, -20], LAMP),
        ([-7, 2, 19], [-5, 3, 19], BRICK),
        ([4, 2, 19], [6, 3, 19], BRICK),
    ];
    for (low, high, material) in boxes {
        let [low, high] = [low, high].map(|[x, y, z]| VoxelPos::new(x, y, z));
        shell.apply(VoxelEdit::fill(low, high, material)).expect("the car is small");
    }
    let wheel = |x, z| Wheel::new(Vec3::new(x, -0.05, z), 0.45).with_travel(0.4).with_drive_force(3000.0);
    let wheels = [-1.0, 1.0].into_iter().flat_map(|x| [wheel(x, -1.35).with_max_steer(0.5), wheel(x, 1.35)]);
    let body = (PhysicsBody::dynamic(PhysicsShape::Voxels), shell, Damping { linear: 0.25, angular: 1.0 });
    let craft = Craft { watched_from: 8.0, exit: Vec3::new(-2.0, 0.5, 0.0) };
    world.spawn((position, body, Vehicle::new(wheels), VehicleControls::default(), craft)).id()
}

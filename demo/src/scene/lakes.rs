//! Hills with lakes, trees and a glasshouse.

use std::collections::HashMap;

use esker_physics::prelude::*;
use fastrand::Rng;

use super::materials::{GLASS, LEAVES, SAND, SLAB, STAIRS, WATER, WOOD, palette};

/// The first and the last column on each axis, which are those of five chunks.
const FIRST: i64 = -64;
const LAST: i64 = 95;
const SIDE: i64 = LAST - FIRST + 1;
/// The height of the tallest tree, and of the glasshouse. Neither is put where it would leave the one layer of chunks.
const TALLEST: i64 = 7;
/// From the middle of the glasshouse to its walls.
const HALF_HOUSE: i64 = 6;

/// Five by five chunks of hills round the origin, whose lowest quarter is flooded.
pub(super) fn lakes(seed: u64) -> LoadPrimaryMap {
    let terrain = NoiseTerrain::new(seed);
    let relief = Relief::of(terrain);
    let mut built = HashMap::new();
    let house = relief.flattest_dry_spot();
    if let Some(middle) = house {
        build_glasshouse(&mut built, &relief, middle);
    }
    let mut rng = Rng::with_seed(seed);
    for [x, z] in grid(8) {
        let [x, z] = [x, z].map(|axis| axis + rng.i64(2..6));
        let is_clear = house.is_none_or(|house| (x - house.x).abs().max((z - house.z).abs()) > HALF_HOUSE + 6);
        if rng.u8(..5) < 2 && is_clear && (relief.water + 2..=32 - TALLEST).contains(&relief.height(x, z)) {
            plant_tree(&mut built, VoxelPos::new(x, relief.height(x, z), z), rng.i64(5..=TALLEST));
        }
    }

    let map = MapData::generate(ChunkCoord::new(-2, 0, -2), ChunkCoord::new(2, 0, 2), |coord| {
        let hills = terrain.generate(coord);
        ChunkVoxelData::from_fn(|cell| {
            let at = coord.voxel(cell);
            match hills.get(cell) {
                NoiseTerrain::GRASS if at.y < relief.water => SAND,
                Voxel::AIR if (relief.height(at.x, at.z)..relief.water).contains(&at.y) => WATER,
                Voxel::AIR => built.get(&at).copied().unwrap_or(Voxel::AIR),
                ground => ground,
            }
        })
    });
    LoadPrimaryMap::data("lakes", map.with_palette(palette()))
}

/// A place on the water's surface, a few metres from the bank.
#[derive(Clone, Copy, Debug)]
pub struct Shore {
    /// The place.
    pub position: WorldPos,
    /// Takes z to the direction of open water.
    pub rotation: Quat,
}

impl Shore {
    /// Of the places well within the lakes of this seed, the one where the bed falls most steeply.
    pub fn of(seed: u64) -> Self {
        const REACH: i64 = 9;
        let relief = Relief::of(NoiseTerrain::new(seed));
        let inland = |column: &[i64; 2]| column.iter().all(|axis| (FIRST + 30..=LAST - 30).contains(axis));
        let fall = |[x, z]: [i64; 2]| {
            [(REACH, 0), (0, REACH)].map(|(dx, dz)| relief.height(x - dx, z - dz) - relief.height(x + dx, z + dz))
        };
        let merit = |&[x, z]: &[i64; 2]| {
            (-(relief.water - 2 - relief.height(x, z)).abs(), fall([x, z]).iter().map(|it| it * it).sum::<i64>())
        };
        let [x, z] = grid(1).filter(inland).max_by_key(merit).expect("the map has a middle");
        let [east, south] = fall([x, z]).map(|it| it as f32);
        Self {
            position: VoxelPos::new(x, relief.water, z).corner(),
            rotation: Quat::from_rotation_y(east.atan2(south)),
        }
    }

    /// The point that is these metres along the bank, up, and out over the water.
    pub fn at(&self, along: f32, up: f32, out: f32) -> WorldPos {
        self.position.offset_by((self.rotation * Vec3::new(along, up, out)).into())
    }
}

/// Every column that is a multiple of `step` from the first, with x changing fastest.
fn grid(step: usize) -> impl Iterator<Item = [i64; 2]> {
    (FIRST..=LAST).step_by(step).flat_map(move |z| (FIRST..=LAST).step_by(step).map(move |x| [x, z]))
}

/// The steps from a column to all that are within `reach` on both axes.
fn square(reach: i64) -> impl Iterator<Item = [i64; 2]> {
    (-reach..=reach).flat_map(move |z| (-reach..=reach).map(move |x| [x, z]))
}

/// Heights are those of the lowest cell that is clear.
struct Relief {
    heights: Vec<i64>,
    water: i64,
}

impl Relief {
    fn of(terrain: NoiseTerrain) -> Self {
        let heights = Vec::from_iter(grid(1).map(|[x, z]| terrain.surface_height(x, z)));
        let water = *heights.clone().select_nth_unstable(heights.len() / 4).1 + 1;
        Self { heights, water }
    }

    fn height(&self, x: i64, z: i64) -> i64 {
        self.heights[((z - FIRST) * SIDE + x - FIRST) as usize]
    }

    /// The middle of the glasshouse's floor. Of spots that are about as flat, the one nearest the map's middle wins.
    fn flattest_dry_spot(&self) -> Option<VoxelPos> {
        let reach = HALF_HOUSE + 2;
        let inland = |column: &[i64; 2]| column.iter().all(|axis| (FIRST + reach..=LAST - reach).contains(axis));
        let spots = grid(4).filter(inland).filter_map(|[x, z]| {
            let heights = || square(reach).map(|[dx, dz]| self.height(x + dx, z + dz));
            let (low, high) = (heights().min()?, heights().max()?);
            let cost = 20 * (high - low) + (x - 16).abs() + (z - 16).abs();
            (low >= self.water && high <= 32 - TALLEST).then_some((cost, VoxelPos::new(x, high, z)))
        });
        spots.min().map(|(_, middle)| middle)
    }
}

fn plant_tree(built: &mut HashMap<VoxelPos, Voxel>, foot: VoxelPos, height: i64) {
    for (below_top, reach) in [(1, 1), (2, 2), (3, 2)] {
        for [x, z] in square(reach).filter(|[x, z]| x.abs() + z.abs() < 2 * reach) {
            built.entry(VoxelPos::new(foot.x + x, foot.y + height - below_top, foot.z + z)).or_insert(LEAVES);
        }
    }
    built.extend((0..height - 1).map(|up| (VoxelPos { y: foot.y + up, ..foot }, WOOD)));
}

/// Glass on a stone floor, with a rim of slabs, a tree inside, and stairs up to a door towards +z.
fn build_glasshouse(built: &mut HashMap<VoxelPos, Voxel>, relief: &Relief, middle: VoxelPos) {
    for [x, z] in square(HALF_HOUSE + 1) {
        let (ring, in_line_with_door) = (x.abs().max(z.abs()), x.abs() <= 1 && z > 0);
        for y in relief.height(middle.x + x, middle.z + z) - middle.y..TALLEST {
            let voxel = match y {
                ..0 => NoiseTerrain::STONE,
                0 if ring <= HALF_HOUSE => NoiseTerrain::STONE,
                0 if in_line_with_door => STAIRS,
                0 => SLAB,
                _ if ring > HALF_HOUSE || in_line_with_door && y <= 3 => continue,
                _ if x.abs() == HALF_HOUSE && z.abs() == HALF_HOUSE => WOOD,
                _ if ring == HALF_HOUSE || y == TALLEST - 1 => GLASS,
                _ => continue,
            };
            built.insert(VoxelPos::new(middle.x + x, middle.y + y, middle.z + z), voxel);
        }
    }
    plant_tree(built, VoxelPos { y: middle.y + 1, ..middle }, 5);
}

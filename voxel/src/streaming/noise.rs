//! Endless hills and caves from a seed.
//!
//! Noise is sampled on a coarse lattice and interpolated. `f32` cannot address a large world, so
//! the world is cut into square tiles, each with a seed and an origin of its own, and each tile
//! fades into the next.

use fastnoise_lite::{FastNoiseLite, FractalType, NoiseType};

use crate::grid::{ChunkBuilder, ChunkCoord, ChunkVoxelData, StableHash, Voxel, pack_bits};
use crate::world::{ChunkSource, SourceError};

/// Metres between lattice points, and the lattice points along a chunk's edge.
const STEP: usize = 4;
const POINTS: usize = 32 / STEP + 1;
/// Lattice steps along a tile's edge, and in the band where it fades into the next.
const TILE: i64 = 1024;
const FADE: i64 = 32;
/// Heights on the lattice are integers, in this many parts of a metre.
const HEIGHT_SCALE: i32 = 256;
const SOIL_DEPTH: usize = 4;
/// Rock is hollow where the cave noise is above this.
const CAVE_THRESHOLD: f32 = 0.38;

/// Endless rolling hills with caves under them.
///
/// The surface lies between y = 1 and y = 31. It is one voxel of [`GRASS`](Self::GRASS) on three of
/// [`DIRT`](Self::DIRT), which no cave breaks. Below is [`STONE`](Self::STONE), with caves down to
/// y = -32 and solid from there on. The terrain is as detailed far from zero as near it.
///
/// ```
/// # use esker_voxel::prelude::*;
/// let terrain = NoiseTerrain::new(7);
/// let top = VoxelPos::new(100, terrain.surface_height(100, -40) - 1, -40);
/// assert_eq!(terrain.generate(top.chunk()).get(top.local()), NoiseTerrain::GRASS);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoiseTerrain {
    seed: u64,
}

impl NoiseTerrain {
    /// The top voxel of each column.
    pub const GRASS: Voxel = Voxel(1);
    /// The three voxels under the grass.
    pub const DIRT: Voxel = Voxel(2);
    /// Everything else that is solid.
    pub const STONE: Voxel = Voxel(3);

    /// The terrain that this seed gives.
    pub const fn new(seed: u64) -> Self {
        Self { seed }
    }

    /// The y of the ground's top face in this column: the voxel at that y is air, as are all above
    /// it, and the one below is solid.
    pub fn surface_height(&self, x: i64, z: i64) -> i64 {
        let step = STEP as i64;
        let (cell_x, cell_z) = (x.div_euclid(step), z.div_euclid(step));
        let mut hills = Field::hills(self.seed);
        let corners = [0, 1].map(|dz| [0, 1].map(|dx| hills.height(cell_x + dx, cell_z + dz)));
        column_height(corners, x.rem_euclid(step) as usize, z.rem_euclid(step) as usize) as i64
    }

    /// The voxels of one chunk.
    pub fn generate(&self, coord: ChunkCoord) -> ChunkVoxelData {
        if self.is_air(coord) || !coord.is_valid() {
            return ChunkVoxelData::default();
        }
        if coord.y < -1 {
            return ChunkVoxelData::uniform(Self::STONE);
        }
        let [x0, y0, z0] = [coord.x, coord.y, coord.z].map(|chunk| chunk * (32 / STEP) as i64);
        let heights = (coord.y == 0).then(|| {
            let mut hills = Field::hills(self.seed);
            lattice(|z| lattice(|x| hills.height(x0 + x, z0 + z)))
        });
        let mut caves = Field::caves(self.seed);
        let hollowness = lattice(|z| lattice(|y| lattice(|x| caves.hollowness(x0 + x, y0 + y, z0 + z))));

        let mut builder = ChunkBuilder::new();
        for z in 0..32 {
            // `below[y]` has the columns whose ground reaches above `y`.
            let mut below = [u32::MAX; 32 + SOIL_DEPTH];
            if let Some(heights) = &heights {
                below = ground_rows(&heights[z / STEP], &heights[z / STEP + 1], z % STEP);
            }
            let (near, far) = (&hollowness[z / STEP], &hollowness[z / STEP + 1]);
            let slice: [[f32; POINTS]; POINTS] = std::array::from_fn(|y| blend(&near[y], &far[y], z % STEP));
            for y in (0..32).take_while(|&y| below[y] != 0) {
                let (row, rock) = (y + 32 * z, below[y + SOIL_DEPTH]);
                builder.put(row, below[y] & !below[y + 1], Self::GRASS);
                builder.put(row, below[y + 1] & !rock, Self::DIRT);
                let hollow = cave_row(&blend(&slice[y / STEP], &slice[y / STEP + 1], y % STEP));
                builder.put(row, rock & !hollow, Self::STONE);
            }
        }
        builder.finish()
    }
}

impl ChunkSource for NoiseTerrain {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(self.generate(coord))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y > 0
    }

    fn identity(&self) -> String {
        format!("noise terrain v1, seed {}", self.seed)
    }
}

fn lattice<T>(mut at: impl FnMut(i64) -> T) -> [T; POINTS] {
    std::array::from_fn(|point| at(point as i64))
}

fn column_height(corners: [[i32; 2]; 2], x: usize, z: usize) -> usize {
    let mix = |[from, to]: [i32; 2], at: usize| from * (STEP - at) as i32 + to * at as i32;
    (mix(corners.map(|pair| mix(pair, x)), z) / (HEIGHT_SCALE * (STEP * STEP) as i32)) as usize
}

fn ground_rows(near: &[i32; POINTS], far: &[i32; POINTS], z: usize) -> [u32; 32 + SOIL_DEPTH] {
    let mut rows = [0; 32 + SOIL_DEPTH];
    for x in 0..32 {
        let corners = [near, far].map(|line| [line[x / STEP], line[x / STEP + 1]]);
        rows[column_height(corners, x % STEP, z) - 1] |= 1 << x;
    }
    for y in (0..31).rev() {
        rows[y] |= rows[y + 1];
    }
    rows
}

#[inline]
fn lerp(from: f32, to: f32, steps: usize) -> f32 {
    from + (to - from) * (steps as f32 / STEP as f32)
}

fn blend(from: &[f32; POINTS], to: &[f32; POINTS], steps: usize) -> [f32; POINTS] {
    std::array::from_fn(|point| lerp(from[point], to[point], steps))
}

fn cave_row(line: &[f32; POINTS]) -> u32 {
    if line.iter().all(|&value| value <= CAVE_THRESHOLD) {
        return 0;
    }
    let hollow = |x: usize| lerp(line[x / STEP], line[x / STEP + 1], x % STEP) > CAVE_THRESHOLD;
    pack_bits(&std::array::from_fn(|x| u8::from(hollow(x))))
}

/// One kind of noise over the whole lattice.
struct Field {
    seed: StableHash,
    noise: FastNoiseLite,
}

impl Field {
    fn hills(seed: u64) -> Self {
        let mut noise = FastNoiseLite::new();
        noise.set_frequency(Some(STEP as f32 / 200.0));
        noise.set_fractal_type(Some(FractalType::FBm));
        noise.set_fractal_octaves(Some(3));
        noise.set_fractal_gain(Some(0.4));
        Self { seed: StableHash::new().with(seed).with(1), noise }
    }

    fn caves(seed: u64) -> Self {
        let mut noise = FastNoiseLite::new();
        noise.set_noise_type(Some(NoiseType::Perlin));
        noise.set_frequency(Some(STEP as f32 / 27.0));
        Self { seed: StableHash::new().with(seed).with(2), noise }
    }

    fn height(&mut self, x: i64, z: i64) -> i32 {
        let value = self.sample(x, z, |noise, x, z| noise.get_noise_2d(x, z));
        ((16.5 + 15.0 * value.clamp(-1.0, 1.0)) * HEIGHT_SCALE as f32) as i32
    }

    /// It is zero at y = -32, which gives the caves a floor, and at 28, where only soil can be.
    fn hollowness(&mut self, x: i64, y: i64, z: i64) -> f32 {
        if !(-7..7).contains(&y) {
            return 0.0;
        }
        self.sample(x, z, |noise, x, z| noise.get_noise_3d(x, 1.5 * y as f32 + 0.4, z))
    }

    fn sample(&mut self, x: i64, z: i64, at: impl Fn(&FastNoiseLite, f32, f32) -> f32) -> f32 {
        let mut sum = 0.0;
        for (tile_x, x, weight_x) in tiles(x) {
            for (tile_z, z, weight_z) in tiles(z) {
                let seed = self.seed.with(tile_x as u64).with(tile_z as u64).finish();
                self.noise.set_seed(Some(seed as i32));
                // Gradient noise is zero at its origin, which would give every seed the same spot.
                let shift = |bits: u64| f32::from(bits as u8);
                sum += weight_x * weight_z * at(&self.noise, x + shift(seed >> 32), z + shift(seed >> 40));
            }
        }
        sum
    }
}

/// The one or two tiles that reach a lattice point on one axis: each with the point's place in it,
/// and its weight. Zero is in the middle of a tile.
fn tiles(point: i64) -> impl Iterator<Item = (i64, f32, f32)> {
    let (tile, within) = ((point + TILE / 2).div_euclid(TILE), (point + TILE / 2).rem_euclid(TILE));
    let t = (within.min(FADE) as f32) / FADE as f32;
    let weight = t * t * (3.0 - 2.0 * t);
    let previous = (within < FADE).then_some((tile - 1, (within + TILE) as f32, 1.0 - weight));
    std::iter::once((tile, within as f32, weight)).chain(previous)
}

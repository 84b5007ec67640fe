//! Brings a scene's terrain into the world, and puts the physics island round it.

use anyhow::Context;
use esker_physics::prelude::*;
use fastrand::Rng;

use super::{Land, SceneOptions, lakes, materials, players};

/// Five by five chunks of hills round the origin.
pub fn hills(seed: u64) -> LoadPrimaryMap {
    let terrain = NoiseTerrain::new(seed);
    LoadPrimaryMap::generated("hills", ChunkCoord::new(-2, 0, -2), ChunkCoord::new(2, 0, 2), move |coord| {
        terrain.generate(coord)
    })
}

impl SceneOptions {
    /// The request that loads the scene's map. Endless terrain has none.
    pub fn map_request(&self) -> Option<LoadPrimaryMap> {
        let request = match &self.land {
            Land::Hills => hills(self.seed),
            Land::Lakes => lakes::lakes(self.seed),
            Land::Map { path, data } => LoadPrimaryMap::data(path, data.clone()),
            Land::File { path, .. } => LoadPrimaryMap::file(path),
            Land::Endless { .. } => return None,
        };
        Some(request.at(VoxelPos::new(self.offset, 0, 0)))
    }
}

/// Arranges for all the terrain that the scene starts with to come in at once.
pub(super) fn request(world: &mut World, options: &SceneOptions, rng: &mut Rng) -> anyhow::Result<()> {
    // Physics then measures from the same point of the scene, wherever the scene is.
    world.resource_mut::<PhysicsIsland>().set_center(VoxelPos::new(options.offset, 0, 0).corner())?;
    world.resource_mut::<MapSettings>().load_in_step = true;
    if matches!(options.land, Land::Lakes) {
        materials::define_blocks(&mut world.resource_mut());
    }
    if let Some(request) = options.map_request() {
        world.trigger(request);
    }
    if let Land::Endless { players, spread, speed } = options.land {
        let terrain = NoiseTerrain::new(options.seed);
        for index in 0..i64::from(players) {
            let x = index.checked_mul(spread).filter(|x| x.checked_add(options.offset).is_some());
            let x = x.context("the players are spread past the range of coordinates")?;
            players::spawn(world, VoxelPos::new(x + options.offset, terrain.surface_height(x, 0), 0), speed, rng);
        }
        let mut streaming = world.resource_mut::<Streaming>();
        streaming.set_source(MovedTerrain { terrain, metres: options.offset });
        streaming.set_in_step(true);
        streaming.set_budget(usize::MAX);
    }
    Ok(())
}

/// From here on, no tick waits for a file or for more than its share of chunks.
pub(super) fn finish_setup(world: &mut World, options: &SceneOptions) {
    const CHUNKS_A_TICK: usize = 32;
    world.resource_mut::<Streaming>().set_budget(CHUNKS_A_TICK);
    let mut settings = world.resource_mut::<MapSettings>();
    settings.load_in_step = false;
    settings.watch = matches!(options.land, Land::File { watch: true, .. });
}

/// Centres the island on the active map, and widens it if the map needs that.
pub(super) fn fit_island(world: &mut World) {
    /// Room for the bodies above the map.
    const MARGIN: f64 = 64.0;
    const WIDEST: f64 = 8192.0;
    let Some((min, max)) = super::extent(world) else {
        return;
    };
    let half = (max.offset_from(min).unwrap_or_default() - 1.0) / 2.0;
    let needed = half.length() + MARGIN;
    if needed > WIDEST {
        tracing::warn!("the map is wider than a physics island: only its middle {WIDEST} m have colliders");
    }
    let mut island = world.resource_mut::<PhysicsIsland>();
    let radius = (needed.min(WIDEST) as f32).max(PhysicsIsland::default().radius());
    island.set_radius(radius).expect("the radius is within the island's range");
    island.set_center(min.offset_by(half)).expect("the middle of a map is a valid position");
}

/// Generated terrain, moved along x by any whole number of metres.
struct MovedTerrain {
    terrain: NoiseTerrain,
    metres: i64,
}

impl ChunkSource for MovedTerrain {
    fn load(&self, coord: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        let (chunks, cells) = (self.metres.div_euclid(32), self.metres.rem_euclid(32) as u32);
        let source = |back: i64| self.terrain.generate(ChunkCoord::new(coord.x - chunks - back, coord.y, coord.z));
        if cells == 0 {
            return Ok(source(0));
        }
        let pair = [source(1), source(0)];
        Ok(ChunkVoxelData::from_fn(|cell| {
            let x = cell.x + 32 - cells;
            pair[x as usize / 32].get(cell.with_x(x % 32))
        }))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        // That depends on the height alone.
        self.terrain.is_air(ChunkCoord::new(0, coord.y, 0))
    }

    fn identity(&self) -> String {
        format!("{}, moved {} m", self.terrain.identity(), self.metres)
    }
}

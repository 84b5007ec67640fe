//! Seeded scenes: terrain, falling bodies, random edits, explosions and walking players.
//!
//! A tick's random numbers come from the seed and the tick's number alone, and the rest is read
//! from the world. So a scene goes on the same way from a copy of its world.

mod blasts;
mod bodies;
mod ground;
mod lakes;
mod level;
mod materials;
mod players;
pub mod showpiece;
mod terrain;

use std::path::PathBuf;

use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;
use fastrand::Rng;

pub use self::blasts::explode;
pub use self::bodies::{drop_bodies, dropped_bodies};
pub use self::ground::Ground;
pub use self::lakes::Shore;
pub use self::level::{extent, level};
pub use self::players::players;
pub use self::terrain::hills;

/// Where a scene's terrain comes from.
#[derive(Clone, Debug)]
pub enum Land {
    /// The 25 generated chunks of [`hills`].
    Hills,
    /// The same hills with lakes, trees and a glasshouse.
    Lakes,
    /// A map that has been read.
    Map {
        /// Its name in logs.
        path: PathBuf,
        /// Its content.
        data: MapData,
    },
    /// A map file, which a reload reads again.
    File {
        /// Where it is.
        path: PathBuf,
        /// Whether saving it reloads it.
        watch: bool,
    },
    /// Endless generated terrain, streamed round players who walk over it and dig.
    Endless {
        /// How many players there are.
        players: u32,
        /// Metres along x from each player's start to the next one's.
        spread: i64,
        /// Their speed in m/s.
        speed: f32,
    },
}

/// All that decides how a scene starts and goes on.
#[derive(Clone, Debug)]
pub struct SceneOptions {
    /// The terrain.
    pub land: Land,
    /// How many bodies are dropped at the start.
    pub bodies: u32,
    /// How many voxels are dug or built each tick.
    pub edits: u32,
    /// The seed of the terrain and of every random choice.
    pub seed: u64,
    /// Metres along x by which the whole scene is moved.
    pub offset: i64,
    /// Whether chunks get meshes.
    pub meshing: bool,
}

impl Default for SceneOptions {
    fn default() -> Self {
        Self { land: Land::Hills, bodies: 0, edits: 0, seed: 0, offset: 0, meshing: false }
    }
}

/// A simulation, and the script that plays on it.
pub struct Scene {
    /// The simulation.
    pub sim: Simulation,
    options: SceneOptions,
    ground: Ground,
    /// The map as a volume, until it is placed.
    level: Option<VoxelVolume>,
}

/// What the map's observers have heard since the scene last looked.
#[derive(Resource, Default)]
struct MapNews {
    loaded: bool,
    error: Option<MapError>,
}

impl Scene {
    /// Loads the terrain, builds its colliders, and places the players and bodies. No time passes.
    ///
    /// # Errors
    /// As [`Self::without_bodies`] and [`Self::drop_bodies`].
    pub fn new(options: SceneOptions) -> anyhow::Result<Self> {
        let mut scene = Self::without_bodies(options)?;
        scene.drop_bodies()?;
        Ok(scene)
    }

    /// The terrain and the players alone, which is where a save is resumed.
    ///
    /// # Errors
    /// If the map cannot be loaded, or the scene leaves the range of coordinates.
    pub fn without_bodies(options: SceneOptions) -> anyhow::Result<Self> {
        let mut sim = Simulation::default();
        let world = sim.world_mut();
        world.resource_mut::<VoxelSettings>().meshing = options.meshing;
        world.init_resource::<MapNews>();
        world.add_observer(|_: On<PrimaryMapLoaded>, mut news: ResMut<MapNews>| news.loaded = true);
        world.add_observer(|on: On<MapError>, mut news: ResMut<MapNews>| news.error = Some(on.event().clone()));
        terrain::request(world, &options, &mut rng(options.seed, Purpose::Players, 0))?;

        let mut scene = Self { sim, options, ground: Ground::default(), level: None };
        scene.sim.sync();
        if let Some(error) = scene.follow_the_terrain() {
            return Err(error.into());
        }
        terrain::finish_setup(scene.sim.world_mut(), &scene.options);
        scene.sim.sync();
        Ok(scene)
    }

    /// Takes the map out of the terrain. [`Self::drop_bodies`] puts it back as a static volume, unless a save has one.
    ///
    /// # Errors
    /// If the size is out of range, or the map is too large for a volume.
    pub fn lift_map(&mut self, voxel_size: f32) -> anyhow::Result<()> {
        self.level = Some(level::lift(&mut self.sim, voxel_size, self.options.offset)?);
        Ok(())
    }

    /// Drops as many bodies as the options say.
    ///
    /// # Errors
    /// If there is no ground to drop them on.
    pub fn drop_bodies(&mut self) -> anyhow::Result<()> {
        let SceneOptions { bodies, seed, offset, .. } = self.options;
        if let Some(volume) = self.level.take() {
            let body = PhysicsBody { friction: Surface::TERRAIN.friction, ..PhysicsBody::fixed(PhysicsShape::Voxels) };
            let level = self.sim.world_mut().spawn((VoxelPos::new(offset, 0, 0).corner(), body, volume)).id();
            self.take_in_level();
            anyhow::ensure!(
                self.sim.world().get::<RigidBodyHandle>(level).is_some(),
                "the map is too large at that voxel size"
            );
        }
        let dropped = drop_bodies(&mut self.sim, &self.ground, bodies, &mut rng(seed, Purpose::Bodies, 0));
        anyhow::ensure!(dropped.len() == bodies as usize, "the map has no solid ground to drop bodies on");
        self.sim.sync();
        Ok(())
    }

    /// Takes in what a save or [`Self::drop_bodies`] has spawned, and centres physics on the level if there is one.
    pub fn take_in_level(&mut self) {
        if level(self.sim.world()).is_some() {
            terrain::fit_island(self.sim.world_mut());
        }
        self.sim.sync();
    }

    /// Queues explosions at random places for the next tick.
    pub fn blast(&mut self, count: u64) {
        let mut rng = rng(self.options.seed, Purpose::Blasts, self.sim.tick_count());
        for _ in 0..count {
            if let Some(center) = blasts::random_target(&self.sim, &self.ground, &mut rng) {
                explode(self.sim.world_mut(), center).expect("a place on the ground is in the world");
            }
        }
    }

    /// Steers the players, queues the tick's edits, and runs the tick.
    pub fn tick(&mut self) {
        let (seed, tick) = (self.options.seed, self.sim.tick_count());
        if let Land::Endless { speed, .. } = self.options.land {
            players::steer(&mut self.sim, speed, tick, &mut rng(seed, Purpose::Players, tick + 1));
        }
        self.follow_the_terrain();
        let mut rng = rng(seed, Purpose::Edits, tick);
        for _ in 0..self.options.edits {
            if level(self.sim.world()).is_some() {
                level::edit_at_random(&mut self.sim, &mut rng);
            } else if let Some(edit) = self.ground.random_edit(&self.sim, &mut rng) {
                self.sim.edit(edit);
            }
        }
        self.sim.tick();
    }

    /// Where bodies are dropped and edits are made.
    pub fn ground(&self) -> &Ground {
        &self.ground
    }

    /// Adapts to players who walk and to a map that reloads, and gives the error of one that fails to.
    fn follow_the_terrain(&mut self) -> Option<MapError> {
        let news = std::mem::take(&mut *self.sim.world_mut().resource_mut::<MapNews>());
        if news.loaded || matches!(self.options.land, Land::Endless { .. }) {
            terrain::fit_island(self.sim.world_mut());
            self.ground = Ground::of(&self.sim, self.options.offset);
        }
        news.error
    }
}

/// Each has numbers of its own, so that asking for more bodies changes no edit.
enum Purpose {
    Bodies,
    Edits,
    Players,
    Blasts,
}

fn rng(seed: u64, purpose: Purpose, tick: u64) -> Rng {
    let mix = |state: u64, word: u64| Rng::with_seed(state ^ word).u64(..);
    Rng::with_seed([seed, purpose as u64, tick].into_iter().fold(0, mix))
}

/// A number from -1 to 1.
fn signed(rng: &mut Rng) -> f32 {
    rng.f32() * 2.0 - 1.0
}

/// Puts entities in an order that depends on their positions alone.
fn by_position(sim: &Simulation, entities: impl Iterator<Item = Entity>) -> Vec<(Entity, WorldPos)> {
    let mut sorted =
        Vec::from_iter(entities.filter_map(|entity| Some((entity, *sim.world().get::<WorldPos>(entity)?))));
    sorted.sort_by_key(|&(_, at)| at);
    sorted
}

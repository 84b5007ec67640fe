//! The flags that describe a scene, which `run` and `view` share.

use std::path::PathBuf;

use clap::value_parser;
use esker_demo::scene::{Land, Scene, SceneOptions};
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Generated {
    /// Plain cubes
    Hills,
    /// The same hills with water, trees and a glasshouse
    Lakes,
}

#[derive(clap::Args)]
pub struct SceneArguments {
    /// A .vox, .tmx or .tmj map [default: generated terrain]
    #[arg(long, value_name = "FILE")]
    pub map: Option<PathBuf>,
    /// The terrain to generate [default: hills for run, lakes for view]
    #[arg(long, value_name = "NAME", conflicts_with = "map")]
    terrain: Option<Generated>,
    /// Reload the map whenever it is saved, and keep to real time
    #[arg(long, requires = "map")]
    pub watch: bool,
    /// Load the map as a static volume with voxels of this size, from 0.01 to 10
    #[arg(long, value_name = "METRES", conflicts_with = "watch", value_parser = voxel_size)]
    voxel_size: Option<f32>,
    /// Boxes, balls and capsules to drop above solid ground [default: 100, or 0 on an empty map]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=10_000_000))]
    bodies: Option<u32>,
    /// Move the whole scene along x
    #[arg(long, value_name = "METRES", default_value = "0", allow_hyphen_values = true, value_parser = whole_metres)]
    offset: i64,
    /// The seed of the terrain and of every random choice
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
}

/// Takes `1e15` as well as `1000`.
pub fn whole_metres(text: &str) -> Result<i64, &'static str> {
    let number =
        text.parse::<f64>().ok().filter(|number| number.abs() <= 1e18).ok_or("expected a number from -1e18 to 1e18")?;
    if number.fract() != 0.0 {
        return Err("voxels lie on a grid of metres, so it must be a whole number");
    }
    Ok(text.parse().unwrap_or(number as i64))
}

fn voxel_size(text: &str) -> anyhow::Result<f32> {
    let size = text.parse()?;
    Ok(VoxelVolume::new(size).check().map(|()| size)?)
}

impl SceneArguments {
    /// The scene of these options, with no bodies yet.
    pub fn scene(&self, options: SceneOptions) -> anyhow::Result<Scene> {
        let mut scene = Scene::without_bodies(options)?;
        self.voxel_size.map_or(Ok(()), |size| scene.lift_map(size))?;
        Ok(scene)
    }

    /// Reads the map, if there is one. `default` is the land if no flag names any.
    pub fn options(&self, default: Land) -> anyhow::Result<SceneOptions> {
        let map = self
            .map
            .as_ref()
            .map(|path| MapData::from_file(path, &MapLimits::default()).map(|data| (path.clone(), data)))
            .transpose()?;
        let empty = map.as_ref().is_some_and(|(_, data)| data.chunks().is_empty());
        let land = match map {
            Some((path, _)) if self.watch => Land::File { path, watch: true },
            Some((path, data)) => Land::Map { path, data },
            None => self.terrain.map_or(default, |terrain| match terrain {
                Generated::Hills => Land::Hills,
                Generated::Lakes => Land::Lakes,
            }),
        };
        let bodies = self.bodies.unwrap_or(if empty { 0 } else { 100 });
        Ok(SceneOptions { land, bodies, seed: self.seed, offset: self.offset, ..SceneOptions::default() })
    }
}

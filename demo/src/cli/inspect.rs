//! The `inspect` command.

use std::path::PathBuf;

use esker_demo::scene::{Land, Scene, SceneOptions};
use esker_demo::summary::MapSummary;
use esker_physics::prelude::*;

use super::output::{Output, draw};

#[derive(clap::Args)]
pub struct Arguments {
    /// The map
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn inspect(Arguments { file, output }: &Arguments) -> anyhow::Result<()> {
    output.check(Some(file))?;
    let data = MapData::from_file(file, &MapLimits::default())?;
    let summary = MapSummary::of(&data);
    match &output.png {
        Some(png) => {
            let land = Land::Map { path: file.clone(), data };
            draw(&Scene::new(SceneOptions { land, ..SceneOptions::default() })?.sim, png)?;
        }
        // Otherwise a person sees them already, in the log of the load or in the summary.
        None if output.json => summary.warnings.iter().for_each(|warning| tracing::warn!("{warning}")),
        None => {}
    }
    output.print(&summary)
}

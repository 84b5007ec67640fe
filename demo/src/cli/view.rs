//! The `view` command.

use std::path::{Path, PathBuf};

use esker_demo::scene::showpiece::Showpiece;

use super::scene::SceneArguments;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scene: SceneArguments,
    /// Start in a ready-made scene. In the window, G goes to the next one
    #[arg(long = "scene", value_name = "NAME", conflicts_with_all = ["SceneArguments", "join"])]
    showpiece: Option<Showpiece>,
    /// Play on the server that wrote this invitation (needs the cargo feature `net` too)
    #[arg(long, value_name = "FILE", conflicts_with = "SceneArguments")]
    join: Option<PathBuf>,
}

pub fn view(arguments: &Arguments) -> anyhow::Result<()> {
    arguments.join.as_deref().map_or_else(|| show(arguments), join)
}

#[cfg(all(feature = "viewer", feature = "net"))]
fn join(invitation: &Path) -> anyhow::Result<()> {
    esker_demo::viewer::join(&esker_demo::net::read_invitation(invitation)?)
}

#[cfg(not(all(feature = "viewer", feature = "net")))]
fn join(_: &Path) -> anyhow::Result<()> {
    anyhow::bail!("this build cannot play in a window: add `--features viewer,net` to the cargo command")
}

#[cfg(feature = "viewer")]
fn show(Arguments { scene: arguments, showpiece, .. }: &Arguments) -> anyhow::Result<()> {
    use esker_demo::scene::{Land, SceneOptions};

    if let Some(showpiece) = showpiece {
        return esker_demo::viewer::view_showpiece(*showpiece).map_err(anyhow::Error::msg);
    }
    let mut options = SceneOptions { meshing: true, ..arguments.options(Land::Lakes)? };
    // The key that reloads the map reads the file again.
    if let Land::Map { path, .. } = options.land {
        options.land = Land::File { path, watch: false };
    }
    let map = options.map_request().expect("these flags always give a map");
    let mut scene = arguments.scene(options)?;
    scene.drop_bodies()?;
    esker_demo::viewer::view(scene.sim, map).map_err(anyhow::Error::msg)
}

#[cfg(not(feature = "viewer"))]
fn show(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!(
        "this build has no window: use `cargo run --release --features viewer -- view`, or `run --png FILE` for a picture"
    )
}

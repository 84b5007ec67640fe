//! The `view` command.

use super::scene::SceneArguments;

#[cfg(feature = "viewer")]
pub fn view(arguments: &SceneArguments) -> anyhow::Result<()> {
    use esker_demo::scene::{Land, Scene, SceneOptions};

    let mut options = SceneOptions { meshing: true, ..arguments.options(Land::Lakes)? };
    // The key that reloads the map reads the file again.
    if let Land::Map { path, .. } = options.land {
        options.land = Land::File { path, watch: false };
    }
    let map = options.map_request().expect("these flags always give a map");
    esker_demo::viewer::view(Scene::new(options)?.sim, map).map_err(anyhow::Error::msg)
}

#[cfg(not(feature = "viewer"))]
pub fn view(_: &SceneArguments) -> anyhow::Result<()> {
    anyhow::bail!(
        "this build has no window: use `cargo run --release --features viewer -- view`, or `run --png FILE` for a picture"
    )
}

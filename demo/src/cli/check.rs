//! The `check` command.

use std::path::PathBuf;

use anyhow::Context;
use esker_physics::SaveInfo;

#[derive(clap::Args)]
pub struct Arguments {
    /// The save's folder
    dir: PathBuf,
}

pub fn check(Arguments { dir }: &Arguments) -> anyhow::Result<()> {
    let info = SaveInfo::check(dir)?.with_context(|| format!("there is no save in {}", dir.display()))?;
    println!("The save in {} is whole, at tick {}.", dir.display(), info.tick);
    Ok(())
}

//! A command's results: text or JSON on standard output, and a picture.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use esker_demo::picture::Picture;
use esker_physics::prelude::*;
use serde::Serialize;

pub const PICTURE_WIDTH: u32 = 1400;

#[derive(clap::Args)]
pub struct Output {
    /// Print one JSON object in place of the summary
    #[arg(long)]
    pub json: bool,
    /// Draw the physics colliders to this file
    #[arg(long, value_name = "FILE")]
    pub png: Option<PathBuf>,
}

impl Output {
    /// Refuses, before any work is done, a picture that has nowhere to go or would replace the map.
    pub fn check(&self, map: Option<&Path>) -> anyhow::Result<()> {
        let Some(png) = &self.png else { return Ok(()) };
        let folder = png.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "cannot write {}: its folder does not exist", png.display());
        ensure!(!png.is_dir(), "cannot write {}: it is a folder", png.display());
        let is_the_map = png.canonicalize().is_ok_and(|png| map.and_then(|map| map.canonicalize().ok()) == Some(png));
        ensure!(!is_the_map, "cannot write {}: it is the map", png.display());
        Ok(())
    }

    pub fn print(&self, result: &(impl Display + Serialize)) -> anyhow::Result<()> {
        let text = if self.json { serde_json::to_string(result)? + "\n" } else { result.to_string() };
        match std::io::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }
}

pub fn draw(sim: &Simulation, path: &Path) -> anyhow::Result<()> {
    write(&Picture::of(sim, PICTURE_WIDTH), path)
}

pub fn write(picture: &Picture, path: &Path) -> anyhow::Result<()> {
    picture.write_png(path)?;
    tracing::info!("wrote {}", path.display());
    Ok(())
}

//! Finds the contest's other programs, and builds them if cargo started this one.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Builds a program of the crate in `folder` into `target`, and returns its path.
fn program(name: &str, folder: &Path, target: &Path, flags: &[&str]) -> Result<PathBuf> {
    if let Some(cargo) = std::env::var_os("CARGO") {
        let mut build = Command::new(cargo);
        build.current_dir(folder).args(["build", "--release", "--bin", name, "--target-dir"]).arg(target).args(flags);
        ensure!(build.status().context("cannot start cargo")?.success(), "cannot build {name}");
    }
    let path = target.join("release").join(name).with_extension(std::env::consts::EXE_EXTENSION);
    ensure!(path.exists(), "{} is not built: start the contest with `cargo run --release`", path.display());
    Ok(path)
}

/// The folder that this program was built into.
pub fn target() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("this program is not in a target folder")?.to_owned())
}

/// The folder of this crate.
pub fn benches() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The program that counts allocations.
pub fn heap() -> Result<PathBuf> {
    program("contest-heap", benches(), &target()?, &[])
}

/// The program of the Bevy plugins.
pub fn engines() -> Result<PathBuf> {
    let folder = benches().join("engines");
    // Bevy asks for a newer compiler than it needs.
    program("esker-engines", &folder, &folder.join("target"), &["--ignore-rust-version"])
}

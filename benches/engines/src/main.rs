//! The contest's Bevy entrants. The `contest` binary of `esker-benches` builds this program and drives it.

mod app;
mod avian;
mod bevy_rapier;
#[allow(dead_code, reason = "these entrants take no part in the scenes that edit terrain")]
#[path = "../../src/physics/rules/mod.rs"]
mod rules;

use std::process::ExitCode;

use rules::scene::Scene;
use rules::serve::{Entrant, serve};

fn main() -> ExitCode {
    let Some(entry) = std::env::args().skip_while(|argument| argument != "--enter").nth(1) else {
        eprintln!("this is a part of the contest: run `cargo run --release -p esker-benches --bin contest`");
        return ExitCode::FAILURE;
    };
    serve(&entry, |entry| match entry.entrant {
        Entrant::BevyRapier => entry.scene.with_bodies::<bevy_rapier::BevyRapier>(),
        Entrant::Avian => entry.scene.with_pieces::<avian::Avian>(Scene::with_bodies::<avian::Avian>),
        other => Err(format!("{other:?} is not a Bevy plugin")),
    });
    ExitCode::SUCCESS
}

//! Parses the command line, runs the command, and turns its outcome into an exit status.

mod bots;
mod check;
mod cluster;
mod inspect;
mod log;
mod output;
mod run;
mod scene;
mod serve;
mod tour;
mod view;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Voxel worlds and physics in lockstep. With no command, takes a tour and writes esker.png.
///
/// Exit status: 0 fine, 1 bad input or an audit fault, 2 bad usage.
#[derive(Parser)]
#[command(name = "esker-demo", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Checks every record of a save, and names those that are damaged
    Check(check::Arguments),
    /// Reads a .vox, .tmx or .tmj map and says what it holds
    Inspect(inspect::Arguments),
    /// Simulates bodies, edits and players on a map or on generated terrain
    Run(run::Arguments),
    /// Shows the same world in a window (needs the cargo feature `viewer`)
    View(view::Arguments),
    /// Serves a world to players over the network, in real time (needs the cargo feature `net`)
    Serve(serve::Arguments),
    /// Joins a server with players who walk and dig, and checks what they end with (needs the cargo feature `net`)
    Bots(bots::Arguments),
    /// Looks at a cluster of servers, or moves a save into one or out (needs the cargo feature `cluster`)
    Cluster(cluster::Arguments),
}

#[cfg(not(feature = "net"))]
const NO_NETWORK: &str = "this build has no networking: add `--features net` to the cargo command";
#[cfg(not(feature = "cluster"))]
const NO_CLUSTER: &str = "this build has no cluster: add `--features cluster` to the cargo command";

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    log::to_standard_error();
    let outcome = match arguments.command {
        None => tour::tour(),
        Some(Command::Check(arguments)) => check::check(&arguments),
        Some(Command::Inspect(arguments)) => inspect::inspect(&arguments),
        Some(Command::Run(arguments)) => run::run(&arguments),
        Some(Command::View(arguments)) => view::view(&arguments),
        Some(Command::Serve(arguments)) => serve::serve(&arguments),
        Some(Command::Bots(arguments)) => bots::bots(&arguments),
        Some(Command::Cluster(arguments)) => cluster::cluster(&arguments),
    };
    outcome.map_or_else(
        |error| {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

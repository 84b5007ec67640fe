//! Times Esker against its peers, prints the table and draws the chart.

mod card;
mod chart;
mod programs;
mod race;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Error, Result, ensure};
use clap::Parser;
use esker_benches::physics::report::Row;
use esker_benches::physics::rules::serve::{Entrant, serve};
use esker_benches::physics::{set_up, streaming};

use self::card::{Event, Kind, Lane};

/// Times Esker against its peers. With no arguments it runs everything, and draws docs/contest.svg.
///
/// Each ratio is a row's figure over that of its event's first row. The exit status is 1 if an entrant does not do an
/// event's work. A missed target is only reported.
#[derive(Parser)]
struct Options {
    /// Run only the events whose names start with one of these
    events: Vec<String>,
    /// List the events
    #[arg(long)]
    list: bool,
    /// Take fewer samples of the same scenes
    #[arg(long)]
    quick: bool,
    /// Turns that each entrant takes in a race [default: 15, or 5 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    turns: Option<u32>,
    /// Leave out bevy_rapier and avian, which take minutes to build
    #[arg(long)]
    no_engines: bool,
    /// Leave out every peer, for profiling
    #[arg(long)]
    esker_only: bool,
    /// Wait for Enter once each race is set up, to attach a profiler or to quiet the machine
    #[arg(long)]
    pause: bool,
    /// Draw the chart here, from the latest run of each event with every entrant
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[arg(long, hide = true)]
    enter: Option<String>,
}

impl Options {
    fn admits(&self, lane: &Lane) -> bool {
        let entrant = lane.entry.entrant;
        entrant == Entrant::Esker || !(self.esker_only || self.no_engines && is_plugin(entrant))
    }

    fn is_complete(&self) -> bool {
        !(self.no_engines || self.esker_only || self.quick)
    }
}

fn is_plugin(entrant: Entrant) -> bool {
    matches!(entrant, Entrant::BevyRapier | Entrant::Avian)
}

fn run_race(lanes: &[Lane], batch: u32, options: &Options) -> Result<Vec<Row>> {
    let admitted: Vec<&Lane> = lanes.iter().filter(|lane| options.admits(lane)).collect();
    let own = std::env::current_exe()?;
    let engines = admitted.iter().any(|lane| is_plugin(lane.entry.entrant)).then(programs::engines).transpose()?;
    let program = |lane: &Lane| engines.as_deref().filter(|_| is_plugin(lane.entry.entrant)).unwrap_or(&own);
    let entered: Vec<_> = admitted.into_iter().map(|lane| (lane, program(lane))).collect();
    race::run(&entered, batch, options.turns.unwrap_or(if options.quick { 5 } else { 15 }), || {
        if options.pause {
            eprintln!("Set up. Press Enter to start.");
            std::io::stdin().read_line(&mut String::new())?;
        }
        Ok(())
    })
}

fn run_event(event: &Event, options: &Options) -> Result<Vec<Row>> {
    let two_threads = || rayon::ThreadPoolBuilder::new().num_threads(2).build();
    let rows = match &event.kind {
        Kind::Race { batch, lanes } => return run_race(lanes, *batch, options),
        Kind::Players => two_threads()?.install(|| streaming::players(if options.quick { 6 } else { 20 })),
        Kind::OriginShift => two_threads()?.install(streaming::origin_shift),
        Kind::Heap => {
            let output = Command::new(programs::heap()?).arg(event.name).stderr(Stdio::inherit()).output()?;
            serde_json::from_slice(&output.stdout).context("the measurement crashed")?
        }
    };
    rows.map_err(Error::msg)
}

/// Returns whether every entrant did its work.
fn run(options: &Options) -> Result<bool> {
    let events = card::events();
    if options.list {
        events.iter().for_each(|event| println!("{:<12} {}", event.name, event.title));
        return Ok(true);
    }
    ensure!(!cfg!(debug_assertions), "a debug build's times mean nothing: add --release");
    for prefix in &options.events {
        ensure!(
            events.iter().any(|event| event.name.starts_with(prefix)),
            "no event starts with `{prefix}`: see --list"
        );
    }
    let everything = options.events.is_empty();
    let record = programs::target()?.join("contest.json");
    let recorded = std::fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut results: BTreeMap<String, Vec<Row>> = recorded.unwrap_or_default();
    let mut sound = true;
    for event in
        events.iter().filter(|event| everything || options.events.iter().any(|prefix| event.name.starts_with(prefix)))
    {
        println!("{}: {}", event.name, event.title);
        match run_event(event, options) {
            Ok(rows) => {
                rows.iter().for_each(|row| println!("  {row}"));
                if options.is_complete() {
                    results.insert(event.name.to_owned(), rows);
                    std::fs::write(&record, serde_json::to_vec(&results)?)
                        .with_context(|| format!("cannot write {}", record.display()))?;
                }
            }
            Err(error) => {
                println!("  FAILED: {error:#}");
                sound = false;
            }
        }
    }
    let default =
        (everything && options.is_complete()).then(|| programs::benches().with_file_name("docs").join("contest.svg"));
    if let Some(path) = options.chart.clone().or(default).filter(|_| sound) {
        std::fs::write(&path, chart::draw(&events, &results)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("The chart is in {}", path.display());
    }
    Ok(sound)
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(entry) = &options.enter {
        serve(entry, set_up);
        return Ok(ExitCode::SUCCESS);
    }
    Ok(if run(&options)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

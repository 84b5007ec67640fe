//! Prints the ECS's speed against its peers, which take turns in one process.
//!
//! Usage: `ecs-ratios [--entities N] [--rounds N] [ROW...]`. A `ROW` keeps the rows whose name
//! contains it.

use std::alloc::System;
use std::process::ExitCode;
use std::time::Duration;

use esker_benches::ecs::{ENTRANTS, Trial, Work};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Each turn repeats a quick trial, so that it meets its own data in the caches, as in a game.
const REPEATS: usize = 5;

struct Options {
    entities: usize,
    rounds: usize,
    rows: Vec<String>,
}

impl Options {
    fn parse() -> Result<Self, String> {
        let mut options = Self { entities: 1_000_000, rounds: 7, rows: Vec::new() };
        let mut arguments = std::env::args().skip(1);
        while let Some(argument) = arguments.next() {
            let number = match argument.as_str() {
                "--entities" => &mut options.entities,
                "--rounds" => &mut options.rounds,
                flag if flag.starts_with('-') => return Err(format!("unknown option {flag}")),
                _ => {
                    options.rows.push(argument);
                    continue;
                }
            };
            let value = arguments.next().and_then(|value| value.parse().ok()).filter(|&value| value > 0);
            *number = value.ok_or(format!("{argument} needs a positive number"))?;
        }
        let names = || Work::ALL.iter().map(|row| row.0).chain(MEMORY_ROWS.map(|row| row.0));
        match options.rows.iter().find(|&row| !names().any(|name| name.contains(row))) {
            Some(row) => Err(format!("no row matches {row}; the rows are {:?}", names().collect::<Vec<_>>())),
            None => Ok(options),
        }
    }

    fn wants(&self, name: &str) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|row| name.contains(row))
    }
}

const MEMORY_ROWS: [(&str, bool); 2] = [("memory-fresh", false), ("memory-aged", true)];

fn main() -> ExitCode {
    let options = match Options::parse() {
        Ok(options) => options,
        Err(error) => {
            eprintln!("{error}\nusage: ecs-ratios [--entities N] [--rounds N] [ROW...]");
            return ExitCode::from(2);
        }
    };
    println!(
        "{} entities, median of {} rounds. Brackets give that time over Esker's: above 1, Esker is faster.\n",
        options.entities, options.rounds
    );
    print_row("work", ENTRANTS.iter().map(|entrant| entrant.name.to_owned()));
    print_row("---", ENTRANTS.iter().map(|_| "---".to_owned()));
    for (name, work) in Work::ALL.into_iter().filter(|(name, _)| options.wants(name)) {
        print_row(name, race(work, &options));
    }
    for (name, aged) in MEMORY_ROWS.into_iter().filter(|(name, _)| options.wants(name)) {
        let bytes = ENTRANTS.map(|entrant| (entrant.memory)(options.entities, aged, live_bytes));
        print_row(name, bytes.map(|bytes| format!("{} B each", bytes / options.entities)));
    }
    ExitCode::SUCCESS
}

/// One cell for each entrant.
fn race(work: Work, options: &Options) -> [String; ENTRANTS.len()] {
    use Work::*;
    let slow = matches!(work, Recovering | SlowestRecovering | AddRemove | Spawn | Despawn | DespawnWritten | Get);
    let turn = |trial: &mut Trial| {
        let samples: Vec<_> = (0..if slow { 1 } else { REPEATS }).map(|_| trial()).collect();
        (median(samples.iter().map(|sample| sample.time.as_secs_f64())), samples[0].checksum)
    };
    let mut trials = ENTRANTS.map(|entrant| (entrant.prepare)(work, options.entities));
    let rounds: Vec<_> = (0..options.rounds).map(|_| trials.each_mut().map(|trial| trial.as_mut().map(turn))).collect();
    std::array::from_fn(|column| {
        let pairs: Vec<_> = rounds.iter().filter_map(|round| round[0].zip(round[column])).collect();
        let name = ENTRANTS[column].name;
        assert!(pairs.iter().all(|(ours, theirs)| ours.1 == theirs.1), "{name} did other work in {work:?}");
        if pairs.is_empty() {
            return String::new();
        }
        let time = Duration::from_secs_f64(median(pairs.iter().map(|(_, theirs)| theirs.0)));
        let ratio = median(pairs.iter().map(|(ours, theirs)| theirs.0 / ours.0));
        if column == 0 { format!("{time:.2?}") } else { format!("{time:.2?} ({ratio:.2})") }
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn live_bytes() -> usize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated - stats.bytes_deallocated
}

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|cell| format!(" {cell:>18} |")).collect();
    println!("| {name:<17} |{cells}");
}

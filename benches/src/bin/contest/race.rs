//! Runs a race: a process for each lane, taking turns, so that the machine's moods fall on all alike.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use esker_benches::physics::report::{Figure, Row};
use esker_benches::physics::rules::serve::{Reply, Request};

use crate::card::Lane;

struct Runner<'a> {
    lane: &'a Lane,
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    /// The mean time of a sample, in each turn.
    turns: Vec<Duration>,
}

impl<'a> Runner<'a> {
    fn start(lane: &'a Lane, program: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command.arg("--enter").arg(serde_json::to_string(&lane.entry)?).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        Ok(Self { lane, child, requests, replies: BufReader::new(replies), turns: Vec::new() })
    }

    fn reply(&mut self) -> Result<Duration> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "{} crashed", self.lane.label);
        serde_json::from_str::<Reply>(&line)?
            .map_err(|fault| anyhow!("{} did not do the work: {fault}", self.lane.label))
    }

    fn ask(&mut self, request: Request) -> Result<Duration> {
        writeln!(self.requests, "{}", serde_json::to_string(&request)?)?;
        self.reply()
    }

    fn median(&mut self) -> Figure {
        self.turns.sort_unstable();
        Figure::Time(self.turns[self.turns.len() / 2])
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Each lane's median turn. `ready` is called between setting up and timing.
pub fn run(lanes: &[(&Lane, &Path)], batch: u32, turns: u32, ready: impl FnOnce() -> Result<()>) -> Result<Vec<Row>> {
    let mut runners = lanes.iter().map(|(lane, program)| Runner::start(lane, program)).collect::<Result<Vec<_>>>()?;
    runners.iter_mut().try_for_each(|runner| runner.reply().map(drop))?;
    ready()?;
    for _ in 0..turns {
        for runner in &mut runners {
            // The others' turns have emptied the caches.
            runner.ask(Request::Sample(batch.div_ceil(8)))?;
            let time = runner.ask(Request::Sample(batch))?;
            runner.turns.push(time / batch);
        }
    }
    let base = runners[0].median();
    let rows = runners.iter_mut().enumerate().map(|(index, runner)| {
        runner.ask(Request::Check)?;
        let row = Row { target: runner.lane.target, ..Row::new(runner.lane.label, runner.median()) };
        Ok(if index == 0 { row } else { row.over(base) })
    });
    rows.collect()
}

//! The `run` command.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::value_parser;
use esker_demo::report::{RunReport, TickLog};
use esker_demo::scene::{Land, Scene, SceneOptions};
use esker_physics::prelude::*;
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{Output, draw};
use super::scene::{SceneArguments, whole_metres};

const DEFAULT_TICKS: u64 = 600;
/// In m/s.
const WALKING_SPEED: f32 = 6.0;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    scene: SceneArguments,
    /// Voxels to dig or build at the surface each tick
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=1_000_000))]
    edits: u32,
    /// Explosions to set off in the first half of the run; what they cut loose falls
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=100_000))]
    blasts: u32,
    /// Characters who walk over endless terrain, digging as they go
    #[arg(long, value_name = "N", conflicts_with_all = ["map", "terrain", "voxel_size"], value_parser = value_parser!(u32).range(..=1000))]
    players: Option<u32>,
    /// Distance along x from each player's start to the next one's
    #[arg(long, value_name = "METRES", default_value = "100", requires = "players", allow_hyphen_values = true, value_parser = whole_metres)]
    spread: i64,
    /// Ticks to run, at 60 to the simulated second [default: 600, or no end with --watch]
    #[arg(long, value_name = "N")]
    ticks: Option<u64>,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Save the world in this folder, resuming the save that is there
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Ticks between saves, besides the one at the end; 0 for none
    #[arg(long, value_name = "TICKS", default_value_t = 600, requires = "save")]
    save_every: u64,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    arguments.output.check(arguments.scene.map.as_deref())?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(arguments.threads.map_or(0, usize::from)).build();
    pool.context("cannot start the worker threads")?.install(|| simulate(arguments))
}

fn simulate(arguments: &Arguments) -> anyhow::Result<()> {
    let watching = arguments.scene.watch;
    let mut options = SceneOptions { edits: arguments.edits, ..arguments.scene.options(Land::Hills)? };
    if let Some(players @ 1..) = arguments.players {
        options.land = Land::Endless { players, spread: arguments.spread, speed: WALKING_SPEED };
    }
    let mut scene = arguments.scene.scene(options)?;
    catch_interrupts();
    resume_or_begin(&mut scene, arguments.save.as_deref(), arguments.save_every)?;
    let ticks = arguments.ticks.or((!watching).then_some(DEFAULT_TICKS));
    if watching {
        tracing::info!("watching the map: save it to reload it");
    }

    let progress = progress_bar(ticks);
    let mut pace = watching.then(|| Pace::new(scene.sim.world().resource::<PhysicsSettings>().timestep()));
    let mut log = TickLog::default();
    let span = ticks.unwrap_or(DEFAULT_TICKS).div_ceil(2).min(u32::MAX.into());
    let blasts_before = |tick: u64| (tick.min(span) * u64::from(arguments.blasts)).div_ceil(span);
    for tick in (0..ticks.unwrap_or(u64::MAX)).take_while(|_| !INTERRUPTED.load(Ordering::Relaxed)) {
        scene.blast(blasts_before(tick + 1) - blasts_before(tick));
        scene.tick();
        log.record(&scene.sim);
        progress.inc(1);
        if let Some(pace) = &mut pace {
            pace.wait();
        }
    }
    progress.finish_and_clear();
    if let Some(folder) = &arguments.save {
        scene.sim.close_save().inspect_err(|_| scene.sim.abandon_save())?;
        tracing::info!("saved tick {} in {}", scene.sim.tick_count(), folder.display());
    }

    let report = RunReport::of(&scene.sim, &log);
    // The figures are printed even if the picture cannot be written.
    let drawn = arguments.output.png.as_deref().map_or(Ok(()), |png| draw(&scene.sim, png));
    arguments.output.print(&report)?;
    ensure!(report.audit_faults == 0, "the audit found {} faults", report.audit_faults);
    drawn
}

pub fn resume_or_begin(scene: &mut Scene, save: Option<&Path>, every: u64) -> anyhow::Result<()> {
    let Some(folder) = save else {
        return scene.drop_bodies();
    };
    if scene.sim.open_save(SaveConfig::new(folder).every(every))? == SaveStart::Resumed {
        tracing::info!("resumed {} at tick {}", folder.display(), scene.sim.tick_count());
        scene.take_in_level();
        return Ok(());
    }
    scene.drop_bodies().inspect_err(|_| scene.sim.abandon_save())?;
    // A run that is killed early would otherwise be resumed without its bodies.
    Ok(scene.sim.request_save()?.wait()?)
}

pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The first Ctrl-C ends the run in order, with its save and its report. A later one ends it at once.
pub fn catch_interrupts() {
    // `timeout` and some supervisors signal both a process and its group, which is one request to stop.
    const ECHO: Duration = Duration::from_millis(500);
    let mut first = None;
    let installed = ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
            std::process::exit(130);
        }
    });
    if let Err(error) = installed {
        tracing::warn!("Ctrl-C will not save: {error}");
    }
}

/// It draws only on a terminal.
fn progress_bar(ticks: Option<u64>) -> ProgressBar {
    let (bar, template) = match ticks {
        Some(ticks) => (ProgressBar::new(ticks), "{bar:40} tick {pos} of {len}, {eta} left"),
        None => (ProgressBar::no_length(), "tick {pos}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is well formed"))
}

/// Holds ticks to real time. After a stall it carries on from the present and does not race.
struct Pace {
    step: Duration,
    due: Instant,
}

impl Pace {
    fn new(step: Duration) -> Self {
        Self { step, due: Instant::now() }
    }

    fn wait(&mut self) {
        let now = Instant::now();
        self.due = (self.due + self.step).max(now);
        std::thread::sleep(self.due - now);
    }
}

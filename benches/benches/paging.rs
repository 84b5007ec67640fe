//! What a world larger than memory costs, and a rollback beside many sleepers.
//!
//! `cargo bench -p esker-benches --bench paging -- [heap] [ticks] [rollback]` runs those parts, or else all three.

use std::alloc::System;
use std::path::Path;
use std::time::{Duration, Instant};

use esker_physics::prelude::*;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use tempfile::tempdir;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The bytes asked for and not given back, in MiB.
fn heap() -> f64 {
    let stats = HEAP.stats();
    (stats.bytes_allocated as f64 - stats.bytes_deallocated as f64) / f64::from(1 << 20)
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn percentile(times: &[Duration], percent: usize) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() * percent / 100]
}

fn report(what: &str, time: Duration, base: Duration) {
    println!("{what:<70} {time:>9.1?} / {base:>9.1?} = {:.2}", time.div_duration_f64(base));
}

fn ball() -> PhysicsBody {
    PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.4 })
}

fn headless() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim
}

/// One layer of rock, below y = 0.
struct Plain;

impl ChunkSource for Plain {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Ok(ChunkVoxelData::uniform(Voxel(1)))
    }

    fn is_air(&self, coord: ChunkCoord) -> bool {
        coord.y != -1
    }

    fn identity(&self) -> String {
        "plain".into()
    }
}

fn streamed(source: impl ChunkSource) -> Simulation {
    let mut sim = headless();
    sim.world_mut().resource_mut::<Streaming>().set_source(source);
    sim.world_mut().resource_mut::<PhysicsIsland>().set_radius(128.0).unwrap();
    sim
}

/// An anchor that edits each chunk of one layer as it first meets it, and leaves a sleeping ball on it.
struct Traveller {
    sim: Simulation,
    anchor: Entity,
    loads: MessageCursor<ChunkLoadedEvent>,
    layer: i64,
    /// The height of the ground at a place.
    surface: fn(i64, i64) -> i64,
    edited: u64,
}

impl Traveller {
    fn new(mut sim: Simulation, layer: i64, surface: fn(i64, i64) -> i64) -> Self {
        let anchor = sim.world_mut().spawn((Anchor, WorldPos::ZERO)).id();
        Self { loads: sim.world_mut().message_cursor(), sim, anchor, layer, surface, edited: 0 }
    }

    fn step(&mut self, metres: f64, edits: bool) -> Duration {
        let loaded = Vec::from_iter(self.loads.read(self.sim.world()).map(|event| event.coord));
        for coord in loaded.into_iter().filter(|coord| edits && coord.y == self.layer) {
            self.edited += 1;
            let cell = coord.voxel(UVec3::new(self.edited as u32 % 32, 5, 16));
            self.sim.edit(VoxelEdit::set(cell, Voxel(100 + self.edited as u16 % 1000)));
            let top = (self.surface)(cell.x, cell.z) as f64 + 1.4;
            let place = WorldPos::from_meters(cell.x as f64 + 0.5, top, cell.z as f64 + 0.5);
            self.sim.world_mut().spawn((place, ball(), Sleeping));
        }
        let mut position = self.sim.world_mut().get_mut::<WorldPos>(self.anchor).unwrap();
        *position = position.offset_by(DVec3::X * metres);
        timed(|| self.sim.tick()).1
    }
}

/// Makes a save in which this many chunks are edited, and gives the heap at the end of the journey.
fn travel(dir: &Path, chunks: u64) -> f64 {
    let (before, mut sim) = (heap(), streamed(Plain));
    sim.world_mut().resource_mut::<Streaming>().set_in_step(true);
    sim.open_save(SaveConfig::new(dir).every(60).page_entities()).unwrap();
    let mut traveller = Traveller::new(sim, -1, |_, _| -1);
    while traveller.edited < chunks {
        traveller.step(32.0, true);
    }
    let sim = &mut traveller.sim;
    for _ in 0..2 {
        (0..100).for_each(|_| sim.tick());
        sim.request_save().unwrap().wait().unwrap();
    }
    sim.tick();
    let (held, bodies) = (heap() - before, sim.world().iter_component::<PhysicsBody>().count());
    assert!(bodies < 1000, "{bodies} bodies are in memory");
    let file = std::fs::metadata(dir.join("world.redb")).unwrap().len() >> 20;
    println!(
        "after {chunks} chunks and bodies: {held:.2} MiB of heap, a file of {file} MiB, {bodies} bodies in memory"
    );
    held
}

/// From opening the save until the edited chunk below the anchor has its collider.
fn first_ground(config: SaveConfig) -> Duration {
    let mut sim = streamed(Plain);
    let ((), time) = timed(|| {
        assert_eq!(sim.open_save(config), Ok(SaveStart::Resumed));
        let anchor = sim.world().iter_component::<Anchor>().next().unwrap().0;
        let below = ChunkCoord { y: -1, ..sim.world().get::<WorldPos>(anchor).unwrap().chunk().unwrap() };
        let chunk = |sim: &Simulation| sim.world().resource::<ChunkIndex>().get(below);
        while chunk(&sim).is_none_or(|chunk| sim.world().get::<ChunkCollider>(chunk).is_none()) {
            sim.tick();
        }
        assert_eq!(chunk_at(sim.world(), below).unwrap().as_uniform(), None);
    });
    sim.abandon_save();
    time
}

fn compare_worlds() {
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let (small, large) = (travel(folders[0].path(), 5000), travel(folders[1].path(), 500_000));
    println!("heap after 500,000 / after 5,000 = {:.2}", large / small);
    let [small, large] = folders.each_ref().map(SaveConfig::new);
    let configs = [large, small.clone(), small.small_up_to(0)];
    let rounds = Vec::from_iter((0..15).map(|_| configs.clone().map(first_ground)));
    let [large, small, unchecked] =
        [0, 1, 2].map(|n| percentile(&Vec::from_iter(rounds.iter().map(|round| round[n])), 50));
    report("opening to ground, 500,000 / 5,000", large, small);
    report("opening to ground, 500,000 / 5,000 that is not checked whole", large, unchecked);
}

/// Goes 8 km out over hills and comes back, with a millisecond between ticks for the other threads.
fn compare_ticks() {
    let folders = [tempdir().unwrap(), tempdir().unwrap()];
    let mut travellers = [None, Some((&folders[0], 600)), Some((&folders[1], 60))].map(|save| {
        let mut sim = streamed(NoiseTerrain::new(1));
        save.inspect(|(folder, every)| {
            _ = sim.open_save(SaveConfig::new(folder).every(*every).page_entities()).unwrap()
        });
        Traveller::new(sim, 0, |x, z| NoiseTerrain::new(1).surface_height(x, z))
    });
    let mut times = [const { Vec::new() }; 3];
    for turn in 0..80 {
        for (traveller, times) in travellers.iter_mut().zip(&mut times) {
            std::thread::sleep(Duration::from_millis(20));
            for _ in 0..100 {
                std::thread::sleep(Duration::from_millis(1));
                times.push(traveller.step(if turn < 40 { 2.0 } else { -2.0 }, turn < 40));
            }
        }
    }
    let bodies = travellers.each_ref().map(|each| each.sim.world().iter_component::<PhysicsBody>().count());
    assert!(bodies[0] > 2000 && bodies[1] < bodies[0] / 4, "{bodies:?} bodies are in memory");
    for (times_paging, every) in times[1..].iter().zip([600, 60]) {
        for percent in [50, 99] {
            let what = format!("percentile {percent} of ticks, paging and saving every {every} / no save");
            report(&what, percentile(times_paging, percent), percentile(&times[0], percent));
        }
    }
}

/// Balls on one floor, of which 100, spread among the rest, never sleep.
fn crowd(sleepers: usize) -> Simulation {
    let mut sim = headless();
    sim.edit(VoxelEdit::fill(VoxelPos::new(-330, -1, -330), VoxelPos::new(330, -1, 330), Voxel(1)));
    let side = sleepers.isqrt() + 1;
    let along = |step: usize| 2.0 * (step as f64 - (side / 2) as f64) + 0.5;
    for n in 0..sleepers {
        let place = WorldPos::from_meters(along(n % side), 0.4, along(n / side));
        sim.world_mut().spawn((place, ball(), Sleeping));
        if n % (sleepers / 100) == 0 {
            let spin = Velocity { linear: Vec3::ZERO, angular: Vec3::Y };
            sim.world_mut().spawn((place.offset_by(DVec3::new(1.0, 0.0, 1.0)), ball(), spin, NeverSleep));
        }
    }
    (0..20).for_each(|_| sim.tick());
    assert_eq!(sim.stats().bodies_awake, 100);
    sim
}

/// A snapshot and its restore; and the same with the tick between them, which makes the copies that they put off.
fn roll_back(sim: &mut Simulation) -> [Duration; 2] {
    let (snapshot, taking) = timed(|| sim.snapshot());
    let ((), tick) = timed(|| sim.tick());
    let ((), restoring) = timed(|| {
        sim.restore(&snapshot).unwrap();
        drop(snapshot);
    });
    sim.tick();
    [taking + restoring, taking + tick + restoring]
}

fn compare_rollback() {
    let mut few = crowd(1000);
    let (empty, mut many) = (heap(), crowd(100_000));
    let (world, (first, time)) = (heap() - empty, timed(|| many.snapshot()));
    let with_one = heap();
    let sixty = Vec::from_iter((0..60).map(|_| {
        many.tick();
        many.snapshot()
    }));
    println!(
        "100,000 sleepers: {world:.1} MiB; the first snapshot, {:.1} MiB in {time:.1?}; sixty more, {:.1} MiB",
        with_one - empty - world,
        heap() - with_one
    );
    drop((first, sixty));
    let rounds = Vec::from_iter((0..300).map(|_| [&mut many, &mut few].map(roll_back)));
    for (part, what) in ["snapshot and restore", "snapshot, tick and restore"].into_iter().enumerate() {
        let [many, few] = [0, 1].map(|n| percentile(&Vec::from_iter(rounds.iter().map(|round| round[n][part])), 50));
        report(&format!("{what}, 100,000 sleepers / 1,000"), many, few);
    }
}

fn main() {
    let parts: [(&str, fn()); 3] = [("rollback", compare_rollback), ("ticks", compare_ticks), ("heap", compare_worlds)];
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    // `cargo test` runs benchmarks too, without this flag.
    let all = is_named("--bench") && !parts.iter().any(|(name, _)| is_named(name));
    parts.into_iter().filter(|(name, _)| all || is_named(name)).for_each(|(_, run)| run());
}

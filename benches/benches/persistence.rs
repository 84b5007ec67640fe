//! What saves and snapshots cost.
//!
//! `cargo bench -p esker-benches --bench persistence -- ratios` prints only the comparisons, whose two sides take
//! turns within one run.

use std::time::{Duration, Instant};

use criterion::Criterion;
use esker_benches::physics::headless;
use esker_physics::prelude::*;
use tempfile::{TempDir, tempdir};

fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

fn median(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

fn mean(times: &[Duration]) -> Duration {
    times.iter().sum::<Duration>() / times.len() as u32
}

fn report(what: &str, time: Duration, base: Duration) {
    println!("{what:<58} {time:>10.1?} / {base:>10.1?} = {:.3}", time.div_duration_f64(base));
}

/// A repeatable number below `bound`.
fn scatter(n: u64, bound: u64) -> i64 {
    let mixed = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) % bound) as i64
}

/// Bodies that never sleep, on 256 chunks of hills.
struct Hills {
    sim: Simulation,
    terrain: NoiseTerrain,
    folder: TempDir,
}

impl Hills {
    fn new(bodies: u64) -> Self {
        let (mut sim, terrain) = (headless(), NoiseTerrain::new(1));
        let map =
            MapData::generate(ChunkCoord::new(-8, 0, -8), ChunkCoord::new(7, 0, 7), |coord| terrain.generate(coord));
        sim.world_mut().trigger(LoadPrimaryMap::data("hills", map));
        let shapes = [
            PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) },
            PhysicsShape::Sphere { radius: 0.4 },
            PhysicsShape::Capsule { half_height: 0.3, radius: 0.25 },
        ];
        for (n, shape) in (0..bodies).zip(shapes.into_iter().cycle()) {
            let (x, z) = (scatter(2 * n, 480) - 240, scatter(2 * n + 1, 480) - 240);
            let place = VoxelPos::new(x, terrain.surface_height(x, z) + 3, z).center();
            let motion =
                (Velocity { linear: Vec3::X, angular: Vec3::ONE }, Damping { linear: 0.2, angular: 0.2 }, NeverSleep);
            sim.world_mut().spawn((place, PhysicsBody::dynamic(shape), motion));
        }
        (0..90).for_each(|_| sim.tick());
        Self { sim, terrain, folder: tempdir().unwrap() }
    }

    fn saving(mut self, every: u64) -> Self {
        self.sim.open_save(SaveConfig::new(&self.folder).every(every)).unwrap();
        self
    }

    /// Digs or builds eight voxels at the surface.
    fn tick_with_edits(&mut self) -> Duration {
        let tick = self.sim.tick_count();
        for n in (0..8).map(|edit| (tick * 8 + edit) * 2 + 1_000_000) {
            let (x, z, build) = (scatter(n, 512) - 256, scatter(n + 1, 512) - 256, n / 2 % 2);
            let y = (self.terrain.surface_height(x, z) + build as i64).min(31);
            self.sim.edit(VoxelEdit::set(VoxelPos::new(x, y, z), Voxel(build as u16)));
        }
        timed(|| self.sim.tick()).1
    }

    /// A tick, the same tick again after a restore, and the snapshot, the restore and freeing the snapshot together.
    fn roll_back(&mut self) -> [Duration; 3] {
        let (snapshot, taking) = timed(|| self.sim.snapshot());
        let ((), tick) = timed(|| self.sim.tick());
        let ((), restoring) = timed(|| {
            self.sim.restore(&snapshot).unwrap();
            drop(snapshot);
        });
        [tick, timed(|| self.sim.tick()).1, taking + restoring]
    }
}

/// A saved world in which every chunk is edited.
struct Edited {
    sim: Simulation,
    chunks: u64,
    _folder: TempDir,
}

impl Edited {
    fn new(chunks: u64) -> Self {
        let (mut sim, folder) = (headless(), tempdir().unwrap());
        let hills = NoiseTerrain::new(1).generate(ChunkCoord::new(0, 0, 0));
        // The island is elsewhere, as colliders have no part in a save.
        sim.world_mut().resource_mut::<PhysicsIsland>().set_center(WorldPos::from_meters(0.0, 1e6, 0.0)).unwrap();
        (0..chunks)
            .for_each(|n| sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(Self::coord(n), hills.clone()));
        sim.tick();
        sim.open_save(SaveConfig::new(&folder).every(0)).unwrap();
        Self { sim, chunks, _folder: folder }
    }

    fn coord(n: u64) -> ChunkCoord {
        ChunkCoord::new(n as i64 % 100, 0, n as i64 / 100)
    }

    /// Changes ten chunks all over the world. Gives the time on the tick's thread, and the time until it is durable.
    fn save_ten(&mut self) -> [Duration; 2] {
        let (tick, tenth) = (self.sim.tick_count(), self.chunks / 10);
        for n in 0..10 {
            let place = Self::coord(n * tenth + scatter(tick * 10 + n, tenth) as u64).voxel(UVec3::splat(9));
            self.sim.edit(VoxelEdit::set(place, Voxel(if self.sim.voxel(place) == Voxel(1) { 2 } else { 1 })));
        }
        self.sim.tick();
        let (ticket, starting) = timed(|| self.sim.request_save().unwrap());
        [starting, starting + timed(|| ticket.wait().unwrap()).1]
    }
}

fn compare_periodic_saving() {
    let mut scenes = [Hills::new(500), Hills::new(500).saving(60), Hills::new(500).saving(1)];
    let mut times = [const { Vec::new() }; 3];
    // After this, the save of every 60th tick starts in a turn's first tick, and is written during that turn.
    scenes.iter_mut().for_each(|scene| (0..59).for_each(|_| _ = scene.tick_with_edits()));
    for _ in 0..20 {
        for (scene, times) in scenes.iter_mut().zip(&mut times) {
            std::thread::sleep(Duration::from_millis(20));
            times.extend((0..60).map(|_| scene.tick_with_edits()));
        }
    }
    let [off, periodic, constant] = &times;
    report("median tick, saving every 60 ticks / not saving", median(periodic), median(off));
    report("mean tick, saving every 60 ticks / not saving", mean(periodic), mean(off));
    report("median tick, saving without a pause / not saving", median(constant), median(off));
}

fn compare_world_sizes() {
    let mut worlds = [Edited::new(100), Edited::new(10_000)];
    let rounds = Vec::from_iter((0..200).map(|_| worlds.each_mut().map(Edited::save_ten)));
    for (part, what) in ["tick's thread", "until durable"].into_iter().enumerate() {
        let [small, large] = [0, 1].map(|world| median(&Vec::from_iter(rounds.iter().map(|round| round[world][part]))));
        report(&format!("saving 10 chunks of 10,000 / of 100, {what}"), large, small);
    }
}

fn compare_rollback() {
    let mut scene = Hills::new(1000);
    let rounds = Vec::from_iter((0..200).map(|_| scene.roll_back()));
    let [tick, replayed, rollback] =
        [0, 1, 2].map(|part| median(&Vec::from_iter(rounds.iter().map(|round| round[part]))));
    report("snapshot and restore / tick", rollback, tick);
    report("first tick after a restore / tick", replayed, tick);
}

/// Builds the scene only if the benchmark is selected.
fn bench<S>(criterion: &mut Criterion, name: &str, build: impl Fn() -> S, sample: impl Fn(&mut S) -> Duration) {
    let mut scene = None;
    criterion.bench_function(name, |bencher| {
        let scene = scene.get_or_insert_with(&build);
        bencher.iter_custom(|count| (0..count).map(|_| sample(scene)).sum());
    });
}

fn main() {
    if std::env::args().any(|argument| argument == "ratios") {
        compare_periodic_saving();
        compare_world_sizes();
        return compare_rollback();
    }
    let criterion = &mut Criterion::default().configure_from_args();
    bench(criterion, "tick/not_saving", || Hills::new(500), Hills::tick_with_edits);
    bench(criterion, "tick/saving_every_60", || Hills::new(500).saving(60), Hills::tick_with_edits);
    for chunks in [100, 10_000] {
        bench(criterion, &format!("save_10_chunks/of_{chunks}"), || Edited::new(chunks), |world| world.save_ten()[1]);
    }
    bench(criterion, "snapshot_and_restore", || Hills::new(1000), |scene| scene.roll_back()[2]);
    criterion.final_summary();
}

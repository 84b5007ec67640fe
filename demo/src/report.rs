//! The state in which a run ends, and what its ticks cost.

use std::fmt;
use std::time::Duration;

use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;
use serde::Serialize;

use crate::scene::{dropped_bodies, players};

/// The figures that `run` prints.
#[derive(Clone, Debug, Serialize)]
pub struct RunReport {
    /// The ticks of this run.
    pub ticks: u64,
    /// The ticks of the world since it was made.
    pub tick: u64,
    /// Solid voxels in the loaded chunks.
    pub voxels: u64,
    /// Loaded chunks.
    pub chunks: usize,
    /// Bodies made of voxels: the pieces that came loose, and the map if it is one.
    pub volumes: usize,
    /// Their voxels.
    pub volume_voxels: u64,
    /// Dropped bodies, frozen ones included.
    pub bodies: usize,
    /// Those that are asleep.
    pub resting: usize,
    /// Those whose centre is in a solid voxel.
    pub buried: usize,
    /// Those outside every physics island, which is where one that falls off the map ends.
    pub frozen: usize,
    /// The mean position of the resting bodies in millimetres, rounded down.
    pub centroid_mm: Option<[i128; 3]>,
    /// Where each walking player is, in millimetres.
    pub players_mm: Vec<[i128; 3]>,
    /// Physics islands.
    pub islands: usize,
    /// Chunk colliders built or rebuilt during this run's ticks.
    pub rebuilds: u64,
    /// The faults that the audit finds.
    pub audit_faults: usize,
    /// The hash of the entities, the voxels and the physics world, in hexadecimal.
    pub hash: String,
    /// The hash of the terrain alone, in hexadecimal.
    pub voxel_hash: String,
    /// How long the ticks took.
    pub tick_ms: TickTimes,
}

/// Tick times in milliseconds. All are zero after no ticks.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TickTimes {
    /// The median.
    pub median: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The longest.
    pub max: f64,
}

/// What the ticks of a run have cost so far.
#[derive(Clone, Debug, Default)]
pub struct TickLog {
    times: Vec<Duration>,
    rebuilds: u64,
}

impl TickLog {
    /// Notes the tick that has just run.
    pub fn record(&mut self, sim: &Simulation) {
        let stats = sim.stats();
        self.times.push(stats.times.total);
        self.rebuilds += stats.chunks_rebuilt as u64;
    }

    /// The spread of the ticks' times, by nearest rank.
    pub fn times(&self) -> TickTimes {
        let mut sorted = self.times.clone();
        sorted.sort_unstable();
        let percentile = |percent: usize| {
            let rank = (sorted.len() * percent).div_ceil(100).saturating_sub(1);
            sorted.get(rank).map_or(0.0, |time| time.as_nanos() as f64 / 1e6)
        };
        TickTimes { median: percentile(50), p99: percentile(99), max: percentile(100) }
    }
}

impl RunReport {
    /// Audits the simulation, logs each fault, and takes its figures.
    pub fn of(sim: &Simulation, log: &TickLog) -> Self {
        let audit = sim.audit();
        audit.faults().iter().for_each(|fault| tracing::error!("audit: {fault}"));

        let (world, bodies) = (sim.world(), dropped_bodies(sim));
        let millimetres = |at: WorldPos| [at.x, at.y, at.z];
        let resting = Vec::from_iter(
            bodies.iter().filter(|(body, _)| world.get::<Sleeping>(*body).is_some()).map(|&(_, at)| millimetres(at)),
        );
        let mean = |axis: usize| resting.iter().map(|at| at[axis]).sum::<i128>().div_euclid(resting.len() as i128);
        let terrain = MapData::from_world(world);
        Self {
            ticks: log.times.len() as u64,
            tick: sim.tick_count(),
            voxels: terrain.solid_count(),
            chunks: terrain.chunks().len(),
            volumes: world.iter_component::<VoxelVolume>().count(),
            volume_voxels: world.iter_component::<VoxelVolume>().map(|(_, volume)| volume.solid_count()).sum(),
            bodies: bodies.len(),
            resting: resting.len(),
            buried: bodies.iter().filter(|(_, at)| at.voxel().is_some_and(|cell| sim.voxel(cell).is_solid())).count(),
            frozen: bodies.iter().filter(|(body, _)| world.get::<Frozen>(*body).is_some()).count(),
            centroid_mm: (!resting.is_empty()).then(|| [0, 1, 2].map(mean)),
            players_mm: players(sim).into_iter().map(|(_, at)| millimetres(at)).collect(),
            islands: sim.stats().islands,
            rebuilds: log.rebuilds,
            audit_faults: audit.faults().len(),
            hash: format!("{:016x}", sim.state_hash()),
            voxel_hash: format!("{:016x}", sim.voxel_hash()),
            tick_ms: log.times(),
        }
    }
}

impl fmt::Display for RunReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TickTimes { median, p99, max } = self.tick_ms;
        writeln!(f, "Ticks     {}: median {median:.3} ms, p99 {p99:.3} ms, max {max:.3} ms", self.ticks)?;
        writeln!(f, "Terrain   {} voxels in {} chunks, {} collider rebuilds", self.voxels, self.chunks, self.rebuilds)?;
        writeln!(
            f,
            "Bodies    {}: {} resting, {} buried, {} frozen",
            self.bodies, self.resting, self.buried, self.frozen
        )?;
        if self.volumes > 0 {
            writeln!(f, "Volumes   {}, of {} voxels", self.volumes, self.volume_voxels)?;
        }
        if !self.players_mm.is_empty() {
            writeln!(f, "Players   {}, islands: {}", self.players_mm.len(), self.islands)?;
        }
        writeln!(f, "Hash      {} at tick {}; of the voxels, {}", self.hash, self.tick, self.voxel_hash)?;
        writeln!(f, "Audit     {} faults", self.audit_faults)
    }
}

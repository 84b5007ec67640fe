//! The scenes of an endless world: players far apart, and a shift of the origin.

use std::time::{Duration, Instant};

use esker_physics::prelude::*;

use super::esker::{Esker, headless};
use super::report::{Figure, Row, Target};
use super::rules::bodies::Field;
use super::rules::engine::{Engine, Sleep, TICK_RATE};
use super::rules::scene::{Verdict, require};

/// How fast each player runs, in m/s.
pub const SPEED: f32 = 20.0;
/// The time that a tick may take.
const FRAME: Duration = Duration::from_micros(16_700);

/// Characters 1,000 km apart, who run over noise terrain with a range of 128 m, each in its own direction.
pub struct Runners {
    /// Their world.
    pub sim: Simulation,
    terrain: NoiseTerrain,
    players: Vec<(Entity, WorldPos)>,
    ticks: u32,
}

impl Runners {
    /// Loads the land around each player, and starts them off. `in_step` loads later chunks within the tick too.
    pub fn new(count: u32, in_step: bool) -> Self {
        let (mut sim, terrain) = (headless(), NoiseTerrain::new(1));
        let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
        let players: Vec<_> = (0..i64::from(count))
            .map(|index| {
                let (x, z) = (index % 4 * 1_000_000, index / 4 * 1_000_000);
                let at = VoxelPos::new(x, terrain.surface_height(x, z) + 2, z).center();
                (
                    sim.world_mut()
                        .spawn((at, body.clone(), CharacterController::default(), Anchor, StreamingRange(128.0)))
                        .id(),
                    at,
                )
            })
            .collect();
        let mut streaming = sim.world_mut().resource_mut::<Streaming>();
        streaming.set_source(terrain);
        streaming.set_in_step(true);
        sim.tick();
        while !sim.world().resource::<Streaming>().is_settled() {
            sim.tick();
        }
        sim.world_mut().resource_mut::<Streaming>().set_in_step(in_step);
        for (index, (player, _)) in players.iter().enumerate() {
            let (sin, cos) = (0.3 + 2.4 * index as f32).sin_cos();
            let mut controller = sim.world_mut().get_mut::<CharacterController>(*player).expect("a player walks");
            controller.walk = SPEED * Vec3::new(cos, 0.0, sin);
            // No hillside stops them.
            controller.step_height = 3.05;
        }
        Self { sim, terrain, players, ticks: 0 }
    }

    /// Runs one tick, and returns its time.
    pub fn tick(&mut self) -> Duration {
        self.ticks += 1;
        let start = Instant::now();
        self.sim.tick();
        start.elapsed()
    }

    /// Whether each player has kept its speed and stayed on the ground, and the three stores agree.
    ///
    /// # Errors
    /// Names what is wrong.
    pub fn check(&self) -> Verdict {
        let unhindered = f64::from(SPEED) * f64::from(self.ticks) / f64::from(TICK_RATE);
        for (player, start) in &self.players {
            let at = *self.sim.world().get::<WorldPos>(*player).ok_or("a player is gone")?;
            let (gone, cell) =
                (at.offset_from(*start).ok_or("a player is lost")?.length(), at.voxel().ok_or("a player is lost")?);
            require(gone > 0.9 * unhindered, || format!("a player ran {gone:.0} m of {unhindered:.0} m"))?;
            require(cell.y >= self.terrain.surface_height(cell.x, cell.z), || {
                format!("a player is under the ground, at {cell:?}")
            })?;
        }
        require(self.sim.stats().islands == self.players.len(), || {
            "the players do not have an island each".to_owned()
        })?;
        require(self.sim.audit().is_clean(), || "the audit found a fault".to_owned())
    }
}

/// The spread of ticks with 16 [`Runners`]. Ticks come in real time, as chunks load in the time between them.
///
/// # Errors
/// If the players did not run.
pub fn players(seconds: u32) -> Result<Vec<Row>, String> {
    let mut runners = Runners::new(16, false);
    let start = Instant::now();
    let mut times: Vec<Duration> = (0..seconds * TICK_RATE)
        .map(|tick| {
            std::thread::sleep((Duration::from_secs(tick.into()) / TICK_RATE).saturating_sub(start.elapsed()));
            runners.tick()
        })
        .collect();
    runners.check()?;
    times.sort_unstable();
    let percentile = |rank: usize| Figure::Time(times[(times.len() * rank).div_ceil(100) - 1]);
    Ok(vec![
        Row::new("median tick", percentile(50)),
        Row::new("99th percentile", percentile(99)).held_to(Target::AtMost(Figure::Time(FRAME))),
        Row::new("99th percentile, over the median", percentile(99))
            .over(percentile(50))
            .held_to(Target::RatioAtMost(4.0)),
        Row::new("slowest tick", percentile(100)),
    ])
}

/// Sleepers whose island's origin can be moved under them.
pub struct Shifts {
    field: Field<Esker>,
    away: bool,
}

impl Shifts {
    /// Sleepers that are parked, or that have only just fallen asleep and are still in Rapier.
    ///
    /// # Errors
    /// If they do not fall asleep.
    pub fn new(sleepers: usize, parked: bool) -> Result<Self, String> {
        let mut field = Field::<Esker>::bare(sleepers, 0);
        field.fill(Sleep::Later);
        field.fall_asleep()?;
        if parked {
            (0..Esker::REST_TICKS).for_each(|_| field.engine.tick());
        }
        Ok(Self { field, away: false })
    }

    /// Moves the island by 100 m, and returns the times of that tick and those that follow.
    ///
    /// # Errors
    /// If the origin stayed, or a sleeper woke or moved.
    pub fn shift(&mut self, ticks: u32) -> Result<Vec<Duration>, String> {
        let sim = &mut self.field.engine.0;
        let before = *sim.world().resource::<PhysicsOrigin>();
        self.away = !self.away;
        let center = WorldPos::from_meters(if self.away { 100.0 } else { 0.0 }, 0.0, 0.0);
        sim.world_mut().resource_mut::<PhysicsIsland>().set_center(center).map_err(|error| error.to_string())?;
        let times = (0..ticks).map(|_| {
            sim.tick();
            sim.stats().times.total
        });
        let times = times.collect();
        require(*sim.world().resource::<PhysicsOrigin>() != before, || "the origin did not shift".to_owned())?;
        self.field.check_asleep(0)?;
        Ok(times)
    }
}

/// The ticks that overrun in the five seconds after an origin shift with 10,000 sleepers.
///
/// # Errors
/// If the origin stayed, or a sleeper woke or moved.
pub fn origin_shift() -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for (kind, parked) in [("parked", true), ("just asleep", false)] {
        let times = Shifts::new(10_000, parked)?.shift(5 * TICK_RATE)?;
        let overruns = Figure::Count(times.iter().filter(|time| **time > FRAME).count());
        rows.push(Row::new(format!("{kind}: ticks over 16.7 ms"), overruns).held_to(Target::AtMost(Figure::Count(2))));
        rows.extend(times.into_iter().max().map(|time| Row::new(format!("{kind}: slowest tick"), Figure::Time(time))));
    }
    Ok(rows)
}

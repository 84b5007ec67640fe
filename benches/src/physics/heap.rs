//! The measurements that count allocations. They count the bytes asked for, without the allocator's own overhead.

use std::alloc::System;

use esker_physics::prelude::*;
use stats_alloc::StatsAlloc;

use super::by_hand::ByHand;
use super::esker::Esker;
use super::report::{Figure, Row, Target};
use super::rules::bodies::Field;
use super::rules::engine::{Engine, Sleep, TICK_RATE};
use super::rules::land::{hill, layer};
use super::rules::scene::{Scene, require};
use super::streaming::{Runners, SPEED};

type Rows = Result<Vec<Row>, String>;

/// The process's global allocator. Each measurement fails if an entrant does not do its work.
#[derive(Clone, Copy)]
pub struct Heap(pub &'static StatsAlloc<System>);

impl Heap {
    fn live(self) -> f64 {
        let stats = self.0.stats();
        stats.bytes_allocated as f64 - stats.bytes_deallocated as f64
    }

    fn calls(self) -> usize {
        let stats = self.0.stats();
        stats.allocations + stats.reallocations
    }

    /// Allocations in 1,000 ticks in which nothing changes.
    pub fn idle(self, scene: Scene) -> Rows {
        let mut trial = scene.set_up::<Esker>()?;
        let before = self.calls();
        (0..1000).for_each(|_| _ = trial.sample());
        let calls = Figure::Count(self.calls() - before);
        trial.check()?;
        Ok(vec![Row::new("allocations in 1,000 ticks", calls).held_to(Target::AtMost(Figure::Count(0)))])
    }

    /// What the heap gains for each collider when an island arrives over loaded chunks.
    fn per_collider(self, Esker(mut sim): Esker) -> Result<Figure, String> {
        let mut move_island = |x: f64| {
            let center = WorldPos::from_meters(x, 0.0, 0.0);
            sim.world_mut().resource_mut::<PhysicsIsland>().set_center(center).expect("it is in the world");
            (0..3).for_each(|_| sim.tick());
            (self.live(), sim.physics().collider_count())
        };
        let ((before, none), (after, count)) = (move_island(1e6), move_island(0.0));
        require(none == 0 && count >= 256, || format!("the colliders went from {none} to {count}"))?;
        Ok(Figure::Bytes((after - before) / count as f64))
    }

    /// Bytes for each chunk collider.
    pub fn chunks(self) -> Rows {
        let hills: Vec<_> = layer([16, 16], 0).map(|coord| hill(0, coord)).collect();
        let mut caves = Esker::new(&[]);
        for at in (-2..=0).flat_map(|y| layer([16, 16], y)) {
            let coord = ChunkCoord::new(at.x.into(), at.y.into(), at.z.into());
            caves.0.world_mut().resource_mut::<VoxelEdits>().insert_chunk(coord, NoiseTerrain::new(1).generate(coord));
        }
        let before = self.live();
        let mut plain = ByHand::new(&hills);
        plain.tick();
        let plain = Figure::Bytes((self.live() - before) / hills.len() as f64);
        let limit = Target::AtMost(Figure::Bytes(2.0 * 1024.0));
        Ok(vec![
            Row::new("Esker, hills", self.per_collider(Esker::new(&hills))?).held_to(limit),
            Row::new("Esker, noise terrain with caves", self.per_collider(caves)?).held_to(limit),
            Row::new("Voxels::new, hills", plain),
        ])
    }

    /// Bytes for each ball while awake on the floor, on falling asleep, and five seconds later.
    fn per_body<E: Engine>(self, count: usize) -> Result<[f64; 3], String> {
        let mut field = Field::<E>::bare(count, 0);
        field.engine.tick();
        let before = self.live();
        let each = || (self.live() - before) / count as f64;
        field.fill(Sleep::Later);
        (0..5).for_each(|_| field.engine.tick());
        let awake = each();
        field.fall_asleep()?;
        let asleep = each();
        (0..5 * TICK_RATE).for_each(|_| field.engine.tick());
        field.check_asleep(0)?;
        Ok([awake, asleep, each()])
    }

    /// Bytes for each body, in Rapier alone and what Esker adds, its entities and components included.
    pub fn bodies(self, count: usize) -> Rows {
        let (rapier, esker) = (self.per_body::<ByHand>(count)?, self.per_body::<Esker>(count)?);
        let states = ["awake", "just asleep", "long asleep"].into_iter().zip(rapier.into_iter().zip(esker));
        let rows = states.flat_map(|(state, (rapier, esker))| {
            let extra = Row::new(format!("{state}: Esker, on top of that"), Figure::Bytes(esker - rapier));
            [
                Row::new(format!("{state}: Rapier alone"), Figure::Bytes(rapier)),
                extra.held_to(Target::AtMost(Figure::Bytes(400.0))),
            ]
        });
        Ok(rows.collect())
    }

    /// The heap after 1 km of travel, and after 10 km. Each is the mean over the last 100 m, as chunks come in bursts.
    pub fn travel(self, players: u32) -> Rows {
        let before = self.live();
        let mut runners = Runners::new(players, true);
        let mut run = |meters: f32| {
            let ticks = (meters / SPEED) as u32 * TICK_RATE;
            let sizes = (0..ticks).map(|_| {
                runners.tick();
                self.live() - before
            });
            Figure::Bytes(sizes.sum::<f64>() / f64::from(ticks))
        };
        let [_, near, _, far] = [900.0, 100.0, 8900.0, 100.0].map(&mut run);
        runners.check()?;
        Ok(vec![
            Row::new("after 1 km", near),
            Row::new("after 10 km", far).over(near).held_to(Target::RatioAtMost(1.1)),
        ])
    }
}

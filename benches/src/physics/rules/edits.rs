//! The scenes that time a change of terrain, or rays at it. Rays check every sample.

use std::time::Duration;

use rapier3d::math::{IVector, Vector};
use serde::{Deserialize, Serialize};

use super::bodies::timed;
use super::engine::{Edit, Editable};
use super::land::{Chunk, SIDE, hill, hill_height, hills, layer};
use super::scene::{Trial, Verdict, require};

/// The part of a tick that counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Span {
    /// All of it.
    Tick,
    /// From its start until the colliders are in Rapier.
    ToColliders,
    /// Making the chunks' shapes.
    Shapes,
}

/// An entrant, and the first wrong answer that it gave.
struct Surveyed<E> {
    engine: E,
    verdict: Verdict,
    samples: i32,
}

impl<E: Editable> Surveyed<E> {
    fn new(chunks: &[Chunk]) -> Self {
        let mut engine = E::new(chunks);
        engine.tick();
        Self { engine, verdict: Ok(()), samples: 0 }
    }

    /// Four by four chunks of hills, on rock.
    fn hills() -> Self {
        Self::new(&hills(4))
    }

    fn commit(&mut self, span: Span) -> Duration {
        let mut to_colliders = Duration::ZERO;
        let tick = timed(|| to_colliders = self.engine.commit());
        match span {
            Span::Tick => tick,
            Span::ToColliders => to_colliders,
            Span::Shapes => self.engine.shape_time(),
        }
    }

    fn expect(&mut self, x: i32, z: i32, height: i32) {
        let found = self.engine.ground_height(x, z);
        if self.verdict.is_ok() {
            let right = found.is_some_and(|found| (found - height as f32).abs() < 0.01);
            self.verdict = require(right, || format!("the ground at ({x}, {z}) is at {found:?}, not {height}"));
        }
    }
}

pub(super) struct Digs<E>(Surveyed<E>, Span);

impl<E: Editable> Digs<E> {
    pub fn new(span: Span) -> Self {
        Self(Surveyed::hills(), span)
    }
}

impl<E: Editable> Trial for Digs<E> {
    fn sample(&mut self) -> Duration {
        let land = &mut self.0;
        // Every column of the four middle chunks comes up in turn, borders included.
        land.samples = (land.samples + 1237) % (4 * SIDE * SIDE);
        let (x, z) = (land.samples % (2 * SIDE) - SIDE, land.samples / (2 * SIDE) - SIDE);
        let top = IVector::new(x, hill_height(0, x, z) - 1, z);
        land.engine.edit(Edit::Set(top, false));
        let time = land.commit(self.1);
        land.expect(x, z, top.y);
        land.engine.edit(Edit::Set(top, true));
        land.engine.commit();
        land.expect(x, z, top.y + 1);
        time
    }

    fn check(&mut self) -> Verdict {
        self.0.verdict.clone()
    }
}

pub(super) struct Blasts<E>(Surveyed<E>);

impl<E: Editable> Default for Blasts<E> {
    fn default() -> Self {
        Self(Surveyed::hills())
    }
}

impl<E: Editable> Trial for Blasts<E> {
    fn sample(&mut self) -> Duration {
        const RADIUS: i32 = 16;
        let land = &mut self.0;
        land.samples = (land.samples + 1) % 9;
        let corner = IVector::new(land.samples % 3 - 1, 0, land.samples / 3 - 1);
        let center = corner * SIDE + 12 * IVector::Y;
        land.engine.edit(Edit::Blast(center, RADIUS));
        let time = land.engine.commit();
        land.expect(center.x, center.z, center.y - RADIUS);
        for (x, z) in [(-1, -1), (-1, 0), (0, -1)] {
            land.expect(center.x + x, center.z + z, center.y - RADIUS + 1);
        }
        for coord in [-1, 0].into_iter().flat_map(|y| layer([2, 2], y)) {
            land.engine.load(&hill(0, corner + coord));
        }
        land.engine.commit();
        land.expect(center.x, center.z, hill_height(0, center.x, center.z));
        time
    }

    fn check(&mut self) -> Verdict {
        self.0.verdict.clone()
    }
}

pub(super) struct Rebuilds<E> {
    land: Surveyed<E>,
    variants: [Vec<Chunk>; 2],
}

impl<E: Editable> Rebuilds<E> {
    pub fn new(size: [i32; 2]) -> Self {
        let variants = [0, 1].map(|variant| layer(size, 0).map(|coord| hill(variant, coord)).collect::<Vec<_>>());
        Self { land: Surveyed::new(&variants[0]), variants }
    }
}

impl<E: Editable> Trial for Rebuilds<E> {
    fn sample(&mut self) -> Duration {
        let land = &mut self.land;
        land.samples = 1 - land.samples;
        let chunks = &self.variants[land.samples as usize];
        chunks.iter().for_each(|chunk| land.engine.load(chunk));
        let time = land.engine.commit();
        for column in chunks.iter().flat_map(|chunk| [0, 13, 31].map(|step| chunk.coord * SIDE + step)) {
            land.expect(column.x, column.z, hill_height(land.samples as u32, column.x, column.z));
        }
        time
    }

    fn check(&mut self) -> Verdict {
        self.land.verdict.clone()
    }
}

pub(super) struct Loads<E> {
    land: Surveyed<E>,
    chunks: Vec<Chunk>,
    span: Span,
}

impl<E: Editable> Loads<E> {
    pub fn new(size: [i32; 2], span: Span) -> Self {
        Self { land: Surveyed::new(&[]), chunks: layer(size, 0).map(|coord| hill(0, coord)).collect(), span }
    }
}

impl<E: Editable> Trial for Loads<E> {
    fn sample(&mut self) -> Duration {
        let land = &mut self.land;
        self.chunks.iter().for_each(|chunk| land.engine.load(chunk));
        let time = land.commit(self.span);
        for column in self.chunks.iter().map(|chunk| chunk.coord * SIDE + 13) {
            land.expect(column.x, column.z, hill_height(0, column.x, column.z));
        }
        self.chunks.iter().for_each(|chunk| land.engine.unload(chunk.coord));
        land.engine.commit();
        if land.engine.ground_height(0, 0).is_some() {
            land.verdict = Err("the unloaded ground is still there".to_owned());
        }
        time
    }

    fn check(&mut self) -> Verdict {
        self.land.verdict.clone()
    }
}

pub(super) struct Rays<E> {
    engine: E,
    /// Each one's start and direction, and how far it went.
    rays: Vec<(Vector, Vector, Option<f32>)>,
}

impl<E: Editable> Rays<E> {
    const RANGE: f32 = 64.0;

    pub fn new(count: usize, engine: impl FnOnce(&[Chunk]) -> E) -> Self {
        let mut engine = engine(&hills(8));
        engine.tick();
        let rays = (0..count).map(|index| {
            // Multiples of these spread evenly.
            let [x, z, height, turn, dip] = [0.618_034, 0.414_214, 0.732_051, 0.236_068, 0.645_751]
                .map(|step: f32| (step * index as f32 + 0.3).fract());
            let (x, z, (sin, cos)) = (120.0 * x - 60.0, 120.0 * z - 60.0, (turn * std::f32::consts::TAU).sin_cos());
            let from = (Vector::new(x, Self::ground(x, z) + 1.5 + 10.0 * height, z) * 100.0).round() / 100.0 + 0.005;
            (from, Vector::new(sin, 0.1 - dip, cos).normalize(), None)
        });
        Self { engine, rays: rays.collect() }
    }

    fn ground(x: f32, z: f32) -> f32 {
        hill_height(0, x.floor() as i32, z.floor() as i32) as f32
    }
}

impl<E: Editable> Trial for Rays<E> {
    fn sample(&mut self) -> Duration {
        timed(|| {
            for (from, direction, went) in &mut self.rays {
                *went = self.engine.cast_ray(*from, *direction, Self::RANGE);
            }
        })
    }

    fn check(&mut self) -> Verdict {
        let is_right = |&&(from, direction, went): &&(Vector, Vector, Option<f32>)| {
            let in_rock = |distance: f32| {
                let at = from + direction * distance;
                at.y < Self::ground(at.x, at.z)
            };
            let free = went.unwrap_or(Self::RANGE) - 0.002;
            went.is_none_or(|went| in_rock(went + 0.002)) && !(1..=50).any(|step| in_rock(free * step as f32 / 50.0))
        };
        // A ray may clip a corner by less than the check can see.
        let (right, count) = (self.rays.iter().filter(is_right).count(), self.rays.len());
        require(100 * right >= 99 * count, || format!("only {right} of {count} rays end on the ground"))
    }
}

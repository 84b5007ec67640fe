//! The scenes that time a change of terrain, until its colliders are in Rapier. Rays check every sample.

use std::time::Duration;

use rapier3d::math::IVector;

use super::engine::{Edit, Editable};
use super::land::{Chunk, SIDE, hill, hill_height, layer};
use super::scene::{Trial, Verdict, require};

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
        Self::new(&[-1, 0].into_iter().flat_map(|y| layer([4, 4], y)).map(|coord| hill(0, coord)).collect::<Vec<_>>())
    }

    fn expect(&mut self, x: i32, z: i32, height: i32) {
        let found = self.engine.ground_height(x, z);
        if self.verdict.is_ok() {
            let right = found.is_some_and(|found| (found - height as f32).abs() < 0.01);
            self.verdict = require(right, || format!("the ground at ({x}, {z}) is at {found:?}, not {height}"));
        }
    }
}

pub(super) struct Digs<E>(Surveyed<E>);

impl<E: Editable> Default for Digs<E> {
    fn default() -> Self {
        Self(Surveyed::hills())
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
        let time = land.engine.commit();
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

//! The scene in which ragged pieces of voxels lie in a pile.

use std::time::Duration;

use rapier3d::math::{IVector, Pose, Rotation, Vector};
use rapier3d::parry::shape::SharedShape;

use super::bodies::timed;
use super::engine::{Engine, Sleep, TICK_RATE};
use super::land::{Chunk, pit};
use super::scene::{Trial, Verdict, require};
use super::shapes::{FACES, Terrain, merged};

/// The side of a piece's voxels, in metres.
pub const VOXEL: f32 = 0.1;
/// In kg/m³.
pub const DENSITY: f32 = 1000.0;
/// The pieces fall in a square of this many columns, this many metres apart.
const COLUMNS: usize = 6;
const SPACING: f32 = 1.6;
/// Half the width of the pit, in metres.
const HALF: i32 = 5;

/// An engine whose bodies can be made of voxels.
pub trait Breakable: Engine {
    /// Adds a dynamic body at rest. A peer gives it the shape that [`Piece::shape`] makes of `form`.
    fn spawn_piece(&mut self, piece: &Piece, form: Terrain, pose: Pose, sleep: Sleep) -> Self::Body;
}

/// A lump that grew a voxel at a time, from a random face of a random one.
pub struct Piece {
    /// None is negative.
    pub cells: Vec<IVector>,
}

impl Piece {
    /// It has from 50 to 500 voxels, and depends on the seed alone.
    pub fn new(seed: usize) -> Self {
        let mut state = seed as u64;
        let mut below = |bound: usize| {
            state = state.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23);
            (state >> 8) as usize % bound
        };
        let (count, mut cells) = (50 + below(451), vec![IVector::ZERO]);
        while cells.len() < count {
            let next = cells[below(cells.len())] + FACES[below(6)];
            cells.extend((!cells.contains(&next)).then_some(next));
        }
        let low = cells.iter().copied().fold(IVector::ZERO, IVector::min);
        Self { cells: cells.into_iter().map(|cell| cell - low).collect() }
    }

    /// The mean of its voxels, in metres.
    pub fn middle(&self) -> Vector {
        (self.cells.iter().sum::<IVector>().as_vec3() / self.cells.len() as f32 + 0.5) * VOXEL
    }

    /// Parry's `Voxels`, or else a compound of merged boxes.
    pub fn shape(&self, form: Terrain) -> SharedShape {
        if form == Terrain::Voxels {
            return SharedShape::voxels(Vector::splat(VOXEL), &self.cells);
        }
        let mut chunk = Chunk::of_columns(IVector::ZERO, 0, |_, _| 0);
        self.cells.iter().for_each(|cell| chunk.set(*cell, true));
        let boxes = merged(chunk, |_| true).into_iter().map(|(low, size)| {
            let half = size.as_vec3() * VOXEL / 2.0;
            (Pose::from_translation(low.as_vec3() * VOXEL + half), SharedShape::cuboid(half.x, half.y, half.z))
        });
        SharedShape::compound(boxes.collect())
    }
}

/// Pieces that are dropped into a pit. The peers' pit is a few boxes, which is their fastest.
pub struct Rubble<E: Breakable> {
    engine: E,
    bodies: Vec<E::Body>,
    /// How many have been thrown up, if the pile is stirred.
    thrown: Option<usize>,
}

impl<E: Breakable> Rubble<E> {
    /// They have yet to fall.
    pub fn dropped(count: usize, form: Terrain, sleep: Sleep) -> Self {
        let mut engine = E::with_terrain(&pit(HALF), Terrain::Cuboids);
        let bodies = (0..count).map(|index| {
            let (piece, level) = (Piece::new(index), (index / (COLUMNS * COLUMNS)) as f32);
            let along = |step: usize| ((step % COLUMNS) as f32 - 2.5) * SPACING + 0.2 * (3.0 * level).sin();
            let turn =
                Rotation::from_scaled_axis(Vector::from([1.0, 2.3, 3.7].map(|rate| 2.0 * (rate * index as f32).sin())));
            let place = Vector::new(along(index), 1.0 + SPACING * level, along(index / COLUMNS));
            engine.spawn_piece(&piece, form, Pose::from_parts(place - turn * piece.middle(), turn), sleep)
        });
        Self { bodies: bodies.collect(), engine, thrown: None }
    }

    /// They have fallen for three seconds, and never sleep. In a `stirred` pile, one is thrown up in each tick.
    pub fn fallen(count: usize, form: Terrain, stirred: bool) -> Self {
        let mut rubble = Self::dropped(count, form, Sleep::Never);
        (0..3 * TICK_RATE).for_each(|_| rubble.engine.tick());
        Self { thrown: stirred.then_some(0), ..rubble }
    }

    /// Whether every piece sleeps.
    pub fn is_asleep(&self) -> bool {
        self.bodies.iter().all(|body| self.engine.state(*body).asleep)
    }
}

impl<E: Breakable> Trial for Rubble<E> {
    fn sample(&mut self) -> Duration {
        timed(|| {
            if let Some(thrown) = &mut self.thrown {
                *thrown += 1;
                let (sin, cos) = (*thrown as f32).sin_cos();
                self.engine.set_velocity(self.bodies[*thrown * 7919 % self.bodies.len()], Vector::new(sin, 4.0, cos));
            }
            self.engine.tick();
        })
    }

    fn check(&mut self) -> Verdict {
        let places = || self.bodies.iter().map(|body| self.engine.state(*body).position);
        let inside = places().filter(|at| at.y > -1.0 && at.x.abs().max(at.z.abs()) < HALF as f32 + 1.0).count();
        let (count, height) =
            (self.bodies.len(), places().map(|at| at.y.max(0.0)).sum::<f32>() / self.bodies.len() as f32);
        require(100 * inside >= 95 * count, || format!("only {inside} of {count} pieces are in the pit"))?;
        require((0.2..2.5).contains(&height), || format!("the mean height is {height} m, which is no pile"))
    }
}

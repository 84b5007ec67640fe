//! What a scene needs from an entrant.

use std::time::Duration;

use rapier3d::math::{IVector, Vector};

use super::land::Chunk;
use super::shapes::Terrain;

/// The radius of every ball, in metres.
pub const BALL_RADIUS: f32 = 0.4;
/// Half the side of every box, in metres.
pub const BOX_HALF: f32 = 0.3;
/// Half the length of every capsule's straight part, in metres.
pub const CAPSULE_HALF: f32 = 0.3;
/// The radius of every capsule, in metres.
pub const CAPSULE_RADIUS: f32 = 0.25;
/// The friction of every surface, so that the engines' rules for combining two agree.
pub const FRICTION: f32 = 0.7;
/// The mass of every body, in kilograms.
pub const MASS: f32 = 1.0;
/// Ticks in a second.
pub const TICK_RATE: u32 = 60;
/// The height from which [`Editable::ground_height`] looks down.
pub const SKY: f32 = 64.0;

/// A body's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Of radius [`BALL_RADIUS`].
    Ball,
    /// A cube of half side [`BOX_HALF`].
    Box,
    /// Upright, of [`CAPSULE_HALF`] and [`CAPSULE_RADIUS`].
    Capsule,
}

impl Form {
    /// The height of its centre when it rests on the ground.
    pub fn rest_height(self) -> f32 {
        match self {
            Self::Ball => BALL_RADIUS,
            Self::Box => BOX_HALF,
            Self::Capsule => CAPSULE_HALF + CAPSULE_RADIUS,
        }
    }
}

/// How a new body treats sleep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sleep {
    /// It starts awake, and sleeps once it rests.
    Later,
    /// It starts asleep.
    Now,
    /// It stays awake, and the scene may set its velocity.
    Never,
}

/// A body as a user of the entrant sees it.
#[derive(Clone, Copy, Debug)]
pub struct BodyState {
    /// Where its centre is.
    pub position: Vector,
    /// Whether it sleeps.
    pub asleep: bool,
}

/// A physics engine, with gravity of 9.81 m/s² and four solver substeps a tick.
pub trait Engine: Sized {
    /// What names a body.
    type Body: Copy;

    /// Ticks that it takes to reach its steady cost after the last body falls asleep.
    const REST_TICKS: u32 = 10;

    /// A world with this terrain and no bodies.
    fn new(chunks: &[Chunk]) -> Self {
        Self::with_terrain(chunks, Terrain::Voxels)
    }
    /// The same, with a choice of colliders for an entrant that has one.
    fn with_terrain(chunks: &[Chunk], terrain: Terrain) -> Self;
    /// Adds a dynamic body at rest.
    fn spawn(&mut self, form: Form, position: Vector, sleep: Sleep) -> Self::Body;
    /// Removes a body.
    fn despawn(&mut self, body: Self::Body);
    /// Sets the velocity of a body that never sleeps, and stops its spin.
    fn set_velocity(&mut self, body: Self::Body, velocity: Vector);
    /// Runs one tick.
    fn tick(&mut self);
    /// Reads a body.
    fn state(&self, body: Self::Body) -> BodyState;
    /// The number of dynamic bodies that the physics side holds.
    fn body_count(&mut self) -> usize;
}

/// A change to the terrain.
#[derive(Clone, Copy, Debug)]
pub enum Edit {
    /// Makes one voxel solid, or air.
    Set(IVector, bool),
    /// Clears the voxels within a radius of one.
    Blast(IVector, i32),
}

impl Edit {
    /// The voxels that it writes, and whether it makes them solid.
    pub fn cells(self) -> (impl Iterator<Item = IVector>, bool) {
        let (center, radius, solid) = match self {
            Self::Set(at, solid) => (at, 0, solid),
            Self::Blast(center, radius) => (center, radius, false),
        };
        let rows = (-radius..=radius).flat_map(move |z| (-radius..=radius).map(move |y| (y, z)));
        let cells = rows.flat_map(move |(y, z)| {
            let reach = (radius * radius - y * y - z * z).checked_isqrt().unwrap_or(-1);
            (-reach..=reach).map(move |x| center + IVector::new(x, y, z))
        });
        (cells, solid)
    }
}

/// An engine whose terrain can change.
pub trait Editable: Engine {
    /// Queues a chunk to replace the one at its coordinate.
    fn load(&mut self, chunk: &Chunk);
    /// Queues the removal of a chunk.
    fn unload(&mut self, coord: IVector);
    /// Queues an edit.
    fn edit(&mut self, edit: Edit);
    /// Runs one tick, and returns the part of it that passed until the queue's colliders were in Rapier.
    fn commit(&mut self) -> Duration;
    /// The part of the last [`Self::commit`] that went into making the shapes of chunks.
    fn shape_time(&self) -> Duration;
    /// How far a ray goes along a unit direction before it meets a collider.
    fn cast_ray(&self, from: Vector, direction: Vector, limit: f32) -> Option<f32>;
    /// Where a ray down the middle of a column of voxels meets a collider.
    fn ground_height(&self, x: i32, z: i32) -> Option<f32> {
        let from = Vector::new(x as f32 + 0.5, SKY, z as f32 + 0.5);
        self.cast_ray(from, Vector::NEG_Y, 2.0 * SKY).map(|distance| SKY - distance)
    }
}

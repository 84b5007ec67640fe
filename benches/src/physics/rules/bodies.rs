//! The scenes that time whole ticks of bodies.

use std::time::{Duration, Instant};

use rapier3d::math::Vector;

use super::engine::{BALL_RADIUS, Engine, Form, Sleep, TICK_RATE};
use super::land::{SIDE, floor, hill_height, hills, pit};
use super::scene::{Trial, Verdict, require};
use super::shapes::Terrain;

/// How far a resting body may be from its place, in metres.
const SLACK: f32 = 0.05;
/// A prime step that visits every sleeper of a field in a scattered order.
const SCATTER: usize = 7919;

pub(super) fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn alternate(index: usize) -> Form {
    if index.is_multiple_of(2) { Form::Ball } else { Form::Box }
}

/// A square of balls on a flat floor, two metres apart, which leaves a lane along x between each two rows.
pub struct Field<E: Engine> {
    /// The entrant.
    pub engine: E,
    balls: Vec<E::Body>,
    count: usize,
}

impl<E: Engine> Field<E> {
    /// A floor with room for `count` balls, and at least `across` chunks wide. It has no balls yet.
    pub fn bare(count: usize, across: i32) -> Self {
        let needed = if count == 0 { 0 } else { 2 * ((count.isqrt() as i32 + 2) / SIDE + 1) };
        Self { engine: E::new(&floor(needed.max(across))), balls: Vec::with_capacity(count), count }
    }

    /// Spawns the balls.
    pub fn fill(&mut self, sleep: Sleep) {
        for index in 0..self.count {
            self.balls.push(self.engine.spawn(Form::Ball, self.place(index), sleep));
        }
    }

    /// Ticks until every ball sleeps.
    ///
    /// # Errors
    /// If that takes over five seconds of simulated time.
    pub fn fall_asleep(&mut self) -> Verdict {
        let asleep = (0..5 * TICK_RATE).any(|_| {
            self.engine.tick();
            self.balls.iter().all(|ball| self.engine.state(*ball).asleep)
        });
        require(asleep, || "the balls do not fall asleep".to_owned())
    }

    /// A field whose balls have slept long enough for the entrant to reach its steady cost.
    ///
    /// # Errors
    /// If they do not fall asleep.
    pub fn at_rest(count: usize, across: i32, sleep: Sleep) -> Result<Self, String> {
        let mut field = Self::bare(count, across);
        field.fill(sleep);
        field.fall_asleep()?;
        (0..E::REST_TICKS).for_each(|_| field.engine.tick());
        Ok(field)
    }

    fn awake(&self) -> usize {
        self.balls.iter().filter(|ball| !self.engine.state(**ball).asleep).count()
    }

    fn place(&self, index: usize) -> Vector {
        let side = (self.count - 1).isqrt() + 1;
        let along = |step: usize| 2.0 * (step as f32 - (side / 2) as f32) + 0.5;
        Vector::new(along(index % side), BALL_RADIUS, along(index / side))
    }

    /// Whether the entrant holds the balls and `others` more bodies, and each ball is in its place.
    ///
    /// # Errors
    /// Names what is wrong.
    pub fn check_places(&mut self, others: usize) -> Verdict {
        let (held, wanted) = (self.engine.body_count(), self.count + others);
        require(held == wanted, || format!("it holds {held} bodies, not {wanted}"))?;
        self.balls.iter().enumerate().try_for_each(|(index, ball)| {
            let (at, place) = (self.engine.state(*ball).position, self.place(index));
            require(at.distance(place) < SLACK, || format!("the ball from {place} is at {at}"))
        })
    }

    /// As [`Self::check_places`], and whether each ball sleeps.
    ///
    /// # Errors
    /// Names what is wrong.
    pub fn check_asleep(&mut self, others: usize) -> Verdict {
        self.check_places(others)?;
        let awake = self.awake();
        require(awake == 0, || format!("{awake} sleepers are awake"))
    }
}

pub(super) struct Idle<E: Engine>(pub Field<E>);

impl<E: Engine> Trial for Idle<E> {
    fn sample(&mut self) -> Duration {
        timed(|| self.0.engine.tick())
    }

    fn check(&mut self) -> Verdict {
        self.0.check_asleep(0)
    }
}

pub(super) struct Movers<E: Engine> {
    field: Field<E>,
    movers: Vec<E::Body>,
    ticks: u32,
    /// How far along x each has gone so far, either way, and where it is now.
    tracks: Vec<(f32, Vector)>,
}

impl<E: Engine> Movers<E> {
    const COUNT: usize = 100;
    const SPEED: f32 = 3.0;

    fn start(index: usize) -> Vector {
        let (file, lane) = ((index % 4) as f32, (index / 4) as f32);
        Vector::new(12.3 * file - 27.0, alternate(index).rest_height(), 2.0 * lane - 24.5)
    }

    pub fn among(mut field: Field<E>) -> Self {
        let movers = (0..Self::COUNT)
            .map(|index| field.engine.spawn(alternate(index), Self::start(index), Sleep::Never))
            .collect();
        field.engine.tick();
        Self { field, movers, ticks: 0, tracks: (0..Self::COUNT).map(|index| (0.0, Self::start(index))).collect() }
    }
}

impl<E: Engine> Trial for Movers<E> {
    fn sample(&mut self) -> Duration {
        let engine = &mut self.field.engine;
        let speed = if (self.ticks / (2 * TICK_RATE)).is_multiple_of(2) { Self::SPEED } else { -Self::SPEED };
        self.ticks += 1;
        let time = timed(|| {
            for (index, (mover, (_, at))) in self.movers.iter().zip(&self.tracks).enumerate() {
                // Steering keeps it in its lane, however long the run is.
                engine.set_velocity(*mover, Vector::new(speed, 0.0, Self::start(index).z - at.z));
            }
            engine.tick();
        });
        for (mover, (gone, at)) in self.movers.iter().zip(&mut self.tracks) {
            let now = engine.state(*mover).position;
            (*gone, *at) = (*gone + (now.x - at.x).abs(), now);
        }
        time
    }

    fn check(&mut self) -> Verdict {
        self.field.check_asleep(Self::COUNT)?;
        let unhindered = Self::SPEED * self.ticks as f32 / TICK_RATE as f32;
        self.tracks.iter().enumerate().try_for_each(|(index, (gone, at))| {
            require(*gone > 0.8 * unhindered, || format!("mover {index} went {gone} m of {unhindered} m"))?;
            require((at.y - Self::start(index).y).abs() < SLACK, || format!("mover {index} is off the floor, at {at}"))
        })
    }
}

pub(super) struct Pile<E: Engine> {
    engine: E,
    bodies: Vec<E::Body>,
    thrown: usize,
    /// Half the width of the pit, in metres.
    half: f32,
}

impl<E: Engine> Pile<E> {
    pub fn new(count: usize, terrain: Terrain) -> Self {
        // The pit grows with the count, so that the pile stays as deep.
        let side = (count * 3 / 10).isqrt().max(30) & !1;
        let half = (side / 2 + 1) as f32;
        let mut engine = E::with_terrain(&pit(half as i32), terrain);
        let bodies = (0..count).map(|index| {
            let level = (index / (side * side)) as f32;
            let along = |step: usize| (step % side) as f32 + 1.2 - half + 0.2 * level;
            engine.spawn(
                alternate(index + index / side),
                Vector::new(along(index), level + 0.5, along(index / side)),
                Sleep::Never,
            )
        });
        let mut pile = Self { bodies: bodies.collect(), engine, thrown: 0, half };
        pile.engine.tick();
        (0..2 * TICK_RATE).for_each(|_| _ = pile.sample());
        pile
    }
}

impl<E: Engine> Trial for Pile<E> {
    fn sample(&mut self) -> Duration {
        timed(|| {
            for _ in 0..self.bodies.len().div_ceil(100) {
                self.thrown += 1;
                let (sin, cos) = (self.thrown as f32).sin_cos();
                let body = self.bodies[self.thrown * SCATTER % self.bodies.len()];
                self.engine.set_velocity(body, Vector::new(2.0 * sin, 4.0, 2.0 * cos));
            }
            self.engine.tick();
        })
    }

    fn check(&mut self) -> Verdict {
        let states = || self.bodies.iter().map(|body| self.engine.state(*body));
        states().try_for_each(|state| {
            let at = state.position;
            require(at.y > 0.0 && at.x.abs().max(at.z.abs()) < self.half, || format!("a body left the pit, for {at}"))?;
            require(!state.asleep, || format!("the body at {at} sleeps"))
        })?;
        let height = states().map(|state| state.position.y).sum::<f32>() / self.bodies.len() as f32;
        require((0.45..2.0).contains(&height), || format!("the mean height is {height} m, which is no stirred pile"))
    }
}

pub(super) struct Tumble<E: Engine> {
    engine: E,
    /// Each body, and where it began.
    bodies: Vec<(E::Body, Vector)>,
    terrain: Terrain,
    thrown: usize,
}

impl<E: Engine> Tumble<E> {
    pub fn new(count: usize, terrain: Terrain) -> Self {
        let side = (count - 1).isqrt() + 1;
        let engine = E::with_terrain(&hills(2 * ((side as i32 + 16) / SIDE + 1)), terrain);
        let mut tumble = Self { engine, bodies: Vec::new(), terrain, thrown: 0 };
        for index in 0..count {
            let along = |step: usize| 2.0 * step as f32 - side as f32 + 0.4;
            let mut at = Vector::new(along(index % side), 0.0, along(index / side));
            at.y = tumble.ground(at) + 3.0;
            let form = [Form::Ball, Form::Box, Form::Capsule][(index % side + index / side) % 3];
            tumble.bodies.push((tumble.engine.spawn(form, at, Sleep::Never), at));
        }
        tumble.engine.tick();
        (0..3 * TICK_RATE).for_each(|_| _ = tumble.sample());
        tumble
    }

    fn ground(&self, at: Vector) -> f32 {
        if self.terrain == Terrain::Flat {
            0.0
        } else {
            hill_height(0, at.x.floor() as i32, at.z.floor() as i32) as f32
        }
    }
}

impl<E: Engine> Trial for Tumble<E> {
    fn sample(&mut self) -> Duration {
        timed(|| {
            // Each is thrown about every two seconds, roughly towards its start, so that they stay spread out.
            for _ in 0..self.bodies.len().div_ceil(2 * TICK_RATE as usize) {
                self.thrown += 1;
                let (body, home) = self.bodies[self.thrown * SCATTER % self.bodies.len()];
                let (sin, cos) = (self.thrown as f32).sin_cos();
                let back = (home - self.engine.state(body).position).with_y(0.0).clamp_length_max(2.0);
                self.engine.set_velocity(body, back + Vector::new(2.0 * sin, 3.0, 2.0 * cos));
            }
            self.engine.tick();
        })
    }

    fn check(&mut self) -> Verdict {
        let places = || self.bodies.iter().map(|(body, home)| (self.engine.state(*body).position, *home));
        let near_ground = places().filter(|(at, _)| (0.0..3.0).contains(&(at.y - self.ground(*at)))).count();
        let moved = places().filter(|(at, home)| (at - home).with_y(0.0).length() > 0.3).count();
        let count = self.bodies.len();
        require(100 * near_ground >= 98 * count, || format!("only {near_ground} of {count} bodies are on the ground"))?;
        require(100 * moved >= 80 * count, || format!("only {moved} of {count} bodies have moved"))
    }
}

pub(super) struct Churn<E: Engine> {
    field: Field<E>,
    visitors: Vec<(E::Body, Vector)>,
    spawned: usize,
}

impl<E: Engine> Churn<E> {
    /// Visitors start sunk this far, so that only a step with a contact leaves them higher than they began.
    const SUNK: f32 = 0.02;

    pub fn among(field: Field<E>) -> Self {
        let mut churn = Self { field, visitors: Vec::new(), spawned: 0 };
        churn.sample();
        churn
    }
}

impl<E: Engine> Trial for Churn<E> {
    fn sample(&mut self) -> Duration {
        let field = &mut self.field;
        timed(|| {
            self.visitors.drain(..).for_each(|(visitor, _)| field.engine.despawn(visitor));
            for _ in 0..field.count / 100 {
                self.spawned += 1;
                let at = field.place(self.spawned * SCATTER % field.count) + Vector::new(1.0, -Self::SUNK, 1.0);
                self.visitors.push((field.engine.spawn(Form::Ball, at, Sleep::Later), at));
            }
            field.engine.tick();
        })
    }

    fn check(&mut self) -> Verdict {
        self.field.check_asleep(self.visitors.len())?;
        self.visitors.iter().try_for_each(|(visitor, start)| {
            let at = self.field.engine.state(*visitor).position;
            require(at.y > start.y && at.distance(*start) < SLACK, || {
                format!("the ball from {start} is at {at}: it did not meet the floor")
            })
        })
    }
}

pub(super) struct Turnover<E: Engine> {
    field: Field<E>,
    replaced: usize,
}

impl<E: Engine> Turnover<E> {
    /// Replaces every ball once, so that as many fall asleep in each tick as are spawned.
    pub fn of(count: usize) -> Self {
        let mut field = Field::bare(count, 0);
        field.fill(Sleep::Later);
        let mut turnover = Self { field, replaced: 0 };
        turnover.field.engine.tick();
        while turnover.replaced < count {
            turnover.sample();
        }
        turnover
    }
}

impl<E: Engine> Trial for Turnover<E> {
    fn sample(&mut self) -> Duration {
        let field = &mut self.field;
        timed(|| {
            for _ in 0..field.count.div_ceil(100) {
                self.replaced += 1;
                let index = self.replaced * SCATTER % field.count;
                field.engine.despawn(field.balls[index]);
                field.balls[index] = field.engine.spawn(Form::Ball, field.place(index), Sleep::Later);
            }
            field.engine.tick();
        })
    }

    fn check(&mut self) -> Verdict {
        let field = &mut self.field;
        field.check_places(0)?;
        // A ball lives for 100 ticks, and falls asleep after about 30.
        let awake = field.awake();
        require((25..=40).contains(&(100 * awake / field.count)), || {
            format!("{awake} of {} balls are awake", field.count)
        })
    }
}

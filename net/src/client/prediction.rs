//! Moves the player's character ahead of the server, and replays its inputs when the server disagrees.
//!
//! A character on a ship is kept in the ship's frame. The client shows the ship as it was, and walks on it as if it stood still.

use std::collections::VecDeque;

use esker_physics::gravity::AlignWithGravity;
use esker_physics::movement::Mover;
use esker_physics::prelude::*;

use super::entities::place;
use super::volumes::lacks_parts;
use crate::control::{Control, Edit};
use crate::protocol::Apply;
use crate::stance::{Placement, Stance, carrier_after};
use crate::wire::datagrams::OwnState;

/// The most ticks that are remembered, and so replayed.
pub(super) const HISTORY: usize = 256;
/// A correction of more metres than this is counted.
const NOTICEABLE: f64 = 0.01;
/// One of more than this is shown at once.
const SNAP: f64 = 4.0;
/// The seconds in which what is left of a correction falls to a third.
const SMOOTHING: f64 = 0.1;
/// How near a character may come to ground that has not arrived, in metres from its shape.
const BERTH: f32 = 1.0;

/// A stance in the frame of its carrier, with where that last was.
#[derive(Clone, Copy)]
struct Carried {
    stance: Stance,
    frame: Option<(Entity, Placement)>,
}

impl Carried {
    fn new(world: &World, stance: Stance, carrier: Option<Entity>) -> Self {
        let frame = carrier.and_then(|body| Some((body, Placement::of(world, body)?)));
        Self { stance: frame.map_or(stance, |(_, frame)| stance.into_frame(frame)), frame }
    }

    fn carrier(self) -> Option<Entity> {
        self.frame.map(|(body, _)| body)
    }

    fn in_world(self, world: &World) -> Stance {
        self.frame
            .map_or(self.stance, |(body, last)| self.stance.out_of_frame(Placement::of(world, body).unwrap_or(last)))
    }
}

/// One tick's input, and what it left.
struct Step<I> {
    tick: u64,
    input: I,
    walk: Vec3,
    stirred: bool,
    after: Option<Carried>,
}

pub(super) struct Prediction<I> {
    steps: VecDeque<Step<I>>,
    /// `None` unless the player is a character.
    now: Option<Carried>,
    controller: CharacterController,
    /// Whether the server does not move it.
    held: bool,
    /// Whether it sleeps on the server. Moving it here would push it out of what it leans on, or drop it through what
    /// this client cannot see, again after each correction.
    asleep: bool,
    /// Whether the last input did anything that would wake it.
    stirred: bool,
    /// From where it is to where it is shown.
    error: DVec3,
    pub corrected_ticks: u64,
}

impl<I> Prediction<I> {
    pub fn new() -> Self {
        let (steps, now, controller, held, asleep, stirred, error) = Default::default();
        Self { steps, now, controller, held, asleep, stirred, error, corrected_ticks: 0 }
    }

    pub fn is_active(&self) -> bool {
        self.now.is_some()
    }

    pub fn set_settings(&mut self, settings: CharacterController) {
        self.controller = settings.with_walk(self.controller.walk);
    }

    /// The player is no character.
    pub fn stop(&mut self) {
        (self.now, self.error) = (None, DVec3::ZERO);
    }

    /// Takes in the server's state after `tick`, which is in the frame of `carrier` if it names one.
    pub fn reconcile(
        &mut self,
        world: &World,
        player: Entity,
        apply: &Apply<I>,
        tick: u64,
        own: &OwnState,
        carrier: Option<Entity>,
    ) {
        let frame = carrier.and_then(|body| Some((body, Placement::of(world, body)?)));
        if frame.is_some() != own.carrier.is_some() || !own.position.is_valid() {
            return;
        }
        while self.steps.pop_front_if(|step| step.tick < tick).is_some() {}
        let guess = self.steps.pop_front_if(|step| step.tick == tick);
        let agrees = |after: Carried| {
            after.carrier() == carrier
                && OwnState { asleep: self.asleep, ..after.stance.to_wire(own.carrier, self.held) } == *own
        };
        if self.is_active() && guess.as_ref().and_then(|step| step.after).is_some_and(agrees) {
            return;
        }
        let before = self.now.replace(Carried { stance: Stance::from_wire(own), frame });
        (self.held, self.controller.walk) = (own.held, guess.map_or(self.controller.walk, |step| step.walk));
        self.asleep = own.asleep;
        for Step { tick, input, stirred, .. } in std::mem::take(&mut self.steps) {
            self.control(world, player, apply, &input);
            // The world already shows the input's edits, so it may not ask for them again.
            self.stirred |= stirred;
            self.step(world, player, tick, input);
        }
        if let Some((before, after)) = before.zip(self.now).map(|(old, new)| (old.in_world(world), new.in_world(world)))
        {
            let moved = before.offset_from(after.position) - after.offset_from(after.position);
            self.corrected_ticks += u64::from(moved.length() > NOTICEABLE);
            self.error = Some(self.error + moved).filter(|error| error.length() < SNAP).unwrap_or_default();
        }
    }

    /// Runs the game's function on an input, and gives the edits that it asks for.
    pub fn control(&mut self, world: &World, player: Entity, apply: &Apply<I>, input: &I) -> Vec<Edit> {
        let Some(stance) = self.now.map(|now| now.in_world(world)).or_else(|| Stance::of(world, player)) else {
            return Vec::new();
        };
        let mut control = Control::new(world, player, stance, self.controller);
        apply(input, &mut control);
        let (controller, rotation, edits) = control.finish();
        let is_steered = controller.walk != Vec3::ZERO || controller.jump != 0.0 || rotation != stance.rotation;
        self.stirred = is_steered || !edits.is_empty();
        if let Some(now) = &mut self.now {
            (self.controller, now.stance.rotation) = (controller, Placement::new(stance.position, rotation).rotation);
        }
        edits
    }

    /// Moves the character as [`Self::control`] has just steered it. Tells whether it could be moved.
    pub fn step(&mut self, world: &World, player: Entity, tick: u64, input: I) -> bool {
        self.asleep &= !self.stirred;
        let free = self.now.filter(|_| !self.held);
        let moved = if self.asleep { free } else { free.and_then(|now| self.moved(world, player, now)) };
        (self.now, self.controller.jump) = (moved.or(self.now), 0.0);
        if self.steps.back().is_some_and(|last| last.tick >= tick) {
            self.steps.clear();
        }
        self.steps.drain(..self.steps.len().saturating_sub(HISTORY));
        self.steps.push_back(Step { tick, input, walk: self.controller.walk, stirred: self.stirred, after: self.now });
        moved.is_some()
    }

    fn moved(&self, world: &World, player: Entity, now: Carried) -> Option<Carried> {
        let (Stance { position, rotation, state }, shape) =
            (now.in_world(world), &world.get::<PhysicsBody>(player)?.shape);
        if lacks_ground(world, position, shape.reach() + BERTH) {
            return None;
        }
        let mover = Mover::new(shape.clone(), position).with_rotation(rotation).with_state(state).with_entity(player);
        let mover = mover
            .with_groups(world.get(player).copied().unwrap_or_default())
            .with_gravity_scale(world.get::<GravityScale>(player).map_or(1.0, |scale| scale.0))
            .with_align_with_gravity(world.get::<AlignWithGravity>(player).is_some());
        // As on the server, a character whose controller is refused stands still, and falls.
        let try_with = |controller| world.resource::<PhysicsWorld>().move_character(&mover, controller).ok();
        let Mover { position, rotation, mut state, .. } =
            try_with(self.controller).or_else(|| try_with(CharacterController::default()))?;
        let carrier = carrier_after(world, &state, now.carrier());
        if let Some(body) = carrier.filter(|_| !state.grounded) {
            state.momentum +=
                swerve(world, body, position, self.controller.walk + 2.0 * state.momentum).unwrap_or_default();
        }
        Some(Carried::new(world, Stance { position, rotation, state }, carrier))
    }

    /// Puts the player where it is predicted to be, less what is left of the corrections.
    pub fn show(&mut self, world: &mut World, player: Entity) {
        let Some(Stance { position, rotation, state }) = self.now.map(|now| now.in_world(world)) else { return };
        self.error *= (-world.resource::<PhysicsSettings>().timestep().as_secs_f64() / SMOOTHING).exp();
        place(world, player, Some(Placement { position: position.offset_by(self.error), rotation }));
        if let Ok(mut player) = world.get_entity_mut(player)
            && player.get() != Some(&state)
        {
            player.insert(state);
        }
    }
}

/// The speed that a jumper seems to gain in a tick, as seen from a deck that turns under it.
fn swerve(world: &World, carrier: Entity, position: WorldPos, coriolis_velocity: Vec3) -> Option<Vec3> {
    let (spin, lever) =
        (world.get::<Velocity>(carrier)?.angular, position.offset_from(*world.get(carrier)?)?.as_vec3());
    let seconds = world.resource::<PhysicsSettings>().timestep().as_secs_f32();
    Some(-spin.cross(coriolis_velocity + spin.cross(lever)) * seconds)
}

/// Only the corners of the box are looked at, which covers any character that is smaller than a chunk.
fn lacks_ground(world: &World, position: WorldPos, reach: f32) -> bool {
    let corner =
        |bits: u32| DVec3::from([0, 1, 2].map(|axis| f64::from(if bits >> axis & 1 == 1 { reach } else { -reach })));
    let mut chunks = (0..8).filter_map(|bits| position.offset_by(corner(bits)).chunk());
    chunks.any(|coord| world.resource::<Streaming>().is_pending(coord)) || lacks_parts(world, position, reach)
}

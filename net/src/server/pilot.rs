//! One client's inputs, and what they do to its player: one a tick, in the tick that it is for.

use std::collections::BTreeMap;

use esker_physics::prelude::*;

use super::past::Past;
use crate::control::Control;
use crate::error::{Heard, malformed, over_limit};
use crate::limits::MAX_INPUT;
use crate::messages::FromClient;
use crate::protocol::{Apply, Payload};
use crate::stance::{Placement, Stance, carrier_after};
use crate::wire::datagrams::{Inputs, MAX_INPUTS, OwnState, SUBTICKS};
use crate::wire::value::Value;

/// How many ticks ahead an input may be. One that is further is ignored.
const AHEAD: u64 = 64;
/// For how many ticks without an input a character walks on.
const COAST: u32 = 12;

struct Queued<I> {
    input: I,
    is_default: bool,
    /// How far behind its tick the client showed the world, in subticks.
    lag: u32,
}

pub(super) struct Pilot<I> {
    player: Entity,
    queue: BTreeMap<u64, Queued<I>>,
    /// For how many more ticks the last input lasts.
    coasting: u32,
    lag: u32,
    transit: Option<i64>,
    carrier: Option<Entity>,
    /// The walk that was last written, and the one that was asked for.
    turned: (Vec3, Vec3),
}

impl<I: Payload + Default> Pilot<I> {
    pub fn new(player: Entity) -> Self {
        let (queue, coasting, lag, transit, carrier, turned) = Default::default();
        Self { player, queue, coasting, lag, transit, carrier, turned }
    }

    /// Whether anything but the default input has lately been applied.
    pub fn is_active(&self) -> bool {
        self.coasting > 0
    }

    pub fn take_transit(&mut self) -> Option<i64> {
        self.transit.take()
    }

    /// `next` is the tick that is about to run. The first input that comes for a tick is the one that counts.
    pub fn hear(
        &mut self,
        inputs: &Inputs,
        next: u64,
        idle: &Value,
        entities: impl Fn(&Value) -> Vec<Entity>,
    ) -> Heard {
        if inputs.inputs.len() > MAX_INPUTS {
            return Err(over_limit(format!("a datagram has more than {MAX_INPUTS} inputs")));
        }
        let transit = (next as i64).saturating_mul(SUBTICKS as i64).saturating_sub(inputs.stamp);
        self.transit = self.transit.max(Some(transit));
        let mut last = None;
        for (tick, value) in (0..=inputs.newest).rev().zip(&inputs.inputs) {
            let value = *last.insert(value.as_ref().or(last).ok_or_else(|| malformed("an input repeats nothing"))?);
            if value.len() > MAX_INPUT {
                return Err(over_limit(format!("an input has more than {MAX_INPUT} bytes")));
            }
            if (next..next + AHEAD).contains(&tick) && !self.queue.contains_key(&tick) {
                let input = value.read(entities(value)).map_err(|error| malformed(format!("an input: {error}")))?;
                self.queue.insert(tick, Queued { input, is_default: value == idle, lag: inputs.lag });
            }
        }
        Ok(())
    }

    pub fn steer(&mut self, world: &mut World, apply: &Apply<I>, tick: u64) {
        let input = match self.queue.remove(&tick) {
            Some(Queued { input, is_default, lag }) => {
                (self.coasting, self.lag) = (if is_default { 0 } else { COAST }, lag);
                Some(input)
            }
            None if self.coasting > 0 => {
                self.coasting -= 1;
                None
            }
            None => Some(I::default()),
        };
        world.resource_mut::<Past>().set_seen(self.player, tick, f64::from(self.lag) / SUBTICKS);
        if let Some(message) = input {
            self.control(world, apply, &message, tick);
            world.write_message(FromClient { player: self.player, message });
        }
    }

    fn control(&mut self, world: &mut World, apply: &Apply<I>, input: &I, tick: u64) {
        let Some(stance) = Stance::of(world, self.player) else { return };
        let mut before = world.get::<CharacterController>(self.player).copied().unwrap_or_default();
        if before.walk == self.turned.0 {
            before.walk = self.turned.1;
        }
        let mut control = Control::new(world, self.player, stance, before);
        apply(input, &mut control);
        let (controller, rotation, edits) = control.finish();
        self.turned = (self.unseen_turn(world) * controller.walk, controller.walk);
        if let Some(mut current) = world.get_mut::<CharacterController>(self.player) {
            current.set_if_neq(controller.with_walk(self.turned.0));
            if rotation != stance.rotation {
                world.entity_mut(self.player).insert(Rotation(Placement::new(stance.position, rotation).rotation));
            }
        }
        for edit in edits {
            world.resource_mut::<Past>().note_edit(self.player, tick, edit.clone());
            match edit {
                (Some(entity), edit) => world.resource_mut::<VoxelEdits>().push_to(entity, edit),
                (None, edit) => world.resource_mut::<VoxelEdits>().push_block_edit(edit),
            }
        }
    }

    /// How far the carrier has turned since the client saw it. A player who walks towards the bow means the bow.
    fn unseen_turn(&self, world: &World) -> Quat {
        let turn = |carrier| {
            let (past, now) = (world.resource::<Past>(), Placement::of(world, carrier)?);
            let seen = past.placement_at(carrier, past.seen_by(self.player)?)?;
            (now.rotation != seen.rotation).then(|| (now.rotation * seen.rotation.conjugate()).normalize())
        };
        self.carrier.and_then(turn).unwrap_or_default()
    }

    /// Call it after each tick.
    pub fn follow_carrier(&mut self, world: &World) {
        self.carrier = world.get(self.player).and_then(|state| carrier_after(world, state, self.carrier));
    }

    /// What the client needs to predict its character, in the frame of the carrier if it has that.
    pub fn own_state(&self, world: &World, slot: impl Fn(Entity) -> Option<u32>) -> Option<OwnState> {
        world.get::<CharacterController>(self.player).and(world.get::<PhysicsBody>(self.player))?;
        let (mut stance, player) = (Stance::of(world, self.player)?, world.entity(self.player));
        let held = player.contains::<Held>() || player.contains::<Frozen>() || player.contains::<Buried>();
        let asleep = player.contains::<Sleeping>();
        let carrier = self.carrier.and_then(|body| Some((body, slot(body)?, Placement::of(world, body)?)));
        let Some((body, slot, frame)) = carrier else { return Some(OwnState { asleep, ..stance.to_wire(None, held) }) };
        if !stance.state.grounded {
            // It took the carrier's speed with it when it jumped, and in the carrier's frame that is none.
            stance.state.momentum -= world.resource::<Past>().velocity_at(body, stance.position);
        }
        Some(OwnState { asleep, ..stance.into_frame(frame).to_wire(Some(slot), held) })
    }

    /// Leaves the character standing.
    pub fn let_go(&self, world: &mut World) {
        world.resource_mut::<Past>().forget(self.player);
        if let Some(mut controller) = world.get_mut::<CharacterController>(self.player) {
            let standing = controller.with_walk(Vec3::ZERO);
            controller.set_if_neq(standing);
        }
    }
}

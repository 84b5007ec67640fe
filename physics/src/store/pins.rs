//! Pins a body in place by making it a fixed one for a while. Others still collide with it, and its joints still hold.

use glam::Vec3;
use rapier3d::prelude::RigidBodyType;

use super::{Id, Store};
use crate::Velocity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PinReason {
    Held,
    Buried,
}

#[derive(Clone, Copy)]
pub(crate) struct Pin {
    pub reason: PinReason,
    body_type: RigidBodyType,
    pub velocity: Velocity,
}

impl Store {
    pub fn pin(&mut self, id: Id, reason: PinReason) {
        let Some(island) = self.island_of(id) else { return };
        let mut stowed = self.take(id);
        let velocity = match reason {
            PinReason::Held => Velocity { linear: stowed.body.linvel(), angular: stowed.body.angvel() },
            PinReason::Buried => Velocity::linear(Vec3::ZERO),
        };
        self.pins.insert(id, Pin { reason, body_type: stowed.body.body_type(), velocity });
        // Changing the type of a body that is in Rapier leaves it in the list of awake ones.
        stowed.body.set_body_type(RigidBodyType::Fixed, false);
        self.put(id, island, stowed);
        self.ledger.doubt_all(id);
    }

    pub fn unpin(&mut self, id: Id) {
        let (Some(pin), Some(island)) = (self.pins.remove(&id), self.island_of(id)) else { return };
        let mut stowed = self.take(id);
        stowed.body.set_body_type(pin.body_type, true);
        stowed.body.set_linvel(pin.velocity.linear, true);
        stowed.body.set_angvel(pin.velocity.angular, true);
        self.put(id, island, stowed);
    }
}

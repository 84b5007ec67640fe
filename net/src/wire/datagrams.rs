//! What goes in datagrams: soon, or not at all.

use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

use super::value::Value;

/// The most bytes of a datagram. With QUIC's own, it fits the 1,200 that every path carries.
pub(crate) const MAX_DATAGRAM: usize = 1150;
/// Times go in these parts of a tick.
pub(crate) const SUBTICKS: f64 = 16.0;
/// The most inputs in a datagram. Older ones would come too late.
pub(crate) const MAX_INPUTS: usize = 6;
/// No tick is past this, so each is exact in an `f64`, subticks too.
pub(crate) const LAST_TICK: u64 = 1 << 48;

/// What a client sends.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Inputs {
    pub acks: Acks,
    /// The bytes of the stream that it has read.
    pub read: u64,
    /// How many of those have yet to take effect.
    pub unapplied: u64,
    /// When the oldest new input was due, by the client's own clock, in subticks.
    pub stamp: i64,
    /// The tick of the first input.
    pub newest: u64,
    /// How far behind that tick the world was shown, in subticks.
    pub lag: u32,
    /// Newest first, for one tick each. `None` is the same as the one before it in the list.
    pub inputs: Vec<Option<Value>>,
}

/// Which of the server's datagrams have arrived.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Acks {
    newest: u16,
    /// Bit `n` is set if the one that was sent `n` before the newest has not.
    missing: u64,
}

impl Default for Acks {
    /// The first datagram has the number 0.
    fn default() -> Self {
        Self { newest: u16::MAX, missing: 0 }
    }
}

impl Acks {
    /// How many were sent from `sequence` to the newest, if it is not newer still.
    fn age(self, sequence: u16) -> Option<u32> {
        u32::try_from(self.newest.wrapping_sub(sequence) as i16).ok()
    }

    pub fn note(&mut self, sequence: u16) {
        match self.age(sequence) {
            Some(age) => self.missing &= !1u64.checked_shl(age).unwrap_or(0),
            None => {
                let arrived = (!self.missing).checked_shl(sequence.wrapping_sub(self.newest).into()).unwrap_or(0);
                *self = Self { newest: sequence, missing: !(arrived | 1) };
            }
        }
    }

    /// Whether it arrived, or `None` if it is too early to say.
    pub fn verdict(self, sequence: u16) -> Option<bool> {
        self.age(sequence).map(|age| self.missing.checked_shr(age).is_some_and(|bits| bits & 1 == 0))
    }
}

/// What the server's datagrams start with. The bits of [`motion`](super::motion) follow.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub sequence: u16,
    pub tick: u64,
    /// The first datagram of a tick has one.
    pub report: Option<Report>,
    pub motion: Option<MotionHead>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct MotionHead {
    /// Positions count from its corner.
    pub origin: ChunkCoord,
    pub count: u16,
    /// That of the Golomb code for the gaps between slots.
    pub order: u8,
}

/// The server's word on the client's own doings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    /// The first tick that [`Inputs`] were in time for, less their stamp, in subticks: the most since the last report.
    pub transit: Option<i64>,
    /// So many bytes of the stream hold every edit up to [`Self::edits_behind`] ticks ago.
    pub edits_end: u64,
    pub edits_behind: u64,
    /// A player that is no character is shown as any other entity is.
    pub own: Option<OwnState>,
}

/// All that the next move of the client's character depends on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OwnState {
    /// The slot of the body in whose frame the position and the momentum are.
    pub carrier: Option<u32>,
    pub position: WorldPos,
    /// In 254ths of a millimetre. Whole millimetres would grow to centimetres in a replay.
    pub remainder: [i8; 3],
    pub rotation: Option<[i32; 3]>,
    pub grounded: bool,
    /// Whether the server does not move it, as while its ground loads.
    pub held: bool,
    /// Whether the server does not move it until it is steered or disturbed.
    pub asleep: bool,
    pub vertical_speed: Option<f32>,
    pub momentum: Option<Vec3>,
}

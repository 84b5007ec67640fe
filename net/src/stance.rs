//! Where things are, and a character's state in the frame of what carries it.

use esker_physics::movement::Footing;
use esker_physics::prelude::*;

use crate::wire::datagrams::OwnState;
use crate::wire::frames::ExactPose;
use crate::wire::motion;

/// A body that turns faster than this, in rad/s, carries only those who stand on it.
const STEADY: f32 = 1.0;
/// A move of this many metres from one known pose to the next is not interpolated.
const TELEPORT: f64 = 16.0;
/// Steps of [`OwnState::remainder`] in a metre.
const REMAINDER_STEPS: f32 = 254_000.0;

/// A position, and a rotation of unit length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Placement {
    pub position: WorldPos,
    pub rotation: Quat,
}

impl Placement {
    /// A rotation that is none counts as no turn at all.
    #[inline]
    pub fn new(position: WorldPos, rotation: Quat) -> Self {
        let unit = || (rotation / rotation.length()).is_normalized().then(|| rotation.normalize());
        Self { position, rotation: if rotation.is_normalized() { rotation } else { unit().unwrap_or_default() } }
    }

    #[inline]
    pub fn of(world: &World, entity: Entity) -> Option<Self> {
        let position = *world.get::<WorldPos>(entity).filter(|position| position.is_valid())?;
        Some(Self::new(position, world.get::<Rotation>(entity).map_or(Quat::IDENTITY, |rotation| rotation.0)))
    }

    /// Where a point that is fixed to this frame is when the frame is at `other`.
    pub fn carry(self, point: WorldPos, other: Self) -> WorldPos {
        let turn = (other.rotation * self.rotation.conjugate()).as_dquat().normalize();
        other.position.offset_by(turn * point.offset_from(self.position).unwrap_or(DVec3::INFINITY))
    }

    /// A point in this frame, in metres.
    pub fn local(self, point: WorldPos) -> DVec3 {
        self.rotation.conjugate().as_dquat() * point.offset_from(self.position).unwrap_or(DVec3::MAX)
    }

    pub fn exact(self) -> ExactPose {
        (self.position, Some(self.rotation).filter(|rotation| *rotation != Quat::IDENTITY))
    }

    /// A teleport happens all at once, at the end.
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        let moved = other.position.offset_from(self.position).filter(|moved| moved.length() < TELEPORT);
        let Some(moved) = moved.filter(|_| fraction < 1.0) else { return if fraction < 1.0 { self } else { other } };
        let turns = self.rotation != other.rotation;
        let rotation =
            if turns { self.rotation.slerp(other.rotation, fraction as f32).normalize() } else { self.rotation };
        Self { position: self.position.offset_by(moved * fraction), rotation }
    }
}

/// In metres, or infinite if it is too far to tell.
pub(crate) fn distance(a: WorldPos, b: WorldPos) -> f64 {
    a.offset_from(b).map_or(f64::INFINITY, DVec3::length)
}

/// The body that carries a character after a move, given the one before. It stays the same through a jump.
pub(crate) fn carrier_after(world: &World, state: &CharacterState, before: Option<Entity>) -> Option<Entity> {
    let moves =
        |body: &Entity| world.get::<PhysicsBody>(*body).is_some_and(|it| it.body_type != PhysicsBodyType::Static);
    let steady = |body: &Entity| world.get::<Velocity>(*body).is_none_or(|it| it.angular.length() < STEADY);
    match state.footing {
        Some(Footing::Body(body)) => Some(body).filter(moves),
        Some(_) => None,
        None => before.filter(moves).filter(steady),
    }
}

/// What a character's next move starts from, in the world's frame or in a body's. Its rotation is always the world's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stance {
    pub position: WorldPos,
    pub rotation: Quat,
    pub state: CharacterState,
}

impl Stance {
    /// Any entity with a position has one.
    pub fn of(world: &World, entity: Entity) -> Option<Self> {
        let Placement { position, rotation } = Placement::of(world, entity)?;
        Some(Self { position, rotation, state: world.get(entity).copied().unwrap_or_default() })
    }

    /// Finer than a millimetre.
    pub fn offset_from(mut self, origin: WorldPos) -> DVec3 {
        self.position.offset_from(origin).unwrap_or(DVec3::INFINITY) + self.state.remainder_mut().as_dvec3()
    }

    fn moved(mut self, from: WorldPos, turn: Quat, to: WorldPos) -> Self {
        let offset = turn.as_dquat().normalize() * self.offset_from(from);
        self.position = to.offset_by(offset);
        *self.state.remainder_mut() = (offset - self.position.offset_from(to).unwrap_or(offset)).as_vec3();
        self.state.momentum = turn * self.state.momentum;
        self
    }

    pub fn into_frame(self, frame: Placement) -> Self {
        self.moved(frame.position, frame.rotation.conjugate(), WorldPos::ZERO)
    }

    pub fn out_of_frame(self, frame: Placement) -> Self {
        self.moved(WorldPos::ZERO, frame.rotation, frame.position)
    }

    pub fn to_wire(mut self, carrier: Option<u32>, held: bool) -> OwnState {
        OwnState {
            carrier,
            position: self.position,
            remainder: (*self.state.remainder_mut() * REMAINDER_STEPS).round().to_array().map(|steps| steps as i8),
            rotation: (self.rotation != Quat::IDENTITY).then(|| motion::parameters(self.rotation).to_array()),
            grounded: self.state.grounded,
            held,
            asleep: false,
            vertical_speed: Some(self.state.vertical_speed).filter(|speed| *speed != 0.0),
            momentum: Some(self.state.momentum).filter(|momentum| *momentum != Vec3::ZERO),
        }
    }

    pub fn from_wire(own: &OwnState) -> Self {
        let mut state = CharacterState::default().with_grounded(own.grounded);
        (state.vertical_speed, state.momentum) = (own.vertical_speed.unwrap_or(0.0), own.momentum.unwrap_or_default());
        *state.remainder_mut() = Vec3::from(own.remainder.map(f32::from)) / REMAINDER_STEPS;
        let rotation = own.rotation.map_or(Quat::IDENTITY, |parameters| motion::turn(parameters.into()));
        Self { position: own.position, rotation, state }
    }
}

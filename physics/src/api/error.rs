//! What is said about a value that physics cannot use, and the checks that say it.

use esker_ecs::prelude::*;
use glam::{Quat, Vec3};

/// The highest speed of any body, in m/s. A faster [`Velocity`](crate::Velocity) is refused.
pub const MAX_SPEED: f32 = 400.0;
pub(crate) const MIN_MASS: f32 = 1e-6;
pub(crate) const MAX_MASS: f32 = 1e12;

/// What is wrong with a value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// It is NaN or infinite, or a position that lies outside the world.
    #[error("is not a finite number")]
    NotFinite,
    /// It, or its length if it is a vector, lies outside the inclusive range.
    #[error("is {value}, outside {min} to {max}")]
    OutOfRange {
        /// The value that was given.
        value: f32,
        /// The lowest value allowed.
        min: f32,
        /// The highest value allowed.
        max: f32,
    },
    /// The points of a convex hull enclose nothing.
    #[error("encloses no volume")]
    NoVolume,
    /// A chain of anchors shares one origin, and this one is so far from it that bodies near it move in steps of a
    /// millimetre or more. Nothing is refused.
    #[error("is {distance} m from its island's origin, past the 8,192 m within which positions are exact to 1 mm")]
    Imprecise {
        /// From the origin, in metres, along one axis.
        distance: f32,
    },
    /// It does not go with the rest of the entity; the text says why.
    #[error("{0}")]
    Mismatch(&'static str),
}

/// A refused value.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{field} {problem}")]
#[non_exhaustive]
pub struct InvalidValue {
    /// The type and the field, such as `PhysicsBody.mass`.
    pub field: &'static str,
    /// What is wrong with it.
    pub problem: Problem,
}

/// An entity holds a value that physics refused. It gets no body or joint, or keeps its last good one.
#[derive(Message, Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("entity {entity}: {field} {problem}")]
#[non_exhaustive]
pub struct PhysicsErrorEvent {
    /// The entity that holds the value.
    pub entity: Entity,
    /// The component and the field, such as `PhysicsBody.mass`.
    pub field: &'static str,
    /// What is wrong with it.
    pub problem: Problem,
}

pub(crate) type Checked<T = ()> = Result<T, InvalidValue>;

pub(crate) fn invalid<T>(field: &'static str, problem: Problem) -> Checked<T> {
    Err(InvalidValue { field, problem })
}

pub(crate) fn in_range(field: &'static str, value: f32, min: f32, max: f32) -> Checked<f32> {
    if !value.is_finite() {
        invalid(field, Problem::NotFinite)
    } else if value < min || value > max {
        invalid(field, Problem::OutOfRange { value, min, max })
    } else {
        Ok(value)
    }
}

pub(crate) fn no_longer_than(field: &'static str, vector: Vec3, max: f32) -> Checked<Vec3> {
    if !vector.is_finite() {
        return invalid(field, Problem::NotFinite);
    }
    in_range(field, vector.length().min(f32::MAX), 0.0, max).map(|_| vector)
}

/// Scales a direction of any length but zero to length one.
pub(crate) fn unit_vector(field: &'static str, vector: Vec3) -> Checked<Vec3> {
    match vector.try_normalize() {
        Some(unit) => Ok(unit),
        None if vector.is_finite() => invalid(field, Problem::Mismatch("has no direction")),
        None => invalid(field, Problem::NotFinite),
    }
}

/// Accepts the drift that repeated multiplication leaves, and keeps the bits of a unit quaternion.
pub(crate) fn unit_rotation(field: &'static str, rotation: Quat) -> Checked<Quat> {
    let length = in_range(field, rotation.length(), 0.5, 2.0)?;
    Ok(if (length - 1.0).abs() < 1e-6 { rotation } else { rotation / length })
}

/// Logs the refusal and tells the user's systems.
pub(crate) fn report(world: &mut World, entity: Entity, InvalidValue { field, problem }: InvalidValue) {
    let event = PhysicsErrorEvent { entity, field, problem };
    tracing::warn!("{event}");
    world.write_message(event);
}

//! How rays and convex shapes meet a grid of cells, worked out straight from its bitmask.
//!
//! A grid has any cell size, and is asked in its own frame, so it may have any pose. Terrain is one such grid. This
//! module uses parry alone: it knows nothing of Rapier or of the ECS.
//!
//! [`Cells`] says what fills each cell of one 32³ part of a grid. A [`GridShape`] adds what lies just beyond its faces,
//! and lists its solid as [`Patch`]es: merged boxes that know which of their faces are open. Contacts, casts and sweeps
//! all work on patches, and never give a normal that leaves through a covered face, so no seam can be felt. Rays walk
//! the cells themselves, across the parts of a [`Lattice`]. A [`VolumeShape`] is all the parts of a grid as one shape,
//! which can also be the one that moves.

mod cast;
mod cells;
mod collider;
mod contacts;
mod convex;
mod dispatcher;
mod displacement;
mod grid;
mod manifolds;
mod mask;
mod merge;
mod patch;
mod pieces;
mod ray;
mod solid;
mod sweep;
#[cfg(test)]
mod tests;
mod volume;

pub(crate) use cast::{cast_ray_at_convex, crossing};
pub(crate) use cells::{Cells, MaterialBoxes};
pub(crate) use collider::GridCollider;
pub(crate) use convex::core_point;
pub(crate) use dispatcher::Dispatcher;
pub(crate) use displacement::{Displaced, Immersed};
pub(crate) use grid::{Beyond, GridShape};
pub(crate) use mask::{any_within, bounds_of, reaches};
pub(crate) use ray::Lattice;
pub(crate) use solid::Solid;
pub(crate) use volume::{CellHit, PartChange, VolumeCollider, VolumeShape, sweep_volume, travel};

//! The public questions that physics answers: counts, casts, overlaps, contacts and outlines.

pub(crate) mod casts;
pub(crate) mod contacts;
pub(crate) mod movement;
pub(crate) mod outlines;
pub(crate) mod physics_world;
pub(crate) mod search;
mod soft;
pub(crate) mod unknown;
mod volumes;

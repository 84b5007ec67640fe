//! A chunk as Rapier sees it: its shape, how that is built, and how other shapes meet it.

mod boxes;
mod dispatcher;
mod hull;
mod shape;
mod solids;
mod sweep;

pub(crate) use dispatcher::Dispatcher;
pub(crate) use hull::Hull;
pub(crate) use shape::{CHUNK_BOX, ChunkShape};
pub(crate) use solids::{Rows, Solids, border, cells_in};

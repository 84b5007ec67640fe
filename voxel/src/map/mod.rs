//! The active map, and the files that it comes from.

// What the readers share is partly unused in a build that lacks one of them.
#![cfg_attr(not(all(feature = "vox", feature = "tiled")), allow(dead_code))]

mod canvas;
mod data;
mod error;
mod limits;
mod palette;
mod read;
#[cfg(feature = "tiled")]
mod tiled;
#[cfg(feature = "vox")]
mod vox;

pub use self::prelude::*;

pub(crate) mod prelude {
    pub use super::data::{MapData, Spawn, SpawnKind};
    pub use super::error::{MapFileError, MapFileErrorKind, MapPlace};
    pub use super::limits::MapLimits;
    pub use super::palette::Palette;
}

//! The active map, and the files that it comes from.

// What the readers share is partly unused in a build that lacks one of them.
#![cfg_attr(not(all(feature = "vox", feature = "tiled")), allow(dead_code))]

mod active;
mod canvas;
mod data;
mod error;
mod limits;
mod palette;
mod read;
#[cfg(feature = "tiled")]
mod tiled;
mod volume;
#[cfg(feature = "vox")]
mod vox;

pub(crate) use self::active::{MapStage, register_snapshot_types};
pub use self::prelude::*;
#[cfg(feature = "vox")]
#[doc(hidden)]
pub use self::vox::{VoxModel, VoxScene};

pub(crate) mod prelude {
    pub use crate::map::active::actors::{ACTOR_HEIGHT, MapSpawned, Npc, NpcIdCounter, Player};
    pub use crate::map::active::events::{
        LoadPrimaryMap, MapError, PrimaryMapLoaded, PrimaryMapUnloaded, ReloadPrimaryMap, UnloadPrimaryMap,
    };
    pub use crate::map::active::state::{ActiveMap, MapSettings, MapStatus, PrimaryMap};
    pub use crate::map::data::{MapData, Spawn, SpawnKind};
    pub use crate::map::error::{MapFileError, MapFileErrorKind, MapPlace};
    pub use crate::map::limits::MapLimits;
    pub use crate::map::palette::Palette;
}

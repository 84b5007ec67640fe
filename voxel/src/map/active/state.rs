//! The resources and markers that say which map is active.

use std::path::{Path, PathBuf};
use std::sync::Arc;
#[cfg(feature = "watch")]
use std::time::Duration;

use esker_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::events::LoadPrimaryMap;
use super::loader::Load;
use crate::map::read::FileStamp;
use crate::map::{MapData, MapLimits, Palette};

/// Whether a map is loading or active. It is for reading: requests change it.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum MapStatus {
    /// There is no map, and one may be loaded.
    #[default]
    Empty,
    /// A map is being read.
    Loading {
        /// Its file, or the name that it was given.
        path: PathBuf,
    },
    /// A map is in the world. It stays active while it reloads.
    Active {
        /// Its file, or the name that it was given.
        path: PathBuf,
    },
}

/// How maps are loaded.
#[derive(Resource, Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "watch"), derive(Default))]
#[non_exhaustive]
pub struct MapSettings {
    /// The most that a map may ask for.
    pub limits: MapLimits,
    /// Reads a file within the tick that follows the request, however long that takes, so that a
    /// run repeats exactly. By default a thread reads it while ticks go on.
    pub load_in_step: bool,
    /// Reloads the active map when its file, a tileset or a template is saved. Off by default.
    #[cfg(feature = "watch")]
    pub watch: bool,
    /// How long the files must lie still before a save counts as finished. The default is 100 ms.
    #[cfg(feature = "watch")]
    pub watch_delay: Duration,
}

impl MapSettings {
    crate::setters::setters!(limits: MapLimits, load_in_step: bool);
    #[cfg(feature = "watch")]
    crate::setters::setters!(watch: bool, watch_delay: Duration);
}

#[cfg(feature = "watch")]
impl Default for MapSettings {
    fn default() -> Self {
        Self {
            limits: MapLimits::default(),
            load_in_step: false,
            watch: false,
            watch_delay: Duration::from_millis(100),
        }
    }
}

/// Marks the root entity of the active map. The map's chunks are its children.
///
/// Despawning the root unloads the map.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PrimaryMap;

/// The active map as it was loaded, before any edit. The resource is there with no map too.
#[derive(Resource, Clone, Debug, Default)]
pub struct ActiveMap(pub(super) Option<Installed>);

#[derive(Clone, Debug)]
pub(super) struct Installed {
    pub root: Entity,
    pub request: LoadPrimaryMap,
    pub data: MapData,
    /// The world's palette from before the map replaced it.
    pub displaced_palette: Option<Palette>,
    /// The files as the latest read found them, whether or not it succeeded.
    pub stamps: Arc<[FileStamp]>,
    /// A hash of each file that `data` was read from.
    pub contents: Vec<Option<u64>>,
}

impl ActiveMap {
    /// The entity marked [`PrimaryMap`].
    pub fn root(&self) -> Option<Entity> {
        self.0.as_ref().map(|map| map.root)
    }

    /// The map's file, or the name that it was given.
    pub fn path(&self) -> Option<&Path> {
        self.0.as_ref().map(|map| map.request.path())
    }

    /// The request that loaded the map. Triggering a clone of it after an unload loads it again.
    pub fn request(&self) -> Option<&LoadPrimaryMap> {
        self.0.as_ref().map(|map| &map.request)
    }

    /// The map's content, at the coordinates that it has in the world.
    pub fn data(&self) -> Option<&MapData> {
        self.0.as_ref().map(|map| &map.data)
    }
}

/// The load or reload that is under way.
#[derive(Resource, Clone, Default)]
pub(super) struct PendingLoad(pub Option<Load>);

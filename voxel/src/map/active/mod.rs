//! The one active map: requests to load, reload and unload it, and its part of the tick.

pub(super) mod actors;
pub(super) mod events;
mod install;
mod loader;
mod requests;
pub(super) mod state;
#[cfg(feature = "watch")]
mod watch;

use esker_ecs::internal::SnapshotRegistry;
use esker_ecs::prelude::*;

use self::actors::{MapSpawned, Npc, NpcIdCounter, Player};
use self::state::{ActiveMap, MapSettings, MapStatus, PendingLoad, PrimaryMap};
use super::Palette;

/// The map's part of a tick. All that a snapshot needs is in the world, not here.
pub(crate) struct MapStage {
    #[cfg(feature = "watch")]
    watch: watch::Watch,
}

impl MapStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<ActiveMap>();
        world.init_resource::<MapSettings>();
        world.init_resource::<MapStatus>();
        world.init_resource::<NpcIdCounter>();
        world.init_resource::<Palette>();
        world.init_resource::<PendingLoad>();
        requests::add_observers(world);
        Self {
            #[cfg(feature = "watch")]
            watch: watch::Watch::default(),
        }
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        world.flush();
        requests::notice_lost_root(world);
        #[cfg(feature = "watch")]
        if self.watch.saw_a_save(world) {
            requests::reload_if_changed(world);
        }
        requests::finish_load(world);
    }
}

/// The active map's root, unless a user has despawned it or taken its marker.
fn active_root(world: &World) -> Option<Entity> {
    world.get_resource::<ActiveMap>()?.root().filter(|&root| world.get::<PrimaryMap>(root).is_some())
}

/// Lists the map's components and resources for snapshots.
pub(crate) fn register_snapshot_types(registry: &mut SnapshotRegistry) {
    registry.register_component::<MapSpawned>();
    registry.register_component::<Npc>();
    registry.register_component::<Player>();
    registry.register_component::<PrimaryMap>();
    registry.register_resource::<ActiveMap>();
    registry.register_resource::<MapSettings>();
    registry.register_resource::<MapStatus>();
    registry.register_resource::<NpcIdCounter>();
    registry.register_resource::<Palette>();
    registry.register_resource::<PendingLoad>();
}

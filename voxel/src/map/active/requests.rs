//! What each request does to the one slot for a map.

use esker_ecs::prelude::*;

use super::actors::despawn_map_spawned;
use super::events::*;
use super::install::{install, uninstall};
use super::loader::{Load, Outcome};
use super::state::{ActiveMap, MapSettings, MapStatus, PendingLoad};
use crate::map::error::printable_path;

/// Each request becomes a command, so that they take effect in the order in which they were made.
pub(super) fn add_observers(world: &mut World) {
    world.add_observer(|request: On<LoadPrimaryMap>, mut commands: Commands| {
        let request = request.event().clone();
        commands.queue(move |world: &mut World| load(world, request));
    });
    world.add_observer(|_: On<ReloadPrimaryMap>, mut commands: Commands| commands.queue(reload));
    world.add_observer(|_: On<UnloadPrimaryMap>, mut commands: Commands| commands.queue(unload));
}

/// The request behind the map that is active or loading.
fn occupant(world: &World) -> Option<&LoadPrimaryMap> {
    let active = world.resource::<ActiveMap>().0.as_ref().map(|map| &map.request);
    active.or_else(|| world.resource::<PendingLoad>().0.as_ref().map(|load| &load.request))
}

fn load(world: &mut World, request: LoadPrimaryMap) {
    notice_lost_root(world);
    let path = request.path().to_owned();
    if let Some(active_path) = occupant(world).map(|occupant| occupant.path().to_owned()) {
        return fail(world, MapError::DuplicateMapAttempted { requested_path: path, active_path });
    }
    world.insert_resource(MapStatus::Loading { path });
    start(world, request, false);
}

/// A read that is under way starts again, since the file may have changed under it.
fn reload(world: &mut World) {
    notice_lost_root(world);
    match occupant(world).cloned() {
        Some(request) => start(world, request, false),
        None => tracing::warn!("there is no map to reload"),
    }
}

/// Reads the map's files again, and reloads it if their bytes differ or somebody has asked for a reload.
#[cfg(feature = "watch")]
pub(super) fn reload_if_changed(world: &mut World) {
    let asked = world.resource::<PendingLoad>().0.as_ref().is_some_and(|load| !load.only_if_changed);
    if let Some(request) = occupant(world).cloned() {
        start(world, request, !asked);
    }
}

fn start(world: &mut World, request: LoadPrimaryMap, only_if_changed: bool) {
    let load = Load::start(request, only_if_changed, world.resource::<MapSettings>());
    world.resource_mut::<PendingLoad>().0 = Some(load);
}

fn unload(world: &mut World) {
    world.resource_mut::<PendingLoad>().0 = None;
    world.resource_mut::<MapStatus>().set_if_neq(MapStatus::Empty);
    let unloaded = uninstall(world);
    despawn_map_spawned(world);
    if let Some(path) = unloaded {
        tracing::info!("unloaded the map {}", printable_path(&path));
        announce(world, PrimaryMapUnloaded { path });
    }
}

/// Finishes the unload that a user began by despawning the root.
pub(super) fn notice_lost_root(world: &mut World) {
    if world.resource::<ActiveMap>().root().is_some() && super::active_root(world).is_none() {
        unload(world);
    }
}

pub(super) fn finish_load(world: &mut World) {
    let Some(load) = &world.resource::<PendingLoad>().0 else {
        return;
    };
    let Some(Outcome { result, stamps }) = load.poll(world.resource::<MapSettings>().load_in_step) else {
        return;
    };
    let (request, only_if_changed) = (load.request.clone(), load.only_if_changed);
    world.resource_mut::<PendingLoad>().0 = None;
    if let Some(map) = &mut world.resource_mut::<ActiveMap>().bypass_change_detection().0 {
        map.stamps = stamps.clone();
        if only_if_changed
            && result.is_ok()
            && stamps.iter().map(|stamp| stamp.content).eq(map.contents.iter().copied())
        {
            return;
        }
    }

    let path = request.path().to_owned();
    let reloaded = world.resource::<ActiveMap>().root().is_some();
    match result {
        Ok(data) => {
            let name = printable_path(&path);
            data.warnings().iter().for_each(|warning| tracing::warn!("{name}: {warning}"));
            let (done, count) = (if reloaded { "reloaded" } else { "loaded" }, data.chunks().len());
            tracing::info!("{done} the map {name}: {count} {}", if count == 1 { "chunk" } else { "chunks" });
            let root = install(world, request, data, stamps);
            world.resource_mut::<MapStatus>().set_if_neq(MapStatus::Active { path: path.clone() });
            announce(world, PrimaryMapLoaded { root, path, reloaded });
        }
        Err(error) => {
            if !reloaded {
                world.insert_resource(MapStatus::Empty);
            }
            fail(world, error);
        }
    }
}

fn fail(world: &mut World, error: MapError) {
    tracing::warn!("{error}");
    announce(world, error);
}

/// The slot is consistent by now, so observers may make requests of their own.
fn announce(world: &mut World, event: impl Event) {
    world.trigger(event);
}

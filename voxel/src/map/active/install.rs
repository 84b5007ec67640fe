//! Puts a map's data into the world, over an earlier version of it or not, and takes it out again.

use std::path::PathBuf;
use std::sync::Arc;

use esker_ecs::prelude::*;

use super::actors::{despawn_map_spawned, spawn_actor};
use super::events::LoadPrimaryMap;
use super::state::{ActiveMap, Installed, PrimaryMap};
use crate::grid::{ChunkCoord, ChunkVoxelData};
use crate::map::error::printable_path;
use crate::map::read::FileStamp;
use crate::map::{MapData, Palette};
use crate::world::ChunkIndex;
use crate::world::lifecycle::{rebase_map, spawn_map_chunk};

/// Makes `data` the active map, and gives its root.
pub(super) fn install(world: &mut World, request: LoadPrimaryMap, data: MapData, stamps: Arc<[FileStamp]>) -> Entity {
    let root = match release(world) {
        Some(earlier) => {
            despawn_map_spawned(world);
            despawn_leftovers(world, earlier.root, &data);
            earlier.root
        }
        None => world.spawn(PrimaryMap).id(),
    };

    let mut displaced = 0;
    for (&coord, voxels) in data.chunks() {
        let own = world
            .resource::<ChunkIndex>()
            .get(coord)
            .filter(|&chunk| world.get::<ChildOf>(chunk).is_some_and(|of| of.parent() == root));
        // Writing in place makes it an edit, which costs meshes and colliders only what differs.
        match own.and_then(|chunk| world.get_mut::<ChunkVoxelData>(chunk)) {
            Some(mut loaded) => {
                loaded.set_if_neq(voxels.clone());
            }
            None => displaced += usize::from(spawn_map_chunk(world, coord, voxels.clone(), root)),
        }
    }
    rebase_map(world, root, data.chunks());
    if displaced > 0 {
        tracing::warn!(
            "the map {} replaces {displaced} of the chunks that were loaded",
            printable_path(request.path())
        );
    }
    data.spawns().iter().for_each(|spawn| spawn_actor(world, spawn));

    // A map with no colours of its own leaves the user's palette in force.
    let displaced_palette = (*data.palette() != Palette::default())
        .then(|| std::mem::replace(&mut *world.resource_mut::<Palette>(), data.palette().clone()));
    let contents = stamps.iter().map(|stamp| stamp.content).collect();
    world.resource_mut::<ActiveMap>().0 = Some(Installed { root, request, data, displaced_palette, stamps, contents });
    root
}

/// Despawns the active map's root with its descendants, and gives its path.
pub(super) fn uninstall(world: &mut World) -> Option<PathBuf> {
    let map = release(world)?;
    if world.get_entity(map.root).is_ok() {
        world.despawn(map.root);
    }
    Some(map.request.path().to_owned())
}

/// Empties the slot and gives the world its palette back. The entities stay.
fn release(world: &mut World) -> Option<Installed> {
    world.resource::<ActiveMap>().root()?;
    let mut map = world.resource_mut::<ActiveMap>().0.take()?;
    if let Some(palette) = map.displaced_palette.take() {
        world.insert_resource(palette);
    }
    Some(map)
}

/// Despawns each child of the root that is not a chunk of `data`.
fn despawn_leftovers(world: &mut World, root: Entity, data: &MapData) {
    let stays = |child| world.get::<ChunkCoord>(child).is_some_and(|coord| data.chunks().contains_key(coord));
    let children = world.get::<Children>(root).into_iter().flat_map(|children| children.iter());
    let leftovers: Vec<Entity> = children.filter(|&child| !stays(child)).collect();
    for child in leftovers {
        world.despawn(child);
    }
}

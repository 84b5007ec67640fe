//! The terrain that a save's edits are relative to: telling whether it is the same, and getting it ready.

use std::path::{Path, PathBuf};

use esker_ecs::prelude::*;
use esker_voxel::internal::edited_chunks;
use esker_voxel::{ActiveMap, MapData, MapSettings, MapStatus, Streaming, VoxelEdits};

use super::SaveError;
use super::format::{Header, MapIdentity};
use crate::simulation::Simulation;

/// The active map and the streaming source.
pub(super) struct Ground {
    map: Option<(PathBuf, MapData)>,
    pub source: Option<String>,
    former_source: Option<String>,
}

impl Ground {
    pub fn of(world: &World) -> Self {
        let active = world.resource::<ActiveMap>();
        Self {
            map: active.path().zip(active.data()).map(|(path, data)| (path.to_owned(), data.clone())),
            source: world.resource::<Streaming>().source().map(|source| source.identity()),
            former_source: world.resource::<Streaming>().source().map(|source| source.former_identity()),
        }
    }

    /// The first call for a map reads every voxel.
    pub fn map(&self) -> Option<MapIdentity> {
        let (path, data) = self.map.as_ref()?;
        Some(MapIdentity { path: path.to_string_lossy().into_owned(), hash: data.content_hash() })
    }

    pub fn check(&self, saved: &Header, dir: &Path) -> Result<(), SaveError> {
        let map = self.map();
        // The first release read some Tiled files differently, and its saves know the map by that reading.
        let hashes = [map.as_ref().map(|map| map.hash), self.map.as_ref().map(|(_, data)| data.former_hash())];
        let [saved, current] = if !hashes.contains(&saved.map.as_ref().map(|map| map.hash)) {
            let describe = |map: &MapIdentity| format!("the map {:?} (content {:016x})", map.path, map.hash);
            [&saved.map, &map].map(|map| map.as_ref().map_or("no map".to_owned(), describe))
        } else if saved.source != self.source && saved.source != self.former_source {
            let describe = |source: &String| format!("the streaming source {source:?}");
            [&saved.source, &self.source]
                .map(|source| source.as_ref().map_or("no streaming source".to_owned(), describe))
        } else {
            return Ok(());
        };
        Err(SaveError::DifferentMap { dir: dir.to_owned(), saved, current })
    }
}

/// Waits for the map that has been requested, if any. Queued edits stay queued.
pub(in crate::state) fn finish_loading_map(sim: &mut Simulation) -> Result<(), SaveError> {
    sim.world.flush();
    let MapStatus::Loading { path } = sim.world.resource::<MapStatus>().clone() else { return Ok(()) };
    let in_step = std::mem::replace(&mut sim.world.resource_mut::<MapSettings>().load_in_step, true);
    let queued = std::mem::take(&mut *sim.world.resource_mut::<VoxelEdits>());
    update_without_streaming(sim);
    sim.world.insert_resource(queued);
    sim.world.resource_mut::<MapSettings>().load_in_step = in_step;
    match sim.world.resource::<MapStatus>() {
        MapStatus::Active { .. } => Ok(()),
        _ => Err(SaveError::MapNotLoaded { map: path }),
    }
}

/// Returns the terrain to what the map and the source have, and empties the queue.
pub(super) fn discard_edits(sim: &mut Simulation) {
    let keeps_edits = sim.voxels.get_mut().keeps_edits(&mut sim.world);
    let edited = edited_chunks(&sim.world);
    let mut undo = VoxelEdits::default();
    let map = sim.world.resource::<ActiveMap>().data();
    for coord in &edited {
        match map.and_then(|map| map.chunks().get(coord)) {
            Some(original) => undo.insert_chunk(*coord, original.clone()),
            None => undo.unload_chunk(*coord),
        }
    }
    sim.world.insert_resource(undo);
    if keeps_edits || !edited.is_empty() {
        sim.world.resource_mut::<Streaming>().discard_edits();
        update_without_streaming(sim);
    }
}

fn update_without_streaming(sim: &mut Simulation) {
    let budget = sim.world.resource::<Streaming>().budget();
    sim.world.resource_mut::<Streaming>().set_budget(0);
    sim.voxels.get_mut().update_terrain(&mut sim.world);
    sim.world.resource_mut::<Streaming>().set_budget(budget);
}

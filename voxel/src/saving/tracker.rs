//! Which records a save has yet to write.

use std::collections::BTreeSet;

use esker_ecs::prelude::*;

use super::record::{SavedChunk, all_records, record_at};
use crate::grid::ChunkCoord;
use crate::world::{ChangeList, Entry, Reader};

/// The places whose record may not be what the save has. It is `None` until a save first asks.
///
/// A file is not rolled back, so this is in no snapshot.
#[derive(Default)]
pub(crate) struct SaveTracker(Option<BTreeSet<ChunkCoord>>);

impl SaveTracker {
    /// Reads the list of changes, so that the list need not wait for the next save.
    pub(crate) fn collect(&mut self, world: &mut World) {
        if let Some(unsaved) = &mut self.0 {
            world.resource_mut::<ChangeList>().read(Reader::Saves, |entry| {
                if let Entry::Divergence(coord) = entry {
                    unsaved.insert(*coord);
                }
            });
        }
    }

    pub(crate) fn drain(&mut self, world: &mut World) -> Vec<(ChunkCoord, Option<SavedChunk>)> {
        self.collect(world);
        match self.reset(world, Some(BTreeSet::new())) {
            Some(unsaved) => unsaved.into_iter().map(|coord| (coord, record_at(world, coord))).collect(),
            None => all_records(world).into_iter().map(|(coord, saved)| (coord, Some(saved))).collect(),
        }
    }

    pub(crate) fn stop(&mut self, world: &mut World) {
        self.reset(world, None);
    }

    /// Puts `records` into the world, calls `settle`, and counts those places as saved.
    pub(crate) fn load(
        &mut self,
        world: &mut World,
        records: impl IntoIterator<Item = (ChunkCoord, SavedChunk)>,
        settle: impl FnOnce(&mut World),
    ) {
        if self.0.is_none() {
            self.reset(world, Some(all_records(world).into_keys().collect()));
        }
        let mut loaded = Vec::new();
        for (coord, saved) in records {
            super::record::load_record(world, coord, saved);
            loaded.push(coord);
        }
        settle(world);
        self.collect(world);
        if let Some(unsaved) = &mut self.0 {
            loaded.iter().for_each(|coord| _ = unsaved.remove(coord));
        }
    }

    /// Runs `restore`, and leaves the next save to write what it changed.
    pub(crate) fn across_restore(&mut self, world: &mut World, restore: impl FnOnce(&mut World)) {
        self.collect(world);
        let before = self.0.is_some().then(|| all_records(world));
        restore(world);
        world.resource_mut::<ChangeList>().set_following(Reader::Saves, self.0.is_some());
        if let Some((unsaved, before)) = self.0.as_mut().zip(before) {
            let after = all_records(world);
            let coords = before.keys().chain(after.keys());
            unsaved.extend(coords.filter(|coord| before.get(coord) != after.get(coord)));
        }
    }

    /// Counts from `unsaved` and from now, and returns what was unsaved.
    fn reset(&mut self, world: &mut World, unsaved: Option<BTreeSet<ChunkCoord>>) -> Option<BTreeSet<ChunkCoord>> {
        world.resource_mut::<ChangeList>().set_following(Reader::Saves, unsaved.is_some());
        std::mem::replace(&mut self.0, unsaved)
    }
}

//! The client's chunks: what the server has sent, with the player's own edits on top until the server has had its say.

use std::collections::VecDeque;

use ahash::AHashMap;
use esker_physics::blocks::BlockEdit;
use esker_physics::prelude::*;

use super::memory::{Memory, voxel_cost};
use crate::error::{Heard, malformed};
use crate::wire::voxels::Voxels;

/// A source that has everything and is never asked, so that what has not arrived is pending.
struct Unsent;

impl ChunkSource for Unsent {
    fn load(&self, _: ChunkCoord) -> Result<ChunkVoxelData, SourceError> {
        Err("a client's chunks come from its server".into())
    }

    fn identity(&self) -> String {
        "a server".into()
    }
}

pub(super) fn make_all_pending(world: &mut World) {
    let mut streaming = world.resource_mut::<Streaming>();
    streaming.set_source(Unsent);
    streaming.set_in_step(true);
    streaming.set_budget(0);
}

struct Chunk {
    entity: Entity,
    /// As the server has them.
    voxels: ChunkVoxelData,
}

struct Guess {
    tick: u64,
    edit: BlockEdit,
    chunks: Vec<ChunkCoord>,
}

pub(super) struct Ground {
    /// The parent of every chunk. Streaming leaves alone those that have one.
    root: Entity,
    chunks: AHashMap<ChunkCoord, Chunk>,
    guesses: VecDeque<Guess>,
}

impl Ground {
    pub fn new(world: &mut World) -> Self {
        Self { root: world.spawn_empty().id(), chunks: AHashMap::new(), guesses: VecDeque::new() }
    }

    pub fn clear(self, world: &mut World) {
        world.despawn(self.root);
    }

    /// A chunk, as the server sent it.
    pub fn sent(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.chunks.get(&coord).map(|chunk| &chunk.voxels)
    }

    /// Takes back the player's edits, and keeps so many of the chunks. Gives each of those with the hash of its content.
    pub fn pack(&mut self, world: &mut World, most: usize) -> Vec<(ChunkCoord, [u8; 8])> {
        let guessed = Vec::from_iter(self.guesses.drain(..).flat_map(|guess| guess.chunks));
        guessed.into_iter().for_each(|coord| self.show(world, coord));
        // Those that are costly to send again come first.
        let mut coords =
            Vec::from_iter(self.chunks.iter().map(|(coord, it)| (it.voxels.as_uniform().is_some(), *coord)));
        coords.sort_unstable();
        for (_, coord) in coords.split_off(most.min(coords.len())) {
            self.chunks.remove(&coord).into_iter().for_each(|chunk| _ = world.despawn(chunk.entity));
        }
        coords.into_iter().map(|(_, coord)| (coord, self.chunks[&coord].voxels.content_hash().to_le_bytes())).collect()
    }

    pub fn cost(&self) -> usize {
        self.chunks.values().map(|chunk| voxel_cost(&chunk.voxels)).sum()
    }

    pub fn put(&mut self, world: &mut World, memory: &mut Memory, coord: ChunkCoord, update: Voxels) -> Heard {
        if !coord.is_valid() {
            return Err(malformed("a chunk is past the edge of the world"));
        }
        let before = self.chunks.get(&coord);
        let voxels = update.apply(before.map(|chunk| &chunk.voxels))?;
        memory.replace(before.map_or(0, |chunk| voxel_cost(&chunk.voxels)), voxel_cost(&voxels))?;
        let entity = before.map_or(Entity::PLACEHOLDER, |chunk| chunk.entity);
        self.chunks.insert(coord, Chunk { entity, voxels });
        self.show(world, coord);
        Ok(())
    }

    pub fn forget(&mut self, world: &mut World, memory: &mut Memory, coord: ChunkCoord) {
        if let Some(chunk) = self.chunks.remove(&coord) {
            memory.free(voxel_cost(&chunk.voxels));
            world.despawn(chunk.entity);
        }
    }

    /// Shows one of the player's own edits. Tells whether it changed anything.
    pub fn guess(&mut self, world: &mut World, tick: u64, edit: BlockEdit) -> bool {
        let mut chunks = edit.chunks(world.resource::<VoxelSettings>().max_edit_chunks);
        chunks.retain(|coord| {
            let shown = self.chunks.get(coord).and_then(|chunk| world.get_mut::<ChunkVoxelData>(chunk.entity));
            shown.is_some_and(|mut shown| edit.apply_to(*coord, &mut shown))
        });
        let changed = !chunks.is_empty();
        self.guesses.extend(changed.then_some(Guess { tick, edit, chunks }));
        changed
    }

    /// Drops the oldest guess if it is from `tick` or before, and tells whether the server's voxels bear it out.
    pub fn settle(&mut self, world: &mut World, tick: u64) -> Option<bool> {
        let Guess { edit, chunks, .. } = self.guesses.pop_front_if(|guess| guess.tick <= tick)?;
        chunks.iter().for_each(|coord| self.show(world, *coord));
        let lacks =
            |coord| self.chunks.get(coord).is_some_and(|chunk| edit.apply_to(*coord, &mut chunk.voxels.clone()));
        Some(!chunks.iter().any(lacks))
    }

    fn show(&mut self, world: &mut World, coord: ChunkCoord) {
        let Some(chunk) = self.chunks.get_mut(&coord) else { return };
        let mut voxels = chunk.voxels.clone();
        for guess in self.guesses.iter().filter(|guess| guess.chunks.contains(&coord)) {
            guess.edit.apply_to(coord, &mut voxels);
        }
        if let Some(mut shown) = world.get_mut::<ChunkVoxelData>(chunk.entity) {
            shown.set_if_neq(voxels);
        } else {
            if !world.contains(self.root) {
                self.root = world.spawn_empty().id();
            }
            chunk.entity = world.spawn((coord, voxels, ChildOf(self.root))).id();
        }
    }
}

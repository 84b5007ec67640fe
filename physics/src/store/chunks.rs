//! Puts chunks' colliders into islands, and swaps what they hold.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::ChunkCoord;
use rapier3d::prelude::{ActiveHooks, Collider, SharedShape};

use super::island::tag;
use super::{Id, IslandId, Key, Object, Place, Store, collider_builder, offset};
use crate::Surface;
use crate::terrain::{ChunkShape, Hull};

/// A hook stops Rapier from reusing a pair's contacts, so chunks have one only while some material needs it.
fn hooks(surfaces: bool) -> ActiveHooks {
    if surfaces { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() }
}

impl Store {
    pub fn hull(&self, id: Id) -> Option<&Arc<Hull>> {
        match &self.objects[id].place {
            Place::Chunk { hull, .. } => Some(hull),
            _ => None,
        }
    }

    pub fn add_chunk(
        &mut self,
        owner: Entity,
        chunk: ChunkCoord,
        island: IslandId,
        hull: Arc<Hull>,
        surfaces: bool,
    ) -> Key {
        let key = self.objects.insert(Object::new(owner));
        let shape = SharedShape::new(ChunkShape::new(hull.clone()));
        let collider =
            collider_builder(shape, Surface::TERRAIN).active_hooks(hooks(surfaces)).user_data(tag(key.id, owner));
        self.put_chunk(key.id, chunk, island, collider.build(), hull);
        key
    }

    /// Gives the chunk's collider new contents, and so a new key.
    pub fn swap_hull(&mut self, id: Id, new: Arc<Hull>) -> Key {
        if let Place::Chunk { island, collider, hull } = &mut self.objects[id].place {
            self.islands[island].chunk_shape(*collider).swap(new.clone());
            *hull = new;
        }
        self.objects.renew(id)
    }

    pub fn move_chunk(&mut self, id: Id, chunk: ChunkCoord, to: IslandId) {
        if self.island_of(id) != Some(to) {
            let (collider, hull) = self.take_chunk(id);
            self.put_chunk(id, chunk, to, collider, hull);
        }
    }

    pub fn use_surfaces(&mut self, surfaces: bool) {
        for island in self.islands.values_mut() {
            let chunks = island.colliders.iter().filter(|(_, collider)| collider.parent().is_none());
            let stale = chunks.filter(|(_, collider)| collider.active_hooks() != hooks(surfaces));
            for handle in stale.map(|(handle, _)| handle).collect::<Vec<_>>() {
                island.colliders[handle].set_active_hooks(hooks(surfaces));
            }
        }
    }

    fn put_chunk(&mut self, id: Id, chunk: ChunkCoord, island: IslandId, mut collider: Collider, hull: Arc<Hull>) {
        let world = self.disturb_island(island);
        collider.set_translation(offset(chunk.corner(), world.origin));
        let collider = world.insert_collider(collider);
        self.objects[id].place = Place::Chunk { island, collider, hull };
    }

    pub(super) fn take_chunk(&mut self, id: Id) -> (Collider, Arc<Hull>) {
        self.park_neighbours(id);
        match std::mem::replace(&mut self.objects[id].place, Place::Nowhere) {
            Place::Chunk { island, collider, hull } => (self.disturb_island(island).remove_collider(collider), hull),
            _ => unreachable!("only a chunk is taken as one"),
        }
    }
}

//! Puts chunks' colliders into zones, and swaps what they hold.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::ChunkCoord;
use rapier3d::prelude::{ActiveHooks, SharedShape};

use super::surfaces::collider_builder;
use super::zone::tag;
use super::{Backend, Place, ZoneId};
use crate::api::materials::Surface;
use crate::arena::{Id, Key};
use crate::terrain::{ChunkShape, Hull};

/// A hook stops Rapier from reusing a pair's contacts, so chunks have one only while some material needs it.
fn hooks(surfaces: bool) -> ActiveHooks {
    if surfaces { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() }
}

impl Backend {
    pub fn hull(&self, id: Id) -> Option<&Arc<Hull>> {
        match self.objects[id].place() {
            Place::Chunk { hull, .. } => Some(hull),
            _ => None,
        }
    }

    pub fn add_chunk(
        &mut self,
        owner: Entity,
        chunk: ChunkCoord,
        zone: ZoneId,
        hull: Arc<Hull>,
        surfaces: bool,
    ) -> Key {
        let key = self.new_object(owner);
        let shape = SharedShape::new(ChunkShape::new(hull.clone()));
        let collider =
            collider_builder(shape, Surface::TERRAIN).active_hooks(hooks(surfaces)).user_data(tag(key.id, owner));
        self.put_chunk(key.id, chunk.corner(), zone, collider.build(), hull);
        key
    }

    pub fn move_chunk(&mut self, id: Id, chunk: ChunkCoord, to: ZoneId) {
        if self.zone_of(id) != Some(to) {
            let (collider, hull) = self.take_chunk(id);
            self.put_chunk(id, chunk.corner(), to, collider, hull);
        }
    }

    pub fn use_surfaces(&mut self, surfaces: bool) {
        for zone in self.zones.values_mut() {
            let chunks = zone.colliders.iter().filter(|(_, collider)| collider.parent().is_none());
            let stale = chunks.filter(|(_, collider)| collider.active_hooks() != hooks(surfaces));
            for handle in stale.map(|(handle, _)| handle).collect::<Vec<_>>() {
                zone.colliders[handle].set_active_hooks(hooks(surfaces));
            }
        }
    }

    /// A copy that shares the chunks' hulls, and reinstates them in the shapes that it shares with this backend.
    pub fn reinstated(&self) -> Self {
        for (_, object) in self.objects.iter() {
            if let Place::Chunk { zone, collider, hull } = object.place() {
                self.zone(*zone).chunk_shape(*collider).swap(hull.clone());
            }
        }
        self.clone()
    }
}

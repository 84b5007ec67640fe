//! Puts chunks' colliders into zones, and swaps what they hold.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::ChunkCoord;
use rapier3d::prelude::{ActiveHooks, Collider, SharedShape};

use super::surfaces::collider_builder;
use super::zone::tag;
use super::{Backend, Place, ZoneId};
use crate::api::materials::Surface;
use crate::arena::{Id, Key};
use crate::geometry::{GridCollider, GridShape};

/// A hook stops Rapier from reusing a pair's contacts, so chunks have one only while some material needs it.
fn hooks(surfaces: bool) -> ActiveHooks {
    if surfaces { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() }
}

/// Terrain is the one grid that belongs to no body.
pub(super) fn is_terrain(collider: &Collider) -> bool {
    collider.parent().is_none() && GridCollider::of(collider.shape()).is_some()
}

impl Backend {
    /// What its collider holds, if that is a grid.
    pub fn grid(&self, id: Id) -> Option<&Arc<GridShape>> {
        match self.objects[id].place() {
            Place::Chunk { grid, .. } => Some(grid),
            _ => None,
        }
    }

    /// Whether the object is a chunk's collider, rather than a body.
    pub fn is_terrain(&self, id: Id) -> bool {
        matches!(self.objects[id].place(), Place::Chunk { .. })
    }

    pub fn add_chunk(
        &mut self,
        owner: Entity,
        chunk: ChunkCoord,
        zone: ZoneId,
        grid: Arc<GridShape>,
        surfaces: bool,
    ) -> Key {
        let key = self.new_object(owner);
        let shape = SharedShape::new(GridCollider::new(grid.clone()));
        let collider =
            collider_builder(shape, Surface::TERRAIN).active_hooks(hooks(surfaces)).user_data(tag(key.id, owner));
        self.put_chunk(key.id, chunk.corner(), zone, collider.build(), grid);
        key
    }

    pub fn move_chunk(&mut self, id: Id, chunk: ChunkCoord, to: ZoneId) {
        if self.zone_of(id) != Some(to) {
            let (collider, grid) = self.take_chunk(id);
            self.put_chunk(id, chunk.corner(), to, collider, grid);
        }
    }

    pub fn use_surfaces(&mut self, surfaces: bool) {
        for zone in self.zones.values_mut() {
            let chunks = zone.colliders.iter().filter(|(_, collider)| is_terrain(collider));
            let stale = chunks.filter(|(_, collider)| collider.active_hooks() != hooks(surfaces));
            for handle in stale.map(|(handle, _)| handle).collect::<Vec<_>>() {
                zone.colliders[handle].set_active_hooks(hooks(surfaces));
            }
        }
    }

    /// A copy that shares the chunks' grids, and reinstates them in the shapes that it shares with this backend.
    pub fn reinstated(&self) -> Self {
        for (_, object) in self.objects.iter() {
            if let Place::Chunk { zone, collider, grid } = object.place() {
                self.zone(*zone).chunk_shape(*collider).swap(grid.clone());
            }
        }
        self.clone()
    }
}

//! Puts chunks' colliders into zones, and swaps what they hold.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::ChunkCoord;
use rapier3d::prelude::{ActiveHooks, Collider, SharedShape};
use smallvec::SmallVec;

use super::body_desc::interaction_groups;
use super::surfaces::collider_builder;
use super::zone::tag;
use super::{Backend, ChunkShape, Place, ZoneId};
use crate::api::materials::Surface;
use crate::api::options::CollisionGroups;
use crate::arena::{Id, Key};
use crate::geometry::{GridCollider, GridShape};

/// A hook stops Rapier from reusing a pair's contacts, so chunks have one only while some material needs it.
fn hooks(surfaces: bool) -> ActiveHooks {
    if surfaces { ActiveHooks::MODIFY_SOLVER_CONTACTS } else { ActiveHooks::empty() }
}

fn colliders(shape: &ChunkShape, tag: u128, surfaces: bool) -> SmallVec<[Collider; 1]> {
    let collider = |(groups, grid): &(CollisionGroups, Arc<GridShape>)| {
        let builder = collider_builder(SharedShape::new(GridCollider::new(grid.clone())), Surface::TERRAIN);
        builder.collision_groups(interaction_groups(*groups)).active_hooks(hooks(surfaces)).user_data(tag).build()
    };
    shape.iter().map(collider).collect()
}

/// Terrain is the one grid that belongs to no body.
pub(super) fn is_terrain(collider: &Collider) -> bool {
    collider.parent().is_none() && GridCollider::of(collider.shape()).is_some()
}

impl Backend {
    /// What its colliders hold, if it is a chunk.
    pub fn shape(&self, id: Id) -> Option<&ChunkShape> {
        match self.objects[id].place() {
            Place::Chunk { shape, .. } => Some(shape),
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
        shape: ChunkShape,
        surfaces: bool,
    ) -> Key {
        let key = self.new_object(owner);
        self.put_chunk(key.id, chunk.corner(), zone, colliders(&shape, tag(key.id, owner), surfaces), shape);
        key
    }

    /// Gives a chunk a new shape, and so a new key. Its colliders stay in Rapier unless their groups change.
    pub fn reshape_chunk(&mut self, id: Id, chunk: ChunkCoord, zone: ZoneId, shape: ChunkShape, surfaces: bool) -> Key {
        if self.shape(id).is_some_and(|old| !old.iter().map(|layer| layer.0).eq(shape.iter().map(|layer| layer.0))) {
            self.take_chunk(id);
            self.put_chunk(
                id,
                chunk.corner(),
                zone,
                colliders(&shape, tag(id, self.owner(id)), surfaces),
                shape.clone(),
            );
            self.contact_graph.doubt_all(id);
        }
        self.swap_shape(id, shape)
    }

    pub fn move_chunk(&mut self, id: Id, chunk: ChunkCoord, to: ZoneId) {
        if self.zone_of(id) != Some(to) {
            let (colliders, shape) = self.take_chunk(id);
            self.put_chunk(id, chunk.corner(), to, colliders, shape);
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

    /// A copy that shares the grids of chunks and static volumes, and reinstates them in the shapes that it shares with this backend.
    pub fn reinstated(&self, current: &Self) -> Self {
        for (id, object) in self.objects.unshared_with(&current.objects) {
            self.reinstate_voxels(id);
            if let Place::Chunk { zone, colliders, shape } = object.place() {
                for (collider, (_, grid)) in colliders.iter().zip(shape.iter()) {
                    self.zone(*zone).chunk_shape(*collider).swap(grid.clone());
                }
            }
        }
        self.clone()
    }
}

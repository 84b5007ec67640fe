//! Keeps what is known of frozen bodies, filed by place so that a zone finds those it reaches without looking at the rest.

use std::sync::Arc;

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::Vec3;
use imbl::OrdMap;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::place_index::{PlaceIndex, Slot, Tiles};
use super::{Motion, Recipe, offset};

/// Bodies whose bounds are within this many metres may rest on each other, so they freeze and thaw together.
pub(crate) const NEIGHBOUR_GAP: f32 = 0.1;

/// The last values of a frozen body that passed their checks.
#[derive(Clone)]
pub(crate) struct FrozenBody {
    pub motion: Motion,
    /// `None` if the entity has never been fit to be a body.
    pub recipe: Option<Arc<Recipe>>,
    pub activation_margin: f32,
}

impl FrozenBody {
    /// Round its solid colliders, in the frame at `origin`.
    pub fn solid_bounds(&self, origin: WorldPos) -> Option<Aabb> {
        let bounds = self.recipe.as_ref()?.desc.solid_bounds(self.motion.rotation)?;
        Some(bounds.translated(offset(self.motion.position, origin)))
    }
}

#[derive(Clone, Default)]
pub(crate) struct FrozenBodies {
    bodies: OrdMap<Entity, (FrozenBody, Slot)>,
    index: PlaceIndex<Entity>,
}

impl FrozenBodies {
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    pub fn get(&self, entity: Entity) -> Option<&FrozenBody> {
        self.bodies.get(&entity).map(|(body, _)| body)
    }

    /// Visits the bodies whose solid colliders or activation margin, in the frame at `origin`, may pass `test`.
    pub fn find(&self, origin: WorldPos, test: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(Entity, &FrozenBody)) {
        self.index.find(origin, test, |entity| visit(entity, &self.bodies[&entity].0));
    }

    pub(super) fn tiles(&self, origin: WorldPos, test: impl Fn(&Aabb) -> bool) -> Tiles<'_, Entity> {
        self.index.tiles(origin, test)
    }

    pub(super) fn insert(&mut self, entity: Entity, body: FrozenBody) {
        self.remove(entity);
        let (at, margin) =
            (body.motion.position, Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(body.activation_margin)));
        let slot = self.index.insert(entity, at, body.solid_bounds(at).map_or(margin, |solid| solid.merged(&margin)));
        self.bodies.insert(entity, (body, slot));
    }

    pub(super) fn remove(&mut self, entity: Entity) -> Option<FrozenBody> {
        let (body, slot) = self.bodies.remove(&entity)?;
        self.index.remove(slot);
        Some(body)
    }
}

//! The sources of gravity, filed by place, and the pull that they give each body.

use std::collections::BTreeMap;

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::math::Pose;
use smallvec::SmallVec;

use super::place_index::{PlaceIndex, Slot};
use super::{Backend, offset, place};
use crate::api::gravity::GravitySource;
use crate::arena::Id;

/// A source that passed its checks, and where it is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PlacedSource {
    pub source: GravitySource,
    pub position: WorldPos,
    pub rotation: Quat,
}

impl PlacedSource {
    fn bounds(&self) -> Aabb {
        self.source.bounds().transform_by(&Pose::from_parts(Vec3::ZERO, self.rotation))
    }

    fn pull_at(&self, at: WorldPos) -> Vec3 {
        self.rotation * self.source.pull_at(self.rotation.inverse() * offset(at, self.position))
    }
}

#[derive(Clone, Default)]
pub(super) struct Sources {
    placed: BTreeMap<Entity, (PlacedSource, Slot)>,
    index: PlaceIndex<Entity>,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.placed.is_empty()
    }

    /// The sum of their pulls, leaving out that of the entity `on`.
    pub fn pull_at(&self, at: WorldPos, on: Option<Entity>) -> Vec3 {
        let mut near: SmallVec<[Entity; 4]> = SmallVec::new();
        self.index.find(at, |bounds| bounds.contains_local_point(Vec3::ZERO), |source| near.push(source));
        near.sort_unstable();
        near.iter().filter(|source| Some(**source) != on).map(|source| self.placed[source].0.pull_at(at)).sum()
    }
}

impl Backend {
    pub fn source(&self, entity: Entity) -> Option<PlacedSource> {
        self.sources.placed.get(&entity).map(|(source, _)| *source)
    }

    /// Adds, moves or removes an entity's source, and wakes the sleepers whose pull changes.
    pub fn set_source(&mut self, entity: Entity, now: Option<PlacedSource>) {
        let before = self.source(entity);
        if before == now {
            return;
        }
        let sources = &mut self.sources;
        sources.placed.remove(&entity).into_iter().for_each(|(_, slot)| sources.index.remove(slot));
        if let Some(now) = now {
            sources.placed.insert(entity, (now, sources.index.insert(entity, now.position, now.bounds())));
        }
        let mut sleepers = Vec::new();
        for source in before.iter().chain(&now) {
            self.find_in(source.position, &source.bounds(), |part| {
                sleepers.extend((self.is_asleep(part.id) && part.owner() != entity).then_some(part.id));
            });
        }
        sleepers.sort_unstable();
        sleepers.dedup();
        self.examined += sleepers.len();
        for id in sleepers {
            let [old, new] = [before, now].map(|it| it.map_or(Vec3::ZERO, |it| it.pull_at(self.weighed_at(id, 0.0))));
            let falls = self.is_character(id) || self.body(id).is_some_and(|(_, body)| body.is_dynamic());
            if falls && (new - old) * self.recipe(id).params.gravity_scale != Vec3::ZERO {
                self.wake(id);
            }
        }
    }

    /// The world's gravity and that of every source but the entity's own.
    pub fn gravity_at(&self, at: WorldPos, on: Option<Entity>) -> Vec3 {
        self.gravity + self.sources.pull_at(at, on)
    }

    /// Where a body feels the sources, `lead` seconds from now. A volume's position may be far from its mass.
    fn weighed_at(&self, id: Id, lead: f32) -> WorldPos {
        let Some((origin, body)) = self.body(id) else { return self.position(id) };
        let center = if self.volume(id).is_some() { self.recipe(id).desc.center_of_mass() } else { Vec3::ZERO };
        place(origin, body.position() * center + body.linvel() * lead)
    }

    /// The gravity that a body feels, with its scale.
    pub(super) fn gravity_on(&self, id: Id) -> Vec3 {
        let gravity = match self.sources.is_empty() {
            true => self.gravity,
            false => self.gravity_at(self.weighed_at(id, 0.0), Some(self.owner(id))),
        };
        gravity * self.recipe(id).params.gravity_scale
    }

    /// The force of the sources on a dynamic body. Rapier itself applies the world's gravity.
    pub(super) fn attraction(&self, id: Id) -> Vec3 {
        let recipe = self.recipe(id);
        // The force lasts the whole step. Taken at this point of it, Rapier's substeps keep an orbit's energy.
        let lead = self.params.dt * (0.5 - 0.5 / self.params.num_solver_iterations as f32);
        let pull = self.sources.pull_at(self.weighed_at(id, lead), Some(self.owner(id)));
        pull * recipe.params.gravity_scale * recipe.desc.components().total_mass()
    }

    /// Loads each awake body with the pull of the sources that reach it.
    pub fn attract_bodies(&mut self) {
        if self.sources.is_empty() {
            return;
        }
        let mut reached = Vec::new();
        for (_, zone) in self.zones.busy().filter(|(_, zone)| zone.awake().next().is_some()) {
            let bodies = || zone.awake().map(|body| &zone.bodies[body]);
            let region = Aabb::from_points(bodies().map(|body| body.translation()))
                .loosened(self.top_travel() + self.coverage.widest());
            if self.sources.index.find_map(zone.origin, |bounds| bounds.intersects(&region), Some).is_some() {
                reached.extend(bodies().filter(|body| body.is_dynamic()).map(|body| super::id_in(body.user_data)));
            }
        }
        self.examined += reached.len();
        for id in reached {
            let force = self.attraction(id);
            if force != Vec3::ZERO {
                self.load(id, force, Vec3::ZERO);
            }
        }
    }
}

//! What a save holds in place of a component, so that a resumed body is the one that the next tick would have had.
//!
//! A save can come between a write and the tick that refuses it, or that wakes a body for it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use esker_ecs::prelude::*;
use esker_voxel::VoxelEdits;
use esker_voxel::internal::SavedEdits;

use super::changes::DirtyFlags;
use super::frozen::{last_good, stops};
use super::{Memory, describe};
use crate::api::body::ExtraColliders;
use crate::api::character::CharacterController;
use crate::api::gravity::{AlignWithGravity, GravitySource};
use crate::api::joint::Joint;
use crate::api::motion::{Rotation, Velocity};
use crate::api::options::{GravityScale, NeverSleep, Projectile, Sensor};
use crate::api::status::Sleeping;
use crate::backend::{Backend, BodyComponents, BodyParams, JointDesc};

/// For some entities and component types, another value or none.
#[derive(Default)]
pub(crate) struct Substitutes(BTreeMap<TypeId, BTreeMap<Entity, Option<Box<dyn Any>>>>);

impl Substitutes {
    pub fn get<'a, T: Component>(&'a self, world: &'a World, entity: Entity) -> Option<&'a T> {
        match self.0.get(&TypeId::of::<T>()).and_then(|values| values.get(&entity)) {
            Some(value) => value.as_ref()?.downcast_ref(),
            None => world.get(entity),
        }
    }

    /// Those that have a substitute of this type.
    #[cfg(feature = "save")]
    pub fn entities(&self, component: TypeId) -> impl Iterator<Item = Entity> {
        self.0.get(&component).into_iter().flat_map(|values| values.keys().copied())
    }

    fn set<T: Component>(&mut self, entity: Entity, value: Option<T>) {
        self.0.entry(TypeId::of::<T>()).or_default().insert(entity, value.map(|value| Box::new(value) as _));
    }

    pub(super) fn new(world: &World, backend: &Backend, memory: &Memory) -> Self {
        let mut substitutes = Self::default();
        let refused = memory.refused.iter().map(|entity| (*entity, DirtyFlags::empty()));
        for (entity, dirty) in refused.chain(memory.pending.bodies.iter().copied()) {
            substitutes.body(world, backend, entity, dirty, memory.refused.contains(&entity));
        }
        let written = memory.pending.joints.iter().filter(|(_, written)| *written).map(|(joint, _)| *joint);
        for entity in written.chain(memory.joints.refused()) {
            match world.get::<Joint>(entity).map(JointDesc::new) {
                Some(Ok(desc)) => {
                    let ends = desc.joint().bodies.into_iter();
                    ends.filter(|end| last_good(world, backend, *end).is_some())
                        .for_each(|end| substitutes.wake(world, end));
                }
                Some(Err(_)) => {
                    memory.joints.good(entity).into_iter().for_each(|good| substitutes.set(entity, Some(*good.joint())))
                }
                None => {}
            }
        }
        for &entity in &memory.pending.sources {
            if world.get::<GravitySource>(entity).is_some_and(|source| source.checked().is_err()) {
                backend.source(entity).into_iter().for_each(|good| substitutes.set(entity, Some(good.source)));
            }
        }
        let mut queued = BTreeMap::new();
        for (entity, edit) in world.resource::<VoxelEdits>().to_volumes() {
            let resumed = || world.get::<SavedEdits>(*entity).cloned().unwrap_or_default();
            queued.entry(*entity).or_insert_with(resumed).0.push(edit.clone());
        }
        queued.into_iter().for_each(|(entity, edits)| substitutes.set(entity, Some(edits)));
        substitutes
    }

    fn wake(&mut self, world: &World, entity: Entity) {
        if world.get::<Sleeping>(entity).is_some() {
            self.set::<Sleeping>(entity, None);
        }
    }

    fn body(&mut self, world: &World, backend: &Backend, entity: Entity, dirty: DirtyFlags, refused: bool) {
        let Some((motion, recipe)) =
            describe::asks_for_body(world, entity).then(|| last_good(world, backend, entity)).flatten()
        else {
            return;
        };
        if (refused || dirty.contains(DirtyFlags::DESC)) && describe::desc(world, entity).is_err() {
            let BodyComponents { body, extras, groups, sensor, character, vehicle, volume } = recipe.desc.components();
            volume.into_iter().for_each(|volume| self.set(entity, Some(volume.voxels().clone())));
            self.set(entity, Some(body.clone()));
            self.set(entity, (!extras.is_empty()).then(|| ExtraColliders(extras.to_vec())));
            self.set(entity, Some(groups));
            self.set(entity, vehicle.cloned());
            self.set(entity, sensor.then_some(Sensor));
            self.set(entity, character.then(|| world.get::<CharacterController>(entity).copied().unwrap_or_default()));
        }
        if describe::params(world, entity).is_err() {
            let BodyParams { damping, gravity_scale, locks, never_sleep, projectile, aligned, force, .. } =
                recipe.params;
            self.set(entity, Some(damping));
            self.set(entity, Some(GravityScale(gravity_scale)));
            self.set(entity, Some(locks));
            self.set(entity, never_sleep.then_some(NeverSleep));
            self.set(entity, projectile.then_some(Projectile));
            self.set(entity, Some(force));
            self.set(entity, aligned.then_some(AlignWithGravity));
        }
        if world.get::<esker_voxel::WorldPos>(entity).is_some_and(|at| !at.is_valid()) {
            self.set(entity, Some(motion.position));
        }
        if describe::rotation(world, entity).is_err() {
            self.set(entity, Some(Rotation(motion.rotation)));
        }
        if describe::velocity(world, entity).is_err() {
            self.set(entity, Some(motion.velocity));
        }
        if stops(world, entity, dirty) {
            self.set(entity, Some(Velocity::ZERO));
        } else if dirty.intersects(DirtyFlags::WAKING) {
            self.wake(world, entity);
        }
    }
}

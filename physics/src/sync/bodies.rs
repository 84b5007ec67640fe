//! Gives bodies to the entities that should have them, and passes on the user's writes.

use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;

use super::changes::DirtyFlags;
use super::{Tick, characters, describe, fluids, frozen, writeback};
use crate::api::character::CharacterController;
use crate::api::error::{Checked, report};
use crate::api::explosions::ImpactDamage;
use crate::api::handles::{ColliderHandle, RigidBodyHandle};
use crate::api::motion::ExternalImpulse;
use crate::api::status::{Sleeping, UncheckedSupport};
use crate::api::vehicle::VehicleControls;
use crate::arena::Id;
use crate::backend::{Backend, BodyDesc, BodyParams, BodyWrite};
use crate::scratch::recycle;

/// The entity's body, if both its handles are there and are its own.
pub(super) fn own_body(world: &World, backend: &Backend, entity: Entity) -> Option<Id> {
    let key = world.get::<RigidBodyHandle>(entity)?.0;
    let is_own = world.get(entity) == Some(&ColliderHandle(key)) && backend.owns(entity, key);
    (is_own && !backend.is_terrain(key.id)).then_some(key.id)
}

/// Creates or updates the body of each listed entity that is not frozen.
pub(super) fn apply(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.bodies);
    for &(entity, dirty) in &list {
        if tick.world.get::<WorldPos>(entity).is_none() {
            continue;
        }
        match tick.world.get::<RigidBodyHandle>(entity) {
            Some(handle) => update(tick, entity, handle.0.id, dirty),
            None => _ = accept(tick, entity, |tick| create(tick, entity, dirty)),
        }
        let has_mass = |controller: &CharacterController| controller.mass.is_some();
        tick.memory.characters_with_mass |= tick.world.get(entity).is_some_and(has_mass);
        if dirty.contains(DirtyFlags::STEERING) {
            accept(tick, entity, |tick| describe::steering(tick.world, entity));
            accept(tick, entity, |tick| describe::controls(tick.world, entity));
            accept(tick, entity, |tick| tick.world.get(entity).map_or(Ok(()), ImpactDamage::check));
        }
    }
    fluids::review(tick, list.iter().map(|(entity, _)| *entity));
    recycle(&mut list);
    list.extend(tick.revisit.drain(..).map(|entity| (entity, DirtyFlags::empty())));
    tick.memory.pending.bodies = list;
}

/// Runs a check, and reports it if it fails.
pub(super) fn accept<T>(tick: &mut Tick, entity: Entity, check: impl FnOnce(&mut Tick) -> Checked<T>) -> Option<T> {
    check(tick).inspect_err(|invalid| report(tick.world, entity, *invalid)).ok()
}

/// Checks a value that the user wrote, if they did.
fn written<T>(tick: &mut Tick, entity: Entity, dirty: bool, read: fn(&World, Entity) -> Checked<T>) -> Option<T> {
    dirty.then(|| accept(tick, entity, |tick| read(tick.world, entity))).flatten()
}

/// What the user wrote of a body's recipe, as far as it passes its checks.
pub(super) fn written_recipe(
    tick: &mut Tick,
    entity: Entity,
    dirty: DirtyFlags,
) -> (Option<BodyDesc>, Option<BodyParams>) {
    let (remade, retuned) = (dirty.contains(DirtyFlags::DESC), dirty.intersects(DirtyFlags::PARAMS | DirtyFlags::DESC));
    let (desc, params) =
        (written(tick, entity, remade, describe::desc), written(tick, entity, retuned, describe::params));
    if remade && desc.is_none() || retuned && params.is_none() {
        tick.memory.refused.insert(entity);
    }
    (desc, params)
}

fn create(tick: &mut Tick, entity: Entity, dirty: DirtyFlags) -> Checked {
    let world = &*tick.world;
    let thawed = tick.thawed.get(&entity).filter(|_| describe::asks_for_body(world, entity));
    let recipe = match thawed {
        Some(recipe) => recipe.clone(),
        None => Arc::new(describe::recipe(world, entity)?),
    };
    // A sleeper that comes back must still have its support. One that the user has put to sleep may hang anywhere.
    let check_support =
        world.get::<UncheckedSupport>(entity).is_some() || thawed.is_none() && !dirty.contains(DirtyFlags::SLEEP);
    let is_static = recipe.desc.is_static();
    let motion = describe::motion(world, entity)?;
    let struck = world.get::<ExternalImpulse>(entity).is_some_and(|impulse| *impulse != ExternalImpulse::default());
    let steered = world
        .get::<CharacterController>(entity)
        .is_some_and(|controller| controller.walk != Vec3::ZERO || controller.jump != 0.0)
        || world.get::<VehicleControls>(entity).is_some_and(|controls| controls.throttle != 0.0);
    let may_sleep = world.get::<Sleeping>(entity).is_some() && !struck && !steered;

    let key = tick.backend.create(entity, recipe, motion, may_sleep);
    tick.world.entity_mut(entity).insert((RigidBodyHandle(key), ColliderHandle(key)));
    if tick.backend.is_asleep(key.id) {
        tick.backend.settle_later(key.id, check_support);
    } else {
        tick.remove::<Sleeping>(entity);
    }
    tick.remove::<UncheckedSupport>(entity);
    if is_static {
        tick.backend.announce(key.id, dirty.contains(DirtyFlags::DESC));
    }
    if struck {
        accept(tick, entity, |tick| apply_impulse(tick, entity, key.id));
    }
    writeback::write_motion(tick, key.id);
    writeback::forget_previous_pose(tick, entity);
    Ok(())
}

fn update(tick: &mut Tick, entity: Entity, id: Id, dirty: DirtyFlags) {
    let marked_asleep = tick.world.get::<Sleeping>(entity).is_some();
    let sleep_written = dirty.contains(DirtyFlags::SLEEP);
    let (desc, params) = written_recipe(tick, entity, dirty);
    let write = BodyWrite {
        desc,
        params,
        position: written(tick, entity, dirty.contains(DirtyFlags::POSITION), describe::position),
        rotation: written(tick, entity, dirty.contains(DirtyFlags::ROTATION), describe::rotation),
        velocity: written(tick, entity, dirty.contains(DirtyFlags::VELOCITY), describe::velocity),
        wake: dirty.intersects(DirtyFlags::IMPULSE | DirtyFlags::STEERING | DirtyFlags::PARAMS)
            || sleep_written && !marked_asleep,
        force_sleep: frozen::stops(tick.world, entity, dirty),
        marked_asleep,
    };
    let teleported = tick.backend.write(id, write);
    if dirty.contains(DirtyFlags::IMPULSE) {
        accept(tick, entity, |tick| apply_impulse(tick, entity, id));
    }
    // This also puts back what was refused or removed.
    writeback::write_motion(tick, id);
    if teleported || dirty.is_empty() {
        writeback::forget_previous_pose(tick, entity);
    }
}

/// Applies the entity's impulse and uses it up, also if it is refused.
fn apply_impulse(tick: &mut Tick, entity: Entity, id: Id) -> Checked {
    let blow = tick.world.get_mut::<ExternalImpulse>(entity).map(|mut blow| std::mem::take(&mut *blow));
    match tick.backend.is_character(id) {
        true => characters::strike(tick, entity, id, blow.unwrap_or_default().impulse),
        false => tick.backend.apply_impulse(id, blow.unwrap_or_default()),
    }
}

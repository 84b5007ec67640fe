//! Gives bodies to the entities that should have them, takes them from the rest, and passes on the user's writes.

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use glam::Vec3;

use super::changes::DirtyFlags;
use super::{Tick, describe, writeback};
use crate::api::body::PhysicsBody;
use crate::api::character::CharacterController;
use crate::api::error::{Checked, report};
use crate::api::handles::{ColliderHandle, RigidBodyHandle};
use crate::api::motion::ExternalImpulse;
use crate::api::options::NeverSleep;
use crate::api::status::{Buried, Frozen, Held, Sleeping};
use crate::arena::Id;
use crate::backend::BodyWrite;
use crate::scratch::recycle;

/// The entity's body, if both its handles are there and are its own.
fn own_body(tick: &Tick, entity: Entity) -> Option<Id> {
    let key = tick.world.get::<RigidBodyHandle>(entity)?.0;
    (tick.world.get(entity) == Some(&ColliderHandle(key))
        && tick.backend.owns(entity, key)
        && !tick.backend.is_terrain(key.id))
    .then_some(key.id)
}

/// Takes the handles from each entity that should not have them, and freezes or thaws it.
pub(super) fn strip(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.bodies);
    for &(entity, dirty) in &list {
        tick.memory.joints.note_body(entity, &mut tick.memory.pending.joints);
        if tick.world.contains(entity) {
            strip_one(tick, entity, dirty);
        }
    }
    list.retain(|(entity, _)| {
        tick.world.get::<PhysicsBody>(*entity).is_some() && tick.world.get::<Frozen>(*entity).is_none()
    });
    tick.memory.pending.bodies = list;
}

fn strip_one(tick: &mut Tick, entity: Entity, dirty: DirtyFlags) {
    let own = own_body(tick, entity);
    let (Some(&at), Some(body)) = (tick.world.get::<WorldPos>(entity), describe::components(tick.world, entity)) else {
        if drop_handles(tick, entity) | tick.remove::<Frozen>(entity) {
            tick.remove::<Sleeping>(entity);
        }
        return;
    };
    let activation_margin = body.activation_margin();
    let frozen = tick.world.get::<Frozen>(entity).is_some();
    let at = match own {
        Some(id) if !at.is_valid() => tick.backend.position(id),
        _ => at,
    };
    let had_body = own.is_some() || !frozen && tick.world.get::<ColliderHandle>(entity).is_some();
    if !at.is_valid() || tick.backend.coverage().body_zone(at, activation_margin, had_body).is_some() {
        tick.remove::<Frozen>(entity);
        if own.is_none() {
            drop_handles(tick, entity);
        }
        return;
    }
    if let Some(id) = own {
        if !dirty.contains(DirtyFlags::POSITION) {
            tick.backend.prepare_freeze(id);
        }
        // A write or a blow in this same tick would have woken it.
        if !(dirty - DirtyFlags::SLEEP).is_empty() {
            tick.remove::<Sleeping>(entity);
        }
    }
    drop_handles(tick, entity);
    tick.put(entity, at);
    tick.world.entity_mut(entity).insert(Frozen { at });
    tick.backend.freeze(entity, at, activation_margin);
}

/// Returns whether it had any.
fn drop_handles(tick: &mut Tick, entity: Entity) -> bool {
    tick.remove::<Held>(entity);
    tick.remove::<Buried>(entity);
    tick.remove::<RigidBodyHandle>(entity) | tick.remove::<ColliderHandle>(entity)
}

/// Creates or updates the body of each entity that [`strip`] left.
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
        if dirty.contains(DirtyFlags::STEERING) {
            accept(tick, entity, |tick| describe::steering(tick.world, entity));
        }
    }
    recycle(&mut list);
    tick.memory.pending.bodies = list;
}

/// Runs a check, and reports it if it fails.
fn accept<T>(tick: &mut Tick, entity: Entity, check: impl FnOnce(&mut Tick) -> Checked<T>) -> Option<T> {
    check(tick).inspect_err(|invalid| report(tick.world, entity, *invalid)).ok()
}

/// Checks a value that the user wrote, if they did.
fn written<T>(tick: &mut Tick, entity: Entity, dirty: bool, read: fn(&World, Entity) -> Checked<T>) -> Option<T> {
    dirty.then(|| accept(tick, entity, |tick| read(tick.world, entity))).flatten()
}

fn create(tick: &mut Tick, entity: Entity, dirty: DirtyFlags) -> Checked {
    let world = &*tick.world;
    let (desc, params) = (describe::desc(world, entity)?, describe::params(world, entity)?);
    let motion = describe::motion(world, entity)?;
    let struck = world.get::<ExternalImpulse>(entity).is_some_and(|impulse| *impulse != ExternalImpulse::default());
    let steered = world
        .get::<CharacterController>(entity)
        .is_some_and(|controller| controller.walk != Vec3::ZERO || controller.jump != 0.0);
    let may_sleep = world.get::<Sleeping>(entity).is_some() && !struck && !steered;

    let key = tick.backend.create(entity, &desc, params, motion, may_sleep);
    tick.world.entity_mut(entity).insert((RigidBodyHandle(key), ColliderHandle(key)));
    if tick.backend.is_asleep(key.id) {
        // A sleeper that comes back must still have its support. One that the user has just made may hang anywhere.
        tick.backend.settle_later(key.id, !dirty.contains(DirtyFlags::SLEEP));
    } else {
        tick.remove::<Sleeping>(entity);
    }
    if desc.is_static() {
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
    let write = BodyWrite {
        desc: written(tick, entity, dirty.contains(DirtyFlags::DESC), describe::desc),
        params: written(tick, entity, dirty.intersects(DirtyFlags::PARAMS | DirtyFlags::DESC), describe::params),
        position: written(tick, entity, dirty.contains(DirtyFlags::POSITION), describe::position),
        rotation: written(tick, entity, dirty.contains(DirtyFlags::ROTATION), describe::rotation),
        velocity: written(tick, entity, dirty.contains(DirtyFlags::VELOCITY), describe::velocity),
        wake: dirty.intersects(DirtyFlags::IMPULSE | DirtyFlags::STEERING | DirtyFlags::PARAMS)
            || sleep_written && !marked_asleep,
        force_sleep: sleep_written && marked_asleep && tick.world.get::<NeverSleep>(entity).is_none(),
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
    tick.backend.apply_impulse(id, blow.unwrap_or_default())
}

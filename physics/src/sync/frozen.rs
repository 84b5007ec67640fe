//! Takes the user's writes to a body that is frozen, or about to be, as a live body would take them.

use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;

use super::bodies::{accept, own_body, written_recipe};
use super::changes::DirtyFlags;
use super::{Tick, describe};
use crate::api::error::Checked;
use crate::api::handles::RigidBodyHandle;
use crate::api::motion::{Rotation, Velocity};
use crate::api::options::NeverSleep;
use crate::api::status::{Sleeping, UncheckedSupport};
use crate::arena::Id;
use crate::backend::{Backend, FrozenBody, Motion, Recipe};

/// The last values that passed their checks, whether the body is live or frozen.
pub(super) fn last_good(world: &World, backend: &Backend, entity: Entity) -> Option<(Motion, Arc<Recipe>)> {
    match own_body(world, backend, entity) {
        Some(id) => Some((backend.motion(id)?, backend.recipe(id).clone())),
        None => backend.frozen().get(entity).and_then(|body| Some((body.motion, body.recipe.clone()?))),
    }
}

/// Files the entity among the frozen with what it holds now. `own` is the body that it is about to lose.
pub(super) fn file(tick: &mut Tick, entity: Entity, own: Option<Id>, dirty: DirtyFlags) {
    let was_frozen = own.is_none() && tick.backend.frozen().get(entity).is_some();
    let (motion, recipe) = match last_good(tick.world, tick.backend, entity) {
        Some((motion, recipe)) => {
            (take_motion(tick, entity, motion, dirty), Some(take_recipe(tick, entity, recipe, dirty)))
        }
        None => {
            tick.newly_frozen.insert(entity);
            let whole =
                |world: &World| Ok((describe::motion(world, entity)?, Arc::new(describe::recipe(world, entity)?)));
            let checked =
                if dirty.is_empty() { whole(tick.world).ok() } else { accept(tick, entity, |tick| whole(tick.world)) };
            let Ok(position) = describe::position(tick.world, entity) else { return };
            let unfit = Motion { position, rotation: Rotation::default().0, velocity: Velocity::ZERO };
            checked.map_or((unfit, None), |(motion, recipe)| (motion, Some(recipe)))
        }
    };
    if was_frozen && dirty.contains(DirtyFlags::SLEEP) || tick.world.get::<Sleeping>(entity).is_none() {
        tick.remove::<UncheckedSupport>(entity);
    } else if !was_frozen {
        tick.put(entity, UncheckedSupport);
    }
    let activation_margin = describe::activation_margin(tick.world, entity);
    tick.backend.freeze(entity, FrozenBody { motion, recipe, activation_margin });
}

/// Puts back what is refused or was removed, and wakes or stops the body as the writes would.
fn take_motion(tick: &mut Tick, entity: Entity, last: Motion, dirty: DirtyFlags) -> Motion {
    let position = current::<WorldPos, _>(tick, entity, describe::position).unwrap_or(last.position);
    let rotation = current::<Rotation, _>(tick, entity, describe::rotation).unwrap_or(last.rotation);
    let mut velocity = current::<Velocity, _>(tick, entity, describe::velocity).unwrap_or(last.velocity);
    if stops(tick.world, entity, dirty) {
        velocity = Velocity::ZERO;
    } else if dirty.intersects(DirtyFlags::WAKING) {
        tick.remove::<Sleeping>(entity);
    }
    if dirty.intersects(DirtyFlags::PLACE) {
        tick.memory.joints.partners(entity).collect::<Vec<_>>().into_iter().for_each(|partner| wake(tick, partner));
    }
    tick.put(entity, position);
    tick.put(entity, Rotation(rotation));
    tick.put(entity, velocity);
    Motion { position, rotation, velocity }
}

/// The value of a component that is there and passes its check.
fn current<C: Component, T>(tick: &mut Tick, entity: Entity, read: fn(&World, Entity) -> Checked<T>) -> Option<T> {
    tick.world.get::<C>(entity)?;
    accept(tick, entity, |tick| read(tick.world, entity))
}

fn take_recipe(tick: &mut Tick, entity: Entity, mut recipe: Arc<Recipe>, dirty: DirtyFlags) -> Arc<Recipe> {
    let (desc, params) = written_recipe(tick, entity, dirty);
    desc.into_iter().for_each(|desc| Arc::make_mut(&mut recipe).desc = desc);
    params.into_iter().for_each(|params| Arc::make_mut(&mut recipe).params = params);
    recipe
}

/// Whether the user has put the body to sleep.
pub(super) fn stops(world: &World, entity: Entity, dirty: DirtyFlags) -> bool {
    dirty.contains(DirtyFlags::SLEEP)
        && world.get::<Sleeping>(entity).is_some()
        && world.get::<NeverSleep>(entity).is_none()
}

/// Wakes a body, live or frozen.
pub(super) fn wake(tick: &mut Tick, entity: Entity) {
    match own_body(tick.world, tick.backend, entity) {
        Some(id) => tick.backend.wake(id),
        None if tick.world.get::<RigidBodyHandle>(entity).is_none() => _ = tick.remove::<Sleeping>(entity),
        None => {}
    }
}

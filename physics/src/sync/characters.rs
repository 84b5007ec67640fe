//! Moves each character that is awake, and passes blows on to those with a mass.

use esker_ecs::prelude::Entity;
use glam::Vec3;

use super::{Tick, describe};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::error::{Checked, MAX_SPEED, no_longer_than};
use crate::api::motion::Rotation;
use crate::arena::Id;

pub(super) fn walk(tick: &mut Tick) {
    if tick.memory.characters_with_mass {
        for id in tick.backend.characters_in_danger() {
            if describe::steering_or_idle(tick.world, tick.backend.owner(id)).0.mass.is_some() {
                tick.backend.wake(id);
            }
        }
    }
    let characters = tick.backend.awake_characters();
    if characters.is_empty() {
        return;
    }
    tick.backend.list_colliders();
    let steering = |id: Id| {
        let (controller, state) = describe::steering_or_idle(tick.world, tick.backend.owner(id));
        (id, controller, state)
    };
    let walkers: Vec<_> = characters.into_iter().map(steering).collect();
    for (&(id, controller, _), state) in walkers.iter().zip(tick.backend.walk_all(&walkers)) {
        let entity = tick.backend.owner(id);
        tick.put(entity, state);
        if controller.jump != 0.0 {
            tick.put(entity, CharacterController { jump: 0.0, ..controller });
        }
    }
}

/// Refuses a blow that would take the character past the limit on speed.
pub(super) fn strike(tick: &mut Tick, entity: Entity, id: Id, impulse: Vec3) -> Checked {
    let (CharacterController { mass: Some(mass), .. }, state) = describe::steering_or_idle(tick.world, entity) else {
        return Ok(());
    };
    let turn = tick.world.get::<Rotation>(entity).filter(|_| tick.backend.recipe(id).params.aligned);
    let up = turn.and_then(|turn| (turn.0 * Vec3::Y).try_normalize()).unwrap_or(Vec3::Y);
    let velocity = state.momentum + up * state.vertical_speed + impulse / mass;
    let velocity = no_longer_than("ExternalImpulse.impulse", velocity, MAX_SPEED)?;
    let (momentum, vertical_speed) = (velocity.reject_from_normalized(up), velocity.dot(up));
    tick.put(entity, CharacterState { momentum, vertical_speed, ..state });
    Ok(())
}

//! Moves each character that is awake.

use glam::Vec3;

use super::{Tick, blueprint};
use crate::CharacterController;
use crate::store::{Id, Walker, id_in};

pub(super) fn walk(tick: &mut Tick) {
    let islands = tick.store.islands.values().filter(|island| island.has_characters);
    let kinematic =
        islands.flat_map(|island| island.awake().map(|body| &island.bodies[body])).filter(|body| body.is_kinematic());
    let mut characters: Vec<Id> =
        kinematic.map(|body| id_in(body.user_data)).filter(|id| tick.store.objects[*id].character).collect();
    if characters.is_empty() {
        return;
    }
    characters.sort_unstable();
    tick.store.list_colliders();
    characters.into_iter().for_each(|id| walk_one(tick, id));
}

fn walk_one(tick: &mut Tick, id: Id) {
    let entity = tick.store.objects[id].owner;
    let (controller, state) = blueprint::steering_or_idle(tick.world, entity);
    let gravity = tick.settings.gravity().y * tick.store.body(id).map_or(1.0, |(_, body)| body.gravity_scale());
    let Some(stride) = Walker::new(tick.store, id, controller).map(|walker| walker.stride(state, gravity)) else {
        return;
    };
    if let Some(body) = tick.store.body_mut(id) {
        // Rounding in the casts must not keep a character that stands still awake.
        if stride.to.translation.distance_squared(body.translation()) > 1e-7 {
            body.set_position(stride.from, true);
            body.set_next_kinematic_position(stride.to);
        } else if controller.walk != Vec3::ZERO || !stride.state.grounded && gravity != 0.0 {
            body.wake_up(true);
        }
    }
    for (other, impulse) in stride.pushes {
        tick.store.wake(other);
        tick.store.body_mut(other).into_iter().for_each(|body| body.apply_impulse(impulse, true));
    }
    tick.put(entity, stride.state);
    if controller.jump != 0.0 {
        tick.put(entity, CharacterController { jump: 0.0, ..controller });
    }
}

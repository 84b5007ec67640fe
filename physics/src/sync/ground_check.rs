//! Keeps bodies from falling through the world: holds those whose ground is missing, and those that are inside it.

use esker_ecs::prelude::*;
use esker_voxel::{Streaming, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::{Tick, describe};
use crate::arena::Id;
use crate::backend::chunks_touching;

/// How near a body may come to ground that is still to be loaded, in metres, beyond what it covers in a tick.
const BERTH: f32 = 1.0;

fn awaits_ground(world: &World, map_loading: bool, origin: WorldPos, region: &Aabb) -> bool {
    let streaming = world.resource::<Streaming>();
    map_loading || streaming.is_active() && chunks_touching(origin, region).any(|chunk| streaming.is_pending(chunk))
}

pub(super) fn settle_sleepers(tick: &mut Tick) {
    let (world, loading) = (&*tick.world, tick.memory.map_loading);
    if tick.holds_changed && !loading && std::mem::take(&mut tick.memory.sleepers_await_map) {
        tick.backend.settle_awaiting();
    }
    tick.memory.sleepers_await_map |= loading;
    tick.backend.settle(tick.settings.gravity(), |origin, region| awaits_ground(world, loading, origin, region));
}

pub(super) fn immobilize_and_release(tick: &mut Tick) {
    if tick.holds_changed {
        let free: Vec<Id> = tick.backend.held_bodies().filter(|id| !must_wait(tick, *id)).collect();
        free.into_iter().for_each(|id| tick.backend.release(id));
    }
    tick.backend.bury_sunken();
    if tick.memory.map_loading || tick.memory.joints.any_stretched() || tick.world.resource::<Streaming>().is_active() {
        let falling = tick.backend.awake_bodies().filter(|id| tick.backend.can_fall(*id));
        let waiting: Vec<Id> = falling.filter(|id| must_wait(tick, *id)).collect();
        waiting.into_iter().for_each(|id| tick.backend.hold(id));
    }
}

fn must_wait(tick: &Tick, id: Id) -> bool {
    let (entity, character) = (tick.backend.owner(id), tick.backend.is_character(id));
    let Some(motion) = tick.backend.motion(id) else { return false };
    let mut speed = motion.velocity.linear.length();
    if character {
        let (controller, state) = describe::steering_or_idle(tick.world, entity);
        speed = controller.walk.length() + state.vertical_speed.abs().max(controller.jump);
    }
    let reach = tick.backend.reach(id) + speed * tick.backend.timestep() + BERTH;
    let region = Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(reach));
    awaits_ground(tick.world, tick.memory.map_loading, motion.position, &region)
        || !character && tick.memory.joints.is_tied_to_frozen(entity)
}

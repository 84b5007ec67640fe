//! Keeps bodies from falling through the world: holds those whose ground is missing, and those that are inside it.

use esker_ecs::prelude::*;
use esker_voxel::{Face, Streaming, VoxelPos, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::Aabb;

use super::{Tick, writeback};
use crate::store::{Id, PinReason, Store, chunks_touching, id_in, place};
use crate::{BurialEvent, Buried, Held, Sleeping};

/// How near a body may come to ground that is still to be loaded, in metres, beyond what it covers in a tick.
const BERTH: f32 = 1.0;

/// Rapier pushes a body out of voxels only from less than this depth, in metres.
const RECOVERABLE_DEPTH: f32 = 0.7;

fn awaits_ground(world: &World, map_loading: bool, origin: WorldPos, region: &Aabb) -> bool {
    let streaming = world.resource::<Streaming>();
    map_loading || streaming.is_active() && chunks_touching(origin, region).any(|chunk| streaming.is_pending(chunk))
}

pub(super) fn settle_sleepers(tick: &mut Tick) {
    let (world, loading) = (&*tick.world, tick.memory.map_loading);
    if tick.holds_changed && !loading && std::mem::take(&mut tick.memory.sleepers_await_map) {
        tick.store.settle_awaiting();
    }
    tick.memory.sleepers_await_map |= loading;
    tick.store.settle(tick.settings.gravity(), |origin, region| awaits_ground(world, loading, origin, region));
}

pub(super) fn pin_and_release(tick: &mut Tick) {
    if tick.holds_changed {
        let held = tick.store.pins.iter().filter(|(_, pin)| pin.reason == PinReason::Held).map(|(id, _)| *id);
        for id in held.filter(|id| !must_wait(tick, *id)).collect::<Vec<_>>() {
            tick.store.unpin(id);
        }
    }
    let mut suspects = std::mem::take(&mut tick.store.maybe_buried);
    suspects.retain(|key| tick.store.objects.get(*key).is_some());
    suspects.sort_unstable();
    suspects.dedup();
    for key in &suspects {
        if falls(tick.store, key.id) && is_buried(tick.store, key.id) {
            tick.store.pin(key.id, PinReason::Buried);
        }
    }
    if tick.memory.map_loading || tick.memory.joints.any_stretched() || tick.world.resource::<Streaming>().is_active() {
        let awake = tick
            .store
            .islands
            .values()
            .flat_map(|island| island.awake().map(|body| id_in(island.bodies[body].user_data)));
        for id in awake.filter(|id| falls(tick.store, *id) && must_wait(tick, *id)).collect::<Vec<_>>() {
            tick.store.pin(id, PinReason::Held);
            suspects.push(tick.store.objects.key(id));
        }
    }
    suspects.iter().for_each(|key| mark(tick, key.id));
}

/// Whether it is awake, free, and of a kind that terrain holds up.
fn falls(store: &Store, id: Id) -> bool {
    store.body(id).is_some_and(|(_, body)| {
        !body.is_sleeping() && (body.is_dynamic() || store.objects[id].character && !body.is_fixed())
    })
}

fn must_wait(tick: &Tick, id: Id) -> bool {
    let object = &tick.store.objects[id];
    let Some((origin, body)) = tick.store.body(id) else { return false };
    let mut speed = tick.store.pins.get(&id).map_or(body.linvel(), |pin| pin.velocity.linear).length();
    if object.character {
        let (controller, state) = super::blueprint::steering_or_idle(tick.world, object.owner);
        speed = controller.walk.length() + state.vertical_speed.abs().max(controller.jump);
    }
    let region =
        Aabb::from_half_extents(body.translation(), Vec3::splat(object.reach + speed * tick.store.params.dt + BERTH));
    awaits_ground(tick.world, tick.memory.map_loading, origin, &region)
        || !object.character && tick.memory.joints.is_tied_to_frozen(object.owner)
}

fn is_buried(store: &Store, id: Id) -> bool {
    let origin = store.view(id).origin;
    let solid_at = |point: Vec3| place(origin, point).voxel().is_some_and(|voxel| store.ground.voxel(voxel).is_solid());
    let meets_terrain = |part: &crate::store::Part| {
        !part.collider.is_sensor() && part.collider.collision_groups().test(Default::default())
    };
    store.parts(id, origin).find(meets_terrain).is_some_and(|part| {
        let bounds = part.collider.shape().compute_local_aabb();
        // Clearing the middle voxel of a large body does not free it.
        let around = Aabb::from_half_extents(bounds.center(), bounds.half_extents() / 2.0).vertices();
        let large = bounds.half_extents().min_element() > RECOVERABLE_DEPTH;
        solid_at(part.pose * bounds.center())
            || large && around.into_iter().filter(|point| solid_at(part.pose * *point)).count() >= 6
    })
}

/// Whether a voxel is solid with no face open, so that no collider is there to push a body out.
pub(super) fn is_deep_rock(store: &Store, voxel: VoxelPos) -> bool {
    let solid = |voxel: VoxelPos| store.ground.voxel(voxel).is_solid();
    solid(voxel) && Face::ALL.into_iter().all(|face| voxel.checked_offset(face.normal()).is_some_and(solid))
}

/// Makes the entity's markers say whether and why it is pinned.
fn mark(tick: &mut Tick, id: Id) {
    let (entity, reason) = (tick.store.objects[id].owner, tick.store.pins.get(&id).map(|pin| pin.reason));
    match reason {
        Some(PinReason::Held) => tick.put(entity, Held),
        _ => _ = tick.remove::<Held>(entity),
    }
    let buried = reason == Some(PinReason::Buried);
    if buried != tick.world.get::<Buried>(entity).is_some() {
        match buried {
            true => tick.put(entity, Buried),
            false => _ = tick.remove::<Buried>(entity),
        }
        tick.world.write_message(BurialEvent { entity, buried });
    }
    if reason.is_some() {
        tick.remove::<Sleeping>(entity);
        tick.store.objects[id].marked_asleep = false;
        writeback::write_motion(tick, id);
        writeback::forget_previous_pose(tick, entity);
    }
}

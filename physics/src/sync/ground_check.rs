//! Keeps bodies from falling through the world: holds those whose ground is missing, and those that are inside it.

use esker_ecs::prelude::*;
use esker_voxel::{ChunkCoord, Streaming, WorldPos};
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::bodies::own_body;
use super::{Memory, Tick, describe};
use crate::arena::Id;
use crate::backend::{Backend, Wait, chunks_touching};

/// How near a body may come to ground that is still to be loaded, in metres, beyond what it covers in a tick.
const BERTH: f32 = 1.0;

/// What happened in this tick that may end a wait.
#[derive(Default)]
pub(super) struct News {
    /// Chunks that came, went, or entered or left a zone, and empty places that became pending or air.
    pub chunks: Vec<ChunkCoord>,
    pub source_changed: bool,
    pub map_loaded: bool,
    /// Entities that a changed joint names, or named.
    pub joint_ends: Vec<Entity>,
}

/// Looks again at the bodies whose wait may be over, and at the sleepers whose support is in doubt.
pub(super) fn review(tick: &mut Tick) {
    let (news, backend) = (std::mem::take(&mut tick.news), &*tick.backend);
    let causes = news.chunks.into_iter().map(Wait::Ground).chain(news.map_loaded.then_some(Wait::Map));
    let mut waiters: Vec<Id> = causes.flat_map(|cause| backend.waiters(cause)).collect();
    if news.source_changed {
        waiters.extend(backend.ground_waiters());
    }
    let ends = news.joint_ends.into_iter().filter_map(|entity| own_body(tick.world, backend, entity));
    waiters.extend(ends.filter(|id| match backend.waits_for(*id) {
        Some(cause) => matches!(cause, Wait::Partner | Wait::Merge),
        None => backend.is_asleep(*id) && tick.memory.joints.is_tied_to_frozen(backend.owner(*id)),
    }));
    waiters.sort_unstable();
    waiters.dedup();
    tick.examined += waiters.len();
    for id in waiters {
        if tick.backend.is_asleep(id) {
            tick.backend.settle_later(id, false);
        } else if let Some(cause) = must_wait(tick, id) {
            tick.backend.keep_waiting(id, cause);
        } else {
            tick.backend.release(id);
        }
    }
    let (world, memory) = (&*tick.world, &*tick.memory);
    tick.backend.settle(|backend, id| {
        let at = backend.position(id);
        let bounds = backend.parts(id, at).fold(Aabb::new_invalid(), |all, part| all.merged(&part.bounds()));
        cause_to_wait(world, backend, memory, id, at, &bounds.loosened(BERTH))
    });
}

/// Buries the awake bodies that are in rock, and holds those that must wait.
pub(super) fn immobilize(tick: &mut Tick) {
    tick.backend.bury_sunken();
    let memory = &*tick.memory;
    let may_wait = memory.map_loading || memory.joints.any_stretched() || !memory.outliers.is_empty();
    if may_wait || tick.world.resource::<Streaming>().is_active() {
        let falling = tick.backend.awake_bodies().filter(|id| tick.backend.can_fall(*id));
        let waiting: Vec<(Id, Wait)> = falling.filter_map(|id| Some((id, must_wait(tick, id)?))).collect();
        waiting.into_iter().for_each(|(id, cause)| tick.backend.hold_group(id, cause));
    }
}

/// What an awake or held body needs before its next step.
fn must_wait(tick: &Tick, id: Id) -> Option<Wait> {
    let motion = tick.backend.motion(id)?;
    let mut speed = motion.velocity.linear.length();
    if tick.backend.is_character(id) {
        let (controller, state) = describe::steering_or_idle(tick.world, tick.backend.owner(id));
        speed = speed.max(controller.walk.length() + state.momentum.length())
            + state.vertical_speed.abs().max(controller.jump);
    }
    let reach = tick.backend.reach(id) + speed * tick.backend.timestep() + BERTH;
    let region = Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(reach));
    cause_to_wait(tick.world, tick.backend, tick.memory, id, motion.position, &region)
}

fn cause_to_wait(
    world: &World,
    backend: &Backend,
    memory: &Memory,
    id: Id,
    at: WorldPos,
    region: &Aabb,
) -> Option<Wait> {
    let (streaming, entity) = (world.resource::<Streaming>(), backend.owner(id));
    let is_outlier = memory.outliers.get(entity).is_some();
    let lacks_collider = |chunk: ChunkCoord| {
        backend.ground().chunks().get(&chunk).is_some_and(|loaded| !loaded.cells.is_empty())
            && backend.coverage().chunk_zone(chunk).is_none()
    };
    let missing = |chunk: &ChunkCoord| streaming.is_pending(*chunk) || is_outlier && lacks_collider(*chunk);
    if memory.map_loading {
        Some(Wait::Map)
    } else if !backend.is_character(id) && memory.joints.is_tied_to_frozen(entity) {
        Some(Wait::Partner)
    } else if streaming.is_active() || is_outlier {
        chunks_touching(at, region).find(missing).map(Wait::Ground)
    } else {
        None
    }
}

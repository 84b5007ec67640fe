//! Moves the zones after their anchors, and lists what that puts in the wrong place.

use esker_ecs::prelude::*;
use esker_voxel::{Anchor, WorldPos};

use super::changes::DirtyFlags;
use super::{Tick, describe};
use crate::api::error::{InvalidValue, Problem, report};
use crate::api::handles::ChunkCollider;
use crate::api::settings::{PhysicsIsland, PhysicsOrigin};

/// Stands for the island's centre while there is no anchor.
const CENTER: Entity = Entity::PLACEHOLDER;

pub(super) fn follow_anchors(tick: &mut Tick) {
    let mut island = *tick.world.resource::<PhysicsIsland>();
    let moves = anchor_moves(tick, island.center());
    let Tick { world, backend, memory, .. } = tick;
    for &(entity, _) in memory.pending.bodies.iter().filter(|(_, dirty)| dirty.contains(DirtyFlags::DESC)) {
        backend.make_room_for(describe::components(world, entity).map_or(0.0, |body| body.moving_reach()));
    }
    let Some(displaced) = backend.follow(&moves, f64::from(island.radius())) else { return };
    memory.pending.bodies.extend(displaced.bodies.into_iter().map(|entity| (entity, DirtyFlags::empty())));
    memory.pending.coords.extend(displaced.left_chunks);
    let bare = displaced.reached_chunks.into_iter().filter(|(_, entity)| world.get::<ChunkCollider>(*entity).is_none());
    memory.pending.coords.extend(bare.map(|(chunk, _)| chunk));
    for (anchor, distance) in displaced.imprecise {
        report(
            world,
            anchor,
            InvalidValue { field: "Anchor", problem: Problem::Imprecise { distance: distance as f32 } },
        );
    }
    if let Some((first, middle)) = backend.coverage().first_zone() {
        world.resource_mut::<PhysicsOrigin>().set_if_neq(PhysicsOrigin(backend.zone_origin(first)));
        if !backend.coverage().has_anchor(CENTER) && island.set_center(middle).is_ok() {
            world.resource_mut::<PhysicsIsland>().set_if_neq(island);
        }
    }
}

/// Each anchor that came, moved or went, with where it is now.
fn anchor_moves(tick: &mut Tick, center: WorldPos) -> Vec<(Entity, Option<WorldPos>)> {
    let (coverage, mut changed) = (tick.backend.coverage(), std::mem::take(&mut tick.memory.pending.anchors));
    changed.sort_unstable();
    changed.dedup();
    let place = |anchor: Entity| tick.world.get::<Anchor>(anchor).and(tick.world.get::<WorldPos>(anchor).copied());
    let mut moves: Vec<_> = changed.into_iter().map(|anchor| (anchor, place(anchor))).collect();
    // An anchor with a position that is refused keeps its zone where it was.
    moves.retain(|(anchor, at)| at.map_or(coverage.has_anchor(*anchor), |at| at.is_valid()));

    let gone = moves.iter().filter(|(_, at)| at.is_none()).count();
    let anchored = moves.len() > gone || coverage.anchor_count() > gone + usize::from(coverage.has_anchor(CENTER));
    let center = (!anchored).then_some(center);
    if std::mem::replace(&mut tick.memory.center, center) != center {
        moves.insert(0, (CENTER, center));
    }
    moves
}

//! Keeps each anchor's range centred on it, at a cost that follows the anchors that changed.

use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::prelude::*;

use super::anchor::{Anchor, Ball, StreamingRange};
use super::interest::Interest;
use crate::grid::WorldPos;
use crate::world::VoxelErrorEvent;

type Written = Or<(Changed<WorldPos>, Changed<StreamingRange>, Added<Anchor>)>;
type Gone<T> = RemovedComponents<'static, 'static, T>;
type Readers =
    (Query<'static, 'static, Entity, (Written, With<Anchor>)>, Gone<Anchor>, Gone<WorldPos>, Gone<StreamingRange>);
/// What an anchor asks for. The range is in bits, so that a NaN equals itself.
type Asked = (WorldPos, u32);

/// Finds the anchors that were written to, came or went.
pub(super) struct AnchorReaders(SystemState<Readers>);

impl AnchorReaders {
    pub(super) fn new(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }

    pub(super) fn collect(&mut self, world: &World, anchors: &mut Anchors) {
        let (written, mut marker, mut position, mut range) = self.0.get(world);
        let lost = marker.read().chain(position.read()).chain(range.read());
        anchors.dirty.extend(lost.filter(|entity| anchors.asked.contains_key(entity)));
        anchors.dirty.extend(written.iter());
    }
}

#[derive(Clone, Default)]
pub(super) struct Anchors {
    asked: AHashMap<Entity, Asked>,
    /// The entities to look at in the next tick.
    dirty: Vec<Entity>,
    /// How many times any range has been centred.
    turns: u64,
}

impl Anchors {
    /// Looks at the dirty anchors in entity order, and tells whether any range moved.
    pub(super) fn follow_dirty(&mut self, world: &mut World, interest: &mut Arc<Interest>) -> bool {
        let mut dirty = std::mem::take(&mut self.dirty);
        dirty.sort_unstable();
        dirty.dedup();
        let mut recentred = false;
        for anchor in dirty.drain(..) {
            let asked = asked_by(world, anchor);
            if self.asked.get(&anchor) != asked.as_ref() {
                recentred |= self.follow(world, interest, anchor, asked);
            }
        }
        self.dirty = dirty;
        recentred
    }

    /// Tells whether the anchor's range moved.
    fn follow(
        &mut self,
        world: &mut World,
        interest: &mut Arc<Interest>,
        anchor: Entity,
        asked: Option<Asked>,
    ) -> bool {
        let Some((center, range_bits)) = asked else {
            self.asked.remove(&anchor);
            Arc::make_mut(interest).move_anchor(world, anchor, None);
            return true;
        };
        let before = self.asked.insert(anchor, (center, range_bits));
        let (ball, range) = (interest.ball(anchor), f32::from_bits(range_bits));
        let range_mm = StreamingRange(range).millimeters();
        if range_mm.is_none() && before.is_none_or(|(_, bits)| bits != range_bits) {
            VoxelErrorEvent::InvalidRange { anchor, range }.report(world);
        }
        if !center.is_valid() {
            if before.is_none_or(|(pos, _)| pos.is_valid()) {
                VoxelErrorEvent::AnchorOutOfRange { anchor }.report(world);
            }
            return false;
        }
        let range_mm = range_mm
            .or(ball.map(|ball| ball.range_mm))
            .or_else(|| StreamingRange::default().millimeters())
            .expect("the default range is valid");
        let wanted = Ball { center, range_mm, turn: self.turns };
        let stale = !ball.is_some_and(|ball| ball.still_serves(wanted));
        if stale {
            self.turns += 1;
            Arc::make_mut(interest).move_anchor(world, anchor, Some(wanted));
        }
        stale
    }
}

fn asked_by(world: &World, anchor: Entity) -> Option<Asked> {
    world.get::<Anchor>(anchor)?;
    Some((*world.get(anchor)?, world.get::<StreamingRange>(anchor).copied().unwrap_or_default().0.to_bits()))
}

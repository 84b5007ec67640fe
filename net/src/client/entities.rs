//! The client's entities, by the slots that the server names them with.

use ahash::AHashMap;
use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use super::tracks::{Knot, Tracks};
use crate::error::{Heard, malformed, over_limit};
use crate::stance::Placement;
use crate::wire::frames::{Enter, ExactPose};
use crate::wire::value::join;

pub(super) struct Entities {
    slots: AHashMap<u32, (Entity, Knot)>,
    limit: usize,
    /// The high half of the last stable id.
    run: u64,
    player: Option<(u32, Entity)>,
    /// Those whose knot has been set, and is yet to be shown.
    displaced: Vec<u32>,
}

fn knot(tick: u64, pose: Option<ExactPose>) -> Heard<Knot> {
    if pose.is_some_and(|(position, _)| !position.is_valid()) {
        return Err(malformed("a position is past the edge of the world"));
    }
    let placement = pose.map(|(position, rotation)| Placement::new(position, rotation.unwrap_or_default()));
    Ok(Knot { tick, placement, resting: true })
}

/// The game may have despawned the entity.
pub(super) fn place(world: &mut World, entity: Entity, placement: Option<Placement>) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    let Some(Placement { position, rotation }) = placement.filter(|it| it.position.is_valid()) else {
        entity.remove::<WorldPos>();
        return;
    };
    if entity.get_mut::<WorldPos>().map(|mut old| old.set_if_neq(position)).is_none() {
        entity.insert(position);
    }
    if entity.get_mut::<Rotation>().map(|mut old| old.set_if_neq(Rotation(rotation))).is_none()
        && rotation != Quat::IDENTITY
    {
        entity.insert(Rotation(rotation));
    }
}

impl Entities {
    pub fn new(limit: usize) -> Self {
        Self { slots: AHashMap::new(), limit, run: 0, player: None, displaced: Vec::new() }
    }

    pub fn clear(self, world: &mut World) {
        let mut all = Vec::from_iter(self.slots.into_values().map(|(entity, _)| entity));
        all.sort_unstable();
        all.into_iter().for_each(|entity| _ = world.despawn(entity));
    }

    pub fn player(&self) -> Option<Entity> {
        self.player.map(|(_, entity)| entity)
    }

    pub fn get(&self, slot: u32) -> Heard<Entity> {
        self.slots.get(&slot).map(|(entity, _)| *entity).ok_or_else(|| malformed("a slot has no entity"))
    }

    pub fn enter(&mut self, world: &mut World, tick: u64, enter: Enter) -> Heard<StableId> {
        self.run = enter.run.unwrap_or(self.run);
        let (id, knot) = (join((self.run, enter.serial)), knot(tick, enter.pose)?);
        if self.slots.len() >= self.limit {
            return Err(over_limit(format!(
                "the server sent more than the {} entities that the client holds",
                self.limit
            )));
        }
        let is_taken = self.slots.contains_key(&enter.slot) || world.entity_with_id(id).is_some();
        if is_taken || self.run == u64::MAX || enter.own && self.player.is_some() {
            return Err(malformed("an entity came twice"));
        }
        let entity = world.spawn(id).id();
        place(world, entity, knot.placement);
        if let Some(mut player) = world.get_entity_mut(entity).ok().filter(|_| enter.own) {
            player.insert(Anchor);
            self.player = Some((enter.slot, entity));
        }
        self.slots.insert(enter.slot, (entity, knot));
        Ok(id)
    }

    pub fn leave(&mut self, world: &mut World, slot: u32) -> Heard<Entity> {
        let entity = self.get(slot)?;
        self.slots.remove(&slot);
        self.player.take_if(|(own, _)| *own == slot);
        world.despawn(entity);
        Ok(entity)
    }

    /// Takes in an exact pose, unless a newer one has been shown.
    pub fn set_pose(&mut self, slot: u32, tick: u64, pose: Option<ExactPose>) -> Heard {
        let (_, current) = self.slots.get_mut(&slot).ok_or_else(|| malformed("a slot has no entity"))?;
        if tick >= current.tick {
            *current = knot(tick, pose)?;
            self.displaced.push(slot);
        }
        Ok(())
    }

    /// Puts each entity where it was at the time `shown`. The player is left alone if it is `predicted`.
    pub fn show(&mut self, world: &mut World, tracks: &mut Tracks, shown: f64, newest: u64, predicted: bool) {
        let own = self.player.map(|(slot, _)| slot);
        let skipped = own.filter(|_| predicted);
        for slot in self.displaced.drain(..).chain(own).filter(|slot| Some(*slot) != skipped) {
            self.slots.get(&slot).into_iter().for_each(|(entity, knot)| place(world, *entity, knot.placement));
        }
        tracks.advance(shown, newest, |slot, follow| {
            if let Some((entity, knot)) = self.slots.get_mut(&slot) {
                let placement = follow(knot);
                if Some(slot) != skipped {
                    place(world, *entity, placement);
                }
            }
        });
    }
}

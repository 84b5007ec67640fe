//! Moves the islands after their anchors, and lists what that puts in the wrong place.

use esker_ecs::prelude::*;
use esker_voxel::{Anchor, WorldPos};

use super::changes::Wrote;
use super::{Tick, blueprint};
use crate::{PhysicsIsland, PhysicsOrigin};

type AnchorQuery = Query<'static, 'static, (Entity, &'static WorldPos), With<Anchor>>;

pub(super) struct Anchors {
    query: SystemState<AnchorQuery>,
    list: Vec<(Entity, WorldPos)>,
}

impl Anchors {
    pub fn new(world: &mut World) -> Self {
        Self { query: SystemState::new(world), list: Vec::new() }
    }

    /// Returns how many bodies it looked at.
    pub fn follow(&mut self, tick: &mut Tick) -> usize {
        let Tick { world, store, memory, .. } = tick;
        for &(entity, _) in memory.pending.bodies.iter().filter(|(_, wrote)| wrote.contains(Wrote::MAKE)) {
            store.coverage.widest = store.coverage.widest.max(blueprint::moving_reach(world, entity));
        }
        let mut island = *world.resource::<PhysicsIsland>();
        // An anchor with a position that is refused keeps its island where it was.
        let last_good = |(anchor, at): (Entity, &WorldPos)| match at.is_valid() {
            true => Some((anchor, *at)),
            false => store.coverage.foci.get(&anchor).map(|focus| (anchor, focus.at)),
        };
        self.list.clear();
        self.list.extend(self.query.get(world).iter().filter_map(last_good));
        let anchored = !self.list.is_empty();
        if !anchored {
            self.list.push((Entity::PLACEHOLDER, island.center()));
        }
        let Some(displaced) = store.follow(&self.list, f64::from(island.radius())) else { return 0 };
        memory.pending.bodies.extend(displaced.bodies.into_iter().map(|entity| (entity, Wrote::empty())));
        memory.pending.coords.extend(displaced.chunks);
        if let Some((first, middle)) = store.coverage.first_island() {
            world.resource_mut::<PhysicsOrigin>().set_if_neq(PhysicsOrigin(store.island(first).origin));
            if anchored && island.set_center(middle).is_ok() {
                world.resource_mut::<PhysicsIsland>().set_if_neq(island);
            }
        }
        displaced.examined
    }
}

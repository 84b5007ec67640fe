//! Moves the zones after their anchors, and lists what that puts in the wrong place.

use esker_ecs::prelude::*;
use esker_voxel::{Anchor, WorldPos};

use super::changes::DirtyFlags;
use super::{Tick, describe};
use crate::api::settings::{PhysicsIsland, PhysicsOrigin};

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
        let Tick { world, backend, memory, .. } = tick;
        for &(entity, _) in memory.pending.bodies.iter().filter(|(_, dirty)| dirty.contains(DirtyFlags::DESC)) {
            backend.make_room_for(describe::components(world, entity).map_or(0.0, |body| body.moving_reach()));
        }
        let mut zone = *world.resource::<PhysicsIsland>();
        // An anchor with a position that is refused keeps its zone where it was.
        let last_good = |(anchor, at): (Entity, &WorldPos)| match at.is_valid() {
            true => Some((anchor, *at)),
            false => backend.coverage().anchor_position(anchor).map(|at| (anchor, at)),
        };
        self.list.clear();
        self.list.extend(self.query.get(world).iter().filter_map(last_good));
        let anchored = !self.list.is_empty();
        if !anchored {
            self.list.push((Entity::PLACEHOLDER, zone.center()));
        }
        let Some(displaced) = backend.follow(&self.list, f64::from(zone.radius())) else { return 0 };
        memory.pending.bodies.extend(displaced.bodies.into_iter().map(|entity| (entity, DirtyFlags::empty())));
        memory.pending.coords.extend(displaced.chunks);
        if let Some((first, middle)) = backend.coverage().first_zone() {
            world.resource_mut::<PhysicsOrigin>().set_if_neq(PhysicsOrigin(backend.zone_origin(first)));
            if anchored && zone.set_center(middle).is_ok() {
                world.resource_mut::<PhysicsIsland>().set_if_neq(zone);
            }
        }
        displaced.examined
    }
}

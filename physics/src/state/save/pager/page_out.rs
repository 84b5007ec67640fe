//! Finds the entities that can leave the ECS, a few in each tick, and turns them into bytes.

use std::any::TypeId;
use std::sync::Arc;

use ahash::AHashSet;
use esker_ecs::internal::component_count;
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::blocks::BlockEntity;
use esker_voxel::internal::paging::Place;
use esker_voxel::{Anchor, MapSpawned, Player, PrimaryMap, Streaming, WorldPos};

use super::records::{Item, Unregistered, item, place_of};
use super::regions::{Band, OVERHANG, holds, region_of};
use super::{NeverPage, PageEvent, Paged, Pager, Site};
use crate::api::body::PhysicsBody;
use crate::api::gravity::GravitySource;
use crate::api::joint::Joint;
use crate::api::settings::TickCount;
use crate::api::status::Frozen;
use crate::query::physics_world::PhysicsWorld;
use crate::state::catalog::worked_out_count;
use crate::state::encoding::{Translation, name_of};
use crate::state::packet::Packet;
use crate::state::registry::ComponentType;
use crate::state::save::UnknownComponents;
use crate::sync::{Substitutes, describe};

/// A sweep is spread over this many ticks, unless each would look at fewer entities than `LEAST_SHARE`.
const SPREAD_TICKS: usize = 32;
const LEAST_SHARE: usize = 8;
/// With no other cause, a sweep starts once in this many ticks.
const ROUND_TICKS: u64 = 1024;
/// A larger group stays in memory.
const LARGEST_GROUP: usize = 1024;

/// A walk over the entities that might be paged, and the stand-ins that might be needed no longer.
#[derive(Clone, Default)]
pub(super) struct Sweep {
    entities: Arc<[Entity]>,
    next: usize,
    /// When the last one started, and how many bodies were frozen then. `None` asks for another.
    started: Option<(u64, usize)>,
}

impl Sweep {
    pub fn hasten(&mut self) {
        self.started = None;
    }

    /// This tick's entities.
    fn share(&mut self, world: &World, tick: u64) -> Vec<Entity> {
        let frozen = world.resource::<PhysicsWorld>().0.frozen().len();
        let is_due = |(then, count): (u64, usize)| {
            tick >= then + if count == frozen { ROUND_TICKS } else { SPREAD_TICKS as u64 }
        };
        if self.next == self.entities.len() && self.started.is_none_or(is_due) {
            let frozen_ones = world.iter_component::<Frozen>().map(|(entity, _)| entity);
            let tied = world.iter_component::<BlockEntity>().map(|(entity, _)| entity);
            let stand_ins = world.iter_component::<Paged>().map(|(entity, _)| entity);
            *self = Self {
                entities: frozen_ones.chain(tied).chain(stand_ins).collect(),
                next: 0,
                started: Some((tick, frozen)),
            };
        }
        let share = self.entities[self.next..].iter().take(self.entities.len().div_ceil(SPREAD_TICKS).max(LEAST_SHARE));
        let share = Vec::from_iter(share.copied());
        self.next += share.len();
        share
    }
}

/// Where a body or a tied entity is.
fn position(world: &World, entity: Entity) -> Option<WorldPos> {
    world.get::<BlockEntity>(entity).map(|tie| tie.cell.corner()).or_else(|| world.get(entity).copied())
}

impl Pager {
    /// Returns how many entities left.
    pub(super) fn sweep(&mut self, site: &mut Site) -> usize {
        let Some(references) = &mut self.references else { return 0 };
        references.read_removals(site.world);
        let (state, tick) = (&mut self.state, site.world.resource::<TickCount>().get());
        let share = state.sweep.share(site.world, tick);
        let is_far = |region: &Place| {
            !state.centres.reach(*region, Band::Kept) && state.spared.get(region).is_none_or(|until| *until <= tick)
        };
        let far =
            share.iter().filter_map(|&entity| Some((entity, region_of(position(site.world, entity)?).filter(is_far)?)));
        let far = Vec::from_iter(far);
        let stand_ins = Vec::from_iter(share.into_iter().filter(|entity| site.world.get::<Paged>(*entity).is_some()));
        if far.is_empty() && stand_ins.is_empty() {
            return 0;
        }
        references.update(site.world);
        state.spared =
            state.spared.iter().filter(|(_, until)| **until > tick).map(|(region, until)| (*region, *until)).collect();
        stand_ins.into_iter().for_each(|entity| self.retire(site.world, entity));

        site.lockstep.collect(site.world);
        let (pending, substitutes) = (site.lockstep.memory().pending(), site.lockstep.substitutes(site.world));
        // Physics has yet to see what was written to these.
        let mut passed = AHashSet::from_iter(pending.bodies.iter().map(|(entity, _)| *entity));
        passed.extend(
            pending
                .joints
                .iter()
                .filter_map(|(joint, _)| site.world.get::<Joint>(*joint))
                .flat_map(|joint| joint.bodies),
        );
        let mut count = 0;
        for (entity, region) in far {
            if let Some(group) = group_of(site, entity, region, &mut passed) {
                count += self.page_out(site.world, &substitutes, &group, region).map_or(0, |()| group.len());
            }
        }
        count
    }

    fn is_referred_to(&self, world: &World, entity: Entity) -> bool {
        self.references.as_ref().is_none_or(|references| references.include(entity))
            || self.has_unknown_resources
            || world.iter_component::<UnknownComponents>().next().is_some()
    }

    /// Despawns a stand-in that nothing needs.
    fn retire(&mut self, world: &mut World, entity: Entity) {
        if let Some(&id) = world.get::<StableId>(entity)
            && component_count(world, entity) == 2
            && !self.is_referred_to(world, entity)
        {
            self.state.stand_ins.remove(&id);
            world.despawn(entity);
        }
    }

    /// Gives `None`, and leaves the group, if a member has a component that would not come back.
    fn page_out(
        &mut self,
        world: &mut World,
        substitutes: &Substitutes,
        group: &[Entity],
        region: Place,
    ) -> Option<()> {
        let kinds = group.iter().map(|member| self.kinds_on(world, *member)).collect::<Option<Vec<_>>>()?;
        let ids = group.iter().map(|member| world.stable_id(*member)).collect::<Option<Vec<_>>>()?;
        let translation = Translation::new();
        group.iter().zip(&ids).for_each(|(member, id)| translation.add(*member, name_of(*id)));
        let packet = translation.write_with_ids(world, |world| {
            let mut packet = Packet::default();
            for ((&member, id), kinds) in group.iter().zip(&ids).zip(&kinds) {
                let known = kinds.iter().filter(|kind| kind.type_id() != TypeId::of::<Unregistered>());
                packet.add((world, substitutes), known, member, name_of(*id)).ok()?;
                for (name, bytes) in world.get::<Unregistered>(member).into_iter().flat_map(|kept| &kept.0) {
                    packet.add_value(name, bytes.to_vec());
                }
            }
            Some(packet)
        })?;
        self.state.regions.append(region, item(&Item::Group(packet)));

        let mut doomed = Vec::new();
        for ((&entity, &id), kinds) in group.iter().zip(&ids).zip(&kinds) {
            self.state.ids.clear(place_of(id));
            self.state.ids.append(place_of(id), item(&region));
            world.write_message(PageEvent::Out { id, entity });
            if self.is_referred_to(world, entity) {
                kinds.iter().for_each(|kind| kind.remove(world, entity));
                _ = world.get_entity_mut(entity).map(|mut stand_in| _ = stand_in.insert(Paged { region }));
                self.state.stand_ins.insert(id, (entity, region));
            } else {
                doomed.push(entity);
            }
        }
        doomed.into_iter().for_each(|entity| _ = world.despawn(entity));
        Some(())
    }

    /// The entity's saved components apart from its id, unless it has any other that Esker does not work out again.
    fn kinds_on(&self, world: &World, entity: Entity) -> Option<Vec<ComponentType>> {
        let mut kinds = Vec::from_iter(self.kinds.iter().filter(|kind| kind.is_on(world, entity)).cloned());
        let is_first = |(index, kind): (usize, &ComponentType)| {
            kinds[..index].iter().all(|other| other.type_id() != kind.type_id())
        };
        let saved = kinds.iter().enumerate().filter(|pair| is_first(*pair)).count();
        kinds.retain(|kind| kind.type_id() != TypeId::of::<StableId>());
        (saved + worked_out_count(world, entity) == component_count(world, entity)).then_some(kinds)
    }
}

/// The entity with its whole hierarchy and all that is jointed to it, if each can be paged to the region.
fn group_of(site: &Site, first: Entity, region: Place, passed: &mut AHashSet<Entity>) -> Option<Vec<Entity>> {
    let (world, mut members, mut own) = (&*site.world, vec![first], AHashSet::from_iter([first]));
    let mut next = 0;
    while let Some(&member) = members.get(next) {
        next += 1;
        if !passed.insert(member) || !may_leave(world, member, region) {
            return None;
        }
        let parent = world.get::<ChildOf>(member).map(ChildOf::parent);
        let children = world.get::<Children>(member).into_iter().flat_map(Children::iter);
        let ends = world.get::<Joint>(member).into_iter().flat_map(|joint| joint.bodies);
        let linked = parent.into_iter().chain(children).chain(ends).chain(site.lockstep.memory().joints_naming(member));
        members.extend(linked.take(2 * LARGEST_GROUP).filter(|other| own.insert(*other)));
        if members.len() > LARGEST_GROUP {
            return None;
        }
    }
    Some(members)
}

fn may_leave(world: &World, entity: Entity, region: Place) -> bool {
    let Ok(own) = world.get_entity(entity) else { return false };
    let stays = own.contains::<NeverPage>()
        || own.contains::<Paged>()
        || own.contains::<Anchor>()
        || own.contains::<Player>()
        || own.contains::<PrimaryMap>()
        // Unloading the map must be able to despawn it.
        || own.contains::<MapSpawned>()
        || own.contains::<GravitySource>()
        || own.contains::<PhysicsBody>() && !own.contains::<Frozen>();
    // An edit to a loaded cell must be able to end its tie.
    let is_unloaded = |tie: &BlockEntity| world.resource::<Streaming>().is_pending(tie.cell.chunk());
    let is_placed = own.contains::<PhysicsBody>() || own.contains::<BlockEntity>();
    !stays
        && own.get::<BlockEntity>().is_none_or(is_unloaded)
        && describe::activation_margin(world, entity) <= OVERHANG
        && (!is_placed || position(world, entity).is_some_and(|at| holds(region, at)))
}

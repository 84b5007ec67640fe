//! Puts the entities of one region back into the ECS.

use ahash::AHashSet;
use esker_ecs::internal::CommandHold;
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::internal::paging::{Fetched, Place, Record};
use serde_bytes::ByteBuf;

use super::records::{Item, Items, Unregistered, place_of};
use super::{PageError, PageEvent, Paged, Pager, Site};
use crate::state::encoding::{Translation, decode, id_in};
use crate::state::packet::{Packet, Unpacked, hand_to_physics};
use crate::state::registry::Put;

struct Member {
    id: StableId,
    entity: Entity,
    /// Whether it had no stand-in.
    is_new: bool,
    /// It comes back only to take its descendants and joints with it.
    is_despawned: bool,
}

impl Pager {
    /// Returns how many came back. After an error none has, and the record is as it was.
    pub(super) fn page_in(
        &mut self,
        site: &mut Site,
        region: Place,
        fetched: Option<Fetched<Items>>,
    ) -> Result<usize, PageError> {
        let items = self.state.regions.read(region, fetched).map_err(|detail| PageError { detail })?;
        if items.is_empty() {
            return Ok(0);
        }
        let unfit = |cause: String| PageError { detail: format!("the region at {region:?}: {cause}") };
        let world = &mut *site.world;
        let groups = groups_in(&items).map_err(unfit)?;
        let members = Vec::from_iter(groups.iter().map(|(_, ids)| self.enlist(world, ids)));
        let values = groups.iter().zip(&members).map(|((packet, _), members)| self.unpack(world, packet, members));
        let values = values.collect::<Result<Vec<_>, _>>().map_err(unfit).inspect_err(|_| {
            members.iter().flatten().filter(|member| member.is_new).for_each(|member| _ = world.despawn(member.entity));
        })?;

        let (hold, members) = (CommandHold::new(world), Vec::from_iter(members.into_iter().flatten()));
        for (member, puts) in members.iter().zip(values.into_iter().flatten()) {
            if let Ok(mut entity) = world.get_entity_mut(member.entity) {
                entity.remove::<Paged>();
            }
            puts.into_iter().for_each(|put| put(world, member.entity));
        }
        members.iter().filter(|member| member.is_despawned).for_each(|member| _ = world.despawn(member.entity));
        for &Member { id, entity, is_despawned, .. } in &members {
            if !is_despawned || self.state.stand_ins.get(&id).is_some_and(|(_, home)| *home == region) {
                self.state.stand_ins.remove(&id);
                self.state.ids.clear(place_of(id));
            }
            if world.contains(entity) {
                world.write_message(PageEvent::In { id, entity });
            }
        }
        self.state.regions.clear(region);
        hand_to_physics(world, site.lockstep, members.iter().map(|member| member.entity));
        hold.release(world);
        Ok(members.len())
    }

    /// Finds or makes the entity of each id, which comes with whether the record says that it was despawned.
    fn enlist(&self, world: &mut World, ids: &[(StableId, bool)]) -> Vec<Member> {
        let enlist = |&(id, is_despawned): &(StableId, bool)| {
            let stand_in = self.state.stand_ins.get(&id).map(|(entity, _)| *entity).filter(|_| !is_despawned);
            match stand_in {
                Some(entity) if world.contains(entity) => Member { id, entity, is_new: false, is_despawned },
                None if !is_despawned => Member { id, entity: world.spawn(id).id(), is_new: true, is_despawned },
                _ => Member { id, entity: world.spawn_empty().id(), is_new: true, is_despawned: true },
            }
        };
        ids.iter().map(enlist).collect()
    }

    fn unpack(&mut self, world: &mut World, packet: &Packet, members: &[Member]) -> Result<Vec<Vec<Put>>, String> {
        let (translation, kinds, mut fault) = (Translation::new(), &self.kinds, None);
        packet.names().zip(members).for_each(|(name, member)| translation.add(member.entity, name));
        let resolve = |id| self.state.resolve(world, id).map_err(|error| fault = Some(error.detail)).ok()?;
        let values = translation.read_with_ids(|| packet.unpack(kinds), resolve).map_err(|error| error.to_string())?;
        fault.map_or_else(|| Ok(values.into_iter().map(puts_of).collect()), Err)
    }

    /// Gives entities the components that they came back without, if this program has registered those.
    pub(super) fn decode_unregistered(&mut self, world: &mut World) {
        let holders =
            Vec::from_iter(world.iter_component::<Unregistered>().map(|(entity, kept)| (entity, kept.0.clone())));
        for (entity, mut values) in holders {
            let before = values.len();
            values.retain(|(name, bytes)| {
                let Some(kind) = self.kinds.iter().find(|kind| kind.name() == name) else { return true };
                let resolve = |id| self.state.resolve(world, id).ok()?;
                let put = Translation::new().read_with_ids(|| kind.read(bytes), resolve);
                put.map(|put| put(world, entity)).inspect_err(|error| tracing::warn!("of {entity}, {error}")).is_err()
            });
            match world.get_entity_mut(entity) {
                Ok(mut entity) if values.is_empty() => _ = entity.remove::<Unregistered>(),
                Ok(mut entity) if values.len() < before => _ = entity.insert(Unregistered(values)),
                _ => {}
            }
        }
    }
}

impl super::PagerState {
    /// The entity that has this id. One that is paged gets a stand-in.
    fn resolve(&mut self, world: &mut World, id: StableId) -> Result<Option<Entity>, PageError> {
        let live = world.entity_with_id(id);
        if live.is_some() || self.stand_ins.contains_key(&id) {
            return Ok(live);
        }
        Ok(self.region_of(id)?.map(|region| {
            let entity = world.spawn((id, Paged { region })).id();
            self.stand_ins.insert(id, (entity, region));
            entity
        }))
    }
}

/// A group, and the id of each member with whether it was despawned.
type Group = (Packet, Vec<(StableId, bool)>);

fn groups_in(items: &Items) -> Result<Vec<Group>, String> {
    let (mut groups, mut despawned) = (Vec::new(), AHashSet::new());
    for item in items.0.iter().rev() {
        match decode(item)? {
            Item::Despawned(name) => _ = despawned.insert(name),
            Item::Group(packet) => {
                packet.check()?;
                let ids = packet.names().map(|name| Some((id_in(name)?, despawned.contains(&name))));
                let ids = ids.collect::<Option<_>>().ok_or("an entity has no id")?;
                groups.push((packet, ids));
            }
        }
    }
    groups.reverse();
    Ok(groups)
}

fn puts_of(values: Vec<Unpacked>) -> Vec<Put> {
    let (mut puts, mut unknown) = (Vec::new(), Vec::new());
    for value in values {
        match value {
            Unpacked::Known(put) => puts.push(put),
            Unpacked::Unknown(name, bytes) => unknown.push((name.to_owned(), ByteBuf::from(bytes))),
        }
    }
    if !unknown.is_empty() {
        puts.push(Box::new(|world, entity| {
            _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.insert(Unregistered(unknown)))
        }));
    }
    puts
}

//! What a cluster needs to move single entities between simulations. It may change in any release.

use esker_ecs::internal::CommandHold;
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::{ActiveMap, Streaming};

use super::encoding::{self, Translation, id_in, name_of};
use super::group::{GroupError, decode};
use super::packet::{Packet, hand_to_physics};
use super::registry::{ResourceType, ValueError};
use super::save::{self, PageError, SaveError, UnknownComponents, Unregistered};
use crate::api::settings::TickCount;
use crate::api::status::{Sleeping, UncheckedSupport};
use crate::simulation::Simulation;

/// A value's bytes, and the entities that it refers to. Those go by their stable ids.
pub type Packed = (Vec<u8>, Vec<Entity>);

/// Waits for the map, and names it and the streaming source as a save knows them.
pub fn ground(sim: &mut Simulation) -> Result<String, SaveError> {
    save::finish_loading_map(sim)?;
    let map = sim.world.resource::<ActiveMap>().data().map(|map| format!("the map {:016x}", map.content_hash()));
    let source = sim.world.resource::<Streaming>().source().map(|it| format!("the source {:?}", it.identity()));
    Ok(format!("{} and {}", map.as_deref().unwrap_or("no map"), source.as_deref().unwrap_or("no source")))
}

/// Keeps the entities that a save would hold, apart from the map's root.
pub fn retain_saved(sim: &Simulation, entities: &mut Vec<Entity>) {
    let (types, root) = (sim.persistence.registry.saved(), sim.world.resource::<ActiveMap>().root());
    entities.retain(|entity| Some(*entity) != root && save::is_saved(&types, &sim.world, *entity));
}

/// The saved components of each entity, which must exist and is given a stable id.
pub fn pack(sim: &mut Simulation, entities: &[Entity]) -> Vec<Result<Packed, GroupError>> {
    sim.lockstep.collect(&mut sim.world);
    let (kinds, substitutes) = (sim.group_types(), sim.lockstep.substitutes(&sim.world));
    let pack = |&entity: &Entity| {
        let unknown = sim.world.get::<UnknownComponents>(entity).and_then(UnknownComponents::first_name);
        if let Some(name) = unknown.or_else(|| sim.world.get::<Unregistered>(entity)?.first_name()) {
            return Err(GroupError::UnknownType(name.to_owned()));
        }
        let name = name_of(sim.world.stable_id(entity).ok_or(GroupError::NoSuchEntity(entity))?);
        let translation = Translation::new();
        let packet = translation.write_with_ids(&mut sim.world, |world| {
            let mut packet = Packet::default();
            packet.add((world, &substitutes), &kinds, entity, name).map(|()| packet)
        })?;
        Ok((encoding::encode(&packet).expect("a packet is numbers, text and bytes"), translation.named()))
    };
    entities.iter().map(pack).collect()
}

/// Puts what [`pack`] gave on entities. `resolve` gives the entity for each id: those of the packed entities, which have
/// no components yet, and those that they refer to.
///
/// # Errors
/// If any value cannot be read. `resolve` has then not been called.
pub fn unpack(
    sim: &mut Simulation,
    packed: &[&[u8]],
    mut resolve: impl FnMut(&mut World, StableId) -> Entity,
) -> Result<Vec<Entity>, GroupError> {
    let (kinds, translation, world) = (sim.group_types(), Translation::new(), &mut sim.world);
    let read = |bytes: &&[u8]| {
        let packet: Packet = encoding::decode(bytes).map_err(GroupError::Damaged)?;
        packet.check().map_err(|detail| GroupError::Damaged(detail.into())).map(|()| packet)
    };
    let packets = packed.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let ids = packets.iter().flat_map(Packet::names).map(id_in).collect::<Option<Vec<_>>>();
    let ids = ids.ok_or_else(|| GroupError::Damaged("an entity has no id".into()))?;
    let decode_all = || packets.iter().map(|packet| decode(packet, &kinds)).collect::<Result<Vec<_>, _>>();
    let members = translation.read_with_ids(decode_all, |id| Some(resolve(world, id)))?;
    let entities = Vec::from_iter(ids.into_iter().map(|id| resolve(world, id)));

    let hold = CommandHold::new(world);
    for (&entity, components) in entities.iter().zip(members.into_iter().flatten()) {
        components.into_iter().for_each(|put| put(world, entity));
        if world.get::<Sleeping>(entity).is_some() {
            world.entity_mut(entity).insert(UncheckedSupport);
        }
    }
    hand_to_physics(world, &mut sim.lockstep, entities.iter().copied());
    hold.release(world);
    Ok(entities)
}

/// A resource, if it exists.
pub fn pack_resource(world: &mut World, kind: &ResourceType) -> Result<Option<Packed>, ValueError> {
    let translation = Translation::new();
    let bytes = translation.write_with_ids(world, |world| kind.write(world)).transpose();
    Ok(bytes.map_err(|cause| ValueError::unwritable(kind.name(), cause))?.map(|bytes| (bytes, translation.named())))
}

/// Puts a resource in as resuming a save does.
pub fn unpack_resource(
    world: &mut World,
    kind: &ResourceType,
    bytes: &[u8],
    mut resolve: impl FnMut(&mut World, StableId) -> Entity,
) -> Result<(), ValueError> {
    Translation::new().read_with_ids(|| kind.read_saved(bytes), |id| Some(resolve(world, id)))?(world);
    Ok(())
}

/// The name of a resource of the resumed save that this program has not registered.
pub fn unknown_resource(sim: &Simulation) -> Option<&str> {
    sim.persistence.saves.unknown_resource()
}

/// Brings every paged entity into memory.
pub fn page_all_in(sim: &mut Simulation) -> Result<(), PageError> {
    save::page_all_in(sim)
}

/// Moves the tick count on to `tick`, if it is behind.
pub fn catch_up(sim: &mut Simulation, tick: u64) {
    if sim.tick_count() < tick {
        sim.world.insert_resource(TickCount(tick));
    }
}

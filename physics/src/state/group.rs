//! Groups of entities as bytes, to move or copy them to another simulation.

use std::any::TypeId;

use ahash::AHashSet;
use esker_ecs::internal::CommandHold;
use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use esker_voxel::{ChunkCoord, PrimaryMap};
use twox_hash::XxHash3_64;

use super::encoding::{self, Translation, id_in, name_of};
use super::packet::{Packet, Unpacked, hand_to_physics};
use super::registry::{ComponentType, Put, ValueError};
use crate::api::joint::Joint;
use crate::api::status::{Sleeping, UncheckedSupport};
use crate::simulation::Simulation;

/// A group is this, a byte for its version, a [`Packet`], and the little-endian XXH3 of that packet.
const MAGIC: &[u8] = b"esker group";
const VERSION: u8 = 1;

/// Why a group was not exported or imported. No entity has come or gone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GroupError {
    /// An entity to export does not exist.
    #[error("{0} cannot be exported, as it does not exist")]
    NoSuchEntity(Entity),
    /// An entity to export is a chunk, or the root of the active map.
    #[error("{0} cannot be exported, as it is a chunk or a map")]
    Terrain(Entity),
    /// An entity to export is only the stand-in for one that is paged.
    #[error("{0} cannot be exported, as it is paged; `find_entity` brings it in")]
    Paged(Entity),
    /// A value refuses to be serialized, would not be read back, or does not fit its type.
    #[error("in the group, {0}")]
    Value(#[from] ValueError),
    /// The group holds a component of this name, and this simulation saves none.
    #[error("the group holds {0:?}, which is not registered as a saved component")]
    UnknownType(String),
    /// An entity of this simulation has the id of one in the group.
    #[error("the stable id {0} is taken; `import_copy` gives new ones")]
    IdTaken(StableId),
    /// A later release of Esker exported it, in this version of the format.
    #[error("the group has format version {0}, and this program reads up to version {VERSION}")]
    NewerVersion(u8),
    /// The bytes are cut short or changed, or are not a group.
    #[error("the group is damaged: {0}")]
    Damaged(String),
}

impl Simulation {
    /// The [saved](super::registry::Uses::SAVED) components of some entities, of their descendants, and of the joints
    /// whose two ends are among those, as bytes for [`Self::import`]. The entities stay.
    ///
    /// Each of them, and each entity that they refer to, is given a [`StableId`] if it has none.
    ///
    /// ```
    /// use esker_physics::prelude::*;
    ///
    /// let (mut here, mut there) = (Simulation::new(), Simulation::new());
    /// let ball = || (WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.5 }));
    /// let pair = [here.world_mut().spawn(ball()).id(), here.world_mut().spawn(ball()).id()];
    /// here.world_mut().spawn(Joint::new(pair[0], pair[1], JointKind::Fixed));
    ///
    /// let [first, second, joint] = there.import(&here.export(pair)?)?[..] else { panic!() };
    /// assert_eq!(there.world().get::<Joint>(joint).unwrap().bodies, [first, second]);
    /// # Ok::<(), esker_physics::registry::GroupError>(())
    /// ```
    ///
    /// # Errors
    /// If an entity does not exist or is terrain, or a value cannot be written.
    pub fn export(&mut self, entities: impl IntoIterator<Item = Entity>) -> Result<Vec<u8>, GroupError> {
        self.world.flush();
        self.lockstep.collect(&mut self.world);
        let members = self.group_of(entities)?;
        #[cfg(feature = "save")]
        if let Some(stand_in) = members.iter().find(|member| self.world.get::<super::save::Paged>(**member).is_some()) {
            return Err(GroupError::Paged(*stand_in));
        }
        let (kinds, translation) = (self.group_types(), Translation::new());
        let mut names = Vec::new();
        for &member in &members {
            let name = name_of(self.world.stable_id(member).ok_or(GroupError::NoSuchEntity(member))?);
            translation.add(member, name);
            names.push(name);
        }
        let substitutes = self.lockstep.substitutes(&self.world);
        let packet = translation.write_with_ids(&mut self.world, |world| {
            let mut packet = Packet::default();
            let mut named = members.iter().zip(&names);
            named
                .try_for_each(|(member, name)| packet.add((world, &substitutes), &kinds, *member, *name))
                .map(|()| packet)
        })?;
        let body = encoding::encode(&packet).expect("a packet is numbers, text and bytes");
        Ok([MAGIC, &[VERSION], &body, &XxHash3_64::oneshot(&body).to_le_bytes()].concat())
    }

    /// Spawns the group that [`Self::export`] gave, with the stable ids that it had. Returns its entities: first those
    /// that were asked for, in order, then their descendants and joints.
    ///
    /// A reference to an entity outside the group goes to the one that has its stable id here. If none has, it comes
    /// back as an id that no entity has, and a child comes without `ChildOf`. A sleeper wakes if nothing supports it.
    ///
    /// # Errors
    /// See [`GroupError`].
    pub fn import(&mut self, bytes: &[u8]) -> Result<Vec<Entity>, GroupError> {
        let packet = read_packet(bytes)?;
        let ids = Vec::from_iter(packet.names().filter_map(id_in));
        if let Some(taken) =
            ids.iter().find(|id| self.world.entity_with_id(**id).is_some() || self.persistence.is_paged(**id))
        {
            return Err(GroupError::IdTaken(*taken));
        }
        self.spawn_group(&packet, &ids)
    }

    /// As [`Self::import`], but the entities have no stable ids, so a group can be spawned any number of times.
    ///
    /// # Errors
    /// See [`GroupError`].
    pub fn import_copy(&mut self, bytes: &[u8]) -> Result<Vec<Entity>, GroupError> {
        self.spawn_group(&read_packet(bytes)?, &[])
    }

    /// A member's id is its name in the packet, rather than a component.
    pub(super) fn group_types(&self) -> Vec<ComponentType> {
        let mut kinds = self.persistence.registry.saved().components;
        kinds.retain(|kind| kind.type_id() != TypeId::of::<StableId>());
        kinds
    }

    fn group_of(&self, entities: impl IntoIterator<Item = Entity>) -> Result<Vec<Entity>, GroupError> {
        let (world, memory, mut seen) = (&self.world, self.lockstep.memory(), AHashSet::new());
        let is_terrain =
            |entity| world.get::<ChunkCoord>(entity).is_some() || world.get::<PrimaryMap>(entity).is_some();
        let mut members = Vec::from_iter(entities.into_iter().filter(|entity| seen.insert(*entity)));
        if let Some(&bad) = members.iter().find(|entity| !world.contains(**entity) || is_terrain(**entity)) {
            return Err(if world.contains(bad) { GroupError::Terrain(bad) } else { GroupError::NoSuchEntity(bad) });
        }
        let (mut next, mut joints) = (0, Vec::from_iter(memory.pending().joints.iter().map(|(joint, _)| *joint)));
        while next < members.len() {
            while let Some(&member) = members.get(next) {
                next += 1;
                let children = world.get::<Children>(member).into_iter().flat_map(Children::iter);
                members.extend(children.filter(|child| !is_terrain(*child) && seen.insert(*child)));
                joints.extend(memory.joints_naming(member));
            }
            for &joint in &joints {
                let is_inside = |joint: &Joint| joint.bodies.iter().all(|end| seen.contains(end));
                members.extend((world.get(joint).is_some_and(is_inside) && seen.insert(joint)).then_some(joint));
            }
        }
        Ok(members)
    }

    fn spawn_group(&mut self, packet: &Packet, ids: &[StableId]) -> Result<Vec<Entity>, GroupError> {
        let (kinds, translation, world) = (self.group_types(), Translation::new(), &mut self.world);
        // A trial first, so that bad bytes use up no entity's id.
        translation.reading(|| decode(packet, &kinds)).0?;
        world.flush();
        let entities = Vec::from_iter(packet.names().map(|_| world.spawn_empty().id()));
        packet.names().zip(&entities).for_each(|(name, entity)| translation.add(*entity, name));
        let members = translation.read_with_ids(|| decode(packet, &kinds), |id| world.entity_with_id(id));
        let members = members.inspect_err(|_| entities.iter().for_each(|entity| _ = world.despawn(*entity)))?;

        let hold = CommandHold::new(world);
        entities.iter().zip(ids).for_each(|(entity, id)| _ = world.entity_mut(*entity).insert(*id));
        for (&entity, components) in entities.iter().zip(members) {
            components.into_iter().for_each(|put| put(world, entity));
            if world.get::<Sleeping>(entity).is_some() {
                world.entity_mut(entity).insert(UncheckedSupport);
            }
        }
        hand_to_physics(world, &mut self.lockstep, entities.iter().copied());
        hold.release(world);
        Ok(entities)
    }
}

pub(super) fn decode(packet: &Packet, kinds: &[ComponentType]) -> Result<Vec<Vec<Put>>, GroupError> {
    let known = |value| match value {
        Unpacked::Known(put) => Ok(put),
        Unpacked::Unknown(name, _) => Err(GroupError::UnknownType(name.to_owned())),
    };
    packet.unpack(kinds)?.into_iter().map(|values| values.into_iter().map(known).collect()).collect()
}

fn read_packet(bytes: &[u8]) -> Result<Packet, GroupError> {
    let damaged = |detail: &str| GroupError::Damaged(detail.to_owned());
    let rest = match bytes.strip_prefix(MAGIC) {
        Some([VERSION, rest @ ..]) => rest,
        Some([newer, ..]) if *newer > VERSION => return Err(GroupError::NewerVersion(*newer)),
        _ => return Err(damaged("it does not start as a group does")),
    };
    let whole = rest.split_last_chunk().filter(|(body, sum)| XxHash3_64::oneshot(body).to_le_bytes() == **sum);
    let packet: Packet =
        encoding::decode(whole.ok_or_else(|| damaged("its checksum fails"))?.0).map_err(GroupError::Damaged)?;
    packet.check().map_err(damaged)?;
    if packet.names().any(|name| id_in(name).is_none()) { Err(damaged("an entity has no id")) } else { Ok(packet) }
}

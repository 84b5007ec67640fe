//! Some entities with their components as bytes, and putting such entities into a simulation.

use esker_ecs::prelude::*;
use esker_voxel::{Npc, Player};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::encoding::Name;
use super::registry::{ComponentType, Put, ValueError};
use crate::api::body::PhysicsBody;
use crate::api::character::CharacterController;
use crate::sync::{Lockstep, Substitutes};

/// Each of an entity's components: its place among the packet's types, and its bytes.
type Values = Vec<(usize, ByteBuf)>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Packet {
    /// The registered names of the components.
    types: Vec<String>,
    members: Vec<(Name, Values)>,
}

/// One component of a packet's member: decoded, or its name and bytes if no type has that name.
pub(super) enum Unpacked<'a> {
    Known(Put),
    Unknown(&'a str, #[cfg_attr(not(feature = "save"), expect(dead_code))] &'a [u8]),
}

impl Packet {
    /// Adds an entity with those of `kinds` that it has. Entities inside them go by whatever names are in force.
    pub fn add<'a>(
        &mut self,
        (world, substitutes): (&World, &Substitutes),
        kinds: impl IntoIterator<Item = &'a ComponentType>,
        entity: Entity,
        name: Name,
    ) -> Result<(), ValueError> {
        self.members.push((name, Vec::new()));
        for kind in kinds {
            if let Some(bytes) = kind.write(world, substitutes, entity, !kind.is_own()) {
                self.add_value(kind.name(), bytes?);
            }
        }
        Ok(())
    }

    /// Gives the last member one more component.
    pub fn add_value(&mut self, name: &str, bytes: Vec<u8>) {
        let index = self.types.iter().position(|known| known == name).unwrap_or_else(|| {
            self.types.push(name.to_owned());
            self.types.len() - 1
        });
        self.members.last_mut().expect("a value belongs to a member").1.push((index, bytes.into()));
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.members.iter().map(|(name, _)| *name)
    }

    /// Checks what serde cannot.
    pub fn check(&self) -> Result<(), &'static str> {
        let mut names = Vec::from_iter(self.names());
        names.sort_unstable();
        if names.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err("it holds an entity twice");
        }
        let mut values = self.members.iter().flat_map(|(_, values)| values);
        if values.any(|(index, _)| *index >= self.types.len()) { Err("a value has no type") } else { Ok(()) }
    }

    /// The components of each member, in order. It must have passed [`Self::check`].
    pub fn unpack<'a>(&'a self, kinds: &'a [ComponentType]) -> Result<Vec<Vec<Unpacked<'a>>>, ValueError> {
        let kinds = Vec::from_iter(self.types.iter().map(|name| kinds.iter().find(|kind| kind.name() == name)));
        let unpack = |(index, bytes): &'a (usize, ByteBuf)| match kinds[*index] {
            Some(kind) => kind.read(bytes).map(Unpacked::Known),
            None => Ok(Unpacked::Unknown(&self.types[*index], bytes)),
        };
        self.members.iter().map(|(_, values)| values.iter().map(unpack).collect()).collect()
    }
}

/// Keeps the lockstep layer from treating entities that came from bytes as ones that the user has just made.
pub(super) fn hand_to_physics(world: &mut World, lockstep: &mut Lockstep, entities: impl Iterator<Item = Entity>) {
    let is_actor = |entity| world.get::<Player>(entity).is_some() || world.get::<Npc>(entity).is_some();
    let bodiless = entities.filter(|&entity| is_actor(entity) && world.get::<PhysicsBody>(entity).is_none());
    let bodiless = Vec::from_iter(bodiless.map(|actor| (actor, world.get::<CharacterController>(actor).is_some())));
    lockstep.collect(world);
    // A new actor is given a body, but these had theirs taken away.
    for (actor, had_controller) in bodiless {
        world.entity_mut(actor).remove::<PhysicsBody>();
        if !had_controller {
            world.entity_mut(actor).remove::<CharacterController>();
        }
    }
}

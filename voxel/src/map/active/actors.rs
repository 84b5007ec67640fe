//! The entities that a map spawns.

use esker_ecs::prelude::*;
use glam::DVec3;
use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

use crate::map::{Spawn, SpawnKind};

/// How tall a map's actors are, in metres. Their positions are half of this above the ground.
pub const ACTOR_HEIGHT: f32 = 1.8;

/// Marks an entity that goes, with its descendants, when the map is unloaded or reloaded.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MapSpawned;

/// Marks the actor from a map's `PlayerSpawn`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Player;

/// The actor from a map's `SpawnPoint`.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Npc {
    /// From the [`NpcIdCounter`], so no other NPC of this world has or had it.
    pub id: u64,
    /// The map's `enemy_type` property as text, whether it is a name or a number.
    pub enemy_type: Option<String>,
    /// The map's `respawn` property, for the game to act on.
    pub respawn: bool,
}

/// Hands out NPC ids, counting from zero. It outlives every map, so none is used twice.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NpcIdCounter(#[serde(deserialize_with = "with_ids_left")] u64);

/// No world hands out 2⁶³ ids, and a count past that could wrap round to ids that are in use.
fn with_ids_left<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    match u64::deserialize(deserializer)? {
        issued if issued < 1 << 63 => Ok(issued),
        issued => Err(D::Error::invalid_value(Unexpected::Unsigned(issued), &"a count of NPC ids below 2^63")),
    }
}

impl NpcIdCounter {
    /// Takes an id, for an NPC that the game spawns itself.
    pub fn allocate(&mut self) -> u64 {
        self.0 += 1;
        self.0 - 1
    }

    /// How many ids have been handed out.
    pub fn issued(&self) -> u64 {
        self.0
    }
}

pub(super) fn spawn_actor(world: &mut World, spawn: &Spawn) {
    let position = spawn.cell.corner().offset_by(DVec3::new(0.5, f64::from(ACTOR_HEIGHT) / 2.0, 0.5));
    match spawn.kind.clone() {
        SpawnKind::Player => world.spawn((MapSpawned, position, Player)),
        SpawnKind::Npc { enemy_type, respawn } => {
            let id = world.resource_mut::<NpcIdCounter>().allocate();
            world.spawn((MapSpawned, position, Npc { id, enemy_type, respawn }))
        }
    };
}

pub(super) fn despawn_map_spawned(world: &mut World) {
    let marked: Vec<Entity> = world.query_filtered::<Entity, With<MapSpawned>>().iter(world).collect();
    for entity in marked {
        // One may be a descendant of another, and gone already.
        if world.get::<MapSpawned>(entity).is_some() {
            world.despawn(entity);
        }
    }
}

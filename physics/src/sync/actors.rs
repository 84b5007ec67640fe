//! Gives the player and the NPCs of a map their bodies.

use esker_ecs::prelude::*;
use esker_voxel::{ACTOR_HEIGHT, Npc, Player};

use crate::api::body::{PhysicsBody, PhysicsShape};
use crate::api::character::CharacterController;

/// Narrow enough for a doorway one voxel wide.
const RADIUS: f32 = 0.35;

type NewActors = Query<'static, 'static, Entity, (Or<(Added<Player>, Added<Npc>)>, Without<PhysicsBody>)>;

pub(super) struct Actors(SystemState<NewActors>);

impl Actors {
    pub fn new(world: &mut World) -> Self {
        Self(SystemState::new(world))
    }

    pub fn skip(&mut self, world: &World) {
        self.0.get(world);
    }

    pub fn give_bodies(&mut self, world: &mut World) {
        let mut actors: Vec<Entity> = self.0.get(world).iter().collect();
        actors.sort_unstable();
        for actor in actors {
            let shape = PhysicsShape::Capsule { half_height: ACTOR_HEIGHT / 2.0 - RADIUS, radius: RADIUS };
            let controller = world.get::<CharacterController>(actor).copied().unwrap_or_default();
            world.entity_mut(actor).insert((PhysicsBody::kinematic(shape), controller));
        }
    }
}

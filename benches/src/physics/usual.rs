//! The entrant of the usual design: bevy_ecs with a handle cache, and serial `Voxels::new` rebuilds.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::SingleThreadedExecutor;
use rapier3d::prelude::{IVector, Pose, RigidBodyHandle, Vector};

use super::by_hand::ByHand;
use super::rules::engine::{BodyState, Edit, Editable, Engine, Form, Sleep};
use super::rules::land::{Chunk, split};
use super::rules::shapes::{self, FACES};

#[derive(Resource)]
struct Physics {
    rapier: ByHand,
    handles: EntityHashMap<RigidBodyHandle>,
}

#[derive(Resource, Default)]
struct Terrain {
    chunks: HashMap<IVector, Entity>,
    edits: Vec<Edit>,
}

#[derive(Component)]
struct Voxels(Chunk);

#[derive(Component)]
struct Body(Form, Sleep);

#[derive(Component)]
struct Transform(Pose);

#[derive(Component)]
struct Velocity(Vector);

fn apply_edits(mut terrain: ResMut<Terrain>, mut chunks: Query<&mut Voxels>) {
    for (cells, solid) in std::mem::take(&mut terrain.edits).into_iter().map(Edit::cells) {
        for voxel in cells {
            let (coord, local) = split(voxel);
            let entity = |coord| terrain.chunks.get(&coord).copied();
            let Some(mut chunk) = entity(coord).and_then(|entity| chunks.get_mut(entity).ok()) else { continue };
            if chunk.0.get(local) == solid {
                continue;
            }
            chunk.0.set(local, solid);
            // The faces that a border edit exposes belong to the neighbour's shape.
            let beyond = FACES.into_iter().map(|face| split(voxel + face).0).filter(|other| *other != coord);
            for neighbour in beyond.filter_map(entity) {
                chunks.get_mut(neighbour).expect("the index holds chunks").set_changed();
            }
        }
    }
}

fn rebuild_chunks(mut physics: ResMut<Physics>, changed: Query<&Voxels, Changed<Voxels>>) {
    physics.rapier.rebuild(&changed.iter().map(|chunk| &chunk.0).collect::<Vec<_>>());
}

fn remove_bodies(mut physics: ResMut<Physics>, mut removed: RemovedComponents<Body>) {
    for entity in removed.read() {
        if let Some(handle) = physics.handles.remove(&entity) {
            physics.rapier.despawn(handle);
        }
    }
}

fn add_bodies(mut physics: ResMut<Physics>, added: Query<(Entity, &Body, &Transform), Added<Body>>) {
    for (entity, body, transform) in &added {
        let handle = physics.rapier.spawn(body.0, transform.0.translation, body.1);
        physics.rapier.world.bodies[handle].user_data = entity.to_bits().into();
        physics.handles.insert(entity, handle);
    }
}

fn push_velocities(mut physics: ResMut<Physics>, changed: Query<(Entity, &Velocity), Changed<Velocity>>) {
    for (entity, velocity) in &changed {
        let handle = physics.handles[&entity];
        physics.rapier.set_velocity(handle, velocity.0);
    }
}

fn step(mut physics: ResMut<Physics>, mut transforms: Query<&mut Transform>) {
    physics.rapier.tick();
    let world = &physics.rapier.world;
    for body in world.islands.active_bodies().map(|handle| &world.bodies[handle]) {
        if let Ok(mut transform) = transforms.get_mut(Entity::from_bits(body.user_data as u64)) {
            transform.0 = *body.position();
        }
    }
}

/// A Bevy world that holds Rapier as a resource, and the systems that keep the two in step.
pub struct Usual {
    world: World,
    terrain: Schedule,
    bodies: Schedule,
}

impl Engine for Usual {
    type Body = Entity;

    fn with_terrain(chunks: &[Chunk], _: shapes::Terrain) -> Self {
        let mut engine = Self { world: World::new(), terrain: Schedule::default(), bodies: Schedule::default() };
        engine.world.insert_resource(Physics { rapier: ByHand::new(&[]), handles: EntityHashMap::default() });
        engine.world.init_resource::<Terrain>();
        engine.terrain.set_executor(SingleThreadedExecutor::new()).add_systems((apply_edits, rebuild_chunks).chain());
        engine
            .bodies
            .set_executor(SingleThreadedExecutor::new())
            .add_systems((remove_bodies, add_bodies, push_velocities, step).chain());
        chunks.iter().for_each(|chunk| engine.load(chunk));
        engine
    }

    fn spawn(&mut self, form: Form, position: Vector, sleep: Sleep) -> Entity {
        let mut entity = self.world.spawn((Body(form, sleep), Transform(Pose::from_translation(position))));
        if sleep == Sleep::Never {
            entity.insert(Velocity(Vector::ZERO));
        }
        entity.id()
    }

    fn despawn(&mut self, body: Entity) {
        self.world.despawn(body);
    }

    fn set_velocity(&mut self, body: Entity, velocity: Vector) {
        self.world.get_mut::<Velocity>(body).expect("it never sleeps").0 = velocity;
    }

    fn tick(&mut self) {
        self.commit();
    }

    fn state(&self, body: Entity) -> BodyState {
        let physics = self.world.resource::<Physics>();
        let position = self.world.get::<Transform>(body).expect("a body has a transform").0.translation;
        BodyState { position, ..physics.rapier.state(physics.handles[&body]) }
    }

    fn body_count(&mut self) -> usize {
        self.world.resource_mut::<Physics>().rapier.body_count()
    }
}

impl Editable for Usual {
    fn load(&mut self, chunk: &Chunk) {
        let known = self.world.resource::<Terrain>().chunks.get(&chunk.coord).copied();
        let entity = known.unwrap_or_else(|| self.world.spawn_empty().id());
        self.world.entity_mut(entity).insert(Voxels(chunk.clone()));
        self.world.resource_mut::<Terrain>().chunks.insert(chunk.coord, entity);
    }

    fn unload(&mut self, coord: IVector) {
        if let Some(entity) = self.world.resource_mut::<Terrain>().chunks.remove(&coord) {
            self.world.despawn(entity);
            self.world.resource_mut::<Physics>().rapier.unload(coord);
        }
    }

    fn edit(&mut self, edit: Edit) {
        self.world.resource_mut::<Terrain>().edits.push(edit);
    }

    fn commit(&mut self) -> Duration {
        let start = Instant::now();
        self.terrain.run(&mut self.world);
        let time = start.elapsed();
        self.bodies.run(&mut self.world);
        self.world.clear_trackers();
        time
    }

    fn shape_time(&self) -> Duration {
        self.world.resource::<Physics>().rapier.shape_time()
    }

    fn cast_ray(&self, from: Vector, direction: Vector, limit: f32) -> Option<f32> {
        self.world.resource::<Physics>().rapier.cast_ray(from, direction, limit)
    }
}

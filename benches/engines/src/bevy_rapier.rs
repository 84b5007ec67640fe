//! bevy_rapier3d as an entrant.

use bevy::prelude::*;
use bevy_rapier3d::prelude::*;

use crate::app::{headless, position};
use crate::rules::dispatcher::BallSafe;
use crate::rules::engine::{
    BALL_RADIUS, BOX_HALF, BodyState, CAPSULE_HALF, CAPSULE_RADIUS, Engine, FRICTION, Form, MASS, Sleep, TICK_RATE,
};
use crate::rules::land::Chunk;
use crate::rules::shapes::Terrain;

pub struct BevyRapier {
    app: App,
    context: Entity,
}

impl BevyRapier {
    fn bodies(&self) -> &RapierRigidBodySet {
        self.app.world().get(self.context).expect("a context has bodies")
    }
}

impl Engine for BevyRapier {
    type Body = Entity;

    fn with_terrain(chunks: &[Chunk], terrain: Terrain) -> Self {
        let mut app = headless(RapierPhysicsPlugin::<NoUserData>::default());
        app.insert_resource(TimestepMode::Fixed { dt: 1.0 / TICK_RATE as f32, substeps: 1 });
        let world = app.world_mut();
        let mut contexts = world.query::<(Entity, &mut RapierContextSimulation)>();
        let (context, mut simulation) = contexts.single_mut(world).expect("the plugin makes one context");
        simulation.set_query_dispatcher(BallSafe);
        for (at, shape) in terrain.shapes(chunks) {
            let collider = Collider::from(shape);
            world.spawn((collider, Friction::new(FRICTION), Transform::from_translation(at)));
        }
        Self { app, context }
    }

    fn spawn(&mut self, form: Form, position: Vec3, sleep: Sleep) -> Entity {
        let collider = match form {
            Form::Ball => Collider::ball(BALL_RADIUS),
            Form::Box => Collider::cuboid(BOX_HALF, BOX_HALF, BOX_HALF),
            Form::Capsule => Collider::capsule_y(CAPSULE_HALF, CAPSULE_RADIUS),
        };
        let matter = (ColliderMassProperties::Mass(MASS), Friction::new(FRICTION));
        let body = (RigidBody::Dynamic, collider, matter, Transform::from_translation(position));
        let world = self.app.world_mut();
        // The plugin writes back only the components that a body has, so each gets no more than it needs.
        match sleep {
            Sleep::Later => world.spawn(body).id(),
            Sleep::Now => world.spawn((body, Sleeping { sleeping: true, ..default() })).id(),
            Sleep::Never => world.spawn((body, Sleeping::disabled(), Velocity::zero())).id(),
        }
    }

    fn despawn(&mut self, body: Entity) {
        self.app.world_mut().despawn(body);
    }

    fn set_velocity(&mut self, body: Entity, velocity: Vec3) {
        *self.app.world_mut().get_mut(body).expect("it never sleeps") =
            Velocity { linear: velocity, angular: Vec3::ZERO };
    }

    fn tick(&mut self) {
        self.app.update();
    }

    fn state(&self, body: Entity) -> BodyState {
        let handle = self.app.world().get::<RapierRigidBodyHandle>(body).expect("a body has a handle").0;
        BodyState { position: position(&self.app, body), asleep: self.bodies().bodies[handle].is_sleeping() }
    }

    fn body_count(&mut self) -> usize {
        self.bodies().bodies.len()
    }
}

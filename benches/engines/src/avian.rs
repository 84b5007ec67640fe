//! avian3d as an entrant.

use avian3d::prelude::*;
use bevy::prelude::*;
use rapier3d::prelude::{IntegrationParameters, Pose};

use crate::app::{headless, position};
use crate::rules::engine::{
    BALL_RADIUS, BOX_HALF, BodyState, CAPSULE_HALF, CAPSULE_RADIUS, Engine, FRICTION, Form, MASS, Sleep,
};
use crate::rules::land::Chunk;
use crate::rules::rubble::{Breakable, DENSITY, Piece};
use crate::rules::shapes::Terrain;

pub struct Avian(App);

impl Engine for Avian {
    type Body = Entity;

    fn with_terrain(chunks: &[Chunk], terrain: Terrain) -> Self {
        let mut app = headless(PhysicsPlugins::default());
        app.insert_resource(SubstepCount(IntegrationParameters::default().num_solver_iterations as u32));
        app.insert_resource(DefaultFriction(Friction::new(FRICTION)));
        for (at, shape) in terrain.shapes(chunks) {
            let collider = Collider::from(shape);
            app.world_mut().spawn((RigidBody::Static, collider, Transform::from_translation(at)));
        }
        Self(app)
    }

    fn spawn(&mut self, form: Form, position: Vec3, sleep: Sleep) -> Entity {
        let collider = match form {
            Form::Ball => Collider::sphere(BALL_RADIUS),
            Form::Box => Collider::cuboid(2.0 * BOX_HALF, 2.0 * BOX_HALF, 2.0 * BOX_HALF),
            Form::Capsule => Collider::capsule(CAPSULE_RADIUS, 2.0 * CAPSULE_HALF),
        };
        let body = (RigidBody::Dynamic, collider, Mass(MASS), Transform::from_translation(position));
        let world = self.0.world_mut();
        match sleep {
            Sleep::Later => world.spawn(body).id(),
            Sleep::Now => world.spawn((body, Sleeping)).id(),
            Sleep::Never => world.spawn((body, SleepingDisabled)).id(),
        }
    }

    fn despawn(&mut self, body: Entity) {
        self.0.world_mut().despawn(body);
    }

    fn set_velocity(&mut self, body: Entity, velocity: Vec3) {
        let mut body = self.0.world_mut().entity_mut(body);
        body.get_mut::<LinearVelocity>().expect("a body has a velocity").0 = velocity;
        body.get_mut::<AngularVelocity>().expect("a body has a spin").0 = Vec3::ZERO;
    }

    fn tick(&mut self) {
        self.0.update();
    }

    fn state(&self, body: Entity) -> BodyState {
        BodyState { position: position(&self.0, body), asleep: self.0.world().get::<Sleeping>(body).is_some() }
    }

    fn body_count(&mut self) -> usize {
        let world = self.0.world_mut();
        world.query_filtered::<&RigidBody, With<ColliderAabb>>().iter(world).filter(|body| body.is_dynamic()).count()
    }
}

impl Breakable for Avian {
    fn spawn_piece(&mut self, piece: &Piece, form: Terrain, pose: Pose, sleep: Sleep) -> Entity {
        let place = Transform::from_translation(pose.translation).with_rotation(pose.rotation);
        let mut body = self.0.world_mut().spawn((
            RigidBody::Dynamic,
            Collider::from(piece.shape(form)),
            ColliderDensity(DENSITY),
            place,
        ));
        if sleep == Sleep::Never {
            body.insert(SleepingDisabled);
        }
        body.id()
    }
}

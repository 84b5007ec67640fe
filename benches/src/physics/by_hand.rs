//! The entrant that drives Rapier by hand, with no ECS. It reads nothing back, and patches voxel shapes in place.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rapier3d::parry::shape::Voxels;
use rapier3d::prelude::*;

use super::rules::dispatcher::BallSafe;
use super::rules::engine::{
    BALL_RADIUS, BOX_HALF, BodyState, Edit, Editable, Engine, FRICTION, Form, MASS, SKY, Sleep,
};
use super::rules::land::{Chunk, SIDE, split};
use super::rules::shapes::{FACES, joined_shapes};

/// Rapier's sets, and the collider of each chunk.
pub struct ByHand {
    pub(super) world: PhysicsWorld,
    chunks: BTreeMap<[i32; 3], ColliderHandle>,
    loads: Vec<Chunk>,
    edits: Vec<Edit>,
}

impl ByHand {
    /// Gives each chunk a new shape, joined to its neighbours' shapes.
    pub(super) fn rebuild(&mut self, chunks: &[&Chunk]) {
        let mut rebuilt: Vec<[i32; 3]> = chunks.iter().map(|chunk| chunk.coord.to_array()).collect();
        rebuilt.sort_unstable();
        for (chunk, mut shape) in chunks.iter().zip(joined_shapes(chunks.iter().copied())) {
            for face in FACES {
                if rebuilt.binary_search(&(chunk.coord + face).to_array()).is_err()
                    && let Some(neighbour) = self.voxels(chunk.coord + face)
                {
                    shape.combine_voxel_states(neighbour, face * SIDE);
                }
            }
            let shape = SharedShape::new(shape);
            if let Some(collider) = self.chunks.get(&chunk.coord.to_array()) {
                self.world.colliders[*collider].set_shape(shape);
            } else {
                let collider = ColliderBuilder::new(shape).translation(chunk.corner()).friction(FRICTION);
                self.chunks.insert(chunk.coord.to_array(), self.world.insert_collider(collider, None));
            }
        }
    }

    fn voxels(&mut self, coord: IVector) -> Option<&mut Voxels> {
        self.world.colliders[*self.chunks.get(&coord.to_array())?].shape_mut().as_voxels_mut()
    }

    fn patch(&mut self, voxel: IVector, solid: bool) -> Option<()> {
        let (coord, local) = split(voxel);
        if self.voxels(coord)?.set_voxel(local, solid).is_empty() != solid {
            return None;
        }
        let own = *self.chunks.get(&coord.to_array())?;
        for face in FACES.into_iter().filter(|face| split(voxel + face).0 != coord) {
            if let Some(other) = self.chunks.get(&(coord + face).to_array()) {
                let (own, other) = self.world.colliders.get_pair_mut(own, *other);
                own?.shape_mut().as_voxels_mut()?.propagate_voxel_change(
                    other?.shape_mut().as_voxels_mut()?,
                    local,
                    face * SIDE,
                );
            }
        }
        Some(())
    }
}

impl Engine for ByHand {
    type Body = RigidBodyHandle;

    fn new(chunks: &[Chunk]) -> Self {
        let world = PhysicsWorld { narrow_phase: NarrowPhase::with_query_dispatcher(BallSafe), ..PhysicsWorld::new() };
        let mut engine = Self { world, chunks: BTreeMap::new(), loads: Vec::new(), edits: Vec::new() };
        engine.rebuild(&chunks.iter().collect::<Vec<_>>());
        engine
    }

    fn spawn(&mut self, form: Form, position: Vector, sleep: Sleep) -> RigidBodyHandle {
        let body = RigidBodyBuilder::dynamic()
            .translation(position)
            .can_sleep(sleep != Sleep::Never)
            .sleeping(sleep == Sleep::Now);
        let collider = match form {
            Form::Ball => ColliderBuilder::ball(BALL_RADIUS),
            Form::Box => ColliderBuilder::cuboid(BOX_HALF, BOX_HALF, BOX_HALF),
        };
        self.world.insert(body, collider.mass(MASS).friction(FRICTION)).0
    }

    fn despawn(&mut self, body: RigidBodyHandle) {
        self.world.remove_body(body);
    }

    fn set_velocity(&mut self, body: RigidBodyHandle, velocity: Vector) {
        let body = &mut self.world.bodies[body];
        body.set_linvel(velocity, true);
        body.set_angvel(Vector::ZERO, true);
    }

    fn tick(&mut self) {
        self.world.step();
    }

    fn state(&self, body: RigidBodyHandle) -> BodyState {
        let body = &self.world.bodies[body];
        BodyState { position: body.translation(), asleep: body.is_sleeping() }
    }

    fn body_count(&mut self) -> usize {
        self.world.bodies.len()
    }
}

impl Editable for ByHand {
    fn load(&mut self, chunk: &Chunk) {
        self.loads.push(chunk.clone());
    }

    fn edit(&mut self, edit: Edit) {
        self.edits.push(edit);
    }

    fn commit(&mut self) -> Duration {
        let (loads, edits) = (std::mem::take(&mut self.loads), std::mem::take(&mut self.edits));
        let start = Instant::now();
        self.rebuild(&loads.iter().collect::<Vec<_>>());
        for (cells, solid) in edits.iter().map(|edit| edit.cells()) {
            cells.for_each(|voxel| _ = self.patch(voxel, solid));
        }
        let time = start.elapsed();
        self.tick();
        time
    }

    fn ground_height(&self, x: i32, z: i32) -> Option<f32> {
        let ray = Ray::new(Vector::new(x as f32 + 0.5, SKY, z as f32 + 0.5), Vector::NEG_Y);
        self.world.query_pipeline().cast_ray(&ray, 2.0 * SKY, true).map(|(_, distance)| SKY - distance)
    }
}

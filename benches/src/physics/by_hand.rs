//! The entrant that drives Rapier by hand, with no ECS. It reads nothing back, and patches voxel shapes in place.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rapier3d::parry::shape::Voxels;
use rapier3d::prelude::*;

use super::rules::dispatcher::BallSafe;
use super::rules::engine::{
    BALL_RADIUS, BOX_HALF, BodyState, CAPSULE_HALF, CAPSULE_RADIUS, Edit, Editable, Engine, FRICTION, Form, MASS, Sleep,
};
use super::rules::land::{Chunk, SIDE, split};
use super::rules::rubble::{Breakable, DENSITY, Piece};
use super::rules::shapes::{FACES, Terrain, join};

/// Rapier's sets, and the collider of each chunk.
pub struct ByHand {
    pub(super) world: PhysicsWorld,
    chunks: BTreeMap<[i32; 3], ColliderHandle>,
    /// The shape of each [`Form`]. Sharing them spares a step many cache misses.
    forms: [SharedShape; 3],
    loads: Vec<Chunk>,
    edits: Vec<Edit>,
    /// What `Voxels::new` took in the last rebuild.
    shape_time: Duration,
}

impl ByHand {
    /// Gives each chunk a new shape, joined to its neighbours' shapes.
    pub(super) fn rebuild(&mut self, chunks: &[&Chunk]) {
        let mut rebuilt: Vec<[i32; 3]> = chunks.iter().map(|chunk| chunk.coord.to_array()).collect();
        rebuilt.sort_unstable();
        self.shape_time = Duration::ZERO;
        let shapes = join(chunks.iter().map(|chunk| {
            let (cells, start) = (chunk.solids(), Instant::now());
            let shape = Voxels::new(Vector::ONE, &cells);
            self.shape_time += start.elapsed();
            (*chunk, shape)
        }));
        for (chunk, mut shape) in chunks.iter().zip(shapes) {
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

    fn with_terrain(chunks: &[Chunk], terrain: Terrain) -> Self {
        let world = PhysicsWorld { narrow_phase: NarrowPhase::with_query_dispatcher(BallSafe), ..PhysicsWorld::new() };
        let (loads, edits) = (Vec::new(), Vec::new());
        let forms = [
            SharedShape::ball(BALL_RADIUS),
            SharedShape::cuboid(BOX_HALF, BOX_HALF, BOX_HALF),
            SharedShape::capsule_y(CAPSULE_HALF, CAPSULE_RADIUS),
        ];
        let mut engine = Self { world, chunks: BTreeMap::new(), forms, loads, edits, shape_time: Duration::ZERO };
        if terrain == Terrain::Voxels {
            engine.rebuild(&chunks.iter().collect::<Vec<_>>());
        } else {
            for (at, shape) in terrain.shapes(chunks) {
                engine.world.insert_collider(ColliderBuilder::new(shape).translation(at).friction(FRICTION), None);
            }
        }
        engine
    }

    fn spawn(&mut self, form: Form, position: Vector, sleep: Sleep) -> RigidBodyHandle {
        let body = RigidBodyBuilder::dynamic()
            .translation(position)
            .can_sleep(sleep != Sleep::Never)
            .sleeping(sleep == Sleep::Now);
        let collider = ColliderBuilder::new(self.forms[form as usize].clone());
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

impl Breakable for ByHand {
    fn spawn_piece(&mut self, piece: &Piece, form: Terrain, pose: Pose, sleep: Sleep) -> RigidBodyHandle {
        let body = RigidBodyBuilder::dynamic().pose(pose).can_sleep(sleep != Sleep::Never);
        self.world.insert(body, ColliderBuilder::new(piece.shape(form)).density(DENSITY).friction(FRICTION)).0
    }
}

impl Editable for ByHand {
    fn load(&mut self, chunk: &Chunk) {
        self.loads.push(chunk.clone());
    }

    fn unload(&mut self, coord: IVector) {
        if let Some(collider) = self.chunks.remove(&coord.to_array()) {
            self.world.remove_collider(collider);
        }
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

    fn shape_time(&self) -> Duration {
        self.shape_time
    }

    fn cast_ray(&self, from: Vector, direction: Vector, limit: f32) -> Option<f32> {
        let hit = self.world.query_pipeline().cast_ray_and_get_normal(&Ray::new(from, direction), limit, true);
        hit.map(|(_, hit)| hit.time_of_impact)
    }
}

//! Esker as an entrant, through its public API alone.

use std::time::Duration;

use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;
use rapier3d::math::Pose;

use super::rules::engine::{
    BALL_RADIUS, BOX_HALF, BodyState, CAPSULE_HALF, CAPSULE_RADIUS, Edit, Editable, Engine, FRICTION, Form, MASS,
    Sleep, TICK_RATE,
};
use super::rules::land::Chunk;
use super::rules::rubble::{Breakable, Piece, VOXEL};
use super::rules::shapes::Terrain;

const ROCK: Voxel = Voxel(1);

/// A simulation that draws nothing, as a server's.
pub fn headless() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim
}

fn voxel_pos(at: IVec3) -> VoxelPos {
    VoxelPos::new(at.x.into(), at.y.into(), at.z.into())
}

fn chunk_coord(at: IVec3) -> ChunkCoord {
    ChunkCoord::new(at.x.into(), at.y.into(), at.z.into())
}

fn world_pos(at: Vec3) -> WorldPos {
    WorldPos::from_meters(at.x.into(), at.y.into(), at.z.into())
}

fn material(solid: bool) -> Voxel {
    if solid { ROCK } else { Voxel::AIR }
}

/// A simulation whose island covers the largest scene.
pub struct Esker(pub Simulation);

impl Engine for Esker {
    type Body = Entity;

    /// Sleepers are parked within five seconds.
    const REST_TICKS: u32 = 5 * TICK_RATE;

    fn with_terrain(chunks: &[Chunk], _: Terrain) -> Self {
        let mut engine = Self(headless());
        engine.0.world_mut().resource_mut::<PhysicsIsland>().set_radius(4096.0).expect("the radius is in range");
        chunks.iter().for_each(|chunk| engine.load(chunk));
        engine
    }

    fn spawn(&mut self, form: Form, position: Vec3, sleep: Sleep) -> Entity {
        let shape = match form {
            Form::Ball => PhysicsShape::Sphere { radius: BALL_RADIUS },
            Form::Box => PhysicsShape::Cuboid { half_extents: Vec3::splat(BOX_HALF) },
            Form::Capsule => PhysicsShape::Capsule { half_height: CAPSULE_HALF, radius: CAPSULE_RADIUS },
        };
        let (at, body) =
            (world_pos(position), PhysicsBody { mass: MASS, friction: FRICTION, ..PhysicsBody::dynamic(shape) });
        let world = self.0.world_mut();
        match sleep {
            Sleep::Later => world.spawn((at, body)).id(),
            Sleep::Now => world.spawn((at, body, Sleeping)).id(),
            Sleep::Never => world.spawn((at, body, NeverSleep)).id(),
        }
    }

    fn despawn(&mut self, body: Entity) {
        self.0.world_mut().despawn(body);
    }

    fn set_velocity(&mut self, body: Entity, velocity: Vec3) {
        *self.0.world_mut().get_mut::<Velocity>(body).expect("a body has a velocity") = Velocity::linear(velocity);
    }

    fn tick(&mut self) {
        self.0.tick();
    }

    fn state(&self, body: Entity) -> BodyState {
        let world = self.0.world();
        let position = world.get::<WorldPos>(body).expect("a body has a position").to_meters().as_vec3();
        BodyState { position, asleep: world.get::<Sleeping>(body).is_some() }
    }

    fn body_count(&mut self) -> usize {
        self.0.physics().body_count()
    }
}

impl Breakable for Esker {
    fn spawn_piece(&mut self, piece: &Piece, _: Terrain, pose: Pose, sleep: Sleep) -> Entity {
        let mut volume = VoxelVolume::new(VOXEL);
        piece
            .cells
            .iter()
            .for_each(|cell| volume.apply(VoxelEdit::set(voxel_pos(*cell), ROCK)).expect("a piece is small"));
        let (entity, body) =
            (self.spawn(Form::Box, pose.translation, sleep), PhysicsBody::dynamic(PhysicsShape::Voxels));
        self.0.world_mut().entity_mut(entity).insert((
            PhysicsBody { friction: FRICTION, ..body },
            volume,
            Rotation(pose.rotation),
        ));
        entity
    }
}

impl Editable for Esker {
    fn load(&mut self, chunk: &Chunk) {
        let data = ChunkVoxelData::from_fn(|at| material(chunk.get(at.as_ivec3())));
        self.0.world_mut().resource_mut::<VoxelEdits>().insert_chunk(chunk_coord(chunk.coord), data);
    }

    fn unload(&mut self, coord: IVec3) {
        self.0.world_mut().resource_mut::<VoxelEdits>().unload_chunk(chunk_coord(coord));
    }

    fn edit(&mut self, edit: Edit) {
        self.0.edit(match edit {
            Edit::Set(at, solid) => VoxelEdit::set(voxel_pos(at), material(solid)),
            Edit::Blast(center, radius) => VoxelEdit::sphere(voxel_pos(center), radius as f32, Voxel::AIR),
        });
    }

    fn commit(&mut self) -> Duration {
        self.0.tick();
        let times = self.0.stats().times;
        times.total - (times.bodies + times.step + times.writeback + times.derived)
    }

    /// This includes putting the colliders into Rapier.
    fn shape_time(&self) -> Duration {
        self.0.stats().times.colliders
    }

    fn cast_ray(&self, from: Vec3, direction: Vec3, limit: f32) -> Option<f32> {
        self.0.physics().cast_ray(world_pos(from), direction, limit, HitFilter::default()).map(|hit| hit.distance)
    }
}

//! Feeds your own renderer: chunk meshes when they change, and bodies between ticks.

use std::collections::HashMap;
use std::time::Duration;

use esker_physics::prelude::*;

/// Stands in for your graphics API.
#[derive(Resource, Default)]
struct Gpu {
    buffers: HashMap<Entity, Buffers>,
    uploads: usize,
}

struct Buffers {
    corner: WorldPos,
    /// Position from the corner, normal and colour.
    vertices: Vec<(Vec3, Vec3, [u8; 4])>,
    indices: Vec<u32>,
}

fn sync_meshes(
    mut gone: RemovedComponents<ChunkMesh>,
    changed: Query<(Entity, &ChunkCoord, &ChunkMesh), Changed<ChunkMesh>>,
    palette: Res<Palette>,
    mut gpu: ResMut<Gpu>,
) {
    // Remove first: an entity may have lost one mesh and gained another.
    for chunk in gone.read() {
        gpu.buffers.remove(&chunk);
    }
    for (chunk, coord, mesh) in &changed {
        let vertex = |n: usize| (mesh.positions()[n], mesh.normals()[n], palette.color(mesh.materials()[n]));
        let vertices = (0..mesh.positions().len()).map(vertex).collect();
        gpu.buffers.insert(chunk, Buffers { corner: coord.corner(), vertices, indices: mesh.indices().to_vec() });
        gpu.uploads += 1;
    }
}

fn main() {
    let mut sim = Simulation::default();
    sim.world_mut().insert_resource(Gpu::default());
    // It runs once a frame, whether the frame held no tick or several.
    let mut render = Schedule::default();
    render.add_systems(sync_meshes);
    let mut frame = |sim: &mut Simulation| {
        let fraction = sim.advance(Duration::from_millis(25));
        render.run(sim.world_mut());
        fraction
    };

    sim.edit(VoxelEdit::fill(VoxelPos::new(0, 0, 0), VoxelPos::new(63, 3, 63), Voxel(1)));
    let body = PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.5 });
    let motion = (Velocity::linear(Vec3::X * 6.0), PreviousPose::default());
    let ball = sim.world_mut().spawn((WorldPos::from_meters(0.0, 9.0, 5.0), body, motion)).id();
    let fraction = frame(&mut sim);
    assert_eq!(sim.world().resource::<Gpu>().uploads, 4);

    // Subtract the camera's position before converting to `f32`, and the picture is steady anywhere.
    let camera = WorldPos::from_meters(-10.0, 9.0, 5.0);
    let world = sim.world();
    let (position, rotation) = (*world.get(ball).unwrap(), *world.get(ball).unwrap());
    let (drawn_at, _) = world.get::<PreviousPose>(ball).unwrap().interpolate(position, rotation, fraction);
    let from_camera = drawn_at - camera;
    assert!((from_camera.x - 10.05).abs() < 0.002, "the ball is drawn half way through its tick");

    sim.edit(VoxelEdit::set(VoxelPos::new(5, 3, 5), Voxel::AIR));
    frame(&mut sim);
    frame(&mut sim);
    assert_eq!(sim.world().resource::<Gpu>().uploads, 5, "one edit, one upload");

    sim.world_mut().resource_mut::<VoxelEdits>().unload_chunk(ChunkCoord::new(1, 0, 1));
    frame(&mut sim);
    let gpu = sim.world().resource::<Gpu>();
    assert_eq!(gpu.buffers.len(), 3);
    for Buffers { corner, vertices, indices } in gpu.buffers.values() {
        println!("draw {} vertices as {} triangles at {}", vertices.len(), indices.len() / 3, *corner - camera);
    }
}

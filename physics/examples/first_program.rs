//! A chest rests on a voxel floor, and falls when the floor is dug from under it.

use esker_physics::prelude::*;

#[derive(Component)]
struct Loot;

fn main() {
    let mut sim = Simulation::default();
    sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
    let body = PhysicsBody::dynamic(PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) });
    let chest = sim.world_mut().spawn((WorldPos::from_meters(0.5, 3.0, 0.5), body, Loot)).id();
    let height = |sim: &Simulation| sim.world().get::<WorldPos>(chest).unwrap().to_meters().y;

    for _ in 0..240 {
        sim.tick();
    }
    assert!((height(&sim) - 0.4).abs() < 0.02, "it rests on the floor");

    sim.edit(VoxelEdit::set(VoxelPos::new(0, -1, 0), Voxel::AIR));
    for _ in 0..60 {
        sim.tick();
    }
    assert!(height(&sim) < -2.0, "it woke and fell through the hole");

    sim.world_mut().despawn(chest);
    sim.tick();
    assert!(sim.audit().is_clean());
}

//! A ship made of voxels takes off and turns with its pilot on deck, is built on in flight, and is shot in two.

use esker_physics::blocks::{Block, Blocks};
use esker_physics::movement::Footing;
use esker_physics::prelude::*;
use esker_physics::volumes::*;

const ROCK: Voxel = Voxel(1);
const PLATING: Voxel = Voxel(2);
const ARMOUR: Voxel = Voxel(3);

/// Hovers, and steers towards the velocity that the pilot asks for.
#[derive(Component)]
struct Helm(Velocity);

fn steer(mut ships: Query<(&Helm, &Rotation, &mut Velocity)>) {
    for (Helm(wanted), rotation, mut velocity) in &mut ships {
        let righting = (rotation.0 * Vec3::Y).cross(Vec3::Y) * 5.0;
        velocity.linear = velocity.linear.lerp(rotation.0 * wanted.linear, 0.03);
        velocity.angular = velocity.angular.lerp(wanted.angular + righting, 0.1);
    }
}

fn report(mut splits: MessageReader<VolumeSplitEvent>, volumes: Query<&VoxelVolume>) {
    for piece in splits.read().flat_map(|split| &split.pieces) {
        println!("{} voxels came off", volumes.get(piece.entity).map_or(0, VoxelVolume::solid_count));
    }
}

/// An armoured deck of 6 by 4 m, and a tail on a thin boom.
fn hull() -> Result<VoxelVolume, InvalidVolume> {
    let (mut hull, cell) = (VoxelVolume::new(0.25), VoxelPos::new);
    hull.apply(VoxelEdit::fill(cell(-12, 0, -8), cell(11, 1, 7), ARMOUR))?;
    hull.apply(VoxelEdit::fill(cell(-28, 0, -1), cell(-13, 1, 0), PLATING))?;
    hull.apply(VoxelEdit::fill(cell(-32, 0, -6), cell(-29, 1, 5), PLATING))?;
    Ok(hull)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut sim = Simulation::default();
    sim.add_systems(Stage::BeforePhysics, steer).add_systems(Stage::AfterPhysics, report);
    sim.edit(VoxelEdit::fill(VoxelPos::new(-64, -1, -64), VoxelPos::new(63, -1, 63), ROCK));
    let world = sim.world_mut();
    world.resource_mut::<Blocks>().set(PLATING, Block::cube().with_density(300.0))?;
    world.resource_mut::<Blocks>().set(ARMOUR, Block::cube().with_density(2000.0).with_hardness(20.0))?;
    let helm = Helm(Velocity { linear: Vec3::new(4.0, 1.5, 0.0), angular: Vec3::Y * 0.3 });
    let ship = world
        .spawn((WorldPos::ZERO, PhysicsBody::dynamic(PhysicsShape::Voxels), hull()?, GravityScale(0.0), helm))
        .id();
    let pilot = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.4)), CharacterController::default());
    let pilot = world.spawn((WorldPos::from_meters(1.0, 1.42, 0.0), pilot)).id();
    (0..300).for_each(|_| sim.tick());

    // A hit names the ship's own cell, wherever the ship is.
    let eye = *sim.world().get::<WorldPos>(pilot).ok_or("no pilot")?;
    let hit = sim.physics().cast_ray(eye, Vec3::new(1.0, -1.0, 0.0), 3.0, HitFilter::default().excluding(pilot));
    let cell = hit.and_then(|hit| hit.cell).ok_or("no deck")?;
    sim.world_mut().resource_mut::<VoxelEdits>().push_to(ship, VoxelEdit::set(cell.adjacent(), PLATING));
    println!("built on {:?}, {:.1} m up", cell.position, eye.to_meters().y);
    (0..60).for_each(|_| sim.tick());

    let (at, rotation) = sim.world().get::<WorldPos>(ship).zip(sim.world().get::<Rotation>(ship)).ok_or("no ship")?;
    let boom = at.offset_by((rotation.0 * Vec3::new(-4.0, 0.25, 0.0)).into());
    sim.world_mut().resource_mut::<Explosions>().push(Explosion::new(boom, 1.2))?;
    sim.tick();
    // A piece has its source's options, but the tail has no engines.
    let tail = sim.world().iter_component::<Debris>().next().ok_or("no tail")?.0;
    sim.world_mut().entity_mut(tail).remove::<GravityScale>();
    (0..400).for_each(|_| sim.tick());

    assert!(sim.world().get::<Sleeping>(tail).is_some(), "the tail lies on the ground");
    assert_eq!(sim.world().get::<CharacterState>(pilot).and_then(|state| state.footing), Some(Footing::Body(ship)));
    assert!(sim.audit().is_clean());
    Ok(())
}

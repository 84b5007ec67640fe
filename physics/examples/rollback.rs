//! Rollback: a client hears late of another player's move, winds back, and replays with it.

use std::collections::VecDeque;

use esker_physics::prelude::*;

const DIG_TICK: u64 = 40;
/// How many ticks late the client hears of it.
const LAG: u64 = 30;

/// State of your own, which snapshots cover once it is registered.
#[derive(Resource, Clone, Default)]
struct Bumps(usize);

fn count_bumps(mut collisions: MessageReader<CollisionEvent>, mut bumps: ResMut<Bumps>) {
    // A restore reports the touches that it puts back. They were counted the first time.
    bumps.0 += collisions.read().filter(|collision| collision.started && !collision.restored).count();
}

fn game() -> Simulation {
    let mut sim = Simulation::default();
    sim.world_mut().insert_resource(Bumps::default());
    sim.snapshot_resource::<Bumps>().add_systems(Stage::AfterPhysics, count_bumps);
    sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -3, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
    for y in [0.5, 1.5, 2.5] {
        let body = PhysicsBody::dynamic(PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) });
        sim.world_mut().spawn((WorldPos::from_meters(0.5, y, 0.5), body));
    }
    sim
}

/// All input goes in here, by the number of the tick that it belongs to.
fn tick(sim: &mut Simulation, dig_at: Option<u64>) {
    if dig_at == Some(sim.tick_count()) {
        sim.edit(VoxelEdit::set(VoxelPos::new(0, -1, 0), Voxel::AIR));
    }
    sim.tick();
}

fn main() -> Result<(), RestoreError> {
    let (mut server, mut client) = (game(), game());
    let mut history = VecDeque::new();
    for _ in 0..DIG_TICK + LAG {
        tick(&mut server, Some(DIG_TICK));
        if history.len() as u64 == LAG {
            history.pop_front();
        }
        history.push_back(client.snapshot());
        tick(&mut client, None);
    }
    assert_ne!(client.state_hash(), server.state_hash(), "the client guessed wrong");

    client.restore(history.iter().find(|snapshot| snapshot.tick() == DIG_TICK).unwrap())?;
    while client.tick_count() < server.tick_count() {
        tick(&mut client, Some(DIG_TICK));
    }
    assert_eq!(client.state_hash(), server.state_hash(), "they agree, bit for bit");
    let bumps = |sim: &Simulation| sim.world().resource::<Bumps>().0;
    assert_eq!(bumps(&client), bumps(&server));
    println!("Replayed {LAG} ticks, and agreed on {} bumps", bumps(&client));
    Ok(())
}

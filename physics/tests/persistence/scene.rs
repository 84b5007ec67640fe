//! Scenes that the tests share, among them a game in which everything happens.

// The tests of saves use the rest.
#![cfg_attr(not(feature = "save"), allow(dead_code))]

pub use esker_physics::prelude::*;
pub use serde::{Deserialize, Serialize};

/// SplitMix64.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }

    fn within(&mut self, reach: i64) -> i64 {
        self.below(2 * reach as u64 + 1) as i64 - reach
    }
}

#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tag(pub u64);

#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(pub u32);

#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score(pub u64);

pub fn chest() -> PhysicsBody {
    PhysicsBody::dynamic(PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) })
}

pub fn at(x: f64, y: f64, z: f64) -> WorldPos {
    WorldPos::from_meters(x, y, z)
}

pub fn voxel(x: i64, y: i64, z: i64) -> VoxelPos {
    VoxelPos::new(x, y, z)
}

pub fn empty() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.world_mut().resource_mut::<Streaming>().set_in_step(true);
    sim
}

/// The floor's top is at y = 0.
pub fn with_floor() -> Simulation {
    let mut sim = empty();
    sim.edit(VoxelEdit::fill(voxel(-12, -1, -12), voxel(11, -1, 11), Voxel(1)));
    sim
}

#[track_caller]
pub fn run(sim: &mut Simulation, ticks: u64) {
    (0..ticks).for_each(|_| sim.tick());
    let report = sim.audit();
    assert!(report.is_clean(), "{:?}", report.faults());
}

#[track_caller]
pub fn tagged(sim: &Simulation, tag: u64) -> Entity {
    let found = Vec::from_iter(sim.world().iter_component::<Tag>().filter(|(_, other)| other.0 == tag));
    assert_eq!(found.len(), 1, "entities with tag {tag}");
    found[0].0
}

pub fn count<T: Component>(sim: &Simulation) -> usize {
    sim.world().iter_component::<T>().count()
}

pub fn height(sim: &Simulation, entity: Entity) -> f64 {
    sim.world().get::<WorldPos>(entity).unwrap().to_meters().y
}

/// Two chunks of rock whose top is at y = 64, with a player and an NPC on them.
pub fn plateau(material: u16) -> LoadPrimaryMap {
    let chunks = [0, 1].map(|x| (ChunkCoord::new(x, 1, 0), ChunkVoxelData::uniform(Voxel(material))));
    let npc = SpawnKind::Npc { enemy_type: Some("orc".into()), respawn: true };
    let spawns = [Spawn::new(voxel(4, 64, 4), SpawnKind::Player), Spawn::new(voxel(9, 64, 9), npc)];
    LoadPrimaryMap::data("plateau", MapData::from_chunks(chunks).with_spawns(spawns))
}

/// A world for [`game`]: streamed hills, with the plateau above them.
pub fn game_world(seed: u64) -> Simulation {
    let mut sim = empty();
    sim.world_mut().resource_mut::<Streaming>().set_source(NoiseTerrain::new(seed));
    sim.world_mut().resource_mut::<PhysicsIsland>().set_radius(64.0).unwrap();
    sim.world_mut().trigger(plateau(5));
    sim
}

/// Edits, churn, joints, characters, streaming, islands that part and merge, and map reloads, all drawn from `seed`.
pub fn game(seed: u64) -> Simulation {
    let mut sim = game_world(seed);
    sim.snapshot_resource::<Dice>().snapshot_resource::<Score>().snapshot_component::<Tag>();
    sim.hash_resource::<Dice>().hash_resource::<Score>().hash_component::<Tag>();
    let world = sim.world_mut();
    world.insert_resource(Dice(seed));
    world.init_resource::<Score>();
    world.spawn((Anchor, StreamingRange(40.0), at(0.0, 32.0, 0.0)));
    world.spawn((Anchor, StreamingRange(24.0), at(0.0, 32.0, 0.0), Roamer));
    // A pile that is large enough for the solver to share out.
    for n in 0..200 {
        let place =
            at(20.0 + f64::from(n % 7) * 0.85, 64.6 + f64::from(n / 49) * 0.9, 20.0 + f64::from(n / 7 % 7) * 0.85);
        world.spawn((place, chest(), Tag(1_000_000 + n as u64)));
    }
    sim.snapshot_component::<Roamer>();
    sim.add_systems(Stage::BeforePhysics, (roam, dig, churn, steer, change_map).chain());
    sim.add_systems(Stage::AfterPhysics, bounce);
    sim
}

#[derive(Component, Clone)]
struct Roamer;

/// Goes 800 m out and back, leaving bodies to be frozen behind it.
fn roam(tick: Res<TickCount>, mut roamers: Query<&mut WorldPos, With<Roamer>>, mut commands: Commands) {
    let out = 100 - (tick.get() % 200).abs_diff(100);
    for mut position in &mut roamers {
        *position = at(out as f64 * -8.0, 32.0, 0.0);
        if tick.get().is_multiple_of(16) {
            commands.spawn((*position, chest(), Tag(2_000_000 + tick.get())));
        }
    }
}

fn dig(mut dice: ResMut<Dice>, mut edits: ResMut<VoxelEdits>) {
    let on_hills = voxel(dice.within(12), 16 + dice.within(12), dice.within(12));
    edits.push(VoxelEdit::sphere(on_hills, 1.5, Voxel(dice.below(2) as u16)));
    edits.push(VoxelEdit::set(voxel(22 + dice.within(12), 63, 22 + dice.within(8)), Voxel::AIR));
    if dice.below(20) == 0 {
        edits.push(VoxelEdit::set(voxel(-200 + dice.within(100), 8, 0), Voxel(9)));
    }
}

fn churn(tick: Res<TickCount>, mut dice: ResMut<Dice>, bodies: Query<(Entity, &Tag)>, mut commands: Commands) {
    let shape = match dice.below(3) {
        0 => PhysicsShape::Sphere { radius: 0.4 },
        1 => PhysicsShape::Capsule { half_height: 0.3, radius: 0.25 },
        _ => chest().shape,
    };
    let place = voxel(dice.within(8) - 10, 33, dice.within(8)).center();
    let spin = Velocity { linear: Vec3::new(dice.within(3) as f32, -8.0, 0.0), angular: Vec3::ONE };
    let body = commands.spawn((place, PhysicsBody::dynamic(shape), spin, Tag(tick.get()))).id();
    match dice.below(8) {
        0 => {
            let partner = commands.spawn((place.offset_by(DVec3::X), chest(), Tag(3_000_000 + tick.get()))).id();
            commands.spawn((Joint::new(body, partner, JointKind::Rope { length: 1.5 }), ChildOf(body)));
        }
        1 => _ = commands.entity(body).insert(Sensor),
        // The victim depends on the order in which the query gives its entities.
        2..6 => bodies
            .iter()
            .nth(dice.below(400) as usize)
            .into_iter()
            .for_each(|(victim, _)| commands.entity(victim).despawn()),
        _ => {}
    }
}

fn steer(mut dice: ResMut<Dice>, mut characters: Query<&mut CharacterController>) {
    for mut character in &mut characters {
        character.walk = Vec3::new(dice.within(3) as f32, 0.0, dice.within(3) as f32);
    }
}

fn change_map(tick: Res<TickCount>, mut commands: Commands) {
    match tick.get() % 150 {
        60 => commands.trigger(ReloadPrimaryMap),
        130 => commands.trigger(UnloadPrimaryMap),
        132 => commands.trigger(plateau(5)),
        _ => {}
    }
}

fn bounce(
    mut collisions: MessageReader<CollisionEvent>,
    mut score: ResMut<Score>,
    mut velocities: Query<&mut Velocity, With<Tag>>,
) {
    for collision in collisions.read().filter(|collision| collision.started && !collision.restored) {
        score.0 += 1;
        if let (0, Ok(mut velocity)) = (score.0 % 16, velocities.get_mut(collision.entities[1])) {
            velocity.linear.y += 2.0;
        }
    }
}

/// The state hash after each of the next `ticks` ticks.
pub fn hashes(sim: &mut Simulation, ticks: u64) -> Vec<u64> {
    let mut after_a_tick = |_| {
        sim.tick();
        sim.state_hash()
    };
    (0..ticks).map(&mut after_a_tick).collect()
}

#[track_caller]
pub fn assert_same_run(first: &[u64], second: &[u64]) {
    assert_eq!(first.len(), second.len());
    assert_eq!(first.iter().zip(second).position(|(a, b)| a != b), None, "the first tick that differs");
}

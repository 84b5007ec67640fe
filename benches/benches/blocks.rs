//! What blocks cost physics, on one thread. Each row is the ratio of two scenes that take turns in one run.

use std::time::Instant;

use esker_physics::blocks::{Block, Blocks, Submerged};
use esker_physics::prelude::*;

const ROCK: Voxel = Voxel(1);
const WATER: Voxel = Voxel(2);
const SLAB: Voxel = Voxel(3);
const STAIRS: [(Voxel, Face); 4] =
    [(Voxel(4), Face::NegX), (Voxel(5), Face::PosX), (Voxel(6), Face::NegZ), (Voxel(7), Face::PosZ)];
/// The ticks from one throw of a body to its next.
const ROUND: usize = 120;

/// Something that runs some ticks, and gives the cost of one in seconds.
type Turn = Box<dyn FnMut() -> f64>;

fn server() -> Simulation {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.world_mut().resource_mut::<PhysicsIsland>().set_radius(4096.0).expect("the radius is in range");
    sim
}

fn define(sim: &mut Simulation, material: Voxel, block: Block) {
    sim.world_mut().resource_mut::<Blocks>().set(material, block).expect("the block is valid");
}

fn run(sim: &mut Simulation, ticks: u32) -> f64 {
    let start = Instant::now();
    (0..ticks).for_each(|_| sim.tick());
    start.elapsed().as_secs_f64() / f64::from(ticks)
}

fn compare(name: &str, turns: usize, [mut base, mut other]: [Turn; 2]) {
    let (first, second): (Vec<f64>, Vec<f64>) = (0..turns).map(|_| (base(), other())).unzip();
    let [base, cost] = [first, second].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[turns / 2]
    });
    println!("{name:<62} {:>10.2} µs {:>10.2} µs {:>7.2}", base * 1e6, cost * 1e6, cost / base);
}

fn scatter(a: i64, b: i64) -> u64 {
    let mixed = (a as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ (b as u64).wrapping_mul(0xC2B2_AE3D_27D4_EB4F);
    (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32
}

/// The top voxel of a column of the contest's hills.
fn hill_top(x: i64, z: i64) -> i64 {
    let (x, z) = (x as f32, z as f32);
    (15.0 + 9.0 * (x * 0.11).sin() * (z * 0.09).cos() + 3.0 * (x * 0.23 + z * 0.31).sin()).round() as i64
}

/// Balls, boxes and capsules on hills, each thrown up every two seconds. If `shaped`, a sixth of the columns end in a
/// slab, and a sixth in stairs.
fn tumbling(count: usize, shaped: bool) -> Turn {
    let mut sim = server();
    if shaped {
        define(&mut sim, SLAB, Block::slab());
        STAIRS.into_iter().for_each(|(material, face)| define(&mut sim, material, Block::stairs().facing(face)));
    }
    let voxel = |at: VoxelPos| match (at.y - hill_top(at.x, at.z), scatter(at.x, at.z) as usize % 24) {
        (1.., _) => Voxel::AIR,
        (0, 0..4) if shaped => SLAB,
        (0, pick @ 4..8) if shaped => STAIRS[pick - 4].0,
        _ => ROCK,
    };
    for coord in (0..128).map(|n| ChunkCoord::new(n % 8 - 4, n / 64 - 1, n / 8 % 8 - 4)) {
        let data = ChunkVoxelData::from_fn(|cell| voxel(coord.voxel(cell)));
        sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(coord, data);
    }
    let shapes = [
        PhysicsShape::Sphere { radius: 0.4 },
        PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) },
        PhysicsShape::Capsule { half_height: 0.3, radius: 0.3 },
    ];
    let homes = Vec::from_iter((0..count as i64).map(|n| {
        let [x, z] = [n % 45, n / 45].map(|step| 3 * step - 66);
        VoxelPos::new(x, hill_top(x, z) + 3, z).center()
    }));
    let spawn = |(&home, shape): (_, &PhysicsShape)| {
        sim.world_mut().spawn((home, PhysicsBody::dynamic(shape.clone()), NeverSleep)).id()
    };
    let bodies = Vec::from_iter(homes.iter().zip(shapes.iter().cycle()).map(spawn));
    let mut turn = move |ticks: u32| {
        let tick = |_| {
            let now = sim.tick_count() as usize;
            for n in (now % ROUND..count).step_by(ROUND) {
                let at = *sim.world().get::<WorldPos>(bodies[n]).expect("a body has a position");
                let homewards = homes[n].offset_from(at).expect("it is near its home").as_vec3();
                assert!(at.to_meters().y > 2.0, "a body fell through the hills");
                let spin = Vec3::from([0, 1, 2].map(|axis| (scatter((now + n) as i64, axis) % 9) as f32 - 4.0));
                let linear = homewards.clamp_length_max(2.0).with_y(4.0);
                sim.world_mut().entity_mut(bodies[n]).insert(Velocity { linear, angular: spin });
            }
            run(&mut sim, 1)
        };
        (0..ticks).map(tick).sum::<f64>() / f64::from(ticks)
    };
    turn(2 * ROUND as u32);
    Box::new(move || turn(10))
}

/// A square of chunks full of water, with a raft asleep on each.
fn sea(across: i64) -> Turn {
    let mut sim = server();
    define(&mut sim, WATER, Block::fluid(1000.0));
    let plank = PhysicsShape::Cuboid { half_extents: Vec3::new(1.0, 0.25, 1.0) };
    let rafts = Vec::from_iter((0..across * across).map(|n| {
        let coord = ChunkCoord::new(n % across - across / 2, -1, n / across - across / 2);
        sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(coord, ChunkVoxelData::uniform(WATER));
        let at = coord.corner().offset_by(DVec3::new(16.0, 32.1, 16.0));
        sim.world_mut().spawn((at, PhysicsBody { mass: 1000.0, ..PhysicsBody::dynamic(plank.clone()) })).id()
    }));
    run(&mut sim, 900);
    for raft in rafts {
        assert!(sim.world().get::<Sleeping>(raft).is_some(), "a raft is awake");
        assert!(sim.world().get::<Submerged>(raft).is_some_and(|wet| (wet.fraction - 0.5).abs() < 0.02));
    }
    Box::new(move || run(&mut sim, 1000))
}

fn empty_world() -> Turn {
    let mut sim = server();
    Box::new(move || run(&mut sim, 1000))
}

fn main() {
    // `cargo test` runs each scene once, and small.
    let (bodies, across, turns) =
        if std::env::args().any(|argument| argument == "--bench") { (2000, 100, 61) } else { (20, 3, 1) };
    rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can be started").install(|| {
        let scenes = [false, true].map(|shaped| tumbling(bodies, shaped));
        compare("2,000 bodies tumbling: on cubes; on a third slabs and stairs", turns, scenes);
        compare("an empty world; 10,000 chunks of sea, 10,000 rafts asleep", turns, [empty_world(), sea(across)]);
    });
}

//! How a tick's cost follows what exists. Each row is the ratio of two scenes that take turns in one run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use esker_physics::prelude::*;

/// Something that runs some ticks, and gives their cost in seconds.
type Turn = Box<dyn FnMut() -> f64>;

fn at(x: f64, y: f64, z: f64) -> WorldPos {
    WorldPos::from_meters(x, y, z)
}

fn cube() -> PhysicsShape {
    PhysicsShape::Cuboid { half_extents: Vec3::splat(0.4) }
}

fn server() -> Simulation {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim
}

fn tick(sim: &mut Simulation) -> f64 {
    let start = Instant::now();
    sim.tick();
    start.elapsed().as_secs_f64()
}

fn run(sim: &mut Simulation, ticks: usize) -> f64 {
    (0..ticks).map(|_| tick(sim)).sum::<f64>() / ticks as f64
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn report(name: &str, base: f64, cost: f64) {
    println!("{name:<58} {:>10.1} µs {:>10.1} µs {:>7.2}", base * 1e6, cost * 1e6, cost / base);
}

fn compare(name: &str, turns: usize, [mut base, mut other]: [Turn; 2]) {
    let (first, second) = (0..turns).map(|_| (base(), other())).unzip();
    report(name, median(first), median(second));
}

fn walking_players(count: usize) -> Turn {
    let mut sim = server();
    for (x, z) in (0..count as i64).map(|i| (i % 32 * 2048, i / 32 * 2048)) {
        sim.edit(VoxelEdit::fill(VoxelPos::new(x, -1, z), VoxelPos::new(x + 31, -1, z + 15), Voxel(1)));
        let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
        let place = at(x as f64 + 2.0, 0.91, z as f64 + 8.0);
        sim.world_mut().spawn((Anchor, StreamingRange(16.0), place, body, CharacterController::walking(Vec3::X * 4.0)));
    }
    run(&mut sim, 3);
    Box::new(move || run(&mut sim, 16))
}

fn one_anchor_moves(count: usize, spacing: f64) -> Turn {
    let mut sim = server();
    let place = |i: usize| at((i % 32) as f64 * spacing, 0.0, (i / 32) as f64 * spacing);
    let anchors: Vec<Entity> =
        (0..count).map(|i| sim.world_mut().spawn((Anchor, StreamingRange(16.0), place(i))).id()).collect();
    run(&mut sim, 30);
    Box::new(move || {
        let there_and_back = (1..=16).chain((0..16).rev()).map(|step| {
            sim.world_mut().entity_mut(anchors[0]).insert(at(f64::from(step) * 1.1, 0.0, 0.0));
            tick(&mut sim)
        });
        there_and_back.sum::<f64>() / 32.0
    })
}

/// A turn is four times an origin shift, a spawn and a despawn, and a plain step.
fn beside_idlers(count: usize, kind: &str) -> Turn {
    let mut sim = server();
    let anchor = sim.world_mut().spawn((Anchor, StreamingRange(1.0), at(0.0, 200.0, 0.0))).id();
    let rock = || ChunkVoxelData::uniform(Voxel(1));
    let field = (0..10).flat_map(|x| (0..10).map(move |z| (ChunkCoord::new(x - 5, 0, z - 5), rock())));
    match kind {
        "held" => sim.world_mut().resource_mut::<Streaming>().set_source(MapData::from_chunks(field)),
        _ => field.for_each(|(chunk, data)| sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(chunk, data)),
    }
    for i in 0..count {
        let height = if kind == "frozen" { 900.0 } else { 16.0 };
        let mut idler = sim.world_mut().spawn(at((i % 316) as f64 - 158.0, height, (i / 316) as f64 - 158.0));
        match kind {
            "static" => idler.insert(PhysicsBody::fixed(cube())),
            "sensor" => idler.insert((PhysicsBody::fixed(cube()), Sensor)),
            _ => idler.insert(PhysicsBody::dynamic(cube())),
        };
    }
    run(&mut sim, 5);
    let mover = || (at(0.0, 150.0, 0.0), PhysicsBody::dynamic(cube()), NeverSleep);
    let mut last = sim.world_mut().spawn(mover()).id();
    Box::new(move || {
        let rounds = [130.0, 0.0, 130.0, 0.0].map(|x| {
            sim.world_mut().entity_mut(anchor).insert(at(x, 200.0, 0.0));
            let shift = tick(&mut sim);
            sim.world_mut().despawn(last);
            last = sim.world_mut().spawn(mover()).id();
            shift + tick(&mut sim) + tick(&mut sim)
        });
        rounds.iter().sum::<f64>() / 4.0
    })
}

/// The median tick while the bodies are awake, and the slowest after they sleep and the origin shifts.
fn shift_beside_new_sleepers(count: usize) -> (f64, f64) {
    let mut sim = server();
    sim.edit(VoxelEdit::fill(VoxelPos::new(-2, -1, -2), VoxelPos::new(160, -1, 160), Voxel(1)));
    let anchor = sim.world_mut().spawn((Anchor, WorldPos::ZERO)).id();
    for i in 0..count {
        sim.world_mut().spawn((at((i % 100) as f64 * 1.5, 0.4, (i / 100) as f64 * 1.5), PhysicsBody::dynamic(cube())));
    }
    let awake = median((0..25).map(|_| tick(&mut sim)).collect());
    while sim.stats().bodies_awake > 0 {
        sim.tick();
    }
    sim.world_mut().entity_mut(anchor).insert(at(100.0, 0.0, 0.0));
    let slowest = (0..30).map(|_| tick(&mut sim)).fold(0.0, f64::max);
    assert_eq!(sim.world().resource::<PhysicsOrigin>().position(), at(128.0, 0.0, 0.0));
    (awake, slowest)
}

/// A turn is the slowest tick from spawning the joints until their bodies are parked.
fn joints_on_one_body(count: usize) -> Turn {
    Box::new(move || {
        let mut sim = server();
        let world = sim.world_mut();
        let hub = world.spawn((at(0.0, 50.0, 0.0), PhysicsBody::kinematic(cube()))).id();
        for i in 0..count {
            let place = at((i % 100) as f64 * 2.0, 0.0, (i / 100) as f64 * 2.0);
            let body = world.spawn((place, PhysicsBody::dynamic(cube()), GravityScale(0.0))).id();
            world.spawn(Joint::new(hub, body, JointKind::Rope { length: 1000.0 }));
        }
        (0..160).map(|_| tick(&mut sim)).fold(0.0, f64::max)
    })
}

fn small_scene(bodies: usize) -> f64 {
    let mut sim = server();
    sim.edit(VoxelEdit::fill(VoxelPos::new(-2, -1, -2), VoxelPos::new(20, -1, 20), Voxel(1)));
    for i in 0..bodies {
        sim.world_mut().spawn((at((i % 10) as f64, 0.4, (i / 10) as f64), PhysicsBody::dynamic(cube()), NeverSleep));
    }
    median((0..301).map(|_| tick(&mut sim)).collect())
}

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started")
}

fn on_a_busy_machine() {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().map_or(2, usize::from) {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        for bodies in [1, 25, 100] {
            let alone = pool(1).install(|| small_scene(bodies));
            report(&format!("busy machine, {bodies} bodies: one thread; no pool"), alone, small_scene(bodies));
            report(
                &format!("busy machine, {bodies} bodies: one thread; a pool of 2"),
                alone,
                pool(2).install(|| small_scene(bodies)),
            );
        }
        done.store(true, Ordering::Relaxed);
    });
}

fn main() {
    // `cargo test` runs each scene once, and small.
    let (shrink, turns) = if std::env::args().any(|argument| argument == "--bench") { (1, 15) } else { (50, 1) };
    pool(1).install(|| {
        compare("walking players: 100; 1,000", turns, [100, 1000].map(|count| walking_players(count / shrink)));
        for (name, spacing) in [("far apart", 5000.0), ("in a crowd", 10.0)] {
            let scenes = [10, 1000 / shrink].map(|count| one_anchor_moves(count, spacing));
            compare(&format!("one anchor moves, {name}: among 10; 1,000"), turns, scenes);
        }
        for kind in ["static", "sensor", "held", "buried", "frozen"] {
            let scenes = [1000, 100_000].map(|count| beside_idlers(count / shrink, kind));
            compare(&format!("shift, spawn and step, {kind} bodies: 1,000; 100,000"), turns, scenes);
        }
        let (awake, slowest) = shift_beside_new_sleepers(10_000 / shrink);
        report("10,000 bodies: awake; a shift once they sleep", awake, slowest);
        let scenes = [1000, 10_000].map(|count| joints_on_one_body(count / shrink));
        compare("joints on one body: 1,000; 10,000", turns.min(3), scenes);
    });
    on_a_busy_machine();
}

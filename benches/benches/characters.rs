//! 400 capsules walking on hills: Esker's whole tick, beside Rapier's own controller and step.

use std::time::Instant;

use esker_physics::prelude::*;
use rapier3d::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use rapier3d::prelude as rapier;

const SIDE: i32 = 160;
const TICKS: u32 = 30;
const DT: f32 = 1.0 / 60.0;

/// Runs a tick in which each walker has this velocity, and gives where they are.
type Walkers = Box<dyn FnMut(&[Vec3]) -> Vec<Vec3> + Send>;

/// Neighbouring columns differ by at most one voxel.
fn height(x: i32, z: i32) -> i32 {
    (8.0 + 3.0 * (x as f32 / 9.0).sin() + 3.0 * (z as f32 / 11.0).cos()) as i32
}

fn columns() -> impl Iterator<Item = IVec3> {
    (0..SIDE).flat_map(|x| (0..SIDE).map(move |z| IVec3::new(x, height(x, z), z)))
}

fn starts(count: i32) -> impl Iterator<Item = Vec3> {
    (0..count)
        .map(|n| (23 + n % 20 * 6, 23 + n / 20 * 6))
        .map(|(x, z)| IVec3::new(x, height(x, z) + 1, z).as_vec3() + 0.5)
}

fn esker(count: i32) -> Walkers {
    let mut sim = Simulation::default();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    for top in columns().map(|top| top.as_i64vec3()) {
        sim.edit(VoxelEdit::fill(VoxelPos::new(top.x, 0, top.z), VoxelPos::new(top.x, top.y - 1, top.z), Voxel(1)));
    }
    let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
    let spawn = |at: Vec3| {
        sim.world_mut()
            .spawn((WorldPos::ZERO.offset_by(at.as_dvec3()), body.clone(), CharacterController::default()))
            .id()
    };
    let walkers: Vec<Entity> = starts(count).map(spawn).collect();
    Box::new(move |walks| {
        for (walker, walk) in walkers.iter().zip(walks) {
            sim.world_mut().get_mut::<CharacterController>(*walker).unwrap().walk = *walk;
        }
        sim.tick();
        walkers.iter().map(|walker| sim.world().get::<WorldPos>(*walker).unwrap().to_meters().as_vec3()).collect()
    })
}

fn as_voxels() -> Vec<rapier::ColliderBuilder> {
    let cells: Vec<IVec3> = columns().flat_map(|top| (top.y - 2..top.y).map(move |y| top.with_y(y))).collect();
    vec![rapier::ColliderBuilder::voxels(Vec3::ONE, &cells)]
}

/// One for each run of columns of one height.
fn as_boxes() -> Vec<rapier::ColliderBuilder> {
    let tops: Vec<IVec3> = columns().collect();
    let runs = tops.chunk_by(|a, b| (a.x, a.y) == (b.x, b.y)).map(|run| {
        let half = Vec3::new(0.5, 1.0, run.len() as f32 / 2.0);
        rapier::ColliderBuilder::cuboid(half.x, half.y, half.z).translation(run[0].as_vec3() + half.with_y(-1.0))
    });
    runs.collect()
}

fn rapier_alone(count: i32, terrain: Vec<rapier::ColliderBuilder>) -> Walkers {
    let mut world = rapier::PhysicsWorld::new();
    terrain.into_iter().for_each(|collider| _ = world.colliders.insert(collider));
    let shape = rapier::Capsule::new_y(0.5, 0.4);
    let spawn = |at: Vec3| {
        let body = rapier::RigidBodyBuilder::kinematic_position_based().translation(at);
        (world.insert(body, rapier::ColliderBuilder::capsule_y(0.5, 0.4)).0, 0.0f32)
    };
    let mut walkers: Vec<_> = starts(count).map(spawn).collect();
    world.step();
    let (max_height, min_width) = (CharacterLength::Absolute(1.05), CharacterLength::Absolute(0.05));
    let autostep = Some(CharacterAutostep { max_height, min_width, include_dynamic_bodies: false });
    let controller =
        KinematicCharacterController { autostep, offset: CharacterLength::Absolute(0.01), ..Default::default() };
    Box::new(move |walks| {
        for ((body, fall), walk) in walkers.iter_mut().zip(walks) {
            let (pose, filter) =
                (*world.bodies[*body].position(), rapier::QueryFilter::new().exclude_rigid_body(*body));
            *fall -= 9.81 * DT;
            let wish = walk.with_y(*fall) * DT;
            let moved = controller.move_shape(DT, &world.query_pipeline_with_filter(filter), &shape, &pose, wish, drop);
            *fall = if moved.grounded { 0.0 } else { *fall };
            world.bodies[*body].set_next_kinematic_translation(pose.translation + moved.translation);
        }
        world.step();
        walkers.iter().map(|(body, _)| world.bodies[*body].translation()).collect()
    })
}

/// The mean time of a tick, and the share of their speed that the walkers kept. They turn a little in each turn.
fn turn(walkers: &mut Walkers, count: i32, number: u32) -> (f64, f32) {
    let way = |n: i32| n as f32 * 2.4 + number as f32 * 0.7;
    let walks: Vec<Vec3> = (0..count).map(|n| Vec3::new(way(n).cos(), 0.0, way(n).sin()) * 4.0).collect();
    let (start, before) = (Instant::now(), walkers(&walks));
    let after = (0..TICKS).map(|_| walkers(&walks)).reduce(|_, latest| latest).expect("a turn has ticks");
    let time = start.elapsed().as_secs_f64() / f64::from(TICKS + 1);
    assert!(after.iter().all(|at| at.y > 2.0), "a walker fell through the hills");
    let walked: f32 = before.iter().zip(&after).map(|(from, to)| (to - from).with_y(0.0).length()).sum();
    (time, walked / (count as f32 * 4.0 * DT * TICKS as f32))
}

fn main() {
    // `cargo test` runs each scene once, and small.
    let (count, turns) = if std::env::args().any(|argument| argument == "--bench") { (400, 15) } else { (8, 1) };
    let mut entrants = [
        ("Esker", 1, esker(count)),
        ("Esker", 2, esker(count)),
        ("Rapier's controller, on Voxels", 1, rapier_alone(count, as_voxels())),
        ("Rapier's controller, on boxes", 1, rapier_alone(count, as_boxes())),
    ]
    .map(|(name, threads, walkers)| {
        (name, rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap(), walkers, Vec::new())
    });
    for number in 0..=turns {
        for (_, pool, walkers, results) in &mut entrants {
            let result = pool.install(|| turn(walkers, count, number));
            results.extend((number > 0).then_some(result));
        }
    }
    entrants.iter_mut().for_each(|(.., results)| results.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let median = |results: &[(f64, f32)]| results[results.len() / 2];
    for (name, pool, _, results) in &entrants {
        let ((time, pace), threads) = (median(results), pool.current_num_threads());
        let ratio = time / median(&entrants[0].3).0;
        println!(
            "{name:<32} threads {threads} {:>9.0} µs {ratio:>6.2}, at {:.0} % of their speed",
            time * 1e6,
            pace * 100.0
        );
    }
}

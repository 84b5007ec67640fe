//! A small mining game, played by a script.
//!
//! The miner pushes through a hinged door, shoots a crate off its post, digs into the rock by ray
//! cast, and collects the gold that falls out.

use esker_physics::prelude::*;

const ROCK: Voxel = Voxel(1);
const GOLD: Voxel = Voxel(2);
/// From the middle of the miner to the eye.
const EYE: DVec3 = DVec3::new(0.0, 0.6, 0.0);

#[derive(Component, Default)]
struct Miner {
    gold: u32,
}

#[derive(Component)]
struct Crate;

#[derive(Component)]
struct Bullet;

#[derive(Component)]
struct Nugget;

/// What a keyboard and a mouse would say. The directions are used once.
#[derive(Resource, Default)]
struct Controls {
    walk: Vec3,
    dig: Option<Vec3>,
    shoot: Option<Vec3>,
}

fn cuboid(x: f32, y: f32, z: f32) -> PhysicsShape {
    PhysicsShape::Cuboid { half_extents: Vec3::new(x, y, z) }
}

fn walk(controls: Res<Controls>, mut miner: Single<&mut CharacterController, With<Miner>>) {
    miner.walk = controls.walk;
}

fn dig(
    mut controls: ResMut<Controls>,
    miner: Single<(Entity, &WorldPos), With<Miner>>,
    physics: Res<PhysicsWorld>,
    mut edits: ResMut<VoxelEdits>,
) {
    let Some(aim) = controls.dig.take() else { return };
    let (miner, position) = *miner;
    let hit = physics.cast_ray(position.offset_by(EYE), aim, 3.0, HitFilter::default().excluding(miner));
    if let Some(voxel) = hit.and_then(|hit| hit.voxel) {
        edits.push(VoxelEdit::set(voxel.position, Voxel::AIR));
    }
}

fn shoot(mut controls: ResMut<Controls>, miner: Single<&WorldPos, With<Miner>>, mut commands: Commands) {
    let Some(aim) = controls.shoot.take() else { return };
    let muzzle = miner.offset_by(EYE + aim.as_dvec3() * 0.6);
    let body = PhysicsBody { mass: 0.2, ..PhysicsBody::dynamic(PhysicsShape::Sphere { radius: 0.05 }) };
    commands.spawn((Bullet, muzzle, body, Velocity::linear(aim * 150.0), Projectile));
}

/// Gold drops a nugget however it was mined. A sensor round the nugget notices the miner.
fn drop_nuggets(mut changes: MessageReader<VoxelChangedEvent>, mut commands: Commands) {
    for (cell, was, _) in changes.read().flat_map(VoxelChangedEvent::changes) {
        if was == GOLD {
            let reach = ExtraCollider::sensor(PhysicsShape::Sphere { radius: 0.6 }, Vec3::ZERO);
            commands.spawn((
                Nugget,
                cell.center(),
                PhysicsBody::dynamic(cuboid(0.1, 0.1, 0.1)),
                ExtraColliders(vec![reach]),
            ));
        }
    }
}

fn collide(
    mut collisions: MessageReader<CollisionEvent>,
    mut miner: Single<(Entity, &mut Miner)>,
    nuggets: Query<(), With<Nugget>>,
    bullets: Query<(), With<Bullet>>,
    mut commands: Commands,
) {
    for collision in collisions.read().filter(|collision| collision.started) {
        if !collision.sensor {
            // One bullet may touch two things in a tick.
            for bullet in collision.entities.into_iter().filter(|&entity| bullets.contains(entity)) {
                commands.entity(bullet).try_despawn();
            }
        } else if let Some(nugget) = collision.other(miner.0).filter(|&other| nuggets.contains(other)) {
            commands.entity(nugget).despawn();
            miner.1.gold += 1;
        }
    }
}

/// Along x: the miner at 0, a wall with a doorway at 3, the crates at 9, and the rock face at 12.
fn build_mine(sim: &mut Simulation) {
    let mut fill = |[x, y, z]: [i64; 3], [to_x, to_y, to_z]: [i64; 3], material| {
        sim.edit(VoxelEdit::fill(VoxelPos::new(x, y, z), VoxelPos::new(to_x, to_y, to_z), material));
    };
    fill([-4, -2, -8], [20, -1, 12], ROCK);
    fill([3, 0, -8], [3, 3, 12], ROCK);
    fill([3, 0, 0], [3, 1, 1], Voxel::AIR);
    fill([12, 0, -8], [20, 4, 12], ROCK);
    fill([13, 0, 1], [13, 1, 1], GOLD);
    fill([9, 0, 5], [9, 0, 5], ROCK);
}

/// A weak motor closes the door, and damping keeps it from swinging through.
fn hang_door(world: &mut World) -> Entity {
    let post = world.spawn((WorldPos::from_meters(3.5, 1.0, 0.05), PhysicsBody::fixed(cuboid(0.05, 1.0, 0.05)))).id();
    let leaf = PhysicsBody { mass: 15.0, ..PhysicsBody::dynamic(cuboid(0.04, 0.95, 0.9)) };
    let door = world.spawn((WorldPos::from_meters(3.5, 1.0, 1.0), leaf)).id();
    let hinge =
        Joint::new(post, door, JointKind::Revolute { axis: Vec3::Y }).with_anchors(Vec3::ZERO, Vec3::NEG_Z * 0.95);
    let spring = Motor::position(0.0).with_max_force(60.0);
    world.entity_mut(door).insert(Damping { linear: 3.0, angular: 3.0 });
    world.spawn(hinge.with_limits(-1.5, 1.5).with_motor(spring));
    door
}

fn play(sim: &mut Simulation, controls: Controls, ticks: u32) {
    sim.world_mut().insert_resource(controls);
    for _ in 0..ticks {
        sim.tick();
    }
}

fn main() {
    let mut sim = Simulation::default();
    sim.add_systems(Stage::BeforePhysics, (walk, dig, shoot));
    sim.add_systems(Stage::AfterPhysics, (drop_nuggets, collide));
    build_mine(&mut sim);
    let world = sim.world_mut();
    let door = hang_door(world);
    let [target, bystander] = [(1.4, 5.5), (0.4, -3.5)].map(|(y, z)| {
        let body = PhysicsBody { mass: 8.0, ..PhysicsBody::dynamic(cuboid(0.4, 0.4, 0.4)) };
        world.spawn((Crate, WorldPos::from_meters(9.5, y, z), body)).id()
    });
    let body = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.55, radius: 0.3 });
    let miner = world
        .spawn((Miner::default(), WorldPos::from_meters(0.5, 0.9, 1.5), body, CharacterController::default()))
        .id();

    let at = |sim: &Simulation, entity| sim.world().get::<WorldPos>(entity).unwrap().to_meters();
    let door_angle = |sim: &Simulation| sim.world().get::<Rotation>(door).unwrap().0.angle_between(Quat::IDENTITY);
    let east = || Controls { walk: Vec3::X * 3.0, ..Controls::default() };

    play(&mut sim, east(), 80);
    assert!(door_angle(&sim) > 0.5, "the miner pushes the door open");
    play(&mut sim, east(), 60);
    play(&mut sim, Controls::default(), 180);
    assert!(at(&sim, miner).x > 6.0 && door_angle(&sim) < 0.05, "the door swings shut behind the miner");

    let aim = (at(&sim, target) - at(&sim, miner) - EYE).normalize().as_vec3();
    play(&mut sim, Controls { shoot: Some(aim), ..Controls::default() }, 120);
    assert!(at(&sim, target).y < 0.6, "the shot knocks the crate off its post");
    assert!(sim.world().get::<Sleeping>(bystander).is_some(), "the other crate sleeps on");
    assert_eq!(sim.world().iter_component::<Bullet>().count(), 0, "the bullet is spent");

    play(&mut sim, east(), 120);
    for _ in 0..2 {
        for aim in [Vec3::X, Vec3::new(1.0, -1.6, 0.0)] {
            play(&mut sim, Controls { dig: Some(aim), ..Controls::default() }, 10);
        }
        play(&mut sim, east(), 40);
    }
    let gold = sim.world().get::<Miner>(miner).unwrap().gold;
    assert_eq!(gold, 2, "the miner tunnels to the gold and picks it up");
    assert!(sim.audit().is_clean());
    println!("The miner is {:.1} m into the rock, with {gold} nuggets", at(&sim, miner).x - 12.0);
}

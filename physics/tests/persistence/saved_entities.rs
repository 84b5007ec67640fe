//! What comes back of entities and resources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tempfile::tempdir;

use crate::scene::*;

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grudges {
    pub worst: Option<Entity>,
    pub by_enemy: BTreeMap<Entity, u32>,
}

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leader(pub Entity);

/// Saves only on request.
pub fn config(dir: impl AsRef<Path>) -> SaveConfig {
    let config = SaveConfig::new(dir).every(0).component::<Tag>("tag").component::<Health>("health");
    config.component::<Grudges>("grudges").resource::<Score>("score").resource::<Leader>("leader")
}

pub fn create(mut sim: Simulation, dir: impl AsRef<Path>) -> Simulation {
    assert_eq!(sim.open_save(config(dir)), Ok(SaveStart::New));
    sim
}

pub fn resume_in(mut sim: Simulation, dir: impl AsRef<Path>) -> Simulation {
    assert_eq!(sim.open_save(config(dir)), Ok(SaveStart::Resumed));
    sim
}

pub fn resume(dir: impl AsRef<Path>) -> Simulation {
    let mut sim = empty();
    // These shift the ids, so that a reference that is not remapped shows.
    (0..7).for_each(|_| _ = sim.world_mut().spawn_empty());
    resume_in(sim, dir)
}

pub fn save(sim: &mut Simulation) {
    sim.request_save().unwrap().wait().unwrap();
}

/// A line for each saved entity. `Debug` prints enough digits to tell any two floats apart.
pub fn describe(sim: &Simulation) -> Vec<String> {
    let world = sim.world();
    let tag = |entity| world.get::<Tag>(entity);
    let line = |entity: Entity| {
        let mut line = String::new();
        macro_rules! add {
            ($($type:ty),*) => { $(line.extend(world.get::<$type>(entity).map(|value| format!("{value:?} ")));)* };
        }
        add!(Tag, Health, PhysicsBody, Player, Npc, Anchor);
        line.extend(world.get::<Joint>(entity).map(|joint| {
            let Joint { kind, anchors, rest_rotation, limits, motor, collide, .. } = joint;
            format!("{:?} ", (joint.bodies.map(tag), kind, anchors, rest_rotation, limits, motor, collide))
        }));
        if !line.is_empty() {
            add!(WorldPos, Rotation, Velocity, Sleeping, ExternalForce, ExternalImpulse, PreviousPose, ExtraColliders);
            add!(
                Damping,
                GravityScale,
                LockedAxes,
                CollisionGroups,
                Sensor,
                Projectile,
                NeverSleep,
                CharacterController
            );
            add!(CharacterState, MapSpawned, StreamingRange, LocalPos);
            line.extend(world.get::<ChildOf>(entity).map(|of| format!("child of {:?}", tag(of.parent()))));
        }
        line
    };
    let mut lines =
        Vec::from_iter(world.iter_entities().map(|entity| line(entity.id())).filter(|line| !line.is_empty()));
    lines.sort();
    lines
}

/// One of each component, shape, body type and joint that a save can hold.
pub fn spawn_one_of_everything(world: &mut World) {
    let points = vec![Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z / 3.0];
    let hull = PhysicsBody { mass: 0.1f32.next_up(), ..PhysicsBody::dynamic(PhysicsShape::ConvexHull { points }) };
    let spin = Velocity { linear: Vec3::new(1.0 / 3.0, -0.0, f32::MIN_POSITIVE / 2.0), angular: Vec3::Y };
    let options = (
        Damping { linear: 0.1, angular: 0.2 },
        GravityScale(0.5),
        LockedAxes::ROTATION,
        CollisionGroups::new(1, 6),
        Projectile,
        NeverSleep,
    );
    let pushes = (
        ExternalForce::linear(Vec3::X),
        ExternalImpulse::linear(Vec3::Z),
        PreviousPose::default(),
        LocalPos::default(),
    );
    let extra = ExtraColliders(vec![ExtraCollider::sensor(PhysicsShape::Sphere { radius: 2.0 }, Vec3::Y)]);
    let first = world
        .spawn((
            Tag(1),
            at(0.0, 5.0, 0.0),
            hull,
            Rotation(Quat::from_xyzw(0.0, 0.6, 0.0, 0.8)),
            spin,
            options,
            pushes,
            extra,
        ))
        .id();
    let second =
        world.spawn((Tag(2), at(0.0, 7.0, 0.0), PhysicsBody::fixed(PhysicsShape::Sphere { radius: 0.3 }), Sensor)).id();
    let capsule = PhysicsBody::kinematic(PhysicsShape::Capsule { half_height: 0.5, radius: 0.4 });
    world.spawn((
        Tag(3),
        at(5.0, 1.0, 5.0),
        capsule,
        CharacterController::walking(Vec3::X),
        CharacterState::default(),
        Anchor,
        StreamingRange(40.0),
    ));
    world.spawn((Tag(4), at(-5.5, 0.4, 0.5), chest(), Sleeping, Health(4), ChildOf(second)));
    world.spawn((
        Tag(5),
        at(1e15, 0.0, -1e15),
        PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, chest().shape),
        spin,
    ));
    let spring = JointKind::Spring { rest_length: 1.0, stiffness: 2.0, damping: 3.0 };
    let hinge = JointKind::Revolute { axis: Vec3::X };
    for kind in [
        JointKind::Fixed,
        JointKind::Prismatic { axis: Vec3::Y },
        JointKind::Spherical,
        JointKind::Rope { length: 2.0 },
        spring,
    ] {
        world.spawn(Joint::new(first, second, kind).with_anchors(Vec3::Y, Vec3::NEG_Y));
    }
    world.spawn(
        Joint::new(first, second, hinge)
            .with_anchors(Vec3::Y, Vec3::NEG_Y)
            .with_limits(-1.0, 1.0)
            .with_motor(Motor::velocity(2.0)),
    );
}

#[test]
fn every_component_comes_back_bit_for_bit() {
    for ticks in [0, 20] {
        let folder = tempdir().unwrap();
        let mut sim = create(with_floor(), &folder);
        spawn_one_of_everything(sim.world_mut());
        (0..ticks).for_each(|_| sim.tick());
        sim.close_save().unwrap();

        let mut resumed = resume(&folder);
        assert_eq!((describe(&resumed), resumed.tick_count()), (describe(&sim), ticks));
        run(&mut resumed, 1);
        assert_eq!(
            (count::<JointHandle>(&resumed), count::<Frozen>(&resumed), resumed.physics().body_count()),
            (6, 1, 4)
        );
    }
}

#[test]
fn a_thrown_body_flies_on_and_sleepers_sleep_on() {
    let folder = tempdir().unwrap();
    let mut sim = create(with_floor(), &folder);
    (0..3).for_each(|n| _ = sim.world_mut().spawn((Tag(n), at(0.5, 0.4 + n as f64 * 0.8, 0.5), chest())));
    run(&mut sim, 200);
    let thrown = sim.world_mut().spawn((Tag(9), at(5.0, 9.0, 0.0), chest(), Velocity::linear(Vec3::Y * 6.0))).id();
    run(&mut sim, 10);
    sim.close_save().unwrap();

    let mut resumed = resume(&folder);
    run(&mut sim, 30);
    run(&mut resumed, 30);
    assert!((height(&resumed, tagged(&resumed, 9)) - height(&sim, thrown)).abs() < 0.002);
    assert_eq!((count::<Sleeping>(&resumed), &describe(&resumed)[..3]), (3, &describe(&sim)[..3]));
}

#[test]
fn a_sleeper_whose_support_went_just_before_the_save_falls() {
    let undermine: [fn(&mut Simulation); 3] = [
        |sim| sim.edit(VoxelEdit::set(voxel(0, -1, 0), Voxel::AIR)),
        |sim| {
            let lower = tagged(sim, 0);
            sim.world_mut().despawn(lower);
        },
        |sim| {
            let lower = tagged(sim, 0);
            sim.world_mut().entity_mut(lower).insert(at(5.0, 0.4, 5.0));
        },
    ];
    for undermine in undermine {
        let folder = tempdir().unwrap();
        let mut sim = create(with_floor(), &folder);
        (0..2).for_each(|n| _ = sim.world_mut().spawn((Tag(n), at(0.5, 0.4 + n as f64 * 0.8, 0.5), chest())));
        run(&mut sim, 200);
        assert_eq!(count::<Sleeping>(&sim), 2);
        undermine(&mut sim);
        drop(sim);

        let mut resumed = resume(&folder);
        run(&mut resumed, 60);
        assert!(height(&resumed, tagged(&resumed, 1)) < 0.5);
    }
}

#[test]
fn entity_references_are_remapped_wherever_they_lie() {
    let folder = tempdir().unwrap();
    let mut sim = create(empty(), &folder);
    let world = sim.world_mut();
    let [hero, foe, dead] = [1, 2, 3].map(|n| world.spawn(Tag(n)).id());
    let unsaved = world.spawn_empty().id();
    world
        .entity_mut(hero)
        .insert(Grudges { worst: Some(foe), by_enemy: [(foe, 20), (dead, 30), (unsaved, 40)].into() });
    world.entity_mut(foe).insert((Grudges { worst: Some(Entity::PLACEHOLDER), by_enemy: [].into() }, ChildOf(unsaved)));
    world.insert_resource(Leader(hero));
    world.despawn(dead);
    drop(sim);

    for _ in 0..3 {
        let mut sim = resume(&folder);
        let (hero, foe) = (tagged(&sim, 1), tagged(&sim, 2));
        let world = sim.world_mut();
        assert_eq!(world.resource::<Leader>().0, hero);
        assert_eq!(world.get::<Grudges>(foe).unwrap().worst, Some(Entity::PLACEHOLDER));
        assert!(world.get::<ChildOf>(foe).is_none());
        (0..10).for_each(|_| _ = world.spawn(Health(0)));
        let grudges = world.get::<Grudges>(hero).unwrap();
        let alive = Vec::from_iter(grudges.by_enemy.iter().filter(|(enemy, _)| world.contains(**enemy)));
        assert_eq!((grudges.worst, grudges.by_enemy.len(), alive), (Some(foe), 3, vec![(&foe, &20)]));
        world.get_mut::<Grudges>(hero).unwrap().set_changed();
    }
}

#[test]
fn unregistered_components_and_resources_are_kept_and_share_their_entitys_fate() {
    let (folder, copy) = (tempdir().unwrap(), tempdir().unwrap());
    let mut sim = create(empty(), &folder);
    let world = sim.world_mut();
    let [hero, foe, doomed, revived] = [1, 2, 3, 4].map(|n| world.spawn((Tag(n), Health(n as u32))).id());
    let ghost = world.spawn(Health(5)).id();
    for entity in [hero, doomed, revived] {
        world.entity_mut(entity).insert(Grudges { worst: Some(foe), by_enemy: [(ghost, 1)].into() });
    }
    world.insert_resource(Leader(foe));
    drop(sim);

    let mut ignorant = empty();
    ignorant.snapshot_component::<Tag>();
    ignorant.open_save(SaveConfig::new(&folder).component::<Tag>("tag")).unwrap();
    let [hero, doomed, revived] = [1, 3, 4].map(|tag| tagged(&ignorant, tag));
    ignorant.world_mut().entity_mut(hero).insert(Tag(10));
    ignorant.world_mut().despawn(doomed);
    let snapshot = ignorant.snapshot();
    ignorant.world_mut().despawn(revived);
    save(&mut ignorant);
    ignorant.restore(&snapshot).unwrap();
    ignorant.close_save().unwrap();
    ignorant.open_save(SaveConfig::new(&copy).component::<Tag>("tag")).unwrap();
    drop(ignorant);

    for folder in [folder, copy] {
        let sim = resume(&folder);
        let (world, foe) = (sim.world(), tagged(&sim, 2));
        assert_eq!(
            BTreeSet::from_iter(world.iter_component::<Health>().map(|(_, health)| health.0)),
            [1, 2, 4, 5].into()
        );
        assert_eq!(world.resource::<Leader>().0, foe);
        for tag in [10, 4] {
            let grudges = world.get::<Grudges>(tagged(&sim, tag)).unwrap();
            assert_eq!(grudges.worst, Some(foe));
            assert_eq!(world.get(*grudges.by_enemy.keys().next().unwrap()), Some(&Health(5)));
        }
    }
}

#[test]
fn resuming_replaces_what_a_save_would_hold_and_leaves_the_rest() {
    let folder = tempdir().unwrap();
    let set_up = || {
        let mut sim = with_floor();
        let world = sim.world_mut();
        world.insert_resource(Score(0));
        world.spawn((Tag(1), at(0.0, 1.0, 0.0), chest()));
        world.spawn((Tag(2), at(3.0, 1.0, 0.0), chest(), NeverSave));
        world.spawn(at(9.0, 9.0, 9.0));
        sim
    };
    let mut sim = create(set_up(), &folder);
    sim.edit(VoxelEdit::fill(voxel(-12, -1, -12), voxel(-1, -1, -1), Voxel::AIR));
    sim.world_mut().insert_resource(Score(8));
    run(&mut sim, 30);
    sim.close_save().unwrap();

    for ticks_before in [0, 3] {
        let mut again = set_up();
        (0..ticks_before).for_each(|_| again.tick());
        let mut again = resume_in(again, &folder);
        assert_eq!((again.tick_count(), &describe(&again)[0]), (30, &describe(&sim)[0]));
        again.sync();
        assert_eq!((count::<Tag>(&again), count::<WorldPos>(&again), again.physics().body_count()), (2, 3, 2));
        assert_eq!((again.world().resource(), again.voxel_hash()), (&Score(8), sim.voxel_hash()));
    }
}

#[test]
fn a_removed_resource_is_not_in_the_save() {
    let folder = tempdir().unwrap();
    let mut sim = create(empty(), &folder);
    sim.world_mut().insert_resource(Score(3));
    save(&mut sim);
    sim.world_mut().remove_resource::<Score>();
    drop(sim);
    assert!(!resume(&folder).world().contains_resource::<Score>());
}

#[test]
fn incremental_saves_follow_any_history() {
    for seed in 0..6 {
        let (folder, mut dice) = (tempdir().unwrap(), Dice(seed));
        let mut sim = create(empty(), &folder);
        for _ in 0..4 {
            sim.snapshot_component::<Tag>().snapshot_component::<Health>();
            let mut snapshot = sim.snapshot();
            for _ in 0..150 {
                let alive = Vec::from_iter(
                    sim.world()
                        .iter_entities()
                        .filter(|entity| !entity.contains::<ChunkCoord>())
                        .map(|entity| entity.id()),
                );
                let world = sim.world_mut();
                let entity = alive
                    .get(dice.below(alive.len() as u64 + 2) as usize)
                    .copied()
                    .unwrap_or_else(|| world.spawn_empty().id());
                let mut entity = world.entity_mut(entity);
                match dice.below(16) {
                    0 | 1 => _ = entity.insert(Tag(dice.below(1000))),
                    2 => _ = entity.insert(Health(dice.below(1000) as u32)),
                    3 => _ = entity.insert((at(dice.below(200) as f64, 9.0, 0.0), chest())),
                    4 => _ = entity.insert(GravityScale(0.0)),
                    5 => _ = entity.remove::<Tag>(),
                    6 => _ = entity.remove::<(Health, PhysicsBody)>(),
                    7 => _ = entity.insert(NeverSave),
                    8 | 9 => _ = entity.remove::<NeverSave>(),
                    10 => entity.despawn(),
                    11 => _ = sim.request_save().unwrap(),
                    12 => snapshot = sim.snapshot(),
                    13 if dice.below(3) == 0 => sim.restore(&snapshot).unwrap(),
                    14 => {
                        sim.edit(VoxelEdit::set(voxel(dice.below(4) as i64 * 32, -9, 0), Voxel(dice.below(3) as u16)))
                    }
                    _ => run(&mut sim, 1 + dice.below(2) * 70),
                }
            }
            sim.close_save().unwrap();
            let unsaved = Vec::from_iter(sim.world().iter_component::<NeverSave>().map(|(entity, _)| entity));
            unsaved.into_iter().for_each(|entity| _ = sim.world_mut().despawn(entity));
            let resumed = resume(&folder);
            assert_eq!((describe(&resumed), resumed.voxel_hash()), (describe(&sim), sim.voxel_hash()), "seed {seed}");
            sim = resumed;
        }
    }
}

#[test]
fn a_whole_game_resumes_as_it_was() {
    let folder = tempdir().unwrap();
    let mut sim = game(9);
    for round in 0..4 {
        let folder = folder.path().join(round.to_string());
        sim.open_save(config(&folder).every(7)).unwrap();
        run(&mut sim, 55);
        sim.close_save().unwrap();
        let mut resumed = resume_in(game_world(9), &folder);
        assert_eq!((describe(&resumed), resumed.voxel_hash()), (describe(&sim), sim.voxel_hash()));
        run(&mut resumed, 10);
    }
}

#[test]
fn a_sleeper_falls_if_its_support_goes_between_the_resume_and_the_first_tick() {
    type Change = fn(&mut Simulation, Entity);
    let changes: [(Change, bool); 5] = [
        (|_, _| (), false),
        (|sim, _| _ = sim.world_mut().spawn((at(8.0, 0.4, 0.0), chest())), false),
        (|sim, _| sim.edit(VoxelEdit::fill(voxel(-2, -1, -2), voxel(2, -1, 2), Voxel::AIR)), true),
        (|sim, lower| _ = sim.world_mut().despawn(lower), true),
        (|sim, lower| _ = sim.world_mut().entity_mut(lower).insert(at(5.0, 0.4, 0.0)), true),
    ];
    for (case, (change, falls)) in changes.into_iter().enumerate() {
        let folder = tempdir().unwrap();
        let mut sim = create(with_floor(), &folder);
        sim.world_mut().spawn((Tag(1), at(0.0, 0.4, 0.0), chest()));
        sim.world_mut().spawn((Tag(2), at(0.0, 1.2, 0.0), chest()));
        sim.world_mut().spawn((Tag(3), at(-8.0, 5.0, 0.0), chest(), Sleeping));
        run(&mut sim, 200);
        sim.close_save().unwrap();

        let mut sim = resume(&folder);
        let lower = tagged(&sim, 1);
        change(&mut sim, lower);
        run(&mut sim, 30);
        assert_eq!(height(&sim, tagged(&sim, 2)) < 0.9, falls, "case {case}");
        assert!(falls || height(&sim, tagged(&sim, 3)) == 5.0, "what was hung in the air fell in case {case}");
    }
}

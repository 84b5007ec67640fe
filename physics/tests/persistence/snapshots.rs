//! Rolling back and replaying.

use std::collections::{BTreeMap, HashSet};

use crate::scene::*;

#[test]
fn a_replay_from_any_snapshot_gives_the_same_bits() {
    let mut sim = game(5);
    let (mut snapshots, mut first) = (Vec::new(), Vec::new());
    for _ in 0..8 {
        snapshots.push((sim.snapshot(), sim.state_hash()));
        first.extend(hashes(&mut sim, 29));
    }
    for which in [4, 0, 7, 2, 2, 6, 1, 5, 3] {
        let (snapshot, hash) = &snapshots[which];
        sim.restore(snapshot).unwrap();
        assert_eq!((sim.tick_count(), sim.state_hash()), (snapshot.tick(), *hash));
        let expected = &first[which * 29..(which * 29 + 45).min(first.len())];
        assert_same_run(expected, &hashes(&mut sim, expected.len() as u64));
        run(&mut sim, 0);
    }
}

#[test]
fn rolling_back_wrong_guesses_in_every_tick_leaves_no_trace() {
    let straight = hashes(&mut game(6), 170);
    let mut sim = game(6);
    let mut guessed = Vec::new();
    for tick in 0..170 {
        let snapshot = sim.snapshot();
        sim.world_mut().insert_resource(Dice(tick));
        (0..1 + tick % 2).for_each(|_| sim.tick());
        sim.restore(&snapshot).unwrap();
        guessed.extend(hashes(&mut sim, 1));
    }
    assert_same_run(&straight, &guessed);
}

#[test]
fn sleeping_and_parked_bodies_replay_too() {
    let mut sim = with_floor();
    for n in 0..12 {
        sim.world_mut().spawn((at(f64::from(n % 4) * 2.0 + 0.5, 0.5 + f64::from(n / 4), 0.5), chest()));
    }
    let mut phases = Vec::new();
    for _ in 0..8 {
        run(&mut sim, 50);
        phases.push((count::<Sleeping>(&sim), sim.stats().bodies_parked));
        let snapshot = sim.snapshot();
        let [first, second] = [(); 2].map(|()| {
            sim.edit(VoxelEdit::fill(voxel(0, -1, 0), voxel(2, -1, 0), Voxel::AIR));
            let hashes = hashes(&mut sim, 40);
            sim.restore(&snapshot).unwrap();
            hashes
        });
        assert_same_run(&first, &second);
    }
    assert!(phases.contains(&(12, 0)) && phases.contains(&(12, 12)), "{phases:?}");
}

#[test]
fn what_was_asked_for_before_a_snapshot_still_happens_after_a_restore() {
    let mut sim = with_floor();
    let [doomed, thrown] = [0.0, 4.0].map(|x| sim.world_mut().spawn((at(x, 0.4, 0.0), chest())).id());
    run(&mut sim, 5);
    sim.world_mut().despawn(doomed);
    sim.world_mut().entity_mut(thrown).insert(ExternalImpulse::linear(Vec3::Y * 8.0));
    sim.world_mut().spawn((at(8.0, 2.0, 0.0), chest()));
    sim.world_mut().trigger(plateau(1));
    sim.edit(VoxelEdit::set(voxel(0, 5, 0), Voxel(3)));
    let snapshot = sim.snapshot();
    let first = hashes(&mut sim, 20);
    sim.restore(&snapshot).unwrap();
    assert_same_run(&first, &hashes(&mut sim, 20));
    run(&mut sim, 0);
    assert!(height(&sim, thrown) > 2.0 && sim.voxel(voxel(0, 5, 0)) == Voxel(3) && count::<Player>(&sim) == 1);
}

#[test]
fn a_restore_brings_back_registered_types_and_leaves_the_rest() {
    let mut sim = with_floor();
    sim.snapshot_component::<Health>().snapshot_resource::<Score>();
    let world = sim.world_mut();
    world.insert_resource(Score(1));
    world.insert_resource(Dice(1));
    let [survivor, victim] =
        [1, 2].map(|n| world.spawn((at(n.into(), 1.0, 0.0), chest(), Health(n), Tag(n.into()))).id());
    run(&mut sim, 1);
    let snapshot = sim.snapshot();

    let world = sim.world_mut();
    world.entity_mut(survivor).insert((Health(9), Tag(9)));
    world.despawn(victim);
    world.insert_resource(Score(9));
    world.insert_resource(Dice(9));
    let newcomer = world.spawn((at(5.0, 1.0, 0.0), chest(), Tag(3))).id();
    run(&mut sim, 1);
    sim.restore(&snapshot).unwrap();

    let world = sim.world();
    assert_eq!((world.get(survivor), world.get(survivor)), (Some(&Health(1)), Some(&Tag(9))));
    assert_eq!((world.get(victim), world.get::<Tag>(victim)), (Some(&Health(2)), None));
    assert_eq!((world.resource(), world.resource()), (&Score(1), &Dice(9)));
    assert!(!world.contains(newcomer));
    run(&mut sim, 0);
    assert_eq!(sim.physics().body_count(), 2);
}

#[test]
fn a_mirror_kept_by_stamps_and_journals_stays_right_across_restores() {
    #[derive(Resource, Default)]
    struct Mirror(BTreeMap<Entity, WorldPos>);

    fn reflect(
        mut gone: RemovedComponents<WorldPos>,
        moved: Query<(Entity, &WorldPos), Changed<WorldPos>>,
        mut mirror: ResMut<Mirror>,
    ) {
        gone.read().for_each(|entity| _ = mirror.0.remove(&entity));
        mirror.0.extend(moved.iter().map(|(entity, position)| (entity, *position)));
    }

    let mut sim = game(7);
    sim.world_mut().init_resource::<Mirror>();
    let mut schedule = Schedule::default();
    schedule.add_systems(reflect);
    let (mut dice, mut snapshots) = (Dice(7), vec![sim.snapshot()]);
    for _ in 0..150 {
        match dice.below(8) {
            0 => snapshots.push(sim.snapshot()),
            1 => sim.restore(&snapshots[dice.below(snapshots.len() as u64) as usize]).unwrap(),
            2 | 3 => {
                schedule.run(sim.world_mut());
                let truth =
                    BTreeMap::from_iter(sim.world().iter_component().map(|(entity, position)| (entity, *position)));
                assert_eq!(sim.world().resource::<Mirror>().0, truth);
            }
            _ => run(&mut sim, 3),
        }
    }
}

#[test]
fn every_collision_start_gets_one_end_across_restores() {
    let mut sim = game(8);
    let mut cursor = sim.world_mut().message_cursor::<CollisionEvent>();
    let (mut dice, mut snapshots) = (Dice(8), vec![sim.snapshot()]);
    let (mut open, mut restored) = (HashSet::new(), 0);
    let mut check = |sim: &Simulation| {
        for event in cursor.read(sim.world()) {
            let pair = (event.entities, event.sensor);
            assert!(if event.started { open.insert(pair) } else { open.remove(&pair) }, "{event:?}");
            restored += usize::from(event.restored);
        }
    };
    for _ in 0..60 {
        match dice.below(5) {
            0 => snapshots.push(sim.snapshot()),
            1 => sim.restore(&snapshots[dice.below(snapshots.len() as u64) as usize]).unwrap(),
            _ => run(&mut sim, 8),
        }
        check(&sim);
    }
    sim.restore(&snapshots[0]).unwrap();
    check(&sim);
    assert!(open.is_empty() && restored > 100, "nothing touches before the first tick");
}

#[test]
fn a_restore_shares_and_does_not_stamp_unchanged_chunks() {
    let mut sim = with_floor();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = true;
    sim.world_mut().spawn((at(0.5, 1.0, 0.5), chest()));
    run(&mut sim, 2);
    let before: Vec<(Entity, ChunkVoxelData)> =
        sim.world().iter_component().map(|(chunk, data)| (chunk, Clone::clone(data))).collect();
    let snapshot = sim.snapshot();
    sim.edit(VoxelEdit::set(voxel(5, -1, 5), Voxel::AIR));
    run(&mut sim, 1);
    let mut changed =
        esker_physics::ecs::SystemState::<Query<&ChunkCoord, Changed<ChunkVoxelData>>>::new(sim.world_mut());
    changed.get(sim.world());

    sim.restore(&snapshot).unwrap();
    assert_eq!(Vec::from_iter(changed.get(sim.world()).iter().copied()), [ChunkCoord::new(0, -1, 0)]);
    assert!(before.iter().all(|(chunk, data)| data.shares_storage(sim.world().get(*chunk).unwrap())));
    run(&mut sim, 1);
    assert_eq!((sim.voxel(voxel(5, -1, 5)), sim.stats().chunks_rebuilt), (Voxel(1), 0));
}

#[test]
fn a_snapshot_of_another_simulation_is_refused() {
    let (mut sim, foreign) = (with_floor(), with_floor().snapshot());
    run(&mut sim, 1);
    let hash = sim.state_hash();
    assert_eq!(sim.restore(&foreign), Err(RestoreError::OtherSimulation));
    assert_eq!(sim.state_hash(), hash);
}

#[test]
fn simulations_and_snapshots_can_move_between_threads() {
    let mut sim = with_floor();
    let snapshot = sim.snapshot();
    sim.tick();
    let restore = move || sim.restore(&snapshot).map(|()| sim.tick_count());
    assert_eq!(std::thread::spawn(restore).join().unwrap(), Ok(0));
}

#[test]
fn sixty_snapshots_and_a_restore_copy_only_what_changed() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    static CLONES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Component)]
    struct Counted(u32);

    impl Clone for Counted {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Relaxed);
            Self(self.0)
        }
    }

    let [few, many] = [100, 10_000].map(|count| {
        let mut sim = empty();
        sim.snapshot_component::<Counted>();
        let busy = sim.world_mut().spawn_batch((0..count).map(|_| Counted(0))).nth(50).unwrap();
        let mut snapshots = vec![sim.snapshot()];
        CLONES.store(0, Relaxed);
        for tick in 1..=60 {
            sim.world_mut().get_mut::<Counted>(busy).unwrap().0 = tick;
            sim.tick();
            snapshots.push(sim.snapshot());
        }
        sim.restore(&snapshots[30]).unwrap();
        assert_eq!(sim.world().get::<Counted>(busy).unwrap().0, 30);
        CLONES.load(Relaxed)
    });
    assert!(few == many && many < 600, "{few} and {many} clones");
}

#[test]
fn a_restore_tells_of_exactly_the_touches_that_it_changes_among_thousands() {
    let mut sim = empty();
    sim.edit(VoxelEdit::fill(voxel(-40, -1, -40), voxel(40, -1, 40), Voxel(1)));
    let place = |n: u32| at(f64::from(n % 50) * 1.5 - 37.5, 0.4, f64::from(n / 50) * 1.5 - 37.5);
    let sleepers = Vec::from_iter(sim.world_mut().spawn_batch((0..2000).map(|n| (place(n), chest(), Sleeping))));
    let mut events = sim.world_mut().message_cursor::<CollisionEvent>();
    let mut touching = std::collections::BTreeSet::new();
    let mut follow = |sim: &Simulation| {
        for &CollisionEvent { entities: [a, b], started, .. } in events.read(sim.world()) {
            assert!(if started {
                touching.insert((a.min(b), a.max(b)))
            } else {
                touching.remove(&(a.min(b), a.max(b)))
            });
        }
        touching.clone()
    };
    run(&mut sim, 2);
    let (mut moments, mut dice) = (vec![(sim.snapshot(), follow(&sim))], Dice(3));
    assert!(moments[0].1.len() >= 2000);
    for _ in 0..40 {
        for n in [(); 5].map(|()| dice.below(2000) as u32) {
            // The newcomer may get the slot that the other had.
            if sim.world_mut().despawn(sleepers[n as usize]) && dice.below(2) == 0 {
                sim.world_mut().spawn((place(n), chest()));
            }
        }
        (0..2).for_each(|_| sim.tick());
        moments.push((sim.snapshot(), follow(&sim)));
        let (snapshot, then) = &moments[dice.below(moments.len() as u64) as usize];
        sim.restore(snapshot).unwrap();
        assert!(follow(&sim) == *then);
    }
}

//! Snapshots.

use esker_ecs::internal::SnapshotRegistry;
use esker_ecs::prelude::*;

use crate::fixtures::*;

fn registry() -> SnapshotRegistry {
    let mut registry = SnapshotRegistry::default();
    registry.register_component::<A>().register_component::<B>().register_resource::<Score>();
    registry
}

#[test]
fn a_restore_stamps_and_journals_only_what_it_alters() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 500);
    let snapshot = registry().snapshot(&mut world);
    world.get_mut::<A>(ids[100]).unwrap().0 = 9000;
    world.despawn(ids[200]);
    let newcomer = world.spawn(A(9001)).id();

    let mut journal = Journal::new(&mut world);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let mut added = Watch::<Added<A>>::caught_up(&mut world);
    snapshot.restore(&mut world);
    assert_eq!((changed.run(&world), added.run(&world)), (vec![ids[100], ids[200]], vec![ids[200]]));
    assert_eq!(
        drain(&mut journal, &world),
        [(newcomer, 9001, RemovalCause::Despawned), (ids[100], 9000, RemovalCause::Overwritten)]
    );
    assert!(world.iter_component::<A>().map(|(id, a)| (id, a.0)).eq(ids.into_iter().zip(0..)));
}

#[test]
fn unregistered_components_stay_on_survivors_and_go_with_the_rest() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 2);
    world.entity_mut(ids[1]).insert((Tag, ChildOf(ids[0])));
    let snapshot = registry().snapshot(&mut world);
    world.entity_mut(ids[0]).insert(Tag);
    world.despawn(ids[1]);
    let newcomer = world.spawn(Tag).id();
    let mut untagged = SystemState::<RemovedComponents<Tag>>::new(&mut world);
    snapshot.restore(&mut world);
    assert_eq!(world.iter_component::<Tag>().collect::<Vec<_>>(), [(ids[0], &Tag)]);
    assert_eq!(untagged.get(&world).read().collect::<Vec<_>>(), [newcomer]);
    world.despawn(ids[0]);
    assert_eq!((world.entity_count(), world.iter_component::<Tag>().count()), (0, 0), "the hierarchy came back");
}

#[test]
fn resources_and_unstamped_writes_roll_back_and_forward() {
    let mut world = World::new();
    let entity = world.spawn(A(0)).id();
    let without = registry().snapshot(&mut world);
    world.insert_resource(Score(1));
    let first = registry().snapshot(&mut world);
    world.resource_mut::<Score>().bypass_change_detection().0 = 2;
    world.get_mut::<A>(entity).unwrap().bypass_change_detection().0 = 2;
    let second = registry().snapshot(&mut world);
    for (snapshot, score, a) in
        [(&first, Some(1), 0), (&second, Some(2), 2), (&without, None, 0), (&second, Some(2), 2)]
    {
        snapshot.restore(&mut world);
        assert_eq!((world.get_resource::<Score>().map(|score| score.0), world.get(entity)), (score, Some(&A(a))));
    }
}

#[test]
fn a_replay_repeats_ids_and_order_from_any_point_of_a_sort() {
    let churn = |mut commands: Commands, pairs: Query<(Entity, &A, &B)>| {
        for (entity, a, _) in pairs.iter().step_by(11) {
            if a.0 % 2 == 0 {
                commands.entity(entity).remove::<B>().insert(B(0));
            } else {
                commands.entity(entity).despawn();
                commands.spawn((A(a.0 + 1), B(0)));
            }
        }
    };
    let order = |world: &World| world.iter_component::<B>().map(|(id, _)| id).collect::<Vec<_>>();
    let mut world = World::new();
    spawn_pairs(&mut world, 18_000);
    let (mut schedule, registry) = (schedule(churn), registry());
    let mut history = Vec::new();
    for _ in 0..10 {
        let snapshot = registry.snapshot(&mut world);
        schedule.run(&mut world);
        history.push((snapshot, order(&world)));
    }
    for start in [1, 7, 0, 4, 5, 6, 3] {
        history[start].0.restore(&mut world);
        for (_, expected) in &history[start..start + 3] {
            schedule.run(&mut world);
            assert!(order(&world) == *expected, "the replay from {start} diverged");
        }
    }
}

#[test]
fn a_spawn_queued_before_a_restore_cannot_claim_an_id_twice() {
    let mut world = World::new();
    let snapshot = registry().snapshot(&mut world);
    world.commands().spawn(A(1));
    snapshot.restore(&mut world);
    let direct = world.spawn(A(2)).id();
    world.flush();
    assert_eq!(world.iter_component::<A>().collect::<Vec<_>>(), [(direct, &A(2))]);
}

#[test]
fn a_snapshot_and_a_restore_clone_what_changed_however_much_there_is() {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    static CLONES: AtomicUsize = AtomicUsize::new(0);

    #[derive(Component, Resource)]
    struct Counted(u32);

    impl Clone for Counted {
        fn clone(&self) -> Self {
            CLONES.fetch_add(1, Relaxed);
            Self(self.0)
        }
    }

    let clones = |count: u32| {
        let (mut world, mut registry) = (World::new(), SnapshotRegistry::default());
        registry.register_component::<Counted>().register_resource::<Counted>();
        world.insert_resource(Counted(0));
        let ids = Vec::from_iter(world.spawn_batch((0..count).map(Counted)));
        let first = registry.snapshot(&mut world);
        CLONES.store(0, Relaxed);
        world.get_mut::<Counted>(ids[40]).unwrap().0 = 0;
        world.despawn(ids[300]);
        let kept = Vec::from_iter((0..60).map(|_| registry.snapshot(&mut world)));
        [&first, &kept[59], &first].iter().for_each(|snapshot| snapshot.restore(&mut world));
        assert!(world.iter_component::<Counted>().map(|(id, value)| (id, value.0)).eq(ids.into_iter().zip(0..)));
        CLONES.load(Relaxed)
    };
    let (few, many) = (clones(800), clones(80_000));
    assert!(few == many && many < 40, "{few} and {many}");
}

#[test]
fn a_stable_id_stays_with_its_entity_through_restores_and_never_goes_to_another() {
    let mut world = World::new();
    let [named, elder] = [0, 1].map(|value| world.spawn(A(value)).id());
    let named_id = world.stable_id(named).unwrap();
    let before = registry().snapshot(&mut world);
    let elder_id = world.stable_id(elder).unwrap();
    let first = world.spawn(A(2)).id();
    let unnamed = registry().snapshot(&mut world);
    let first_id = world.stable_id(first).unwrap();
    world.despawn(named);
    let after = registry().snapshot(&mut world);

    before.restore(&mut world);
    let found = |world: &World| [named_id, elder_id, first_id].map(|id| world.entity_with_id(id));
    assert_eq!(found(&world), [Some(named), Some(elder), None]);
    let second = world.spawn(A(3)).id();
    let second_id = world.stable_id(second).unwrap();
    assert!(second == first && second_id != first_id);
    unnamed.restore(&mut world);
    assert_eq!(world.entity_with_id(second_id), None, "the entity is the first one again");
    after.restore(&mut world);
    assert_eq!(found(&world), [None, Some(elder), Some(first)]);
}

#[test]
fn a_stable_id_is_refused_while_another_entity_has_it() {
    let mut world = World::new();
    let first = world.spawn_empty().id();
    let id = world.stable_id(first).unwrap();
    let second = world.spawn(id).id();
    assert_eq!((world.entity_with_id(id), world.get::<esker_ecs::stable::StableId>(second)), (Some(first), None));
    for _ in 0..1000 {
        let passing = world.spawn_empty().id();
        world.stable_id(passing);
        world.despawn(passing);
    }
    assert_eq!(world.entity_with_id(id), Some(first));
    world.despawn(first);
    world.entity_mut(second).insert(id);
    assert_eq!((world.entity_with_id(id), world.stable_id(first)), (Some(second), None));
}

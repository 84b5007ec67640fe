//! Removal journals.

use std::sync::Arc;

use esker_ecs::prelude::*;

use crate::fixtures::*;

#[derive(Component)]
struct Held(#[expect(dead_code, reason = "only its count is read")] Arc<()>);

#[test]
fn each_entry_has_the_value_and_says_how_it_went() {
    let mut world = World::new();
    let mut journal = Journal::new(&mut world);
    let mut entities = SystemState::<RemovedComponents<A>>::new(&mut world);
    let parent = world.spawn(A(1)).insert(A(2)).remove::<A>().insert(A(3)).id();
    let child = world.spawn((A(4), ChildOf(parent))).id();
    world.despawn(parent);
    let expected = [
        (parent, 1, RemovalCause::Overwritten),
        (parent, 2, RemovalCause::Removed),
        (child, 4, RemovalCause::AncestorDespawned),
        (parent, 3, RemovalCause::Despawned),
    ];
    assert_eq!(drain(&mut journal, &world), expected);
    assert_eq!(drain(&mut journal, &world), []);
    assert_eq!(entities.get(&world).read().collect::<Vec<_>>(), [parent, child, parent]);
}

#[test]
fn a_reader_counts_from_its_schedules_first_run_even_if_skipped() {
    let mut world = traced_world();
    let read = |mut gone: Removed<A>, mut trace: ResMut<Trace>| trace.0.extend(gone.iter().map(|(_, a)| a.0));
    let mut schedule = schedule(read.run_if(resource_exists::<Score>));
    for n in 0..5 {
        world.spawn(A(n)).despawn();
        schedule.run(&mut world);
    }
    world.init_resource::<Score>();
    schedule.run(&mut world);
    assert_eq!(take_trace(&mut world), [1, 2, 3, 4]);
    assert_eq!(world.journal_len(), 0);
}

#[test]
fn entries_that_a_reader_does_not_reach_stay_unread() {
    let mut world = World::new();
    let mut journal = Journal::new(&mut world);
    (0..3).for_each(|n| world.spawn(A(n)).despawn());
    assert_eq!(journal.get(&world).read().next().unwrap().value, &A(0));
    assert_eq!(journal.get(&world).len(), 2);
    journal.get(&world).clear();
    assert!(journal.get(&world).is_empty());
}

#[test]
fn a_value_lives_until_its_last_reader_has_passed_or_gone() {
    let (mut world, value) = (World::new(), Arc::new(()));
    let _entities_only = SystemState::<RemovedComponents<Held>>::new(&mut world);
    world.spawn(Held(value.clone())).despawn();
    assert_eq!(Arc::strong_count(&value), 1, "with no reader of values, it is dropped at once");

    let [mut quick, slow] = [(); 2].map(|()| SystemState::<Removed<Held>>::new(&mut world));
    world.spawn(Held(value.clone())).despawn();
    quick.get(&world).clear();
    world.flush();
    assert_eq!(Arc::strong_count(&value), 2);
    drop(slow);
    world.flush();
    assert_eq!(Arc::strong_count(&value), 1);

    drop(quick);
    world.spawn(Held(value.clone())).despawn();
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn taking_a_journalled_value_leaves_a_clone_in_the_journal() {
    let mut world = World::new();
    let mut journal = Journal::new(&mut world);
    let entity = world.spawn(A(5)).id();
    assert_eq!(world.entity_mut(entity).take::<A>(), Some(A(5)));
    assert_eq!(drain(&mut journal, &world), [(entity, 5, RemovalCause::Removed)]);
}

#[test]
fn taking_a_journalled_value_that_cannot_be_cloned_is_refused_whole() {
    let mut world = World::new();
    let reader = SystemState::<Removed<Held>>::new(&mut world);
    let mut entity = world.spawn((A(1), Held(Arc::new(()))));
    assert_panics(&["Held", "Clone"], || entity.take::<(A, Held)>());
    drop(reader);
    assert!(entity.take::<(A, Held)>().is_some());
}

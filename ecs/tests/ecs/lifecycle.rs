//! Observers of components that come and go.

use esker_ecs::internal::CommandHold;
use esker_ecs::lifecycle::{Add, Insert, Remove};
use esker_ecs::prelude::*;

use crate::fixtures::*;

/// Leaves 100, 200 or 300 in the trace for an add, an insert or a removal, plus the `A` that the observer sees.
fn observed_world() -> World {
    let mut world = traced_world();
    world.add_observer(|on: On<Remove<A>>, a: Query<&A>, mut trace: ResMut<Trace>| {
        trace.0.push(300 + a.get(on.entity).unwrap().0)
    });
    world.add_observer(|on: On<Insert<A>>, a: Query<&A>, mut trace: ResMut<Trace>| {
        trace.0.push(200 + a.get(on.entity).unwrap().0)
    });
    world.add_observer(|on: On<Add<A>>, a: Query<&A>, mut trace: ResMut<Trace>| {
        trace.0.push(100 + a.get(on.entity).unwrap().0)
    });
    world
}

#[test]
fn every_way_to_gain_or_lose_a_component_is_seen_with_its_value() {
    let mut world = observed_world();
    let mut entity = world.spawn((B(0), A(1)));
    entity.insert(A(2)).insert_if_new(A(3)).insert(B(1)).remove::<B>().remove::<(A, B)>().remove::<A>();
    assert_eq!(entity.insert_if_new(A(4)).take::<(A, B)>(), None);
    assert_eq!(entity.take::<A>(), Some(A(4)));
    assert_eq!(take_trace(&mut world), [101, 201, 202, 302, 104, 204, 304]);

    let root = world.spawn_batch([A(5)]).next().unwrap();
    world.commands().entity(root).with_child(A(6));
    world.flush();
    world.despawn(root);
    assert_eq!(take_trace(&mut world), [105, 205, 106, 206, 305, 306]);
}

#[test]
fn a_pattern_of_several_runs_once_and_sees_the_whole_bundle() {
    let mut world = traced_world();
    let observer = world.add_observer(|on: On<Add<(A, B)>>, b: Query<&B>, mut trace: ResMut<Trace>| {
        trace.0.push(b.get(on.entity).unwrap().0);
    });
    world.spawn((A(0), B(1)));
    world.spawn(B(2)).insert(Tag);
    assert!(world.remove_observer(observer));
    world.spawn(B(3));
    assert_eq!(take_trace(&mut world), [1, 2]);
}

#[test]
fn what_the_hierarchy_does_by_itself_is_seen() {
    let mut world = traced_world();
    world.add_observer(|on: On<Add<Children>>, mut trace: ResMut<Trace>| trace.0.push(10 + on.entity.index()));
    world.add_observer(|on: On<Remove<Children>>, mut trace: ResMut<Trace>| trace.0.push(20 + on.entity.index()));
    world.add_observer(|on: On<Remove<ChildOf>>, mut trace: ResMut<Trace>| trace.0.push(30 + on.entity.index()));
    let [first, second, child] = [(); 3].map(|()| world.spawn_empty().id());
    world.entity_mut(child).insert(ChildOf(first)).insert(ChildOf(second));
    assert_eq!(take_trace(&mut world), [10, 20, 11]);
    world.entity_mut(second).remove::<Children>().add_child(child);
    world.despawn(child);
    assert_eq!(take_trace(&mut world), [21, 32, 11, 32, 21]);
}

#[test]
fn commands_apply_before_the_operation_returns_even_if_they_despawn_its_entity() {
    let mut world = observed_world();
    world.add_observer(|on: On<Add<Tag>>, mut commands: Commands| commands.entity(on.entity).despawn());
    let mut entity = world.spawn(A(1));
    entity.insert(Tag);
    assert_eq!(entity.remove::<A>().take::<()>(), None);
    assert_panics(&["despawned"], || _ = entity.insert(B(0)));
    assert_eq!((world.entity_count(), world.iter_component::<B>().count()), (0, 0));
    assert_eq!(take_trace(&mut world), [101, 201, 301]);
}

#[test]
fn a_stale_handle_leaves_the_next_user_of_its_index_alone() {
    let mut world = World::new();
    world.add_observer(|on: On<Add<Tag>>, mut commands: Commands| {
        commands.entity(on.entity).despawn();
        commands.queue(|world: &mut World| _ = world.spawn(A(7)));
    });
    world.spawn(Tag).remove::<A>();
    assert_eq!(world.iter_component::<A>().map(|(id, a)| (id.index(), a.0)).collect::<Vec<_>>(), [(0, 7)]);
}

#[test]
fn held_commands_wait_for_a_schedule_or_the_release() {
    let mut world = World::new();
    world.add_observer(|on: On<Add<Tag>>, mut commands: Commands| commands.entity(on.entity).despawn());
    let hold = CommandHold::new(&mut world);
    world.spawn(Tag).insert(A(0));
    world.flush();
    assert_eq!(world.entity_count(), 1);
    schedule(|world: &mut World| assert_eq!(world.spawn(Tag).world().entity_count(), 0)).run(&mut world);
    assert_eq!(world.spawn(Tag).world().entity_count(), 1);
    hold.release(&mut world);
    assert_eq!(world.entity_count(), 0);
}

#[test]
fn an_observer_that_panics_stops_a_despawn_before_it_starts() {
    let mut world = World::new();
    let observer = world.add_observer(|_: On<Remove<A>>| panic!("boom"));
    let root = world.spawn(B(0)).with_child(A(1)).id();
    assert_panics(&["boom"], || world.despawn(root));
    assert_eq!((world.entity_count(), world.get::<Children>(root).unwrap().len()), (2, 1));
    assert!(world.remove_observer(observer) && world.despawn(root));
}

//! Queries.

use esker_ecs::prelude::*;
use esker_ecs::{QueryEntityError, QuerySingleError};

use crate::fixtures::*;

#[test]
fn optional_data_does_not_narrow_a_query() {
    let mut world = World::new();
    world.spawn((A(1), B(2), Tag));
    world.spawn(B(3));
    world.spawn_empty();
    let mut query = world.query::<(Option<&A>, Option<&mut B>, Has<Tag>)>();
    let items: Vec<_> = query.iter_mut(&mut world).map(|(a, b, tag)| (a.map(|a| a.0), b.map(|b| b.0), tag)).collect();
    assert_eq!(items, [(Some(1), Some(2), true), (None, Some(3), false), (None, None, false)]);
}

#[test]
fn lookups_say_why_they_fail() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 4);
    world.entity_mut(ids[2]).insert(Tag);
    world.despawn(ids[3]);
    let mut state = world.query_filtered::<&mut A, Without<Tag>>();
    let mut query = state.query_mut(&mut world);
    assert_eq!(query.get(ids[2]), Err(QueryEntityError::QueryDoesNotMatch(ids[2])));
    assert!(matches!(query.get(ids[3]), Err(QueryEntityError::NotSpawned(_))));
    assert_eq!(query.get_many_mut([ids[0], ids[1], ids[0]]).err(), Some(QueryEntityError::AliasedMutability(ids[0])));
    assert!(matches!(query.single(), Err(QuerySingleError::MultipleEntities(_))));
    assert_eq!(query.iter_many(ids.iter().rev()).collect::<Vec<_>>(), [&A(1), &A(0)]);
}

#[test]
fn an_iterator_can_be_folded_from_any_point() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 200);
    ids[70..120].iter().step_by(2).for_each(|&id| _ = world.entity_mut(id).insert(Tag));
    let mut query = world.query_filtered::<(&A, &B), Without<Tag>>();
    for taken in 0..175 {
        let mut items = query.iter(&world);
        (0..taken).for_each(|_| assert!(items.next().is_some()));
        assert_eq!(items.count(), 175 - taken);
    }
}

#[test]
fn a_single_skips_its_system_unless_exactly_one_matches() {
    let mut world = traced_world();
    let mut schedule = schedule((
        |a: Single<&A>, mut trace: ResMut<Trace>| trace.0.push(a.0),
        |a: Option<Single<&A>>, mut trace: ResMut<Trace>| trace.0.push(a.is_some().into()),
    ));
    for _ in 0..3 {
        schedule.run(&mut world);
        world.spawn(A(7));
    }
    assert_eq!(take_trace(&mut world), [0, 7, 1, 0]);
}

#[test]
fn disjoint_queries_write_one_component_side_by_side() {
    let mut world = World::new();
    let ids = [world.spawn((A(1), Tag)).id(), world.spawn(A(2)).id()];
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let swap = |mut tagged: Single<&mut A, With<Tag>>, mut other: Single<&mut A, Without<Tag>>| {
        std::mem::swap(&mut tagged.0, &mut other.0)
    };
    world.run_system_once(swap).unwrap();
    assert_eq!(ids.map(|id| world.get::<A>(id).unwrap().0), [2, 1]);
    assert_eq!(changed.run(&world), ids);
}

#[test]
fn access_that_could_alias_is_refused_by_name() {
    fn refused<M>(data: &str, system: impl IntoSystem<(), M>) {
        assert_panics(&["is_refused_by_name", "conflicting access", data], || World::new().run_system_once(system));
    }
    refused("::A", |_: Query<(&mut A, Option<&A>)>| {});
    refused("::A", |_: Query<&mut A>, _: Query<&A>| {});
    refused("::A", |_: Query<&mut A>, _: Query<(), Changed<A>>| {});
    refused("::A", |_: Query<&mut A, Or<(With<B>, With<Tag>)>>, _: Query<&A, Without<B>>| {});
    refused("::A", |_: Query<(&mut A, Option<&B>)>, _: Query<&A, Without<B>>| {});
    refused("::A", |_: Query<&A>, _: ParamSet<(Query<&B>, Query<&mut A>)>| {});
    refused("::A", |_: ParamSet<(Query<&mut A>, Query<&B>)>, _: Query<&A>| {});
    refused("::A", |_: &World, _: Query<&mut A>| {});
    refused("Score", |_: Res<Score>, _: Option<ResMut<Score>>| {});
    refused("Ping", |_: MessageReader<Ping>, _: MessageWriter<Ping>| {});
}

#[test]
fn state_from_one_world_is_refused_by_another() {
    let (mut home, mut other) = (World::new(), World::new());
    let (mut query, mut journal) = (home.query::<&A>(), Journal::new(&mut home));
    let mut cursor = home.message_cursor::<Ping>();
    let mut schedule = schedule((|world: &mut World| *world = World::new(), |_: Query<&A>| {}).chain());
    assert_panics(&["another world"], || query.iter(&other).count());
    assert_panics(&["another world"], || journal.get_mut(&mut other).len());
    assert_panics(&["another world"], || cursor.read(&other).len());
    assert_panics(&["another world"], || schedule.run(&mut home));
}

#[test]
fn churned_columns_come_back_into_line_and_that_is_no_change() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 40_000);
    let mut schedule =
        schedule(|pairs: Query<(&A, &B)>| assert_eq!(pairs.iter().filter(|(a, b)| a.0 == b.0).count(), 40_000));
    schedule.run(&mut world);
    for n in (0..20_000).map(|n| n * 7919 % 40_000) {
        world.entity_mut(ids[n as usize]).remove::<B>().insert(B(n));
    }
    let mut changed = Watch::<Changed<B>>::caught_up(&mut world);
    world.get_mut::<B>(ids[7919]).unwrap().set_changed();
    assert!(!world.iter_component::<B>().map(|(id, _)| id).is_sorted());
    (0..10).for_each(|_| schedule.run(&mut world));
    assert!(world.iter_component::<B>().map(|(id, _)| id).is_sorted());
    assert_eq!(changed.run(&world), [ids[7919]]);
}

#[test]
fn a_join_of_shuffled_columns_pairs_and_stamps_the_right_values() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 300);
    for n in (100..300).step_by(3) {
        world.entity_mut(ids[n]).remove::<A>().insert(A(n as u32));
        world.entity_mut(ids[n - 1]).remove::<B>();
    }
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let mut state = SystemState::<Query<(Entity, &mut A, &B)>>::new(&mut world);
    for taken in [0, 64, 70, 150, 233] {
        let mut written = Vec::new();
        let mut visit = |(id, mut a, b): (Entity, Mut<A>, &B)| {
            assert_eq!((ids[a.0 as usize], a.0), (id, b.0));
            if b.0.is_multiple_of(2) {
                a.set_changed();
                written.push(id);
            }
        };
        let mut items = state.get_mut(&mut world).into_iter();
        (0..taken).for_each(|_| visit(items.next().unwrap()));
        assert_eq!(items.map(visit).count(), 233 - taken);
        written.sort();
        assert_eq!(changed.run(&world), written);
    }
}

//! Entities, bundles and derives.

use esker_ecs::prelude::*;

use crate::fixtures::*;

#[test]
fn a_stale_id_never_reaches_the_entity_that_reuses_its_index() {
    let mut world = World::new();
    let stale = world.spawn(A(1)).id();
    world.despawn(stale);
    let fresh = world.spawn(A(2)).id();
    assert_eq!(stale.index(), fresh.index());
    assert!(world.get::<A>(stale).is_none() && world.get_mut::<A>(stale).is_none());
    assert!(world.get_entity_mut(stale).is_err() && !world.despawn(stale));
    assert!(world.query::<Option<&A>>().get(&world, stale).is_err());
    world.commands().entity(stale).insert(A(3)).despawn();
    world.flush();
    assert_eq!(world.get(fresh), Some(&A(2)));
    assert_panics(&[&stale.to_string(), "does not exist"], || world.entity(stale).id());
}

#[test]
fn ids_round_trip_through_bits() {
    let entity = World::new().spawn_empty().id();
    assert_eq!(Entity::from_bits(entity.to_bits()), entity);
    assert_eq!(Entity::try_from_bits(7), None);
}

#[test]
fn derived_bundles_nest_and_are_taken_whole_or_not_at_all() {
    #[derive(Bundle, Debug, PartialEq)]
    struct Inner<T: Component>(T, Tag);
    #[derive(Bundle, Debug, PartialEq)]
    struct Outer {
        a: A,
        inner: Inner<B>,
    }
    let mut world = World::new();
    let mut entity = world.spawn(Outer { a: A(1), inner: Inner(B(2), Tag) });
    assert_eq!(entity.remove::<Tag>().take::<Outer>(), None);
    entity.insert_if_new((A(9), Tag));
    assert_eq!(entity.take::<Outer>(), Some(Outer { a: A(1), inner: Inner(B(2), Tag) }));
    assert!(!entity.contains::<A>());
}

#[test]
fn derived_params_nest_and_may_be_generic_or_hold_private_types() {
    #[derive(Resource, Default)]
    struct Private(u32);
    #[derive(SystemParam)]
    pub struct Counter<'w, 's, T: Component> {
        holders: Query<'w, 's, &'static T>,
    }
    #[derive(SystemParam)]
    pub struct Spawner<'w, 's>(Counter<'w, 's, A>, Commands<'w, 's>, ResMut<'w, Private>);

    let mut world = World::new();
    world.init_resource::<Private>();
    let mut schedule = schedule(|Spawner(counter, mut commands, mut seen): Spawner| {
        seen.0 = counter.holders.count() as u32;
        commands.spawn(A(0));
    });
    (0..3).for_each(|_| schedule.run(&mut world));
    assert_eq!(world.resource::<Private>().0, 2);
    assert_eq!(SystemState::<Counter<A>>::new(&mut world).get(&world).holders.count(), 3);
}

#[test]
fn despawning_clears_every_column_when_there_are_more_than_64() {
    #[derive(Component)]
    struct Kind<const ROW: u8, const N: u8>;
    type Four<const R: u8> = (Kind<R, 0>, Kind<R, 1>, Kind<R, 2>, Kind<R, 3>);
    macro_rules! rows {
        ($($row:literal)*) => { ($((Kind::<$row, 0>, Kind::<$row, 1>, Kind::<$row, 2>, Kind::<$row, 3>),)*) };
    }
    let mut world = World::new();
    let entity = world
        .spawn((rows!(0 1 2 3 4 5 6 7 8), rows!(9 10 11 12 13 14 15 16 17), A(1)))
        .remove::<(Four<2>, Four<3>)>()
        .id();
    world.despawn(entity);
    assert_eq!(world.iter_component::<A>().count(), 0);
    assert_eq!(world.iter_component::<Kind<17, 3>>().count(), 0);
}

#[test]
fn reserved_ids_survive_spawns_and_despawns_before_they_apply() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 3);
    world.despawn(ids[0]);
    let reserved = [7, 8].map(|n| world.commands().spawn(A(n)).id());
    world.despawn(ids[1]);
    let direct = spawn_pairs(&mut world, 3);
    assert!(reserved.iter().all(|id| !world.contains(*id) && !direct.contains(id)));
    world.flush();
    assert_eq!(reserved.map(|id| world.get::<A>(id).unwrap().0), [7, 8]);
    assert_eq!(world.entity_count(), 6);
}

#[test]
fn a_world_and_its_systems_can_move_to_another_thread() {
    let mut world = traced_world();
    let (mut schedule, mut state) = (schedule(mark::<1>), SystemState::<Res<Trace>>::new(&mut world));
    let run = move || {
        schedule.run(&mut world);
        state.get(&world).0.clone()
    };
    assert_eq!(std::thread::spawn(run).join().unwrap(), [1]);
}

#[test]
fn commands_find_an_entity_that_they_have_just_spawned_but_not_a_dead_one() {
    let mut world = World::new();
    let dead = world.spawn_empty().id();
    world.despawn(dead);
    let mut commands = world.commands();
    let ids = [(); 2].map(|()| commands.spawn_empty().id());
    assert!(commands.get_entity(dead).is_err() && commands.get_entity(Entity::PLACEHOLDER).is_err());
    ids.iter().for_each(|&id| _ = commands.get_entity(id).unwrap().insert(A(1)));
    world.spawn_empty();
    ids.iter().for_each(|&id| _ = world.commands().get_entity(id).unwrap().insert(B(2)));
    world.flush();
    assert_eq!(Vec::from_iter(world.query_filtered::<Entity, (With<A>, With<B>)>().iter(&world)), ids);
}

#[test]
fn each_of_many_types_finds_its_own_column() {
    #[derive(Component)]
    struct Numbered<const HIGH: u32, const LOW: u32>(u32);

    macro_rules! each {
        ($visit:ident $entity:ident [$($high:literal)*] $lows:tt) => { $(each!($visit $entity $high $lows);)* };
        ($visit:ident $entity:ident $high:literal [$($low:literal)*]) => { $($visit::<$high, $low>(&mut $entity);)* };
    }
    fn insert<const HIGH: u32, const LOW: u32>(entity: &mut EntityWorldMut) {
        assert!(!entity.contains::<Numbered<HIGH, LOW>>());
        entity.insert(Numbered::<HIGH, LOW>(HIGH * 10 + LOW));
    }
    fn check<const HIGH: u32, const LOW: u32>(entity: &mut EntityWorldMut) {
        assert_eq!(entity.get::<Numbered<HIGH, LOW>>().unwrap().0, HIGH * 10 + LOW);
    }
    let mut world = World::new();
    let mut entity = world.spawn_empty();
    each!(insert entity [0 1 2 3] [0 1 2 3 4 5 6 7]);
    each!(check entity [0 1 2 3] [0 1 2 3 4 5 6 7]);
}

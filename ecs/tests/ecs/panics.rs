//! What a world is like after user code panics.

use esker_ecs::prelude::*;

use crate::fixtures::*;

#[derive(Component)]
struct Bomb(bool);

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(!self.0, "boom");
    }
}

#[test]
fn a_despawn_finishes_although_drops_panic() {
    let mut world = World::new();
    let root = world.spawn((Bomb(true), A(1))).with_child((Bomb(true), A(2))).id();
    let survivor = world.spawn((Bomb(false), A(3))).id();
    assert_panics(&["boom"], || world.despawn(root));
    assert_eq!(world.entity_count(), 1);
    assert_eq!(world.iter_component::<A>().collect::<Vec<_>>(), [(survivor, &A(3))]);
}

#[test]
fn a_remove_or_overwrite_takes_effect_although_the_drop_panics() {
    let mut world = World::new();
    let [first, second] = [(); 2].map(|()| world.spawn(Bomb(true)).id());
    assert_panics(&["boom"], || _ = world.entity_mut(first).remove::<Bomb>());
    assert_panics(&["boom"], || _ = world.entity_mut(second).insert(Bomb(false)));
    assert_eq!(world.iter_component::<Bomb>().map(|(id, bomb)| (id, bomb.0)).collect::<Vec<_>>(), [(second, false)]);
}

#[test]
fn a_journal_goes_on_after_a_drop_in_it_panics() {
    let mut world = World::new();
    let mut reader = SystemState::<Removed<Bomb>>::new(&mut world);
    world.spawn(Bomb(true)).despawn();
    world.spawn(Bomb(false)).despawn();
    reader.get(&world).clear();
    assert_panics(&["boom"], || world.flush());
    world.spawn(Bomb(false)).despawn();
    assert_eq!((reader.get(&world).len(), world.journal_len()), (1, 1));
}

#[test]
fn what_a_system_did_before_it_panicked_is_not_lost() {
    let mut world = traced_world();
    let ids = spawn_pairs(&mut world, 2);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let faulty = |mut query: Query<&mut A>, mut commands: Commands| {
        query.iter_mut().next().unwrap().0 = 9;
        commands.spawn(Tag);
        panic!("boom");
    };
    let mut schedule = schedule((faulty.run_if(run_once), spawn_nothing, mark::<1>));
    assert_panics(&["boom"], || on_threads(2, || schedule.run(&mut world)));
    assert_eq!(changed.run(&world), [ids[0]]);
    world.spawn(B(0));
    schedule.run(&mut world);
    assert_eq!((world.entity_count(), world.iter_component::<Tag>().count()), (4, 1));
}

fn spawn_nothing(_: Commands) {}

#[test]
fn scopes_and_observers_are_put_back_after_a_panic() {
    let mut world = traced_world();
    world.add_observer(|ping: On<Ping>, mut trace: ResMut<Trace>| {
        assert!(ping.0 != 0, "boom");
        trace.0.push(ping.0);
    });
    assert_panics(&["boom"], || world.trigger(Ping(0)));
    assert_panics(&["boom"], || world.resource_scope(|_, _: Mut<Trace>| panic!("boom")));
    world.trigger(Ping(1));
    assert_eq!(take_trace(&mut world), [1]);
}

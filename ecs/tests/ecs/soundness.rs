//! Safe code that swaps the world, wherever it is given one, between a check and a cast.

use std::cell::RefCell;

use esker_ecs::lifecycle::Add;
use esker_ecs::prelude::*;

use crate::fixtures::*;

thread_local!(static OTHER: RefCell<World> = RefCell::default());

fn swap(world: &mut World) {
    OTHER.with_borrow_mut(|other| std::mem::swap(world, other));
}

struct Swap;

impl FromWorld for Swap {
    fn from_world(world: &mut World) -> Self {
        swap(world);
        Self
    }
}

/// In a new world it gets the column that `A` has in `home`.
#[derive(Component)]
struct Pointer(&'static u64);

fn home() -> World {
    OTHER.set(World::new());
    let mut world = World::new();
    world.spawn(A(0xdead_beef));
    world
}

fn follow(pointers: Query<&Pointer>) {
    pointers.iter().for_each(|pointer| assert_eq!(*pointer.0, 0));
}

#[test]
fn a_from_world_that_swaps_the_world_is_refused_even_if_another_swaps_it_back() {
    type Between<'w, 's> = (Local<'s, Swap>, Query<'w, 's, &'static Pointer>, Local<'s, Swap>);
    let words = &["Swap::from_world", "replaced the world"];
    assert_panics(words, || home().run_system_once(|params: Between| follow(params.1)));
    assert_panics(words, || SystemState::<ParamSet<Between>>::new(&mut home()));
    assert_panics(words, || home().add_observer(|_: On<Ping>, params: Between| follow(params.1)));
    assert_panics(words, || schedule((|_: &mut World, _: Local<Swap>| {}, follow)).run(&mut home()));
    assert_panics(words, || schedule(follow.run_if(|_: Local<Swap>| true)).run(&mut home()));
}

#[test]
fn a_system_after_a_swap_is_refused() {
    let queued = |mut commands: Commands| commands.queue(swap);
    assert_panics(&["another world"], || schedule((swap, follow).chain()).run(&mut home()));
    assert_panics(&["another world"], || schedule((queued, (follow, |_: Query<&B>| {})).chain()).run(&mut home()));
}

#[test]
fn a_handle_whose_world_was_swapped_puts_nothing_in_the_other() {
    let mut world = home();
    world.add_observer(|_: On<Add<Tag>>, mut commands: Commands| commands.queue(swap));
    assert_panics(&["cannot insert"], || _ = world.spawn(Tag).insert(B(0)));
    assert_eq!(world.iter_component::<B>().count(), 0);
}

#[test]
fn disjoint_queries_judge_changes_while_each_other_s_items_are_out() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 200);
    ids.iter().step_by(2).for_each(|&id| _ = world.entity_mut(id).insert(Tag));
    let mut state = SystemState::<(
        Query<&mut A, With<Tag>>,
        ParamSet<(Query<&mut A, Without<Tag>>, Query<Entity, (Changed<A>, Without<Tag>)>)>,
    )>::new(&mut world);
    state.get_mut(&mut world);
    let (mut tagged, mut others) = state.get_mut(&mut world);
    let mut held: Vec<_> = tagged.iter_mut().collect();
    held[0].0 += 1;
    others.p0().get_mut(ids[3]).unwrap().0 += 1;
    assert!(others.p1().contains(ids[3]) && !others.p1().contains(ids[0]));
    others.p0().get_mut(ids[131]).unwrap().0 += 1;
    assert_eq!(Vec::from_iter(others.p1()), [ids[3], ids[131]]);
    assert_eq!(held.iter().filter(|a| a.is_changed()).count(), 1);
}

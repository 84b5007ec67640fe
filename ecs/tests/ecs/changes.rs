//! Change detection.

use esker_ecs::prelude::*;

use crate::fixtures::*;

#[test]
fn a_write_is_a_change_even_of_the_same_value_and_matches_once() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 3);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    for _ in 0..5 {
        world.get_mut::<A>(ids[1]).unwrap().0 = 1;
        world.run_system_once(|| {}).unwrap();
    }
    assert_eq!(changed.run(&world), [ids[1]]);
    assert_eq!(changed.run(&world), []);
}

#[test]
fn an_insert_is_an_add_and_a_change_but_an_overwrite_is_only_a_change() {
    let mut world = World::new();
    let mut added = Watch::<Added<A>>::caught_up(&mut world);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let entity = world.spawn(A(0)).id();
    assert_eq!((added.run(&world), changed.run(&world)), (vec![entity], vec![entity]));
    world.entity_mut(entity).insert(A(1));
    assert_eq!((added.run(&world), changed.run(&world)), (vec![], vec![entity]));
    world.entity_mut(entity).remove::<A>().insert(A(2));
    assert_eq!((added.run(&world), changed.run(&world)), (vec![entity], vec![entity]));
}

#[test]
fn a_frequent_reader_uses_up_nothing_for_a_rare_one() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 300);
    let mut frequent = Watch::<Changed<A>>::caught_up(&mut world);
    let mut rare = Watch::<Changed<A>>::caught_up(&mut world);
    let written: Vec<_> = ids.into_iter().step_by(3).collect();
    for &entity in &written {
        world.get_mut::<A>(entity).unwrap().0 += 1;
        assert_eq!(frequent.run(&world), [entity]);
    }
    assert_eq!(rare.run(&world), written);
}

#[test]
fn only_real_writes_through_a_mutable_query_are_changes() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 200);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let edit = |mut query: Query<&mut A>| {
        for mut a in &mut query {
            assert!(a.is_added());
            match a.0 {
                1 => a.bypass_change_detection().0 = 1000,
                2 => assert!(!a.set_if_neq(A(2))),
                3 => assert!(a.set_if_neq(A(0))),
                130 => a.set_changed(),
                _ => {}
            }
        }
    };
    world.run_system_once(edit).unwrap();
    assert_eq!(changed.run(&world), [ids[3], ids[130]]);
    assert_eq!(world.get(ids[1]), Some(&A(1000)));
}

#[test]
fn references_tell_adds_from_changes() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 2);
    let mut state = SystemState::<Query<Ref<A>>>::new(&mut world);
    state.get(&world);
    world.get_mut::<A>(ids[1]).unwrap().0 += 1;
    world.spawn(A(9));
    let seen: Vec<_> = state.get(&world).iter().map(|a| (a.is_added(), a.is_changed())).collect();
    assert_eq!(seen, [(false, false), (false, true), (true, true)]);
}

#[test]
fn resources_detect_changes_as_components_do() {
    let mut world = World::new();
    let mut state = SystemState::<Res<Score>>::new(&mut world);
    let mut after = |edit: fn(&mut World)| {
        edit(&mut world);
        let score = state.get(&world);
        (score.is_added(), score.is_changed())
    };
    assert_eq!(after(|world| world.insert_resource(Score(0))), (true, true));
    assert_eq!(after(|world| assert_eq!(world.resource_mut::<Score>().0, 0)), (false, false));
    assert_eq!(after(|world| world.insert_resource(Score(0))), (false, true));
    assert_eq!(after(|world| world.resource_mut::<Score>().bypass_change_detection().0 = 1), (false, false));
    assert_eq!(after(|world| _ = world.resource_mut::<Score>().set_if_neq(Score(1))), (false, false));
    assert_eq!(after(|world| _ = world.resource_mut::<Score>().set_if_neq(Score(2))), (false, true));
    assert_eq!(after(|world| world.resource_mut::<Score>().set_changed()), (false, true));
    assert_eq!(after(|world| world.resource_scope(|_, _: Mut<Score>| {})), (false, false));
    assert_eq!(after(|world| world.resource_scope(|_, mut score: Mut<Score>| score.0 += 1)), (false, true));
    assert_eq!(after(|_| {}), (false, false));
}

#[test]
fn a_system_sees_its_commands_but_not_its_own_writes() {
    let mut world = traced_world();
    let entity = world.spawn(A(0)).id();
    let mut schedule =
        schedule(move |mut query: Query<&mut A, Changed<A>>, mut commands: Commands, mut trace: ResMut<Trace>| {
            for mut a in &mut query {
                trace.0.push(a.0);
                if a.0 == 0 {
                    commands.entity(entity).insert(A(7));
                }
                a.0 += 1;
            }
        });
    (0..4).for_each(|_| schedule.run(&mut world));
    assert_eq!(take_trace(&mut world), [0, 7]);
}

#[test]
fn an_exclusive_system_counts_changes_from_its_own_last_run() {
    let mut world = traced_world();
    let ids = spawn_pairs(&mut world, 3);
    let mut schedule = schedule(|world: &mut World, changed: &mut QueryState<&mut A, Changed<A>>| {
        let count = changed.iter_mut(world).map(|mut a| a.set_changed()).count();
        world.resource_mut::<Trace>().0.push(count as u32);
    });
    schedule.run(&mut world);
    schedule.run(&mut world);
    world.get_mut::<A>(ids[0]).unwrap().0 += 1;
    schedule.run(&mut world);
    assert_eq!(take_trace(&mut world), [3, 0, 1]);
}

#[test]
fn or_yields_an_entity_once_even_if_the_loop_changes_its_other_branch() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 500);
    let mut state = SystemState::<Query<(&mut A, &mut B), Or<(Changed<A>, Changed<B>)>>>::new(&mut world);
    state.get_mut(&mut world);
    world.get_mut::<A>(ids[400]).unwrap().set_changed();
    world.get_mut::<B>(ids[100]).unwrap().set_changed();
    let visit = |(mut a, mut b): (Mut<A>, Mut<B>)| {
        b.0 += 1;
        std::mem::replace(&mut a.0, 0)
    };
    assert_eq!(state.get_mut(&mut world).into_iter().map(visit).collect::<Vec<_>>(), [400, 100]);
}

#[test]
fn a_write_is_visible_later_in_the_same_run() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 100);
    let mut state = SystemState::<ParamSet<(Query<&mut A>, Query<Entity, Changed<A>>)>>::new(&mut world);
    state.get_mut(&mut world);
    let mut both = state.get_mut(&mut world);
    both.p0().get_mut(ids[70]).unwrap().0 += 1;
    assert_eq!(both.p1().single(), Ok(ids[70]));
}

#[test]
fn writes_in_order_out_of_order_and_twice_over_are_told_exactly() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 10_000);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let mut state = SystemState::<Query<&mut A>>::new(&mut world);
    let passes: [&[fn(u32) -> bool]; 5] =
        [&[|_| true], &[|n| n < 5000], &[|n| n % 700 == 3, |n| n < 4100], &[|n| n != 64], &[|n| n == 9999]];
    for round in passes {
        let mut query = state.get_mut(&mut world);
        for writes in round {
            query.iter_mut().for_each(|mut a| _ = writes(a.0).then(|| a.set_changed()));
        }
        let expected = (0..10_000).filter(|&n| round.iter().any(|writes| writes(n)));
        assert!(changed.run(&world).into_iter().eq(expected.map(|n| ids[n as usize])));
    }
}

#[test]
fn writes_of_many_runs_keep_their_own_ticks_while_no_filter_watches() {
    for runs in [1, 2, 14, 15, 16, 40] {
        let mut world = World::new();
        spawn_pairs(&mut world, 200);
        let mut writer = SystemState::<Query<&mut A>>::new(&mut world);
        let mut readers = Vec::new();
        for run in 0..runs {
            readers.push(SystemState::<Query<Ref<A>>>::new(&mut world));
            readers[run as usize].get(&world);
            for mut a in writer.get_mut(&mut world) {
                assert_eq!(a.is_changed(), run == 0);
                if a.0 % 50 == run {
                    a.set_changed();
                }
            }
        }
        // Half of the readers come after a fold.
        for (since, reader) in (0..runs).zip(&mut readers) {
            if since == runs / 2 {
                world.spawn(A(0)).despawn();
            }
            assert!(
                reader.get(&world).iter().all(|a| a.is_changed() == (since..runs).contains(&(a.0 % 50))),
                "{since} of {runs}"
            );
        }
    }
}

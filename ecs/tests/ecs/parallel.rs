//! Threads, and results that do not depend on them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::time::Duration;

use esker_ecs::ParallelCommands;
use esker_ecs::prelude::*;

use crate::fixtures::*;

#[test]
fn systems_that_do_not_conflict_overlap_even_with_commands() {
    let ((to_a, from_b), (to_b, from_a)) = (channel(), channel());
    // Each waits for the other. The limit only keeps a failure from hanging.
    let limit = Duration::from_secs(60);
    let mut schedule = schedule((
        move |_: Query<&mut A>, _: Commands| to_b.send(()).map(|()| from_b.recv_timeout(limit).unwrap()),
        move |_: Query<&mut B>, _: Commands| to_a.send(()).map(|()| from_a.recv_timeout(limit).unwrap()),
    ));
    on_threads(2, || schedule.run(&mut World::new()));
}

#[test]
fn ids_command_order_and_values_are_the_same_at_every_thread_count() {
    fn churn<const N: u32>(mut commands: Commands, all: Query<(Entity, &A)>) {
        // Slow enough to be worth threads, and slowest for the first, so that they finish out of order.
        std::thread::sleep(Duration::from_micros(u64::from(8 - N) * 200));
        for _ in 0..N * 5 {
            commands.spawn((A(N), B(0)));
        }
        for (entity, _) in all.iter().filter(|(_, a)| a.0 == N).step_by(3) {
            commands.entity(entity).despawn();
        }
        commands.queue(|world: &mut World| world.resource_mut::<Trace>().0.push(N));
    }
    let play = || {
        let mut world = traced_world();
        let age = |mut query: Query<(&A, &mut B)>| query.par_iter_mut().for_each(|(a, mut b)| b.0 += a.0);
        let mut schedule = schedule((churn::<1>, churn::<2>, age, churn::<3>, churn::<4>, churn::<5>, churn::<6>));
        (0..8).for_each(|_| schedule.run(&mut world));
        assert_eq!(take_trace(&mut world), [1, 2, 3, 4, 5, 6].repeat(8));
        world.query::<(Entity, &A, &B)>().iter(&world).map(|(id, a, b)| (id, *a, *b)).collect::<Vec<_>>()
    };
    let alone = on_threads(1, play);
    assert_eq!(on_threads(2, play), alone);
    assert_eq!(on_threads(7, play), alone);
}

#[test]
fn par_iter_visits_each_change_once_and_its_writes_are_all_seen() {
    for count in [5, 300, 20_000] {
        let mut world = World::new();
        let ids = spawn_pairs(&mut world, count);
        // Puts the columns out of line, so that threads share blocks of `B`.
        ids.iter().step_by(2).for_each(|&id| _ = world.entity_mut(id).remove::<B>().insert(B(0)));
        let mut state = SystemState::<Query<(&A, &mut B), Changed<A>>>::new(&mut world);
        state.get_mut(&mut world);
        let mut changed = Watch::<Changed<B>>::caught_up(&mut world);
        let written: Vec<_> = ids.into_iter().step_by(3).collect();
        written.iter().for_each(|&id| world.get_mut::<A>(id).unwrap().set_changed());

        let visits = AtomicU32::new(0);
        on_threads(4, || {
            state.get_mut(&mut world).par_iter_mut().for_each(|(_, mut b)| b.0 = visits.fetch_add(1, Relaxed));
        });
        assert_eq!(visits.into_inner() as usize, written.len());
        assert_eq!(changed.run(&world), written);
    }
}

#[test]
fn parallel_commands_apply_in_the_order_of_iter_with_the_same_ids_at_every_thread_count() {
    fn note(commands: &mut Commands, value: u32) {
        commands.queue(move |world: &mut World| world.resource_mut::<Trace>().0.push(value));
    }
    fn split(query: Query<&A>, commands: ParallelCommands) {
        for _ in 0..2 {
            commands.command_scope(|mut commands| note(&mut commands, u32::MAX));
            query.par_iter().for_each(|a| {
                if a.0 % 3 == 0 {
                    commands.command_scope(|mut commands| note(&mut commands.spawn(B(a.0)).commands(), a.0));
                }
            });
        }
    }
    for count in [0, 5, 9000] {
        let play = || {
            let mut world = traced_world();
            world.spawn_batch((0..count).map(A));
            let mut schedule = schedule((split, |mut commands: Commands| _ = commands.spawn(B(1))));
            (0..2).for_each(|_| schedule.run(&mut world));
            assert_eq!(
                take_trace(&mut world),
                Vec::from_iter([u32::MAX].into_iter().chain((0..count).step_by(3))).repeat(4)
            );
            world.iter_component::<B>().map(|(id, b)| (id, *b)).collect::<Vec<_>>()
        };
        let alone = on_threads(1, play);
        assert_eq!(alone.len() as u32, 4 * count.div_ceil(3) + 2);
        assert!([2, 7].iter().all(|&threads| on_threads(threads, play) == alone));
    }
}

#[test]
fn commands_from_a_shared_world_get_the_same_ids_at_every_thread_count() {
    let play = || {
        let (sender, ids) = channel();
        let spawner = |wait: u64| {
            let sender = sender.clone();
            move |world: &World, mut state: Local<SystemState<Commands<'static, 'static>>>| {
                std::thread::sleep(Duration::from_millis(wait));
                sender.send((wait, state.get(world).spawn_empty().id()))
            }
        };
        schedule((spawner(20), spawner(1), |mut commands: Commands| _ = commands.spawn(Tag))).run(&mut World::new());
        ids.try_iter().collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(on_threads(3, play), on_threads(1, play));
}

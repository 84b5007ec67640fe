//! Order, conditions and commands in a schedule.

use esker_ecs::prelude::*;
use esker_ecs::{RunSystemError, ScheduleBuildError};

use crate::fixtures::*;

#[derive(SystemSet, Debug, PartialEq)]
enum Phase {
    Early,
    Empty,
    Late,
}

fn spawn(mut commands: Commands) {
    commands.spawn(A(0));
}

fn count(all: Query<Entity>, mut trace: ResMut<Trace>) {
    trace.0.push(all.count() as u32);
}

fn trace_of(mut schedule: Schedule) -> Vec<u32> {
    let mut world = traced_world();
    schedule.run(&mut world);
    take_trace(&mut world)
}

#[test]
fn systems_run_in_the_order_asked_for_and_else_as_added() {
    assert_eq!(trace_of(schedule((mark::<1>, (mark::<2>, mark::<3>)))), [1, 2, 3]);
    assert_eq!(trace_of(schedule((mark::<3>.after(mark::<2>), mark::<2>, mark::<1>.before(mark::<2>)))), [1, 2, 3]);
    assert_eq!(
        trace_of(schedule((mark::<4>.after(mark::<3>), ((mark::<1>, mark::<2>), mark::<3>).chain()))),
        [1, 2, 3, 4]
    );
}

#[test]
fn sets_order_their_members_even_through_an_empty_set() {
    let mut schedule = schedule((mark::<3>.in_set(Phase::Late), (mark::<1>, mark::<2>).in_set(Phase::Early)));
    schedule.configure_sets((Phase::Early, Phase::Empty, Phase::Late).chain());
    assert_eq!(trace_of(schedule), [1, 2, 3]);
}

#[test]
fn commands_apply_between_ordered_systems_and_else_at_the_end() {
    assert_eq!(trace_of(schedule((spawn, count, spawn, count).chain())), [1, 2]);
    assert_eq!(trace_of(schedule((spawn, || {}, count).chain())), [1]);
    assert_eq!(trace_of(schedule((spawn, count))), [0]);
    let exclusive = |world: &mut World| world.run_system_once(count).unwrap();
    assert_eq!(trace_of(schedule((spawn, exclusive).chain())), [1]);
}

#[test]
fn systems_added_later_join_the_order_and_the_others_keep_their_state() {
    let mut world = traced_world();
    let counter = |mut runs: Local<u32>, mut trace: ResMut<Trace>| {
        *runs += 1;
        trace.0.push(*runs);
    };
    let mut schedule = schedule(counter.in_set(Phase::Late));
    schedule.run(&mut world);
    schedule.add_systems(mark::<9>.before(Phase::Late)).run(&mut world);
    assert_eq!(take_trace(&mut world), [1, 9, 2]);
}

#[test]
fn a_groups_condition_is_asked_once_after_what_precedes_it() {
    let enable = |mut commands: Commands| commands.init_resource::<Score>();
    let mut schedule = schedule((enable, (mark::<1>, mark::<2>).chain().in_set(Phase::Late).run_if(run_once)).chain());
    schedule.configure_sets(Phase::Late.run_if(resource_equals(Score(0))));
    let mut world = traced_world();
    schedule.run(&mut world);
    schedule.run(&mut world);
    assert_eq!(take_trace(&mut world), [1, 2]);
}

#[test]
fn a_skipped_system_misses_no_change_or_message() {
    let mut world = traced_world();
    let ids = spawn_pairs(&mut world, 3);
    let report = |changed: Query<&A, Changed<A>>, mut pings: MessageReader<Ping>, mut trace: ResMut<Trace>| {
        trace.0 = changed.iter().map(|a| a.0).chain(pings.read().map(|ping| ping.0)).collect();
    };
    let mut schedule = schedule(report.run_if(resource_changed::<Score>));
    world.init_resource::<Score>();
    schedule.run(&mut world);
    world.get_mut::<A>(ids[1]).unwrap().0 = 10;
    world.write_message(Ping(20));
    (0..5).for_each(|_| schedule.run(&mut world));
    assert_eq!(take_trace(&mut world), [0, 1, 2]);
    world.insert_resource(Score(1));
    schedule.run(&mut world);
    assert_eq!(take_trace(&mut world), [10, 20]);
}

#[test]
fn a_cycle_is_reported_with_its_systems_only() {
    let mut cyclic = schedule((mark::<1>.after(count), spawn.after(count), count.after(spawn)));
    let Err(ScheduleBuildError::Cycle(mut names)) = cyclic.initialize(&mut World::new()) else { panic!("no cycle") };
    names.sort();
    assert_eq!(names, ["`ecs::schedules::count`", "`ecs::schedules::spawn`"]);
    let mut cyclic = schedule(count.in_set(Phase::Early).before(Phase::Early));
    assert_panics(&["cycle", "count", "Early"], || cyclic.run(&mut World::new()));
}

#[test]
fn a_missing_resource_is_reported_with_the_system_and_the_type() {
    assert_panics(&["schedules::count", "Trace"], || schedule(count).run(&mut World::new()));
    assert!(matches!(World::new().run_system_once(count), Err(RunSystemError::MissingResource { .. })));
}

#[test]
fn a_failing_system_and_a_writing_condition_are_reported() {
    let fails = || -> Result<(), &str> { Err("out of orcs") };
    assert_panics(&["failing_system", "out of orcs"], || schedule(fails).run(&mut World::new()));
    assert_panics(&["must only read"], || trace_of(schedule(count.run_if(|_: ResMut<Trace>| true))));
}

#[test]
fn the_common_conditions_hold_when_their_names_say() {
    let mut world = traced_world();
    let mut schedule = schedule((
        mark::<1>.run_if(not(resource_exists::<Score>)),
        mark::<2>.run_if(resource_added::<Score>),
        mark::<3>.run_if(any_with_component::<A>),
        mark::<4>.run_if(any_component_removed::<A>),
        mark::<5>.run_if(on_message::<Ping>),
    ));
    let mut run = |world: &mut World| {
        schedule.run(world);
        take_trace(world)
    };
    assert_eq!(run(&mut world), [1]);
    world.init_resource::<Score>();
    let entity = world.spawn(A(0)).id();
    assert_eq!(run(&mut world), [2, 3]);
    world.despawn(entity);
    world.write_message(Ping(0));
    assert_eq!(run(&mut world), [4, 5]);
    assert_eq!(run(&mut world), []);
}

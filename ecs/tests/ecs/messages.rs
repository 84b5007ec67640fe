//! Messages and observers.

use esker_ecs::prelude::*;

use crate::fixtures::*;

fn listen(mut pings: MessageReader<Ping>, mut trace: ResMut<Trace>) {
    trace.0.extend(pings.read().map(|ping| ping.0));
}

#[test]
fn a_rare_reader_gets_every_message_once_however_many_there_are() {
    let mut world = traced_world();
    let (mut frequent, mut rare) = (schedule(listen), world.message_cursor::<Ping>());
    for round in 0..10 {
        let write = move |mut pings: MessageWriter<Ping>| pings.write_batch((0..1000).map(|n| Ping(round * 1000 + n)));
        world.run_system_once(write).unwrap();
        frequent.run(&mut world);
    }
    assert!(take_trace(&mut world).into_iter().eq(0..10_000));
    assert!(rare.read(&world).map(|ping| ping.0).eq(0..10_000));
    assert_eq!(rare.read(&world).len(), 0);
}

#[test]
fn with_no_reader_only_the_latest_messages_are_kept_for_the_first() {
    let mut world = traced_world();
    world.write_message_batch((0..5000).map(Ping));
    world.run_system_once(listen).unwrap();
    assert!(take_trace(&mut world).into_iter().eq(5000 - 4096..5000));
    world.run_system_once(listen).unwrap();
    assert_eq!(take_trace(&mut world), []);
}

#[test]
fn observers_run_in_order_and_may_trigger_more() {
    let mut world = traced_world();
    world.add_observer(|ping: On<Ping>, mut commands: Commands| {
        if ping.0 > 0 {
            commands.trigger(Ping(ping.0 - 1));
        }
    });
    world.add_observer(|mut ping: On<Ping>| ping.0 += 10);
    let last = world.add_observer(|ping: On<Ping>, mut trace: ResMut<Trace>| trace.0.push(ping.0));
    world.trigger(Ping(2));
    assert_eq!(take_trace(&mut world), [12, 11, 10]);

    assert!(world.remove_observer(last));
    assert!(!world.remove_observer(last));
    world.trigger(Ping(2));
    assert_eq!(take_trace(&mut world), []);
}

#[test]
fn a_triggered_event_is_handled_before_the_next_command() {
    let mut world = traced_world();
    let record = |n| move |world: &mut World| world.resource_mut::<Trace>().0.push(n);
    world.add_observer(move |ping: On<Ping>, mut commands: Commands| commands.queue(record(ping.0)));
    world.commands().trigger(Ping(1));
    world.commands().queue(record(2));
    world.flush();
    assert_eq!(take_trace(&mut world), [1, 2]);
}

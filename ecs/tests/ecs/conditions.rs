//! Conditions that are made of others.

use esker_ecs::prelude::*;

use crate::fixtures::*;

#[test]
fn and_or_and_not_follow_their_truth_tables() {
    for (a, b) in [(false, false), (false, true), (true, false), (true, true)] {
        let (first, second) = (move || a, move || b);
        let combined = (
            mark::<0>.run_if(first.and(second)),
            mark::<1>.run_if(first.and_eager(second)),
            mark::<2>.run_if(first.or(second)),
            mark::<3>.run_if(first.or_eager(second)),
            mark::<4>.run_if(not(first.and_then(second)).and(first.or_else(not(second)))),
        );
        let mut world = traced_world();
        schedule(combined).run(&mut world);
        let holds = [a && b, a && b, a || b, a || b, !b];
        assert_eq!(take_trace(&mut world), Vec::from_iter((0..5).filter(|&n| holds[n as usize])), "{a} {b}");
    }
}

#[test]
fn a_condition_that_is_not_asked_keeps_its_messages_and_an_eager_one_uses_them_up() {
    let mut world = traced_world();
    let mut schedule = schedule((
        mark::<1>.run_if(resource_exists::<Score>.and(on_message::<Ping>)),
        mark::<2>.run_if(resource_exists::<Score>.and_eager(on_message::<Ping>)),
    ));
    world.write_message(Ping(0));
    schedule.run(&mut world);
    world.insert_resource(Score(0));
    schedule.run(&mut world);
    assert_eq!(take_trace(&mut world), [1]);
}

#[test]
fn a_single_that_does_not_match_is_false_and_the_other_side_decides() {
    let mut world = traced_world();
    schedule(mark::<1>.run_if((|_: Single<&A>| true).or(|| true))).run(&mut world);
    assert_eq!(take_trace(&mut world), [1]);
}

#[test]
fn the_second_condition_must_only_read_too() {
    fn queues(_: Commands) -> bool {
        true
    }
    let run = |mut schedule: Schedule| schedule.run(&mut traced_world());
    assert_panics(&["queues", "must only read"], || run(schedule(mark::<1>.run_if(run_once.and(queues)))));
    assert_panics(&["must only read"], || run(schedule(mark::<1>.run_if(run_once.or(|_: &mut World| true)))));
}

//! The budget, and what happens to a peer that passes a limit.

use crate::rig::*;

#[test]
fn sleepers_and_writes_that_change_nothing_cost_no_bytes() {
    let mut rig = Rig::flat();
    rig.join(slow_link(50));
    let (down, up) = rig.rates(0, 600);
    assert!(down + up < 16_000.0, "{down} down and {up} up");
    for n in 0..200 {
        rig.world().spawn((
            at(f64::from(n % 20) * 2.0 - 19.0, 0.6, f64::from(n / 20) * 2.0 + 3.0),
            PhysicsBody::dynamic(cube(0.5)),
            Health(1),
        ));
    }
    rig.sim.add_systems(Stage::BeforePhysics, |mut all: Query<&mut Health>| {
        all.iter_mut().for_each(|mut it| it.set_changed())
    });
    rig.run(300);
    let updates = rig.peers[0].client.stats().motion_updates;
    // QUIC acknowledges five heartbeats a second in packets of their own, unless its own heartbeat is just due.
    assert!(rig.rates(0, 600).0 < down + 5.0 * 50.0 * 8.0);
    assert!(updates > 0 && rig.peers[0].client.stats().motion_updates == updates);
}

#[test]
fn a_crowd_of_movers_keeps_to_the_budget_with_the_nearest_freshest_and_none_starved() {
    let mut rig = Rig::with(ServerSettings::default().with_bandwidth(128_000));
    rig.world().resource_mut::<Start>().1 = 128.0;
    rig.join(slow_link(30));
    let home = |n: usize| at(2.0 + n as f64 * 0.25, 5.0, 0.0);
    let movers = Vec::from_iter((0..400).map(|n| rig.world().spawn((home(n), Visibility::nearby())).id()));
    // Each one's height tells the tick that its pose is from.
    rig.sim.add_systems(
        Stage::BeforePhysics,
        |mut all: Query<&mut WorldPos, Without<Anchor>>, tick: Res<TickCount>| {
            all.iter_mut().for_each(|mut it| it.y = 20 * i128::from(tick.get()))
        },
    );
    rig.run(400);
    let (mut stalest, mut received) = (vec![0; 400], 0.0);
    for _ in 0..300 {
        received += rig.rates(0, 1).0 / 300.0;
        for (stalest, mover) in stalest.iter_mut().zip(&movers) {
            *stalest = ((position(&rig.sim, *mover).y - rig.seen::<WorldPos>(0, *mover).unwrap().y) / 20).max(*stalest);
        }
    }
    assert!((110_000.0..130_000.0).contains(&received), "{received} bit/s");
    assert!(stalest[0] < 16 && (stalest[0] + 5..60).contains(&stalest[399]), "{stalest:?}");
    assert!(stalest.iter().all(|ticks| *ticks < 60));
}

#[test]
fn a_client_past_a_limit_is_dropped_with_the_reason_and_nobody_else_notices() {
    let mut rig = Rig::flat();
    rig.join(slow_link(20));
    rig.peers[0].input.walk = Vec3::NEG_X;
    for (count, length, reason) in
        [(1, 17_000, "over the limit of 16400"), (300, 1, "faster than 60"), (30, 16_000, "faster than 60")]
    {
        let (player, peer) = (rig.join(slow_link(20)), rig.peers.len() - 1);
        let note = ToServer(Note("x".repeat(length), None));
        rig.peers[peer].sim.world_mut().write_message_batch(vec![note; count]);
        let why = rig.until_dropped(peer);
        assert!(why.cause == Cause::OverLimit && why.detail.contains(reason), "{why}");
        assert_eq!(rig.departures(), [(player, why)]);
    }
    assert_eq!((rig.peers[0].client.status(), rig.peers[0].client.stats().corrected_ticks), (Status::Playing, 0));
}

#[test]
fn a_path_that_is_narrower_than_the_budget_is_filled_and_not_flooded() {
    let mut rig = Rig::hills(400.0);
    rig.connect(slow_link(30));
    *rig.peers[0].line.narrow.lock().unwrap() = Some(Narrow::new(20_000));
    let lost = |rig: &Rig| rig.peers[0].line.narrow.lock().unwrap().as_ref().unwrap().lost;
    rig.run(360);
    let (before, (received, _)) = (lost(&rig), rig.rates(0, 900));
    // A server that sent at its budget would lose over 500. QUIC's random ids make the figure vary from run to run.
    assert!(received > 140_000.0 && lost(&rig) - before < 60, "{received} bit/s, and {} lost", lost(&rig) - before);
}

#[test]
fn a_client_at_the_limits_stays() {
    let mut rig = Rig::flat();
    rig.join(bad_link(1));
    let mut heard = rig.world().message_cursor::<FromClient<Note>>();
    for length in [16_380].into_iter().chain([10; 600]) {
        rig.peers[0].sim.world_mut().write_message(ToServer(Note("x".repeat(length), None)));
        rig.run(1);
    }
    rig.run(120);
    assert_eq!((heard.read(rig.sim.world()).count(), rig.peers[0].client.status()), (601, Status::Playing));
}

#[test]
fn a_client_that_stops_reading_is_sent_only_the_net_change_or_is_dropped() {
    let mut rig = Rig::flat();
    let player = rig.join(slow_link(20));
    let before = rig.server.traffic(player).unwrap().sent;
    rig.peers[0].hung = true;
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let text = String::from_iter((0..20_000).map(|_| dice.alphanumeric()));
        rig.world().entity_mut(player).insert(Pocket(text));
        rig.run(1);
    }
    rig.peers[0].hung = false;
    rig.until("it has caught up", |rig| rig.seen::<Pocket>(0, player).as_ref() == rig.sim.world().get(player));
    assert!(rig.server.traffic(player).unwrap().sent - before < 150_000, "8 MB were written");

    rig.peers[0].hung = true;
    rig.world().write_message_batch(vec![ToClients::all(Note("x".repeat(100_000), None)); 50]);
    rig.run(4);
    assert_eq!(rig.departures()[0].1.to_string(), "a limit was passed: more than 4194304 bytes wait for it");
}

#[test]
fn a_large_value_trickles_in_while_motion_goes_on_and_a_larger_one_is_left_out() {
    let mut rig = Rig::flat();
    let player = rig.join(slow_link(20));
    let body = PhysicsBody::new(PhysicsBodyType::KinematicVelocityBased, cube(0.5));
    let cart = rig.world().spawn((at(-10.0, 3.0, 5.0), body, Velocity::linear(Vec3::X))).id();
    rig.run(30);
    let mut dice = fastrand::Rng::with_seed(1);
    rig.world().entity_mut(player).insert(Pocket((0..1_000_000).map(|_| dice.alphanumeric()).collect()));
    let ticks = rig.until("it has the value", |rig| {
        assert!(gap(rig.seen(0, cart).unwrap(), position(&rig.sim, cart)) < 0.3);
        rig.seen::<Pocket>(0, player).is_some()
    });
    assert!(ticks > 600, "{ticks}");
    rig.world().entity_mut(player).insert(Pocket("x".repeat(1 << 20)));
    rig.run(30);
    assert_eq!((rig.seen::<Pocket>(0, player), rig.peers[0].client.status()), (None, Status::Playing));
}

#[test]
fn a_client_leaves_a_server_that_passes_its_limits() {
    let usual = ClientSettings::default;
    for (settings, reason) in
        [(usual().with_max_entities(5), "5 entities"), (usual().with_max_memory(20_000), "20000 bytes")]
    {
        let mut rig = Rig::flat();
        (0..10).for_each(|health| _ = rig.world().spawn(Health(health)));
        rig.dial(simulation(), &protocol(), &rig.invitation(), settings, Conditions::default());
        let why = rig.until_dropped(0);
        assert!(why.cause == Cause::OverLimit && why.detail.contains(reason), "{why}");
        rig.run(2);
        assert_eq!(rig.departures()[0].1, why);
    }
}

#[test]
fn a_client_whose_clock_runs_fast_walks_no_faster() {
    let mut rig = Rig::flat();
    let player = rig.join(Conditions::default());
    let (start, mut fast) = (position(&rig.sim, player), rig.now);
    rig.peers[0].hung = true;
    rig.peers[0].input.walk = Vec3::X * 100.0;
    for _ in 0..120 {
        fast += 3 * TICK;
        rig.peers[0].update(fast);
        rig.run(1);
    }
    assert!((1.0..=16.01).contains(&gap(start, position(&rig.sim, player))));
}

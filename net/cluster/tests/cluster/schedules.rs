//! Seeded schedules of crashes, pauses, drains, outages, delays and lost replies, while walkers meet, part and trade.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;

use crate::rig::*;

const WALKERS: u64 = 5;
const TROUBLED_STEPS: usize = 400;

/// Places that are near enough to meet, and far enough to part.
fn place(rng: &mut Rng) -> WorldPos {
    at(rng.usize(..6) as f64 * 700.0 + rng.f64() * 250.0, rng.f64() * 300.0)
}

fn weather(rng: &mut Rng) -> Faults {
    let delay = Duration::from_millis([0, 5, 40, 300][rng.usize(..4)]);
    Faults::default()
        .with_delay(delay)
        .with_loss([0.0, 0.01, 0.08][rng.usize(..3)])
        .with_stalls([0.0, 0.03][rng.usize(..2)])
}

fn play(machine: &mut Machine, deeds: &mut BTreeMap<u64, (Deed, bool)>, rng: &mut Rng) {
    let anchors = machine.anchors();
    let Machine { sim, diary, .. } = machine;
    if rng.usize(..8) > 0 {
        return;
    }
    let walker = rng.choice(anchors.iter().copied());
    let here = walker.map_or_else(|| place(rng), |walker| *sim.world().get(walker).unwrap());
    let mut act = |position, holder| {
        let deed = Deed::new(1000 + 97 * deeds.len() as u64, position);
        deeds.insert(deed.serial, (deed, false));
        diary.note(sim, deed);
        deed.perform(sim, holder);
    };
    match (rng.usize(..10), walker) {
        (0..2, _) => act(here, walker),
        (2, _) => act(here, None),
        (3..5, _) => act(place(rng), walker.filter(|_| rng.bool())),
        (5, Some(walker)) => _ = sim.world_mut().entity_mut(walker).insert(place(rng)),
        (6..8, Some(walker)) => {
            _ = sim.world_mut().entity_mut(walker).insert(here.offset_by(DVec3::X * (rng.f64() - 0.5) * 160.0))
        }
        // A coin goes to another purse of this node, which may be far away, or is dropped anywhere.
        (8.., Some(walker)) => {
            let (world, to) = (sim.world_mut(), rng.choice(anchors).filter(|_| rng.bool()));
            match (world.get_mut::<Purse>(walker).unwrap().0.pop(), to) {
                (Some(coin), _) if world.get::<Coin>(coin).is_none() => panic!("a purse has come without its coin"),
                (Some(coin), Some(to)) => world.get_mut::<Purse>(to).unwrap().0.push(coin),
                (Some(coin), None) => _ = world.entity_mut(coin).insert(place(rng)),
                (None, _) => {}
            }
        }
        _ => {}
    }
    sim.tick();
}

/// Gives which kind of trouble it made.
fn trouble(rig: &mut Rig, rng: &mut Rng) -> usize {
    let (kind, now) = (rng.usize(..8), rig.now);
    let Some(victim) = rng.choice(rig.machines.keys().copied()) else { return 7 };
    match kind {
        0 => drop(rig.machines.remove(&victim)),
        1 => rig.machine(victim).paused_until = now + Duration::from_millis(rng.u64(1000..9000)),
        2 => rig.machine(victim).member.drain(),
        3 => rig.machine(victim).line.set_faults(weather(rng).with_etcd_cut(true)),
        4 => rig.machine(victim).line.set_faults(weather(rng).with_store_cut(true)),
        5 => rig.memory.set_etcd_down(true),
        _ => rig.machine(victim).line.set_faults(weather(rng)),
    }
    kind
}

/// What a schedule came to: its deeds, those that were confirmed, those that were lost, crashes, pauses and etcd's history.
fn run(seed: u64) -> [u64; 6] {
    let (mut rig, mut rng, mut first, mut troubles) = (Rig::empty(seed), Rng::with_seed(seed), simulation(), [0; 8]);
    rig.settings =
        NodeSettings::new("-").with_checkpoint(Duration::from_secs(rng.u64(1..=5))).with_sweep(Duration::from_secs(2));
    rig.settings.lease = Duration::from_secs(rng.u64(3..=5));
    (0..WALKERS).for_each(|number| _ = first.world_mut().spawn(walker(number, place(&mut rng))));
    rig.join(first);
    let mut outage = 0;
    for _ in 0..TROUBLED_STEPS {
        if outage == 0 && rig.machines.len() < 3 && rng.usize(..10) == 0 {
            let joined = rig.join(simulation());
            rig.machine(joined).line.set_faults(weather(&mut rng));
        }
        if rng.usize(..40) == 0 {
            let kind = trouble(&mut rig, &mut rng);
            troubles[kind] += 1;
            outage = if kind == 5 { rng.usize(1..140) } else { outage };
        }
        if outage == 1 {
            rig.memory.set_etcd_down(false);
        }
        outage = outage.saturating_sub(1);
        rig.step_with(|machine, deeds| play(machine, deeds, &mut rng));
        rig.check();
    }

    // Once the trouble is over, every walker runs again, with all the ground that it needs.
    rig.memory.set_etcd_down(false);
    rig.machines.values().for_each(|machine| machine.line.set_faults(Faults::default()));
    rig.join(simulation());
    let has_ground = |rig: &Rig, number| {
        let machine = &rig.machines[&rig.host_of(number)?];
        let position = *machine.sim.world().get::<WorldPos>(machine.find(number)?)?;
        let mut needed =
            [-79.0, 79.0].into_iter().map(|x| Region::at(position.offset_by(DVec3::new(x, 0.0, x))).unwrap());
        needed.all(|region| machine.member.regions().any(|held| held == region)).then_some(())
    };
    let start = rig.now;
    while !(0..WALKERS).all(|number| has_ground(&rig, number).is_some()) {
        assert!(rig.now - start < Duration::from_secs(40), "a walker has not got its ground back");
        rig.step_with(|_, _| {});
        rig.check();
    }
    let (world, lost) = rig.audit();
    let walkers = Vec::from_iter(
        world.world().iter_component::<Purse>().map(|(walker, _)| world.world().get::<StableId>(walker)),
    );
    assert_eq!(walkers.len() as u64, WALKERS, "{walkers:?}");
    let confirmed = rig.deeds.values().filter(|(_, is_confirmed)| *is_confirmed).count();
    [rig.deeds.len() as u64, confirmed as u64, lost as u64, troubles[0], troubles[1], rig.memory.holdings().history]
}

#[test]
fn no_schedule_doubles_anything_loses_what_was_confirmed_or_gives_a_region_two_writers() {
    let number = |name| std::env::var(name).ok().map(|text: String| text.parse::<u64>().unwrap());
    let (first, count) = (number("ESKER_SEED").unwrap_or(0), number("ESKER_SCHEDULES").unwrap_or(100));
    let (next, totals) = (AtomicU64::new(first), [const { AtomicU64::new(0) }; 6]);
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|seed| *seed < first + count) {
            let outcome = std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("ESKER_SEED={seed} fails"));
            totals.iter().zip(outcome).for_each(|(total, figure)| _ = total.fetch_add(figure, Relaxed));
        }
    };
    std::thread::scope(|scope| (0..2).for_each(|_| _ = scope.spawn(work)));
    let [deeds, confirmed, lost, crashes, pauses, _] = totals.map(AtomicU64::into_inner);
    println!(
        "{count} schedules: {crashes} crashes, {pauses} pauses, {deeds} deeds, {confirmed} confirmed, {lost} unconfirmed ones lost"
    );
    assert!(count < 20 || lost > 0 && confirmed > deeds / 2, "the schedules must both make progress and cause losses");
}

#[test]
fn a_schedule_repeats() {
    assert_eq!([3, 4].map(run), [3, 4].map(run));
}

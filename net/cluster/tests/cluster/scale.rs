//! What a node costs as the cluster grows, with as many players to a node and to a square kilometre.

use esker_cluster::memory::Usage;
use fastrand::Rng;

use crate::rig::*;

/// Players walk in parties of this many, with one party to four square kilometres.
const PARTY: u64 = 4;
const SPEED: f64 = 5.0;
/// A party makes the way of so many seconds in one step.
const STRIDE: u64 = 6;

/// For each node and second.
#[derive(Debug, Default)]
struct Cost {
    writes: f64,
    keys_written: f64,
    reads: f64,
    renewals: f64,
    etcd_bytes: f64,
    blob_requests: f64,
    /// In the member's update.
    milliseconds: f64,
}

impl Cost {
    fn counts(&self) -> [f64; 6] {
        [self.writes, self.keys_written, self.reads, self.renewals, self.etcd_bytes, self.blob_requests]
    }
}

/// Each party walks straight on and digs once a second. Each node edits some far place once in ten seconds.
fn play(machine: &mut Machine, step: usize, side: f64, rng: &mut Rng) {
    if !step.is_multiple_of(20) {
        return;
    }
    for walker in machine.anchors() {
        let number = machine.sim.world().get::<StableId>(walker).unwrap().to_bits() as u64;
        let heading = Rng::with_seed(number / PARTY).f64() * std::f64::consts::TAU;
        let mut position = machine.sim.world_mut().get_mut::<WorldPos>(walker).unwrap();
        // Streaming would otherwise take most of the test's time.
        if (number / PARTY + step as u64 / 20).is_multiple_of(STRIDE) {
            *position = position.offset_by(DVec3::new(heading.cos(), 0.0, heading.sin()) * SPEED * STRIDE as f64);
        }
        let below = position.offset_by(DVec3::NEG_Y * (2 + step as u64 / 20 % STRIDE) as f64).voxel().unwrap();
        if number.is_multiple_of(PARTY) {
            machine.sim.edit(VoxelEdit::set(below, Voxel::AIR));
        }
    }
    if rng.usize(..10) == 0 {
        machine.sim.edit(VoxelEdit::set(at(rng.f64() * side, rng.f64() * side).voxel().unwrap(), ROCK));
    }
    machine.sim.sync();
}

/// Gives the mean cost, and the most etcd bytes of any node.
fn measure(nodes: u64, players: u64, seconds: usize) -> (Cost, f64) {
    let (mut rig, mut rng, parties) = (Rig::empty(1), Rng::with_seed(1), nodes * players / PARTY);
    let side = (parties as f64).sqrt() * 2000.0;
    for _ in 0..nodes {
        let mut sim = simulation();
        sim.world_mut().resource_mut::<Streaming>().set_budget(0);
        let joined = rig.join(sim);
        rig.machine(joined).line.set_faults(Faults::default().with_delay(Duration::from_millis(5)));
    }
    let mut logins = 0..parties;
    let (mut before, mut busy) = (Vec::new(), Duration::ZERO);
    let usage = |rig: &Rig| Vec::from_iter(rig.machines.values().map(|machine| machine.line.usage()));
    for step in 0..2 * 20 * seconds {
        if step == 20 * seconds {
            (before, busy) = (usage(&rig), Duration::ZERO);
        }
        let (start, mut playing) = (Instant::now(), Duration::ZERO);
        rig.step_with(|machine, _| {
            let start = Instant::now();
            for party in logins.by_ref().take(usize::from(step % 10 == 0)) {
                let place = at(rng.f64() * side, rng.f64() * side);
                for number in party * PARTY..(party + 1) * PARTY {
                    machine.sim.world_mut().spawn(walker(number, place)).insert(StreamingRange::default());
                }
            }
            play(machine, step, side, &mut rng);
            playing += start.elapsed();
        });
        busy += start.elapsed() - playing;
    }
    rig.check();
    let loads = Vec::from_iter(rig.machines.values().map(|machine| machine.anchors().len() as u64));
    let total = loads.iter().sum::<u64>();
    assert!(total <= nodes * players && total >= nodes * players * 9 / 10, "few are on their way at once: {loads:?}");
    println!("{nodes} nodes have from {:?} to {:?} players", loads.iter().min().unwrap(), loads.iter().max().unwrap());

    let (after, share) = (usage(&rig), (nodes as usize * seconds) as f64);
    let each =
        |figure: fn(&Usage) -> u64| Vec::from_iter(after.iter().zip(&before).map(|(a, b)| figure(a) - figure(b)));
    let mean = |figure| each(figure).iter().sum::<u64>() as f64 / share;
    let cost = Cost {
        writes: mean(|it| it.writes),
        keys_written: mean(|it| it.keys_written),
        reads: mean(|it| it.reads),
        renewals: mean(|it| it.renewals),
        etcd_bytes: mean(|it| it.etcd_bytes),
        blob_requests: mean(|it| it.blob_requests),
        milliseconds: busy.as_secs_f64() * 1000.0 / share,
    };
    (cost, each(|it| it.etcd_bytes).into_iter().max().unwrap() as f64 / seconds as f64)
}

fn compare(sizes: [u64; 2], players: u64, seconds: usize) {
    let [(small, _), (large, _)] = sizes.map(|nodes| {
        let (cost, most) = measure(nodes, players, seconds);
        println!("{cost:.2?}, and {most:.0} bytes for the busiest");
        (cost, most)
    });
    println!("the time of an update grows {:.2} times", large.milliseconds / small.milliseconds);
    for (small, large) in small.counts().into_iter().zip(large.counts()) {
        assert!(small > 0.0 && large < 1.5 * small, "{small} grows to {large}");
    }
}

#[test]
fn a_node_asks_no_more_of_the_stores_in_a_larger_cluster() {
    compare([8, 24], 12, 15);
}

#[test]
#[ignore = "a measurement: docs/cluster.md has the command"]
fn a_hundred_nodes_and_ten_thousand_players() {
    compare([10, 100], 100, 24);
}

/// Boxes that never sleep are all written anew by each checkpoint, and the others by none.
#[test]
#[ignore = "a measurement: docs/cluster.md has the command"]
fn the_tick_that_takes_a_checkpoint() {
    let mut rig = Rig::new(1, |sim| {
        sim.world_mut().spawn(walker(0, at(128.0, 128.0))).insert(StreamingRange::default());
        for number in 0..11_000 {
            let place = at(60.0 + f64::from(number % 105) * 1.3, 60.0 + f64::from(number / 105) * 1.3);
            let mut body = sim.world_mut().spawn((place, PhysicsBody::dynamic(PhysicsShape::cuboid(0.4, 0.4, 0.4))));
            if number < 1000 {
                body.insert((NeverSleep, Velocity::default()));
            }
        }
    });
    rig.run(30.0);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..20 {
        rig.run(1.0);
        let (now, Machine { sim, member, .. }) = (rig.now, rig.machine(0));
        let awake = Vec::from_iter(sim.world().iter_component::<NeverSleep>().map(|(body, _)| body));
        awake.iter().for_each(|body| sim.world_mut().get_mut::<Velocity>(*body).unwrap().linear.y = 1.0);
        let start = Instant::now();
        sim.tick();
        times[0].push(start.elapsed());
        member.request_checkpoint();
        let start = Instant::now();
        member.update(sim, now);
        times[1].push(start.elapsed());
        assert_eq!((awake.len(), sim.stats().bodies_awake), (1000, 1000));
    }
    let [tick, checkpoint] = times.map(|mut times| (times.sort_unstable(), times[10]).1);
    println!("1,000 moving boxes among 10,000 sleepers: a tick {tick:.2?}, and a checkpoint {checkpoint:.2?}");
}

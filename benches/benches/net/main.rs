//! Multiplayer: bytes, corrections and the server's time. Name scenes to run only those.
//!
//! The scene `replicon` builds `benches/engines`, so it runs only if it is named.

mod lan;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use esker_net::socket::Conditions;
use esker_net::{ClientStats, ServerSettings, Visibility};
use esker_physics::prelude::*;
use esker_physics::volumes::{VolumeSplitEvent, VoxelVolume};
use fastrand::Rng;
use lan::{Input, Lan, SPEED, Wire, character, headless};

#[path = "../../src/crowd.rs"]
mod crowd;

fn link(one_way_ms: u64) -> Conditions {
    Conditions::default().with_latency(Duration::from_millis(one_way_ms))
}

fn vector(dice: &mut Rng) -> Vec3 {
    Vec3::new(dice.f32(), dice.f32(), dice.f32()) * 2.0 - 1.0
}

/// Endless hills, with players 100 m apart.
fn hills(players: usize) -> (Simulation, Vec<Entity>) {
    let (mut sim, terrain) = (headless(), NoiseTerrain::new(0));
    let start = |x: i64| VoxelPos::new(x, terrain.surface_height(x, 0) + 1, 0).center();
    let players = (0..players as i64).map(|number| character(sim.world_mut(), start(number * 100))).collect();
    let mut streaming = sim.world_mut().resource_mut::<Streaming>();
    streaming.set_source(terrain);
    streaming.set_in_step(true);
    streaming.set_budget(usize::MAX);
    sim.sync();
    sim.world_mut().resource_mut::<Streaming>().set_budget(32);
    (sim, players)
}

/// Walks in a wavy line, and digs behind itself three times a second if it `digs`.
fn wander(number: usize, world: &World, player: Entity, digs: bool) -> Input {
    let tick = world.resource::<TickCount>().get() + 7 * number as u64;
    let angle = number as f32 * 2.4 + (tick as f32 / 50.0).sin();
    let way = Vec3::new(angle.cos(), 0.0, angle.sin());
    let behind = world.get::<WorldPos>(player).and_then(|at| at.offset_by((way * -2.0).with_y(-1.4).into()).voxel());
    Input { walk: way * SPEED, dig: behind.filter(|_| digs && tick.is_multiple_of(20)) }
}

/// How much each figure grows over all clients while `run` runs.
fn growth<const N: usize>(lan: &mut Lan, figures: [fn(ClientStats) -> u64; N], run: impl FnOnce(&mut Lan)) -> [f64; N] {
    let before = figures.map(|figure| lan.total(figure));
    run(lan);
    std::array::from_fn(|index| lan.total(figures[index]) - before[index])
}

const TRAFFIC: [fn(ClientStats) -> u64; 4] =
    [|it| it.traffic.received, |it| it.traffic.sent, |it| it.motion_updates, |it| it.motion_bytes];

fn kbit(bytes: f64, ticks: usize) -> f64 {
    bytes * 8.0 * 60.0 / ticks as f64 / 1000.0
}

fn bytes(full: bool) {
    let (count, ticks) = if full { (1000, 600) } else { (20, 30) };
    let (mut sim, mut dice) = (headless(), Rng::with_seed(1));
    sim.edit(VoxelEdit::fill(VoxelPos::new(-120, -1, -120), VoxelPos::new(120, -1, 120), Voxel(1)));
    let player = character(sim.world_mut(), WorldPos::from_meters(0.0, 1.0, 0.0));
    let pieces = Vec::from_iter((0..count).map(|n| {
        let at = WorldPos::from_meters(f64::from(n % 32) * 2.0 + 4.0, 0.4, f64::from(n / 32) * 2.0 - 32.0);
        sim.world_mut().spawn((at, PhysicsBody::dynamic(PhysicsShape::cuboid(0.3, 0.2, 0.4)))).id()
    }));
    let mut lan = Lan::new(sim, vec![player], ServerSettings::default(), Wire::Memory(link(50)));
    lan.fill(count as u32);
    (0..120).for_each(|_| _ = lan.idle());
    let [down, up, updates, _] = growth(&mut lan, TRAFFIC, |lan| (0..ticks).for_each(|_| _ = lan.idle()));
    println!("{count} sleepers: {:.1} kbit/s down, {:.1} up, {updates} updates", kbit(down, ticks), kbit(up, ticks));

    for moving in [count / 10, count] {
        // Each is thrown up and spun once a second.
        let mut tumble = |lan: &mut Lan| {
            for piece in pieces[..moving as usize].iter().skip(lan.sim.tick_count() as usize % 60).step_by(60) {
                let thrown =
                    Velocity { linear: (vector(&mut dice) * 2.0).with_y(4.0), angular: vector(&mut dice) * 5.0 };
                lan.sim.world_mut().entity_mut(*piece).insert(thrown);
            }
            lan.idle();
        };
        (0..120).for_each(|_| tumble(&mut lan));
        let mut stalls = Vec::from_iter(pieces[..moving as usize].iter().map(|piece| Stall::of(*piece)));
        let [down, _, updates, bytes] = growth(&mut lan, TRAFFIC, |lan| {
            for _ in 0..ticks {
                tumble(lan);
                stalls.iter_mut().for_each(|stall| stall.watch(lan));
            }
        });
        let each_second = updates / f64::from(moving) / ticks as f64 * 60.0;
        println!(
            "{moving} tumbling: {:.0} kbit/s, {:.2} bytes an update, {each_second:.1} updates a second for each that is thrown",
            kbit(down, ticks),
            bytes / updates
        );
        stalls.sort_by_key(|stall| stall.shown.to_meters().length() as u64);
        let longest = |stalls: &[Stall]| stalls.iter().map(|stall| stall.longest * 1000 / 60).max().unwrap_or(0);
        let nearest = longest(&stalls[..stalls.len() / 20]);
        println!(
            "  the longest wait for a pose: {nearest} ms among the nearest twentieth, {} among all",
            longest(&stalls)
        );
    }
}

/// For how many ticks a piece has hung in the air on the client, which it does when it runs out of poses.
struct Stall {
    piece: Entity,
    shown: WorldPos,
    ticks: u32,
    longest: u32,
}

impl Stall {
    fn of(piece: Entity) -> Self {
        Self { piece, shown: WorldPos::ZERO, ticks: 0, longest: 0 }
    }

    fn watch(&mut self, lan: &Lan) {
        let client = lan.clients[0].0.world();
        let replica = client.entity_with_id(*lan.sim.world().get(self.piece).unwrap()).unwrap();
        let before = std::mem::replace(&mut self.shown, *client.get(replica).unwrap());
        self.ticks = if before == self.shown && self.shown.y > 600 { self.ticks + 1 } else { 0 };
        self.longest = self.longest.max(self.ticks);
    }
}

/// What a ship of mixed materials costs to send, to dig and to cut in two, and how many pieces one split carries.
fn volumes(full: bool) {
    let (mut sim, mut dice, side) = (headless(), Rng::with_seed(1), if full { 64 } else { 8 });
    let player = sim.world_mut().spawn(WorldPos::ZERO).id();
    let mut lan = Lan::new(sim, vec![player], ServerSettings::default(), Wire::Memory(link(50)));
    lan.fill(0);
    let voxels = |sim: &Simulation| sim.world().iter_component::<VoxelVolume>().map(|(_, it)| it.solid_count()).sum();
    let arrive = |lan: &mut Lan, what: &str| {
        let start = lan.sim.tick_count();
        let [down] = growth(lan, [TRAFFIC[0]], |lan| {
            lan.idle();
            let wanted: u64 = voxels(&lan.sim);
            while voxels(&lan.clients[0].0) != wanted {
                assert!(lan.sim.tick_count() < start + 3600, "{what} never arrives");
                lan.idle();
            }
        });
        println!("{what}: {down} bytes, shown after {} ms", (lan.sim.tick_count() - start) * 1000 / 60);
        (0..300).for_each(|_| _ = lan.idle());
    };
    let spawn = |lan: &mut Lan, y: f64, volume: VoxelVolume| {
        let body = (PhysicsBody::dynamic(PhysicsShape::Voxels), GravityScale(0.0), volume);
        lan.sim.world_mut().spawn((WorldPos::from_meters(0.0, y, 0.0), body)).id()
    };
    let erase = |lan: &mut Lan, entity, [x, y, z]: [i64; 3], [to_x, to_y, to_z]: [i64; 3]| {
        let edit = VoxelEdit::fill(VoxelPos::new(x, y, z), VoxelPos::new(to_x, to_y, to_z), Voxel::AIR);
        lan.sim.world_mut().resource_mut::<VoxelEdits>().push_to(entity, edit);
    };
    let hull = VoxelVolume::from_fn(0.1, UVec3::new(128, 32, side), |_| Voxel(dice.u16(1..5)));
    let ship = spawn(&mut lan, 5.0, hull);
    arrive(&mut lan, &format!("a ship of {} voxels", 128 * 32 * side));
    erase(&mut lan, ship, [3; 3], [5; 3]);
    arrive(&mut lan, "a hole of 27 voxels");
    erase(&mut lan, ship, [70, 0, 0], [70, 99, 99]);
    arrive(&mut lan, "a cut through it");

    let teeth = |cell: UVec3| Voxel((cell.y == 0 || (cell.x | cell.z).is_multiple_of(2)).into());
    let comb = spawn(&mut lan, 20.0, VoxelVolume::from_fn(0.1, UVec3::new(side, 9, side), teeth));
    (0..60).for_each(|_| _ = lan.idle());
    let mut events = lan.clients[0].0.world_mut().message_cursor::<VolumeSplitEvent>();
    events.clear(lan.clients[0].0.world());
    erase(&mut lan, comb, [0; 3], [99, 0, 99]);
    arrive(&mut lan, &format!("a split into {} pieces", side * side / 4));
    println!(
        "  {} came with the split",
        events.read(lan.clients[0].0.world()).map(|it| it.pieces.len()).sum::<usize>()
    );
}

fn corrections(full: bool) {
    let (clients, ticks) = if full { (10, 3600) } else { (1, 60) };
    let (sim, players) = hills(clients);
    let bad = link(50).with_jitter(Duration::from_millis(15)).with_loss(0.05);
    let mut lan = Lan::new(sim, players, ServerSettings::default(), Wire::Memory(bad));
    lan.fill(0);
    println!("the ground within 128 m had come after {:.1} s", (lan.sim.tick_count() - 120) as f64 / 60.0);
    let walk = |lan: &mut Lan| {
        (0..ticks).for_each(|_| _ = lan.tick(|number, world, player| wander(number, world, player, false)))
    };
    let [corrected, predicted] = growth(&mut lan, [|it| it.corrected_ticks, |it| it.predicted_ticks], walk);
    println!(
        "100 ms, 15 ms of jitter, 5 % loss: {corrected} of {predicted} ticks corrected, {:.3} %",
        corrected / predicted * 100.0
    );
}

/// A server with so many clients, and one with as many scripted players, with the time that each has taken.
struct Players {
    lan: Lan,
    scripted: Simulation,
    puppets: Vec<Entity>,
    served: Duration,
    alone: Duration,
    ticks: usize,
    traffic: [f64; 3],
}

impl Players {
    fn warmed_up(count: usize, ticks: usize) -> Self {
        let ((sim, players), (scripted, puppets)) = (hills(count), hills(count));
        let mut lan = Lan::new(sim, players, ServerSettings::default(), Wire::Loopback);
        lan.fill(0);
        let fresh = |lan, scripted, puppets| Self {
            lan,
            scripted,
            puppets,
            served: Duration::ZERO,
            alone: Duration::ZERO,
            ticks: 0,
            traffic: [0.0; 3],
        };
        let mut warm = fresh(lan, scripted, puppets);
        warm.run(ticks);
        fresh(warm.lan, warm.scripted, warm.puppets)
    }

    fn run(&mut self, ticks: usize) {
        let grown = growth(&mut self.lan, [TRAFFIC[0], TRAFFIC[1], |it| it.edits_confirmed], |lan| {
            for _ in 0..ticks {
                let start = Instant::now();
                for (number, &puppet) in self.puppets.iter().enumerate() {
                    let Input { walk, dig } = wander(number, self.scripted.world(), puppet, true);
                    self.scripted.world_mut().get_mut::<CharacterController>(puppet).unwrap().walk = walk;
                    dig.into_iter().for_each(|cell| self.scripted.edit(VoxelEdit::set(cell, Voxel::AIR)));
                }
                self.scripted.tick();
                self.alone += start.elapsed();
                self.served += lan.tick(|number, world, player| wander(number, world, player, true));
            }
        });
        self.traffic.iter_mut().zip(grown).for_each(|(sum, more)| *sum += more);
        self.ticks += ticks;
    }

    /// Gives the time for each player: served, and scripted.
    fn report(self) -> [f64; 2] {
        let (count, [down, up, edits]) = (self.puppets.len() as f64, self.traffic);
        let [served, alone] = [self.served, self.alone].map(|time| time.as_secs_f64() * 1e3 / self.ticks as f64);
        let [down, up] = [down, up].map(|bytes| kbit(bytes, self.ticks) / count);
        println!(
            "{count} clients: {served:.3} ms a tick, {:.2} times {alone:.3} scripted; {down:.0} kbit/s down, {up:.0} up; {edits} edits",
            served / alone
        );
        [served / count, alone / count]
    }
}

/// The two sizes take turns, so that the machine's drift reaches both. A turn is long enough for the smaller to keep
/// its warm cache.
fn clients(full: bool) {
    let (counts, turns, ticks) = if full { ([20, 200], 9, 100) } else { ([1, 2], 2, 3) };
    let mut both = counts.map(|count| Players::warmed_up(count, turns * ticks / 3));
    (0..turns).for_each(|_| both.iter_mut().for_each(|players| players.run(ticks)));
    let [few, many] = both.map(Players::report);
    println!(
        "a client among many costs {:.2} times one among few, its networking alone {:.2}, and a scripted player {:.2}",
        many[0] / few[0],
        (many[0] - many[1]) / (few[0] - few[1]),
        many[1] / few[1]
    );
}

/// The median of the server's ticks in milliseconds, and the bytes that each client is sent in one.
fn crowd(entities: usize, clients: usize, ticks: usize) -> (f64, f64) {
    #[derive(Component)]
    struct Moving(usize);

    let place = |number: usize, tick: u64| {
        let (position, rotation) = crowd::pose(number, tick);
        (WorldPos::ZERO.offset_by(Vec3::from(position).into()), Rotation(Quat::from_array(rotation)))
    };
    let mut sim = headless();
    for number in 0..entities {
        let mut entity = sim.world_mut().spawn((place(number, 0), Visibility::nearby()));
        if crowd::moves(number) {
            entity.insert(Moving(number));
        }
    }
    sim.add_systems(
        Stage::BeforePhysics,
        move |mut all: Query<(&Moving, &mut WorldPos, &mut Rotation)>, tick: Res<TickCount>| {
            all.iter_mut()
                .for_each(|(moving, mut position, mut rotation)| (*position, *rotation) = place(moving.0, tick.get()));
        },
    );
    let players = (0..clients).map(|_| sim.world_mut().spawn(WorldPos::ZERO).id()).collect();
    let settings = ServerSettings::default().with_send_every(1).with_bandwidth(100_000_000);
    let mut lan = Lan::new(sim, players, settings, Wire::Memory(link(0)));
    lan.fill(entities as u32);
    let mut times = Vec::new();
    let [down, _, updates, _] = growth(&mut lan, TRAFFIC, |lan| times.extend((0..ticks).map(|_| lan.idle())));
    assert_eq!(updates as usize, entities / 100 * clients * ticks, "every client gets every move in every tick");
    times.sort();
    (times[ticks / 2].as_secs_f64() * 1e3, down / (clients * ticks) as f64)
}

fn replicon() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("engines");
    if let Some(cargo) = std::env::var_os("CARGO") {
        // Bevy asks for a newer compiler than it needs.
        let flags = ["build", "--release", "--ignore-rust-version", "--bin", "replicon", "--target-dir", "target"];
        assert!(Command::new(cargo).current_dir(&folder).args(flags).status().unwrap().success());
    }
    let (time, bytes) = crowd(crowd::ENTITIES, crowd::CLIENTS, crowd::TICKS);
    println!("Esker: {time:.2} ms a tick, {bytes:.0} bytes to each client, with encryption and every header");
    for pose in ["floats", "packed"] {
        let output = Command::new(folder.join("target/release/replicon")).arg(pose).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let [peer_time, peer_bytes]: [f64; 2] = serde_json::from_slice(&output.stdout).unwrap();
        let (faster, share) = (peer_time / time, bytes / peer_bytes);
        println!(
            "bevy_replicon, {pose}: {peer_time:.2} ms, {peer_bytes:.0} bytes. Esker is {faster:.1} times as fast, with {share:.2} of the bytes"
        );
    }
}

fn main() {
    // `cargo test` runs each scene once, and small.
    let full = std::env::args().any(|argument| argument == "--bench");
    let named = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (name, scene) in
        [("bytes", bytes as fn(bool)), ("volumes", volumes), ("corrections", corrections), ("clients", clients)]
    {
        if named.is_empty() || named.iter().any(|it| it == name) {
            pool.install(|| scene(full));
        }
    }
    if !full {
        crowd(500, 2, 5);
    } else if named.iter().any(|it| it == "replicon") {
        pool.install(replicon);
    }
}

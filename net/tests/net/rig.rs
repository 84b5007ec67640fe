//! A small game, with its server and its clients on a network in memory.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
pub use std::time::{Duration, Instant};

pub use esker_net::socket::{Conditions, Network, Socket};
pub use esker_net::*;
pub use esker_physics::prelude::*;
pub use esker_physics::registry::{StableId, Uses};
pub use serde::{Deserialize, Serialize};

pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
pub const ROCK: Voxel = Voxel(1);
pub const PASSWORD: &str = "open sesame";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub walk: Vec3,
    pub jump: bool,
    pub dig: Option<VoxelPos>,
    pub carve: Option<(Entity, VoxelPos)>,
    pub shoot: Option<(WorldPos, Vec3)>,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health(pub u32);

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target(pub Entity);

/// For its owner only.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pocket(pub String);

#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score(pub u32);

/// While the server has it, it refuses to dig. Clients do not know.
#[derive(Resource)]
pub struct Protected;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note(pub String, pub Option<Entity>);

fn act(input: &Input, control: &mut Control) {
    control.controller.walk = input.walk.clamp_length_max(8.0);
    control.controller.jump = if input.jump { 5.0 } else { 0.0 };
    if let Some(cell) = input.dig.filter(|_| !control.world().contains_resource::<Protected>()) {
        control.edit(VoxelEdit::set(cell, Voxel::AIR));
    }
    if let Some((entity, cell)) = input.carve.filter(|_| !control.world().contains_resource::<Protected>()) {
        control.edit_volume(entity, VoxelEdit::set(cell, Voxel::AIR));
    }
}

pub fn protocol() -> Protocol<Input> {
    Protocol::new("test 1", act).client_message::<Note>("note").server_message::<Note>("note").owner_only::<Pocket>()
}

pub fn simulation() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.register_component::<Health>("health", Uses::ALL).unwrap();
    sim.register_component::<Target>("target", Uses::ALL).unwrap();
    sim.register_component::<Pocket>("pocket", Uses::ALL).unwrap();
    sim.register_resource::<Score>("score", Uses::ALL).unwrap();
    sim
}

/// Where the next player starts, and its range.
#[derive(Resource)]
pub struct Start(pub WorldPos, pub f32);

pub fn login(world: &mut World, login: &Login) -> Result<Entity, String> {
    if login.credentials() != PASSWORD {
        return Err("wrong password".into());
    }
    let Start(at, range) = *world.resource();
    let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.35)), CharacterController::default());
    Ok(login.returning().unwrap_or_else(|| {
        world.resource_mut::<Start>().0 = at.offset_by(DVec3::Z * 2.0);
        world.spawn((at, body, StreamingRange(range), Health(100))).id()
    }))
}

pub fn at(x: f64, y: f64, z: f64) -> WorldPos {
    WorldPos::from_meters(x, y, z)
}

pub fn cell(x: i64, y: i64, z: i64) -> VoxelPos {
    VoxelPos::new(x, y, z)
}

pub fn gap(a: WorldPos, b: WorldPos) -> f64 {
    a.offset_from(b).unwrap().length()
}

pub fn position(sim: &Simulation, entity: Entity) -> WorldPos {
    *sim.world().get(entity).unwrap()
}

pub fn cube(half: f32) -> PhysicsShape {
    PhysicsShape::cuboid(half, half, half)
}

/// A round trip of 100 ms, with jitter, 5 % loss and duplicates.
pub fn bad_link(seed: u64) -> Conditions {
    let ms = Duration::from_millis;
    Conditions::default().with_latency(ms(50)).with_jitter(ms(10)).with_loss(0.05).with_duplicates(0.02).with_seed(seed)
}

pub fn slow_link(one_way_ms: u64) -> Conditions {
    Conditions::default().with_latency(Duration::from_millis(one_way_ms))
}

/// What a test can do to one client's line.
#[derive(Default)]
pub struct Line {
    pub cut: AtomicBool,
    /// Every byte that has passed, while this is `Some`.
    pub tap: Mutex<Option<Vec<u8>>>,
    pub narrow: Mutex<Option<Narrow>>,
}

/// A router on the way to a client, which passes so many bytes a second and queues sixteen packets.
#[derive(Default)]
pub struct Narrow {
    rate: u32,
    queue: VecDeque<(Instant, SocketAddr, Vec<u8>)>,
    pub lost: usize,
}

impl Narrow {
    pub fn new(rate: u32) -> Self {
        Self { rate, ..Self::default() }
    }

    fn receive(&mut self, socket: &mut impl Socket, now: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        while let Some((length, from)) = socket.receive(now, buffer) {
            let due = self.queue.back().map_or(now, |last| last.0) + Duration::from_secs(length as u64) / self.rate;
            match self.queue.len() {
                16.. => self.lost += 1,
                _ => self.queue.push_back((due, from, buffer[..length].to_vec())),
            }
        }
        let (_, from, packet) = self.queue.pop_front_if(|(due, ..)| *due <= now)?;
        buffer[..packet.len()].copy_from_slice(&packet);
        Some((packet.len(), from))
    }
}

struct Wired<S>(S, Arc<Line>);

impl<S: Socket> Socket for Wired<S> {
    fn address(&self) -> SocketAddr {
        self.0.address()
    }

    fn send(&mut self, now: Instant, to: SocketAddr, packet: &[u8]) {
        self.1.tap.lock().unwrap().iter_mut().for_each(|tap| tap.extend(packet));
        if !self.1.cut.load(Ordering::Relaxed) {
            self.0.send(now, to, packet);
        }
    }

    fn receive(&mut self, now: Instant, buffer: &mut [u8]) -> Option<(usize, SocketAddr)> {
        if let Some(narrow) = &mut *self.1.narrow.lock().unwrap() {
            return narrow.receive(&mut self.0, now, buffer);
        }
        let arrived =
            std::iter::from_fn(|| self.0.receive(now, buffer)).find(|_| !self.1.cut.load(Ordering::Relaxed))?;
        self.1.tap.lock().unwrap().iter_mut().for_each(|tap| tap.extend(&buffer[..arrived.0]));
        Some(arrived)
    }
}

pub struct Peer {
    pub sim: Simulation,
    pub client: Client<Input>,
    /// All but the walk lasts one tick.
    pub input: Input,
    pub line: Arc<Line>,
    /// Whether its program has stopped calling `update`.
    pub hung: bool,
}

impl Peer {
    pub fn cut(&self, cut: bool) {
        self.line.cut.store(cut, Ordering::Relaxed);
    }

    pub fn why(&self) -> Disconnect {
        let Status::Disconnected(why) = self.client.status() else { panic!("it is {:?}", self.client.status()) };
        why
    }

    pub fn position(&self) -> WorldPos {
        position(&self.sim, self.client.player().unwrap())
    }

    pub fn update(&mut self, now: Instant) {
        let Self { sim, client, input, .. } = self;
        client.update(sim, now, |_| std::mem::replace(input, Input { walk: input.walk, ..Input::default() }));
    }
}

pub struct Rig {
    pub sim: Simulation,
    pub server: Server<Input>,
    pub peers: Vec<Peer>,
    pub network: Network,
    pub now: Instant,
    pub events: MessageCursor<PlayerEvent>,
}

impl Rig {
    pub fn empty(settings: ServerSettings, identity: &Identity) -> Self {
        let (mut sim, network) = (simulation(), Network::default());
        sim.world_mut().insert_resource(Start(at(0.5, 0.9, 0.5), 40.0));
        let server = Server::new(&mut sim, &protocol(), network.socket(), identity, settings, login).unwrap();
        let events = sim.world_mut().message_cursor();
        Self { sim, server, peers: Vec::new(), network, now: Instant::now(), events }
    }

    /// A floor whose top is at zero.
    pub fn with(settings: ServerSettings) -> Self {
        let mut rig = Self::empty(settings, &Identity::generate());
        rig.sim.edit(VoxelEdit::fill(cell(-64, -2, -64), cell(255, -1, 63), ROCK));
        rig
    }

    pub fn flat() -> Self {
        Self::with(ServerSettings::default())
    }

    /// Endless hills.
    pub fn hills(range: f32) -> Self {
        let (mut rig, terrain) = (Self::empty(ServerSettings::default(), &Identity::generate()), NoiseTerrain::new(3));
        let start = cell(0, terrain.surface_height(0, 0) + 3, 0).center();
        rig.world().insert_resource(Start(start, range));
        let mut streaming = rig.world().resource_mut::<Streaming>();
        streaming.set_source(terrain);
        streaming.set_in_step(true);
        rig
    }

    pub fn world(&mut self) -> &mut World {
        self.sim.world_mut()
    }

    pub fn invitation(&self) -> Invitation {
        self.server.invitation().with_credentials(PASSWORD)
    }

    pub fn dial(
        &mut self,
        mut sim: Simulation,
        protocol: &Protocol<Input>,
        invitation: &Invitation,
        settings: ClientSettings,
        link: Conditions,
    ) -> usize {
        let line = Arc::new(Line::default());
        let socket = Wired(link.impair(self.network.socket()), line.clone());
        let client = Client::new(&mut sim, protocol, socket, invitation, settings, self.now).unwrap();
        self.peers.push(Peer { sim, client, input: Input::default(), line, hung: false });
        self.peers.len() - 1
    }

    pub fn connect(&mut self, link: Conditions) -> usize {
        self.dial(simulation(), &protocol(), &self.invitation(), ClientSettings::default(), link)
    }

    /// Connects a client, and gives its player on the server once it has its ground.
    pub fn join(&mut self, link: Conditions) -> Entity {
        let peer = self.connect(link);
        self.until("the client has its ground", |rig| {
            let peer = &rig.peers[peer];
            peer.client.ground_loaded(&peer.sim) == 1.0
        });
        self.run(60);
        self.player(peer)
    }

    pub fn player(&self, peer: usize) -> Entity {
        self.original(peer, self.peers[peer].client.player().unwrap()).unwrap()
    }

    pub fn original(&self, peer: usize, replica: Entity) -> Option<Entity> {
        self.sim.world().entity_with_id(*self.peers[peer].sim.world().get(replica)?)
    }

    pub fn replica(&self, peer: usize, entity: Entity) -> Option<Entity> {
        self.peers[peer].sim.world().entity_with_id(*self.sim.world().get(entity)?)
    }

    /// A component of the client's copy of one of the server's entities.
    pub fn seen<T: Component + Clone>(&self, peer: usize, entity: Entity) -> Option<T> {
        self.peers[peer].sim.world().get(self.replica(peer, entity)?).cloned()
    }

    pub fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.now += TICK;
            self.server.tick(&mut self.sim, self.now);
            self.peers.iter_mut().filter(|peer| !peer.hung).for_each(|peer| peer.update(self.now));
        }
    }

    /// Gives the ticks that it took, which are at most a minute's.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) -> usize {
        for ticks in 0..3600 {
            if done(self) {
                return ticks;
            }
            self.run(1);
        }
        panic!(
            "never so: {what}; the clients are {:?}",
            Vec::from_iter(self.peers.iter().map(|peer| peer.client.status()))
        );
    }

    pub fn until_dropped(&mut self, peer: usize) -> Disconnect {
        self.until("the client is dropped", |rig| matches!(rig.peers[peer].client.status(), Status::Disconnected(_)));
        self.peers[peer].why()
    }

    /// Why clients have left since this was last called.
    pub fn departures(&mut self) -> Vec<(Entity, Disconnect)> {
        let left = |event: &PlayerEvent| match event {
            PlayerEvent::Left { player, why, .. } => Some((*player, why.clone())),
            _ => None,
        };
        self.events.read(self.sim.world()).filter_map(left).collect()
    }

    /// The bits a second that a client receives and sends over the next ticks.
    pub fn rates(&mut self, peer: usize, ticks: usize) -> (f64, f64) {
        let before = self.peers[peer].client.stats().traffic;
        self.run(ticks);
        let after = self.peers[peer].client.stats().traffic;
        let rate = |bytes: u64| bytes as f64 * 8.0 * 60.0 / ticks as f64;
        (rate(after.received - before.received), rate(after.sent - before.sent))
    }
}

//! A server and its clients in one thread and in virtual time, with the server's share of that thread timed.

use std::time::{Duration, Instant};

use esker_net::socket::{Conditions, Network, Socket, Udp};
use esker_net::{
    Client, ClientSettings, ClientStats, Control, Identity, Login, Protocol, Server, ServerSettings, Status,
};
use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

pub const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);
pub const SPEED: f32 = 6.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Input {
    pub walk: Vec3,
    pub dig: Option<VoxelPos>,
}

fn protocol() -> Protocol<Input> {
    Protocol::new("benchmark", |input: &Input, control: &mut Control| {
        control.controller.walk = input.walk.clamp_length_max(SPEED);
        input.dig.into_iter().for_each(|cell| control.edit(VoxelEdit::set(cell, Voxel::AIR)));
    })
}

pub fn headless() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim
}

pub fn character(world: &mut World, at: WorldPos) -> Entity {
    world
        .spawn((at, PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.4)), CharacterController::default(), Anchor))
        .id()
}

#[derive(Clone, Copy)]
pub enum Wire {
    Memory(Conditions),
    /// Real sockets, so that the server's time includes the system's.
    Loopback,
}

pub struct Lan {
    pub sim: Simulation,
    server: Server<Input>,
    pub clients: Vec<(Simulation, Client<Input>)>,
    now: Instant,
}

impl Lan {
    /// One client for each of the players, which are in `sim`.
    pub fn new(sim: Simulation, players: Vec<Entity>, settings: ServerSettings, wire: Wire) -> Self {
        let network = Network::default();
        match wire {
            Wire::Loopback => Self::on(sim, players, settings, |_| Udp::bind(([127, 0, 0, 1], 0).into()).unwrap()),
            Wire::Memory(link) => {
                let conditions =
                    |client: Option<usize>| client.map_or(Conditions::default(), |it| link.with_seed(it as u64));
                Self::on(sim, players, settings, |client| conditions(client).impair(network.socket()))
            }
        }
    }

    fn on<S: Socket>(
        mut sim: Simulation,
        players: Vec<Entity>,
        settings: ServerSettings,
        socket: impl Fn(Option<usize>) -> S,
    ) -> Self {
        let (count, now) = (players.len(), Instant::now());
        let login = move |_: &mut World, login: &Login| Ok(players[login.credentials().parse::<usize>().unwrap()]);
        let server = Server::new(&mut sim, &protocol(), socket(None), &Identity::generate(), settings, login).unwrap();
        let join = |number: usize| {
            let (mut sim, invitation) = (headless(), server.invitation().with_credentials(&number.to_string()));
            let client =
                Client::new(&mut sim, &protocol(), socket(Some(number)), &invitation, ClientSettings::default(), now);
            (sim, client.unwrap())
        };
        Self { clients: (0..count).map(join).collect(), sim, server, now }
    }

    /// Gives the server's time. `input` takes a client's number, its world and its player.
    pub fn tick(&mut self, mut input: impl FnMut(usize, &World, Entity) -> Input) -> Duration {
        self.now += TICK;
        let start = Instant::now();
        self.server.tick(&mut self.sim, self.now);
        let time = start.elapsed();
        for (number, (sim, client)) in self.clients.iter_mut().enumerate() {
            let player = client.player();
            client.update(sim, self.now, |world| player.map(|player| input(number, world, player)).unwrap_or_default());
            assert!(!matches!(client.status(), Status::Disconnected(_)), "{:?}", client.status());
        }
        time
    }

    pub fn idle(&mut self) -> Duration {
        self.tick(|_, _, _| Input::default())
    }

    /// Runs until every client has its ground, and so many entities in all.
    pub fn fill(&mut self, entities: u32) {
        let is_full = |(sim, client): &(Simulation, Client<Input>)| {
            sim.world().entity_count() >= entities && client.ground_loaded(sim) == 1.0
        };
        let start = self.now;
        while !self.clients.iter().all(is_full) {
            assert!(self.now - start < Duration::from_secs(300), "the clients never fill");
            self.idle();
        }
        (0..120).for_each(|_| _ = self.idle());
    }

    /// The sum of one figure over all clients.
    pub fn total(&self, figure: fn(ClientStats) -> u64) -> f64 {
        self.clients.iter().map(|(_, client)| figure(client.stats())).sum::<u64>() as f64
    }
}

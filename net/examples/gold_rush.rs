//! A whole small game, server and client: whoever first digs up five nuggets wins.
//!
//! ```sh
//! cargo run -p esker-net --example gold_rush                     # a host and a guest in one process
//! cargo run -p esker-net --example gold_rush -- serve            # prints an invitation
//! cargo run -p esker-net --example gold_rush -- join 'INVITATION' NAME
//! ```
//!
//! The players steer themselves, so that it needs no window.

use std::error::Error;
use std::time::{Duration, Instant};

use esker_net::socket::Udp;
use esker_net::*;
use esker_physics::prelude::*;
use esker_physics::registry::Uses;
use serde::{Deserialize, Serialize};

const DIRT: Voxel = Voxel(2);
const GOLD: Voxel = Voxel(5);
const TO_WIN: u32 = 5;
const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

// What both sides share.

#[derive(Clone, Default, Serialize, Deserialize)]
struct Input {
    walk: Vec3,
    dig: Option<VoxelPos>,
}

#[derive(Component, Clone, Serialize, Deserialize)]
struct Miner {
    name: String,
    nuggets: u32,
}

#[derive(Clone, Serialize, Deserialize)]
struct Won(Entity);

/// The server decides with this, and each client predicts with it. It trusts no number in the input.
fn act(input: &Input, control: &mut Control) {
    control.controller.walk = input.walk.normalize_or_zero() * 6.0;
    let in_reach = |cell: &VoxelPos| (cell.center() - control.position()).length() < 2.5;
    if let Some(cell) = input.dig.filter(in_reach) {
        control.edit(VoxelEdit::set(cell, Voxel::AIR).replacing([GOLD]).caused_by(control.player().to_bits()));
    }
}

fn game() -> Result<(Simulation, Protocol<Input>), Box<dyn Error>> {
    let mut sim = Simulation::new();
    sim.register_component::<Miner>("miner", Uses::REPLICATED)?;
    Ok((sim, Protocol::new("gold rush 1", act).server_message::<Won>("won")))
}

// The server.

fn login(world: &mut World, login: &Login) -> Result<Entity, String> {
    let name = login.credentials();
    if !(1..=12).contains(&name.len()) || !name.chars().all(char::is_alphanumeric) {
        return Err("a name has 1 to 12 letters and digits".into());
    }
    Ok(login.returning().unwrap_or_else(|| {
        let start = WorldPos::from_meters(world.iter_component::<Miner>().count() as f64 * 2.0, 1.0, 0.5);
        let body = (PhysicsBody::kinematic(PhysicsShape::capsule(0.5, 0.35)), CharacterController::default());
        world.spawn((start, body, StreamingRange(32.0), Miner { name: name.into(), nuggets: 0 })).id()
    }))
}

fn count_nuggets(
    mut dug: MessageReader<VoxelChangedEvent>,
    mut miners: Query<&mut Miner>,
    mut news: MessageWriter<ToClients<Won>>,
) {
    for (player, event) in dug.read().filter_map(|event| Some((Entity::from_bits(event.cause?), event))) {
        let Ok(mut miner) = miners.get_mut(player) else { continue };
        miner.nuggets += event.changes().count() as u32;
        if miner.nuggets == TO_WIN {
            news.write(ToClients::all(Won(player)));
        }
    }
}

fn host() -> Result<(Simulation, Server<Input>), Box<dyn Error>> {
    let (mut sim, protocol) = game()?;
    sim.edit(VoxelEdit::fill(VoxelPos::new(-16, -2, -16), VoxelPos::new(15, -1, 15), DIRT));
    (0..16).for_each(|n| sim.edit(VoxelEdit::set(VoxelPos::new(n % 4 * 6 - 9, -1, n / 4 * 6 - 9), GOLD)));
    sim.add_systems(Stage::AfterPhysics, count_nuggets);
    let socket = Udp::bind(([127, 0, 0, 1], 0).into())?;
    let server = Server::new(&mut sim, &protocol, socket, &Identity::generate(), ServerSettings::default(), login)?;
    Ok((sim, server))
}

// The client.

struct Seat {
    sim: Simulation,
    client: Client<Input>,
    news: MessageCursor<FromServer<Won>>,
}

impl Seat {
    fn join(invitation: Invitation, name: &str) -> Result<Self, Box<dyn Error>> {
        let ((mut sim, protocol), socket) = (game()?, Udp::towards(invitation.address())?);
        let (invitation, settings) = (invitation.with_credentials(name), ClientSettings::default());
        let client = Client::new(&mut sim, &protocol, socket, &invitation, settings, Instant::now())?;
        Ok(Self { news: sim.world_mut().message_cursor(), sim, client })
    }

    /// One frame. Tells whether the game goes on.
    fn play(&mut self) -> Result<bool, Disconnect> {
        let player = self.client.player();
        let input = |world: &World| player.and_then(|player| seek_gold(world, player)).unwrap_or_default();
        self.client.update(&mut self.sim, Instant::now(), input);
        if let Status::Disconnected(why) = self.client.status() {
            return Err(why);
        }
        let Some(FromServer(Won(winner))) = self.news.read(self.sim.world()).next() else { return Ok(true) };
        let miner = |entity: Option<Entity>| self.sim.world().get::<Miner>(entity?);
        if let Some((own, winner)) = miner(player).zip(miner(Some(*winner))) {
            println!("{} has {} nuggets, and hears that {} won", own.name, own.nuggets, winner.name);
        }
        self.client.disconnect(Instant::now());
        Ok(false)
    }
}

/// Where a real game reads the keys.
fn seek_gold(world: &World, player: Entity) -> Option<Input> {
    let at = *world.get::<WorldPos>(player)?;
    let way_to = |cell: VoxelPos| cell.center() - at;
    let floor = (-16..16).flat_map(|x| (-16..16).map(move |z| VoxelPos::new(x, -1, z)));
    let gold = floor.filter(|cell| voxel_at(world, *cell) == GOLD);
    let nearest = gold.min_by(|a, b| way_to(*a).length().total_cmp(&way_to(*b).length()))?;
    Some(Input { walk: way_to(nearest).with_y(0.0), dig: Some(nearest) })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (mut server, mut seats) = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] => {
            let (sim, server) = host()?;
            let seats = vec![Seat::join(server.invitation(), "host")?, Seat::join(server.invitation(), "guest")?];
            (Some((sim, server)), seats)
        }
        ["serve"] => (Some(host().inspect(|(_, server)| println!("{}", server.invitation()))?), Vec::new()),
        ["join", invitation, name] => (None, vec![Seat::join(invitation.parse()?, name)?]),
        _ => return Err("give no arguments, `serve`, or `join INVITATION NAME`".into()),
    };
    let (serves_for_ever, mut due) = (seats.is_empty(), Instant::now());
    while serves_for_ever || !seats.is_empty() {
        server.iter_mut().for_each(|(sim, server)| server.tick(sim, Instant::now()));
        for place in (0..seats.len()).rev() {
            if !seats[place].play()? {
                seats.remove(place);
            }
        }
        due += TICK;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
    }
    Ok(())
}

//! The demo's server: a scene, with a character for whoever has the invitation.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, anyhow};
use esker_net::socket::Udp;
use esker_net::{Cause, FromClient, Identity, Invitation, Login, PlayerEvent, Server, ServerSettings, ToClients};
use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

use super::game::{Check, Hashes, Input, protocol};
use crate::scene::{Land, Scene, SceneOptions};

/// For how many ticks a player waits for a client that has dropped.
const GRACE: u64 = 3600;
/// The fewest ticks between two answers to one player's checks.
const CHECK_EVERY: u64 = 15;
/// A player who falls this many metres below the map starts again.
const LONGEST_FALL: f64 = 48.0;
/// Players pass through each other, so any number can start in one place.
const PLAYERS: CollisionGroups = CollisionGroups::new(1 << 1, !(1 << 1));

/// A character that belongs to a client.
#[derive(Component, Clone, Serialize, Deserialize)]
pub(super) struct Guest {
    home: WorldPos,
    /// The tick since which it has had no client.
    alone_since: Option<u64>,
    next_check: u64,
}

/// Where players start.
pub(super) enum Start {
    /// On this terrain, at the x that the login asks for.
    Endless(NoiseTerrain),
    At(VoxelPos),
}

/// A scene, and the server that shares it.
pub struct Host {
    /// It has no bodies until they are dropped.
    pub scene: Scene,
    server: Server<Input>,
    password: String,
}

impl Host {
    /// Loads the map or starts the endless terrain, and listens.
    ///
    /// # Errors
    /// If the map cannot be loaded, or the address cannot be had.
    pub fn new(listen: SocketAddr, map: Option<&Path>, seed: u64, bodies: Option<u32>) -> anyhow::Result<Self> {
        let (socket, (mut scene, start)) = (bind(listen)?, set_the_scene(map, seed, bodies)?);
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| anyhow!("cannot make a password: {error}"))?;
        let password = format!("{:032x}", u128::from_le_bytes(secret));
        let expected = password.clone();
        let login = move |world: &mut World, login: &Login| admit(world, login, &expected, &start);
        let server = Server::new(&mut scene.sim, &protocol(), socket, &Identity::generate(), settings(), login)?;
        add_rules(&mut scene.sim);
        Ok(Self { scene, server, password })
    }

    /// What a client needs. A server on every address of its machine is named by the loopback one.
    pub fn invitation(&self) -> Invitation {
        let invitation = self.server.invitation().with_credentials(&self.password);
        let mut address = invitation.address();
        if address.ip().is_unspecified() {
            tracing::warn!("for players on other machines, put this machine's address in their copy of the invitation");
            address.set_ip(if address.is_ipv4() {
                IpAddr::from(Ipv4Addr::LOCALHOST)
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        invitation.with_address(address)
    }

    /// Runs one tick.
    pub fn tick(&mut self, now: Instant) {
        self.server.tick(&mut self.scene.sim, now);
    }

    /// Tells the clients, and gives the world as they left it.
    pub fn close(self, now: Instant) -> Simulation {
        self.server.close(now);
        self.scene.sim
    }
}

pub(super) fn bind(listen: SocketAddr) -> anyhow::Result<Udp> {
    Udp::bind(listen).with_context(|| format!("cannot listen on {listen}"))
}

pub(super) fn settings() -> ServerSettings {
    ServerSettings::default().with_max_clients(1024)
}

/// The map or the endless terrain, with no bodies yet.
pub(super) fn set_the_scene(map: Option<&Path>, seed: u64, bodies: Option<u32>) -> anyhow::Result<(Scene, Start)> {
    let (land, usual_bodies) = match map {
        Some(path) => {
            let data = MapData::from_file(path, &MapLimits::default())?;
            let bodies = if data.chunks().is_empty() { 0 } else { 100 };
            (Land::Map { path: path.into(), data }, bodies)
        }
        None => (Land::Endless { players: 1, spread: 0, speed: 0.0 }, 100),
    };
    let options = SceneOptions { land, bodies: bodies.unwrap_or(usual_bodies), seed, ..SceneOptions::default() };
    let mut scene = Scene::without_bodies(options)?;
    let start = prepare(&mut scene, seed);
    Ok((scene, start))
}

pub(super) fn add_rules(sim: &mut Simulation) {
    sim.add_systems(Stage::BeforePhysics, (follow_clients, catch_the_fallen))
        .add_systems(Stage::AfterPhysics, answer_checks);
}

/// Finds where players start, and leaves no actor standing there.
fn prepare(scene: &mut Scene, seed: u64) -> Start {
    let top = scene.ground().random_top(&scene.sim, &mut fastrand::Rng::with_seed(seed));
    let world = scene.sim.world_mut();
    let actor = world.iter_component::<Player>().next().map(|(actor, _)| actor);
    let spawn = actor.and_then(|actor| world.get::<WorldPos>(actor)?.voxel());
    // On endless terrain it stays as an anchor, which keeps the ground under the dropped bodies.
    actor
        .into_iter()
        .for_each(|actor| _ = world.entity_mut(actor).remove::<(Player, PhysicsBody, CharacterController)>());
    let mut streaming = world.resource_mut::<Streaming>();
    streaming.set_in_step(false);
    match streaming.is_active() {
        true => Start::Endless(NoiseTerrain::new(seed)),
        false => Start::At(spawn.or(top.and_then(|top| top.checked_offset(IVec3::Y))).unwrap_or_default()),
    }
}

/// The credentials are the password, and maybe the x to start at.
pub(super) fn admit(world: &mut World, login: &Login, password: &str, start: &Start) -> Result<Entity, String> {
    let (given, x) = login.credentials().split_once(' ').unwrap_or((login.credentials(), "0"));
    if given != password {
        return Err("the invitation is not this server's".into());
    }
    if let Some(player) = login.returning() {
        return Ok(player);
    }
    let x =
        x.parse().ok().filter(|x: &i64| x.unsigned_abs() <= 1 << 62).ok_or("the start is not a place in the world")?;
    let feet = match start {
        Start::Endless(terrain) => VoxelPos::new(x, terrain.surface_height(x, 0), 0),
        Start::At(feet) => *feet,
    };
    let (home, radius) = (feet.center().offset_by(DVec3::Y * 0.42), 0.35);
    let body = PhysicsBody::kinematic(PhysicsShape::capsule(ACTOR_HEIGHT / 2.0 - radius, radius));
    let guest = Guest { home, alone_since: None, next_check: 0 };
    Ok(world.spawn((home, body, CharacterController::default(), PLAYERS, Player, NeverSave, guest)).id())
}

fn follow_clients(
    mut commands: Commands,
    mut events: MessageReader<PlayerEvent>,
    mut guests: Query<(Entity, &mut Guest)>,
    tick: Res<TickCount>,
) {
    for event in events.read() {
        let (player, alone_since) = match event {
            PlayerEvent::Joined { player, .. } => {
                tracing::info!("{player} joined");
                (*player, None)
            }
            PlayerEvent::Left { player, why, .. } => {
                tracing::info!("{player} is gone: {why}");
                if why.cause == Cause::Left {
                    commands.entity(*player).despawn();
                }
                (*player, Some(tick.get()))
            }
            _ => continue,
        };
        guests.get_mut(player).into_iter().for_each(|(_, mut guest)| guest.alone_since = alone_since);
    }
    let abandoned =
        guests.iter().filter(|(_, guest)| guest.alone_since.is_some_and(|since| tick.get() > since + GRACE));
    abandoned.for_each(|(player, _)| commands.entity(player).despawn());
}

/// Sends home whoever fell off the map, and lifts whoever starts where something has been built.
fn catch_the_fallen(mut guests: Query<(&Guest, &mut WorldPos, &mut CharacterState)>, map: Res<ActiveMap>) {
    for (guest, mut position, mut state) in &mut guests {
        let floor = || map.data().and_then(MapData::bounds).map_or(guest.home, |(min, _)| min.corner());
        let falls_for_ever = || floor().offset_from(*position).is_some_and(|up| up.y > LONGEST_FALL);
        if map.data().is_some() && state.vertical_speed < -10.0 && falls_for_ever() {
            (*position, *state) = (guest.home, CharacterState::default());
        } else if state.crushed {
            *position = position.offset_by(DVec3::Y);
        }
    }
}

fn answer_checks(
    mut checks: MessageReader<FromClient<Check>>,
    mut answers: MessageWriter<ToClients<Hashes>>,
    mut guests: Query<(&mut Guest, &WorldPos)>,
    (terrain, streaming, tick): (Terrain, Res<Streaming>, Res<TickCount>),
) {
    // A range, the margin in which chunks are let go, and a chunk's diagonal.
    let farthest = f64::from(StreamingRange::default().0) + 48.0 + 56.0;
    for FromClient { player, message: Check(coords), .. } in checks.read() {
        let Some((mut guest, at)) = guests.get_mut(*player).ok().filter(|(guest, _)| guest.next_check <= tick.get())
        else {
            continue;
        };
        guest.next_check = tick.get() + CHECK_EVERY;
        let hash = |coord: ChunkCoord| {
            let near = coord.corner().offset_from(*at).is_some_and(|offset| offset.length() <= farthest);
            (near && !streaming.is_pending(coord))
                .then(|| terrain.chunk(coord).cloned().unwrap_or_default().content_hash())
        };
        answers.write(ToClients::one(*player, Hashes(coords.iter().map(|coord| (*coord, hash(*coord))).collect())));
    }
}

//! Damages real traffic before it is encrypted, so that every decoder meets bad bytes in the state that it runs in.
//!
//! No side may panic, and a client on a clean link must not notice. `ESKER_FUZZ` sets how many connections are damaged.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use esker_physics::prelude::*;
use esker_physics::registry::Uses;
use esker_physics::volumes::{Collapse, DebrisLimits, VoxelVolume};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::quic::Link;
use crate::socket::{Network, Socket};
use crate::wire::cut::Footprint;
use crate::wire::datagrams::{Head, Inputs};
use crate::wire::frames::{Greeting, Hello, Letter, News, VolumeNews};
use crate::wire::packed::Packed;
use crate::wire::value::Unnamed;
use crate::wire::voxels::Voxels;
use crate::wire::{self, motion};
use crate::*;

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

#[derive(Component, Resource, Clone, Default, Serialize, Deserialize)]
struct Tag(String, Option<Entity>, WorldPos);

type Input = (Vec3, Option<VoxelPos>);

fn connections() -> u64 {
    std::env::var("ESKER_FUZZ").map_or(300, |number| number.parse().unwrap())
}

fn damage(bytes: &mut Vec<u8>, dice: &mut Rng) {
    for _ in 0..dice.usize(1..3) {
        let place = dice.usize(..=bytes.len());
        match (dice.u32(..6), bytes.get_mut(place)) {
            (0 | 1, Some(byte)) => *byte ^= 1 << dice.u32(..8),
            (2, Some(byte)) => *byte = dice.u8(..),
            (3, _) => bytes.truncate(place),
            // A number as large as its type holds.
            (4, Some(_)) => {
                _ = bytes.splice(place..=place, std::iter::repeat_n(0xff, [2, 4, 9, 18][dice.usize(..4)]).chain([1]))
            }
            _ => bytes.insert(place, dice.u8(..)),
        }
    }
}

fn protocol() -> Protocol<Input> {
    let act = |(walk, dig): &Input, control: &mut Control| {
        control.controller.walk = walk.normalize_or_zero();
        dig.filter(|cell| cell.y == 5).into_iter().for_each(|cell| control.edit(VoxelEdit::set(cell, Voxel::AIR)));
    };
    Protocol::new("fuzz", act).client_message::<Tag>("tag").server_message::<Tag>("tag")
}

fn simulation() -> Simulation {
    let mut sim = Simulation::new();
    sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
    sim.register_component::<Tag>("tag", Uses::REPLICATED).unwrap();
    sim.register_resource::<Tag>("tag", Uses::REPLICATED).unwrap();
    sim
}

struct Lab {
    sim: Simulation,
    server: Server<Input>,
    network: Network,
    now: Instant,
    props: Vec<Entity>,
    /// The first is never damaged.
    clients: Vec<(Simulation, Client<Input>)>,
}

impl Lab {
    fn new() -> Self {
        let (mut sim, network) = (simulation(), Network::default());
        sim.edit(VoxelEdit::fill(VoxelPos::new(0, 0, 0), VoxelPos::new(31, 0, 31), Voxel(1)));
        sim.world_mut().insert_resource(Collapse::default());
        sim.world_mut().insert_resource(DebrisLimits::default().with_max_pieces(3));
        let mut dice = Rng::with_seed(1);
        // It is too large to come at once.
        sim.world_mut().spawn(VoxelVolume::from_fn(0.1, UVec3::new(96, 4, 32), |_| Voxel(dice.u16(1..4))));
        let login = |world: &mut World, _: &Login| {
            let body = (PhysicsBody::kinematic(PhysicsShape::sphere(0.4)), CharacterController::default(), Sensor);
            Ok(world.spawn((WorldPos::from_meters(16.0, 1.5, 16.0), body, StreamingRange(0.0))).id())
        };
        let server = Server::new(
            &mut sim,
            &protocol(),
            network.socket(),
            &Identity::generate(),
            ServerSettings::default(),
            login,
        );
        let mut lab =
            Self { sim, server: server.unwrap(), network, now: Instant::now(), props: Vec::new(), clients: Vec::new() };
        lab.connect();
        lab
    }

    fn connect(&mut self) -> &mut Link {
        let (mut sim, invitation) = (simulation(), self.server.invitation());
        let client =
            Client::new(&mut sim, &protocol(), self.network.socket(), &invitation, ClientSettings::default(), self.now);
        self.clients.push((sim, client.unwrap()));
        self.clients.last_mut().unwrap().1.link()
    }

    /// One tick, in which there is something of every kind to send.
    fn tick(&mut self) {
        let (tick, cell) = (self.sim.tick_count(), VoxelPos::new(self.sim.tick_count() as i64 % 32, 5, 3));
        let tag = Tag("text ".repeat(tick as usize % 40), self.props.last().copied(), cell.center());
        self.sim.edit(VoxelEdit::set(cell, Voxel(tick as u16 % 5)));
        match tick % 16 {
            0 => self.sim.edit(VoxelEdit::fill(VoxelPos::new(28, 1, 28), VoxelPos::new(28, 4, 28), Voxel(2))),
            8 => self.sim.edit(VoxelEdit::set(VoxelPos::new(28, 1, 28), Voxel::AIR)),
            _ => {}
        }
        let world = self.sim.world_mut();
        if let Some(&plank) = self.props.first().filter(|_| tick % 4 == 1) {
            world.resource_mut::<VoxelEdits>().push_to(plank, VoxelEdit::set(VoxelPos::new(2, 0, 0), Voxel::AIR));
        }
        if tick % 4 == 0 {
            let shape = if tick % 8 == 0 { PhysicsShape::Voxels } else { PhysicsShape::cuboid(0.2, 0.3, 0.4) };
            let body = (PhysicsBody::dynamic(shape), VoxelVolume::from_fn(0.1, UVec3::new(6, 1, 1), |_| Voxel(3)));
            self.props.push(
                world.spawn((cell.center(), body, Velocity { linear: Vec3::X, angular: Vec3::ONE }, tag.clone())).id(),
            );
            self.props.drain(..self.props.len().saturating_sub(4)).for_each(|prop| _ = world.despawn(prop));
            world.write_message(ToClients::all(tag.clone()));
            world.insert_resource(tag);
        }
        self.now += TICK;
        self.server.tick(&mut self.sim, self.now);
        for (sim, client) in &mut self.clients {
            sim.world_mut().write_message(ToServer(Tag("hello".into(), client.player(), WorldPos::ZERO)));
            client.update(sim, self.now, |_| (Vec3::X * (tick % 8) as f32 - Vec3::X * 3.5, Some(cell)));
        }
    }

    /// Runs until the last client is dropped, or for so many ticks, and then takes it away.
    fn outcome(&mut self, ticks: usize, mut each: impl FnMut(&mut Self)) -> Option<Disconnect> {
        let why = (0..ticks).find_map(|_| {
            each(self);
            self.tick();
            self.clients[1].1.link().ended().cloned()
        });
        self.clients.pop().unwrap().1.disconnect(self.now);
        self.tick();
        let players = Vec::from_iter(self.server.players());
        let anchors = Vec::from_iter(self.sim.world().iter_component::<Anchor>().map(|(entity, _)| entity));
        anchors.into_iter().filter(|it| !players.contains(it)).for_each(|it| _ = self.sim.world_mut().despawn(it));
        why
    }

    fn started() -> Self {
        let mut lab = Self::new();
        (0..30).for_each(|_| lab.tick());
        lab
    }
}

#[test]
fn damaged_traffic_in_either_direction_ends_only_its_own_connection() {
    let (mut lab, damaged, mut dropped) = (Lab::started(), Arc::new(AtomicUsize::new(0)), 0);
    for seed in 0..connections() {
        let (mut dice, count, odds) = (Rng::with_seed(seed), damaged.clone(), [3, 10, 30][seed as usize / 2 % 3]);
        let mut tamper = Some(Box::new(move |bytes: &mut Vec<u8>| {
            if dice.u32(..odds) == 0 {
                damage(bytes, &mut dice);
                count.fetch_add(1, Ordering::Relaxed);
            }
        }) as Box<dyn FnMut(&mut Vec<u8>) + Send>);
        lab.connect();
        let why = lab.outcome(45, |lab| {
            let address = lab.clients[1].1.address();
            let link = if seed % 2 == 0 { Some(lab.clients[1].1.link()) } else { lab.server.link_to(address) };
            link.filter(|_| tamper.is_some()).into_iter().for_each(|link| link.tamper = tamper.take());
        });
        dropped += u64::from(why.is_some());
        assert_eq!(lab.clients[0].1.status(), Status::Playing, "seed {seed}");
    }
    assert!(dropped > connections() / 2 && damaged.load(Ordering::Relaxed) as u64 > dropped);
    lab.tick();
    assert!(lab.sim.audit().is_clean());
}

#[test]
fn no_decoder_panics_on_damaged_bytes() {
    let ground = NoiseTerrain::new(1).generate(ChunkCoord::new(0, 0, 0));
    let mut edited = ground.clone();
    (0..32).for_each(|x| _ = edited.set(UVec3::new(x, x, 3), Voxel(x as u16)));
    let value = Unnamed::new(&Tag("text".into(), Some(Entity::PLACEHOLDER), WorldPos::ZERO)).unwrap().named(|_| None);
    let source = |_| Some(edited.clone());
    let piece = VoxelVolume::from_fn(1.0, UVec3::splat(5), |_| Voxel(1));
    let cut = Footprint::of(&piece, VoxelPos::new(30, 0, 0)).unwrap().cut(source).unwrap();
    let mut dug = edited.clone();
    (0..32).for_each(|x| _ = dug.set(UVec3::new(x, x, 3), Voxel::AIR));
    let samples = [
        wire::encode(&News::Chunk(ChunkCoord::default(), Voxels::between(&edited, &dug).unwrap())),
        wire::encode(&News::Volume(0, VolumeNews::Cut(1.0, None, cut))),
        wire::encode(&News::Chunk(ChunkCoord::default(), Voxels::whole(&ground))),
        wire::encode(&News::Chunk(ChunkCoord::default(), Voxels::Whole(Packed::Plain(ground.to_bytes().into())))),
        wire::encode(&News::Chunk(ChunkCoord::default(), Voxels::between(&ground, &edited).unwrap())),
        wire::encode(&News::Message(Letter { kind: 0, value })),
        wire::encode(&Hello {
            game: "fuzz".into(),
            types: vec!["a".into()],
            credentials: "b".into(),
            ticket: Some(1),
            roaming: Default::default(),
        }),
        b"esker-invitation 127.0.0.1:1 sha256:0000000000000000000000000000000000000000000000000000000000000000 word"
            .into(),
        vec![1; 64],
    ];
    let (mut dice, mut read) = (Rng::with_seed(1), 0);
    for sample in samples.iter().cycle().take(connections() as usize * 100) {
        let mut bytes = sample.clone();
        damage(&mut bytes, &mut dice);
        _ = (
            wire::decode::<Hello>("", &bytes),
            wire::decode::<Greeting>("", &bytes),
            wire::decode::<Inputs>("", &bytes),
        );
        _ = String::from_utf8_lossy(&bytes).parse::<Invitation>();
        if let Ok((Head { motion: Some(head), .. }, bits)) = wire::decode_head("", &bytes) {
            _ = motion::read(head, bits, |_, _, step| {
                Ok(_ = motion::Pose::at(head.origin).after(step).near(head.origin))
            });
        }
        read += usize::from(match wire::decode("", &bytes) {
            Ok(News::Chunk(_, voxels)) => voxels.apply(Some(&ground)).is_ok(),
            Ok(News::Volume(_, VolumeNews::Cut(size, _, cut))) => cut.apply(size, source).is_ok(),
            Ok(News::Message(Letter { value, .. })) => value.read::<Tag>(value.entities(|_| None)).is_ok(),
            _ => false,
        });
    }
    assert!(read > connections() as usize, "only {read} got past every check");
}

#[test]
fn what_no_honest_client_sends_is_refused_by_name() {
    let mut lab = Lab::started();
    let mut refusal = |act: &dyn Fn(&mut Link)| {
        lab.connect();
        (0..30).for_each(|_| lab.tick());
        lab.outcome(200, |lab| act(lab.clients[1].1.link())).expect("the client is dropped").to_string()
    };
    let datagram = |inputs| {
        wire::encode(&Inputs { acks: Default::default(), read: 0, unapplied: 0, stamp: 0, newest: 9, lag: 0, inputs })
    };
    let text = |length: usize| Unnamed::new(&"x".repeat(length)).unwrap().named(|_| None);
    assert!(
        refusal(&|link| (0..20).for_each(|_| link.send_datagram(datagram(Vec::new())))).contains("at 240 a second")
    );
    assert!(refusal(&|link| link.send_datagram(datagram(vec![None; 9]))).contains("more than 6 inputs"));
    assert!(refusal(&|link| link.send_datagram(datagram(vec![Some(text(300))]))).contains("more than 256 bytes"));
    assert!(refusal(&|link| link.write(&Letter { kind: 7, value: text(1) })).contains("a message has no type"));
    assert!(refusal(&|link| link.write(&Letter { kind: 0, value: text(1) })).contains("a message \"tag\""));
}

#[test]
fn another_version_is_refused_by_name_and_a_login_that_never_comes_times_out() {
    let mut lab = Lab::started();
    let logins: [(&[u8], &str); 2] =
        [(&[2, 99, 0], "the server has protocol version 2, and the client 99"), (&[], "no login came")];
    for (bytes, detail) in logins {
        lab.connect().replace_unsent(bytes);
        lab.clients[1].1.wait_for_ever(lab.now);
        // An ack-eliciting packet now and then keeps QUIC's own timer from running out.
        let why = lab.outcome(700, |lab| lab.clients[1].1.link().send_datagram(vec![0]));
        assert_eq!(why.unwrap().detail, detail);
    }
}

#[test]
fn a_value_is_not_inflated_past_its_limit_or_nested_without_end() {
    let bomb = Packed::new(vec![0; 8 << 20]);
    assert!(wire::encode(&bomb).len() < 100_000 && bomb.unpack(1 << 20).unwrap_err().cause == Cause::OverLimit);

    #[derive(Debug, Deserialize)]
    struct Nest(#[allow(dead_code, reason = "only reading it matters")] Vec<Nest>);
    let deep: wire::value::Value = wire::decode("", &wire::encode(&(Vec::<u8>::new(), vec![0x91u8; 16_000]))).unwrap();
    assert!(deep.read::<Nest>(Vec::new()).unwrap_err().contains("depth"));
}

#[test]
fn noise_on_the_socket_disturbs_nobody() {
    let mut lab = Lab::started();
    let (mut socket, mut dice) = (lab.network.socket(), Rng::with_seed(1));
    for _ in 0..60 {
        for to in [lab.server.invitation().address(), lab.clients[0].1.address()].repeat(20) {
            let mut packet = Vec::from_iter((0..dice.usize(..1400)).map(|_| dice.u8(..)));
            // Half start as the first packet of a QUIC connection does.
            packet.splice(..0, [0xc0, 0, 0, 0, 1, 8].into_iter().take(6 * dice.usize(..2)));
            socket.send(lab.now, to, &packet);
        }
        lab.tick();
    }
    assert_eq!((lab.clients[0].1.status(), lab.server.players().count()), (Status::Playing, 1));
}

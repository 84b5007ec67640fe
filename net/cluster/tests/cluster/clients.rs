//! Clients that follow their players from node to node, on a network in memory.

use std::collections::BTreeMap;

use esker_cluster::memory::{Faults, Memory};
use esker_net::socket::{Conditions, Network};
use esker_net::{Cause, Client, ClientSettings, Invitation, PlayerEvent, Status};

use crate::game::*;

const TICK: Duration = Duration::from_nanos(1_000_000_000 / 60);

/// A client that walks, and times the stops in its walk.
pub struct Guest {
    pub sim: Simulation,
    pub client: Client<Vec3>,
    pub wish: Vec3,
    /// The player and its position in the last update.
    last: Option<(Entity, WorldPos)>,
    walked_at: Instant,
    has_moved: bool,
    /// From the last step before each move to another node until the first step after it.
    pub stops: Vec<(Instant, Instant)>,
}

impl Guest {
    pub fn new(
        socket: impl esker_net::socket::Socket,
        invitation: &Invitation,
        settings: ClientSettings,
        now: Instant,
    ) -> Self {
        let mut sim = bare();
        let client = Client::new(&mut sim, &protocol(), socket, invitation, settings, now).unwrap();
        Self { sim, client, wish: Vec3::ZERO, last: None, walked_at: now, has_moved: false, stops: Vec::new() }
    }

    pub fn update(&mut self, now: Instant) {
        self.client.update(&mut self.sim, now, |_| self.wish);
        self.has_moved |= self.client.status() == Status::Moving;
        let seen = self.client.player().and_then(|player| Some((player, *self.sim.world().get::<WorldPos>(player)?)));
        if let (Some((before, from)), Some((player, to))) = (std::mem::replace(&mut self.last, seen), seen)
            && before == player
            && (to.x - from.x).abs() > 5
            && self.client.status() == Status::Playing
        {
            self.stops.extend(std::mem::take(&mut self.has_moved).then_some((self.walked_at, now)));
            self.walked_at = now;
        }
    }

    /// Whether it plays, and has taken a step since its last move.
    #[cfg(all(feature = "etcd", unix))]
    pub fn has_arrived(&self) -> bool {
        self.client.status() == Status::Playing && !self.has_moved
    }

    pub fn x(&self) -> f64 {
        self.last.map_or(f64::NAN, |(_, position)| position.to_meters().x)
    }

    pub fn id(&self) -> Option<StableId> {
        self.sim.world().get(self.client.player()?).copied()
    }
}

struct Host {
    sim: Simulation,
    node: Node<Vec3>,
    line: memory::Line,
    events: MessageCursor<PlayerEvent>,
}

struct Town {
    memory: Memory,
    network: Network,
    now: Instant,
    hosts: BTreeMap<usize, Host>,
    guests: Vec<Guest>,
    /// Why each client left, as the games heard it.
    departures: Vec<Cause>,
}

impl Town {
    fn new(nodes: usize) -> Self {
        let (network, hosts, guests, departures) = Default::default();
        let mut town = Self { memory: Memory::new(0), network, now: Instant::now(), hosts, guests, departures };
        (0..nodes).for_each(|number| town.open(number));
        town.run(1.0);
        town
    }

    fn open(&mut self, number: usize) {
        let (mut sim, line, settings) = (simulation(), self.memory.line(), NodeSettings::new(&format!("n{number}")));
        let node = Node::join(&mut sim, &protocol(), self.network.socket(), &line.stores(), settings, login).unwrap();
        line.set_faults(Faults::default().with_delay(Duration::from_millis(4)));
        let events = sim.world_mut().message_cursor();
        self.hosts.insert(number, Host { sim, node, line, events });
    }

    fn invite_with(&mut self, credentials: &str, link: Conditions, settings: ClientSettings) {
        let invitation = self.hosts.values().next().unwrap().node.invitation().with_credentials(credentials);
        self.guests.push(Guest::new(link.impair(self.network.socket()), &invitation, settings, self.now));
    }

    fn invite(&mut self, places: &[f64]) {
        places.iter().for_each(|x| self.invite_with(&x.to_string(), Conditions::default(), ClientSettings::default()));
        self.until(3.0, |town| town.guests.iter().all(|guest| guest.client.status() == Status::Playing));
        self.run(1.0);
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds * 60.0).ceil() as usize {
            self.now += TICK;
            self.memory.advance(TICK);
            for Host { sim, node, events, .. } in self.hosts.values_mut() {
                node.tick(sim, self.now);
                let left = |event: &PlayerEvent| {
                    if let PlayerEvent::Left { why, .. } = event { Some(why.cause) } else { None }
                };
                self.departures.extend(events.read(sim.world()).filter_map(left));
            }
            self.hosts.retain(|_, host| *host.node.member().activity() != Activity::Drained);
            self.guests.iter_mut().for_each(|guest| guest.update(self.now));
        }
    }

    #[track_caller]
    fn until(&mut self, seconds: f64, is_done: impl Fn(&Self) -> bool) {
        let start = self.now;
        while !is_done(self) {
            let states = || Vec::from_iter(self.guests.iter().map(|guest| (guest.client.status(), guest.x())));
            assert!((self.now - start).as_secs_f64() < seconds, "it has not happened in {seconds} s: {:?}", states());
            self.run(0.01);
        }
    }

    fn host_of(&self, guest: usize) -> usize {
        let address = self.guests[guest].client.server();
        *self.hosts.iter().find(|(_, host)| host.node.invitation().address() == address).unwrap().0
    }

    fn host(&mut self, number: usize) -> &mut Host {
        self.hosts.get_mut(&number).unwrap()
    }

    fn players(&self) -> usize {
        self.hosts.values().map(|host| host.sim.world().iter_component::<Purse>().count()).sum()
    }

    fn why(&self, guest: usize) -> String {
        if let Status::Disconnected(why) = self.guests[guest].client.status() { why.to_string() } else { String::new() }
    }
}

#[test]
fn one_invitation_admits_to_the_whole_world() {
    let mut town = Town::new(3);
    town.invite(&[0.0, 5000.0, 10_000.0]);
    let mut hosts = [0, 1, 2].map(|guest| town.host_of(guest));
    town.invite(&[10_010.0]);
    assert_eq!((town.host_of(3), town.players()), (hosts[2], 4));
    hosts.sort_unstable();
    assert_eq!(hosts, [0, 1, 2]);
    let status = status(&town.memory.stores()).unwrap();
    assert_eq!(status.nodes.iter().map(|node| node.players).sum::<u32>(), 4);
    assert!(status.nodes.iter().all(|node| !node.regions.is_empty() && !node.longest_tick.is_zero()), "{status:?}");
    town.invite_with("nowhere", Conditions::default(), ClientSettings::default());
    town.run(0.5);
    assert_eq!((town.why(4), &town.departures[..]), ("the login was refused: that is no place".into(), &[][..]));
}

#[test]
fn a_client_follows_its_player_to_a_meeting_within_half_a_second_and_keeps_its_chunks() {
    let mut town = Town::new(2);
    town.invite(&[900.0, 0.0, 10.0]);
    assert_ne!(town.host_of(0), town.host_of(1));
    let (id, start) = (town.guests[0].id(), town.host_of(0));
    let mut unloads = town.guests[0].sim.world_mut().message_cursor::<ChunkUnloadedEvent>();
    town.guests[0].wish = Vec3::NEG_X * 30.0;
    town.until(30.0, |town| town.guests[0].client.status() == Status::Moving);
    let here = town.guests[0].last.unwrap().1;
    unloads.read(town.guests[0].sim.world()).count();
    town.until(1.0, |town| !town.guests[0].stops.is_empty());
    let (from, to) = town.guests[0].stops[0];
    println!("the player stood still for {:?} of virtual time", to - from);
    assert!(to - from < Duration::from_millis(500), "{:?}", to - from);
    let is_near = |event: &&ChunkUnloadedEvent| event.coord.corner().offset_from(here).unwrap().length() < 64.0;
    assert_eq!(unloads.read(town.guests[0].sim.world()).filter(is_near).count(), 0);
    town.until(30.0, |town| town.guests[0].x() < 20.0);
    assert!(town.host_of(0) != start && town.host_of(0) == town.host_of(1) && town.guests[0].id() == id);
    assert!(town.guests[0].sim.world().entity_with_id(town.guests[1].id().unwrap()).is_some(), "they see each other");
    assert_eq!((town.players(), &town.departures[..]), (3, &[][..]));
}

#[test]
fn after_a_drain_a_client_is_sent_no_chunk_that_it_has() {
    let mut town = Town::new(2);
    town.invite(&[16.0]);
    let (host, mut rng) = (town.host_of(0), fastrand::Rng::with_seed(0));
    let noise = ChunkVoxelData::from_fn(|cell| if cell.y < 8 { Voxel(rng.u16(1..200)) } else { ROCK });
    town.host(host).sim.world_mut().resource_mut::<VoxelEdits>().insert_chunk(ChunkCoord::new(0, -1, 3), noise.clone());
    let before = town.guests[0].client.stats().traffic.received;
    town.run(2.0);
    let loaded = town.guests[0].client.stats().traffic.received;
    town.host(host).node.member_mut().drain();
    town.run(2.0);
    let moved = town.guests[0].client.stats().traffic.received;
    assert!(town.hosts.len() == 1 && town.guests[0].client.status() == Status::Playing);
    assert!(moved - loaded < (loaded - before) * 2 / 3, "{before}, {loaded}, {moved}");
    assert!(chunk_at(town.guests[0].sim.world(), ChunkCoord::new(0, -1, 3)) == Some(&noise));
    let cell = VoxelPos::new(3, -1, 100);
    town.host(1 - host).sim.edit(VoxelEdit::set(cell, Voxel(7)));
    town.until(1.0, |town| town.guests[0].sim.voxel(cell) == Voxel(7));
}

#[test]
fn the_clients_of_a_dead_or_cut_off_node_come_back_to_its_last_checkpoint() {
    for is_dead in [true, false] {
        let mut town = Town::new(3);
        let bad = Conditions::default().with_latency(Duration::from_millis(40)).with_loss(0.05);
        town.invite_with("20", bad, ClientSettings::default());
        town.invite(&[0.0]);
        town.run(5.0);
        let (host, ids, cell) = (town.host_of(0), [0, 1].map(|it| town.guests[it].id()), VoxelPos::new(5, -1, 110));
        town.guests.iter_mut().for_each(|guest| guest.wish = Vec3::X);
        town.host(host).node.member_mut().request_checkpoint();
        town.run(0.3);
        town.host(host).sim.edit(VoxelEdit::set(cell, Voxel(7)));
        town.until(1.0, |town| town.guests.iter().all(|guest| guest.sim.voxel(cell) == Voxel(7)));
        match is_dead {
            true => drop(town.hosts.remove(&host)),
            false => town.host(host).line.set_faults(Faults::default().with_etcd_cut(true)),
        }
        town.until(6.5, |town| town.guests.iter().all(|guest| !guest.stops.is_empty()));
        town.until(2.0, |town| town.guests.iter().all(|guest| guest.sim.voxel(cell) == ROCK));
        assert!(town.host_of(0) != host && [0, 1].map(|it| town.guests[it].id()) == ids);
        town.hosts.values().for_each(|host| host.line.set_faults(Faults::default()));
        town.run(1.0);
        assert_eq!(town.players(), 2);
    }
}

#[test]
fn a_client_keeps_no_chunk_that_its_new_node_does_not_load() {
    let mut town = Town::new(2);
    town.invite(&[0.0, 4.0, 8.0, 12.0, 16.0, 20.0, 24.0, 28.0].map(|x| x + 1024.0 * x));
    town.guests.iter_mut().for_each(|guest| guest.wish = Vec3::X * 10.0);
    town.run(4.0);
    town.guests.iter_mut().for_each(|guest| guest.wish = Vec3::ZERO);
    town.run(1.0);
    town.host(0).node.member_mut().drain();
    town.run(8.0);
    let server = town.hosts[&1].sim.world().resource::<Streaming>();
    for guest in &town.guests {
        let held = guest.sim.world().resource::<ChunkIndex>();
        let unknown = Vec::from_iter(held.iter().map(|(coord, _)| coord).filter(|coord| server.is_pending(*coord)));
        assert!(!held.is_empty() && unknown.is_empty(), "{unknown:?}");
    }
}

#[test]
fn clients_find_the_last_node_when_the_others_die_together() {
    for survivor in 0..3 {
        let mut town = Town::new(3);
        town.invite(&[0.0, 1e4, 2e4, 3e4, 4e4, 5e4]);
        town.hosts.retain(|number, _| *number == survivor);
        town.until(12.0, |town| town.hosts[&survivor].node.server().players().count() == 6);
    }
}

#[test]
fn clients_wait_out_an_outage_of_etcd_and_give_up_when_their_patience_ends() {
    let mut town = Town::new(2);
    town.invite_with("5000", Conditions::default(), ClientSettings::default().with_patience(Duration::from_secs(3)));
    town.invite(&[0.0]);
    town.guests[1].wish = Vec3::X;
    town.memory.set_etcd_down(true);
    town.run(15.0);
    assert!(town.guests[1].client.status() == Status::Moving && !town.why(0).is_empty());
    town.memory.set_etcd_down(false);
    town.until(3.0, |town| !town.guests[1].stops.is_empty());
    town.run(20.0);
    assert_eq!((town.players(), &town.departures[..]), (2, &[Cause::TimedOut][..]), "the game hears once of the one");
}

#[test]
fn a_ticket_gives_a_player_back_until_it_is_revoked_and_cannot_be_forged() {
    let mut town = Town::new(2);
    town.invite(&[0.0, 5000.0]);
    let guest = usize::from(town.host_of(0) == 0);
    let (id, ticket) = (town.guests[guest].id(), town.guests[guest].client.ticket().unwrap().to_vec());
    let come_back = |town: &mut Town, ticket: &[u8]| {
        town.invite_with("nowhere", Conditions::default(), ClientSettings::default().with_ticket(ticket.into()));
        town.run(1.0);
    };
    come_back(&mut town, &ticket);
    assert_eq!((town.guests[2].id(), town.why(guest)), (id, "the player logged in again".into()));

    let mut forged = ticket.clone();
    forged[1] ^= 1;
    come_back(&mut town, &forged);
    assert_eq!(town.why(3), "the login was refused: its ticket was not issued by this cluster");

    let (now, Host { sim, node, .. }) = (town.now, town.host(1));
    let player = sim.world().entity_with_id(id.unwrap()).unwrap();
    node.kick(sim, player, "cheating", now);
    come_back(&mut town, &ticket);
    assert_eq!(
        [2, 4].map(|it| town.why(it)),
        ["the game dropped the player: cheating", "the login was refused: that is no place"]
    );
    assert_eq!(town.players(), 2);
}

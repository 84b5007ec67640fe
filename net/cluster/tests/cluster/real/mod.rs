//! Nodes and etcd as real processes on loopback. `.ci/cluster` runs these, and `ESKER_FAULTS` lengthens the first.

mod etcd;
mod node;
mod security;

use std::collections::BTreeMap;

use esker_net::socket::Udp;
use esker_net::{ClientSettings, Invitation, Status};
use tempfile::TempDir;

use self::etcd::{Etcd, Process};
use self::node::{SPACING, TICK};
use crate::clients::Guest;
use crate::game::*;

const PLAYERS: usize = 12;

struct Field {
    nodes: BTreeMap<u64, Process>,
    started: u64,
    guests: Vec<Guest>,
    ids: Vec<Option<StableId>>,
    /// How far each walks to either side of its start.
    stride: f64,
    etcd: Etcd,
    folder: TempDir,
}

impl Field {
    /// Three nodes, and players that walk to and fro.
    fn new(members: usize, stride: f64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (etcd, (nodes, started, guests, ids)) =
            (Etcd::start(folder.path(), members, "http", &[]), Default::default());
        let mut field = Self { nodes, started, guests, ids, stride, etcd, folder };
        (0..3).for_each(|_| field.start_node());
        field.until(60.0, |field| (0..3).all(|node| field.invitation(node).is_some()));
        field.run(1.0);
        for number in 0..PLAYERS {
            let invitation = field.invitation(0).unwrap().with_credentials(&(number as f64 * SPACING).to_string());
            let socket = Udp::towards(invitation.address()).unwrap();
            field.guests.push(Guest::new(socket, &invitation, ClientSettings::default(), Instant::now()));
            field.guests[number].wish = Vec3::X * if number % 2 == 0 { 25.0 } else { -25.0 };
        }
        field.until(30.0, |field| field.guests.iter().all(|guest| guest.id().is_some()));
        field.ids = field.guests.iter().map(Guest::id).collect();
        field.run(6.0);
        field
    }

    fn start_node(&mut self) {
        self.nodes.insert(self.started, node::spawn(self.folder.path(), &self.etcd.urls, self.started));
        self.started += 1;
    }

    fn log(&self, node: u64) -> String {
        std::fs::read_to_string(self.folder.path().join(format!("{node}.log"))).unwrap_or_default()
    }

    /// Once it has been running.
    fn invitation(&self, node: u64) -> Option<Invitation> {
        self.log(node).lines().find_map(|line| line.strip_prefix("is ")?.strip_suffix(" Running")?.parse().ok())
    }

    fn guests_of(&self, node: u64) -> Vec<usize> {
        let address = self.invitation(node).map(|invitation| invitation.address());
        let is_there = |guest: &Guest| Some(guest.client.server()) == address && guest.has_arrived();
        (0..PLAYERS).filter(|guest| is_there(&self.guests[*guest])).collect()
    }

    fn run(&mut self, seconds: f64) {
        let start = Instant::now();
        while start.elapsed().as_secs_f64() < seconds {
            let frame = Instant::now();
            for (number, guest) in self.guests.iter_mut().enumerate() {
                guest.update(Instant::now());
                assert!(!matches!(guest.client.status(), Status::Disconnected(_)), "{:?}", guest.client.status());
                let strayed = guest.x() - number as f64 * SPACING;
                if strayed.abs() > self.stride {
                    guest.wish.x = guest.wish.x.abs().copysign(-strayed as f32);
                }
            }
            std::thread::sleep(TICK.saturating_sub(frame.elapsed()));
        }
    }

    #[track_caller]
    fn until(&mut self, seconds: f64, mut is_done: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        while !is_done(self) {
            let states =
                || Vec::from_iter(self.guests.iter().map(|it| (it.client.status(), it.client.server(), it.x())));
            assert!(start.elapsed().as_secs_f64() < seconds, "it has not happened in {seconds} s: {:?}", states());
            self.run(0.1);
        }
    }

    /// Waits until these players have been to another node and walk again. Gives how long the last of them took.
    fn recovery(&mut self, guests: &[usize], since: Instant) -> Duration {
        let back = |guest: &Guest| guest.stops.iter().map(|(_, to)| *to).find(|to| *to > since);
        self.until(40.0, |field| guests.iter().all(|guest| back(&field.guests[*guest]).is_some()));
        guests.iter().filter_map(|guest| back(&self.guests[*guest])).max().map_or(Duration::ZERO, |last| last - since)
    }

    fn drain(&mut self, node: u64) {
        drop(self.nodes.get_mut(&node).unwrap().0.stdin.take());
        self.until(40.0, |field| {
            field.nodes.get_mut(&node).unwrap().0.try_wait().unwrap().is_some_and(|status| status.success())
        });
        self.nodes.remove(&node);
    }

    /// Drains every node, and counts every entity and every edit. Gives how many deeds were lost.
    fn audit(mut self) -> usize {
        self.until(20.0, |field| field.guests.iter().all(|guest| guest.client.status() == Status::Playing));
        assert_eq!(
            Vec::from_iter(self.guests.drain(..).map(|guest| guest.id())),
            self.ids,
            "each has the player that it had"
        );
        Vec::from_iter(self.nodes.keys().copied()).into_iter().for_each(|node| self.drain(node));
        let mut deeds = BTreeMap::new();
        for line in String::from_iter((0..self.started).map(|node| self.log(node))).lines() {
            let numbers = Vec::from_iter(line.split(' ').skip(1).map_while(|word| word.parse::<i64>().ok()));
            match numbers[..] {
                [serial, x, y, z] => {
                    _ = deeds.insert(serial, (Deed { serial: serial as u64, cell: VoxelPos::new(x, y, z) }, false))
                }
                [serial] => deeds.get_mut(&serial).unwrap().1 = true,
                _ => {}
            }
        }
        let (deeds, stores) = (Vec::from_iter(deeds.into_values()), node::connect(self.folder.path(), &self.etcd.urls));
        let ((world, lost), confirmed) = (audit(&stores, &deeds), deeds.iter().filter(|deed| deed.1).count());
        assert!(world.world().iter_component::<Purse>().count() == PLAYERS && confirmed > deeds.len() / 2);
        println!("{} deeds, {confirmed} confirmed, {lost} unconfirmed ones lost, none doubled", deeds.len());
        lost
    }
}

fn summarise(what: &str, mut times: Vec<Duration>) {
    times.sort_unstable();
    println!(
        "{what}: {} times, median {:.3?}, longest {:.3?}",
        times.len(),
        times[times.len() / 2],
        times[times.len() - 1]
    );
}

#[test]
#[ignore = "needs etcd: .ci/cluster runs it"]
fn kills_and_pauses_double_nothing_and_lose_nothing_that_was_confirmed() {
    let count = std::env::var("ESKER_FAULTS").map_or(2, |count| count.parse().unwrap());
    let (mut field, mut rng, mut times) = (Field::new(1, 450.0), fastrand::Rng::with_seed(1), [Vec::new(), Vec::new()]);
    for is_kill in (0..count).flat_map(|_| [true, false]) {
        field.run(1.0 + rng.f64() * 4.0);
        let victim = rng
            .choice(Vec::from_iter(field.nodes.keys().copied().filter(|it| !field.guests_of(*it).is_empty())))
            .unwrap();
        let (guests, start, fences) =
            (field.guests_of(victim), Instant::now(), field.log(victim).matches("Fenced").count());
        if is_kill {
            field.nodes.remove(&victim);
            field.start_node();
        } else {
            field.nodes[&victim].signal("STOP");
        }
        times[usize::from(is_kill)].push(field.recovery(&guests, start));
        if !is_kill {
            field.run(7.0 - start.elapsed().as_secs_f64());
            field.nodes[&victim].signal("CONT");
            field.until(20.0, |field| field.log(victim).matches("Fenced").count() > fences);
        }
    }
    ["moving again after a pause", "moving again after a kill"]
        .into_iter()
        .zip(times)
        .for_each(|(what, times)| summarise(what, times));
    field.audit();
}

#[test]
#[ignore = "needs etcd: .ci/cluster runs it"]
fn the_death_of_etcds_leader_drops_no_player() {
    let mut field = Field::new(3, 50.0);
    let (leader, start) = (field.etcd.leader().unwrap(), Instant::now());
    field.etcd.members.remove(leader);
    field.run(12.0);
    let stops =
        field.guests.iter().flat_map(|guest| &guest.stops).filter(|(_, to)| *to > start).map(|(from, to)| *to - *from);
    let stopped = (0..3).filter(|node| field.log(*node).contains("Stopped")).count();
    println!(
        "{stopped} nodes stopped, and the longest that a player stood still was {:.3?}",
        stops.max().unwrap_or_default()
    );
    assert_eq!(field.audit(), 0);
}

#[test]
#[ignore = "needs etcd: .ci/cluster runs it"]
fn meetings_and_a_rolling_upgrade_hand_players_over_with_nothing_lost() {
    let mut field = Field::new(1, 450.0);
    for node in 0..3 {
        field.start_node();
        field.until(60.0, |field| field.invitation(node + 3).is_some());
        field.run(6.0);
        field.drain(node);
    }
    field.run(2.0);
    let stops = Vec::from_iter(field.guests.iter().flat_map(|guest| &guest.stops).map(|(from, to)| *to - *from));
    assert!(stops.len() >= PLAYERS);
    summarise("standing still in a hand-over", stops);
    assert_eq!(field.audit(), 0);
}

//! One bot: it wanders and digs, then stands still and compares its chunks with the server's.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use esker_net::socket::Conditions;
use esker_net::{Client, ClientStats, Disconnect, FromServer, Invitation, Status, ToServer};
use esker_physics::prelude::*;
use fastrand::Rng;

use super::game::{Check, Hashes, Input, connect};

/// Ticks between the holes that it leaves behind.
const DIG_EVERY: u64 = 20;
/// How long it waits for the last edits before it checks, and between checks.
const PAUSE: Duration = Duration::from_millis(500);
/// How long it goes on checking.
const PATIENCE: Duration = Duration::from_secs(30);
/// A chunk is wrong if it differs this often. Once may be an edit that is on its way.
const TRIES: u32 = 5;
/// So many coordinates fit in a message.
const PER_CHECK: usize = 500;

/// What became of one bot.
#[derive(Default)]
pub(super) struct Outcome {
    pub joined: bool,
    pub ended: Option<Disconnect>,
    pub stats: ClientStats,
    /// The servers that it has played on.
    pub nodes: BTreeSet<SocketAddr>,
    /// The longest that it has taken to get from one to the next.
    pub longest_move: Duration,
    /// The time that the statistics cover.
    pub connected: Duration,
    pub chunks_right: u64,
    pub chunks_wrong: u64,
    pub chunks_unanswered: u64,
}

pub(super) struct Bot {
    sim: Simulation,
    client: Client<Input>,
    hashes: MessageCursor<FromServer<Hashes>>,
    heading: f32,
    rng: Rng,
    started: Instant,
    /// When it stops walking, once it has joined.
    stops: Option<Instant>,
    /// The chunks that have yet to be settled, with how often each has differed.
    unchecked: Option<BTreeMap<ChunkCoord, u32>>,
    next_check: Instant,
    /// When it last had a node to play on.
    played_at: Instant,
    outcome: Outcome,
}

impl Bot {
    pub fn new(invitation: &Invitation, link: Conditions, now: Instant) -> anyhow::Result<Self> {
        let ((mut sim, client), mut rng) = (connect(invitation, link, now)?, Rng::with_seed(link.seed));
        let (hashes, heading) = (sim.world_mut().message_cursor(), rng.f32() * std::f32::consts::TAU);
        let (stops, unchecked, outcome) = Default::default();
        Ok(Self {
            sim,
            client,
            hashes,
            heading,
            rng,
            started: now,
            stops,
            unchecked,
            next_check: now,
            played_at: now,
            outcome,
        })
    }

    pub fn simulation(&self) -> &Simulation {
        &self.sim
    }

    /// It walks for `duration` from when it joins. Gives the outcome when it is done.
    pub fn update(&mut self, duration: Duration, now: Instant) -> Option<Outcome> {
        let Self { sim, client, heading, rng, .. } = self;
        let walker = client.player().filter(|_| self.stops.is_some_and(|stops| now < stops));
        client.update(sim, now, |world| {
            walker.and_then(|walker| wander(world, walker, heading, rng)).unwrap_or_default()
        });
        let done = match client.status() {
            Status::Disconnected(why) => {
                self.outcome.ended = Some(why);
                true
            }
            Status::Playing => {
                (self.outcome.joined, self.played_at) = (true, now);
                self.outcome.nodes.insert(client.server());
                let stops = *self.stops.get_or_insert(now + duration);
                now > stops + 2 * PAUSE && (self.check(now) || now > stops + PATIENCE)
            }
            Status::Moving => {
                self.outcome.longest_move = self.outcome.longest_move.max(now - self.played_at);
                false
            }
            _ => false,
        };
        done.then(|| {
            let chunks_unanswered = self.unchecked.as_ref().map_or(0, BTreeMap::len) as u64;
            let (stats, connected) = (self.client.stats(), now - self.started);
            self.client.disconnect(now);
            Outcome { stats, connected, chunks_unanswered, ..std::mem::take(&mut self.outcome) }
        })
    }

    /// Lets the last packets leave a delayed link.
    pub fn linger(&mut self, now: Instant) {
        self.client.update(&mut self.sim, now, |_| Input::default());
    }

    /// Tells whether every chunk that the bot held when it began to check has been settled.
    fn check(&mut self, now: Instant) -> bool {
        let world = self.sim.world_mut();
        if self.unchecked.is_none() && world.resource::<ChunkIndex>().is_empty() {
            return false;
        }
        let unchecked = self
            .unchecked
            .get_or_insert_with(|| world.resource::<ChunkIndex>().iter().map(|(coord, _)| (coord, 0)).collect());
        for (coord, theirs) in self.hashes.read(world).flat_map(|answer| &answer.0.0) {
            let Some(tries) = unchecked.remove(coord) else { continue };
            match chunk_at(world, *coord).map(ChunkVoxelData::content_hash) {
                // It has been told to forget the chunk since it asked.
                None => {}
                ours if ours == *theirs => self.outcome.chunks_right += 1,
                _ if tries + 1 == TRIES => self.outcome.chunks_wrong += 1,
                _ => _ = unchecked.insert(*coord, tries + 1),
            }
        }
        if now >= self.next_check && !unchecked.is_empty() {
            world.write_message(ToServer(Check(unchecked.keys().copied().take(PER_CHECK).collect())));
            self.next_check = now + PAUSE.max(2 * self.client.stats().traffic.round_trip);
        }
        unchecked.is_empty()
    }
}

/// Turns a little, digs behind itself now and then, and digs through what blocks it.
fn wander(world: &World, player: Entity, heading: &mut f32, rng: &mut Rng) -> Option<Input> {
    let (at, state) = (*world.get::<WorldPos>(player)?, world.get::<CharacterState>(player)?);
    *heading += (rng.f32() - 0.5) * 0.06 + if state.blocked { 0.05 } else { 0.0 };
    let way = Vec3::new(heading.cos(), 0.0, heading.sin());
    let solid = |ahead: f32, up: f32| {
        at.offset_by((way * ahead + Vec3::Y * up).into()).voxel().filter(|cell| voxel_at(world, *cell).is_solid())
    };
    let dig = match world.resource::<TickCount>().get() % DIG_EVERY {
        0 if state.grounded => solid(-2.0, -1.4).or(solid(-2.0, -2.4)),
        _ if state.blocked => solid(0.9, 0.6).or(solid(0.9, 1.6)),
        _ => None,
    };
    Some(Input { set: dig.map(|cell| (cell, Voxel::AIR)), ..Input::walking(way) })
}

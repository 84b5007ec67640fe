//! A simulation as one node of a cluster, with no clients.

mod atlas;
mod checkpoint;
mod dispatch;
mod groups;
mod holdings;
mod session;

use std::fmt;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use esker_physics::prelude::*;
use esker_physics::registry::StableId;

use self::session::{Session, Turn};
use crate::error::{ClusterError, Result};
use crate::events::ClusterEvent;
use crate::protocol::lease::Lease;
use crate::protocol::ledger::Ledger;
use crate::protocol::records::{CARDS, Card, Peer, Report, decode};
use crate::protocol::world::{WorldRecord, read_commons};
use crate::region::Region;
use crate::settings::NodeSettings;
use crate::site::{self, Site};
use crate::stores::{Io, Range, Stores, Task};
use crate::ticket::Signer;

/// Each session numbers its NPCs in a block of 2²⁰.
const NPC_BITS: u32 = 20;
/// The ticks that a report of their times covers.
const TIMED_TICKS: usize = 300;

/// What a node is doing. Its simulation ticks only while it is `Running`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Activity {
    /// It has yet to get its first lease.
    Joining,
    /// It simulates its regions.
    Running,
    /// It cannot keep its regions safe, for this reason. It goes on by itself when it can.
    Stopped(ClusterError),
    /// It has been drained, and waits for that to be durable.
    Leaving,
    /// It has left the cluster, and the process may end. Nothing was lost, unless a [`ClusterEvent::Reset`] came first.
    Drained,
}

/// Where a client finds its player.
pub(crate) enum Whereabouts {
    Pending,
    /// On this node, and in a checkpoint.
    Here(Entity),
    At(SocketAddr),
    Nowhere,
}

type Opening = Task<Box<Result<(Lease, Ledger)>>>;

enum Life {
    Opening(Opening),
    Open(Box<Session>),
    Over,
}

/// Makes a [`Simulation`] one node of a cluster. [`Node`](crate::Node) adds a server for clients to it.
///
/// Call [`tick`](Self::tick) in place of `Simulation::tick`, always with the simulation that joined.
pub struct Member {
    io: Io,
    world: WorldRecord,
    settings: NodeSettings,
    site: Site,
    life: Life,
    activity: Activity,
    is_founder: bool,
    /// The time of the first update, and what the clock showed then.
    epoch: Option<(Instant, Duration)>,
    first_npc: u64,
    report: Report,
    tick_times: Vec<Duration>,
    departures: Vec<(Entity, Option<SocketAddr>)>,
}

impl Member {
    /// Joins the cluster in `stores`, and blocks for a few seconds at most while it checks that it fits.
    ///
    /// Register the saved types, set the source and request the map first. `game` is a name that changes whenever a
    /// saved type's fields do. If the cluster has no world yet, what the simulation has becomes its world. Either way,
    /// all that a save would hold then leaves the simulation, and comes back as the node gets regions.
    ///
    /// # Errors
    /// If a store cannot be reached, or the cluster has another world or a node of this name. The simulation then still
    /// has its entities and terrain.
    pub fn join(sim: &mut Simulation, stores: &Stores, game: &str, settings: NodeSettings) -> Result<Self> {
        settings.check()?;
        let (io, kind) = (Io::new(stores), site::prepare(sim, game)?);
        let (world, is_founder) = match io.block_on(WorldRecord::read(&io))? {
            Some(world) => (world, false),
            None => {
                sim.sync();
                io.block_on(WorldRecord::found(&io, kind.clone(), Site::genesis(sim)?))?
            }
        };
        let io = io.within(world.id);
        let commons = io.block_on(async {
            world.check(&io, &kind).await?;
            wait_for_name(&io, &settings).await?;
            read_commons(&io).await
        })?;
        let mut site = Site::new(sim);
        site.clear(sim);
        site.adopt_resources(sim, &commons)?;
        Ok(Self {
            life: Life::Opening(open(&io, world.id, &settings)),
            first_npc: sim.world().resource::<NpcIdCounter>().issued(),
            io,
            world,
            settings,
            site,
            activity: Activity::Joining,
            is_founder,
            epoch: None,
            report: Report::default(),
            tick_times: Vec::new(),
            departures: Vec::new(),
        })
    }

    /// [`update`](Self::update), and one tick of the simulation if the node is running.
    pub fn tick(&mut self, sim: &mut Simulation, now: Instant) -> &Activity {
        let start = Instant::now();
        if *self.update(sim, now) == Activity::Running {
            sim.tick();
            self.note_tick(start.elapsed());
        }
        &self.activity
    }

    /// What comes before a tick: takes in what the stores have answered, moves regions in and out, and starts a checkpoint
    /// if one is due. It never waits. Tick the simulation afterwards only if it gives [`Activity::Running`].
    pub fn update(&mut self, sim: &mut Simulation, now: Instant) -> &Activity {
        let (start, then) = *self.epoch.get_or_insert((now, self.io.now()));
        self.io.set_time(then + now.saturating_duration_since(start));
        self.departures.clear();
        self.report.tick = sim.tick_count();
        let activity = self.live(sim);
        if std::mem::discriminant(&activity) != std::mem::discriminant(&self.activity) {
            let name = &self.settings.name;
            match &activity {
                Activity::Stopped(why) => {
                    tracing::warn!("the node {name} has stopped, and will go on when it can: {why}")
                }
                Activity::Running => tracing::info!("the node {name} is running"),
                Activity::Drained => tracing::info!("the node {name} has been drained"),
                Activity::Joining | Activity::Leaving => {}
            }
        }
        self.activity = activity;
        &self.activity
    }

    fn live(&mut self, sim: &mut Simulation) -> Activity {
        if let Life::Opening(opening) = &mut self.life
            && !self.report.draining
            && let Some(opened) = opening.poll()
        {
            let (lease, ledger) = match *opened {
                Ok(opened) => opened,
                Err(why) => {
                    self.life = Life::Opening(open(&self.io, self.world.id, &self.settings));
                    return Activity::Stopped(why);
                }
            };
            site::number_npcs_from(sim.world_mut(), self.first_npc + (ledger.revision().cast_unsigned() << NPC_BITS));
            self.life = Life::Open(Box::new(Session::new(&self.io, lease, ledger, &self.settings)));
        }
        let session = match &mut self.life {
            Life::Open(session) => session,
            Life::Opening(_) if !self.report.draining => {
                return self.io.failure().map_or_else(|| self.activity.clone(), Activity::Stopped);
            }
            _ => {
                self.life = Life::Over;
                return Activity::Drained;
            }
        };
        let Self { site, settings, departures, .. } = self;
        match session.update(&mut Turn { sim, site, settings, report: self.report, departures }) {
            Ok(Activity::Drained) => {
                self.life = Life::Over;
                Activity::Drained
            }
            Ok(activity) => activity,
            Err(why) => {
                tracing::warn!(
                    "the node {} drops its regions, which resume from their last checkpoint: {why}",
                    settings.name
                );
                departures.extend(site.clear(sim).into_iter().map(|anchor| (anchor, None)));
                sim.world_mut().write_message(ClusterEvent::Reset);
                self.life = Life::Opening(open(&self.io, self.world.id, &self.settings));
                Activity::Stopped(why)
            }
        }
    }

    /// What the last update gave.
    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// Whether the cluster's world was made from this node's simulation.
    pub fn is_founder(&self) -> bool {
        self.is_founder
    }

    /// The regions that are in its simulation, in order.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.session().into_iter().flat_map(Session::regions)
    }

    /// Takes a checkpoint within 50 ms, or when the last is committed. [`ClusterEvent::Checkpointed`] confirms it.
    pub fn request_checkpoint(&mut self) {
        if let Life::Open(session) = &mut self.life {
            session.request_checkpoint();
        }
    }

    /// Starts to hand everything to the other nodes, or to the store if there are none. Go on ticking until the node is
    /// [`Activity::Drained`].
    pub fn drain(&mut self) {
        self.report.draining = true;
    }

    /// 32 bytes that nobody can guess, and that every node of this world gets for the same `purpose`.
    pub fn shared_secret(&self, purpose: &str) -> [u8; 32] {
        self.signer().derive(purpose)
    }

    fn session(&self) -> Option<&Session> {
        if let Life::Open(session) = &self.life { Some(session) } else { None }
    }

    pub(crate) fn signer(&self) -> Signer {
        Signer::new(&self.world.secret)
    }

    /// The certificate of the cluster, and its key.
    pub(crate) fn identity(&self) -> &(Vec<u8>, Vec<u8>) {
        &self.world.identity
    }

    pub(crate) fn note_tick(&mut self, time: Duration) {
        self.tick_times.push(time);
        // The first report does not wait for a whole window.
        if self.tick_times.len() == TIMED_TICKS || self.report.longest_tick.is_zero() {
            self.tick_times.sort_unstable();
            self.report.median_tick = self.tick_times[self.tick_times.len() / 2];
            self.report.longest_tick = self.tick_times.drain(..).next_back().unwrap_or_default();
        }
    }

    pub(crate) fn set_players(&mut self, players: usize) {
        self.report.players = players as u32;
    }

    /// The anchors that left in the last update, each with the node that it went to if that is known.
    pub(crate) fn departures(&self) -> &[(Entity, Option<SocketAddr>)] {
        &self.departures
    }

    /// The least loaded of the other nodes.
    pub(crate) fn others(&self) -> Vec<Peer> {
        self.session().map(Session::others).unwrap_or_default()
    }

    pub(crate) fn seek(&mut self, world: &World, id: StableId, expected: bool) -> Whereabouts {
        match &mut self.life {
            Life::Open(session) => session.seek(world, &self.site, id, expected),
            _ => Whereabouts::Pending,
        }
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Member")
            .field("name", &self.settings.name)
            .field("activity", &self.activity)
            .finish_non_exhaustive()
    }
}

fn open(io: &Io, world: u64, settings: &NodeSettings) -> Opening {
    let (io, life) = (io.clone(), settings.lease);
    let card = Card { name: settings.name.clone(), address: settings.address, ..Card::default() };
    let attempt = async move {
        io.back_off().await;
        // In an etcd that has lost its data, every region would pass for an empty one, and every blob for garbage.
        if WorldRecord::read(&io).await?.is_none_or(|found| found.id != world) {
            return Err(ClusterError::Mismatch("etcd no longer has the world that this node joined".into()));
        }
        Ledger::open(io, card, life).await
    };
    Task::start(async move { Box::new(attempt.await) })
}

/// A node that was killed and started again finds its old name there until its lease expires.
async fn wait_for_name(io: &Io, settings: &NodeSettings) -> Result<()> {
    let until = io.now() + settings.lease + Duration::from_secs(2);
    loop {
        let cards = io.insist(|| io.scan(Range::under(CARDS))).await?;
        if !cards.iter().any(|card| decode::<Card>(card).is_ok_and(|card| card.name == settings.name)) {
            return Ok(());
        } else if io.now() >= until {
            return Err(ClusterError::NameInUse(settings.name.clone()));
        }
        io.sleep(Duration::from_millis(250)).await;
    }
}

//! One life of a node. Its update reads as the list of what a node does between two ticks.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use esker_physics::prelude::*;
use esker_physics::registry::StableId;
use esker_physics::shard;
use esker_physics::voxel::internal::territory;

use super::atlas::Atlas;
use super::checkpoint::Checkpoint;
use super::dispatch::Dispatch;
use super::groups::Groups;
use super::holdings::Holdings;
use super::{Activity, Whereabouts};
use crate::error::{ClusterError, Result};
use crate::events::{ClusterEvent, Elsewhere};
use crate::protocol::janitor::Janitor;
use crate::protocol::lease::Lease;
use crate::protocol::ledger::{CLAIMS_AT_ONCE, Ledger};
use crate::protocol::look::{self, Sight};
use crate::protocol::records::{BlobId, Letter, Peer, Report, Stock};
use crate::region::Region;
use crate::settings::NodeSettings;
use crate::site::Site;
use crate::stores::{Io, Revision, Task, finish};

const SURVEY: Duration = Duration::from_millis(200);
const BID: Duration = Duration::from_secs(1);
/// How long a region is kept after it was last needed.
const LINGER: Duration = Duration::from_secs(3);
/// The least time from one checkpoint to the next when a player waits for it, and when a parcel does.
const FOR_A_PLAYER: Duration = Duration::from_millis(50);
const FOR_A_PARCEL: Duration = Duration::from_millis(500);
/// The least time between two writes that only tell of the load.
const REPORT: Duration = Duration::from_millis(250);
/// How long a drained node stays, so that its letters are read and its clients hear where to go.
const FAREWELL: Duration = Duration::from_millis(500);

/// What a write of the ledger came to.
enum Wrote {
    Claim(Vec<(Region, Stock, Revision)>, bool),
    Checkpoint,
    Report,
    End,
}

/// What an update is given.
pub(super) struct Turn<'a> {
    pub sim: &'a mut Simulation,
    pub site: &'a mut Site,
    pub settings: &'a NodeSettings,
    /// With all but the load.
    pub report: Report,
    /// It gets the anchors that leave, each with the node that it goes to if that is known.
    pub departures: &'a mut Vec<(Entity, Option<SocketAddr>)>,
}

pub(super) struct Session {
    io: Io,
    me: Peer,
    lease: Lease,
    /// A write takes it away until its outcome is known.
    ledger: Option<Ledger>,
    writing: Option<Task<(Ledger, Result<Wrote>)>>,
    /// The last report that was written, and when.
    reported: Option<(Report, Duration)>,
    next_blob: BlobId,
    next_letter: u64,
    holdings: Holdings,
    atlas: Atlas,
    has_looked: bool,
    groups: Groups,
    next_survey: Duration,
    /// Whether anything has happened that may leave a region to claim.
    may_claim: bool,
    /// When it next looks whether the commons are free.
    next_bid: Duration,
    dispatch: Dispatch,
    /// The regions that were sent parcels and whose owners are yet to hear of it, each with whether it has a new anchor.
    errands: BTreeMap<Region, bool>,
    checkpoint: Option<Checkpoint>,
    last_checkpoint: Duration,
    next_checkpoint: Duration,
    janitor: Option<Janitor>,
    is_draining: bool,
    /// Whether a checkpoint has been taken that left it nothing.
    is_empty: bool,
}

impl Session {
    pub fn new(io: &Io, lease: Lease, ledger: Ledger, settings: &NodeSettings) -> Self {
        let (session, now) = (lease.session(), io.now());
        Self {
            io: io.clone(),
            me: Peer { session, address: settings.address, load: 0, tick: 0 },
            lease,
            ledger: Some(ledger),
            writing: None,
            reported: None,
            next_blob: BlobId(session, 0),
            next_letter: 0,
            holdings: Holdings::default(),
            atlas: Atlas::default(),
            has_looked: false,
            groups: Groups::default(),
            next_survey: now,
            may_claim: true,
            next_bid: now,
            dispatch: Dispatch::new(session, now),
            errands: BTreeMap::new(),
            checkpoint: None,
            last_checkpoint: now,
            next_checkpoint: now + settings.checkpoint,
            janitor: None,
            is_draining: false,
            is_empty: false,
        }
    }

    /// It fails when the session is over, and another must be opened.
    pub fn update(&mut self, turn: &mut Turn) -> Result<Activity> {
        self.is_draining = turn.report.draining;
        match self.lease.update(&self.io).and_then(|()| self.finish_write(turn)) {
            Ok(false) => {}
            // Once it has nothing left, it does not matter how its lease ends.
            Err(error) if !self.is_empty || self.checkpoint.is_some() => return Err(error),
            _ => return Ok(Activity::Drained),
        }
        let is_uploaded = self.checkpoint.as_mut().is_none_or(Checkpoint::upload);
        let stopped = self.reason_to_stop(turn.settings, is_uploaded);
        let mail = self.receive(turn.sim);
        if stopped.is_none() {
            self.load_regions(turn);
            if self.io.now() >= self.next_survey || !mail.is_empty() {
                self.survey(turn);
            }
            self.negotiate(mail);
            self.run_errands();
            self.take_checkpoint(turn);
            self.be_janitor(turn.settings);
        }
        self.start_write(turn, stopped.is_none());
        look::send(&self.io, self.me, &mut self.next_letter, self.dispatch.take_letters());
        self.atlas.send(&self.io, self.me.session);
        Ok(match stopped {
            Some(why) => Activity::Stopped(why),
            None if self.is_empty => Activity::Leaving,
            None if self.has_looked => Activity::Running,
            None => Activity::Joining,
        })
    }

    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.holdings.regions().filter(|region| self.holdings.is_running(*region))
    }

    /// The least loaded of the other nodes.
    pub fn others(&self) -> Vec<Peer> {
        self.atlas.roster().iter().copied().filter(|peer| peer.session != self.me.session).collect()
    }

    pub fn request_checkpoint(&mut self) {
        self.hasten(FOR_A_PLAYER);
    }

    /// Where a client should go for an anchor. Ask again while it is pending. `expected` makes it look without pause.
    pub fn seek(&mut self, world: &World, site: &Site, id: StableId, expected: bool) -> Whereabouts {
        let now = self.io.now();
        if self.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.anchors.contains(&id)) {
            return Whereabouts::Pending;
        }
        match world.entity_with_id(id).filter(|entity| world.get::<Elsewhere>(*entity).is_none()) {
            Some(entity) if site.has_filed(entity) => return Whereabouts::Here(entity),
            Some(_) => {
                self.hasten(FOR_A_PLAYER);
                return Whereabouts::Pending;
            }
            None if expected => self.atlas.hurry(),
            None => {}
        }
        let Some(region) = self.atlas.anchor(id, now) else { return Whereabouts::Pending };
        let Some(region) = region else { return Whereabouts::Nowhere };
        if self.holdings.has(region) {
            if self.holdings.is_running(region) && !self.dispatch.is_visiting(region) {
                self.holdings.expect_parcels(region);
                self.dispatch.visit(region, now);
            }
            return Whereabouts::Pending;
        }
        let node = match self.atlas.region(region, now) {
            _ if self.errands.contains_key(&region) => None,
            Some(Sight::Taken(owner)) => Some(*owner),
            Some(Sight::Free(..)) => self.dispatch.promised(region).or_else(|| self.send_for(region, false)),
            Some(Sight::Orphaned(_)) | None => None,
        };
        let address = node.filter(|node| node.session != self.me.session).and_then(|node| node.address);
        address.map_or(Whereabouts::Pending, Whereabouts::At)
    }

    fn hasten(&mut self, gap: Duration) {
        self.next_checkpoint = self.next_checkpoint.min(self.last_checkpoint + gap);
    }

    fn reason_to_stop(&self, settings: &NodeSettings, is_uploaded: bool) -> Option<ClusterError> {
        let now = self.io.now();
        let is_late = self.checkpoint.as_ref().is_some_and(|checkpoint| now > checkpoint.taken_at + settings.lease);
        let otherwise = match (self.lease.is_certain(now), is_late) {
            (true, false) => return None,
            (true, true) if !is_uploaded => ClusterError::Store("a checkpoint has not been stored in time".into()),
            (true, true) => ClusterError::Etcd("a checkpoint has not been committed in time".into()),
            (false, _) => ClusterError::Etcd("the node's lease has not been renewed in time".into()),
        };
        Some(self.io.failure().unwrap_or(otherwise))
    }

    /// Tells whether the session has been closed.
    fn finish_write(&mut self, turn: &mut Turn) -> Result<bool> {
        let Some((ledger, wrote)) = finish(&mut self.writing) else { return Ok(false) };
        self.ledger = Some(ledger);
        match wrote? {
            Wrote::Claim(regions, is_won) => {
                for (region, stock, _) in regions {
                    self.atlas.forget_region(region);
                    if is_won {
                        self.holdings.add(region, stock, self.io.now());
                        self.is_empty = false;
                    }
                }
                self.may_claim = true;
            }
            Wrote::Checkpoint => self.follow_checkpoint(turn.sim),
            Wrote::Report => {}
            Wrote::End => return Ok(true),
        }
        Ok(false)
    }

    fn follow_checkpoint(&mut self, sim: &mut Simulation) {
        let Checkpoint { tick, posted, anchors, released, garbage, .. } =
            self.checkpoint.take().expect("it was committed");
        // The sweep finds any that this misses.
        garbage.iter().for_each(|blob| drop(self.io.delete_blob(&blob.name())));
        anchors.into_iter().for_each(|id| self.atlas.forget_anchor(id));
        for (region, has_newcomer) in posted {
            self.atlas.forget_region(region);
            self.holdings.expect_parcels(region);
            *self.errands.entry(region).or_default() |= has_newcomer;
        }
        released.keys().for_each(|region| self.atlas.forget_region(*region));
        self.dispatch.tell_heirs(&released);
        sim.world_mut().write_message(ClusterEvent::Checkpointed { tick });
    }

    fn receive(&mut self, sim: &mut Simulation) -> Vec<(Peer, Letter)> {
        let Some(mail) = self.atlas.receive() else { return Vec::new() };
        if !std::mem::replace(&mut self.has_looked, true) {
            shard::catch_up(sim, self.atlas.roster().iter().map(|peer| peer.tick).max().unwrap_or(0));
        }
        self.may_claim = true;
        mail
    }

    fn load_regions(&mut self, turn: &mut Turn) {
        let now = self.io.now();
        for region in self.holdings.read(&self.io).into_iter().flat_map(Region::ring) {
            self.dispatch.visit(region, now);
            self.may_claim = true;
        }
        let is_on_its_way = |region| self.checkpoint.as_ref().is_some_and(|it| it.posted.contains_key(&region));
        let is_taken = |region| self.atlas.owner(region).is_some_and(|owner| owner.session != self.me.session);
        if !self.is_draining && self.holdings.admit((turn.sim, turn.site), now, is_on_its_way, is_taken) {
            self.next_survey = now;
        }
    }

    /// Finds the groups, and what calls for an early checkpoint.
    fn survey(&mut self, turn: &mut Turn) {
        let now = self.io.now();
        self.groups = Groups::survey(turn.sim, |region| self.holdings.is_running(region));
        (self.next_survey, self.may_claim, self.me.load) = (now + SURVEY, true, self.groups.load());
        self.dispatch.expire(now);
        // A new anchor goes wherever it is placed. One that has jumped stays, unless another node has the place.
        for (anchor, region) in std::mem::take(&mut self.groups.strays) {
            if turn.site.has_filed(anchor) && self.atlas.owner(region).is_none() {
                self.dispatch.visit(region, now);
            } else {
                self.hasten(FOR_A_PLAYER);
            }
        }
        let is_needed =
            |region| region == Region::COMMONS || self.groups.at(region).is_some() || self.dispatch.is_visiting(region);
        self.holdings.touch(now, is_needed);
        let has_parcels = territory::trespassed(turn.sim.world()).any(|it| !self.holdings.has(Region::from_column(it)));
        if has_parcels || self.holdings.has_consumed() {
            self.hasten(FOR_A_PARCEL);
        }
    }

    fn negotiate(&mut self, mail: Vec<(Peer, Letter)>) {
        if self.is_draining {
            return;
        }
        let (now, me) = (self.io.now(), self.me.session);
        mail.into_iter().for_each(|letter| self.dispatch.read(letter, me, &self.groups, &mut self.holdings, now));
        if self.may_claim {
            self.dispatch.ask(me, &self.groups, &self.atlas, now);
            self.dispatch.balance(&self.groups, &self.holdings, &self.others(), now);
        }
    }

    /// Tells the owner of each region that was sent a parcel, and finds one for any that has none.
    fn run_errands(&mut self) {
        for (region, has_newcomer) in std::mem::take(&mut self.errands) {
            match (!self.holdings.has(region)).then(|| self.atlas.region(region, self.io.now())) {
                None => {}
                Some(Some(Sight::Taken(owner))) => self.dispatch.write(owner.session, Letter::Visit(vec![region])),
                Some(Some(Sight::Free(..))) => _ = self.send_for(region, has_newcomer),
                Some(_) => _ = self.errands.insert(region, has_newcomer),
            }
        }
    }

    /// Has a free region claimed: by this node, unless it is draining or `spread` asks for the least loaded.
    fn send_for(&mut self, region: Region, spread: bool) -> Option<Peer> {
        let (now, me) = (self.io.now(), (!self.is_draining).then_some(self.me));
        let node = match me.filter(|_| !spread || self.groups.at(region).is_some()) {
            Some(me) => me,
            None => self.dispatch.place(region, 1, me, &self.others(), now)?,
        };
        if node.session == self.me.session {
            self.dispatch.visit(region, now);
            self.may_claim = true;
        } else {
            self.dispatch.write(node.session, Letter::Visit(vec![region]));
        }
        Some(node)
    }

    fn take_checkpoint(&mut self, turn: &mut Turn) {
        let now = self.io.now();
        let is_due =
            if self.is_draining { !self.is_empty } else { now >= self.next_checkpoint || self.dispatch.has_orders() };
        if !is_due || self.checkpoint.is_some() || !self.has_looked {
            return;
        }
        self.survey(turn);
        if self.is_draining {
            self.dispatch.evacuate(&self.groups, &self.others(), now);
        }
        let heirs = self.dispatch.take_orders(&self.groups, now);
        let idle = self.holdings.idle(if self.is_draining { Duration::MAX } else { now.saturating_sub(LINGER) });
        let mut released = BTreeMap::from_iter(idle.map(|region| (region, None)));
        released.extend(heirs.into_iter().map(|(region, heir)| (region, Some(heir))));

        let (checkpoint, departed) =
            Checkpoint::take(&self.io, (turn.sim, turn.site), &mut self.holdings, &mut self.next_blob, released);
        let address =
            |region| checkpoint.released.get(&region).copied().flatten().or(self.atlas.owner(region))?.address;
        turn.departures.extend(departed.into_iter().map(|(anchor, region)| (anchor, address(region))));
        (self.last_checkpoint, self.next_checkpoint) = (now, now + turn.settings.checkpoint);
        // They hear again once it is committed, but can start to look now.
        self.dispatch.tell_heirs(&checkpoint.released);
        let has_released = !checkpoint.released.is_empty();
        (self.checkpoint, self.is_empty) = (Some(checkpoint), self.is_draining);
        if has_released {
            self.survey(turn);
        }
    }

    fn be_janitor(&mut self, settings: &NodeSettings) {
        if self.holdings.is_running(Region::COMMONS) {
            self.janitor.get_or_insert_with(|| Janitor::start(&self.io, self.me, settings)).update();
        } else {
            self.janitor = None;
        }
    }

    /// The free regions that it wants. It asks about the others that it wants.
    fn claims(&mut self) -> Vec<(Region, Stock, Revision)> {
        // A region with anchors starts together with those round it.
        let (now, visits) =
            (self.io.now(), Vec::from_iter(self.dispatch.visits().filter(|region| !self.holdings.has(*region))));
        for region in visits {
            if matches!(self.atlas.region(region, now), Some(Sight::Free(stock, _)) if stock.anchored) {
                region.ring().for_each(|near| self.dispatch.visit(near, now));
            }
        }
        let needed = self.groups.iter().flat_map(|group| group.needed.iter().copied());
        if now >= self.next_bid && self.atlas.owner(Region::COMMONS).is_some() {
            self.atlas.forget_region(Region::COMMONS);
            self.next_bid = now + BID;
        }
        let wanted = needed.chain(self.dispatch.visits()).chain((now >= self.next_bid).then_some(Region::COMMONS));
        let lacking = BTreeSet::from_iter(wanted.filter(|region| !self.holdings.has(*region)));
        let free = |region| match self.atlas.region(region, self.io.now()) {
            Some(Sight::Free(stock, revision)) => Some((region, stock.clone(), *revision)),
            _ => None,
        };
        let mut free = Vec::from_iter(lacking.into_iter().filter_map(free));
        free.truncate(CLAIMS_AT_ONCE);
        free
    }

    /// Starts the most urgent write, unless one is on its way.
    fn start_write(&mut self, turn: &Turn, is_running: bool) {
        let Some(mut ledger) = self.ledger.take() else { return };
        let (now, report) = (self.io.now(), Report { load: self.me.load, ..turn.report });
        ledger.set_report(report);
        let gist = |report: Report| (report.load, report.players, report.draining);
        let has_news = self.reported.is_none_or(|(last, at)| gist(last) != gist(report) && now >= at + REPORT);
        let is_over = self.is_empty && self.checkpoint.is_none() && now >= self.last_checkpoint + FAREWELL;
        let commit = self.checkpoint.as_mut().and_then(Checkpoint::take_commit);
        let may_claim = commit.is_none() && is_running && !self.is_draining && std::mem::take(&mut self.may_claim);
        let claims = if may_claim { self.claims() } else { Vec::new() };
        if commit.is_none() && claims.is_empty() && !has_news && !is_over {
            self.ledger = Some(ledger);
            return;
        }
        self.reported = Some((report, now));
        self.writing = Some(Task::start(async move {
            let wrote = match commit {
                Some(commit) => ledger.commit(commit).await.map(|()| Wrote::Checkpoint),
                None if is_over => ledger.close().await.map(|()| Wrote::End),
                None if claims.is_empty() => ledger.claim(&[]).await.map(|_| Wrote::Report),
                None => ledger.claim(&claims).await.map(|is_won| Wrote::Claim(claims, is_won)),
            };
            (ledger, wrote)
        }));
    }
}

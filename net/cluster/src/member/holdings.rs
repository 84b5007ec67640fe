//! The regions that a session owns: from their claim, through loading and running, to their release.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use esker_physics::prelude::*;

use crate::error::Result;
use crate::protocol::content::{Content, Key, Layer};
use crate::protocol::fetch::{Fetched, fetch};
use crate::protocol::records::{BlobId, Stock};
use crate::region::Region;
use crate::site::Site;
use crate::stores::{Io, Revision, Task, finish};

/// The longest that a region with anchors waits for those round it, which may hold the ships that they stand on.
const NEIGHBOURS_WAIT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(1);

/// An entry of an inbox, with the blob of its parcel if it has one.
pub(super) type InboxEntry = (String, Option<BlobId>);

struct Held {
    /// What its record in etcd says.
    claimed_with: Stock,
    /// What it has once the last checkpoint is committed.
    stock: Stock,
    /// `None` until it has been read.
    content: Option<Content>,
    is_running: bool,
    needed_at: Duration,
    inbox: Inbox,
    reading: Option<Task<Result<Fetched>>>,
    /// Nothing is read or put in before this time.
    rests_until: Duration,
    has_failed: bool,
}

#[derive(Default)]
struct Inbox {
    is_due: bool,
    read_through: Revision,
    /// What has been read, and has not been put in.
    parcels: Vec<Layer>,
    entries: Vec<InboxEntry>,
    read_at: Duration,
}

#[derive(Default)]
pub(super) struct Holdings {
    held: BTreeMap<Region, Held>,
    /// Those that are being read, or have something to put in.
    busy: BTreeSet<Region>,
    /// The entries that have been put in since the last checkpoint.
    consumed: Vec<InboxEntry>,
}

/// What a checkpoint writes of the regions.
#[derive(Default)]
pub(super) struct Written {
    pub blobs: Vec<(BlobId, Bytes)>,
    /// `None` for a region that the head need not list.
    pub listed: Vec<(Region, Option<Stock>)>,
    pub superseded: Vec<BlobId>,
    pub consumed: Vec<InboxEntry>,
}

impl Holdings {
    pub fn has(&self, region: Region) -> bool {
        self.held.contains_key(&region)
    }

    pub fn is_running(&self, region: Region) -> bool {
        self.held.get(&region).is_some_and(|held| held.is_running)
    }

    pub fn regions(&self) -> impl Iterator<Item = Region> {
        self.held.keys().copied()
    }

    pub fn has_consumed(&self) -> bool {
        !self.consumed.is_empty()
    }

    pub fn add(&mut self, region: Region, stock: Stock, now: Duration) {
        let (claimed_with, inbox) = (stock.clone(), Inbox { is_due: true, ..Inbox::default() });
        let (content, is_running, reading, rests_until, has_failed) = Default::default();
        let held =
            Held { claimed_with, stock, content, is_running, needed_at: now, inbox, reading, rests_until, has_failed };
        self.held.insert(region, held);
        self.busy.insert(region);
    }

    /// Gives what it holds.
    pub fn remove(&mut self, region: Region) -> Option<Stock> {
        self.busy.remove(&region);
        self.held.remove(&region).map(|held| held.stock)
    }

    /// Notes which regions are in use.
    pub fn touch(&mut self, now: Duration, is_needed: impl Fn(Region) -> bool) {
        self.held.iter_mut().filter(|(region, _)| is_needed(**region)).for_each(|(_, held)| held.needed_at = now);
    }

    /// Those that have not been needed since a time.
    pub fn idle(&self, since: Duration) -> impl Iterator<Item = Region> {
        self.held.iter().filter(move |(_, held)| held.needed_at < since).map(|(region, _)| *region)
    }

    /// Has a region's inbox read again, if it is held.
    pub fn expect_parcels(&mut self, region: Region) {
        if let Some(held) = self.held.get_mut(&region) {
            held.inbox.is_due = true;
            self.busy.insert(region);
        }
    }

    /// Starts and finishes reads. Gives the regions that turned out to have entities which may be anchors.
    pub fn read(&mut self, io: &Io) -> Vec<Region> {
        let mut anchored = Vec::new();
        for region in &self.busy {
            let held = self.held.get_mut(region).expect("a busy region is held");
            if held.reading.is_none() && io.now() >= held.rests_until && std::mem::take(&mut held.inbox.is_due) {
                let blobs = if held.content.is_none() { held.stock.blobs.clone() } else { Vec::new() };
                held.reading = Some(Task::start(fetch(io.clone(), *region, blobs, held.inbox.read_through)));
            }
            match finish(&mut held.reading) {
                Some(Ok(Fetched { content, parcels, entries, through })) => {
                    held.content.get_or_insert(content);
                    held.inbox.parcels.extend(parcels);
                    held.inbox.entries.extend(entries);
                    (held.inbox.read_through, held.inbox.read_at) = (through, io.now());
                    anchored.extend(held.awaits_neighbours().then_some(*region));
                }
                Some(Err(error)) => {
                    held.inbox.is_due = true;
                    held.fail(*region, &error, io.now());
                }
                None => {}
            }
        }
        anchored
    }

    /// Puts what has been read into the simulation, and tells whether there was anything.
    ///
    /// A region waits while a parcel of this node's `is_on_its_way` there, as that comes before what was done since.
    pub fn admit(
        &mut self,
        (sim, site): (&mut Simulation, &mut Site),
        now: Duration,
        is_on_its_way: impl Fn(Region) -> bool,
        is_taken: impl Fn(Region) -> bool,
    ) -> bool {
        let is_read = |held: &Held| held.content.is_some() && held.reading.is_none() && !held.inbox.is_due;
        let is_there =
            |region: Region| self.held.get(&region).map_or_else(|| is_taken(region), |it| it.is_running || is_read(it));
        let is_ready = |region: &Region| {
            let held = &self.held[region];
            let waits =
                held.awaits_neighbours() && now < held.inbox.read_at + NEIGHBOURS_WAIT && !region.ring().all(is_there);
            is_read(held) && now >= held.rests_until && !waits && !is_on_its_way(*region)
        };
        let mut any = false;
        for region in Vec::from_iter(self.busy.iter().copied().filter(is_ready)) {
            let held = self.held.get_mut(&region).expect("a busy region is held");
            let content = held.content.as_mut().expect("it has been read");
            let stored = (!held.is_running).then(|| content.whole());
            match site.admit(sim, region, stored.as_ref(), &held.inbox.parcels) {
                Ok(added) => added.into_iter().for_each(|(key, value)| content.set(key, value)),
                Err(error) => {
                    held.fail(region, &error, now);
                    continue;
                }
            }
            any |= stored.is_some() || !held.inbox.parcels.is_empty();
            (held.is_running, held.has_failed, held.inbox.parcels) = (true, false, Vec::new());
            self.consumed.append(&mut held.inbox.entries);
            self.busy.remove(&region);
        }
        any
    }

    /// Gives the item back if the region is not running.
    pub fn set(&mut self, region: Region, item: (Key, Option<Bytes>)) -> Option<(Key, Option<Bytes>)> {
        match self.held.get_mut(&region).filter(|held| held.is_running).and_then(|held| held.content.as_mut()) {
            Some(content) => content.set(item.0, item.1),
            None => return Some(item),
        }
        None
    }

    pub fn write(&mut self, next: &mut BlobId, tick: u64, anchored: &BTreeSet<Region>) -> Written {
        let mut written = Written { consumed: std::mem::take(&mut self.consumed), ..Written::default() };
        for (region, held) in self.held.iter_mut().filter(|(_, held)| held.is_running) {
            let (stock, content) = (&mut held.stock, held.content.as_mut().expect("a running region has been read"));
            if let Some((staying, layer)) = content.write(stock.blobs.len(), tick) {
                written.superseded.extend(stock.blobs.drain(staying..));
                if let Some(layer) = layer {
                    let id = next.take();
                    written.blobs.push((id, layer.seal(id)));
                    stock.blobs.push(id);
                }
            }
            stock.anchored = anchored.contains(region);
            written.listed.push((*region, (stock.anchored || *stock != held.claimed_with).then(|| stock.clone())));
        }
        written
    }
}

impl Held {
    fn awaits_neighbours(&self) -> bool {
        let mut items = self.inbox.parcels.iter().flat_map(|parcel| &parcel.items);
        !self.is_running && (self.stock.anchored || items.any(|(key, _)| matches!(key, Key::Entity(_))))
    }

    fn fail(&mut self, region: Region, error: &crate::ClusterError, now: Duration) {
        self.rests_until = now + RETRY;
        if !std::mem::replace(&mut self.has_failed, true) {
            tracing::warn!("the region {region} cannot be loaded, and will be tried again: {error}");
        }
    }
}

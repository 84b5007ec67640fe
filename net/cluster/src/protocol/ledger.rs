//! A session's fenced writes, one at a time, and what other nodes do with the head of one that has ended.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::lease::Lease;
use super::records::*;
use crate::error::{ClusterError, Result};
use crate::region::Region;
use crate::stores::{Guard, Io, MAX_OPS, Op, Range, Revision, Txn};

/// A transaction has room for so many chores, beside the head, the card and the roster.
const CHORES_AT_ONCE: usize = (MAX_OPS - 4) / 2;
/// The most regions in one claim.
pub const CLAIMS_AT_ONCE: usize = MAX_OPS - 8;
/// The most blobs that are on their way at once.
const UPLOADS_AT_ONCE: usize = 64;

/// What a checkpoint changes in etcd, once its blobs are in the store.
#[derive(Default)]
pub struct Commit {
    /// `None` takes a region out of the head.
    pub regions: Vec<(Region, Option<Stock>)>,
    pub chores: Vec<Chore>,
    /// The number of the session's next blob.
    pub settled: u64,
}

pub struct Ledger {
    io: Io,
    session: SessionId,
    card: Card,
    /// The card's.
    revision: Revision,
    roster_key: Option<String>,
    head: Head,
}

impl Ledger {
    pub async fn open(io: Io, card: Card, life: std::time::Duration) -> Result<(Lease, Self)> {
        let lease = Lease::grant(&io, life).await?;
        let (session, head) = (lease.session(), Head::default());
        let ops = vec![Op::Put(session.card(), encode(&card), Some(session.0)), put(session.head(), &head)];
        let revision = io.txn(Txn::when(Vec::new(), ops)).await?.revision;
        Ok((lease, Self { io, session, card, revision, roster_key: None, head }))
    }

    /// No other session was opened at the revision that this has at first.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// It goes out with the next write.
    pub fn set_report(&mut self, report: Report) {
        self.card.report = report;
    }

    /// Takes free regions, each given with its record's revision. Tells whether all were still as they had been seen.
    pub async fn claim(&mut self, regions: &[(Region, Stock, Revision)]) -> Result<bool> {
        let guards = regions.iter().map(|(region, _, revision)| Guard::At(region_key(*region), *revision));
        let record = |stock: &Stock| Record { owner: Some(self.session), stock: stock.clone() };
        let ops = regions.iter().map(|(region, stock, _)| put(region_key(*region), &record(stock)));
        self.write(guards.collect(), ops.collect()).await
    }

    /// The first write is the checkpoint. Any others do the chores that did not fit in it.
    pub async fn commit(&mut self, Commit { regions, chores, settled }: Commit) -> Result<()> {
        for (region, stock) in regions {
            match stock {
                Some(stock) => self.head.regions.insert(region, stock),
                None => self.head.regions.remove(&region),
            };
        }
        self.head.chores = chores;
        loop {
            let mut ops = take_chores(&mut self.head);
            ops.push(put(self.session.head(), &self.head));
            self.write(Vec::new(), ops).await?;
            if self.head.chores.is_empty() {
                // Not before, as the card may be written without the head.
                self.card.settled = settled;
                return Ok(());
            }
        }
    }

    /// Ends a session that holds nothing.
    pub async fn close(&mut self) -> Result<()> {
        self.write(Vec::new(), vec![Op::Delete(self.session.head())]).await?;
        // The lease runs out by itself if this fails.
        _ = self.io.revoke(self.session.0).await;
        Ok(())
    }

    /// Goes on until it knows whether `ops` took effect, which they have not only if one of `guards` failed.
    async fn write(&mut self, guards: Vec<Guard>, mut ops: Vec<Op>) -> Result<bool> {
        let Card { report, .. } = self.card;
        let roster_key = (!report.draining).then(|| format!("{ROSTER}{:08x}/{}", report.load, self.session));
        ops.extend(self.roster_key.clone().filter(|old| Some(old) != roster_key.as_ref()).map(Op::Delete));
        let peer = self.card.peer(self.session);
        ops.extend(roster_key.clone().map(|key| Op::Put(key, encode(&peer), Some(self.session.0))));
        loop {
            self.card.turn += 1;
            let turn = self.card.turn;
            let wrote = match self.attempt(guards.clone(), ops.clone()).await {
                Ok(shown) => shown == turn,
                Err(ClusterError::Fenced) => return Err(ClusterError::Fenced),
                Err(_) if self.settle().await? == turn => true,
                Err(_) => continue,
            };
            if wrote {
                self.roster_key = roster_key;
                return Ok(true);
            } else if !guards.is_empty() {
                return Ok(false);
            }
        }
    }

    /// A write with no reply may have happened, or may be yet to. Another one under the same guard ends that doubt, as
    /// only one of the two can pass. Gives the turn that the card then shows.
    async fn settle(&mut self) -> Result<u64> {
        self.card.turn += 1;
        loop {
            self.io.back_off().await;
            match self.attempt(Vec::new(), Vec::new()).await {
                Err(ClusterError::Etcd(_)) => {}
                shown => return shown,
            }
        }
    }

    /// Gives the turn that the card shows afterwards.
    async fn attempt(&mut self, mut guards: Vec<Guard>, mut then: Vec<Op>) -> Result<u64> {
        guards.push(Guard::At(self.session.card(), self.revision));
        then.push(Op::Put(self.session.card(), encode(&self.card), Some(self.session.0)));
        let outcome =
            self.io.txn(Txn { guards, then, otherwise: vec![Op::Read(Range::key(self.session.card()))] }).await?;
        if outcome.succeeded {
            self.revision = outcome.revision;
            return Ok(self.card.turn);
        }
        let card = outcome.found[0].first().ok_or(ClusterError::Fenced)?;
        self.revision = card.revision;
        decode::<Card>(card).map(|card| card.turn)
    }
}

fn take_chores(head: &mut Head) -> Vec<Op> {
    // etcd takes one write of a key in a transaction, so only the last is made.
    let mut last = BTreeMap::new();
    for op in head.chores.drain(..head.chores.len().min(CHORES_AT_ONCE)).flat_map(|chore| chore.ops()) {
        if let Op::Put(key, ..) | Op::Delete(key) = &op {
            last.insert(key.clone(), op);
        }
    }
    last.into_values().collect()
}

/// Puts blobs in the store, and takes each off the list once it is there.
pub async fn upload(io: &Io, blobs: &mut Vec<(BlobId, Bytes)>) -> Result<()> {
    while !blobs.is_empty() {
        let batch = blobs.split_off(blobs.len().saturating_sub(UPLOADS_AT_ONCE));
        let (puts, mut outcome) =
            (Vec::from_iter(batch.iter().map(|(id, it)| io.put_blob(&id.name(), it.clone()))), Ok(()));
        for (blob, put) in batch.into_iter().zip(puts) {
            if let Err(error) = put.await {
                blobs.push(blob);
                outcome = Err(error);
            }
        }
        outcome?;
    }
    Ok(())
}

/// Does the chores of a session that has ended, releases its regions, and deletes its head. Any number of nodes may try.
pub async fn fold(io: &Io, session: SessionId) -> Result<()> {
    while let Some(entry) = io.get(session.head()).await? {
        let mut head: Head = decode(&entry)?;
        let regions = std::mem::take(&mut head.regions).into_iter();
        head.chores.extend(regions.map(|(region, stock)| Chore::Release(region, stock)));
        let mut ops = take_chores(&mut head);
        ops.push(if head.chores.is_empty() { Op::Delete(session.head()) } else { put(session.head(), &head) });
        let guards = vec![Guard::At(session.head(), entry.revision), Guard::At(session.card(), 0)];
        if !io.txn(Txn::when(guards, ops)).await?.succeeded {
            break;
        }
    }
    Ok(())
}

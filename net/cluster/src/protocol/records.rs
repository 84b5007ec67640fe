//! The keys in etcd, and their values, which are in postcard.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use esker_physics::registry::StableId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{ClusterError, Result};
use crate::region::Region;
use crate::stores::{Entry, LeaseId, Op};

pub const CARDS: &str = "node/";
pub const HEADS: &str = "head/";
pub const REGIONS: &str = "region/";
pub const MAIL: &str = "mail/";
pub const INBOXES: &str = "inbox/";
/// Its keys start with a node's load, so the first few are the least loaded nodes.
pub const ROSTER: &str = "load/";

/// One life of a node, which lasts as long as its lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionId(pub LeaseId);

impl SessionId {
    /// The writer of a world's first blobs.
    pub const FOUNDER: Self = Self(0);

    pub fn card(self) -> String {
        format!("{CARDS}{self}")
    }

    pub fn head(self) -> String {
        format!("{HEADS}{self}")
    }

    pub fn mailbox(self) -> String {
        format!("{MAIL}{self}/")
    }

    /// Whose card or head a key is.
    pub fn in_key(key: &str) -> Option<Self> {
        LeaseId::from_str_radix(key.rsplit('/').next()?, 16).ok().map(Self)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

/// A session, and a number that it uses once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlobId(pub SessionId, pub u64);

impl BlobId {
    /// Gives this id, and becomes the next.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self(self.0, self.1 + 1))
    }

    pub fn name(self) -> String {
        format!("{}-{:016x}", self.0, self.1)
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (session, number) = name.split_once('-')?;
        Some(Self(SessionId::in_key(session)?, u64::from_str_radix(number, 16).ok()?))
    }
}

pub fn region_key(region: Region) -> String {
    format!("{REGIONS}{region}")
}

pub fn inbox(region: Region) -> String {
    format!("{INBOXES}{region}/")
}

/// The region of a record, or of an entry in an inbox.
pub fn region_in(key: &str) -> Result<Region> {
    let region = key.split('/').nth(1).and_then(Region::parse);
    region.ok_or_else(|| ClusterError::Damaged(format!("the key {key:?} names no region")))
}

/// Its value is the region that an anchor is stored in.
pub fn anchor_key(id: StableId) -> String {
    format!("anchor/{id}")
}

/// What a region holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stock {
    /// Each applies on top of the one before.
    pub blobs: Vec<BlobId>,
    /// Whether it has an anchor, and so must be running on some node.
    pub anchored: bool,
}

/// A region is free unless its owner has a head. That head may have a later stock than this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub owner: Option<SessionId>,
    pub stock: Stock,
}

/// A session's last checkpoint. It outlasts the lease, until another node has folded it into the records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    /// The regions that differ from their records, or are anchored.
    pub regions: BTreeMap<Region, Stock>,
    /// The writes that are still to be made, in order.
    pub chores: Vec<Chore>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Chore {
    /// Deletes an entry of an inbox, which the checkpoint has taken in.
    Consume(String),
    /// Says where an anchor is, or that it is no more.
    Locate(StableId, Option<Region>),
    /// Puts a parcel in a region's inbox: edits and entities that were made for it elsewhere.
    Post(Region, BlobId),
    Release(Region, Stock),
}

impl Chore {
    /// At most two.
    pub fn ops(&self) -> Vec<Op> {
        match self {
            Self::Consume(key) => vec![Op::Delete(key.clone())],
            Self::Locate(id, None) => vec![Op::Delete(anchor_key(*id))],
            Self::Locate(id, Some(region)) => vec![put(anchor_key(*id), region)],
            Self::Post(region, blob) => vec![put(inbox(*region) + &blob.name(), &Some(blob))],
            Self::Release(region, stock) if stock.blobs.is_empty() => vec![Op::Delete(region_key(*region))],
            Self::Release(region, stock) => {
                // Some node takes any region whose inbox has an entry, even one with no parcel.
                let wake = stock.anchored.then(|| put(inbox(*region) + "wake", &None::<BlobId>));
                wake.into_iter()
                    .chain([put(region_key(*region), &Record { owner: None, stock: stock.clone() })])
                    .collect()
            }
        }
    }
}

/// What a live node says of itself. Its revision guards each of the node's writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Card {
    pub name: String,
    pub address: Option<SocketAddr>,
    /// It differs in each write that the node tries, so the card tells which of them took effect.
    pub turn: u64,
    /// Each blob of this session with a lower number is in use, or never will be.
    pub settled: u64,
    pub report: Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub draining: bool,
    pub players: u32,
    /// Its anchors.
    pub load: u32,
    pub tick: u64,
    pub median_tick: Duration,
    pub longest_tick: Duration,
}

/// A node that regions and clients can be sent to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub session: SessionId,
    pub address: Option<SocketAddr>,
    pub load: u32,
    pub tick: u64,
}

impl Card {
    pub fn peer(&self, session: SessionId) -> Peer {
        Peer { session, address: self.address, load: self.report.load, tick: self.report.tick }
    }
}

/// A hint from one node to another. It may be lost or repeated, and nothing but speed depends on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Letter {
    /// Claim these if they are free, and read their inboxes.
    Visit(Vec<Region>),
    /// The sender's group of `weight` anchors, which is at `home`, needs these.
    Want { regions: Vec<Region>, home: Region, weight: u32 },
    /// Hand the sender your group at this region, which is lighter than the one that it has met.
    Come(Region),
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("the protocol's types always encode")
}

pub fn put(key: String, value: &impl Serialize) -> Op {
    Op::Put(key, encode(value), None)
}

pub fn decode<T: DeserializeOwned>(entry: &Entry) -> Result<T> {
    postcard::from_bytes(&entry.value)
        .map_err(|error| ClusterError::Damaged(format!("the key {:?}: {error}", entry.key)))
}

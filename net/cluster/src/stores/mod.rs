//! All that a cluster asks of etcd and of the object store, and the two backends that answer.

#[cfg(test)]
mod contract;
mod io;
pub mod memory;
#[cfg(feature = "etcd")]
mod real;

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
pub(crate) use io::{Io, Task, WORLD_KEY, finish};
#[cfg(feature = "etcd")]
pub use real::Endpoints;

use crate::error::{ClusterError, Result};
use crate::settings::check_name;

/// The way to a cluster's etcd and its object store. Clones share it.
///
/// `Stores::connect` reaches real ones, with the cargo feature `etcd`. [`Memory`](memory::Memory) has stand-ins.
#[derive(Clone)]
pub struct Stores {
    backend: Arc<dyn Backend>,
    cluster: String,
}

impl Stores {
    fn new(backend: impl Backend) -> Self {
        Self { backend: Arc::new(backend), cluster: "default".into() }
    }

    /// The same stores, for the cluster of this name. Several clusters can share stores, and the first name is `default`.
    ///
    /// # Errors
    /// If the name has anything but letters, digits, dots, `-` and `_`.
    pub fn named(self, cluster: &str) -> Result<Self> {
        check_name("a cluster's name", cluster).map(|()| Self { cluster: cluster.into(), ..self })
    }
}

impl fmt::Debug for Stores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stores").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

trait Backend: Send + Sync + 'static {
    /// Sends a request, and returns at once. It may take effect at any later time, whether or not a reply comes.
    fn start(&self, request: Request, reply: Slot);

    /// Lets a little time pass for a caller that may block, and tells how much.
    fn pause(&self) -> Duration;
}

/// Where a reply goes. An error is in words.
type Slot = Arc<OnceLock<Result<Reply, String>>>;

/// etcd's count of its writes. A key that does not exist has the revision 0.
pub(crate) type Revision = i64;
pub(crate) type LeaseId = i64;

/// The most guards, and the most operations in a branch, that etcd takes by default.
pub(crate) const MAX_OPS: usize = 128;

#[derive(Clone, Debug)]
pub(crate) enum Guard {
    /// The key was last written at this revision.
    At(String, Revision),
    Exists(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    /// The key goes when its lease does, if it has one.
    Put(String, Vec<u8>, Option<LeaseId>),
    Delete(String),
    DeleteAll(String),
    Read(Range),
}

/// Some keys, in order.
#[derive(Clone, Debug)]
pub(crate) struct Range {
    from: String,
    /// Every key that is read starts with this. Without it, only `from` is read.
    prefix: Option<String>,
    /// Zero is no limit.
    limit: usize,
    values: bool,
}

impl Range {
    pub fn key(key: String) -> Self {
        Self { from: key, prefix: None, limit: 0, values: true }
    }

    /// The prefix ends in `/`.
    pub fn under(prefix: &str) -> Self {
        Self { prefix: Some(prefix.into()), ..Self::key(prefix.into()) }
    }

    pub fn after(self, key: Option<&str>) -> Self {
        Self { from: key.map_or(self.from, |key| format!("{key}\0")), ..self }
    }

    pub fn first(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub fn without_values(self) -> Self {
        Self { values: false, ..self }
    }
}

/// One of the two branches happens, all at once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Txn {
    pub guards: Vec<Guard>,
    pub then: Vec<Op>,
    pub otherwise: Vec<Op>,
}

impl Txn {
    pub fn when(guards: Vec<Guard>, then: Vec<Op>) -> Self {
        Self { guards, then, otherwise: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub key: String,
    pub value: Vec<u8>,
    pub revision: Revision,
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub succeeded: bool,
    pub revision: Revision,
    /// What each read of the branch found.
    pub found: Vec<Vec<Entry>>,
}

#[derive(Clone, Debug)]
enum Request {
    Txn(Txn),
    /// A lease of so many seconds.
    Grant(u64),
    Renew(LeaseId),
    Revoke(LeaseId),
    Compact(Revision),
    PutBlob(String, Bytes),
    GetBlob(String),
    DeleteBlob(String),
    /// The names in a folder.
    ListBlobs(String),
}

#[derive(Clone, Debug)]
enum Reply {
    Txn(Outcome),
    /// `None` for one that has expired.
    Lease(Option<LeaseId>),
    Blob(Option<Bytes>),
    Names(Vec<String>),
    Done,
}

impl Request {
    fn is_for_etcd(&self) -> bool {
        matches!(self, Self::Txn(_) | Self::Grant(_) | Self::Renew(_) | Self::Revoke(_) | Self::Compact(_))
    }

    /// How long its reply is waited for. A renewal must get several tries within a lease.
    fn patience(&self) -> Duration {
        Duration::from_millis(match self {
            Self::Renew(_) => 700,
            Self::ListBlobs(_) => 300_000,
            Self::PutBlob(_, bytes) => 4_000 + bytes.len() as u64 / 1000,
            Self::GetBlob(_) => 15_000,
            _ => 2_000,
        })
    }

    fn failure(&self) -> fn(String) -> ClusterError {
        if self.is_for_etcd() { ClusterError::Etcd } else { ClusterError::Store }
    }
}

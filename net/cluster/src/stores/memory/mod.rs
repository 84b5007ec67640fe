//! Stand-ins for etcd and the object store, in one process and in virtual time, with seeded faults.
//!
//! ```
//! use std::time::Duration;
//! use esker_cluster::memory::{Faults, Memory};
//!
//! let memory = Memory::new(7);
//! let line = memory.line();
//! line.set_faults(Faults::default().with_delay(Duration::from_millis(20)).with_loss(0.01));
//! let stores = line.stores(); // For one node.
//! memory.advance(Duration::from_millis(16)); // In each tick.
//! ```

mod etcd;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use esker_physics::voxel::internal::setters;

use self::etcd::Etcd;
use super::{Backend, Op, Reply, Request, Slot, Stores};

/// One etcd and one object store. Clones are the same.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<State>>);

/// One node's connection to a [`Memory`].
#[derive(Clone, Debug)]
pub struct Line {
    memory: Memory,
    index: usize,
}

/// What happens to the requests on a [`Line`], and to their replies. By default each is answered at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Faults {
    /// Each is late by up to this much.
    pub delay: Duration,
    /// The share that are lost.
    pub loss: f32,
    /// The share that are late by up to 10 s, and so arrive after their sender has given up.
    pub stalls: f32,
    /// Whether etcd is out of reach.
    pub etcd_cut: bool,
    /// Whether the object store is.
    pub store_cut: bool,
}

impl Faults {
    setters!(delay: Duration, loss: f32, stalls: f32, etcd_cut: bool, store_cut: bool);
}

/// What has been asked over a [`Line`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Transactions that write.
    pub writes: u64,
    /// The keys that those put or delete.
    pub keys_written: u64,
    /// Transactions that only read.
    pub reads: u64,
    /// Renewals of a lease.
    pub renewals: u64,
    /// The keys and values that went to etcd and came from it.
    pub etcd_bytes: u64,
    /// Requests to the object store.
    pub blob_requests: u64,
}

/// What a [`Memory`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holdings {
    /// The keys in etcd.
    pub keys: usize,
    /// The revisions that have not been compacted.
    pub history: u64,
    /// The blobs in the store.
    pub blobs: usize,
}

enum Packet {
    Request(Request),
    Reply(Result<Reply, String>),
}

struct State {
    now: Duration,
    rng: fastrand::Rng,
    etcd: Etcd,
    etcd_down: bool,
    blobs: BTreeMap<String, Bytes>,
    lines: Vec<(Faults, Usage)>,
    /// By their arrival, and then by their order of sending. Each has its line.
    in_flight: BTreeMap<(Duration, u64), (usize, Packet, Slot)>,
    sent: u64,
}

impl Memory {
    /// Empty stores. The seed decides which requests the faults strike.
    pub fn new(seed: u64) -> Self {
        let (now, etcd, etcd_down, blobs, lines, in_flight, sent) = Default::default();
        let rng = fastrand::Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(State { now, rng, etcd, etcd_down, blobs, lines, in_flight, sent })))
    }

    /// A new connection, with no faults.
    pub fn line(&self) -> Line {
        let mut state = self.state();
        state.lines.push(Default::default());
        Line { memory: self.clone(), index: state.lines.len() - 1 }
    }

    /// The stores of a new line.
    pub fn stores(&self) -> Stores {
        self.line().stores()
    }

    /// Lets time pass: leases expire, and late requests and replies arrive.
    pub fn advance(&self, time: Duration) {
        let mut state = self.state();
        let until = state.now + time;
        while let Some(next) = state.in_flight.first_entry().filter(|next| next.key().0 <= until) {
            let ((arrival, _), (line, packet, slot)) = next.remove_entry();
            state.set_time(arrival);
            state.deliver(line, packet, slot);
        }
        state.set_time(until);
    }

    /// Stops or starts etcd itself. As with a real one, no lease expires meanwhile, and each starts afresh.
    pub fn set_etcd_down(&self, down: bool) {
        let state = &mut *self.state();
        if std::mem::replace(&mut state.etcd_down, down) {
            state.etcd.renew_all(state.now);
        }
    }

    /// Empties etcd, as if it had lost its disk.
    pub fn wipe_etcd(&self) {
        self.state().etcd.wipe();
    }

    /// Shows `damage` each blob with its name. It may change the bytes.
    pub fn visit_blobs(&self, mut damage: impl FnMut(&str, &mut Vec<u8>)) {
        for (name, blob) in &mut self.state().blobs {
            let mut bytes = blob.to_vec();
            damage(name, &mut bytes);
            *blob = bytes.into();
        }
    }

    /// How much it holds.
    pub fn holdings(&self) -> Holdings {
        let state = self.state();
        Holdings { keys: state.etcd.key_count(), history: state.etcd.history(), blobs: state.blobs.len() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Memory").field(&self.holdings()).finish()
    }
}

impl Line {
    /// What a node needs to use it.
    pub fn stores(&self) -> Stores {
        Stores::new(self.clone())
    }

    /// Sets what happens from now on. Calls that block, such as joining, let no virtual time pass and so need none.
    pub fn set_faults(&self, faults: Faults) {
        self.memory.state().lines[self.index].0 = faults;
    }

    /// What has been asked so far.
    pub fn usage(&self) -> Usage {
        self.memory.state().lines[self.index].1
    }
}

impl Backend for Line {
    fn start(&self, request: Request, reply: Slot) {
        self.memory.state().send(self.index, Packet::Request(request), reply);
    }

    fn pause(&self) -> Duration {
        Duration::from_millis(100)
    }
}

impl State {
    fn set_time(&mut self, now: Duration) {
        self.now = now;
        if !self.etcd_down {
            self.etcd.expire(now);
        }
    }

    fn send(&mut self, line: usize, packet: Packet, slot: Slot) {
        let faults = self.lines[line].0;
        if self.rng.f32() < faults.loss {
            return;
        }
        let most = if self.rng.f32() < faults.stalls { Duration::from_secs(10) } else { faults.delay };
        if most.is_zero() {
            return self.deliver(line, packet, slot);
        }
        self.sent += 1;
        self.in_flight.insert((self.now + most.mul_f32(self.rng.f32()), self.sent), (line, packet, slot));
    }

    fn deliver(&mut self, line: usize, packet: Packet, slot: Slot) {
        let request = match packet {
            Packet::Reply(reply) => return drop(slot.set(reply)),
            Packet::Request(request) => request,
        };
        let faults = self.lines[line].0;
        let is_cut = if request.is_for_etcd() { faults.etcd_cut || self.etcd_down } else { faults.store_cut };
        let reply = if is_cut { Err("it is out of reach".into()) } else { self.answer(line, request) };
        self.send(line, Packet::Reply(reply), slot);
    }

    fn answer(&mut self, line: usize, request: Request) -> Result<Reply, String> {
        let Self { etcd, blobs, now, .. } = self;
        let usage = &mut self.lines[line].1;
        usage.blob_requests += u64::from(!request.is_for_etcd());
        usage.renewals += u64::from(matches!(request, Request::Renew(_)));
        match request {
            Request::Txn(txn) => {
                let written = txn.then.iter().filter(|op| !matches!(op, Op::Read(_))).count() as u64;
                *if written > 0 { &mut usage.writes } else { &mut usage.reads } += 1;
                usage.keys_written += written;
                usage.etcd_bytes += etcd::size(&txn) as u64;
                let outcome = etcd.txn(txn)?;
                usage.etcd_bytes +=
                    outcome.found.iter().flatten().map(|it| (it.key.len() + it.value.len()) as u64).sum::<u64>();
                return Ok(Reply::Txn(outcome));
            }
            Request::Grant(seconds) => return Ok(Reply::Lease(Some(etcd.grant(Duration::from_secs(seconds), *now)))),
            Request::Renew(lease) => return Ok(Reply::Lease(etcd.renew(lease, *now))),
            Request::GetBlob(name) => return Ok(Reply::Blob(blobs.get(&name).cloned())),
            Request::ListBlobs(folder) => {
                return Ok(Reply::Names(
                    blobs.keys().filter_map(|name| name.strip_prefix(&folder)).map(From::from).collect(),
                ));
            }
            Request::Revoke(lease) => etcd.revoke(lease),
            Request::Compact(revision) => etcd.compact(revision),
            Request::PutBlob(name, bytes) => _ = blobs.insert(name, bytes),
            Request::DeleteBlob(name) => _ = blobs.remove(&name),
        }
        Ok(Reply::Done)
    }
}

//! A stand-in for etcd: keys with revisions, transactions and leases. The contract test holds it to the real one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::stores::{Entry, Guard, LeaseId, MAX_OPS, Op, Outcome, Range, Revision, Txn};

const MAX_BYTES: usize = 3 << 19;

struct Value {
    bytes: Vec<u8>,
    revision: Revision,
    lease: Option<LeaseId>,
}

struct Lease {
    life: Duration,
    ends: Duration,
}

#[derive(Default)]
pub(super) struct Etcd {
    keys: BTreeMap<String, Value>,
    leases: BTreeMap<LeaseId, Lease>,
    last_lease: LeaseId,
    revision: Revision,
    compacted: Revision,
}

impl Etcd {
    pub fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// How many revisions have not been compacted.
    pub fn history(&self) -> u64 {
        (self.revision - self.compacted) as u64
    }

    pub fn wipe(&mut self) {
        *self = Self { last_lease: self.last_lease, ..Self::default() };
    }

    pub fn compact(&mut self, revision: Revision) {
        self.compacted = self.compacted.max(revision);
    }

    pub fn grant(&mut self, life: Duration, now: Duration) -> LeaseId {
        self.last_lease += 1;
        self.leases.insert(self.last_lease, Lease { life, ends: now + life });
        self.last_lease
    }

    pub fn renew(&mut self, id: LeaseId, now: Duration) -> Option<LeaseId> {
        self.leases.get_mut(&id).map(|lease| lease.ends = now + lease.life).map(|()| id)
    }

    /// As a new leader does.
    pub fn renew_all(&mut self, now: Duration) {
        self.leases.values_mut().for_each(|lease| lease.ends = now + lease.life);
    }

    pub fn revoke(&mut self, id: LeaseId) {
        let before = self.keys.len();
        self.leases.remove(&id);
        self.keys.retain(|_, value| value.lease != Some(id));
        self.revision += Revision::from(self.keys.len() < before);
    }

    pub fn expire(&mut self, now: Duration) {
        let ended = Vec::from_iter(self.leases.iter().filter(|(_, lease)| lease.ends <= now).map(|(id, _)| *id));
        ended.into_iter().for_each(|id| self.revoke(id));
    }

    pub fn txn(&mut self, txn: Txn) -> Result<Outcome, String> {
        check(&txn)?;
        let revision_of = |key: &String| self.keys.get(key).map_or(0, |value| value.revision);
        let succeeded = txn.guards.iter().all(|guard| match guard {
            Guard::At(key, revision) => revision_of(key) == *revision,
            Guard::Exists(key) => revision_of(key) > 0,
        });
        let ops = if succeeded { txn.then } else { txn.otherwise };
        if ops.iter().any(|op| matches!(op, Op::Put(_, _, Some(lease)) if !self.leases.contains_key(lease))) {
            return Err("requested lease not found".into());
        }
        let (revision, mut found, mut wrote) = (self.revision + 1, Vec::new(), false);
        for op in ops {
            match op {
                Op::Read(range) => found.push(self.read(&range)),
                Op::Put(key, bytes, lease) => {
                    self.keys.insert(key, Value { bytes, revision, lease });
                    wrote = true;
                }
                Op::Delete(key) => wrote |= self.keys.remove(&key).is_some(),
                Op::DeleteAll(prefix) => {
                    let all = self.read(&Range::under(&prefix));
                    all.iter().for_each(|entry| wrote |= self.keys.remove(&entry.key).is_some());
                }
            }
        }
        self.revision += Revision::from(wrote);
        Ok(Outcome { succeeded, revision: self.revision, found })
    }

    fn read(&self, Range { from, prefix, limit, values }: &Range) -> Vec<Entry> {
        let is_within = |key: &String| prefix.as_ref().map_or(key == from, |prefix| key.starts_with(prefix));
        let within = self.keys.range::<String, _>(from..).take_while(|(key, _)| is_within(key));
        let entry = |(key, value): (&String, &Value)| Entry {
            key: key.clone(),
            value: if *values { value.bytes.clone() } else { Vec::new() },
            revision: value.revision,
        };
        within.take(if *limit == 0 { usize::MAX } else { *limit }).map(entry).collect()
    }
}

/// About what it takes on the wire.
pub(super) fn size(txn: &Txn) -> usize {
    let guards = txn.guards.iter().map(|(Guard::At(key, _) | Guard::Exists(key))| key.len());
    let ops = txn.then.iter().chain(&txn.otherwise).map(|op| match op {
        Op::Put(key, value, _) => key.len() + value.len(),
        Op::Delete(key) | Op::DeleteAll(key) | Op::Read(Range { from: key, .. }) => key.len(),
    });
    guards.chain(ops).sum()
}

fn check(txn: &Txn) -> Result<(), String> {
    if txn.guards.len().max(txn.then.len()).max(txn.otherwise.len()) > MAX_OPS {
        return Err("too many operations in txn request".into());
    }
    if size(txn) > MAX_BYTES {
        return Err("request is too large".into());
    }
    for ops in [&txn.then, &txn.otherwise] {
        let mut put = BTreeSet::new();
        let puts_twice = ops.iter().any(|op| matches!(op, Op::Put(key, ..) if !put.insert(key)));
        if puts_twice || ops.iter().any(|op| matches!(op, Op::Delete(key) if put.contains(key))) {
            return Err("duplicate key given in txn request".into());
        }
    }
    Ok(())
}

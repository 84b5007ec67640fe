//! The record that says which world a cluster has, and how a world is founded.

use std::collections::BTreeMap;

use bytes::Bytes;
use esker_net::Identity;
use esker_physics::registry::StableId;
use serde::{Deserialize, Serialize};

use super::content::{Content, Key, Layer};
use super::ledger::upload;
use super::records::*;
use crate::error::{ClusterError, Result};
use crate::region::Region;
use crate::stores::{Guard, Io, MAX_OPS, Op, Range, Txn, WORLD_KEY};

/// It changes whenever a key, a value or a blob does. It comes first in the world's record, in every version.
const VERSION: u32 = 1;
/// A blob that shows that a store is the world's.
const MARKER: &str = "world";

/// What every node of a world has in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kind {
    pub game: String,
    /// The map and the streaming source, in words.
    pub ground: String,
    /// Each type that is saved, in words.
    pub types: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WorldRecord {
    /// Names its folder in both stores.
    pub id: u64,
    pub kind: Kind,
    /// It signs tickets.
    pub secret: [u8; 32],
    /// The certificate of every node, and its key.
    pub identity: (Vec<u8>, Vec<u8>),
}

/// A whole world, before it has a cluster.
#[derive(Default)]
pub struct Genesis {
    pub tick: u64,
    pub items: Vec<(Region, Key, Option<Bytes>)>,
    pub anchors: BTreeMap<StableId, Option<Region>>,
}

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes)
        .expect("the system gives random numbers");
    bytes
}

impl WorldRecord {
    pub async fn read(io: &Io) -> Result<Option<Self>> {
        let Some(entry) = io.insist(|| io.get(WORLD_KEY.into())).await? else { return Ok(None) };
        match decode(&entry)? {
            VERSION => decode(&entry).map(|(_, world): (u32, _)| Some(world)),
            other => {
                Err(ClusterError::Mismatch(format!("the cluster has version {other}, and this program {VERSION}")))
            }
        }
    }

    /// Names the first thing in which a program differs.
    pub async fn check(&self, io: &Io, ours: &Kind) -> Result<()> {
        let (theirs, io) = (&self.kind, io.within(self.id));
        let difference = if ours.game != theirs.game {
            format!("the cluster plays {:?}, and this program {:?}", theirs.game, ours.game)
        } else if ours.ground != theirs.ground {
            format!("the cluster's world has {}, and this program's has {}", theirs.ground, ours.ground)
        } else if let Some(name) = theirs.types.iter().find(|name| !ours.types.contains(name)) {
            format!("this program lacks the saved {name}")
        } else if let Some(name) = ours.types.iter().find(|name| !theirs.types.contains(name)) {
            format!("the cluster lacks the saved {name}")
        } else if io.insist(|| io.get_blob(MARKER)).await?.is_none() {
            format!("the object store is another one, as it has no blob {:016x}/{MARKER}", self.id)
        } else {
            return Ok(());
        };
        Err(ClusterError::Mismatch(difference))
    }

    /// Writes a world in a folder that nobody knows of, and then makes it the cluster's, unless that has one by then.
    /// Gives the cluster's world, and whether it is this one.
    pub async fn found(io: &Io, kind: Kind, genesis: Genesis) -> Result<(Self, bool)> {
        let ours =
            Self { id: u64::from_le_bytes(random()), kind, secret: random(), identity: Identity::generate_der() };
        let (io, (mut blobs, mut ops)) = (&io.within(ours.id), genesis.into_writes());
        let names = Vec::from_iter(blobs.iter().map(|(id, _)| id.name()).chain([MARKER.into()]));
        io.insist(|| io.put_blob(MARKER, Bytes::from_static(b"esker world"))).await?;
        while !blobs.is_empty() {
            let before = blobs.len();
            upload(io, &mut blobs).await.or_else(|error| if blobs.len() < before { Ok(()) } else { Err(error) })?;
        }
        ops.push(put(WORLD_KEY.into(), &(VERSION, &ours)));
        // The guard also stops a late copy of one of these from undoing what the nodes have done since.
        for ops in ops.chunks(MAX_OPS) {
            io.insist(|| io.txn(Txn::when(vec![Guard::At(WORLD_KEY.into(), 0)], ops.into()))).await?;
        }
        let world = Self::read(io).await?.ok_or(ClusterError::NoWorld)?;
        if world.id != ours.id {
            _ = io.txn(Txn::when(Vec::new(), vec![Op::DeleteAll(String::new())])).await;
            for name in names {
                _ = io.delete_blob(&name).await;
            }
        }
        let is_ours = world.id == ours.id;
        Ok((world, is_ours))
    }
}

impl Genesis {
    fn into_writes(self) -> (Vec<(BlobId, Bytes)>, Vec<Op>) {
        let (mut layers, mut next, mut blobs) =
            (BTreeMap::<_, Layer>::new(), BlobId(SessionId::FOUNDER, 0), Vec::new());
        for (region, key, value) in self.items {
            layers
                .entry(region)
                .or_insert_with(|| Layer { tick: self.tick, items: Vec::new() })
                .items
                .push((key, value));
        }
        let mut chores = Vec::from_iter(self.anchors.iter().map(|(id, region)| Chore::Locate(*id, *region)));
        let anchored = std::collections::BTreeSet::from_iter(self.anchors.into_values().flatten());
        for (region, layer) in layers {
            let id = next.take();
            blobs.push((id, layer.seal(id)));
            chores.push(Chore::Release(region, Stock { blobs: vec![id], anchored: anchored.contains(&region) }));
        }
        (blobs, chores.iter().flat_map(Chore::ops).collect())
    }
}

/// The commons as they were last checkpointed, whoever holds them.
pub async fn read_commons(io: &Io) -> Result<Layer> {
    let read = || async {
        let Some(entry) = io.get(region_key(Region::COMMONS)).await? else { return Ok(Layer::default()) };
        let Record { owner, mut stock } = decode(&entry)?;
        if let Some(head) = io.read(Vec::from_iter(owner.map(|owner| Range::key(owner.head())))).await?.concat().first()
        {
            stock = decode::<Head>(head)?.regions.remove(&Region::COMMONS).unwrap_or(stock);
        }
        Ok(Content::new(Layer::read_all(io, stock.blobs).await?).whole())
    };
    // Their owner may replace a blob just as it is asked for.
    for _ in 0..4 {
        match io.insist(read).await {
            Err(ClusterError::Damaged(_)) => io.back_off().await,
            outcome => return outcome,
        }
    }
    io.insist(read).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Memory;

    #[test]
    fn a_cluster_of_another_version_is_refused_by_name() {
        let io = Io::new(&Memory::new(0).stores());
        io.block_on(io.txn(Txn::when(Vec::new(), vec![put(WORLD_KEY.into(), &(VERSION + 1, "anything"))]))).unwrap();
        let refusal = io.block_on(WorldRecord::read(&io)).err().unwrap().to_string();
        assert!(refusal.ends_with("the cluster has version 2, and this program 1"), "{refusal}");
    }

    #[test]
    fn of_two_founders_one_wins_and_the_other_leaves_nothing() {
        let memory = Memory::new(0);
        let (io, kind) = (Io::new(&memory.stores()), Kind { game: "a".into(), ground: "b".into(), types: Vec::new() });
        let found = || {
            let items = vec![(Region::COMMONS, Key::Resource("c".into()), Some(Bytes::new()))];
            let (world, is_ours) =
                io.block_on(WorldRecord::found(&io, kind.clone(), Genesis { items, ..Genesis::default() })).unwrap();
            (world.id, is_ours, memory.holdings())
        };
        let (id, is_ours, holdings) = found();
        assert!(is_ours && holdings.blobs == 2);
        assert_eq!(found(), (id, false, holdings));
    }
}

//! What a region holds, and its blobs.
//!
//! A blob is `esker blob`, LZ4 of a [`Layer`] in postcard, and the little-endian XXH3 of that, seeded with its name.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use esker_physics::prelude::*;
use esker_physics::registry::StableId;
use esker_physics::voxel::internal::paging::{compress, decompress};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::records::{BlobId, encode};
use crate::error::{ClusterError, Result};
use crate::stores::Io;

const MAGIC: &[u8] = b"esker blob";
/// A region smaller than this is written whole, as a second blob would cost more than it saves.
const SMALL: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Key {
    Chunk(ChunkCoord),
    Entity(StableId),
    Resource(String),
}

/// The content of one blob: a region, the changes to one, or a parcel.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Layer {
    /// The tick count of its writer.
    pub tick: u64,
    /// `None` deletes what an earlier layer has.
    pub items: Vec<(Key, Option<Bytes>)>,
}

fn checksum(id: BlobId, body: &[u8]) -> [u8; 8] {
    XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(id.name().as_bytes()), body).to_le_bytes()
}

impl Layer {
    pub fn seal(&self, id: BlobId) -> Bytes {
        let body = compress(&encode(self));
        [MAGIC, &body, &checksum(id, &body)].concat().into()
    }

    /// The request leaves at once.
    pub fn read(io: &Io, id: BlobId) -> impl Future<Output = Result<Self>> + use<> {
        let blob = io.get_blob(&id.name());
        async move {
            let damaged = |cause: &str| ClusterError::Damaged(format!("the blob {}: {cause}", id.name()));
            let blob = blob.await?.ok_or_else(|| damaged("it is missing"))?;
            let whole = blob.strip_prefix(MAGIC).and_then(<[u8]>::split_last_chunk);
            let (body, _) =
                whole.filter(|(body, sum)| checksum(id, body) == **sum).ok_or_else(|| damaged("its checksum fails"))?;
            postcard::from_bytes(&decompress(body).map_err(|cause| damaged(&cause))?)
                .map_err(|error| damaged(&error.to_string()))
        }
    }

    pub async fn read_all(io: &Io, ids: impl IntoIterator<Item = BlobId>) -> Result<Vec<Self>> {
        let mut layers = Vec::new();
        for read in Vec::from_iter(ids.into_iter().map(|id| Self::read(io, id))) {
            layers.push(read.await?);
        }
        Ok(layers)
    }
}

/// A region in memory. It is stored as a base, and at most one blob of all that has changed since.
#[derive(Default)]
pub struct Content {
    items: BTreeMap<Key, Bytes>,
    since_base: BTreeSet<Key>,
    unwritten: bool,
    tick: u64,
}

impl Content {
    pub fn new(layers: Vec<Layer>) -> Self {
        let mut content = Self::default();
        for (index, layer) in layers.into_iter().enumerate() {
            content.tick = layer.tick;
            for (key, value) in layer.items {
                content.since_base.extend((index > 0).then(|| key.clone()));
                match value {
                    Some(value) => content.items.insert(key, value),
                    None => content.items.remove(&key),
                };
            }
        }
        content
    }

    /// All of it, as of the tick at which it was last written.
    pub fn whole(&self) -> Layer {
        Layer {
            tick: self.tick,
            items: self.items.iter().map(|(key, value)| (key.clone(), Some(value.clone()))).collect(),
        }
    }

    pub fn set(&mut self, key: Key, value: Option<Bytes>) {
        if self.items.get(&key) != value.as_ref() {
            match value {
                Some(value) => self.items.insert(key.clone(), value),
                None => self.items.remove(&key),
            };
            self.since_base.insert(key);
            self.unwritten = true;
        }
    }

    /// If it has changed since the last call: how many of its `blobs` stay, and what follows them.
    pub fn write(&mut self, blobs: usize, tick: u64) -> Option<(usize, Option<Layer>)> {
        std::mem::take(&mut self.unwritten).then_some(())?;
        self.tick = tick;
        let size: usize = self.items.values().map(Bytes::len).sum();
        let items = Vec::from_iter(self.since_base.iter().map(|key| (key.clone(), self.items.get(key).cloned())));
        let changed: usize = items.iter().map(|(_, value)| value.as_ref().map_or(32, Bytes::len)).sum();
        if blobs > 0 && size > SMALL && changed < size / 4 {
            return Some((1, Some(Layer { tick, items })));
        }
        self.since_base.clear();
        Some((0, (!self.items.is_empty()).then(|| self.whole())))
    }
}

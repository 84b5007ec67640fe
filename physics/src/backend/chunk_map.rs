//! A map by chunk that rays can ask quickly, that can be walked in order, and whose copies share what they have in common.

use std::ops::RangeBounds;

use esker_voxel::ChunkCoord;
use imbl::shared_ptr::DefaultSharedPtr;
use imbl::{GenericHashMap, OrdSet};

#[derive(Clone)]
pub(crate) struct ChunkMap<V> {
    values: GenericHashMap<ChunkCoord, V, ahash::RandomState, DefaultSharedPtr>,
    order: OrdSet<ChunkCoord>,
}

impl<V> Default for ChunkMap<V> {
    fn default() -> Self {
        Self { values: GenericHashMap::default(), order: OrdSet::new() }
    }
}

impl<V> ChunkMap<V> {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline]
    pub fn get(&self, chunk: &ChunkCoord) -> Option<&V> {
        self.values.get(chunk)
    }

    pub fn contains_key(&self, chunk: &ChunkCoord) -> bool {
        self.values.contains_key(chunk)
    }

    /// In order.
    pub fn keys(&self) -> impl Iterator<Item = &ChunkCoord> {
        self.order.iter()
    }

    /// In order.
    pub fn keys_in(&self, range: impl RangeBounds<ChunkCoord>) -> impl Iterator<Item = ChunkCoord> {
        self.order.range(range).copied()
    }
}

impl<V: Clone> ChunkMap<V> {
    pub fn get_mut(&mut self, chunk: &ChunkCoord) -> Option<&mut V> {
        self.values.get_mut(chunk)
    }

    pub fn insert(&mut self, chunk: ChunkCoord, value: V) -> Option<V> {
        let old = self.values.insert(chunk, value);
        if old.is_none() {
            self.order.insert(chunk);
        }
        old
    }

    pub fn remove(&mut self, chunk: &ChunkCoord) -> Option<V> {
        self.values.remove(chunk).inspect(|_| _ = self.order.remove(chunk))
    }
}

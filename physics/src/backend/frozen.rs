//! Files frozen bodies by place, so that a zone finds those it reaches without looking at the rest.

use std::collections::BTreeMap;

use esker_ecs::prelude::Entity;
use esker_voxel::{ChunkCoord, WorldPos};

use super::space::chunks_within;

/// Bodies with more activation_margin than this are too few and too large to be worth filing by chunk.
const WIDE: f32 = 16.0;

type Entries = BTreeMap<Entity, (WorldPos, f32)>;

#[derive(Clone, Default)]
pub(crate) struct FrozenIndex {
    chunks: BTreeMap<ChunkCoord, Entries>,
    wide: Entries,
    len: usize,
}

impl FrozenIndex {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn file(&mut self, entity: Entity, at: WorldPos, activation_margin: f32) {
        self.unfile(entity, at);
        let entries = match at.chunk() {
            Some(chunk) if activation_margin <= WIDE => self.chunks.entry(chunk).or_default(),
            _ => &mut self.wide,
        };
        self.len += usize::from(entries.insert(entity, (at, activation_margin)).is_none());
    }

    /// Drops the entry, unless the entity has since been filed somewhere else.
    pub fn unfile(&mut self, entity: Entity, at: WorldPos) {
        let mut drop_from = |entries: &mut Entries| {
            if entries.get(&entity).is_some_and(|filed| filed.0 == at) {
                entries.remove(&entity);
                self.len -= 1;
            }
            entries.is_empty()
        };
        drop_from(&mut self.wide);
        if let Some(chunk) = at.chunk()
            && self.chunks.get_mut(&chunk).is_some_and(drop_from)
        {
            self.chunks.remove(&chunk);
        }
    }

    /// Visits, with its position and activation_margin, at least every body that comes within `range` of `center`.
    pub fn near(&self, center: WorldPos, range: f64, mut visit: impl FnMut(Entity, WorldPos, f32)) {
        let mut visit_all = |entries: &Entries| {
            entries.iter().for_each(|(entity, (at, activation_margin))| visit(*entity, *at, *activation_margin))
        };
        chunks_within(&self.chunks, center, range + f64::from(WIDE), |_, entries| visit_all(entries));
        visit_all(&self.wide);
    }
}

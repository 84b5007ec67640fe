//! The places that some client has in range: who watches each, and its voxels, encoded once for all of them.

use std::collections::VecDeque;

use ahash::AHashMap;
use esker_physics::prelude::*;
use smallvec::SmallVec;

use super::SeatIndex;
use crate::wire::voxels::{Encodings, Voxels};

/// A pending chunk can turn out to be air with nothing to tell of it, so each round looks at this many.
const POLLS: usize = 16;

type Written = Or<(Changed<ChunkCoord>, Changed<ChunkVoxelData>)>;
type Gone<T> = RemovedComponents<'static, 'static, T>;
type Readers =
    (Query<'static, 'static, (Entity, &'static ChunkCoord), Written>, Gone<ChunkCoord>, Gone<ChunkVoxelData>);

struct Cell {
    watchers: SmallVec<[SeatIndex; 4]>,
    /// `None` while it is pending.
    voxels: Option<ChunkVoxelData>,
    encodings: Encodings,
}

pub(super) struct Cells {
    watched: AHashMap<ChunkCoord, Cell>,
    readers: SystemState<Readers>,
    /// Where each chunk entity was last seen.
    homes: AHashMap<Entity, ChunkCoord>,
    pending: VecDeque<ChunkCoord>,
    source_version: u64,
}

fn voxels_at(world: &World, coord: ChunkCoord) -> Option<ChunkVoxelData> {
    let air = || (!world.resource::<Streaming>().is_pending(coord)).then(ChunkVoxelData::default);
    chunk_at(world, coord).cloned().or_else(air)
}

impl Cells {
    pub fn new(world: &mut World) -> Self {
        let (watched, homes, pending) = Default::default();
        Self { watched, readers: SystemState::new(world), homes, pending, source_version: 0 }
    }

    /// The watched places that changed since the last call, in order, each with what it held before.
    pub fn collect(&mut self, world: &World) -> Vec<(ChunkCoord, Option<ChunkVoxelData>)> {
        let (written, mut lost_coord, mut lost_voxels) = self.readers.get(world);
        let lost = lost_coord.read().chain(lost_voxels.read());
        let mut places = Vec::from_iter(lost.filter_map(|entity| self.homes.remove(&entity)));
        for (entity, &coord) in written.iter() {
            places.extend(self.homes.insert(entity, coord).into_iter().chain([coord]));
        }
        let version = world.resource::<Streaming>().source_version();
        if std::mem::replace(&mut self.source_version, version) != version {
            places.extend(self.watched.keys());
        }
        if self.pending.len() > 2 * self.watched.len() {
            self.pending = self.watched.iter().filter(|(_, cell)| cell.voxels.is_none()).map(|(at, _)| *at).collect();
        }
        places.extend(self.pending.drain(..POLLS.min(self.pending.len())));
        places.sort_unstable();
        places.dedup();
        places.into_iter().filter_map(|coord| Some((coord, self.refresh(world, coord)?))).collect()
    }

    /// Gives what the place held, if it holds something else now.
    fn refresh(&mut self, world: &World, coord: ChunkCoord) -> Option<Option<ChunkVoxelData>> {
        let cell = self.watched.get_mut(&coord)?;
        let now = voxels_at(world, coord);
        self.pending.extend(now.is_none().then_some(coord));
        let same = match (&cell.voxels, &now) {
            (Some(before), Some(now)) => before.shares_storage(now),
            (before, now) => before.is_none() && now.is_none(),
        };
        (!same).then(|| {
            cell.encodings = Encodings::default();
            std::mem::replace(&mut cell.voxels, now)
        })
    }

    /// What a watched place holds, unless it is pending.
    pub fn voxels(&self, coord: ChunkCoord) -> Option<&ChunkVoxelData> {
        self.watched.get(&coord)?.voxels.as_ref()
    }

    pub fn watchers(&self, coord: ChunkCoord) -> &[SeatIndex] {
        self.watched.get(&coord).map_or(&[], |cell| &cell.watchers)
    }

    /// Tells whether the place is known, and not pending.
    pub fn watch(&mut self, world: &World, coord: ChunkCoord, seat: SeatIndex) -> bool {
        let cell = self.watched.entry(coord).or_insert_with(|| {
            let voxels = voxels_at(world, coord);
            self.pending.extend(voxels.is_none().then_some(coord));
            Cell { watchers: SmallVec::new(), voxels, encodings: Encodings::default() }
        });
        cell.watchers.push(seat);
        cell.voxels.is_some()
    }

    pub fn unwatch(&mut self, coord: ChunkCoord, seat: SeatIndex) {
        let Some(cell) = self.watched.get_mut(&coord) else { return };
        cell.watchers.retain(|other| *other != seat);
        if cell.watchers.is_empty() {
            self.watched.remove(&coord);
        }
    }

    /// What the place holds, unless it is pending, and what brings a client's copy up to date, unless it is.
    pub fn update(
        &mut self,
        coord: ChunkCoord,
        copy: Option<&ChunkVoxelData>,
    ) -> Option<(ChunkVoxelData, Option<Voxels>)> {
        let cell = self.watched.get_mut(&coord)?;
        let now = cell.voxels.clone()?;
        let update = cell.encodings.update(copy, &now);
        Some((now, update))
    }
}

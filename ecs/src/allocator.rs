//! Hands out entity ids, and knows which are alive.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::Entity;
use crate::storage::{Image, Mirror, slack};

/// How many systems can reserve ids side by side. A burst of `n` spawns in one lane leaves up to
/// `(LANES - 1) * n` indices free for later, which is why this is small.
pub(crate) const LANES: usize = 4;

/// How many lanes a system with `ParallelCommands` has to itself: one for each piece of a `par_iter`.
pub(crate) const PIECES: usize = 16;

/// Set in the record of an index that a command has reserved.
const RESERVED: u64 = 1 << 32;

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Record {
    /// Zero unless the index is alive.
    generation: u32,
    /// Alive: bit `id % 64` is set for each column that may hold the entity.
    /// Otherwise: the generation of its next use, or zero if there is none, and perhaps `RESERVED`.
    columns: u64,
}

impl Record {
    #[inline]
    fn vacant(next_generation: u32) -> Self {
        Self { generation: 0, columns: next_generation.into() }
    }
}

/// The ids of one world.
///
/// The ids still to be handed out form a sequence: the free list from its end, then fresh
/// indices. Systems that may run side by side each reserve from their own lane, every `stride`th
/// id of that sequence, so no id depends on which thread came first.
#[derive(Default)]
pub(crate) struct Allocator {
    records: Vec<Record>,
    free: Vec<u32>,
    alive: usize,
    /// Zero counts as one.
    stride: usize,
    reserved: [AtomicU32; PIECES],
    any_reserved: AtomicBool,
    records_mirror: Mirror,
    free_mirror: Mirror,
}

/// The ids of a world at one moment.
pub(crate) struct SavedIds {
    records: Image,
    free: Image,
    alive: usize,
}

impl Allocator {
    pub fn alive(&self) -> usize {
        self.alive
    }

    /// One past the highest index ever used.
    pub fn index_bound(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        let record = self.records.get(entity.index() as usize);
        record.is_some_and(|record| record.generation == entity.generation())
    }

    /// Whether the entity is alive, or is the next to have its index, as one that a command has just spawned is.
    /// Which ids other systems have reserved so far has no say, as that depends on the threads.
    pub fn is_alive_or_next(&self, entity: Entity) -> bool {
        let record = self.records.get(entity.index() as usize).copied().unwrap_or(Record::vacant(1));
        entity.generation() == if record.generation == 0 { record.columns as u32 } else { record.generation }
    }

    /// The live entity that has this index.
    #[inline]
    pub fn at(&self, index: usize) -> Option<Entity> {
        Entity::try_from_bits(u64::from(self.records.get(index)?.generation) << 32 | index as u64)
    }

    pub fn iter(&self) -> impl Iterator<Item = Entity> {
        (0..self.records.len()).filter_map(|index| self.at(index))
    }

    /// Bit `id % 64` is set for each column that may hold the live `entity`.
    #[inline]
    pub fn columns(&self, entity: Entity) -> u64 {
        self.records[entity.index() as usize].columns
    }

    #[inline]
    pub fn note_column(&mut self, entity: Entity, column: u32) {
        self.records[entity.index() as usize].columns |= 1 << (column % 64);
    }

    #[inline]
    pub fn spawn(&mut self) -> Entity {
        self.commit_reservations();
        let entity = self.pop();
        self.make_alive(entity);
        entity
    }

    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        self.commit_reservations();
        self.records[entity.index() as usize] = Record::vacant(entity.generation().wrapping_add(1));
        self.records_mirror.touch(entity.index() as usize);
        self.alive -= 1;
        // An index that has run out of generations retires, so that no id comes round again.
        if entity.generation() < u32::MAX {
            self.free.push(entity.index());
        }
    }

    pub fn trim_slack(&mut self) {
        slack::trim(&mut self.records);
    }

    pub fn reserve_capacity(&mut self, additional: usize) {
        self.records.reserve(additional.saturating_sub(self.free.len()));
    }

    /// Sets how many lanes share the ids, until the next call.
    #[inline]
    pub fn set_lanes(&mut self, lanes: usize) {
        self.commit_reservations();
        self.stride = lanes;
    }

    /// Whether the running system has a lane for each piece.
    #[inline]
    pub fn has_piece_lanes(&self) -> bool {
        self.stride == PIECES
    }

    /// Promises an id, which [`spawn_reserved`](Self::spawn_reserved) brings to life.
    #[inline]
    pub fn reserve(&self, lane: usize) -> Entity {
        self.any_reserved.store(true, Relaxed);
        let nth = self.reserved[lane].fetch_add(1, Relaxed) as usize;
        let position = nth * self.stride.max(1) + lane;
        match position.checked_sub(self.free.len()) {
            None => self.next_use(self.free[self.free.len() - 1 - position]),
            Some(beyond) => fresh(self.records.len() + beyond),
        }
    }

    /// False if the reservation is void, as it is after a restore to a time before it.
    pub fn spawn_reserved(&mut self, entity: Entity) -> bool {
        self.commit_reservations();
        let held = self.records.get(entity.index() as usize).is_some_and(|&record| {
            record.generation == 0 && record.columns == RESERVED | u64::from(entity.generation())
        });
        if held {
            self.make_alive(entity);
        }
        held
    }

    /// The live entities that `saved` lacks, in order.
    pub fn absent_from(&mut self, saved: &SavedIds) -> Vec<Entity> {
        let mut absent = Vec::new();
        for run in self.records_mirror.differences(self.records.len(), &saved.records) {
            let mut then = saved.records.run::<Record>(&run).map(|(_, record)| record.generation);
            let pairs = run.map(|index| (self.at(index), then.next()));
            absent.extend(pairs.filter_map(|(now, then)| now.filter(|now| Some(now.generation()) != then)));
        }
        absent
    }

    /// Takes on the ids of `saved`. Entities alive in both keep their columns, and those that come back have none.
    pub fn restore(&mut self, saved: &SavedIds) {
        let runs = self.records_mirror.differences(self.records.len(), &saved.records);
        self.records.resize(saved.records.count(), Record::default());
        for (index, &then) in runs.iter().flat_map(|run| saved.records.run::<Record>(run)) {
            let record = &mut self.records[index];
            if then.generation == 0 {
                *record = then;
            } else if then.generation != record.generation {
                *record = Record { generation: then.generation, columns: 0 };
            }
        }
        self.records_mirror.settle_on(&saved.records);
        self.free_mirror.restore(&mut self.free, &saved.free);
        self.alive = saved.alive;
        self.reserved = Default::default();
        self.any_reserved = AtomicBool::new(false);
    }

    /// A copy for [`restore`](Self::restore).
    pub fn save(&mut self) -> SavedIds {
        self.commit_reservations();
        SavedIds {
            records: self.records_mirror.capture(self.records.len(), |index| self.records[index]),
            free: self.free_mirror.capture(self.free.len(), |index| self.free[index]),
            alive: self.alive,
        }
    }

    #[inline]
    fn make_alive(&mut self, entity: Entity) {
        self.records[entity.index() as usize] = Record { generation: entity.generation(), columns: 0 };
        self.records_mirror.touch(entity.index() as usize);
        self.alive += 1;
    }

    #[inline]
    fn pop(&mut self) -> Entity {
        if let Some(index) = self.free.pop() {
            self.free_mirror.touch(self.free.len());
            return self.next_use(index);
        }
        let entity = fresh(self.records.len());
        self.records.push(Record::vacant(1));
        entity
    }

    /// The next entity to have a free index.
    #[inline]
    fn next_use(&self, index: u32) -> Entity {
        Entity::new(index, self.records[index as usize].columns as u32)
    }

    /// Takes the reserved ids out of the sequence. This comes before anything else changes it.
    #[inline]
    fn commit_reservations(&mut self) {
        if *self.any_reserved.get_mut() {
            self.commit_lanes();
        }
    }

    #[cold]
    fn commit_lanes(&mut self) {
        *self.any_reserved.get_mut() = false;
        let counts = std::mem::take(&mut self.reserved).map(|count| count.into_inner() as usize);
        let stride = self.stride.max(1);
        let mut passed_over = Vec::new();
        let mut left: usize = counts.iter().sum();
        let mut position = 0;
        while left > 0 {
            let entity = self.pop();
            if position / stride < counts[position % stride] {
                self.records[entity.index() as usize].columns = RESERVED | u64::from(entity.generation());
                self.records_mirror.touch(entity.index() as usize);
                left -= 1;
            } else {
                passed_over.push(entity.index());
            }
            position += 1;
        }
        self.free.extend(passed_over.into_iter().rev());
    }
}

#[inline]
fn fresh(index: usize) -> Entity {
    assert!(index < u32::MAX as usize, "the world has run out of entity ids");
    Entity::new(index as u32, 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_out_of_generations_is_never_used_again() {
        let mut ids = Allocator::default();
        let first = ids.spawn();
        ids.despawn(first);
        ids.records[0] = Record::vacant(u32::MAX);
        let last = ids.spawn();
        ids.despawn(last);
        assert_ne!(ids.spawn().index(), first.index());
    }
}

//! Keeps joined columns in the same order, by sorting them by entity index.
//!
//! Everything here follows from the structural changes and the number of schedule runs. Neither
//! the clock nor what queries read has a say, so the order is the same in every replay.

use super::{Columns, Table};
use crate::Entity;

/// Shorter columns stay in cache, where order costs little.
const MIN_LEN: usize = 1024;
/// A column is left alone while fewer than one slot in this many is out of place.
const TOLERANCE: usize = 256;
/// A join that visits fewer than one slot in this many of a column gains nothing from its order.
const MIN_SHARE: usize = 8;
/// Visiting a slot that is out of place costs about as much as sorting this many.
const MISS_COST: usize = 4;
/// How many slots are compared to judge whether a join is aligned.
const SAMPLES: usize = 256;

/// How far a column is from sorted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    highest_index: u32,
    /// About how many slots are out of place.
    displaced: usize,
    /// `displaced`, summed over schedule runs: what not sorting has cost so far.
    debt: usize,
}

impl Order {
    /// That of a column that has just been sorted, and ends with `last`.
    pub(super) fn sorted(last: Option<Entity>) -> Self {
        Self { highest_index: last.map_or(0, Entity::index), ..Self::default() }
    }

    #[inline]
    pub fn note_push(&mut self, entity: Entity) {
        if entity.index() < self.highest_index {
            self.note_displaced();
        } else {
            self.highest_index = entity.index();
        }
    }

    #[inline]
    pub fn note_displaced(&mut self) {
        self.displaced = self.displaced.wrapping_add(1);
    }

    /// Counts one run, and says whether the disorder has by now cost as much as a sort.
    fn is_due(&mut self, len: usize) -> bool {
        if len < MIN_LEN || self.displaced < len / TOLERANCE {
            return false;
        }
        self.debt = self.debt.saturating_add(self.displaced);
        self.debt >= len / MISS_COST && std::mem::take(&mut self.debt) > 0
    }
}

/// The sets of columns that a schedule's queries walk together.
#[derive(Default)]
pub(crate) struct Joins {
    joins: Vec<Vec<u32>>,
    columns: Vec<u32>,
}

impl Joins {
    pub fn add(&mut self, join: &[u32]) {
        self.joins.push(join.to_vec());
        self.columns.extend(join);
        self.columns.sort_unstable();
        self.columns.dedup();
    }

    /// Counts one run of the schedule, and sorts the columns that are due.
    pub fn align(&self, columns: &mut Table<Columns>) {
        // All decide before any moves, or one's sort would sway the next one's decision.
        let mut due = Vec::new();
        for &id in &self.columns {
            let Some(column) = columns.erased_at_mut(id as usize) else {
                continue;
            };
            let len = column.set.len();
            if column.set.order.is_due(len)
                && self.joins.iter().any(|join| join.contains(&id) && gains(join, id, columns))
            {
                due.push(id);
            }
        }
        for id in due {
            if let Some(column) = columns.erased_at_mut(id as usize) {
                column.sort();
            }
        }
    }
}

/// Whether sorting `column` may speed up `join`. It cannot if the join visits little of the
/// column, or if churn has shuffled all of the join's columns alike, as despawning does.
fn gains(join: &[u32], column: u32, columns: &Table<Columns>) -> bool {
    let entities = |id: u32| columns.erased()[id as usize].set.entities();
    let own = entities(column);
    let visited = join.iter().map(|&id| entities(id).len()).min().unwrap_or(0);
    let mut samples = (0..SAMPLES).map(|sample| sample * visited / SAMPLES);
    visited >= own.len() / MIN_SHARE && samples.any(|slot| join.iter().any(|&id| entities(id)[slot] != own[slot]))
}

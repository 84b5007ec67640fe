//! Keeps joined columns in the same order, by sorting them by entity index a part at a time.
//!
//! Everything here follows from the structural changes and the number of schedule runs. Neither
//! the clock nor what queries read has a say, so the order is the same in every replay.

use super::{Columns, SparseSet, Table};
use crate::Entity;

/// Shorter columns stay in cache, where order costs little.
const MIN_LEN: usize = 1024;
/// A column is left alone while fewer than one slot in this many is out of place.
const TOLERANCE: usize = 256;
/// One schedule run sorts this many slots, or this share of the column, whichever is more.
const MIN_STEP: usize = 16_384;
const STEPS: usize = 8;
/// How many slots are compared to judge whether a join is aligned.
const SAMPLES: usize = 256;

/// How far a column is from sorted, and how far its sort has come.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    highest_index: u32,
    /// About how many slots are out of place.
    displaced: usize,
    /// `displaced`, summed over schedule runs: what not sorting has cost so far.
    debt: usize,
    sort: Option<Sort>,
}

/// Entity indices below `next_index` are in order, in the slots below `next_slot`.
#[derive(Clone, Copy, Default)]
struct Sort {
    next_index: usize,
    next_slot: usize,
}

impl Order {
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
        self.debt >= len && std::mem::take(&mut self.debt) > 0
    }
}

/// Advances the sort that is under way by one step.
pub(super) fn sort_some(set: &mut SparseSet, mut swap: impl FnMut(&mut SparseSet, usize, usize)) {
    let Some(mut sort) = set.order.sort.take() else {
        return;
    };
    for _ in 0..MIN_STEP.max(set.len().div_ceil(STEPS)) {
        let next = set.next_listed(sort.next_index).filter(|_| sort.next_slot < set.len());
        let Some((index, slot)) = next else {
            set.order.highest_index = set.entities().last().map_or(0, |last| last.index());
            return;
        };
        if slot != sort.next_slot {
            swap(set, sort.next_slot, slot);
        }
        sort = Sort { next_index: index + 1, next_slot: sort.next_slot + 1 };
    }
    set.order.sort = Some(sort);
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

    /// Does one schedule run's share of sorting.
    pub fn align(&self, columns: &mut Table<Columns>) {
        // All decide before any moves, or one's first step would sway the next one's decision.
        let mut any_sorting = false;
        for &id in &self.columns {
            let Some(set) = set_mut(columns, id) else {
                continue;
            };
            let len = set.len();
            if set.order.sort.is_some() {
                any_sorting = true;
            } else if set.order.is_due(len)
                && self.joins.iter().any(|join| join.contains(&id) && gains(join, id, columns))
                && let Some(set) = set_mut(columns, id)
            {
                set.order.sort = Some(Sort::default());
                set.order.displaced = 0;
                any_sorting = true;
            }
        }
        if any_sorting {
            for &id in &self.columns {
                if let Some(column) = columns.erased_at_mut(id as usize) {
                    column.sort_some();
                }
            }
        }
    }
}

fn set_mut(columns: &mut Table<Columns>, id: u32) -> Option<&mut SparseSet> {
    Some(&mut columns.erased_at_mut(id as usize)?.set)
}

/// Whether sorting `column` may speed up `join`. It cannot if the join visits little of the
/// column, or if churn has shuffled all of the join's columns alike, as despawning does.
fn gains(join: &[u32], column: u32, columns: &Table<Columns>) -> bool {
    let entities = |id: u32| columns.erased()[id as usize].set.entities();
    let own = entities(column);
    let visited = join.iter().map(|&id| entities(id).len()).min().unwrap_or(0);
    let mut samples = (0..SAMPLES).map(|sample| sample * visited / SAMPLES);
    visited >= own.len() / STEPS && samples.any(|slot| join.iter().any(|&id| entities(id)[slot] != own[slot]))
}

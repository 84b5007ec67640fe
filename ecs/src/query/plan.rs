//! What is known of a query before it runs, and the choice of where to look for its matches.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::data::{Needs, Term, presence};
use super::filter::{Block, Filter, Source};
use crate::storage::{BLOCK, SparseSet, Stamp, Tick, low_bits};
use crate::{Entity, World};

/// A block with changes costs about as much to visit as this many plain lookups.
const BLOCK_COST: usize = 4;

pub struct Plan {
    pub(crate) terms: Vec<Term>,
    /// `None` passes everything.
    pub(crate) filter: Option<Filter>,
    /// The columns that the data needs.
    pub(super) required: Vec<u32>,
    /// Items need entity ids even where their slots are known.
    pub(super) reads_ids: bool,
    /// Every entity that the query can reach passes this.
    pub(crate) scope: Filter,
    /// The columns that a `Changed` filter reads.
    pub(super) watched: Vec<u32>,
    /// Lists of sources, each of which holds every match. With none, all entities are visited.
    routes: Vec<Vec<Source>>,
    /// SOUNDNESS: aligned rows are fetched with no lookups.
    /// The required columns list the same entities in at least this many leading slots...
    aligned: AtomicUsize,
    /// ...for as long as their `moves` add up to this.
    moves: u64,
}

impl Plan {
    /// Fails with the name of a component that the data both writes and mentions again.
    ///
    /// SOUNDNESS: that is what keeps the parts of one item from aliasing.
    pub(super) fn new(needs: Needs, reads_ids: bool, mut filter: Filter) -> Result<Self, &'static str> {
        let Needs { terms, mut filters } = needs;
        if !filters.is_empty() {
            filters.push(filter);
            filter = Filter::All(filters);
        }
        for (index, term) in terms.iter().enumerate() {
            if terms[..index].iter().any(|other| other.column == term.column && (other.writes || term.writes)) {
                return Err(term.name);
            }
        }
        let required: Vec<_> = terms.iter().filter(|term| term.required).map(|term| term.column).collect();
        let filtered = filter.routes();
        // A column that the filter narrows by itself is never worth visiting whole.
        let narrowed = |column| filtered.iter().any(|route| matches!(route[..], [only] if only.column == column));
        let whole = required.iter().filter(|&&column| !narrowed(column));
        let mut routes: Vec<_> = whole.map(|&column| vec![Source { column, stamp: None }]).collect();
        routes.extend(filtered);
        let filter = Some(filter).filter(|filter| !matches!(filter, Filter::All(parts) if parts.is_empty()));
        let scope = Filter::All(presence(&terms).chain(filter.clone()).collect());
        let mut watched = Vec::new();
        scope.stamps_read(&mut |column, stamp, _| watched.extend((stamp == Stamp::Changed).then_some(column)));
        Ok(Self { terms, filter, required, reads_ids, scope, watched, routes, aligned: AtomicUsize::new(0), moves: 0 })
    }

    /// The columns that are walked together, if that is how the query runs.
    pub(crate) fn join(&self) -> Option<Vec<u32>> {
        let whole_column = |route: &Vec<Source>| match route[..] {
            [Source { column, stamp: None }] => Some(column),
            _ => None,
        };
        let by_changes = self.routes.iter().any(|route| route.iter().all(|source| source.stamp.is_some()));
        Some(self.routes.iter().filter_map(whole_column).collect::<Vec<_>>())
            .filter(|join| join.len() > 1 && !by_changes)
    }

    /// Forgets the alignment if a column has been reordered. Comes before each use of the plan.
    ///
    /// SOUNDNESS: `moves` never shrinks, so an equal sum means that no column has changed its order.
    #[inline]
    pub(super) fn refresh(&mut self, world: &World) {
        if self.required.len() > 1 {
            let moves = self.required.iter().map(|&column| world.any_column(column).set.moves()).sum();
            if std::mem::replace(&mut self.moves, moves) != moves {
                *self.aligned.get_mut() = 0;
            }
        }
    }

    /// Whether `entity` may be fetched. If it is dead, a required column will not have it.
    ///
    /// # Safety
    /// The plan's query has its claims on `world`, and no item that it gave out for `entity` holds a `Mut`.
    #[inline]
    pub(super) unsafe fn admits(&self, world: &World, since: Tick, entity: Entity) -> bool {
        let passes = |filter: &Filter| {
            for &column in &self.watched {
                let column = world.any_column(column);
                let writes = column.stamps.read().writes();
                if writes.any_since(since)
                    && let Some(slot) = column.set.slot(entity)
                    && (!writes.is_contested() || self.scope.matches(world, 0, entity))
                {
                    // SAFETY: this query holds no `Mut` of the entity. Nor does another: either none can use the
                    // column meanwhile, or the entity is in this one's scope, which excludes theirs.
                    unsafe { writes.publish(slot / BLOCK, 1 << (slot % BLOCK)) };
                }
            }
            filter.matches(world, since, entity)
        };
        (!self.required.is_empty() || world.contains(entity)) && self.filter.as_ref().is_none_or(passes)
    }

    /// Lets a scan see the writes that are not settled yet.
    ///
    /// # Safety
    /// The plan's query has its claims on `world`, and no item that it gave out holds a `Mut`.
    #[inline]
    pub(super) unsafe fn publish_writes(&self, world: &World, since: Tick) {
        for &column in &self.watched {
            let column = world.any_column(column);
            let (set, writes) = (&column.set, column.stamps.read().writes());
            if !writes.any_since(since) {
                continue;
            }
            std::hint::cold_path();
            for index in writes.lent_blocks() {
                // Every stamp is later than zero, so the scope is judged by what each entity has.
                let in_scope =
                    || self.scope.retain(&Block { world, since: 0, set, index }, low_bits(set.len() - index * BLOCK));
                // SAFETY: this query holds no `Mut`. Nor does another: either none can use the column
                // meanwhile, or the slots are in this one's scope, which excludes theirs.
                unsafe { writes.publish(index, if writes.is_contested() { in_scope() } else { u64::MAX }) };
            }
        }
    }

    /// Whether the matches can be found in columns, without visiting all entities.
    #[inline]
    pub(super) fn has_route(&self) -> bool {
        !self.routes.is_empty()
    }

    /// The cheapest route, or `None` if all entities must be visited.
    #[inline]
    pub(super) fn route(&self, world: &World, since: Tick) -> Option<&[Source]> {
        if let [only] = &self.routes[..] {
            return Some(only);
        }
        let cost = |route: &[Source]| route.iter().map(|&source| cost(source, world, since)).sum::<usize>();
        self.routes.iter().map(Vec::as_slice).min_by_key(|route| cost(route))
    }

    /// How many leading slots of `source` are known to be aligned with every required column.
    #[inline]
    pub(super) fn known_aligned(&self, source: u32) -> usize {
        match self.required[..] {
            [] => usize::MAX,
            [only] if only == source => usize::MAX,
            _ if self.required.contains(&source) => self.aligned.load(Relaxed),
            _ => 0,
        }
    }

    /// Whether every required column has the entities of `source` in `slots`. Remembers it if so.
    pub(super) fn check_aligned(
        &self,
        world: &World,
        source: u32,
        set: &SparseSet,
        slots: std::ops::Range<usize>,
    ) -> bool {
        let expected = &set.entities()[slots.clone()];
        let aligned = self.required.iter().filter(|&&column| column != source).all(|&column| {
            let found = world.any_column(column).set.entities().get(slots.clone());
            let differences = |found: &[Entity]| {
                found.iter().zip(expected).fold(0, |bits, (a, b)| bits | (a.to_bits() ^ b.to_bits()))
            };
            found.is_some_and(|found| found.last() == expected.last() && differences(found) == 0)
        });
        if aligned && (slots.start..slots.end).contains(&self.aligned.load(Relaxed)) {
            self.aligned.store(slots.end, Relaxed);
        }
        aligned
    }
}

fn cost(source: Source, world: &World, since: Tick) -> usize {
    let column = world.any_column(source.column);
    let len = column.set.len();
    match source.stamp {
        None => len,
        Some(_) if source.is_empty(world, since) => 0,
        Some(stamp) => {
            let blocks = |group| column.stamps.read().blocks_since(stamp, group, since).count_ones() as usize;
            len.min((0..len.div_ceil(BLOCK * BLOCK)).map(blocks).sum::<usize>() * BLOCK_COST)
        }
    }
}

//! What is known of a query before it runs, and the choice of where to look for its matches.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::data::Term;
use super::filter::{Filter, Source};
use crate::storage::{BLOCK, SparseSet, Tick};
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

    /// Lists of sources, each of which holds every match. With none, all entities are visited.
    routes: Vec<Vec<Source>>,
    /// The required columns list the same entities in at least this many leading slots...
    aligned: AtomicUsize,
    /// ...for as long as their `moves` add up to this.
    moves: u64,
}

impl Plan {
    /// Fails with the name of a component that the data both writes and mentions again.
    pub(super) fn new(terms: Vec<Term>, reads_ids: bool, filter: Filter) -> Result<Self, &'static str> {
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
        Ok(Self { terms, filter, required, reads_ids, routes, aligned: AtomicUsize::new(0), moves: 0 })
    }

    /// Every entity that the query can reach passes this.
    pub(crate) fn scope(&self) -> Filter {
        let required = self.terms.iter().filter(|term| term.required);
        let present = required.map(|term| Filter::In(Source { column: term.column, stamp: None }, term.name));
        Filter::All(present.chain(self.filter.clone()).collect())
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
    #[inline]
    pub(super) fn admits(&self, world: &World, since: Tick, entity: Entity) -> bool {
        (!self.required.is_empty() || world.contains(entity))
            && self.filter.as_ref().is_none_or(|filter| filter.matches(world, since, entity))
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

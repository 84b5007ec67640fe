//! Queries: a system's view of the entities that have certain components.

#![allow(unsafe_code)]

pub mod contiguous;
mod data;
mod filter;
mod iter;
mod par_iter;
mod plan;
mod prefetch;
mod scan;
mod state;
mod tuples;
mod view;

use std::any::type_name;
use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub use contiguous::data::Span;
pub use data::{Has, Needs, QueryData, ReadOnlyQueryData, Row};
pub(crate) use filter::Filter;
pub use filter::{Added, Changed, Or, QueryFilter, With, Without};
pub use iter::QueryIter;
pub use par_iter::QueryParIter;
pub(crate) use plan::Plan;
pub(crate) use prefetch::Addresses;
pub(crate) use state::Prepared;
pub use state::QueryState;
pub use tuples::AnyOf;

use crate::change::Ticks;
use crate::{Entity, QueryEntityError, QuerySingleError, World};

type ReadItem<'w, D> = <<D as QueryData>::ReadOnly as QueryData>::Item<'w>;

/// A system's access to the data `D` of each entity that has it and passes the filter `F`.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Position(f32);
/// # #[derive(Component)] struct Velocity(f32);
/// # #[derive(Component)] struct Frozen;
/// fn advance(mut movers: Query<(&mut Position, &Velocity), Without<Frozen>>) {
///     for (mut position, velocity) in &mut movers {
///         position.0 += velocity.0;
///     }
/// }
/// # World::new().run_system_once(advance).unwrap();
/// ```
pub struct Query<'w, 's, D: QueryData, F: QueryFilter = ()> {
    // SOUNDNESS: for `'w`, nothing else writes what `D` reads, or touches what it writes, of the entities that
    // pass `F`. The columns written are open, and the plan is of this world and refreshed.
    world: &'w World,
    data: D::State,
    plan: &'s Plan,
    ticks: Ticks,
    filter: PhantomData<fn() -> F>,
}

/// Appends the query's matches to `list`. Unlike a loop over them, it is compiled once for all filters.
#[inline]
pub fn list_matches<F: QueryFilter>(query: Query<Entity, F>, list: &mut Vec<Entity>) {
    fn append(query: Query<Entity>, list: &mut Vec<Entity>) {
        query.iter().for_each(|entity| list.push(entity));
    }
    // The plan holds the filter, and `F` only names it.
    let Query { world, data, plan, ticks, .. } = query;
    append(Query { world, data, plan, ticks, filter: PhantomData }, list);
}

impl<D: ReadOnlyQueryData, F: QueryFilter> Clone for Query<'_, '_, D, F> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: ReadOnlyQueryData, F: QueryFilter> Copy for Query<'_, '_, D, F> {}

impl<'w, 's, D: QueryData, F: QueryFilter> Query<'w, 's, D, F> {
    /// The same query, with each `&mut T` as `&T`.
    #[inline]
    pub fn as_readonly(&self) -> Query<'_, 's, D::ReadOnly, F> {
        Query { world: self.world, data: self.data, plan: self.plan, ticks: self.ticks, filter: PhantomData }
    }

    /// A shorter-lived copy, to pass by value.
    #[inline]
    pub fn reborrow(&mut self) -> Query<'_, 's, D, F> {
        Query { world: self.world, data: self.data, plan: self.plan, ticks: self.ticks, filter: PhantomData }
    }

    /// Reads every match.
    #[inline(always)]
    pub fn iter(&self) -> QueryIter<'_, 's, D::ReadOnly, F> {
        self.as_readonly().into_iter()
    }

    /// Visits every match, for writing.
    #[inline(always)]
    pub fn iter_mut(&mut self) -> QueryIter<'_, 's, D, F> {
        self.reborrow().into_iter()
    }

    /// Reads every match, on the current rayon pool.
    pub fn par_iter(&self) -> QueryParIter<'_, 's, D::ReadOnly, F> {
        QueryParIter(self.as_readonly())
    }

    /// Visits every match, for writing, on the current rayon pool.
    pub fn par_iter_mut(&mut self) -> QueryParIter<'_, 's, D, F> {
        QueryParIter(self.reborrow())
    }

    /// Reads those of the entities that match, in the order given.
    pub fn iter_many(
        &self,
        entities: impl IntoIterator<Item: Borrow<Entity>>,
    ) -> impl Iterator<Item = ReadItem<'_, D>> {
        entities.into_iter().filter_map(|entity| self.get(*entity.borrow()).ok())
    }

    /// Reads one entity.
    #[inline]
    pub fn get(&self, entity: Entity) -> Result<ReadItem<'_, D>, QueryEntityError> {
        self.as_readonly().get_inner(entity)
    }

    /// One entity, for writing.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Result<D::Item<'_>, QueryEntityError> {
        self.reborrow().get_inner(entity)
    }

    /// One entity, for as long as the world is borrowed.
    #[inline]
    pub fn get_inner(self, entity: Entity) -> Result<D::Item<'w>, QueryEntityError> {
        // SAFETY: the query is consumed, so it gives out no other item.
        unsafe { self.fetch(entity) }
    }

    /// Reads several entities.
    pub fn get_many<const N: usize>(&self, entities: [Entity; N]) -> Result<[ReadItem<'_, D>; N], QueryEntityError> {
        all_ok(entities.map(|entity| self.get(entity)))
    }

    /// Several different entities, for writing.
    pub fn get_many_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Result<[D::Item<'_>; N], QueryEntityError> {
        self.reborrow().into_many(entities)
    }

    /// Reads the only match.
    pub fn single(&self) -> Result<ReadItem<'_, D>, QuerySingleError> {
        self.as_readonly().single_inner()
    }

    /// The only match, for writing.
    pub fn single_mut(&mut self) -> Result<D::Item<'_>, QuerySingleError> {
        self.reborrow().single_inner()
    }

    /// The only match, for as long as the world is borrowed.
    pub fn single_inner(self) -> Result<D::Item<'w>, QuerySingleError> {
        let mut items = self.into_iter();
        match (items.next(), items.next()) {
            (Some(item), None) => Ok(item),
            (None, _) => Err(QuerySingleError::NoEntities(type_name::<Self>())),
            _ => Err(QuerySingleError::MultipleEntities(type_name::<Self>())),
        }
    }

    /// Whether the entity matches.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.get(entity).is_ok()
    }

    /// Whether nothing matches.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// How many entities match.
    pub fn count(&self) -> usize {
        self.iter().count()
    }

    pub(crate) fn into_many<const N: usize>(self, entities: [Entity; N]) -> Result<[D::Item<'w>; N], QueryEntityError> {
        if let Some(twice) = (0..N).find(|&index| entities[..index].contains(&entities[index])) {
            return Err(QueryEntityError::AliasedMutability(entities[twice]));
        }
        // SAFETY: the query is consumed, and no entity is in the list twice.
        all_ok(entities.map(|entity| unsafe { self.fetch(entity) }))
    }

    /// # Safety
    /// Unless `D` is read-only, this query gives out no other item of the entity.
    #[inline]
    unsafe fn fetch(&self, entity: Entity) -> Result<D::Item<'w>, QueryEntityError> {
        // The filter comes first: what fails it may be lent to another query.
        // SAFETY: a query has its claims for `'w`, and has no other item of the entity out that writes.
        if unsafe { self.plan.admits(self.world, self.ticks.last_run, entity) }
            // SAFETY: the row claims nothing, and the entity passes the filter and is not given out otherwise.
            && let Some(item) = unsafe { data::fetch_if_whole::<D>(self.view(), Row::of(entity)) }
        {
            return Ok(item);
        }
        self.world.check_alive(entity)?;
        Err(QueryEntityError::QueryDoesNotMatch(entity))
    }

    #[inline(always)]
    fn view(&self) -> D::View<'w> {
        // SAFETY: `Prepared::query` makes a query only from state of this world, with the written columns open.
        unsafe { D::view(self.data, self.world, self.ticks) }
    }

    #[inline(always)]
    fn scan(&mut self) -> scan::Scan<'w, 's> {
        // SAFETY: a query has its claims for `'w`. Each `Mut` that it gave out borrows or has consumed it, so
        // none is live while it is borrowed here.
        unsafe { self.plan.publish_writes(self.world, self.ticks.last_run) };
        scan::Scan::new(self.world, self.plan, self.ticks.last_run)
    }
}

fn all_ok<T, const N: usize>(results: [Result<T, QueryEntityError>; N]) -> Result<[T; N], QueryEntityError> {
    match results.iter().find_map(|result| result.as_ref().err()) {
        Some(&error) => Err(error),
        None => Ok(results.map(|result| result.unwrap_or_else(|_| unreachable!()))),
    }
}

impl<'a, 's, D: QueryData, F: QueryFilter> IntoIterator for &'a Query<'_, 's, D, F> {
    type Item = ReadItem<'a, D>;
    type IntoIter = QueryIter<'a, 's, D::ReadOnly, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, 's, D: QueryData, F: QueryFilter> IntoIterator for &'a mut Query<'_, 's, D, F> {
    type Item = D::Item<'a>;
    type IntoIter = QueryIter<'a, 's, D, F>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// The only match of a query. With none or several, the system is skipped, unless it takes an
/// `Option<Single>`.
pub struct Single<'w, 's, D: QueryData, F: QueryFilter = ()> {
    pub(crate) item: D::Item<'w>,
    pub(crate) filter: PhantomData<fn(&'s ()) -> F>,
}

impl<'w, D: QueryData, F: QueryFilter> Single<'w, '_, D, F> {
    /// The item.
    pub fn into_inner(self) -> D::Item<'w> {
        self.item
    }
}

impl<'w, D: QueryData, F: QueryFilter> Deref for Single<'w, '_, D, F> {
    type Target = D::Item<'w>;

    fn deref(&self) -> &Self::Target {
        &self.item
    }
}

impl<D: QueryData, F: QueryFilter> DerefMut for Single<'_, '_, D, F> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.item
    }
}

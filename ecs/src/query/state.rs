//! A query's lasting state, which also runs the query outside systems.

#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;

use super::{Needs, Plan, ReadItem};
use crate::change::Ticks;
use crate::world::WorldId;
use crate::{Entity, Query, QueryData, QueryEntityError, QueryFilter, QueryIter, QuerySingleError, World};

/// What a query keeps between runs. It does not name the query's types, which need not be `'static`.
pub struct Prepared<S> {
    data: S,
    pub(crate) plan: Plan,
}

impl<S: Copy> Prepared<S> {
    pub(crate) fn new<D: QueryData<State = S>, F: QueryFilter>(world: &mut World, user: &str) -> Self {
        let (id, mut needs) = (world.id, Needs::default());
        let data = D::init(world, &mut needs);
        let plan = Plan::new(needs, D::READS_ID, F::describe(world));
        Self { data, plan: adopt(plan, world, id, user, type_name::<D>()) }
    }

    /// # Safety
    /// It was prepared in this world, for `F` and for `D` or its mutable form. For `'w`, nothing
    /// else writes what `D` reads or touches what it writes, and the columns that it writes are open.
    #[inline]
    pub(crate) unsafe fn query<'w, D: QueryData<State = S>, F: QueryFilter>(
        &mut self,
        world: &'w World,
        ticks: Ticks,
    ) -> Query<'w, '_, D, F> {
        self.plan.refresh(world);
        Query { world, data: self.data, plan: &self.plan, ticks, filter: PhantomData }
    }
}

/// Checks a plan that was made in the world `id`, and has its columns watched. It is compiled once for all queries.
fn adopt(plan: Result<Plan, &str>, world: &mut World, id: WorldId, user: &str, query: &str) -> Plan {
    let plan = plan
        .unwrap_or_else(|component| panic!("in `{user}`, the query `{query}` has conflicting access to `{component}`"));
    // SOUNDNESS: the data and the plan hold ids of this world's columns.
    id.check(world, user);
    for &column in &plan.watched {
        if let Some(column) = world.columns.erased_at_mut(column as usize) {
            column.stamps.get_mut().watch();
        }
    }
    plan
}

/// A query that runs directly on a [`World`], from [`World::query`].
///
/// It has no last run of its own. In an exclusive system, change filters count from that system's
/// last run; elsewhere everything counts as changed. [`SystemState`](crate::SystemState) has one.
///
/// Each method panics if it is given a world other than the one that made the query.
pub struct QueryState<D: QueryData, F: QueryFilter = ()> {
    world: WorldId,
    prepared: Prepared<D::State>,
    filter: PhantomData<fn() -> F>,
}

impl<D: QueryData, F: QueryFilter> QueryState<D, F> {
    /// Prepares the query.
    ///
    /// # Panics
    /// If `D` writes a component that it also mentions elsewhere.
    pub fn new(world: &mut World) -> Self {
        Self { world: world.id, prepared: Prepared::new::<D, F>(world, "World::query"), filter: PhantomData }
    }

    /// The query, for reading.
    #[inline]
    #[track_caller]
    pub fn query<'w>(&mut self, world: &'w World) -> Query<'w, '_, D::ReadOnly, F> {
        self.world.check(world, type_name::<Self>());
        // SAFETY: the world was checked above, `D::ReadOnly` writes nothing, and `&World` rules out other writers.
        unsafe { self.prepared.query(world, world.ticks()) }
    }

    /// The query, for writing.
    #[inline]
    #[track_caller]
    pub fn query_mut<'w>(&mut self, world: &'w mut World) -> Query<'w, '_, D, F> {
        self.world.check(world, type_name::<Self>());
        let ticks = world.ticks();
        for term in self.prepared.plan.terms.iter().filter(|term| term.writes) {
            if let Some(column) = world.columns.erased_at_mut(term.column as usize) {
                column.stamps.get_mut().open(ticks.now, false);
            }
        }
        // SAFETY: the world was checked above and is borrowed exclusively, and the loop opened each written column.
        unsafe { self.prepared.query(world, ticks) }
    }

    /// As [`Query::iter`].
    #[inline(always)]
    pub fn iter<'w>(&mut self, world: &'w World) -> QueryIter<'w, '_, D::ReadOnly, F> {
        self.query(world).into_iter()
    }

    /// As [`Query::iter_mut`].
    #[inline(always)]
    pub fn iter_mut<'w>(&mut self, world: &'w mut World) -> QueryIter<'w, '_, D, F> {
        self.query_mut(world).into_iter()
    }

    /// As [`Query::get`].
    #[inline]
    pub fn get<'w>(&mut self, world: &'w World, entity: Entity) -> Result<ReadItem<'w, D>, QueryEntityError> {
        self.query(world).get_inner(entity)
    }

    /// As [`Query::get_mut`].
    #[inline]
    pub fn get_mut<'w>(&mut self, world: &'w mut World, entity: Entity) -> Result<D::Item<'w>, QueryEntityError> {
        self.query_mut(world).get_inner(entity)
    }

    /// As [`Query::get_many_mut`].
    pub fn get_many_mut<'w, const N: usize>(
        &mut self,
        world: &'w mut World,
        entities: [Entity; N],
    ) -> Result<[D::Item<'w>; N], QueryEntityError> {
        self.query_mut(world).into_many(entities)
    }

    /// As [`Query::single`].
    pub fn single<'w>(&mut self, world: &'w World) -> Result<ReadItem<'w, D>, QuerySingleError> {
        self.query(world).single_inner()
    }

    /// As [`Query::single_mut`].
    pub fn single_mut<'w>(&mut self, world: &'w mut World) -> Result<D::Item<'w>, QuerySingleError> {
        self.query_mut(world).single_inner()
    }
}

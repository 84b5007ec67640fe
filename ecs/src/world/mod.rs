//! The world: entities and their components.

mod despawn;
mod entity;
mod frame;
mod resources;

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use entity::{EntityRef, EntityWorldMut, component_count};
pub use frame::start_frame;
pub use resources::FromWorld;

use crate::allocator::Allocator;
use crate::change::{Mark, Ticks};
use crate::commands::CommandQueue;
use crate::lifecycle::dispatch::Lifecycle;
use crate::observer::Observers;
use crate::stable::StableIds;
use crate::storage::{AnyColumn, Channels, Columns, Resources, Table, Tick, TrimSignal, TypedColumn};
use crate::{
    Bundle, Commands, Component, Entity, EntityNotSpawnedError, Mut, QueryData, QueryEntityError, QueryFilter,
    QueryState,
};

/// Holds entities, their components, resources, messages and observers.
///
/// ```
/// use esker_ecs::prelude::*;
///
/// #[derive(Component)]
/// struct Health(u32);
///
/// let mut world = World::new();
/// let orc = world.spawn(Health(10)).id();
/// world.get_mut::<Health>(orc).unwrap().0 -= 3;
/// assert_eq!(world.get::<Health>(orc).unwrap().0, 7);
/// ```
pub struct World {
    pub(crate) id: WorldId,
    /// What a write outside a system is stamped with: later than every system's last run.
    tick: AtomicU64,
    /// The last run of the exclusive system that is running, or zero.
    pub(crate) last_run: Tick,
    pub(crate) entities: Allocator,
    pub(crate) columns: Table<Columns>,
    pub(crate) resources: Table<Resources>,
    pub(crate) channels: Table<Channels>,
    pub(crate) trim_signal: TrimSignal,
    /// By entity index, where each child probably is among its parent's children.
    pub(crate) child_positions: Vec<u32>,
    /// A `SystemState` has been made that gives `Commands` to whoever has a `&World`.
    pub(crate) lends_commands: bool,
    pub(crate) lifecycle: Lifecycle,
    pub(crate) stable_ids: StableIds,
    // These two are never locked: the mutexes only make the world `Sync`.
    pub(crate) observers: Mutex<Observers>,
    queue: Mutex<CommandQueue>,
}

/// Ties state that holds table ids to the world that gave them.
///
/// SOUNDNESS: cells are cast by those ids, so no two worlds have the same id. Whoever has `&mut World` can swap it
/// for another, so the check comes after the last user code that had one, and before each use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct WorldId(u64);

impl WorldId {
    #[inline]
    #[track_caller]
    pub fn check(self, world: &World, user: &str) {
        assert!(self == world.id, "`{user}` belongs to another world");
    }
}

/// The content of a mutex that is never locked.
#[inline]
pub(crate) fn unlocked<T>(mutex: &mut Mutex<T>) -> &mut T {
    mutex.get_mut().unwrap_or_else(|poison| poison.into_inner())
}

impl Default for World {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut world = Self {
            id: WorldId(NEXT_ID.fetch_add(1, Relaxed)),
            tick: AtomicU64::new(1),
            last_run: 0,
            entities: Allocator::default(),
            columns: Table::default(),
            resources: Table::default(),
            channels: Table::default(),
            trim_signal: TrimSignal::default(),
            child_positions: Vec::new(),
            observers: Mutex::default(),
            lends_commands: false,
            lifecycle: Lifecycle::default(),
            stable_ids: StableIds::default(),
            queue: Mutex::default(),
        };
        crate::hierarchy::register(&mut world);
        world
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World").field("entities", &self.entity_count()).finish_non_exhaustive()
    }
}

impl World {
    /// An empty world.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes an entity with these components.
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityWorldMut<'_> {
        let mut entity = self.spawn_empty();
        entity.put(bundle, true);
        entity
    }

    /// Makes an entity with no components.
    #[inline]
    pub fn spawn_empty(&mut self) -> EntityWorldMut<'_> {
        let entity = self.entities.spawn();
        EntityWorldMut::new(self, entity)
    }

    /// Makes an entity for each bundle, at once, and returns their ids.
    pub fn spawn_batch<I>(&mut self, bundles: I) -> std::vec::IntoIter<Entity>
    where
        I: IntoIterator<Item: Bundle>,
    {
        let bundles = bundles.into_iter();
        let expected = bundles.size_hint().0;
        self.entities.reserve_capacity(expected);
        I::Item::reserve_in(self, expected);
        bundles.map(|bundle| self.spawn(bundle).id()).collect::<Vec<_>>().into_iter()
    }

    /// Whether the entity is alive.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.entities.contains(entity)
    }

    /// How many entities are alive. Resources and observers are not entities.
    pub fn entity_count(&self) -> u32 {
        self.entities.alive() as u32
    }

    /// Every live entity, in order of index.
    pub fn iter_entities(&self) -> impl Iterator<Item = EntityRef<'_>> {
        self.entities.iter().map(|entity| EntityRef::new(self, entity))
    }

    /// Every `T`, with its entity. Unlike a query, this needs no `&mut World` to prepare.
    pub fn iter_component<T: Component>(&self) -> impl Iterator<Item = (Entity, &T)> {
        self.column::<T>().into_iter().flat_map(|column| {
            let values = column.store.values.iter().map(|value| value.read());
            column.set.entities().iter().copied().zip(values)
        })
    }

    /// The entity's component, if it is alive and has one.
    #[inline]
    pub fn get<T: Component>(&self, entity: Entity) -> Option<&T> {
        self.column::<T>()?.get(entity)
    }

    /// The entity's component, for writing.
    #[inline]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Option<Mut<'_, T>> {
        const { assert!(T::MUTABLE, "the hierarchy is changed by inserting `ChildOf`, not in place") };
        self.get_mut_unhooked(entity)
    }

    /// The same component of several different entities, for writing.
    ///
    /// ```
    /// # use esker_ecs::prelude::*;
    /// #[derive(Component)]
    /// struct Gold(u32);
    ///
    /// let mut world = World::new();
    /// let pair = [world.spawn(Gold(5)).id(), world.spawn(Gold(0)).id()];
    /// let [mut buyer, mut seller] = world.get_many_mut::<Gold, 2>(pair).unwrap();
    /// std::mem::swap(&mut buyer.0, &mut seller.0);
    /// assert!(world.get_many_mut::<Gold, 2>([pair[0], pair[0]]).is_err());
    /// ```
    pub fn get_many_mut<T: Component, const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Result<[Mut<'_, T>; N], QueryEntityError> {
        self.query::<&mut T>().query_mut(self).into_many(entities)
    }

    /// Reads one entity.
    ///
    /// # Panics
    /// If it does not exist.
    #[inline]
    #[track_caller]
    pub fn entity(&self, entity: Entity) -> EntityRef<'_> {
        match self.get_entity(entity) {
            Ok(entity) => entity,
            Err(error) => missing(error),
        }
    }

    /// Changes one entity.
    ///
    /// # Panics
    /// If it does not exist.
    #[inline]
    #[track_caller]
    pub fn entity_mut(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        match self.get_entity_mut(entity) {
            Ok(entity) => entity,
            Err(error) => missing(error),
        }
    }

    /// Reads one entity, if it exists.
    #[inline]
    pub fn get_entity(&self, entity: Entity) -> Result<EntityRef<'_>, EntityNotSpawnedError> {
        self.check_alive(entity).map(|()| EntityRef::new(self, entity))
    }

    /// Changes one entity, if it exists.
    #[inline]
    pub fn get_entity_mut(&mut self, entity: Entity) -> Result<EntityWorldMut<'_>, EntityNotSpawnedError> {
        self.check_alive(entity).map(|()| EntityWorldMut::new(self, entity))
    }

    /// A query to run outside a system. Keep it, if it runs often.
    pub fn query<D: QueryData>(&mut self) -> QueryState<D> {
        QueryState::new(self)
    }

    /// A query with a filter, to run outside a system.
    pub fn query_filtered<D: QueryData, F: QueryFilter>(&mut self) -> QueryState<D, F> {
        QueryState::new(self)
    }

    /// Queues commands for the next [`flush`](Self::flush).
    pub fn commands(&mut self) -> Commands<'_, '_> {
        Commands::new(unlocked(&mut self.queue), &self.entities, 0)
    }

    /// Applies what [`commands`](Self::commands) queued, and frees the journal entries and
    /// messages that every reader has passed. Each run of a schedule ends with this.
    #[inline]
    pub fn flush(&mut self) {
        self.apply_own_commands();
        if self.trim_signal.take() {
            self.trim_logs();
        }
    }

    /// How many entries the removal journals hold, in all.
    pub fn journal_len(&self) -> usize {
        self.columns.erased().iter().map(|column| column.store.journal_len()).sum()
    }

    #[inline]
    pub(crate) fn apply_own_commands(&mut self) {
        if !unlocked(&mut self.queue).is_empty() {
            std::mem::take(unlocked(&mut self.queue)).apply(self);
        }
    }

    fn trim_logs(&mut self) {
        self.columns.erased_mut().for_each(|column| column.store.trim_journals());
        self.channels.erased_mut().for_each(|channel| channel.trim());
    }

    #[inline]
    pub(crate) fn check_alive(&self, entity: Entity) -> Result<(), EntityNotSpawnedError> {
        if self.contains(entity) { Ok(()) } else { Err(EntityNotSpawnedError { entity }) }
    }

    #[inline]
    pub(crate) fn ticks(&self) -> Ticks {
        Ticks { last_run: self.last_run, now: self.tick.load(Relaxed) }
    }

    #[inline]
    pub(crate) fn now(&mut self) -> Tick {
        *self.tick.get_mut()
    }

    /// Gives `runs` systems a tick each, and returns the first.
    #[inline]
    pub(crate) fn advance(&mut self, runs: usize) -> Tick {
        let first = self.now();
        *self.tick.get_mut() += runs as Tick;
        first
    }

    /// Ends the current tick, and returns it.
    #[inline]
    pub(crate) fn advance_shared(&self) -> Tick {
        self.tick.fetch_add(1, Relaxed)
    }

    #[inline]
    pub(crate) fn column<T: Component>(&self) -> Option<&TypedColumn<T>> {
        self.columns.get::<T>()
    }

    #[inline]
    pub(crate) fn column_mut<T: Component>(&mut self) -> Option<&mut TypedColumn<T>> {
        self.columns.get_mut::<T>()
    }

    #[inline]
    pub(crate) fn any_column(&self, id: u32) -> &AnyColumn {
        &self.columns.erased()[id as usize]
    }

    /// `entity` must be alive.
    #[inline]
    pub(crate) fn insert_unhooked<T: Component>(&mut self, entity: Entity, value: T) {
        let now = self.now();
        let (id, column) = self.columns.register::<T>();
        self.entities.note_column(entity, id.0);
        let lifecycle = &mut self.lifecycle;
        column.insert_noting(entity, value, now, |added| lifecycle.note_insertion(entity, id.0, added));
    }

    #[inline]
    pub(crate) fn get_mut_unhooked<T: Component>(&mut self, entity: Entity) -> Option<Mut<'_, T>> {
        let ticks = Ticks { last_run: self.last_run, now: self.now() };
        let column = self.column_mut::<T>()?;
        let slot = column.set.slot(entity)?;
        let value = column.store.values.get_mut(slot)?.get_mut();
        Some(Mut { value, mark: Mark::Slot { stamps: column.stamps.get_mut(), slot }, ticks })
    }
}

#[cold]
#[track_caller]
fn missing(error: EntityNotSpawnedError) -> ! {
    panic!("{error}")
}

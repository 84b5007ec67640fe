//! How each system parameter is claimed, and then borrowed from a world.

#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::access::{Access, Data};
use crate::change::Ticks;
use crate::commands::CommandQueue;
use crate::parallel_commands::PieceQueues;
use crate::query::Prepared;
use crate::storage::{Cursor, Id};
use crate::{
    Commands, Component, FromWorld, Message, MessageReader, MessageWriter, Mut, ParallelCommands, Query, QueryData,
    QueryFilter, QuerySingleError, ReadOnlyQueryData, Removed, RemovedComponents, Res, ResMut, Resource, Single, World,
};

/// One run of one system.
#[derive(Clone, Copy)]
pub struct Run<'w> {
    pub(super) world: &'w World,
    pub(super) ticks: Ticks,
    /// The allocator's lane that its commands reserve ids from.
    pub(super) lane: usize,
}

/// Why a parameter cannot be had.
#[derive(Debug)]
pub enum ParamError {
    /// With the resource's name.
    MissingResource(&'static str),
    /// A `Single` found no match, or several.
    NotSingle(QuerySingleError),
}

pub(crate) type ParamItem<'w, 's, P> = <P as SystemParam>::Item<'w, 's>;

/// What a system can take: [`Query`], [`Single`], [`Res`], [`ResMut`], an `Option` of the last
/// three, [`Local`], [`Commands`], [`ParallelCommands`], [`Removed`], [`RemovedComponents`], [`MessageReader`],
/// [`MessageWriter`], [`ParamSet`](crate::ParamSet), `&World`, a tuple of up to 16, or a struct of
/// them that derives this trait. Such a struct names its lifetimes `'w` and `'s`.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Enemy;
/// # #[derive(Resource)] struct Limit(usize);
/// #[derive(SystemParam)]
/// struct Crowd<'w, 's> {
///     enemies: Query<'w, 's, &'static Enemy>,
///     limit: Res<'w, Limit>,
/// }
///
/// let mut world = World::new();
/// world.insert_resource(Limit(1));
/// let has_room = |crowd: Crowd| crowd.enemies.count() < crowd.limit.0;
/// assert_eq!(world.run_system_once(has_room), Ok(true));
/// ```
///
/// # Safety
/// Only this crate and its derive implement it. `init` claims all that `fetch` borrows.
pub unsafe trait SystemParam: Sized {
    #[doc(hidden)]
    type State: Send + 'static;
    /// The same type, with other lifetimes.
    type Item<'w, 's>: SystemParam<State = Self::State>;

    #[doc(hidden)]
    fn init(world: &mut World, access: &mut Access) -> Self::State;

    /// # Safety
    /// `state` is of the run's world. For `'w`, nothing conflicts with what `init` claimed, and the
    /// columns that it writes are open.
    #[doc(hidden)]
    unsafe fn fetch<'w, 's>(state: &'s mut Self::State, run: Run<'w>) -> Result<Self::Item<'w, 's>, ParamError>;

    #[doc(hidden)]
    #[inline]
    fn take_commands(_: &mut Self::State, _: &mut CommandQueue) {}
}

/// A parameter that can be had from a `&World`.
///
/// # Safety
/// Only this crate and its derive implement it. `init` claims no write.
pub unsafe trait ReadOnlySystemParam: SystemParam {}

/// A value that belongs to one system, and lasts from one run to the next.
#[derive(Debug)]
pub struct Local<'s, T: FromWorld + Send + 'static> {
    value: &'s mut T,
}

impl<T: FromWorld + Send + 'static> Deref for Local<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value
    }
}

impl<T: FromWorld + Send + 'static> DerefMut for Local<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.value
    }
}

impl<'s, T: FromWorld + Send + 'static> Local<'s, T> {
    #[inline]
    pub(super) fn new(value: &'s mut T) -> Self {
        Self { value }
    }

    /// SOUNDNESS: `from_world` could swap the world for another, whose ids the next parameter would then keep.
    pub(super) fn make(world: &mut World) -> T {
        let id = world.id;
        let value = T::from_world(world);
        assert!(id == world.id, "`{}::from_world` replaced the world that it was given", type_name::<T>());
        value
    }
}

/// Implements `SystemParam` from its state's type, an `init` and a `fetch`.
macro_rules! param {
    (
        [$($generics:tt)*] $param:ty => $item:ty, $state:ty;
        init($world:pat, $access:pat) $init:block
        fetch($held:pat, $run:pat) $fetch:block
        $($more:item)*
    ) => {
        // SAFETY: each `init` below claims what its `fetch` borrows.
        unsafe impl<$($generics)*> SystemParam for $param {
            type State = $state;
            type Item<'w, 's> = $item;

            fn init($world: &mut World, $access: &mut Access) -> Self::State $init

            #[inline]
            unsafe fn fetch<'w, 's>($held: &'s mut Self::State, $run: Run<'w>) -> Result<Self::Item<'w, 's>, ParamError> $fetch

            $($more)*
        }
    };
}

/// Implements `Option<$param>`, which is `None` where the parameter cannot be had.
macro_rules! optional {
    ([$($generics:tt)*] $param:ty) => {
        param! {
            [$($generics)*] Option<$param> => Option<ParamItem<'w, 's, $param>>, <$param as SystemParam>::State;
            init(world, access) { <$param>::init(world, access) }
            fetch(state, run) {
                // SAFETY: the state and the claims are those of the inner parameter, whose `init` made them.
                Ok(unsafe { <$param>::fetch(state, run) }.ok())
            }
        }
    };
}

macro_rules! read_only {
    ($([$($generics:tt)*] $param:ty;)*) => {$(
        // SAFETY: its `init` claims no write.
        unsafe impl<$($generics)*> ReadOnlySystemParam for $param {}
    )*};
}

param! {
    [D: QueryData, F: QueryFilter] Query<'_, '_, D, F> => Query<'w, 's, D, F>, Prepared<D::State>;
    init(world, access) {
        let state = Prepared::new::<D, F>(world, access.system);
        access.claim_query(&state.plan);
        state
    }
    fetch(state, run) {
        // SAFETY: `init` prepared the query in this world and claimed its terms, and the written columns are open.
        Ok(unsafe { state.query::<D, F>(run.world, run.ticks) })
    }
}

param! {
    [D: QueryData, F: QueryFilter] Single<'_, '_, D, F> => Single<'w, 's, D, F>, Prepared<D::State>;
    init(world, access) { Query::<D, F>::init(world, access) }
    fetch(state, run) {
        // SAFETY: `init` prepared and claimed it as a `Query` in this world, and the written columns are open.
        let item = unsafe { state.query::<D, F>(run.world, run.ticks) }.single_inner();
        Ok(Single { item: item.map_err(ParamError::NotSingle)?, filter: PhantomData })
    }
}

fn claim_resource<R: Resource>(world: &mut World, access: &mut Access, writes: bool) -> Id<R> {
    let id = world.resources.register::<R>().0;
    access.claim(Data::Resource(id.0), type_name::<R>(), writes);
    id
}

param! {
    [R: Resource] Res<'_, R> => Res<'w, R>, Id<R>;
    init(world, access) { claim_resource(world, access, false) }
    fetch(id, run) {
        // SAFETY: `init` took the id from this world's resources.
        let slot = unsafe { run.world.resources.at(*id) }.read().as_ref();
        let slot = slot.ok_or(ParamError::MissingResource(type_name::<R>()))?;
        Ok(Res { value: &slot.value, stamps: &slot.stamps, last_run: run.ticks.last_run })
    }
}

param! {
    [R: Resource] ResMut<'_, R> => ResMut<'w, R>, Id<R>;
    init(world, access) { claim_resource(world, access, true) }
    fetch(id, run) {
        // SAFETY: `init` took the id from this world's resources, and claimed the write, so nothing else borrows it.
        let slot = unsafe { run.world.resources.at(*id).write() }.as_mut();
        let slot = slot.ok_or(ParamError::MissingResource(type_name::<R>()))?;
        Ok(ResMut { inner: Mut::of_resource(slot, run.ticks) })
    }
}

optional!(['a, R: Resource] Res<'a, R>);
optional!(['a, R: Resource] ResMut<'a, R>);
optional!(['a, 'b, D: QueryData, F: QueryFilter] Single<'a, 'b, D, F>);

param! {
    [T: FromWorld + Send + 'static] Local<'_, T> => Local<'s, T>, T;
    init(world, _) { Local::make(world) }
    fetch(value, _) { Ok(Local::new(value)) }
}

param! {
    [] Commands<'_, '_> => Commands<'w, 's>, CommandQueue;
    init(_, access) {
        access.defers = true;
        CommandQueue::default()
    }
    fetch(queue, run) { Ok(Commands::new(queue, &run.world.entities, run.lane)) }

    #[inline]
    fn take_commands(own: &mut CommandQueue, all: &mut CommandQueue) {
        all.append(own);
    }
}

param! {
    [] ParallelCommands<'_, '_> => ParallelCommands<'w, 's>, PieceQueues;
    init(_, access) {
        (access.defers, access.in_pieces) = (true, true);
        PieceQueues::default()
    }
    fetch(queues, run) { Ok(ParallelCommands::new(queues, &run.world.entities, run.world.id)) }

    fn take_commands(own: &mut PieceQueues, all: &mut CommandQueue) {
        own.drain_into(all);
    }
}

param! {
    [] &World => &'w World, ();
    init(_, access) { access.claim(Data::Everything, "World", false) }
    fetch(_, run) { Ok(run.world) }
}

// Journals change only while the world is borrowed exclusively, so their readers claim nothing.
param! {
    [T: Component] Removed<'_, '_, T> => Removed<'w, 's, T>, (Id<T>, Cursor);
    init(world, _) {
        let (id, column) = world.columns.register::<T>();
        (id, column.store.value_journal.reader_from_now(&world.trim_signal))
    }
    fetch((id, cursor), run) {
        // SAFETY: `init` took the id from this world's columns.
        Ok(Removed { log: &unsafe { run.world.columns.at(*id) }.store.value_journal, cursor })
    }
}

param! {
    [T: Component] RemovedComponents<'_, '_, T> => RemovedComponents<'w, 's, T>, (Id<T>, Cursor);
    init(world, _) {
        let (id, column) = world.columns.register::<T>();
        (id, column.store.entity_journal.reader_from_now(&world.trim_signal))
    }
    fetch((id, cursor), run) {
        // SAFETY: `init` took the id from this world's columns.
        let log = &unsafe { run.world.columns.at(*id) }.store.entity_journal;
        Ok(RemovedComponents { log, cursor, component: PhantomData })
    }
}

param! {
    [M: Message] MessageReader<'_, '_, M> => MessageReader<'w, 's, M>, (Id<M>, Cursor);
    init(world, access) {
        let (id, channel) = world.channels.register::<M>();
        access.claim(Data::Channel(id.0), type_name::<M>(), false);
        (id, channel.get_mut().reader_from_oldest(&world.trim_signal))
    }
    fetch((id, cursor), run) {
        // SAFETY: `init` took the id from this world's channels.
        Ok(MessageReader { log: unsafe { run.world.channels.at(*id) }.read(), cursor })
    }
}

param! {
    [M: Message] MessageWriter<'_, M> => MessageWriter<'w, M>, Id<M>;
    init(world, access) {
        let id = world.channels.register::<M>().0;
        access.claim(Data::Channel(id.0), type_name::<M>(), true);
        id
    }
    fetch(id, run) {
        // SAFETY: `init` took the id from this world's channels, and claimed the write, so nothing else borrows it.
        Ok(MessageWriter(unsafe { run.world.channels.at(*id).write() }))
    }
}

param! {
    [T: ?Sized] PhantomData<T> => PhantomData<T>, ();
    init(_, _) {}
    fetch(_, _) { Ok(PhantomData) }
}

read_only! {
    [D: ReadOnlyQueryData, F: QueryFilter] Query<'_, '_, D, F>;
    [D: ReadOnlyQueryData, F: QueryFilter] Single<'_, '_, D, F>;
    [D: ReadOnlyQueryData, F: QueryFilter] Option<Single<'_, '_, D, F>>;
    [R: Resource] Res<'_, R>;
    [R: Resource] Option<Res<'_, R>>;
    [T: FromWorld + Send + 'static] Local<'_, T>;
    [] Commands<'_, '_>;
    [] &World;
    [T: Component] Removed<'_, '_, T>;
    [T: Component] RemovedComponents<'_, '_, T>;
    [M: Message] MessageReader<'_, '_, M>;
    [T: ?Sized] PhantomData<T>;
}

macro_rules! tuple_param {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        // SAFETY: each part claims what it borrows, and claims that conflict are refused.
        unsafe impl<$($part: SystemParam),*> SystemParam for ($($part,)*) {
            type State = ($($part::State,)*);
            type Item<'w, 's> = ($($part::Item<'w, 's>,)*);

            fn init(world: &mut World, access: &mut Access) -> Self::State {
                ($($part::init(world, access),)*)
            }

            #[inline]
            unsafe fn fetch<'w, 's>(state: &'s mut Self::State, run: Run<'w>) -> Result<Self::Item<'w, 's>, ParamError> {
                // SAFETY: each part gets the state that its own `init` made, and `Access` refused parts that conflict.
                unsafe { Ok(($($part::fetch(&mut state.$index, run)?,)*)) }
            }

            #[inline]
            fn take_commands(state: &mut Self::State, queue: &mut CommandQueue) {
                $($part::take_commands(&mut state.$index, queue);)*
            }
        }

        read_only! { [$($part: ReadOnlySystemParam),*] ($($part,)*); }
    };
}

tuple_param!();
for_tuples!(tuple_param);

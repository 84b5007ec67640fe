//! What a system keeps between runs, and the steps of one run.

#![allow(unsafe_code)]

use std::any::type_name;

use super::{Access, ParamError, ParamItem, ReadOnlySystemParam, Run, SystemParam};
use crate::change::Ticks;
use crate::commands::CommandQueue;
use crate::storage::Tick;
use crate::world::WorldId;
use crate::{RunSystemError, World};

/// System parameters for code that is not a system. Each `get` or `get_mut` counts as a run.
///
/// Both panic if a resource is missing, if a [`Single`](crate::Single) does not match, or if they
/// are given a world other than the one that made the state.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Door;
/// let mut world = World::new();
/// let mut doors = SystemState::<Query<Entity, Changed<Door>>>::new(&mut world);
/// let door = world.spawn(Door).id();
/// assert_eq!(doors.get(&world).single(), Ok(door));
/// assert!(doors.get(&world).is_empty());
/// ```
pub struct SystemState<P: SystemParam + 'static> {
    params: P::State,
    name: &'static str,
    world: WorldId,
    written_columns: Vec<u32>,

    last_run: Tick,
    queue: CommandQueue,
}

impl<P: SystemParam + 'static> SystemState<P> {
    /// Prepares the parameters. Journal readers count from here.
    ///
    /// # Panics
    /// If they conflict with each other.
    pub fn new(world: &mut World) -> Self {
        Self::named(world, type_name::<Self>()).0
    }

    /// The parameters, if none writes.
    #[inline]
    #[track_caller]
    pub fn get<'w, 's>(&'s mut self, world: &'w World) -> ParamItem<'w, 's, P>
    where
        P: ReadOnlySystemParam,
    {
        self.world.check(world, self.name);
        // SAFETY: it is the right world, nothing is written, and `&World` rules out other writers.
        expect(unsafe { self.fetch(world, world.advance_shared(), 0) })
    }

    /// The parameters.
    #[inline]
    #[track_caller]
    pub fn get_mut<'w, 's>(&'s mut self, world: &'w mut World) -> ParamItem<'w, 's, P> {
        let now = world.advance(1);
        // SAFETY: the world is borrowed exclusively, and `open` checks that it is the right one.
        expect(unsafe {
            self.open(world, now);
            self.fetch(world, now, 0)
        })
    }

    /// Applies the commands that the parameters queued, then [flushes](World::flush) the world.
    #[track_caller]
    pub fn apply(&mut self, world: &mut World) {
        self.world.check(world, self.name);
        P::take_commands(&mut self.params, &mut self.queue);
        self.queue.apply(world);
        world.flush();
    }

    pub(crate) fn named(world: &mut World, name: &'static str) -> (Self, Access) {
        let (id, mut access) = (world.id, Access::new(name));
        let params = P::init(world, &mut access);
        // A `FromWorld` could have swapped the world between two parameters.
        id.check(world, name);
        let written_columns = access.written_columns();

        (Self { params, name, world: id, written_columns, last_run: 0, queue: CommandQueue::default() }, access)
    }

    #[inline]
    pub(crate) fn take_commands(&mut self, queue: &mut CommandQueue) {
        P::take_commands(&mut self.params, queue);
    }

    #[inline]
    pub(crate) fn run_alone<Out>(
        &mut self,
        world: &mut World,
        system: impl FnOnce(ParamItem<'_, '_, P>) -> Out,
    ) -> Result<Out, RunSystemError> {
        let now = world.advance(1);
        // SAFETY: the world is borrowed exclusively.
        unsafe { self.run_shared(world, now, 0, system) }
    }

    /// # Safety
    /// Nothing that conflicts with the parameters' claims runs meanwhile.
    #[inline(always)]
    pub(crate) unsafe fn run_shared<Out>(
        &mut self,
        world: &World,
        now: Tick,
        lane: usize,
        system: impl FnOnce(ParamItem<'_, '_, P>) -> Out,
    ) -> Result<Out, RunSystemError> {
        // SAFETY: the caller's promise, and `open` checks that it is the right world.
        let result = unsafe {
            self.open(world, now);
            self.fetch(world, now, lane).map(system)
        };
        for &column in &self.written_columns {
            // SAFETY: the write is claimed, and the parameters did not outlive `system`.
            unsafe { world.any_column(column).stamps.write() }.settle();
        }
        result
    }

    /// # Safety
    /// Nothing else borrows the columns that the parameters write.
    #[inline]
    #[track_caller]
    unsafe fn open(&self, world: &World, now: Tick) {
        self.world.check(world, self.name);
        for &column in &self.written_columns {
            // SAFETY: the caller's promise.
            unsafe { world.any_column(column).stamps.write() }.open(now);
        }
    }

    /// A run that does not take place leaves `last_run` alone, and so misses nothing.
    ///
    /// # Safety
    /// As for `SystemParam::fetch`.
    #[inline]
    unsafe fn fetch<'w, 's>(
        &'s mut self,
        world: &'w World,
        now: Tick,
        lane: usize,
    ) -> Result<ParamItem<'w, 's, P>, RunSystemError> {
        let run = Run { world, ticks: Ticks { last_run: self.last_run, now }, lane };
        let system = self.name;
        // SAFETY: the caller's promise.
        let params = unsafe { P::fetch(&mut self.params, run) }.map_err(|error| match error {
            ParamError::MissingResource(resource) => RunSystemError::MissingResource { system, resource },
            ParamError::NotSingle(cause) => RunSystemError::Skipped { system, cause },
        })?;
        self.last_run = now;
        Ok(params)
    }
}

#[inline]
#[track_caller]
fn expect<T>(params: Result<T, RunSystemError>) -> T {
    match params {
        Ok(params) => params,
        Err(error) => panic!("{error}"),
    }
}

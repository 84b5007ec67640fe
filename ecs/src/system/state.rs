//! What a system keeps between runs, and the steps of one run.

#![allow(unsafe_code)]

use std::any::type_name;

use super::{Access, ParamError, ParamItem, ReadOnlySystemParam, Run, SystemParam};
use crate::allocator::PIECES;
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
    /// Each with whether two parameters use it at once.
    written_columns: Vec<(u32, bool)>,
    in_pieces: bool,
    last_run: Tick,
    queue: CommandQueue,
}

impl<P: SystemParam + 'static> SystemState<P> {
    /// Prepares the parameters. Journal readers count from here.
    ///
    /// # Panics
    /// If they conflict with each other.
    pub fn new(world: &mut World) -> Self {
        let (state, access) = Self::named(world, type_name::<Self>());
        world.lends_commands |= access.defers && access.writes_nothing();
        state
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
        let now = self.start_alone(world);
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
        self.end_alone(world);
        P::take_commands(&mut self.params, &mut self.queue);
        self.queue.apply(world);
        world.flush();
    }

    #[cold]
    pub(crate) fn named(world: &mut World, name: &'static str) -> (Self, Access) {
        let (id, mut access) = (world.id, Access::new(name));
        let params = P::init(world, &mut access);
        // SOUNDNESS: the parameters hold ids of the world that `id` names, as whichever ran user code checked it.
        id.check(world, name);
        let (written_columns, in_pieces) = (access.written_columns(), access.in_pieces);
        let queue = CommandQueue::default();
        (Self { params, name, world: id, written_columns, in_pieces, last_run: 0, queue }, access)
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
        let now = self.start_alone(world);
        // SAFETY: the world is borrowed exclusively, so no other system runs.
        let result = unsafe { self.run_shared(world, now, 0, system) };
        self.end_alone(world);
        result
    }

    /// Returns the tick of the run.
    #[inline]
    fn start_alone(&self, world: &mut World) -> Tick {
        if self.in_pieces {
            world.entities.set_lanes(PIECES);
        }
        world.advance(1)
    }

    #[inline]
    fn end_alone(&self, world: &mut World) {
        if self.in_pieces {
            world.entities.set_lanes(1);
        }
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
        // SAFETY: no system that runs meanwhile uses what the parameters write, or writes what they read. `open`
        // checks that it is the right world, and opens the written columns before `fetch` needs them.
        let result = unsafe {
            self.open(world, now);
            self.fetch(world, now, lane).map(system)
        };
        for &(column, _) in &self.written_columns {
            // SAFETY: the write is claimed, and the parameters did not outlive `system`.
            unsafe { world.any_column(column).stamps.write() }.close();
        }
        result
    }

    /// # Safety
    /// Nothing else borrows the columns that the parameters write.
    #[inline(always)]
    #[track_caller]
    unsafe fn open(&self, world: &World, now: Tick) {
        self.world.check(world, self.name);
        for &(column, contested) in &self.written_columns {
            // SAFETY: the id is of this world, as just checked, so this is a written column, which nothing borrows.
            unsafe { world.any_column(column).stamps.write() }.open(now, contested);
        }
    }

    /// A run that does not take place leaves `last_run` alone, and so misses nothing.
    ///
    /// # Safety
    /// `world` made this state. For `'w`, nothing conflicts with the claims, and the written columns are open.
    #[inline(always)]
    unsafe fn fetch<'w, 's>(
        &'s mut self,
        world: &'w World,
        now: Tick,
        lane: usize,
    ) -> Result<ParamItem<'w, 's, P>, RunSystemError> {
        let run = Run { world, ticks: Ticks { last_run: self.last_run, now }, lane };
        let system = self.name;
        // SAFETY: `named` made the parameters' state in this world, their claims hold, and their columns are open.
        let params = unsafe { P::fetch(&mut self.params, run) }.map_err(|error| match error {
            ParamError::MissingResource(resource) => RunSystemError::MissingResource { system, resource },
            ParamError::NotSingle(cause) => RunSystemError::Skipped { system, cause },
        })?;
        self.last_run = now;
        Ok(params)
    }
}

/// Ends a run of [`SystemState::get_mut`] as a system's ends. Otherwise each `Changed` filter has to gather its writes anew.
#[track_caller]
pub fn close_writes<P: SystemParam>(state: &SystemState<P>, world: &mut World) {
    state.world.check(world, state.name);
    for &(column, _) in &state.written_columns {
        if let Some(column) = world.columns.erased_at_mut(column as usize) {
            column.stamps.get_mut().close();
        }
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

//! Makes systems of functions and closures.

#![allow(unsafe_code)]

use std::any::type_name;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::{Access, ParamItem};
use crate::commands::CommandQueue;
use crate::storage::Tick;
use crate::{FromWorld, Local, QueryData, QueryFilter, QueryState, RunSystemError, SystemParam, SystemState, World};

/// A function together with its state in one world.
pub trait System<Out>: Send {
    fn run_alone(&mut self, world: &mut World) -> Result<Out, RunSystemError>;

    /// # Safety
    /// Nothing that conflicts with the system's access runs meanwhile.
    unsafe fn run_shared(&mut self, _: &World, _now: Tick, _lane: usize) -> Result<Out, RunSystemError> {
        unreachable!("exclusive systems and conditions run alone")
    }

    fn take_commands(&mut self, _: &mut CommandQueue) {}
}

/// A function or closure that can run as a system, and returns `Out`.
///
/// It takes up to 16 [`SystemParam`]s. Or it is *exclusive*: it takes `&mut World`, then any of
/// [`Local`], `&mut QueryState` and `&mut SystemState`.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a system", note = "each parameter must be a `SystemParam`")]
pub trait IntoSystem<Out, Marker>: Sized + Send + 'static {
    #[doc(hidden)]
    fn into_system(self, world: &mut World) -> (impl System<Out> + use<Self, Out, Marker>, Access);
}

/// What a system in a schedule, or an observer, may return: nothing, or a `Result` whose error
/// becomes a panic.
pub trait SystemOutput: 'static {
    fn finish(self, system: &str);
}

impl SystemOutput for () {
    #[inline]
    fn finish(self, _: &str) {}
}

impl<E: Debug + 'static> SystemOutput for Result<(), E> {
    fn finish(self, system: &str) {
        if let Err(error) = self {
            panic!("system `{system}` failed: {error:?}");
        }
    }
}

/// Names `!`, which a closure that only panics returns.
pub trait Returns {
    type Output;
}

impl<T> Returns for fn() -> T {
    type Output = T;
}

impl SystemOutput for <fn() -> ! as Returns>::Output {
    fn finish(self, _: &str) {}
}

/// The system's output, or `None` if it was skipped. Any other error is a panic.
#[inline]
pub(crate) fn unless_skipped<Out>(result: Result<Out, RunSystemError>) -> Option<Out> {
    match result {
        Ok(output) => Some(output),
        Err(RunSystemError::Skipped { .. }) => None,
        Err(error) => panic!("{error}"),
    }
}

impl World {
    /// Runs a system once, as a new one, and applies its commands.
    pub fn run_system_once<Out, M>(&mut self, system: impl IntoSystem<Out, M>) -> Result<Out, RunSystemError> {
        let (mut system, _) = system.into_system(self);
        let output = system.run_alone(self);
        let mut queue = CommandQueue::default();
        system.take_commands(&mut queue);
        drop(system);
        queue.apply(self);
        self.flush();
        output
    }
}

struct Function<P: SystemParam + 'static, F> {
    state: SystemState<P>,
    call: F,
}

impl<P: SystemParam + 'static, F> Function<P, F> {
    fn new<Out>(world: &mut World, name: &'static str, call: F) -> (Self, Access)
    where
        F: FnMut(ParamItem<'_, '_, P>) -> Out,
    {
        let (state, access) = SystemState::named(world, name);
        (Self { state, call }, access)
    }
}

impl<Out, P: SystemParam, F: FnMut(ParamItem<'_, '_, P>) -> Out + Send> System<Out> for Function<P, F> {
    fn run_alone(&mut self, world: &mut World) -> Result<Out, RunSystemError> {
        self.state.run_alone(world, &mut self.call)
    }

    #[inline(always)]
    unsafe fn run_shared(&mut self, world: &World, now: Tick, lane: usize) -> Result<Out, RunSystemError> {
        // SAFETY: this system's access is the claims of the state's parameters, so nothing conflicts with those.
        unsafe { self.state.run_shared(world, now, lane, &mut self.call) }
    }

    fn take_commands(&mut self, queue: &mut CommandQueue) {
        self.state.take_commands(queue);
    }
}

/// A system whose output is passed through a function.
pub(crate) struct Mapped<S, F, In> {
    system: S,
    map: F,
    input: PhantomData<fn(In)>,
}

impl<S, F, In> Mapped<S, F, In> {
    pub fn new(system: S, map: F) -> Self {
        Self { system, map, input: PhantomData }
    }
}

impl<In, Out, S: System<In>, F: Fn(In) -> Out + Send> System<Out> for Mapped<S, F, In> {
    fn run_alone(&mut self, world: &mut World) -> Result<Out, RunSystemError> {
        self.system.run_alone(world).map(&self.map)
    }

    unsafe fn run_shared(&mut self, world: &World, now: Tick, lane: usize) -> Result<Out, RunSystemError> {
        // SAFETY: the inner system has this one's access, and `map` does not touch the world.
        unsafe { self.system.run_shared(world, now, lane) }.map(&self.map)
    }

    fn take_commands(&mut self, queue: &mut CommandQueue) {
        self.system.take_commands(queue);
    }
}

struct Exclusive<F> {
    last_run: Tick,
    call: F,
}

impl<Out, F: FnMut(&mut World) -> Out + Send> System<Out> for Exclusive<F> {
    fn run_alone(&mut self, world: &mut World) -> Result<Out, RunSystemError> {
        let outer = std::mem::replace(&mut world.last_run, self.last_run);
        let result = catch_unwind(AssertUnwindSafe(|| (self.call)(world)));
        world.last_run = outer;
        let output = result.unwrap_or_else(|panic| resume_unwind(panic));
        self.last_run = world.advance(1);
        world.apply_own_commands();
        Ok(output)
    }
}

/// What an exclusive system can take after `&mut World`.
pub trait ExclusiveParam {
    type State: Send + 'static;
    type Item<'s>;

    fn init(world: &mut World) -> Self::State;
    fn get(state: &mut Self::State) -> Self::Item<'_>;
}

impl<T: FromWorld + Send + 'static> ExclusiveParam for Local<'_, T> {
    type State = T;
    type Item<'s> = Local<'s, T>;

    fn init(world: &mut World) -> T {
        Local::make(world)
    }

    fn get(state: &mut T) -> Local<'_, T> {
        Local::new(state)
    }
}

macro_rules! borrowed_state {
    ($([$($generics:tt)*] $state:ty;)*) => {$(
        impl<$($generics)*> FromWorld for $state {
            fn from_world(world: &mut World) -> Self {
                Self::new(world)
            }
        }

        impl<$($generics)*> ExclusiveParam for &mut $state {
            type State = $state;
            type Item<'s> = &'s mut $state;

            fn init(world: &mut World) -> $state {
                <$state>::new(world)
            }

            fn get(state: &mut $state) -> &mut $state {
                state
            }
        }
    )*};
}

borrowed_state! {
    [D: QueryData + 'static, F: QueryFilter + 'static] QueryState<D, F>;
    [P: SystemParam + 'static] SystemState<P>;
}

/// Tells the exclusive implementations of `IntoSystem` from the others.
pub struct TakesWorld;

// Each function is bounded twice: the first signature lets the compiler infer the parameters, and
// the second, which `call` picks, is the one that is used.
macro_rules! function_system {
    ($(($param:ident $index:tt))*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl<F, Out, $($param: SystemParam + 'static),*> IntoSystem<Out, fn($($param),*)> for F
        where
            F: Send + 'static,
            for<'a> &'a mut F: FnMut($($param),*) -> Out + FnMut($(ParamItem<$param>),*) -> Out,
        {
            fn into_system(mut self, world: &mut World) -> (impl System<Out> + use<F, Out, $($param),*>, Access) {
                #[inline]
                fn call<Out, $($param),*>(mut function: impl FnMut($($param),*) -> Out, $($param: $param),*) -> Out {
                    function($($param),*)
                }
                Function::<($($param,)*), _>::new(world, type_name::<F>(), move |($($param,)*)| call(&mut self, $($param),*))
            }
        }

        #[allow(non_snake_case, unused_variables, clippy::too_many_arguments)]
        impl<F, Out, $($param: ExclusiveParam + 'static),*> IntoSystem<Out, (TakesWorld, fn($($param),*))> for F
        where
            F: Send + 'static,
            for<'a> &'a mut F: FnMut(&mut World, $($param),*) -> Out + FnMut(&mut World, $($param::Item<'_>),*) -> Out,
        {
            fn into_system(mut self, world: &mut World) -> (impl System<Out> + use<F, Out, $($param),*>, Access) {
                fn call<Out, $($param),*>(
                    mut function: impl FnMut(&mut World, $($param),*) -> Out,
                    world: &mut World,
                    $($param: $param),*
                ) -> Out {
                    function(world, $($param),*)
                }
                $(let mut $param = $param::init(world);)*
                let call = move |world: &mut World| call(&mut self, world, $($param::get(&mut $param)),*);
                let mut access = Access::new(type_name::<F>());
                access.exclusive = true;
                (Exclusive { last_run: 0, call }, access)
            }
        }
    };
}

function_system!();
for_tuples!(function_system);

//! Parameters that conflict, taken one at a time.

#![allow(unsafe_code)]

use super::{Access, ParamError, ReadOnlySystemParam, Run, SystemParam};
use crate::World;
use crate::commands::CommandQueue;

/// A tuple of up to eight parameters that may conflict, as only one is borrowed at a time.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Health(u32);
/// fn level(mut health: ParamSet<(Query<&Health>, Query<&mut Health>)>) {
///     let highest = health.p0().iter().map(|health| health.0).max().unwrap_or(0);
///     health.p1().iter_mut().for_each(|mut health| health.0 = highest);
/// }
/// # World::new().run_system_once(level).unwrap();
/// ```
pub struct ParamSet<'w, 's, P: SystemParam> {
    state: &'s mut P::State,
    run: Run<'w>,
}

macro_rules! param_sets {
    ([$(($part:ident $index:tt $method:ident))*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        param_set!($($done)* $next);
        param_sets!([$($done)* $next] $($rest)*);
    };
}

macro_rules! param_set {
    ($(($part:ident $index:tt $method:ident))*) => {
        // SAFETY: each member claims what it borrows, and only one is lent at a time.
        unsafe impl<$($part: SystemParam),*> SystemParam for ParamSet<'_, '_, ($($part,)*)> {
            type State = ($($part::State,)*);
            type Item<'w, 's> = ParamSet<'w, 's, ($($part,)*)>;

            fn init(world: &mut World, access: &mut Access) -> Self::State {
                let first = access.claim_count();
                ($(access.overlapping(first, |access| $part::init(world, access)),)*)
            }

            #[inline]
            unsafe fn fetch<'w, 's>(state: &'s mut Self::State, run: Run<'w>) -> Result<Self::Item<'w, 's>, ParamError> {
                // SAFETY: the set holds each member's claims, and each member is dropped before the next is tried.
                unsafe { $($part::fetch(&mut state.$index, run)?;)* }
                Ok(ParamSet { state, run })
            }

            #[inline]
            fn take_commands(state: &mut Self::State, queue: &mut CommandQueue) {
                <($($part,)*)>::take_commands(state, queue);
            }
        }

        // SAFETY: no member claims a write.
        unsafe impl<$($part: ReadOnlySystemParam),*> ReadOnlySystemParam for ParamSet<'_, '_, ($($part,)*)> {}

        impl<$($part: SystemParam),*> ParamSet<'_, '_, ($($part,)*)> {$(
            #[doc = concat!("Borrows member ", stringify!($index), ".")]
            #[inline]
            pub fn $method(&mut self) -> $part::Item<'_, '_> {
                // SAFETY: the set holds the member's claims, and the result borrows the whole set.
                let member = unsafe { $part::fetch(&mut self.state.$index, self.run) };
                member.expect("a member of a `ParamSet` stopped matching during the run")
            }
        )*}
    };
}

param_sets!([] (T0 0 p0) (T1 1 p1) (T2 2 p2) (T3 3 p3) (T4 4 p4) (T5 5 p5) (T6 6 p6) (T7 7 p7));

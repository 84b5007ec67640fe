//! Conditions that are made of two others.

use crate::commands::CommandQueue;
use crate::system::{Access, System};
use crate::{IntoSystem, RunSystemError, World};

macro_rules! combinators {
    ($($(#[$doc:meta])* $name:ident: $connective:ident, eager = $eager:literal;)*) => {$(
        $(#[$doc])*
        fn $name<N, C: IntoSystem<bool, N>>(self, other: C) -> impl IntoSystem<bool, Both<Marker, N>> {
            Combined { first: self, second: other, connective: Connective::$connective, eager: $eager }
        }
    )*};
}

/// Combines conditions for [`run_if`](crate::IntoScheduleConfigs::run_if). See [`not`](crate::conditions::not) too.
///
/// A condition whose [`Single`](crate::Single) does not match counts as false. One that is not asked misses
/// nothing: it reports its changes and messages when it next is.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Resource)] struct Paused;
/// # #[derive(Resource)] struct Lives(u32);
/// # fn advance() { unreachable!() }
///
/// let alive = resource_exists::<Lives>.and(|lives: Res<Lives>| lives.0 > 0);
/// let mut schedule = Schedule::default();
/// schedule.add_systems(advance.run_if(alive.and(not(resource_exists::<Paused>))));
/// schedule.run(&mut World::new());
/// ```
pub trait SystemCondition<Marker>: IntoSystem<bool, Marker> {
    combinators! {
        /// True if both are. `other` is asked only if this is true.
        and: And, eager = false;
        /// The same as [`and`](Self::and).
        and_then: And, eager = false;
        /// True if both are. Both are always asked.
        and_eager: And, eager = true;
        /// True if either is. `other` is asked only if this is false.
        or: Or, eager = false;
        /// The same as [`or`](Self::or).
        or_else: Or, eager = false;
        /// True if either is. Both are always asked.
        or_eager: Or, eager = true;
    }
}

impl<Marker, C: IntoSystem<bool, Marker>> SystemCondition<Marker> for C {}

/// Tells the implementation of `IntoSystem` for two conditions from the others.
pub struct Both<M, N>(M, N);

#[derive(Clone, Copy)]
enum Connective {
    And,
    Or,
}

/// Two conditions, before or after they have met their world.
struct Combined<A, B> {
    first: A,
    second: B,
    connective: Connective,
    eager: bool,
}

impl<M, N, A: IntoSystem<bool, M>, B: IntoSystem<bool, N>> IntoSystem<bool, Both<M, N>> for Combined<A, B> {
    fn into_system(self, world: &mut World) -> (impl System<bool> + use<M, N, A, B>, Access) {
        let (first, mut access) = self.first.into_system(world);
        let (second, other) = self.second.into_system(world);
        if access.is_read_only() && !other.is_read_only() {
            access.system = other.system;
        }
        access.include(&other);
        (Combined { first, second, connective: self.connective, eager: self.eager }, access)
    }
}

impl<A: System<bool>, B: System<bool>> System<bool> for Combined<A, B> {
    fn run_alone(&mut self, world: &mut World) -> Result<bool, RunSystemError> {
        let deciding = matches!(self.connective, Connective::Or);
        let decided = ask(&mut self.first, world)? == deciding;
        if decided && !self.eager {
            return Ok(deciding);
        }
        let second = ask(&mut self.second, world)?;
        Ok(if decided { deciding } else { second })
    }

    fn take_commands(&mut self, queue: &mut CommandQueue) {
        self.first.take_commands(queue);
        self.second.take_commands(queue);
    }
}

fn ask(condition: &mut impl System<bool>, world: &mut World) -> Result<bool, RunSystemError> {
    match condition.run_alone(world) {
        Err(RunSystemError::Skipped { .. }) => Ok(false),
        answer => answer,
    }
}

//! A sparse-set ECS whose change detection costs what changed.
//!
//! The goals, in order:
//!
//! 1. Nothing is missed: each system sees each change, removal and message once, however rarely
//!    it runs.
//! 2. Results are the same at every thread count.
//! 3. Finding changes costs what changed, not what exists.
//! 4. Names and meanings are those of `bevy_ecs` wherever the idea is the same.
//!
//! ```
//! use esker_ecs::prelude::*;
//!
//! #[derive(Component)]
//! struct Health(u32);
//!
//! #[derive(Resource, Default)]
//! struct Redraws(usize);
//!
//! fn redraw(hurt: Query<&Health, Changed<Health>>, mut redraws: ResMut<Redraws>) {
//!     redraws.0 = hurt.iter().count();
//! }
//!
//! let mut world = World::new();
//! world.init_resource::<Redraws>();
//! let orcs: Vec<Entity> = world.spawn_batch((0..1000).map(|_| Health(10))).collect();
//!
//! let mut schedule = Schedule::default();
//! schedule.add_systems(redraw);
//! schedule.run(&mut world);
//! assert_eq!(world.resource::<Redraws>().0, 1000);
//!
//! world.get_mut::<Health>(orcs[7]).unwrap().0 -= 1;
//! schedule.run(&mut world);
//! assert_eq!(world.resource::<Redraws>().0, 1);
//! ```

#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]
// A module that turns the world's shared cells into references opts in, by name. Safe code whose faults would
// make that unsound is marked `SOUNDNESS`.
#![deny(unsafe_code)]

extern crate self as esker_ecs;

/// Calls `$apply!` for each non-empty prefix of a list of `(TypeParameter index)` pairs.
macro_rules! for_tuples {
    ($apply:ident) => {
        for_tuples!($apply [] (T0 0) (T1 1) (T2 2) (T3 3) (T4 4) (T5 5) (T6 6) (T7 7) (T8 8) (T9 9)
            (T10 10) (T11 11) (T12 12) (T13 13) (T14 14) (T15 15));
    };
    ($apply:ident [$($done:tt)*]) => {};
    ($apply:ident [$($done:tt)*] $next:tt $($rest:tt)*) => {
        $apply!($($done)* $next);
        for_tuples!($apply [$($done)* $next] $($rest)*);
    };
}

mod allocator;
mod bundle;
mod change;
mod commands;
mod entity;
mod entity_serde;
mod error;
mod hierarchy;
mod journal;
pub mod lifecycle;
mod message;
mod observer;
mod parallel_commands;
mod pieces;
mod query;
mod required;
mod schedule;
mod snapshot;
pub mod stable;
mod storage;
mod system;
mod traits;
mod world;

pub use bundle::Bundle;
pub use change::{DetectChanges, DetectChangesMut, Mut, Ref, Res, ResMut};
pub use commands::{Command, Commands, EntityCommands};
pub use entity::Entity;
pub use error::{
    EntityNotSpawnedError, HierarchyError, QueryEntityError, QuerySingleError, RunSystemError, ScheduleBuildError,
};
pub use esker_ecs_derive::{Bundle, Component, Event, Message, QueryData, Resource, SystemParam, SystemSet};
pub use hierarchy::{ChildOf, ChildSpawner, ChildSpawnerCommands, Children};
pub use journal::{Removal, RemovalCause, Removed, RemovedComponents};
pub use message::{MessageCursor, MessageReader, MessageWriter};
pub use observer::{EventPattern, IntoObserver, ObserverId, On};
pub use parallel_commands::ParallelCommands;
pub use query::{
    Added, AnyOf, Changed, Has, Or, Query, QueryData, QueryFilter, QueryIter, QueryParIter, QueryState,
    ReadOnlyQueryData, Single, With, Without, contiguous,
};
pub use schedule::{
    IntoScheduleConfigs, IntoSystemSet, Schedule, ScheduleConfigs, ScheduleSet, ScheduleSystem, SystemCondition,
    SystemSet, conditions,
};
pub use system::{IntoSystem, Local, ParamSet, ReadOnlySystemParam, SystemParam, SystemState};
pub use traits::{Component, Event, Message, Resource};
pub use world::{EntityRef, EntityWorldMut, FromWorld, World};

/// The names that most programs need.
pub mod prelude {
    pub use crate::conditions::*;
    pub use crate::{
        Added, Bundle, Changed, ChildOf, Children, Command, Commands, Component, DetectChanges, DetectChangesMut,
        Entity, EntityCommands, EntityRef, EntityWorldMut, Event, FromWorld, Has, IntoScheduleConfigs, IntoSystem,
        Local, Message, MessageCursor, MessageReader, MessageWriter, Mut, On, Or, ParamSet, Query, QueryState, Ref,
        RemovalCause, Removed, RemovedComponents, Res, ResMut, Resource, Schedule, ScheduleSystem, Single,
        SystemCondition as _, SystemParam, SystemSet, SystemState, With, Without, World,
    };
}

/// What the derives and Esker's other crates need. Not part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::bundle::Target;
    pub use crate::change::Ticks;
    pub use crate::commands::CommandQueue;
    pub use crate::entity_serde::{EntityNames, with_entity_names};
    pub use crate::lifecycle::dispatch::CommandHold;
    pub use crate::query::{Needs, Row, Span, list_matches};
    pub use crate::required::Requirers;
    pub use crate::snapshot::{SnapshotRegistry, WorldSnapshot};
    pub use crate::system::{Access, ParamError, Run, close_writes};
    pub use crate::traits::{CloneProbe, ProbeClone, ProbeOther};
    pub use crate::world::{component_count, start_frame};
}

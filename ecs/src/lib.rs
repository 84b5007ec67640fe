//! A sparse-set ECS whose change detection costs what changed.

extern crate self as esker_ecs;

mod roles;

pub use esker_ecs_derive::{Component, Event, Message, Resource};
pub use roles::{Component, Event, Message, Resource};

/// The names that most programs need.
pub mod prelude {
    pub use crate::{Component, Event, Message, Resource};
}

#[doc(hidden)]
pub mod internal {
    pub use crate::roles::TypeKey;
}

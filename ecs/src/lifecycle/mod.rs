//! Patterns for observers that run when an entity gains or loses a component.
//!
//! ```
//! use esker_ecs::lifecycle::{Add, Remove};
//! use esker_ecs::prelude::*;
//!
//! #[derive(Component)]
//! struct Weight(u32);
//!
//! #[derive(Resource, Default)]
//! struct Load(u32);
//!
//! let mut world = World::new();
//! world.init_resource::<Load>();
//! world.add_observer(|add: On<Add<Weight>>, weights: Query<&Weight>, mut load: ResMut<Load>| {
//!     load.0 += weights.get(add.entity).unwrap().0;
//! });
//! world.add_observer(|remove: On<Remove<Weight>>, weights: Query<&Weight>, mut load: ResMut<Load>| {
//!     load.0 -= weights.get(remove.entity).unwrap().0;
//! });
//!
//! let anvil = world.spawn(Weight(50)).id();
//! world.spawn(Weight(2));
//! world.despawn(anvil);
//! assert_eq!(world.resource::<Load>().0, 2);
//! ```
//!
//! A pattern of several components, such as `Add<(A, B)>`, matches any of them, once for each entity in an
//! operation. The observers' commands are applied before the operation returns.
//!
//! In a `Simulation`, the commands that the tick's own changes set off wait for the next stage of systems, or for the
//! tick's end, and those observers cannot take `PhysicsWorld`. A restore does not announce the values that it puts back.

pub(crate) mod dispatch;

use std::marker::PhantomData;

use crate::{Bundle, Entity, EventPattern};

macro_rules! patterns {
    ($($(#[$doc:meta])* $pattern:ident => $event:ident;)*) => {$(
        $(#[$doc])*
        pub struct $pattern<B: Bundle>(PhantomData<B>);

        #[doc = concat!("What an observer of [`", stringify!($pattern), "`] is given.")]
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct $event {
            /// The entity, which has the component while the observer runs.
            pub entity: Entity,
        }

        impl<B: Bundle> EventPattern for $pattern<B> {
            type Event = $event;
            type Components = B;
        }
    )*};
}

patterns! {
    /// A component was inserted where there was none. The rest of its bundle, and what they require, are there too.
    Add => AddEvent;
    /// A component was inserted, perhaps over another. This comes after [`Add`].
    Insert => InsertEvent;
    /// A component is about to be removed, taken, or despawned with its entity. In a despawn, parents come before
    /// their children, and the whole tree is still there.
    Remove => RemoveEvent;
}

//! Readers of the components that went.

use crate::storage::{Cursor, Log};
use crate::{Component, Entity};

/// How a component went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RemovalCause {
    /// It was removed or taken from its entity.
    Removed,
    /// Its entity was despawned.
    Despawned,
    /// An ancestor of its entity was despawned.
    AncestorDespawned,
    /// Another value was inserted over it.
    Overwritten,
}

/// One component that went.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removal<'w, T> {
    /// The entity that held it, which may be gone too.
    pub entity: Entity,
    /// Its last value.
    pub value: &'w T,
    /// How it went.
    pub cause: RemovalCause,
}

impl<T> Clone for Removal<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Removal<'_, T> {}

impl<'w, T> From<Removal<'w, T>> for (Entity, &'w T) {
    fn from(removal: Removal<'w, T>) -> Self {
        (removal.entity, removal.value)
    }
}

/// Gives a system each `T` that went, with its value, once and in order.
///
/// It counts from its schedule's first run. An entry is kept until every reader has read it.
///
/// ```
/// # use esker_ecs::prelude::*;
/// #[derive(Component)]
/// struct Socket(u16);
///
/// let mut world = World::new();
/// let mut closed = SystemState::<Removed<Socket>>::new(&mut world);
/// let client = world.spawn(Socket(7)).id();
/// world.despawn(client);
///
/// let gone = closed.get(&world).read().next().unwrap();
/// assert_eq!((gone.entity, gone.value.0, gone.cause), (client, 7, RemovalCause::Despawned));
/// ```
pub struct Removed<'w, 's, T: Component> {
    pub(crate) log: &'w Log<(Entity, T, RemovalCause)>,
    pub(crate) cursor: &'s mut Cursor,
}

impl<'w, T: Component> Removed<'w, '_, T> {
    /// The unread entries, oldest first. Those that the iterator does not reach stay unread.
    #[inline]
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = Removal<'w, T>> {
        let entries = self.log.read(self.cursor);
        entries.map(|&(entity, ref value, cause)| Removal { entity, value, cause })
    }

    /// As [`read`](Self::read), without the causes.
    #[inline]
    pub fn iter(&mut self) -> impl ExactSizeIterator<Item = (Entity, &'w T)> {
        self.read().map(Into::into)
    }
}

/// Gives a system each entity that lost its `T`, once and in order. Overwrites are left out.
///
/// Unlike [`Removed`], it keeps no value alive.
pub struct RemovedComponents<'w, 's, T: Component> {
    pub(crate) log: &'w Log<Entity>,
    pub(crate) cursor: &'s mut Cursor,
    pub(crate) component: std::marker::PhantomData<T>,
}

impl<T: Component> RemovedComponents<'_, '_, T> {
    /// The unread entities, oldest first. Those that the iterator does not reach stay unread.
    #[inline]
    pub fn read(&mut self) -> impl ExactSizeIterator<Item = Entity> {
        self.log.read(self.cursor).copied()
    }
}

/// The methods that every reader of a log has.
macro_rules! reader_methods {
    ($name:ident<$kind:ident>) => {
        impl<T: $kind> $name<'_, '_, T> {
            /// How many are unread.
            #[inline]
            pub fn len(&self) -> usize {
                self.log.unread(self.cursor)
            }

            /// Whether none is unread.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// Passes all that are unread.
            #[inline]
            pub fn clear(&mut self) {
                self.log.skip_unread(self.cursor);
            }
        }
    };
}
pub(crate) use reader_methods;

reader_methods!(Removed<Component>);
reader_methods!(RemovedComponents<Component>);

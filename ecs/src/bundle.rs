//! Sets of components that are inserted and removed together.

use std::any::type_name;

use crate::{Component, Entity, RemovalCause, World};

/// A component, a tuple of bundles, or a struct of bundles with `#[derive(Bundle)]`.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)] struct Health(u32);
/// # #[derive(Component)] struct Speed(f32);
/// # #[derive(Component)] struct Hostile;
/// #[derive(Bundle)]
/// struct Creature {
///     health: Health,
///     speed: Speed,
/// }
///
/// let mut world = World::new();
/// let orc = world.spawn((Creature { health: Health(9), speed: Speed(1.5) }, Hostile)).id();
/// world.entity_mut(orc).remove::<Creature>();
/// assert!(world.get::<Health>(orc).is_none());
/// ```
#[diagnostic::on_unimplemented(note = "add `#[derive(Component)]` or `#[derive(Bundle)]` to `{Self}`")]
pub trait Bundle: Sized + Send + Sync + 'static {
    /// With `replace` false, components that the entity has already are kept.
    #[doc(hidden)]
    fn put_into(self, target: &mut Target<'_>, replace: bool);

    /// Comes after `put_into`, so that what the bundle holds itself is never made.
    #[doc(hidden)]
    fn put_required_into(target: &mut Target<'_>);

    #[doc(hidden)]
    fn list_columns(world: &mut World, columns: &mut Vec<u32>);

    #[doc(hidden)]
    fn remove_from(target: &mut Target<'_>);

    /// Whether the entity has the whole bundle. Panics if a part could not be moved out.
    #[doc(hidden)]
    fn can_take_from(target: &mut Target<'_>) -> bool;

    #[doc(hidden)]
    fn take_from(target: &mut Target<'_>) -> Option<Self>;

    #[doc(hidden)]
    fn reserve_in(world: &mut World, additional: usize);
}

/// A live entity. Only this crate can make one, so only live entities reach a column.
pub struct Target<'w> {
    pub(crate) world: &'w mut World,
    pub(crate) entity: Entity,
}

impl<T: Component> Bundle for T {
    #[inline]
    fn put_into(self, target: &mut Target<'_>, replace: bool) {
        const { assert!(T::INSERTABLE, "`Children` cannot be inserted: insert `ChildOf` instead") };
        let wanted = replace || target.world.get::<T>(target.entity).is_none();
        if wanted && self.before_insert(target) {
            target.world.insert_unhooked(target.entity, self);
        }
    }

    #[inline]
    fn put_required_into(target: &mut Target<'_>) {
        target.require_all_of::<T>(None);
    }

    fn list_columns(world: &mut World, columns: &mut Vec<u32>) {
        columns.push(world.columns.register::<T>().0.0);
    }

    #[inline]
    fn remove_from(target: &mut Target<'_>) {
        T::before_remove(target);
        if let Some(column) = target.world.column_mut::<T>() {
            column.remove(target.entity, RemovalCause::Removed);
        }
    }

    fn can_take_from(target: &mut Target<'_>) -> bool {
        let Some(column) = target.world.column_mut::<T>() else {
            return false;
        };
        let present = column.set.slot(target.entity).is_some();
        column.store.value_journal.trim();
        assert!(
            !present || !column.store.value_journal.has_readers() || T::cloner().is_some(),
            "cannot take `{0}` from {1}: a `Removed<{0}>` reader needs the value too, and the type \
             is not `Clone`; use `remove` instead",
            type_name::<T>(),
            target.entity,
        );
        present
    }

    fn take_from(target: &mut Target<'_>) -> Option<Self> {
        let entity = target.entity;
        T::before_remove(target);
        let column = target.world.column_mut::<T>()?;
        let clone = T::cloner().filter(|_| column.store.value_journal.has_readers());
        let copy = clone.zip(column.get(entity)).map(|(clone, value)| clone(value));
        let value = column.take(entity)?;
        column.store.journal(entity, copy, RemovalCause::Removed);
        Some(value)
    }

    fn reserve_in(world: &mut World, additional: usize) {
        world.columns.register::<T>().1.reserve(additional);
    }
}

macro_rules! tuple_bundle {
    ($(($part:ident $index:tt))*) => {
        #[allow(unused_variables)]
        impl<$($part: Bundle),*> Bundle for ($($part,)*) {
            #[inline]
            fn put_into(self, target: &mut Target<'_>, replace: bool) {
                $(self.$index.put_into(target, replace);)*
            }

            #[inline]
            fn put_required_into(target: &mut Target<'_>) {
                $($part::put_required_into(target);)*
            }

            fn list_columns(world: &mut World, columns: &mut Vec<u32>) {
                $($part::list_columns(world, columns);)*
            }

            #[inline]
            fn remove_from(target: &mut Target<'_>) {
                $($part::remove_from(target);)*
            }

            fn can_take_from(target: &mut Target<'_>) -> bool {
                true $(&& $part::can_take_from(target))*
            }

            fn take_from(target: &mut Target<'_>) -> Option<Self> {
                Some(($($part::take_from(target)?,)*))
            }

            fn reserve_in(world: &mut World, additional: usize) {
                $($part::reserve_in(world, additional);)*
            }
        }
    };
}

tuple_bundle!();
for_tuples!(tuple_bundle);

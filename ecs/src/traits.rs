//! The traits that say what a type is to a world.

use std::marker::PhantomData;

use crate::bundle::Target;
use crate::required::Requirers;

/// Data that an entity can hold. Derive it.
///
/// Inserting a component also inserts those that it `#[require]`s, and theirs in turn, where the entity lacks
/// them. They can be removed like any other.
///
/// ```
/// # use esker_ecs::prelude::*;
/// #[derive(Component, Default)]
/// struct Score(u32);
///
/// #[derive(Component)]
/// struct Lives(u32);
///
/// #[derive(Component)]
/// #[require(Score, Lives(3))]
/// struct Player;
///
/// let mut world = World::new();
/// let player = world.spawn((Player, Score(10)));
/// assert_eq!((player.get::<Score>().unwrap().0, player.get::<Lives>().unwrap().0), (10, 3));
/// ```
///
/// A requirement is a type, for its default; a value such as `Lives(3)`, `Team::Red`, `Pose { x: 1 }` or
/// `Timer::new(5)`; or `Type = expression`. If several name one type, a component's own comes first, then what
/// its requirements would choose, in their order.
#[diagnostic::on_unimplemented(note = "add `#[derive(Component)]` to `{Self}`")]
pub trait Component: Sized + Send + Sync + 'static {
    /// False where a write in place would bypass the hooks below.
    #[doc(hidden)]
    const MUTABLE: bool = true;

    /// False where only the world may make the component.
    #[doc(hidden)]
    const INSERTABLE: bool = true;

    /// The type's `clone`, if the derive found one.
    #[doc(hidden)]
    fn cloner() -> Option<fn(&Self) -> Self> {
        None
    }

    /// Inserts what `#[require]` names.
    #[doc(hidden)]
    #[inline]
    fn insert_required(_: &mut Target<'_>, _: &Requirers<'_>) {}

    /// Runs before an insert, and may refuse it.
    #[doc(hidden)]
    #[inline]
    fn before_insert(&self, _: &mut Target<'_>) -> bool {
        true
    }

    /// Runs before a `remove` or a `take`.
    #[doc(hidden)]
    #[inline]
    fn before_remove(_: &mut Target<'_>) {}
}

/// Data of which a world holds at most one value. Derive it.
#[diagnostic::on_unimplemented(note = "add `#[derive(Resource)]` to `{Self}`")]
pub trait Resource: Sized + Send + Sync + 'static {}

/// Data that is buffered until each [`MessageReader`](crate::MessageReader) has read it. Derive it.
#[diagnostic::on_unimplemented(note = "add `#[derive(Message)]` to `{Self}`")]
pub trait Message: Sized + Send + Sync + 'static {}

/// Data that [`World::trigger`](crate::World::trigger) hands to observers at once. Derive it.
#[diagnostic::on_unimplemented(note = "add `#[derive(Event)]` to `{Self}`")]
pub trait Event: Sized + Send + Sync + 'static {}

/// Lets a derive learn whether `T` is `Clone`: on `&CloneProbe<T>`, method lookup tries
/// [`ProbeClone`] before [`ProbeOther`].
pub struct CloneProbe<T>(pub PhantomData<T>);

/// The answer for a type that is `Clone`.
pub trait ProbeClone<T> {
    /// `T::clone`.
    fn cloner(&self) -> Option<fn(&T) -> T>;
}

impl<T: Clone> ProbeClone<T> for CloneProbe<T> {
    fn cloner(&self) -> Option<fn(&T) -> T> {
        Some(T::clone)
    }
}

/// The answer for any other type.
pub trait ProbeOther<T> {
    /// Nothing.
    fn cloner(&self) -> Option<fn(&T) -> T> {
        None
    }
}

impl<T> ProbeOther<T> for &CloneProbe<T> {}

//! The traits that say what a type is to a world.

use std::marker::PhantomData;

use crate::bundle::Target;
use crate::storage::TypeKey;

/// Data that an entity can hold. Derive it.
#[diagnostic::on_unimplemented(note = "add `#[derive(Component)]` to `{Self}`")]
pub trait Component: Sized + Send + Sync + 'static {
    /// False where a write in place would bypass the hooks below.
    #[doc(hidden)]
    const MUTABLE: bool = true;

    /// False where only the world may make the component.
    #[doc(hidden)]
    const INSERTABLE: bool = true;

    #[doc(hidden)]
    #[inline]
    fn type_key() -> Option<&'static TypeKey<Self>> {
        None
    }

    /// The type's `clone`, if the derive found one.
    #[doc(hidden)]
    fn cloner() -> Option<fn(&Self) -> Self> {
        None
    }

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

macro_rules! keyed_trait {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        pub trait $name: Sized + Send + Sync + 'static {
            #[doc(hidden)]
            #[inline]
            fn type_key() -> Option<&'static TypeKey<Self>> {
                None
            }
        }
    };
}

keyed_trait! {
    /// Data of which a world holds at most one value. Derive it.
    #[diagnostic::on_unimplemented(note = "add `#[derive(Resource)]` to `{Self}`")]
    Resource
}

keyed_trait! {
    /// Data that is buffered until each [`MessageReader`](crate::MessageReader) has read it.
    /// Derive it.
    #[diagnostic::on_unimplemented(note = "add `#[derive(Message)]` to `{Self}`")]
    Message
}

keyed_trait! {
    /// Data that [`World::trigger`](crate::World::trigger) hands to observers at once. Derive it.
    #[diagnostic::on_unimplemented(note = "add `#[derive(Event)]` to `{Self}`")]
    Event
}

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

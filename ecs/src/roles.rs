//! The traits that say what a type is to a world.

/// A type's place in lookup tables.
pub struct TypeKey<T>(std::marker::PhantomData<fn(T) -> T>);

impl<T> TypeKey<T> {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self(std::marker::PhantomData)
    }
}

macro_rules! role {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        pub trait $name: Sized + Send + Sync + 'static {
            #[doc(hidden)]
            fn type_key() -> Option<&'static TypeKey<Self>> {
                None
            }
        }
    };
}

role!(/** Data that an entity can hold. */ Component);
role!(/** Data of which a world holds one value. */ Resource);
role!(/** Buffered data. */ Message);
role!(/** Data for observers. */ Event);

//! Writes the `with_` methods of a struct that users cannot build by its fields.

/// Takes fields with their types. `field: Some(T)` is for an `Option<T>`.
#[doc(hidden)]
#[macro_export]
macro_rules! __setters {
    () => {};
    ($field:ident: Some($type:ty) $(, $($rest:tt)*)?) => {
        $crate::__setters!(@one $field, $type, Some($field));
        $crate::__setters!($($($rest)*)?);
    };
    ($field:ident: $type:ty $(, $($rest:tt)*)?) => {
        $crate::__setters!(@one $field, $type, $field);
        $crate::__setters!($($($rest)*)?);
    };
    (@one $field:ident, $type:ty, $value:expr) => {
        $crate::internal::paste! {
            #[doc = concat!("Sets [`Self::", stringify!($field), "`].")]
            #[must_use]
            pub fn [<with_ $field>](mut self, $field: $type) -> Self {
                self.$field = $value;
                self
            }
        }
    };
}

pub use __setters as setters;

//! Derive macros for `esker-ecs`, which re-exports them.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod crate_path;
mod marker;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets entities hold the type.
#[proc_macro_derive(Component)]
pub fn derive_component(input: TokenStream) -> TokenStream {
    marker::keyed(&parse_macro_input!(input as DeriveInput), "Component").into()
}

/// Lets a world hold one value of the type.
#[proc_macro_derive(Resource)]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    marker::keyed(&parse_macro_input!(input as DeriveInput), "Resource").into()
}

/// Lets the type be buffered for `MessageReader`s.
#[proc_macro_derive(Message)]
pub fn derive_message(input: TokenStream) -> TokenStream {
    marker::keyed(&parse_macro_input!(input as DeriveInput), "Message").into()
}

/// Lets the type be triggered for observers.
#[proc_macro_derive(Event)]
pub fn derive_event(input: TokenStream) -> TokenStream {
    marker::keyed(&parse_macro_input!(input as DeriveInput), "Event").into()
}

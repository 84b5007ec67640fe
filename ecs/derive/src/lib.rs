//! Derive macros for `esker-ecs`, which re-exports them.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod bundle;
mod crate_path;
mod fields;
mod marker;
mod query_data;
mod require;
mod system_param;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets entities hold the type. `#[require(...)]` names components that are inserted with it.
#[proc_macro_derive(Component, attributes(require))]
pub fn derive_component(input: TokenStream) -> TokenStream {
    marker::component(&parse_macro_input!(input as DeriveInput)).into()
}

/// Lets a world hold one value of the type.
#[proc_macro_derive(Resource)]
pub fn derive_resource(input: TokenStream) -> TokenStream {
    marker::implement(&parse_macro_input!(input as DeriveInput), "Resource", None).into()
}

/// Lets the type be buffered for `MessageReader`s.
#[proc_macro_derive(Message)]
pub fn derive_message(input: TokenStream) -> TokenStream {
    marker::implement(&parse_macro_input!(input as DeriveInput), "Message", None).into()
}

/// Lets the type be triggered for observers.
#[proc_macro_derive(Event)]
pub fn derive_event(input: TokenStream) -> TokenStream {
    marker::implement(&parse_macro_input!(input as DeriveInput), "Event", None).into()
}

/// Lets a struct of components and bundles be inserted and removed as one.
#[proc_macro_derive(Bundle)]
pub fn derive_bundle(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    bundle::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a struct of system parameters be taken as one. Its lifetimes are `'w` and `'s`.
#[proc_macro_derive(SystemParam)]
pub fn derive_system_param(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    system_param::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a struct of query data, with `'static` references, be queried as one.
///
/// For a struct `X`, a query yields an `XItem<'w>` with the same fields. `#[query_data(...)]` takes:
///
/// | Option | Effect |
/// |---|---|
/// | `mutable` | Allows `&mut T`, and also declares `XReadOnly` and `XReadOnlyItem` |
/// | `derive(...)` | Derives these traits for the items |
/// | `contiguous(all)` | Allows iteration in slices, and declares `XContiguousItem` and `XReadOnlyContiguousItem`. `mutable` or `immutable` in place of `all` picks one. |
#[proc_macro_derive(QueryData, attributes(query_data))]
pub fn derive_query_data(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    query_data::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets values of the type name groups of systems.
#[proc_macro_derive(SystemSet)]
pub fn derive_system_set(input: TokenStream) -> TokenStream {
    marker::system_set(&parse_macro_input!(input as DeriveInput)).into()
}

//! Derives the traits that only say what a type is to a world, and do not look at its fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, parse_quote};

use crate::{crate_path, require};

pub(crate) fn component(input: &DeriveInput) -> TokenStream {
    let ecs = crate_path::ecs();
    // With a bad attribute the trait is still implemented, so that its error is the only one.
    let required = require::method(&input.attrs).unwrap_or_else(syn::Error::into_compile_error);
    let methods = quote! {
        fn cloner() -> ::core::option::Option<fn(&Self) -> Self> {
            use #ecs::internal::{ProbeClone as _, ProbeOther as _};
            (&#ecs::internal::CloneProbe::<Self>(::core::marker::PhantomData)).cloner()
        }

        #required
    };
    implement(input, "Component", Some(methods))
}

pub(crate) fn implement(input: &DeriveInput, kind: &str, methods: Option<TokenStream>) -> TokenStream {
    let (ecs, kind, name) = (crate_path::ecs(), format_ident!("{kind}"), &input.ident);
    let mut generics = input.generics.clone();
    if !generics.params.is_empty() {
        let bound = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(bound);
    }
    let (params, arguments, bounds) = generics.split_for_impl();
    quote!(impl #params #ecs::#kind for #name #arguments #bounds { #methods })
}

pub(crate) fn system_set(input: &DeriveInput) -> TokenStream {
    let ecs = crate_path::ecs();
    let name = &input.ident;
    let mut generics = input.generics.clone();
    generics.make_where_clause().predicates.push(parse_quote! {
        Self: ::core::fmt::Debug + ::core::cmp::PartialEq
            + ::core::marker::Send + ::core::marker::Sync + 'static
    });
    let (params, arguments, bounds) = generics.split_for_impl();
    quote!(impl #params #ecs::SystemSet for #name #arguments #bounds {})
}

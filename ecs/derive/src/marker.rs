//! Derives the traits that only say what a type is to a world, and do not look at its fields.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, parse_quote};

use crate::crate_path;

/// Implements `kind`, with a `TypeKey` of the type's own where it can have one.
pub(crate) fn keyed(input: &DeriveInput, kind: &str) -> TokenStream {
    let ecs = crate_path::ecs();
    let cloner = (kind == "Component").then(|| {
        quote! {
            fn cloner() -> ::core::option::Option<fn(&Self) -> Self> {
                use #ecs::internal::{ProbeClone as _, ProbeOther as _};
                (&#ecs::internal::CloneProbe::<Self>(::core::marker::PhantomData)).cloner()
            }
        }
    });
    let kind = format_ident!("{kind}");
    let name = &input.ident;
    let mut generics = input.generics.clone();
    // All instances of a generic type would share the static, so those are found by `TypeId`.
    let key = if generics.params.is_empty() {
        quote! {
            #[inline]
            fn type_key() -> ::core::option::Option<&'static #ecs::internal::TypeKey<Self>> {
                static KEY: #ecs::internal::TypeKey<#name> = #ecs::internal::TypeKey::new();
                ::core::option::Option::Some(&KEY)
            }
        }
    } else {
        let bound = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(bound);
        quote!()
    };
    let (params, arguments, bounds) = generics.split_for_impl();
    quote! {
        impl #params #ecs::#kind for #name #arguments #bounds {
            #key
            #cloner
        }
    }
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

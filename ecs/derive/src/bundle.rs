//! Derives `Bundle`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result};

use crate::crate_path;
use crate::fields::Fields;

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path::ecs();
    let name = &input.ident;
    let Fields { types, pairs, whole } = Fields::of(input, "Bundle")?;
    let (params, arguments, bounds) = input.generics.split_for_impl();
    let parts = quote!(<#types as #ecs::Bundle>);
    let target = quote!(target: &mut #ecs::internal::Target<'_>);
    Ok(quote! {
        impl #params #ecs::Bundle for #name #arguments #bounds {
            #[inline]
            fn put_into(self, #target, replace: bool) {
                let #whole = self;
                #parts::put_into(#pairs, target, replace);
            }

            #[inline]
            fn put_required_into(#target) {
                #parts::put_required_into(target);
            }

            fn list_columns(world: &mut #ecs::World, columns: &mut ::std::vec::Vec<u32>) {
                #parts::list_columns(world, columns);
            }

            #[inline]
            fn remove_from(#target) {
                #parts::remove_from(target);
            }

            fn can_take_from(#target) -> bool {
                #parts::can_take_from(target)
            }

            fn take_from(#target) -> ::core::option::Option<Self> {
                #parts::take_from(target).map(|#pairs| #whole)
            }

            fn reserve_in(world: &mut #ecs::World, additional: usize) {
                #parts::reserve_in(world, additional);
            }
        }
    })
}

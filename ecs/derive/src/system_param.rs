//! Derives `SystemParam`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, GenericParam, Result, parse_quote};

use crate::crate_path;
use crate::fields::Fields;

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let ecs = crate_path::ecs();
    let name = &input.ident;
    let Fields { types, pairs, whole } = Fields::of(input, "SystemParam")?;

    // The struct's generic arguments, with the lifetimes of `Item`; and those that are no lifetime.
    let (mut item_arguments, mut plain_arguments) = (Vec::new(), Vec::new());
    let mut plain = input.generics.clone();
    plain.params.clear();
    for param in &input.generics.params {
        let argument = match param {
            GenericParam::Lifetime(param) => {
                item_arguments.push(match param.lifetime.ident.to_string().as_str() {
                    "w" => quote!('__w),
                    "s" => quote!('__s),
                    _ => {
                        return Err(Error::new_spanned(param, "the lifetimes of a `SystemParam` are `'w` and `'s`"));
                    }
                });
                continue;
            }
            GenericParam::Type(param) => &param.ident,
            GenericParam::Const(param) => &param.ident,
        };
        item_arguments.push(quote!(#argument));
        plain_arguments.push(argument);
        plain.params.push(param.clone());
    }
    let plain_params = &plain.params;
    let (params, arguments, bounds) = input.generics.split_for_impl();
    let mut read_only = input.generics.clone();
    // The binder keeps a bound that does not hold from being an error.
    read_only.make_where_clause().predicates.push(parse_quote!(for<'__any> #types: #ecs::ReadOnlySystemParam));
    let read_only_bounds = &read_only.where_clause;
    let parts = quote!(<__Parts<'static, 'static, #(#plain_arguments),*> as #ecs::SystemParam>);

    // The impls are sound because they only pass each call on to the fields.
    Ok(quote! {
        const _: () = {
            #[allow(type_alias_bounds)]
            type __Parts<'w, 's, #plain_params> = #types;

            // Public, with a private field, so that the struct's fields may have private types.
            pub struct __State<#plain_params>(#parts::State) #bounds;

            unsafe impl #params #ecs::SystemParam for #name #arguments #bounds {
                type State = __State<#(#plain_arguments),*>;
                type Item<'__w, '__s> = #name<#(#item_arguments),*>;

                fn init(world: &mut #ecs::World, access: &mut #ecs::internal::Access) -> Self::State {
                    __State(#parts::init(world, access))
                }

                #[inline]
                unsafe fn fetch<'__w, '__s>(
                    state: &'__s mut Self::State,
                    run: #ecs::internal::Run<'__w>,
                ) -> ::core::result::Result<Self::Item<'__w, '__s>, #ecs::internal::ParamError> {
                    let #pairs = unsafe { #parts::fetch(&mut state.0, run) }?;
                    ::core::result::Result::Ok(#whole)
                }

                #[inline]
                fn take_commands(state: &mut Self::State, queue: &mut #ecs::internal::CommandQueue) {
                    #parts::take_commands(&mut state.0, queue);
                }
            }

            unsafe impl #params #ecs::ReadOnlySystemParam for #name #arguments #read_only_bounds {}
        };
    })
}

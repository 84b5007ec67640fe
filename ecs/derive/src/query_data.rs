//! Derives `QueryData`, and declares the structs that a derived query yields.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Fields, Generics, Ident, Result, parenthesized, parse_quote};

use crate::crate_path;
use crate::fields::nest;

/// What `#[query_data(...)]` asks for.
#[derive(Default)]
struct Options {
    mutable: bool,
    derives: Vec<TokenStream>,
    contiguous_mutable: bool,
    contiguous_immutable: bool,
}

impl Options {
    fn of(input: &DeriveInput) -> Result<Self> {
        let mut options = Self::default();
        for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("query_data")) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("mutable") {
                    options.mutable = true;
                } else if option.path.is_ident("derive") {
                    let traits;
                    parenthesized!(traits in option.input);
                    options.derives.push(traits.parse()?);
                } else if option.path.is_ident("contiguous") {
                    option.parse_nested_meta(|target| {
                        let [all, mutable, immutable] =
                            ["all", "mutable", "immutable"].map(|name| target.path.is_ident(name));
                        options.contiguous_mutable |= all || mutable;
                        options.contiguous_immutable |= all || immutable;
                        (all || mutable || immutable)
                            .then_some(())
                            .ok_or_else(|| target.error("expected `all`, `mutable` or `immutable`"))
                    })?;
                } else {
                    return Err(option.error("expected `mutable`, `derive(...)` or `contiguous(...)`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let (ecs, name, options) = (crate_path::ecs(), &input.ident, Options::of(input)?);
    let fields = match &input.data {
        Data::Struct(data) if !data.fields.is_empty() => &data.fields,
        _ => return Err(Error::new_spanned(name, "only a struct with fields can derive `QueryData`")),
    };
    let own = Form {
        input,
        fields,
        derives: &options.derives,
        name: name.clone(),
        types: fields.iter().map(|field| field.ty.to_token_stream()).collect(),
        contiguous: options.contiguous_mutable || options.contiguous_immutable && !options.mutable,
        ecs: &ecs,
    };
    let (declarations, impls) = if options.mutable {
        let read_only = Form {
            name: format_ident!("{name}ReadOnly"),
            types: own.types.iter().map(|part| quote!(<#part as #ecs::QueryData>::ReadOnly)).collect(),
            contiguous: options.contiguous_immutable,
            ..own
        };
        let about = format!("[`{name}`], with each `&mut T` as `&T`.");
        let declared = read_only.declare(&read_only.name, &input.generics, &about, |part| part.clone());
        let declarations = [quote!(#[allow(dead_code)] #declared), own.items(), read_only.items()];
        (declarations.to_vec(), vec![own.impls(&read_only.name), read_only.impls(&read_only.name)])
    } else {
        (vec![own.items()], vec![own.impls(name)])
    };

    let (params, arguments, bounds) = input.generics.split_for_impl();
    let (parts, members) = (nest(own.types.iter()), fields.members());
    Ok(quote! {
        #(#declarations)*

        const _: () = {
            // Public, with a private field, so that the struct's fields may have private types.
            pub struct __State #params (<#parts as #ecs::QueryData>::State) #bounds;

            impl #params ::core::marker::Copy for __State #arguments #bounds {}

            impl #params ::core::clone::Clone for __State #arguments #bounds {
                fn clone(&self) -> Self {
                    *self
                }
            }

            // The struct is only a description, which is no reason for a warning.
            #[allow(dead_code)]
            fn read_fields #params (data: #name #arguments) #bounds {
                #(let _ = &data.#members;)*
            }

            #(#impls)*
        };
    })
}

/// The struct itself, or its read-only form.
struct Form<'a> {
    input: &'a DeriveInput,
    fields: &'a Fields,
    derives: &'a [TokenStream],
    ecs: &'a TokenStream,
    name: Ident,
    /// Those of the fields.
    types: Vec<TokenStream>,
    contiguous: bool,
}

impl Form<'_> {
    fn item_name(&self, suffix: &str) -> Ident {
        format_ident!("{}{suffix}", self.name)
    }

    /// The struct's generics, after the lifetime of the world.
    fn item_generics(&self) -> Generics {
        let mut generics = self.input.generics.clone();
        generics.params.insert(0, parse_quote!('__w));
        generics
    }

    /// A struct with the same fields, of other types.
    fn declare(
        &self,
        name: &Ident,
        generics: &Generics,
        about: &str,
        retype: impl Fn(&TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (visibility, bounds) = (&self.input.vis, &generics.where_clause);
        let fields = self.fields.iter().zip(&self.types).map(|(field, part)| {
            let syn::Field { vis, ident, colon_token, .. } = field;
            let (docs, part) = (field.attrs.iter().filter(|attribute| attribute.path().is_ident("doc")), retype(part));
            quote!(#(#docs)* #vis #ident #colon_token #part)
        });
        let body = match self.fields {
            Fields::Named(_) => quote!(#bounds { #(#fields),* }),
            _ => quote!((#(#fields),*) #bounds;),
        };
        quote!(#[doc = #about] #visibility struct #name #generics #body)
    }

    fn items(&self) -> TokenStream {
        let Self { ecs, derives, name, .. } = self;
        let item = |suffix, of: &str, retype: &dyn Fn(&TokenStream) -> TokenStream| {
            let about = format!("What [`{name}`] yields for {of}.");
            let item = self.declare(&self.item_name(suffix), &self.item_generics(), &about, retype);
            quote!(#(#[derive(#derives)])* #[allow(dead_code)] #item)
        };
        let single = item("Item", "one entity", &|part| quote!(<#part as #ecs::QueryData>::Item<'__w>));
        let slices = |part: &TokenStream| quote!(<#part as #ecs::contiguous::ContiguousQueryData>::Contiguous<'__w>);
        let contiguous = self.contiguous.then(|| item("ContiguousItem", "a run of entities", &slices));
        quote!(#single #contiguous)
    }

    /// They are sound because they pass each call on to nested pairs of the fields, and because a form that
    /// claims to be read-only compiles only if those are.
    fn impls(&self, read_only: &Ident) -> TokenStream {
        let Self { ecs, name, .. } = self;
        let (params, arguments, bounds) = self.input.generics.split_for_impl();
        let item_generics = self.item_generics();
        let (item_params, item_arguments, _) = item_generics.split_for_impl();
        let types = nest(self.types.iter());
        let parts = quote!(<#types as #ecs::QueryData>);
        let variables: Vec<_> = (0..self.types.len()).map(|index| format_ident!("__field{index}")).collect();
        let (pairs, members) = (nest(variables.iter()), self.fields.members());
        let whole = quote!({ #(#members: #variables),* });
        let (item, row, option) = (self.item_name("Item"), quote!(#ecs::internal::Row), quote!(::core::option::Option));

        let marker = (name == read_only).then(|| {
            let types = &self.types;
            quote! {
                unsafe impl #params #ecs::ReadOnlyQueryData for #name #arguments #bounds {}

                #[allow(dead_code)]
                fn every_field_is_read_only #params () #bounds {
                    fn read_only<D: #ecs::ReadOnlyQueryData>() {}
                    #(read_only::<#types>();)*
                }
            }
        });
        let contiguous = self.contiguous.then(|| {
            let (item, span) = (self.item_name("ContiguousItem"), quote!(#ecs::internal::Span));
            let parts = quote!(<#types as #ecs::contiguous::ContiguousQueryData>);
            quote! {
                unsafe impl #params #ecs::contiguous::ContiguousQueryData for #name #arguments #bounds {
                    type Contiguous<'__w> = #item #item_arguments;

                    #[inline(always)]
                    unsafe fn uniform_len(view: &Self::View<'_>, span: #span<'_>) -> usize {
                        unsafe { #parts::uniform_len(&view.0, span) }
                    }

                    #[inline(always)]
                    unsafe fn fetch_contiguous<'__w>(view: &Self::View<'__w>, span: #span<'__w>) -> #option<Self::Contiguous<'__w>> {
                        let #pairs = unsafe { #parts::fetch_contiguous(&view.0, span) }?;
                        #option::Some(#item #whole)
                    }
                }
            }
        });
        quote! {
            const _: () = {
                pub struct __View #item_params (#parts::View<'__w>) #bounds;

                impl #item_params ::core::marker::Copy for __View #item_arguments #bounds {}

                impl #item_params ::core::clone::Clone for __View #item_arguments #bounds {
                    fn clone(&self) -> Self {
                        *self
                    }
                }

                unsafe impl #params #ecs::QueryData for #name #arguments #bounds {
                    type Item<'__w> = #item #item_arguments;
                    type ReadOnly = #read_only #arguments;
                    type State = __State #arguments;
                    type View<'__w> = __View #item_arguments;
                    const READS_ID: bool = #parts::READS_ID;

                    fn init(world: &mut #ecs::World, needs: &mut #ecs::internal::Needs) -> Self::State {
                        __State(#parts::init(world, needs))
                    }

                    #[inline(always)]
                    unsafe fn view(state: Self::State, world: &#ecs::World, ticks: #ecs::internal::Ticks) -> Self::View<'_> {
                        __View(unsafe { #parts::view(state.0, world, ticks) })
                    }

                    #[inline(always)]
                    fn lend(view: &Self::View<'_>, group: usize, blocks: u64) {
                        #parts::lend(&view.0, group, blocks);
                    }

                    #[inline(always)]
                    unsafe fn seek(view: &mut Self::View<'_>, row: #row) -> bool {
                        unsafe { #parts::seek(&mut view.0, row) }
                    }

                    #[inline(always)]
                    unsafe fn isolate<'__w, __R>(
                        view: Self::View<'__w>,
                        run: ::core::ops::Range<usize>,
                        visit: impl ::core::ops::FnOnce(Self::View<'__w>) -> __R,
                    ) -> __R {
                        unsafe { #parts::isolate(view.0, run, move |view| visit(__View(view))) }
                    }

                    #[inline(always)]
                    unsafe fn fetch<'__w>(view: &Self::View<'__w>, row: #row) -> #option<Self::Item<'__w>> {
                        let #pairs = unsafe { #parts::fetch(&view.0, row) }?;
                        #option::Some(#item #whole)
                    }
                }

                #marker
                #contiguous
            };
        }
    }
}

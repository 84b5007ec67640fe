//! Reads a component's `#[require(...)]` attributes.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Path, PathArguments, Result, Token, token};

use crate::crate_path;

struct Requirement {
    component: Path,
    value: TokenStream,
}

impl Parse for Requirement {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut path: Path = input.parse()?;
        // An expression needs `Name::<T>`, which a type allows too.
        for segment in &mut path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
        if input.parse::<Option<Token![=]>>()?.is_some() {
            let value: Expr = input.parse()?;
            return Ok(Self { component: path, value: quote!(::core::convert::Into::into(#value)) });
        }
        let has_fields = input.peek(token::Paren) || input.peek(token::Brace);
        let fields: Option<TokenTree> = has_fields.then(|| input.parse()).transpose()?;
        Ok(match owner(&path) {
            Some(component) => Self { component, value: quote!(#path #fields) },
            None if has_fields => Self { value: quote!(#path #fields), component: path },
            None => Self { value: quote!(<#path as ::core::default::Default>::default()), component: path },
        })
    }
}

/// The type, if the path names a variant, constant or function of one. Only its capital tells it from a module.
fn owner(path: &Path) -> Option<Path> {
    let segments: Punctuated<_, _> = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    let is_type = segments.last()?.ident.to_string().starts_with(char::is_uppercase);
    is_type.then_some(Path { leading_colon: path.leading_colon, segments })
}

/// `Component::insert_required`, or nothing if there are no requirements.
pub(crate) fn method(attributes: &[Attribute]) -> Result<TokenStream> {
    let mut requirements = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("require")) {
        requirements.extend(attribute.parse_args_with(Punctuated::<Requirement, Token![,]>::parse_terminated)?);
    }
    if requirements.is_empty() {
        return Ok(TokenStream::new());
    }
    let ecs = crate_path::ecs();
    let (components, values): (Vec<_>, Vec<_>) =
        requirements.into_iter().map(|Requirement { component, value }| (component, value)).unzip();
    // The component's own requirements all come first, so that their values win over inherited ones.
    Ok(quote! {
        #[inline]
        fn insert_required(__target: &mut #ecs::internal::Target<'_>, __requirers: &#ecs::internal::Requirers<'_>) {
            #(__target.require::<#components>(|| #values);)*
            #(__target.require_all_of::<#components>(::core::option::Option::Some(__requirers));)*
        }
    })
}

//! Presents a struct's fields as nested pairs, `(A, (B, ()))`, so that a derive can hand its work
//! to the implementation for tuples, however many fields there are.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Data, DeriveInput, Error, Result};

pub(crate) struct Fields {
    /// The nested pairs, as a type.
    pub types: TokenStream,
    /// The nested pairs of variables, as a pattern or an expression.
    pub pairs: TokenStream,
    /// The struct, made of the same variables, as a pattern or an expression.
    pub whole: TokenStream,
}

impl Fields {
    pub fn of(input: &DeriveInput, derive: &str) -> Result<Self> {
        let name = &input.ident;
        let Data::Struct(data) = &input.data else {
            return Err(Error::new_spanned(name, format!("only a struct can derive `{derive}`")));
        };
        let variables: Vec<_> = (0..data.fields.len()).map(|index| format_ident!("__field{index}")).collect();
        let members = data.fields.members();
        Ok(Self {
            types: nest(data.fields.iter().map(|field| &field.ty)),
            pairs: nest(variables.iter()),
            whole: quote!(#name { #(#members: #variables),* }),
        })
    }
}

pub(crate) fn nest(parts: impl DoubleEndedIterator<Item: ToTokens>) -> TokenStream {
    parts.rfold(quote!(()), |rest, part| quote!((#part, #rest)))
}

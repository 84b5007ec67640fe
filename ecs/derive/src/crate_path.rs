//! Finds the path by which the calling crate reaches `esker-ecs`.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The ECS itself if it is a dependency, else the `ecs` module of a crate that re-exports it.
pub(crate) fn ecs() -> TokenStream {
    let routes = [("esker-ecs", quote!()), ("esker-physics", quote!(::ecs)), ("esker-voxel", quote!(::ecs))];
    for (package, module) in routes {
        match crate_name(package) {
            Ok(FoundCrate::Name(name)) => {
                let name = format_ident!("{name}");
                return quote!(::#name #module);
            }
            Ok(FoundCrate::Itself) => break,
            Err(_) => {}
        }
    }
    quote!(::esker_ecs)
}

//! Finds the path by which the calling crate reaches `esker-ecs`.

use std::path::Path;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use toml_edit::{DocumentMut, Item};

/// The ECS itself if it is a dependency, else the `ecs` module of a crate that re-exports it.
pub(crate) fn ecs() -> TokenStream {
    let routes = [
        ("esker-ecs", quote!()),
        ("esker-physics", quote!(::ecs)),
        ("esker-voxel", quote!(::ecs)),
        ("bevy_esker", quote!(::physics::ecs)),
    ];
    let listed = routes.into_iter().filter_map(|(package, module)| match crate_name(package).ok()? {
        FoundCrate::Name(name) => Some((name, module)),
        FoundCrate::Itself => (package == "esker-ecs").then(|| ("esker_ecs".to_owned(), module)),
    });
    let always = always_linked().unwrap_or_default();
    let (name, module) =
        listed.min_by_key(|(name, _)| !always.contains(name)).unwrap_or_else(|| ("esker_ecs".to_owned(), quote!()));
    let name = format_ident!("{name}");
    quote!(::#name #module)
}

/// The dependencies that every build of the calling crate has. One that is optional, or for tests alone, may be absent.
fn always_linked() -> Option<Vec<String>> {
    let path = Path::new(&std::env::var_os("CARGO_MANIFEST_DIR")?).join("Cargo.toml");
    let manifest: DocumentMut = std::fs::read_to_string(path).ok()?.parse().ok()?;
    let dependencies = manifest.get("dependencies")?.as_table_like()?.iter();
    let required = dependencies.filter(|(_, entry)| entry.get("optional").and_then(Item::as_bool) != Some(true));
    Some(required.map(|(name, _)| name.replace('-', "_")).collect())
}

//! The crate's modules import one way.

use std::fs;
use std::path::Path;

/// A module may use those on earlier lines, and no other.
const LAYERS: [&[&str]; 7] = [
    &["setters"],
    &["grid", "paging"],
    &["volume"],
    &["world"],
    &["local_pos", "map", "mesh", "saving", "streaming", "ties"],
    &["pipeline"],
    &["blocks", "internal", "volumes"],
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// The lines of `source`, a file `depth` modules below the crate's root, that reach a module which `module` may not use.
fn wrong_imports<'a>(module: &str, depth: usize, source: &'a str) -> Vec<&'a str> {
    let own = layer_of(module).unwrap_or_else(|| panic!("give the module `{module}` a layer"));
    let is_wrong = |line: &&str| {
        let mut targets = line.split("crate::").skip(1).map(|path| path.split("::").next().unwrap_or(path));
        targets.any(|target| target != module && layer_of(target).is_none_or(|layer| layer >= own))
            || line.contains(&"super::".repeat(depth))
    };
    // A macro's `$crate` paths are resolved where it is used.
    let is_code = |line: &&str| !line.trim_start().starts_with("//") && !line.trim_start().starts_with("$crate::");
    source.lines().filter(is_code).filter(is_wrong).collect()
}

fn check(path: &Path, module: &str, depth: usize, files: &mut usize) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
            check(&entry.path(), module, depth + usize::from(entry.file_name() != "mod.rs"), files);
        }
    } else {
        let source = fs::read_to_string(path).unwrap();
        assert_eq!(wrong_imports(module, depth, &source), [""; 0], "in {}", path.display());
        *files += 1;
    }
}

#[test]
fn each_module_names_only_those_below_it_and_by_their_path() {
    let mut files = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module != "lib" {
            check(&path, module, 1, &mut files);
        }
    }
    assert!(files > 50);
}

#[test]
fn the_check_sees_imports_from_above_from_beside_and_through_the_root() {
    let wrong = ["use crate::pipeline::A;", "use crate::map::A;", "use crate::{A, B};", "use super::super::map::A;"];
    assert_eq!(wrong_imports("mesh", 2, &wrong.join("\n")), wrong);
    assert_eq!(wrong_imports("mesh", 2, "use crate::grid::A;\nuse super::B;\n/// [`crate::C`]"), [""; 0]);
}

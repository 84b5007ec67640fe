//! Only the backend knows Rapier, and the layers of the crate import one way.

use std::path::{Path, PathBuf};

/// A folder may use those before it, and none after it.
const LAYERS: [&str; 8] = ["api", "geometry", "backend", "query", "sync", "destruction", "audit", "state"];

/// Each source file under `path`, with its lines that are not comments.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            let text = std::fs::read_to_string(path).unwrap();
            vec![(path.to_owned(), text.lines().filter(|line| !line.trim_start().starts_with("//")).collect())]
        }
    }
}

/// The files that contain `word`, relative to the crate's source folder.
fn files_with(word: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let found = sources(&root).into_iter().filter(|(_, code)| code.contains(word));
    found.map(|(path, _)| path.strip_prefix(&root).unwrap().to_owned()).collect()
}

#[test]
fn only_the_backend_imports_rapier() {
    let importers = files_with("rapier3d");
    assert!(!importers.is_empty() && importers.iter().all(|path| path.starts_with("backend")), "{importers:?}");
}

#[test]
fn no_layer_imports_a_later_one() {
    assert!(files_with("crate::backend").iter().any(|path| path.starts_with("sync")));
    for (index, layer) in LAYERS.iter().enumerate() {
        for path in files_with(&format!("crate::{layer}::")) {
            assert!(!LAYERS[..index].iter().any(|earlier| path.starts_with(earlier)), "{path:?} imports {layer}");
        }
    }
}

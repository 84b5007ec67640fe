//! Notices when the active map's files have been saved.
//!
//! Folders are watched rather than files, since many editors save by renaming a new file over the
//! old one, and since a file may be deleted and come back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use esker_ecs::prelude::*;
use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use super::state::{ActiveMap, MapSettings};
use crate::map::error::printable_path;
use crate::map::read::FileStamp;

#[derive(Default)]
pub(super) struct Watch(Option<Watching>);

struct Watching {
    root: Entity,
    /// The read that this watch follows. Each read may name other files.
    stamps: Arc<[FileStamp]>,
    last_write: LastWrite,
    /// Kept for its thread, which ends when it is dropped.
    _watcher: Option<RecommendedWatcher>,
}

/// When a file was last touched, unless a reload has begun since.
#[derive(Clone, Default)]
struct LastWrite(Arc<Mutex<Option<Instant>>>);

impl LastWrite {
    fn lock(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn touch(&self) {
        *self.lock() = Some(Instant::now());
    }
}

impl Watch {
    /// Follows the settings and the active map, and is true once for each finished save.
    pub fn saw_a_save(&mut self, world: &World) -> bool {
        let settings = world.resource::<MapSettings>();
        let Some(map) = world.resource::<ActiveMap>().0.as_ref().filter(|map| settings.watch && !map.stamps.is_empty())
        else {
            self.0 = None;
            return false;
        };
        let watching = match self.0.take().filter(|watching| watching.root == map.root) {
            Some(current) if Arc::ptr_eq(&current.stamps, &map.stamps) => current,
            // The earlier watcher runs until the new one does, so no write falls between them.
            earlier => {
                let last_write = earlier.as_ref().map(|earlier| earlier.last_write.clone()).unwrap_or_default();
                let mut paths: Vec<&Path> = map.stamps.iter().map(|stamp| stamp.path.as_path()).collect();
                paths.extend(map.data.files().iter().map(PathBuf::as_path));
                let watcher = start(&paths, last_write.clone());
                if map.stamps.iter().any(FileStamp::is_stale) {
                    last_write.touch();
                }
                Watching { root: map.root, stamps: Arc::clone(&map.stamps), last_write, _watcher: watcher }
            }
        };
        self.0.insert(watching).last_write.lock().take_if(|at| at.elapsed() >= settings.watch_delay).is_some()
    }
}

fn start(paths: &[&Path], last_write: LastWrite) -> Option<RecommendedWatcher> {
    // A link can be replaced, and so can the file behind it.
    let targets: BTreeSet<PathBuf> =
        paths.iter().flat_map(|path| [entry_to_watch(path), path.canonicalize().ok()]).flatten().collect();
    let folders: BTreeSet<PathBuf> = targets.iter().filter_map(|target| Some(target.parent()?.to_owned())).collect();
    let on_event = move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        let only_read = matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write));
        let folder_went =
            matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(notify::event::ModifyKind::Name(_)));
        let concerns = |path: &PathBuf| {
            targets.iter().any(|target| same_name(target, path) || (folder_went && target.starts_with(path)))
        };
        if event.need_rescan() || (!only_read && event.paths.iter().any(concerns)) {
            last_write.touch();
        }
    };
    let mut watcher = notify::recommended_watcher(on_event)
        .inspect_err(|error| tracing::warn!("cannot watch the map's files: {error}"))
        .ok()?;
    for folder in folders {
        if let Err(error) = watcher.watch(&folder, RecursiveMode::NonRecursive) {
            tracing::warn!("cannot watch {}: {error}", printable_path(&folder));
        }
    }
    Some(watcher)
}

/// The path as the system reports it. If its folder is missing, the first part that is missing.
fn entry_to_watch(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    absolute.ancestors().find_map(|entry| Some(entry.parent()?.canonicalize().ok()?.join(entry.file_name()?)))
}

/// Windows and macOS find a file whatever the case of the name that a map gives it.
fn same_name(a: &Path, b: &Path) -> bool {
    if cfg!(any(windows, target_os = "macos")) { a.as_os_str().eq_ignore_ascii_case(b) } else { a == b }
}

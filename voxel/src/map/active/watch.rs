//! Notices when the active map's files have been saved.
//!
//! Folders are watched rather than files, since many editors save by renaming a new file over the
//! old one, and since a file may be deleted and come back. Every folder and link on the way to a
//! file is watched too, as replacing one of them replaces the file. Each read starts a new watch.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use esker_ecs::prelude::*;
use notify::event::{AccessKind, AccessMode, ModifyKind};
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
    let routes = Vec::from_iter(paths.iter().map(|path| route_to(path)));
    let ends = BTreeSet::from_iter(routes.iter().filter_map(|route| route.last().cloned()));
    let entries = BTreeSet::from_iter(routes.into_iter().flatten());
    let folders_of = |entries: &BTreeSet<PathBuf>| {
        BTreeSet::from_iter(entries.iter().filter_map(|it| Some(it.parent()?.to_owned())))
    };
    let (folders, needed) = (folders_of(&entries), folders_of(&ends));
    let on_event = move |event: notify::Result<notify::Event>| {
        let Ok(event) = event else { return };
        let concerned = match event.kind {
            EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write) => &BTreeSet::new(),
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => &entries,
            _ => &ends,
        };
        if event.need_rescan() || event.paths.iter().any(|path| concerned.iter().any(|entry| same_name(entry, path))) {
            last_write.touch();
        }
    };
    let mut watcher = notify::recommended_watcher(on_event)
        .inspect_err(|error| tracing::warn!("cannot watch the map's files: {error}"))
        .ok()?;
    for folder in folders {
        // An outer folder that may be passed through but not read is common, and seldom changes.
        if let Some(error) =
            watcher.watch(&folder, RecursiveMode::NonRecursive).err().filter(|_| needed.contains(&folder))
        {
            tracing::warn!("cannot watch {}: {error}", printable_path(&folder));
        }
    }
    Some(watcher)
}

/// Each folder, link and file that the system passes as it opens `path`, up to the first that is missing. Only the last
/// part of each can be a link, which is how the system names them in events.
fn route_to(path: &Path) -> Vec<PathBuf> {
    /// As many as Linux follows.
    const MOST_LINKS: usize = 40;
    let (mut route, mut folder, mut links) = (Vec::new(), PathBuf::new(), 0);
    let mut rest = std::path::absolute(path).unwrap_or_default();
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return route };
        let (entry, mut after) = (folder.join(part), parts.as_path().to_owned());
        if let Component::Normal(_) = part {
            route.push(entry.clone());
        }
        match (std::fs::read_link(&entry), entry.canonicalize()) {
            (Ok(target), _) if links < MOST_LINKS => (after, links) = (target.join(after), links + 1),
            (_, Ok(real)) => folder = real,
            _ => return route,
        }
        rest = after;
    }
}

/// Windows and macOS find a file whatever the case of the name that a map gives it.
fn same_name(a: &Path, b: &Path) -> bool {
    if cfg!(any(windows, target_os = "macos")) { a.as_os_str().eq_ignore_ascii_case(b) } else { a == b }
}

//! Turns a request into map data, on a thread of its own or within a tick.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::events::{LoadPrimaryMap, MapError, Source};
use super::state::MapSettings;
use crate::map::error::{MapFileError, MapFileErrorKind};
use crate::map::limits::Limit;
use crate::map::read::{FileStamp, Reading};
use crate::map::{MapData, MapLimits};

/// A request that has not been answered. Dropping its last clone cancels it.
#[derive(Clone)]
pub(super) struct Load {
    pub request: LoadPrimaryMap,
    /// Whether only the watcher wants it, so that files with the same bytes as before change nothing.
    pub only_if_changed: bool,
    limits: MapLimits,
    /// Absent if the work is left for the tick.
    worker: Option<Arc<Worker>>,
}

#[derive(Clone)]
pub(super) struct Outcome {
    pub result: Result<MapData, MapError>,
    pub stamps: Arc<[FileStamp]>,
}

/// The requester's end of a loader thread.
struct Worker(Arc<Mailbox>);

#[derive(Default)]
struct Mailbox {
    cancelled: AtomicBool,
    outcome: OnceLock<Outcome>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
    }
}

impl Load {
    pub fn start(request: LoadPrimaryMap, only_if_changed: bool, settings: &MapSettings) -> Self {
        let limits = settings.limits;
        let off_thread = matches!(request.source, Source::File) && !settings.load_in_step;
        let worker = off_thread.then(|| start_worker(request.clone(), limits)).flatten();
        Self { request, only_if_changed, limits, worker }
    }

    /// The outcome, unless a thread is still at work on it.
    pub fn poll(&self, wait: bool) -> Option<Outcome> {
        match &self.worker {
            None => Some(produce(&self.request, &self.limits, None)),
            Some(worker) if wait => Some(worker.0.outcome.wait().clone()),
            Some(worker) => worker.0.outcome.get().cloned(),
        }
    }
}

/// Gives `None` where no thread can be had, which leaves the work for the tick.
fn start_worker(request: LoadPrimaryMap, limits: MapLimits) -> Option<Arc<Worker>> {
    let mailbox = Arc::new(Mailbox::default());
    let worker = Arc::new(Worker(Arc::clone(&mailbox)));
    let work = move || {
        mailbox.outcome.get_or_init(|| produce(&request, &limits, Some(&mailbox.cancelled)));
    };
    std::thread::Builder::new().name("esker-map-loader".to_owned()).spawn(work).ok().map(|_| worker)
}

fn produce(request: &LoadPrimaryMap, limits: &MapLimits, cancelled: Option<&AtomicBool>) -> Outcome {
    let mut reading = Reading::new(limits, cancelled);
    let result = catch_unwind(AssertUnwindSafe(|| make(request, &mut reading))).unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Err(MapFileError::damaged(format!("making the map panicked: {}", message.unwrap_or("no message"))))
    });
    let result = result.map_err(|error| {
        let (path, kind) = (request.path().to_owned(), error.kind());
        let detail = error.in_file(&path).to_string();
        match kind {
            MapFileErrorKind::InvalidPath => MapError::InvalidPath { path, detail },
            _ => MapError::LoadFailed { path, detail },
        }
    });
    Outcome { result, stamps: reading.files.into() }
}

fn make(request: &LoadPrimaryMap, reading: &mut Reading) -> Result<MapData, MapFileError> {
    let data = match &request.source {
        Source::File => reading.file(request.path())?,
        Source::Data(data) => data.clone(),
        Source::Generated([a, b], generator) => {
            let sides = [a.x.abs_diff(b.x), a.y.abs_diff(b.y), a.z.abs_diff(b.z)];
            let count = sides.iter().fold(1u64, |count, side| count.saturating_mul(side.saturating_add(1)));
            reading.limits.check(Limit::Chunks, count)?;
            MapData::generate(*a, *b, &**generator)
        }
    };
    data.translated(request.offset).ok_or_else(|| {
        MapFileError::new(MapFileErrorKind::TooLarge, "part of the map lies outside the range of coordinates")
    })
}

//! The background threads that call a source and read the save. They are not rayon's, so a slow source never holds
//! up a tick's parallel work.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use crate::grid::ChunkCoord;
use crate::paging::{Fetched, Head};
use crate::world::SavedChunk;
use crate::world::saved::place_of;
use crate::world::source::{self, ChunkSource, Loaded};

/// A chunk to load, with where its edits are kept.
pub(super) type Job = (ChunkCoord, Head);

/// What the source has for a chunk, and what was kept of it.
pub(super) struct Arrival {
    pub coord: ChunkCoord,
    pub base: Loaded,
    pub kept: Fetched<SavedChunk>,
}

pub(super) fn load(source: &dyn ChunkSource, (coord, head): Job) -> Arrival {
    Arrival { coord, base: source::load(source, coord), kept: head.fetch(place_of(coord)) }
}

/// Dropping it ends the threads without waiting for them, as a source may block for good.
pub(super) struct Loader {
    shared: Arc<Shared>,
    threads: usize,
}

struct Shared {
    source: Arc<dyn ChunkSource>,
    mailbox: Mutex<Mailbox>,
    wake: Condvar,
}

#[derive(Default)]
struct Mailbox {
    jobs: VecDeque<Job>,
    done: VecDeque<Arrival>,
    closed: bool,
}

impl Loader {
    pub(super) fn start(source: Arc<dyn ChunkSource>, threads: usize) -> io::Result<Self> {
        let shared = Arc::new(Shared { source, mailbox: Mutex::default(), wake: Condvar::new() });
        let loader = Self { shared, threads };
        for _ in 0..threads {
            let shared = Arc::clone(&loader.shared);
            thread::Builder::new().name("esker-loader".into()).spawn(move || shared.work())?;
        }
        Ok(loader)
    }

    pub(super) fn serves(&self, source: &Arc<dyn ChunkSource>, threads: usize) -> bool {
        Arc::ptr_eq(&self.shared.source, source) && self.threads == threads
    }

    pub(super) fn submit(&self, jobs: Vec<Job>) {
        self.shared.lock().jobs.extend(jobs);
        self.shared.wake.notify_all();
    }

    /// Takes back the jobs that no thread has begun.
    pub(super) fn recall(&self) -> Vec<ChunkCoord> {
        self.shared.lock().jobs.drain(..).map(|(coord, _)| coord).collect()
    }

    pub(super) fn finished(&self, most: usize) -> Vec<Arrival> {
        let done = &mut self.shared.lock().done;
        done.drain(..most.min(done.len())).collect()
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.wake.notify_all();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        let mut mailbox = self.lock();
        while !mailbox.closed {
            let Some(job) = mailbox.jobs.pop_front() else {
                mailbox = self.wake.wait(mailbox).unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            drop(mailbox);
            let loaded = load(&*self.source, job);
            mailbox = self.lock();
            mailbox.done.push_back(loaded);
        }
    }
}

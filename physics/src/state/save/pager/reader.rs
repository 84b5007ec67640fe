//! The thread that reads regions before they are needed.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::{io, thread};

use esker_voxel::internal::paging::{Fetched, Head, Place};

use super::records::Items;

/// Dropping it ends the thread.
pub(super) struct Reader {
    jobs: Sender<(Place, Head)>,
    done: Receiver<(Place, Fetched<Items>)>,
    asked: BTreeSet<Place>,
}

impl Reader {
    pub fn start() -> io::Result<Self> {
        let ((jobs, inbox), (outbox, done)) = (mpsc::channel::<(Place, Head)>(), mpsc::channel());
        let work = move || inbox.iter().try_for_each(|(region, head)| outbox.send((region, head.fetch(region))).ok());
        thread::Builder::new().name("esker-pager".to_owned()).spawn(work)?;
        Ok(Self { jobs, done, asked: BTreeSet::new() })
    }

    /// Does nothing if the region is being read already.
    pub fn ask(&mut self, region: Place, head: impl FnOnce() -> Head) {
        if self.asked.insert(region) {
            // The thread runs until the reader is dropped.
            _ = self.jobs.send((region, head()));
        }
    }

    pub fn next(&mut self) -> Option<(Place, Fetched<Items>)> {
        self.done.try_recv().ok().inspect(|(region, _)| _ = self.asked.remove(region))
    }
}

//! The thread that encodes deltas and commits them, and that does the chores which must come between commits.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use esker_ecs::internal::with_entity_names;

use super::backlog::Backlog;
use super::capture::Delta;
use super::check::{Depth, check};
use super::config::SMALL_BYTES;
use super::file::SaveFile;
use super::tables::{Tables, words_of};
use super::{SaveError, SaveTicket};

pub(super) enum Job {
    Save(Box<Delta>),
    Check,
    Compact,
    BackUp(PathBuf),
}

type Order = (Job, SaveTicket);

/// Dropping it waits for the jobs that were sent, and closes the storage.
pub(super) struct Writer {
    thread: Option<(Sender<Order>, JoinHandle<()>)>,
    tables: Arc<Tables>,
}

impl Writer {
    pub fn spawn(backlog: Backlog) -> Result<Self, SaveError> {
        let ((sender, jobs), tables) = (mpsc::channel(), backlog.tables().clone());
        let work = move || with_entity_names(backlog.names().clone(), || serve(backlog, &jobs));
        let thread = thread::Builder::new().name("esker-save".to_owned()).spawn(work);
        Ok(Self { thread: Some((sender, thread.map_err(|error| SaveError::from_io(tables.dir(), &error))?)), tables })
    }

    pub fn send(&self, tick: u64, job: Job) -> SaveTicket {
        let ticket = SaveTicket::new(tick);
        let (sender, _) = self.thread.as_ref().expect("only finishing takes the thread");
        sender.send((job, ticket.clone())).expect("the thread catches panics, and so runs until it is finished");
        ticket
    }

    /// Waits for the jobs that were sent. The storage can be read until the writer is dropped.
    pub fn finish(&mut self) -> &Tables {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            _ = thread.join();
        }
        &self.tables
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.finish().close();
    }
}

fn serve(mut backlog: Backlog, jobs: &Receiver<Order>) {
    let (tables, mut last_save, mut next) = (backlog.tables().clone(), Ok(()), None);
    while let Some((job, ticket)) = next.take().or_else(|| jobs.recv().ok()) {
        let mut tickets = vec![ticket];
        let outcome = match job {
            Job::Check => check(&tables, Depth::Content),
            Job::Compact => tables.with(|storage| storage.compact()),
            Job::BackUp(dir) => last_save.clone().and_then(|()| back_up(&tables, dir)),
            Job::Save(delta) => {
                // Whatever piled up during the last commit goes into one.
                let mut deltas = vec![delta];
                while next.is_none()
                    && let Ok(waiting) = jobs.try_recv()
                {
                    match waiting {
                        (Job::Save(delta), ticket) => {
                            deltas.push(delta);
                            tickets.push(ticket);
                        }
                        chore => next = Some(chore),
                    }
                }
                last_save = save(&mut backlog, deltas.into_iter().map(|delta| *delta));
                last_save.clone()
            }
        };
        if let Err(error) = &outcome {
            tracing::error!("{error}");
        }
        tickets.iter().for_each(|ticket| ticket.finish(outcome.clone()));
    }
}

fn save(backlog: &mut Backlog, deltas: impl Iterator<Item = Delta>) -> Result<(), SaveError> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        deltas.for_each(|delta| backlog.absorb(delta));
        backlog.commit()
    }));
    outcome.unwrap_or_else(|panic| Err(backlog.give_up(format!("writing it panicked: {}", words_of(&*panic)))))
}

fn back_up(tables: &Tables, dir: PathBuf) -> Result<(), SaveError> {
    let copy = tables.with(|storage| {
        Ok(SaveFile::lock(&dir, SMALL_BYTES).and_then(|target| match target.exists() {
            true => Err(io::Error::other("a backup does not replace the save that is there")),
            false => target.fill_from(storage),
        }))
    });
    copy?.map_err(|error| SaveError::from_io(&dir, &error))
}

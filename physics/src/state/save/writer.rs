//! The thread that encodes deltas and commits them.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use esker_ecs::internal::{EntityNames, with_entity_names};
use esker_ecs::prelude::*;

use super::capture::{Delta, EcsDelta};
use super::file::{Changes, SaveFile};
use super::format::*;
use super::names::Names;
use super::{SaveError, SaveTicket};
use crate::state::encoding::{Encoded, encode};

type Job = (Delta, SaveTicket);

/// Dropping it waits for the deltas that were sent, and closes the file.
pub(super) struct Writer(Option<(Sender<Job>, JoinHandle<()>)>);

impl Writer {
    pub fn spawn(file: SaveFile, names: Arc<Names>) -> Result<Self, SaveError> {
        let (sender, jobs) = mpsc::channel();
        let dir = file.dir().to_owned();
        let backlog =
            Backlog { names: names.clone(), changes: Changes::default(), refused: BTreeMap::new(), panic: None };
        let work = move || with_entity_names(names, || serve(file, backlog, &jobs));
        let thread = thread::Builder::new().name("esker-save".to_owned()).spawn(work);
        Ok(Self(Some((sender, thread.map_err(|error| SaveError::from_io(&dir, &error))?))))
    }

    pub fn send(&self, delta: Delta) -> SaveTicket {
        let ticket = SaveTicket::new(delta.tick);
        let (sender, _) = self.0.as_ref().expect("only dropping the writer takes its thread");
        sender
            .send((delta, ticket.clone()))
            .expect("the thread catches panics, and so runs until the writer is dropped");
        ticket
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

fn serve(mut file: SaveFile, mut backlog: Backlog, jobs: &Receiver<Job>) {
    while let Ok(first) = jobs.recv() {
        // Whatever piled up during the last commit goes into one.
        let (deltas, tickets): (Vec<_>, Vec<_>) = std::iter::once(first).chain(jobs.try_iter()).unzip();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            deltas.into_iter().for_each(|delta| backlog.absorb(delta));
            backlog.commit(&mut file)
        }));
        let outcome = outcome.unwrap_or_else(|panic| {
            let message =
                panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
            let error = SaveError::Io {
                dir: file.dir().to_owned(),
                detail: format!("writing it panicked: {}", message.unwrap_or("no message")),
            };
            Err(backlog.panic.insert(error).clone())
        });
        if let Err(error) = &outcome {
            tracing::error!("{error}");
        }
        tickets.iter().for_each(|ticket| ticket.finish(outcome.clone()));
    }
}

/// Everything since the last commit that succeeded. It holds one value a key, however long the disk stays full.
struct Backlog {
    names: Arc<Names>,
    changes: Changes,
    /// Values that could not be encoded. Nothing is committed until each is replaced or removed.
    refused: BTreeMap<(Arc<str>, Key), String>,
    /// Part of a delta was lost to a panic, so no later commit would be a whole tick.
    panic: Option<SaveError>,
}

impl Backlog {
    fn commit(&mut self, file: &mut SaveFile) -> Result<(), SaveError> {
        if let Some(error) = &self.panic {
            return Err(error.clone());
        }
        if let Some(((table, key), detail)) = self.refused.first_key_value() {
            let name = table.strip_prefix(COMPONENT_PREFIX).map_or_else(|| String::from_utf8_lossy(key), Into::into);
            return Err(SaveError::Value {
                dir: file.dir().to_owned(),
                name: name.into_owned(),
                detail: format!("cannot be written: {detail}"),
            });
        }
        file.commit(&self.changes)?;
        self.changes = Changes::default();
        Ok(())
    }

    fn absorb(&mut self, delta: Delta) {
        let header = Header {
            tick: delta.tick,
            run: self.names.run,
            map: delta.ground.map(),
            source: delta.ground.source,
            unsettled: delta.unsettled,
        };
        let (meta, chunks) = (META_TABLE.into(), CHUNK_TABLE.into());
        self.put(&meta, VERSION_KEY.into(), Some(Ok(VERSION.to_be_bytes().to_vec())));
        self.put(&meta, HEADER_KEY.into(), Some(encode(&header)));
        self.put(&meta, QUEUE_KEY.into(), Some(Ok(compress(&delta.queue))));
        for (coord, record) in delta.chunks {
            self.put(&chunks, chunk_key(coord), record.map(|record| Ok(compress(&record.to_bytes()))));
        }
        self.absorb_ecs(delta.ecs);
    }

    fn absorb_ecs(&mut self, delta: EcsDelta) {
        for entity in delta.gone {
            let key = self.key(entity);
            for (table, rows) in self.changes.rows.iter_mut().filter(|(table, _)| table.starts_with(COMPONENT_PREFIX)) {
                rows.remove(&key);
                self.refused.remove(&(table.clone(), key.clone()));
            }
            self.changes.gone.insert(key);
        }
        for (entity, kept) in delta.kept {
            kept.0
                .iter()
                .for_each(|(name, bytes)| self.put(&component_table(name), self.key(entity), Some(Ok(bytes.clone()))));
        }
        for (table, rows) in delta.components {
            rows(&mut |entity, value| self.put(&table, self.key(entity), value));
        }
        let resources = RESOURCE_TABLE.into();
        for (name, value) in delta.resources {
            self.put(&resources, name.as_bytes().into(), value.map(|encode| encode()));
        }
    }

    fn key(&self, entity: Entity) -> Key {
        entity_key(self.names.name(entity))
    }

    fn put(&mut self, table: &Arc<str>, key: Key, value: Option<Encoded>) {
        let rows = self.changes.rows.entry(table.clone()).or_default();
        match value.transpose() {
            Ok(value) => {
                if !self.refused.is_empty() {
                    self.refused.remove(&(table.clone(), key.clone()));
                }
                rows.insert(key, value);
            }
            Err(detail) => _ = self.refused.insert((table.clone(), key), detail),
        }
    }
}

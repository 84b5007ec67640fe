//! Everything since the last commit that succeeded, as bytes. It holds one value a key, however long the disk stays full.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use esker_ecs::internal::EntityNames;
use esker_ecs::prelude::*;
use esker_voxel::internal::paging::compress;

use super::SaveError;
use super::capture::{Delta, EcsDelta};
use super::format::*;
use super::names::Names;
use super::paged_table::PagedTable;
use super::storage::Batch;
use super::tables::Tables;
use crate::state::encoding::{Encoded, encode};

pub(super) struct Backlog {
    tables: Arc<Tables>,
    names: Arc<Names>,
    /// In the order of [`PAGED_TABLES`].
    paged: [PagedTable; 3],
    /// The tables that an entity may have rows in.
    components: BTreeSet<Arc<str>>,
    batch: Batch,
    /// The last delta's, or why that is not whole.
    header: Result<Header, String>,
    /// Values that could not be encoded. Nothing is committed until each is replaced or removed.
    refused: BTreeMap<(Arc<str>, Key), String>,
    /// Part of a delta was lost to a panic, so no later commit would be a whole tick.
    panic: Option<SaveError>,
}

impl Backlog {
    pub fn new(tables: Arc<Tables>, names: Arc<Names>, paged: [PagedTable; 3]) -> Result<Self, SaveError> {
        let components = tables.names()?.into_iter().filter(|name| name.starts_with(COMPONENT_PREFIX));
        Ok(Self {
            components: components.map(Arc::from).collect(),
            tables,
            names,
            paged,
            batch: Batch::default(),
            header: Err("nothing has been saved".to_owned()),
            refused: BTreeMap::new(),
            panic: None,
        })
    }

    pub fn tables(&self) -> &Arc<Tables> {
        &self.tables
    }

    pub fn names(&self) -> &Arc<Names> {
        &self.names
    }

    /// Makes every later commit fail, with the error that it returns.
    pub fn give_up(&mut self, detail: String) -> SaveError {
        self.panic.insert(SaveError::Io { dir: self.tables.dir().to_owned(), detail }).clone()
    }

    pub fn commit(&mut self) -> Result<(), SaveError> {
        let dir = self.tables.dir().to_owned();
        if let Some(error) = &self.panic {
            return Err(error.clone());
        }
        if let Some(((table, key), detail)) = self.refused.first_key_value() {
            let name = table.strip_prefix(COMPONENT_PREFIX).map_or_else(|| String::from_utf8_lossy(key), Into::into);
            return Err(SaveError::Value {
                dir,
                name: name.into_owned(),
                detail: format!("cannot be written: {detail}"),
            });
        }
        let header = self.header.clone().map_err(|detail| SaveError::Io { dir, detail })?;
        self.paged.iter_mut().try_for_each(|table| table.prepare(&mut self.batch))?;
        let header =
            encode(&Header { weight: self.paged[0].weight(), ..header }).expect("a header is numbers and text");
        self.batch.put_raw(META_TABLE, VERSION_KEY.into(), Some(VERSION.to_be_bytes().to_vec()));
        self.batch.put(META_TABLE, HEADER_KEY.into(), Some(header));
        self.tables.commit(&mut self.batch)?;
        self.batch = Batch::default();
        self.paged.iter_mut().for_each(PagedTable::confirm);
        Ok(())
    }

    pub fn absorb(&mut self, delta: Delta) {
        let ([chunks, regions, ids], batch) = (&mut self.paged, &mut self.batch);
        batch.put(META_TABLE, QUEUE_KEY.into(), Some(compress(&delta.queue)));
        let sky_stale = delta.chunks.map(|rows| {
            chunks.absorb(rows.records, batch);
            for (cube, mask) in rows.sky {
                batch.put(SKY_TABLE, place_key(cube), (mask != 0).then(|| mask.to_le_bytes().to_vec()));
            }
            rows.sky_stale
        });
        let regions = delta.entities.regions.map(|rows| regions.absorb(rows, batch));
        let ids = delta.entities.ids.map(|rows| ids.absorb(rows, batch));
        self.header = regions.and(ids).and(sky_stale).map(|sky_stale| Header {
            tick: delta.tick,
            run: self.names.run,
            map: delta.ground.map(),
            source: delta.ground.source,
            unsettled: delta.unsettled,
            weight: 0,
            sky_stale,
            pages_entities: delta.entities.in_use,
        });
        self.absorb_ecs(delta.ecs);
    }

    fn absorb_ecs(&mut self, delta: EcsDelta) {
        for table in self.components.clone() {
            delta.gone.iter().for_each(|entity| self.put(&table, self.key(*entity), None));
        }
        for (entity, kept) in delta.kept {
            for (name, bytes) in kept.0.iter() {
                let table = component_table(name);
                self.put(&table, self.key(entity), Some(Ok(bytes.clone())));
                self.components.insert(table);
            }
        }
        for (table, rows) in delta.components {
            rows(&mut |entity, value| self.put(&table, self.key(entity), value));
            self.components.insert(table);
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
        match value.transpose() {
            Ok(value) => {
                if !self.refused.is_empty() {
                    self.refused.remove(&(table.clone(), key.clone()));
                }
                self.batch.put(table, key, value);
            }
            Err(detail) => _ = self.refused.insert((table.clone(), key), detail),
        }
    }
}

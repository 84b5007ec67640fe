//! Opens a save: makes a new one, resumes one, or resumes one of version 1 and writes it anew.

use std::io;
use std::sync::Arc;

use esker_voxel::internal::ChunkOutbox;

use super::capture::Tracker;
use super::check::{Depth, check};
use super::closed::Reopen;
use super::file::SaveFile;
use super::format::{CHUNK_TABLE, PAGED_TABLES, VERSION};
use super::paged_table::PagedTable;
use super::pager::Pager;
use super::resume::Staged;
use super::saved_terrain::SavedTerrain;
use super::session::{Outlet, Session};
use super::tables::{Tables, guarded};
use super::terrain::{self, Ground};
use super::{SaveConfig, SaveError, SaveStart};
use crate::simulation::Simulation;

impl Simulation {
    pub(super) fn start_save(&mut self, config: SaveConfig) -> Result<SaveStart, SaveError> {
        let pages_out = config.pages_entities;
        let start = self.create_or_resume(config)?;
        let (saves, registry) = (&mut self.persistence.saves, &self.persistence.registry);
        saves.pager.get_mut().has_unknown_resources = !saves.resumed_data.resources.is_empty();
        saves.pager.get_mut().learn_types(&mut self.world, registry, pages_out);
        Ok(start)
    }

    fn create_or_resume(&mut self, mut config: SaveConfig) -> Result<SaveStart, SaveError> {
        terrain::finish_loading_map(self)?;
        let (tables, file, reopen): (_, _, Reopen) = match config.storage.take() {
            Some(storage) => {
                let weak = Arc::downgrade(&storage);
                let reopen = move || weak.upgrade().ok_or_else(|| io::Error::other("its storage was dropped"));
                (Tables::new(&config.dir, storage), None, Arc::new(reopen))
            }
            None => {
                let file = Arc::new(guarded(&config.dir, || SaveFile::lock(&config.dir, config.small))?);
                let dir = file.dir().to_owned();
                let reopen = move || Ok(Arc::new(SaveFile::peek(&dir, 0)?) as _);
                (Tables::new(&config.dir, file.clone()), Some(file), Arc::new(reopen))
            }
        };
        if file.as_ref().is_some_and(|file| file.exists()) || !tables.names()?.is_empty() {
            let adopt = || file.iter().try_for_each(|file| guarded(tables.dir(), || file.adopt()));
            self.resume_save(config, &tables, reopen, adopt).map(|()| SaveStart::Resumed)
        } else {
            let outlet = Outlet::open(
                tables.clone(),
                reopen,
                self.persistence.saves.resumed_data.names.clone(),
                paged(&tables, 0),
            )?;
            self.start_empty(config, outlet);
            self.request_save()?.wait().inspect_err(|_| self.abandon_save()).map(|()| SaveStart::New)
        }
    }

    /// Makes the next save write all that the simulation has.
    fn start_empty(&mut self, config: SaveConfig, outlet: Outlet) {
        let tracker = Tracker::new(&mut self.world, self.persistence.registry.saved());
        let (chunks, saves) = (ChunkOutbox::new(outlet.paged[0].1.latest()), &mut self.persistence.saves);
        let session = saves.open.insert(Session::new(&mut self.world, config, tracker, outlet, chunks));
        session.inherited = saves.resumed_data.resources.clone();
    }

    /// `adopt` is called once the save is known to fit, and before anything is replaced.
    fn resume_save(
        &mut self,
        config: SaveConfig,
        tables: &Arc<Tables>,
        reopen: Reopen,
        adopt: impl FnOnce() -> Result<(), SaveError>,
    ) -> Result<(), SaveError> {
        let ((version, header), kinds) = (tables.header()?, self.persistence.registry.saved());
        Ground::of(&self.world).check(&header, tables.dir())?;
        let (mut paged, pages_entities) = (paged(tables, header.weight), header.pages_entities);
        let terrain = if version < VERSION {
            SavedTerrain::read_version_1(tables)?
        } else {
            if tables.with(|storage| storage.size())? <= config.small {
                check(tables, Depth::Checksums)?;
            }
            SavedTerrain::read(&mut paged[0], &header, &self.world)?
        };
        let stranded = [paged[1].read_stranded()?, paged[2].read_stranded()?];
        let mut staged = Staged::read(tables, version, header, &mut self.world)?;
        let ready = staged.decode(&kinds, tables.dir()).and_then(|resumed_data| {
            adopt()?;
            if version < VERSION {
                tables.start_afresh();
            }
            Ok((Outlet::open(tables.clone(), reopen, resumed_data.names.clone(), paged)?, resumed_data))
        });
        let (outlet, resumed_data) = match ready {
            Ok(ready) => ready,
            Err(error) => {
                staged.cancel(&mut self.world);
                return Err(error);
            }
        };

        let stored = staged.apply(self, &kinds, &terrain);
        let [chunks, regions, ids] = outlet.paged.each_ref().map(|(_, pages)| pages.latest());
        *self.persistence.saves.pager.get_mut() = Pager::resumed(&self.world, pages_entities, [regions, ids], stranded);
        (self.persistence.saves.resumed_data, self.persistence.saves.in_tick) = (resumed_data, false);
        if version < VERSION {
            self.start_empty(config, outlet);
            // One commit replaces the old version. If it fails, the old one stands, and the next save tries again.
            _ = self.request_save()?.wait();
            return Ok(());
        }
        let chunks = terrain.attach(self, chunks);
        let tracker = Tracker::resumed(&mut self.world, kinds, stored);
        self.persistence.saves.open = Some(Session::new(&mut self.world, config, tracker, outlet, chunks));
        Ok(())
    }
}

fn paged(tables: &Arc<Tables>, chunk_weight: u64) -> [PagedTable; 3] {
    PAGED_TABLES.map(|name| PagedTable::new(tables, name, if name == CHUNK_TABLE { chunk_weight } else { 0 }))
}

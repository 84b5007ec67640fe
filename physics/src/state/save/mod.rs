//! Saves: opening one, writing it and closing it.
//!
//! The tick's thread copies what changed (`capture`). Another encodes it (`writer`) and commits it in one transaction
//! (`file`). Entities go by names that outlast a run (`names`).

mod capture;
mod config;
mod error;
mod events;
mod file;
mod format;
mod info;
mod members;
mod names;
mod resume;
mod session;
mod terrain;
mod writer;

pub use config::SaveConfig;
pub use error::SaveError;
pub use events::{SaveEvent, SaveRequest, SaveTicket};
pub use info::SaveInfo;
pub use members::NeverSave;
pub(super) use members::UnknownComponents;

use self::capture::Tracker;
use self::file::{Reader, SaveFile};
use self::resume::{ResumedData, Staged};
use self::session::{Parts, Session};
use self::writer::Writer;
use super::registry::{RegistryError, Types};
use crate::simulation::Simulation;

/// What [`Simulation::open_save`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveStart {
    /// There was no save. There is one now, of the simulation as it is.
    New,
    /// There was a save, and the simulation is now as it was saved.
    Resumed,
}

#[derive(Default)]
pub(super) struct Saves {
    open: Option<Session>,
    resumed_data: ResumedData,
    /// Seen from outside a tick only after a panic.
    in_tick: bool,
}

pub(super) fn before_tick(sim: &mut Simulation) {
    sim.persistence.saves.in_tick = true;
}

pub(super) fn after_tick(sim: &mut Simulation) {
    sim.persistence.saves.in_tick = false;
    if let Ok((session, parts)) = sim.session() {
        session.after_tick(parts);
    }
}

impl Simulation {
    /// Resumes the save in a folder, or makes one there, and keeps it up to date from then on: periodically, on
    /// request, and when the simulation is dropped.
    ///
    /// A save holds only how the terrain differs from its map and its streaming source, so set the source and request
    /// the map first. This waits for the map.
    ///
    /// Resuming replaces all that a save would hold: the terrain's edits, the tick count, the registered resources,
    /// and every entity that has a body, a joint, an `Anchor`, a `Player`, an `Npc` or a registered component, unless
    /// it is marked [`NeverSave`].
    ///
    /// ```
    /// use esker_physics::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let mut sim = Simulation::new();
    /// assert_eq!(sim.open_save(SaveConfig::new(&folder))?, SaveStart::New);
    /// sim.edit(VoxelEdit::set(VoxelPos::new(1, 2, 3), Voxel(7)));
    /// sim.tick();
    /// sim.close_save()?;
    ///
    /// let mut later = Simulation::new();
    /// assert_eq!(later.open_save(SaveConfig::new(&folder))?, SaveStart::Resumed);
    /// assert_eq!((later.tick_count(), later.voxel(VoxelPos::new(1, 2, 3))), (1, Voxel(7)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// See [`SaveError`]. Nothing is then lost, in the folder or in the simulation.
    pub fn open_save(&mut self, config: SaveConfig) -> Result<SaveStart, SaveError> {
        if let Some(open) = &self.persistence.saves.open {
            return Err(SaveError::AlreadyOpen { dir: open.dir.clone() });
        }
        let invalid = |RegistryError { name, reason }| SaveError::InvalidName { name, reason };
        self.persistence.registry.open_save(config.registered.clone()).map_err(invalid)?;
        self.start_save(config).inspect_err(|_| self.persistence.registry.close_save())
    }

    fn start_save(&mut self, config: SaveConfig) -> Result<SaveStart, SaveError> {
        let kinds = self.persistence.registry.saved();
        terrain::finish_loading_map(self)?;
        let file = SaveFile::lock(&config.dir)?;
        match Reader::open(&config.dir)? {
            Some(reader) => self.resume_save(config, kinds, file, reader).map(|()| SaveStart::Resumed),
            None => self.create_save(config, kinds, file).map(|()| SaveStart::New),
        }
    }

    /// Starts saving the simulation as it is now, and returns at once. Systems write a [`SaveRequest`] instead.
    ///
    /// # Errors
    /// If no save is open, or a panic cut the last tick short. The ticket tells whether the writing succeeds.
    pub fn request_save(&mut self) -> Result<SaveTicket, SaveError> {
        let in_tick = self.persistence.saves.in_tick;
        let (session, parts) = self.session()?;
        if in_tick {
            return Err(SaveError::UnfinishedTick);
        }
        Ok(session.save(parts))
    }

    /// The tick count of the latest save that is known to be on disk, or `None` if no save is open.
    pub fn durable_tick(&self) -> Option<u64> {
        self.persistence.saves.open.as_ref().map(Session::durable_tick)
    }

    /// Saves, waits until that is durable, and closes the save. Dropping the simulation does the same, but can only
    /// log an error.
    ///
    /// # Errors
    /// If no save is open, or it could not be written. It then stays open, so that this can be tried again.
    pub fn close_save(&mut self) -> Result<(), SaveError> {
        self.request_save()?.wait()?;
        self.abandon_save();
        Ok(())
    }

    /// Closes any open save without saving again. Saves that have been started are finished first.
    pub fn abandon_save(&mut self) {
        if let Some(session) = self.persistence.saves.open.take() {
            session.close(&mut self.world);
            self.persistence.registry.close_save();
            self.voxels.get_mut().stop_saving(&mut self.world);
        }
    }

    fn session(&mut self) -> Result<(&mut Session, Parts<'_>), SaveError> {
        let Some(session) = &mut self.persistence.saves.open else { return Err(SaveError::NotOpen) };
        Ok((session, Parts { world: &mut self.world, voxels: self.voxels.get_mut(), lockstep: &mut self.lockstep }))
    }

    fn create_save(&mut self, config: SaveConfig, kinds: Types, file: SaveFile) -> Result<(), SaveError> {
        let ResumedData { names, resources } = self.persistence.saves.resumed_data.clone();
        let writer = Writer::spawn(file, names)?;
        let tracker = Tracker::new(&mut self.world, kinds);
        let session = Session::new(&mut self.world, config, tracker, writer);
        self.persistence.saves.open.insert(session).inherited = resources;
        self.request_save()?.wait().inspect_err(|_| self.abandon_save())
    }

    fn resume_save(
        &mut self,
        config: SaveConfig,
        kinds: Types,
        mut file: SaveFile,
        reader: Reader,
    ) -> Result<(), SaveError> {
        let mut staged = Staged::read(&reader, &config.dir, &mut self.world)?;
        drop(reader);
        let ready = staged.decode(&kinds, &config.dir).and_then(|resumed_data| {
            file.adopt()?;
            Ok((Writer::spawn(file, resumed_data.names.clone())?, resumed_data))
        });
        let (writer, resumed_data) = match ready {
            Ok(ready) => ready,
            Err(error) => {
                staged.cancel(&mut self.world);
                return Err(error);
            }
        };
        let stored = staged.apply(self, &kinds);
        let tracker = Tracker::resumed(&mut self.world, kinds, stored);
        self.persistence.saves =
            Saves { open: Some(Session::new(&mut self.world, config, tracker, writer)), resumed_data, in_tick: false };
        Ok(())
    }
}

/// Writes the open save, if there is one.
impl Drop for Simulation {
    fn drop(&mut self) {
        // A panic may have stopped the program's own writes halfway.
        if !std::thread::panicking() {
            // The writer logs a failure.
            _ = self.close_save();
        }
    }
}

//! Saves: opening one, writing it and closing it.
//!
//! The tick's thread copies what changed (`capture`). Another encodes it (`backlog`) and commits it in one transaction
//! (`storage`). Entities go by names that outlast a run (`names`). What is far from every anchor stays in the storage,
//! and is read when it is needed (`shelves`, `pager`).

mod backlog;
mod capture;
mod check;
mod closed;
mod config;
mod error;
mod events;
mod file;
mod format;
mod info;
mod members;
mod names;
mod open;
mod paged_table;
mod pager;
mod resume;
mod saved_terrain;
mod session;
mod shelves;
mod storage;
mod tables;
mod terrain;
mod writer;

pub use config::SaveConfig;
pub use error::SaveError;
pub use events::{SaveEvent, SaveRequest, SaveTicket};
pub use info::SaveInfo;
pub use members::NeverSave;
pub(super) use members::{UnknownComponents, is_saved};
pub use pager::{NeverPage, PageError, PageEvent, PageRequest, Paged};
pub(super) use pager::{PagerState, Unregistered};
pub use storage::{Batch, Storage, Visit};
pub(super) use terrain::finish_loading_map;

use std::path::Path;

use sync_wrapper::SyncWrapper;

use self::pager::Pager;
use self::resume::ResumedData;
use self::session::{Parts, Session};
use self::writer::Job;
use super::registry::RegistryError;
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
    pager: SyncWrapper<Pager>,
    /// Seen from outside a tick only after a panic.
    in_tick: bool,
}

pub(super) fn before_tick(sim: &mut Simulation) {
    sim.persistence.saves.in_tick = true;
}

impl Saves {
    pub fn snapshot(&mut self) -> PagerState {
        self.pager.get_mut().snapshot()
    }

    pub fn restore(&mut self, state: &PagerState) {
        self.pager.get_mut().restore(state);
    }

    pub fn unknown_resource(&self) -> Option<&str> {
        self.resumed_data.resources.first().map(|(name, _)| &**name)
    }

    pub fn is_paged(&mut self, id: esker_ecs::stable::StableId) -> bool {
        self.pager.get_mut().holds(id)
    }
}

/// Brings entities in, and with `time_passes` lets others go. Returns whether any came or went.
pub(super) fn page(sim: &mut Simulation, time_passes: bool) -> bool {
    let site = pager::Site { world: &mut sim.world, lockstep: &mut sim.lockstep };
    sim.persistence.saves.pager.get_mut().run(site, time_passes)
}

pub(super) fn page_all_in(sim: &mut Simulation) -> Result<(), PageError> {
    sim.persistence
        .saves
        .pager
        .get_mut()
        .page_all_in(&mut pager::Site { world: &mut sim.world, lockstep: &mut sim.lockstep })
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

    /// Saves, and then copies the save to the folder `dir`, where it can be opened like any other. It returns at once,
    /// and the ticks go on. Later saves wait for the copy.
    ///
    /// # Errors
    /// As for [`Self::request_save`]. The ticket fails if the save does, or if `dir` holds a save already.
    pub fn back_up_save(&mut self, dir: impl AsRef<Path>) -> Result<SaveTicket, SaveError> {
        let dir =
            std::path::absolute(dir.as_ref().join(".")).map_err(|error| SaveError::from_io(dir.as_ref(), &error))?;
        self.after_a_save(Job::BackUp(dir.components().collect()))
    }

    /// Saves, and then gives back the room that the save no longer uses, in the same way. The default storage writes a
    /// new file for that, and needs room for it.
    ///
    /// # Errors
    /// As for [`Self::request_save`].
    pub fn compact_save(&mut self) -> Result<SaveTicket, SaveError> {
        self.after_a_save(Job::Compact)
    }

    /// Saves, and then checks every record of the save, in the same way. [`SaveInfo::check`] checks one that is closed.
    ///
    /// # Errors
    /// As for [`Self::request_save`]. The ticket gives [`SaveError::Damaged`], which names the first few records that are.
    pub fn check_save(&mut self) -> Result<SaveTicket, SaveError> {
        self.after_a_save(Job::Check)
    }

    fn after_a_save(&mut self, job: Job) -> Result<SaveTicket, SaveError> {
        let tick = self.request_save()?.tick();
        Ok(self.session()?.0.send(tick, job))
    }

    /// The tick count of the latest save that is known to be on disk, or `None` if no save is open.
    pub fn durable_tick(&self) -> Option<u64> {
        self.persistence.saves.open.as_ref().map(Session::durable_tick)
    }

    /// Saves, waits until that is durable, and closes the save. Dropping the simulation does the same, but can only
    /// log an error.
    ///
    /// The simulation can go on. What a [small](SaveConfig::small_up_to) save had paged returns to memory. What a
    /// large one had is read from its file, until another simulation opens that.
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
            self.persistence.saves.pager.get_mut().stop();
        }
    }

    fn session(&mut self) -> Result<(&mut Session, Parts<'_>), SaveError> {
        let Saves { open: Some(session), pager, .. } = &mut self.persistence.saves else {
            return Err(SaveError::NotOpen);
        };
        Ok((
            session,
            Parts {
                world: &mut self.world,
                voxels: self.voxels.get_mut(),
                lockstep: &mut self.lockstep,
                pager: pager.get_mut(),
            },
        ))
    }
}

/// Writes the open save, if there is one.
impl Drop for Simulation {
    fn drop(&mut self) {
        // A panic may have stopped the program's own writes halfway.
        if !std::thread::panicking() {
            // The writer logs a failure.
            _ = self.request_save().map(|ticket| ticket.wait());
        }
    }
}

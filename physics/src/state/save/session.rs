//! An open save: when it is written, and what has become of each write.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::VoxelEdits;
use esker_voxel::internal::paging::Pages;
use esker_voxel::internal::{ChunkOutbox, VoxelPipeline, queued_edits_to_bytes};
use sync_wrapper::SyncWrapper;

use super::backlog::Backlog;
use super::capture::{Delta, Tracker};
use super::closed::{self, Reopen};
use super::names::Names;
use super::paged_table::PagedTable;
use super::pager::{EntityOutbox, Pager};
use super::shelves::OpenShelf;
use super::tables::Tables;
use super::terrain::Ground;
use super::writer::{Job, Writer};
use super::{SaveConfig, SaveError, SaveEvent, SaveRequest, SaveTicket};
use crate::api::body::{PhysicsBody, PhysicsBodyType};
use crate::api::handles::RigidBodyHandle;
use crate::api::settings::TickCount;
use crate::api::status::Sleeping;
use crate::state::registry::Value;
use crate::sync::{DirtyFlags, Lockstep, Pending};

/// The journals are read once in this many ticks between saves.
const READ_JOURNALS_EVERY: u64 = 64;

/// The parts of a simulation that a save is made from.
pub(super) struct Parts<'a> {
    pub world: &'a mut World,
    pub voxels: &'a mut VoxelPipeline,
    pub lockstep: &'a mut Lockstep,
    pub pager: &'a mut Pager,
}

/// The writer's thread, and the tables that it pages to.
pub(super) struct Outlet {
    writer: Writer,
    reopen: Reopen,
    /// In the order of [`PAGED_TABLES`](super::format::PAGED_TABLES).
    pub paged: [(Arc<OpenShelf>, Arc<Pages>); 3],
}

impl Outlet {
    pub fn open(
        tables: Arc<Tables>,
        reopen: Reopen,
        names: Arc<Names>,
        paged: [PagedTable; 3],
    ) -> Result<Self, SaveError> {
        let readers = paged.each_ref().map(|table| (table.shelf.clone(), table.pages.clone()));
        Ok(Self { writer: Writer::spawn(Backlog::new(tables, names, paged)?)?, reopen, paged: readers })
    }
}

pub(super) struct Session {
    pub dir: PathBuf,
    every: u64,
    /// Not a tick count, which a restore winds back.
    ticks_since_save: u64,
    requests: MessageCursor<SaveRequest>,
    tracker: SyncWrapper<Tracker>,
    /// Unregistered resources that the file has yet to be given.
    pub inherited: Vec<(Arc<str>, Vec<u8>)>,
    /// The saves that no event has told of, oldest first.
    unannounced: VecDeque<SaveTicket>,
    durable: u64,
    small: u64,
    chunks: ChunkOutbox,
    entities: EntityOutbox,
    outlet: Outlet,
}

impl Session {
    pub fn new(world: &mut World, config: SaveConfig, tracker: Tracker, outlet: Outlet, chunks: ChunkOutbox) -> Self {
        Self {
            dir: config.dir,
            every: config.every,
            ticks_since_save: 0,
            requests: world.message_cursor(),
            tracker: SyncWrapper::new(tracker),
            inherited: Vec::new(),
            unannounced: VecDeque::new(),
            durable: world.resource::<TickCount>().get(),
            small: config.small,
            chunks,
            entities: EntityOutbox::new(outlet.paged[1].1.latest(), outlet.paged[2].1.latest()),
            outlet,
        }
    }

    pub fn after_tick(&mut self, parts: Parts) {
        self.announce(parts.world);
        self.chunks.page_out(parts.world);
        self.entities.page_out(parts.pager);
        self.ticks_since_save += 1;
        let requested = self.requests.read(parts.world).count() > 0;
        // Waiting for the last save keeps a slow disk from building a queue.
        let due = self.every != 0 && self.ticks_since_save >= self.every && self.unannounced.is_empty();
        if requested || due {
            self.save(parts);
        } else if self.ticks_since_save.is_multiple_of(READ_JOURNALS_EVERY) {
            self.tracker.get_mut().read_journals(parts.world);
        }
    }

    pub fn save(&mut self, Parts { world, voxels, lockstep, pager }: Parts) -> SaveTicket {
        world.flush();
        lockstep.collect(world);
        let chunks = voxels.drain_saved_chunks(world, &mut self.chunks);
        let mut ecs = self.tracker.get_mut().capture(world, &lockstep.substitutes(world));
        let inherited = self.inherited.drain(..).map(|(name, bytes)| (name, Some(Box::new(|| Ok(bytes)) as Value)));
        ecs.resources.splice(..0, inherited);
        let tick = world.resource::<TickCount>().get();
        let delta = Delta {
            tick,
            ground: Ground::of(world),
            unsettled: may_disturb_sleepers(world, lockstep.memory().pending()),
            queue: queued_edits_to_bytes(world),
            chunks,
            entities: self.entities.drain(world, pager),
            ecs,
        };
        let ticket = self.send(tick, Job::Save(Box::new(delta)));
        self.ticks_since_save = 0;
        self.unannounced.push_back(ticket.clone());
        ticket
    }

    pub fn send(&self, tick: u64, job: Job) -> SaveTicket {
        self.outlet.writer.send(tick, job)
    }

    /// Waits for the saves that have been started, and tells of them. What a small save has paged returns to memory.
    pub fn close(mut self, world: &mut World) {
        // A file that has gone has no size, and what it held can be had nowhere else.
        let size = self.outlet.writer.finish().with(|storage| storage.size()).unwrap_or(0);
        self.announce(world);
        self.chunks.page_out(world);
        self.outlet
            .paged
            .iter()
            .for_each(|(shelf, pages)| pages.move_to(closed::close(shelf, size <= self.small, &self.outlet.reopen)));
    }

    fn announce(&mut self, world: &mut World) {
        while let Some((tick, outcome)) =
            self.unannounced.front().and_then(|ticket| Some((ticket.tick(), ticket.outcome()?)))
        {
            self.unannounced.pop_front();
            world.write_message(match outcome {
                Ok(()) => {
                    self.durable = tick;
                    SaveEvent::Durable { tick }
                }
                Err(error) => SaveEvent::Failed { tick, error },
            });
        }
    }

    pub fn durable_tick(&self) -> u64 {
        self.unannounced.iter().rfind(|ticket| ticket.outcome() == Some(Ok(()))).map_or(self.durable, SaveTicket::tick)
    }
}

/// Whether the next tick would wake a sleeper because of something that a save holds only the result of.
fn may_disturb_sleepers(world: &World, pending: &Pending) -> bool {
    let at_rest = |entity| {
        world.get::<Sleeping>(entity).is_some()
            || world.get::<PhysicsBody>(entity).is_some_and(|body| body.body_type == PhysicsBodyType::Static)
    };
    let moved = |&(entity, dirty): &(Entity, DirtyFlags)| {
        dirty.intersects(DirtyFlags::POSITION | DirtyFlags::ROTATION | DirtyFlags::DESC)
            && world.get::<RigidBodyHandle>(entity).is_some()
            && at_rest(entity)
    };
    !(world.resource::<VoxelEdits>().is_empty()
        && pending.chunks.is_empty()
        && pending.released_objects.is_empty()
        && pending.sources.is_empty()
        && pending.joints.is_empty())
        || pending.bodies.iter().any(moved)
}

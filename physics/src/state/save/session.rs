//! An open save: when it is written, and what has become of each write.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::VoxelEdits;
use esker_voxel::internal::{VoxelPipeline, queued_edits_to_bytes};
use sync_wrapper::SyncWrapper;

use super::capture::{Delta, Tracker};
use super::terrain::Ground;
use super::writer::Writer;
use super::{SaveConfig, SaveEvent, SaveRequest, SaveTicket};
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
    writer: Writer,
}

impl Session {
    pub fn new(world: &mut World, config: SaveConfig, tracker: Tracker, writer: Writer) -> Self {
        Self {
            dir: config.dir,
            every: config.every,
            ticks_since_save: 0,
            requests: world.message_cursor(),
            tracker: SyncWrapper::new(tracker),
            inherited: Vec::new(),
            unannounced: VecDeque::new(),
            durable: world.resource::<TickCount>().get(),
            writer,
        }
    }

    pub fn after_tick(&mut self, parts: Parts) {
        self.announce(parts.world);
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

    pub fn save(&mut self, Parts { world, voxels, lockstep }: Parts) -> SaveTicket {
        world.flush();
        lockstep.collect(world);
        let chunks = voxels.drain_saved_chunks(world);
        let mut ecs = self.tracker.get_mut().capture(world, &lockstep.substitutes(world));
        let inherited = self.inherited.drain(..).map(|(name, bytes)| (name, Some(Box::new(|| Ok(bytes)) as Value)));
        ecs.resources.splice(..0, inherited);
        let ticket = self.writer.send(Delta {
            tick: world.resource::<TickCount>().get(),
            ground: Ground::of(world),
            unsettled: may_disturb_sleepers(world, lockstep.memory().pending()),
            queue: queued_edits_to_bytes(world),
            chunks,
            ecs,
        });
        self.ticks_since_save = 0;
        self.unannounced.push_back(ticket.clone());
        ticket
    }

    /// Waits for the saves that have been started, and tells of them.
    pub fn close(mut self, world: &mut World) {
        self.unannounced.iter().for_each(|ticket| _ = ticket.wait());
        self.announce(world);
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

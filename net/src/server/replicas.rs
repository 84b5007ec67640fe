//! The entities that one client has, and what it has yet to be told of them.
//!
//! As with chunks, only what is out of date is queued, and its bytes are made when there is room for them.

use std::collections::VecDeque;

use ahash::{AHashMap, AHashSet};
use esker_physics::prelude::*;
use smallvec::SmallVec;

use super::chunks::Chunks;
use super::movers::Movers;
use super::records::{Part, Record};
use super::volumes::{Beginning, Volumes};
use super::{SeatIndex, Shared};
use crate::quic::Link;
use crate::stance::{Placement, distance};
use crate::visibility::{Owner, Visibility};
use crate::wire::frames::{Enter, News};
use crate::wire::motion::REACH;
use crate::wire::value::split;

/// The most slots that wait for the client to be done with them.
const RESTING_SLOTS: usize = 1 << 16;

struct Replica {
    slot: u32,
    moving: bool,
    stale: SmallVec<[Part; 4]>,
}

pub(super) struct Replicas {
    seat: SeatIndex,
    player: Entity,
    held: AHashMap<Entity, Replica>,
    movers: Movers,
    volumes: Volumes,
    /// Those with a stale part, each with the tick of the round that found it.
    changed: VecDeque<(u64, Entity)>,
    /// Those that it should get, in order and as a set. Each is judged again at its turn.
    arriving: VecDeque<Entity>,
    awaited: AHashSet<Entity>,
    /// How long that queue may grow before it is rid of those that have gone.
    crowded_at: usize,
    leaving: Vec<u32>,
    /// Free slots, each with the end of its `Leave` in the stream. Until the client is there, motion would be misread.
    free: VecDeque<(u64, u32)>,
    next_slot: u32,
    /// How much of the stream has taken effect.
    applied: u64,
    /// The high half of the last stable id that was sent.
    run: Option<u64>,
}

impl Replicas {
    pub fn new(seat: SeatIndex, player: Entity) -> Self {
        let (held, volumes, changed, arriving, awaited, leaving, free) = Default::default();
        let (movers, crowded_at, next_slot, applied, run) = (Movers::new(), 0, 0, 0, None);
        Self {
            seat,
            player,
            held,
            movers,
            volumes,
            changed,
            arriving,
            awaited,
            crowded_at,
            leaving,
            free,
            next_slot,
            applied,
            run,
        }
    }

    pub fn movers(&mut self) -> &mut Movers {
        &mut self.movers
    }

    pub fn volumes(&mut self) -> &mut Volumes {
        &mut self.volumes
    }

    pub fn slot(&self, entity: Entity) -> Option<u32> {
        self.held.get(&entity).map(|replica| replica.slot)
    }

    pub fn note_applied(&mut self, bytes: u64) {
        self.applied = self.applied.max(bytes);
    }

    /// The round of the oldest change that has not been written.
    pub fn oldest_change(&self) -> Option<u64> {
        self.changed.front().map(|(tick, _)| *tick).into_iter().chain(self.volumes.oldest_edit()).min()
    }

    fn wants(&self, world: &World, shared: &Shared, chunks: &Chunks, entity: Entity) -> bool {
        let Some(record) = shared.records.get(entity) else { return false };
        let visibility = world.get::<Visibility>(entity);
        let in_range = || match (record.cell(), record.placement()) {
            (Some(cell), _) => chunks.covers(cell),
            (None, Some(at)) if !visibility.is_some_and(Visibility::is_everywhere) => {
                chunks.range().is_some_and(|range| {
                    let gap = distance(at.position, range.center) - f64::from(record.reach());
                    range.reaches(gap, self.held.contains_key(&entity))
                })
            }
            (None, _) => true,
        };
        entity == self.player || visibility.is_none_or(|it| it.admits(self.player)) && in_range()
    }

    /// Compares whether the client has the entity with whether it should.
    pub fn review(&mut self, world: &World, shared: &mut Shared, chunks: &Chunks, entity: Entity) {
        match (self.wants(world, shared, chunks, entity), self.held.contains_key(&entity)) {
            (true, false) if self.awaited.insert(entity) => self.arriving.push_back(entity),
            (false, true) => {
                shared.records.release(entity, self.seat);
                self.let_go(entity);
            }
            _ => {}
        }
        if self.arriving.len() > self.crowded_at {
            let mut arriving = std::mem::take(&mut self.arriving);
            arriving.retain(|entity| self.wants(world, shared, chunks, *entity));
            self.awaited = arriving.iter().copied().collect();
            (self.crowded_at, self.arriving) = (2 * arriving.len() + 1024, arriving);
        }
    }

    pub fn let_go(&mut self, entity: Entity) {
        if let Some(replica) = self.held.remove(&entity) {
            self.leaving.push(replica.slot);
            self.volumes.forget(entity);
            if replica.moving {
                self.movers.stop(replica.slot);
            }
        }
    }

    pub fn release_all(&self, shared: &mut Shared) {
        self.held.keys().for_each(|entity| shared.records.release(*entity, self.seat));
    }

    pub fn note(&mut self, world: &World, shared: &Shared, entity: Entity, part: Part) {
        let needed = match part {
            Part::Pose => !shared.records.get(entity).is_some_and(|record| self.follow(world, entity, record)),
            // That a secret changed is a secret too.
            Part::Component(kind) => self.may_see(world, shared, entity, kind),
            Part::Volume => {
                self.volumes.forget(entity);
                true
            }
        };
        if needed {
            self.mark(shared.tick, entity, part);
        }
    }

    pub fn note_owner(&mut self, shared: &Shared, entity: Entity) {
        let secrets = (0..).zip(&shared.schema.components).filter(|(_, of)| of.owner_only);
        secrets.for_each(|(kind, _)| self.mark(shared.tick, entity, Part::Component(kind)));
    }

    /// Checks that an entity which the client follows by datagrams is still within their reach.
    pub fn note_shift(&mut self, world: &World, shared: &Shared, entity: Entity) {
        if shared.records.get(entity).is_some_and(Record::is_moving) {
            self.note(world, shared, entity, Part::Pose);
        }
    }

    fn mark(&mut self, tick: u64, entity: Entity, part: Part) {
        if let Some(replica) = self.held.get_mut(&entity).filter(|replica| !replica.stale.contains(&part)) {
            self.changed.extend(replica.stale.is_empty().then_some((tick, entity)));
            replica.stale.push(part);
        }
    }

    /// Starts or stops sending the entity's motion in datagrams, and tells whether it is sent so.
    fn follow(&mut self, world: &World, entity: Entity, record: &Record) -> bool {
        let origin = self.eye(world);
        let Some(replica) = self.held.get_mut(&entity) else { return false };
        let moving = record.is_moving() && record.placement().is_some_and(|at| distance(at.position, origin) < REACH);
        match (std::mem::replace(&mut replica.moving, moving), moving) {
            (false, true) => self.movers.start(replica.slot, entity),
            (true, false) => self.movers.stop(replica.slot),
            _ => {}
        }
        moving
    }

    fn eye(&self, world: &World) -> WorldPos {
        Placement::of(world, self.player).map_or(WorldPos::ZERO, |player| player.position)
    }

    fn may_see(&self, world: &World, shared: &Shared, entity: Entity, kind: u16) -> bool {
        !shared.schema.components[usize::from(kind)].owner_only
            || world.get::<Owner>(entity).map_or(entity, |owner| owner.0) == self.player
    }

    /// It comes before any other write of a round, as an entity may have come back.
    pub fn write_leaving(&mut self, link: &mut Link) {
        for slot in self.leaving.drain(..) {
            link.write(&News::Leave(slot));
            self.free.push_back((link.written(), slot));
        }
    }

    /// Tells whether there was one to look at.
    pub fn write_change(&mut self, link: &mut Link, world: &mut World, shared: &mut Shared) -> bool {
        self.changed.pop_front().map(|(_, entity)| self.write_stale(link, world, shared, entity)).is_some()
    }

    /// The same for an entity that the client lacks.
    pub fn write_arrival(&mut self, link: &mut Link, world: &mut World, shared: &mut Shared, chunks: &Chunks) -> bool {
        let Some(entity) = self.arriving.pop_front() else { return false };
        self.awaited.remove(&entity);
        self.write_if_missing(link, world, shared, chunks, entity);
        true
    }

    /// The same for a part of a volume that the client lacks.
    pub fn write_missing_part(&mut self, link: &mut Link, world: &World, shared: &mut Shared) -> bool {
        self.volumes.write_missing(link, &mut shared.records, self.eye(world))
    }

    /// Sends an entity out of turn, if the client should have it and does not.
    pub fn write_if_missing(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        chunks: &Chunks,
        entity: Entity,
    ) {
        if self.write_entry(link, world, shared, chunks, entity).is_some() && shared.records.volume(entity).is_some() {
            self.write_volume(link, world, shared, entity, None);
        }
    }

    /// The same without its volume. Gives its slot, if it was sent.
    pub fn write_entry(
        &mut self,
        link: &mut Link,
        world: &mut World,
        shared: &mut Shared,
        chunks: &Chunks,
        entity: Entity,
    ) -> Option<u32> {
        if self.held.contains_key(&entity) || !self.wants(world, shared, chunks, entity) {
            return None;
        }
        let (run, serial) = split(shared.records.hold(world, entity, self.seat)?);
        let (slot, record) = (self.take_slot(), shared.records.get(entity).expect("it was just held"));
        let run = (self.run.replace(run) != Some(run)).then_some(run);
        let (own, pose) = (entity == self.player, record.placement().map(Placement::exact));
        link.write(&News::Enter(Enter { slot, run, serial, own, pose }));
        let present = (0..).zip(&shared.schema.components).filter(|(_, kind)| kind.of.is_on(world, entity));
        let seen = present.map(|(kind, _)| kind).filter(|kind| self.may_see(world, shared, entity, *kind));
        self.held.insert(entity, Replica { slot, moving: false, stale: seen.map(Part::Component).collect() });
        self.follow(world, entity, record);
        self.write_stale(link, world, shared, entity);
        Some(slot)
    }

    /// Starts the client's copy of the volume of an entity that it has.
    pub fn write_volume(
        &mut self,
        link: &mut Link,
        world: &World,
        shared: &mut Shared,
        entity: Entity,
        beginning: Option<Beginning>,
    ) {
        if let Some(slot) = self.slot(entity) {
            self.volumes.begin(link, &mut shared.records, (entity, slot), self.eye(world), beginning);
        }
    }

    fn take_slot(&mut self) -> u32 {
        let overflows = self.free.len() > RESTING_SLOTS;
        let reused = self.free.pop_front_if(|(end, _)| *end <= self.applied || overflows);
        self.next_slot += u32::from(reused.is_none());
        reused.map_or(self.next_slot - 1, |(_, slot)| slot)
    }

    fn write_stale(&mut self, link: &mut Link, world: &mut World, shared: &mut Shared, entity: Entity) {
        let Some(replica) = self.held.get_mut(&entity) else { return };
        let slot = replica.slot;
        for part in std::mem::take(&mut replica.stale) {
            let news = match part {
                Part::Volume => {
                    self.write_volume(link, world, shared, entity, None);
                    continue;
                }
                Part::Pose => {
                    News::Pose(slot, shared.records.get(entity).and_then(Record::placement).map(Placement::exact))
                }
                Part::Component(kind) if self.may_see(world, shared, entity, kind) => {
                    let of = &shared.schema.components[usize::from(kind)].of;
                    News::Component(slot, kind, shared.records.value(world, entity, kind, of))
                }
                Part::Component(kind) => News::Component(slot, kind, None),
            };
            link.write(&news);
        }
    }
}

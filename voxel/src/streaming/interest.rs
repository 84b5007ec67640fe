//! Which anchors want which chunks, and so what is to be loaded and unloaded next.

use std::collections::{BTreeSet, VecDeque};

use ahash::AHashMap;
use esker_ecs::prelude::*;

use super::anchor::{Ball, Urgency};
use crate::grid::ChunkCoord;
use crate::world::territory::{Column, column_of};
use crate::world::{ChunkEnteredRangeEvent, ChunkIndex, ChunkLeftRangeEvent, Streaming};

/// Work that can wait is spread over this many ticks, so that ticks stay even.
const SPREAD_TICKS: usize = 24;

#[derive(Clone, Default)]
pub(super) struct Interest {
    balls: AHashMap<Entity, Ball>,
    /// The chunks in each anchor's range, in coordinate order.
    held: AHashMap<Entity, Vec<ChunkCoord>>,
    wants: AHashMap<ChunkCoord, Want>,
    /// The pending chunks to load, indexed by [`Urgency::ahead`].
    queues: [BTreeSet<(Urgency, ChunkCoord)>; 2],
    /// The chunks that background threads are to load.
    pub loading: BTreeSet<ChunkCoord>,
    /// Chunks that left the last range that they were in.
    abandoned: VecDeque<ChunkCoord>,
    /// Chunks that were made in empty sky while there was no anchor.
    built: Vec<ChunkCoord>,
    load_pace: Pace,
    unload_pace: Pace,
}

#[derive(Clone)]
struct Want {
    /// Never empty.
    anchors: Vec<Entity>,
    /// The chunk that all of them have been told of.
    announced: Option<Entity>,
    queued: Option<Urgency>,
}

/// A rate that works a backlog off evenly: it does not slow down as the backlog shrinks.
#[derive(Clone, Default)]
struct Pace(usize);

impl Pace {
    fn share(&mut self, backlog: usize, most: usize) -> usize {
        self.0 = self.0.max(backlog.div_ceil(SPREAD_TICKS));
        let share = self.0.min(backlog).min(most);
        if share == backlog {
            self.0 = 0;
        }
        share
    }
}

impl Interest {
    pub(super) fn ball(&self, anchor: Entity) -> Option<Ball> {
        self.balls.get(&anchor).copied()
    }

    pub(super) fn wants(&self, coord: ChunkCoord) -> bool {
        self.wants.contains_key(&coord)
    }

    /// The wanted chunks of some columns, in order.
    pub(super) fn wanted_in(&self, columns: &BTreeSet<Column>) -> BTreeSet<ChunkCoord> {
        self.wants.keys().copied().filter(|coord| columns.contains(&column_of(*coord))).collect()
    }

    pub(super) fn is_settled(&self) -> bool {
        self.queues.iter().all(BTreeSet::is_empty) && self.loading.is_empty() && self.abandoned.is_empty()
    }

    /// Centres an anchor's range anew, or ends it.
    pub(super) fn move_anchor(&mut self, world: &mut World, anchor: Entity, ball: Option<Ball>) {
        match ball {
            Some(ball) => self.balls.insert(anchor, ball),
            None => self.balls.remove(&anchor),
        };
        self.abandon_built();
        let mut held = self.held.remove(&anchor).unwrap_or_default();
        held.retain(|&coord| {
            let keep = ball.is_some_and(|ball| ball.keeps(coord));
            if !keep {
                self.release(world, anchor, coord);
            }
            keep
        });
        let Some(ball) = ball else { return };

        let queued = self.queues.iter().flatten().map(|&(_, coord)| coord);
        let backlog = self.queues.iter().map(BTreeSet::len).sum::<usize>();
        let reorder = if backlog < held.len() {
            Vec::from_iter(queued.filter(|coord| held.binary_search(coord).is_ok()))
        } else {
            Vec::from_iter(held.iter().copied().filter(|coord| self.wants[coord].queued.is_some()))
        };
        for coord in reorder {
            self.requeue(world.resource(), coord);
        }

        let mut fresh = ball.chunks();
        let mut old = held.iter().peekable();
        fresh.retain(|coord| {
            while old.next_if(|&old| old < coord).is_some() {}
            old.peek() != Some(&coord)
        });
        for &coord in &fresh {
            self.acquire(world, anchor, coord);
        }
        held.append(&mut fresh);
        held.sort();
        self.held.insert(anchor, held);
    }

    /// A world with no anchor keeps what is built in it, as it may have no use for streaming.
    fn abandon_built(&mut self) {
        if !self.balls.is_empty() {
            self.abandoned.extend(self.built.drain(..));
        }
    }

    fn acquire(&mut self, world: &mut World, anchor: Entity, coord: ChunkCoord) {
        let want = self.wants.entry(coord).or_insert_with(|| {
            let announced = world.resource::<ChunkIndex>().get(coord);
            Want { anchors: Vec::with_capacity(1), announced, queued: None }
        });
        want.anchors.push(anchor);
        if want.announced.is_some() {
            world.write_message(ChunkEnteredRangeEvent { anchor, coord });
        } else if want.queued.is_none_or(|queued| self.balls[&anchor].urgency(coord) < queued) {
            // Requeueing asks every anchor of the chunk, which a crowd must not do once for each newcomer.
            self.requeue(world.resource(), coord);
        }
    }

    fn release(&mut self, world: &mut World, anchor: Entity, coord: ChunkCoord) {
        let want = self.wants.get_mut(&coord).expect("a held chunk is wanted");
        want.anchors.retain(|&other| other != anchor);
        let (loaded, last) = (want.announced.is_some(), want.anchors.is_empty());
        if loaded {
            world.write_message(ChunkLeftRangeEvent { anchor, coord });
        } else {
            self.requeue(world.resource(), coord);
        }
        if last {
            self.wants.remove(&coord);
            let mut streaming = world.resource_mut::<Streaming>();
            streaming.set_failed(coord, false);
            if loaded && streaming.is_active() {
                self.abandoned.push_back(coord);
            }
        }
    }

    /// Tells the anchors round a chunk that it came or went, and queues it if it is pending.
    pub(super) fn recheck(&mut self, world: &mut World, coord: ChunkCoord) {
        let now = world.resource::<ChunkIndex>().get(coord);
        let Some(want) = self.wants.get_mut(&coord) else {
            let streaming = world.resource::<Streaming>();
            if now.is_some() && streaming.is_active() && !streaming.fills(coord) {
                self.built.push(coord);
                self.abandon_built();
            }
            return;
        };
        let before = std::mem::replace(&mut want.announced, now);
        for &anchor in want.anchors.iter().filter(|_| before != now) {
            if before.is_some() {
                world.write_message(ChunkLeftRangeEvent { anchor, coord });
            }
            if now.is_some() {
                world.write_message(ChunkEnteredRangeEvent { anchor, coord });
            }
        }
        self.requeue(world.resource(), coord);
    }

    /// Puts a chunk where it belongs in the queues, or takes it out of them.
    pub(super) fn requeue(&mut self, streaming: &Streaming, coord: ChunkCoord) {
        let Some(want) = self.wants.get_mut(&coord) else {
            return;
        };
        if let Some(urgency) = want.queued.take() {
            self.queues[usize::from(urgency.ahead)].remove(&(urgency, coord));
        }
        let can_load = streaming.is_pending(coord) && !streaming.has_failed(coord) && !streaming.is_foreign(coord);
        if can_load && !self.loading.contains(&coord) {
            want.queued = want.anchors.iter().map(|anchor| self.balls[anchor].urgency(coord)).min();
        }
        if let Some(urgency) = want.queued {
            self.queues[usize::from(urgency.ahead)].insert((urgency, coord));
        }
    }

    pub(super) fn requeue_all(&mut self, streaming: &Streaming) {
        // The queues are sorted, so the order of this walk leaves no trace.
        for coord in Vec::from_iter(self.wants.keys().copied()) {
            self.requeue(streaming, coord);
        }
    }

    /// This tick's loads, nearest first: all that are in range, then a share of those ahead of it.
    pub(super) fn next_loads(&mut self, most: usize) -> Vec<ChunkCoord> {
        let [needed, ahead] = &mut self.queues;
        let mut loads = Vec::from_iter(std::iter::from_fn(|| needed.pop_first()).take(most));
        let share = self.load_pace.share(ahead.len(), most - loads.len());
        loads.extend(std::iter::from_fn(|| ahead.pop_first()).take(share));
        let dequeue = |(_, coord)| {
            self.wants.get_mut(&coord).expect("a queued chunk is wanted").queued = None;
            coord
        };
        loads.into_iter().map(dequeue).collect()
    }

    /// This tick's share of the chunks that no anchor wants.
    pub(super) fn next_unloads(&mut self) -> Vec<ChunkCoord> {
        let share = self.unload_pace.share(self.abandoned.len(), usize::MAX);
        self.abandoned.drain(..share).filter(|coord| !self.wants.contains_key(coord)).collect()
    }
}

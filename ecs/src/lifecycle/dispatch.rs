//! Runs the lifecycle observers of an operation, and applies their commands when it ends.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{AddEvent, InsertEvent, RemoveEvent};
use crate::commands::CommandQueue;
use crate::world::unlocked;
use crate::{Bundle, Entity, World, hierarchy};

struct Insertion {
    entity: Entity,
    column: u32,
    added: bool,
}

#[derive(Default)]
pub(crate) struct Lifecycle {
    /// Bit `id % 64` is set for each column that an observer watches.
    watched: u64,
    /// What the current operation has inserted in those columns.
    insertions: Vec<Insertion>,
    /// Never locked: the mutex only makes the world `Sync`.
    commands: Mutex<CommandQueue>,
    /// The commands wait beyond the end of the operation.
    held: Arc<AtomicBool>,
}

#[inline]
fn bit(column: u32) -> u64 {
    1 << (column % u64::BITS)
}

fn mask(columns: &[u32]) -> u64 {
    columns.iter().fold(0, |mask, &column| mask | bit(column))
}

impl Lifecycle {
    pub fn watch(&mut self, columns: &[u32]) {
        self.watched |= mask(columns);
    }

    pub fn watch_only<'a>(&mut self, lists: impl Iterator<Item = &'a [u32]>) {
        self.watched = lists.fold(0, |watched, columns| watched | mask(columns));
    }

    #[inline]
    pub fn note_insertion(&mut self, entity: Entity, column: u32, added: bool) {
        if self.watched & bit(column) != 0 {
            std::hint::cold_path();
            self.insertions.push(Insertion { entity, column, added });
        }
    }
}

impl World {
    /// Whether any lifecycle observer exists.
    #[inline]
    pub(crate) fn is_observed(&self) -> bool {
        self.lifecycle.watched != 0
    }

    /// Runs the `Remove` observers of the parts of `B` that `entity` has.
    #[inline]
    pub(crate) fn announce_removal<B: Bundle>(&mut self, entity: Entity) {
        if self.is_observed() {
            self.announce_removal_of(entity, B::list_columns);
        }
    }

    #[cold]
    fn announce_removal_of(&mut self, entity: Entity, list_columns: fn(&mut World, &mut Vec<u32>)) {
        if self.may_be_watched(entity) {
            let mut columns = Vec::new();
            list_columns(self, &mut columns);
            self.announce_loss(entity, |column| columns.contains(&column));
        }
    }

    /// Runs the `Remove` observers of all that the live `root` and its descendants have.
    #[cold]
    pub(crate) fn announce_despawn(&mut self, root: Entity) {
        for entity in std::iter::once(root).chain(hierarchy::descendants(self, root)) {
            if self.may_be_watched(entity) {
                self.announce_loss(entity, |_| true);
            }
        }
    }

    /// Ends an operation: runs the observers of what it inserted, and applies every observer's commands.
    #[inline]
    pub(crate) fn end_operation(&mut self) {
        if self.is_observed() {
            self.end_observed_operation();
        }
    }

    #[cold]
    fn end_observed_operation(&mut self) {
        let mut insertions = std::mem::take(&mut self.lifecycle.insertions);
        // Besides its own entity, an operation may insert on a parent.
        insertions.sort_by_key(|insertion| insertion.entity);
        for group in insertions.chunk_by(|a, b| a.entity == b.entity) {
            let entity = group[0].entity;
            // An operation that panicked leaves its insertions to the next, when they may have been undone.
            let inserted = |world: &World, column, only_added: bool| {
                let matches = |insertion: &Insertion| insertion.column == column && (insertion.added || !only_added);
                group.iter().any(matches) && world.any_column(column).set.slot(entity).is_some()
            };
            self.announce(AddEvent { entity }, |world, column| inserted(world, column, true));
            self.announce(InsertEvent { entity }, |world, column| inserted(world, column, false));
        }
        insertions.clear();
        let lifecycle = &mut self.lifecycle;
        lifecycle.insertions = insertions;
        if !lifecycle.held.load(Relaxed) {
            std::mem::take(unlocked(&mut lifecycle.commands)).apply(self);
        }
    }

    /// Runs `systems` with any [`CommandHold`] lifted, after applying what it held back.
    #[inline]
    pub(crate) fn without_hold(&mut self, systems: impl FnOnce(&mut World)) {
        let held = &self.lifecycle.held;
        let lifted = held.load(Relaxed).then_some(self.id);
        held.store(false, Relaxed);
        self.end_operation();
        systems(self);
        if lifted == Some(self.id) {
            self.lifecycle.held.store(true, Relaxed);
        }
    }

    fn may_be_watched(&self, entity: Entity) -> bool {
        self.contains(entity) && self.lifecycle.watched & self.entities.columns(entity) != 0
    }

    fn announce_loss(&mut self, entity: Entity, goes: impl Fn(u32) -> bool) {
        let lost = |world: &World, column| goes(column) && world.any_column(column).set.slot(entity).is_some();
        self.announce(RemoveEvent { entity }, lost);
    }

    /// Runs each observer of the event that watches a column that is `concerned`.
    fn announce<E: 'static>(&mut self, mut event: E, concerned: impl Fn(&World, u32) -> bool) {
        let mut commands = CommandQueue::default();
        let wanted = |world: &World, columns: &[u32]| columns.iter().any(|&column| concerned(world, column));
        self.run_observers(&mut event, &mut commands, wanted);
        unlocked(&mut self.lifecycle.commands).append(&mut commands);
    }
}

/// While this lives, the commands of lifecycle observers wait for the next run of a schedule. So no entity or
/// component comes or goes under the hands of code that is half-way through a change.
pub struct CommandHold(Arc<AtomicBool>);

impl CommandHold {
    /// Starts to hold. Holds do not nest.
    pub fn new(world: &mut World) -> Self {
        let held = Arc::clone(&world.lifecycle.held);
        held.store(true, Relaxed);
        Self(held)
    }

    /// Applies the commands that are waiting.
    pub fn release(self, world: &mut World) {
        drop(self);
        world.end_observed_operation();
    }
}

impl Drop for CommandHold {
    fn drop(&mut self) {
        self.0.store(false, Relaxed);
    }
}

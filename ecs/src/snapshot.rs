//! Copies of a world's entities and of chosen types, to roll the world back or forward to.
//!
//! A world's ticks never go back, and a restore stamps whatever it alters. So a value that is
//! stamped no later than a snapshot is the value in that snapshot, whatever was restored since.

use std::any::TypeId;

use crate::allocator::Allocator;
use crate::storage::{BLOCK, Order, Stamp, Tick, TypedColumn, bits, low_bits};
use crate::world::WorldId;
use crate::{ChildOf, Children, Component, DetectChangesMut, Entity, RemovalCause, Resource, World};

type Capture = fn(&World) -> Box<dyn Saved>;

/// The types that snapshots cover. `ChildOf` and `Children` always are.
#[derive(Clone)]
pub struct SnapshotRegistry(Vec<(TypeId, Capture)>);

impl Default for SnapshotRegistry {
    fn default() -> Self {
        let mut registry = Self(Vec::new());
        registry.register_component::<ChildOf>().register_component::<Children>();
        registry
    }
}

impl SnapshotRegistry {
    /// Covers `T` in later snapshots. Registering twice does nothing more.
    pub fn register_component<T: Component + Clone>(&mut self) -> &mut Self {
        self.register::<SavedColumn<T>>()
    }

    /// Covers `R`, or its absence, in later snapshots. Registering twice does nothing more.
    pub fn register_resource<R: Resource + Clone>(&mut self) -> &mut Self {
        self.register::<SavedResource<R>>()
    }

    /// Copies the entity ids and every registered type.
    pub fn snapshot(&self, world: &World) -> WorldSnapshot {
        WorldSnapshot {
            world: world.id,
            tick: world.advance_shared(),
            entities: world.entities.save(),
            saved: self.0.iter().map(|(_, capture)| capture(world)).collect(),
        }
    }

    fn register<S: Saved>(&mut self) -> &mut Self {
        if self.0.iter().all(|&(known, _)| known != TypeId::of::<S>()) {
            self.0.push((TypeId::of::<S>(), |world| Box::new(S::capture(world))));
        }
        self
    }
}

/// The state of one world at one time. It can be restored any number of times, in any order.
pub struct WorldSnapshot {
    world: WorldId,
    tick: Tick,
    entities: Allocator,
    saved: Vec<Box<dyn Saved>>,
}

impl WorldSnapshot {
    /// Whether this was taken of `world`.
    pub fn is_of(&self, world: &World) -> bool {
        self.world == world.id
    }

    /// Brings back the live entities, the ids to come, and the registered types, in their order.
    ///
    /// Systems see an ordinary change: what goes is journalled as despawned or removed, what comes
    /// back is added, and a value written since is overwritten. The rest is not stamped. Writes
    /// through interior mutability leave no stamp, and are not undone.
    ///
    /// # Panics
    /// If this was taken of another world.
    pub fn restore(&self, world: &mut World) {
        self.world.check(world, "this snapshot");
        // Columns hold only live entities at every step, even if a `Clone` or a `Drop` panics.
        let doomed: Vec<_> = world.entities.iter().filter(|&id| !self.entities.contains(id)).collect();
        for entity in doomed {
            world.strip(entity, world.entities.columns(entity), RemovalCause::Despawned);
        }
        world.entities.restore(&self.entities);
        for saved in &self.saved {
            saved.restore(world, self.tick);
        }
    }
}

trait Saved: Send + Sync + 'static {
    fn capture(world: &World) -> Self
    where
        Self: Sized;

    /// `taken` is the snapshot's tick.
    fn restore(&self, world: &mut World, taken: Tick);
}

struct SavedResource<R>(Option<R>);

impl<R: Resource + Clone> Saved for SavedResource<R> {
    fn capture(world: &World) -> Self {
        Self(world.get_resource().cloned())
    }

    fn restore(&self, world: &mut World, taken: Tick) {
        let Some(value) = &self.0 else {
            return drop(world.remove_resource::<R>());
        };
        match world.resource_slot::<R>().as_ref().map(|slot| slot.stamps) {
            Some(stamps) if stamps.changed <= taken => {
                if stamps.bypassed > taken {
                    world.resource_mut::<R>().bypass_change_detection().clone_from(value);
                }
            }
            _ => world.insert_resource(value.clone()),
        }
    }
}

struct SavedColumn<T> {
    entities: Vec<Entity>,
    values: Vec<T>,
    moves: u64,
    order: Order,
}

impl<T: Component + Clone> Saved for SavedColumn<T> {
    fn capture(world: &World) -> Self {
        let Some(column) = world.column::<T>() else {
            return Self { entities: Vec::new(), values: Vec::new(), moves: 0, order: Order::default() };
        };
        Self {
            entities: column.set.entities().to_vec(),
            values: column.store.values.iter().map(|value| value.read().clone()).collect(),
            moves: column.set.moves(),
            order: column.set.order,
        }
    }

    fn restore(&self, world: &mut World, taken: Tick) {
        let now = world.now();
        let Some(column) = world.column_mut::<T>() else {
            return;
        };
        let same_rows = column.set.moves() == self.moves && column.set.len() == self.entities.len();
        let returned = if same_rows { Vec::new() } else { self.restore_rows(column, now) };
        self.restore_values(column, &returned, taken, now);
        column.set.order = self.order;
    }
}

impl<T: Clone> SavedColumn<T> {
    /// Gives each slot the entity that it had. Returns the slots that had to be inserted, ascending.
    fn restore_rows(&self, column: &mut TypedColumn<T>, now: Tick) -> Vec<usize> {
        let mut returned = Vec::new();
        for (block, saved) in self.entities.chunks(BLOCK).enumerate() {
            let first = block * BLOCK;
            if column.set.entities().get(first..first + saved.len()) == Some(saved) {
                continue;
            }
            for (slot, &entity) in (first..).zip(saved) {
                let current = column.set.slot(entity).unwrap_or_else(|| {
                    column.insert(entity, self.values[slot].clone(), now);
                    returned.push(slot);
                    column.set.len() - 1
                });
                if current != slot {
                    column.swap(slot, current);
                }
            }
        }
        while let Some(&extra) = column.set.entities()[self.entities.len()..].last() {
            column.remove(extra, RemovalCause::Removed);
        }
        returned
    }

    fn restore_values(&self, column: &mut TypedColumn<T>, returned: &[usize], taken: Tick, now: Tick) {
        let len = self.values.len();
        let stamps = column.stamps.get_mut();
        stamps.settle();
        let bypassed = stamps.bypassed_since(taken);
        if bypassed {
            stamps.note_bypass(now);
        } else if !stamps.any_since(Stamp::Changed, taken) {
            return;
        }
        for (block, first) in (0..len).step_by(BLOCK).enumerate() {
            let held = low_bits(len - first);
            let written = column.stamps.get_mut().slots_since(Stamp::Changed, block, taken) & held;
            for slot in bits(written).map(|bit| first + bit) {
                if returned.binary_search(&slot).is_err() {
                    column.overwrite(slot, self.values[slot].clone(), now);
                }
            }
            // Nothing says which slots were written unseen, so all are put back, as unseen.
            for slot in bits(if bypassed { held & !written } else { 0 }).map(|bit| first + bit) {
                column.store.values[slot].get_mut().clone_from(&self.values[slot]);
            }
        }
    }
}

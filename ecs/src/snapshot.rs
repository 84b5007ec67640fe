//! Copies of a world's entities and of chosen types, to roll the world back or forward to.
//!
//! A world's ticks never go back, and a restore stamps whatever it alters. So a value that is
//! stamped no later than a snapshot is the value in that snapshot, whatever was restored since.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use crate::allocator::SavedIds;
use crate::stable::{self, StableId};
use crate::storage::{Image, Mirror, Order, Stamp, Stamps, Tick, TypedColumn};
use crate::world::WorldId;
use crate::{ChildOf, Children, Component, DetectChangesMut, Entity, RemovalCause, Resource, World};

type Capture = fn(&mut World, Tick) -> Box<dyn Saved>;

/// The types that snapshots cover. `ChildOf`, `Children` and `StableId` always are.
#[derive(Clone)]
pub struct SnapshotRegistry(Vec<(TypeId, Capture)>);

impl Default for SnapshotRegistry {
    fn default() -> Self {
        let mut registry = Self(Vec::new());
        registry.register_component::<ChildOf>().register_component::<Children>().register_component::<StableId>();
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

    /// Copies the entity ids and every registered type, at a cost that follows what changed since the world's last
    /// snapshot or restore. The world keeps that one's content, to share it with the next.
    pub fn snapshot(&self, world: &mut World) -> WorldSnapshot {
        let tick = world.advance(1);
        WorldSnapshot {
            world: world.id,
            tick,
            entities: world.entities.save(),
            saved: self.0.iter().map(|(_, capture)| capture(world, tick)).collect(),
        }
    }

    fn register<S: Saved>(&mut self) -> &mut Self {
        if self.0.iter().all(|&(known, _)| known != TypeId::of::<S>()) {
            self.0.push((TypeId::of::<S>(), |world, tick| Box::new(S::capture(world, tick))));
        }
        self
    }
}

/// The state of one world at one time. It can be restored any number of times, in any order.
pub struct WorldSnapshot {
    world: WorldId,
    tick: Tick,
    entities: SavedIds,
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
        let late_ids = stable::given_to_elders(world, self.tick);
        // Columns hold only live entities at every step, even if a `Clone` or a `Drop` panics.
        for entity in world.entities.absent_from(&self.entities) {
            world.strip(entity, world.entities.columns(entity), RemovalCause::Despawned);
        }
        world.entities.restore(&self.entities);
        // The mirrors are in step up to this tick, so no other write may have it, even after a panic.
        let now = world.advance(2) + 1;
        for saved in &self.saved {
            saved.restore(world, self.tick, now);
        }
        stable::after_restore(world, now, late_ids);
    }
}

trait Saved: Send + Sync + 'static {
    /// No stamp in the world is later than `tick`, and all that follow are.
    fn capture(world: &mut World, tick: Tick) -> Self
    where
        Self: Sized;

    /// `taken` is the snapshot's tick.
    fn restore(&self, world: &mut World, taken: Tick, now: Tick);
}

struct SavedResource<R>(Option<Arc<R>>);

/// The last copy of a resource, and its tick.
#[derive(Resource)]
struct LastCopy<R: Resource>(Arc<R>, Tick);

impl<R: Resource + Clone> Saved for SavedResource<R> {
    fn capture(world: &mut World, tick: Tick) -> Self {
        let Some(stamps) = world.resource_slot::<R>().as_ref().map(|slot| slot.stamps) else {
            world.remove_resource::<LastCopy<R>>();
            return Self(None);
        };
        if world.get_resource::<LastCopy<R>>().is_none_or(|last| stamps.changed.max(stamps.bypassed) > last.1) {
            world.insert_resource(LastCopy(Arc::new(world.resource::<R>().clone()), tick));
        }
        Self(Some(world.resource::<LastCopy<R>>().0.clone()))
    }

    fn restore(&self, world: &mut World, taken: Tick, _: Tick) {
        let Some(value) = self.0.as_deref() else {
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
    /// Of `(Entity, T)`.
    rows: Image,
    order: Order,
    component: PhantomData<T>,
}

/// Tells the column's mirror of the slots that were written since it was last told.
fn mirror_writes<T>(column: &mut TypedColumn<T>, until: Tick) {
    let since = std::mem::replace(&mut column.store.mirrored_at, until);
    touch_written(&mut column.store.mirror, column.stamps.get_mut(), column.set.len(), since);
}

fn touch_written(mirror: &mut Mirror, stamps: &mut Stamps, len: usize, since: Tick) {
    if stamps.bypassed_since(since) {
        // Nothing says which slots were written unseen.
        mirror.touch_all(0..len);
    } else if mirror.is_in_use() {
        stamps.each_since(Stamp::Changed, len, since, |slot| mirror.touch(slot));
    }
}

impl<T: Component + Clone> Saved for SavedColumn<T> {
    fn capture(world: &mut World, tick: Tick) -> Self {
        let Some(column) = world.column_mut::<T>() else {
            return Self { rows: Image::default(), order: Order::default(), component: PhantomData };
        };
        mirror_writes(column, tick);
        let (entities, values) = (column.set.entities(), &column.store.values);
        let rows = column.store.mirror.capture(entities.len(), |slot| (entities[slot], values[slot].read().clone()));
        Self { rows, order: column.set.order, component: PhantomData }
    }

    fn restore(&self, world: &mut World, taken: Tick, now: Tick) {
        if world.column::<T>().is_none() {
            return;
        }
        let (id, column) = world.columns.register::<T>();
        mirror_writes(column, now);
        let runs = column.store.mirror.differences(column.set.len(), &self.rows);
        let returned = self.restore_rows(column, &runs, now, |entity| world.entities.note_column(entity, id.0));
        self.restore_values(column, &runs, &returned, taken, now);
        column.set.order = self.order;
        column.store.mirror.settle_on(&self.rows);
    }
}

impl<T: Clone + 'static> SavedColumn<T> {
    /// Gives each slot of the runs the entity that it had. Returns the slots that had to be inserted, ascending.
    fn restore_rows(
        &self,
        column: &mut TypedColumn<T>,
        runs: &[Range<usize>],
        now: Tick,
        mut note_inserted: impl FnMut(Entity),
    ) -> Vec<usize> {
        let mut returned = Vec::new();
        for run in runs {
            for (slot, (entity, value)) in self.rows.run::<(Entity, T)>(run) {
                if column.set.entities().get(slot) == Some(entity) {
                    continue;
                }
                let current = column.set.slot(*entity).unwrap_or_else(|| {
                    note_inserted(*entity);
                    column.insert(*entity, value.clone(), now);
                    returned.push(slot);
                    column.set.len() - 1
                });
                if current != slot {
                    column.swap(slot, current);
                }
            }
        }
        while let Some(&extra) = column.set.entities()[self.rows.count()..].last() {
            column.take_and_retire(extra, RemovalCause::Removed);
        }
        returned
    }

    /// Gives each slot of the runs the value that it had. Those that `returned` have it already.
    fn restore_values(
        &self,
        column: &mut TypedColumn<T>,
        runs: &[Range<usize>],
        returned: &[usize],
        taken: Tick,
        now: Tick,
    ) {
        let stamps = column.stamps.get_mut();
        stamps.settle();
        let bypassed = stamps.bypassed_since(taken);
        if bypassed {
            stamps.note_bypass(now);
        }
        for run in runs {
            for (slot, (_, value)) in self.rows.run::<(Entity, T)>(run) {
                if returned.binary_search(&slot).is_ok() {
                    continue;
                }
                if column.stamps.get_mut().is_since(Stamp::Changed, slot, taken) {
                    column.overwrite(slot, value.clone(), now);
                } else if bypassed {
                    column.store.values[slot].get_mut().clone_from(value);
                }
            }
        }
    }
}

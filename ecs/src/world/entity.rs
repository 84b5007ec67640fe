//! Handles to one live entity of a world.

use crate::bundle::Target;
use crate::storage::{BLOCK, bits};
use crate::{Bundle, Component, Entity, Mut, Ref, World};

/// Reads one live entity.
#[derive(Clone, Copy)]
pub struct EntityRef<'w> {
    world: &'w World,
    entity: Entity,
}

impl<'w> EntityRef<'w> {
    #[inline]
    pub(crate) fn new(world: &'w World, entity: Entity) -> Self {
        Self { world, entity }
    }

    /// The entity's id.
    #[inline]
    pub fn id(&self) -> Entity {
        self.entity
    }

    /// Whether it has a `T`.
    #[inline]
    pub fn contains<T: Component>(&self) -> bool {
        self.get::<T>().is_some()
    }

    /// Its `T`.
    #[inline]
    pub fn get<T: Component>(&self) -> Option<&'w T> {
        self.world.get(self.entity)
    }

    /// Its `T`, with change detection.
    pub fn get_ref<T: Component>(&self) -> Option<Ref<'w, T>> {
        let column = self.world.column::<T>()?;
        let slot = column.set.slot(self.entity)?;
        let value = column.store.values[slot].read();
        Some(Ref { value, stamps: column.stamps.read(), slot, last_run: self.world.last_run })
    }
}

/// Reads and changes one live entity.
///
/// If the commands of a [lifecycle observer](crate::lifecycle) despawn the entity meanwhile, it has no components,
/// and inserting one panics.
pub struct EntityWorldMut<'w>(pub(crate) Target<'w>);

impl<'w> EntityWorldMut<'w> {
    #[inline]
    pub(crate) fn new(world: &'w mut World, entity: Entity) -> Self {
        Self(Target { world, entity })
    }

    /// The entity's id.
    #[inline]
    pub fn id(&self) -> Entity {
        self.0.entity
    }

    /// The world that it is in.
    #[inline]
    pub fn world(&self) -> &World {
        self.0.world
    }

    /// Whether it has a `T`.
    #[inline]
    pub fn contains<T: Component>(&self) -> bool {
        self.get::<T>().is_some()
    }

    /// Its `T`.
    #[inline]
    pub fn get<T: Component>(&self) -> Option<&T> {
        self.0.world.get(self.0.entity)
    }

    /// Its `T`, for writing.
    #[inline]
    pub fn get_mut<T: Component>(&mut self) -> Option<Mut<'_, T>> {
        self.0.world.get_mut(self.0.entity)
    }

    /// Its `T`, for writing, for as long as the world is borrowed.
    #[inline]
    pub fn into_mut<T: Component>(self) -> Option<Mut<'w, T>> {
        self.0.world.get_mut(self.0.entity)
    }

    /// Adds the components, overwriting those that it has already.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.expect_alive();
        self.put(bundle, true);
        self
    }

    /// Adds those of the components that it does not have yet.
    #[inline]
    #[track_caller]
    pub fn insert_if_new(&mut self, bundle: impl Bundle) -> &mut Self {
        self.expect_alive();
        self.put(bundle, false);
        self
    }

    /// Removes those of the bundle's components that it has.
    #[inline]
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        // Columns hold only live entities, so a dead one loses nothing.
        self.0.world.announce_removal::<B>(self.0.entity);
        B::remove_from(&mut self.0);
        self.0.world.end_operation();
        self
    }

    /// Removes the bundle and returns it. If a part is missing, nothing is removed.
    ///
    /// [`Removed`](crate::Removed) readers get a clone of each value.
    ///
    /// # Panics
    /// Before anything is removed, if a component has such a reader and is not `Clone`.
    #[must_use = "use `remove` if the value is not needed"]
    pub fn take<B: Bundle>(&mut self) -> Option<B> {
        if !self.is_alive() || !B::can_take_from(&mut self.0) {
            return None;
        }
        self.0.world.announce_removal::<B>(self.0.entity);
        let bundle = B::take_from(&mut self.0);
        self.0.world.end_operation();
        bundle
    }

    /// Despawns it and all its descendants.
    pub fn despawn(self) {
        self.0.world.despawn(self.0.entity);
    }

    /// The entity must be alive.
    #[inline]
    pub(super) fn put<B: Bundle>(&mut self, bundle: B, replace: bool) {
        bundle.put_into(&mut self.0, replace);
        B::put_required_into(&mut self.0);
        self.0.world.end_operation();
    }

    #[inline]
    fn is_alive(&self) -> bool {
        self.0.world.contains(self.0.entity)
    }

    #[inline]
    #[track_caller]
    fn expect_alive(&self) {
        if !self.is_alive() {
            despawned_meanwhile(self.0.entity);
        }
    }
}

#[cold]
#[track_caller]
fn despawned_meanwhile(entity: Entity) -> ! {
    panic!("cannot insert on {entity}: an observer's command has despawned it")
}

/// How many components an entity has, of any type.
pub fn component_count(world: &World, entity: Entity) -> usize {
    let mask = if world.contains(entity) { world.entities.columns(entity) } else { 0 };
    let columns = bits(mask).flat_map(|id| world.columns.erased().iter().skip(id).step_by(BLOCK));
    columns.filter(|column| column.set.slot(entity).is_some()).count()
}

//! A world's resources.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::change::Ticks;
use crate::storage::{ResourceSlot, ResourceStamps, Tick};
use crate::{Mut, Resource, World};

/// Makes a value from a world. Every `Default` type has this.
pub trait FromWorld {
    /// Makes the value.
    fn from_world(world: &mut World) -> Self;
}

impl<T: Default> FromWorld for T {
    fn from_world(_: &mut World) -> Self {
        T::default()
    }
}

impl World {
    /// Inserts the resource. Over an existing one, this is a change and not an add.
    pub fn insert_resource<R: Resource>(&mut self, value: R) {
        let now = self.now();
        let slot = self.resource_slot::<R>();
        let added = slot.as_ref().map_or(now, |old| old.stamps.added);
        let stamps = ResourceStamps { added, changed: now, bypassed: 0 };
        drop(slot.replace(ResourceSlot { value, stamps }));
    }

    /// Inserts the resource's default, unless the resource exists.
    pub fn init_resource<R: Resource + FromWorld>(&mut self) {
        if !self.contains_resource::<R>() {
            let value = R::from_world(self);
            self.insert_resource(value);
        }
    }

    /// Takes the resource out of the world.
    pub fn remove_resource<R: Resource>(&mut self) -> Option<R> {
        self.resource_slot::<R>().take().map(|slot| slot.value)
    }

    /// Whether the resource exists.
    #[inline]
    pub fn contains_resource<R: Resource>(&self) -> bool {
        self.get_resource::<R>().is_some()
    }

    /// The resource, if it exists.
    #[inline]
    pub fn get_resource<R: Resource>(&self) -> Option<&R> {
        Some(&self.resources.get::<R>()?.read().as_ref()?.value)
    }

    /// The resource, for writing, if it exists.
    #[inline]
    pub fn get_resource_mut<R: Resource>(&mut self) -> Option<Mut<'_, R>> {
        let ticks = self.ticks();
        Some(Mut::of_resource(self.resources.get_mut::<R>()?.get_mut().as_mut()?, ticks))
    }

    /// The resource, for writing, after inserting what `make` returns if there is none.
    pub fn get_resource_or_insert_with<R: Resource>(&mut self, make: impl FnOnce() -> R) -> Mut<'_, R> {
        if !self.contains_resource::<R>() {
            self.insert_resource(make());
        }
        self.resource_mut()
    }

    /// The resource, for writing, after inserting its default if there is none.
    pub fn get_resource_or_init<R: Resource + FromWorld>(&mut self) -> Mut<'_, R> {
        self.init_resource::<R>();
        self.resource_mut()
    }

    /// The resource.
    ///
    /// # Panics
    /// If it does not exist.
    #[inline]
    #[track_caller]
    pub fn resource<R: Resource>(&self) -> &R {
        let Some(resource) = self.get_resource() else { missing(type_name::<R>()) };
        resource
    }

    /// The resource, for writing.
    ///
    /// # Panics
    /// If it does not exist.
    #[inline]
    #[track_caller]
    pub fn resource_mut<R: Resource>(&mut self) -> Mut<'_, R> {
        let Some(resource) = self.get_resource_mut() else { missing(type_name::<R>()) };
        resource
    }

    /// Takes the resource out while `scope` runs, so that it and the world can both be written.
    /// It is put back even if `scope` panics.
    ///
    /// # Panics
    /// If it does not exist.
    #[track_caller]
    pub fn resource_scope<R: Resource, U>(&mut self, scope: impl FnOnce(&mut World, Mut<R>) -> U) -> U {
        /// Systems may run inside the scope, so a write is dated when the scope ends.
        const AT_THE_END: Tick = Tick::MAX;
        let Some(mut slot) = self.resource_slot::<R>().take() else { missing(type_name::<R>()) };
        let resource = Mut::of_resource(&mut slot, Ticks { last_run: self.last_run, now: AT_THE_END });
        let result = catch_unwind(AssertUnwindSafe(|| scope(self, resource)));
        slot.stamps.changed = slot.stamps.changed.min(self.now());
        slot.stamps.bypassed = slot.stamps.bypassed.min(self.now());
        drop(self.resource_slot::<R>().replace(slot));
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }

    #[inline]
    pub(crate) fn resource_slot<R: Resource>(&mut self) -> &mut Option<ResourceSlot<R>> {
        self.resources.register::<R>().1.get_mut()
    }
}

#[cold]
#[track_caller]
fn missing(resource: &str) -> ! {
    panic!("the resource `{resource}` does not exist")
}

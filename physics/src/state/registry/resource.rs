//! A registered resource, erased to the few functions that saves and replication need.

use std::any::TypeId;
use std::fmt;

use esker_ecs::prelude::*;
use esker_ecs::stable::StableId;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sync_wrapper::SyncWrapper;

use super::{Label, Uses, ValueError};
use crate::state::encoding::{self, Encoded, Translation};

/// A copy of a resource, which encodes itself when called.
#[cfg(feature = "save")]
pub(in crate::state) type Value = Box<dyn FnOnce() -> Encoded + Send>;

/// A decoded value, which puts itself into the world when called.
pub(in crate::state) type Insertion = Box<dyn FnOnce(&mut World)>;

type Decode = fn(&[u8]) -> Result<Insertion, String>;

/// A registered resource, for code that does not know its type.
#[derive(Clone)]
pub struct ResourceType {
    label: Label,
    watch: fn(&mut World) -> ResourceWatch,
    #[cfg(feature = "save")]
    copy: fn(&World) -> Option<Value>,
    encode: fn(&World) -> Option<Encoded>,
    decode: Decode,
    /// Takes the place of `decode` for a value that comes from a save.
    #[cfg(feature = "save")]
    resume: Decode,
    remove: fn(&mut World),
}

impl ResourceType {
    pub(in crate::state) fn new<R: Resource + Clone + Serialize + DeserializeOwned>(name: &str, uses: Uses) -> Self {
        let decode: Decode = |bytes| {
            let value: R = encoding::decode(bytes)?;
            Ok(Box::new(|world| world.insert_resource(value)))
        };
        Self {
            label: Label::new::<R>(name, uses),
            watch: ResourceWatch::of::<R>,
            #[cfg(feature = "save")]
            copy: |world| {
                let copy = world.get_resource::<R>()?.clone();
                Some(Box::new(move || encoding::encode_checked(&copy)))
            },
            encode: |world| world.get_resource::<R>().map(encoding::encode),
            decode,
            #[cfg(feature = "save")]
            resume: decode,
            remove: |world| _ = world.remove_resource::<R>(),
        }
    }

    #[cfg(feature = "save")]
    pub(in crate::state) fn resumed_by(self, resume: Decode) -> Self {
        Self { resume, ..self }
    }

    /// The name that it is registered under.
    pub fn name(&self) -> &str {
        &self.label.name
    }

    /// The type of the resource.
    pub fn type_id(&self) -> TypeId {
        self.label.type_id
    }

    /// What it is registered for.
    pub fn uses(&self) -> Uses {
        self.label.uses
    }

    /// Follows the writes to it in `world`, and its removal.
    pub fn watch(&self, world: &mut World) -> ResourceWatch {
        (self.watch)(world)
    }

    /// The resource, if it exists, as [`ComponentType::encode`](super::ComponentType::encode) gives a component.
    ///
    /// # Errors
    /// If the value refuses to be serialized.
    pub fn encode(&self, world: &mut World) -> Result<Option<Vec<u8>>, ValueError> {
        let encoded = Translation::new().write_with_ids(world, |world| self.write(world));
        encoded.transpose().map_err(|cause| ValueError::unwritable(self.name(), cause))
    }

    /// Inserts what [`Self::encode`] wrote, as [`ComponentType::insert`](super::ComponentType::insert) does a component.
    ///
    /// # Errors
    /// If the bytes are no value of the type. Nothing is then changed, and `resolve` is not called.
    pub fn insert(
        &self,
        world: &mut World,
        bytes: &[u8],
        mut resolve: impl FnMut(&mut World, StableId) -> Entity,
    ) -> Result<(), ValueError> {
        let decoded = Translation::new().read_with_ids(|| (self.decode)(bytes), |id| Some(resolve(world, id)));
        decoded.map_err(|cause| ValueError::unfit(self.name(), cause))?(world);
        Ok(())
    }

    /// Removes the resource, if it exists.
    pub fn remove(&self, world: &mut World) {
        (self.remove)(world);
    }

    pub(super) fn label(&self) -> &Label {
        &self.label
    }

    pub(super) fn add_uses(&mut self, uses: Uses) {
        self.label.uses = self.label.uses | uses;
    }

    /// Entities go by whatever names are in force.
    pub(in crate::state) fn write(&self, world: &World) -> Option<Encoded> {
        (self.encode)(world)
    }

    #[cfg(feature = "save")]
    pub(in crate::state) fn copy(&self, world: &World) -> Option<Value> {
        (self.copy)(world)
    }

    #[cfg(feature = "save")]
    pub(in crate::state) fn read_saved(&self, bytes: &[u8]) -> Result<Insertion, ValueError> {
        (self.resume)(bytes).map_err(|cause| ValueError::unfit(self.name(), cause))
    }
}

impl fmt::Debug for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

type HasChanged = Box<dyn FnMut(&World) -> bool + Send>;

/// A cursor on one resource's stamp.
pub struct ResourceWatch(SyncWrapper<HasChanged>);

impl ResourceWatch {
    fn of<R: Resource>(world: &mut World) -> Self {
        let (mut state, mut present) = (SystemState::<Option<Res<'static, R>>>::new(world), None);
        Self(SyncWrapper::new(Box::new(move |world| {
            let resource = state.get(world);
            present.replace(resource.is_some()) != Some(resource.is_some())
                || resource.is_some_and(|resource| resource.is_changed())
        })))
    }

    /// Whether the resource was written, inserted or removed since the last call. The first call says that it was.
    pub fn changed(&mut self, world: &World) -> bool {
        self.0.get_mut()(world)
    }
}

impl fmt::Debug for ResourceWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceWatch").finish_non_exhaustive()
    }
}

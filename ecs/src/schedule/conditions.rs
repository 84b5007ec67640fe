//! Common conditions for [`run_if`](crate::IntoScheduleConfigs::run_if).

use crate::system::{Access, Mapped, System};
use crate::{
    Component, DetectChanges, IntoSystem, Local, Message, MessageReader, Query, RemovedComponents, Res, Resource, With,
    World,
};

/// True the first time.
pub fn run_once(mut has_run: Local<bool>) -> bool {
    !std::mem::replace(&mut *has_run, true)
}

/// True while the resource exists.
pub fn resource_exists<R: Resource>(resource: Option<Res<R>>) -> bool {
    resource.is_some()
}

/// True if the resource was added since the condition was last asked.
pub fn resource_added<R: Resource>(resource: Option<Res<R>>) -> bool {
    resource.is_some_and(|resource| resource.is_added())
}

/// True if the resource exists, and changed since the condition was last asked.
pub fn resource_changed<R: Resource>(resource: Option<Res<R>>) -> bool {
    resource.is_some_and(|resource| resource.is_changed())
}

/// True while the resource exists and equals `value`.
pub fn resource_equals<R: Resource + PartialEq>(value: R) -> impl FnMut(Option<Res<R>>) -> bool {
    move |resource| resource.is_some_and(|resource| *resource == value)
}

/// True while any entity has a `T`.
pub fn any_with_component<T: Component>(holders: Query<(), With<T>>) -> bool {
    !holders.is_empty()
}

/// True if any entity lost its `T` since the condition was last asked.
pub fn any_component_removed<T: Component>(mut removed: RemovedComponents<T>) -> bool {
    removed.read().count() > 0
}

/// True if a message was written since the condition was last asked.
pub fn on_message<M: Message>(mut messages: MessageReader<M>) -> bool {
    messages.read().count() > 0
}

/// True when `condition` is false.
pub fn not<M>(condition: impl IntoSystem<bool, M>) -> impl IntoSystem<bool, Option<M>> {
    struct Not<C>(C);

    impl<M, C: IntoSystem<bool, M>> IntoSystem<bool, Option<M>> for Not<C> {
        fn into_system(self, world: &mut World) -> (impl System<bool> + use<M, C>, Access) {
            let (system, access) = self.0.into_system(world);
            (Mapped::new(system, |holds: bool| !holds), access)
        }
    }

    Not(condition)
}

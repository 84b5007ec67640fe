//! Observers: systems that run at once when an event is triggered.

use std::any::{Any, TypeId, type_name};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ahash::AHashMap;

use crate::commands::CommandQueue;
use crate::system::{ParamItem, SystemOutput, unless_skipped};
use crate::world::unlocked;
use crate::{Event, SystemParam, SystemState, World};

/// An observer's first parameter: the event. A change to it is seen by later observers.
pub struct On<'e, E: Event> {
    value: &'e mut E,
}

impl<E: Event> On<'_, E> {
    /// The event.
    pub fn event(&self) -> &E {
        self.value
    }

    /// The event, for writing.
    pub fn event_mut(&mut self) -> &mut E {
        self.value
    }
}

impl<E: Event> Deref for On<'_, E> {
    type Target = E;

    fn deref(&self) -> &E {
        self.value
    }
}

impl<E: Event> DerefMut for On<'_, E> {
    fn deref_mut(&mut self) -> &mut E {
        self.value
    }
}

/// Names an observer, for [`World::remove_observer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObserverId {
    event: TypeId,
    serial: u64,
}

/// Takes an `&mut E`, and leaves its commands in the queue.
type Observer = Box<dyn FnMut(&mut dyn Any, &mut World, &mut CommandQueue) + Send>;

#[derive(Default)]
pub(crate) struct Observers {
    by_event: AHashMap<TypeId, Vec<(u64, Observer)>>,
    added: u64,
}

/// A function or closure that takes [`On<E>`], then any system parameters.
#[diagnostic::on_unimplemented(note = "an observer takes `On<E>` first, then system parameters")]
pub trait IntoObserver<E: Event, Marker>: Send + 'static {
    #[doc(hidden)]
    type Param: SystemParam + 'static;

    #[doc(hidden)]
    fn observe(&mut self, event: On<'_, E>, params: ParamItem<'_, '_, Self::Param>);
}

macro_rules! function_observer {
    ($(($param:ident $index:tt))*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl<E: Event, F, Out: SystemOutput, $($param: SystemParam + 'static),*>
            IntoObserver<E, fn($($param),*) -> Out> for F
        where
            F: Send + 'static,
            for<'a> &'a mut F: FnMut(On<E>, $($param),*) -> Out
                + FnMut(On<E>, $(ParamItem<$param>),*) -> Out,
        {
            type Param = ($($param,)*);

            fn observe(&mut self, event: On<'_, E>, ($($param,)*): ParamItem<'_, '_, Self::Param>) {
                // Picks the second of the two `FnMut` bounds.
                fn call<In, Out, $($param),*>(
                    mut function: impl FnMut(In, $($param),*) -> Out,
                    event: In,
                    $($param: $param),*
                ) -> Out {
                    function(event, $($param),*)
                }
                call(self, event, $($param),*).finish(type_name::<F>());
            }
        }
    };
}

function_observer!();
for_tuples!(function_observer);

impl World {
    /// Runs `observer` whenever an `E` is triggered, after the observers added before it.
    ///
    /// ```
    /// # use esker_ecs::prelude::*;
    /// #[derive(Event)]
    /// struct Killed(Entity);
    ///
    /// let mut world = World::new();
    /// world.add_observer(|killed: On<Killed>, mut commands: Commands| {
    ///     commands.entity(killed.0).despawn();
    /// });
    /// let orc = world.spawn_empty().id();
    /// world.trigger(Killed(orc));
    /// assert!(!world.contains(orc));
    /// ```
    pub fn add_observer<E: Event, M, O: IntoObserver<E, M>>(&mut self, mut observer: O) -> ObserverId {
        let mut state = SystemState::<O::Param>::named(self, type_name::<O>()).0;
        let run = move |event: &mut dyn Any, world: &mut World, queue: &mut CommandQueue| {
            let event = On { value: event.downcast_mut().expect("observers are listed by event type") };
            unless_skipped(state.run_alone(world, |params| observer.observe(event, params)));
            state.take_commands(queue);
        };
        let observers = unlocked(&mut self.observers);
        observers.added += 1;
        let id = ObserverId { event: TypeId::of::<E>(), serial: observers.added };
        self.observers_of(id.event).push((id.serial, Box::new(run)));
        id
    }

    /// Removes an observer. Returns false if it was gone already.
    pub fn remove_observer(&mut self, id: ObserverId) -> bool {
        self.observers_of(id.event).extract_if(.., |(serial, _)| *serial == id.serial).count() > 0
    }

    /// Runs the event's observers, then applies their commands, which may trigger more.
    pub fn trigger<E: Event>(&mut self, mut event: E) {
        self.trigger_ref(&mut event);
    }

    /// As [`trigger`](Self::trigger), but the caller keeps the event, with the observers' changes.
    pub fn trigger_ref<E: Event>(&mut self, event: &mut E) {
        let mut queue = CommandQueue::default();
        // Observers reach the world only through commands, so nobody misses the list meanwhile.
        let mut observers = std::mem::take(self.observers_of(TypeId::of::<E>()));
        let result = catch_unwind(AssertUnwindSafe(|| {
            observers.iter_mut().for_each(|(_, observer)| observer(event, self, &mut queue));
        }));
        *self.observers_of(TypeId::of::<E>()) = observers;
        if let Err(panic) = result {
            resume_unwind(panic);
        }
        queue.apply(self);
    }

    fn observers_of(&mut self, event: TypeId) -> &mut Vec<(u64, Observer)> {
        unlocked(&mut self.observers).by_event.entry(event).or_default()
    }
}

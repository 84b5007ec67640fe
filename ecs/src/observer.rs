//! Observers: systems that run at once when an event is triggered.

use std::any::{Any, TypeId, type_name};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use ahash::AHashMap;

use crate::commands::CommandQueue;
use crate::system::{ParamItem, SystemOutput, unless_skipped};
use crate::world::unlocked;
use crate::{Bundle, Event, SystemParam, SystemState, World};

/// What an observer can watch for: an [`Event`], or a step in the [life](crate::lifecycle) of components.
#[diagnostic::on_unimplemented(note = "add `#[derive(Event)]` to `{Self}`")]
pub trait EventPattern: Send + Sync + 'static {
    /// What the observer is given.
    type Event: 'static;
    /// The components that are watched.
    #[doc(hidden)]
    type Components: Bundle;
}

impl<E: Event> EventPattern for E {
    type Event = E;
    type Components = ();
}

/// An observer's first parameter: the event. A change to it is seen by later observers.
pub struct On<'e, E: EventPattern> {
    value: &'e mut E::Event,
}

impl<E: EventPattern> On<'_, E> {
    /// The event.
    pub fn event(&self) -> &E::Event {
        self.value
    }

    /// The event, for writing.
    pub fn event_mut(&mut self) -> &mut E::Event {
        self.value
    }
}

impl<E: EventPattern> Deref for On<'_, E> {
    type Target = E::Event;

    fn deref(&self) -> &E::Event {
        self.value
    }
}

impl<E: EventPattern> DerefMut for On<'_, E> {
    fn deref_mut(&mut self) -> &mut E::Event {
        self.value
    }
}

/// Names an observer, for [`World::remove_observer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ObserverId {
    event: TypeId,
    serial: u64,
}

/// Takes the event, and leaves its commands in the queue.
type Callback = Box<dyn FnMut(&mut dyn Any, &mut World, &mut CommandQueue) + Send>;

struct Observer {
    serial: u64,
    /// The columns that it watches.
    columns: Vec<u32>,
    run: Callback,
}

#[derive(Default)]
pub(crate) struct Observers {
    by_event: AHashMap<TypeId, Vec<Observer>>,
    added: u64,
}

/// A function or closure that takes [`On<E>`], then any system parameters.
#[diagnostic::on_unimplemented(note = "an observer takes `On<E>` first, then system parameters")]
pub trait IntoObserver<E: EventPattern, Marker>: Send + 'static {
    #[doc(hidden)]
    type Param: SystemParam + 'static;

    #[doc(hidden)]
    fn observe(&mut self, event: On<'_, E>, params: ParamItem<'_, '_, Self::Param>);
}

macro_rules! function_observer {
    ($(($param:ident $index:tt))*) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl<E: EventPattern, F, Out: SystemOutput, $($param: SystemParam + 'static),*>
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
    /// Runs `observer` whenever an `E` is triggered, after the observers added before it. `E` may also be
    /// one of the [`lifecycle`](crate::lifecycle) patterns.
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
    pub fn add_observer<E: EventPattern, M, O: IntoObserver<E, M>>(&mut self, mut observer: O) -> ObserverId {
        let mut state = SystemState::<O::Param>::named(self, type_name::<O>()).0;
        let run = move |event: &mut dyn Any, world: &mut World, queue: &mut CommandQueue| {
            let event = On { value: event.downcast_mut().expect("observers are listed by event type") };
            unless_skipped(state.run_alone(world, |params| observer.observe(event, params)));
            state.take_commands(queue);
        };
        let mut columns = Vec::new();
        E::Components::list_columns(self, &mut columns);
        self.lifecycle.watch(&columns);
        let observers = unlocked(&mut self.observers);
        observers.added += 1;
        let id = ObserverId { event: TypeId::of::<E::Event>(), serial: observers.added };
        self.observers_of(id.event).push(Observer { serial: id.serial, columns, run: Box::new(run) });
        id
    }

    /// Removes an observer. Returns false if it was gone already.
    pub fn remove_observer(&mut self, id: ObserverId) -> bool {
        let Some(gone) = self.observers_of(id.event).extract_if(.., |observer| observer.serial == id.serial).next()
        else {
            return false;
        };
        if !gone.columns.is_empty() {
            let left = unlocked(&mut self.observers).by_event.values().flatten();
            self.lifecycle.watch_only(left.map(|observer| &observer.columns[..]));
        }
        true
    }

    /// Runs the event's observers, then applies their commands, which may trigger more.
    pub fn trigger<E: Event>(&mut self, mut event: E) {
        self.trigger_ref(&mut event);
    }

    /// As [`trigger`](Self::trigger), but the caller keeps the event, with the observers' changes.
    pub fn trigger_ref<E: Event>(&mut self, event: &mut E) {
        let mut queue = CommandQueue::default();
        self.run_observers(event, &mut queue, |_, _| true);
        queue.apply(self);
    }

    /// Runs those of the event's observers whose columns pass `wanted`.
    pub(crate) fn run_observers<E: 'static>(
        &mut self,
        event: &mut E,
        queue: &mut CommandQueue,
        wanted: impl Fn(&World, &[u32]) -> bool,
    ) {
        // Observers reach the world only through commands, so nobody misses the list meanwhile.
        let mut observers = std::mem::take(self.observers_of(TypeId::of::<E>()));
        let result = catch_unwind(AssertUnwindSafe(|| {
            for observer in &mut observers {
                if wanted(self, &observer.columns) {
                    (observer.run)(event, self, queue);
                }
            }
        }));
        *self.observers_of(TypeId::of::<E>()) = observers;
        if let Err(panic) = result {
            resume_unwind(panic);
        }
    }

    fn observers_of(&mut self, event: TypeId) -> &mut Vec<Observer> {
        unlocked(&mut self.observers).by_event.entry(event).or_default()
    }
}

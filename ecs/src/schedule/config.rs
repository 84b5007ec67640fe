//! How systems and sets are described to a schedule: their order, sets and conditions.

use std::any::{Any, TypeId, type_name};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::system::{Access, Mapped, System, SystemOutput};
use crate::{IntoSystem, World};

/// A value that names a group of systems, to order them or give them a condition. Derive it, on a
/// type that is `Debug` and `PartialEq`.
pub trait SystemSet: Debug + PartialEq + Send + Sync + 'static {}

pub trait AnySet: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<S: SystemSet> AnySet for S {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// What `before` and `after` refer to.
#[derive(Clone)]
pub enum Label {
    Set(Arc<dyn AnySet>),
    /// Every system that was made from this function.
    Function(TypeId, &'static str),
}

impl Label {
    fn of_function<F: 'static>() -> Self {
        Self::Function(TypeId::of::<F>(), type_name::<F>())
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Set(set) => format!("`{set:?}`"),
            Self::Function(_, name) => format!("`{name}`"),
        }
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Set(ours), Self::Set(theirs)) => ours.equals(&**theirs),
            (Self::Function(ours, _), Self::Function(theirs, _)) => ours == theirs,
            _ => false,
        }
    }
}

/// A [`SystemSet`], or a function, which stands for the systems made from it.
pub trait IntoSystemSet<Marker> {
    #[doc(hidden)]
    fn into_label(self) -> Label;
}

impl<S: SystemSet> IntoSystemSet<()> for S {
    fn into_label(self) -> Label {
        Label::Set(Arc::new(self))
    }
}

impl<Out, M, F: IntoSystem<Out, M>> IntoSystemSet<(Out, M)> for F {
    fn into_label(self) -> Label {
        Label::of_function::<F>()
    }
}

/// A system that has yet to meet its world.
pub(super) type Unbuilt<Out> = Box<dyn FnOnce(&mut World) -> (Box<dyn System<Out>>, Access) + Send>;

pub(super) enum Subject {
    System(Unbuilt<()>, Label),
    Set(Label),
    Tuple(Vec<Config>),
}

pub(super) struct Config {
    pub subject: Subject,
    pub chained: bool,
    pub sets: Vec<Label>,
    pub before: Vec<Label>,
    pub after: Vec<Label>,
    pub conditions: Vec<Unbuilt<bool>>,
}

/// Marks configurations of systems, for [`Schedule::add_systems`](crate::Schedule::add_systems).
pub enum ScheduleSystem {}

/// Marks configurations of sets, for [`Schedule::configure_sets`](crate::Schedule::configure_sets).
pub enum ScheduleSet {}

/// Systems or sets, with their order and conditions.
pub struct ScheduleConfigs<T>(pub(super) Config, PhantomData<T>);

impl<T> ScheduleConfigs<T> {
    fn new(subject: Subject) -> Self {
        let (sets, before, after, conditions) = Default::default();
        Self(Config { subject, chained: false, sets, before, after, conditions }, PhantomData)
    }

    fn with(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.0);
        self
    }
}

/// A system, a set, or a tuple of up to 20 of either. Tuples nest.
///
/// Where one system is ordered before another, its commands are applied between the two.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system, a set, or a tuple of them",
    note = "each parameter of a system must be a `SystemParam`"
)]
pub trait IntoScheduleConfigs<T, Marker>: Sized {
    /// One type for any of these, to store or to pass on.
    fn into_configs(self) -> ScheduleConfigs<T>;

    /// Puts these in a set.
    fn in_set(self, set: impl SystemSet) -> ScheduleConfigs<T> {
        self.into_configs().with(|config| config.sets.push(set.into_label()))
    }

    /// Runs these before a system or a set.
    fn before<M>(self, other: impl IntoSystemSet<M>) -> ScheduleConfigs<T> {
        self.into_configs().with(|config| config.before.push(other.into_label()))
    }

    /// Runs these after a system or a set.
    fn after<M>(self, other: impl IntoSystemSet<M>) -> ScheduleConfigs<T> {
        self.into_configs().with(|config| config.after.push(other.into_label()))
    }

    /// Runs the members of this tuple one after another.
    fn chain(self) -> ScheduleConfigs<T> {
        self.into_configs().with(|config| config.chained = true)
    }

    /// Runs these only if `condition`, a system that writes nothing, returns true. It is asked once
    /// in each run of the schedule. A skipped system misses no change, removal or message.
    fn run_if<M: 'static>(self, condition: impl IntoSystem<bool, M>) -> ScheduleConfigs<T> {
        let build: Unbuilt<bool> = Box::new(|world| {
            let (system, access) = condition.into_system(world);
            assert!(access.is_read_only(), "the run condition `{}` must only read", access.system);
            (Box::new(system), access)
        });
        self.into_configs().with(|config| config.conditions.push(build))
    }
}

impl<T> IntoScheduleConfigs<T, ()> for ScheduleConfigs<T> {
    fn into_configs(self) -> Self {
        self
    }
}

impl<Out: SystemOutput, M: 'static, F: IntoSystem<Out, M>> IntoScheduleConfigs<ScheduleSystem, fn(M) -> Out> for F {
    fn into_configs(self) -> ScheduleConfigs<ScheduleSystem> {
        let build: Unbuilt<()> = Box::new(|world| {
            let (system, access) = self.into_system(world);
            let name = access.system;
            (Box::new(Mapped::new(system, move |output: Out| output.finish(name))), access)
        });
        ScheduleConfigs::new(Subject::System(build, Label::of_function::<F>()))
    }
}

impl<S: SystemSet> IntoScheduleConfigs<ScheduleSet, ScheduleSet> for S {
    fn into_configs(self) -> ScheduleConfigs<ScheduleSet> {
        ScheduleConfigs::new(Subject::Set(self.into_label()))
    }
}

macro_rules! tuple_configs {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        tuple_configs!($($done)* $next);
        tuple_configs!([$($done)* $next] $($rest)*);
    };
    ($(($part:ident $marker:ident $index:tt))*) => {
        impl<T, $($marker, $part: IntoScheduleConfigs<T, $marker>),*> IntoScheduleConfigs<T, ($($marker,)*)> for ($($part,)*) {
            fn into_configs(self) -> ScheduleConfigs<T> {
                ScheduleConfigs::new(Subject::Tuple(vec![$(self.$index.into_configs().0),*]))
            }
        }
    };
}

tuple_configs!([] (T0 M0 0) (T1 M1 1) (T2 M2 2) (T3 M3 3) (T4 M4 4) (T5 M5 5) (T6 M6 6) (T7 M7 7)
    (T8 M8 8) (T9 M9 9) (T10 M10 10) (T11 M11 11) (T12 M12 12) (T13 M13 13) (T14 M14 14)
    (T15 M15 15) (T16 M16 16) (T17 M17 17) (T18 M18 18) (T19 M19 19));

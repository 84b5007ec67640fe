//! Systems: functions whose parameters are borrowed from a world.

mod access;
mod function;
mod param;
mod param_set;
mod state;

pub use access::Access;
pub use function::IntoSystem;
pub(crate) use function::{Mapped, System, SystemOutput, unless_skipped};
pub(crate) use param::ParamItem;
pub use param::{Local, ParamError, ReadOnlySystemParam, Run, SystemParam};
pub use param_set::ParamSet;
pub use state::{SystemState, close_writes};

//! The ECS, as a user sees it.

#![forbid(unsafe_code)]
#![allow(clippy::type_complexity, reason = "queries are types")]

mod changes;
mod fixtures;
mod hierarchy;
mod journals;
mod messages;
mod model;
mod panics;
mod parallel;
mod queries;
mod schedules;
mod snapshots;
mod world;

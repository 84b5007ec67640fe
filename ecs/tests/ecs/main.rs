//! The ECS, as a user sees it.

#![forbid(unsafe_code)]
#![allow(clippy::type_complexity, reason = "queries are types")]

mod changes;
mod conditions;
mod contiguous;
mod fixtures;
mod hierarchy;
mod journals;
mod lifecycle;
mod messages;
mod model;
mod model_of_joins;
mod panics;
mod parallel;
mod queries;
mod query_data;
mod required;
mod schedules;
mod snapshots;
mod soundness;
mod world;
